//! One MCP server, as all callers share it.

use std::time::Duration;

use fairlead_base::BackgroundTasks;
use parking_lot::{Mutex, MutexGuard};

use crate::pool::SessionPool;
use crate::protocol::{Era, ProtocolState};
use crate::transport::Transport;

pub struct ServerSettings {
    /// Tells its sessions from those of the other servers in `pool`.
    pub id: u32,
    /// The operator's word, which saves the probe.
    pub era: Option<Era>,
    pub handshake_timeout: Duration,
    pub pool: SessionPool,
    pub tasks: BackgroundTasks,
}

pub struct Server {
    pub(crate) transport: Box<dyn Transport>,
    pub(crate) settings: ServerSettings,
    protocol: Mutex<ProtocolState>,
}

impl Server {
    /// Contacts no one.
    pub fn new(
        transport: impl Transport + 'static,
        settings: ServerSettings,
        expected: ProtocolState,
    ) -> Self {
        Self { transport: Box::new(transport), settings, protocol: expected.into() }
    }

    pub fn protocol(&self) -> ProtocolState {
        *self.protocol.lock()
    }

    pub(crate) fn protocol_mut(&self) -> MutexGuard<'_, ProtocolState> {
        self.protocol.lock()
    }
}
