//! What one request can reach: the providers of its caller, in the sessions of its conversation.

use std::sync::Arc;

use fairlead_auth::Caller;
use fairlead_base::Purpose;
use fairlead_cache::{Cached, Freshness};
use fairlead_json::Json;
use fairlead_tools::Section;
use parking_lot::Mutex;
use tokio::time::Instant;

use crate::aggregate::Aggregate;
use crate::catalog::ProviderList;
use crate::conversation::Conversation;
use crate::error::ProviderError;
use crate::provider::{Provider, ProviderLink};

pub(crate) struct Scope<'a> {
    pub(crate) aggregate: &'a Aggregate,
    pub(crate) caller: &'a Caller,
    pub(crate) conversation: Option<&'a Conversation>,
    pub(crate) deadline: Instant,
    /// Whether every list so far was cached.
    cache_hit: Mutex<Option<bool>>,
}

impl<'a> Scope<'a> {
    pub(crate) fn new(
        aggregate: &'a Aggregate,
        caller: &'a Caller,
        conversation: Option<&'a Conversation>,
        deadline: Instant,
    ) -> Self {
        Self { aggregate, caller, conversation, deadline, cache_hit: Mutex::default() }
    }

    pub(crate) fn link(&self, provider: &Arc<Provider>) -> ProviderLink {
        let session = self.conversation.and_then(|conversation| conversation.session(&provider.name));
        ProviderLink { provider: Arc::clone(provider), caller: self.caller.clone(), session }
    }

    pub(crate) fn link_named(&self, name: &str) -> Option<ProviderLink> {
        self.aggregate.providers.get(self.caller, name).map(|provider| self.link(provider))
    }

    /// Every provider that the caller has any use of, in the order of their names.
    pub(crate) fn links(&self) -> Vec<ProviderLink> {
        self.aggregate.providers.serving(self.caller).map(|provider| self.link(provider)).collect()
    }

    pub(crate) async fn list(
        &self,
        link: &ProviderLink,
        section: Section,
        freshness: Freshness,
    ) -> Result<Cached<ProviderList>, ProviderError> {
        let list = self.aggregate.catalog.list(link, section, freshness, self.deadline).await;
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
