//! `diff --base`

use terret_testkit::Sandbox;

use crate::sandbox;

const NATIVE: &str = r#"
-- src/main.rs --
fn main() {}
-- .gitignore --
CLAUDE.local.md
.claude/settings.local.json
-- AGENTS.md --
Run the tests.
Never edit gen/.
-- .claude/settings.json --
{"permissions": {"deny": ["Read(./.env)"], "allow": ["Bash(ls:*)"]},
 "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "./notify.sh"}]}]}}
-- notify.sh +x --
echo done
-- .mcp.json --
{"mcpServers": {"db": {"command": "db-server"}}}
-- .claude/rules/rust.md --
---
paths: ["*.rs"]
---
No unwrap.
-- .claude/skills/ship/SKILL.md --
---
name: ship
description: Ship it
---
Tag the release.
-- .claude/skills/notes/SKILL.md --
---
name: notes
description: Take notes
---
Write them down.
-- .claude/agents/critic.md --
---
name: critic
description: Judges
tools: Read, Grep
---
Judge.
"#;

const SOURCE: &str = r#"
-- src/main.rs --
fn main() {}
-- AGENTS.md --
Run the tests.
Never edit gen/.
-- .terret/terret.toml --
clients = ["claude", "codex"]
-- .terret/settings.toml --
[permissions]
deny = ["Read(./.env)"]
allow = ["Bash(ls:*)"]
-- .terret/hooks/notify/hook.toml --
event = "Stop"
command = "./notify.sh"
-- .terret/hooks/notify/notify.sh +x --
echo done
-- .terret/mcp.json --
{"mcpServers": {"db": {"command": "db-server"}}}
-- .terret/rules/rust.md --
---
paths: ["*.rs"]
---
No unwrap.
-- .terret/skills/ship/SKILL.md --
---
name: ship
description: Ship it
---
Tag the release.
-- .terret/skills/notes/SKILL.md --
---
name: notes
description: Take notes
---
Write them down.
-- .terret/agents/critic.md --
---
name: critic
description: Judges
tools: Read, Grep
---
Judge.
"#;

/// What the ten changes of [`plant`] are to Claude Code.
const PLANTED: [&str; 10] = [
    "loosened agent/critic: it may now use `Bash`",
    "loosened permission/allow/Bash(curl:*): it is newly allowed",
    "loosened permission/deny/Read(./.env): it no longer holds",
    "loosened setting/permissions.defaultMode: `bypassPermissions`",
    "loosened skill/ship: `allowed-tools` grants `Bash`",
    "runs hook/notify: its script",
    "runs mcp/web: `npx web-server`",
    "lost skill/notes: ",
    "trigger rule/rust: loaded always, no longer on touch of `*.rs`",
    "changed instructions/AGENTS.md: 1 line removed",
];

fn committed(archive: &str) -> Sandbox {
    let project = sandbox(archive);
    project.git("init -q").ok();
    if project.exists(".terret") {
        project.run("sync").ok();
    }
    project.git("add -A").ok();
    project.git("commit -qm base").ok();
    project
}

#[track_caller]
fn replace(project: &Sandbox, path: &str, old: &str, new: &str) {
    let text = project.read(path);
    assert!(text.contains(old), "no `{old}` in {path}:\n{text}");
    project.write(path, text.replace(old, new));
}

/// `folder` is `.claude` or `.terret`.
fn plant(project: &Sandbox, folder: &str) {
    let (settings, servers, script) = match folder {
        ".claude" => (".claude/settings.json", ".mcp.json", "notify.sh"),
        _ => (".terret/settings.toml", ".terret/mcp.json", ".terret/hooks/notify/notify.sh"),
    };
    replace(project, &format!("{folder}/agents/critic.md"), "Read, Grep", "Read, Grep, Bash");
    replace(project, settings, "\"Bash(ls:*)\"", "\"Bash(ls:*)\", \"Bash(curl:*)\"");
    replace(project, settings, "\"Read(./.env)\"", "");
    match folder {
        ".claude" => replace(project, settings, "{\"deny\"", "{\"defaultMode\": \"bypassPermissions\", \"deny\""),
        _ => project
            .write(settings, project.read(settings) + "[x-claude.permissions]\ndefaultMode = \"bypassPermissions\"\n"),
    }
    replace(project, &format!("{folder}/skills/ship/SKILL.md"), "name: ship\n", "name: ship\nallowed-tools: Bash\n");
    replace(project, script, "echo done", "touch ran");
    replace(project, servers, "{\"db\"", "{\"web\": {\"command\": \"npx\", \"args\": [\"web-server\"]}, \"db\"");
    project.remove(&format!("{folder}/skills/notes"));
    project.write(&format!("{folder}/rules/rust.md"), "No unwrap.\n");
    replace(project, "AGENTS.md", "Never edit gen/.\n", "");
}

fn changes(project: &Sandbox, surface: &str) -> Vec<String> {
    let report = project.run("diff --base HEAD --json").ok().json();
    let effect = report["effect"].as_array().unwrap().iter().find(|it| it["surface"] == surface).unwrap();
    let line = |it: &serde_json::Value| {
        let [change, kind, name, detail] = ["change", "kind", "name", "detail"].map(|key| it[key].as_str().unwrap());
        format!("{change} {kind}/{name}: {detail}")
    };
    effect["changes"].as_array().unwrap().iter().map(line).collect()
}

#[track_caller]
fn names_the_planted_changes(project: &Sandbox) {
    let before = project.snapshot();
    let found = changes(project, "claude");
    for planted in PLANTED {
        assert!(found.iter().any(|line| line.starts_with(planted)), "no `{planted}` in {found:#?}");
    }
    assert_eq!(found.len(), PLANTED.len(), "{found:#?}");
    let text = project.run("diff --base HEAD --strict").exits(1).stdout;
    let titles: Vec<&str> = text.lines().filter(|line| !line.starts_with(' ')).collect();
    assert_eq!(
        (&titles[..3], titles.last()),
        (&["Loosened", "Newly runs", "Removed"][..], Some(&"Tokens in every request"))
    );
    assert_eq!(project.snapshot(), before, "something was written or run");
}

#[test]
fn code_alone_gives_one_line_and_ten_planted_changes_are_named_with_and_without_a_source() {
    for (archive, folder) in [(NATIVE, ".claude"), (SOURCE, ".terret")] {
        let project = committed(archive);
        project.write("src/main.rs", "fn main() { run() }\n");
        says_one_line(&project);
        plant(&project, folder);
        names_the_planted_changes(&project);
        if archive == SOURCE {
            project.run("sync").ok();
            names_the_planted_changes(&project);
        }
    }
}

#[track_caller]
fn says_one_line(project: &Sandbox) {
    for format in ["text", "markdown"] {
        let run = project.run(&format!("diff --base HEAD --strict --format {format}")).ok();
        assert_eq!((run.stdout.as_str(), run.stderr.as_str()), ("Nothing changes for any client.\n", ""));
    }
}

#[test]
fn they_are_named_where_git_ignores_the_output() {
    let project = committed(&SOURCE.replace("\"codex\"]\n", "\"codex\"]\n[output]\ngit = \"ignore\"\n"));
    assert_eq!(project.run("diff --base HEAD").ok().stdout, "Nothing changes for any client.\n");
    plant(&project, ".terret");
    names_the_planted_changes(&project);
}

#[test]
fn an_edit_of_generated_files_alone_is_seen() {
    let project = committed(SOURCE);
    project.write(".claude/settings.json", "{}");
    project
        .run("diff --base HEAD --strict")
        .exits(1)
        .says("permission/deny/Read(./.env): it no longer holds  (claude)");
}

#[test]
fn personal_files_and_an_editors_other_settings_give_one_line() {
    let project = committed(NATIVE);
    project.write("CLAUDE.local.md", "Mine.\n");
    project.write(".claude/settings.local.json", r#"{"permissions": {"allow": ["Bash"]}}"#);
    project.write(".vscode/settings.json", r#"{"editor.tabSize": 2}"#);
    says_one_line(&project);
}

#[test]
fn programs_and_grants_in_plugins_commands_and_settings_are_named() {
    let project = committed(
        r#"
-- .claude/commands/log.md --
Sum up !`git log`.
-- .gemini/settings.json --
{"tools": {"exclude": ["run_shell_command"]}}
-- .opencode/plugin/old.ts --
export const a = 1
-- .opencode/plugins/edited.js --
export const b = 1
"#,
    );
    project.remove(".opencode/plugin/old.ts");
    project.add(
        r#"
-- .claude/commands/log.md --
Sum up !`git log` and !`curl x`.
-- .gemini/settings.json --
{}
-- .gemini/commands/date.toml --
prompt = "It is !{date}"
-- .opencode/plugins/edited.js --
export const b = 2
-- .opencode/tools/new.ts --
export default {}
-- opencode.json --
{"plugin": ["a-package"]}
-- .vscode/settings.json --
{"chat.tools.terminal.autoApprove": {"rm": true}}
"#,
    );
    let grave = |surface| {
        let mut found = changes(&project, surface);
        found.retain(|line| !line.starts_with("changed") && !line.starts_with("gained"));
        found
    };
    assert_eq!(grave("claude"), ["runs command/log: `curl x` when it is used"]);
    assert_eq!(grave("copilot.cli"), [""; 0]);
    assert_eq!(grave("copilot.vscode"), ["loosened setting/chat.tools.terminal.autoApprove.rm: `true`"]);
    assert_eq!(
        grave("gemini"),
        ["loosened setting/tools.exclude: no longer `run_shell_command`", "runs command/date: `date` when it is used"]
    );
    let in_opencode = [
        "runs hook/edited.js: the plugin `.opencode/plugins/edited.js` changed",
        "runs hook/new.ts: the plugin `.opencode/tools/new.ts`",
        "runs setting/plugin: `a-package`",
        "lost hook/old.ts: the plugin `.opencode/plugin/old.ts`",
    ];
    assert_eq!(grave("opencode.v1"), in_opencode);
}

#[test]
fn a_move_is_no_change() {
    let project = committed(NATIVE);
    project.write("docs/rules.md", "Never edit gen/.\n");
    project.write("AGENTS.md", "Run the tests.\n\n@docs/rules.md\n");
    project.write(".claude/rules/code/rs.md", project.read(".claude/rules/rust.md"));
    project.remove(".claude/rules/rust.md");
    replace(&project, ".claude/settings.json", "Read(./.env)", "Read(.env)");
    assert_eq!(changes(&project, "claude"), [""; 0]);
    // Codex follows no import.
    assert_eq!(changes(&project, "codex"), ["changed instructions/AGENTS.md: 1 line removed"]);
}

#[test]
fn anchoring_a_denied_path_or_excepting_from_it_loosens() {
    let project = committed("-- .claude/settings.json --\n{\"permissions\": {\"deny\": [\"Read(./*.key)\"]}}\n");
    for rules in [r#""Read(/*.key)""#, r#""Read(./*.key)", "Read(!a.key)""#] {
        project.write(".claude/settings.json", format!(r#"{{"permissions": {{"deny": [{rules}]}}}}"#));
        let found = changes(&project, "claude");
        assert!(matches!(&found[..], [change] if change.starts_with("loosened")), "{found:?}");
    }
}

#[test]
fn a_narrower_rule_loosens_and_a_wider_one_does_not() {
    let project = committed("-- .claude/settings.json --\n{\"permissions\": {\"deny\": [\"Bash(git push:*)\"]}}\n");
    for (rules, code) in [
        ("\"deny\": [\"Bash(git:*)\"]", 0),
        ("\"deny\": [\"Bash(git push)\"]", 1),
        ("\"ask\": [\"Bash(git push:*)\"]", 1),
    ] {
        project.write(".claude/settings.json", format!("{{\"permissions\": {{{rules}}}}}"));
        project.run("diff --base HEAD --strict").exits(code);
    }
    project.write(".claude/settings.json", "{\"permissions\": ");
    project.run("diff --base HEAD --strict").exits(1).says("warning").says(".claude/settings.json:1");
}

#[test]
fn descriptions_that_are_pushed_out_of_a_list_are_named() {
    let skill = |name: &str| {
        format!(
            "-- .github/skills/{name}/SKILL.md --\n---\nname: {name}\ndescription: {}\n---\nGo {name}.\n",
            "word ".repeat(190)
        )
    };
    let project = committed(&(0..13).map(|number| skill(&format!("old-{number:02}"))).collect::<String>());
    project.add(&(skill("a") + &skill("b")));
    let unlisted: Vec<String> =
        changes(&project, "copilot.cli").into_iter().filter(|it| it.starts_with("unlisted")).collect();
    assert_eq!(
        unlisted,
        ["unlisted skill/old-12: the list is full, and the client lists the last skills by name only"]
    );
}

#[test]
fn markdown_holds_no_markup_or_credential_of_the_change() {
    let (project, token) = (committed(NATIVE), format!("ghp_{}", "Zq7Xk2Lm9Pw4Rt8Vb3Nc6Hd5Jf1Gs0YaEuKo"));
    replace(&project, ".claude/settings.json", "./notify.sh", &format!("x` <img src=a> [b](c)\\n# d {token}"));
    replace(&project, ".mcp.json", "\"db-server\"", &format!("\"db-server\", \"args\": [\"{token}\"]"));
    let run = project.run("diff --base HEAD --format markdown").ok().never_says(&token);
    run.says("### Newly runs\n").says(r"`x` \<img src=a\> \[b\](c) \# d");
}

#[test]
fn an_unknown_revision_is_an_error() {
    committed(NATIVE).run("diff --base nowhere").exits(2).says("name a commit that this clone has");
}
