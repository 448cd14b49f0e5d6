//! What stands behind one MCP URL.

use fairlead_json::Json;

use crate::exchange::Exchange;
use crate::message::Message;
use crate::request::Request;
use crate::result::Answer;

/// An MCP server as one verified caller sees it. It lives for one HTTP request.
pub trait Endpoint: Send + Sync + 'static {
    fn server_info() -> &'static Json<'static>;

    /// Answers any request but `ping`.
    fn answer(&self, request: Request<'_>, exchange: &mut Exchange) -> impl Future<Output = Answer> + Send;

    /// Continues the session that a 2025-era client names. False when there is no such session.
    fn resume(&mut self, _session: &str) -> impl Future<Output = bool> + Send {
        async { true }
    }

    /// Takes a 2025-era client's notification, or its response to a request.
    fn accept(&self, _message: Message<'_>, _exchange: &mut Exchange) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// Ends the resumed session. False when there is none.
    fn end(&self, _exchange: &mut Exchange) -> impl Future<Output = bool> + Send {
        async { false }
    }
}
