//! A request to a provider, and how each era wants it written.

use std::borrow::Cow;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use fairlead_base::digest;
use fairlead_mcp::json::Object;
use fairlead_mcp::{Message, Method, Mirrors, Request, Version, header, key};
use http::{HeaderMap, HeaderValue};
use tokio::time::Instant;

use super::Meter;

pub(super) const CLIENT_INFO: &str =
    concat!(r#"{"name":"fairlead","version":""#, env!("CARGO_PKG_VERSION"), r#""}"#);

/// Declared where no client's are known, since some providers otherwise leave their MCP Apps out.
pub(super) const OWN_CAPABILITIES: &str =
    r#"{"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}"#;

/// Ids below this stand for a client's, and those above are the gateway's. All fit 32 signed bits.
const OWN_IDS: u32 = 1 << 30;

pub(crate) struct Call<'a> {
    pub(crate) id: u32,
    pub(crate) method: Method,
    pub(crate) params: Object<'a>,
    /// The client's request, where this one carries it on.
    pub(crate) origin: Option<&'a Request<'a>>,
    pub(crate) mirrors: Option<&'a Mirrors>,
    /// Whether log messages would reach the client.
    pub(crate) is_streaming: bool,
    pub(crate) meter: Option<&'a Meter<'a>>,
    pub(crate) deadline: Instant,
}

impl<'a> Call<'a> {
    pub(crate) fn new(method: Method, params: Object<'a>, deadline: Instant) -> Self {
        // Instances share sessions, so each starts somewhere else.
        static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| {
            let mut start = [0; 4];
            aws_lc_rs::rand::fill(&mut start).expect("the system has randomness");
            u32::from_ne_bytes(start).into()
        });
        let id = OWN_IDS + NEXT.fetch_add(1, Ordering::Relaxed) % OWN_IDS;
        Self { id, method, params, origin: None, mirrors: None, is_streaming: false, meter: None, deadline }
    }

    pub(super) fn write(&self, version: Version) -> (HeaderMap, String) {
        let mut headers = HeaderMap::with_capacity(12);
        headers.extend(self.origin.into_iter().flat_map(Request::trace_headers));
        let mut params = self.params.clone();
        let mut meta = self.origin.map(|origin| origin.meta.clone()).unwrap_or_default();
        meta.retain(|key| !key::ENVELOPE.contains(&key));
        if version.is_modern() {
            self.describe(&mut meta, &mut headers);
        } else {
            params.retain(|key| !matches!(key, "inputResponses" | "requestState"));
        }
        if !meta.is_empty() {
            params.set("_meta", meta.to_json());
        }
        (headers, Message::request(&self.id.to_string(), self.method.as_str(), &params))
    }

    /// Adds what a 2026-era request says about itself.
    fn describe(&self, meta: &mut Object<'a>, headers: &mut HeaderMap) {
        meta.set_string(key::PROTOCOL_VERSION, Version::MODERN.as_str());
        meta.set(key::CLIENT_INFO, CLIENT_INFO);
        meta.set(key::CLIENT_CAPABILITIES, self.origin.map_or(OWN_CAPABILITIES.into(), carried_capabilities));
        headers.insert(header::METHOD, HeaderValue::from_static(self.method.as_str()));
        if let Some(subject) = self.method.subject().and_then(|key| self.params.string(key)) {
            headers.insert(header::NAME, header::encode(&subject));
        }
        let Some(origin) = self.origin else { return };
        // A 2025-era client gets logs unasked, and the level that it sets has nowhere to be kept.
        let level =
            if origin.version.is_modern() { origin.meta.get(key::LOG_LEVEL) } else { Some("\"info\"") };
        if let Some(level) = level.filter(|_| self.is_streaming) {
            meta.set(key::LOG_LEVEL, level);
        }
        if let Some(mirrors) = self.mirrors {
            let mirrored =
                origin.headers.iter().filter(|(name, _)| name.as_str().starts_with(header::PARAM_PREFIX));
            headers.extend(mirrored.map(|(name, value)| (name.clone(), value.clone())));
            mirrors.apply(self.params.get("arguments"), headers);
        }
    }
}

/// The client's capabilities, less the extensions whose methods would not get through.
fn carried_capabilities<'a>(origin: &'a Request) -> Cow<'a, str> {
    let declared = origin.meta.get(key::CLIENT_CAPABILITIES);
    let Some(declared) = declared else { return OWN_CAPABILITIES.into() };
    if !declared.contains("extensions") {
        return declared.into();
    }
    let mut capabilities = origin.capabilities();
    capabilities.edit_object("extensions", |extensions| {
        extensions.retain(|name| name == key::TASKS || name == key::APPS);
        true
    });
    capabilities.to_json().into()
}

/// The id under which a client's request goes out in that client's own session. Any instance
/// derives the same one, and so can pass on a cancellation.
pub(crate) fn upstream_id(client_id: &str) -> u32 {
    digest([client_id]).first_chunk().map_or(0, |head| u32::from_be_bytes(*head)) % OWN_IDS
}
