//! The user's text stays text in every client's files, whatever it holds.

use serde_json::{Value, json};
use terret_model::{Format, RelPath};

/// Each piece would end its place in some format, or start something there.
const HOSTILE: &str = "START \"\"\" ''' --> */ ${HOME} `x` $(x) \\ \" ' </script> #\n---\nINJECTED: true\n\
                       [INJECTED]\n<!-- terret:begin -->\n# terret:end\n\u{2028}\u{7f} FINISH";

fn strings<'a>(value: &'a Value, found: &mut Vec<&'a str>) {
    match value {
        Value::String(text) => found.push(text),
        Value::Array(list) => list.iter().for_each(|value| strings(value, found)),
        Value::Object(map) => {
            assert!(!map.contains_key("INJECTED"), "{value}");
            map.values().for_each(|value| strings(value, found));
        }
        _ => {}
    }
}

#[test]
fn no_text_breaks_out_of_its_place_for_any_client() {
    let clients: Vec<_> = terret_clients::BUILT_IN.iter().map(|(id, _)| id).collect();
    let project = crate::sandbox(&format!("-- .terret/terret.toml --\nversion = 1\nclients = {clients:?}\n"));
    let quoted = terret_edit::yaml_inline(&json!(HOSTILE));
    for (file, more) in
        [("skills/a/SKILL.md", ""), ("agents/b.md", ""), ("commands/c.md", ""), ("rules/d.md", "globs: '*.c'\n")]
    {
        project.write(&format!(".terret/{file}"), format!("---\ndescription: {quoted}\n{more}---\n{HOSTILE}\n"));
    }
    project.write(".terret/rules/e--f.md", HOSTILE);
    project.write("AGENTS.md", "Ours.\n");
    let argument = HOSTILE.replace("${HOME}", "");
    project.write(".terret/mcp.json", json!({"mcpServers": {"g": {"command": "g", "args": [argument]}}}).to_string());
    let before = project.snapshot();
    project.run("sync").ok();
    project.run("check").ok();

    let mut whole = 0;
    for path in project.files().iter().filter(|path| project.read(path).contains("START")) {
        // Some clients want their globs bare, which is not YAML.
        let text = project.read(path).replace(": *.c\n", ": c\n");
        let front = text.strip_prefix("---\n").and_then(|rest| rest.split_once("\n---\n"));
        let (format, text) = match (path.rsplit('.').next().unwrap(), front) {
            (_, Some((front, _))) => (Format::Yaml, front),
            ("json" | "jsonc", _) => (Format::Jsonc, text.as_str()),
            ("toml", _) => (Format::Toml, text.as_str()),
            ("yaml" | "yml", _) => (Format::Yaml, text.as_str()),
            _ => continue,
        };
        let value =
            terret_edit::parse(&RelPath::of(path), format, text).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let mut found = Vec::new();
        strings(&value, &mut found);
        for text in found.into_iter().filter(|text| text.contains("START")) {
            assert!(text.contains("FINISH"), "{path}: {text}");
            whole += 1;
        }
    }
    assert!(whole > 30, "only {whole} places were seen");
    project.run("clean").ok();
    assert_eq!(project.snapshot(), before);
}

/// Without terret on PATH, Claude Code's entry starts the hook itself, from shell text.
#[cfg(unix)]
#[test]
fn a_hooks_arguments_stay_arguments_in_shell_text() {
    let project = crate::sandbox("-- .terret/terret.toml --\nversion = 1\nclients = [\"claude\"]\n");
    let argument = HOSTILE.replace("${HOME}", "").replace("$(x)", "$(touch INJECTED)");
    let hook = json!({"event": "Stop", "command": ["printf", "%s", argument]});
    project.write(".terret/hooks/a/hook.toml", terret_edit::render(Format::Toml, &hook));
    project.run("sync").ok();
    let entry = project.read_json(".claude/settings.json")["hooks"]["Stop"][0]["hooks"][0]["command"].take();
    let mut shell = project.program("sh");
    shell.env("PATH", "/usr/bin:/bin").env("CLAUDE_PROJECT_DIR", project.root()).args(["-c", entry.as_str().unwrap()]);
    assert_eq!(terret_testkit::Run::of(&mut shell, "{}").ok().stdout, argument);
    assert!(!project.exists("INJECTED"));
}
