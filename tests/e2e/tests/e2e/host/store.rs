//! Which store a gateway gets, and that it costs nothing until it is used.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;
use std::time::Duration;

use fairlead_store::{Condition, Key, Record, Store, StoreError};
use fairlead_testkit::{Door, DynamoDb, Era, Provider, Setup, token};
use futures_util::future::join_all;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::time::Instant;

use crate::in_process::InProcess;

const NO_STATE_KEY: &str = "auth: {tokens: [{token: 'env:TOKEN_ALICE', user: alice}]}";

#[derive(Serialize, Deserialize)]
struct Mark;

impl Record for Mark {
    const VERSION: u16 = 1;
}

fn soon() -> Instant {
    Instant::now() + Duration::from_mins(1)
}

async fn store(gateway: &InProcess) -> Store {
    gateway.service.services(soon()).await.unwrap().store.clone().unwrap()
}

async fn mark(gateway: &InProcess, item: &str) -> Result<(), StoreError> {
    store(gateway).await.put(&Key::new(["marks"], item), &Mark, Condition::Any, None, soon()).await.map(drop)
}

async fn marks(gateway: &InProcess) -> usize {
    store(gateway).await.list::<Mark>(&Key::new(["marks"], ""), soon()).await.unwrap().len()
}

/// The files that gateways have made, each of which must be its owner's alone.
fn made(setup: &Setup) -> Vec<String> {
    let mut names = Vec::new();
    for file in fs::read_dir(setup.path("")).unwrap().map(Result::unwrap) {
        let name = file.file_name().into_string().unwrap();
        if !["ca.pem", "fairlead.yaml"].contains(&&*name) {
            assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600, "{name}");
            names.push(name);
        }
    }
    names.sort();
    names
}

#[tokio::test]
async fn a_plain_serve_keeps_a_session_and_makes_no_file() {
    let docs = Provider::legacy().sessions().tools(["echo"]).start();
    let file = format!("{NO_STATE_KEY}\nproviders: [{{name: docs, url: '{}'}}]", docs.url());
    let setup = Setup::exact(file).user("alice");
    let gateway = setup.serve().await;
    let client = gateway.client(Era::Legacy).connect().await;
    assert_eq!(client.call("docs__echo", json!({})).await.text(), "echo({})");
    assert!(made(&setup).is_empty());
}

#[tokio::test]
async fn gateways_that_race_to_make_the_default_file_agree_on_its_key() {
    let setup = Setup::new("");
    let gateways = join_all((0..4).map(|_| InProcess::start(&setup))).await;
    assert!(!store(&gateways[0]).await.is_shared());
    assert!(made(&setup).is_empty());

    join_all(
        gateways
            .iter()
            .zip(["a", "b", "c", "d"])
            .map(async |(gateway, item)| mark(gateway, item).await.unwrap()),
    )
    .await;
    assert_eq!(marks(&InProcess::start(&setup).await).await, 4);
    assert_eq!(made(&setup), ["fairlead.db", "fairlead.db-shm", "fairlead.db-wal", "fairlead.db.keys"]);
}

#[tokio::test]
async fn processes_that_share_a_file_share_a_state_key() {
    let docs = Provider::legacy().sessions().tools(["echo"]).start();
    let file = format!("{NO_STATE_KEY}\nproviders: [{{name: docs, url: '{}'}}]", docs.url());
    let setup = Setup::exact(file).user("alice").with_sqlite();
    let (first, second) = tokio::join!(setup.serve(), setup.serve());
    let client = first.client(Era::Legacy).connect().await;
    assert_eq!(client.via(&second).call("docs__echo", json!({})).await.text(), "echo({})");
    assert!(made(&setup).contains(&"store.db.state-key".into()));
}

#[tokio::test]
async fn a_configured_ring_is_used_and_no_other_is_made() {
    let setup = Setup::new("store: {file: ours.db, keys: 'env:RING'}").env("FAIRLEAD_STORE_TABLE", "unused");
    let refused = mark(&InProcess::start(&setup).await, "a").await.unwrap_err();
    assert_eq!(refused.to_string(), "the store is unavailable: its key ring: env:RING is not set");

    let gateway = InProcess::start(&setup.clone().env("RING", token("ring"))).await;
    assert!(store(&gateway).await.is_shared());
    mark(&gateway, "a").await.unwrap();
    assert_eq!(made(&setup), ["ours.db", "ours.db-shm", "ours.db-wal"]);
}

#[tokio::test]
async fn the_ring_is_read_at_first_use_and_outlasts_a_rebuild() {
    let table = DynamoDb::start();
    let setup = Setup::new(
        "secrets_ttl_ms: 1000
state_key: secretsmanager:state
store: {keys: 'secretsmanager:ring'}",
    );
    let setup = setup.with_dynamodb(&table).secret("state", token("state")).secret("ring", token("ring"));
    let function = setup.start(Door::HttpApi).await;
    function.client(Era::Modern).request("tools/list", json!({})).await.result();
    let gateway = InProcess::start(&setup).await;
    assert_eq!((setup.secrets().reads("ring"), table.connections()), (0, 0));

    assert!(store(&gateway).await.is_shared());
    mark(&gateway, "a").await.unwrap();
    let before = gateway.service.services(soon()).await.unwrap();
    setup.secrets().put("state", token("rotated"));
    gateway.advance(Duration::from_secs(2)).await;
    assert!(!Arc::ptr_eq(&before, &gateway.service.services(soon()).await.unwrap()));
    assert_eq!((marks(&gateway).await, setup.secrets().reads("ring"), table.items().len()), (1, 1, 1));
}

#[tokio::test]
async fn a_function_refuses_a_store_that_it_could_not_use() {
    for (setup, cause) in [
        (Setup::new("store: {dynamodb: ours}"), "store.keys: a table needs a key ring"),
        (Setup::new("").env("FAIRLEAD_STORE_TABLE", "ours"), "store.keys: a table needs a key ring"),
        (Setup::new("").env("FAIRLEAD_STORE_TABLE", "a table"), "FAIRLEAD_STORE_TABLE: a table's name"),
        (Setup::new("").env("FAIRLEAD_STORE_KEYS", "hunter2"), "FAIRLEAD_STORE_KEYS: this takes a reference"),
        (Setup::new("").with_sqlite(), "store.file: a function's instances share no files"),
        (Setup::new("store: {dynamodb: ours, file: ours.db}"), "one table or one file"),
        (Setup::new("store: {dynamodb: ours, keys: hunter2}"), "this takes a reference"),
    ] {
        let output = setup.try_start(Door::HttpApi).await.err().unwrap();
        assert!(output.contains(cause) && !output.contains("hunter2"), "{output}");
    }
}
