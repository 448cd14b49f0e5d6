//! Reading a provider's reply up to the response, and telling its errors from those of the hop.

use std::time::Duration;

use fairlead_mcp::json::{self, Object};
use fairlead_mcp::{Answer, Message, Method, RpcError};
use fairlead_outbound::{Failure, Response};
use futures_util::FutureExt;
use tokio::time::{timeout, timeout_at};

use super::events::{Events, is_event_stream};
use super::{Call, Line, Relay, Upstream};
use crate::Trouble;

pub(super) const MAX_ERROR_BYTES: usize = 64 << 10;
/// All providers are greeted at once.
const MAX_GREETING_BYTES: usize = 1 << 20;
/// How long the end of a stream is awaited after the response, so that its connection can be used again.
const LINGER: Duration = Duration::from_millis(20);

const NO_RESPONSE: Trouble = Trouble::Malformed("answered with something other than the JSON-RPC response");

/// One message from a provider, as it bears on a call.
enum Heard<'a> {
    Answer(Answer),
    /// It has the call's id, and is no response.
    Spoiled,
    Other(Option<Message<'a>>),
}

impl Upstream {
    pub(super) async fn read(
        &self,
        line: &Line,
        call: &Call<'_>,
        mut response: Response,
        relay: Option<&Relay<'_>>,
    ) -> Result<Answer, Trouble> {
        let (status, limit) = (response.status(), self.limit(call));
        let answer = if is_event_stream(&response) {
            Box::pin(self.read_events(line, call, Events::new(response, limit), relay)).await?
        } else if status.is_success() {
            let body = match call.meter {
                Some(meter) => Box::pin(meter.read(&mut response, limit)).await?,
                None => response.bytes(limit).await?,
            };
            find_answer(call, &body).ok_or(NO_RESPONSE)?
        } else {
            let body = response.bytes(MAX_ERROR_BYTES).await.unwrap_or_default();
            match (refusal(line, status.as_u16(), &body), find_answer(call, &body)) {
                (Trouble::Refused(status), _) => return Err(Trouble::Refused(status)),
                (_, Some(Err(error))) if status == 400 && error.code() == RpcError::UNSUPPORTED_VERSION => {
                    return Err(Trouble::Version);
                }
                (_, Some(Err(error))) if is_about_request(status.as_u16(), &error) => Err(error),
                (trouble, _) => return Err(trouble),
            }
        };
        // To a 2025-era provider this code is free for errors of its own.
        let is_modern = line.version.is_modern() || call.method == Method::Initialize;
        match answer {
            Err(error) if is_modern && error.code() == RpcError::UNSUPPORTED_VERSION => Err(Trouble::Version),
            answer => Ok(answer),
        }
    }

    async fn read_events(
        &self,
        line: &Line,
        call: &Call<'_>,
        mut events: Events,
        relay: Option<&Relay<'_>>,
    ) -> Result<Answer, Trouble> {
        loop {
            let patience = relay.and_then(Relay::patience).unwrap_or(call.deadline);
            let data =
                match timeout_at(patience, events.next(call.meter)).await.unwrap_or(Err(Failure::Timeout)) {
                    Ok(Some(data)) => data,
                    Ok(None) | Err(Failure::Interrupted) => {
                        self.resume(line, &mut events, call.deadline).await?;
                        continue;
                    }
                    Err(failure) => return Err(failure.into()),
                };
            for text in Message::split(&data) {
                match hear(call, text) {
                    Heard::Answer(answer) => {
                        self.drain(events.response);
                        return Ok(answer);
                    }
                    Heard::Spoiled => return Err(NO_RESPONSE),
                    Heard::Other(Some(message)) => self.overhear(line, message, relay, call.deadline).await,
                    Heard::Other(None) => {}
                }
            }
        }
    }

    /// Reads a body to its end without waiting for it. A connection is reused only after that.
    pub(super) fn drain(&self, mut response: Response) {
        if !matches!(response.chunk().now_or_never(), Some(Ok(None) | Err(_))) {
            self.aggregate.tasks.spawn(async move {
                timeout(LINGER, response.bytes(MAX_ERROR_BYTES)).await.ok();
            });
        }
    }

    fn limit(&self, call: &Call) -> usize {
        let limit = self.provider.config.max_response_bytes;
        if matches!(call.method, Method::Initialize | Method::Discover) {
            limit.min(MAX_GREETING_BYTES)
        } else {
            limit
        }
    }
}

/// What an HTTP error status means.
pub(super) fn refusal(line: &Line, status: u16, body: &[u8]) -> Trouble {
    match status {
        401 | 403 => Trouble::Refused(status),
        404 if line.session.is_some() => Trouble::SessionLost,
        // The protocol asks for 404, but several SDKs say it with 400.
        400 if !line.version.is_modern() && speaks_of_session(&String::from_utf8_lossy(body)) => {
            Trouble::SessionLost
        }
        404 | 405 => Trouble::NoEndpoint(status),
        _ => Trouble::Status(status),
    }
}

/// As opposed to an error about the gateway's own hop. The request may have run, whatever the status says.
fn is_about_request(status: u16, error: &RpcError) -> bool {
    let has_transport_code =
        matches!(error.code(), RpcError::PARSE | RpcError::INVALID_REQUEST | -32000 | -32001);
    !(has_transport_code || status == 404 && speaks_of_session(&error.message()))
}

fn speaks_of_session(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    text.contains("session") || text.contains("not initialized")
}

fn find_answer(call: &Call, body: &[u8]) -> Option<Answer> {
    Message::split(json::text(body)?).find_map(|text| match hear(call, text) {
        Heard::Answer(answer) => Some(answer),
        _ => None,
    })
}

fn hear<'a>(call: &Call, text: &'a str) -> Heard<'a> {
    let is_ours = |id: &str| id.parse() == Ok(call.id);
    let is_spoiled = |message: Object| message.get("id").is_some_and(is_ours) && !message.has("method");
    match Message::parse(text) {
        Ok(Message::Response { id, outcome }) if id.is_none_or(is_ours) => {
            Heard::Answer(outcome.map(Object::into_owned))
        }
        Err(_) if Object::parse(text).is_some_and(is_spoiled) => Heard::Spoiled,
        message => Heard::Other(message.ok()),
    }
}
