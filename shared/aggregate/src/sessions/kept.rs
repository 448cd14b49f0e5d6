//! Sessions that hold one client's state, and that every instance must therefore agree on.
//!
//! The store has the last word, then the conversation's sealed id. Each instance caches the answer, so a warm
//! call reads nothing. A cached session that another instance has replaced is one that the provider has lost,
//! so the provider's refusal sends this instance back to the store.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use fairlead_base::clock;
use fairlead_cache::{Bounded, Weighed, bounded};
use fairlead_client::{Request, Session};
use fairlead_json::Object;
use fairlead_mcp::{LogLevel, Method, Version};
use fairlead_store::{Condition, Revision, Store, StoreError, Stored};
use tokio::time::Instant;

use super::owner::OwnerId;
use super::pool::{self, Pool};
use super::record::{ConversationRecord, LIFETIME, Notice, SessionRecord};
use super::storage::Storage;
use crate::conversation::Conversation;
use crate::error::ProviderError;
use crate::health::Step;
use crate::link::ProviderLink;

/// Room for about 20,000 sessions. The least used are read from the store again.
const CACHE_BYTES: usize = 4 << 20;
/// A record that is read when it is this old is written again, so that a session in use never expires.
const RENEW_AFTER: Duration = Duration::from_hours(24);
/// For a store request that the call can do without.
const OPTIONAL_TIMEOUT: Duration = Duration::from_secs(1);
/// How often an instance may lose the race to record a session. Each loss means that another has one.
const MAX_RACES: usize = 3;

pub(super) struct KeptSessions(Bounded<CacheKey, Kept>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct CacheKey(OwnerId, Arc<str>);

pub(super) struct Kept {
    pub(super) session: Session,
    pub(super) notice: Option<Notice>,
    /// Of its record, if it has one.
    revision: Option<Revision>,
    read_at: SystemTime,
}

/// One owner's session with one provider, and where to look for it.
pub(super) struct Lookup<'a> {
    pub(super) link: &'a ProviderLink,
    pub(super) owner: OwnerId,
    pub(super) store: &'a Store,
    pub(super) storage: &'a Storage,
    pub(super) pool: &'a Pool,
    pub(super) deadline: Instant,
}

impl KeptSessions {
    pub(super) fn new() -> Self {
        Self(bounded(CACHE_BYTES))
    }

    pub(super) fn cached(&self, owner: OwnerId, provider: &Arc<str>) -> Option<Arc<Kept>> {
        self.0.get(&CacheKey(owner, Arc::clone(provider)))
    }

    pub(super) fn forget(&self, owner: OwnerId, provider: &Arc<str>) {
        self.0.remove(&CacheKey(owner, Arc::clone(provider)));
    }

    /// The session, which is opened if there is none, and replaced if it is `lost`.
    pub(super) async fn get(
        &self,
        lookup: &Lookup<'_>,
        lost: Option<&Session>,
    ) -> Result<Arc<Kept>, ProviderError> {
        let key = lookup.cache_key();
        // Another instance may have given a pending notice, so the record is read again until it is gone.
        let is_settled = |kept: &Arc<Kept>| {
            Some(&kept.session) != lost && kept.notice.is_none() && clock::age(kept.read_at) < RENEW_AFTER
        };
        if let Some(kept) = self.0.get(&key).filter(is_settled) {
            return Ok(kept);
        }
        loop {
            self.0.remove_if(&key, |kept| !is_settled(kept));
            let mut is_own_result = false;
            let find = async {
                is_own_result = true;
                Box::pin(lookup.find_or_open(lost)).await.map(Arc::new)
            };
            // A lookup that was already under way did not know that the session is lost.
            let kept = self.0.get_or_insert_async(&key, find).await?;
            if is_own_result || Some(&kept.session) != lost {
                return Ok(kept);
            }
        }
    }

    /// Whether there is a session, without opening one.
    pub(super) async fn exists(&self, lookup: &Lookup<'_>) -> bool {
        let key = lookup.cache_key();
        if self.0.contains_key(&key) {
            return true;
        }
        let Ok(Some(found)) = lookup.find(optional(lookup.deadline)).await else { return false };
        // A lookup that began meanwhile knows at least as much.
        self.0.get_or_insert_async(&key, async { Ok::<_, ()>(found.into()) }).await.is_ok()
    }

    /// Records that the model has been given `kept`'s notice. If that fails, it is given again.
    pub(super) async fn mark_told(&self, lookup: &Lookup<'_>, kept: &Kept) {
        let key = lookup.cache_key();
        if let Ok(told) =
            lookup.record(kept.session.clone(), None, kept.revision, optional(lookup.deadline)).await
            && self.0.remove_if(&key, |cached| cached.revision == kept.revision).is_some()
        {
            self.0.get_or_insert_async(&key, async { Ok::<_, ()>(told.into()) }).await.ok();
        }
    }
}

impl Lookup<'_> {
    async fn find_or_open(&self, lost: Option<&Session>) -> Result<Kept, ProviderError> {
        for _ in 0..MAX_RACES {
            // A sealed session that was replaced is dead, so it is safe to try while the store is down.
            let fallback = self.sealed().filter(|sealed| Some(&sealed.session) != lost);
            let deadline = if fallback.is_some() { optional(self.deadline) } else { self.deadline };
            let current = match self.find(deadline).await {
                Ok(Some(current)) if Some(&current.session) != lost => return Ok(current),
                Ok(current) => current,
                Err(error) => return fallback.ok_or_else(|| error.into()),
            };
            let session = self.open().await?;
            if session.id.is_none() && current.is_none() {
                return Ok(Kept::unrecorded(session));
            }
            let (notice, revision) =
                (self.notice(current.is_some()), current.as_ref().and_then(|it| it.revision));
            let recorded = self.record(session.clone(), notice, revision, self.deadline).await;
            // Closing the old one makes sure that no instance can go on using it.
            let unused =
                if recorded.is_ok() { current.map(|current| current.session) } else { Some(session) };
            unused
                .into_iter()
                .zip(self.link.connection())
                .for_each(|(unused, it)| it.close_in_background(unused));
            if !matches!(recorded, Err(StoreError::Conflict)) {
                return Ok(recorded?);
            }
        }
        Err(StoreError::Conflict.into())
    }

    async fn find(&self, deadline: Instant) -> Result<Option<Kept>, StoreError> {
        let key = SessionRecord::key(self.owner, &self.link.provider.name);
        let Some(Stored { value, revision }) = self.store.get::<SessionRecord>(&key, deadline).await? else {
            return Ok(self.sealed());
        };
        let session: Session =
            value.session.parse().map_err(|_| StoreError::Unreadable("it is no session".into()))?;
        if value.written + RENEW_AFTER.as_secs() < clock::unix_seconds(clock::now())
            && let Ok(renewed) =
                self.record(session.clone(), value.notice, Some(revision), optional(deadline)).await
        {
            return Ok(Some(renewed));
        }
        Ok(Some(Kept { session, notice: value.notice, revision: Some(revision), read_at: clock::now() }))
    }

    fn sealed(&self) -> Option<Kept> {
        self.link.client.conversation()?.session(&self.link.provider.tag).map(Kept::unrecorded)
    }

    async fn open(&self) -> Result<Session, ProviderError> {
        match self.link.client.conversation() {
            Some(conversation) => self.open_for(conversation).await,
            // A `client` provider's pooled session has served only lists, so it is as good as new.
            None => match self.pool.take(self.link) {
                Some(unused) => Ok(unused),
                None => pool::open(self.link).await,
            },
        }
    }

    async fn open_for(&self, conversation: &Conversation) -> Result<Session, ProviderError> {
        let stored = self.store.get(&ConversationRecord::key(self.owner), self.deadline).await?;
        let ConversationRecord { log_level, has_ended } =
            stored.map(|stored| stored.value).unwrap_or_default();
        if has_ended {
            return Err(ProviderError::ConversationEnded);
        }
        let connection = self.link.connection()?;
        let initialize = async |deadline| {
            Ok(connection.initialize(conversation.version, &conversation.capabilities, deadline).await?)
        };
        let handshake = self.link.provider.health.attempt(Step::Handshake, initialize).await?;
        let session = handshake.map_or(Session::stateless(Version::MODERN), |handshake| handshake.session);
        if let Some(level) = log_level.filter(|_| session.id.is_some()) {
            connection.request(&session, &set_level(level, optional(self.deadline))).await.ok();
        }
        Ok(session)
    }

    fn notice(&self, is_replacement: bool) -> Option<Notice> {
        let may_have_had_one = match self.link.client.conversation() {
            Some(conversation) => self.storage.may_have_lost(conversation),
            // An earlier process, or another one, may have had a session for this client.
            None => !self.storage.is_shared(),
        };
        if is_replacement { Some(Notice::Replaced) } else { may_have_had_one.then_some(Notice::New) }
    }

    async fn record(
        &self,
        session: Session,
        notice: Option<Notice>,
        replaces: Option<Revision>,
        deadline: Instant,
    ) -> Result<Kept, StoreError> {
        let (key, now) = (SessionRecord::key(self.owner, &self.link.provider.name), clock::now());
        let record =
            SessionRecord { session: session.to_string(), notice, written: clock::unix_seconds(now) };
        let condition = replaces.map_or(Condition::Absent, Condition::Revision);
        let revision = self.store.put(&key, &record, condition, Some(LIFETIME), deadline).await?;
        Ok(Kept { session, notice, revision: Some(revision), read_at: now })
    }

    fn cache_key(&self) -> CacheKey {
        CacheKey(self.owner, Arc::clone(&self.link.provider.name))
    }
}

pub(super) fn set_level(level: LogLevel, deadline: Instant) -> Request<'static> {
    Request::new(Method::SetLogLevel, Object::new().with("level", level.to_json()), deadline)
}

pub(super) fn optional(deadline: Instant) -> Instant {
    deadline.min(Instant::now() + OPTIONAL_TIMEOUT)
}

impl Kept {
    fn unrecorded(session: Session) -> Self {
        Self { session, notice: None, revision: None, read_at: clock::now() }
    }
}

impl Weighed for CacheKey {}

impl Weighed for Kept {
    fn heap_size(&self) -> usize {
        self.session.id.as_ref().map_or(0, |id| id.as_str().len())
    }
}
