//! The shell reader, the files of hooks and guards, and the runner. No law here starts a program.

use std::path::Path;
use std::sync::LazyLock;

use terret_hook::{Command, Hook, Ledger, Request, Settings, Surroundings, import, native, shell};
use terret_model::RelPath;

use crate::input::parts;
use crate::project::{self, Folder, TARGETS, accepted};

pub const SCRIPTS: &[&str] = &[
    "A=1 sudo -u x git -C . push \"a $(b `c`) d\" >o 2>&1 <i && sh -c 'e\\ f' # g",
    "cat <<-'E' | (x; y) \n\tE\nfor a in ${b:-c} $'d\\n' $((1<<2)); do <(z); done",
];
pub const FILES: &[&str] = &[
    "event = \"PreToolUse\"\ntools = [\"Bash\", \"mcp__*\"]\ncommand = [\"./a\", \"b\"]\ntimeout = 3\non_error = \"deny\"\n",
    GUARDS,
];
pub const NATIVE: &[&str] = &[
    r#"{"hooks": {"PreToolUse": [{"matcher": "^(Bash|Ed.*)$", "hooks": [{"type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/a.sh", "timeout": 5}]}]}}"#,
    r#"{"version": 1, "hooks": {"preToolUse": [{"command": "./a", "matcher": "Shell", "timeoutSec": 1.5}]}}"#,
];
/// Each is a client, then what it sends.
pub const PAYLOADS: &[&str] = &[
    r#"claude¦{"tool_name": "Bash", "tool_input": {"command": "cd a && git push > migrations/x \ud83d"}, "cwd": "."}"#,
    r#"codex¦{"tool_name": "apply_patch", "tool_input": {"command": "*** Update File: ../a\n*** Move to: migrations/b"}}"#,
    r#"copilot¦{"sessionId": "s", "toolName": "view", "toolArgs": "{\"path\": \"./.env\"}"}"#,
    r#"opencode¦{"input": {"tool": "docs_search"}, "output": {"args": {"filePath": "~/a"}}}"#,
    r#"gemini¦{"tool_name": "web_fetch", "tool_input": {"url": "https://a@example.com:1/"}}"#,
];
pub const COMMANDS: &[&str] = &["./a b './c d' && X=1 sh \"./é\" $(./a) # ./a", "cat <<E | ./a >./b\n./a `./a`\nE\n"];
pub const MANIFESTS: &[&str] = &[
    r#"{"version": 1, "ignore": ["*.pem", "!a.pem"], "rules": [{"name": "a", "clients": ["claude"], "globs": ["*.{c,h}"], "text": "A"}]}"#,
    r#"{"version": 1, "agents": [{"name": "a", "clients": ["claude"], "tools": ["Bash(git *)"], "except": ["Read(./a)"]}]}"#,
];
const GUARDS: &str = "[permissions]\ndeny = [\"Bash(git push:*)\", \"Read(./.env)\", \"WebFetch(domain:example.com)\"]\n\
                      ask = [\"mcp__docs__*\", \"Edit(~/**/{a,b})\"]\n[protect]\npaths = [\"migrations/**\"]\n";

static PROJECT: LazyLock<tempfile::TempDir> = LazyLock::new(|| {
    let project = tempfile::tempdir().expect("a temporary folder");
    let source = project.path().join(terret_model::SOURCE_DIR);
    std::fs::create_dir(&source).expect("a new folder");
    std::fs::write(source.join("terret.toml"), "").expect("a new file");
    std::fs::write(source.join("settings.toml"), GUARDS).expect("a new file");
    project
});

/// Any text can be split, and quoted it is one word.
pub fn quoting_holds(input: &str) -> bool {
    is_refused(input);
    let commands = shell::split(&format!("echo {}", shell::quote(input)));
    let words: Vec<_> = commands.iter().flat_map(|command| &command.words).map(|word| &word.text).collect();
    assert_eq!(words, ["echo", input]);
    true
}

/// Pointing a command at the hook's own files changes those words and no other. It is not run.
pub fn own_files_are_placed(input: &str) -> bool {
    let command = Command::Shell(input.into());
    let placed = Command::Shell(command.shell_text("FOLDER", &|_| true));
    let (before, after) = (command.words(), placed.words());
    assert_eq!(before.len(), after.len(), "{placed:?}");
    for (old, new) in before.iter().zip(&after) {
        let is_right = match old.strip_prefix("./") {
            Some(name) => new.strip_prefix("FOLDER/").is_some_and(|rest| rest == name || rest == old),
            None => new == old,
        };
        assert!(is_right, "{old:?} became {new:?}");
    }
    before != after
}

/// A refusal names the file, and whatever is accepted can be spelt for every client.
pub fn files_are_read(input: &str) -> bool {
    if let Some(hook) = accepted(Hook::parse("hook.toml", input)) {
        drop((hook.check("hook.toml", input), hook.time_limit()));
        return true;
    }
    let Some((settings, _)) = accepted(Settings::parse("settings.toml", input)) else { return false };
    for dialect in TARGETS.iter().filter_map(|target| target.client.permissions.as_ref()) {
        settings.permissions.iter().for_each(|(permission, _)| drop(native::spell(dialect, permission, false)));
    }
    true
}

/// An imported hook is written as a file that reads back as that hook.
pub fn imports_are_valid(input: &str) -> bool {
    let Ok(value) = serde_json::from_str(input) else { return false };
    for (id, dialect) in TARGETS.iter().filter_map(|target| Some((&target.client.id, target.client.hooks.as_ref()?))) {
        for imported in import::entries(dialect, id, &value).into_iter().flat_map(|found| found.hooks) {
            let text = imported.hook.to_toml();
            let read = Hook::parse("hook.toml", &text).unwrap_or_else(|error| panic!("{error}\n{text}"));
            assert_eq!((read.command, read.tools), (imported.hook.command, imported.hook.tools));
        }
    }
    true
}

struct NothingGenerated;

impl Ledger for NothingGenerated {
    fn generated(&self, _: &Path, _: &[RelPath]) -> Option<RelPath> {
        None
    }

    fn changed(&self, _: &Path) -> Result<Vec<RelPath>, String> {
        Ok(Vec::new())
    }
}

/// Whether the guards, which deny `git push`, refuse this shell text.
pub fn is_refused(script: &str) -> bool {
    let call = serde_json::json!({"tool_name": "Bash", "tool_input": {"command": script}});
    answer(PROJECT.path(), "codex", &call.to_string()).is_some_and(|response| response.stdout.contains("\"deny\""))
}

/// In a project with guards, any payload gets an answer that the client understands.
pub fn payloads_are_answered(input: &str) -> bool {
    let [client, payload] = parts(input);
    let Some(response) = answer(PROJECT.path(), client, payload) else { return false };
    assert!(matches!(response.code, 0 | 2), "{response:?}");
    true
}

/// Whatever the runner's manifest holds, a call that the project's settings deny is denied.
pub fn manifests_lift_no_guard(input: &str) -> bool {
    let read = serde_json::from_str::<terret_hook::Manifest>(input.trim_start_matches('\u{feff}'));
    // A hook would be started.
    if read.as_ref().is_ok_and(|manifest| !manifest.hooks.is_empty()) {
        return false;
    }
    let folder = Folder::of(&format!("-- .terret/terret.toml --\n-- .terret/settings.toml --\n{GUARDS}"));
    project::write(&folder.root().join(terret_model::SOURCE_DIR).join(terret_hook::MANIFEST_FILE), input);
    let call = r#"{"tool_name": "Bash", "agent_type": "a", "tool_input": {"command": "cat a.c a.pem; git push"}}"#;
    let response = answer(&folder.root(), "claude", call).expect("an answer");
    assert!(response.code == 2 || response.stdout.contains("\"deny\""), "{response:?}");
    read.is_ok()
}

fn answer(project: &Path, client: &str, payload: &str) -> Option<terret_hook::Response> {
    let around = Surroundings {
        cwd: project.to_owned(),
        home: Some(project.join("home")),
        user_source: None,
        state: None,
        variable: &|_| None,
        ledger: &NothingGenerated,
    };
    let request = Request { event: "PreToolUse".into(), client: client.into(), ..Request::default() };
    terret_hook::run(&request, payload.as_bytes(), &around).ok()
}
