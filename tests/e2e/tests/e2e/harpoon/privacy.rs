use super::*;

#[tokio::test]
async fn no_log_holds_a_value_a_url_a_header_or_a_body() {
    let api = Mock::https(|request| match cue(request) {
        "private-drop" => Reply::dropped(),
        _ => Reply::text("private-reply").header("x-private", "private-reply-header"),
    });
    let fixed = json!({"query": {"k": "private-query"}, "headers": {"X-A": "private-fixed"}, "allowed_headers": ["X-B"]});
    let write = operation("write", "POST", &api, json!({"body": {"schema": {"type": "object"}}}));
    let open = json!({"label": "open", "url": format!("{}/private-path", api.url())});
    let targets = json!([case("case", api.url(), fixed), write, open]);
    let setup = Setup::new(format!("log: {{level: debug}}\nharpoon: {{targets: {targets}}}"));
    let setup = setup.env("RUST_LOG", "trace").env("AWS_LAMBDA_LOG_LEVEL", "TRACE");
    for door in Door::MAIN {
        let gateway = setup.start(door).await;
        let client = endpoint(&gateway);
        get_case(&client, "private-id", json!({"headers": {"X-B": "private-header"}})).await.text();
        get_case(&client, "private-drop", json!({})).await.tool_error();
        get_case(&client, "private/id", json!({})).await.tool_error();
        get_case(&client, "a", json!({"label": "private-label"})).await.tool_error();
        client
            .call("call_target_write", json!({"label": "write", "body": {"a": "private-body"}}))
            .await
            .text();
        client
            .call("call_target_write", json!({"label": "write", "body": "private-body"}))
            .await
            .tool_error();
        call_target(&client, "open", json!({"body": "private-body"})).await.text();
        assert_eq!(gateway.log_with(r#""harpoon__open""#).await["provider"], "harpoon");
        let output = gateway.output();
        assert!(!output.contains("private") && !output.contains(&api.url()[8..]), "{output}");
    }
}

#[tokio::test]
async fn response_headers_hold_no_cookie_and_no_origin() {
    let api = Mock::https(|request| {
        let own = origin(request);
        let location = match cue(request) {
            "own" => format!("{own}/next?key=s3cret&page=2&v=1"),
            "other-port" => "http://127.0.0.1:1/next".into(),
            "login" => format!("https://login.test/?back={}", own.replace(':', "%3A").replace('/', "%2F")),
            "echo" => "/login?back=%2Fcases%3Fkey%3Ds3cret%252B".into(),
            "sibling" => "../next".into(),
            _ => "https://files.test/a?signature=1".into(),
        };
        Reply::new(302)
            .header("location", location)
            .header("link", format!("<{own}/cases?page=3&key=s3cret>; rel=next"))
            .header("refresh", format!("0; url={own}/next"))
            .header("set-cookie", "session=1")
    });
    let target =
        case("case", api.url(), json!({"version": 2, "query": {"key": "env:KEY", "v": "env:VERSION"}}));
    let gateway = setup(json!({"targets": [target, exact("open", &api)]}))
        .env("KEY", "s3cret+")
        .env("VERSION", 3)
        .serve()
        .await;
    for (id, location) in [
        ("own", Some("/next?page=2")),
        ("other-port", None),
        ("sibling", Some("../next")),
        ("download", Some("https://files.test/a?signature=1")),
        ("login", None),
        ("echo", None),
    ] {
        let answer = get_case(&endpoint(&gateway), id, json!({})).await;
        let headers = &payload(&answer)["headers"];
        assert_eq!(
            (headers["Location"][0].as_str(), &headers["Link"]),
            (location, &json!(["</cases?page=3>; rel=next"]))
        );
        assert!(
            ["127.0.0.1", "s3cret", "session"].iter().all(|text| !answer.body.contains(text)),
            "{answer:?}"
        );
    }
    assert!(
        !call_target(&endpoint(&gateway), "open", json!({"follow_redirects": false}))
            .await
            .text()
            .contains("session")
    );
}

#[tokio::test]
async fn a_query_secret_that_the_api_echoes_is_not_returned() {
    let api = Mock::https(|request| {
        Reply::text(format!("{} on 2027-01-03; bad key long/enough+to-be-a-key", request.uri)).status(400)
    });
    let query = json!({"query": {"key": "env:KEY", "since": "env:SINCE"}});
    let targets = json!([operation("echo", "GET", &api, query)]);
    let setup = Setup::new(format!("harpoon: {{targets: {targets}}}"));
    let gateway = setup.env("KEY", "long/enough+to-be-a-key").env("SINCE", "2027-01-03").serve().await;
    let error = gateway.client(Era::Modern).call("harpoon__echo", "{}").await.tool_error();
    assert!(error.ends_with("?key=REDACTED&since=REDACTED on 2027-01-03; bad key REDACTED"), "{error}");
}
