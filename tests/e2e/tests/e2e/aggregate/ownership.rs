//! A name or URI never passes to another provider because its owner is down.

use fairlead_testkit::{Era, MockProvider, Provider, Reply, Setup};
use serde_json::json;

use super::{federating, left_out};

fn wiki() -> MockProvider {
    Provider::modern().tools(["create_page"]).prompts(["draft"]).resources(["t://home"]).start()
}

fn unprefixed(first: &MockProvider, second: &MockProvider) -> Setup {
    federating(&[("name: a, prefix: false", first), ("name: b, prefix: false", second)], "")
}

#[tokio::test]
async fn a_shared_name_is_an_error_while_its_owner_is_down() {
    let outages: [fn() -> Reply; 3] = [|| Reply::new(503), || Reply::new(401), Reply::dropped];
    for outage in outages {
        let (first, second) = (wiki(), wiki());
        first.intercept(move |_| Some(outage()));
        let gateway = unprefixed(&first, &second).serve().await;
        let client = gateway.client(Era::Modern);

        assert!(
            client.call("create_page", "{}").await.tool_error().starts_with("provider a: request failed")
        );
        for (method, params) in [
            ("prompts/get", json!({"name": "draft"})),
            ("resources/read", json!({"uri": "t://home"})),
            ("completion/complete", json!({"ref": {"type": "ref/prompt", "name": "draft"}})),
        ] {
            let error = client.request(method, params).await.error();
            assert!(error["message"].as_str().unwrap().starts_with("provider a: request failed"), "{error}");
            assert!(second.received(method).is_empty());
        }
        assert!(second.calls().is_empty());

        // The second's definition would describe a call that goes to the first once that is back.
        let list = client.request("tools/list", "{}").await;
        assert_eq!(list.result()["tools"], json!([]));
        assert_eq!(left_out(&list)[1], ("b".into(), "it shares its names with a, which gave no list".into()));
    }
}

#[tokio::test]
async fn the_owner_of_a_name_does_not_need_the_providers_after_it() {
    let (first, second) = (wiki(), wiki());
    second.stop().await;
    let gateway = unprefixed(&first, &second).serve().await;
    let client = gateway.client(Era::Modern);
    assert_eq!(client.call("create_page", "{}").await.text(), "create_page({})");
    client.request("resources/read", json!({"uri": "t://home"})).await.result();
    assert_eq!(client.tool_names().await, ["create_page"]);
}

#[tokio::test]
async fn a_lock_tells_the_owner_even_when_it_is_down() {
    let (first, second) = (wiki(), Provider::modern().tools(["create_page", "own"]).start());
    let setup = unprefixed(&first, &second);
    setup.run(&["lock"]).await.success();
    first.stop().await;
    let gateway = setup.serve().await;
    assert!(
        gateway.client(Era::Modern).call("create_page", "{}").await.tool_error().starts_with("provider a")
    );
    assert_eq!(gateway.client(Era::Modern).call("own", "{}").await.text(), "own({})");
}

#[tokio::test]
async fn a_web_uri_whose_provider_may_be_down_is_an_outage_and_not_a_missing_resource() {
    let (lost, known) = ("https://wiki.test/lost", "https://wiki.test/known");
    let (down, up) = (
        Provider::modern().resources([lost]).start(),
        Provider::modern().resources([known]).templates(["https://{+rest}"]).start(),
    );
    down.stop().await;
    let gateway = federating(&[("name: a", &down), ("name: b", &up)], "").serve().await;
    let client = gateway.client(Era::Legacy);
    let error = client.request("resources/read", json!({"uri": lost})).await.error();
    assert_eq!(
        error,
        json!({"code": -32603, "message": "provider a: request failed: the connection could not be opened"})
    );
    client.request("resources/read", json!({"uri": known})).await.result();
}
