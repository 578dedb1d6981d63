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
    let source = servers(json!({ "db": { "command": "db", "sandboxEnabled": true } }));
    let project = project("copilot", &source);
    let report = synced(&project);
    assert_eq!(project.read_json(".vscode/mcp.json")["servers"]["db"]["sandboxEnabled"], true);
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

#[test]
fn a_variable_that_docker_passes_on_is_named_where_it_would_be_withheld() {
    let args = ["run", "-i", "-e", "TOKEN", "--env=REGION", "-e", "MODE=ro", "-e", "SET", "image"];
    let source =
        servers(json!({ "t": { "command": "docker", "args": args, "env": { "SET": "1" }, "inherit": ["PROXY"] } }));
    let project = project("claude codex gemini", &source);
    synced(&project);
    assert!(project.read(".codex/config.toml").contains("env_vars = [\"PROXY\", \"TOKEN\", \"REGION\"]"));
    let named = json!({"SET": "1", "PROXY": "${PROXY}", "TOKEN": "${TOKEN}", "REGION": "${REGION}"});
    assert_eq!(project.read_json(".gemini/settings.json")["mcpServers"]["t"]["env"], named);
    assert_eq!(project.read_json(".mcp.json")["mcpServers"]["t"]["env"], json!({"SET": "1"}));
}

#[test]
fn arguments_get_the_entrys_own_variables_and_inputs_become_variables() {
    let entry = json!({ "command": "proxy", "args": ["Auth:${AUTH}", "${env:URL}"], "env": { "AUTH": "Bearer ${input:api-key}" } });
    let project = project("opencode copilot.vscode", &servers(json!({ "p": entry })));
    synced(&project);
    assert_eq!(
        project.read_json("opencode.json")["mcp"]["p"]["command"],
        json!(["proxy", "Auth:Bearer {env:API_KEY}", "{env:URL}"])
    );
    assert_eq!(
        project.read_json(".vscode/mcp.json")["servers"]["p"]["args"],
        json!(["Auth:Bearer ${input:api-key}", "${env:URL}"])
    );
}

#[test]
fn a_name_that_a_client_refuses_is_made_plain_there() {
    let project = project(
        "claude codex",
        &servers(json!({ "Orders DB": { "command": "db" }, "io.example/x": { "command": "x" } })),
    );
    synced(&project);
    let codex = project.read(".codex/config.toml");
    assert!(codex.contains("[mcp_servers.Orders_DB]") && codex.contains("io.example/x"), "{codex}");
    assert_eq!(project.read_json(".mcp.json")["mcpServers"]["Orders DB"]["command"], "db");
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn the_launcher_brings_the_file_of_variables_the_folder_and_a_literal_dollar() {
    let script = "echo \"$FROM_FILE $QUERY $(basename \"$PWD\")\"";
    let files = json!({ "command": "sh", "args": ["-c", script], "env": { "QUERY": "items?$top=5" },
        "envFile": "${workspaceFolder}/server.env", "cwd": "${workspaceFolder}/pkg" });
    let dollar = json!({ "command": "odata", "env": { "QUERY": "items?$top=5" } });
    let project = project("codex cursor gemini", &servers(json!({ "files": files, "dollar": dollar })));
    synced(&project);
    assert!(project.read(".codex/config.toml").contains("args = [\"mcp\", \"exec\", \"files\"]"));
    let cursor = project.read_json(".cursor/mcp.json");
    assert_eq!(cursor["mcpServers"]["files"]["args"], json!(["mcp", "exec", "files", "-C", "${workspaceFolder}"]));
    assert_eq!(cursor["mcpServers"]["dollar"]["command"], "odata");
    assert_eq!(project.read_json(".gemini/settings.json")["mcpServers"]["dollar"]["command"], "terret");
    project.run("mcp exec files").exits(2).says("server.env does not exist");
    project.add("-- server.env --\n# A comment\nFROM_FILE=\"a b\"\n-- pkg/a --\n-- other/a --\n");
    assert_eq!(project.run("-C other mcp exec files").ok().stdout, "a b items?$top=5 pkg\n");
}

/// A server that gives the tools in `tools.json`, one on each page.
const LISTING_SERVER: &str = r#"
-- server.sh --
echo 'Starting…'
read -r hello; echo '{"jsonrpc":"2.0","id":1,"result":{"capabilities":{"tools":{}}}}'
read -r ready
read -r first; echo '{"jsonrpc":"2.0","id":2,"result":{"tools":[{"name":"find","description":"Finds a ticket"}],"nextCursor":"2"}}'
read -r second; echo '{"jsonrpc":"2.0","id":3,"result":{"tools":['"$(cat tools.json)"']}}'
-- tools.json --
{"name":"close","description":"Closes a ticket"},{"name":"open"}
"#;

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn tools_are_recorded_on_request_then_counted_and_compared() {
    let entries = json!({ "tickets": { "command": "sh", "args": ["server.sh"], "disabled_tools": ["wipe"] },
        "dead": { "command": "true" }, "off": { "command": "touch", "args": ["started"], "disabled": true } });
    let project = project("claude", &(servers(entries) + LISTING_SERVER));
    let tokens = || project.run("cost --json").ok().json()["clients"][0]["always"].as_u64().unwrap();
    assert_eq!(tokens(), 0);
    project.run("mcp tools").exits(1).says("tickets has 3 tools").says("`dead` ended without an answer");
    assert!(!project.exists("started"));
    let counted = tokens();
    assert!(counted > 10, "{counted}");

    let wipe = json!({"name": "wipe", "description": "Wipes all. ".repeat(100)});
    project.write("tools.json", format!(r#"{{"name":"close","description":"Closes a story"}},{wipe}"#));
    let answer = project.run("mcp tools tickets --json").ok().json()["servers"][0].take();
    assert_eq!(
        [&answer["added"], &answer["removed"], &answer["changed"]],
        [&json!(["wipe"]), &json!(["open"]), &json!(["close"])]
    );
    assert!(tokens() <= counted);
}

#[test]
fn doctor_asks_only_for_the_variables_that_a_user_sets() {
    let args = ["${workspaceFolder}/db.py", "${OWN}", "${DB_TOKEN}"];
    let project =
        project("claude", &servers(json!({ "db": { "command": "sh", "args": args, "env": { "OWN": "1" } } })));
    synced(&project);
    project.run("doctor").says("needs DB_TOKEN").never_says("needs workspaceFolder").never_says("needs OWN");
}

#[test]
fn two_servers_with_the_same_tools_are_no_copies() {
    let project = project("claude", &servers(json!({ "live": { "command": "db" }, "staging": { "command": "db" } })));
    synced(&project);
    let tools = json!({ "query": { "description": "Runs one statement and returns its rows." } });
    for name in ["live", "staging"] {
        project.write(&format!(".terret/tools/{name}.json"), json!({ "version": 1, "tools": tools }).to_string());
    }
    project.run("cost").ok().says("mcp/live").says("mcp/staging").never_says("twice");
}
