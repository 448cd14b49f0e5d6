use fairlead_json::{Json, Object};
use fairlead_template::headers::USER_AGENT;
use fairlead_template::{Arguments, read_object};

use super::*;

const BUDGET: usize = 8192 - "User-Agent".len() - USER_AGENT.len();

fn fixed(headers: Value) -> Value {
    v1(json!({"headers": headers}))
}

fn allowed(name: &str) -> Value {
    v1(json!({"allowed_headers": [name]}))
}

fn send(tool: &Tool, headers: impl Display) -> Result<Rendered, String> {
    let headers = headers.to_string();
    let headers = Json::parse(&headers).unwrap();
    let (parameters, headers) = (Object::new().with("id", "a"), read_object(&headers, "headers")?);
    tool.operation
        .render(&Arguments { parameters, headers, ..Arguments::default() })
        .map_err(|error| error.to_string())
}

#[test]
fn names_are_counted_and_measured() {
    limit(31, "headers", "and the limit is 32", |count| {
        merge(allowed("Accept"), json!({"headers": many(count, |n| (format!("X-{n}"), json!("v")))}))
    });
    limit(128, "headers", "an HTTP token of at most 128 bytes", |length| {
        fixed(json!({"x".repeat(length): "v"}))
    });
    limit(128, "allowed_headers", "an HTTP token of at most 128 bytes", |length| {
        allowed(&"x".repeat(length))
    });
    for bad in ["", "a b", "a:", "é"] {
        refused(allowed(bad), "allowed_headers", "an HTTP token of at most 128 bytes");
    }
}

#[test]
fn blocked_names_are_blocked_in_every_spelling() {
    let names = "Host Cookie User-Agent Accept-Encoding Content-Length Transfer-Encoding TE Via Forwarded X-Real-IP \
        X-Forwarded-Anything X-Envoy-Anything X-Original-URL X-Rewrite-URL X-Auth-Request-User Remote-User \
        X-HTTP-Method-Override X-Method-Override X-OpenAI-Skip-Auth Proxy-Authorization";
    for name in names.split_whitespace() {
        for name in [name.into(), name.to_uppercase(), name.replace('-', "_"), name.replace('-', ".")] {
            refused(fixed(json!({&name: "v"})), "headers", "method-override headers cannot be set");
            refused(allowed(&name), "allowed_headers", "method-override headers cannot be set");
        }
    }
    accepted(fixed(json!({"X-Forward": "v", "Hostname": "v", "X-Original": "v"})));
}

#[test]
fn a_credential_is_the_operators_to_set() {
    for name in [
        "Authorization",
        "X-Api-Key",
        "x_token",
        "a.secret",
        "Idempotency-Key",
        "ApiKey",
        "X-AuthToken",
        "ClientSecret",
        "X-Credentials",
    ] {
        refused(allowed(name), "allowed_headers", "looks like a credential");
        accepted(fixed(json!({name: "v"})));
    }
    for name in ["X-Keyboard", "X-Auth", "X-Jwt", "Accept"] {
        accepted(allowed(name));
    }
    accepted(v2(json!({"allowed_headers": ["Idempotency-Key"]})));
}

#[test]
fn a_name_has_one_owner() {
    accepted(fixed(json!({"X-A": "same", "x-a": "same"})));
    refused(
        fixed(json!({"X-A": "one", "x-a": "two"})),
        "headers.x-a",
        "another value under another spelling",
    );
    refused(
        v1(json!({"allowed_headers": ["X-A", "x-a"]})),
        "allowed_headers",
        "is already in `headers` or `allowed_headers`",
    );
    for spelling in ["x-tenant", "X_Tenant"] {
        refused(
            merge(allowed(spelling), json!({"headers": {"X-Tenant": "v"}})),
            "allowed_headers",
            "is already in `headers` or `allowed_headers`",
        );
    }
}

#[test]
fn a_fixed_value_is_checked_as_written_and_again_as_resolved() {
    for bad in ["", " ", "a\tb", "a\r\nB: c", "a\x7f"] {
        refused(fixed(json!({"A": bad})), "headers.A", "is not empty and has no line break");
    }
    limit(BUDGET - 1, "headers", "bytes of names and values", |length| {
        fixed(json!({"A": "v".repeat(length)}))
    });
    let template = Arc::new(accepted(fixed(json!({"A": "env:A"}))));
    let bind = |text: &str| Operation::bind(template.clone(), |_| Ok::<_, Infallible>(text.into())).map(drop);
    assert_eq!([bind(&"v".repeat(BUDGET - 1)), bind("é\u{85}")], [Ok(()), Ok(())]);
    assert_fault(&bind(&"v".repeat(BUDGET)).unwrap_err(), "headers", "bytes of names and values");
    assert_fault(&bind("a\nb").unwrap_err(), "headers.A", "no line break");
}

#[test]
fn a_caller_sets_only_allowed_headers_within_the_budget() {
    let tool = Tool::new(merge(allowed("x-tag"), json!({"headers": {"A": " v "}})));
    let sent = send(&tool, json!({"X-TAG": ""})).unwrap().headers;
    assert_eq!([&sent["x-tag"], &sent["a"], &sent["user-agent"]], ["", "v", USER_AGENT]);
    for (bad, reason) in [
        (json!({"Other": "v"}), "not allowed"),
        (json!({"A": "v"}), "not allowed"),
        (json!({"X-Tag": "a", "x-tag": "a"}), "twice"),
        (json!({"X-Tag": "a\tb"}), "control"),
        (json!({"X-Tag": null}), "string"),
        (json!({"X-Tag": "v".repeat(BUDGET - 6)}), "8192 bytes"),
    ] {
        assert!(send(&tool, bad).err().unwrap().contains(reason), "{reason}");
    }
    assert!(send(&tool, json!({"X-Tag": "v".repeat(BUDGET - 7)})).is_ok());
    assert_eq!(
        tool.template.headers_schema()["properties"].as_object().unwrap().keys().collect::<Vec<_>>(),
        ["X-Tag"]
    );
}

#[test]
fn a_version_2_header_can_hold_a_parameter() {
    let spec =
        |name: &str| v2(json!({"headers": {name: "{tag}"}, "parameters": {"tag": {"type": "string"}}}));
    refused(spec("Authorization"), "headers", "looks like a credential");
    refused(
        merge(spec("X_Tenant"), json!({"headers": {"X-Tenant": "v"}})),
        "headers",
        "another value under another spelling",
    );
    let tool = Tool::new(spec("X-Tag"));
    assert_eq!(tool.call(json!({"tag": "a b"})).unwrap().headers["x-tag"], "a b");
    assert!(!tool.call("{}").unwrap().headers.contains_key("x-tag"));
    tool.rejects(json!({"tag": "a\r\nHost: b"}), "control");
}
