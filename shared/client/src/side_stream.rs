//! A session's stream of messages that belong to no request. In Streamable HTTP it is the GET stream.
//!
//! Some SDKs send a tool's questions there, and drop them if it is not open. A server allows one such stream
//! for each session, so all requests of a session on this instance share it, until the last one ends.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex as SyncMutex;
use tokio::sync::{Mutex, mpsc, watch};
use tokio::task::AbortHandle;
use tokio::time::timeout;

use crate::session::SessionId;

/// Some servers hold back the start of the stream until its first message, so a request waits only this long.
const OPEN_WAIT: Duration = Duration::from_millis(250);
/// While another instance holds the stream, it passes questions on, but one asked just as it lets go is lost.
/// So a request first waits this long for its own turn.
const TURN_WAIT: Duration = Duration::from_secs(1);

/// The open streams of one server.
#[derive(Default)]
pub(crate) struct SideStreams(SyncMutex<HashMap<SessionId, Weak<SideStream>>>);

pub(crate) struct SideStream {
    state: watch::Receiver<State>,
    messages: Mutex<mpsc::Receiver<String>>,
    reader: AbortHandle,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum State {
    Opening,
    HeldElsewhere,
    /// It is open, or will not open.
    Settled,
}

/// The reading task's end of a [`SideStream`].
pub(crate) struct Feed {
    pub(crate) state: watch::Sender<State>,
    pub(crate) messages: mpsc::Sender<String>,
}

impl SideStreams {
    /// The session's stream. If it has none, `read` runs until the last holder drops it.
    pub(crate) fn join<F>(&self, session: &SessionId, read: impl FnOnce(Feed) -> F) -> Arc<SideStream>
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let mut open = self.0.lock();
        open.get(session).and_then(Weak::upgrade).unwrap_or_else(|| {
            // Clearing out only when the map is full keeps the cost for each stream constant.
            if open.len() == open.capacity() {
                open.retain(|_, stream| stream.strong_count() > 0);
            }
            let ((set_state, state), (send, messages)) = (watch::channel(State::Opening), mpsc::channel(1));
            let reader = tokio::spawn(read(Feed { state: set_state, messages: send })).abort_handle();
            let stream = Arc::new(SideStream { state, messages: messages.into(), reader });
            open.insert(session.clone(), Arc::downgrade(&stream));
            stream
        })
    }
}

impl SideStream {
    /// Returns when a request should wait for the stream no longer.
    pub(crate) async fn ready(&self) {
        let mut state = self.state.clone();
        timeout(OPEN_WAIT, state.wait_for(|state| *state != State::Opening)).await.ok();
        timeout(TURN_WAIT, state.wait_for(|state| *state != State::HeldElsewhere)).await.ok();
    }

    /// Each message goes to one of the requests that are waiting here. They all lead to the same client.
    pub(crate) async fn next(&self) -> Option<String> {
        self.messages.lock().await.recv().await
    }
}

impl Drop for SideStream {
    fn drop(&mut self) {
        self.reader.abort();
    }
}
