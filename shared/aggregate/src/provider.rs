//! One configured MCP server.

use std::error::Error;
use std::sync::Arc;

use fairlead_auth::{Caller, Reach};
use fairlead_base::BackgroundTasks;
use fairlead_client::{
    Connection, Era, HttpTransport, ProtocolState, Server, ServerSettings, Session, SessionPool,
};
use fairlead_config::{Config, Lock, LockedProvider, Secrets};
use fairlead_credentials::{Credential, Credentials};
use fairlead_mcp::{RpcError, Version};
use fairlead_outbound::Outbound;
use fairlead_tools::{CallError, Failure};
use tokio::time::Instant;

use crate::error::ProviderError;

pub(crate) struct ProviderParts<'a> {
    pub(crate) config: &'a Config,
    pub(crate) secrets: &'a Secrets,
    pub(crate) lock: Option<&'a Arc<Lock>>,
    pub(crate) outbound: &'a Outbound,
    pub(crate) credentials: &'a Credentials,
    pub(crate) pool: SessionPool,
    pub(crate) tasks: &'a BackgroundTasks,
}

pub(crate) struct Provider {
    /// Its position in the file, which tells it from another org's provider of the same name.
    pub(crate) id: u32,
    pub(crate) name: Arc<str>,
    pub(crate) config: fairlead_config::Provider,
    server: Result<Arc<Server>, ProviderError>,
    credential: Option<Credential>,
    /// The lock, and this provider's position in it.
    locked: Option<(Arc<Lock>, usize)>,
}

/// A provider as one caller reaches it.
#[derive(Clone)]
pub(crate) struct ProviderLink {
    pub(crate) provider: Arc<Provider>,
    pub(crate) caller: Caller,
    /// The client's own session with it, if there is one.
    pub(crate) session: Option<Session>,
}

impl Provider {
    pub(crate) fn new(id: u32, config: &fairlead_config::Provider, parts: &ProviderParts) -> Self {
        let left_out = |reason: &dyn std::fmt::Display| {
            if config.enabled {
                tracing::error!(
                    provider = config.name,
                    org = config.org,
                    "the provider is left out: {reason}"
                );
            }
        };
        let locked = parts.lock.and_then(|lock| {
            let is_this = |locked: &LockedProvider| locked.name == config.name && locked.org == config.org;
            Some((Arc::clone(lock), lock.providers.iter().position(is_this)?))
        });
        let connected = connect(id, config, parts, locked.as_ref().map(|(lock, at)| &lock.providers[*at]));
        let (server, credential) = connected.map_err(|error| left_out(&error)).ok().unzip();
        let server = if parts.lock.is_some() && locked.is_none() {
            left_out(&"run `fairlead lock` to review it");
            Err(ProviderError::NotLocked)
        } else {
            server.map(Arc::new).ok_or(ProviderError::Unconfigured)
        };
        Self { id, name: config.name.as_str().into(), config: config.clone(), server, credential, locked }
    }

    /// Fails for a provider that could not be set up, or that the lock lacks.
    pub(crate) fn server(&self) -> Result<&Arc<Server>, ProviderError> {
        self.server.as_ref().map_err(Clone::clone)
    }

    pub(crate) fn locked(&self) -> Option<&LockedProvider> {
        self.locked.as_ref().map(|(lock, position)| &lock.providers[*position])
    }

    pub(crate) fn protocol(&self) -> ProtocolState {
        self.server.as_ref().map(|server| server.protocol()).unwrap_or_default()
    }

    /// What stands before its names and URIs.
    pub(crate) fn prefix(&self) -> Option<&str> {
        self.config.prefix.then_some(&self.name)
    }

    pub(crate) fn title(&self) -> &str {
        self.config.display_name.as_deref().unwrap_or(&self.name)
    }

    pub(crate) fn has_credential_for(&self, caller: &Caller) -> bool {
        self.credential.as_ref().is_none_or(|credential| credential.serves(caller))
    }

    /// Whether it is turned on and can act for `caller`.
    pub(crate) fn is_offered_to(&self, caller: &Caller) -> bool {
        self.config.enabled && self.has_credential_for(caller)
    }

    /// Whether it is offered to `caller`, and the access rules leave them any of it.
    pub(crate) fn serves(&self, caller: &Caller) -> bool {
        self.is_offered_to(caller) && caller.reach(&self.name) != Reach::None
    }

    /// `deadline`, or the end of this provider's time for discovery if that is sooner.
    pub(crate) fn discovery_deadline(&self, deadline: Instant) -> Instant {
        deadline.min(Instant::now() + self.config.discovery_timeout())
    }
}

fn connect(
    id: u32,
    config: &fairlead_config::Provider,
    parts: &ProviderParts,
    locked: Option<&LockedProvider>,
) -> Result<(Server, Credential), Box<dyn Error>> {
    let (url, headers) = (config.endpoint(parts.secrets)?, config.header_map(parts.secrets)?);
    let proxy = parts.config.proxy(config.http_proxy.as_ref(), parts.secrets)?;
    let credential = parts.credentials.for_upstream(config.org.as_deref(), &config.name, &config.auth)?;
    let client = parts.outbound.client(&url, proxy.into());
    let transport = HttpTransport::new(url, headers, client, credential.clone(), parts.tasks.clone());

    let era = config.era.map(|era| match era {
        fairlead_config::Era::Modern => Era::Modern,
        fairlead_config::Era::Legacy => Era::Legacy,
    });
    let version = locked.and_then(|locked| Version::parse(&locked.protocol_version));
    let expected = ProtocolState::expected(era, version, locked.map(|locked| locked.sessions));
    let (pool, tasks) = (parts.pool.clone(), parts.tasks.clone());
    let settings = ServerSettings { id, era, handshake_timeout: config.discovery_timeout(), pool, tasks };
    Ok((Server::new(transport, settings, expected), credential))
}

impl ProviderLink {
    pub(crate) fn connection(&self) -> Result<Connection, ProviderError> {
        Ok(Connection::new(Arc::clone(self.provider.server()?), self.caller.clone(), self.session.clone()))
    }

    /// What a call is told when this provider fails it.
    pub(crate) fn failure(&self, error: &ProviderError, may_have_run: bool) -> CallError {
        if self.has_lost_own_session(error) && !may_have_run {
            return RpcError::session_not_found().into();
        }
        CallError::Failed(Failure {
            subject: format!("provider {}: request failed", self.provider.name),
            cause: error.to_string(),
            may_have_run,
            is_outage: !matches!(error, ProviderError::Client(error) if error.is_too_large()),
        })
    }

    /// Whether the client has to initialize again.
    pub(crate) fn has_lost_own_session(&self, error: &ProviderError) -> bool {
        self.session.is_some() && *error == ProviderError::SESSION_LOST
    }
}
