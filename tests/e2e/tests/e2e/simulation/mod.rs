//! One seeded workload dealt to several real instances while everything around them fails.
//!
//! The seed fixes each lane's calls, freezes and kills, and the fault that each call meets. How the
//! lanes interleave is up to the scheduler. Set `SEED` to try another.

mod actor;
mod faults;
mod judge;
mod lane;
mod model;
mod soak;
mod tally;
mod world;

use std::time::Duration;

use fairlead_testkit::{Door, StoreFault};
use futures_util::future::join_all;

use self::judge::{SESSION_LOST, STORE_DOWN};
use self::lane::{Lane, TOOLS, WARNED, Workload};
use self::tally::Tally;
use self::world::{Deployment, World};

const DOORS: [Door; 4] = [Door::Serve, Door::HttpApi, Door::RestApiStreaming, Door::FunctionUrl];

/// `serve` takes several calls at once. A Lambda instance takes one.
const SERVE_LANES: usize = 3;

#[tokio::test(flavor = "multi_thread")]
async fn short() {
    simulate_both(1_000).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "takes minutes: make simulate"]
async fn long() {
    simulate_both(50_000).await;
}

/// At the same time, since each spends most of its time waiting.
async fn simulate_both(calls: usize) {
    tokio::join!(simulate(Deployment::WithStore, calls), simulate(Deployment::WithoutStore, calls));
}

async fn simulate(deployment: Deployment, calls: usize) {
    let world = World::start(&DOORS, deployment).await;
    world.faults.add_latency();
    let mut lanes = lanes(&world);
    let steady = Workload { calls: calls / 5, conversation_calls: 30, has_mishaps: false };
    let calm = run(&mut lanes, steady).await;
    assert_eq!(calm.count("failed"), 0, "{calm}");
    world.audit();

    world.faults.set_percent(15);
    let storm = run(&mut lanes, Workload { calls, has_mishaps: true, ..steady }).await;
    println!(
        "{deployment:?}\nwithout faults: {calm}\nwith faults: {storm}\nfaults dealt: {:?}",
        world.faults.dealt()
    );
    for what in TOOLS.iter().chain(&["failed", "timed out", "freezes", "kills", WARNED]) {
        assert_ne!(storm.count(what), 0, "{what}");
    }

    world.faults.set_percent(0);
    if let Some(store) = &world.store {
        store.script(|_| Some(StoreFault::Throttle));
        let outage = run(&mut lanes, Workload { calls: 120, conversation_calls: 1, ..steady }).await;
        assert_ne!(outage.count(STORE_DOWN), 0, "{outage}");
        store.recover();
    } else {
        assert_ne!(storm.count(SESSION_LOST), 0, "{storm}");
    }
    // Longer than the gateway keeps an idle connection.
    join_all(lanes.iter_mut().skip(SERVE_LANES).map(|lane| lane.freeze(Duration::from_secs(6)))).await;
    world.audit();
    world.audit_logs();
}

fn lanes(world: &World) -> Vec<Lane<'_>> {
    let sites = std::iter::repeat_n(&world.sites[0], SERVE_LANES).chain(&world.sites[1..]);
    sites.zip(0..).map(|(site, number)| Lane::new(world, site, number)).collect()
}

/// The lanes share the workload's calls.
async fn run(lanes: &mut [Lane<'_>], workload: Workload) -> Tally {
    let each = Workload { calls: workload.calls.div_ceil(lanes.len()), ..workload };
    join_all(lanes.iter_mut().map(|lane| lane.run(each))).await.into_iter().sum()
}
