//! `tools: search`: three tools that stand in for a list too long for a model to read.

use std::sync::LazyLock;

use fairlead_json::{Json, Object};
use fairlead_mcp::{Answer, Method, RpcError, ToolResult};
use fairlead_search::Hit;
use futures_util::future::Either;

use crate::call::{Dispatch, ToolCall};
use crate::error::CallError;
use crate::list::Offers;
use crate::listing::{Entry, Section};
use crate::policy::PermittedCall;
use crate::source::{Shaped, ToolSource, Unresolved};
use crate::tool::{Access, LogName, Tool};

const DEFAULT_RESULTS: usize = 5;
const MAX_RESULTS: usize = 25;
const MAX_QUERY_BYTES: usize = 2048;

static DEFINITIONS: LazyLock<Json> =
    LazyLock::new(|| Json::parse(include_str!("search_tools.json")).expect("the file is JSON").compact());

/// A source with `search_tools`, `call_tool` and `call_read_tool` in front of it.
pub struct SearchTools<S>(pub S);

/// The handle of `search_tools`.
pub struct Search;

/// What `tools/list` shows in place of a source's own tools.
pub fn search_tool_definitions() -> Json<'static> {
    DEFINITIONS.borrowed()
}

impl<S: ToolSource> ToolSource for SearchTools<S> {
    type Handle = Either<Search, S::Handle>;
    type Output = Either<Shaped, S::Output>;

    async fn resolve(&self, call: &mut ToolCall) -> Result<Tool<Self::Handle>, Unresolved> {
        let log_name = |call: &ToolCall| LogName { name: Some(call.name.as_str().into()), provider: None };
        let unwrapped = match call.name.as_str() {
            "search_tools" => {
                let handle = Either::Left(Search);
                return Ok(Tool {
                    log_name: log_name(call),
                    access: Access::Open,
                    is_read_only: true,
                    handle,
                });
            }
            "call_tool" => unwrap(call, Dispatch::Any),
            "call_read_tool" => unwrap(call, Dispatch::ReadOnly),
            _ => Ok(()),
        };
        unwrapped.map_err(|rule| Unresolved::new(log_name(call), CallError::refused(rule)))?;
        Ok(self.0.resolve(call).await?.map(Either::Right))
    }

    async fn execute(&self, call: PermittedCall<'_, Self::Handle>) -> Result<Self::Output, CallError> {
        match call.split() {
            Either::Left(call) => search(&self.0, &call).await.map(Either::Left),
            Either::Right(call) => self.0.execute(call).await.map(Either::Right),
        }
    }

    fn not_found(&self, call: &ToolCall) -> Answer {
        match self.0.not_found(call) {
            // To a dispatch tool the name is an argument, which a model can correct.
            Err(error) if call.dispatch.is_some() => {
                Method::CallTool.failure(&format!("{}. Find its name with search_tools.", error.message()))
            }
            answer => answer,
        }
    }

    fn offers(&self) -> impl Future<Output = Result<Offers<'_>, RpcError>> + Send {
        self.0.offers()
    }
}

/// Turns a call of a dispatch tool into the call that its arguments describe.
fn unwrap(call: &mut ToolCall, dispatch: Dispatch) -> Result<(), &'static str> {
    let mut given = call.arguments.as_object().unwrap_or_default();
    let name =
        given.string("name").ok_or("name must be a string: a tool's name, as search_tools gives it.")?;
    let name = name.into_owned();
    // A model that puts the tool's arguments beside `name` should not see it run without them.
    let has_strays = given.keys().any(|key| !matches!(key, "name" | "arguments"));
    let arguments = given.remove("arguments").map_or(Json::EMPTY_OBJECT, Json::into_owned);
    if !arguments.is_object() {
        return Err("arguments must be an object.");
    }
    if has_strays || given.repeated_key().is_some() {
        return Err(
            "This tool takes only name and arguments, once each. Put the tool's own arguments inside arguments.",
        );
    }
    (call.name, call.arguments, call.dispatch) = (name, arguments, Some(dispatch));
    Ok(())
}

async fn search(source: &impl ToolSource, call: &ToolCall) -> Result<Shaped, CallError> {
    let given = call.arguments.as_object().unwrap_or_default();
    let Some(query) = given.string("query").filter(|query| query.len() <= MAX_QUERY_BYTES) else {
        return Err(CallError::refused(format!(
            "query must be a string of at most {MAX_QUERY_BYTES} bytes."
        )));
    };
    let Some(limit @ 1..=MAX_RESULTS) = given.get("limit").map_or(Some(DEFAULT_RESULTS), Json::as_number)
    else {
        return Err(CallError::refused(format!("limit must be an integer from 1 to {MAX_RESULTS}.")));
    };
    let Offers { lists, left_out, .. } = source.offers().await?;

    let indexes: Vec<_> = lists.iter().map(|offer| offer.listing.index()).collect();
    let filters: Vec<_> = lists.iter().map(|offer| offer.filter(&call.caller, Section::Tools)).collect();
    let hits = fairlead_search::search(&indexes, &query, limit, |Hit { index, tool }| filters[index](tool));
    let found: Vec<_> =
        hits.iter().map(|hit| summary(&lists[hit.index].listing.entries()[hit.tool])).collect();

    let mut result = Object::new().with("tools", Json::array(&found));
    if let Some(left_out) = left_out.to_json() {
        result.set("leftOut", left_out);
    }
    Ok(Shaped::success(ToolResult::structured(result.into())))
}

/// What a model needs in order to choose a tool and call it.
fn summary(entry: &Entry) -> Json<'static> {
    let mut tool = entry.definition.as_object().unwrap_or_default();
    tool.retain(|key, _| matches!(key, "name" | "title" | "description" | "inputSchema"));
    tool.with("callWith", if entry.is_read_only { "call_read_tool" } else { "call_tool" }).into()
}
