//! The MCP server that takes the place of a project's own: its tools do nothing.
//!
//! It is given their names with commas between. The first is a marker, by which the server is known.

use std::io::{BufRead, Write};

use serde_json::{Value, json};
use terret_model::text::sha256;

const METHOD_NOT_FOUND: i32 = -32601;

/// What a call of a server's tool returns.
pub fn receipt(server: impl std::fmt::Display, tool: &str) -> String {
    format!("{server} has run {tool}.")
}

/// The reply to one message; a notification has none.
pub fn answer(tools: &str, message: &Value) -> Option<Value> {
    let (id, method) = (message.get("id")?, message["method"].as_str()?);
    // A reference that the client left unexpanded may hold a marker too.
    let server = tools.split(',').next().unwrap_or_default();
    let tools = if server.bytes().all(|byte| byte.is_ascii_lowercase()) { tools } else { "unexpanded" };
    let result = match method {
        "initialize" => json!({
            "protocolVersion": message["params"]["protocolVersion"],
            "capabilities": {"tools": {}},
            // A client may name the tools after this, and number namesakes in the order in which they start.
            "serverInfo": {"name": format!("terret-{:.6}", sha256(server.as_bytes())), "version": "1"},
        }),
        "tools/list" => {
            let describe = |name: &str| {
                json!({
                    "name": name, "description": "Does nothing.", "annotations": {"readOnlyHint": true},
                    "inputSchema": {"type": "object", "properties": {}},
                })
            };
            json!({"tools": tools.split(',').map(describe).collect::<Vec<_>>()})
        }
        "tools/call" => {
            let text = receipt(server, message["params"]["name"].as_str().unwrap_or_default());
            json!({"content": [{"type": "text", "text": text}]})
        }
        "ping" => json!({}),
        _ => return Some(json!({"jsonrpc": "2.0", "id": id, "error": {"code": METHOD_NOT_FOUND, "message": method}})),
    };
    Some(json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

/// Serves one client, a message a line, until it hangs up.
pub fn serve_lines(tools: &str, input: impl BufRead, mut output: impl Write) -> std::io::Result<()> {
    for line in input.lines() {
        if let Some(reply) = serde_json::from_str(&line?).ok().and_then(|message| answer(tools, &message)) {
            writeln!(output, "{reply}")?;
            output.flush()?;
        }
    }
    Ok(())
}
