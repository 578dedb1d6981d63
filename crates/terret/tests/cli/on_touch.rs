//! Glob rules and nested instructions, which join the context when a matching file is first touched.

use serde_json::{Value, json};
use terret_testkit::Sandbox;

use crate::hook_run::send;
use crate::policy::{delivery, fire, problems, synced};
use crate::sandbox;

const MONOREPO: &str = "-- AGENTS.md --\nAt the root.\n-- app/[id]/AGENTS.md --\nIn the app.\n-- app/[id]/a.txt --\n\
    -- app/[id]/db/AGENTS.md --\nIn the database.\n-- app/[id]/db/a.sql --\n-- b.sql --\n-- b.gen.sql --\n-- b.txt --\n\
    -- .terret/rules/sql.md --\n---\nglobs: ['**/*.sql', '!*.gen.sql']\n---\nNo stars.\n";
const TEXTS: [&str; 3] = ["In the app.", "In the database.", "No stars."];

fn monorepo(clients: &str) -> Sandbox {
    let project = sandbox(MONOREPO);
    project.write(".terret/terret.toml", format!("clients = {clients}\n"));
    project
}

/// What Codex's runner answers to a command with that output.
fn after(project: &Sandbox, session: &str, command: &str, output: &str) -> String {
    let payload = json!({"session_id": session, "tool_name": "Bash", "tool_input": {"command": command}, "tool_response": output});
    send(project, "PostToolUse terret-touch --client codex", payload).ok().stdout
}

/// The texts that come with a command, in their order.
fn added(project: &Sandbox, session: &str, command: &str) -> Vec<&'static str> {
    let answer = after(project, session, command, "");
    let mut texts: Vec<_> = TEXTS.into_iter().filter(|text| answer.contains(text)).collect();
    texts.sort_by_key(|text| answer.find(text));
    texts
}

fn start(project: &Sandbox, session: &str, folder: &str, source: &str) {
    let payload = json!({"session_id": session, "cwd": project.path(folder), "source": source});
    send(project, "SessionStart terret-touch --client codex", payload).ok();
}

#[test]
fn each_text_comes_once_with_its_first_file() {
    let project = monorepo("['codex']");
    synced(&project);
    assert!(added(&project, "s", "cat b.txt b.gen.sql missing.sql").is_empty());
    assert_eq!(added(&project, "s", "cat 'app/[id]/db/a.sql'"), TEXTS);
    assert!(added(&project, "s", "cat b.sql 'app/[id]/a.txt'").is_empty());
    assert_eq!(added(&project, "other", "echo >> b.sql"), ["No stars."]);
    start(&project, "s", ".", "compact");
    assert_eq!(added(&project, "s", "cat b.sql"), ["No stars."]);
}

#[test]
fn what_a_client_loads_where_it_starts_is_not_added() {
    let project = monorepo("['codex']");
    synced(&project);
    start(&project, "s", "app/[id]", "startup");
    assert_eq!(added(&project, "s", "cat 'app/[id]/db/a.sql'"), TEXTS[1..]);
}

#[test]
fn text_that_came_one_way_does_not_come_by_the_other() {
    let project = monorepo("['codex']");
    synced(&project);
    let (read, skill) = ("cat .agents/skills/sql/SKILL.md", project.read(".agents/skills/sql/SKILL.md"));
    assert_eq!(after(&project, "skill first", read, &skill), "");
    assert!(added(&project, "skill first", "cat b.sql").is_empty());
    assert_eq!(after(&project, "skill first", read, &skill), "");

    after(&project, "in part", "head -2 .agents/skills/sql/SKILL.md", "---\nname: sql\n");
    assert_eq!(added(&project, "in part", "cat b.sql"), ["No stars."]);
    assert_eq!(after(&project, "in part", &format!("{read} b.txt"), &skill), "", "the other file's text must stay");
    assert!(after(&project, "in part", read, &skill).contains("\"block\""));
    assert_eq!(after(&project, "in part", read, &skill), "", "the model may have lost it");
}

#[test]
#[cfg_attr(windows, ignore = "it needs /bin/sh")]
fn without_terret_there_is_another_way_and_no_error() {
    let project = monorepo("['codex', 'gemini']");
    let report = synced(&project);
    let index = delivery(&report, "rule/folder-instructions", "codex")["paths"][0].as_str().unwrap();
    assert!(project.read(index).contains("`app/[id]/db/AGENTS.md`"));
    assert_eq!(project.read("AGENTS.md"), "At the root.\n");
    let entry = |file: &str, event: &str| project.read_json(file)["hooks"][event][0]["hooks"][0]["command"].clone();
    fire(&project, &entry(".codex/hooks.json", "PostToolUse"), false, &[], json!({})).ok();
    let gemini = entry("app/[id]/.gemini/settings.json", "AfterTool");
    let silent = fire(&project, &gemini, false, &[], json!({})).ok();
    assert_eq!((silent.stdout.as_str(), silent.stderr.as_str()), ("", ""));
    let payload = json!({"session_id": "s", "tool_name": "read_file", "tool_input": {"file_path": "b.sql"}});
    fire(&project, &gemini, true, &[], payload).ok().says("No stars.");
    project.run("eject --yes").ok();
    assert!(!project.exists(".codex/hooks.json") && project.exists(index));
}

#[test]
fn a_client_that_loads_a_text_itself_gets_no_hook() {
    let project = monorepo("['claude', 'copilot', 'cursor']\nshare_native = true");
    synced(&project);
    let is_for_a_hook = |file: &String| ["hooks", "on-touch", "settings"].iter().any(|part| file.contains(part));
    // Claude Code needs one only where it is started in a package.
    assert!(project.files().iter().filter(|file| is_for_a_hook(file)).all(|file| file.contains("app")));
    let project = monorepo("['codex']\noutput.rule_fallback = 'skill'");
    synced(&project);
    assert!(!project.exists(".codex/hooks.json"));
    project.run("explain app/[id]/a.txt").ok().says("if started there");
}

#[test]
fn a_nested_import_is_followed_by_claude_code_alone() {
    let item = "instructions/app/[id]/AGENTS.md";
    let project = monorepo("['claude', 'copilot.cli']");
    let report = synced(&project);
    assert!(project.read("app/[id]/.claude/CLAUDE.md").contains("\n@../AGENTS.md#once\n"));
    assert_eq!(delivery(&report, item, "claude")["paths"], json!(["app/[id]/.claude/CLAUDE.md"]));
    assert_eq!(delivery(&report, item, "copilot.cli")["paths"], json!(["app/[id]/AGENTS.md"]));
    project.run("doctor").never_says("#once");

    for (file, text, wanted) in [
        (".claude/CLAUDE.md", "@../AGENTS.md#once\n", &[][..]),
        (".claude/CLAUDE.md", "@../AGENTS.md\n", &["duplicate"]),
        ("CLAUDE.md", "In the app.\n", &["duplicate"]),
    ] {
        let project = monorepo("['claude', 'copilot.cli']");
        project.write(&format!("app/[id]/{file}"), text);
        let report = synced(&project);
        assert_eq!(problems(&report, item, "copilot.cli"), wanted, "{text}");
        assert_eq!(delivery(&report, item, "claude")["paths"], json!([format!("app/[id]/{file}")]));
    }
}

#[test]
fn another_packages_text_is_added() {
    let project = monorepo("['claude', 'codex', 'opencode']");
    project.write("web/AGENTS.md", "On the web.\n");
    synced(&project);
    let is_added = |start: &str| {
        let input = json!({"filePath": project.path("app/[id]/a.txt")});
        let payload = json!({"sessionID": start, "cwd": project.path(start), "tool": "read", "input": input});
        send(&project, "PostToolUse --client opencode.v2", payload).ok().stdout.contains("In the app.")
    };
    assert_eq!(
        [".", "app", "app/[id]", "app/[id]/db", "web", "web"].map(is_added),
        [false, false, false, false, true, false]
    );
    let report = synced(&project);
    let notes = |surface| delivery(&report, "instructions/web/AGENTS.md", surface)["notes"].to_string();
    for surface in ["claude", "opencode.v1"] {
        assert!(notes(surface).contains("from a hook") && !notes(surface).contains("does not load"), "{surface}");
    }
    project.run("explain web/a.ts").ok().never_says("another package");

    project.write(".terret/terret.toml", "clients = ['claude', 'codex']\noutput.rule_fallback = 'skill'\n");
    synced(&project);
    assert!(!project.exists("web/.claude/settings.json"));
    project.run("explain web/a.ts").ok().says("If started in another package, not all of these in: claude.");
    project.run("explain b.sql").ok().never_says("another package");
}

#[test]
fn claude_code_in_a_package_gets_what_it_does_not_import_or_load() {
    let project = monorepo("['claude']");
    project.write("web/AGENTS.md", "On the web.\n");
    project.write("web/a.txt", "");
    project.git("init -q").ok();
    synced(&project);
    assert!(!project.exists(".claude/settings.json"));
    let hooks = &project.read_json("app/[id]/db/.claude/settings.json")["hooks"];
    assert!(["SessionStart", "PostToolUse"].iter().all(|event| hooks[event].to_string().contains("terret-touch")));

    let texts = |event: &str, payload: Value| {
        let answer = send(&project, &format!("{event} terret-touch --client claude"), payload).ok().stdout;
        let all = ["At the root.", "In the app.", "In the database.", "On the web."];
        all.into_iter().filter(|text| answer.contains(text)).collect::<Vec<_>>()
    };
    let start = |session: &str, folder: &str, source: &str| {
        texts("SessionStart", json!({"session_id": session, "cwd": project.path(folder), "source": source}))
    };
    let read = |file: &str| {
        let input = json!({"file_path": project.path(file)});
        texts("PostToolUse", json!({"session_id": "s", "tool_name": "Read", "tool_input": input}))
    };
    assert_eq!(start("s", "app/[id]/db", "startup"), ["At the root.", "In the app."]);
    assert!(read("app/[id]/db/a.sql").is_empty() && read("b.txt").is_empty());
    assert_eq!(read("web/a.txt"), ["On the web."]);
    assert!(read("web/a.txt").is_empty() && start("s", "app/[id]/db", "resume").is_empty());
    assert_eq!(start("s", "web", "compact"), ["At the root.", "In the app."]);
    assert_eq!(start("t", "web", "startup"), ["At the root."]);

    for answer in ["hasClaudeMdExternalIncludesApproved", "hasClaudeMdExternalIncludesWarningShown"] {
        let root = project.path("web").parent().unwrap().display().to_string().replace('\\', "/");
        std::fs::write(project.home().join(".claude.json"), json!({"projects": {root: {answer: true}}}).to_string())
            .unwrap();
        assert!(start(answer, "web", "startup").is_empty());
    }

    // A worktree shares the answer of its repository.
    for command in ["add -A", "commit -qm start", "worktree add -q linked"] {
        project.git(command).ok();
    }
    let start_there = |session: &str| {
        let (mut hook, folder) = (project.command(), project.path("linked/web"));
        hook.args(["hook", "run", "SessionStart", "terret-touch", "--client", "claude"]).current_dir(&folder);
        let payload = json!({"session_id": session, "cwd": folder, "source": "startup"});
        terret_testkit::Run::of(&mut hook, payload.to_string()).ok()
    };
    start_there("u").never_says("At the root.");
    std::fs::remove_file(project.home().join(".claude.json")).unwrap();
    start_there("v").says("At the root.");
}

#[test]
fn a_plain_import_that_doubles_the_text_has_a_cure() {
    let project = monorepo("['claude', 'copilot.cli']");
    project.write("CLAUDE.md", "@AGENTS.md\n");
    assert!(
        delivery(&synced(&project), "instructions/AGENTS.md", "copilot.cli").to_string().contains("@AGENTS.md#once")
    );
    project.write("CLAUDE.md", "@AGENTS.md#once\n");
    let report = synced(&project);
    assert_eq!(delivery(&report, "instructions/AGENTS.md", "copilot.cli")["paths"], json!(["AGENTS.md"]));
    assert_eq!(delivery(&report, "instructions/AGENTS.md", "claude")["paths"], json!(["CLAUDE.md"]));
}

#[test]
fn a_packages_own_copilot_instructions_are_counted() {
    let project = monorepo("['copilot.cli']");
    project.write("app/[id]/.github/copilot-instructions.md", "In the app.\n");
    assert_eq!(problems(&synced(&project), "instructions/app/[id]/AGENTS.md", "copilot.cli"), ["duplicate"]);
}

#[test]
fn a_packages_own_rules_are_shared_and_can_be_moved() {
    let project = sandbox(
        "-- AGENTS.md --\nAt the root.\n-- web/.claude/rules/all.md --\nOn the web.\n\
        -- web/.claude/rules/ts.md --\n---\npaths: ['src/**/*.ts', '*.css']\n---\nBe strict.\n\
        -- web/.github/instructions/go.instructions.md --\n---\napplyTo: 'web/*.go'\n---\nNo panic.\n\
        -- web/.claude/skills/ship/SKILL.md --\n---\nname: ship\ndescription: Ships it\n---\nShip.\n\
        -- web/src/a.ts --\n-- web/src/a.css --\n-- web/a.go --\n-- src/a.ts --\n-- a.css --\n",
    );
    let come_with_their_files = |stage: &str| {
        for (file, wanted) in [
            ("web/src/a.ts", [true, true, false]),
            ("web/src/a.css", [true, true, false]),
            ("web/a.go", [true, false, true]),
            ("src/a.ts", [false; 3]),
            ("a.css", [false; 3]),
        ] {
            let answer = after(&project, &format!("{stage} {file}"), &format!("cat {file}"), "");
            let came = ["On the web.", "Be strict.", "No panic."].map(|text| answer.contains(text));
            assert_eq!(came, wanted, "{stage}: {file}");
        }
        project.run("check").ok();
    };
    project.run("init --clients claude,codex,copilot.cli --yes").ok().never_says("not shared");
    assert!(project.exists("web/.claude/rules/ts.md"));
    come_with_their_files("as homes");
    project.run("import web/.claude/rules web/.github/instructions --yes").ok().never_says("these rules");
    assert!(!project.exists("web/.claude/rules/ts.md"));
    come_with_their_files("moved");
}

#[test]
fn a_packages_rule_matches_in_a_folder_with_brackets() {
    let project = monorepo("['claude', 'codex']");
    project.write("app/[id]/.claude/rules/ids.md", "Check the id.\n");
    project.run("import app/[id]/.claude/rules --yes").ok();
    assert!(after(&project, "s", "cat 'app/[id]/a.txt'", "").contains("Check the id."));
    assert!(!after(&project, "t", "cat b.txt", "").contains("Check the id."));
}

#[test]
fn init_names_the_instructions_that_only_some_clients_get() {
    let project = sandbox(
        "-- AGENTS.md --\nAt the root.\n-- CLAUDE.md --\n@AGENTS.md\n-- web/AGENTS.md --\nOn the web.\n\
        -- web/.github/copilot-instructions.md --\nAvoid enums.\n",
    );
    let init = project.run("init --clients claude,codex,copilot.cli --yes").ok();
    init.says("web/.github/copilot-instructions.md: only the clients that read").never_says("CLAUDE.md: only the");
}

#[test]
fn a_personal_disable_stops_the_hook() {
    let project = monorepo("['codex']");
    project.write(".terret/local/terret.toml", "disable = ['rule/sql']\n");
    synced(&project);
    assert_eq!(added(&project, "s", "cat 'app/[id]/db/a.sql'"), TEXTS[..2]);
}

#[test]
fn a_negated_glob_is_kept_only_where_it_excludes() {
    let project = monorepo("['claude', 'codex', 'copilot.cli']");
    let report = synced(&project);
    assert!(project.read(".claude/rules/sql.md").contains("!*.gen.sql"));
    assert_eq!(
        delivery(&report, "rule/sql", "copilot.cli")["paths"],
        json!([".github/instructions/sql.instructions.md"])
    );
    let copy = project.read(".github/instructions/sql.instructions.md");
    assert!(!copy.contains('!') && copy.contains("does not apply to files matching `*.gen.sql`"), "{copy}");
    let loaded_by = |file: &str| -> Vec<Value> {
        let applies = project.run(&format!("explain {file} --json")).ok().json()["applies"].clone();
        let by_glob = applies.as_array().unwrap().iter().filter(|it| it["name"] == "sql" && it["how"] == "glob");
        by_glob.map(|it| it["client"].clone()).collect()
    };
    assert_eq!(loaded_by("b.sql"), ["claude", "codex", "copilot"]);
    assert_eq!(loaded_by("b.gen.sql"), ["copilot"]);
    assert!(loaded_by("b.txt").is_empty());
}

#[test]
fn a_home_whose_negated_glob_a_client_inverts_is_reported() {
    let rule = "---\npaths: ['**', '!docs/**']\n---\nNo stars.\n";
    let project = sandbox(&format!("-- .claude/rules/sql.md --\n{rule}-- b.sql --\n"));
    project.run("init --clients claude,codex,copilot.cli").ok();
    assert_eq!(problems(&synced(&project), "rule/sql", "copilot.cli"), ["widened"]);
    assert_eq!(project.read(".claude/rules/sql.md"), rule);
    assert_eq!(added(&project, "s", "cat b.sql"), ["No stars."]);
}

#[test]
fn what_earlier_releases_stored_is_still_added() {
    let project = sandbox(include_str!("../samples/on-touch-1.txt"));
    assert_eq!(added(&project, "s", "cat api/a.sql"), ["In the app.", "No stars."]);
    project.remove(".terret/on-touch");
    let rule = json!({"name": "sql", "clients": ["codex"], "globs": ["*.sql"], "text": "No stars."});
    project.write(".terret/runner.json", json!({"version": 1, "rules": [rule]}).to_string());
    let payload = json!({"session_id": "t", "tool_name": "Bash", "tool_input": {"command": "cat api/a.sql"}});
    send(&project, "PostToolUse --client codex", payload).ok().says("No stars.");
}

#[test]
fn what_a_package_gets_does_not_depend_on_the_packages_beside_or_below_it() {
    let project = crate::sandbox("-- .terret/terret.toml --\nclients = ['claude']\n-- web/AGENTS.md --\nOn the web.\n");
    let output = || {
        synced(&project);
        ["web/.claude/settings.json", ".terret/on-touch/instructions+web+AGENTS.md.json"].map(|it| project.read(it))
    };
    let alone = output();
    project.add("-- api/AGENTS.md --\nIn the API.\n-- web/shop/AGENTS.md --\nIn the shop.\n");
    assert_eq!(output(), alone);
}
