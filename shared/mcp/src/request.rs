//! A client's request: its era, and whether it follows that era's rules.

use std::borrow::Cow;

use fairlead_json::{Json, Object};
use http::HeaderMap;

use crate::error::RpcError;
use crate::method::Method;
use crate::spelling::{META_KEYS, check_keys};
use crate::version::Version;
use crate::{header, key};

/// A request that its era allows.
#[derive(Debug)]
pub struct Request<'a> {
    pub id: Json<'a>,
    pub method: Method,
    /// For `initialize`, the version that the answer will name.
    pub version: Version,
    /// Without `_meta`.
    pub params: Object<'a>,
    pub meta: Object<'a>,
    pub headers: &'a HeaderMap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

impl LogLevel {
    pub fn from_json(json: &Json) -> Option<Self> {
        serde_json::from_str(json.text()).ok()
    }

    pub fn to_json(self) -> Json<'static> {
        serde_json::json!(self).into()
    }
}

impl<'a> Request<'a> {
    /// An error comes with the version that decides its HTTP status.
    pub(crate) fn check(
        id: Json<'a>,
        name: &str,
        mut params: Object<'a>,
        headers: &'a HeaderMap,
    ) -> Result<Self, (Version, RpcError)> {
        let meta = params.take_object("_meta").unwrap_or_default();
        let version =
            if meta.has(key::PROTOCOL_VERSION) || header_version(headers).is_ok_and(Version::is_modern) {
                check_modern(name, &meta, headers).map_err(|error| (Version::MODERN, error))?
            } else if name == Method::Initialize.as_str() {
                let wanted = params.string("protocolVersion").and_then(|wanted| Version::served(&wanted));
                wanted.filter(|version| !version.is_modern()).unwrap_or(Version::NEWEST_LEGACY)
            } else {
                header_version(headers).map_err(|error| (Version::NEWEST_LEGACY, error))?
            };
        let method =
            Method::parse(name, version).ok_or_else(|| (version, RpcError::method_not_found(name)))?;
        let request = Self { id, method, version, params, meta, headers };
        check_keys(&request.meta, META_KEYS)
            .and_then(|()| request.check_subject())
            .map_err(|error| (version, error))?;
        Ok(request)
    }

    fn check_subject(&self) -> Result<(), RpcError> {
        let Some(key) = self.method.subject() else { return Ok(()) };
        let subject = self
            .params
            .string(key)
            .ok_or_else(|| RpcError::invalid_params(&format!("{key} must be a string")))?;
        if self.version.is_modern()
            && self.headers.get(header::NAME).and_then(header::decode) != Some(subject)
        {
            return Err(RpcError::header_mismatch("Mcp-Name"));
        }
        if self.params.get("arguments").is_some_and(|arguments| !arguments.is_object()) {
            return Err(RpcError::invalid_params("arguments must be an object"));
        }
        Ok(())
    }

    /// The tool, prompt, resource or task that the request is about. Empty for other methods.
    pub fn subject(&self) -> Cow<'_, str> {
        self.method.subject().and_then(|key| self.params.string(key)).unwrap_or_default()
    }

    /// The result of `initialize` or `server/discover`, whichever this request is.
    pub fn describe_server(&self, capabilities: Object, instructions: &str) -> Object<'static> {
        let version = Json::from(self.version.as_str());
        let result = if self.version.is_modern() {
            Object::new().with("supportedVersions", Json::array([&version]))
        } else {
            Object::new().with("protocolVersion", version)
        };
        result.with("capabilities", capabilities).with("instructions", instructions)
    }
}

/// The version that the header names. Clients of 2025-03-26 send none.
pub(crate) fn header_version(headers: &HeaderMap) -> Result<Version, RpcError> {
    let Some(value) = headers.get(header::PROTOCOL_VERSION) else { return Ok(Version::March2025) };
    let named = value.to_str().unwrap_or_default().trim_ascii();
    Version::served(named).ok_or_else(|| RpcError::unsupported_version(named, &Version::SERVED))
}

/// The checks of a 2026-era request, in the order in which the protocol ranks their errors.
fn check_modern(method: &str, meta: &Object, headers: &HeaderMap) -> Result<Version, RpcError> {
    let lacks =
        |key: &str| RpcError::malformed(RpcError::INVALID_PARAMS, &format!("_meta lacks a valid {key}"));
    let says = |name, text: &str| {
        headers.get(name).is_some_and(|value| value.as_bytes().trim_ascii() == text.as_bytes())
    };
    let named = meta.string(key::PROTOCOL_VERSION).ok_or_else(|| lacks(key::PROTOCOL_VERSION))?;
    if !meta.get(key::CLIENT_CAPABILITIES).is_some_and(Json::is_object) {
        return Err(lacks(key::CLIENT_CAPABILITIES));
    }
    if meta.get(key::LOG_LEVEL).is_some_and(|json| LogLevel::from_json(json).is_none()) {
        return Err(lacks(key::LOG_LEVEL));
    }
    if !says(header::PROTOCOL_VERSION, &named) {
        return Err(RpcError::header_mismatch("MCP-Protocol-Version"));
    }
    let version = Version::served(&named).filter(|version| version.is_modern());
    let version = version.ok_or_else(|| RpcError::unsupported_version(&named, &[Version::MODERN]))?;
    if !says(header::METHOD, method) {
        return Err(RpcError::header_mismatch("Mcp-Method"));
    }
    Ok(version)
}
