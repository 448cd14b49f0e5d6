//! The discovery cache: stale values are served while one fetch, shared by all who wait, renews them.
//!
//! Who was shown what, and the values themselves, are kept apart. Callers who were shown the same
//! thereby share its memory.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use fairlead_base::clock;
use futures_util::future::BoxFuture;
use http::HeaderValue;
use quick_cache::sync::{Cache, DefaultLifecycle};
use quick_cache::{DefaultHashBuilder, OptionsBuilder, Weighter};
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, timeout_at};

use super::Section;
use crate::Trouble;
use crate::upstream::Upstream;

/// Past this age a value is not served, even while its provider is down.
const MAX_STALE: Duration = Duration::from_mins(10);
const RETRY_AFTER: Duration = Duration::from_secs(5);
/// A value this young is not fetched again just because a name is missing from it.
const JUST_FETCHED: Duration = Duration::from_secs(1);
const SLOT_BYTES: usize = 6 << 20;
/// Lambda allows 1,024 open files.
pub(crate) const MAX_FETCHES: usize = 256;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    pub(super) provider: u32,
    pub(super) section: Option<Section>,
    pub(super) caller: Option<[u8; 32]>,
    pub(super) session: Option<HeaderValue>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Need {
    /// For a reply that covers many providers, which does not wait again for one that has just failed.
    List,
    /// For a request to this provider alone.
    Call,
    /// For a request that the cached value could not explain.
    Recent,
    /// For a request that the provider has said the cached value is wrong for.
    Current,
}

pub(crate) struct Found<T> {
    pub(crate) value: Arc<T>,
    pub(crate) age: Duration,
    pub(crate) was_cached: bool,
}

impl<T> Found<T> {
    pub(super) fn lasting(value: Arc<T>) -> Self {
        Self { value, age: Duration::ZERO, was_cached: true }
    }
}

pub(super) type Digest = [u8; 32];

pub(super) trait Shared: Send + Sync + 'static {
    /// Equal for equal values.
    fn digest(&self) -> Digest;
    fn heap_size(&self) -> usize;
}

type Fetched<T> = Result<Arc<T>, Trouble>;

pub(super) struct Shelf<T> {
    pub(super) ttl: Duration,
    slots: Cache<Key, Arc<Slot<T>>, BySize>,
    values: Cache<Digest, Arc<T>, BySize>,
    turns: Arc<Semaphore>,
}

struct Slot<T>(Mutex<State<T>>);

struct State<T> {
    good: Option<(Digest, SystemTime)>,
    /// The last fetch, if it failed.
    failed: Option<(Trouble, SystemTime)>,
    running: Option<(watch::Receiver<Option<Fetched<T>>>, SystemTime)>,
}

impl<T: Shared> Shelf<T> {
    pub(super) fn new(ttl: Duration, bytes: usize) -> Self {
        Self {
            ttl,
            slots: bounded(SLOT_BYTES),
            values: bounded(bytes),
            turns: Semaphore::new(MAX_FETCHES).into(),
        }
    }

    /// `fetch` runs as a chore, under the provider's discovery timeout, and outlives those who wait for it.
    pub(super) async fn get(
        &self,
        upstream: &Upstream,
        key: Key,
        need: Need,
        deadline: Instant,
        fetch: impl FnOnce(Upstream, Instant) -> BoxFuture<'static, Fetched<T>> + Send + 'static,
    ) -> Result<Found<T>, Trouble> {
        let slot = self.slot(&key);
        let mut running = {
            let mut state = slot.lock();
            let now = clock::now();
            match self.at_hand(&state, need, now) {
                Some((found, false)) => return found,
                Some((found, true)) => {
                    self.start(upstream, &slot, &mut state, Need::List, fetch);
                    return found;
                }
                None => self.start(upstream, &slot, &mut state, need, fetch),
            }
        };
        let fetched = timeout_at(deadline, running.wait_for(Option::is_some)).await;
        let fetched = fetched.ok().and_then(|fetched| fetched.ok()?.clone()).unwrap_or(Err(Trouble::TIMEOUT));
        fetched.map(|value| Found { value, age: Duration::ZERO, was_cached: false })
    }

    /// What can be served without waiting, and whether a fetch is due all the same.
    fn at_hand(
        &self,
        state: &State<T>,
        need: Need,
        now: SystemTime,
    ) -> Option<(Result<Found<T>, Trouble>, bool)> {
        let failed = state.failed.as_ref().map(|(trouble, at)| (trouble, age(*at, now)));
        let may_retry = failed.is_none_or(|(_, age)| age >= RETRY_AFTER.min(self.ttl));
        let oldest = match need {
            Need::List | Need::Call => MAX_STALE.max(self.ttl),
            Need::Recent => JUST_FETCHED,
            Need::Current => return None,
        };
        let good = state.good.map(|(digest, at)| (digest, age(at, now))).filter(|(_, age)| *age < oldest);
        if let Some((value, age)) = good.and_then(|(digest, age)| Some((self.values.get(&digest)?, age))) {
            return Some((Ok(Found { value, age, was_cached: true }), age >= self.ttl && may_retry));
        }
        let (trouble, _) = failed.filter(|(_, age)| match need {
            Need::List => *age < self.ttl,
            _ => *age < JUST_FETCHED.min(self.ttl),
        })?;
        Some((Err(trouble.clone()), may_retry))
    }

    fn start(
        &self,
        upstream: &Upstream,
        slot: &Arc<Slot<T>>,
        state: &mut State<T>,
        need: Need,
        fetch: impl FnOnce(Upstream, Instant) -> BoxFuture<'static, Fetched<T>> + Send + 'static,
    ) -> watch::Receiver<Option<Fetched<T>>> {
        let timeout = upstream.provider.config.discovery_timeout();
        // A fetch that has outlasted its timeout was frozen with the process, and its connection is dead.
        let was_frozen = move |started| age(started, clock::now()) > timeout + JUST_FETCHED;
        if let Some((running, _)) = state.running.as_ref().filter(|(_, started)| !was_frozen(*started)) {
            return running.clone();
        }
        let (done, running) = watch::channel(None);
        let started = clock::now();
        state.running = Some((running.clone(), started));
        let (upstream, slot, turns) = (upstream.clone(), slot.clone(), self.turns.clone());
        upstream.aggregate.tasks.clone().spawn(async move {
            let deadline = Instant::now() + timeout;
            // A call does not queue behind other providers' lists.
            let _turn = if need == Need::List { turns.acquire().await.ok() } else { None };
            let fetched = fetch(upstream.clone(), deadline).await;
            let mut state = slot.lock();
            if state.running.take_if(|(_, at)| *at == started).is_some()
                && (fetched.is_ok() || !was_frozen(started))
            {
                state.record(&upstream, &fetched, started);
            }
            done.send_replace(Some(fetched));
        });
        running
    }

    pub(super) fn put(&self, upstream: &Upstream, key: &Key, fetched: &Fetched<T>) {
        self.slot(key).lock().record(upstream, fetched, clock::now());
    }

    pub(super) fn forget(&self, key: &Key) {
        self.slots.remove(key);
    }

    pub(super) fn recent_trouble(&self, key: &Key) -> Option<Trouble> {
        let (trouble, at) = self.slots.get(key)?.lock().failed.clone()?;
        (age(at, clock::now()) < self.ttl).then_some(trouble)
    }

    /// The one copy of `value`.
    pub(super) fn share(&self, value: T) -> Arc<T> {
        self.share_with(value.digest(), || value)
    }

    /// As [`Self::share`], making the value only if there is none.
    pub(super) fn share_with(&self, digest: Digest, make: impl FnOnce() -> T) -> Arc<T> {
        self.values.get(&digest).unwrap_or_else(|| {
            let value = Arc::new(make());
            self.values.insert(digest, value.clone());
            value
        })
    }

    /// With the cache off, a slot that no one else will see.
    fn slot(&self, key: &Key) -> Arc<Slot<T>> {
        let empty = || Arc::new(Slot(Mutex::new(State { good: None, failed: None, running: None })));
        if self.ttl.is_zero() {
            return empty();
        }
        let Ok(slot) = self.slots.get_or_insert_with(key, || Ok::<_, std::convert::Infallible>(empty()));
        slot
    }
}

impl<T> Slot<T> {
    fn lock(&self) -> MutexGuard<'_, State<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T: Shared> State<T> {
    fn record(&mut self, upstream: &Upstream, fetched: &Fetched<T>, started: SystemTime) {
        match fetched {
            Ok(value) => (self.good, self.failed) = (Some((value.digest(), started)), None),
            Err(trouble) => {
                if self.failed.as_ref().is_none_or(|(before, _)| before != trouble) {
                    tracing::warn!(provider = &*upstream.provider.name, "discovery failed: {trouble}");
                }
                self.good = self.good.filter(|_| trouble.may_pass());
                self.failed = Some((trouble.clone(), clock::now()));
            }
        }
    }
}

/// A clock that was set back makes a value old, not immortal.
fn age(at: SystemTime, now: SystemTime) -> Duration {
    now.duration_since(at)
        .unwrap_or_else(|ahead| if ahead.duration() < JUST_FETCHED { Duration::ZERO } else { Duration::MAX })
}

/// One shard, since an item must fit in its shard and one list can be most of the whole.
fn bounded<K: Eq + std::hash::Hash, V: Clone>(bytes: usize) -> Cache<K, V, BySize>
where
    BySize: Weighter<K, V>,
{
    let options =
        OptionsBuilder::new().shards(1).estimated_items_capacity(256).weight_capacity(bytes as u64).build();
    let options = options.expect("both capacities are set");
    Cache::with_options(options, BySize, DefaultHashBuilder::default(), DefaultLifecycle::default())
}

#[derive(Clone)]
struct BySize;

impl<T> Weighter<Key, Arc<Slot<T>>> for BySize {
    fn weight(&self, key: &Key, _: &Arc<Slot<T>>) -> u64 {
        (size_of::<(Key, Slot<T>)>() + key.session.as_ref().map_or(0, HeaderValue::len)) as u64
    }
}

impl<T: Shared> Weighter<Digest, Arc<T>> for BySize {
    fn weight(&self, _: &Digest, value: &Arc<T>) -> u64 {
        (size_of::<(Digest, T)>() + value.heap_size()) as u64
    }
}
