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
use fairlead_mcp::{LogLevel, Method};
use fairlead_store::{Condition, Revision, Store, StoreError, Stored};
use tokio::time::Instant;

use super::open;
use super::owner::OwnerId;
use super::pool::Pool;
use super::record::{ConversationRecord, LIFETIME, Notice, SessionRecord};
use super::storage::Storage;
use crate::error::ProviderError;
use crate::link::ProviderLink;

/// Room for about 20,000 sessions. The least used are read from the store again.
const CACHE_BYTES: usize = 4 << 20;
/// A record that is read when it is this old is written again, so that a session in use never expires.
const RENEW_AFTER: Duration = Duration::from_hours(24);
/// For a store request that the call can do without.
const BRIEF_TIMEOUT: Duration = Duration::from_secs(1);
/// How often an instance may lose the race to record a session. Each loss means that another has one.
const MAX_RACES: usize = 3;

pub(super) struct KeptSessions(Bounded<CacheKey, Kept>);

#[derive(Clone, PartialEq, Eq, Hash)]
struct CacheKey(OwnerId, Arc<str>);

/// A client's own session, as this instance last knew it.
pub(super) struct Kept {
    pub(super) session: Session,
    pub(super) notice: Option<Notice>,
    /// Whether it was read from the store, and not opened here.
    pub(super) is_inherited: bool,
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
    pub(super) async fn exists(&self, lookup: &Lookup<'_>) -> Result<bool, StoreError> {
        let key = lookup.cache_key();
        if self.0.contains_key(&key) {
            return Ok(true);
        }
        let Some(found) = lookup.find(brief(lookup.deadline)).await? else { return Ok(false) };
        // A lookup that began meanwhile knows at least as much.
        Ok(self.0.get_or_insert_async(&key, async { Ok::<_, ()>(found.into()) }).await.is_ok())
    }

    /// Records that the model has been given `kept`'s notice. If that fails, it is given again.
    pub(super) async fn mark_told(&self, lookup: &Lookup<'_>, kept: &Kept) {
        let key = lookup.cache_key();
        if let Ok(told) =
            lookup.record(kept.session.clone(), None, kept.revision, brief(lookup.deadline)).await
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
            let deadline = if fallback.is_some() { brief(self.deadline) } else { self.deadline };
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
                return self.unless_ended(recorded?).await;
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
                self.record(session.clone(), value.notice, Some(revision), brief(deadline)).await
        {
            return Ok(Some(Kept { is_inherited: true, ..renewed }));
        }
        Ok(Some(Kept {
            session,
            notice: value.notice,
            is_inherited: true,
            revision: Some(revision),
            read_at: clock::now(),
        }))
    }

    fn sealed(&self) -> Option<Kept> {
        self.link.client.conversation()?.session(&self.link.provider.tag).map(Kept::unrecorded)
    }

    async fn open(&self) -> Result<Session, ProviderError> {
        let Some(conversation) = self.link.client.conversation() else {
            // A `client` provider's pooled session has served only lists, so it is as good as new.
            return match self.pool.take(self.link) {
                Some(unused) => Ok(unused),
                None => open::session(self.link, None).await,
            };
        };
        let log_level = self.conversation_record().await?.log_level;
        let session = open::session(self.link, Some(conversation)).await?;
        if let Some(level) = log_level.filter(|_| session.id.is_some()) {
            self.link.connection()?.request(&session, &set_level(level, brief(self.deadline))).await.ok();
        }
        Ok(session)
    }

    /// An error if the conversation has ended.
    async fn conversation_record(&self) -> Result<ConversationRecord, ProviderError> {
        let stored = self.store.get(&ConversationRecord::key(self.owner), self.deadline).await?;
        let record: ConversationRecord = stored.map(|stored| stored.value).unwrap_or_default();
        if record.has_ended { Err(ProviderError::ConversationEnded) } else { Ok(record) }
    }

    /// A `DELETE` that came while the session was being opened did not find it.
    async fn unless_ended(&self, kept: Kept) -> Result<Kept, ProviderError> {
        if self.link.client.conversation().is_some()
            && let Err(ended @ ProviderError::ConversationEnded) = self.conversation_record().await
        {
            self.link.connection()?.close_in_background(kept.session);
            return Err(ended);
        }
        Ok(kept)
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
        Ok(Kept { session, notice, is_inherited: false, revision: Some(revision), read_at: now })
    }

    fn cache_key(&self) -> CacheKey {
        CacheKey(self.owner, Arc::clone(&self.link.provider.name))
    }
}

pub(super) fn set_level(level: LogLevel, deadline: Instant) -> Request<'static> {
    Request::new(Method::SetLogLevel, Object::new().with("level", level.to_json()), deadline)
}

pub(super) fn brief(deadline: Instant) -> Instant {
    deadline.min(Instant::now() + BRIEF_TIMEOUT)
}

impl Kept {
    fn unrecorded(session: Session) -> Self {
        Self { session, notice: None, is_inherited: false, revision: None, read_at: clock::now() }
    }
}

impl Weighed for CacheKey {}

impl Weighed for Kept {
    fn heap_size(&self) -> usize {
        self.session.id.as_ref().map_or(0, |id| id.as_str().len())
    }
}
