//! `rmcp`, the official Rust SDK, as client and as provider.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use fairlead_testkit::{Door, Era, Gateway, Mock, Reply, Server, Setup, Transport, http_client, token};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ListToolsResult, PaginatedRequestParams,
    ProgressNotificationParam, ProtocolVersion, ServerCapabilities, ServerConfig,
};
use rmcp::service::{
    ClientLifecycleMode, ClientServiceExt, NotificationContext, RequestContext, RunningService,
};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use rmcp::{ClientHandler, ErrorData, RoleClient, RoleServer, ServerHandler};
use serde_json::{Value, from_value, json};
use tokio::sync::Notify;

/// Keeps a running total: for a session in the 2025 era, for one request in the 2026 era.
struct Counter {
    era: Era,
    total: AtomicI64,
}

impl ServerHandler for Counter {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_instructions(format!("Counts in {}.", self.era.version()))
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        vec![version(self.era)].into()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let add = json!({
            "name": "add",
            "inputSchema": {"type": "object", "properties": {"n": {"type": "integer"}}},
            "outputSchema": {"type": "object", "properties": {"total": {"type": "integer"}}},
        });
        Ok(ListToolsResult::with_all_items(vec![from_value(add).unwrap()]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(n) = request.arguments.and_then(|arguments| arguments.get("n")?.as_i64()) else {
            return Err(ErrorData::invalid_params("n is required", None));
        };
        if let Some(token) = context.meta.get_progress_token() {
            context.peer.notify_progress(ProgressNotificationParam::new(token, 1.0)).await.unwrap();
        }
        let total = self.total.fetch_add(n, Ordering::Relaxed) + n;
        Ok(CallToolResult::structured(json!({"total": total})).into())
    }
}

#[derive(Default)]
struct Watcher {
    progressed: Notify,
}

impl ClientHandler for Watcher {
    async fn on_progress(&self, _: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        self.progressed.notify_one();
    }
}

struct Peers {
    setup: Setup,
    _servers: (Server, Server, Mock),
}

fn peers() -> Peers {
    let [new, old] = Era::BOTH.map(|era| {
        let counter = move || Ok(Counter { era, total: AtomicI64::new(0) });
        let sessions = Arc::new(LocalSessionManager::default());
        let service = StreamableHttpService::new(counter, sessions, StreamableHttpServerConfig::default());
        Server::start(Transport::Http, move |request| {
            let service = service.clone();
            async move { Ok(service.handle(request).await.map(axum::body::Body::new)) }
        })
    });
    let api = Mock::https(|request| Reply::json(json!({"path": request.path()})));
    let setup = Setup::new(format!(
        "
        providers:
          - {{name: new, url: '{}/mcp'}}
          - {{name: old, url: '{}/mcp'}}
        harpoon:
          targets:
            - label: get_case
              template:
                version: 1
                origin: {}
                method: GET
                path_template: /cases/{{id}}
                parameters:
                  id: {{type: string, required: true, pattern: '[A-Z0-9-]+', max_length: 16}}
        ",
        new.url(),
        old.url(),
        api.url(),
    ));
    Peers { setup, _servers: (new, old, api) }
}

fn version(era: Era) -> ProtocolVersion {
    from_value(era.version().into()).unwrap()
}

type Client = RunningService<RoleClient, Watcher>;

async fn connect(gateway: &Gateway, path: &str, era: Era) -> Client {
    let config = StreamableHttpClientTransportConfig::with_uri(format!("{}{path}", gateway.url()))
        .custom_headers([("fairlead-steering".parse().unwrap(), "off".parse().unwrap())].into());
    let transport =
        StreamableHttpClientTransport::with_client(http_client(), config.auth_header(token("alice")));
    let lifecycle = match era {
        Era::Modern => ClientLifecycleMode::Discover { preferred_versions: vec![version(era)] },
        Era::Legacy => ClientLifecycleMode::Initialize,
    };
    Watcher::default().serve_with_lifecycle(transport, lifecycle).await.unwrap()
}

async fn call(client: &Client, name: &str, arguments: Value) -> Result<Value, rmcp::ServiceError> {
    let result = client.call_tool(from_value(json!({"name": name, "arguments": arguments})).unwrap()).await?;
    Ok(json!(result))
}

async fn tool_names(client: &Client) -> Vec<String> {
    let mut names: Vec<_> =
        client.list_all_tools().await.unwrap().into_iter().map(|tool| tool.name.into()).collect();
    names.sort();
    names
}

#[tokio::test]
async fn a_client_of_both_eras_is_steered_to_the_era_that_keeps_state() {
    let peers = peers();
    let gateway = peers.setup.serve().await;
    let config = StreamableHttpClientTransportConfig::with_uri(format!("{}/mcp", gateway.url()));
    let transport =
        StreamableHttpClientTransport::with_client(http_client(), config.auth_header(token("alice")));
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![version(Era::Modern)],
        legacy_version: Some(version(Era::Legacy)),
    };
    let client = Watcher::default().serve_with_lifecycle(transport, lifecycle).await.unwrap();
    assert_eq!(client.peer_info().unwrap().protocol_version, version(Era::Legacy));
    assert_ne!(tool_names(&client).await.len(), 0);
}

#[tokio::test]
async fn either_era_lists_and_calls_both_eras_and_an_api_through_every_door() {
    let peers = peers();
    for door in Door::ALL {
        let gateway = peers.setup.start(door).await;
        for era in Era::BOTH {
            let client = connect(&gateway, "/mcp", era).await;
            let greeting = client.peer_info().unwrap();
            assert_eq!(greeting.protocol_version, version(era));
            let instructions = greeting.instructions.as_deref().unwrap();
            assert!(
                instructions.contains("Counts in 2026-07-28.")
                    && instructions.contains("Counts in 2025-11-25.")
            );
            assert_eq!(tool_names(&client).await, ["harpoon__get_case", "new__add", "old__add"]);

            for tool in ["new__add", "old__add"] {
                let result = call(&client, tool, json!({"n": 7})).await.unwrap();
                assert_eq!(result["structuredContent"], json!({"total": 7}), "{door:?} {era:?} {tool}");
                if door.streams() {
                    let progressed = client.service().progressed.notified();
                    tokio::time::timeout(std::time::Duration::from_mins(1), progressed).await.unwrap();
                }
                let refusal = call(&client, tool, json!({})).await.unwrap_err();
                assert!(refusal.to_string().contains("n is required"), "{refusal}");
            }

            let found = call(&client, "harpoon__get_case", json!({"id": "C-1"})).await.unwrap();
            assert!(found["content"][0]["text"].as_str().unwrap().contains("/cases/C-1"), "{found}");
            assert_eq!(
                call(&client, "harpoon__get_case", json!({"id": ".."})).await.unwrap()["isError"],
                true
            );
            client.cancel().await.unwrap();
        }
    }
}

#[tokio::test]
async fn each_2025_client_has_its_own_session_with_a_2025_provider() {
    let peers = peers();
    let gateway = peers.setup.start(Door::HttpApi).await;
    let first = connect(&gateway, "/mcp", Era::Legacy).await;
    let second = connect(&gateway, "/mcp", Era::Legacy).await;
    for (client, n, total) in [(&first, 1, 1), (&second, 10, 10), (&first, 2, 3), (&second, 20, 30)] {
        // A new instance for every call: nothing but the client carries the session.
        gateway.processes().iter().for_each(|process| process.kill());
        let result = call(client, "old__add", json!({"n": n})).await.unwrap();
        assert_eq!(result["structuredContent"]["total"], total);
    }
}

#[tokio::test]
async fn either_era_uses_the_harpoon_function() {
    let peers = peers();
    let gateway = peers.setup.clone().harpoon_function().start(Door::HttpApi).await;
    for era in Era::BOTH {
        let client = connect(&gateway, "/harpoon", era).await;
        assert!(tool_names(&client).await.contains(&"call_target_template".into()));
        let targets = call(&client, "list_targets", json!({})).await.unwrap();
        assert_eq!(targets["structuredContent"]["targets"][0]["label"], "get_case");
        let arguments = json!({"label": "get_case", "parameters": {"id": "C-1"}});
        let result = call(&client, "call_target_template", arguments).await.unwrap();
        assert_eq!(result["structuredContent"]["status_code"], 200);
    }
}
