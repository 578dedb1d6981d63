//! MCP over stdio and streamable HTTP. Only this module knows the SDK.

mod http;
mod lines;
pub mod messages;
mod tokens;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, Failure, Result};
use tokio::sync::Mutex;

use crate::base::Writer;
use crate::hub::Hub;
pub use http::Http;
pub use tokens::Tokens;

const ROOTS_TIMEOUT: Duration = Duration::from_secs(3);
const INSTRUCTIONS: &str = "The team's knowledge base. Search it before you ask or guess, and record what lasts.";

/// Finds the bases of the client's workspace folders.
pub type FromRoots = Arc<dyn Fn(&[PathBuf]) -> Hub + Send + Sync>;

struct Handler {
    hub: Hub,
    writer: Writer,
    from_roots: Option<FromRoots>,
    found: Mutex<Option<Hub>>,
}

/// Serves until the client closes its end. With `from_roots`, `hub` is only for a client that names no roots.
pub fn stdio(hub: Hub, writer: Writer, from_roots: Option<FromRoots>) -> Result<()> {
    let handler = Handler { from_roots, ..Handler::new(hub, writer) };
    run(async {
        match handler.serve(lines::Lines::open()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(failed),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(failed(error)),
        }
    })
}

/// Calls that are under way hold this, so that the process does not end in the middle of a write.
static CALLS: std::sync::RwLock<()> = std::sync::RwLock::new(());

fn run(serve: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
    let served = runtime.block_on(serve);
    drop(CALLS.write());
    // A thread that waits for input would keep a plain drop from returning.
    runtime.shutdown_background();
    served
}

fn failed(error: impl std::fmt::Display) -> Failure {
    Diagnostic::error(Code::Mcp, format!("the MCP server stopped: {}", one_line(&error.to_string(), 300))).into()
}

impl Handler {
    fn new(hub: Hub, writer: Writer) -> Self {
        Self { hub, writer, from_roots: None, found: Mutex::default() }
    }

    #[expect(deprecated, reason = "editors that start servers outside the workspace have no other way to name it")]
    async fn hub(&self, context: &RequestContext<RoleServer>) -> Hub {
        let has_roots = context.client_capabilities().is_some_and(|can| can.roots.is_some());
        let Some(from_roots) = self.from_roots.as_ref().filter(|_| has_roots) else { return self.hub.clone() };
        let mut found = self.found.lock().await;
        if found.is_none()
            && let Ok(Ok(listed)) = tokio::time::timeout(ROOTS_TIMEOUT, context.peer.list_roots()).await
        {
            let folders: Vec<_> = listed.roots.iter().filter_map(|root| folder_of(&root.uri)).collect();
            *found = Some(if folders.is_empty() { self.hub.clone() } else { from_roots(&folders) });
        }
        found.clone().unwrap_or_else(|| self.hub.clone())
    }
}

fn folder_of(uri: &str) -> Option<PathBuf> {
    let path = percent_encoding::percent_decode_str(uri.strip_prefix("file://")?).decode_utf8().ok()?;
    let path = path.strip_prefix("localhost").unwrap_or(&path);
    PathBuf::from(if cfg!(windows) { path.trim_start_matches('/') } else { path }).canonicalize().ok()
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let names: Vec<_> = self.hub.0.iter().map(|mount| mount.name.as_str()).collect();
        let which =
            if names.len() > 1 { format!(" Pass `kb` to choose among: {}.", names.join(", ")) } else { String::new() };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
            .with_server_info(Implementation::new("terret", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!("{INSTRUCTIONS}{which}"))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        let hub = self.hub(&context).await;
        let tools = hub.tools().map(|tool| {
            let hints = ToolAnnotations::new();
            // Every write is a commit, so none destroys anything.
            let hints = if tool.writes { hints.destructive(false).open_world(false) } else { hints.read_only(true) };
            Tool::new(tool.name.as_str(), tool.description.as_str(), tool.schema(hub.0.len() > 1))
                .with_annotations(hints)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let (hub, mut writer) = (self.hub(&context).await, self.writer.clone());
        // Without a session the SDK stands in for the client with its own name.
        let client = context.client_info().filter(|client| client.name != "rmcp");
        writer.agent = writer.agent.or(client.map(|client| format!("{}/{}", client.name, client.version)));
        let answer = tokio::task::spawn_blocking(move || {
            let _under_way = CALLS.read();
            hub.call(&request.name, request.arguments.unwrap_or_default(), &writer)
        });
        let answer = answer.await.map_err(|error| ErrorData::internal_error(error.to_string(), None))?;
        let result = if answer.is_error { CallToolResult::structured_error } else { CallToolResult::structured };
        Ok(result(answer.value).into())
    }

    async fn on_roots_list_changed(&self, context: NotificationContext<RoleServer>) {
        if self.found.lock().await.take().is_some() {
            let _ = context.peer.notify_tool_list_changed().await;
        }
    }
}
