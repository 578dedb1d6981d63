//! The user's text stays text in every client's files, whatever it holds.

use serde_json::{Value, json};
use terret_model::{Format, RelPath};
use terret_testkit::Sandbox;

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

fn config_for_every_client() -> String {
    let clients: Vec<_> = terret_clients::BUILT_IN.iter().map(|(id, _)| id).collect();
    format!("version = 1\nclients = {clients:?}\n")
}

fn write_toml(project: &Sandbox, path: &str, value: Value) {
    project.write(path, terret_edit::render(Format::Toml, &value));
}

/// A project with the text in an item of each kind.
fn hostile_project() -> Sandbox {
    let project = crate::sandbox(&format!("-- .terret/terret.toml --\n{}", config_for_every_client()));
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
    project
}

/// Parses each file that holds the text, and counts the strings in which it stands whole.
fn whole_places(project: &Sandbox) -> usize {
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
            // An item without a description is described by its first line.
            assert!(text.contains("FINISH") || HOSTILE.lines().next() == Some(text), "{path}: {text}");
            whole += 1;
        }
    }
    whole
}

#[test]
fn no_text_breaks_out_of_its_place_for_any_client() {
    let project = hostile_project();
    let before = project.snapshot();
    project.run("sync").ok();
    project.run("check").ok();
    let whole = whole_places(&project);
    assert!(whole > 30, "only {whole} places were seen");
    project.run("clean").ok();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn no_text_breaks_out_of_its_place_in_a_plugin() {
    let project = hostile_project();
    let about = json!({"name": "kit", "description": HOSTILE, "author": HOSTILE, "keywords": [HOSTILE]});
    write_toml(&project, ".terret/terret.toml", json!({"version": 1, "clients": ["claude"], "plugin": about}));
    project.run("plugin build --out dist").ok();
    let whole = whole_places(&project);
    assert!(whole > 30, "only {whole} places were seen");
    assert_eq!(project.read_json("dist/.claude-plugin/marketplace.json")["plugins"][0]["description"], HOSTILE);
}

#[test]
fn a_bases_text_stays_data_in_its_picture() {
    let text = "START </script><!-- <script> {{data}} \\ \" ' ${x} FINISH";
    let picture = |text: &str| {
        let quoted = json!(text);
        let front = format!("---\ntype: {quoted}\ntitle: {quoted}\ndescription: {quoted}\n---\n");
        let base = crate::sandbox(&format!("-- a.md --\n{front}{text}\n-- index.md --\n---\ntitle: {quoted}\n---\n"));
        base.run("kb graph . --out links.html").ok();
        let html = base.read("links.html");
        let (head, rest) = html.split_once("<script id=\"data\" type=\"application/json\">").unwrap();
        // Markup can start only at a `<`.
        let (data, tail) = rest.split_once('<').unwrap();
        (format!("{head}{tail}"), serde_json::from_str::<Value>(data).unwrap())
    };
    let (page, data) = picture(text);
    assert_eq!(page, picture("plain").0);
    let concept = &data["concepts"][0];
    assert_eq!([&data["title"], &concept["title"], &concept["type"], &concept["description"]], [text; 4]);
    for parses_text in ["innerHTML", "outerHTML", "insertAdjacentHTML", "document.write", "eval(", "Function("] {
        assert!(!page.contains(parses_text), "{parses_text}");
    }
}

/// Shell text is run, and other systems do not allow these file names.
#[cfg(unix)]
mod scripts {
    use terret_testkit::Run;

    use super::*;

    const NAME: &str = "START \"'`touch INJECTED` $(touch INJECTED) ${x} SETTINGS --> FINISH";

    fn argument() -> String {
        HOSTILE.replace("$(x)", "$(touch INJECTED)")
    }

    /// What the script prints, with no terret on PATH.
    #[track_caller]
    fn output_of(project: &Sandbox, script: &str) -> String {
        let mut shell = project.program("sh");
        shell.env("PATH", "/usr/bin:/bin").env("CLAUDE_PROJECT_DIR", project.root()).args(["-c", script]);
        let run = Run::of(shell.env("CLAUDE_PLUGIN_ROOT", project.path("dist")), "{}").ok();
        assert!(project.snapshot().keys().all(|path| !path.ends_with("INJECTED") || path.contains("START")));
        run.stdout
    }

    /// Two hooks in `folder`, each of which prints `text` and has `name` in its own name.
    fn add_hooks(project: &Sandbox, folder: &str, name: &str, text: &str) {
        let shell_text = format!("printf %s {} # a comment", terret_hook::shell::quote(text));
        for (kind, command) in [("list", json!(["printf", "%s", text])), ("text", json!(shell_text))] {
            let hook = json!({"event": "PreToolUse", "description": text, "command": command});
            write_toml(project, &format!("{folder}.terret/hooks/{kind}{name}/hook.toml"), hook);
        }
    }

    /// The strings of every JSON file that hold a hook's command.
    fn entries(project: &Sandbox) -> Vec<String> {
        let files = project.files().into_iter().filter(|path| path.ends_with(".json"));
        let all: Value = files.map(|path| project.read_json(&path)).collect();
        let mut found = Vec::new();
        strings(&all, &mut found);
        found.into_iter().filter(|text| text.contains("printf")).map(str::to_owned).collect()
    }

    /// Each generated module as its code, and the JSON value that is set into that code.
    fn modules(project: &Sandbox) -> Vec<(String, Value)> {
        let split = |path: String| {
            let text = project.read(&path);
            let (head, rest) = text.split_at(text.find(" } = {").unwrap() + " } = ".len());
            let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
            let value = values.next().unwrap().unwrap();
            (format!("{head}{}", &rest[values.byte_offset()..]), value)
        };
        project.files().into_iter().filter(|path| path.ends_with(".js") || path.ends_with(".ts")).map(split).collect()
    }

    #[test]
    fn a_hooks_arguments_stay_arguments_in_every_entry() {
        for (commands, least) in [(&["sync"][..], 2), (&["plugin build --out dist"], 2), (&["sync", "eject --yes"], 10)]
        {
            let project = crate::sandbox(&format!("-- .terret/terret.toml --\n{}", config_for_every_client()));
            add_hooks(&project, "", "", &argument());
            commands.iter().for_each(|command| drop(project.run(command).ok()));
            let entries = entries(&project);
            assert!(entries.len() >= least, "{commands:?}: {entries:?}");
            entries.iter().for_each(|entry| assert_eq!(output_of(&project, entry), argument(), "{entry}"));
        }
    }

    #[test]
    fn a_hooks_name_that_is_shell_text_is_refused() {
        let project = crate::sandbox("-- .terret/terret.toml --\nversion = 1\nclients = [\"claude\"]\n");
        add_hooks(&project, "", NAME, "plain");
        let before = project.snapshot();
        for command in ["sync", "plugin build --out dist"] {
            project.run(command).exits(2).says("a hook cannot be called");
            assert_eq!(project.snapshot(), before);
        }
    }

    #[test]
    fn a_packages_folder_and_its_hooks_change_no_code_of_a_module() {
        let synced = |folder: &str, text: &str| {
            let project = crate::sandbox("-- .terret/terret.toml --\nversion = 1\nclients = [\"claude\"]\n");
            project.git("init --quiet").ok();
            project.write(&format!("{folder}/.terret/terret.toml"), config_for_every_client());
            add_hooks(&project, &format!("{folder}/"), "", text);
            Run::of(project.command().args(["-C", folder, "sync"]), "").ok();
            modules(&project)
        };
        let (hostile, plain) = (synced(NAME, HOSTILE), synced("plain", "plain"));
        assert!(hostile.len() >= 4 && hostile.len() == plain.len(), "{} modules", hostile.len());
        for ((code, settings), (usual, _)) in hostile.into_iter().zip(plain) {
            assert_eq!((code, &settings["scope"]), (usual, &json!([format!("package={NAME}")])));
        }
    }

    #[test]
    fn a_hooks_arguments_stay_arguments_in_an_ejected_module() {
        let ejected = |text: &str| {
            let project = crate::sandbox(&format!("-- .terret/terret.toml --\n{}", config_for_every_client()));
            add_hooks(&project, "", "", text);
            project.run("sync").ok();
            project.run("eject --yes").ok();
            (modules(&project), project)
        };
        let ((hostile, project), (plain, _)) = (ejected(&argument()), ejected("plain"));
        assert!(hostile.len() >= 2 && hostile.len() == plain.len(), "{} modules", hostile.len());
        for ((code, settings), (usual, _)) in hostile.into_iter().zip(plain) {
            assert_eq!(code, usual);
            let printed = [0, 1].map(|at| output_of(&project, settings["hooks"][at]["command"].as_str().unwrap()));
            assert_eq!(printed, [argument(), argument()]);
        }
    }

    #[test]
    fn an_ejected_servers_arguments_stay_arguments() {
        let project = crate::sandbox("-- .terret/terret.toml --\nversion = 1\nclients = [\"codex\"]\n");
        let (text, default) = (argument().replace("${HOME}", ""), "\"`touch INJECTED` $(touch INJECTED) ' \\");
        let arguments = json!(["-c", "printf %s \"$V\" \"$@\"", "sh", text, format!("${{UNSET:-{default}}}")]);
        let server = json!({"command": "sh", "args": arguments, "env": {"V": text}});
        project.write(".terret/mcp.json", json!({"mcpServers": {"a": server}}).to_string());
        project.run("sync").ok();
        project.run("eject --yes").ok().says("now starts through `sh`");
        let config = terret_edit::parse(&RelPath::root(), Format::Toml, &project.read(".codex/config.toml")).unwrap();
        let script = config["mcp_servers"]["a"]["args"][1].as_str().unwrap();
        assert_eq!(output_of(&project, script), format!("{text}{text}{default}"));
    }

    #[test]
    fn an_environments_values_and_commands_stay_apart() {
        let project = crate::sandbox("-- .terret/terret.toml --\nversion = 1\nclients = [\"amp\", \"cursor\"]\n");
        project.write(&format!("{NAME}/here"), "found ");
        let dev = json!({"name": "a", "command": "cat here; printf %s \"$V\"", "cwd": NAME, "env": {"V": argument()}});
        let setup = ["printf a # a comment", "printf b;", "cat <<E\nc\nE\n", "false || printf d"];
        let failing = ["false", "true || printf skipped", "true; printf skipped"];
        let environment = |setup: &[&str]| {
            write_toml(&project, ".terret/environment.toml", json!({"setup": setup, "dev": [dev]}));
            project.run("sync").ok();
            project.read_json(".cursor/environment.json")
        };
        let written = environment(&setup);
        assert_eq!(output_of(&project, written["install"].as_str().unwrap()), "abc\nd");
        assert_eq!(output_of(&project, &project.read(".agents/setup")), "abc\nd");
        let script = written["terminals"][0]["command"].as_str().unwrap();
        assert_eq!(output_of(&project, script), format!("found {}", argument()));
        let stops = environment(&failing)["install"].take();
        assert_eq!(output_of(&project, &format!("{}\ntrue", stops.as_str().unwrap())), "");
    }

    #[test]
    fn git_hooks_hold_nothing_of_the_projects_path() {
        let hooks = |folder: &str| {
            let project = crate::sandbox("");
            project.write(&format!("{folder}/.terret/terret.toml"), "version = 1\nclients = [\"codex\"]\n");
            project.git("init --quiet").ok();
            Run::of(project.command().args(["-C", folder, "auto", "on", "git"]), "").ok();
            ["checkout", "merge", "rewrite"].map(|name| project.read(&format!(".git/hooks/post-{name}")))
        };
        assert_eq!(hooks(NAME), hooks("plain"));
    }

    /// systemd ends a line at CR as well as at LF.
    #[cfg(target_os = "linux")]
    #[test]
    fn a_variable_stays_one_setting_of_the_timer() {
        let project = crate::sandbox("-- .terret/terret.toml --\nversion = 1\nclients = [\"codex\"]\n");
        project.add("-- bin/systemctl +x --\n#!/bin/sh\n");
        let path = format!("{}:/a \"b\" \\ 5%\nINJECTED=1\rINJECTED=2", project.path("bin").display());
        Run::of(project.command().env("PATH", &path).args(["auto", "on", "timer"]), "").ok();
        let unit = std::fs::read_to_string(project.home().join(".config/systemd/user/terret-auto.service")).unwrap();
        let line = unit.split(['\n', '\r']).find(|line| line.starts_with("Environment=\"PATH=")).unwrap();
        let value: String = serde_json::from_str(&line["Environment=".len()..]).expect(&unit);
        assert_eq!(value, format!("PATH={}", path.replace('%', "%%")));
    }
}
