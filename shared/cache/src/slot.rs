//! What is known under one key, and when that is good enough to serve.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use fairlead_base::{Digest, clock};
use tokio::sync::watch;

/// Past this age a value is not served, even while its source is down.
const MAX_STALE: Duration = Duration::from_mins(10);
/// The pause between a failed fetch and the next one in the background.
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// What was learned this recently counts as current.
const RECENT: Duration = Duration::from_secs(1);

/// What a reader accepts rather than wait for a fetch. All but `Current` accept a failure from the last second.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// Accepts an expired value only if its refresh is slow. For a reader who will not ask again soon.
    Fresh,
    /// Accepts an expired value at once.
    Stale,
    /// Accepts only what was learned in the last second.
    Recent,
    /// Always waits for a fetch.
    Current,
}

pub trait FetchError: Clone + PartialEq + Send + Sync + 'static {
    const TIMED_OUT: Self;

    /// Whether the last good value may still be served after it.
    fn is_transient(&self) -> bool;
}

pub struct Cached<V> {
    pub value: Arc<V>,
    pub age: Duration,
    /// False if the reader waited for it.
    pub was_cached: bool,
}

pub(crate) type Fetched<V, E> = Result<Arc<V>, E>;

pub(crate) struct Slot<V, E> {
    good: Option<(Digest, SystemTime)>,
    /// The last fetch, if it failed.
    failed: Option<(E, SystemTime)>,
    pub(crate) fetch: Option<Fetch<V, E>>,
}

/// A fetch that has begun and not ended.
pub(crate) struct Fetch<V, E> {
    pub(crate) outcome: watch::Receiver<Option<Fetched<V, E>>>,
    pub(crate) started: SystemTime,
    pub(crate) timeout: Duration,
}

impl<V, E> Default for Slot<V, E> {
    fn default() -> Self {
        Self { good: None, failed: None, fetch: None }
    }
}

impl<V, E: FetchError> Slot<V, E> {
    /// What can be served without waiting.
    pub(crate) fn read(
        &self,
        freshness: Freshness,
        ttl: Duration,
        value_of: impl FnOnce(&Digest) -> Option<Arc<V>>,
    ) -> Option<Result<Cached<V>, E>> {
        let max_value_age = match freshness {
            Freshness::Fresh | Freshness::Stale => MAX_STALE.max(ttl),
            Freshness::Recent => RECENT,
            Freshness::Current => return None,
        };
        let good =
            self.good.map(|(digest, at)| (digest, clock::age(at))).filter(|(_, age)| *age < max_value_age);
        let cached =
            good.and_then(|(digest, age)| Some(Cached { value: value_of(&digest)?, age, was_cached: true }));
        cached.map(Ok).or_else(|| self.failure_within(RECENT.min(ttl)).cloned().map(Err))
    }

    /// Whether a fetch should start, even though something can be served.
    pub(crate) fn is_due(&self, ttl: Duration) -> bool {
        self.good.is_none_or(|(_, at)| clock::age(at) >= ttl)
            && self.failure_within(RETRY_AFTER.min(ttl)).is_none()
    }

    pub(crate) fn is_fetching(&self) -> bool {
        self.fetch.as_ref().is_some_and(|fetch| !fetch.was_frozen())
    }

    fn failure_within(&self, max_age: Duration) -> Option<&E> {
        self.failed.as_ref().filter(|(_, at)| clock::age(*at) < max_age).map(|(error, _)| error)
    }

    /// Gives back an error that differs from the last one.
    pub(crate) fn record<'a>(
        &mut self,
        fetched: &'a Fetched<V, E>,
        digest: fn(&V) -> Digest,
        as_of: SystemTime,
    ) -> Option<&'a E> {
        let before = self.failed.take();
        match fetched {
            Ok(value) => self.good = Some((digest(value), as_of)),
            Err(error) => {
                self.good = self.good.filter(|_| error.is_transient());
                self.failed = Some((error.clone(), clock::now()));
            }
        }
        fetched.as_ref().err().filter(|&error| before.is_none_or(|(before, _)| before != *error))
    }
}

impl<V, E> Fetch<V, E> {
    /// A fetch that has outlasted its timeout was frozen with the process, and its connection is dead.
    pub(crate) fn was_frozen(&self) -> bool {
        clock::age(self.started) > self.timeout + RECENT
    }
}
