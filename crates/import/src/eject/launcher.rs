//! Servers that started through `terret mcp exec`.

use serde_json::Value;
use terret_edit::Document;
use terret_model::{Code, Diagnostic, Format, Piece, Place, RelPath, Result, Server, pieces};
use terret_tree::Tree;

/// Lets a shell fill in the variables where `terret mcp exec` did.
pub(super) fn launch_directly(
    tree: &mut Tree,
    path: &RelPath,
    format: Format,
    key: &[String],
    server: Option<&Server>,
) -> Result<Option<Diagnostic>> {
    let mut document = Document::open(path, format, &tree.read_text(path)?.unwrap_or_default())?;
    let Some(mut entry) = terret_edit::get(document.value(), key).and_then(Value::as_object).cloned() else {
        return Ok(None);
    };
    let Some(program) =
        entry.iter().find(|(_, value)| **value == "terret" || value[0] == "terret").map(|(key, _)| key.clone())
    else {
        return Ok(None);
    };
    let name = key.last().map_or("", String::as_str);
    let Some(server) = server.filter(|server| server.target != "terret") else {
        let warning = Diagnostic::warning(Code::NeedsTerret, format!("the server `{name}` is terret itself"));
        return Ok(Some(warning.file(path).hint("delete the entry if terret is to go")));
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
    document.set(key, &entry.into(), Place::Last)?;
    tree.stage_text(path, document.text())?;
    let note = Diagnostic::note(
        Code::ShellLauncher,
        format!("the server `{name}` now starts through `sh`, which fills in its variables"),
    );
    Ok(Some(note.file(path)))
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
