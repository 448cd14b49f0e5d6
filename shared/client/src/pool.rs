//! The sessions of requests that bring none of their own: one for each server and caller.

use std::sync::Arc;

use fairlead_base::Digest;
use quick_cache::Weighter;
use quick_cache::sync::Cache;

use crate::error::ClientError;
use crate::session::Session;

/// Room for about 30,000 sessions. The least used are dropped, and opened again when needed.
const POOL_BYTES: u64 = 4 << 20;

/// A server's id and a caller's.
pub(crate) type PoolKey = (u32, Digest);

/// Clones share their sessions, so that one limit covers all servers.
#[derive(Clone)]
pub struct SessionPool(Arc<Cache<PoolKey, Session, BySize>>);

impl Default for SessionPool {
    fn default() -> Self {
        Self(Arc::new(Cache::with_weighter(64, POOL_BYTES, BySize)))
    }
}

impl SessionPool {
    pub(crate) fn get(&self, key: &PoolKey) -> Option<Session> {
        self.0.get(key)
    }

    /// Requests that arrive together share one `open`.
    pub(crate) async fn get_or_open(
        &self,
        key: &PoolKey,
        open: impl Future<Output = Result<Session, ClientError>>,
    ) -> Result<Session, ClientError> {
        let session = self.0.get_or_insert_async(key, open).await?;
        self.0.remove_if(key, |session| session.id.is_none());
        Ok(session)
    }

    /// Leaves a session that has already replaced `lost`.
    pub(crate) fn forget(&self, key: &PoolKey, lost: &Session) {
        self.0.remove_if(key, |pooled| pooled == lost);
    }

    pub(crate) fn remove(&self, key: &PoolKey) -> Option<Session> {
        self.0.remove(key).map(|(_, session)| session)
    }
}

#[derive(Clone)]
struct BySize;

impl Weighter<PoolKey, Session> for BySize {
    fn weight(&self, _: &PoolKey, session: &Session) -> u64 {
        (size_of::<(PoolKey, Session)>() + session.id.as_ref().map_or(0, |id| id.as_str().len())) as u64
    }
}
