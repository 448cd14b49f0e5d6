//! One MCP server, as all callers share it.

use std::time::Duration;

use fairlead_base::BackgroundTasks;
use parking_lot::{Mutex, MutexGuard};

use crate::protocol::{Era, ProtocolState};
use crate::side_stream::SideStreams;
use crate::transport::Transport;

pub struct ServerSettings {
    /// The operator's word, which saves the probe.
    pub era: Option<Era>,
    /// For the request that finds out whether a refusal was about the session.
    pub probe_timeout: Duration,
    pub tasks: BackgroundTasks,
}

pub struct Server {
    pub(crate) transport: Box<dyn Transport>,
    pub(crate) settings: ServerSettings,
    pub(crate) side_streams: SideStreams,
    protocol: Mutex<ProtocolState>,
}

impl Server {
    /// Contacts no one.
    pub fn new(
        transport: impl Transport + 'static,
        settings: ServerSettings,
        expected: ProtocolState,
    ) -> Self {
        Self {
            transport: Box::new(transport),
            settings,
            side_streams: SideStreams::default(),
            protocol: expected.into(),
        }
    }

    pub fn protocol(&self) -> ProtocolState {
        *self.protocol.lock()
    }

    pub(crate) fn protocol_mut(&self) -> MutexGuard<'_, ProtocolState> {
        self.protocol.lock()
    }
}
