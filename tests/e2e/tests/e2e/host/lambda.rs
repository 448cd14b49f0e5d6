use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use fairlead_testkit::{Door, Era, Provider, Reply, Setup, token};
use serde_json::{Value, json};

use super::with_provider;

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

/// An HTTP API event for a ping from alice, with each of `changes` put at its JSON pointer.
fn event(changes: &[(&str, Value)]) -> Value {
    let mut event = json!({
        "version": "2.0",
        "rawPath": "/mcp",
        "headers": {
            "authorization": format!("Bearer {}", token("alice")),
            "content-type": "application/json",
            "host": "api.example.com",
            "x-forwarded-proto": "https",
        },
        "requestContext": {"stage": "$default", "http": {"method": "POST", "sourceIp": "192.0.2.1"}},
        "body": PING,
        "isBase64Encoded": false,
    });
    for (pointer, value) in changes {
        *event.pointer_mut(pointer).unwrap() = value.clone();
    }
    event
}

#[tokio::test]
async fn odd_events_get_http_answers_from_one_process() {
    let gateway = Setup::new("").start(Door::HttpApi).await;
    let encoded = ("/isBase64Encoded", json!(true));
    for (changes, status) in [
        (vec![("/headers/x-forwarded-proto", json!("https,http"))], 200),
        (vec![("/headers/host", json!("not a [host"))], 200),
        (vec![("/requestContext/http/sourceIp", json!("[2001:db8::1]:443"))], 200),
        (vec![("/requestContext/stage", json!("live")), ("/rawPath", json!("/live/mcp"))], 200),
        (vec![encoded.clone(), ("/body", BASE64_STANDARD.encode(PING).into())], 200),
        (vec![encoded.clone(), ("/body", json!("%%%"))], 400),
        (vec![encoded, ("/body", BASE64_STANDARD.encode([0xff]).into())], 400),
        (vec![("/body", Value::Null)], 400),
        (vec![("/rawPath", json!("/a b/\u{0}"))], 404),
        (vec![("/rawPath", json!("/x/../mcp"))], 404),
        (vec![("/rawPath", json!(""))], 404),
    ] {
        let reply = gateway.function().invoke_json(&event(&changes)).await.unwrap();
        assert_eq!(reply["statusCode"], status, "{changes:?}: {reply}");
    }
    let not_http = gateway.function().invoke_json(&json!({"source": "warmer"})).await;
    assert!(not_http.unwrap_err().contains("not an HTTP event"));
    assert_eq!(gateway.get("/healthz").await.status, 200);
    assert_eq!(gateway.processes().len(), 1);
    gateway.log_with(r#""client":"2001:db8::1""#).await;
}

#[tokio::test]
async fn a_load_balancer_is_answered_in_its_own_form_whatever_the_mode() {
    let gateway = Setup::new("").start(Door::RestApiStreaming).await;
    let event = json!({
        "httpMethod": "GET",
        "path": "/healthz",
        "multiValueHeaders": {"x-forwarded-for": ["198.51.100.1", "198.51.100.2, 192.0.2.7:5000"]},
        "requestContext": {"elb": {"targetGroupArn": "arn"}},
    });
    let reply = gateway.function().invoke_json(&event).await.unwrap();
    assert_eq!(reply["statusDescription"], "200 OK");
    assert_eq!(reply["multiValueHeaders"]["content-type"], json!(["application/json"]));
    assert_eq!(gateway.log_with("/healthz").await["client"], "192.0.2.7");
}

#[tokio::test]
async fn a_result_that_the_door_cannot_carry_is_a_tool_error_that_names_the_limit() {
    let docs = Provider::modern()
        .tools(["repeat"])
        .on("tools/call", |call| {
            let arguments = &call.params()["arguments"];
            let count = serde_json::from_value(arguments["count"].clone()).unwrap();
            call.text_result(arguments["text"].as_str().unwrap().repeat(count))
        })
        .start();
    let setup = with_provider(&docs, "");
    for (door, text, count, limit) in [
        (Door::HttpApi, "x", 6_200_000, None),
        (Door::HttpApi, "x", 7_000_000, Some("6275072")),
        (Door::HttpApi, "\"", 2_500_000, Some("6275072")),
        (Door::Alb, "x", 980_000, None),
        (Door::Alb, "x", 1_000_000, Some("983616")),
        (Door::FunctionUrlStreaming, "x", 7_000_000, None),
    ] {
        let gateway = setup.start(door).await;
        let answer =
            gateway.client(Era::Modern).call("docs__repeat", json!({"text": text, "count": count})).await;
        match limit {
            Some(limit) => assert!(answer.tool_error().contains(limit), "{}", answer.body),
            None => assert_eq!(answer.text().len(), count),
        }
    }
}

#[tokio::test]
async fn a_silent_provider_ends_as_a_tool_error_before_the_function_times_out() {
    let docs = Provider::modern().tools(["wait"]).on("tools/call", |_| Reply::never()).start();
    let setup = with_provider(&docs, "").function_timeout(Duration::from_secs(4));
    for door in [Door::HttpApi, Door::FunctionUrlStreaming] {
        let gateway = setup.start(door).await;
        gateway.client(Era::Modern).call("docs__wait", json!({})).await.tool_error();
        assert_eq!(gateway.log_with("docs__wait").await["outcome"], "unavailable");
    }
}

#[tokio::test]
async fn a_refresh_ends_before_the_function_asks_for_its_next_event() {
    let docs = Provider::modern().tools(["old"]).start();
    let gateway = with_provider(&docs, "discovery_cache_ttl_ms: 1").start(Door::HttpApi).await;
    let client = gateway.client(Era::Modern);
    assert_eq!(client.tool_names().await, ["docs__old"]);

    docs.intercept(|request| {
        let tools = json!({"tools": [{"name": "new", "inputSchema": {"type": "object"}}]});
        (request.rpc_method() == "tools/list")
            .then(|| request.result(tools).after(Duration::from_millis(1800)))
    });
    tokio::time::sleep(Duration::from_millis(5)).await;
    assert_eq!(client.tool_names().await, ["docs__old"], "the reply waits only briefly");
    docs.intercept(|_| Some(Reply::new(503)));
    assert_eq!(client.tool_names().await, ["docs__new"]);
}

#[tokio::test]
async fn a_function_restarts_before_trace_ids_fill_its_memory_and_loses_no_event() {
    let setup = Setup::new("state_key: secretsmanager:state").secret("state", token("state"));
    let gateway = setup.env("AWS_LAMBDA_FUNCTION_MEMORY_SIZE", 1).start(Door::HttpApi).await;
    for _ in 0..1000 {
        assert_eq!(gateway.function().invoke_json(&event(&[])).await.unwrap()["statusCode"], 200);
    }
    gateway.log_with("restarting between requests").await;
    assert_eq!((gateway.setup().secrets().reads("state"), gateway.processes().len()), (2, 1));
}

#[tokio::test]
async fn a_failed_start_is_logged_and_reported_with_its_cause() {
    for (setup, cause) in [
        (Setup::new("providers: [{name: Bad, url: 'https://example.com'}]"), "providers[0].name"),
        (Setup::new("").env("FAIRLEAD_CONFIG", "absent.yaml"), "absent.yaml"),
        (Setup::new("").file("fairlead.lock", "{"), "fairlead.lock"),
        (Setup::new("").file("ca.pem", "empty"), "ca_bundle: it holds no PEM certificate"),
        (Setup::new("").env("STATE_KEY", "short"), "state_key: env:STATE_KEY"),
        (Setup::new("").env("TOKEN_BOB", ""), "auth.tokens[1].token: env:TOKEN_BOB"),
        (Setup::new("state_key: secretsmanager:absent"), "secretsmanager:absent does not exist"),
    ] {
        let report = setup.try_start(Door::HttpApi).await.err().unwrap();
        let (posted, log) = report.split_once('\n').unwrap();
        assert!(posted.starts_with("init error") && posted.contains(cause), "{report}");
        assert!(log.contains(r#""level":"ERROR""#) && log.contains(cause), "{report}");
    }
}

#[tokio::test]
async fn the_harpoon_function_has_no_aggregate_and_reads_none_of_its_secrets() {
    let setup = Setup::new(
        "state_key: secretsmanager:state
providers: [{name: docs, url: 'https://localhost:1', headers: {X-Key: 'secretsmanager:docs'}}]",
    );
    let gateway = setup.clone().harpoon_function().start(Door::HttpApi).await;
    assert_eq!(gateway.client(Era::Modern).request("tools/list", json!({})).await.status, 404);
    assert!(gateway.client(Era::Modern).path("/harpoon").tool_names().await.contains(&"list_targets".into()));
    assert!(setup.secrets().requests().is_empty());
}

#[tokio::test]
async fn a_function_with_no_verifier_admits_no_one() {
    let gateway = Setup::exact("config_version: 2").start(Door::HttpApi).await;
    assert_eq!(gateway.client(Era::Modern).request("tools/list", json!({})).await.status, 503);
    assert_eq!(gateway.get("/healthz").await.status, 200);
}
