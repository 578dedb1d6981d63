//! `plugin build`

use serde_json::{Value, json};
use terret_testkit::{Run, Sandbox, snapshot};

const SOURCE: &str = r#"
-- .terret/terret.toml --
version = 1
clients = ["claude"]
[plugin]
name = "kit"
license = "MIT"
-- .terret/rules/style.md --
Use tabs.
-- .terret/rules/deploy.md --
---
globs: "deploy/**"
---
Never on Fridays.
-- .terret/skills/deploy/SKILL.md --
---
name: deploy
description: Deploys.
---
Run ${CLAUDE_SKILL_DIR}/go.sh.
-- .terret/skills/deploy/go.sh +x --
#!/bin/sh
-- .terret/agents/checker.md --
---
description: Checks.
---
Check.
-- .terret/hooks/guard/hook.toml --
event = "PreToolUse"
tools = ["Bash"]
command = "./guard.sh"
-- .terret/hooks/guard/guard.sh +x --
#!/bin/sh
echo "not in $(basename "$PWD")" >&2
exit 2
-- .terret/mcp.json --
{"mcpServers": {
  "db": {"command": "db", "env": {"DB_TOKEN": "${DB_TOKEN}"}},
  "docs": {"type": "http", "url": "https://example.com/mcp"},
  "own": {"command": "node", "args": ["./server.js"]}
}}
-- .terret/settings.toml --
[permissions]
deny = ["Bash(git push:*)"]
-- .terret/local/rules/mine.md --
Personal words.
-- server.js --
"#;

fn built() -> (Sandbox, Value) {
    let sandbox = crate::sandbox(SOURCE);
    let report = sandbox.run("plugin build --out dist --json").ok().json();
    (sandbox, report)
}

#[test]
fn every_item_is_carried_or_reported() {
    let (sandbox, report) = built();
    let outcome = |client: &str, kind: &str, name: &str| {
        let mut deliveries = report["deliveries"].as_array().unwrap().iter();
        let is_it =
            |it: &&Value| it["client"] == client && it["kind"] == kind && it["name"].as_str().unwrap().contains(name);
        let found = deliveries.find(is_it).unwrap();
        format!("{} {}", found["form"].as_str().unwrap(), found["problems"][0]["kind"].as_str().unwrap_or("-"))
    };
    assert_eq!(outcome("claude", "rule", "style"), "fallback lost");
    assert_eq!(outcome("cursor", "rule", "deploy"), "native -");
    assert_eq!(outcome("codex", "agent", "checker"), "none unsupported");
    assert_eq!(outcome("agent-plugin", "hook", "guard"), "none unsupported");
    assert_eq!(outcome("agent-plugin", "mcp", "db"), "none unsupported");
    assert_eq!(outcome("claude", "mcp", "own"), "none lost");
    assert_eq!(outcome("claude", "permission", ""), "none unsupported");

    assert_eq!(sandbox.read("dist/gemini/kit/context.md"), "Use tabs.\n");
    assert!(sandbox.read("dist/codex/kit/skills/deploy/SKILL.md").contains("Run ./go.sh"));
    assert!(sandbox.read("dist/codex/kit/skills/deploy-rule/SKILL.md").contains("Never on Fridays."));
    let servers = json!({"docs": {"type": "streamable-http", "url": "https://example.com/mcp"}});
    assert_eq!(sandbox.read_json("dist/agent-plugin/kit/mcp.json")["mcpServers"], servers);
    assert_eq!(sandbox.read_json("dist/claude/kit/.claude-plugin/plugin.json")["license"], "MIT");
    assert_eq!(sandbox.read_json("dist/.github/plugin/marketplace.json")["plugins"][0]["source"], "./copilot/kit");
    assert!(snapshot(&sandbox.path("dist")).values().all(|content| !content.contains("Personal")));
}

#[test]
fn every_clone_builds_the_same_and_the_version_follows_the_content() {
    let ((first, _), (second, _)) = (built(), built());
    assert_eq!(snapshot(&first.path("dist")), snapshot(&second.path("dist")));
    second.run("plugin build --out dist").ok().says("Nothing to change");
    second.write(".terret/skills/deploy/go.sh", "#!/bin/sh\ntrue\n");
    second.run("plugin build --out dist").ok();
    let version = |sandbox: &Sandbox| sandbox.read_json("dist/copilot/kit/plugin.json")["version"].clone();
    assert_ne!(version(&first), version(&second));
}

#[test]
fn a_token_is_never_published() {
    let token = format!("ghp_{}", "Zq7Xk2Lm9Pw4Rt8Vb3Nc6Hd5Jf1Gs0YaEuKo");
    for (path, text) in [
        ("rules/key.md", format!("Use {token}.\n")),
        ("skills/deploy/key.txt", token.clone()),
        ("hooks/key/hook.toml", format!("event = 'Stop'\ncommand = 'notify {token}'\n")),
    ] {
        let sandbox = crate::sandbox(SOURCE);
        sandbox.write(&format!(".terret/{path}"), text);
        sandbox.run("plugin build --out dist").exits(2).says("/key").says("credential").never_says(&token);
        assert!(!sandbox.exists("dist/claude"), "{path}");
    }
}

#[test]
fn a_new_build_prunes_only_its_own_files() {
    let (sandbox, _) = built();
    sandbox.write("dist/claude/kit/README.md", "Mine.\n");
    sandbox.remove(".terret/agents");
    sandbox.run("plugin build --out dist --clients claude").ok();
    assert!(!sandbox.exists("dist/claude/kit/agents") && sandbox.exists("dist/claude/kit/README.md"));
    assert!(sandbox.exists("dist/gemini/kit/agents/checker.md"));

    sandbox.write("dist/gemini/kit/context.md", "Edited.\n");
    sandbox.run("plugin build --out dist").exits(2).says("dist/gemini/kit/context.md").never_says("adopt");
    sandbox.run("plugin build --out dist --force").ok();
    sandbox.run("plugin build --out .").exits(2).says("folder of its own");
    sandbox.run("plugin build --out .terret/skills/x").exits(2).says("folder of its own");
    sandbox.run("plugin build --out dist --clients opencode").exits(2).says("no plugin for `opencode`");
    sandbox.write(".terret/terret.toml", "clients = []\n[plugin]\nname = \"../Kit\"\n");
    sandbox.run("plugin build --out dist").exits(2).says("terret.toml:3");
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn claude_codes_hook_needs_no_terret_and_the_others_run_in_the_project() {
    let (sandbox, _) = built();
    let payload = json!({"tool_name": "Bash", "tool_input": {"command": "ls"}, "cwd": sandbox.root()}).to_string();
    let entry = sandbox.read_json("dist/claude/kit/hooks/hooks.json")["hooks"]["PreToolUse"][0].clone();
    assert_eq!(entry["matcher"], "Bash");
    let mut shell = sandbox.program("/bin/sh");
    shell.args(["-c", entry["hooks"][0]["command"].as_str().unwrap()]).env("PATH", "/usr/bin:/bin");
    shell.env("CLAUDE_PLUGIN_ROOT", sandbox.path("dist/claude/kit")).env("CLAUDE_PROJECT_DIR", sandbox.root());
    Run::of(&mut shell, &payload).exits(2).says("not in my project");

    let plugin = sandbox.path("dist/copilot/kit");
    let mut runner = sandbox.command();
    runner.current_dir(&plugin).args("hook run PreToolUse guard --client copilot --plugin".split(' ')).arg(&plugin);
    Run::of(&mut runner, &payload).says("deny").says("not in my project");
}

#[test]
fn the_output_is_a_source_of_packs() {
    let (sandbox, _) = built();
    let user = crate::packs::project();
    Run::of(user.command().arg("add").arg(sandbox.path("dist")), "").ok();
    assert!(user.exists(".claude/agents/checker.md"));
}
