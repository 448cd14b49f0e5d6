//! What the store says, and sends again, when DynamoDB fails.

use std::iter::repeat;
use std::time::Duration;

use fairlead_store::Condition::{Absent, Any, Revision};
use fairlead_store::StoreError::{Conflict, Unavailable, Unconfirmed};
use fairlead_testkit::StoreFault::{Deny, Fail, FailAfterRunning, Hang, LoseReply, Throttle};
use tokio::time::Instant;

use crate::{MINUTE, Note, get, mocked, put, soon};

#[tokio::test]
async fn each_call_is_one_request() {
    let (store, table, key) = mocked();
    assert_eq!(table.connections(), 0);
    put(&store, &key, "one", Absent).await.unwrap();
    assert_eq!(put(&store, &key, "two", Absent).await, Err(Conflict));
    get(&store, &key).await.unwrap();
    store.list::<Note>(&key, soon()).await.unwrap();
    store.add(&key, 1, MINUTE, soon()).await.unwrap();
    store.delete(&key, Any, soon()).await.unwrap();
    assert_eq!(
        table.take_operations(),
        ["PutItem", "PutItem", "GetItem", "Query", "UpdateItem", "DeleteItem"]
    );
}

#[tokio::test]
async fn throttling_is_retried_briefly_and_a_refusal_not_at_all() {
    let (store, table, key) = mocked();
    table.fail_next([Throttle; 2]);
    assert_eq!(store.add(&key, 1, MINUTE, soon()).await, Ok(1));
    table.fail_next([Throttle, Fail, LoseReply]);
    assert_eq!(get(&store, &key).await, Ok(None));

    for (fault, code, requests) in [(Throttle, "ThrottlingException", 6), (Deny, "AccessDeniedException", 1)]
    {
        table.take_requests();
        table.fail_next(repeat(fault));
        assert_eq!(
            put(&store, &key, "one", Absent).await,
            Err(Unavailable(format!("DynamoDB answered {code}")))
        );
        assert_eq!(table.take_requests().len(), requests);
    }
}

#[tokio::test]
async fn a_write_does_not_conflict_with_its_own_unanswered_attempt() {
    for fault in [Fail, FailAfterRunning, LoseReply, Hang] {
        let (store, table, key) = mocked();
        table.fail_next([fault]);
        let first = put(&store, &key, "one", Absent).await.unwrap();
        table.fail_next([LoseReply]);
        let second = put(&store, &key, "two", Revision(first)).await.unwrap();
        assert_eq!(store.get::<Note>(&key, soon()).await.unwrap().unwrap().revision, second, "{fault:?}");
    }
}

#[tokio::test]
async fn a_write_that_may_have_landed_is_never_called_a_conflict() {
    let (store, table, key) = mocked();
    let revision = put(&store, &key, "one", Absent).await.unwrap();
    // To the writer, this is the same as a write that landed and was then replaced.
    table.fail_next([Fail]);
    assert!(matches!(put(&store, &key, "two", Absent).await, Err(Unconfirmed(_))));
    table.fail_next([LoseReply]);
    assert!(matches!(store.delete(&key, Revision(revision), soon()).await, Err(Unconfirmed(_))));
    table.fail_next([LoseReply, Deny, Deny]);
    assert!(matches!(put(&store, &key, "three", Absent).await, Err(Unconfirmed(_))));
}

#[tokio::test]
async fn an_addition_that_may_have_landed_is_not_repeated() {
    for (fault, total) in [(LoseReply, 1), (FailAfterRunning, 1), (Fail, 0)] {
        let (store, table, key) = mocked();
        table.fail_next([fault]);
        assert!(matches!(store.add(&key, 1, MINUTE, soon()).await, Err(Unconfirmed(_))));
        assert_eq!(store.add(&key, 0, MINUTE, soon()).await, Ok(total));
    }
}

#[tokio::test]
async fn an_outage_ends_at_the_deadline_and_says_whether_a_write_may_have_landed() {
    let (store, table, key) = mocked();
    let (note, brief) = (Note(String::new()), || Instant::now() + Duration::from_millis(100));
    assert!(matches!(store.put(&key, &note, Any, None, Instant::now()).await, Err(Unavailable(_))));
    assert_eq!(table.connections(), 0);

    table.fail_next(repeat(Hang));
    let timed_out = || "DynamoDB: the request timed out".to_owned();
    assert_eq!(store.get::<Note>(&key, brief()).await, Err(Unavailable(timed_out())));
    assert_eq!(store.put(&key, &note, Any, None, brief()).await, Err(Unconfirmed(timed_out())));
    assert!(table.take_requests().len() <= 2);

    table.stop().await;
    assert!(matches!(store.add(&key, 1, MINUTE, soon()).await, Err(Unavailable(_))));
}
