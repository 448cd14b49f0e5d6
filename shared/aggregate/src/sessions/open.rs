//! Opening a session. The handshake outlives a client that leaves, so that the provider's health is still learned
//! and the session is closed.

use fairlead_cache::FetchError;
use fairlead_client::{Handshake, Session};
use fairlead_mcp::Version;
use tokio::sync::oneshot;

use crate::conversation::Conversation;
use crate::error::ProviderError;
use crate::health::Step;
use crate::link::ProviderLink;

/// In the conversation's own version and with its capabilities, or else in the newest era that the provider
/// speaks. `None` if there is a conversation, and the provider speaks only the 2026 era.
pub(crate) async fn handshake(
    link: &ProviderLink,
    conversation: Option<&Conversation>,
) -> Result<Option<Handshake>, ProviderError> {
    let (connection, provider, (done, outcome)) =
        (link.connection()?, link.provider.clone(), oneshot::channel());
    let offer = conversation.map(|it| (it.version, it.capabilities.clone()));
    link.provider.tasks.spawn(async move {
        let shake = async |deadline| match &offer {
            Some((version, capabilities)) => {
                Ok(connection.initialize(*version, capabilities, deadline).await?)
            }
            None => Ok(Some(connection.handshake(deadline).await?)),
        };
        if let Err(Ok(Some(unclaimed))) = done.send(provider.health.attempt(Step::Handshake, shake).await) {
            connection.close_in_background(unclaimed.session);
        }
    });
    outcome.await.unwrap_or(Err(ProviderError::TIMED_OUT))
}

pub(super) async fn session(
    link: &ProviderLink,
    conversation: Option<&Conversation>,
) -> Result<Session, ProviderError> {
    Ok(handshake(link, conversation).await?.map_or(Session::stateless(Version::MODERN), |it| it.session))
}
