//! Finding out which era a server speaks, and opening a session with one that wants it.

use fairlead_base::{NotRun, Retries};
use fairlead_json::{Json, Object};
use fairlead_mcp::{Message, Method, RpcError, Version};
use tokio::time::Instant;

use crate::error::ClientError;
use crate::exchange::{Answered, Exchange};
use crate::peer::Peer;
use crate::protocol::Era;
use crate::request::{CLIENT_INFO, OWN_CAPABILITIES, Request};
use crate::session::{Session, SessionId};

/// The servers, by the name that they give, whose sessions have a heartbeat. See [`Session::has_heartbeat`].
const WITH_HEARTBEAT: [&str; 1] = ["Playwright"];

pub struct Handshake {
    pub session: Session,
    /// The result of `initialize` or `server/discover`, with the server's capabilities and instructions.
    pub description: Object<'static>,
}

pub(crate) async fn newest(peer: &Peer, deadline: Instant) -> Result<Handshake, ClientError> {
    let discover = || discover(peer, deadline);
    let initialize = || initialize(peer, Version::NEWEST_LEGACY, &OWN_CAPABILITIES, deadline);
    let handshake = match peer.server.settings.era {
        Some(Era::Modern) => discover().await,
        Some(Era::Legacy) => initialize().await,
        None if peer.server.protocol().is_legacy() => match initialize().await {
            Err(error) if error.suggests_other_era() => discover().await.or(Err(error)),
            outcome => outcome,
        },
        None => match discover().await {
            Err(error) if error.suggests_other_era() => initialize().await,
            // Some 2025-era servers crash on a method that they do not know.
            Err(error @ ClientError::Crashed(_)) => initialize().await.or(Err(error)),
            outcome => outcome,
        },
    }?;
    peer.server.protocol_mut().version = Some(handshake.session.version);
    Ok(handshake)
}

async fn discover(peer: &Peer, deadline: Instant) -> Result<Handshake, ClientError> {
    let session = Session::stateless(Version::MODERN);
    let description =
        send(peer, &session, &Request::new(Method::Discover, Object::new(), deadline)).await?.answer?;
    let is_ours = |version: &Json| version.as_string().as_deref() == Some(session.version.as_str());
    if !description.items("supportedVersions").iter().any(is_ours) {
        return Err(ClientError::Version);
    }
    Ok(Handshake { session, description })
}

/// The 2025-era handshake.
pub(crate) async fn initialize(
    peer: &Peer,
    offer: Version,
    capabilities: &Json<'_>,
    deadline: Instant,
) -> Result<Handshake, ClientError> {
    let params = Object::new()
        .with("protocolVersion", offer.as_str())
        .with("capabilities", capabilities)
        .with("clientInfo", &*CLIENT_INFO);
    // No version is agreed yet, and this is the one that sends no version header.
    let opening = Session::stateless(Version::March2025);
    let Answered { answer, new_session } =
        send(peer, &opening, &Request::new(Method::Initialize, params, deadline)).await?;
    let description = answer?;

    let version = description.string("protocolVersion").and_then(|version| Version::parse(&version));
    let version = version.filter(|version| !version.is_modern()).ok_or(ClientError::Version)?;
    let name = description.object("serverInfo").and_then(|info| info.string("name").map(String::from));
    let has_heartbeat = name.is_some_and(|name| WITH_HEARTBEAT.contains(&&*name));
    let session = Session { version, id: SessionId::new(&new_session)?, has_heartbeat };
    // It would ask for the roots on the stream that must stay closed, and hold up the first call meanwhile.
    if has_heartbeat
        && let Some(mut others) = capabilities.as_object()
        && others.remove("roots").is_some()
    {
        peer.close_in_background(session);
        return Box::pin(initialize(peer, offer, &others.to_json(), deadline)).await;
    }
    let initialized = Message::notification("notifications/initialized", &Object::new());
    if let Err(error) = peer.notify(&session, &initialized, deadline).await {
        peer.close_in_background(session);
        return Err(error);
    }
    peer.server.protocol_mut().issues_sessions = Some(session.id.is_some());
    Ok(Handshake { session, description })
}

/// As [`initialize`], for a server that may speak only the 2026 era. `None` if that is how it answers.
pub(crate) async fn try_initialize(
    peer: &Peer,
    offer: Version,
    capabilities: &Json<'_>,
    deadline: Instant,
) -> Result<Option<Handshake>, ClientError> {
    let known = peer.server.protocol();
    match initialize(peer, offer, capabilities, deadline).await {
        Err(error) if error.suggests_other_era() && known.issues_sessions != Some(true) => {
            // Other errors could be provoked by one client's capabilities, or come from a proxy in an outage.
            if let ClientError::Version
            | ClientError::Rpc(RpcError::METHOD_NOT_FOUND | RpcError::HEADER_MISMATCH) = error
            {
                peer.server.protocol_mut().issues_sessions = Some(false);
            } else if !known.version.is_some_and(Version::is_modern) {
                discover(peer, deadline).await.or(Err(error))?;
                peer.server.protocol_mut().version = Some(Version::MODERN);
            }
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

async fn send(peer: &Peer, session: &Session, request: &Request<'_>) -> Result<Answered, ClientError> {
    // The 2026 era asks a client whose version is refused to try again with one that both support.
    let can_help = |cause: &NotRun| *cause == NotRun::TokenRefused || session.version.is_modern();
    let mut retries = Retries::default();
    loop {
        match (Exchange { peer, session, request }).run().await {
            Err(error) if retries.allow(error.proof().filter(can_help)) => {}
            outcome => return Ok(outcome?),
        }
    }
}
