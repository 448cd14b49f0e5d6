//! What an earlier release stored must still open. Add samples to `tests/stored`; never change one.

use fairlead_store::{Key, Store};
use fairlead_testkit::DynamoDb;
use rusqlite::Connection;

use crate::{MINUTE, Note, on_dynamodb, on_sqlite, ring, soon};

const RING: &str = include_str!("../stored/1.keys");

/// The two values were sealed with different keys. What expires does so in 2127.
async fn assert_opens(store: Store) {
    let alice = Key::new(["person", "alice"], "");
    let listed = store.list::<Note>(&alice, soon()).await.unwrap();
    let values: Vec<_> = listed.iter().map(|(key, stored)| (key.item(), stored.value.0.as_str())).collect();
    assert_eq!(values, [("note/expiring", "second key"), ("note/lasting", "first key")]);
    assert_eq!(store.add(&alice.with_item("calls"), 1, MINUTE, soon()).await, Ok(42));
}

#[tokio::test]
async fn an_sqlite_file_opens() {
    let folder = tempfile::tempdir().unwrap();
    let file = Connection::open(folder.path().join("store.db")).unwrap();
    file.execute_batch(include_str!("../stored/1.sql")).unwrap();
    assert_opens(on_sqlite(&folder, ring(RING))).await;
}

#[tokio::test]
async fn dynamodb_items_open() {
    let table = DynamoDb::start();
    for line in include_str!("../stored/1.jsonl").lines() {
        table.insert(serde_json::from_str(line).unwrap());
    }
    assert_opens(on_dynamodb(table.url(), ring(RING))).await;
}
