//! Sending a request once, and reading up to its response.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use fairlead_json::{Json, Object};
use fairlead_mcp::{Answer, Message, Method, RpcError};
use fairlead_outbound::Failure;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use crate::error::{ClientError, RequestError};
use crate::listener::Listener;
use crate::peer::{BEST_EFFORT_TIMEOUT, Peer};
use crate::refusal::{Refusal, Verdict, screen};
use crate::request::Request;
use crate::session::Session;
use crate::transport::{ListenError, Messages, Reply};

/// Some servers hold back the start of a side stream until its first message, so the request waits only this long.
const SIDE_STREAM_WAIT: Duration = Duration::from_millis(250);
const SIDE_STREAM_RETRY: Duration = Duration::from_millis(100);

const NO_RESPONSE: ClientError =
    ClientError::Malformed("answered with something other than the JSON-RPC response");

/// One attempt at one request.
pub(crate) struct Exchange<'a> {
    pub(crate) peer: &'a Peer,
    pub(crate) session: &'a Session,
    pub(crate) request: &'a Request<'a>,
}

pub(crate) struct Answered {
    pub(crate) answer: Answer,
    /// A session id that came with the answer, unchecked.
    pub(crate) new_session: Bytes,
}

/// What one message from the server means for the request.
enum Incoming<'m> {
    Response(Answer),
    /// It has the request's id, but is not a valid response.
    Broken,
    Other(Message<'m>),
    Noise,
}

impl Exchange<'_> {
    pub(crate) async fn run(&self) -> Result<Answered, RequestError> {
        // A 2026-era client cancels by disconnecting, which drops this future. A 2025-era one says so instead.
        let is_due = self.request.client.is_some_and(|client| client.version.is_modern());
        let mut cancellation = Cancellation { exchange: self, is_due };
        let wants_side_stream = self.request.listener.is_some_and(Listener::takes_questions)
            && !self.peer.server.protocol().lacks_side_stream;
        let outcome =
            if wants_side_stream { Box::pin(self.send_while_listening()).await } else { self.send().await };
        cancellation.is_due = matches!(&outcome, Err(error) if error.cause == ClientError::TIMEOUT);
        outcome
    }

    async fn send(&self) -> Result<Answered, RequestError> {
        let Self { request, session, .. } = *self;
        let (answer, new_session) = match self.transmit(request).await? {
            Reply::Complete { body, new_session } => (self.read_body(&body)?, new_session),
            Reply::Stream { messages, new_session } => {
                (Box::pin(self.read_stream(messages)).await?, new_session)
            }
            Reply::Refused { error, body } => {
                let refusal = Refusal::new(error, body, request, session.version);
                (Err(Box::pin(self.judge(refusal)).await?), Bytes::new())
            }
        };
        let answer = match answer {
            Err(error) => Err(screen(error, request.method, session.version)?),
            result => result,
        };
        Ok(Answered { answer, new_session })
    }

    async fn transmit<'r>(&'r self, request: &'r Request<'r>) -> Result<Reply<'r>, ClientError> {
        let route = self.peer.route(self.session, request.deadline);
        self.peer.server.transport.request(route, request.encode(self.session.version), request.limit).await
    }

    /// The server's answer, if that is what the refusal turns out to be.
    async fn judge(&self, refusal: Refusal) -> Result<RpcError, RequestError> {
        match refusal.verdict() {
            Verdict::Answered(error) => Ok(error),
            Verdict::Failed(error) => Err(error),
            Verdict::Suspected(cause) => refusal.settle(cause, self.probe().await.as_ref()),
        }
    }

    /// Sends a request that changes nothing, in the same session, and gives its refusal if it is refused.
    async fn probe(&self) -> Option<Refusal> {
        let version = self.session.version;
        let method = if version.is_modern() { Method::Discover } else { Method::Ping };
        let timeout = self.peer.server.settings.handshake_timeout;
        let probe = Request::new(method, Object::new(), self.request.deadline.min(Instant::now() + timeout));
        match self.transmit(&probe).await {
            Ok(Reply::Refused { error, body }) => Some(Refusal::new(error, body, &probe, version)),
            _ => None,
        }
    }

    fn read_body(&self, body: &[u8]) -> Result<Answer, ClientError> {
        let response = |text| match self.classify(text) {
            Incoming::Response(answer) => Some(answer),
            _ => None,
        };
        Message::split(fairlead_json::utf8(body).ok_or(NO_RESPONSE)?).find_map(response).ok_or(NO_RESPONSE)
    }

    async fn read_stream(&self, mut messages: Box<dyn Messages + '_>) -> Result<Answer, ClientError> {
        while let Some(batch) = messages.next().await? {
            for text in Message::split(&batch) {
                match self.classify(text) {
                    Incoming::Response(answer) => {
                        messages.finish();
                        return Ok(answer);
                    }
                    Incoming::Broken => return Err(NO_RESPONSE),
                    Incoming::Other(message) => self.pass_on(message).await,
                    Incoming::Noise => {}
                }
            }
        }
        Err(Failure::Interrupted.into())
    }

    fn classify<'m>(&self, text: &'m str) -> Incoming<'m> {
        let is_ours = |id: &Json| self.request.id.is(id);
        let is_broken = |message: Object| message.get("id").is_some_and(is_ours) && !message.has("method");
        match Message::parse(text) {
            Ok(Message::Response { id, outcome }) if id.iter().all(is_ours) => {
                Incoming::Response(outcome.map(Object::into_owned))
            }
            Ok(message) => Incoming::Other(message),
            Err(_) if Object::parse(text).is_some_and(is_broken) => Incoming::Broken,
            Err(_) => Incoming::Noise,
        }
    }

    /// Gives the listener a message that is not the response, and answers a request that it does not take.
    async fn pass_on(&self, message: Message<'_>) {
        match (message, self.request.listener) {
            (Message::Notification { method, params }, Some(listener)) => listener.notified(&method, params),
            (Message::Request { id, method, params }, Some(listener))
                if listener.asked(self.session, &id, &method, &params) => {}
            (Message::Request { id, method, .. }, _) => self.answer_unaided(&id, &method).await,
            _ => {}
        }
    }

    async fn answer_unaided(&self, id: &Json<'_>, method: &str) {
        let answer =
            if method == "ping" { Ok(Object::new()) } else { Err(RpcError::method_not_found(method)) };
        let deadline = self.request.deadline.min(Instant::now() + BEST_EFFORT_TIMEOUT);
        self.peer.notify(self.session, &Message::response(Some(id), answer.as_ref()), deadline).await.ok();
    }

    /// Some SDKs send a tool's questions on the session's side stream, and drop them if it is not open.
    async fn send_while_listening(&self) -> Result<Answered, RequestError> {
        let tried = Notify::new();
        let mut send = pin!(async {
            timeout(SIDE_STREAM_WAIT, tried.notified()).await.ok();
            self.send().await
        });
        tokio::select! {
            biased;
            () = self.listen(&tried) => send.await,
            outcome = &mut send => outcome,
        }
    }

    /// Notifies `tried` once the server has answered the first attempt to open the stream.
    async fn listen(&self, tried: &Notify) {
        let Self { peer, session, request } = *self;
        loop {
            let opened =
                peer.server.transport.listen(peer.route(session, request.deadline), request.limit).await;
            tried.notify_one();
            match opened {
                Ok(mut messages) => {
                    while let Ok(Some(batch)) = messages.next().await {
                        for message in Message::split(&batch).flat_map(Message::parse) {
                            self.pass_on(message).await;
                        }
                    }
                }
                Err(ListenError::Busy) => {}
                Err(ListenError::Unsupported) => {
                    peer.server.protocol_mut().lacks_side_stream = true;
                    return;
                }
                Err(ListenError::Failed) => return,
            }
            sleep(SIDE_STREAM_RETRY).await;
        }
    }
}

/// Closing its stream cancels a 2026-era request. A request in a session needs a notification as well.
struct Cancellation<'a> {
    exchange: &'a Exchange<'a>,
    is_due: bool,
}

impl Drop for Cancellation<'_> {
    fn drop(&mut self) {
        let Exchange { peer, session, request } = self.exchange;
        if self.is_due && session.id.is_some() {
            peer.cancel_in_background(session, request.id);
        }
    }
}
