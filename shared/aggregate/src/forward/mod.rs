//! Carrying one permitted request to its provider, and the answer back, whatever eras the two sides speak.

mod errors;
mod relay;
mod state;

use std::sync::Arc;

use fairlead_client::{ReadLimit, Request, RequestId, Response};
use fairlead_json::Object;
use fairlead_mcp::{Answer, ClientContext, Method, Mirrors};
use fairlead_tools::policy::PermittedItem;
use fairlead_tools::{CallError, Failure, Output, PermittedCall, Shaped};
use tokio::time::Instant;

use self::errors::NEEDS_MODERN_CLIENT;
pub(crate) use self::relay::Question;
use self::relay::Relay;
use self::state::StateOwner;
pub(crate) use self::state::Task;
use crate::error::ProviderError;
use crate::provider::{Provider, ProviderLink};
use crate::resolve::Listed;
use crate::scope::Scope;
use crate::uri;

/// How often a provider may answer a 2025-era client's request with a `requestState` alone.
const MAX_ROUNDS: usize = 8;

/// A request in the provider's own terms. Making one takes a proof from policy.
pub(crate) struct ForwardRequest<'a> {
    link: &'a ProviderLink,
    method: Method,
    params: Object<'a>,
    /// The provider's own name for the tool, prompt or resource.
    subject: &'a str,
    mirrors: Option<&'a Mirrors>,
}

/// A provider's answer, in the newest era's shape, with the provider's own URIs still in it.
pub(crate) struct ProviderAnswer {
    provider: Arc<Provider>,
    pub(crate) answer: Answer,
}

impl<'a> ForwardRequest<'a> {
    pub(crate) fn tool(call: &'a PermittedCall<Listed>) -> Self {
        let (link, entry) = (&call.handle().link, call.handle().entry());
        let mut params = Object::new().with("name", &*entry.original).with("arguments", &call.arguments);
        call.params.iter().for_each(|(key, value)| params.set(key, value));
        Self {
            link,
            method: Method::CallTool,
            params,
            subject: &entry.original,
            mirrors: Some(&entry.mirrors),
        }
    }

    /// Any request but a tool call. `params` name the item as the provider does.
    pub(crate) fn item(
        link: &'a ProviderLink,
        item: &'a PermittedItem,
        method: Method,
        params: Object<'a>,
    ) -> Self {
        assert_ne!(method, Method::CallTool, "a tool call takes a PermittedCall");
        Self { link, method, params, subject: item.original(), mirrors: None }
    }
}

pub(crate) async fn forward(
    scope: &Scope<'_>,
    client: &ClientContext,
    ForwardRequest { link, method, mut params, subject, mirrors }: ForwardRequest<'_>,
) -> Result<ProviderAnswer, CallError> {
    let provider = &link.provider;
    let owner = StateOwner { scope, provider, method, subject };
    // This asks for a 2025-11-25 task, which the gateway does not offer.
    params.remove("task");
    if params.has("requestState") {
        Box::pin(owner.open_request_state(&mut params)).await?;
    }
    let connection = link.connection().map_err(|error| link.failure(&error, false))?;
    let relay = Relay::new(scope, client, link, subject);
    let deadline = scope.deadline.min(Instant::now() + provider.config.timeout());
    let mut request = Request {
        limit: ReadLimit::bytes(provider.config.max_response_bytes),
        client: Some(client),
        listener: Some(&relay),
        mirrors,
        ..Request::new(method, params, deadline)
    };
    if link.session.is_some() {
        request.id = RequestId::derived_from(&client.request_id);
    }
    let incomplete = |cause: String| {
        let subject = format!("provider {}", provider.name);
        CallError::Failed(Failure { subject, cause, may_have_run: method.has_effects(), is_outage: false })
    };

    for round in 0..MAX_ROUNDS {
        let response = connection.request(&request).await;
        let has_succeeded =
            matches!(&response, Ok(Response { answer: Ok(result), .. }) if !result.is_true("isError"));
        if let Some(question) = relay.refused_question().filter(|_| !has_succeeded) {
            return Err(incomplete(errors::unanswerable(question)));
        }
        let Response { version, answer } = response.map_err(|error| {
            link.failure(&error.cause.into(), method.has_effects() && (error.may_have_run || round > 0))
        })?;
        let mut result = match answer {
            Ok(result) => result,
            Err(error) => {
                let answer = errors::translate(error, version, &request, client);
                return Ok(ProviderAnswer { provider: Arc::clone(provider), answer });
            }
        };
        match (result.string("resultType").as_deref(), client.version.is_modern()) {
            (None | Some("complete"), _) => {}
            (Some("input_required"), true) => owner.seal_request_state(&mut result),
            (Some("task"), true) => owner.seal_task(&mut result),
            // The provider only wants to be asked again, which the gateway can do for a 2025-era client.
            (Some("input_required"), false) => {
                let asks_client = result.object("inputRequests").is_some_and(|requests| !requests.is_empty());
                let state = result.remove("requestState").filter(|_| !asks_client);
                request
                    .params
                    .set("requestState", state.ok_or_else(|| incomplete(NEEDS_MODERN_CLIENT.into()))?);
                continue;
            }
            _ => {
                let error = ProviderError::malformed("answered with a kind of result that was not agreed");
                return Err(link.failure(&error, method.has_effects()));
            }
        }
        return Ok(ProviderAnswer { provider: Arc::clone(provider), answer: Ok(result) });
    }
    Err(incomplete(format!("it put the request off {MAX_ROUNDS} times")))
}

impl Output for ProviderAnswer {
    fn shape(mut self) -> Shaped {
        if let (Some(prefix), Ok(result)) = (self.provider.prefix(), &mut self.answer) {
            uri::publish_result(prefix, result);
        }
        let failure = match &self.answer {
            Ok(result) => result.is_true("isError").then(|| "its tool reported an error".into()),
            Err(error) => Some(format!("it answered with JSON-RPC error {}", error.code())),
        };
        Shaped { answer: self.answer, failure }
    }
}
