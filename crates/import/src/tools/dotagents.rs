//! dotagents: `agents.toml`. Skills that it fetches from elsewhere stay its own.

use serde_json::{Value, json};
use terret_model::{Code, Diagnostic, Format, ItemId, Kind, RelPath};

use super::migration::{Incoming, Tool};
use super::reader::{ToolReader, add_hook, words};

pub(super) const TOOL: Tool =
    Tool { name: "dotagents", homes: &["agents.toml", "agents.lock"], banners: &[], adds: |_| false, leftovers: &[] };

/// The folder of a source that lies in the project.
fn local(entry: &Value) -> Option<RelPath> {
    RelPath::new(entry["source"].as_str()?.strip_prefix("path:")?).ok()
}

fn name_of(entry: &Value) -> Option<&str> {
    entry["name"].as_str().filter(|name| !name.trim().is_empty())
}

pub(super) fn read(reader: &mut ToolReader<'_>) {
    if let Some((_, lock)) = reader.config(&["agents.lock"], Format::Toml) {
        let fetched = lock["skills"].as_object().into_iter().flatten().filter(|(_, entry)| local(entry).is_none());
        reader.found.installed_skills.extend(fetched.map(|(name, _)| name.clone()));
    }
    let Some((path, config)) = reader.config(&["agents.toml"], Format::Toml) else { return };
    let list = |key: &str| config[key].as_array().into_iter().flatten();
    let entries = |key: &str| list(key).filter_map(|entry| Some((name_of(entry)?, entry)));
    for key in ["mcp", "skills", "subagents"] {
        for (number, _) in (1..).zip(list(key)).filter(|(_, entry)| name_of(entry).is_none()) {
            let message = format!("entry {number} of `[[{key}]]` has no `name`, so it was not taken");
            let hint = "name it, then run `terret import --from dotagents`";
            reader.report.diagnostics.push(Diagnostic::warning(Code::NotImported, message).file(&path).hint(hint));
        }
    }
    reader.serve(&path, &words(&config["agents"]));
    for (name, entry) in entries("mcp") {
        let mut entry = entry.clone();
        if entry["env"].is_array() {
            entry["env"] = words(&entry["env"])
                .into_iter()
                .map(|variable| (variable.clone(), Value::from(format!("${{{variable}}}"))))
                .collect();
        }
        reader.server(name, &path, &entry, None);
    }
    for (name, entry) in entries("skills") {
        let found = match local(entry) {
            Some(folder) if name == "*" => reader.items(Kind::Skill, &folder, &[]),
            Some(home) => Vec::from_iter(reader.skill(name, &home)),
            None => {
                reader.found.installed_skills.insert(name.to_owned());
                continue;
            }
        };
        if found.is_empty() {
            let note = Diagnostic::note(
                Code::NotImported,
                format!("the skill `{name}` is not where this file says, so it was not taken"),
            );
            reader.report.diagnostics.push(note.file(&path));
        }
        found.into_iter().for_each(|item| reader.add(item));
    }
    for (name, entry) in entries("subagents") {
        let Some(file) = local(entry)
            .map(|folder| folder.join(entry["path"].as_str().map_or(format!("agents/{name}.md"), str::to_owned)))
        else {
            continue;
        };
        let Some(mut page) = reader.page(&file) else { continue };
        entry.get("targets").into_iter().for_each(|targets| page.front.set("clients", reader.clients(&words(targets))));
        reader.add(Incoming { id: ItemId::new(Kind::Agent, name), path: file, page, files: Vec::new() });
    }
    let mut settings = json!({});
    for (event, entry) in list("hooks").filter_map(|entry| Some((entry["event"].as_str()?, entry))) {
        add_hook(
            &mut settings,
            event,
            entry["matcher"].as_str(),
            json!({"type": "command", "command": entry["command"]}),
        );
    }
    reader.found.settings.push((path, settings));
}
