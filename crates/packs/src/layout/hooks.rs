//! A plugin's `hooks.json`, as one portable hook per handler.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};
use terret_hook::{HOOK_FILE, event};
use terret_model::{File, Format, ItemId, Kind, RelPath, Result};

use super::Reader;
use super::plugin::ROOT_VARIABLES;
use crate::files::Files;

const LONGEST_SECONDS: f64 = 86_400.0;

impl Reader<'_> {
    pub(super) fn hooks(&mut self, definitions: &[(RelPath, Value)]) -> Result<()> {
        let mut counts = HashMap::new();
        for (from, definition) in definitions {
            for (event, groups) in definition.get("hooks").unwrap_or(definition).as_object().into_iter().flatten() {
                let plugin = self.plugin.as_ref().map_or("", |plugin| &plugin.name);
                let stem = crate::spec::slug(&format!("{plugin}-{}", words(event)));
                for (group, handler) in groups.as_array().into_iter().flatten().flat_map(handlers) {
                    let count = counts.entry(stem.clone()).and_modify(|count| *count += 1).or_insert(1);
                    let id =
                        ItemId::new(Kind::Hook, if *count == 1 { stem.clone() } else { format!("{stem}-{count}") });
                    if !self.chooses(&id) {
                        continue;
                    }
                    match portable(event, group["matcher"].as_str().unwrap_or_default(), handler, &self.plugin_root()) {
                        Ok(hook) => {
                            let root = RelPath::of("hooks").join(&id.name);
                            let file = File::text(terret_edit::render(Format::Toml, &hook));
                            self.add(id, from, root.clone(), Files::from([(root.join(HOOK_FILE), file)]))?;
                        }
                        Err(reason) => self.warn(from, format!("`{id}` is left out: {reason}")),
                    }
                }
            }
        }
        Ok(())
    }

    /// The hook whose one handler is `definition`, with the scripts beside it in `folder`.
    pub(super) fn hook_in_folder(&mut self, folder: &RelPath, definition: &Value) -> Result<()> {
        let (id, root) = (ItemId::new(Kind::Hook, folder.name()), RelPath::of("hooks").join(folder.name()));
        if !self.chooses(&id) {
            return Ok(());
        }
        let [event, matcher] = ["event", "matcher"].map(|key| definition[key].as_str().unwrap_or_default());
        match portable(event, matcher, definition, &self.plugin_root()) {
            Ok(hook) => {
                let mut files = self.files(folder, &root)?;
                files.insert(root.join(HOOK_FILE), File::text(terret_edit::render(Format::Toml, &hook)));
                self.add(id, folder, root, files)?;
            }
            Err(reason) => self.warn(folder, format!("`{id}` is left out: {reason}")),
        }
        Ok(())
    }
}

/// Each handler with the entry that holds its matcher; a flat entry is both.
fn handlers(group: &Value) -> impl Iterator<Item = (&Value, &Value)> {
    let handlers = group["hooks"].as_array().map_or(std::slice::from_ref(group), Vec::as_slice);
    handlers.iter().map(move |handler| (group, handler))
}

fn portable(event: &str, matcher: &str, handler: &Value, root: &str) -> std::result::Result<Value, String> {
    let event = event::known(event).ok_or("its event is not a portable one")?;
    let command = handler["command"].as_str().or(handler["bash"].as_str()).ok_or("it is not a command")?;
    if let Some(key) = ["if", "args", "shell"].into_iter().find(|key| handler.get(key).is_some()) {
        return Err(format!("a portable hook has no `{key}`"));
    }
    let mut hook = json!({ "event": event });
    if !["", "*", ".*"].contains(&matcher) {
        let unusable = || format!("a portable hook cannot match `{}`", matcher.escape_debug());
        // An event with nothing to match ignores its matcher.
        if let Some(key) = event::has_tool(event).then_some("tools").or(event::subject(event).map(|_| "match")) {
            hook[key] = json!(globs(event, matcher).ok_or_else(unusable)?);
        }
    }
    hook["command"] = json!(with_root(command, root));
    if let Some(seconds) = handler["timeout"].as_f64().or(handler["timeoutSec"].as_f64()) {
        hook["timeout"] = json!(seconds.ceil().clamp(1.0, LONGEST_SECONDS) as u64);
    }
    Ok(hook)
}

/// The names and globs that match what a simple pattern does.
fn globs(event: &str, matcher: &str) -> Option<Vec<String>> {
    let bare = matcher.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    terret_hook::import::filter(event, bare.unwrap_or(matcher))
}

/// The command, after a line that sets the variables by which a plugin finds its files.
fn with_root(command: &str, root: &str) -> String {
    if !command.contains("PLUGIN_ROOT") {
        return command.to_owned();
    }
    let quoted = format!("'{}'", root.replace('\'', r"'\''"));
    let place = if Path::new(root).is_absolute() { quoted } else { format!("\"$CLAUDE_PROJECT_DIR\"/{quoted}") };
    let settings = ROOT_VARIABLES.map(|name| format!("{name}={place}"));
    format!("{}; export {}; {command}", settings.join("; "), ROOT_VARIABLES.join(" "))
}

/// `Pre Tool Use` for `PreToolUse`.
fn words(event: &str) -> String {
    event.chars().flat_map(|c| c.is_uppercase().then_some(' ').into_iter().chain([c])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn simple_patterns_become_globs() {
        assert_eq!(globs("PreToolUse", "^(Edit|Write)$").unwrap(), ["Edit", "Write"]);
        assert_eq!(globs("PreToolUse", "mcp__db__.*").unwrap(), ["mcp__db__*"]);
        assert_eq!(globs("PreToolUse", "Ba[s]h"), None);
    }
}
