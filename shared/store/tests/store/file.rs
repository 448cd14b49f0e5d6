//! What only the SQLite backend does.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use fairlead_base::clock;
use fairlead_store::Condition::Absent;
use fairlead_store::Key;
use futures_util::future::join;
use rusqlite::Connection;

use crate::{MINUTE, RING, get, on_sqlite, put, ring};

fn key(item: &str) -> Key {
    Key::new(["notes"], item)
}

#[tokio::test]
async fn the_files_are_made_at_first_use_for_their_owner_alone() {
    let folder = tempfile::tempdir().unwrap();
    let modes = || -> Vec<_> {
        let files = fs::read_dir(&folder).unwrap();
        files.map(|file| file.unwrap().metadata().unwrap().permissions().mode() & 0o777).collect()
    };
    let store = on_sqlite(&folder, ring(RING));
    assert!(modes().is_empty());
    put(&store, &key("a"), "one", Absent).await.unwrap();
    assert_eq!(modes(), [0o600; 3]);
}

#[tokio::test]
async fn writes_remove_what_has_expired() {
    let folder = tempfile::tempdir().unwrap();
    let store = on_sqlite(&folder, ring(RING));
    for item in ["a", "b", "c"] {
        put(&store, &key(item), "brief", Absent).await.unwrap();
    }
    clock::advance(MINUTE * 2);
    put(&store, &key("d"), "new", Absent).await.unwrap();
    let file = Connection::open(folder.path().join("store.db")).unwrap();
    assert_eq!(file.query_row("SELECT count(*) FROM items", [], |row| row.get(0)), Ok(1));
}

#[tokio::test]
async fn waiting_for_another_writer_does_not_block_the_runtime() {
    let folder = tempfile::tempdir().unwrap();
    let store = on_sqlite(&folder, ring(RING));
    get(&store, &key("a")).await.unwrap();
    let other = Connection::open(folder.path().join("store.db")).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    // This test has one thread, so the lock is released only if the write leaves it free.
    let release = async {
        tokio::time::sleep(Duration::from_millis(50)).await;
        other.execute_batch("COMMIT").unwrap();
    };
    join(put(&store, &key("a"), "one", Absent), release).await.0.unwrap();
}

#[tokio::test]
async fn a_file_that_cannot_be_used_is_named_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("store.db");
    let store = on_sqlite(&folder, ring(RING));
    let error = async || put(&store, &key("a"), "one", Absent).await.unwrap_err().to_string();

    fs::write(&path, "something else").unwrap();
    assert_eq!(
        error().await,
        format!("the store is unavailable: {}: file is not a database", path.display())
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), "something else");

    fs::remove_file(&path).unwrap();
    Connection::open(&path).unwrap().pragma_update(None, "user_version", 2).unwrap();
    assert!(error().await.ends_with("it was written by a newer release"));
}
