//! When a secret changes, what used it changes and nothing else does.

use std::sync::Arc;
use std::time::Duration;

use fairlead_host::Services;
use fairlead_mount::AggregateMount;
use fairlead_testkit::{Client, Era, Issuer, Mock, MockProvider, Provider, Reply, Setup, token};
use serde_json::json;
use tokio::time::Instant;

use super::{new_signing_key, status};
use crate::in_process::InProcess;

/// Far shorter than the life of anything that is cached.
const TTL: Duration = Duration::from_secs(1);

/// A gateway with one of everything that uses a secret.
struct Scene {
    gateway: InProcess,
    issuer: Issuer,
    cluster: Mock,
    api: Mock,
    /// `keyed`, `granted` and `signed`.
    providers: [MockProvider; 3],
    signed_in: String,
}

impl Scene {
    /// Every cache is warm.
    async fn start() -> Self {
        let (issuer, api) = (Issuer::start(), Mock::https(|_| Reply::text("done")));
        let cluster = Mock::https(|request| {
            let is_known = request.json()["spec"]["token"] == "kim";
            Reply::json(json!({"status": {"authenticated": is_known, "user": {"username": "kim"}}}))
        });
        let providers = [(); 3].map(|()| Provider::legacy().sessions().tools(["echo"]).start());
        let [keyed, granted, signed] = providers.each_ref().map(MockProvider::url);
        let (corp, kube, origin) = (issuer.url(), cluster.url(), api.url());
        let grant = |secret| {
            format!(
                "{{type: client_credentials, token_url: '{corp}/token', client_id: id, client_secret: '{secret}'}}"
            )
        };
        let (provider_grant, api_grant) = (grant("secretsmanager:grant"), grant("secretsmanager:api-grant"));
        let mut setup = Setup::new(format!(
            "
            secrets_ttl_ms: 1000
            discovery_cache_ttl_ms: 600000
            state_key: secretsmanager:state
            signing_key: secretsmanager:signing
            auth:
              verify_cache_ttl_ms: 300000
              tokens: [{{token: 'secretsmanager:alice', user: alice}}, {{token: 'secretsmanager:bob', user: bob}}]
              oidc: [{{name: corp, issuer: '{corp}', audience: 'secretsmanager:audience'}}]
              kubernetes: {{url: '{kube}', token: 'secretsmanager:kube'}}
            server: {{members: [alice, bob, corp/carol, kubernetes/kim]}}
            providers:
              - {{name: keyed, url: '{keyed}', sessions: pooled, headers: {{X-Key: 'secretsmanager:key'}}}}
              - {{name: granted, url: '{granted}', sessions: pooled, auth: {provider_grant}}}
              - {{name: signed, url: '{signed}', sessions: pooled, auth: {{type: delegated}}}}
            harpoon:
              apis: {{api: {{origin: '{origin}', headers: {{X-Key: 'secretsmanager:api-key'}}, auth: {api_grant}}}}}
              targets: [{{label: get, template: {{version: 2, api: api, method: GET, path_template: /}}}}]
            "
        ));
        for id in ["state", "alice", "bob", "audience", "kube", "key", "grant", "api-key", "api-grant"] {
            setup = setup.secret(id, token(id));
        }
        let gateway = InProcess::start(&setup.secret("signing", new_signing_key())).await;
        let signed_in = issuer.token(json!({"sub": "carol", "aud": token("audience")}));
        let scene = Self { gateway, issuer, cluster, api, providers, signed_in };
        assert_eq!(scene.redone().await, ["keys", "token", "review", "keyed", "granted", "signed"]);
        scene
    }

    async fn rotate(&self, id: &str, value: String) {
        self.gateway.setup().secrets().put(id, value);
        self.gateway.advance(TTL).await;
    }

    fn alice(&self) -> Client {
        self.gateway.client(Era::Modern)
    }

    async fn status(&self, bearer: &str) -> u16 {
        let client = self.gateway.client(Era::Legacy).bearer(bearer);
        client.request("ping", "{}").await.status
    }

    async fn services(&self) -> Arc<Services<AggregateMount>> {
        self.gateway.service.services(Instant::now() + Duration::from_mins(1)).await.unwrap()
    }

    /// Uses everything, and names what the gateway had to fetch or open again.
    async fn redone(&self) -> Vec<&'static str> {
        self.issuer.take_requests();
        self.cluster.take_requests();
        self.providers.iter().for_each(|provider| drop(provider.take_requests()));
        for bearer in [&self.signed_in, "kim"] {
            assert_eq!(self.status(bearer).await, 200);
        }
        let tools = self.alice().tool_names().await;
        assert_eq!(tools.len(), 4, "{tools:?}");
        for tool in tools {
            self.alice().call(&tool, "{}").await.text();
        }
        self.gateway.settle().await;
        let [keyed, granted, signed] =
            self.providers.each_ref().map(|provider| provider.methods() != ["tools/call"]);
        let work = [
            ("keys", self.issuer.hits("/jwks") > 0),
            ("token", self.issuer.hits("/token") > 0),
            ("review", !self.cluster.requests().is_empty()),
            ("keyed", keyed),
            ("granted", granted),
            ("signed", signed),
        ];
        work.into_iter().filter(|(_, was_done)| *was_done).map(|(name, _)| name).collect()
    }
}

#[tokio::test]
async fn only_what_used_a_changed_secret_is_fetched_or_opened_again() {
    let scene = Scene::start().await;
    let cases: [(_, &[&str]); 8] = [
        ("bob", &[]),
        ("state", &[]),
        ("api-key", &[]),
        ("api-grant", &["token"]),
        ("kube", &["review"]),
        ("key", &["keyed"]),
        ("grant", &["token", "granted"]),
        ("signing", &["signed"]),
    ];
    for (id, redone) in cases {
        scene.rotate(id, if id == "signing" { new_signing_key() } else { token(&format!("new-{id}")) }).await;
        assert_eq!(scene.redone().await, redone, "after {id} changed");
    }
}

#[tokio::test]
async fn a_changed_token_or_audience_is_refused_at_once_though_it_was_cached() {
    let scene = Scene::start().await;
    assert_eq!(scene.status(&token("bob")).await, 200);
    scene.rotate("bob", token("robert")).await;
    assert_eq!((scene.status(&token("bob")).await, scene.status(&token("robert")).await), (401, 200));

    scene.issuer.take_requests();
    scene.rotate("audience", "elsewhere".into()).await;
    let renewed = scene.issuer.token(json!({"sub": "carol", "aud": "elsewhere"}));
    assert_eq!((scene.status(&scene.signed_in).await, scene.status(&renewed).await), (401, 200));
    assert_eq!(scene.issuer.hits("/jwks"), 0);
}

#[tokio::test]
async fn upstreams_get_the_new_secret_at_once() {
    let scene = Scene::start().await;
    let [keyed, granted, signed] = &scene.providers;
    let cases: [(_, &Mock, _); 5] = [
        ("key", keyed, "x-key"),
        ("grant", granted, "authorization"),
        ("signing", signed, "authorization"),
        ("api-key", &scene.api, "x-key"),
        ("api-grant", &scene.api, "authorization"),
    ];
    for (id, upstream, header) in cases {
        let before = upstream.last_request();
        scene.rotate(id, if id == "signing" { new_signing_key() } else { token("new") + id }).await;
        scene.redone().await;
        assert_ne!(upstream.last_request().header(header), before.header(header), "after {id} changed");
    }
}

#[tokio::test]
async fn harpoon_is_set_up_again_only_for_a_secret_that_it_may_use() {
    let scene = Scene::start().await;
    for (id, is_kept) in [("bob", true), ("key", true), ("api-key", false)] {
        let before = scene.services().await;
        scene.rotate(id, token("new")).await;
        assert_eq!(
            Arc::ptr_eq(&before.harpoon, &scene.services().await.harpoon),
            is_kept,
            "after {id} changed"
        );
    }
}

#[tokio::test]
async fn a_rotation_does_not_reset_the_rate_limit() {
    let scene = Scene::start().await;
    while status(&scene.gateway, "/mcp", "a-guess").await != 429 {}
    scene.rotate("bob", token("robert")).await;
    // A new limiter would allow 60.
    for _ in 0..50 {
        if status(&scene.gateway, "/mcp", "a-guess").await == 429 {
            return;
        }
    }
    panic!("the guesses were not limited");
}

#[tokio::test]
async fn everything_is_still_warm_when_a_missing_state_key_is_replaced() {
    let scene = Scene::start().await;
    scene.gateway.setup().secrets().delete("state");
    scene.gateway.advance(TTL).await;
    assert_eq!(scene.status(&token("alice")).await, 503);
    scene.rotate("state", token("new-state")).await;
    assert_eq!(scene.redone().await, [""; 0]);
}
