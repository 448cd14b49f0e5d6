//! A server and a caller, and all that passes between them apart from requests.

use std::sync::Arc;
use std::time::Duration;

use fairlead_auth::Caller;
use fairlead_base::Retries;
use fairlead_json::{Json, Object};
use fairlead_mcp::Message;
use tokio::time::{Instant, sleep};

use crate::error::{ClientError, RequestError};
use crate::request::RequestId;
use crate::server::Server;
use crate::session::Session;
use crate::side_stream::{Feed, State};
use crate::transport::{ListenError, ReadLimit, Route};

/// For messages whose outcome changes nothing for the caller: a cancellation, or the end of a session.
pub(crate) const BEST_EFFORT_TIMEOUT: Duration = Duration::from_secs(1);

/// Longer than any request, since a side stream ends with the last request that uses it.
const SIDE_STREAM_TIMEOUT: Duration = Duration::from_hours(1);
/// The pause before a side stream is asked for again doubles from the first to the second.
const SIDE_STREAM_RETRY: (Duration, Duration) = (Duration::from_millis(10), Duration::from_millis(80));

#[derive(Clone)]
pub(crate) struct Peer {
    pub(crate) server: Arc<Server>,
    pub(crate) caller: Caller,
}

impl Peer {
    pub(crate) fn route<'a>(&'a self, session: &'a Session, deadline: Instant) -> Route<'a> {
        Route { caller: &self.caller, session, deadline }
    }

    /// Sends a notification or a response.
    pub(crate) async fn notify(
        &self,
        session: &Session,
        message: &Json<'static>,
        deadline: Instant,
    ) -> Result<(), ClientError> {
        let mut retries = Retries::default();
        loop {
            match self.server.transport.notify(self.route(session, deadline), message.clone()).await {
                Err(error @ ClientError::Unauthorized { .. })
                    if retries.allow(RequestError::not_run(error.clone()).proof()) => {}
                outcome => return outcome,
            }
        }
    }

    /// Keeps the session's side stream open, and feeds its messages to the requests that share it.
    pub(crate) async fn read_side_stream(self, session: Session, max_bytes: usize, feed: Feed) {
        let (mut pause, longest_pause) = SIDE_STREAM_RETRY;
        loop {
            let route = self.route(&session, Instant::now() + SIDE_STREAM_TIMEOUT);
            let opened = self.server.transport.listen(route, ReadLimit::bytes(max_bytes)).await;
            let is_busy = matches!(opened, Err(ListenError::Busy));
            feed.state.send_replace(if is_busy { State::HeldElsewhere } else { State::Settled });
            match opened {
                Ok(mut messages) => {
                    while let Ok(Some(batch)) = messages.next().await {
                        feed.messages.send(batch).await.ok();
                    }
                }
                Err(ListenError::Busy) => {}
                Err(ListenError::Unsupported) => {
                    self.server.protocol_mut().lacks_side_stream = true;
                    return;
                }
                Err(ListenError::Failed) => return,
            }
            sleep(pause).await;
            pause = longest_pause.min(pause * 2);
        }
    }

    pub(crate) async fn close(&self, session: &Session, deadline: Instant) {
        if session.id.is_some() {
            let deadline = deadline.min(Instant::now() + BEST_EFFORT_TIMEOUT);
            self.server.transport.close(self.route(session, deadline)).await;
        }
    }

    pub(crate) fn close_in_background(&self, session: Session) {
        if session.id.is_some() {
            let peer = self.clone();
            let close = async move { peer.close(&session, Instant::now() + BEST_EFFORT_TIMEOUT).await };
            self.server.settings.tasks.spawn(close);
        }
    }

    pub(crate) fn cancel_in_background(&self, session: &Session, request: RequestId) {
        let (peer, session) = (self.clone(), session.clone());
        let params = Object::new().with("requestId", request);
        let message = Message::notification("notifications/cancelled", &params);
        self.server.settings.tasks.spawn(async move {
            peer.notify(&session, &message, Instant::now() + BEST_EFFORT_TIMEOUT).await.ok();
        });
    }
}
