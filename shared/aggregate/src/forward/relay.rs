//! Passes on to the client what a provider says before its response: progress, logs and questions.

use std::sync::OnceLock;

use fairlead_base::Purpose;
use fairlead_cache::Freshness;
use fairlead_client::{Listener, Session};
use fairlead_json::{Json, Object};
use fairlead_mcp::{ClientContext, LogLevel, Message, Mirrors};
use fairlead_tools::Section;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;

use crate::conversation::Conversation;
use crate::provider::ProviderLink;
use crate::scope::Scope;

const ROOTS: &str = "roots/list";
/// The requests that a 2025-era provider can make of a client.
const QUESTIONS: [&str; 3] = ["elicitation/create", "sampling/createMessage", ROOTS];

pub(super) struct Relay<'a> {
    scope: &'a Scope<'a>,
    client: &'a ClientContext,
    link: &'a ProviderLink,
    /// The provider's own name for the tool.
    subject: &'a str,
    /// For each question passed on, the provider's id and the one that the client knows it by.
    asked: Mutex<Vec<(Json<'static>, Json<'static>)>>,
    refused: OnceLock<&'static str>,
}

/// What is sealed into the id of a relayed question, so that any instance can deliver the answer.
pub(crate) struct Question {
    pub(crate) provider: String,
    pub(crate) session: Session,
    /// The provider's own.
    pub(crate) id: Json<'static>,
}

impl Question {
    pub(crate) async fn open(scope: &Scope<'_>, sealed: &Json<'_>) -> Option<Self> {
        let text = scope.open(Purpose::Question, sealed).await?;
        let [provider, session, id] = text.splitn(3, '\n').collect::<Vec<_>>().try_into().ok()?;
        Some(Self {
            provider: provider.into(),
            session: session.parse().ok()?,
            id: Json::parse(id)?.into_owned(),
        })
    }

    fn seal(&self, scope: &Scope) -> Json<'static> {
        scope.seal(Purpose::Question, &format!("{}\n{}\n{}", self.provider, self.session, self.id))
    }
}

impl<'a> Relay<'a> {
    pub(super) fn new(
        scope: &'a Scope,
        client: &'a ClientContext,
        link: &'a ProviderLink,
        subject: &'a str,
    ) -> Self {
        Self { scope, client, link, subject, asked: Mutex::default(), refused: OnceLock::new() }
    }

    /// The first question that could not be passed on, which may be why the call failed.
    pub(super) fn refused_question(&self) -> Option<&'static str> {
        self.refused.get().copied()
    }
}

impl Listener for Relay<'_> {
    fn notified(&self, method: &str, mut params: Object<'_>) {
        let client = self.client;
        let is_wanted = match method {
            "notifications/progress" => client.meta.has("progressToken"),
            "notifications/message" if client.version.is_modern() => {
                let level = params.get("level").and_then(LogLevel::from_json);
                client.log_level.is_some_and(|least| level >= Some(least))
            }
            "notifications/message" => true,
            "notifications/elicitation/complete" => self.takes_questions(),
            "notifications/cancelled" => params.edit("requestId", |id| {
                self.asked
                    .lock()
                    .iter()
                    .find(|(own, _)| own.text() == id.text())
                    .map(|(_, sealed)| sealed.clone())
            }),
            _ => false,
        };
        if is_wanted && client.outbox.is_streaming() {
            client.outbox.send(Message::notification(method, &params));
        } else if method.ends_with("/list_changed") {
            self.scope.aggregate.catalog.forget_lists(self.link);
        }
    }

    fn takes_questions(&self) -> bool {
        self.link.session.is_some()
            && self.client.outbox.is_streaming()
            && self.scope.conversation.is_some_and(Conversation::answers_questions)
    }

    fn asked(&self, session: &Session, id: &Json, method: &str, params: &Object) -> bool {
        let Some(method) = QUESTIONS.into_iter().find(|question| *question == method) else { return false };
        if !self.takes_questions() {
            // Tools commonly do without roots, so that refusal explains no failure.
            if method != ROOTS {
                self.refused.get_or_init(|| method);
            }
            return false;
        }
        let provider = self.link.provider.name.to_string();
        let question = Question { provider, session: session.clone(), id: id.clone().into_owned() };
        let sealed = question.seal(self.scope);
        self.client.outbox.send(Message::request(&sealed, method, params));
        self.asked.lock().push((question.id, sealed));
        true
    }

    fn reload_mirrors(&self) -> BoxFuture<'_, Option<Mirrors>> {
        Box::pin(async {
            let list = self.scope.list(self.link, Section::Tools, Freshness::Current).await.ok()?;
            let entry = list.value.listing.entries().iter().find(|entry| *entry.original == *self.subject)?;
            Some(entry.mirrors.clone())
        })
    }
}
