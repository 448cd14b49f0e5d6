//! Finding the session for one request.

use std::sync::Arc;

use fairlead_cache::FetchError;
use fairlead_client::{Session, SessionSource};
use parking_lot::Mutex;
use tokio::time::{Instant, timeout_at};

use super::kept::{Kept, KeptSessions, Lookup};
use super::open;
use super::owner::{Owner, OwnerId};
use super::pool::Pool;
use super::record::Notice;
use super::storage::Storage;
use crate::conversation::Conversation;
use crate::error::ProviderError;
use crate::link::ProviderLink;

/// The sessions with all providers.
pub(crate) struct Sessions {
    pub(crate) storage: Storage,
    pub(super) kept: KeptSessions,
    pool: Pool,
}

/// The source of one request's session.
pub(crate) struct SessionFinder<'a> {
    sessions: &'a Sessions,
    link: &'a ProviderLink,
    may_use_pool: bool,
    /// The client's own session, once the request has been given it.
    found: Mutex<Option<(OwnerId, Arc<Kept>)>>,
}

impl Sessions {
    pub(crate) fn new(storage: Storage) -> Self {
        Self { storage, kept: KeptSessions::new(), pool: Pool::new() }
    }

    pub(crate) fn finder<'a>(&'a self, link: &'a ProviderLink) -> SessionFinder<'a> {
        SessionFinder { sessions: self, link, may_use_pool: false, found: Mutex::default() }
    }

    /// Whether the client already has a session of its own with the provider.
    pub(crate) async fn exists(&self, link: &ProviderLink, deadline: Instant) -> bool {
        let Owner::Client(owner) = Owner::of(link) else { return false };
        let is_sealed = link.client.conversation().is_some_and(|it| it.session(&link.provider.tag).is_some());
        match self.lookup(link, owner, deadline) {
            Some(lookup) if !is_sealed => self.kept.exists(&lookup).await.unwrap_or(false),
            _ => is_sealed,
        }
    }

    /// Takes a session that was opened only to ask the provider about itself.
    pub(crate) fn keep_spare(&self, link: &ProviderLink, session: Session) {
        self.pool.offer(link, session);
    }

    pub(crate) fn take_spare(&self, link: &ProviderLink) -> Option<Session> {
        self.pool.take(link)
    }

    /// `None` where there is nowhere to record a session for this client.
    fn lookup<'a>(&'a self, link: &'a ProviderLink, owner: OwnerId, deadline: Instant) -> Option<Lookup<'a>> {
        let Self { storage, pool, .. } = self;
        let store = link.client.conversation().map_or(Some(storage.store()), |it| storage.store_for(it))?;
        Some(Lookup { link, owner, store, storage, pool, deadline })
    }
}

impl SessionFinder<'_> {
    /// For a list of tools or prompts, which any session can give if the client's own cannot be had.
    pub(crate) fn or_pooled(self) -> Self {
        Self { may_use_pool: true, ..self }
    }

    /// What the model must be told with this request's result. It then counts as told.
    pub(crate) async fn take_notice(&self, deadline: Instant) -> Option<String> {
        let Self { sessions, link, .. } = self;
        let (owner, kept) = self.found.lock().take()?;
        if kept.notice.is_some() {
            Box::pin(sessions.kept.mark_told(&sessions.lookup(link, owner, deadline)?, &kept)).await;
        }
        let is_scattered = link.client.conversation().is_none()
            && !sessions.storage.can_open_later()
            && kept.session.id.is_some();
        let notice = kept.notice.or(is_scattered.then_some(Notice::Scattered))?;
        Some(notice.text(&link.provider.name))
    }

    /// For an answer that may not reach the model, and so does not count as telling it. Only a certain loss
    /// is worth altering such an answer for.
    pub(crate) fn peek_notice(&self) -> Option<String> {
        let notice = self.found.lock().as_ref()?.1.notice?;
        (notice == Notice::Replaced).then(|| notice.text(&self.link.provider.name))
    }

    async fn find(
        &self,
        owner: Owner,
        lost: Option<&Session>,
        deadline: Instant,
    ) -> Result<Session, ProviderError> {
        let Self { sessions, link, .. } = *self;
        let Owner::Client(owner) = owner else { return sessions.pool.get(link, lost).await };
        let own = match (sessions.lookup(link, owner, deadline), link.client.conversation()) {
            (Some(lookup), _) => self.stored(&lookup, lost).await,
            (None, conversation) => self.sealed(conversation, lost).await,
        };
        match own {
            Err(ProviderError::NoSession | ProviderError::NoRoomForSession | ProviderError::Store(_))
                if self.may_use_pool =>
            {
                sessions.pool.get(link, lost).await
            }
            own => own,
        }
    }

    async fn stored(&self, lookup: &Lookup<'_>, lost: Option<&Session>) -> Result<Session, ProviderError> {
        let Self { sessions, link, .. } = *self;
        // An outage of the store must not stop a provider that turns out to need no session.
        if link.provider.protocol().issues_sessions != Some(true)
            && sessions.kept.exists(lookup).await.is_err()
        {
            let session = open::session(link, link.client.conversation()).await?;
            if session.id.is_none() {
                return Ok(session);
            }
            link.connection()?.close_in_background(session);
        }
        let kept = sessions.kept.get(lookup, lost).await?;
        *self.found.lock() = Some((lookup.owner, Arc::clone(&kept)));
        Ok(kept.session.clone())
    }

    /// With no store, a conversation has only the sessions that it began with.
    async fn sealed(
        &self,
        conversation: Option<&Conversation>,
        lost: Option<&Session>,
    ) -> Result<Session, ProviderError> {
        if let Some(sealed) =
            conversation.and_then(|conversation| conversation.session(&self.link.provider.tag))
        {
            return if lost.is_none() { Ok(sealed) } else { Err(ProviderError::NoSession) };
        }
        let is_full = conversation.is_some_and(|conversation| conversation.is_full);
        self.stateless().await?.ok_or(if is_full {
            ProviderError::NoRoomForSession
        } else {
            ProviderError::NoSession
        })
    }

    /// How to reach the provider without a session, unless it would keep a conversation's state in one.
    async fn stateless(&self) -> Result<Option<Session>, ProviderError> {
        let protocol = self.link.provider.protocol();
        Ok(match protocol.stateless_version() {
            _ if protocol.issues_sessions == Some(true) => None,
            Some(version) => Some(Session::stateless(version)),
            None => Some(self.sessions.pool.get(self.link, None).await?).filter(|met| met.id.is_none()),
        })
    }
}

impl SessionSource for SessionFinder<'_> {
    type Error = ProviderError;

    async fn session(&self, lost: Option<&Session>, deadline: Instant) -> Result<Session, ProviderError> {
        match Owner::of(self.link) {
            Owner::Nobody(version) => Ok(Session::stateless(version)),
            // Boxed, so that a call to a stateless provider does not carry room for the rest.
            owner => Box::pin(timeout_at(deadline, self.find(owner, lost, deadline)))
                .await
                .unwrap_or(Err(ProviderError::TIMED_OUT)),
        }
    }

    fn is_inherited(&self) -> bool {
        self.found.lock().as_ref().is_some_and(|(_, kept)| kept.is_inherited)
    }
}
