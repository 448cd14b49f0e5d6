//! One caller's requests to one server, in whichever era that speaks.

use std::sync::Arc;

use fairlead_auth::Caller;
use fairlead_base::{NotRun, Retries};
use fairlead_json::{Json, Object};
use fairlead_mcp::{Answer, Version};
use tokio::time::{Instant, timeout_at};

use crate::error::{ClientError, RequestError};
use crate::exchange::Exchange;
use crate::handshake::{self, Handshake};
use crate::peer::Peer;
use crate::pool::PoolKey;
use crate::protocol::Era;
use crate::request::Request;
use crate::server::Server;
use crate::session::Session;

/// Cheap to make and to clone. It holds no socket.
#[derive(Clone)]
pub struct Connection {
    peer: Peer,
    /// The client's own session. Without one, a server that needs a session gets a pooled one.
    own: Option<Session>,
}

pub struct Response {
    /// The version in which the server answered.
    pub version: Version,
    pub answer: Answer,
}

impl Connection {
    pub fn new(server: Arc<Server>, caller: Caller, own: Option<Session>) -> Self {
        Self { peer: Peer { server, caller }, own }
    }

    /// Makes a request, and sends it again only on proof that it did not run.
    pub async fn request(&self, request: &Request<'_>) -> Result<Response, RequestError> {
        let (mut retries, mut reloaded) = (Retries::default(), None);
        loop {
            let session = &self.session(request.deadline).await.map_err(RequestError::not_run)?;
            let corrected = reloaded.as_ref().map(|mirrors| request.with_mirrors(mirrors));
            let exchange =
                Exchange { peer: &self.peer, session, request: corrected.as_ref().unwrap_or(request) };
            let error = match exchange.run().await {
                Ok(answered) => return Ok(Response { version: session.version, answer: answered.answer }),
                Err(error) => error,
            };
            self.learn_from(&error.cause, session);
            // A client's own session holds its state, so the gateway cannot quietly use another.
            let proof = error.proof().filter(|cause| self.own.is_none() || *cause == NotRun::TokenRefused);
            if !retries.allow(proof) {
                return Err(error);
            }
            if proof == Some(NotRun::HeadersRefused) {
                let Some(listener) = request.listener else { return Err(error) };
                reloaded = Some(listener.reload_mirrors().await.ok_or(error)?);
            }
        }
    }

    /// Sends a notification, or a response to a request that the server made in `session`.
    pub async fn notify(
        &self,
        session: &Session,
        message: &Json<'static>,
        deadline: Instant,
    ) -> Result<(), ClientError> {
        self.peer.notify(session, message, deadline).await
    }

    /// Asks the server to describe itself. A session that this opens is pooled, unless the caller has one.
    pub async fn describe(&self, deadline: Instant) -> Result<Object<'static>, ClientError> {
        let Handshake { session, description } = handshake::newest(&self.peer, deadline).await?;
        let pool = &self.peer.server.settings.pool;
        if session.id.is_some()
            && pool.get_or_open(&self.pool_key(), async { Ok(session.clone()) }).await? != session
        {
            self.peer.close_in_background(session);
        }
        Ok(description)
    }

    /// Opens a session for a 2025-era client. `None` if the server speaks only the 2026 era.
    pub async fn initialize(
        &self,
        offer: Version,
        capabilities: &Json<'_>,
        deadline: Instant,
    ) -> Result<Option<Handshake>, ClientError> {
        handshake::try_initialize(&self.peer, offer, capabilities, deadline).await
    }

    pub async fn close(&self, session: &Session, deadline: Instant) {
        self.peer.close(session, deadline).await;
    }

    pub fn close_in_background(&self, session: Session) {
        self.peer.close_in_background(session);
    }

    pub async fn close_pooled(&self, deadline: Instant) {
        if let Some(session) = self.peer.server.settings.pool.remove(&self.pool_key()) {
            self.close(&session, deadline).await;
        }
    }

    /// The session for the next request, after a handshake if that takes one.
    async fn session(&self, deadline: Instant) -> Result<Session, ClientError> {
        let server = &self.peer.server;
        let (pool, key) = (&server.settings.pool, self.pool_key());
        let stateless = || server.protocol().stateless_version().map(Session::stateless);
        if let Some(session) = self.own.clone().or_else(stateless).or_else(|| pool.get(&key)) {
            return Ok(session);
        }
        let deadline = deadline.min(Instant::now() + server.settings.handshake_timeout);
        let open = async { Ok(handshake::newest(&self.peer, deadline).await?.session) };
        Box::pin(timeout_at(deadline, pool.get_or_open(&key, open)))
            .await
            .unwrap_or(Err(ClientError::TIMEOUT))
    }

    fn learn_from(&self, error: &ClientError, session: &Session) {
        let server = &self.peer.server;
        if *error == ClientError::SessionLost {
            server.settings.pool.forget(&self.pool_key(), session);
        }
        if self.own.is_none() && server.settings.era != Some(Era::Modern) {
            server.protocol_mut().doubt(error);
        }
    }

    fn pool_key(&self) -> PoolKey {
        (self.peer.server.settings.id, *self.peer.caller.id())
    }
}
