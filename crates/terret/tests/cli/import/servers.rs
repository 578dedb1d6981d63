use serde_json::json;

use super::*;

fn source(project: &Sandbox) -> Value {
    let text = project.read(".terret/mcp.json");
    let plain: String = text.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
    serde_json::from_str::<Value>(&plain).unwrap()["mcpServers"].take()
}

#[test]
fn every_clients_spelling_of_one_server_gives_one_entry() {
    let project = imported(
        r#"
-- .mcp.json --
{"mcpServers": {"docs": {"type": "http", "url": "https://d.example.com", "headers": {"Authorization": "Bearer ${T}"}}}}
-- .cursor/mcp.json --
{"mcpServers": {"docs": {"url": "https://d.example.com", "headers": {"Authorization": "Bearer ${env:T}"}}}}
-- .gemini/settings.json --
{"mcpServers": {"docs": {"httpUrl": "https://d.example.com", "headers": {"Authorization": "Bearer $T"}}}}
-- opencode.jsonc --
{"mcp": {"docs": {"type": "remote", "url": "https://d.example.com", "enabled": true, "headers": {"Authorization": "Bearer {env:T}"}}}}
-- .codex/config.toml --
[mcp_servers.docs]
url = "https://d.example.com"
bearer_token_env_var = "T"
"#,
        "",
    );
    let entry = json!({"type": "http", "url": "https://d.example.com", "headers": {"Authorization": "Bearer ${T}"}});
    assert_eq!(source(&project), json!({ "docs": entry }));
    assert!(!project.exists("opencode.json"));
}

#[test]
fn differences_and_comments_are_kept() {
    let codex =
        "# Top.\n[mcp_servers.a]\ncommand = \"a\"\n# Pinned on purpose.\nargs = [\"old\"]\nstartup_timeout_sec = 30\n";
    let vscode = "// ask ops first\n{\"servers\":{\"b\":{/* Slow to start. */\"type\":\"stdio\",\"command\":\"b\",\"env\":{\"KEY\":\"${input:api-key}\"}},}}\n";
    let claude = r#"{"mcpServers": {"a": {"command": "a", "args": ["new"]}}}"#;
    let project = sandbox(&format!(
        "-- .codex/config.toml --\n{codex}-- .vscode/mcp.json --\n{vscode}-- .mcp.json --\n{claude}\n"
    ));
    init(&project, "").says(".codex/config.toml had its own version of `a`");
    assert_eq!(source(&project)["a"]["x-codex"], json!({"args": ["old"], "startup_timeout_sec": 30}));
    assert!(project.read(".codex/config.toml").starts_with(codex));
    assert!(project.read(".terret/mcp.json").contains("    // Slow to start.\n    \"b\""));
    assert_eq!(source(&project)["b"]["env"], json!({"KEY": "${API_KEY}"}));
    assert!(
        ["// ask ops first", "${input:api-key}"].iter().all(|text| project.read(".vscode/mcp.json").contains(text))
    );
    replace(&project, ".terret/mcp.json", "\"old\"", "\"older\"");
    project.run("sync").ok();
    assert_eq!(holding(&project, "Pinned on purpose.").len(), 1);
}

#[test]
fn a_credential_stays_where_it_is_and_a_harmless_literal_travels() {
    let entry = r#"{"command": "a", "env": {"API_TOKEN": "9f8e7d6c5b4a3210", "LOG_LEVEL": "debug"}}"#;
    let project = sandbox(&format!("-- .cursor/mcp.json --\n{{\"mcpServers\": {{\"a\": {entry}}}}}\n"));
    init(&project, SIX).says("set API_TOKEN in your environment").never_says("9f8e7d");
    assert_eq!(holding(&project, "9f8e7d"), [".cursor/mcp.json"]);
    assert_eq!(
        project.read_json(".mcp.json")["mcpServers"]["a"]["env"],
        json!({"API_TOKEN": "${API_TOKEN}", "LOG_LEVEL": "debug"})
    );
    replace(&project, ".cursor/mcp.json", "9f8e7d6c5b4a3210", "${env:API_TOKEN}");
    project.run("import").ok();
    assert!(source(&project)["a"]["except"].is_null());
}

#[test]
fn a_server_that_is_switched_off_is_not_started_elsewhere() {
    let project = imported("-- .codex/config.toml --\n[mcp_servers.a]\ncommand = \"a\"\nenabled = false\n", SIX);
    assert!(project.read(".codex/config.toml").contains("enabled = false"));
    assert!(!project.exists(".mcp.json"));
}

#[test]
fn a_null_is_no_value_and_a_padded_type_is_read() {
    let project = imported(
        r#"
-- .mcp.json --
{"mcpServers": {"a": {"type": null, "command": "a", "env": {"KEY": null}}, "b": {"type": " sse ", "url": "https://example.com"}}}
"#,
        "--clients claude,gemini",
    );
    assert_eq!(project.read_json(".gemini/settings.json")["mcpServers"]["a"], serde_json::json!({"command": "a"}));
    assert_eq!(source(&project)["b"]["type"], "sse");
}

#[test]
fn a_file_whose_lines_end_with_cr_is_taken_with_its_comments() {
    let project = sandbox("");
    project.write(".vscode/mcp.json", "{\"servers\": {\r\"b\": {\r// Slow to start.\r\"command\": \"b\"}\r}}\r");
    init(&project, "");
    assert_eq!(source(&project)["b"]["command"], "b");
    assert!(project.read(".terret/mcp.json").contains("// Slow to start.\n"));
}
