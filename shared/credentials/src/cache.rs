//! Tokens, kept until shortly before they expire and fetched once however many requests want one.

use std::convert::Infallible;
use std::time::{Duration, SystemTime};

use fairlead_base::{Digest, clock};
use fairlead_outbound::Failure;
use http::HeaderValue;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use tokio::time::{Instant, timeout_at};

use crate::error::SendError;

const CACHE_BYTES: u64 = 8 << 20;
/// A token is not sent in its last minute, or in the last half of a shorter life.
const MARGIN: Duration = Duration::from_mins(1);

/// The upstream that a token is for, and the caller if each has their own.
pub(crate) type Key = (Digest, Option<Digest>);

#[derive(Clone)]
pub(crate) struct Token {
    authorization: HeaderValue,
    obtained: SystemTime,
    usable_for: Duration,
}

/// A failure is an entry too, but only for those who were already waiting for it.
type Entry = Result<Token, SendError>;

pub(crate) struct TokenCache(Cache<Key, Entry, BySize>);

#[derive(Clone)]
struct BySize;

/// `None` for text that a header cannot hold.
pub(crate) fn bearer(token: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(["Bearer ", token].concat()).ok()?;
    value.set_sensitive(true);
    Some(value)
}

impl Token {
    pub(crate) fn new(token: &str, obtained: SystemTime, lifetime: Duration) -> Option<Self> {
        let usable_for = lifetime.saturating_sub(MARGIN.min(lifetime / 2));
        Some(Self { authorization: bearer(token)?, obtained, usable_for })
    }

    fn is_usable(&self) -> bool {
        clock::age(self.obtained) < self.usable_for
    }
}

impl TokenCache {
    pub(crate) async fn get<Fetch: Future<Output = Entry>>(
        &self,
        key: &Key,
        fetch: impl FnOnce() -> Fetch,
        deadline: Instant,
    ) -> Result<HeaderValue, SendError> {
        if let Some(Ok(token)) = self.0.get(key)
            && token.is_usable()
        {
            return Ok(token.authorization);
        }
        self.0.remove_if(key, |entry| !entry.as_ref().is_ok_and(Token::is_usable));
        let shared = self.0.get_or_insert_async(key, async { Ok::<_, Infallible>(fetch().await) });
        let Ok(entry) =
            timeout_at(deadline, shared).await.map_err(|_| SendError::TokenEndpoint(Failure::Timeout))?;
        entry.map(|token| token.authorization)
    }

    /// Drops a token that the upstream has refused, unless another request has already replaced it.
    pub(crate) fn forget(&self, key: &Key, refused: &HeaderValue) {
        self.0.remove_if(key, |entry| entry.as_ref().is_ok_and(|token| token.authorization == refused));
    }
}

impl Default for TokenCache {
    fn default() -> Self {
        Self(Cache::with_weighter(256, CACHE_BYTES, BySize))
    }
}

impl Weighter<Key, Entry> for BySize {
    fn weight(&self, _: &Key, entry: &Entry) -> u64 {
        (size_of::<(Key, Entry)>() + entry.as_ref().map_or(0, |token| token.authorization.len())) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_dropped_shortly_before_it_expires() {
        let usable = |(lifetime, age)| {
            let obtained = clock::now() - Duration::from_secs(age);
            Token::new("t", obtained, Duration::from_secs(lifetime)).unwrap().is_usable()
        };
        assert_eq!(
            [(3600, 3500), (3600, 3540), (60, 20), (60, 30), (0, 0)].map(usable),
            [true, false, true, false, false]
        );
    }
}
