//! `status`, `explain`, `compare`, `cost`, `doctor`, `usage`, and what `check` adds for them.

use serde_json::{Value, json};
use terret_testkit::{Run, Sandbox, unpack};

use crate::sandbox;

const PROJECT: &str = r#"-- AGENTS.md --
Run the whole test suite before every commit.
-- .terret/terret.toml --
clients = ["claude", "codex"]
-- .terret/rules/typescript.md --
---
globs: src/**/*.ts
---
Never use any.
-- .terret/skills/deploy/SKILL.md --
---
name: deploy
description: Ships a release
---
Follow references/steps.md.
-- .terret/skills/deploy/references/steps.md --
Tag it.
-- .terret/agents/reviewer.md --
---
description: Reviews changes
tools: Read
color: blue
---
Review.
-- .terret/mcp.json --
{"mcpServers": {
  "docs": {"url": "https://example.org/mcp"}
}}
-- src/a.ts --
"#;

/// Kept by hand, with the text that Copilot gets twice.
const UNMANAGED: &str = "-- AGENTS.md --\nRun the whole test suite before every commit.\n-- CLAUDE.md --\n@AGENTS.md\n\
    -- .github/skills/a/SKILL.md --\n---\nname: a\ndescription: Use when: asked\n---\nDo it.\n";

fn synced() -> Sandbox {
    let project = sandbox(PROJECT);
    project.run("sync").ok();
    project
}

/// With no client on PATH, whatever this machine has.
fn alone(project: &Sandbox, arguments: &str) -> Run {
    Run::of(project.command().env("PATH", "").args(arguments.split_whitespace()), "")
}

fn find<'a>(list: &'a Value, key: &str, value: &str) -> &'a Value {
    list.as_array().unwrap().iter().find(|entry| entry[key] == value).unwrap_or_else(|| panic!("no {value} in {list}"))
}

#[test]
fn status_is_what_terret_says_without_a_command_or_a_terminal() {
    let expected = "\
my project · 2 clients · in sync

         instr  rules  skills  agents  mcp
○ claude     1      1       1       1    1
○ codex      1      1~      1       1!   1*
○ not on this machine   ! has a problem   * inactive   ~ as another kind

problems  1 widened, 1 with a lost field
inactive  codex: start Codex in this project and trust the folder
";
    let said = alone(&synced(), "").ok().says("\nwidened  ").says("\nlost  ").stdout;
    assert!(said.starts_with(expected), "{said}");
}

#[test]
fn status_tells_drift_from_a_conflict_and_writes_nothing() {
    let project = synced();
    project.remove(".mcp.json");
    project.write(".claude/rules/typescript.md", "mine\n");
    let before = project.snapshot();
    let report = project.run("status").ok().says("edited by hand").says("1 file to write");
    assert_eq!(project.snapshot(), before, "{}", report.stdout);
    let report = project.run("status --json").ok().json();
    assert_eq!(report["changes"], json!([{"path": ".mcp.json", "action": "create"}]));
    assert_eq!(report["conflicts"][0]["path"], ".claude/rules/typescript.md");
}

#[test]
fn recorded_trust_makes_a_delivery_active() {
    let project = synced();
    let inactive =
        || find(&project.run("status --json").json()["clients"], "client", "codex")["kinds"]["mcp"]["inactive"].clone();
    assert_eq!(inactive(), 1);
    project.run("check").says("1 pending approval");
    let record =
        format!("-- .codex/config.toml --\n[projects.'{}']\ntrust_level = 'trusted'\n", project.root().display());
    unpack(&project.home(), &record);
    assert_eq!(inactive(), 0);
    project.run("check").never_says("pending approval");
}

#[test]
fn explain_goes_from_an_item_to_each_file_with_what_was_lost() {
    let project = synced();
    for subject in ["agent/reviewer", "reviewer", ".terret/agents/reviewer.md"] {
        project.run(&format!("explain {subject}")).ok().says(".codex/agents/reviewer.toml").says("`color`").says("why");
    }
    let report = project.run("explain rule/typescript --json").ok().json();
    assert!(find(&report["deliveries"], "client", "codex")["reason"].as_str().unwrap().contains("skill"));
    project.run("explain rules/typscript").exits(2).says("did you mean `rule/typescript`?");
}

#[test]
fn explain_goes_from_a_generated_file_or_key_to_its_source() {
    let project = synced();
    let origin = |subject: &str| project.run(&format!("explain {subject} --json")).ok().json()["origins"][0].clone();
    assert_eq!(
        origin(".claude/skills/deploy/references/steps.md")["source"],
        ".terret/skills/deploy/references/steps.md"
    );
    let key = origin(".codex/config.toml mcp_servers.docs.url");
    assert_eq!((&key["source"], &key["line"]), (&json!(".terret/mcp.json"), &json!(2)));
    project.run("explain .mcp.json mcpServers.mine").exits(2).says("writes no key");
}

#[test]
fn explain_says_what_applies_to_a_code_file_in_each_client() {
    let project = synced();
    let expected = "\
What applies to src/a.ts

AGENTS.md        always        all
rule/typescript  by its globs  all
";
    assert_eq!(project.run("-C src explain a.ts").ok().stdout, expected);
    project.write(".terret/terret.toml", "clients = ['claude', 'codex']\n[output]\nrule_fallback = 'skill'\n");
    project.run("sync").ok();
    let expected = expected.replace("globs  all", "globs  claude\n                 if picked     codex");
    assert_eq!(project.run("-C src explain a.ts").ok().stdout, expected);
    project.run("explain src/not-yet.go").ok().says("The globs of 1 rule do not match");
}

#[test]
fn compare_plans_for_a_client_that_is_not_served_yet() {
    let project = synced();
    let before = project.snapshot();
    project.run("compare claude gemini").ok().says("rule/typescript").says("with gemini among");
    assert_eq!(project.snapshot(), before);
    let change = |pair: &str| {
        find(&project.run(&format!("compare {pair} --json")).ok().json()["differences"], "name", "typescript")["change"]
            .clone()
    };
    assert_eq!([change("claude codex"), change("codex claude")], ["worse", "better"]);
    project.run("compare claude claude").exits(2);
    project.run("compare claude codx").exits(2).says("did you mean `codex`?");
}

#[test]
fn the_budget_counts_the_users_own_files_too() {
    let project = synced();
    project.write(".terret/terret.toml", "clients = ['claude', 'codex']\n[budget]\nalways_on_tokens = 200\n");
    project.run("check").ok();
    project.write(".claude/rules/mine.md", "Be brief. ".repeat(100));
    project.run("check").exits(1).says("terret.toml:3").says("claude ~3").never_says("codex ~");
    project.run("cost").exits(1).says("give rule/mine globs");
}

#[test]
fn check_annotates_from_the_top_of_the_repository() {
    let project = sandbox(&PROJECT.replace("-- .", "-- a,b/.").replace("-- AGENTS", "-- a,b/AGENTS"));
    project.git("init").ok();
    let run = project.run("-C a,b check --strict --format github").exits(1);
    let run =
        run.says("::error file=a%2Cb/.mcp.json,line=1,title=terret drift::.mcp.json is missing%0Arun `terret sync`");
    run.says("::error file=a%2Cb/.terret/agents/reviewer.md,line=1,title=terret widened::");
}

#[test]
fn a_repository_without_a_source_is_shown_as_its_files_lie() {
    let project = sandbox(UNMANAGED);
    alone(&project, "status").ok().says("not set up").says("0/1!").says("terret init");
    let cost = alone(&project, "cost --json").ok().json();
    let twice = |surface: &str| find(&cost["clients"], "surface", surface)["duplicated"].as_u64().unwrap();
    assert_eq!((twice("claude"), twice("copilot.cli")), (0, 10));
    alone(&project, "explain skill/a").ok().says("the client skips the file");
    assert!(!project.exists(".terret"));
    project.write(".mcp.json", "{\n");
    alone(&project, "cost").ok().says("warning: .mcp.json:");
}

#[test]
fn doctor_fixes_what_is_safe_and_undo_takes_that_back() {
    let project = sandbox(UNMANAGED);
    let before = project.snapshot();
    let report = alone(&project, "doctor --json").exits(1).json();
    assert_eq!(find(&report["diagnostics"], "code", "duplicate")["file"], "CLAUDE.md");
    assert_eq!(find(&report["findings"], "code", "skipped-file")["fixable"], true);
    alone(&project, "doctor --fix --dry-run").says("Would update 1 file");
    assert_eq!(project.snapshot(), before);
    alone(&project, "doctor --fix").exits(1).never_says("not valid YAML");
    assert!(project.read(".github/skills/a/SKILL.md").contains("description: \"Use when: asked\"\n"));
    project.run("undo").ok();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn doctor_finds_nothing_in_the_example_and_a_broken_source_is_a_finding() {
    let project = sandbox("");
    project.run("init --example").ok();
    let binaries = std::path::Path::new(env!("CARGO_BIN_EXE_terret")).parent().unwrap();
    Run::of(project.command().env("PATH", binaries).arg("doctor"), "").ok().says("Nothing is wrong.");
    project.write(".terret/rules/bad.md", "---\nglobs: [a\n---\n");
    alone(&project, "doctor").exits(1).says(".terret/rules/bad.md:2");
}

#[test]
fn doctor_names_a_problem_of_the_plan_once_and_not_at_all_when_it_is_accepted() {
    let project = sandbox(UNMANAGED);
    project.remove(".github");
    project.write(".terret/terret.toml", "clients = ['copilot.cli']\n");
    project.run("sync").ok();
    alone(&project, "doctor").exits(1).says("duplicate: instructions/AGENTS.md").says("1 warning\n");
    project.write(".terret/terret.toml", "clients = ['copilot.cli']\n[accept]\n'duplicate:*' = 'it is short'\n");
    alone(&project, "doctor").ok();
}

#[test]
fn the_user_scope_is_shown_with_or_without_a_source() {
    let project = sandbox("");
    unpack(&project.home(), "-- .claude/CLAUDE.md --\nBe\u{200b} kind.\n");
    alone(&project, "doctor --user").exits(1).says("~/.claude/CLAUDE.md:1");
    alone(&project, "cost --user").ok().says(".claude/CLAUDE.md");
    let source = "-- .config/terret/terret.toml --\nclients = ['claude']\n-- .config/terret/agents/a.md --\nReview.\n";
    unpack(&project.home(), source);
    alone(&project, "status --user").ok().says("user scope").says("out of date");
    alone(&project, "explain --user agent/a").ok().says("~/.claude/agents/a.md");
    alone(&project, "compare --user claude codex").ok().says("From Claude Code to Codex");
    alone(&project, "-C ../home status").exits(2).says("--user");
}

#[test]
fn usage_follows_the_clients_home_variable_and_names_what_was_never_used() {
    let project = synced();
    let call = json!({"type": "tool_use", "id": "1", "name": "Skill", "input": {"skill": "deploy"}});
    let row = json!({"type": "assistant", "cwd": project.root(), "timestamp": "2020-01-02T03:04:05Z", "message": {"content": [call]}});
    unpack(&project.home(), &format!("-- work/projects/p/a.jsonl --\n{row}\n"));
    let usage = |more: &str| {
        Run::of(project.command().env("CLAUDE_CONFIG_DIR", project.home().join("work")).args(more.split(' ')), "").ok()
    };
    usage("usage").says("2020-01-02").says("Never used").says("agent/reviewer");
    assert_eq!(find(&usage("usage --json").json()["items"], "name", "deploy")["clients"], json!({"claude": 1}));
    usage("usage --days 7").never_says("2020");
    project.run("usage").ok().says("nothing is known about use").never_says("Never used");
    unpack(&project.home(), "-- work/projects/p/a.jsonl --\n{\"kind\": \"new\"}\n");
    usage("usage").says("1 not understood").says("a.jsonl:1").never_says("Never used");
    unpack(&project.home(), "-- .config/terret/clients/claude.toml --\n[transcripts]\nopenings = [{ kind = 'new' }]\n");
    usage("usage").never_says("not understood");
}

#[test]
#[cfg_attr(windows, ignore = "it needs a file name that Windows forbids")]
fn every_page_fits_80_columns_and_passes_on_no_control_character() {
    let name = format!("{}\u{1b}]0;x\u{7}", "非常に長い名前".repeat(8));
    let project = sandbox(UNMANAGED);
    project.write(&format!(".claude/rules/{name}.md"), "Be\u{200b} brief. ".repeat(200));
    for command in ["status", "cost", "doctor", "explain src/a.ts", "compare claude codex", "usage"] {
        let page = alone(&project, command).stdout;
        let columns = |line: &str| line.chars().map(|letter| 1 + usize::from(letter > '\u{3000}')).sum::<usize>();
        assert!(!page.is_empty() && page.lines().all(|line| columns(line) <= 80), "{page}");
        assert!(!page.contains(['\u{1b}', '\u{7}']), "{page:?}");
    }
}

#[test]
fn doctor_accepts_a_subagent_whose_suffix_is_not_its_syntax() {
    let project = sandbox("-- .terret/terret.toml --\nclients = ['cline']\n");
    project.run("new agent critic").ok();
    project.run("sync").ok();
    assert!(project.read(".cline/agents/critic.yml").starts_with("---"));
    project.run("doctor").ok().never_says("critic.yml");
}

#[test]
fn a_clients_own_hook_stays_native_beside_a_borrowed_one_of_its_name() {
    let project = sandbox(
        r#"-- .cursor/hooks.json --
{"version": 1, "hooks": {"sessionStart": [{"command": "./greet.sh cursor"}]}}
-- .claude/settings.json --
{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "./greet.sh claude"}]}]}}
"#,
    );
    let report = project.run("status --json").ok().json();
    let hook = report["deliveries"].as_array().unwrap().iter().find(|it| it["surface"] == "cursor").unwrap();
    assert_eq!(hook["paths"], json!([".cursor/hooks.json", ".claude/settings.json"]));
    assert_eq!(hook["form"], "native");
}
