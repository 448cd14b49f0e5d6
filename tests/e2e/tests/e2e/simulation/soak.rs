//! Memory and file descriptors over a long run.

use std::fs;

use fairlead_testkit::Door;

use super::judge::STATEFUL;
use super::lane::{Lane, Workload};
use super::world::{Deployment, Site, World};
use super::{DOORS, lanes, run};

/// Each test samples its instances this many times.
const SAMPLES: usize = 10;

/// The same conversations throughout, so no cache has anything to gain.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes: make soak"]
async fn calls_leave_nothing_behind() {
    let world = World::start(&DOORS, Deployment::WithStore).await;
    let mut lanes = lanes(&world);
    world.faults.set_percent(1);
    let workload = Workload { calls: 15_000, conversation_calls: u32::MAX, has_mishaps: false };
    let samples =
        sample(&world, "calls", workload.calls, async || drop(run(&mut lanes, workload).await)).await;
    assert_flat(&samples[1], &samples[SAMPLES - 1], 512);
}

/// `serve` with no store holds the most, since it also keeps in memory what the store would.
#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes: make soak"]
async fn conversations_fill_bounded_caches() {
    const STEP: usize = 12_000;
    let world = World::start(&[Door::Serve], Deployment::WithoutStore).await;
    let mut lane = Lane::new(&world, &world.sites[0], 0);
    let step = async || assert_eq!(lane.abandon_conversations(STEP).await.count(STATEFUL), STEP);
    let samples = sample(&world, "conversations", STEP, step).await;
    assert_flat(&samples[7], &samples[SAMPLES - 1], 1024);
}

/// What each instance uses after each `step`, which makes `size` more of `what`.
async fn sample(world: &World, what: &str, size: usize, mut step: impl AsyncFnMut()) -> Vec<Vec<Usage>> {
    let mut samples = Vec::new();
    for steps in 1..=SAMPLES {
        step().await;
        let sample: Vec<_> = world.sites.iter().map(Usage::of).collect();
        println!("{} {what}: {sample:?}", steps * size);
        samples.push(sample);
    }
    world.audit();
    samples
}

fn assert_flat(warm: &[Usage], last: &[Usage], slack_kib: usize) {
    for (warm, last) in warm.iter().zip(last) {
        // Connection pools grow and shrink with the calls in flight.
        let is_flat =
            last.resident_kib <= warm.resident_kib + slack_kib && last.descriptors <= warm.descriptors + 16;
        assert!(is_flat, "{:?} grew from {warm:?} to {last:?}", last.door);
    }
}

#[derive(Debug)]
struct Usage {
    door: Door,
    /// Without pages of the executable, which the kernel drops and reloads as it likes.
    resident_kib: usize,
    descriptors: usize,
}

impl Usage {
    fn of(site: &Site) -> Self {
        let process = site.gateway.process();
        assert_eq!(process.exit_status(), None, "an instance has ended");
        let status = fs::read_to_string(format!("/proc/{}/status", process.pid())).unwrap();
        let resident = status.split_once("RssAnon:").unwrap().1.split_whitespace().next().unwrap();
        let descriptors = fs::read_dir(format!("/proc/{}/fd", process.pid())).unwrap().count();
        Self { door: site.door, resident_kib: resident.parse().unwrap(), descriptors }
    }
}
