//! The script that an entry falls back on where terret is not on `PATH`. It looks where installers put terret, and
//! failing that refuses the calls that hold the words of a restriction. It uses nothing but the shell.

use std::collections::HashSet;

use terret_clients::{Hooks, Permissions};
use terret_model::{RelPath, SOURCE_DIR};

use crate::answer::Answer;
use crate::reply::{Response, respond};
use crate::rule::{PathPattern, Target};
use crate::settings::Permission;
use crate::shell::quote;
use crate::{event, native};

/// In the source folder.
pub const FALLBACK_FOLDER: &str = "without-terret";
const TEMPLATE: &str = include_str!("without_terret.sh");
const REASON: &str = "This call may touch a restriction of this project, and terret, which decides that, is not \
                      installed. Ask the user to install terret (cargo, npm or pipx) and to run `terret setup`.";
/// What may stand before a word in JSON text. The `n` is that of an escaped line break.
const BEFORE: &str = "[!A-Za-mo-z0-9_]";
const AFTER: &str = "[!A-Za-z0-9_.-]";

pub fn path(client: &str) -> RelPath {
    RelPath::of(SOURCE_DIR).join(FALLBACK_FOLDER).join(format!("{client}.sh"))
}

/// `invocation` is the entry's call of the runner.
pub fn script(dialect: &Hooks, client: &str, invocation: &str, restrictions: &[Permission]) -> String {
    let answer = |answer: &Answer| ending(&respond(dialect, client, event::PRE_TOOL, answer, None));
    let refusal = answer(&Answer::deny(REASON));
    let (mut checks, mut seen) = (String::new(), HashSet::new());
    for check in restrictions.iter().filter_map(|permission| check(dialect, permission)) {
        if seen.insert(check.clone()) {
            checks.push_str(&check);
        }
    }
    // With such a refusal the script also starts after terret has answered.
    let answered = if refusal.ends_with("exit 2") { "command -v terret >/dev/null && exit 2\n" } else { "" };
    let values = [
        ("ANSWERED\n", answered.to_owned()),
        ("ARGUMENTS", invocation.trim_start_matches("terret ").to_owned()),
        ("REFUSAL", refusal),
        ("NO_OBJECTION", answer(&Answer::default())),
        ("CHECKS\n", checks),
    ];
    values.iter().fold(TEMPLATE.to_owned(), |text, (name, value)| text.replacen(&format!("@{name}"), value, 1))
}

fn ending(Response { code, stdout, stderr, .. }: &Response) -> String {
    let print =
        |text: &str, to: &str| Some(format!("printf '%s\\n' {}{to}; ", quote(text))).filter(|_| !text.is_empty());
    print(stdout, "").into_iter().chain(print(stderr, " >&2")).chain([format!("exit {code}")]).collect()
}

/// A line that refuses a call with the restriction's words, unless its tool could not touch the restriction.
fn check(dialect: &Hooks, permission: &Permission) -> Option<String> {
    let tools = |names: &[&str]| names.iter().flat_map(|name| tool_patterns(dialect, name)).collect::<Vec<_>>();
    let is_native = |own: &Permissions| own.portable && native::spell(own, permission, false).is_some();
    let asks_itself = permission.asks_about_files() && dialect.permissions.as_ref().is_some_and(is_native);
    let (passed, refused) = match permission.rule.target() {
        Target::Tool("Edit") => (Vec::new(), tools(&["Edit", "Write"])),
        Target::Tool(tool) => (Vec::new(), tools(&[tool])),
        Target::Mcp { server, tool } => {
            let excepted = permission.except.iter().flat_map(|tool| mcp_patterns(dialect, server, tool));
            (excepted.collect(), mcp_patterns(dialect, server, tool))
        }
        Target::Command(pattern) => (tools(&["Edit", "Write"]), command_patterns(dialect, pattern.text())),
        Target::Read(path) if asks_itself => (tools(&["Read", "Edit", "Write"]), path_patterns(&path)),
        Target::Edit(path) if asks_itself => (tools(&["Read", "Grep", "Glob", "Edit", "Write"]), path_patterns(&path)),
        Target::Read(path) => (tools(&["Edit", "Write"]), path_patterns(&path)),
        Target::Edit(path) => (tools(&["Read", "Grep", "Glob"]), path_patterns(&path)),
        Target::Domain(name) | Target::Named { name, .. } => {
            (tools(&["Bash", "Read", "Edit", "Write"]), vec![format!("*{}*", literal(name))])
        }
        Target::Exception(_) | Target::Other => return None,
    };
    let passed = if passed.is_empty() { String::new() } else { format!("{}) ;; ", passed.join(" | ")) };
    (!refused.is_empty()).then(|| format!("case $call in {passed}{}) refuse ;; esac\n", refused.join(" | ")))
}

fn tool_patterns(dialect: &Hooks, tool: &str) -> Vec<String> {
    let natives = dialect.tools.get(tool).into_iter().flatten().map(String::as_str).filter(|name| *name != tool);
    [tool].into_iter().chain(natives).map(|name| value_pattern(&literal(name))).collect()
}

fn mcp_patterns(dialect: &Hooks, server: &str, tool: &str) -> Vec<String> {
    let loose = dialect.loose_mcp_prefix.iter().map(|prefix| format!("{prefix}{{server}}_{{tool}}"));
    let renamed = dialect.mcp.iter().zip(&dialect.server_prefix);
    let renamed = renamed.map(|(form, prefix)| form.replace("{server}", &format!("{prefix}{{server}}")));
    let names = dialect.mcp.iter().cloned().chain(loose).chain(renamed);
    let names = names.map(|form| form.replace("{server}", server).replace("{tool}", tool));
    // Clients replace punctuation, so any character may stand for it.
    names.map(|name| value_pattern(&name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '*', "?"))).collect()
}

/// For a whole string that is the value of a key.
fn value_pattern(pattern: &str) -> String {
    format!("*[:\\ ]\\\"{pattern}\\\"*")
}

/// For the words in their order. Any text may stand between two, unless one is only signs, which JSON is full of.
fn command_patterns(dialect: &Hooks, text: &str) -> Vec<String> {
    let (mut pattern, mut follows_signs) = (String::new(), false);
    for word in text.split(' ').filter(|word| !word.is_empty()) {
        let is_signs = !word.contains(char::is_alphanumeric);
        if !pattern.is_empty() && (is_signs || follows_signs) {
            pattern.push_str("\\ ");
        } else if !pattern.is_empty() || !is_signs {
            pattern.extend(["*", BEFORE]);
        }
        for letter in word.trim_matches(['"', '\'']).chars() {
            match letter {
                _ if letter.is_ascii_alphanumeric() || "_-.:/".contains(letter) => pattern.push(letter),
                _ if letter.is_ascii_punctuation() && !"*\"'\\".contains(letter) => pattern.extend(['\\', letter]),
                _ => pattern.push('*'),
            }
        }
        follows_signs = is_signs;
    }
    // The last word must not be a key of the call, nor the name of its tool.
    let is_tool = dialect.tools.values().flatten().any(|name| name == text);
    let ends = ["[!A-Za-z0-9_./\\\"-]"].into_iter().chain((!is_tool).then_some("\\\"[!:]"));
    ends.map(|end| format!("*{}{end}*", pattern.trim_start_matches('*'))).collect()
}

/// For the most telling name in the path, in each of the forms that braces give it.
fn path_patterns(path: &PathPattern) -> Vec<String> {
    let letters = |name: &&str| name.chars().filter(|letter| letter.is_alphanumeric()).count();
    let name = path.glob.split('/').max_by_key(letters).unwrap_or_default();
    let (head, rest) = name.split_once('{').unwrap_or((name, ""));
    let (choices, tail) = rest.split_once('}').unwrap_or_default();
    choices.split(',').map(|choice| format!("*{BEFORE}{}{AFTER}*", literal(&format!("{head}{choice}{tail}")))).collect()
}

/// A glob as a shell's pattern. JSON may escape what is not plain, so that matches anything, as a class does.
fn literal(glob: &str) -> String {
    let (mut pattern, mut in_class) = (String::new(), false);
    for letter in glob.chars() {
        in_class = (in_class || letter == '[') && letter != ']';
        if !in_class && (letter.is_ascii_alphanumeric() || "_-.:=+@,".contains(letter)) {
            pattern.push(letter);
        } else if !pattern.ends_with('*') {
            pattern.push('*');
        }
    }
    pattern
}
