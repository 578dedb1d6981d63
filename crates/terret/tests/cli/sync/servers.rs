//! MCP servers.

use serde_json::json;
use terret_testkit::Run;

use super::{SIX, project, synced};

fn servers(entries: serde_json::Value) -> String {
    format!("-- .terret/mcp.json --\n{}\n", json!({ "mcpServers": entries }))
}

#[test]
fn a_remote_server_gets_each_clients_shape_and_its_secret_stays_a_reference() {
    let source = servers(
        json!({ "docs": { "url": "https://mcp.example.com/v1", "headers": { "Authorization": "Bearer ${DEMO_TOKEN}" } } }),
    );
    let six = project(SIX, &source);
    Run::of(six.command().env("DEMO_TOKEN", "canary-123").args(["sync", "--json"]), "").ok().never_says("canary");
    assert!(terret_testkit::snapshot(&six.base()).values().all(|content| !content.contains("canary")));
    assert_eq!(six.read_json(".mcp.json")["mcpServers"]["docs"]["type"], "http");
    let gemini =
        json!({ "httpUrl": "https://mcp.example.com/v1", "headers": { "Authorization": "Bearer ${DEMO_TOKEN}" } });
    assert_eq!(six.read_json(".gemini/settings.json")["mcpServers"]["docs"], gemini);
    assert!(six.read("opencode.json").contains("Bearer {env:DEMO_TOKEN}"));
    assert!(six.read(".codex/config.toml").contains("bearer_token_env_var = \"DEMO_TOKEN\""));
    let vscode = project("copilot", &source);
    synced(&vscode);
    assert!(vscode.read(".vscode/mcp.json").contains("Bearer ${env:DEMO_TOKEN}"));
}

#[test]
fn only_the_new_entry_differs_in_a_file_with_comments() {
    let before = "// ask ops first\n{\"servers\":{\"a\":{\"command\":\"a\"},}}\n";
    let project = project(
        "copilot.vscode",
        &format!("{}-- .vscode/mcp.json --\n{before}", servers(json!({ "b": { "command": "b" } }))),
    );
    synced(&project);
    let after = project.read(".vscode/mcp.json");
    assert!(
        after.starts_with("// ask ops first\n{\"servers\":{\"a\":{\"command\":\"a\"},") && after.contains("\"b\""),
        "{after}"
    );
    project.run("clean").ok();
    assert_eq!(project.read(".vscode/mcp.json"), before);
    project.write(".vscode/mcp.json", "{\n\"servers\": [}");
    project.run("sync").exits(2).says(".vscode/mcp.json:2");
}

#[test]
fn the_editors_own_fields_stay_out_of_the_clis_file() {
    let source = servers(json!({ "db": { "command": "db", "envFile": ".env" } }));
    let project = project("copilot", &source);
    let report = synced(&project);
    assert_eq!(project.read_json(".vscode/mcp.json")["servers"]["db"]["envFile"], ".env");
    assert_eq!(project.read_json(".github/mcp.json")["mcpServers"]["db"], json!({ "command": "db" }));
    assert_eq!(report.of("mcp/db", "copilot.cli"), "native .github/mcp.json lost");
}

#[test]
fn a_file_that_switches_another_off_is_reckoned_with() {
    let source = servers(
        json!({ "a": { "command": "a", "clients": ["claude"] }, "b": { "command": "b", "clients": ["copilot"] } }),
    );
    let report = synced(&project("claude copilot.cli", &source));
    assert_eq!(report.of("mcp/b", "copilot.cli"), "shared .mcp.json");
    assert_eq!(report.of("mcp/b", "claude"), "shared .mcp.json leak");
}

#[test]
fn a_transport_that_a_client_lacks_is_reported() {
    let source = servers(json!({ "old": { "type": "sse", "url": "https://mcp.example.com/sse" } }));
    assert_eq!(synced(&project("codex", &source)).of("mcp/old", "codex"), "none unsupported");
}

#[test]
fn the_config_file_that_the_user_has_is_the_one_edited() {
    let project =
        project("opencode", &format!("{}-- opencode.jsonc --\n{{}}\n", servers(json!({ "a": { "command": "a" } }))));
    synced(&project);
    assert_eq!(project.files(), ["opencode.jsonc"]);
    assert_eq!(project.read_json("opencode.jsonc"), json!({ "mcp": { "a": { "type": "local", "command": ["a"] } } }));
}

#[test]
fn the_launcher_fills_in_what_a_client_cannot() {
    let source =
        servers(json!({ "db": { "command": "git", "args": ["rev-parse", "--sq-quote", "${DB_URL}", "${MODE:-ro}"] } }));
    let project = project("codex", &source);
    synced(&project);
    assert!(project.read(".codex/config.toml").contains("args = [\"mcp\", \"exec\", \"db\"]"));
    let run = Run::of(project.command().env("DB_URL", "a b").args(["mcp", "exec", "db"]), "").ok();
    assert_eq!(run.stdout.trim(), "'a b' 'ro'");
    project.run("mcp exec db").exits(2).says("`DB_URL` is not set");
}
