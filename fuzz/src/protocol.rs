//! JSON-RPC messages, and the JSON scanner beneath them.

use std::time::Duration;

use bytes::Bytes;
use fairlead_json::unique::UniqueValue;
use fairlead_json::{Json, Object};
use fairlead_mcp::{Answer, Channel, Endpoint, Exchange, Message, Mirrors, ReplyLimit, Request, header};
use http::{HeaderMap, HeaderName, HeaderValue};
use http_body_util::BodyExt;
use serde_json::Value;
use tokio::runtime::{Builder, Runtime};
use tokio::time::Instant;

use crate::{assert_json, parts};

thread_local! {
    static RUNTIME: Runtime = Builder::new_current_thread().enable_time().build().unwrap();
}

/// Answers with the request's own `params`, so that the input also plays a provider's result.
struct Echo;

impl Endpoint for Echo {
    fn server_info() -> &'static Json<'static> {
        const INFO: &Json = &Json::EMPTY_OBJECT;
        INFO
    }

    async fn answer(&self, request: Request<'_>, _: &mut Exchange) -> Answer {
        Ok(request.params.into_owned())
    }
}

/// A version, a method and a name for the headers, then a body. Every reply is made of sound messages.
pub fn messages(input: &str) {
    let [version, method, name, body] = parts(input);
    let mut request = http::Request::post("/mcp").body(Bytes::from(body.to_owned())).unwrap();
    let headers = [(header::PROTOCOL_VERSION, version), (header::METHOD, method), (header::NAME, name)];
    let given = |(name, text): (HeaderName, &str)| Some((name, HeaderValue::try_from(text).ok()?));
    request.headers_mut().extend(headers.into_iter().filter(|(_, text)| !text.is_empty()).filter_map(given));
    request.headers_mut().insert(http::header::CONTENT_TYPE, header::JSON);
    request.headers_mut().insert(http::header::ACCEPT, header::JSON);

    let deadline = Instant::now() + Duration::from_mins(1);
    let channel = Channel { deadline, streaming: false, reply_limit: ReplyLimit::NONE };
    let reply =
        async { fairlead_mcp::serve(Echo, request, channel, |_| {}).await.into_body().collect().await };
    let reply = RUNTIME.with(|runtime| runtime.block_on(reply)).unwrap().to_bytes();
    let reply = str::from_utf8(&reply).unwrap();
    if !reply.is_empty() {
        assert_json(reply);
        assert!(
            Message::split(reply).all(|it| matches!(Message::parse(it), Ok(Message::Response { .. }))),
            "{reply}"
        );
    }
}

/// A schema, then any JSON. Splicing keeps what `serde_json` reads, and mirrored headers pass their own check.
pub fn json(input: &str) {
    let [schema, text] = parts(input);
    let read = |text: &str| serde_json::from_str::<Value>(text).ok();
    let object = Object::parse(text);
    let Some(value) = read(text) else { return };

    let json = Json::parse(text).unwrap();
    assert_eq!(read(json.borrowed().compact().text()).as_ref(), Some(&value));
    assert!(depth(&value) == 0 || fairlead_json::is_deeper_than(text, depth(&value) - 1));
    if let Some(items) = json.as_array() {
        assert_eq!(read(Json::array(&items).text()).as_ref(), Some(&value));
    }
    let rewritten = json.replace_values(|string| Some(string.as_string()?.into_owned()));
    assert_eq!(read(rewritten.as_ref().unwrap_or(&json).text()).as_ref(), Some(&value));

    let Some(object) = object else { return };
    assert_eq!(read(object.to_json().text()), Some(value));
    assert_eq!(object.to_json().as_object().unwrap().repeated_key(), None);
    fairlead_mcp::legacy_tool(&object).inspect(|tool| assert_json(tool.text()));
    Mirrors::disable(&json).inspect(|schema| assert_json(schema.text()));

    // Arguments that repeat a key are refused whatever the headers say.
    let has_repeats = serde_json::from_str::<UniqueValue>(text).is_err();
    if let Some(Ok(mirrors)) = Json::parse(schema).filter(|_| !has_repeats).map(|it| Mirrors::of(&it)) {
        let mut headers = HeaderMap::new();
        mirrors.apply(&json, &mut headers);
        mirrors.verify(&json, &headers).unwrap();
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(members) => 1 + members.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}
