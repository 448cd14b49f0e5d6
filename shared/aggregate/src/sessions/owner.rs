//! Whose session a request needs.

use fairlead_auth::Caller;
use fairlead_base::{Digest, digest};
use fairlead_config::Sessions as Mode;
use fairlead_json::Object;
use fairlead_mcp::Version;

use crate::conversation::Conversation;
use crate::link::{Client, ProviderLink};

#[derive(Clone, Copy)]
pub(crate) enum Owner {
    /// The provider needs no session, and is spoken to in this version.
    Nobody(Version),
    /// One client, on every instance.
    Client(OwnerId),
    /// One caller on this instance.
    Caller(Digest),
    /// Everyone on this instance.
    Everyone,
}

/// A conversation, or a caller's client application.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct OwnerId(Digest);

impl Owner {
    /// By what this instance knows so far. A provider that it has not met is taken to need a session.
    pub(crate) fn of(link: &ProviderLink) -> Self {
        let ProviderLink { provider, caller, client } = link;
        let (mode, protocol) = (provider.config.sessions, provider.protocol());
        // A provider of both eras keeps a conversation's state only in the earlier one.
        let may_have_session = |conversation: &Conversation| {
            protocol.issues_sessions != Some(false) || conversation.session(&provider.tag).is_some()
        };
        match (mode, client, protocol.stateless_version()) {
            (Mode::Client, Client::Conversation(it), _) if may_have_session(it) => {
                Self::Client(OwnerId::of(caller, it))
            }
            (_, _, Some(version)) => Self::Nobody(version),
            (Mode::Client, Client::Conversation(it), _) => Self::Client(OwnerId::of(caller, it)),
            (Mode::Client, Client::Application(info), _) => {
                Self::Client(OwnerId::of_application(caller, info.as_deref()))
            }
            (Mode::Shared, ..) => Self::Everyone,
            (Mode::Pooled | Mode::Client, ..) => Self::Caller(*caller.id()),
        }
    }
}

impl OwnerId {
    pub(crate) fn of(caller: &Caller, conversation: &Conversation) -> Self {
        Self(digest([&b"conversation"[..], caller.id(), &conversation.id.to_be_bytes()]))
    }

    /// Only the application's name counts, so that its state outlasts an update.
    fn of_application(caller: &Caller, client_info: Option<&str>) -> Self {
        let info = client_info.and_then(Object::parse).unwrap_or_default();
        Self(digest([&b"application"[..], caller.id(), info.string("name").unwrap_or_default().as_bytes()]))
    }

    pub(crate) fn digest(self) -> Digest {
        self.0
    }
}
