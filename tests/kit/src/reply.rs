use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use axum::body::Body;
use bytes::Bytes;
use flate2::write::GzEncoder;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use http::{HeaderMap, HeaderName, StatusCode};
use tokio::time::sleep;

/// What a mock answers: a head, a body, and then any further steps in the order they were added.
pub struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    delay: Duration,
    drop_connection: bool,
    body: Bytes,
    steps: Vec<BoxStream<'static, io::Result<Bytes>>>,
}

impl Reply {
    /// A reply with this status and no body.
    pub fn new(status: u16) -> Self {
        Self {
            status: StatusCode::from_u16(status).unwrap(),
            headers: HeaderMap::new(),
            delay: Duration::ZERO,
            drop_connection: false,
            body: Bytes::new(),
            steps: Vec::new(),
        }
    }

    pub fn bytes(content_type: &str, body: impl Into<Bytes>) -> Self {
        Self::new(200).header("content-type", content_type).body(body)
    }

    /// `body` is a `Value`, or any text to be sent as it is.
    pub fn json(body: impl Display) -> Self {
        Self::bytes("application/json", body.to_string())
    }

    pub fn text(body: impl Display) -> Self {
        Self::bytes("text/plain", body.to_string())
    }

    /// An event stream, to be filled with [`Self::event`] or [`Self::chunk`].
    pub fn sse() -> Self {
        Self::bytes("text/event-stream", "")
    }

    /// Reads the request and says nothing.
    pub fn never() -> Self {
        Self::new(200).after(Duration::MAX)
    }

    /// Reads the request and closes the connection.
    pub fn dropped() -> Self {
        Self { drop_connection: true, ..Self::new(200) }
    }

    pub fn status(self, status: u16) -> Self {
        Self { status: StatusCode::from_u16(status).unwrap(), ..self }
    }

    pub fn header(mut self, name: &str, value: impl Display) -> Self {
        self.headers.append(name.parse::<HeaderName>().unwrap(), value.to_string().parse().unwrap());
        self
    }

    pub fn body(self, body: impl Into<Bytes>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Holds back the head for this much longer.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay: self.delay.saturating_add(delay), ..self }
    }

    /// Compresses the body, but not the steps that follow it.
    pub fn gzip(self) -> Self {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&self.body).unwrap();
        Self { body: encoder.finish().unwrap().into(), ..self }.header("content-encoding", "gzip")
    }

    pub fn event(self, message: impl Display) -> Self {
        self.chunk(format!("event: message\ndata: {message}\n\n"))
    }

    pub fn chunk(self, bytes: impl Into<Bytes>) -> Self {
        self.stream(stream::iter([bytes.into()]))
    }

    /// Sends one byte a write, each after `interval`.
    pub fn drip(self, bytes: impl Into<Bytes>, interval: Duration) -> Self {
        self.stream(stream::iter(bytes.into()).then(move |byte| async move {
            sleep(interval).await;
            vec![byte].into()
        }))
    }

    pub fn pause(self, duration: Duration) -> Self {
        self.wait(sleep(duration))
    }

    /// Goes on once `future` is done, which lets a test order events without a clock.
    pub fn wait(self, future: impl Future + Send + 'static) -> Self {
        self.stream(stream::once(future).map(|_| Bytes::new()))
    }

    /// Holds the body open for good.
    pub fn hang(self) -> Self {
        self.stream(stream::pending())
    }

    /// Closes the connection in the middle of the body.
    pub fn cut(mut self) -> Self {
        // Yielding lets hyper flush what came before.
        let failure =
            stream::once(tokio::task::yield_now()).map(|()| Err(io::ErrorKind::ConnectionReset.into()));
        self.steps.push(failure.boxed());
        self
    }

    pub fn stream(mut self, chunks: impl Stream<Item = Bytes> + Send + 'static) -> Self {
        self.steps.push(chunks.map(Ok).boxed());
        self
    }

    pub(crate) async fn send(self) -> io::Result<http::Response<Body>> {
        if !self.delay.is_zero() {
            sleep(self.delay).await;
        }
        if self.drop_connection {
            return Err(io::ErrorKind::ConnectionReset.into());
        }
        let mut response = http::Response::new(if self.steps.is_empty() {
            Body::from(self.body)
        } else {
            Body::from_stream(stream::iter([Ok(self.body)]).chain(stream::iter(self.steps).flatten()))
        });
        *response.status_mut() = self.status;
        *response.headers_mut() = self.headers;
        Ok(response)
    }
}
