//! Sessions that hold no state worth keeping, and so last only as long as this instance remembers them.

use std::sync::Arc;

use fairlead_base::Digest;
use fairlead_cache::{Bounded, Weighed, bounded};
use fairlead_client::Session;
use fairlead_config::Sessions as Mode;

use super::open;
use crate::error::ProviderError;
use crate::link::ProviderLink;

/// Room for about 30,000 sessions. The least used are dropped, and opened again when needed.
const POOL_BYTES: usize = 4 << 20;

pub(super) struct Pool(Bounded<PoolKey, Pooled>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct PoolKey {
    provider: u32,
    caller: Option<Digest>,
}

struct Pooled(Session);

impl Pool {
    pub(super) fn new() -> Self {
        Self(bounded(POOL_BYTES))
    }

    /// Requests that arrive together share one handshake.
    pub(super) async fn get(
        &self,
        link: &ProviderLink,
        lost: Option<&Session>,
    ) -> Result<Session, ProviderError> {
        let key = PoolKey::of(link);
        if lost.is_some() {
            self.0.remove_if(&key, |pooled| Some(&pooled.0) == lost);
        }
        let open =
            async { Ok::<_, ProviderError>(Arc::new(Pooled(Box::pin(open::session(link, None)).await?))) };
        let pooled = self.0.get_or_insert_async(&key, open).await?;
        if pooled.0.id.is_none() {
            self.0.remove(&key);
        }
        Ok(pooled.0.clone())
    }

    /// Keeps a session that was opened only to meet the provider, or closes it if there already is one.
    pub(super) fn offer(&self, link: &ProviderLink, session: Session) {
        let key = PoolKey::of(link);
        match link.connection() {
            _ if session.id.is_none() => {}
            Ok(connection) if self.0.contains_key(&key) => connection.close_in_background(session),
            _ => self.0.insert(key, Pooled(session).into()),
        }
    }

    pub(super) fn take(&self, link: &ProviderLink) -> Option<Session> {
        self.0.remove(&PoolKey::of(link)).map(|(_, pooled)| pooled.0.clone())
    }
}

impl PoolKey {
    fn of(ProviderLink { provider, caller, .. }: &ProviderLink) -> Self {
        Self {
            provider: provider.id,
            caller: (provider.config.sessions != Mode::Shared).then(|| *caller.id()),
        }
    }
}

impl Weighed for PoolKey {}

impl Weighed for Pooled {
    fn heap_size(&self) -> usize {
        self.0.id.as_ref().map_or(0, |id| id.as_str().len())
    }
}
