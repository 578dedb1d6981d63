//! Input beyond a stated limit is refused by name, and input just below it is handled, in little memory.

use std::fs::File;
use std::process::Command;

use serde_json::{Map, Value, json};
use terret_testkit::{Run, Sandbox};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;
const RULE: &str = ".terret/rules/a.md";
const PROJECT: &str = "\
-- .terret/terret.toml --\nclients = ['claude', 'codex', 'cursor']
-- .terret/mcp.json --\n{\"mcpServers\": {\"a\": {\"command\": \"a\"}}}\n";

/// terret, which on Linux the kernel ends at 512 MiB.
fn capped(project: &Sandbox) -> Command {
    if !cfg!(target_os = "linux") {
        return project.command();
    }
    let mut command = project.program("sh");
    command.args(["-c", "ulimit -d 524288 && exec \"$0\" \"$@\"", env!("CARGO_BIN_EXE_terret")]);
    command
}

fn check(project: &Sandbox) -> Run {
    Run::of(capped(project).arg("check"), "")
}

fn project_with(file: &str, text: &str) -> Sandbox {
    let project = crate::sandbox(PROJECT);
    project.write(file, text);
    project
}

fn nested(opening: &str, closing: &str, depth: usize) -> String {
    format!("{}1{}", opening.repeat(depth), closing.repeat(depth))
}

#[test]
fn a_long_text_is_refused() {
    check(&project_with(RULE, &format!("---\ndescription: {}\n---\n", "x".repeat(65 * KIB)))).exits(2).says("64 KiB");
    check(&project_with(RULE, &"word\n".repeat(MIB))).exits(2).says("4 MiB");
}

#[test]
fn aliases_that_multiply_are_refused() {
    let levels = (0..9).map(|n| format!("  a{0}: &a{0} [{1}]\n", n + 1, vec![format!("*a{n}"); 10].join(", ")));
    let rule = format!("---\nmetadata:\n  a0: &a0 [x, x]\n{}---\n", levels.collect::<String>());
    check(&project_with(RULE, &rule)).exits(2).says("too many values");
}

#[test]
fn deep_nesting_is_refused() {
    for (file, text) in [
        (RULE, format!("---\nmetadata: {}\n---\n", nested("[", "]", 10_000))),
        (".terret/mcp.json", nested("{\"a\":", "}", 100_000)),
        (".mcp.json", nested("{\"a\":[", "]}", 100_000)),
        (".codex/config.toml", format!("a = {}\n", nested("[", "]", 100_000))),
        (".codex/config.toml", format!("{}a = 1\n", "a.".repeat(100_000))),
        (&format!(".terret/rules/{}a.md", "d/".repeat(70)), "Text\n".to_owned()),
    ] {
        check(&project_with(file, &text)).exits(2).says("64");
    }
}

#[test]
#[cfg_attr(windows, ignore = "the files would really take 8 GiB each")]
fn a_huge_file_is_refused_unread() {
    for file in [".terret/skills/a/data", ".mcp.json", ".terret/ledger"] {
        let project = project_with(".terret/skills/a/SKILL.md", "---\nname: a\ndescription: A\n---\n");
        File::create(project.path(file)).unwrap().set_len(8192 * MIB as u64).unwrap();
        check(&project).exits(2).says("64 MiB");
    }
}

#[test]
fn too_many_rules_are_refused() {
    let project = crate::sandbox(PROJECT);
    for n in 0..100_001 {
        project.write(&format!(".terret/rules/{}/{n}.md", n / 1000), "");
    }
    check(&project).exits(2).says("100,000");
}

#[test]
fn too_many_servers_are_refused() {
    let servers: Map<String, Value> = (0..100_001).map(|n| (format!("s{n}"), json!({"command": "a"}))).collect();
    check(&project_with(".terret/mcp.json", &json!({"mcpServers": servers}).to_string())).exits(2).says("100,000");
}

#[test]
fn a_long_line_of_unfinished_syntax_is_handled() {
    for scrap in ["{{", "{{terret.", "<!--", "<!-- terret:", "` <!-- terret:end -->`", "@a ", " !`a`", "$ARGUMENTS["] {
        let start = "{{terret.client}} <!-- terret:only claude --><!-- terret:end -->";
        let line = format!("{start}{}", scrap.repeat(256 * KIB / scrap.len()));
        let project = project_with(".terret/commands/a.md", &line);
        project.write("CLAUDE.md", &line);
        check(&project).exits(1);
    }
}

#[test]
fn a_glob_of_many_braces_is_handled() {
    check(&project_with(RULE, &format!("---\nglobs: a{}\n---\nText\n", "{a,b}".repeat(12 * KIB)))).exits(1);
}

#[test]
fn a_huge_or_deep_hook_payload_is_answered() {
    let project = project_with(".terret/settings.toml", "[permissions]\ndeny = ['Bash(git push:*)']\n");
    let deep = format!("{}git push{}", "$(".repeat(100_000), ")".repeat(100_000));
    for (command, reason) in [("x".repeat(65 * MIB), "64 MiB"), (deep, "git push")] {
        let payload = format!(r#"{{"tool_name": "Bash", "tool_input": {{"command": "{command}"}}}}"#);
        let answer = Run::of(capped(&project).args(["hook", "run", "PreToolUse", "--client", "codex"]), payload);
        assert!(matches!(answer.says(reason).code, Some(0 | 2)));
    }
}
