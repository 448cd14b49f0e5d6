//! The ways in which a peer is slow or misbehaves.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fairlead_testkit::{Reply, StoreFault};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

type Fault = (&'static str, fn(&mut StdRng) -> Reply);

const START: &str = r#"{"jsonrpc":"2.0","id":1,"result":{"content":["#;

const FAULTS: [Fault; 9] = [
    ("hang", |_| Reply::never()),
    ("drip", |_| Reply::json("").drip(START, Duration::from_millis(50)).hang()),
    ("reset", |_| Reply::dropped()),
    ("cut", |_| Reply::json(START).cut()),
    ("noise", |random| Reply::json("").body(random.random::<[u8; 32]>().to_vec())),
    ("false gzip", |_| Reply::json(START).header("content-encoding", "gzip")),
    ("broken stream", |_| Reply::sse().chunk(": hello\n\n").event(START)),
    ("wrong shape", |_| Reply::json("[null]")),
    ("error page", |_| Reply::bytes("text/html", "<h1>Bad gateway</h1>").status(502)),
];

const STORE_FAULTS: [(&str, StoreFault); 6] = [
    ("store throttles", StoreFault::Throttle),
    ("store fails", StoreFault::Fail),
    ("store fails after running", StoreFault::FailAfterRunning),
    ("store loses its reply", StoreFault::LoseReply),
    ("store hangs", StoreFault::Hang),
    ("store is slow", StoreFault::Delay(Duration::from_millis(100))),
];

#[derive(Default)]
pub(super) struct Faults {
    seed: u64,
    percent: AtomicU32,
    is_slow: AtomicBool,
    unnumbered: AtomicU64,
    dealt: Mutex<BTreeMap<&'static str, usize>>,
}

impl Faults {
    pub(super) fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    /// A generator for one purpose, which depends only on the seed.
    pub(super) fn random(&self, purpose: u64) -> StdRng {
        StdRng::seed_from_u64(self.seed.rotate_right(12) ^ purpose)
    }

    pub(super) fn set_percent(&self, percent: u32) {
        self.percent.store(percent, Relaxed);
    }

    /// From now on providers and the store take time to answer.
    pub(super) fn add_latency(&self) {
        self.is_slow.store(true, Relaxed);
    }

    /// Most answers take a few milliseconds, and one in twenty takes ten times as long.
    pub(super) fn latency(&self) -> Duration {
        if !self.is_slow.load(Relaxed) {
            return Duration::ZERO;
        }
        let mut random = self.random(self.next_number());
        let usual = Duration::from_micros(random.random_range(1000..8000));
        if random.random_ratio(1, 20) { usual * 10 } else { usual }
    }

    /// The fault, if any, that the call with this number meets.
    pub(super) fn for_call(&self, number: u64) -> Option<Reply> {
        let mut random = self.random(number);
        self.deal(&FAULTS, &mut random).map(|fault| fault(&mut random))
    }

    /// For a request that the gateway makes of its own accord.
    pub(super) fn next(&self) -> Option<Reply> {
        self.for_call(self.next_number())
    }

    /// Picks what each request to the store meets. One fault in four lasts, so that retries do not hide them all.
    pub(super) fn store_script(self: Arc<Self>) -> impl FnMut(&str) -> Option<StoreFault> + Send {
        let mut lasting = Vec::new();
        move |_| {
            let mut random = self.random(self.next_number());
            let fault = lasting.pop().or_else(|| {
                let fault = self.deal(&STORE_FAULTS, &mut random)?;
                if fault != StoreFault::Hang && random.random_ratio(1, 4) {
                    lasting = vec![fault; 8];
                }
                Some(fault)
            });
            fault.or_else(|| Some(StoreFault::Delay(self.latency())))
        }
    }

    pub(super) fn dealt(&self) -> BTreeMap<&'static str, usize> {
        self.dealt.lock().unwrap().clone()
    }

    fn deal<T: Copy>(&self, faults: &[(&'static str, T)], random: &mut StdRng) -> Option<T> {
        random.random_ratio(self.percent.load(Relaxed), 100).then(|| {
            let (name, fault) = *faults.choose(random).unwrap();
            *self.dealt.lock().unwrap().entry(name).or_default() += 1;
            fault
        })
    }

    /// Counts down, away from the numbers of calls.
    fn next_number(&self) -> u64 {
        !self.unnumbered.fetch_add(1, Relaxed)
    }
}
