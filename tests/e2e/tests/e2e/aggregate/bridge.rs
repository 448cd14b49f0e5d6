//! A 2025-era client answers questions, whichever instance its answers reach.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fairlead_testkit::{Client, Door, DynamoDb, Era, Provider, Reply, Request};
use futures_util::future::join_all;
use futures_util::stream;
use serde_json::{Value, json};
use tokio::sync::{Notify, broadcast};

use super::only;

fn accept(question: &Value, word: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": question["id"], "result": {"action": "accept", "content": {"word": word}}})
}

/// Calls `a__t`, posts the answer to each question through `answerer`, and gives the result's text.
async fn call_and_answer(client: &Client, answerer: &Client, arguments: Value) -> Value {
    let mut events = client.open("tools/call", json!({"name": "a__t", "arguments": arguments})).await;
    loop {
        let mut message = events.next().await.unwrap();
        if message.get("method").is_none() {
            return message["result"]["content"][0]["text"].take();
        }
        assert_eq!(answerer.post(accept(&message, "yes")).await.status, 202);
    }
}

#[tokio::test]
async fn a_2026_providers_question_is_answered_through_the_store() {
    let provider = Provider::modern().tools(["t"]).on_call("t", |request| {
        let params = request.params();
        if let Some(word) = params["inputResponses"]["q"]["content"]["word"].as_str() {
            return request.text_result(format!("{word} {}", params["requestState"].as_str().unwrap()));
        }
        let question = json!({"method": "elicitation/create", "params": {"message": "Sure?"}});
        request.result(
            json!({"resultType": "input_required", "inputRequests": {"q": question}, "requestState": "s"}),
        )
    });
    let (provider, table) = (provider.start(), DynamoDb::start());
    let setup = only(&provider).with_dynamodb(&table);
    let (one, other) = (setup.start(Door::RestApiStreaming).await, setup.start(Door::HttpApi).await);
    let client = one.client(Era::Legacy).capabilities(json!({"elicitation": {}})).connect().await;
    assert_eq!(call_and_answer(&client, &client.via(&other), json!({})).await, "yes s");
    let declared = &provider.calls()[0].params()["_meta"]["io.modelcontextprotocol/clientCapabilities"];
    assert_eq!(declared["elicitation"], json!({}));

    provider.take_requests();
    let mut events = client.open("tools/call", json!({"name": "a__t"})).await;
    let question = events.next().await.unwrap();
    let cancel = json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}});
    client.via(&other).post(cancel).await;
    client.via(&other).post(accept(&question, "late")).await;
    assert_eq!(events.next().await.unwrap()["result"]["isError"], true);
    assert_eq!(provider.calls().len(), 1);

    let mute = one.client(Era::Legacy).connect().await;
    assert!(mute.call("a__t", "{}").await.tool_error().contains("needs input from the client"));
}

/// As the TypeScript SDK does, it allows one GET stream, and drops a question while none is open.
fn asking_on_the_side_stream() -> Provider {
    let (questions, answered) = (broadcast::channel::<String>(16).0, Mutex::new(HashMap::new()));
    let script = move |request: &Request| match request.rpc_method() {
        "GET" if questions.receiver_count() > 0 => Some(Reply::new(409)),
        "GET" => Some(
            Reply::sse().chunk(":\n\n").stream(stream::unfold(questions.subscribe(), async |mut open| {
                Some((format!("data: {}\n\n", open.recv().await.ok()?).into(), open))
            })),
        ),
        "tools/call" => {
            let delay = request.params()["arguments"]["delay"].as_u64()?;
            let (questions, done) = (questions.clone(), Arc::new(Notify::new()));
            answered.lock().unwrap().insert(delay, Arc::clone(&done));
            let ask = async move {
                tokio::time::sleep(Duration::from_millis(delay)).await;
                let question =
                    json!({"jsonrpc": "2.0", "id": delay, "method": "elicitation/create", "params": {}});
                questions.send(question.to_string()).ok();
                done.notified().await;
            };
            Some(
                Reply::sse()
                    .wait(ask)
                    .event(request.response(json!({"content": [{"type": "text", "text": "done"}]}))),
            )
        }
        _ => {
            request.raw(&["result"])?;
            answered.lock().unwrap().remove(&request.json()["id"].as_u64()?)?.notify_one();
            None
        }
    };
    Provider::legacy().sessions().tools(["t"]).hook(script)
}

#[tokio::test]
async fn parallel_calls_lose_no_question_on_the_side_stream() {
    let provider = asking_on_the_side_stream().start();
    let setup = only(&provider);
    let gateways = [setup.serve().await, setup.serve().await];
    let client = gateways[0].client(Era::Legacy).capabilities(json!({"elicitation": {}})).connect().await;
    let clients = [client.via(&gateways[0]), client.via(&gateways[1])];
    for round in 0..8 {
        let calls = [20, 90, 200].into_iter().enumerate().map(|(call, delay)| {
            call_and_answer(&clients[(round >> call) & 1], &clients[1], json!({"delay": delay}))
        });
        assert_eq!(join_all(calls).await, ["done"; 3]);
    }
}
