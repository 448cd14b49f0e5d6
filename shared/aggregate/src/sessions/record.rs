//! What the store holds about sessions. These formats must stay readable in every later release.

use std::time::Duration;

use fairlead_mcp::LogLevel;
use fairlead_store::{Key, Record};
use serde::{Deserialize, Serialize};

use super::owner::OwnerId;

/// A day longer than a conversation lasts, so that none outlives its records.
pub(super) const LIFETIME: Duration = Duration::from_hours(31 * 24);

#[derive(Serialize, Deserialize)]
pub(super) struct SessionRecord {
    /// As [`fairlead_client::Session`] writes itself.
    pub(super) session: String,
    /// What the model has yet to be told.
    pub(super) notice: Option<Notice>,
    /// In Unix seconds.
    pub(super) written: u64,
}

/// What a client has said to its conversation as a whole.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ConversationRecord {
    pub(super) log_level: Option<LogLevel>,
    pub(super) has_ended: bool,
}

/// Why a provider's earlier state may be gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Notice {
    /// The provider lost the session.
    Replaced,
    /// The gateway has no record of an earlier session, but may have had one.
    New,
    /// Each instance has a session of its own. This one is never stored.
    Scattered,
}

impl Record for SessionRecord {
    const VERSION: u16 = 1;
}

impl Record for ConversationRecord {
    const VERSION: u16 = 1;
}

impl SessionRecord {
    /// With an empty `provider`, the prefix of all the owner's sessions.
    pub(super) fn key(owner: OwnerId, provider: &str) -> Key {
        Key::new([&b"sessions"[..], &owner.digest()], provider)
    }
}

impl ConversationRecord {
    pub(super) fn key(owner: OwnerId) -> Key {
        Key::new([&b"conversation"[..], &owner.digest()], "")
    }
}

impl Notice {
    pub(super) fn text(self, provider: &str) -> String {
        match self {
            Self::Replaced => format!(
                "The provider {provider} lost its session, so this call ran in a new one. Any state that earlier \
                 calls left there is gone."
            ),
            Self::New => format!(
                "This call ran in a new session with the provider {provider}. If earlier calls left any state \
                 there, it is gone."
            ),
            Self::Scattered => format!(
                "This gateway has no store, so this call may have run in another session with the provider \
                 {provider} than earlier calls did, without their state."
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_records_open_whole() {
        let text = r#"{"session":"2025-11-25 abc","notice":"replaced","written":1800000000}"#;
        let record: SessionRecord = serde_json::from_str(text).unwrap();
        let session: fairlead_client::Session = record.session.parse().unwrap();
        assert_eq!((session.id.unwrap().as_str(), record.notice), ("abc", Some(Notice::Replaced)));
        assert_eq!(serde_json::to_string(&record).unwrap(), text);

        let text = r#"{"log_level":"error","has_ended":true}"#;
        assert_eq!(
            serde_json::to_string(&serde_json::from_str::<ConversationRecord>(text).unwrap()).unwrap(),
            text
        );
    }
}
