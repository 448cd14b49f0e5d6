//! The gateways' peers, and what they can testify to afterwards.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fairlead_testkit::{
    Door, DynamoDb, Gateway, Issuer, Mock, MockProvider, Provider, Reply, Request, Setup, token,
};
use serde_json::{Value, json};

use super::actor::{Actor, User};
use super::faults::Faults;

/// Every secret and every argument holds this, and no log may.
pub(super) const PRIVATE: &str = "private-0123456789abcdef0123456789abcdef";

/// A provider lists one on each page.
pub(super) const PROVIDER_TOOLS: [&str; 3] = ["first", "second", "write"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Deployment {
    WithStore,
    WithoutStore,
}

pub(super) struct World {
    pub(super) faults: Arc<Faults>,
    pub(super) sites: Vec<Site>,
    pub(super) actors: Vec<Actor>,
    pub(super) store: Option<DynamoDb>,
    pub(super) stateful: MockProvider,
    pub(super) moody: MockProvider,
    /// How often `stateful` has forgotten its sessions.
    losses: AtomicUsize,
    ledger: Arc<Mutex<Ledger>>,
    _peers: (Mock, Issuer),
}

/// A gateway. It has a healthy provider to itself, whose connections can be closed while it is idle.
pub(super) struct Site {
    pub(super) door: Door,
    pub(super) gateway: Gateway,
    pub(super) steady: MockProvider,
}

/// Mocks only take notes: a panic in one would look like another fault.
#[derive(Default)]
struct Ledger {
    written: HashSet<u64>,
    session_owners: HashMap<String, Value>,
    violations: Vec<String>,
}

impl World {
    pub(super) async fn start(doors: &[Door], deployment: Deployment) -> Self {
        let seed = std::env::var("SEED").map_or(1, |seed| seed.parse().unwrap());
        println!("{deployment:?}: SEED={seed}");
        let (faults, ledger) = (Arc::new(Faults::new(seed)), Arc::<Mutex<Ledger>>::default());
        let pace = faults.clone();
        let provider = |script: Provider, faults: Arc<Faults>| {
            let (ledger, other_faults, pace) = (ledger.clone(), faults.clone(), pace.clone());
            let provider = script
                .latency(move || pace.latency())
                .on("tools/call", move |request| {
                    let arguments = &request.params()["arguments"];
                    write(&ledger, &faults, request, arguments)
                        .unwrap_or_else(|| request.text_result(receipt(request, arguments)))
                })
                .hook(move |_| other_faults.next())
                .hook(list_for_bearer)
                .start_tls();
            provider.stop_recording();
            provider
        };
        let moody = provider(Provider::modern(), faults.clone());
        let stateful = provider(Provider::legacy().sessions().sse(), faults.clone());
        let api = Mock::https({
            let (ledger, faults) = (ledger.clone(), faults.clone());
            move |request| {
                let arguments = &request.json();
                write(&ledger, &faults, request, arguments)
                    .unwrap_or_else(|| Reply::text(receipt(request, arguments)))
                    .after(faults.latency())
            }
        });
        let issuer = Issuer::start();
        // `lambda_runtime` leaks each distinct trace id, and a function restarts once that adds up.
        // Both would hide a leak of the gateway's own.
        let mut setup = setup(&moody, &stateful, &api, &issuer)
            .env("_X_AMZN_TRACE_ID", "Root=1-6b000000-000000000000000000000001")
            .env("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", 10_240);
        api.stop_recording();
        for peer in [&*issuer, setup.secrets()] {
            let faults = faults.clone();
            peer.intercept(move |_| faults.next());
        }

        let store = (deployment == Deployment::WithStore).then(DynamoDb::start);
        if let Some(store) = &store {
            store.stop_recording();
            store.script(faults.clone().store_script());
            setup = setup.with_dynamodb(store);
        }

        let mut sites = Vec::new();
        for &door in doors {
            let steady = provider(Provider::modern(), Arc::default());
            let gateway = setup.clone().env("STEADY_URL", steady.url()).start(door).await;
            sites.push(Site { door, gateway, steady });
        }
        let mut actors = Vec::new();
        for (name, signs_in) in [("alice", false), ("bob", false), ("carol", true), ("dave", true)] {
            let claims = json!({"sub": name, "aud": "gateway", "groups": ["staff"]});
            let bearer = if signs_in { issuer.token(claims) } else { token(name) };
            let user = User { name, bearer, signs_in };
            actors.extend(Actor::all_of(&user, &sites[0].gateway).await);
        }
        Self {
            faults,
            sites,
            actors,
            store,
            stateful,
            moody,
            losses: 0.into(),
            ledger,
            _peers: (api, issuer),
        }
    }

    /// The stateful provider forgets every session, as in a restart.
    pub(super) fn lose_sessions(&self) {
        self.losses.fetch_add(1, SeqCst);
        self.stateful.forget_sessions();
    }

    pub(super) fn losses(&self) -> usize {
        self.losses.load(SeqCst)
    }

    pub(super) fn audit(&self) {
        assert_eq!(self.ledger.lock().unwrap().violations, [""; 0]);
    }

    pub(super) fn audit_logs(&self) {
        for site in &self.sites {
            let output = site.gateway.output();
            assert!(output.contains("steady"), "{:?} logs no calls", site.door);
            for forbidden in self.actors.iter().map(|actor| &*actor.user.bearer).chain([PRIVATE, "panicked"])
            {
                assert_eq!(output.lines().find(|line| line.contains(forbidden)), None);
            }
        }
    }
}

fn setup(moody: &MockProvider, stateful: &MockProvider, api: &Mock, issuer: &Issuer) -> Setup {
    let (moody, stateful, api, issuer) = (moody.url(), stateful.url(), api.url(), issuer.url());
    let common = "auth: {type: caller}, headers: {X-Key: 'secretsmanager:keys#provider'}";
    let hasty = "timeout_ms: 300, discovery_timeout_ms: 1000";
    Setup::new(format!(
        "
        state_key: 'secretsmanager:keys#state'
        secrets_ttl_ms: 2000
        discovery_cache_ttl_ms: 2000
        auth:
          tokens: [{{token: 'env:TOKEN_ALICE', user: alice}}, {{token: 'env:TOKEN_BOB', user: bob}}]
          oidc: [{{name: corp, issuer: '{issuer}', audience: gateway}}]
        server: {{members: [alice, bob, 'group:corp/staff']}}
        providers:
          - {{name: steady, url: 'env:STEADY_URL', {common}}}
          - {{name: moody, url: '{moody}', {common}, {hasty}}}
          - {{name: stateful, url: '{stateful}', {common}, {hasty}}}
        harpoon:
          apis: {{api: {{origin: '{api}', {common}}}}}
          targets:
            - label: write
              template: {{version: 2, api: api, method: POST, path_template: /, body: {{schema: {{}}}}, timeout_ms: 300}}
        "
    ))
    .secret("keys", json!({"state": format!("state-{PRIVATE}"), "provider": format!("provider-{PRIVATE}")}))
    // The front door answers for a function that is still silent by then.
    .function_timeout(Duration::from_secs(20))
}

/// Performs a write, and then returns the fault that spoils its answer.
fn write(ledger: &Mutex<Ledger>, faults: &Faults, request: &Request, arguments: &Value) -> Option<Reply> {
    let number = arguments["number"].as_u64().unwrap_or_default();
    let ledger = &mut *ledger.lock().unwrap();
    if !ledger.written.insert(number) {
        ledger.violations.push(format!("write {number} ran twice"));
    }
    if let Some(session) = request.header("mcp-session-id") {
        let owner = ledger.session_owners.entry(session.into()).or_insert_with(|| arguments["owner"].clone());
        if *owner != arguments["owner"] {
            ledger.violations.push(format!("{} used {session} of {owner}", arguments["owner"]));
        }
    }
    faults.for_call(number)
}

/// Says which write ran, for whom, and in which session, if any.
fn receipt(request: &Request, arguments: &Value) -> String {
    let session = request.header("mcp-session-id").map(|id| format!(" in {id}")).unwrap_or_default();
    format!("{} for {}{session}", arguments["number"], request.bearer().unwrap_or_default())
}

/// Each caller's list is its own, so one that is served to another shows.
fn list_for_bearer(request: &Request) -> Option<Reply> {
    (request.rpc_method() == "tools/list").then(|| {
        let page: usize = request.params()["cursor"].as_str().map_or(0, |cursor| cursor.parse().unwrap());
        let tool = json!({"name": PROVIDER_TOOLS[page], "description": request.bearer(), "inputSchema": {"type": "object"}});
        let mut result = json!({"tools": [tool]});
        if page + 1 < PROVIDER_TOOLS.len() {
            result["nextCursor"] = (page + 1).to_string().into();
        }
        request.result(result)
    })
}
