//! A provider as one client reaches it.

use std::sync::Arc;

use fairlead_auth::Caller;
use fairlead_client::Connection;
use fairlead_mcp::RpcError;
use fairlead_tools::{CallError, Failure};

use crate::conversation::Conversation;
use crate::error::ProviderError;
use crate::provider::Provider;

#[derive(Clone)]
pub(crate) struct ProviderLink {
    pub(crate) provider: Arc<Provider>,
    pub(crate) caller: Caller,
    pub(crate) client: Client,
}

/// What tells one of a caller's clients from another.
#[derive(Clone)]
pub(crate) enum Client {
    /// A 2025-era client with a session id.
    Conversation(Arc<Conversation>),
    /// Any other client, by the text of the `clientInfo` that it sent with the request, if any.
    Application(Option<Arc<str>>),
    /// The gateway itself, checking on a provider.
    Gateway,
}

impl Client {
    pub(crate) fn conversation(&self) -> Option<&Conversation> {
        if let Self::Conversation(conversation) = self { Some(conversation) } else { None }
    }
}

impl ProviderLink {
    pub(crate) fn connection(&self) -> Result<Connection, ProviderError> {
        Ok(Connection::new(Arc::clone(self.provider.server()?), self.caller.clone()))
    }

    /// The same link for a conversation that has just begun, if one has.
    pub(crate) fn in_conversation(&self, conversation: Option<&Arc<Conversation>>) -> Self {
        let client =
            conversation.map_or(Client::Application(None), |it| Client::Conversation(Arc::clone(it)));
        Self { client, ..self.clone() }
    }

    /// What a call is told when this provider fails it.
    pub(crate) fn failure(&self, error: &ProviderError, may_have_run: bool) -> CallError {
        // A client that gets a 404 starts a new conversation, and may repeat the call in it.
        if matches!(error, ProviderError::NoSession | ProviderError::ConversationEnded) && !may_have_run {
            return RpcError::session_not_found().into();
        }
        CallError::Failed(Failure {
            subject: format!("provider {}: request failed", self.provider.name),
            cause: error.to_string(),
            may_have_run,
            is_outage: !matches!(error, ProviderError::Client(error) if error.is_too_large()),
        })
    }
}
