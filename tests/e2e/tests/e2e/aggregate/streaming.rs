//! What a provider sends before its response.

use std::sync::Arc;
use std::time::Duration;

use fairlead_testkit::{Door, Era, MockProvider, Provider, Reply, Request};
use futures_util::future::join_all;
use serde_json::{Value, json};
use tokio::sync::Notify;

use super::{era_pairs, eventually, federating, only};

const DONE: &str = r#"{"content":[{"type":"text","text":"done"}]}"#;

fn notification(method: &str, params: &Value) -> Value {
    json!({"jsonrpc": "2.0", "method": format!("notifications/{method}"), "params": params})
}

fn progress() -> Value {
    notification("progress", &json!({"progressToken": "p", "progress": 1}))
}

#[tokio::test]
async fn progress_and_logs_arrive_before_the_tool_has_finished() {
    let log = |level| notification("message", &json!({"level": level, "data": "x"}));
    for door in [Door::Serve, Door::RestApiStreaming, Door::FunctionUrlStreaming] {
        for (client, era) in era_pairs() {
            let finish = Arc::new(Notify::new());
            let finished = finish.clone();
            let provider = Provider::of(era).tools(["t"]).on_call("t", move |request| {
                let reply = Reply::sse().event(progress()).event(log("debug")).event(log("error"));
                reply.wait(finished.clone().notified_owned()).event(request.response(DONE))
            });
            let provider = provider.start();
            let gateway = only(&provider).start(door).await;
            let meta = json!({"progressToken": "p", "io.modelcontextprotocol/logLevel": "warning"});
            let mut events =
                gateway.client(client).open("tools/call", json!({"name": "a__t", "_meta": meta})).await;
            assert_eq!(events.next().await.unwrap(), progress());
            if client == Era::Legacy {
                assert_eq!(events.next().await.unwrap(), log("debug"));
            }
            assert_eq!(events.next().await.unwrap(), log("error"));
            finish.notify_one();
            assert_eq!(events.next().await.unwrap()["result"]["content"][0]["text"], "done");
            assert_eq!(events.next().await, None);
        }
    }
}

#[tokio::test]
async fn a_buffered_door_still_delivers_the_result() {
    let provider = Provider::modern()
        .tools(["t"])
        .on_call("t", |request| Reply::sse().event(progress()).event(request.response(DONE)))
        .start();
    let gateway = only(&provider).start(Door::HttpApi).await;
    let answer = gateway
        .client(Era::Modern)
        .request("tools/call", json!({"name": "a__t", "_meta": {"progressToken": "p"}}))
        .await;
    assert_eq!((answer.messages().len(), answer.text()), (1, "done".into()));
}

#[tokio::test]
async fn a_client_that_leaves_cancels_the_call_in_its_session() {
    let provider = Provider::legacy()
        .sessions()
        .tools(["t"])
        .on_call("t", |_| Reply::sse().event(progress()).hang())
        .start();
    let gateway = only(&provider).serve().await;
    let call = json!({"name": "a__t", "_meta": {"progressToken": "p"}});
    drop(gateway.client(Era::Modern).open("tools/call", call).await);
    eventually(async || provider.last_request().rpc_method() == "notifications/cancelled").await;
    assert_eq!(provider.last_request().params()["requestId"], provider.calls()[0].json()["id"]);
    gateway.log_with("cancelled").await;
}

#[tokio::test]
async fn a_stream_that_the_provider_ends_early_is_resumed() {
    let response = Arc::new(std::sync::Mutex::new(String::new()));
    let pending = response.clone();
    let provider = Provider::legacy().sessions().tools(["t"]).on_call("t", move |request| {
        *pending.lock().unwrap() = request.response(DONE);
        Reply::sse().chunk("id: 7\nretry: 1\ndata:\n\n")
    });
    let provider = provider.on("GET", move |_| Reply::sse().event(response.lock().unwrap())).start();
    assert_eq!(only(&provider).serve().await.client(Era::Modern).call("a__t", "{}").await.text(), "done");
    assert_eq!((provider.calls().len(), provider.last_request().header("last-event-id")), (1, Some("7")));
}

/// Its tool asks a question, on its own stream or on the GET stream, and finishes once that has a result.
fn inquisitive(on_side_stream: bool) -> MockProvider {
    let question =
        json!({"jsonrpc": "2.0", "id": 0, "method": "elicitation/create", "params": {"message": "Sure?"}});
    let (called, answered) = (Arc::new(Notify::new()), Arc::new(Notify::new()));
    let script = move |request: &Request| match request.rpc_method() {
        "GET" if on_side_stream => {
            Some(Reply::sse().wait(called.clone().notified_owned()).event(&question).hang())
        }
        "tools/call" => {
            called.notify_one();
            let reply = if on_side_stream { Reply::sse() } else { Reply::sse().event(&question) };
            Some(reply.wait(answered.clone().notified_owned()).event(request.response(DONE)))
        }
        _ => {
            request.raw(&["result"])?;
            answered.notify_one();
            None
        }
    };
    Provider::legacy().sessions().tools(["t"]).hook(script).start()
}

#[tokio::test]
async fn a_question_reaches_the_client_and_its_answer_returns_by_another_instance() {
    for on_side_stream in [false, true] {
        let provider = inquisitive(on_side_stream);
        let setup = only(&provider);
        let (one, other) = (setup.start(Door::RestApiStreaming).await, setup.serve().await);
        let client =
            one.client(Era::Legacy).capabilities(json!({"elicitation": {}, "tasks": {}})).connect().await;
        assert_eq!(provider.received("initialize")[0].params()["capabilities"], json!({"elicitation": {}}));

        let mut events = client.open("tools/call", json!({"name": "a__t"})).await;
        let question = events.next().await.unwrap();
        assert_eq!(question["params"]["message"], "Sure?");
        let answer = |action| json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": action}});
        other.client(Era::Legacy).user("bob").post(answer("accept")).await;
        assert_eq!(client.via(&other).post(answer("decline")).await.status, 202);
        assert_eq!(events.next().await.unwrap()["result"]["content"][0]["text"], "done");
        let delivered: Vec<_> = provider.received("POST").iter().map(Request::json).collect();
        assert_eq!(delivered, [json!({"jsonrpc": "2.0", "id": 0, "result": {"action": "decline"}})]);
    }
}

#[tokio::test]
async fn a_question_that_cannot_cross_is_a_tool_error_and_not_a_hang() {
    for (era, door) in [(Era::Modern, Door::Serve), (Era::Legacy, Door::HttpApi)] {
        // It ignores the refusal, so only the call's own timeout can end the wait.
        let provider = inquisitive(false);
        let gateway = federating(&[("name: a, timeout_ms: 1500", &provider)], "").start(door).await;
        let client = gateway.client(era).capabilities(json!({"elicitation": {}})).connect().await;
        assert!(client.call("a__t", "{}").await.tool_error().contains("elicitation/create"));
        assert_eq!(provider.received("POST")[0].json()["error"]["code"], -32601);
    }
}

#[tokio::test]
async fn a_tool_that_does_without_an_answer_gets_all_its_time() {
    let question = json!({"jsonrpc": "2.0", "id": 0, "method": "sampling/createMessage", "params": {}});
    let provider = Provider::legacy().sessions().tools(["t"]).on_call("t", move |request| {
        Reply::sse().event(&question).pause(Duration::from_millis(2500)).event(request.response(DONE))
    });
    let provider = provider.start();
    assert_eq!(only(&provider).serve().await.client(Era::Modern).call("a__t", "{}").await.text(), "done");
    assert_eq!(provider.received("POST")[0].json()["error"]["code"], -32601);
}

#[tokio::test]
async fn the_side_stream_is_heard_before_the_reply_begins_and_after_another_call_frees_it() {
    let question = json!({"jsonrpc": "2.0", "id": 0, "method": "roots/list"});
    let is_free = std::sync::atomic::AtomicBool::new(false);
    let provider =
        Provider::legacy().sessions().tools(["t"]).on_call("t", |_| Reply::never()).on("GET", move |_| {
            if is_free.swap(true, std::sync::atomic::Ordering::Relaxed) {
                Reply::sse().event(&question).hang()
            } else {
                Reply::new(409)
            }
        });
    let provider = provider.start();
    let gateway = only(&provider).serve().await;
    let client = gateway.client(Era::Legacy).capabilities(json!({"roots": {}})).connect().await;
    let mut events = client.open("tools/call", json!({"name": "a__t"})).await;
    assert_eq!(events.next().await.unwrap()["method"], "roots/list");
}

/// The cases run side by side, since each must outlast the 15 s before a keep-alive.
#[tokio::test]
async fn a_silent_call_gets_keep_alives_wherever_no_status_or_session_is_lost_by_them() {
    const SLOW: Duration = Duration::from_secs(17);
    const KEEP_ALIVE: &str = ": keep-alive\n\n";
    let provider = Provider::modern()
        .tools(["quick", "slow", "failing", "pausing"])
        .on_call("slow", |call| call.result(DONE).after(SLOW))
        .on_call("failing", |call| call.error(-32602, "late").after(SLOW))
        .on_call("pausing", |call| Reply::sse().event(progress()).pause(SLOW).event(call.response(DONE)))
        .start();
    let setup = only(&provider);
    let call = async |door, tool: &str, accept: &str| {
        let gateway = setup.start(door).await;
        let params = json!({"name": format!("a__{tool}"), "_meta": {"progressToken": "p"}});
        gateway.client(Era::Modern).header("accept", accept).request("tools/call", params).await
    };
    let both = "application/json, text/event-stream";
    let cases = [
        (Door::Serve, "slow", both, true),
        (Door::Serve, "pausing", both, true),
        (Door::RestApiStreaming, "slow", both, true),
        (Door::Serve, "quick", both, false),
        (Door::Serve, "slow", "application/json", false),
        (Door::HttpApi, "slow", both, false),
    ];
    let calls = join_all(cases.map(async |(door, tool, accept, is_kept_alive)| {
        let answer = call(door, tool, accept).await;
        answer.text();
        assert_eq!(answer.body.contains(KEEP_ALIVE), is_kept_alive, "{door:?} {tool}: {answer:?}");
        assert_eq!(answer.header("content-type") == Some("application/json"), !is_kept_alive);
    }));
    let late_error = async {
        let answer = call(Door::Serve, "failing", both).await;
        assert!(answer.body.starts_with(KEEP_ALIVE), "{answer:?}");
        assert_eq!((answer.status, &answer.error()["message"]), (200, &json!("late")));
    };
    let slow_initialize = async {
        let provider = Provider::legacy().on("initialize", |request| {
            let result = json!({"protocolVersion": "2025-11-25", "capabilities": {}});
            request.result(result).header("mcp-session-id", "s").after(SLOW)
        });
        let provider = provider.start();
        let entry = "name: a, era: legacy, discovery_timeout_ms: 60000";
        let gateway = federating(&[(entry, &provider)], "").serve().await;
        assert!(gateway.client(Era::Legacy).connect().await.session().is_some());
    };
    tokio::join!(calls, late_error, slow_initialize);
}

#[tokio::test]
async fn a_tools_own_error_is_kept_when_its_question_could_not_cross() {
    let question = json!({"jsonrpc": "2.0", "id": 0, "method": "sampling/createMessage", "params": {}});
    let declined = json!({"isError": true, "content": [{"type": "text", "text": "Card declined"}]});
    let provider = Provider::legacy().tools(["t"]);
    let provider =
        provider.on_call("t", move |it| Reply::sse().event(&question).event(it.response(&declined))).start();
    let answer = only(&provider).serve().await.client(Era::Modern).call("a__t", "{}").await;
    assert_eq!(answer.tool_error(), "Card declined");
    assert!(answer.notice().unwrap().contains("sampling/createMessage"));
}
