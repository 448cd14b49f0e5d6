//! When providers are asked, and when they are not.

use std::time::Duration;

use fairlead_testkit::{Door, Era, Provider, Reply};

use super::{era_pairs, eventually, federating, left_out, only};
use crate::in_process::InProcess;

/// The default of `discovery_cache_ttl_ms`.
const TTL: Duration = Duration::from_secs(30);

#[tokio::test]
async fn a_warm_call_makes_one_request_and_a_warm_list_none() {
    for ((client, era), has_sessions) in era_pairs().flat_map(|eras| [(eras, false), (eras, true)]) {
        let provider = Provider::of(era).sse().tools(["t"]);
        let provider = if has_sessions { provider.sessions() } else { provider }.start();
        let gateway = only(&provider).serve().await;
        let client = gateway.client(client).connect().await;
        client.tool_names().await;
        provider.take_requests();
        client.tool_names().await;
        client.call("a__t", "{}").await.result();
        assert_eq!(provider.methods(), ["tools/call"]);
    }
}

#[tokio::test]
async fn concurrent_callers_share_one_discovery() {
    let provider = Provider::modern().tools(["t"]).start();
    let gateway = only(&provider).serve().await;
    let clients = ["alice", "bob"].repeat(8).into_iter().map(|user| gateway.client(Era::Modern).user(user));
    let lists = futures_util::future::join_all(clients.map(async |client| client.tool_names().await)).await;
    assert!(lists.iter().all(|names| names == &["a__t"]));
    assert_eq!(provider.methods(), ["server/discover", "tools/list"]);
}

#[tokio::test]
async fn a_stale_list_is_served_while_it_is_refreshed() {
    for door in Door::MAIN {
        let provider = Provider::modern().tools(["old"]).start();
        let gateway = federating(&[("name: a", &provider)], "discovery_cache_ttl_ms: 1").start(door).await;
        let client = gateway.client(Era::Modern);
        assert_eq!(client.tool_names().await, ["a__old"]);
        provider.intercept(|_| Some(Reply::new(503)));
        provider.take_requests();
        eventually(async || client.tool_names().await == ["a__old"] && provider.requests().len() > 1).await;

        provider.set_tools(["new"]);
        provider.restore();
        eventually(async || client.tool_names().await == ["a__new"]).await;
    }
}

#[tokio::test]
async fn a_provider_that_withdraws_access_loses_its_stale_tools() {
    let provider = Provider::modern().tools(["t"]).start();
    let gateway = InProcess::start(&only(&provider)).await;
    let client = gateway.client(Era::Modern);
    assert_eq!(client.tool_names().await, ["a__t"]);
    provider.intercept(|_| Some(Reply::new(403)));
    gateway.advance(TTL).await;
    client.tool_names().await;
    gateway.settle().await;
    assert!(client.tool_names().await.is_empty());
    assert!(left_out(&client.request("tools/list", "{}").await)[0].1.contains("HTTP 403"));
}

#[tokio::test]
async fn the_cache_can_be_turned_off() {
    let provider = Provider::modern().tools(["old"]).start();
    let gateway = federating(&[("name: a", &provider)], "discovery_cache_ttl_ms: 0").serve().await;
    assert_eq!(gateway.client(Era::Modern).tool_names().await, ["a__old"]);
    provider.set_tools(["new"]);
    assert_eq!(gateway.client(Era::Modern).tool_names().await, ["a__new"]);
}

#[tokio::test]
async fn a_tool_that_another_instance_has_listed_can_be_called() {
    let provider = Provider::modern().tools(["old"]).start();
    let gateway = InProcess::start(&only(&provider)).await;
    let client = gateway.client(Era::Modern);
    client.tool_names().await;
    provider.set_tools(["new"]);
    gateway.advance(TTL / 10).await;
    assert_eq!(client.call("a__new", "{}").await.text(), "new({})");
    assert_eq!(provider.received("tools/list").len(), 2);
}

#[tokio::test]
async fn a_list_that_belongs_to_a_session_is_not_shown_to_another_caller() {
    let provider = Provider::legacy().sessions().on("tools/list", |request| {
        request.result(serde_json::json!({"tools": [{"name": request.header("mcp-session-id"), "inputSchema": {"type": "object"}}]}))
    });
    let provider = provider.start();
    let gateway = only(&provider).serve().await;
    assert_eq!(gateway.client(Era::Modern).tool_names().await, ["a__session-1"]);
    assert_eq!(gateway.client(Era::Modern).user("bob").tool_names().await, ["a__session-2"]);
    assert_eq!(gateway.client(Era::Legacy).connect().await.tool_names().await, ["a__session-3"]);
    assert_eq!(gateway.client(Era::Modern).tool_names().await, ["a__session-1"]);
}
