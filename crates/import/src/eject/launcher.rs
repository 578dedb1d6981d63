//! Servers that started through `terret mcp exec`.

use std::collections::HashMap;

use serde_json::Value;
use terret_apply::Entry;
use terret_edit::{Document, Edit};
use terret_model::{Code, Diagnostic, Format, ItemId, Kind, Piece, Place, Result, Server, pieces};
use terret_tree::Tree;

/// Lets a shell fill in the variables where `terret mcp exec` did. `owned` is what the ledger has of one file.
pub(super) fn launch_directly(
    tree: &mut Tree,
    owned: &[&Entry],
    servers: &HashMap<&ItemId, &Server>,
    notes: &mut Vec<Diagnostic>,
) -> Result<()> {
    let is_server = |entry: &&&Entry| entry.item.as_ref().is_some_and(|item| item.kind == Kind::Mcp);
    let Some(Entry { path, format, .. }) = owned.iter().find(is_server) else { return Ok(()) };
    let mut document =
        Document::open(path, format.unwrap_or(Format::Jsonc), &tree.read_text(path)?.unwrap_or_default())?;
    let mut changed = Vec::new();
    for owned in owned.iter().filter(is_server) {
        let Some(key) = owned.thing.key() else { continue };
        let Some(mut entry) = terret_edit::get(document.value(), key).and_then(Value::as_object).cloned() else {
            continue;
        };
        let is_terret = |value: &Value| value == "terret" || value[0] == "terret";
        let Some(program) = entry.iter().find(|(_, value)| is_terret(value)).map(|(key, _)| key.clone()) else {
            continue;
        };
        let name = key.last().map_or("", String::as_str);
        let server = owned.item.as_ref().and_then(|id| servers.get(id));
        let Some(server) = server.filter(|server| server.target != "terret") else {
            let warning = Diagnostic::warning(Code::NeedsTerret, format!("the server `{name}` is terret itself"));
            notes.push(warning.file(path).hint("delete the entry if terret is to go"));
            continue;
        };
        let script = shell_script(server);
        for (key, value) in &mut entry {
            match (*key == program, value.is_array()) {
                (true, true) => *value = ["sh", "-c", &script].into(),
                (true, false) => *value = "sh".into(),
                (false, true) if value[0] == "mcp" && value[1] == "exec" => *value = ["-c", &script].into(),
                (false, _) => {}
            }
        }
        changed.push((key, Value::from(entry)));
        let message = format!("the server `{name}` now starts through `sh`, which fills in its variables");
        notes.push(Diagnostic::note(Code::ShellLauncher, message).file(path));
    }
    document.apply(&Vec::from_iter(changed.iter().map(|(key, value)| Edit::Set { key, value, place: Place::Last })))?;
    if changed.is_empty() { Ok(()) } else { tree.stage_text(path, document.text()) }
}

pub(crate) fn shell_script(server: &Server) -> String {
    let escaped = |text: &str| {
        text.chars().flat_map(|c| "\"\\$`".contains(c).then_some('\\').into_iter().chain([c])).collect::<String>()
    };
    let piece = |piece: Piece<'_>| match piece {
        Piece::Text(text) => escaped(text),
        Piece::Variable { name: "workspaceFolder", .. } => "$PWD\"\"".to_owned(),
        Piece::Variable { name: "workspaceFolderBasename", .. } => "$(basename \"$PWD\")".to_owned(),
        Piece::Variable { name: "userHome", .. } => "$HOME\"\"".to_owned(),
        Piece::Variable { name, default: None } => format!("${{{name}}}"),
        Piece::Variable { name, default: Some(default) } => format!("${{{name}:-{}}}", escaped(default)),
    };
    let word = |text: &str| format!("\"{}\"", pieces(text).into_iter().map(piece).collect::<String>());
    let folder = server.other.get("cwd").and_then(Value::as_str).map(|folder| format!("cd {} && ", word(folder)));
    let values = server.values.iter().map(|(name, value)| word(&format!("{name}={value}")));
    let words: Vec<String> =
        values.chain([&server.target].into_iter().chain(&server.args).map(|text| word(text))).collect();
    format!("{}exec env {}", folder.unwrap_or_default(), words.join(" "))
}
