//! What a request brings to the gate.

use std::net::IpAddr;

use http::HeaderValue;
use tokio::time::Instant;

use crate::address::ServerAddress;

/// The parts of a request that decide whether it is admitted.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub authorization: Option<&'a HeaderValue>,
    pub address: ServerAddress<'a>,
    /// The endpoint's path below the gateway's public URL, such as `/acme/support/mcp`.
    /// A token may have that URL as its audience.
    pub path: &'a str,
    /// From Lambda's request context or the socket, never from a header that a client can set.
    pub client: Option<IpAddr>,
    /// The caller's IAM ARN, from Lambda's request context.
    pub iam_arn: Option<&'a str>,
    pub deadline: Instant,
}

/// The token in an `Authorization` header, if its scheme is `Bearer`.
pub(crate) fn bearer_token(authorization: &HeaderValue) -> Option<&str> {
    let (scheme, token) = str::from_utf8(authorization.as_bytes()).ok()?.trim_ascii().split_at_checked(6)?;
    (scheme.eq_ignore_ascii_case("bearer") && token.starts_with([' ', '\t']))
        .then(|| token.trim_ascii_start())
}
