//! What a 2025-era client says to its sessions, apart from requests for tools, prompts and resources.

use std::time::Duration;

use fairlead_client::{ClientError, Connection, RequestId, Session};
use fairlead_json::{Json, Object};
use fairlead_mcp::{Answer, LogLevel, Message, Method, Outcome, Report, Request, RpcError};
use fairlead_tools::LogName;
use futures_util::future::join_all;
use tokio::time::Instant;

use crate::conversation::Conversation;
use crate::error::ProviderError;
use crate::forward::Question;
use crate::provider::ProviderLink;
use crate::scope::Scope;

/// For a message to every provider of a conversation, so that a hung one does not delay it for long.
const BROADCAST_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) async fn end(scope: &Scope<'_>) {
    let end = async |(link, connection, session): OpenSession| {
        scope.aggregate.catalog.forget_lists(&link);
        connection.close(&session, scope.deadline).await;
    };
    join_all(open_sessions(scope).map(end)).await;
}

/// The gateway does not remember the level, so it holds only for providers with a session.
pub(super) async fn set_log_level(scope: &Scope<'_>, request: &Request<'_>) -> Answer {
    if request.params.get("level").and_then(LogLevel::from_json).is_none() {
        return Err(RpcError::invalid_params("level must be one of the syslog severities"));
    }
    let request = fairlead_client::Request::new(
        Method::SetLogLevel,
        request.params.borrowed(),
        broadcast_deadline(scope),
    );
    let is_lost = async |(_, connection, _): OpenSession| {
        connection.request(&request).await.is_err_and(|error| error.cause == ClientError::SessionLost)
    };
    let lost = join_all(open_sessions(scope).map(is_lost)).await;
    if lost.contains(&true) { Err(RpcError::session_not_found()) } else { Ok(Object::new()) }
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
            let is_for_all = match &*method {
                // It is not known here which provider has the request. The others ignore an unknown id.
                "notifications/cancelled" => {
                    params.edit("requestId", |id| Some(RequestId::derived_from(id).into()))
                }
                method => method == "notifications/roots/list_changed",
            };
            if is_for_all {
                let (message, deadline) =
                    (Message::notification(&method, &params), broadcast_deadline(scope));
                let notify = async |(_, connection, session): OpenSession| {
                    connection.notify(&session, &message, deadline).await
                };
                join_all(open_sessions(scope).map(notify)).await;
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
    let Some(question) = Question::open(scope, sealed_id).await else { return Ok(()) };
    let Some(link) = scope.link_named(&question.provider) else { return Ok(()) };
    LogName::provider(&link.provider.name).write_to(report);
    let response = Message::response(Some(&question.id), answer);
    Ok(link.connection()?.notify(&question.session, &response, scope.deadline).await?)
}

type OpenSession = (ProviderLink, Connection, Session);

fn open_sessions(scope: &Scope) -> std::vec::IntoIter<OpenSession> {
    let names = scope.conversation.into_iter().flat_map(Conversation::providers);
    let open = |link: ProviderLink| Some((link.clone(), link.connection().ok()?, link.session?));
    names.filter_map(|name| scope.link_named(name)).filter_map(open).collect::<Vec<_>>().into_iter()
}

fn broadcast_deadline(scope: &Scope) -> Instant {
    scope.deadline.min(Instant::now() + BROADCAST_TIMEOUT)
}
