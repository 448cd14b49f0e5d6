use super::*;

fn id(patch: Value) -> Value {
    v1(json!({"parameters": {"id": patch}}))
}

#[test]
fn an_origin_is_a_literal_https_host() {
    let origin = |text: &str| v1(json!({"origin": text}));
    for good in [
        "https://a.test/",
        "https://a.test:1",
        "https://a.test:65535",
        "https://10.0.0.1",
        "https://[::1]:8443",
    ] {
        accepted(origin(good));
    }
    let hosts = [
        "",
        "a.test:0",
        "a.test:65536",
        "a.test:",
        "a.test?",
        "a.test?a=b",
        "a.test#",
        "a.test/v1",
        "a.test//",
        "u@a.test",
        "u:p@a.test",
        "{host}.test",
        "*.test",
        "a%2etest",
        r"a.test\",
        "a.test ",
        "a\t.test",
        "/a.test",
    ];
    for bad in hosts {
        refused(origin(&format!("https://{bad}")), "origin", "must be https://host");
    }
    for bad in
        ["http://a.test", "http://127.0.0.1", "a.test", "https:a.test", " https://a.test", "env:ORIGIN"]
    {
        refused(origin(bad), "origin", "must be https://host");
    }
}

#[test]
fn the_method_is_get_and_redirects_are_not_followed() {
    for bad in ["", "get", "POST", "HEAD"] {
        refused(v1(json!({"method": bad})), "method", "must be GET");
    }
    accepted(v1(json!({"follow_redirects": false})));
    refused(v1(json!({"follow_redirects": true})), "follow_redirects", "never follows a redirect");
    refused(v1(json!({"version": null})), "version", "must be 1 or 2");
    refused(v1(json!({"version": 3})), "version", "must be 1 or 2");
}

#[test]
fn a_placeholder_is_a_whole_segment() {
    let path = |text: &str| v1(json!({"path_template": text, "query": {"q": "{id}"}}));
    for good in ["/", "/{id}", "/a/{id}/{id}", "/A-z_0.9~", "/...", &format!("/{}", "a".repeat(1000))] {
        accepted(path(good));
    }
    let cases: [(&str, &[&str]); 5] = [
        ("must be an absolute path", &["", "a"]),
        ("empty, `.` or `..` segment", &["/a/", "//", "/a//b", "/.", "/a/../b"]),
        ("is not a parameter", &["/{other}", "/{}"]),
        ("one whole placeholder", &["/case-{id}", "/{id}.json", "/{id}{id}", "/{id", "/id}"]),
        ("or only letters", &["/a%20b", "/a:b", "/a?b", "/a#b", "/é"]),
    ];
    for (rule, paths) in cases {
        for bad in paths {
            refused(path(bad), "path_template", rule);
        }
    }
}

#[test]
fn a_query_has_fixed_keys_and_whole_values() {
    let query = |query: Value| v1(json!({"query": query}));
    limit(32, "query", "has 33 keys", |count| query(many(count, |index| (format!("k{index}"), json!("v")))));
    limit(64, "query", "65 bytes in its key", |length| query(json!({"k".repeat(length): "v"})));
    limit(256, "query.k", "has 257 bytes", |length| query(json!({"k": "v".repeat(length)})));
    for key in ["", ".", "..", "a b", "a[]", "{id}"] {
        refused(query(json!({key: "v"})), "query", "a key has only letters");
    }
    for (value, rule) in [
        ("a{id}", "exactly one {parameter}"),
        ("{id}{id}", "exactly one {parameter}"),
        ("{other}", "{other} is not a parameter"),
        ("{", "without braces"),
        ("}", "without braces"),
        ("a\tb", "control character"),
        ("a\u{7f}", "control character"),
    ] {
        refused(query(json!({"k": value})), "query.k", rule);
    }
    accepted(query(json!({"k": "\u{80}"})));
}

#[test]
fn a_query_is_sorted_and_encoded_as_the_tunnel_client_does() {
    let tool = Tool::new(v1(json!({"query": {"b": "a b*~/é", "Z": "{id}", "a": "", "r": "env:TOKEN"}})));
    assert_eq!(tool.url(json!({"id": "C-1"})), "/cases/C-1?Z=C-1&a=&b=a+b%2A~%2F%C3%A9&r=env%3ATOKEN");
    assert_eq!(tool.template.fixed_values().count(), 0, "a query value is never a reference");
    assert_eq!(Tool::new(v1(json!({}))).url(json!({"id": "x"})), "/cases/x");
}

#[test]
fn parameters_are_named_counted_and_all_used() {
    let rules = v1(json!({}))["parameters"]["id"].clone();
    let named = |names: &[String]| {
        let query: Value =
            names.iter().zip(0..).map(|(name, n)| (format!("k{n}"), format!("{{{name}}}"))).collect();
        let parameters: Value = names.iter().map(|name| (name.clone(), rules.clone())).collect();
        merge(
            v1(json!({"path_template": "/", "parameters": null})),
            json!({"query": query, "parameters": parameters}),
        )
    };
    limit(16, "parameters", "from 1 to 16 parameters", |count| named(&words(count)));
    refused(named(&[]), "parameters", "from 1 to 16 parameters");
    limit(64, "parameters", "a name is 1 to 64 characters", |length| named(&["a".repeat(length)]));
    for bad in ["_a", "1a", "a-b", "a.b", "é"] {
        refused(named(&[bad.into()]), "parameters", "a name is 1 to 64 characters");
    }
    assert_eq!(Tool::new(named(&["body".into()])).url(json!({"body": "b"})), "/?k0=b");
    refused(v1(json!({"path_template": "/cases"})), "parameters.id", "never used");
}

#[test]
fn a_parameter_is_a_required_bounded_string() {
    refused(id(json!({"type": "integer"})), "parameters.id.type", "must be `string`");
    refused(id(json!({"type": null})), "parameters.id.type", "must be `string`");
    refused(id(json!({"required": false})), "parameters.id.required", "must be true");
    refused(id(json!({"pattern": "", "enum": []})), "parameters.id", "needs a `pattern` or an `enum`");
    refused(id(json!({"max_length": null})), "parameters.id.max_length", "is required");
    refused(id(json!({"max_length": 0})), "parameters.id.max_length", "from 1 to 256");
    refused(id(json!({"max_length": u64::MAX})), "parameters.id.max_length", "from 1 to 256");
    accepted(id(json!({"max_length": 1})));
    limit(256, "parameters.id.max_length", "from 1 to 256", |length| id(json!({"max_length": length})));
    limit(64, "parameters.id.min_length", "from 0 to 64", |length| id(json!({"min_length": length})));
    limit(1024, "parameters.id.description", "has 1025 bytes", |length| {
        id(json!({"description": "d".repeat(length)}))
    });
}

#[test]
fn listed_values_obey_every_rule() {
    for (key, most) in [("enum", 64), ("examples", 8), ("reserved_values", 64)] {
        let path = format!("parameters.id.{key}");
        limit(most, &path, &format!("values, and the limit is {most}"), |count| {
            id(json!({key: words(count)}))
        });
        for (bad, rule) in [
            (json!(["a", "a"]), "listed twice"),
            (json!(["a/b"]), "must contain only"),
            (json!([".."]), "must not be . or .."),
            (json!([""]), "length must be"),
        ] {
            let rule = if key == "reserved_values" && rule != "listed twice" {
                "is not an identifier"
            } else {
                rule
            };
            refused(id(json!({key: bad})), &path, rule);
        }
    }
    for key in ["enum", "examples"] {
        let path = format!("parameters.id.{key}");
        accepted(id(json!({key: ["a", "A"]})));
        refused(id(json!({key: ["b"], "pattern": "a"})), &path, "must match the pattern");
        refused(id(json!({key: ["abc"], "max_length": 2})), &path, "length must be from 1 to 2");
        refused(id(json!({key: ["ALL"], "reserved_values": ["all"]})), &path, "is a reserved value");
    }
    refused(id(json!({"enum": ["a"], "examples": ["A"]})), "parameters.id.examples", "must be one of: a");
    refused(
        id(json!({"reserved_values": ["all", "ALL"]})),
        "parameters.id.reserved_values",
        "listed twice, whatever the case",
    );
    limit(256, "parameters.id.reserved_values", "257 bytes in one value", |n| {
        id(json!({"reserved_values": ["r".repeat(n)], "pattern": "a"}))
    });
}

#[test]
fn the_longest_url_must_fit() {
    // The origin without its slash, `/`, the literal, `/` and an id, then `?q=` and the id again.
    let fixed = "https://api.test".len() + 2 + 64 + 3 + 64;
    limit(4096 - fixed, "path_template", "4097 bytes in its longest URL", |length| {
        let path = format!("/{}/{{id}}", "a".repeat(length));
        merge(
            id(json!({"enum": ["x"]})),
            json!({"origin": "https://api.test/", "path_template": path, "query": {"q": "{id}"}}),
        )
    });
}

#[test]
fn nothing_of_version_2_is_accepted() {
    for (key, value) in [
        ("api", json!("a")),
        ("read_only", json!(true)),
        ("body", json!({"schema": {}})),
        ("response", json!({"select": ["a"]})),
        ("timeout_ms", json!(1000)),
    ] {
        refused(v1(json!({key: value})), key, "not part of template version 1");
    }
    for (key, value) in [
        ("default", json!("a")),
        ("allow_slash", json!(true)),
        ("minimum", json!(1)),
        ("style", json!("comma")),
    ] {
        refused(id(json!({key: value})), &format!("parameters.id.{key}"), "not part of template version 1");
    }
    let tool = Tool::new(v1(json!({"headers": {"X-Id": "{id}"}})));
    assert_eq!(tool.call(json!({"id": "a"})).unwrap().headers["x-id"], "{id}");
}

#[test]
fn every_fault_is_reported_and_none_quotes_a_private_value() {
    let spec =
        v1(json!({"origin": "https://u:hunter2@a.test", "method": "PUT", "headers": {"A": "hunter2\nx"}}));
    let faults = compile(&merge(spec, json!({"parameters": {"id": {"max_length": 999}}}))).unwrap_err();
    let paths: Vec<_> = faults.iter().map(|fault| &fault.path).collect();
    assert_eq!(paths, ["method", "origin", "headers.A", "parameters.id.max_length"]);
    assert!(!format!("{faults:?}").contains("hunter2"));
}

#[test]
fn an_identifier_is_checked_in_order() {
    let tool = Tool::new(id(
        json!({"min_length": 2, "max_length": 4, "reserved_values": ["all"], "pattern": "[^z]*"}),
    ));
    for good in ["ab", "abcd", "...", "_-.~", "alls"] {
        assert_eq!(tool.url(json!({"id": good})), format!("/cases/{good}"));
    }
    for (bad, reason) in [
        ("a", "length must be from 2 to 4"),
        ("abc/z", "length must be from 2 to 4"),
        ("z/", "only ASCII"),
        ("..", "must not be . or .."),
        ("aLL", "reserved"),
        ("az", "pattern"),
    ] {
        tool.rejects(json!({"id": bad}), reason);
    }
    for bad in ["a/b", "a?b", "a#b", "%2F", r"a\b", "a b", "a\n", "a&b", "a=b", "a;b", "éé"] {
        tool.rejects(json!({"id": bad}), "parameter id: must contain only");
    }
    Tool::new(id(json!({"min_length": 0}))).rejects(json!({"id": ""}), "length must be from 1 to 64");
    Tool::new(id(json!({"enum": ["a", "b"]}))).rejects(json!({"id": "A"}), "one of: a, b");
}

#[test]
fn arguments_are_exactly_the_declared_strings() {
    let rules = v1(json!({}))["parameters"]["id"].clone();
    Tool::new(v1(json!({"query": {"a": "{a}"}, "parameters": {"a": rules}})))
        .rejects(json!({"id": "/", "a": "/"}), "parameter a: must contain only");
    let tool = Tool::new(v1(json!({})));
    for bad in [json!(1), json!(null), json!(["a"]), json!({"a": "b"}), json!(true)] {
        tool.rejects(json!({"id": bad}), "must be a string");
    }
    tool.rejects("{}", "parameter id: is required");
    tool.rejects(r#"{"id":"a","ID":"a"}"#, "parameter ID: is not a parameter");
    tool.rejects(r#"{"id":"a","\u0069d":"a"}"#, "twice");
    tool.rejects("[]", "must be an object");
    assert_eq!(tool.url(r#"{ "\u0069d" : "\u0061" }"#), "/cases/a");
    let padded = |size: usize| format!(r#"{{"id":"a"{}}}"#, " ".repeat(size - 10));
    assert_eq!(tool.url(padded(32_768)), "/cases/a");
    tool.rejects(padded(32_769), "exceed 32768 bytes");
}

#[test]
fn the_example_is_the_first_given_or_else_the_least_choice() {
    let example = |patch| accepted(id(patch)).example().map(Value::from);
    assert_eq!(example(json!({"examples": ["z", "a"], "enum": ["a", "z"]})), Some(json!({"id": "z"})));
    assert_eq!(example(json!({"enum": ["b", "9", "10"]})), Some(json!({"id": "10"})));
    assert_eq!(example(json!({})), None);
}

#[test]
fn the_published_schema_has_the_tunnel_clients_shape() {
    let spec = id(
        json!({"description": "d", "examples": ["b"], "enum": ["b", "a"], "reserved_values": ["all", "v1.0"]}),
    );
    let id = json!({
        "type": "string", "minLength": 1, "maxLength": 64, "description": "d", "examples": ["b"], "enum": ["b", "a"],
        "pattern": "^(?:.*)$",
        "allOf": [{"not": {"pattern": "[^A-Za-z0-9_.~-]"}}, {"not": {"enum": [".", ".."]}}],
        "not": {"pattern": r"^(?:[aA][lL][lL]|[vV]1\.0)$"},
    });
    let expected = json!({"type": "object", "properties": {"id": id}, "required": ["id"], "additionalProperties": false});
    assert_eq!(accepted(spec).parameters_schema(), expected);
}
