//! What one request can reach: the providers of its caller, in the sessions of its client.

use std::sync::Arc;

use fairlead_auth::Caller;
use fairlead_base::Purpose;
use fairlead_cache::{Cached, Freshness};
use fairlead_json::Json;
use fairlead_tools::Section;
use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;

use crate::aggregate::Aggregate;
use crate::catalog::ProviderList;
use crate::error::ProviderError;
use crate::health::Wait;
use crate::link::{Client, ProviderLink};
use crate::provider::Provider;

/// How many providers one request asks at a time. Each needs a socket, and Lambda allows 1,024 open files.
const CONCURRENT_PROVIDERS: usize = 256;

pub(crate) struct Scope<'a> {
    pub(crate) aggregate: &'a Aggregate,
    pub(crate) caller: &'a Caller,
    pub(crate) client: Client,
    pub(crate) deadline: Instant,
    started: Instant,
    /// Whether every list so far was cached.
    cache_hit: Mutex<Option<bool>>,
}

impl<'a> Scope<'a> {
    pub(crate) fn new(
        aggregate: &'a Aggregate,
        caller: &'a Caller,
        client: Client,
        deadline: Instant,
    ) -> Self {
        Self { aggregate, caller, client, deadline, started: Instant::now(), cache_hit: Mutex::default() }
    }

    pub(crate) fn link(&self, provider: &Arc<Provider>) -> ProviderLink {
        ProviderLink {
            provider: Arc::clone(provider),
            caller: self.caller.clone(),
            client: self.client.clone(),
        }
    }

    pub(crate) fn link_named(&self, name: &str) -> Option<ProviderLink> {
        self.aggregate.providers.get(self.caller, name).map(|provider| self.link(provider))
    }

    /// Every provider that the caller has any use of, in the order of their names.
    pub(crate) fn links(&self) -> Vec<ProviderLink> {
        self.aggregate.providers.serving(self.caller).map(|provider| self.link(provider)).collect()
    }

    /// For a reply that covers many providers, and can do without one.
    pub(crate) fn brief_wait(&self) -> Wait {
        Wait { deadline: self.deadline, brief_since: Some(self.started) }
    }

    /// A reader who asks for a `Fresh` list covers many providers, and so waits only briefly for this one.
    pub(crate) async fn list(
        &self,
        link: &ProviderLink,
        section: Section,
        freshness: Freshness,
    ) -> Result<Cached<ProviderList>, ProviderError> {
        let wait = if freshness == Freshness::Fresh { self.brief_wait() } else { Wait::until(self.deadline) };
        let list = self.aggregate.catalog.list(link, section, freshness, wait).await;
        *self.cache_hit.lock().get_or_insert(true) &= list.as_ref().is_ok_and(|list| list.was_cached);
        list
    }

    pub(crate) fn cache_hit(&self) -> Option<bool> {
        *self.cache_hit.lock()
    }

    /// A JSON string that only this caller can bring back.
    pub(crate) fn seal(&self, purpose: Purpose, text: &str) -> Json<'static> {
        Json::from(&*self.aggregate.sealer.seal(purpose, self.caller.id(), text))
    }

    pub(crate) async fn open(&self, purpose: Purpose, sealed: &Json<'_>) -> Option<String> {
        self.aggregate.sealer.open(purpose, self.caller.id(), &sealed.as_string()?).await
    }
}

/// Asks all providers at once, as far as there are sockets, and gives the answers in their order.
pub(crate) async fn for_each_provider<'p, P, F: Future>(
    providers: &'p [P],
    ask: impl Fn(&'p P) -> F,
) -> Vec<F::Output> {
    let sockets = Semaphore::new(CONCURRENT_PROVIDERS);
    let in_turn = |asked: F| async {
        let _socket = sockets.acquire().await;
        asked.await
    };
    let asked: Vec<_> = providers.iter().map(ask).map(in_turn).collect();
    join_all(asked).await
}
