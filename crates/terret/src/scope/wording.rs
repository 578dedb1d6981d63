//! Reports at user scope. Everything below the command line calls the user's source `.terret/` and names commands
//! without `--user`; people need the real paths, and commands that they can paste.

use std::collections::HashSet;

use serde_json::Value;
use terret_model::{Diagnostic, Failure, RelPath, SOURCE_DIR};
use terret_tree::Tree;

use crate::outcome::Outcome;

/// The commands that take `--user`.
pub const USER_COMMANDS: &[&str] = &[
    "init",
    "import",
    "adopt",
    "sync",
    "check",
    "diff",
    "new",
    "undo",
    "clean",
    "add",
    "update",
    "remove",
    "trust",
    "auto",
    "bind",
    "unbind",
    "workspace",
    "status",
    "doctor",
    "explain",
    "compare",
    "cost",
    "usage",
    "hook",
    "mcp",
];
/// The fields of the JSON output that hold paths.
const PATH_FIELDS: [&str; 2] = ["path", "paths"];

impl Outcome {
    pub fn at_user_scope(mut self, home: &Tree, command: &str) -> Self {
        // These speak of folders too, and word each part themselves.
        if command.contains("bind") || command.starts_with("workspace") {
            return self;
        }
        let mut known = HashSet::new();
        self.data.iter_mut().for_each(|(field, value)| respell_data(home, field, value, &mut known));
        // A patch quotes the user's text.
        if !matches!(command, "diff" | "trust") {
            self.text = respell(home, &self.text, &known);
        }
        self.diagnostics = for_user(home, Failure(self.diagnostics)).0;
        self.told = for_user(home, Failure(self.told)).0;
        self
    }
}

/// Findings about the user scope, as people can act on them.
pub fn for_user(home: &Tree, findings: Failure) -> Failure {
    Failure(findings.0.into_iter().map(|found| reworded(home, found)).collect())
}

fn reworded(home: &Tree, found: Diagnostic) -> Diagnostic {
    let file = found.file.map(|file| shown(home, &file));
    let [message, hint] = [Some(found.message), found.hint].map(|text| Some(respell(home, &text?, &HashSet::new())));
    Diagnostic { file, message: message.unwrap_or_default(), hint, ..found }
}

fn shown(home: &Tree, path: &str) -> String {
    let inside = RelPath::new(path).ok().filter(|_| !path.starts_with('~') && !crate::packs::is_blamed(path));
    let end = if path.ends_with('/') { "/" } else { "" };
    inside.map_or_else(|| path.to_owned(), |inside| home.shown(&inside) + end)
}

fn respell_data(home: &Tree, field: &str, value: &mut Value, known: &mut HashSet<String>) {
    match value {
        Value::String(path) if PATH_FIELDS.contains(&field) => {
            known.insert(std::mem::replace(path, shown(home, path)));
        }
        Value::Array(list) => list.iter_mut().for_each(|value| respell_data(home, field, value, known)),
        Value::Object(map) => map.iter_mut().for_each(|(field, value)| respell_data(home, field, value, known)),
        _ => {}
    }
}

/// `known` are further words that are paths.
fn respell(home: &Tree, text: &str, known: &HashSet<String>) -> String {
    let is_gap = |c: char| c.is_whitespace() || c == '`';
    let word = |piece: &str| {
        let word = piece.trim_end_matches(is_gap).trim_end_matches(',');
        let is_path = known.contains(word) || word.strip_prefix(SOURCE_DIR).is_some_and(|rest| rest.starts_with('/'));
        if is_path || word.starts_with("@/") { shown(home, word) + &piece[word.len()..] } else { piece.to_owned() }
    };
    let flagged = |quoted: &str| {
        let command = quoted.strip_prefix("terret ").and_then(|rest| rest.split([' ', '`']).next());
        let lacks_flag = command.is_some_and(|it| USER_COMMANDS.contains(&it)) && !quoted.contains(" --user");
        // A binding is to a folder unless it says otherwise, so advice about one stands as it is.
        if lacks_flag && !quoted.contains("bind") { quoted.replacen('`', " --user`", 1) } else { quoted.to_owned() }
    };
    text.split_inclusive(is_gap).map(word).collect::<String>().split_inclusive('`').map(flagged).collect()
}
