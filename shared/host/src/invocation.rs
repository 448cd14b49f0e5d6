//! What is known of a request besides what its client sent.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use fairlead_base::random_bytes;
use fairlead_mcp::{Channel, ReplyLimit};
use http::HeaderValue;
use tokio::time::Instant;

/// Off Lambda nothing else ends a request, and no provider or target is waited for this long.
const LOCAL_TIME_LIMIT: Duration = Duration::from_hours(1);

/// It travels as a request extension, which no client can set.
#[derive(Clone)]
pub struct Invocation {
    /// Logged, and sent back as `X-Request-Id`.
    pub id: HeaderValue,
    pub client: Option<IpAddr>,
    /// The IAM principal that the front door verified.
    pub iam_arn: Option<String>,
    pub channel: Channel,
}

impl Invocation {
    /// A request on a socket of the gateway's own.
    pub fn local(peer: IpAddr) -> Self {
        // Counting from a random number keeps the ids of separate runs apart.
        static NEXT_ID: LazyLock<AtomicU64> = LazyLock::new(|| u64::from_ne_bytes(random_bytes()).into());
        Self {
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed).into(),
            client: Some(peer),
            iam_arn: None,
            channel: Channel {
                deadline: Instant::now() + LOCAL_TIME_LIMIT,
                streaming: true,
                reply_limit: ReplyLimit::NONE,
            },
        }
    }
}

/// A request from within this process.
impl Default for Invocation {
    fn default() -> Self {
        Self::local(Ipv4Addr::LOCALHOST.into())
    }
}
