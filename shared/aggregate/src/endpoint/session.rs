//! What a 2025-era client says to its conversation, apart from requests for tools, prompts and resources.

use fairlead_client::RequestId;
use fairlead_json::{Json, Object};
use fairlead_mcp::{Answer, LogLevel, Message, Outcome, Report, Request, RpcError};
use fairlead_tools::LogName;

use crate::error::ProviderError;
use crate::forward::{Question, store_answer, store_cancellation};
use crate::scope::Scope;
use crate::sessions::Broadcast;

/// False if there is no conversation to end.
pub(super) async fn end(scope: &Scope<'_>) -> bool {
    let Some(broadcast) = broadcast(scope) else { return false };
    broadcast.end().await;
    scope.links().iter().for_each(|link| scope.aggregate.catalog.forget_own_lists(link));
    true
}

/// The level holds only for providers with which the conversation has a session.
pub(super) async fn set_log_level(scope: &Scope<'_>, request: &Request<'_>, report: &mut Report) -> Answer {
    let level = request.params.get("level").and_then(LogLevel::from_json);
    let level =
        level.ok_or_else(|| RpcError::invalid_params("level must be one of the syslog severities"))?;
    if let Some(broadcast) = broadcast(scope)
        && let Err(error) = broadcast.set_log_level(level).await
    {
        report.conclude(Outcome::Unavailable, error.to_string());
        return Err(RpcError::internal(&format!("The level was not set: {error}")));
    }
    Ok(Object::new())
}

/// Delivers a client's notification, or its answer to a provider's question.
pub(super) async fn deliver(scope: &Scope<'_>, message: Message<'_>, report: &mut Report) {
    match message {
        Message::Response { id: Some(id), outcome } => {
            if let Err(error) = deliver_answer(scope, &id, outcome.as_ref(), report).await {
                report.conclude(Outcome::Unavailable, error.to_string());
            }
        }
        Message::Notification { method, mut params } => {
            let cancelled = params
                .get("requestId")
                .filter(|_| method == "notifications/cancelled")
                .map(|id| id.clone().into_owned());
            let is_for_all = match &*method {
                // It is not known here which provider has the request. The others ignore an unknown id.
                "notifications/cancelled" => {
                    params.edit("requestId", |id| Some(RequestId::derived_from(id).into()))
                }
                method => method == "notifications/roots/list_changed",
            };
            if is_for_all && let Some(broadcast) = broadcast(scope) {
                broadcast.notify(&Message::notification(&method, &params)).await;
            }
            if let Some(id) = cancelled
                && let Err(error) = store_cancellation(scope, &id).await
            {
                report.conclude(Outcome::Unavailable, error.to_string());
            }
        }
        _ => {}
    }
}

async fn deliver_answer(
    scope: &Scope<'_>,
    sealed_id: &Json<'_>,
    answer: Result<&Object<'_>, &RpcError>,
    report: &mut Report,
) -> Result<(), ProviderError> {
    match Question::open(scope, sealed_id).await {
        Some(Question::Relayed { provider, session, id }) => {
            let Some(link) = scope.link_named(&provider) else { return Ok(()) };
            LogName::provider(&link.provider.name).write_to(report);
            Ok(link
                .connection()?
                .notify(&session, &Message::response(Some(&id), answer), scope.deadline)
                .await?)
        }
        Some(Question::Bridged(id)) => Ok(store_answer(scope, id, answer).await?),
        None => Ok(()),
    }
}

fn broadcast<'a>(scope: &'a Scope) -> Option<Broadcast<'a>> {
    let conversation = scope.client.conversation()?;
    Some(Broadcast::new(&scope.aggregate.sessions, scope.caller, conversation, scope.links(), scope.deadline))
}
