//! An HTTP response in the form that a front door takes.

use std::convert::Infallible;

use bytes::Bytes;
use fairlead_mcp::Body;
use http::{HeaderMap, Response};
use http_body_util::{BodyDataStream, BodyExt};
use lambda_runtime::{FunctionResponse, MetadataPrelude, StreamResponse};
use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::event::FrontDoor;

pub(crate) type Reply = FunctionResponse<Buffered, BodyDataStream<Body>>;

/// Every body is text, so none needs Base64, and no header is repeated.
pub(crate) struct Buffered {
    response: Response<Bytes>,
    front_door: FrontDoor,
}

pub(crate) fn streamed(response: Response<Body>) -> Reply {
    let (head, body) = response.into_parts();
    let metadata_prelude =
        MetadataPrelude { status_code: head.status, headers: head.headers, cookies: Vec::new() };
    FunctionResponse::StreamingResponse(StreamResponse { metadata_prelude, stream: body.into_data_stream() })
}

pub(crate) async fn buffered(response: Response<Body>, front_door: FrontDoor) -> Reply {
    let (head, body) = response.into_parts();
    let Ok::<_, Infallible>(body) = body.collect().await;
    FunctionResponse::BufferedResponse(Buffered {
        response: Response::from_parts(head, body.to_bytes()),
        front_door,
    })
}

impl Serialize for Buffered {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { response, front_door } = self;
        let mut reply = serializer.serialize_map(None)?;
        reply.serialize_entry("statusCode", &response.status().as_u16())?;
        if matches!(front_door, FrontDoor::LoadBalancer { .. }) {
            reply.serialize_entry("statusDescription", &format_args!("{}", response.status()))?;
        }
        if *front_door == (FrontDoor::LoadBalancer { multi_value_headers: true }) {
            reply.serialize_entry("multiValueHeaders", &Headers(response.headers(), |value| [value]))?;
        } else {
            reply.serialize_entry("headers", &Headers(response.headers(), |value| value))?;
        }
        reply.serialize_entry("body", str::from_utf8(response.body()).map_err(serde::ser::Error::custom)?)?;
        reply.serialize_entry("isBase64Encoded", &false)?;
        reply.end()
    }
}

struct Headers<'a, T>(&'a HeaderMap, fn(&'a str) -> T);

impl<T: Serialize> Serialize for Headers<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self(headers, shape) = self;
        let text =
            headers.iter().filter_map(|(name, value)| Some((name.as_str(), shape(value.to_str().ok()?))));
        serializer.collect_map(text)
    }
}
