//! A client's payload, turned into Claude Code's.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use terret_clients::{Hooks, Payload};
use terret_model::text::{strings, wildcard};

use crate::arguments::{Found, decode};
use crate::paths::absolute;
use crate::template::get;
use crate::{event, patch, rule};

const UNNAMED_SERVER: &str = "mcp__unknown__";
/// A client that shortens a server's name keeps at least this much of it.
const SHORTEST_CUT: usize = 12;

#[derive(Debug, Clone, Default)]
pub struct Call {
    pub event: String,
    /// The portable fields.
    pub fields: Map<String, Value>,
    /// Every portable name that the tool answers to. A patch is both `Edit` and `Write`.
    pub names: Vec<String>,
    /// The files that the tool names, as absolute paths.
    pub paths: Vec<PathBuf>,
    pub cwd: PathBuf,
    pub native: Value,
    /// The tool is known to hand its command to PowerShell.
    pub in_powershell: bool,
    /// The arguments that were added for scripts, and that the client would not know.
    added: Vec<&'static str>,
    /// The arguments that changed their names, as (portable, native). An empty name is the whole input.
    renamed: Vec<(String, String)>,
}

impl Call {
    /// `servers` gives the MCP servers' real names, which some clients spell so that they cannot be told apart.
    pub fn read(dialect: &Hooks, event: &str, native: Value, cwd: &Path, servers: &dyn Fn() -> Vec<String>) -> Self {
        let mut fields = portable_fields(dialect, &native);
        let cwd =
            fields.get("cwd").and_then(Value::as_str).map_or_else(|| cwd.to_owned(), |given| absolute(cwd, given));
        fields.insert("hook_event_name".into(), json!(event));
        fields.insert("cwd".into(), json!(cwd.to_string_lossy()));
        // One client counts the refused stops instead.
        if let Some(count) = fields.get("stop_hook_active").and_then(Value::as_u64) {
            fields.insert("stop_hook_active".into(), json!(count > 0));
        }
        fields.entry("session_id").or_insert(json!(""));
        let mut call = Self { event: event.to_owned(), fields, cwd, native, ..Self::default() };
        if event::has_tool(event) {
            call.name_tool(dialect, servers);
            call.read_input(dialect);
        }
        call
    }

    pub fn text(&self, field: &str) -> Option<&str> {
        self.fields.get(field)?.as_str().filter(|text| !text.is_empty())
    }

    pub fn argument(&self, name: &str) -> Option<&str> {
        self.fields.get("tool_input")?.get(name)?.as_str()
    }

    /// Whether the tool has a name that `pattern` matches.
    pub fn uses(&self, pattern: &str) -> bool {
        let Some(rest) = pattern.strip_prefix("mcp__") else {
            return self.names.iter().any(|name| wildcard(pattern, name));
        };
        let (pattern, own_name) = (folded(pattern), rest.split_once("__").map(|(_, tool)| folded(tool)));
        self.names.iter().map(|name| folded(name)).any(|name| match (name.strip_prefix(UNNAMED_SERVER), &own_name) {
            // Where the client names no server, the tool's own name has to do.
            (Some(name), Some(tool)) if tool != "*" && wildcard(tool, name) => true,
            _ => wildcard(&pattern, &name),
        })
    }

    /// Whether the tool is `tool` or one that counts as it, as `PowerShell` does for `Bash`.
    pub fn is(&self, tool: &str) -> bool {
        self.names.iter().any(|name| rule::canonical(name) == tool)
    }

    /// What a script reads.
    pub fn payload(&self, client: &str) -> Value {
        let mut payload = self.fields.clone();
        let paths: Vec<_> = self.paths.iter().map(|path| path.to_string_lossy()).collect();
        payload.insert("terret".into(), json!({"client": client, "paths": paths, "native": self.native}));
        Value::Object(payload)
    }

    /// The call once for each of its files, which is then its `file_path`.
    pub fn by_file(&self) -> impl Iterator<Item = Self> {
        (0..self.paths.len()).map(|index| {
            let mut call = self.clone();
            call.show_file(index);
            call
        })
    }

    /// Gives scripts the arguments that an edit of that one file would have.
    fn show_file(&mut self, index: usize) {
        let (Some(path), Some(Value::Object(input))) = (self.paths.get(index), self.fields.get_mut("tool_input"))
        else {
            return;
        };
        input.insert("file_path".into(), json!(path.to_string_lossy()));
        let text = input.get("patch").and_then(Value::as_str).unwrap_or_default().to_owned();
        if let Some(change) = patch::changes(&text).get(index).filter(|_| self.added.contains(&"content")) {
            input.shift_remove("content");
            input.extend(change.is_new.then(|| ("content".to_owned(), json!(change.new))));
            input.insert("old_string".into(), json!(change.old));
            input.insert("new_string".into(), json!(change.new));
        }
    }

    /// A script's changed input in the client's own argument names.
    pub fn native_input(&self, changed: &Map<String, Value>) -> Value {
        let mut input = Map::new();
        for (key, value) in changed {
            match self.renamed.iter().find(|(portable, _)| portable == key) {
                Some((_, native)) if native.is_empty() => return value.clone(),
                Some((_, native)) => input.insert(native.clone(), value.clone()),
                None if self.added.contains(&key.as_str()) => None,
                None => input.insert(key.clone(), value.clone()),
            };
        }
        Value::Object(input)
    }

    fn name_tool(&mut self, dialect: &Hooks, servers: &dyn Fn() -> Vec<String>) {
        let Some(native) = self.text("tool_name").map(str::to_owned) else { return };
        self.in_powershell = dialect.powershell_tools.contains(&native);
        if let (Some(server), Some(tool)) = (self.text("mcp_server"), self.text("mcp_tool")) {
            self.names.push(format!("mcp__{server}__{tool}"));
        } else {
            let action = dialect.action_argument.as_ref().and_then(|name| self.argument(name));
            let is_known = |name: &String| dialect.tools.values().any(|natives| natives.contains(name));
            let spelt = action.map(|action| format!("{native}:{action}")).filter(is_known).unwrap_or(native.clone());
            let mapped = dialect.tools.iter().filter(|(_, natives)| natives.contains(&spelt));
            self.names.extend(mapped.map(|(portable, _)| portable.clone()));
            self.names.sort_by_key(|name| *name != native);
        }
        if self.names.is_empty() {
            let form =
                dialect.events.get(&self.event).and_then(|event| event.mcp.as_deref()).or(dialect.mcp.as_deref());
            // The user's own server may have a name that starts with the prefix, so both readings count.
            let renamed = form.zip(dialect.server_prefix.as_ref());
            let renamed = renamed.map(|(form, prefix)| form.replace("{server}", &format!("{prefix}{{server}}")));
            let forms = renamed.as_deref().into_iter().chain(form);
            self.names.extend(forms.filter_map(|form| mcp_name(form, &native, servers)));
            if let Some(rest) = dialect.loose_mcp_prefix.as_ref().and_then(|prefix| native.strip_prefix(prefix)) {
                self.names.splice(..0, loose_mcp_names(rest, &servers()));
            }
            self.names.extend(self.names.is_empty().then_some(native));
        }
        self.fields.shift_remove("mcp_server");
        self.fields.shift_remove("mcp_tool");
        self.fields.insert("tool_name".into(), json!(self.names.first()));
        if self.is("Agent") {
            self.names.extend(["Agent".into(), "Task".into()]);
        }
    }

    fn read_input(&mut self, dialect: &Hooks) {
        let input = self.fields.entry("tool_input").or_insert(json!({})).take();
        // Some clients send the arguments as JSON inside a string, and one cuts that off where it is long.
        let object = |text: &str| ["", "\"}"].iter().find_map(|end| serde_json::from_str(&format!("{text}{end}")).ok());
        let input = input.as_str().and_then(object).map(Value::Object).unwrap_or(input);
        let input = match input {
            input if self.uses("mcp__*") => input,
            Value::Object(arguments) => self.read_arguments(dialect, arguments),
            Value::String(text) if patch::is_patch(&text) => {
                self.read_arguments(dialect, Map::from_iter([(String::new(), json!(text))]))
            }
            other => other,
        };
        let has_files = ["Read", "Edit", "Write"].iter().any(|tool| self.is(tool));
        if has_files && self.paths.is_empty() {
            self.paths = Found::of(&input).paths.iter().map(|path| absolute(&self.cwd, path)).collect();
            self.paths.dedup();
            self.added.push("file_path");
        }
        self.fields.insert("tool_input".into(), input);
        if has_files && !self.is("Glob") && self.argument("notebook_path").is_none() {
            self.show_file(0);
        }
    }

    fn read_arguments(&mut self, dialect: &Hooks, mut input: Map<String, Value>) -> Value {
        let searches = self.is("Grep") || self.is("Glob");
        let is_patch = |value: &Value| value.as_str().is_some_and(patch::is_patch);
        let patch = input.iter().find(|(_, value)| is_patch(value)).map(|(key, _)| key.clone());
        let names_file = |key: &String| input.contains_key(key);
        let has_file = input.contains_key("file_path")
            || dialect.arguments.get("file_path").is_some_and(|natives| natives.iter().any(names_file));
        if let Some(key) = patch.filter(|_| !has_file && !self.is("Bash")) {
            self.rename(&mut input, &key, "patch");
            let text = input.get("patch").and_then(Value::as_str).unwrap_or_default();
            self.paths = patch::changes(text).iter().map(|change| absolute(&self.cwd, change.path)).collect();
            self.names = vec!["Edit".into(), "Write".into()];
            self.fields.insert("tool_name".into(), json!("Edit"));
            self.added = vec!["file_path", "content", "old_string", "new_string"];
            return Value::Object(input);
        }
        for (portable, natives) in
            dialect.arguments.iter().filter(|(portable, _)| self.takes(portable)).collect::<Vec<_>>()
        {
            if let Some(native) =
                natives.iter().find(|native| input.contains_key(*native) && !input.contains_key(portable))
            {
                self.rename(&mut input, native, portable);
            }
        }
        // One call may run several commands, or read several files. An editor may send that list as JSON text.
        for (key, _) in self.renamed.iter().filter(|(key, _)| matches!(key.as_str(), "command" | "file_path")) {
            let list = input.get(key).and_then(Value::as_str).and_then(decode).filter(Value::is_array);
            input.extend(list.map(|list| (key.clone(), list)));
        }
        if let Some(commands) = input.get_mut("command").filter(|commands| commands.is_array() && self.is("Bash")) {
            let line = |command: &Value| strings(command).join(" ");
            *commands = json!(commands.as_array().into_iter().flatten().map(line).collect::<Vec<_>>().join("\n"));
        }
        if let Some(files) = input.get_mut("file_path").filter(|files| files.is_array()) {
            self.paths = strings(files).into_iter().map(|path| absolute(&self.cwd, path)).collect();
            *files = json!(self.paths.first().map(|path| path.to_string_lossy()));
            return Value::Object(input);
        }
        for key in if searches { &["path"][..] } else { &["file_path", "notebook_path"] } {
            if let Some(Value::String(path)) = input.get_mut(*key) {
                let whole = absolute(&self.cwd, path);
                *path = whole.to_string_lossy().into_owned();
                self.paths.push(whole);
            }
        }
        Value::Object(input)
    }

    /// Whether this tool has the portable argument. One native name, such as `path`, can stand for several.
    fn takes(&self, argument: &str) -> bool {
        match argument {
            "file_path" => ["Read", "Edit", "Write"].iter().any(|tool| self.is(tool)),
            "glob" => self.is("Grep"),
            "path" | "pattern" => self.is("Grep") || self.is("Glob"),
            "command" | "workdir" => self.is("Bash"),
            "skill" => self.is("Skill"),
            "subagent_type" | "prompt" => self.is("Agent"),
            _ => rule::TOOLS.iter().any(|tool| self.is(tool)),
        }
    }

    fn rename(&mut self, input: &mut Map<String, Value>, native: &str, portable: &str) {
        if let Some(value) = input.shift_remove(native) {
            input.insert(portable.to_owned(), value);
            self.renamed.push((portable.to_owned(), native.to_owned()));
        }
    }
}

/// The native top-level fields, with the portable ones in place of those that they were taken from.
fn portable_fields(dialect: &Hooks, native: &Value) -> Map<String, Value> {
    let mut fields = native.as_object().cloned().unwrap_or_default();
    let fits = |shape: &&Payload| shape.when.as_ref().is_none_or(|path| get(native, path).is_some());
    for (field, paths) in dialect.payloads.iter().find(fits).into_iter().flat_map(|shape| &shape.fields) {
        if let Some((path, value)) = paths.iter().find_map(|path| Some((path, get(native, path)?))) {
            fields.shift_remove(path);
            fields.insert(field.clone(), value.clone());
        }
    }
    for (field, values) in &dialect.values {
        if let Some(portable) = fields.get(field).and_then(|value| values.get(value.as_str()?)) {
            fields.insert(field.clone(), json!(portable));
        }
    }
    fields
}

/// `mcp__SERVER__TOOL` for a native name in the client's `form`.
fn mcp_name(form: &str, native: &str, servers: &dyn Fn() -> Vec<String>) -> Option<String> {
    let Some((prefix, rest)) = form.split_once("{server}") else {
        return Some(format!("{UNNAMED_SERVER}{}", native.strip_prefix(form.strip_suffix("{tool}")?)?));
    };
    let (separator, _) = rest.split_once("{tool}")?;
    let rest = native.strip_prefix(prefix)?;
    let guess = rest.split_once(separator)?;
    let servers = servers();
    let known = servers.iter().filter_map(|server| {
        let (head, tail) = rest.split_at_checked(server.len())?;
        Some((server.as_str(), tail.strip_prefix(separator)?)).filter(|_| folded(head) == folded(server))
    });
    let (server, tool) = known.max_by_key(|(server, _)| (server.len(), rest.starts_with(server))).unwrap_or(guess);
    Some(format!("mcp__{server}__{tool}"))
}

/// The names that `SERVER_TOOL` may stand for, where the server is in lower case, cut short, or called otherwise.
/// One that stands in two files may have a number.
fn loose_mcp_names(native: &str, servers: &[String]) -> Vec<String> {
    let splits = || native.match_indices('_').map(|(at, _)| (folded(&native[..at]), &native[at + 1..]));
    let known = splits().rev().find_map(|(head, tool)| {
        let fits = |server: &str, head: &str| {
            let server = folded(server).to_lowercase();
            server == head || (head.len() >= SHORTEST_CUT && server.starts_with(head))
        };
        let heads = [&head, head.trim_end_matches(|letter: char| letter.is_ascii_digit())];
        let server = heads.into_iter().find_map(|head| servers.iter().find(|server| fits(server, head)))?;
        Some(format!("mcp__{server}__{tool}"))
    });
    known.map_or_else(|| splits().map(|(_, tool)| format!("{UNNAMED_SERVER}{tool}")).collect(), |name| vec![name])
}

/// Each client replaces the punctuation in the names of servers and tools in a way of its own.
fn folded(name: &str) -> String {
    name.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '*', "_")
}
