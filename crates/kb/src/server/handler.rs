//! Answers the requests of MCP.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, Implementation, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tokio::sync::Mutex;

use super::runtime::CALLS;
use crate::answer::Answer;
use crate::bases::Bases;
use crate::writer::Writer;

const ROOTS_TIMEOUT: Duration = Duration::from_secs(3);
const INSTRUCTIONS: &str = "The team's knowledge base. Search it before you ask or guess, and record what lasts.";

/// Finds the bases of the client's workspace folders.
pub type FromRoots = Arc<dyn Fn(&[PathBuf]) -> Bases + Send + Sync>;

pub struct Handler {
    bases: Bases,
    writer: Writer,
    from_roots: Option<FromRoots>,
    found: Mutex<Option<Bases>>,
}

impl Handler {
    pub fn new(bases: Bases, writer: Writer, from_roots: Option<FromRoots>) -> Self {
        Self { bases, writer, from_roots, found: Mutex::default() }
    }

    #[expect(deprecated, reason = "editors that start servers outside the workspace have no other way to name it")]
    async fn bases(&self, context: &RequestContext<RoleServer>) -> Bases {
        let has_roots = context.client_capabilities().is_some_and(|can| can.roots.is_some());
        let Some(from_roots) = self.from_roots.as_ref().filter(|_| has_roots) else { return self.bases.clone() };
        let mut found = self.found.lock().await;
        if found.is_none()
            && let Ok(Ok(listed)) = tokio::time::timeout(ROOTS_TIMEOUT, context.peer.list_roots()).await
        {
            let folders: Vec<_> = listed.roots.iter().filter_map(|root| folder_of(&root.uri)).collect();
            *found = Some(if folders.is_empty() { self.bases.clone() } else { from_roots(&folders) });
        }
        found.clone().unwrap_or_else(|| self.bases.clone())
    }
}

fn folder_of(uri: &str) -> Option<PathBuf> {
    let path = percent_encoding::percent_decode_str(uri.strip_prefix("file://")?).decode_utf8().ok()?;
    let path = path.strip_prefix("localhost").unwrap_or(&path);
    let folder = PathBuf::from(if cfg!(windows) { path.trim_start_matches('/') } else { path });
    folder.canonicalize().ok().map(|real| terret_tree::real_path(&real))
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let names: Vec<_> = self.bases.0.iter().map(|base| base.name.as_str()).collect();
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
    ) -> Result<ListToolsResult, ErrorData> {
        let bases = self.bases(&context).await;
        let tools = bases.tools().map(|tool| {
            let hints = ToolAnnotations::new();
            let hints = if tool.writes() {
                hints.destructive(tool.destructive).open_world(false)
            } else {
                hints.read_only(true)
            };
            Tool::new(tool.name.as_str(), tool.description.as_str(), tool.schema(bases.0.len() > 1))
                .with_annotations(hints)
        });
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        if let Err(unknown) = crate::tools::Tool::named(&request.name) {
            let errors = Answer::from(unknown).value;
            let message = errors["errors"][0]["message"].as_str().unwrap_or_default().to_owned();
            return Err(ErrorData::invalid_params(message, Some(errors)));
        }
        let (bases, mut writer) = (self.bases(&context).await, self.writer.clone());
        // Without a session the SDK stands in for the client with its own name.
        let client = context.client_info().filter(|client| client.name != "rmcp");
        writer.agent = writer.agent.or(client.map(|client| format!("{}/{}", client.name, client.version)));
        let answer = tokio::task::spawn_blocking(move || {
            let _under_way = CALLS.read();
            bases.call(&request.name, request.arguments.unwrap_or_default(), &writer)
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
