//! Links, imports, files and `$` mean in each copy what they mean in their home.

use serde_json::json;
use terret_testkit::{Run, Sandbox};

use super::{configured, project, synced};

const DOCS: &str = "-- docs/list.md --\nTests first.\n";

#[track_caller]
fn assert_has(project: &Sandbox, path: &str, text: &str) {
    assert!(project.read(path).contains(text), "no `{text}` in {path}:\n{}", project.read(path));
}

/// Edits the body of a copy, and adopts that. A description that was made of the first line comes before it.
#[track_caller]
fn adopt(project: &Sandbox, copy: &str, old: &str, new: &str) {
    let text = project.read(copy);
    let (before, after) = text.rsplit_once(old).unwrap_or_else(|| panic!("no `{old}` in {copy}:\n{text}"));
    project.write(copy, format!("{before}{new}{after}"));
    project.run("adopt").ok();
    project.run("check").ok();
}

fn at_start(project: &Sandbox, source: &str) -> String {
    let payload = json!({"hook_event_name": "SessionStart", "source": source, "cwd": project.root()});
    Run::of(project.command().args(["hook", "run", "SessionStart", "--client", "codex"]), payload.to_string())
        .ok()
        .stdout
}

#[test]
fn a_link_leads_to_its_file_from_every_copy_and_back() {
    let text = "Use [the list](../../docs/list.md), [this](docs/list.md), not [that](../../gone.md).\n";
    let project = project(
        "claude codex",
        &format!("{DOCS}-- docs/new.md --\nNew.\n-- .terret/rules/a.md --\n{text}-- .terret/commands/go.md --\n{text}"),
    );
    synced(&project);
    assert_has(&project, "AGENTS.md", "Use [the list](docs/list.md), [this](docs/list.md), not [that](../../gone.md).");
    assert_has(&project, ".claude/commands/go.md", text);
    assert_has(&project, ".agents/skills/go/SKILL.md", "[the list](../../../docs/list.md), [this](docs/list.md)");

    adopt(&project, "AGENTS.md", "Use", "See [this](docs/new.md), use");
    assert_eq!(project.read(".terret/rules/a.md"), text.replace("Use", "See [this](../../docs/new.md), use"));
    adopt(&project, ".agents/skills/go/SKILL.md", "Use", "See [this](../../../docs/new.md), use");
    assert_eq!(project.read(".terret/commands/go.md"), text.replace("Use", "See [this](../../docs/new.md), use"));
}

#[test]
fn a_homes_references_survive_sharing_and_import() {
    let project = crate::sandbox(&format!(
        "{DOCS}-- .cursor/rules/api/rest.mdc --\n---\nglobs: src/**\nalwaysApply: false\n---\nBy @docs/list.md and [it](../../../docs/list.md)\n\
         -- .gemini/commands/tone.toml --\nprompt = \"Judge it by @{{docs/list.md}} for $1\"\n"
    ));
    project.run("init --yes --clients claude,cursor,gemini").ok();
    assert_has(&project, ".claude/rules/api/rest.md", "By @../../../docs/list.md and [it](../../../docs/list.md)");
    assert_has(&project, ".claude/commands/tone.md", "Judge it by @docs/list.md for \\$1");

    adopt(&project, ".claude/commands/tone.md", "Judge", "Weigh");
    assert_has(&project, ".gemini/commands/tone.toml", "Weigh it by @{docs/list.md} for $1");
    adopt(&project, ".claude/rules/api/rest.md", "By", "Go by");
    assert_has(&project, ".cursor/rules/api/rest.mdc", "Go by @docs/list.md and [it](../../../docs/list.md)");

    project.run("import .cursor/rules/api/rest.mdc").ok();
    assert_has(&project, ".terret/rules/api/rest.md", "Go by @../../../docs/list.md");
    assert_has(&project, ".cursor/rules/api/rest.mdc", "Go by @docs/list.md");
}

#[test]
fn what_skills_share_goes_along() {
    let skill = |name: &str| {
        format!(
            "-- .claude/skills/{name}/SKILL.md --\n---\nname: {name}\ndescription: Does\n---\nRead [it](../_shared/steps.md).\n"
        )
    };
    let shared = "-- .claude/skills/_shared/steps.md --\nRun lib.sh.\n-- .claude/skills/_shared/lib.sh +x --\necho\n";
    let project =
        crate::sandbox(&format!("{}{}{shared}-- .claude/skills/notes/own.md --\nMine.\n", skill("a"), skill("b")));
    project.run("init --yes --clients claude,codex").ok();
    assert_has(&project, ".agents/skills/b/SKILL.md", "(../_shared/steps.md)");
    assert!(project.exists(".agents/skills/_shared/lib.sh") && !project.exists(".agents/skills/notes"));
    adopt(&project, ".agents/skills/_shared/steps.md", "Run", "Source");
    assert_eq!(project.read(".claude/skills/_shared/steps.md"), "Source lib.sh.\n");

    project.run("import").ok().never_says("warning");
    project.write(".terret/skills/_shared/steps.md", "Newer.\n");
    synced(&project);
    for folder in [".claude", ".agents"] {
        assert_eq!(project.read(&format!("{folder}/skills/_shared/steps.md")), "Newer.\n");
    }
}

#[test]
fn an_import_reaches_those_that_do_not_expand_it_and_nobody_twice() {
    let files = "-- AGENTS.md --\n@docs/a.md\n@.env\n-- docs/a.md --\nFirst. @b.md\n-- docs/b.md --\nSecond.\n\
                 -- .env --\nHidden.\n-- .gitignore --\n.env\n";
    let project = project("claude codex cursor opencode", files);
    project.git("init --quiet").ok();
    let report = synced(&project);
    assert_eq!(report.of("instructions/docs/b.md", "claude"), "native .claude/CLAUDE.md");
    assert_eq!(report.of("instructions/docs/b.md", "cursor"), "fallback .cursor/rules/docs-b-md.mdc");
    assert_eq!(report.of("instructions/docs/b.md", "codex"), "fallback .codex/hooks.json");
    assert_eq!(report.of("instructions/.env", "codex"), "-");
    assert_eq!(project.read_json("opencode.json")["instructions"], json!(["docs/a.md", "docs/b.md"]));
    assert_eq!(project.read("AGENTS.md"), "@docs/a.md\n@.env\n");
    let context = at_start(&project, "startup");
    assert!(context.contains("First.") && context.contains("Second.") && !context.contains("Hidden."), "{context}");
    assert!(!at_start(&project, "resume").contains("First."));

    adopt(&project, ".cursor/rules/docs-b-md.mdc", "Second", "Third");
    assert_eq!(project.read("docs/b.md"), "Third.\n");
}

#[test]
fn a_surface_that_expands_an_import_does_not_get_it_by_its_siblings_way() {
    let project = project("copilot", &format!("{DOCS}-- AGENTS.md --\n@docs/list.md\n"));
    let report = synced(&project);
    assert_eq!(report.of("instructions/docs/list.md", "copilot.cli"), "native AGENTS.md");
    assert_eq!(report.of("instructions/docs/list.md", "copilot.vscode"), "fallback .github/hooks/terret.json");
    let payload = json!({"hook_event_name": "SessionStart", "source": "new", "cwd": project.root()});
    for (variable, is_added) in [("VSCODE_PID", true), ("COPILOT_CLI", false)] {
        let mut command = project.command();
        command.args(["hook", "run", "SessionStart", "--client", "copilot"]).env(variable, "1");
        assert_eq!(Run::of(&mut command, payload.to_string()).ok().stdout.contains("Tests first."), is_added);
    }

    project.write("AGENTS.md", "Nothing.\n");
    project.write("web/AGENTS.md", "@../docs/list.md\n");
    // The key that hides VS Code's copy from the CLI does not hide it from VS Code.
    let copy = ".github/instructions/docs-list-md.instructions.md";
    let report = synced(&project);
    assert_eq!(report.of("instructions/docs/list.md", "copilot.cli"), "native web/AGENTS.md");
    assert!(report.of("instructions/docs/list.md", "copilot.vscode").ends_with(copy));
    assert!(project.read(copy).contains("excludeAgent"));
}

#[test]
fn where_no_reader_expands_it_an_import_joins_the_block() {
    let project = project("codex", &format!("{DOCS}-- .terret/rules/a.md --\nBy @../../docs/list.md\n"));
    synced(&project);
    assert_has(&project, "AGENTS.md", "By @docs/list.md\n\n<!-- from docs/list.md -->\nTests first.\n");
    assert!(!project.exists(".codex/hooks.json"));
    adopt(&project, "AGENTS.md", "first", "last");
    assert_eq!(project.read("docs/list.md"), "Tests last.\n");
}

#[test]
fn an_edit_comes_back_without_the_escapes() {
    let command = "Quote \\$5.00 or $9.50 for `save!` and `{{args}}` in ${CLAUDE_PROJECT_DIR}/a, by @docs/list.md\n";
    let agent = "---\nname: tag\ndescription: Tags\n---\nTag v${VERSION} for @alice\n";
    let project = project(
        "gemini opencode",
        &format!(
            "{DOCS}-- .terret/commands/q.md --\n{command}-- .terret/agents/tag.md --\n{agent}-- .terret/rules/a.md --\nAsk @alice first.\n"
        ),
    );
    synced(&project);
    assert_has(
        &project,
        ".opencode/commands/q.md",
        "Quote $!` `5.00 or $!` `9.50 for `save!!` `` and `{{args}}` in ./a",
    );
    assert_has(&project, ".gemini/agents/tag.md", "Tag v$\\{VERSION} for @alice\n\nWherever");
    adopt(&project, ".opencode/commands/q.md", "Quote", "Offer");
    adopt(&project, ".gemini/commands/q.toml", "Offer", "Ask");
    adopt(&project, ".gemini/agents/tag.md", "Tag v", "Push v");
    adopt(&project, "AGENTS.md", "`@alice` first", "`@alice` last");
    assert_eq!(project.read(".terret/commands/q.md"), command.replace("Quote", "Ask"));
    assert_eq!(project.read(".terret/agents/tag.md"), agent.replace("Tag v", "Push v"));
    assert_eq!(project.read(".terret/rules/a.md"), "Ask @alice last.\n");
}

#[test]
fn a_shared_skill_has_no_one_clients_variable() {
    let skill = "-- .terret/skills/s/SKILL.md --\n---\nname: s\ndescription: Does\n---\nRun ${CLAUDE_SKILL_DIR}/a.sh\n";
    let own = project("claude codex hermes", skill);
    synced(&own);
    assert_has(&own, ".claude/skills/s/SKILL.md", "Run ${CLAUDE_SKILL_DIR}/a.sh");
    assert_has(&own, ".agents/skills/s/SKILL.md", "Run .agents/skills/s/a.sh");
    adopt(&own, ".agents/skills/s/SKILL.md", "a.sh", "b.sh");
    assert_has(&own, ".terret/skills/s/SKILL.md", "Run ${CLAUDE_SKILL_DIR}/b.sh");

    let shared = project("claude copilot", skill);
    assert_eq!(synced(&shared).of("skill/s", "copilot.cli"), "shared .claude/skills/s/SKILL.md");
    assert_has(&shared, ".claude/skills/s/SKILL.md", "Run .claude/skills/s/a.sh");

    // A path would fail in a subfolder, and would not be the one that is permitted.
    let permitted = skill.replace("Does", "Does\nallowed-tools: Bash(${CLAUDE_SKILL_DIR}/a.sh)");
    for skill in [permitted, skill.replace("Run $", "!`$").replace("a.sh", "a.sh`")] {
        let shared = project("claude copilot", &skill);
        synced(&shared);
        assert!(!shared.read(".claude/skills/s/SKILL.md").contains(".claude/skills/s/a.sh"));
    }
}

#[test]
fn a_key_of_an_always_on_rule_is_kept_or_reported() {
    let rule = "-- .terret/rules/a.md --\n---\nx-copilot:\n  excludeAgent: code-review\n---\nBe brief.\n";
    let alone = project("copilot", rule);
    synced(&alone);
    assert_has(&alone, ".github/instructions/a.instructions.md", "excludeAgent: code-review");
    let report = synced(&project("codex copilot", rule));
    assert_eq!(
        [report.of("rule/a", "codex"), report.of("rule/a", "copilot.cli")],
        ["shared AGENTS.md", "shared AGENTS.md lost"]
    );
}

#[test]
fn a_glob_for_a_file_at_the_root_can_match_in_vs_code() {
    let project =
        configured("copilot", "", "-- .terret/rules/a.md --\n---\nglobs: [/root.json, ./b/*]\n---\nMind it.\n");
    synced(&project);
    assert_has(&project, ".github/instructions/a.instructions.md", "root.json,b/*");
    assert!(!project.read(".github/instructions/a.instructions.md").contains("/root.json"));
}

#[test]
fn a_value_that_a_client_would_expand_goes_through_the_launcher() {
    let servers = json!({"mcpServers": {
        "text": {"command": "db", "args": ["$HOME {env:A}"]},
        "script": {"command": "sh", "args": ["-c", "db $HOME"]},
    }});
    let project = project("claude copilot.cli opencode", &format!("-- .terret/mcp.json --\n{servers}\n"));
    let report = synced(&project);
    let shared = project.read_json(".mcp.json");
    assert_eq!(
        [&shared["mcpServers"]["text"]["command"], &shared["mcpServers"]["script"]["command"]],
        ["terret", "sh"]
    );
    assert_eq!(project.read_json("opencode.json")["mcp"]["text"]["command"][0], "terret");
    assert_eq!(report.of("mcp/text", "claude"), "native .mcp.json");
}
