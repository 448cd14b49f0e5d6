//! One sequence of calls to one gateway, with each answer judged as it arrives.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fairlead_testkit::{Answer, Door, Process};
use futures_util::future::join_all;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use reqwest::RequestBuilder;
use serde_json::json;
use tokio::time::sleep;

use super::actor::{Actor, Current, Identity, Kind};
use super::judge::{HARPOON, SESSION_LOST, STATEFUL, STEADY, Write, is_unverified, judge_list};
use super::tally::Tally;
use super::world::{PRIVATE, Site, World};

pub(super) struct Lane<'a> {
    world: &'a World,
    site: &'a Site,
    actors: Vec<&'a Actor>,
    random: StdRng,
    /// Numbers the writes and conversations, uniquely across lanes.
    last_number: u64,
    tally: Tally,
}

#[derive(Clone, Copy)]
pub(super) struct Workload {
    pub(super) calls: usize,
    /// The mean life of a conversation, in calls.
    pub(super) conversation_calls: u32,
    /// Whether instances are frozen and killed, and providers lose their sessions and connections.
    pub(super) has_mishaps: bool,
}

const MOODY: &str = "moody__write";
pub(super) const TOOLS: [&str; 6] = [STEADY, STEADY, MOODY, STATEFUL, STATEFUL, HARPOON];
pub(super) const WARNED: &str = "warned";

impl<'a> Lane<'a> {
    pub(super) fn new(world: &'a World, site: &'a Site, number: u64) -> Self {
        if site.door != Door::Serve {
            site.gateway.function().wait_when_busy();
        }
        let last_number = (number + 1) << 32;
        let actors = world.actors.iter().collect();
        Self {
            world,
            site,
            actors,
            random: world.faults.random(last_number),
            last_number,
            tally: Tally::default(),
        }
    }

    pub(super) async fn run(&mut self, workload: Workload) -> Tally {
        for _ in 0..workload.calls {
            let actor = *self.actors.choose(&mut self.random).unwrap();
            let tool = *TOOLS.choose(&mut self.random).unwrap();
            match self.random.random_range(0..100) {
                0..2 => self.list(actor).await,
                _ if tool != STATEFUL => self.write(actor, tool).await,
                roll => self.write_with_state(actor, roll < 20).await,
            }
            if self.random.random_ratio(1, workload.conversation_calls) && actor.kind == Kind::Conversation {
                self.reconnect(actor, &mut *actor.current.lock().await).await;
            }
            if workload.has_mishaps {
                self.tempt_fate().await;
            }
        }
        std::mem::take(&mut self.tally)
    }

    /// Conversations that each leave all they can behind: a list, and a session that had to be replaced.
    pub(super) async fn abandon_conversations(&mut self, count: usize) -> Tally {
        let actor = *self.actors.iter().find(|actor| actor.kind == Kind::Conversation).unwrap();
        for _ in 0..count {
            self.reconnect(actor, &mut *actor.current.lock().await).await;
            self.world.lose_sessions();
            self.write_with_state(actor, false).await;
            self.list(actor).await;
        }
        std::mem::take(&mut self.tally)
    }

    /// Freezes the idle instance while its provider hangs up on it. Its next call must succeed.
    pub(super) async fn freeze(&mut self, duration: Duration) {
        let process = self.process();
        process.signal("STOP");
        sleep(duration).await;
        self.site.steady.close_connections().await;
        process.signal("CONT");
        self.tally.note("freezes");
        self.write(&self.world.actors[0], STEADY).await;
    }

    async fn tempt_fate(&mut self) {
        let is_lambda = self.site.door != Door::Serve;
        let pause = self.random.random_range(0..3000);
        match self.random.random_range(0..1000) {
            0..20 if is_lambda => self.freeze(Duration::from_micros(pause * 10)).await,
            20..30 if is_lambda => self.kill_during_a_write(Duration::from_micros(pause * 5)).await,
            30..36 => self.world.lose_sessions(),
            36..38 => self.world.stateful.close_connections().await,
            38..40 => self.world.moody.close_connections().await,
            _ => {}
        }
    }

    async fn kill_during_a_write(&mut self, delay: Duration) {
        let victim = *self.actors.choose(&mut self.random).unwrap();
        let tool = *[MOODY, STATEFUL].choose(&mut self.random).unwrap();
        let (mut current, process) = (victim.current.lock().await, self.process());
        let (_, request) = self.prepare(self.site, victim, &current.identity, tool);
        let kill = async {
            sleep(delay).await;
            process.kill();
        };
        drop(tokio::join!(Answer::try_to(request), kill));
        if tool == STATEFUL {
            current.belief.forget();
        }
        drop(current);
        self.tally.note("kills");

        // A replacement that cannot read its secrets reports an init error, and Lambda starts another.
        let actor = &self.world.actors[0];
        for _ in 0..20 {
            let (write, request) = self.prepare(self.site, actor, &actor.identity().await, STEADY);
            let answer = Answer::to(request).await;
            if answer.status == 200 {
                return assert_eq!(write.judge(&answer).0, STEADY);
            }
            assert!(answer.status == 502 && answer.body.contains("secretsmanager:keys"), "{answer:?}");
            self.tally.note("failed starts");
        }
        panic!("no replacement starts");
    }

    async fn list(&mut self, actor: &Actor) {
        let request = actor.identity().await.prepare(&self.site.gateway, "tools/list", json!({}));
        self.tally.note(judge_list(&Answer::to(request).await, &actor.user));
    }

    async fn write(&mut self, actor: &Actor, tool: &'static str) {
        let (write, request) = self.prepare(self.site, actor, &actor.identity().await, tool);
        let start = Instant::now();
        let (outcome, _) = write.judge(&Answer::to(request).await);
        if outcome == STEADY {
            self.tally.steady_latencies.push(start.elapsed());
        }
        self.tally.note(outcome);
    }

    /// With `is_raced`, a second call goes to `serve` at the same time, so that both may open or replace a session.
    async fn write_with_state(&mut self, actor: &Actor, is_raced: bool) {
        let (world, mut current) = (self.world, actor.current.lock().await);
        let rival = Some(&world.sites[0]).filter(|_| is_raced);
        let sites = [self.site].into_iter().chain(rival);
        let calls = sites.map(|site| self.prepare(site, actor, &current.identity, STATEFUL));
        let judged = calls.map(async |(write, request)| write.judge(&Answer::to(request).await));
        let (outcomes, replies): (Vec<_>, Vec<_>) = join_all(judged).await.into_iter().unzip();

        let owner = format!("{} ({:?}) at {:?}", current.identity.owner, actor.kind, self.site.door);
        assert_eq!(current.belief.update(&replies), Ok(()), "{owner}: {replies:?}");
        if replies.iter().any(|reply| reply.warned) {
            let can_keep_state = world.store.is_some() || actor.kind == Kind::Conversation;
            assert!(
                !can_keep_state || world.losses() > current.earlier_losses,
                "{owner}: a needless warning"
            );
            self.tally.note(WARNED);
        }
        if outcomes.contains(&SESSION_LOST) {
            assert!(world.store.is_none() && actor.kind == Kind::Conversation, "{owner}: a needless 404");
            self.reconnect(actor, &mut current).await;
        }
        for outcome in outcomes {
            self.tally.note(outcome);
        }
    }

    fn prepare<'u>(
        &mut self,
        site: &Site,
        actor: &'u Actor,
        identity: &Identity,
        tool: &'static str,
    ) -> (Write<'u>, RequestBuilder) {
        self.last_number += 1;
        let mut arguments = json!({"number": self.last_number, "owner": identity.owner, "note": PRIVATE});
        if tool == HARPOON {
            arguments = json!({"body": arguments});
        }
        let request =
            identity.prepare(&site.gateway, "tools/call", json!({"name": tool, "arguments": arguments}));
        (Write { user: &actor.user, tool, number: self.last_number }, request)
    }

    /// Begins a new conversation, and like most clients does not end the old one.
    async fn reconnect(&mut self, actor: &Actor, current: &mut Current) {
        let (mut client, losses) = (current.identity.client.via(&self.site.gateway), self.world.losses());
        let answer = client.initialize().await;
        if !is_unverified(&answer, &actor.user) {
            assert!(
                answer.result()["protocolVersion"].is_string() && client.session().is_some(),
                "{answer:?}"
            );
            self.last_number += 1;
            *current =
                Current::new(actor.kind, client, format!("{} {}", actor.user.name, self.last_number), losses);
            self.tally.note("conversations");
        }
    }

    fn process(&self) -> Arc<Process> {
        self.site.gateway.processes().pop().unwrap()
    }
}
