//! The aggregate endpoint: many providers, and Harpoon's tools, as one MCP server.
//!
//! `endpoint` answers clients, `catalog` knows what each provider offers, and `upstream` talks to one.

mod catalog;
mod endpoint;
mod provider;
mod snapshot;
mod trouble;
mod upstream;
mod uri;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use fairlead_auth::{Caller, Directory, Reach};
use fairlead_base::{BackgroundTasks, Purpose, Sealer};
use fairlead_config::{Config, Lock, Secrets};
use fairlead_credentials::Credentials;
use fairlead_harpoon::{Harpoon, PROVIDER as HARPOON};
use fairlead_mcp::SEPARATOR;
use fairlead_outbound::Outbound;
use fairlead_store::Store;

use crate::catalog::Catalog;
pub use crate::endpoint::View;
use crate::provider::Provider;
pub use crate::snapshot::{FederatedProvider, FederatedTool};
pub use crate::trouble::Trouble;
use crate::upstream::{Allowance, Pool, Upstream};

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
    providers: Directory<Arc<Provider>>,
    /// The names of those with `prefix: false`, in order, so that routing need not look at all.
    unprefixed: Vec<Arc<str>>,
    catalog: Catalog,
    pool: Pool,
    allowance: Allowance,
    harpoon: Arc<Harpoon>,
    harpoon_index: OnceLock<fairlead_search::Index>,
    sealer: Sealer,
    tasks: BackgroundTasks,
    external_url: Option<String>,
}

impl Aggregate {
    /// Contacts no one. A provider that cannot be set up is logged, and is unavailable from then on.
    pub fn new(parts: Parts) -> Self {
        let providers: Vec<_> = (0..)
            .zip(&parts.config.providers)
            .map(|(id, config)| Arc::new(Provider::new(id, config, &parts)))
            .collect();
        let mut unprefixed: Vec<_> =
            providers.iter().filter(|p| !p.config.prefix).map(|p| p.name.clone()).collect();
        unprefixed.sort();
        unprefixed.dedup();
        Self {
            providers: Directory::new(
                providers.into_iter().map(|p| (p.config.org.clone(), p.config.name.clone(), p)),
            ),
            unprefixed,
            catalog: Catalog::new(Duration::from_millis(parts.config.discovery_cache_ttl_ms)),
            pool: Pool::new(),
            allowance: Allowance::new(),
            harpoon: parts.harpoon,
            harpoon_index: OnceLock::new(),
            sealer: parts.sealer,
            tasks: parts.tasks,
            external_url: parts.external_url,
        }
    }

    /// What `caller` finds at the route `path`.
    pub fn endpoint(self: Arc<Self>, caller: Caller, path: &str) -> View {
        View::new(self, caller, path)
    }

    /// The providers that `caller` has any use of, in order.
    fn providers<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = &'a Arc<Provider>> {
        self.providers.visible(caller).filter(|provider| provider.serves(caller))
    }

    fn provider(&self, caller: &Caller, name: &str) -> Option<&Arc<Provider>> {
        self.providers.get(caller, name).filter(|provider| provider.serves(caller))
    }

    fn upstream(self: &Arc<Self>, provider: &Arc<Provider>, caller: &Caller) -> Upstream {
        Upstream { aggregate: self.clone(), provider: provider.clone(), caller: caller.clone(), own: None }
    }
}

impl Provider {
    fn serves(&self, caller: &Caller) -> bool {
        self.config.enabled && caller.reach(&self.name) != Reach::None && self.has_credential_for(caller)
    }
}

/// A public name's provider and the rest. A provider's name has no `__` and no final `_`.
fn split_name(public: &str) -> Option<(&str, &str)> {
    public.split_once(SEPARATOR)
}
