//! What the database's reader and writer can and cannot do, and how keys and versions change.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use fairlead_base::{KeySource, clock};
use fairlead_store::Condition::{Absent, Any};
use fairlead_store::StoreError::{NewerVersion, Unavailable, Unreadable};
use fairlead_store::{Key, Record, parse_ring};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{MINUTE, Note, RING, get, mocked, on_dynamodb, put, ring, soon};

#[tokio::test]
async fn a_value_is_hidden_and_opens_only_as_it_was_written() {
    let (store, table, key) = mocked();
    let elsewhere = Key::new(["person", "bob"], "note");
    put(&store, &key, "hunter2", Absent).await.unwrap();
    let item = table.items().remove(0);
    let sealed = BASE64_STANDARD.decode(item["sealed"]["B"].as_str().unwrap()).unwrap();
    assert!(!String::from_utf8_lossy(&sealed).contains("hunter2") && !item.to_string().contains("alice"));

    put(&store, &elsewhere, "other", Absent).await.unwrap();
    let other = table.items().into_iter().find(|other| *other != item).unwrap();
    let edits = [
        ("pk", other["pk"].clone(), &elsewhere),
        ("sk", json!({"S": "r/moved"}), &key.with_item("moved")),
        ("revision", other["revision"].clone(), &key),
        ("expires_at", json!({"N": "99999999999"}), &key),
    ];
    for (attribute, value, key) in edits {
        let mut changed = item.clone();
        changed[attribute] = value;
        table.insert(changed);
        assert!(matches!(get(&store, key).await, Err(Unreadable(_))), "{attribute}");
    }
}

#[tokio::test]
async fn an_older_version_is_upgraded_and_a_newer_one_is_an_error() {
    #[derive(Serialize, Deserialize)]
    struct Lines(Vec<String>);

    impl Record for Lines {
        const VERSION: u16 = 2;

        fn upgrade(_: u16, json: &[u8]) -> serde_json::Result<Self> {
            serde_json::from_slice(json).map(|Note(line)| Self(vec![line]))
        }
    }

    #[derive(Debug, Serialize, Deserialize)]
    struct Count(u8);

    impl Record for Count {
        const VERSION: u16 = 1;
    }

    let (store, _table, key) = mocked();
    put(&store, &key, "hunter2", Absent).await.unwrap();
    let misread = store.get::<Count>(&key, soon()).await.unwrap_err();
    assert_eq!(misread.to_string(), "a stored item cannot be read: it is not of the expected shape");

    let lines = store.get::<Lines>(&key, soon()).await.unwrap().unwrap().value;
    assert_eq!(lines.0, ["hunter2"]);
    store.put(&key, &lines, Any, None, soon()).await.unwrap();
    assert_eq!(get(&store, &key).await, Err(NewerVersion { stored: 2, supported: 1 }));
    assert_eq!(store.list::<Note>(&key, soon()).await, Err(NewerVersion { stored: 2, supported: 1 }));
}

#[tokio::test]
async fn instances_on_either_side_of_a_new_key_read_each_other() {
    let (stale, table, key) = mocked();
    let secret = Arc::new(Mutex::new(RING.to_owned()));
    let shared = Arc::clone(&secret);
    let source: KeySource = Arc::new(move || ring(&shared.lock())());
    let [writer, reader] = [(); 2].map(|()| on_dynamodb(table.url(), Arc::clone(&source)));
    let old = key.with_item("old");
    reader.put(&old, &Note("old".into()), Absent, None, soon()).await.unwrap();
    get(&writer, &old).await.unwrap();

    for n in 0..3 {
        secret.lock().extend(["\n", &n.to_string().repeat(32)]);
        clock::advance(MINUTE * 5);
        put(&writer, &key, "new", Any).await.unwrap();
        assert_eq!(get(&reader, &key).await.unwrap().unwrap(), "new");
        assert_eq!(get(&writer, &old).await.unwrap().unwrap(), "old");
    }
    assert!(get(&stale, &key).await.unwrap_err().to_string().ends_with("a key that is not in the key ring"));
}

#[tokio::test]
async fn nothing_is_written_without_a_sound_ring() {
    let (_, table, key) = mocked();
    for text in [" \n".to_owned(), format!("{RING}\nshort")] {
        let rule = parse_ring(&text).unwrap_err();
        let written = put(&on_dynamodb(table.url(), ring(&text)), &key, "one", Any).await;
        assert_eq!(written, Err(Unavailable(format!("its key ring: {rule}"))));
    }
    assert_eq!(table.connections(), 0);
}
