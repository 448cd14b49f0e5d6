//! `initialize`: opens a session for a 2025-era client with each provider that issues them.

use std::sync::Arc;

use fairlead_cache::FetchError;
use fairlead_config::Sessions;
use fairlead_json::{Json, Object};
use fairlead_mcp::{Answer, Exchange, Request, RpcError, Version, key};
use futures_util::future::join_all;
use tokio::time::Instant;

use super::describe::{Contribution, describe};
use crate::catalog::Profile;
use crate::conversation::Conversation;
use crate::error::ProviderError;
use crate::provider::ProviderLink;
use crate::scope::Scope;

/// The capabilities by which a client offers to answer a provider's questions.
const QUESTIONS: [&str; 3] = ["elicitation", "sampling", "roots"];

pub(super) async fn initialize(scope: &Scope<'_>, request: &Request<'_>, exchange: &mut Exchange) -> Answer {
    let capabilities = carried_capabilities(request, exchange.outbox.is_streaming());
    let answers_questions = QUESTIONS.iter().any(|name| capabilities.has(name));
    let capabilities = capabilities.to_json();

    let open = async |link: ProviderLink| {
        let mut link = ProviderLink { session: None, ..link };
        let deadline = link.provider.discovery_deadline(scope.deadline);
        let handshake = open_session(scope, &mut link, request.version, &capabilities, deadline).await;
        Contribution::gather(scope, link, handshake, deadline).await
    };
    let contributions = join_all(scope.links().into_iter().map(open)).await;

    let opened: Vec<_> =
        contributions.iter().filter_map(|it| Some((&it.link, it.link.session.as_ref()?))).collect();
    if !opened.is_empty() {
        let sessions = opened.iter().map(|&(link, session)| (&*link.provider.name, session));
        exchange.new_session =
            Conversation::new(answers_questions, sessions).seal(&scope.aggregate.sealer, scope.caller);
        if exchange.new_session.is_none() {
            for &(link, session) in &opened {
                link.connection().inspect(|connection| connection.close_in_background(session.clone())).ok();
            }
            let fault = format!(
                "The sessions of {} providers do not fit in one Mcp-Session-Id. Set `sessions: pooled` on some.",
                opened.len()
            );
            tracing::error!("{fault}");
            return Err(RpcError::internal(&fault));
        }
    }
    Ok(describe(scope.caller, request, &contributions))
}

/// The client's capabilities that work through the gateway.
fn carried_capabilities<'a>(request: &'a Request, is_streaming: bool) -> Object<'a> {
    let mut capabilities = request.params.object("capabilities").unwrap_or_default();
    // A malformed one is dropped, or a provider's refusal of it would look like that provider's fault.
    capabilities.retain(|name, value| {
        value.is_object() && (name == "extensions" || is_streaming && QUESTIONS.contains(&name))
    });
    capabilities.edit_object("extensions", |extensions| {
        extensions.retain(|name, _| name == key::APPS);
        true
    });
    capabilities
}

/// Gives `link` a session of its own, if the provider issues them. `None` if it was not asked, or has no `initialize`.
async fn open_session(
    scope: &Scope<'_>,
    link: &mut ProviderLink,
    version: Version,
    capabilities: &Json<'_>,
    deadline: Instant,
) -> Option<Result<Arc<Profile>, ProviderError>> {
    let (catalog, provider) = (&scope.aggregate.catalog, &link.provider);
    if provider.config.sessions != Sessions::Client || provider.protocol().issues_sessions == Some(false) {
        return None;
    }
    if catalog.is_hanging(link) {
        return Some(Err(ProviderError::TIMED_OUT));
    }
    let handshake = link.connection().ok()?.initialize(version, capabilities, deadline).await.transpose()?;
    link.session =
        handshake.as_ref().ok().map(|it| it.session.clone()).filter(|session| session.id.is_some());
    Some(catalog.note_handshake(link, handshake.as_ref().map(|it| &it.description).map_err(Clone::clone)))
}
