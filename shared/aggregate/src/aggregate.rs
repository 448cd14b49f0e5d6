//! What all requests share.

use std::sync::Arc;

use fairlead_base::{BackgroundTasks, Sealer};
use fairlead_client::SessionPool;
use fairlead_config::{Config, Lock, Secrets};
use fairlead_credentials::Credentials;
use fairlead_harpoon::Harpoon;
use fairlead_outbound::Outbound;
use fairlead_store::Store;

use crate::catalog::Catalog;
use crate::provider::{Provider, ProviderParts};
use crate::providers::Providers;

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
}

pub struct Aggregate {
    pub(crate) providers: Providers,
    pub(crate) catalog: Arc<Catalog>,
    pub(crate) harpoon: Arc<Harpoon>,
    pub(crate) sealer: Sealer,
    pub(crate) external_url: Option<String>,
}

impl Aggregate {
    /// Contacts no one. A provider that cannot be set up is logged, and is unavailable from then on.
    pub fn new(parts: Parts) -> Self {
        let Parts {
            config, secrets, lock, outbound, credentials, harpoon, sealer, tasks, external_url, ..
        } = parts;
        let pool = SessionPool::default();
        let parts = ProviderParts {
            config,
            secrets,
            lock: lock.as_ref(),
            outbound,
            credentials,
            pool,
            tasks: &tasks,
        };
        let providers = (0..).zip(&config.providers).map(|(id, config)| Provider::new(id, config, &parts));
        Self {
            providers: Providers::new(providers),
            catalog: Catalog::new(config, &tasks).into(),
            harpoon,
            sealer,
            external_url,
        }
    }
}
