//! The server side of Streamable HTTP: from an HTTP request to an [`Endpoint`], and back.

use std::task::Poll;

use bytes::Bytes;
use fairlead_json::{Json, Object};
use futures_util::stream::{self, Stream, StreamExt};
use http::header::{ACCEPT, ALLOW, CACHE_CONTROL, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Response, StatusCode};

use crate::body::Body;
use crate::endpoint::Endpoint;
use crate::error::RpcError;
use crate::exchange::{Channel, Exchange, Outbox};
use crate::limit::{MAX_BATCH, MAX_DEPTH, MAX_REQUEST_BYTES, ReplyLimit};
use crate::message::{Message, is_batch, salvage_id};
use crate::method::Method;
use crate::report::{Outcome, Report};
use crate::request::{Request, header_version};
use crate::result::Answer;
use crate::version::Version;
use crate::{header, translate};

/// Answers one HTTP request. `on_done` hears of each of its messages once, before the reply ends.
///
/// The reply is JSON unless a message has to go ahead of the response, so that an error found
/// before then still gets its HTTP status.
pub async fn serve(
    endpoint: impl Endpoint,
    request: http::Request<Bytes>,
    channel: Channel,
    on_done: impl Fn(&Report) + Send + Sync + 'static,
) -> Response<Body> {
    let accepts = Accepts::of(request.headers());
    let outbox = Outbox::new(channel.streaming && accepts.events);
    let server = Server { endpoint, channel, outbox: outbox.clone(), on_done };
    let mut parts = parts(async move { server.respond(&request, accepts).await }, outbox);
    match parts.next().await {
        Some(Part::Last(reply)) if accepts.json || reply.status != StatusCode::OK => reply.into_response(),
        Some(Part::Last(reply)) => reply.encode(header::EVENT_STREAM, event),
        first => {
            let events = stream::iter(first).chain(parts).map(|part| match part {
                Part::Ahead(json) => event(json).into(),
                Part::Last(reply) => reply.json.map(event).unwrap_or_default().into(),
            });
            let mut response = Response::new(Body::Stream(events.boxed()));
            let headers = response.headers_mut();
            headers.insert(CONTENT_TYPE, header::EVENT_STREAM);
            headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
            headers.insert("x-accel-buffering", HeaderValue::from_static("no"));
            response
        }
    }
}

enum Part {
    Ahead(Json<'static>),
    Last(Reply),
}

/// Runs `work` only while the outbox is empty, so a slow client slows its own request.
fn parts(
    work: impl Future<Output = Reply> + Send,
    outbox: Outbox,
) -> impl Stream<Item = Part> + Send + Unpin {
    let mut work = Some(Box::pin(work));
    let mut last = None;
    stream::poll_fn(move |cx| {
        let waiting = || outbox.take().map(Part::Ahead);
        if let Some(part) = waiting() {
            return Poll::Ready(Some(part));
        }
        if let Some(Poll::Ready(reply)) = work.as_mut().map(|work| work.as_mut().poll(cx)) {
            (work, last) = (None, Some(Part::Last(reply)));
        }
        match waiting().or_else(|| last.take()) {
            None if work.is_some() => Poll::Pending,
            part => Poll::Ready(part),
        }
    })
}

/// An event must be one line. In JSON a line break can only be a blank, so it is safe to remove.
fn event(json: Json) -> String {
    let has_break = memchr::memchr2(b'\n', b'\r', json.text().as_bytes()).is_some();
    let json = if has_break { json.compact() } else { json };
    ["event: message\ndata: ", json.text(), "\n\n"].concat()
}

#[derive(Clone, Copy)]
struct Accepts {
    json: bool,
    events: bool,
}

impl Accepts {
    fn of(headers: &HeaderMap) -> Self {
        let listed =
            || headers.get_all(ACCEPT).iter().flat_map(|value| value.to_str().unwrap_or_default().split(','));
        let lists = |media_type| listed().any(|entry| header::is_media_type(entry, media_type));
        let json = ["application/json", "*/*", "application/*"].into_iter().any(lists)
            || !headers.contains_key(ACCEPT);
        Self { json, events: lists("text/event-stream") }
    }
}

struct Reply {
    status: StatusCode,
    json: Option<Json<'static>>,
    session: Option<HeaderValue>,
}

impl Reply {
    fn empty(status: StatusCode) -> Self {
        Self { status, json: None, session: None }
    }

    fn error(id: Option<&Json>, error: &RpcError, version: Version) -> Self {
        Self { status: error.status(version), json: Some(Message::response(id, Err(error))), session: None }
    }

    fn into_response(self) -> Response<Body> {
        self.encode(header::JSON, Json::into_text)
    }

    fn encode(self, content_type: HeaderValue, write: fn(Json<'static>) -> String) -> Response<Body> {
        let has_body = self.json.is_some();
        let mut response = Response::new(self.json.map(write).map(Body::from).unwrap_or_default());
        *response.status_mut() = self.status;
        let headers = response.headers_mut();
        if has_body {
            headers.insert(CONTENT_TYPE, content_type);
        }
        if let Some(session) = self.session {
            headers.insert(header::SESSION_ID, session);
        }
        if self.status == StatusCode::METHOD_NOT_ALLOWED {
            headers.insert(ALLOW, HeaderValue::from_static("POST"));
        }
        response
    }
}

struct Server<E, F> {
    endpoint: E,
    channel: Channel,
    outbox: Outbox,
    on_done: F,
}

/// Reports when dropped, so that a request which the client abandons is on record too.
struct Reported<'a, F: Fn(&Report)> {
    exchange: Exchange,
    on_done: &'a F,
}

impl<F: Fn(&Report)> Reported<'_, F> {
    fn finish(mut self, outcome: Outcome, reply: Reply) -> Reply {
        let report = &mut self.exchange.report;
        report.status = reply.status;
        // An endpoint that set the outcome knew more than the reply shows.
        report.outcome.get_or_insert(outcome);
        reply
    }

    fn fail(mut self, id: Option<&Json>, error: &RpcError, version: Version) -> Reply {
        self.exchange.report.code = Some(error.code());
        self.finish(Outcome::Error, Reply::error(id, error, version))
    }
}

impl<F: Fn(&Report)> Drop for Reported<'_, F> {
    fn drop(&mut self) {
        (self.on_done)(&self.exchange.report);
    }
}

impl<E: Endpoint, F: Fn(&Report) + Sync> Server<E, F> {
    async fn respond(mut self, request: &http::Request<Bytes>, accepts: Accepts) -> Reply {
        let headers = request.headers();
        let is_modern = header_version(headers).is_ok_and(Version::is_modern);
        let session = headers.get(header::SESSION_ID).filter(|_| !is_modern);
        let is_lost = match session {
            Some(session) => !self.endpoint.resume(session.to_str().unwrap_or_default()).await,
            None => false,
        };
        let handled = match *request.method() {
            http::Method::POST => match body_text(request, accepts) {
                Ok(text) if is_batch(text) => Box::pin(self.batch(text, headers, is_lost)).await,
                Ok(text) => Ok(self.message(text, headers, is_lost).await),
                Err(error) => Err(error),
            },
            http::Method::DELETE if is_lost => Err(RpcError::session_not_found()),
            http::Method::DELETE => Box::pin(self.delete()).await,
            _ => Err(only_post()),
        };
        handled.unwrap_or_else(|error| self.reported().fail(None, &error, Version::MODERN))
    }

    fn reported(&self) -> Reported<'_, F> {
        let (channel, outbox) = (self.channel, self.outbox.clone());
        let exchange = Exchange { channel, outbox, report: Report::default(), new_session: None };
        Reported { exchange, on_done: &self.on_done }
    }

    async fn delete(&self) -> Result<Reply, RpcError> {
        let mut reported = self.reported();
        Ok(if self.endpoint.end(&mut reported.exchange).await {
            reported.finish(Outcome::Ok, Reply::empty(StatusCode::NO_CONTENT))
        } else {
            reported.fail(None, &only_post(), Version::MODERN)
        })
    }

    async fn batch(&mut self, text: &str, headers: &HeaderMap, is_lost: bool) -> Result<Reply, RpcError> {
        let invalid = |rule: &str| RpcError::malformed(RpcError::INVALID_REQUEST, rule);
        let count = Json::parse(text)
            .and_then(|batch| batch.array_len())
            .ok_or_else(|| RpcError::malformed(RpcError::PARSE, "Not JSON"))?;
        if header_version(headers)? != Version::March2025 {
            return Err(invalid("Only protocol version 2025-03-26 has batches"));
        }
        if !(1..=MAX_BATCH).contains(&count) {
            return Err(invalid(&format!("A batch has 1 to {MAX_BATCH} messages")));
        }
        let items: Vec<_> = Message::split(text).collect();
        let initializes = |text: &&str| matches!(Message::parse(text), Ok(Message::Request { method, .. }) if method == Method::Initialize.as_str());
        if items.iter().any(initializes) {
            return Err(invalid("initialize cannot be in a batch"));
        }
        if is_lost {
            return Err(RpcError::session_not_found());
        }
        // The replies wait in memory for the last one, on any front door.
        let limit = Some(self.channel.reply_limit).filter(|limit| limit.bytes() <= MAX_REQUEST_BYTES);
        self.channel.reply_limit =
            limit.unwrap_or(ReplyLimit::Bytes(MAX_REQUEST_BYTES)).shared_by(items.len());
        let (mut replies, mut all_lost) = (Vec::new(), true);
        for item in items {
            let reply = self.message(item, headers, false).await;
            if let Some(json) = reply.json {
                all_lost &= reply.status == StatusCode::NOT_FOUND;
                replies.push(json);
            }
        }
        // A client ignores the body of a 404 and sends the batch again, so if any message ran the status is 200.
        let status = if all_lost { StatusCode::NOT_FOUND } else { StatusCode::OK };
        Ok(if replies.is_empty() {
            Reply::empty(StatusCode::ACCEPTED)
        } else {
            Reply { json: Some(Json::array(&replies)), ..Reply::empty(status) }
        })
    }

    async fn message(&self, text: &str, headers: &HeaderMap, is_lost: bool) -> Reply {
        let mut reported = self.reported();
        let (id, name, params) = match Message::parse_strictly(text) {
            Ok(Message::Request { id, method, params }) => (id, method, params),
            Ok(_) if is_lost => return reported.fail(None, &RpcError::session_not_found(), Version::MODERN),
            Ok(message) => {
                Box::pin(self.endpoint.accept(message, &mut reported.exchange)).await;
                return reported.finish(Outcome::Ok, Reply::empty(StatusCode::ACCEPTED));
            }
            Err(error) => return reported.fail(salvage_id(text).as_ref(), &error, Version::MODERN),
        };
        let request = match Request::check(id.borrowed(), &name, params, headers) {
            Ok(request) => request,
            Err((version, error)) => return reported.fail(Some(&id), &error, version),
        };
        let Request { method, version, .. } = request;
        reported.exchange.report.method = Some(method);
        let answer = match method {
            _ if is_lost && method != Method::Initialize => Err(RpcError::session_not_found()),
            Method::Ping => Ok(Object::new()),
            _ => self.endpoint.answer(request, &mut reported.exchange).await,
        };
        let report = &mut reported.exchange.report;
        let (mut outcome, mut reply) = Self::reply(&id, method, version, answer, report);
        let limit = self.channel.reply_limit;
        if let Some(json) = reply.json.take_if(|json| !limit.fits(json.text())) {
            let reason = too_large(method, limit.cost(json.text()), limit.bytes());
            (outcome, reply) = Self::reply(&id, method, version, method.failure(&reason), report);
            report.conclude(outcome, reason);
        }
        reply.session = reported.exchange.new_session.take();
        reported.finish(outcome, reply)
    }

    fn reply(
        id: &Json,
        method: Method,
        version: Version,
        answer: Answer,
        report: &mut Report,
    ) -> (Outcome, Reply) {
        match answer {
            Ok(mut result) => {
                translate::result(&mut result, method, version, E::server_info());
                let outcome = if result.is_true("isError") { Outcome::ToolError } else { Outcome::Ok };
                let json = Some(Message::response(Some(id), Ok(&result)));
                (outcome, Reply { json, ..Reply::empty(StatusCode::OK) })
            }
            Err(error) => {
                let error = translate::error(error, version);
                report.code = Some(error.code());
                (Outcome::Error, Reply::error(Some(id), &error, version))
            }
        }
    }
}

fn too_large(method: Method, size: usize, limit: usize) -> String {
    let advice = if method.has_effects() {
        "The call has run, so repeat it only if that is safe, and ask for less."
    } else {
        "Ask for less."
    };
    format!("The result takes {size} bytes, and this gateway's reply limit is {limit}. {advice}")
}

fn only_post() -> RpcError {
    RpcError::refusal(
        StatusCode::METHOD_NOT_ALLOWED,
        "This endpoint takes MCP messages by POST, and holds no stream open",
    )
}

fn body_text(request: &http::Request<Bytes>, accepts: Accepts) -> Result<&str, RpcError> {
    let content_type = request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
    if !content_type.is_some_and(|value| header::is_media_type(value, "application/json")) {
        return Err(RpcError::refusal(
            StatusCode::UNSUPPORTED_MEDIA_TYPE,
            "Content-Type must be application/json",
        ));
    }
    if !accepts.json && !accepts.events {
        return Err(RpcError::refusal(
            StatusCode::NOT_ACCEPTABLE,
            "Accept must list application/json or text/event-stream",
        ));
    }
    if request.body().len() > MAX_REQUEST_BYTES {
        let rule = format!("A request is at most {MAX_REQUEST_BYTES} bytes");
        return Err(RpcError::refusal(StatusCode::PAYLOAD_TOO_LARGE, &rule));
    }
    let text = fairlead_json::utf8(request.body())
        .ok_or_else(|| RpcError::malformed(RpcError::PARSE, "The body is not UTF-8"))?;
    if fairlead_json::is_deeper_than(text, MAX_DEPTH) {
        let rule = format!("A request nests at most {MAX_DEPTH} levels deep");
        return Err(RpcError::malformed(RpcError::INVALID_REQUEST, &rule));
    }
    Ok(text)
}
