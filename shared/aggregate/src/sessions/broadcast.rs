//! What a conversation says to all of its sessions at once.

use std::collections::HashMap;
use std::time::Duration;

use fairlead_auth::Caller;
use fairlead_client::{Connection, Session};
use fairlead_json::Json;
use fairlead_mcp::LogLevel;
use fairlead_store::{Condition, Store, StoreError};
use futures_util::future::join_all;
use tokio::time::Instant;

use super::finder::Sessions;
use super::kept::{brief, set_level};
use super::owner::OwnerId;
use super::record::{ConversationRecord, LIFETIME, SessionRecord};
use crate::conversation::Conversation;
use crate::link::ProviderLink;

/// For each provider, so that a hung one does not delay the reply for long.
const TIMEOUT: Duration = Duration::from_secs(2);

pub(crate) struct Broadcast<'a> {
    sessions: &'a Sessions,
    conversation: &'a Conversation,
    owner: OwnerId,
    links: Vec<ProviderLink>,
    deadline: Instant,
}

impl<'a> Broadcast<'a> {
    pub(crate) fn new(
        sessions: &'a Sessions,
        caller: &Caller,
        conversation: &'a Conversation,
        links: Vec<ProviderLink>,
        deadline: Instant,
    ) -> Self {
        Self { sessions, conversation, owner: OwnerId::of(caller, conversation), links, deadline }
    }

    pub(crate) async fn notify(&self, message: &Json<'static>) {
        let (open, deadline) = (self.open_sessions().await, self.provider_deadline());
        join_all(open.iter().map(|(connection, session)| connection.notify(session, message, deadline)))
            .await;
    }

    /// The level is recorded first, so that a session which opens later gets it too.
    pub(crate) async fn set_log_level(&self, level: LogLevel) -> Result<(), StoreError> {
        if let Some(store) = self.store() {
            let key = ConversationRecord::key(self.owner);
            let stored = store.get::<ConversationRecord>(&key, self.deadline).await?;
            let condition = stored.as_ref().map_or(Condition::Absent, |it| Condition::Revision(it.revision));
            let record = ConversationRecord {
                log_level: Some(level),
                ..stored.map(|it| it.value).unwrap_or_default()
            };
            store.put(&key, &record, condition, Some(LIFETIME), self.deadline).await?;
        }
        let (open, request) = (self.open_sessions().await, set_level(level, self.provider_deadline()));
        join_all(open.iter().map(|(connection, session)| connection.request(session, &request))).await;
        Ok(())
    }

    /// Closes every session, and records that none may be opened in its place.
    pub(crate) async fn end(&self) {
        if let Some(store) = self.store() {
            let (key, ended) = (
                ConversationRecord::key(self.owner),
                ConversationRecord { log_level: None, has_ended: true },
            );
            if let Err(error) =
                store.put(&key, &ended, Condition::Any, Some(LIFETIME), brief(self.deadline)).await
            {
                tracing::warn!("the end of a conversation was not recorded: {error}");
            }
        }
        let (open, deadline) = (self.open_sessions().await, self.provider_deadline());
        join_all(open.iter().map(|(connection, session)| connection.close(session, deadline))).await;
        for link in &self.links {
            self.sessions.kept.forget(self.owner, &link.provider.name);
        }
    }

    /// While the store is down, those that this instance knows of.
    async fn open_sessions(&self) -> Vec<(Connection, Session)> {
        let mut stored = self.stored_sessions().await.unwrap_or_default();
        let open = |link: &ProviderLink| {
            let provider = &link.provider;
            let cached = || Some(self.sessions.kept.cached(self.owner, &provider.name)?.session.clone());
            let session = stored
                .remove(&*provider.name)
                .or_else(cached)
                .or_else(|| self.conversation.session(&provider.tag));
            link.connection().ok().zip(session.filter(|session| session.id.is_some()))
        };
        self.links.iter().filter_map(open).collect()
    }

    async fn stored_sessions(&self) -> Option<HashMap<String, Session>> {
        let prefix = SessionRecord::key(self.owner, "");
        let records = self.store()?.list::<SessionRecord>(&prefix, brief(self.deadline)).await.ok()?;
        Some(
            records
                .iter()
                .filter_map(|(key, it)| Some((key.item().into(), it.value.session.parse().ok()?)))
                .collect(),
        )
    }

    fn store(&self) -> Option<&Store> {
        self.sessions.storage.store_for(self.conversation)
    }

    fn provider_deadline(&self) -> Instant {
        self.deadline.min(Instant::now() + TIMEOUT)
    }
}
