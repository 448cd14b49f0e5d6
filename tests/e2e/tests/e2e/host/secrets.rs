use std::sync::Arc;
use std::time::Duration;

use fairlead_base::clock;
use fairlead_testkit::{Door, Era, Gateway, Provider, Reply, SecretsManager, Setup, token};
use serde_json::json;
use tokio::sync::Barrier;

use super::with_provider;
use crate::in_process::InProcess;

const TOKENS: &str =
    "auth: {tokens: [{token: 'secretsmanager:alice', user: alice}, {token: 'env:TOKEN_BOB', user: bob}]}";
/// The default of `secrets_ttl_ms`.
const TTL: Duration = Duration::from_mins(5);
/// For the tests that need a real process, whose clock cannot be moved.
const SHORT_TTL: &str = "secrets_ttl_ms: 50";

async fn outlive_the_ttl() {
    tokio::time::sleep(Duration::from_millis(60)).await;
}

async fn status(gateway: &Gateway, user: &str) -> u16 {
    gateway.client(Era::Modern).user(user).request("tools/list", json!({})).await.status
}

#[tokio::test]
async fn a_start_reads_each_secret_once_and_all_at_the_same_time_over_tls() {
    let docs = Provider::modern().tools(["echo"]).start();
    let setup = Setup::new(format!(
        "state_key: 'secretsmanager:main#state'
auth: {{tokens: [{{token: 'secretsmanager:main#alice', user: alice}}]}}
providers: [{{name: docs, url: '{}', headers: {{X-Key: 'secretsmanager:docs'}}}}]",
        docs.url()
    ))
    .with_secrets(SecretsManager::start_tls());
    // Neither secret is given out until both have been asked for.
    let both = Arc::new(Barrier::new(2));
    setup.secrets().intercept(move |request| {
        let main = json!({"state": token("state"), "alice": token("alice")}).to_string();
        let value = if request.json()["SecretId"] == "main" { main } else { "key\n".into() };
        let both = Arc::clone(&both);
        Some(
            Reply::new(200)
                .wait(async move { both.wait().await })
                .chunk(json!({"SecretString": value}).to_string()),
        )
    });
    let gateway = setup.start(Door::HttpApi).await;
    gateway.client(Era::Legacy).connect().await.call("docs__echo", json!({})).await.text();
    assert_eq!(docs.last_request().header("x-key"), Some("key"));
    assert_eq!(setup.secrets().requests().len(), 2);
}

#[tokio::test]
async fn a_providers_unreadable_secret_takes_out_that_provider_until_it_is_there() {
    let docs = Provider::modern().tools(["echo"]).start();
    let setup = Setup::new(format!(
        "providers: [{{name: good, url: '{0}'}}, {{name: keyed, url: '{0}', headers: {{X-Key: 'secretsmanager:key'}}}}]",
        docs.url()
    ));
    let gateway = setup.start(Door::HttpApi).await;
    assert_eq!(gateway.log_with("secretsmanager:key does not exist").await["level"], "ERROR");
    assert_eq!(gateway.client(Era::Modern).tool_names().await, ["good__echo"]);

    let gateway = InProcess::start(&setup).await;
    setup.secrets().put("key", "value");
    assert_eq!(gateway.client(Era::Modern).tool_names().await, ["good__echo"]);
    gateway.advance(TTL).await;
    assert_eq!(gateway.client(Era::Modern).tool_names().await, ["good__echo", "keyed__echo"]);
}

#[tokio::test]
async fn the_first_request_after_the_ttl_sees_a_rotated_deleted_or_denied_secret() {
    for door in [Door::Serve, Door::HttpApi] {
        let setup = Setup::new(format!("{SHORT_TTL}\n{TOKENS}")).secret("alice", token("alice"));
        let gateway = setup.start(door).await;
        for revoke in [SecretsManager::delete, SecretsManager::deny] {
            setup.secrets().put("alice", token("rotated"));
            outlive_the_ttl().await;
            assert_eq!((status(&gateway, "rotated").await, status(&gateway, "alice").await), (200, 401));

            revoke(setup.secrets(), "alice");
            outlive_the_ttl().await;
            assert_eq!(status(&gateway, "rotated").await, 401);
            assert_eq!(status(&gateway, "bob").await, 200, "other tokens are unaffected");
        }
    }
}

fn with_alice_at(reference: &str) -> Setup {
    Setup::new(TOKENS.replace("secretsmanager:alice", reference))
        .secret("tokens", json!({"carol": token("carol")}))
        .file("empty", "\n")
}

#[tokio::test]
async fn a_token_whose_secret_is_deleted_stops_alone_and_loudly_and_instances_still_start() {
    let references = [
        "secretsmanager:alice",
        "secretsmanager:denied",
        "secretsmanager:tokens#alice",
        "file:absent",
        "file:empty",
    ];
    for (reference, door) in references.into_iter().zip([Door::HttpApi, Door::Serve].into_iter().cycle()) {
        let setup = with_alice_at(reference);
        setup.secrets().deny("denied");
        let gateway = setup.start(door).await;
        assert_eq!(gateway.log_with(&format!("auth.tokens[0].token: {reference}")).await["level"], "ERROR");
        assert_eq!((status(&gateway, "alice").await, status(&gateway, "bob").await), (401, 200));
        assert_eq!(gateway.log_with("a static token's secret is deleted").await["status"], 401);
    }
}

#[tokio::test]
async fn a_token_that_is_unreadable_but_not_deleted_stops_a_start() {
    let outage = with_alice_at("secretsmanager:alice");
    outage.secrets().intercept(|_| Some(Reply::new(500)));
    for (setup, cause) in [
        (outage, "could not be read"),
        (with_alice_at("env:UNSET"), "env:UNSET is not set"),
        (with_alice_at("secretsmanager:alice").env("AWS_ACCESS_KEY_ID", ""), "AWS_ACCESS_KEY_ID is not set"),
    ] {
        let report = setup.try_start(Door::Serve).await.err().unwrap();
        assert!(report.contains("auth.tokens[0].token") && report.contains(cause), "{report}");
    }
}

#[tokio::test]
async fn a_deleted_token_works_again_once_its_secret_is_back() {
    let setup = Setup::new(TOKENS);
    let gateway = InProcess::start(&setup).await;
    assert_eq!(status(&gateway, "alice").await, 401);
    setup.secrets().put("alice", token("alice"));
    gateway.advance(TTL).await;
    assert_eq!(status(&gateway, "alice").await, 200);
}

#[tokio::test]
async fn an_outage_of_any_kind_keeps_the_last_value() {
    let outages: [fn() -> Reply; 7] = [
        || Reply::json(json!({"__type": "InternalServiceError"})).status(500),
        || Reply::json(json!({"__type": "ThrottlingException"})).status(400),
        || Reply::json(json!({"__type": "RequestTimeoutException"})).status(408),
        || Reply::json(json!({"__type": "InvalidSignatureException"})).status(400),
        || Reply::text(format!("{{\"SecretString\": \"{}", token("alice"))),
        Reply::dropped,
        Reply::never,
    ];
    for outage in outages {
        let setup = Setup::new(format!("{SHORT_TTL}\n{TOKENS}")).secret("alice", token("alice"));
        let gateway = setup.serve().await;
        setup.secrets().intercept(move |_| Some(outage()));
        outlive_the_ttl().await;
        assert_eq!(status(&gateway, "alice").await, 200);
        gateway.log_with("its last value stays in use").await;
        assert!(!gateway.output().contains(&token("alice")));
    }
}

#[tokio::test]
async fn an_unchanged_secret_leaves_the_caches_warm() {
    let docs = Provider::modern().tools(["echo"]).start();
    let setup = with_provider(&docs, &format!("discovery_cache_ttl_ms: 600000\n{TOKENS}"));
    let gateway = InProcess::start(&setup.secret("alice", token("alice"))).await;
    assert_eq!(status(&gateway, "alice").await, 200);
    gateway.advance(TTL).await;
    assert_eq!(status(&gateway, "alice").await, 200);
    gateway.settle().await;
    assert_eq!((gateway.setup().secrets().reads("alice"), docs.received("tools/list").len()), (2, 1));
}

#[tokio::test]
async fn a_busy_instance_reads_its_secrets_again_before_any_request_has_to_wait() {
    let setup = Setup::new(TOKENS).secret("alice", token("alice"));
    let gateway = InProcess::start(&setup).await;
    setup.secrets().put("alice", token("rotated"));
    gateway.advance(TTL / 2).await;
    assert_eq!((status(&gateway, "alice").await, setup.secrets().reads("alice")), (200, 1));
    gateway.advance(TTL / 3).await;
    assert_eq!(status(&gateway, "alice").await, 200);
    gateway.settle().await;
    assert_eq!((status(&gateway, "alice").await, setup.secrets().reads("alice")), (401, 2));
}

#[tokio::test]
async fn an_outage_keeps_the_last_value_for_an_hour_past_its_ttl() {
    let setup = Setup::new(TOKENS).secret("alice", token("alice"));
    let gateway = InProcess::start(&setup).await;
    setup.secrets().intercept(|_| Some(Reply::new(500)));
    gateway.advance(Duration::from_hours(1)).await;
    assert_eq!(status(&gateway, "alice").await, 200);
    gateway.advance(TTL).await;
    assert_eq!((status(&gateway, "alice").await, status(&gateway, "bob").await), (503, 200));
}

#[tokio::test]
async fn a_clock_that_is_set_back_expires_every_secret_once() {
    let setup = Setup::new(TOKENS).secret("alice", token("alice"));
    let gateway = InProcess::start(&setup).await;
    assert_eq!(status(&gateway, "alice").await, 200);
    setup.secrets().put("alice", token("rotated"));
    clock::set_back(Duration::from_hours(1));
    assert_eq!((status(&gateway, "alice").await, status(&gateway, "rotated").await), (401, 200));
    assert_eq!(setup.secrets().reads("alice"), 2);

    setup.secrets().intercept(|_| Some(Reply::new(500)));
    clock::set_back(Duration::from_hours(1));
    assert_eq!((status(&gateway, "rotated").await, status(&gateway, "bob").await), (503, 200));
}

#[tokio::test]
async fn without_its_state_key_the_gateway_stops_until_the_key_is_back() {
    let setup = Setup::new("state_key: secretsmanager:state").secret("state", token("state"));
    let gateway = InProcess::start(&setup).await;
    setup.secrets().delete("state");
    gateway.advance(TTL).await;
    assert_eq!((status(&gateway, "alice").await, gateway.get("/healthz").await.status), (503, 503));
    setup.secrets().put("state", token("state"));
    gateway.advance(Duration::from_secs(5)).await;
    assert_eq!(status(&gateway, "alice").await, 200);
}

#[tokio::test]
async fn sessions_cross_between_instances_on_either_side_of_a_key_rotation() {
    let docs = Provider::legacy().sessions().tools(["echo"]).start();
    let file = format!(
        "{{config_version: 2, providers: [{{name: docs, url: '{}'}}], auth: {{tokens: [{{token: 'env:TOKEN_ALICE', user: alice}}]}}}}",
        docs.url()
    );
    let setup = Setup::exact(file).user("alice").env("FAIRLEAD_STATE_KEY", "secretsmanager:state");
    setup.secrets().put("state", token("first"));
    let older = setup.start(Door::HttpApi).await;
    setup.secrets().put("state", token("second"));
    let newer = setup.start(Door::HttpApi).await;

    for (opener, other) in [(&older, &newer), (&newer, &older)] {
        let client = opener.client(Era::Legacy).connect().await;
        assert!(client.session().is_some());
        client.via(other).call("docs__echo", json!({})).await.text();
        let asked = setup.secrets().requests().len();
        client.via(other).call("docs__echo", json!({})).await.text();
        assert_eq!(setup.secrets().requests().len(), asked, "the other key is remembered");
    }
}
