//! The client side: one caller's requests to one provider, in whichever era that speaks.

mod call;
mod events;
mod handshake;
mod meter;
mod relay;
mod reply;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use fairlead_auth::Caller;
use fairlead_mcp::json::Object;
use fairlead_mcp::{Answer, Message, Version, header};
use fairlead_outbound::{Request, Response};
use http::{HeaderMap, HeaderValue, Method};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};

pub(crate) use self::call::{Call, upstream_id};
pub(crate) use self::handshake::Pool;
pub(crate) use self::meter::{Allowance, Meter};
pub(crate) use self::relay::{Question, Relay};
use crate::provider::Provider;
use crate::{Aggregate, Trouble};

/// For messages that nothing waits on: cancellations, and the end of a session.
const COURTESY: Duration = Duration::from_secs(1);
/// Some servers hold back the head of a GET stream until its first event.
const SIDE_STREAM_WAIT: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub(crate) struct Upstream {
    pub(crate) aggregate: Arc<Aggregate>,
    pub(crate) provider: Arc<Provider>,
    pub(crate) caller: Caller,
    /// The session that belongs to the client's own, if it has one here.
    pub(crate) own: Option<Line>,
}

/// The terms on which a provider is spoken to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Line {
    pub(crate) version: Version,
    pub(crate) session: Option<HeaderValue>,
}

impl Line {
    pub(crate) fn stateless(version: Version) -> Self {
        Self { version, session: None }
    }

    /// One line of text, for sealing. A session id has no blanks.
    pub(crate) fn to_text(&self) -> String {
        let session = self.session.as_ref().and_then(|session| session.to_str().ok()).unwrap_or_default();
        format!("{} {session}", self.version)
    }

    pub(crate) fn from_text(text: &str) -> Option<Self> {
        let (version, session) = text.split_once(' ')?;
        Some(Self { version: Version::parse(version)?, session: Some(session.try_into().ok()?) })
    }
}

impl Upstream {
    /// The request's deadline, or the end of this provider's time for discovery if that is sooner.
    pub(crate) fn discovery_deadline(&self, deadline: Instant) -> Instant {
        deadline.min(Instant::now() + self.provider.config.discovery_timeout())
    }

    /// Makes a request, and tells in which version it was answered.
    ///
    /// It is sent a second time only when the provider has shown that it did not run.
    pub(crate) async fn request(
        &self,
        call: &Call<'_>,
        relay: Option<&Relay<'_>>,
    ) -> Result<(Version, Answer), Trouble> {
        let mut may_repeat = self.own.is_none();
        loop {
            let line = self.line(call.deadline).await?;
            match self.exchange(&line, call, relay).await {
                Ok(answer) => return Ok((line.version, answer)),
                Err(trouble) => {
                    self.reconsider(&line, &trouble);
                    let did_not_run = matches!(trouble, Trouble::SessionLost | Trouble::Version);
                    if !(did_not_run && std::mem::take(&mut may_repeat)) {
                        return Err(trouble);
                    }
                }
            }
        }
    }

    /// Makes a request on a given line.
    async fn exchange(
        &self,
        line: &Line,
        call: &Call<'_>,
        relay: Option<&Relay<'_>>,
    ) -> Result<Answer, Trouble> {
        let is_due = relay.is_some_and(Relay::leaving_cancels);
        let mut cancellation = Cancellation { upstream: self, line, id: call.id, is_due };
        let outcome =
            match relay.filter(|relay| relay.takes_questions() && !self.provider.habits().no_side_stream) {
                Some(relay) => Box::pin(self.post_while_listening(line, call, relay)).await,
                None => self.post(line, call, relay).await,
            };
        cancellation.is_due = matches!(&outcome, Err(trouble) if *trouble == Trouble::TIMEOUT);
        outcome
    }

    async fn post(&self, line: &Line, call: &Call<'_>, relay: Option<&Relay<'_>>) -> Result<Answer, Trouble> {
        let (headers, body) = call.write(line.version);
        let response = self.send(Method::POST, line, headers, body, call.deadline).await?;
        self.read(line, call, response, relay).await
    }

    async fn post_while_listening(
        &self,
        line: &Line,
        call: &Call<'_>,
        relay: &Relay<'_>,
    ) -> Result<Answer, Trouble> {
        let tried = Notify::new();
        let listen = self.listen_aside(line, relay, &tried, call.deadline);
        let mut post = pin!(async {
            timeout(SIDE_STREAM_WAIT, tried.notified()).await.ok();
            self.post(line, call, Some(relay)).await
        });
        tokio::select! {
            biased;
            () = listen => post.await,
            outcome = &mut post => outcome,
        }
    }

    /// Sends a notification or a response.
    pub(crate) async fn tell(&self, line: &Line, message: String, deadline: Instant) -> Result<(), Trouble> {
        let mut response = self.send(Method::POST, line, HeaderMap::new(), message, deadline).await?;
        match response.status().as_u16() {
            200..300 => self.drain(response),
            status => {
                let body = response.bytes(reply::MAX_ERROR_BYTES).await.unwrap_or_default();
                return Err(reply::refusal(line, status, &body));
            }
        }
        Ok(())
    }

    /// Ends a session. A provider that will not hear of it lets the session expire.
    pub(crate) async fn hang_up(&self, line: &Line, deadline: Instant) {
        let deadline = deadline.min(Instant::now() + COURTESY);
        if line.session.is_some()
            && let Ok(response) =
                self.send(Method::DELETE, line, HeaderMap::new(), String::new(), deadline).await
        {
            self.drain(response);
        }
    }

    /// As [`Self::hang_up`], without waiting.
    pub(crate) fn discard(&self, line: Line) {
        if line.session.is_some() {
            let upstream = self.clone();
            self.aggregate
                .tasks
                .spawn(async move { upstream.hang_up(&line, Instant::now() + COURTESY).await });
        }
    }

    async fn send(
        &self,
        method: Method,
        line: &Line,
        mut headers: HeaderMap,
        body: String,
        deadline: Instant,
    ) -> Result<Response, Trouble> {
        let address = self.provider.address.as_ref().map_err(Clone::clone)?;
        for (name, value) in &address.headers {
            headers.insert(name, value.clone());
        }
        if line.version >= Version::June2025 {
            headers.insert(header::PROTOCOL_VERSION, HeaderValue::from_static(line.version.as_str()));
        }
        if let Some(session) = &line.session {
            headers.insert(header::SESSION_ID, session.clone());
        }
        let request = Request { method, url: address.url.clone(), headers, body: body.into() };
        Ok(address.credential.send(&address.client, request, &self.caller, deadline).await?)
    }
}

/// Closing the stream cancels a 2026-era request. One in a session has to be cancelled in words.
struct Cancellation<'a> {
    upstream: &'a Upstream,
    line: &'a Line,
    id: u32,
    is_due: bool,
}

impl Drop for Cancellation<'_> {
    fn drop(&mut self) {
        if self.is_due && self.line.session.is_some() {
            let (upstream, line) = (self.upstream.clone(), self.line.clone());
            let params = Object::new().with("requestId", self.id.to_string());
            let message = Message::notification("notifications/cancelled", &params);
            self.upstream.aggregate.tasks.spawn(async move {
                upstream.tell(&line, message, Instant::now() + COURTESY).await.ok();
            });
        }
    }
}
