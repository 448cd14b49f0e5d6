use fairlead_host::Invocation;
use fairlead_testkit::{Answer, Door, Era, Issuer, Provider, Setup, http_client, token};
use http::Method;
use serde_json::json;
use tower::ServiceExt;

use super::with_provider;
use crate::in_process::InProcess;

#[tokio::test]
async fn every_door_serves_every_route() {
    let docs = Provider::modern().tools(["echo"]).start();
    let setup = with_provider(&docs, "");
    for door in Door::ALL {
        let gateway = setup.start(door).await;
        for era in Era::BOTH {
            let answer = gateway.client(era).connect().await.call("docs__echo", r#"{"s":"é\n"}"#).await;
            assert_eq!(answer.text(), r#"echo({"s":"é\n"})"#, "{door:?}");
        }
        assert_eq!(gateway.get("/healthz").await.json(), json!({"status": "ok"}));
        assert_eq!(gateway.get("/.well-known/jwks.json").await.json(), json!({"keys": []}));
        assert_eq!(gateway.get("/status").await.header("content-type"), Some("text/html; charset=utf-8"));
        assert_eq!(gateway.get("/federation").await.status, 401);
        let snapshot = Answer::to(gateway.http(Method::GET, "/federation").bearer_auth(token("alice"))).await;
        assert_eq!(snapshot.json()[0]["tools"][0]["name"], "echo");

        let stream = gateway.client(Era::Legacy).http(Method::GET);
        assert_eq!(Answer::to(stream).await.status, 405, "an idle stream would be billed");
        assert_eq!(Answer::to(gateway.http(Method::POST, "/healthz")).await.status, 405);
        assert_eq!(gateway.get("/elsewhere").await.status, 404);
        let misshapen = gateway.get("/services/mcpserver/a/b/c").await;
        assert!(misshapen.status == 400 && misshapen.body.starts_with("invalid path"));
    }
}

#[tokio::test]
async fn the_challenge_and_the_well_known_paths_lead_to_the_public_url() {
    let issuer = Issuer::start();
    let setup = Setup::new(format!(
        "auth: {{oidc: [{{name: corp, issuer: '{}', audience: gateway}}]}}
tenants: {{acme: {{members: ['corp/*'], servers: {{main: {{allow: ['*']}}}}}}}}",
        issuer.url()
    ));
    for door in Door::ALL {
        let gateway = setup.start(door).await;
        let resource = format!("{}/acme/main/mcp", gateway.url());
        let refusal = gateway.get("/acme/main/mcp").await;
        let name =
            if door.renames_challenge() { "x-amzn-remapped-www-authenticate" } else { "www-authenticate" };
        let url = refusal.header(name).unwrap().split('"').nth(1).unwrap();
        assert!(refusal.body.contains(url), "a client that misses the header can read the body");
        assert_eq!(Answer::to(http_client().get(url)).await.json()["resource"], resource, "{door:?}");

        // RFC 9728 puts the whole of the resource's path, any stage included, after the well-known part.
        let path = resource.splitn(4, '/').last().unwrap();
        let metadata = gateway.get(&format!("/.well-known/oauth-protected-resource/{path}")).await.json();
        assert_eq!(metadata["resource"], resource);
        assert_eq!(metadata["authorization_servers"], json!([issuer.url()]));
        assert_eq!(
            gateway.get("/.well-known/oauth-protected-resource").await.json()["resource"],
            gateway.url()
        );
    }
}

#[tokio::test]
async fn a_repeated_authorization_header_admits_no_one() {
    let setup = Setup::new("");
    for door in [Door::Serve, Door::RestApi, Door::HttpApi] {
        let gateway = setup.start(door).await;
        let request = gateway.client(Era::Modern).prepare("tools/list", json!({})).bearer_auth(token("bob"));
        let expected = if door == Door::HttpApi { 401 } else { 400 };
        assert_eq!(Answer::to(request).await.status, expected, "{door:?}");
    }
}

#[tokio::test]
async fn a_body_is_read_only_for_an_admitted_caller_and_only_up_to_the_limit() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let gateway = Setup::new("").serve().await;
    for (bearer, status) in [("wrong".into(), "401"), (token("alice"), "413")] {
        let mut socket = tokio::net::TcpStream::connect(&gateway.url()["http://".len()..]).await.unwrap();
        let length = (6 << 20) + 1;
        let head = format!(
            "POST /mcp HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {bearer}\r\ncontent-length: {length}\r\n\r\n"
        );
        socket.write_all(head.as_bytes()).await.unwrap();
        let mut line = [0; 12];
        socket.read_exact(&mut line).await.unwrap();
        assert_eq!(str::from_utf8(&line).unwrap(), format!("HTTP/1.1 {status}"));
    }
}

#[tokio::test]
async fn the_gateway_is_a_service_that_needs_no_socket() {
    let gateway = InProcess::start(&Setup::new("")).await;
    let mut request = http::Request::get("/healthz").body(String::new()).unwrap();
    assert_eq!(gateway.service.clone().oneshot(request.clone()).await.unwrap().status(), 200);

    request.extensions_mut().insert(Invocation { id: 7.into(), ..Invocation::default() });
    assert_eq!(gateway.service.clone().oneshot(request).await.unwrap().headers()["x-request-id"], "7");
}
