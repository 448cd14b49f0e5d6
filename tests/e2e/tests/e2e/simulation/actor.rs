//! The clients. All lanes share them, so each moves between instances from call to call.

use fairlead_testkit::{Client, Era, Gateway};
use reqwest::RequestBuilder;
use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::model::Belief;

#[derive(Clone)]
pub(super) struct User {
    pub(super) name: &'static str,
    pub(super) bearer: String,
    /// Whether the issuer is needed to verify the bearer.
    pub(super) signs_in: bool,
}

/// One client of one user. No other may ever see its state.
pub(super) struct Actor {
    pub(super) user: User,
    pub(super) kind: Kind,
    /// Held during a call that has state.
    pub(super) current: Mutex<Current>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// A 2025 client that has one conversation after another.
    Conversation,
    /// A 2026 client with this name. It has no conversation.
    Application(&'static str),
    /// A 2025 client that sends no session id.
    Sessionless,
}

/// An actor in its present conversation.
pub(super) struct Current {
    pub(super) identity: Identity,
    pub(super) belief: Belief,
    /// How often the provider had lost its sessions when this began.
    pub(super) earlier_losses: usize,
}

/// What it takes to call as an actor.
#[derive(Clone)]
pub(super) struct Identity {
    pub(super) client: Client,
    /// Unique to the conversation, or to the actor if it has none.
    pub(super) owner: String,
    kind: Kind,
}

impl Actor {
    /// The first has no conversation.
    pub(super) async fn all_of(user: &User, gateway: &Gateway) -> Vec<Self> {
        let kinds = [Kind::Application("editor"), Kind::Application("desktop"), Kind::Sessionless];
        let mut actors = Vec::new();
        for (number, kind) in kinds.into_iter().chain([Kind::Conversation; 3]).enumerate() {
            let era = if matches!(kind, Kind::Application(_)) { Era::Modern } else { Era::Legacy };
            let mut client = gateway.client(era).bearer(&user.bearer);
            if kind == Kind::Conversation {
                client = client.connect().await;
            }
            let current = Current::new(kind, client, format!("{} {number}", user.name), 0);
            actors.push(Self { user: user.clone(), kind, current: current.into() });
        }
        actors
    }

    pub(super) async fn identity(&self) -> Identity {
        self.current.lock().await.identity.clone()
    }
}

impl Current {
    pub(super) fn new(kind: Kind, client: Client, owner: String, earlier_losses: usize) -> Self {
        Self { identity: Identity { client, owner, kind }, belief: Belief::default(), earlier_losses }
    }
}

impl Identity {
    pub(super) fn prepare(&self, gateway: &Gateway, method: &str, mut params: Value) -> RequestBuilder {
        if let Kind::Application(name) = self.kind {
            params["_meta"] = json!({"io.modelcontextprotocol/clientInfo": {"name": name, "version": "1"}});
        }
        self.client.via(gateway).prepare(method, params)
    }
}
