//! The client's side of a call in progress.

use fairlead_json::{Json, Object};
use fairlead_mcp::Mirrors;
use futures_util::future::BoxFuture;

use crate::session::Session;

/// Hears what a server says before its response.
pub trait Listener: Sync {
    fn notified(&self, method: &str, params: Object<'_>);

    /// Whether it can pass on requests for elicitation, sampling and roots that are made in `session`.
    fn takes_questions(&self, session: &Session) -> bool;

    /// Passes on a request of the server's. False if nobody will answer it, and the server is then told so.
    fn asked(&self, session: &Session, id: &Json, method: &str, params: &Object) -> bool;

    /// The tool's mirrored arguments by its current schema, after the server has refused the cached ones.
    fn reload_mirrors(&self) -> BoxFuture<'_, Option<Mirrors>>;
}
