//! One provider's trouble stays its own.

use std::time::Duration;

use fairlead_testkit::{Era, MockProvider, Provider, Reply};
use futures_util::future::join_all;
use serde_json::json;

use super::sessions::counter;
use super::{eventually, federating, left_out, only};
use crate::in_process::InProcess;

fn hanging_on(method: &'static str) -> MockProvider {
    Provider::legacy().sessions().tools(["t"]).on(method, |_| Reply::never()).start()
}

/// Only after its 8 s timeout is a provider's failure logged, so a clean log shows that no reply waited for that.
#[tokio::test]
async fn replies_go_on_without_providers_that_hang() {
    for (method, entry) in [("initialize", ""), ("tools/list", ""), ("tools/list", ", prefix: false")] {
        let (healthy, hung) = (counter(), hanging_on(method));
        let entries = [format!("name: b{entry}"), format!("name: c{entry}")];
        let gateway = federating(&[("name: a", &healthy), (&entries[0], &hung), (&entries[1], &hung)], "")
            .serve()
            .await;
        for _ in 0..3 {
            let client = gateway.client(Era::Legacy).connect().await;
            let list = client.request("tools/list", "{}").await;
            assert_eq!(left_out(&list).into_iter().map(|(name, _)| name).collect::<Vec<_>>(), ["b", "c"]);
            assert_eq!(client.call("a__add", "{}").await.text(), "1");
        }
        assert!(!gateway.output().contains("discovery failed"), "{}", gateway.output());
    }
}

#[tokio::test]
async fn a_provider_that_has_timed_out_is_left_alone_for_a_while() {
    let hung = hanging_on("initialize");
    let gateway = InProcess::start(&federating(&[("name: a, discovery_timeout_ms: 300", &hung)], "")).await;
    gateway.client(Era::Legacy).connect().await;
    gateway.settle().await;
    hung.take_requests();
    assert_eq!(left_out(&gateway.client(Era::Legacy).initialize().await)[0].0, "a");
    assert!(hung.requests().is_empty());

    gateway.advance(Duration::from_secs(6)).await;
    gateway.client(Era::Legacy).connect().await;
    assert!(!hung.requests().is_empty());
}

#[tokio::test]
async fn a_list_goes_on_after_its_client_has_left() {
    let provider = Provider::modern().on("tools/list", |request| {
        let tools = json!({"tools": [{"name": "t", "inputSchema": {"type": "object"}}]});
        request.result(tools).after(Duration::from_millis(300))
    });
    let provider = provider.start();
    let gateway = InProcess::start(&only(&provider)).await;
    let client = gateway.client(Era::Modern);
    tokio::select! {
        _ = client.tool_names() => {}
        () = eventually(async || !provider.received("tools/list").is_empty()) => {}
    }
    gateway.settle().await;
    assert_eq!(client.tool_names().await, ["a__t"]);
    assert_eq!(provider.received("tools/list").len(), 1);
}

#[tokio::test]
async fn a_new_client_gets_the_current_list_after_a_change_or_a_blip() {
    let provider = Provider::modern().tools(["old"]).start();
    let gateway = InProcess::start(&only(&provider)).await;
    provider.intercept(|_| Some(Reply::new(503)));
    assert!(gateway.client(Era::Modern).tool_names().await.is_empty());
    provider.restore();
    gateway.advance(Duration::from_secs(20)).await;
    assert_eq!(gateway.client(Era::Modern).tool_names().await, ["a__old"]);
    provider.set_tools(["new"]);
    gateway.advance(Duration::from_secs(45)).await;
    assert_eq!(gateway.client(Era::Modern).tool_names().await, ["a__new"]);
}

#[tokio::test]
async fn large_paged_lists_all_arrive_when_read_at_once() {
    let tool = |n| json!({"name": format!("t{n}"), "description": "x".repeat(5000), "inputSchema": {"type": "object"}});
    let provider =
        (0..100).map(tool).fold(Provider::legacy().sessions().page_size(10), Provider::tool).start();
    // A debug build on a busy machine needs longer than the default.
    let names: Vec<_> = (0..30).map(|n| format!("name: p{n}, discovery_timeout_ms: 30000")).collect();
    let entries: Vec<_> = names.iter().map(|name| (name.as_str(), &provider)).collect();

    let gateway = federating(&entries, "").serve().await;
    assert_eq!(gateway.client(Era::Legacy).connect().await.tool_names().await.len(), 3000);

    let gateway = federating(&entries[..1], "").serve().await;
    let list = async |_| gateway.client(Era::Legacy).connect().await.tool_names().await.len();
    assert_eq!(join_all((0..40).map(list)).await, [100; 40]);
}

#[tokio::test]
async fn one_stuck_session_does_not_fail_the_others() {
    let provider = counter();
    let gateway =
        InProcess::start(&federating(&[("name: a, discovery_timeout_ms: 1000", &provider)], "")).await;
    let (stuck, healthy) =
        (gateway.client(Era::Legacy).connect().await, gateway.client(Era::Legacy).connect().await);
    provider.intercept(|request| (request.header("mcp-session-id") == Some("session-1")).then(Reply::never));
    assert!(stuck.tool_names().await.is_empty());
    gateway.settle().await;
    assert_eq!(healthy.call("a__add", "{}").await.text(), "1");
}
