//! A 2025-era client's sessions with providers, sealed into the one session id that it carries.

use fairlead_auth::Caller;
use fairlead_base::{Purpose, Sealer};
use fairlead_client::Session;
use http::HeaderValue;

/// API Gateway allows 10,240 bytes of headers in all, and a bearer token can take half of that.
const MAX_ID_LENGTH: usize = 4096;

const ANSWERS_QUESTIONS: &str = "?";

/// A line of flags, then a line for each provider with its name and its [`Session`].
/// It stays text, since a call needs only one of the lines.
pub(crate) struct Conversation(String);

impl Conversation {
    pub(crate) fn new<'a>(
        answers_questions: bool,
        sessions: impl Iterator<Item = (&'a str, &'a Session)>,
    ) -> Self {
        let flags = if answers_questions { ANSWERS_QUESTIONS } else { "" };
        let lines = sessions.map(|(provider, session)| format!("\n{provider} {session}"));
        Self([flags.into()].into_iter().chain(lines).collect())
    }

    /// `None` when the id would be too long for the front door.
    pub(crate) fn seal(&self, sealer: &Sealer, caller: &Caller) -> Option<HeaderValue> {
        let id = sealer.seal(Purpose::Session, caller.id(), &self.0);
        HeaderValue::try_from(id).ok().filter(|id| id.len() <= MAX_ID_LENGTH)
    }

    pub(crate) async fn open(sealer: &Sealer, caller: &Caller, id: &str) -> Option<Self> {
        sealer.open(Purpose::Session, caller.id(), id).await.map(Self)
    }

    /// Whether the client declared elicitation, sampling or roots.
    pub(crate) fn answers_questions(&self) -> bool {
        self.0.starts_with(ANSWERS_QUESTIONS)
    }

    pub(crate) fn session(&self, provider: &str) -> Option<Session> {
        self.lines().find(|(name, _)| *name == provider).and_then(|(_, session)| session.parse().ok())
    }

    pub(crate) fn providers(&self) -> impl Iterator<Item = &str> {
        self.lines().map(|(name, _)| name)
    }

    fn lines(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.split('\n').filter_map(|line| line.split_once(' '))
    }
}
