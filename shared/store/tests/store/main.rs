//! The store on its real backends.

#![expect(clippy::unwrap_used, reason = "a fixture that cannot work should fail its test")]

mod contract;
mod faults;
mod file;
mod sealing;
mod stored;

use std::sync::Arc;
use std::time::Duration;

use fairlead_aws::Variables;
use fairlead_base::KeySource;
use fairlead_outbound::Outbound;
use fairlead_store::{Condition, Key, Record, Revision, Sharing, Store, StoreError, parse_ring};
use fairlead_store_dynamodb::DynamoDb;
use serde::{Deserialize, Serialize};
use tokio::time::Instant;

const RING: &str = "first-key-0123456789abcdef0123456789abcdef";
const MINUTE: Duration = Duration::from_mins(1);

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Note(String);

impl Record for Note {
    const VERSION: u16 = 1;
}

fn ring(text: &str) -> KeySource {
    let keys = parse_ring(text);
    Arc::new(move || Box::pin(std::future::ready(keys.clone())))
}

fn on_dynamodb(url: &str, ring: KeySource) -> Store {
    on_table(url, fairlead_testkit::DynamoDb::TABLE, ring)
}

fn on_table(url: &str, table: &str, ring: KeySource) -> Store {
    let url = url.to_owned();
    let variables = Variables::new(move |name| match name {
        "AWS_ENDPOINT_URL_DYNAMODB" => Some(url.clone()),
        "AWS_REGION" => Some("us-east-1".into()),
        "AWS_ACCESS_KEY_ID" | "AWS_SECRET_ACCESS_KEY" => Some("testing".into()),
        _ => None,
    });
    let backend = DynamoDb::new(table, variables, &Outbound::default());
    Store::new(backend, ring, Sharing::Shared)
}

fn on_sqlite(folder: &tempfile::TempDir, ring: KeySource) -> Store {
    fairlead_store_sqlite::store(folder.path().join("store.db"), ring, Sharing::Shared)
}

/// A store on a mock table of its own.
fn mocked() -> (Store, fairlead_testkit::DynamoDb, Key) {
    let table = fairlead_testkit::DynamoDb::start();
    (on_dynamodb(table.url(), ring(RING)), table, Key::new(["person", "alice"], "note"))
}

fn soon() -> Instant {
    Instant::now() + MINUTE
}

async fn put(store: &Store, key: &Key, text: &str, condition: Condition) -> Result<Revision, StoreError> {
    store.put(key, &Note(text.into()), condition, Some(MINUTE), soon()).await
}

async fn get(store: &Store, key: &Key) -> Result<Option<String>, StoreError> {
    Ok(store.get::<Note>(key, soon()).await?.map(|stored| stored.value.0))
}
