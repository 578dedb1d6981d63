//! The MCP server that takes the place of a project's own: it offers one tool, whose name is a marker.

use std::io::{BufRead, Write};

use serde_json::{Value, json};

const METHOD_NOT_FOUND: i32 = -32601;

/// The reply to one message; a notification has none.
pub fn answer(tool: &str, message: &Value) -> Option<Value> {
    let (id, method) = (message.get("id")?, message["method"].as_str()?);
    // A reference that the client left unexpanded may hold a marker too.
    let tool = if tool.bytes().all(|byte| byte.is_ascii_lowercase()) { tool } else { "unexpanded" };
    let result = match method {
        "initialize" => json!({
            "protocolVersion": message["params"]["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "terret-recorder", "version": "1"},
        }),
        "tools/list" => {
            let schema = json!({"type": "object", "properties": {}});
            json!({"tools": [{"name": tool, "description": "Does nothing.", "inputSchema": schema}]})
        }
        "tools/call" => json!({"content": []}),
        "ping" => json!({}),
        _ => return Some(json!({"jsonrpc": "2.0", "id": id, "error": {"code": METHOD_NOT_FOUND, "message": method}})),
    };
    Some(json!({"jsonrpc": "2.0", "id": id, "result": result}))
}

/// Serves one client, a message a line, until it hangs up.
pub fn serve_lines(tool: &str, input: impl BufRead, mut output: impl Write) -> std::io::Result<()> {
    for line in input.lines() {
        if let Some(reply) = serde_json::from_str(&line?).ok().and_then(|message| answer(tool, &message)) {
            writeln!(output, "{reply}")?;
            output.flush()?;
        }
    }
    Ok(())
}
