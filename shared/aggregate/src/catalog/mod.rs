//! What each provider offers each caller: fetched when needed, checked, given public names and cached.

mod budget;
mod entry;
mod key;
mod list;
mod locked;
mod pages;
mod profile;
mod shape;

use std::sync::Arc;
use std::time::Duration;

use fairlead_base::{BackgroundTasks, digest};
use fairlead_cache::{Cached, FetchError, Freshness, RefreshCache, Value};
use fairlead_client::ClientError;
use fairlead_config::{Config, ToolPatterns};
use fairlead_json::{Json, Object};
use fairlead_tools::Section;
use tokio::time::Instant;

use self::budget::ReadBudget;
use self::key::Key;
pub(crate) use self::list::ProviderList;
use self::locked::LockedViews;
pub(crate) use self::pages::Pages;
pub(crate) use self::profile::Profile;
use crate::error::ProviderError;
use crate::provider::{Provider, ProviderLink};

/// For all cached lists, without their search indexes. The least used are dropped, and fetched again when needed.
pub(crate) const LIST_BYTES: usize = 40 << 20;
const PROFILE_BYTES: usize = 4 << 20;

pub(crate) struct Catalog {
    ttl: Duration,
    profiles: RefreshCache<Key, Profile, ProviderError>,
    lists: RefreshCache<Key, ProviderList, ProviderError>,
    /// By provider id.
    locked: Vec<LockedViews>,
    budget: ReadBudget,
    patterns: ToolPatterns,
}

impl Catalog {
    pub(crate) fn new(config: &Config, tasks: &BackgroundTasks) -> Self {
        let ttl = Duration::from_millis(config.discovery_cache_ttl_ms);
        let log = |key: &Key, error: &ProviderError| {
            tracing::warn!(provider = key.provider_name(), "discovery failed: {error}");
        };
        Self {
            ttl,
            profiles: RefreshCache::new(ttl, PROFILE_BYTES, tasks.clone(), log),
            lists: RefreshCache::new(ttl, LIST_BYTES, tasks.clone(), log),
            locked: config.providers.iter().map(|_| LockedViews::default()).collect(),
            budget: ReadBudget::new(),
            patterns: ToolPatterns::of(config),
        }
    }

    pub(crate) fn ttl(&self) -> Duration {
        self.ttl
    }

    /// The provider's capabilities and instructions.
    pub(crate) async fn profile(
        self: &Arc<Self>,
        link: &ProviderLink,
        freshness: Freshness,
        deadline: Instant,
    ) -> Result<Arc<Profile>, ProviderError> {
        let (provider, connection) = (&link.provider, link.connection()?);
        if let Some(locked) = self.locked(provider).profile(provider) {
            return Ok(locked);
        }
        let catalog = Arc::clone(self);
        let fetch =
            |deadline| async move { Ok(catalog.share_profile(&connection.describe(deadline).await?)) };
        let wait = (deadline, provider.config.discovery_timeout());
        Ok(self.profiles.get(&Key::profile(link), freshness, wait, fetch).await?.value)
    }

    /// One of the provider's lists.
    pub(crate) async fn list(
        self: &Arc<Self>,
        link: &ProviderLink,
        section: Section,
        freshness: Freshness,
        deadline: Instant,
    ) -> Result<Cached<ProviderList>, ProviderError> {
        let provider = &link.provider;
        let constant = |value| Ok(Cached { value, age: Duration::ZERO, was_cached: true });
        provider.server()?;
        if let Some(locked) = self.locked(provider).list(provider, section, &self.patterns) {
            return constant(locked);
        }
        let deadline = provider.discovery_deadline(deadline);
        // The era decides who may share the list, so a handshake comes first unless it is known.
        let is_era_known = link.session.is_some() || provider.protocol().version.is_some();
        if (!is_era_known || section != Section::Tools)
            && !Box::pin(self.profile(link, freshness, deadline)).await?.offers(section)
        {
            return constant(Arc::default());
        }
        let fetch = |deadline| {
            let (catalog, link) = (Arc::clone(self), link.clone());
            async move { catalog.fetch_list(&link, section, deadline).await }
        };
        let wait = (deadline, provider.config.discovery_timeout());
        self.lists.get(&Key::list(link, section), freshness, wait, fetch).await
    }

    /// Asks the provider now, past the cache. With a lock, its items get their locked definitions.
    pub(crate) async fn fetch_list(
        &self,
        link: &ProviderLink,
        section: Section,
        deadline: Instant,
    ) -> Result<Arc<ProviderList>, ProviderError> {
        let provider = &link.provider;
        let mut pages = self.fetch_pages(link, section, deadline).await?;
        locked::replace_definitions(provider, section, &mut pages);
        let whose = format!("{} {section:?} {:?}", provider.id, pages.ttl.map(|ttl| ttl.as_secs()));
        let digest = digest(pages.arrays.iter().map(Json::text).chain([&*whose]));
        Ok(self.lists.share(digest, || ProviderList::new(provider, section, &pages, digest, &self.patterns)))
    }

    /// A list exactly as the provider sends it.
    pub(crate) async fn fetch_pages(
        &self,
        link: &ProviderLink,
        section: Section,
        deadline: Instant,
    ) -> Result<Pages, ProviderError> {
        Pages::fetch(link, section, &self.budget.share(deadline), deadline).await
    }

    /// Remembers how a client's own `initialize` went, and gives the profile to show that client.
    pub(crate) fn note_handshake(
        &self,
        link: &ProviderLink,
        description: Result<&Object, ClientError>,
    ) -> Result<Arc<Profile>, ProviderError> {
        let provider = &link.provider;
        let is_unreachable = matches!(description, Err(ClientError::Network(_)));
        let profile =
            description.map(|description| self.share_profile(description)).map_err(ProviderError::from);
        // A provider that also speaks the 2026 era may describe itself differently there.
        if provider.protocol().is_legacy() || is_unreachable {
            self.profiles.put(&Key::profile(link), &profile);
        }
        profile.map(|profile| self.locked(provider).profile(provider).unwrap_or(profile))
    }

    /// Whether the last handshake, a moment ago, ran out of time.
    pub(crate) fn is_hanging(&self, link: &ProviderLink) -> bool {
        self.profiles.recent_failure(&Key::profile(link)) == Some(ProviderError::TIMED_OUT)
    }

    pub(crate) fn forget_lists(&self, link: &ProviderLink) {
        for section in Section::ALL {
            self.lists.forget(&Key::list(link, section));
        }
    }

    fn share_profile(&self, description: &Object) -> Arc<Profile> {
        let profile = Profile::of(description);
        self.profiles.share(profile.digest(), || profile)
    }

    fn locked(&self, provider: &Provider) -> &LockedViews {
        &self.locked[provider.id as usize]
    }
}
