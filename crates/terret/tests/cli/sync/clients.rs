//! Every built-in client, the formats that only some of them have, and a client that a project adds.

use serde_json::json;
use terret_clients::BUILT_IN;

use super::{SIX, SKILL, project, synced};

const GUIDE: &str = include_str!("../../../../../docs/guides/adding-a-client.md");
const ROOT: &str = "-- AGENTS.md --\nUse tabs.\n";
const SCOPED: &str = "-- .terret/rules/sql.md --\n---\ndescription: SQL\nglobs: ['db/**']\n---\nNo ORM.\n";
const AGENT: &str = "-- .terret/agents/critic.md --\n---\ndescription: Finds faults\ntools: Read\n---\nBe harsh.\n";
const COMMAND: &str = "-- .terret/commands/fix.md --\n---\ndescription: Fixes it\n---\nFix $ARGUMENTS\n";
const SERVER: &str = "-- .terret/mcp.json --\n{\"mcpServers\": {\"db\": {\"command\": \"db\", \"args\": [\"-v\"]}}}\n";

fn everything() -> String {
    let always = "-- .terret/rules/style.md --\nBe brief.\n";
    let hook = "-- .terret/hooks/guard/hook.toml --\nevent = 'PreToolUse'\ntools = ['Bash']\ncommand = 'echo no >&2; exit 2'\n";
    [ROOT, always, SCOPED, SKILL, AGENT, COMMAND, SERVER, hook].concat()
}

fn toml_blocks() -> Vec<&'static str> {
    GUIDE.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect()
}

#[test]
fn each_client_alone_and_all_at_once_are_stable_and_clean_exactly() {
    let ids: Vec<&str> = BUILT_IN.iter().map(|(id, _)| *id).collect();
    assert!(ids.len() >= 30);
    for clients in ids.iter().map(|id| id.to_string()).chain([ids.join(" ")]) {
        let project = project(&clients, &everything());
        let before = project.snapshot();
        let report = synced(&project);
        for delivery in report.0["deliveries"].as_array().unwrap() {
            let problems = delivery["problems"].as_array().unwrap();
            assert!(delivery["form"] != "none" || !problems.is_empty(), "silently absent: {delivery}");
            let is_doubled = problems.iter().any(|problem| problem["kind"] == "duplicate");
            assert!(clients.contains(' ') || !is_doubled, "a client alone gets a duplicate: {delivery}");
            assert!(delivery["name"] != "AGENTS.md" && delivery["name"] != "style" || delivery["form"] != "none");
        }
        project.run("clean").ok();
        assert_eq!(project.snapshot(), before, "{clients}");
    }
}

#[test]
fn explain_says_why_a_duplicate_cannot_be_avoided() {
    let ids: Vec<&str> = BUILT_IN.iter().map(|(id, _)| *id).collect();
    let project = project(&ids.join(" "), &everything());
    let report = synced(&project);
    assert!(report.of("skill/ship", "warp").contains("duplicate"));
    for delivery in report.0["deliveries"].as_array().unwrap() {
        if delivery["problems"].as_array().unwrap().iter().any(|problem| problem["kind"] == "duplicate") {
            let [kind, name, surface] = ["kind", "name", "surface"].map(|key| delivery[key].as_str().unwrap());
            project.run(&format!("explain {kind}/{name} --clients {surface}")).ok().says("avoids this");
        }
    }
}

#[test]
fn eight_syncs_at_once_give_what_one_gives_and_one_undo_takes_it_back() {
    let source = format!("{}-- .claude/settings.json --\n{{\"env\": {{\"MINE\": \"1\"}}}}\n", everything());
    let (crowded, alone) = (project(SIX, &source), project(SIX, &source));
    let before = crowded.snapshot();
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| crowded.run("sync").ok());
        }
    });
    alone.run("sync").ok();
    assert_eq!(crowded.snapshot(), alone.snapshot());
    crowded.run("undo").ok();
    assert_eq!(crowded.snapshot(), before);
}

#[test]
fn the_guides_made_up_client_needs_only_its_file() {
    let project =
        project("acme claude", &format!("{}-- .terret/clients/acme.toml --\n{}", everything(), toml_blocks()[0]));
    let report = synced(&project);
    assert_eq!(report.of("instructions/AGENTS.md", "acme"), "native AGENTS.md");
    assert_eq!(report.of("skill/ship", "acme"), "shared .claude/skills/ship/SKILL.md");
    assert!(project.read(".acme/rules/sql.md").contains("when: files"));
    assert!(project.read(".acme/agents/critic.toml").contains("allow = [\"open\"]"));
    assert_eq!(project.read_json(".acme/config.json")["servers"]["db"], json!({"program": "db", "argv": ["-v"]}));
    assert_eq!(report.find("mcp/db", "acme").unwrap()["state"], "inactive");
    let payload = json!({"call": {"tool": "run", "input": {"command": "ls"}}}).to_string();
    let answer =
        terret_testkit::Run::of(project.command().args(["hook", "run", "PreToolUse", "--client", "acme"]), payload);
    assert_eq!(answer.ok().json(), json!({"refuse": "no"}));
    assert_eq!(project.run("clients acme --json").ok().json()["clients"][0]["name"], "Acme");
}

#[test]
fn the_guides_correction_moves_a_folder() {
    let project = project("gemini", SKILL);
    assert_eq!(synced(&project).of("skill/ship", "gemini"), "native .agents/skills/ship/SKILL.md");
    project.write(".terret/clients/gemini.toml", toml_blocks()[1]);
    assert_eq!(synced(&project).of("skill/ship", "gemini"), "native .gemini/skills/ship/SKILL.md");
    assert!(!project.exists(".agents"));
}

#[test]
fn a_list_gets_an_element_unless_the_user_has_one_of_that_name() {
    let fresh = project("vibe roo", &[SERVER, AGENT].concat());
    synced(&fresh);
    assert!(fresh.read(".vibe/config.toml").contains("name = \"db\""));
    let modes = fresh.read(".roomodes");
    assert!(modes.contains("slug: critic") && modes.contains("read") && !modes.contains("edit"), "{modes}");

    let own = "-- .vibe/config.toml --\n[[mcp_servers]]\nname = \"db\"\ncommand = \"mine\"\n\
               -- .roomodes --\ncustomModes:\n  - slug: critic\n";
    let taken = project("vibe roo", &[SERVER, AGENT, own].concat());
    let before = [".vibe/config.toml", ".roomodes"].map(|file| taken.read(file));
    let report = synced(&taken);
    assert_eq!(report.of("mcp/db", "vibe"), "native .vibe/config.toml duplicate");
    assert_eq!(report.of("agent/critic", "roo"), "native .roomodes duplicate");
    assert_eq!([".vibe/config.toml", ".roomodes"].map(|file| taken.read(file)), before);
}

#[test]
fn a_server_that_could_never_get_its_variable_is_not_written() {
    let source =
        "-- .terret/mcp.json --\n{\"mcpServers\": {\"db\": {\"command\": \"db\", \"env\": {\"K\": \"${K}\"}}}}\n";
    assert_eq!(synced(&project("vibe", source)).of("mcp/db", "vibe"), "none unsupported");
}

#[test]
fn manifests_are_written_with_the_files_that_need_them() {
    let project = project(
        "rovodev goose",
        &[SERVER, "-- .terret/commands/fix.md --\n---\ndescription: Fixes it\nclients: [rovodev]\n---\nFix.\n"]
            .concat(),
    );
    synced(&project);
    let prompts = project.read(".rovodev/prompts.yml");
    assert!(prompts.contains("content_file: prompts/fix.md") && prompts.contains("Fixes it"), "{prompts}");
    assert_eq!(project.read_json(".agents/plugins/terret/plugin.json")["name"], "terret");
}

#[test]
fn a_subagent_with_no_tool_list_keeps_every_tool_where_the_default_is_none() {
    let project =
        project("kiro", &[AGENT, "-- .terret/agents/free.md --\n---\ndescription: Does all\n---\nGo.\n"].concat());
    synced(&project);
    assert_eq!(project.read_json(".kiro/agents/free.json")["tools"], json!(["*"]));
    assert_eq!(project.read_json(".kiro/agents/critic.json")["tools"], json!(["read"]));
}

#[test]
fn a_scoped_rule_is_a_skill_for_a_client_that_would_load_it_always_or_never() {
    let report = synced(&project("cursor crush", SCOPED));
    assert_eq!(report.of("rule/sql", "crush.latest"), "fallback .agents/skills/sql/SKILL.md");
    // This one skips it, so it cannot be left with that file.
    assert!(synced(&project("continue", SCOPED)).of("rule/sql", "continue.cli").starts_with("fallback"));
}

#[test]
fn a_file_that_hides_the_instructions_or_rules_is_worked_around() {
    let zed = project("zed", &format!("{ROOT}-- .github/copilot-instructions.md --\nOther.\n"));
    assert_eq!(synced(&zed).of("instructions/AGENTS.md", "zed"), "native .rules");
    let rule = "-- .terret/rules/style.md --\nBe brief.\n-- .junie/AGENTS.md --\nMine.\n";
    let junie = project("junie", rule);
    assert!(!synced(&junie).of("rule/style", "junie").starts_with("none"));
    assert!(junie.read(".junie/AGENTS.md").contains("Be brief.") && !junie.exists(".junie/rules"));
}

#[test]
fn text_that_makes_a_client_discard_its_instructions_is_avoided_or_reported() {
    let project = project("hermes", &format!("{ROOT}-- .terret/rules/design-system.md --\nUse tokens.\n"));
    assert_eq!(synced(&project).of("rule/design-system", "hermes"), "native AGENTS.md");
    assert!(!project.read("AGENTS.md").contains("system"));
    project.write(".terret/rules/design-system.md", "<!-- prettier-Ignore -->\nUse tokens.\n");
    assert_eq!(synced(&project).of("instructions/AGENTS.md", "hermes"), "native AGENTS.md lost");
    project.write(".terret/rules/design-system.md", "Use tokens.\n".repeat(2000));
    assert_eq!(synced(&project).of("rule/design-system", "hermes"), "native AGENTS.md over-cap");
}

#[test]
fn a_file_where_a_client_wants_a_folder_stays_and_is_reported() {
    let project = project("cline codex", &format!("{}-- .clinerules --\nBe brief.\n", everything()));
    project.run("sync").ok().says("`.clinerules` is a file");
    assert_eq!(project.read(".clinerules"), "Be brief.\n");
    project.run("check --strict").exits(1).says("`.clinerules` is a file");

    // It may also take the place of a folder that has output.
    project.remove(".codex");
    project.write(".codex", "");
    project.run("sync").ok().says("`.codex` is a file");
    project.run("check").ok();
}

#[test]
fn two_editions_that_read_one_file_get_one_hook_entry() {
    let project = project("trae trae-cn", &everything());
    assert_eq!(synced(&project).of("hook/guard", "trae-cn"), "native .trae/hooks.json");
    assert_eq!(project.read(".trae/hooks.json").matches("terret hook run").count(), 1);
}

#[test]
fn each_clients_own_files_are_imported() {
    for (id, _) in BUILT_IN {
        let project = project(id, &[SCOPED, SKILL, AGENT, COMMAND, SERVER].concat());
        let report = synced(&project);
        project.remove(".terret");
        project.run(&format!("init --import --clients {id}")).ok();
        let native = report.0["deliveries"].as_array().unwrap().iter().filter(|found| found["form"] == "native");
        for (kind, name) in native.map(|found| (found["kind"].as_str().unwrap(), found["name"].as_str().unwrap())) {
            let (file, text) = match kind {
                "mcp" => ("mcp.json".to_owned(), "-v"),
                "skill" => (format!("skills/{name}/SKILL.md"), "Ship."),
                "rule" => (format!("rules/{name}.md"), "db/**"),
                "agent" => (format!("agents/{name}.md"), "Finds faults"),
                _ => (format!("commands/{name}.md"), "Fix "),
            };
            assert!(project.exists(&format!(".terret/{file}")), "{id}: {file}");
            assert!(project.read(&format!(".terret/{file}")).contains(text), "{id}: {file}");
        }
    }
}

#[test]
fn a_guard_understands_each_clients_payload_and_refuses_in_its_form() {
    let rules = "[permissions]\ndeny = ['Bash(git push:*)', 'Read(./secret.txt)']\n[protect]\npaths = ['gen/**']\n";
    let project = project("cline", &format!("-- .terret/settings.toml --\n{rules}"));
    let cline = |tool: &str, input| json!({"preToolUse": {"toolName": tool}, "tool_call": {"input": input}});
    let editor = |action: &str| json!({"tool_name": "file_editor", "tool_input": {"command": action, "path": "gen/a"}});
    let antigravity = |line: &str| json!({"toolCall": {"name": "run_command", "args": {"CommandLine": line}}});
    let cases = [
        ("cline", cline("run_commands", json!({"commands": ["ls", "git push"]})), "cancel", json!(true)),
        (
            "cline",
            cline("read_files", json!({"files": [{"path": "a"}, {"path": "secret.txt"}]})),
            "cancel",
            json!(true),
        ),
        ("cline", cline("run_commands", json!({"commands": ["ls"]})), "cancel", json!(null)),
        ("openhands", editor("str_replace"), "decision", json!("deny")),
        ("openhands", editor("view"), "decision", json!(null)),
        ("antigravity", antigravity("git push"), "decision", json!("deny")),
        ("antigravity", antigravity("ls"), "decision", json!("allow")),
        (
            "grok",
            json!({"toolName": "run_terminal_command", "toolInput": {"command": "git push"}}),
            "decision",
            json!("deny"),
        ),
        (
            "goose",
            json!({"tool_name": "developer__write", "tool_input": {"path": "gen/a"}}),
            "decision",
            json!("block"),
        ),
        ("hermes", json!({"tool_name": "terminal", "tool_input": {"command": "git push"}}), "decision", json!("block")),
    ];
    for (client, payload, key, wanted) in cases {
        let call = ["hook", "run", "PreToolUse", "--client", client];
        let run = terret_testkit::Run::of(project.command().args(call), payload.to_string()).ok();
        let answer: serde_json::Value = serde_json::from_str(&run.stdout).unwrap_or_default();
        assert_eq!(answer[key], wanted, "{client}: {payload}");
    }
}

#[test]
fn a_shared_folder_that_needs_a_setting_gets_it() {
    let project = project("codex crush.v046", SKILL);
    assert_eq!(synced(&project).of("skill/ship", "crush.v046"), "shared .agents/skills/ship/SKILL.md");
    assert_eq!(project.read_json(".crush.json")["options"]["skills_paths"], json!([".agents/skills"]));
}
