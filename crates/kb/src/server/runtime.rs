//! Runs a server to its end.

use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, Failure, Result};

/// Calls that are under way hold this, so that the process does not end in the middle of a write.
pub static CALLS: std::sync::RwLock<()> = std::sync::RwLock::new(());

pub fn run(serve: impl Future<Output = Result<()>>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(failed)?;
    let served = runtime.block_on(serve);
    drop(CALLS.write());
    // A thread that waits for input would keep a plain drop from returning.
    runtime.shutdown_background();
    served
}

pub fn failed(error: impl std::fmt::Display) -> Failure {
    Diagnostic::error(Code::Mcp, format!("the MCP server stopped: {}", one_line(&error.to_string(), 300))).into()
}
