use terret_clients::Registry;
use terret_testkit::unpack;

use terret_model::{Diagnostic, RelPath};
use terret_tree::Tree;

use super::*;

const SKILL: &str = "---\nname: deploy\ndescription: Ships it\n---\nRun the release script and watch the logs.\n";

struct Project(tempfile::TempDir);

impl Project {
    fn new(archive: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        unpack(folder.path(), archive);
        Self(folder)
    }

    fn tree(&self) -> Tree {
        Tree::new(self.0.path().canonicalize().unwrap())
    }

    /// On a machine that has `node` and the variable `SET`.
    fn examine(tree: &Tree, clients: &[&str], present: &[Presence]) -> Vec<Finding> {
        let machine = Machine {
            has_program: &|name| name == "node",
            is_set: &|name| name == "SET",
            clients: present,
            is_windows: false,
        };
        let registry = &Registry::default();
        let surfaces = &registry.targets(clients).unwrap();
        examine(&Input { tree, registry, surfaces, bystanders: &[], source: None, machine: &machine })
    }

    /// Each finding as `code file:line clients`.
    fn found(&self, clients: &[&str]) -> Vec<String> {
        let show = |finding: Finding| {
            let Diagnostic { code, file, line, hint, .. } = finding.diagnostic;
            assert!(hint.is_some(), "{code} has no cure");
            let line = line.map(|line| format!(":{line}")).unwrap_or_default();
            let clients: String = finding.clients.iter().map(|client| format!(" {client}")).collect();
            format!("{code} {}{line}{clients}", file.unwrap_or_default())
        };
        Self::examine(&self.tree(), clients, &[]).into_iter().map(show).collect()
    }

    /// The tree with every fix staged, in which nothing may be left to fix.
    fn fixed(&self, clients: &[&str]) -> Tree {
        let mut tree = self.tree();
        for fix in Self::examine(&tree, clients, &[]).into_iter().filter_map(|finding| finding.fix) {
            fix.stage(&mut tree).unwrap();
        }
        assert!(Self::examine(&tree, clients, &[]).iter().all(|finding| finding.fix.is_none()));
        tree
    }
}

#[test]
fn a_sound_layout_has_no_finding() {
    let project = Project::new(&format!(
        "-- AGENTS.md --\nFamily 👨\u{200d}👩 and flag 🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}, ask @alice.\n\
         -- .claude/skills/deploy/SKILL.md --\n{SKILL}-- .agents/skills/deploy/SKILL.md --\n{SKILL}\
         -- .mcp.json --\n{{\"mcpServers\": {{\"a\": {{\"command\": \"node\", \"env\": {{\"A\": \"${{SET}}${{B:-b}}\"}}}}}}}}\n"
    ));
    assert_eq!(project.found(&["claude", "codex", "copilot.cli", "opencode"]), [""; 0]);
}

#[test]
fn what_only_looks_wrong_is_let_be() {
    let project = Project::new(
        "-- AGENTS.md --\nSend `Bearer eyJhbGciOiJIUzI1NiIs...` with every call.\n-- .tool/AGENTS.md --\nSend `Bearer \
         eyJhbGciOiJIUzI1NiIs...` with every call.\n-- opencode.json --\n{\"instructions\": [\"AGENTS.md\"]}\n\
         -- .codex/config.toml --\n[agents.a]\nconfig_file = 'agents/a.toml'\n-- .codex/agents/a.toml --\nmodel = 'x'\n",
    );
    assert_eq!(project.found(&["claude", "codex", "opencode"]), [""; 0]);
}

#[test]
fn an_import_doubles_the_text_only_where_both_files_are_read() {
    let project =
        Project::new("-- AGENTS.md --\nRun the whole test suite before every commit.\n-- CLAUDE.md --\n@AGENTS.md\n");
    assert_eq!(project.found(&["claude", "codex", "copilot.cli"]), ["duplicate CLAUDE.md copilot"]);
}

#[test]
fn what_only_some_clients_get_names_the_others() {
    let archive = format!(
        "-- AGENTS.md --\na\n-- CLAUDE.md --\n@AGENTS.md\n@gone.md\n-- sdk/AGENTS.md --\n---\nglobs: *.ts\n---\nb\n\
         -- .codex/AGENTS.md --\nc\n-- .agents/skills/deploy/SKILL.md --\n{SKILL}-- .other/kit/x/SKILL.md --\nx\n"
    );
    let expected = [
        "broken-reference CLAUDE.md:2",
        "ignored-key sdk/AGENTS.md:2",
        "not-delivered .agents/skills/deploy claude",
        "not-delivered sdk/AGENTS.md claude",
        "unread-file .codex/AGENTS.md codex",
        "unread-file .other",
    ];
    assert_eq!(Project::new(&archive).found(&["claude", "codex"]), expected);
}

#[test]
fn servers_and_hooks_are_checked_without_being_started() {
    let project = Project::new(
        r#"-- .mcp.json --
{"mcpServers": {
  "db": {"command": "absent", "env": {"A": "${UNSET}"}},
  "web": {"url": "https://example.org", "headers": {"Authorization": "Bearer 9f8e7d6c5b4a"}}
}}
-- .codex/config.toml --
[mcp_servers.db]
url = "https://example.org"
-- .claude/settings.json --
{"hooks": {"Stop": [{"hooks": [
  {"type": "command", "command": "node \"$CLAUDE_PROJECT_DIR\"/gone.js"},
  {"type": "command", "command": "command -v absent && absent"}
]}]}}
"#,
    );
    let expected = [
        "secret .mcp.json:3",
        "missing-program .claude/settings.json:2 claude",
        "missing-program .mcp.json:2 claude",
        "skipped-file .mcp.json:3 claude",
        "transport-mismatch .codex/config.toml:1",
        "unset-variable .mcp.json:2 claude",
    ];
    assert_eq!(project.found(&["claude", "codex"]), expected);
    assert!(!format!("{:?}", Project::examine(&project.tree(), &["claude"], &[])).contains("9f8e"));
}

#[test]
fn fixes_keep_every_other_byte() {
    let project = Project::new("");
    let (skill, text) = (".github/skills/a/SKILL.md", "\u{feff}---\r\nname: a\r\ndescription: Use when: x\r\n---\r\n");
    std::fs::create_dir_all(project.0.path().join(".github/skills/a")).unwrap();
    std::fs::write(project.0.path().join(skill), format!("{text}Be\u{200b}\u{200b} kind.\u{e0041}\u{202e}")).unwrap();
    let expected = [format!("invisible-text {skill}:5"), format!("skipped-file {skill}:3 copilot.cli")];
    assert_eq!(project.found(&["copilot"]), expected);
    let after = project.fixed(&["copilot"]).read_text(&RelPath::of(skill)).unwrap().unwrap();
    assert_eq!(after, text.replace("Use when: x", "\"Use when: x\"") + "Be kind.");
}

#[test]
// It needs symbolic links.
#[cfg(unix)]
fn a_dangling_folder_link_and_an_inert_script_are_repaired() {
    let hook = r#"{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "./stop.sh"}]}]}}"#;
    let project = Project::new(&format!("-- .claude/settings.json --\n{hook}\n-- stop.sh --\nexit 0\n"));
    std::os::unix::fs::symlink("../.agents/skills", project.0.path().join(".claude/skills")).unwrap();
    let expected = ["dangling-link .claude/skills claude", "missing-program .claude/settings.json:1 claude"];
    assert_eq!(project.found(&["claude"]), expected);
    assert!(project.fixed(&["claude"]).is_folder(&RelPath::of(".claude/skills")).unwrap());
}

#[test]
fn globs_and_references_are_held_against_the_files() {
    let project = Project::new(
        "-- .claude/rules/go.md --\n---\npaths: \"**/*.go\"\n---\nx\n-- .claude/rules/ts.md --\n---\npaths: \"*.ts\"\n---\ny\n\
         -- src/a.ts --\n-- .claude/skills/a/SKILL.md --\n[a](here.md#top) [b](https://x.org/a.md) [c](src/a.ts)\n\
         See `references/gone.md`.\n```\n[d](fenced.md)\n```\n-- .claude/skills/a/here.md --\n-- .claude/skills/loose.md --\n",
    );
    let expected = [
        "broken-reference .claude/skills/a/SKILL.md:2",
        "skipped-file .claude/skills/loose.md",
        "unmatched-glob .claude/rules/go.md",
    ];
    assert_eq!(project.found(&["claude"]), expected);
}

#[test]
fn an_old_release_and_an_untrusted_folder_are_named() {
    let project = Project::new("-- AGENTS.md --\na\n-- .codex/config.toml --\n");
    let presence = |id: &str, version: &str| Presence {
        id: id.into(),
        installed: true,
        version: Some(version.into()),
        evidence: vec!["2.1.358".into()],
        trusted: Some(false),
    };
    let present = [presence("claude", "2.1.99"), presence("codex", "2.1.0")];
    let found = Project::examine(&project.tree(), &["claude", "codex"], &present);
    let messages: Vec<_> = found.iter().map(|finding| finding.diagnostic.to_string()).collect();
    let old = "AGENTS.md: Claude Code 2.1.99 does not read this file; 2.1.277 does";
    assert_eq!(messages, [old, ".codex/config.toml: is not loaded until the folder is trusted"]);
}

#[test]
fn a_readme_that_was_joined_to_the_instructions_is_named() {
    let readme = "This folder holds the sources of the generated files, and here is how to edit them.\n".repeat(9);
    let project = |instructions: &str| {
        Project::new(&format!("-- .tool/README.md --\n{readme}-- AGENTS.md --\nUse tabs.\n\n{instructions}"))
    };
    assert_eq!(project(&readme).found(&["codex"]), ["pasted-readme AGENTS.md:3"]);
    assert_eq!(project("See .tool/README.md.\n").found(&["codex"]), [""; 0]);
}

#[test]
fn a_local_skill_that_a_manifest_names_must_be_there() {
    let entry = |name: &str, source: &str| format!("[[skills]]\nname = '{name}'\nsource = '{source}'\n");
    let entries = [entry("deploy", "path:.agents/skills/deploy"), entry("*", "a/b"), entry("gone", "path:./gone")];
    let archive = format!("-- agents.toml --\n{}-- .agents/skills/deploy/SKILL.md --\n{SKILL}", entries.concat());
    assert_eq!(Project::new(&archive).found(&["codex"]), ["broken-reference agents.toml:7"]);
}

#[test]
fn commands_in_a_settings_file_are_compared_with_the_files() {
    let project = Project::new(
        r#"-- .opencode/opencode.json --
{"command": {
  "twice": {"template": "{file:commands/twice.md} $ARGUMENTS"},
  "adjusted": {"agent": "plan"},
  "alone": {"template": "{file:alone.txt} {file:~/mine.txt}"},
  "broken": {"template": "{file:gone.txt}"}
}}
-- .opencode/commands/twice.md --
One.
-- .opencode/commands/adjusted.md --
Two.
-- .opencode/alone.txt --
Three.
"#,
    );
    let expected = ["broken-reference .opencode/opencode.json:5", "diverged-copies .opencode/opencode.json:2 opencode"];
    assert_eq!(project.found(&["opencode"]), expected);
}

#[test]
fn on_windows_a_hook_needs_only_what_runs_there() {
    let project = Project::new(
        r#"-- .github/hooks/a.json --
{"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": "python3 -V", "powershell": "py -V"}]}}
-- .claude/settings.json --
{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "bash -c true"}]}]}}
-- .terret/hooks/a/hook.toml --
event = "Stop"
command = ["sh", "-c", "true"]
"#,
    );
    let (tree, registry) = (&project.tree(), &Registry::default());
    let surfaces = &registry.targets(&["claude", "copilot"]).unwrap();
    let missing = |is_windows, present: &str| {
        let machine = &Machine { has_program: &|name| name == present, is_set: &|_| true, clients: &[], is_windows };
        let found = examine(&Input { tree, registry, surfaces, bystanders: &[], source: None, machine });
        let said: String = found.into_iter().map(|finding| finding.diagnostic.message).collect();
        ["python3", "bash", "sh"].map(|program| said.contains(&format!("`{program}`, which is not on PATH")))
    };
    assert_eq!(missing(false, "git"), [true; 3]);
    assert_eq!(missing(true, "git"), [false; 3]);
    assert_eq!(missing(true, "node"), [false, true, true]);
}
