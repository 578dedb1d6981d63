//! rulesync: `rulesync.jsonc` and `.rulesync/`.

use serde_json::{Value, json};
use terret_dialects::frontmatter;
use terret_model::{Code, Diagnostic, Format, Kind, RelPath};

use super::migration::{Incoming, Tool};
use super::reader::{PORTABLE, ToolReader, add_hook, push, words};
use crate::documents::add_native_keys;

pub(super) const TOOL: Tool = Tool {
    name: "rulesync",
    homes: &[".rulesync", "rulesync.jsonc", "rulesync.json", ".rulesyncignore"],
    banners: &["# Workflow: ", "// turbo"],
    adds: is_index,
    leftovers: &[
        ".codex/memories",
        ".opencode/memories",
        ".gemini/memories",
        ".claude/memories",
        ".agents/memories",
        ".opencode/plugins",
    ],
};

/// The list of further rules that it puts at the top of a root file.
fn is_index(line: &str) -> bool {
    let starts = ["Please also reference the following ", "  - path: @", "    description: ", "    applyTo["];
    starts.iter().any(|start| line.starts_with(start))
        || (line.starts_with("rules[") && line.ends_with("]:"))
        || (line.starts_with("@.") && line.contains("/memories/"))
}

pub(super) fn read(reader: &mut ToolReader<'_>) {
    let home = RelPath::of(".rulesync");
    if let Some((path, config)) = reader.config(&["rulesync.jsonc", "rulesync.json"], Format::Jsonc) {
        reader.serve(&path, &words(&config["targets"]));
    }
    let curated = reader.tree.list(&home.join("skills/.curated")).unwrap_or_default();
    reader.found.installed_skills.extend(curated.into_iter().map(|(name, _)| name));
    for (kind, folder) in
        [(Kind::Rule, "rules"), (Kind::Command, "commands"), (Kind::Agent, "subagents"), (Kind::Skill, "skills")]
    {
        for item in reader.items(kind, &home.join(folder), &[".md"]) {
            document(reader, item);
        }
    }
    for item in reader.items(Kind::Rule, &home.join("checks"), &[".md"]) {
        reader.add_text(&item.path, &format!("reviews/{}.md", item.id.name.replace('/', "-")), &item.page.body);
    }
    if let Some((path, file)) =
        reader.config(&[".rulesync/mcp.jsonc", ".rulesync/mcp.json", ".rulesync/.mcp.json"], Format::Jsonc)
    {
        reader.servers(&path, &file["mcpServers"], None);
        for (target, own) in file.as_object().into_iter().flatten() {
            reader.client(target).into_iter().for_each(|id| reader.servers(&path, &own["mcpServers"], Some(&id)));
        }
    }
    if let Some((path, file)) = reader.config(&[".rulesync/hooks.jsonc", ".rulesync/hooks.json"], Format::Jsonc) {
        reader.found.settings.push((path, hooks(&file["hooks"])));
    }
    if let Some((path, file)) =
        reader.config(&[".rulesync/permissions.jsonc", ".rulesync/permissions.json"], Format::Jsonc)
    {
        let (settings, unread) = permissions(&file["permission"]);
        for rule in unread {
            let message = format!("`{rule}` is set to none of `allow`, `ask` and `deny`, so it was not taken");
            let hint = "correct it, then run `terret import --from rulesync`";
            reader.report.diagnostics.push(Diagnostic::warning(Code::NotImported, message).file(&path).hint(hint));
        }
        reader.found.settings.push((path, settings));
    }
    for path in [home.join(".aiignore"), RelPath::of(".rulesyncignore")] {
        reader.text(&path).into_iter().for_each(|text| reader.add_text(&path, "ignore", &text));
    }
}

fn document(reader: &mut ToolReader<'_>, mut item: Incoming) {
    let front = &mut item.page.front;
    reader.audience(front, "targets", "clients");
    let [root, personal] = ["root", "localRoot"].map(|key| front.take(key).is_some_and(|field| field.value == true));
    if personal {
        return reader.report.left(&item.path, "it is personal");
    }
    if root && front.get("clients").is_none() {
        return reader.found.instructions.push((RelPath::root(), item.path, item.page.body));
    }
    let folder = front
        .take("agentsmd")
        .and_then(|field| Some(field.value["subprojectPath"].as_str()?.trim_matches('/').to_owned()));
    if let Some(folder) = folder.filter(|_| front.list("globs").is_none_or(|globs| globs.is_empty())) {
        front.set("globs", vec![format!("{folder}/**")]);
    }
    reader.native_keys(&item.path, front, "");
    if item.id.kind == Kind::Rule {
        // Its blocks repeat the trigger in each client's terms, which terret works out itself.
        front.0.retain(|field| !field.key.starts_with("x-"));
    } else if let Some(own) = front.take(&format!("x-{PORTABLE}")) {
        // It has restrictions only inside a client's block. They should hold everywhere.
        let mut keys = frontmatter::nested(&item.path, &own).unwrap_or_default();
        for key in ["tools", "disallowedTools", "argument-hint", "disable-model-invocation"] {
            keys.take(key).into_iter().for_each(|field| front.put(field));
        }
        match keys.take("model") {
            Some(field) if field.value == "inherit" => front.put(field),
            Some(field) => front.set("model", json!({ PORTABLE: field.value })),
            None => {}
        }
        add_native_keys(front, PORTABLE, &keys);
    }
    reader.add(item);
}

fn hooks(events: &Value) -> Value {
    let mut settings = json!({});
    for (event, handlers) in events.as_object().into_iter().flatten() {
        let capital =
            event.chars().take(1).flat_map(char::to_uppercase).chain(event.chars().skip(1)).collect::<String>();
        let event = if event == "beforeSubmitPrompt" { "UserPromptSubmit" } else { &capital };
        for mut handler in handlers.as_array().into_iter().flatten().filter_map(Value::as_object).cloned() {
            let matcher = handler.shift_remove("matcher");
            handler.entry("type").or_insert("command".into());
            add_hook(&mut settings, event, matcher.as_ref().and_then(Value::as_str), handler.into());
        }
    }
    settings
}

/// With the rules whose decision cannot be read.
fn permissions(categories: &Value) -> (Value, Vec<String>) {
    const TOOLS: [&str; 10] =
        ["Bash", "Read", "Edit", "Write", "WebFetch", "WebSearch", "Grep", "Glob", "NotebookEdit", "Agent"];
    let (mut settings, mut unread) = (json!({}), Vec::new());
    for (category, patterns) in categories.as_object().into_iter().flatten() {
        let tool = TOOLS.into_iter().find(|tool| tool.eq_ignore_ascii_case(category)).unwrap_or(category);
        let whole = (!patterns.is_object()).then_some(("*", patterns));
        let each = patterns.as_object().into_iter().flatten().map(|(pattern, word)| (pattern.as_str(), word));
        for (pattern, word) in each.chain(whole) {
            let rule = if pattern == "*" { tool.to_owned() } else { format!("{tool}({pattern})") };
            match word.as_str() {
                Some(decision @ ("allow" | "ask" | "deny")) => {
                    push(&mut settings["permissions"][decision], rule.into())
                }
                _ => unread.push(rule),
            }
        }
    }
    (settings, unread)
}
