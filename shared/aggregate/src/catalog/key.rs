//! Who shares a cached list or profile: only those whom the provider cannot tell apart.

use std::sync::Arc;

use fairlead_base::Digest;
use fairlead_cache::Weighed;
use fairlead_client::SessionId;
use fairlead_tools::Section;

use crate::provider::ProviderLink;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    provider: (u32, Arc<str>),
    section: Option<Section>,
    caller: Option<Digest>,
    session: Option<SessionId>,
}

impl Key {
    pub(super) fn profile(ProviderLink { provider, caller, .. }: &ProviderLink) -> Self {
        let caller = provider.config.depends_on_caller().then(|| *caller.credential_id());
        Self { provider: (provider.id, Arc::clone(&provider.name)), section: None, caller, session: None }
    }

    /// A session can have a list of its own, even where every caller has the same credential.
    pub(super) fn list(link: &ProviderLink, section: Section) -> Self {
        let key = Self::profile(link);
        let session = link.session.as_ref().and_then(|session| session.id.clone());
        let is_stateful = session.is_some() || link.provider.protocol().stateless_version().is_none();
        let caller = key.caller.or(is_stateful.then(|| *link.caller.id()));
        Self { section: Some(section), caller, session, ..key }
    }

    pub(super) fn provider_name(&self) -> &str {
        &self.provider.1
    }
}

impl Weighed for Key {
    fn heap_size(&self) -> usize {
        self.session.as_ref().map_or(0, |id| id.as_str().len())
    }
}
