//! What a request to a provider inherits from the client's request that caused it.

use fairlead_json::{Json, Object};
use http::{HeaderMap, HeaderName};

use crate::exchange::{Channel, Exchange, Outbox};
use crate::request::{LogLevel, Request};
use crate::version::Version;
use crate::{header, key};

const TRACE_HEADERS: [&str; 3] = ["traceparent", "tracestate", "x-amzn-trace-id"];

/// It borrows nothing, so one request can lead to any number of calls.
#[derive(Debug)]
pub struct ClientContext {
    pub version: Version,
    pub request_id: Json<'static>,
    /// What a 2026-era client declared with this request.
    pub capabilities: Option<Json<'static>>,
    /// The least severe log message that a 2026-era client wants. Without one it wants none.
    pub log_level: Option<LogLevel>,
    /// The request's `_meta`, without the keys that describe only the hop from the client.
    pub meta: Object<'static>,
    pub trace_headers: HeaderMap,
    /// The `Mcp-Param-*` headers.
    pub mirrored_headers: HeaderMap,
    pub channel: Channel,
    pub outbox: Outbox,
}

impl ClientContext {
    pub fn new(request: &Request, exchange: &Exchange) -> Self {
        let Request { meta, headers, .. } = request;
        let headers = |wanted: fn(&HeaderName) -> bool| {
            let wanted = headers.iter().filter(|(name, _)| wanted(name));
            wanted.map(|(name, value)| (name.clone(), value.clone())).collect()
        };
        let inherited = meta.iter().filter(|(key, _)| !key::PER_HOP.contains(key));
        Self {
            version: request.version,
            request_id: request.id.clone().into_owned(),
            capabilities: meta.get(key::CLIENT_CAPABILITIES).cloned().map(Json::into_owned),
            log_level: meta.get(key::LOG_LEVEL).and_then(LogLevel::from_json),
            meta: inherited.map(|(key, value)| (key.to_owned(), value.clone().into_owned())).collect(),
            trace_headers: headers(|name| TRACE_HEADERS.contains(&name.as_str())),
            mirrored_headers: headers(|name| name.as_str().starts_with(header::PARAM_PREFIX)),
            channel: exchange.channel,
            outbox: exchange.outbox.clone(),
        }
    }

    /// Whether a 2026-era client declared this member of this capability, such as `url` of `elicitation`.
    pub fn declares(&self, capability: &str, member: &str) -> bool {
        let declared = self.capabilities.as_ref().and_then(Json::as_object);
        declared.is_some_and(|all| all.object(capability).is_some_and(|members| members.has(member)))
    }
}
