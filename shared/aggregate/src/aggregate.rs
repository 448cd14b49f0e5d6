//! What all requests share.

use std::sync::Arc;

use fairlead_base::{BackgroundTasks, Sealer};
use fairlead_config::{Config, Lock, Secrets};
use fairlead_credentials::Credentials;
use fairlead_harpoon::Harpoon;
use fairlead_outbound::Outbound;
use fairlead_store::Store;

use crate::catalog::Catalog;
use crate::provider::{Provider, ProviderParts};
use crate::providers::Providers;
use crate::sessions::{Instances, Sessions, Storage};

pub struct Parts<'a> {
    pub config: &'a Config,
    pub secrets: &'a Secrets,
    pub lock: Option<Arc<Lock>>,
    pub outbound: &'a Outbound,
    pub credentials: &'a Credentials,
    pub harpoon: Arc<Harpoon>,
    pub sealer: Sealer,
    pub store: Option<Store>,
    pub tasks: BackgroundTasks,
    pub external_url: Option<String>,
    pub instances: Instances,
    /// The aggregate that this one replaces because a secret has changed.
    pub previous: Option<&'a Aggregate>,
    /// The positions in the file of the providers that use a changed secret. All others are kept as they are.
    pub changed_providers: &'a [usize],
}

pub struct Aggregate {
    pub(crate) providers: Providers,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) sessions: Arc<Sessions>,
    pub(crate) harpoon: Arc<Harpoon>,
    pub(crate) sealer: Sealer,
    pub(crate) external_url: Option<String>,
}

impl Aggregate {
    /// Contacts no one. A provider that cannot be set up is logged, and is unavailable from then on.
    pub fn new(parts: Parts) -> Self {
        let Parts { config, secrets, outbound, credentials, previous, .. } = parts;
        let provider_parts = ProviderParts {
            config,
            secrets,
            lock: parts.lock.as_ref(),
            outbound,
            credentials,
            tasks: &parts.tasks,
        };
        let provider =
            |(position, config)| match previous.filter(|_| !parts.changed_providers.contains(&position)) {
                Some(previous) => Arc::clone(&previous.providers.all[position]),
                None => Provider::new(position, config, &provider_parts).into(),
            };
        let providers = Providers::new(config.providers.iter().enumerate().map(provider).collect());
        let (sessions, catalog) = if let Some(previous) = previous {
            (Arc::clone(&previous.sessions), Arc::clone(&previous.catalog))
        } else {
            let sessions = Arc::new(Sessions::new(Storage::new(parts.store, parts.instances)));
            (Arc::clone(&sessions), Catalog::new(config, sessions, &parts.tasks).into())
        };
        Self {
            providers,
            catalog,
            sessions,
            harpoon: parts.harpoon,
            sealer: parts.sealer,
            external_url: parts.external_url,
        }
    }
}
