//! Stateful 2025-era providers, with a store that all instances share.

use std::sync::Arc;
use std::time::Duration;

use fairlead_testkit::{Answer, Client, Door, DynamoDb, Era, Gateway, Provider, Reply, Setup, StoreFault};
use futures_util::future::join_all;
use serde_json::json;
use tokio::sync::Notify;

use super::sessions::counter;
use super::{eventually, federating, only};

async fn instances(setup: &Setup) -> [Gateway; 2] {
    [setup.start(Door::HttpApi).await, setup.start(Door::RestApiStreaming).await]
}

/// The provider's count for this client, and whether the model was told that its state is gone.
async fn add(client: &Client, gateway: &Gateway, provider: &str) -> (u32, bool) {
    let answer = client.via(gateway).call(&format!("{provider}__add"), "{}").await;
    (answer.text().parse().unwrap(), answer.notice().is_some())
}

#[tokio::test]
async fn conversations_that_began_in_an_outage_get_their_own_sessions_later() {
    for status in [503, 404, 400] {
        let (provider, table) = (counter(), DynamoDb::start());
        let [one, other] = instances(&only(&provider).with_dynamodb(&table)).await;
        provider.intercept(move |_| Some(Reply::new(status)));
        assert_eq!(
            one.client(Era::Modern).request("server/discover", "{}").await.status,
            400,
            "it is steered"
        );
        let (first, second) =
            (one.client(Era::Legacy).connect().await, one.client(Era::Legacy).connect().await);
        provider.restore();
        for (count, gateway) in (1..).zip([&other, &one, &other]) {
            assert_eq!(add(&first, gateway, "a").await, (count, false));
            assert_eq!(add(&second, gateway, "a").await, (count, false));
        }
    }
}

#[tokio::test]
async fn only_a_lost_session_is_replaced_and_the_model_is_told_once() {
    for era in Era::BOTH {
        let (lost, kept, table) = (counter(), counter(), DynamoDb::start());
        let [one, other] =
            instances(&federating(&[("name: a", &lost), ("name: b", &kept)], "").with_dynamodb(&table)).await;
        let client = one.client(era).connect().await;
        for (count, gateway) in (1..).zip([&one, &other]) {
            assert_eq!(add(&client, gateway, "a").await, (count, false));
            assert_eq!(add(&client, gateway, "b").await, (count, false));
        }
        lost.forget_sessions();
        assert_eq!(add(&client, &one, "a").await, (1, true));
        assert_eq!(add(&client, &other, "a").await, (2, false));
        assert_eq!(add(&client, &other, "b").await, (3, false));

        // The second instance finds that its own session and the one that replaced it are both lost.
        for gateway in [&one, &other] {
            lost.forget_sessions();
            assert_eq!(add(&client, gateway, "a").await, (1, true));
        }
    }
}

#[tokio::test]
async fn a_session_that_a_list_replaces_is_reported_with_the_next_call() {
    let (provider, table) = (counter(), DynamoDb::start());
    let [one, other] = instances(&only(&provider).with_dynamodb(&table)).await;
    let client = one.client(Era::Legacy).connect().await;
    assert_eq!(add(&client, &one, "a").await, (1, false));
    provider.forget_sessions();
    assert_eq!(client.via(&other).tool_names().await, ["a__add"]);
    assert_eq!(add(&client, &one, "a").await, (1, true));
}

#[tokio::test]
async fn with_a_lock_nothing_is_sent_before_a_call_and_a_warm_call_reads_nothing() {
    let (provider, table) = (counter(), DynamoDb::start());
    let names: Vec<_> = (0..80).map(|n| format!("name: p{n}")).collect();
    let entries: Vec<_> = names.iter().map(|name| (name.as_str(), &provider)).collect();
    let setup = federating(&entries, "").with_dynamodb(&table);
    setup.run(&["lock"]).await.success();
    provider.take_requests();

    let gateway = setup.start(Door::HttpApi).await;
    let client = gateway.client(Era::Legacy).connect().await;
    assert_eq!(client.tool_names().await.len(), 80);
    assert_eq!((provider.methods(), table.take_operations()), (vec![], vec![]));

    assert_eq!(add(&client, &gateway, "p79").await, (1, false));
    provider.take_requests();
    table.take_operations();
    assert_eq!(add(&client, &gateway, "p79").await, (2, false));
    assert_eq!((provider.methods(), table.take_operations()), (vec!["tools/call".into()], vec![]));
}

#[tokio::test]
async fn instances_that_race_to_open_a_session_agree_on_one() {
    let provider = counter();
    let setup = only(&provider).with_sqlite();
    setup.run(&["lock"]).await.success();
    let gateways = [setup.serve().await, setup.serve().await, setup.serve().await];
    let client = gateways[0].client(Era::Legacy).connect().await;
    let mut counts = join_all(gateways.iter().cycle().take(9).map(|it| add(&client, it, "a"))).await;
    counts.sort_unstable();
    assert_eq!(counts, (1..=9).map(|count| (count, false)).collect::<Vec<_>>());
    eventually(async || provider.live_sessions() == 1).await;
}

#[tokio::test]
async fn an_outage_of_the_store_stops_only_sessions_that_are_not_yet_known() {
    let (known, new, table) = (counter(), counter(), DynamoDb::start());
    let setup = federating(&[("name: a", &known), ("name: b", &new)], "").with_dynamodb(&table);
    setup.run(&["lock"]).await.success();
    let gateway = setup.start(Door::HttpApi).await;
    let client = gateway.client(Era::Legacy).connect().await;
    assert_eq!(add(&client, &gateway, "a").await, (1, false));

    table.script(|_| Some(StoreFault::Deny));
    assert_eq!(add(&client, &gateway, "a").await, (2, false));
    assert!(client.call("b__add", "{}").await.tool_error().contains("store"));
    assert!(new.calls().is_empty());
    table.recover();
    assert_eq!(add(&client, &gateway, "b").await, (1, false));
}

#[tokio::test]
async fn a_log_level_reaches_a_session_that_opens_later() {
    let (provider, table) = (counter(), DynamoDb::start());
    let setup = only(&provider).with_dynamodb(&table);
    setup.run(&["lock"]).await.success();
    let [one, other] = instances(&setup).await;
    let client = one.client(Era::Legacy).connect().await;
    client.request("logging/setLevel", json!({"level": "error"})).await.result();
    add(&client, &other, "a").await;
    assert_eq!(provider.received("logging/setLevel")[0].params()["level"], "error");
}

#[tokio::test]
async fn an_error_or_a_read_in_a_replaced_session_says_so_too() {
    let provider = Provider::legacy().sessions().tools(["t", "fails"]).resources(["t://r"]);
    let provider = provider.on_call("fails", |request| request.error(-32603, "No such page")).start();
    let gateway = only(&provider).with_sqlite().serve().await;
    let client = gateway.client(Era::Legacy).connect().await;
    assert_eq!(client.call("a__t", "{}").await.notice(), None);
    provider.forget_sessions();
    assert!(
        client.call("a__fails", "{}").await.error()["message"].as_str().unwrap().contains("lost its session")
    );
    let read = client.request("resources/read", json!({"uri": "fairlead://a/t://r"})).await.result();
    assert!(read["_meta"]["dev.fairlead/notice"].is_string());
    assert!(client.call("a__t", "{}").await.notice().is_some());
}

#[tokio::test]
async fn with_no_lock_only_the_first_conversation_opens_a_session_at_its_start() {
    let provider = counter();
    let gateway = only(&provider).with_sqlite().serve().await;
    for _ in 0..5 {
        gateway.client(Era::Legacy).connect().await;
    }
    assert_eq!(provider.live_sessions(), 1);
}

#[tokio::test]
async fn a_session_that_opens_after_its_conversation_has_ended_is_closed() {
    let provider = counter();
    let setup = only(&provider).with_sqlite();
    setup.run(&["lock"]).await.success();
    let gateway = setup.serve().await;
    let client = gateway.client(Era::Legacy).connect().await;
    provider.take_requests();
    let deleted = Arc::new(Notify::new());
    let wait = Arc::clone(&deleted);
    provider.intercept(move |request| {
        let is_last_step = request.rpc_method() == "notifications/initialized";
        is_last_step
            .then(|| Reply::sse().wait(Arc::clone(&wait).notified_owned()).after(Duration::from_millis(500)))
    });
    let delete = async {
        eventually(async || !provider.received("initialize").is_empty()).await;
        Answer::to(client.http(http::Method::DELETE)).await;
        deleted.notify_one();
    };
    assert_eq!(tokio::join!(client.call("a__add", "{}"), delete).0.status, 404);
    eventually(async || provider.live_sessions() == 0).await;
}

#[tokio::test]
async fn a_hung_store_does_not_stop_a_provider_that_needs_no_session() {
    let (stateful, stateless, table) =
        (counter(), Provider::modern().tools(["t"]).start(), DynamoDb::start());
    let [one, cold] =
        instances(&federating(&[("name: a", &stateful), ("name: b", &stateless)], "").with_dynamodb(&table))
            .await;
    let client = one.client(Era::Legacy).connect().await.via(&cold);
    table.script(|_| Some(StoreFault::Hang));
    assert_eq!(client.call("b__t", "{}").await.text(), "t({})");
    table.take_operations();
    assert_eq!(client.call("b__t", "{}").await.text(), "t({})");
    assert_eq!(table.take_operations().len(), 0);
}
