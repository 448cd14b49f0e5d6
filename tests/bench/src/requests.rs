//! CPU time per request, under `serve` and on Lambda. Each round of a subject is followed by its yardstick's.

use std::time::Duration;

use anyhow::{Context, Result};
use fairlead_testkit::{Door, Gateway, Issuer, Setup};

use crate::Bench;
use crate::load::{Round, Warm, Wrk, check, peak_memory_kib};
use crate::nginx::Nginx;
use crate::probe::Probe;
use crate::table::{Table, median, ratio, size, time};
use crate::workloads::{self, Ask, DONE, Peers, Workload};

pub(crate) async fn measure(bench: &Bench) -> Result<Vec<Table>> {
    let mut served =
        Table::new("Under `serve`", &["CPU", "nginx", "Ratio", "Upstream requests", "Peak memory"]);
    let mut invoked = Table::new(
        "On Lambda",
        &["Buffered", "To the bare echo", "Streamed", "To the bare echo", "Peak memory"],
    );
    let mut echoes = Table::new("The bare function", &["Buffered", "Streamed"]);
    let peers = Peers { upstream: &bench.upstream, issuer: Issuer::start() };

    for workload in workloads::all() {
        let Workload { name, work, ask, .. } = workload;
        let on_serve = !matches!(ask, Ask::Iam) && bench.wants(&format!("serve/{name}"));
        let on_lambda = workload.runs_on_lambda && bench.wants(&format!("lambda/{name}"));
        if !on_serve && !on_lambda {
            continue;
        }
        let setup = (workload.config)(&peers).setup();
        let gateway = setup.serve().await;
        let probes = ask.probes(&gateway, &peers.issuer).await?;
        if on_serve {
            served.row(name, work, serve(bench, &workload, &gateway, &probes).await.context(name)?);
        }
        drop(gateway);
        if on_lambda {
            let buffered = lambda(bench, &workload, &setup, &probes, Door::HttpApi).await.context(name)?;
            let streamed =
                lambda(bench, &workload, &setup, &probes, Door::FunctionUrlStreaming).await.context(name)?;
            let cells = [buffered.cells(), streamed.cells()].concat();
            invoked.row(
                name,
                work,
                cells.into_iter().chain([size(buffered.peak_kib.max(streamed.peak_kib))]),
            );
            if name == "call" {
                echoes.row(
                    "echo",
                    "The small call's request, sent back",
                    [time(buffered.echo), time(streamed.echo)],
                );
            }
        }
    }
    Ok(vec![served, invoked, echoes])
}

async fn serve(
    bench: &Bench,
    workload: &Workload,
    gateway: &Gateway,
    probes: &[Probe],
) -> Result<[String; 5]> {
    let client = fairlead_testkit::http_client();
    let ask = async |probe: &Probe| {
        let reply = probe.send(&client, gateway.url()).await?.body;
        check(&reply, workload.expected).map(|()| reply.len())
    };
    let mut reply_bytes = 0;
    for probe in probes {
        reply_bytes = ask(probe).await?;
    }
    let (process, wrk) = (gateway.process(), Wrk::new(gateway.url(), probes, reply_bytes)?);
    let mut yardstick = None;
    if let Some(relayed) = workload.relayed {
        let nginx = Nginx::start(&bench.upstream).await?;
        yardstick = Some((Wrk::new(&nginx.url, &[relayed.probe(&nginx.url)?], reply_bytes)?, nginx));
    }

    let (mut own, mut relayed, mut upstream_requests) = (Vec::new(), Vec::new(), 0);
    for _ in 0..bench.args.rounds {
        let before = bench.upstream.requests();
        own.push(wrk.round(&process).await?);
        upstream_requests += bench.upstream.requests() - before;
        if let Some((wrk, nginx)) = &yardstick {
            relayed.push(wrk.round(&nginx.process).await?);
        }
    }
    ask(&probes[0]).await?;

    let requests: u32 = own.iter().map(|round| round.requests).sum();
    let (cpu, nginx) = (typical(&own), yardstick.map(|_| typical(&relayed)));
    Ok([
        time(cpu),
        nginx.map(time).unwrap_or_default(),
        nginx.map(|nginx| ratio(cpu, nginx)).unwrap_or_default(),
        format!("{:.1}", f64::from(upstream_requests) / f64::from(requests)),
        size(peak_memory_kib(&process)?),
    ])
}

struct Invoked {
    cpu: Duration,
    /// The bare function's time to send the same request back.
    echo: Duration,
    /// The echo is a yardstick only where the work is as small as a small call's.
    is_small: bool,
    peak_kib: u32,
}

impl Invoked {
    fn cells(&self) -> [String; 2] {
        [time(self.cpu), if self.is_small { ratio(self.cpu, self.echo) } else { String::new() }]
    }
}

async fn lambda(
    bench: &Bench,
    workload: &Workload,
    setup: &Setup,
    probes: &[Probe],
    door: Door,
) -> Result<Invoked> {
    let binary =
        if matches!(workload.ask, Ask::Harpoon(..)) { "fairlead-harpoon" } else { "fairlead-aggregate" };
    let mut function = Warm::start(setup, binary, door, probes);
    let mut bare = Warm::start(setup, "bare-function", door, probes);
    bare.check("jsonrpc").await?;
    for _ in probes {
        function.check(workload.expected).await?;
    }
    let (mut own, mut echoes) = (Vec::new(), Vec::new());
    for _ in 0..bench.args.rounds {
        own.push(function.round().await?);
        echoes.push(bare.round().await?);
    }
    function.check(workload.expected).await?;
    Ok(Invoked {
        cpu: typical(&own),
        echo: typical(&echoes),
        is_small: workload.expected == DONE,
        peak_kib: peak_memory_kib(function.instance.process())?,
    })
}

fn typical(rounds: &[Round]) -> Duration {
    median(rounds.iter().map(|round| round.cpu_each))
}
