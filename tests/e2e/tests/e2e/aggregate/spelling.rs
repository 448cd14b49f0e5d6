//! A provider never gets a key that it could read differently from the gateway.

use fairlead_testkit::{Era, Provider};
use serde_json::json;

use super::federating;

#[tokio::test]
async fn a_protocol_key_that_repeats_or_is_spelled_otherwise_is_refused() {
    let provider =
        Provider::legacy().tools(["read", "delete"]).prompts(["p"]).resources(["t://open"]).start();
    let rules = "server: {deny: [a__delete, 'resource:a__t://shut']}";
    let gateway = federating(&[("name: a", &provider)], rules).serve().await;
    let client = gateway.client(Era::Legacy);
    let send = async |method: &str, members: &str| {
        client.post(format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}",{members}}}"#)).await
    };
    for (method, members) in [
        ("tools/call", r#""params":{"name":"a__read","Name":"delete"}"#),
        ("tools/call", r#""params":{"NAME":"delete","name":"a__read"}"#),
        ("tools/call", r#""params":{"name":"a__read","\u004eame":"delete"}"#),
        ("tools/call", r#""params":{"name":"delete","name":"a__read"}"#),
        ("tools/call", r#""params":{"name":"a__read","arguments":{},"argumentſ":{"all":true}}"#),
        ("tools/call", r#""params":{"name":"a__read","request_state":"forged"}"#),
        ("tools/call", r#""params":{"name":"a__read","_meta":{"ProgressToken":1}}"#),
        ("tools/call", r#""params":{"name":"a__read"},"Params":{"name":"delete"}"#),
        ("tools/call", r#""params":{"name":"delete"},"params":{"name":"a__read"}"#),
        ("prompts/get", r#""params":{"name":"a__p","nAme":"other"}"#),
        ("resources/read", r#""params":{"uri":"fairlead://a/t://open","URI":"t://shut"}"#),
        ("completion/complete", r#""params":{"ref":{"type":"ref/prompt","name":"a__p","Name":"other"}}"#),
        ("completion/complete", r#""params":{"ref":{"type":"ref/prompt","name":"a__p"},"Ref":{}}"#),
    ] {
        let answer = send(method, members).await;
        let message = answer.error()["message"].to_string();
        assert!(
            ["mistaken for", "twice", "repeated"].iter().any(|why| message.contains(why)),
            "{members}: {message}"
        );
        assert_eq!(answer.status, 400, "{members}");
    }
    assert_eq!(provider.methods(), [""; 0]);

    // The arguments are the tool's own business, and so is a key that the protocol does not have.
    let answer =
        send("tools/call", r#""params":{"name":"a__read","arguments":{"a":1,"A":2},"names":1}"#).await;
    assert_eq!(answer.text(), r#"read({"a":1,"A":2})"#);
}

#[tokio::test]
async fn a_dispatch_tool_takes_each_key_once() {
    let provider = Provider::modern().tools(["read", "delete"]).start();
    let gateway = federating(&[("name: a", &provider)], "server: {tools: search}").serve().await;
    for arguments in [r#"{"name":"a__delete","name":"a__read"}"#, r#"{"name":"a__read","Name":"a__delete"}"#]
    {
        let error = gateway.client(Era::Modern).call("call_tool", arguments).await.tool_error();
        assert!(error.contains("only name and arguments"), "{error}");
    }
    assert!(provider.calls().is_empty());
}

#[tokio::test]
async fn a_completion_carries_only_the_reference_that_was_checked() {
    let provider = Provider::modern().prompts(["p"]).start();
    let gateway = federating(&[("name: a", &provider)], "").serve().await;
    let reference = json!({"type": "ref/prompt", "name": "a__p", "uri": "t://shut"});
    gateway.client(Era::Modern).request("completion/complete", json!({"ref": reference})).await.result();
    assert_eq!(provider.last_request().params()["ref"], json!({"type": "ref/prompt", "name": "p"}));
}
