use std::collections::BTreeMap;
use std::fmt::Display;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderName, Method};
use reqwest::RequestBuilder;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};

use crate::process::PATIENCE;
use crate::{Answer, Ca, Events, Gateway, token};

pub(crate) const MODERN: &str = "2026-07-28";
pub(crate) const LEGACY: &str = "2025-11-25";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Era {
    Modern,
    Legacy,
}

impl Era {
    pub const BOTH: [Self; 2] = [Self::Modern, Self::Legacy];

    pub fn version(self) -> &'static str {
        match self {
            Self::Modern => MODERN,
            Self::Legacy => LEGACY,
        }
    }
}

/// An HTTP client that trusts [`Ca::trusted`], and neither follows, decodes nor uses a proxy.
pub fn http_client() -> reqwest::Client {
    reqwest::Client::builder()
        .tls_backend_preconfigured(Ca::trusted().client_config())
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
        .no_gzip()
        .read_timeout(PATIENCE)
        .build()
        .unwrap()
}

/// An MCP client that sends exactly what it is told, always with id 1. It has no session until `initialize`.
///
/// Parameters and arguments are a `Value`, or raw JSON text whose digits and spelling are kept.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    base: String,
    path: String,
    version: &'static str,
    capabilities: Value,
    headers: HeaderMap,
}

impl Client {
    /// An anonymous client of `{base}/mcp`.
    pub fn new(base: &str, era: Era) -> Self {
        Self {
            http: http_client(),
            base: base.into(),
            path: "/mcp".into(),
            version: era.version(),
            capabilities: json!({}),
            headers: HeaderMap::new(),
        }
    }

    pub fn path(self, path: &str) -> Self {
        Self { path: path.into(), ..self }
    }

    pub fn version(self, version: &'static str) -> Self {
        Self { version, ..self }
    }

    pub fn capabilities(self, capabilities: Value) -> Self {
        Self { capabilities, ..self }
    }

    /// Sets a header on every request, replacing the client's own.
    pub fn header(mut self, name: &str, value: impl Display) -> Self {
        self.headers.insert(name.parse::<HeaderName>().unwrap(), value.to_string().parse().unwrap());
        self
    }

    pub fn bearer(self, token: &str) -> Self {
        self.header("authorization", format_args!("Bearer {token}"))
    }

    /// Signs in with that user's [`token`].
    pub fn user(self, name: &str) -> Self {
        self.bearer(&token(name))
    }

    pub fn anonymous(mut self) -> Self {
        self.headers.remove("authorization");
        self
    }

    /// The same client, session included, talking to another instance.
    pub fn via(&self, gateway: &Gateway) -> Self {
        Self { base: gateway.url().into(), ..self.clone() }
    }

    pub fn session(&self) -> Option<&str> {
        self.headers.get("mcp-session-id")?.to_str().ok()
    }

    /// Opens as its era does, and cannot be steered: `server/discover`, or the handshake, keeping any session.
    pub async fn initialize(&mut self) -> Answer {
        if self.version == MODERN {
            return Answer::to(self.prepare("server/discover", "{}").header("fairlead-steering", "off"))
                .await;
        }
        self.headers.remove("mcp-session-id");
        let params = json!({
            "protocolVersion": self.version,
            "capabilities": self.capabilities,
            "clientInfo": {"name": "test", "version": "1"},
        });
        let answer = self.request("initialize", params).await;
        if let Some(session) = answer.headers.get("mcp-session-id") {
            self.headers.insert("mcp-session-id", session.clone());
        }
        if answer.status == 200 {
            let accepted = self.post(json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).await;
            assert_eq!(accepted.status, 202, "{accepted:?}");
        }
        answer
    }

    /// [`Self::initialize`], which must succeed.
    pub async fn connect(mut self) -> Self {
        self.initialize().await.result();
        self
    }

    pub async fn call(&self, tool: &str, arguments: impl Display) -> Answer {
        self.request("tools/call", format!(r#"{{"name":{},"arguments":{arguments}}}"#, json!(tool))).await
    }

    /// The items on every page of a list, as in `list("tools/list")`.
    pub async fn list(&self, method: &str) -> Vec<Value> {
        let key = match method {
            "resources/templates/list" => "resourceTemplates",
            _ => method.trim_end_matches("/list"),
        };
        let (mut items, mut params) = (Vec::new(), json!({}));
        loop {
            let page = self.request(method, &params).await.result();
            items.extend_from_slice(page[key].as_array().unwrap_or_else(|| panic!("no {key} in {page}")));
            let Some(cursor) = page.get("nextCursor") else { return items };
            params["cursor"] = cursor.clone();
        }
    }

    pub async fn tool_names(&self) -> Vec<String> {
        self.list("tools/list").await.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }

    pub async fn request(&self, method: &str, params: impl Display) -> Answer {
        Answer::to(self.prepare(method, params)).await
    }

    /// Like [`Self::request`], but returns once the head has arrived.
    pub async fn open(&self, method: &str, params: impl Display) -> Events {
        Events::new(self.prepare(method, params).send().await.expect("the request failed"))
    }

    /// Posts any body, with no `_meta` added and no header mirrored.
    pub async fn post(&self, body: impl Display) -> Answer {
        Answer::to(self.http(Method::POST).body(body.to_string())).await
    }

    /// A request to the endpoint with the client's headers and no body.
    pub fn http(&self, method: Method) -> RequestBuilder {
        self.http
            .request(method, format!("{}{}", self.base, self.path))
            .header("content-type", "application/json")
            .header("accept", "application/json, text/event-stream")
            .header("mcp-protocol-version", self.version)
            .headers(self.headers.clone())
    }

    /// The request that [`Self::request`] would send.
    pub fn prepare(&self, method: &str, params: impl Display) -> RequestBuilder {
        let mut params = params.to_string();
        let mut request = self.http(Method::POST);
        if self.version == MODERN {
            let mut members: BTreeMap<String, Box<RawValue>> = serde_json::from_str(&params).unwrap();
            let mut meta: Map<_, _> = members
                .get("_meta")
                .map(|meta| serde_json::from_str(meta.get()).unwrap())
                .unwrap_or_default();
            meta.entry("io.modelcontextprotocol/protocolVersion").or_insert(MODERN.into());
            meta.entry("io.modelcontextprotocol/clientCapabilities").or_insert(self.capabilities.clone());
            members.insert("_meta".into(), to_raw_value(&meta).unwrap());
            params = serde_json::to_string(&members).unwrap();

            request = request.header("mcp-method", method);
            let name = ["name", "uri", "taskId"].iter().find_map(|&key| members.get(key));
            if let Some(Ok(name)) = name.map(|name| serde_json::from_str::<String>(name.get())) {
                request = request.header("mcp-name", header_value(&name));
            }
        }
        let body = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#);
        request.headers(self.headers.clone()).body(body)
    }
}

/// A value as `Mcp-Name` carries it.
pub(crate) fn header_value(value: &str) -> String {
    if value.trim() == value && value.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        value.into()
    } else {
        format!("=?base64?{}?=", BASE64_STANDARD.encode(value))
    }
}
