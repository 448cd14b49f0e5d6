//! What a refusal proves. Everything that lets a request be sent again is decided here.
//!
//! A refusal can come from the server's session layer, before anything ran, or from a tool that has already
//! acted: "Order placed, but the checkout session has expired". Only signals that no tool would send
//! are taken at their word. Anything else counts only if a harmless probe is then refused in the same words.

use bytes::Bytes;
use fairlead_mcp::{Message, Method, RpcError, Version};

use crate::error::{ClientError, RequestError};
use crate::request::Request;
use crate::transport::Refused;

/// A transport's report of a failure, with the JSON-RPC error that came with it.
pub(crate) struct Refusal {
    reported: ClientError,
    was_turned_away: bool,
    body: Bytes,
    error: Option<RpcError>,
    /// Whether `error` bears the request's id, which shows that the server read the request.
    has_id: bool,
    method: Method,
    version: Version,
}

pub(crate) enum Verdict {
    /// The error is the server's answer to the request.
    Answered(RpcError),
    Failed(RequestError),
    /// It looks like this failure, but only a probe can tell. See [`Refusal::settle`].
    Suspected(ClientError),
}

impl Refusal {
    pub(crate) fn new(
        Refused { error: reported, was_turned_away, body }: Refused,
        request: &Request,
        version: Version,
    ) -> Self {
        let (error, has_id) = Message::split(fairlead_json::utf8(&body).unwrap_or_default())
            .flat_map(Message::parse)
            .find_map(|message| match message {
                Message::Response { id, outcome: Err(error) } if id.iter().all(|id| request.id.is(id)) => {
                    Some((Some(error), id.is_some()))
                }
                _ => None,
            })
            .unwrap_or_default();
        Self { reported, was_turned_away, body, error, has_id, method: request.method, version }
    }

    pub(crate) fn verdict(&self) -> Verdict {
        use ClientError::{BadRequest, NoEndpoint, SessionLost, Unauthorized};
        let not_run = |cause: &ClientError| Verdict::Failed(RequestError::not_run(cause.clone()));
        let (reported, is_modern) = (&self.reported, self.version.is_modern());
        let code = self.error.as_ref().map(RpcError::code);
        match (reported, code) {
            // A tool may be passing on the refusal of a service behind it.
            (Unauthorized { .. }, _) if self.has_id && self.method.has_effects() => {
                Verdict::Failed(RequestError::may_have_run(reported.clone()))
            }
            (Unauthorized { .. }, _) => not_run(reported),
            (BadRequest(_), Some(RpcError::HEADER_MISMATCH)) if is_modern => {
                not_run(&ClientError::HeaderMismatch)
            }
            (BadRequest(_), Some(RpcError::UNSUPPORTED_VERSION)) if is_modern => {
                not_run(&ClientError::Version)
            }
            // A 2025-era server may use this code for an error of its own.
            (BadRequest(_), Some(RpcError::UNSUPPORTED_VERSION)) => self.suspect(ClientError::Version),
            _ if let Some(error) = self.answer() => Verdict::Answered(error.clone()),
            // Several SDKs report a lost session as a bad request.
            (BadRequest(_), _) if !is_modern && self.mentions_session() => self.suspect(SessionLost),
            (SessionLost | BadRequest(_) | NoEndpoint(_), _) if self.has_id || self.method.has_effects() => {
                self.suspect(reported.clone())
            }
            (SessionLost | BadRequest(_) | NoEndpoint(_), _) => not_run(reported),
            _ if self.was_turned_away && !self.has_id => not_run(reported),
            _ => Verdict::Failed(reported.clone().into()),
        }
    }

    /// Decides a suspicion by what became of the probe: its refusal, or `None` if it was not refused.
    pub(crate) fn settle(
        self,
        suspected: ClientError,
        probe: Option<&Self>,
    ) -> Result<RpcError, RequestError> {
        let is_confirmed = probe.is_some_and(|probe| {
            let is_alike =
                probe.reported == self.reported && probe.mentions_session() == self.mentions_session();
            is_alike && (!self.method.has_effects() || probe.words() == self.words())
        });
        if is_confirmed {
            return Err(RequestError::not_run(suspected));
        }
        let cause = match self.reported {
            ClientError::SessionLost => ClientError::Malformed("refused the request, but not its session"),
            reported => reported,
        };
        self.error.ok_or(RequestError::may_have_run(cause))
    }

    /// A handshake changes nothing, so it needs no probe.
    fn suspect(&self, cause: ClientError) -> Verdict {
        if self.is_handshake() {
            Verdict::Failed(RequestError::not_run(cause))
        } else {
            Verdict::Suspected(cause)
        }
    }

    /// The error, if it is plainly about the request and not about the way that it came.
    fn answer(&self) -> Option<&RpcError> {
        use ClientError::{BadRequest, NoEndpoint, SessionLost, Unavailable};
        self.error.as_ref().filter(|error| {
            let is_generic =
                matches!(error.code(), RpcError::PARSE | RpcError::INVALID_REQUEST | -32000 | -32001);
            match self.reported {
                SessionLost => !is_generic && !self.mentions_session(),
                BadRequest(_) | NoEndpoint(_) => !is_generic,
                Unavailable(_) if self.is_handshake() => false,
                _ => !is_generic || self.has_id && !self.is_handshake(),
            }
        })
    }

    fn is_handshake(&self) -> bool {
        matches!(self.method, Method::Initialize | Method::Discover)
    }

    /// What the server said, without the digits of any id or time in it.
    fn words(&self) -> String {
        let text = self.error.as_ref().map_or_else(|| String::from_utf8_lossy(&self.body), RpcError::message);
        text.replace(|character: char| character.is_ascii_digit(), "")
    }

    fn mentions_session(&self) -> bool {
        let words = self.words().to_ascii_lowercase();
        words.contains("session") || words.contains("not initialized")
    }
}

/// Separates the errors that concern the gateway's own hop from an answer that arrived in the usual way.
pub(crate) fn screen(error: RpcError, method: Method, version: Version) -> Result<RpcError, RequestError> {
    // 2025-era servers use these codes for errors of their own.
    let cause = match error.code() {
        RpcError::UNSUPPORTED_VERSION if version.is_modern() || method == Method::Initialize => {
            ClientError::Version
        }
        RpcError::HEADER_MISMATCH if version.is_modern() => ClientError::HeaderMismatch,
        _ => return Ok(error),
    };
    // The protocol sends these as refusals. As an answer, one may come from a server behind the tool.
    Err(RequestError { cause, may_have_run: method.has_effects() })
}
