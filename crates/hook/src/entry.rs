//! What is written into a client's configuration so that it calls the runner.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};
use terret_clients::{HookLayout, Hooks, Matcher, Reply, WindowsShell};
use terret_model::RelPath;
use terret_model::text::strings;

use crate::answer::Answer;
use crate::hook::{Hook, OnError};
use crate::reply::respond;
use crate::request::Request;
use crate::shell::quote;
use crate::shells::{self, EXIT_CODE, PowerShell};
use crate::template::{fill, merge};
use crate::touch::TOUCH;
use crate::{event, rule, without_terret};

const CALL: &str = "terret hook run ";
const MISSING: &str = "This project has a guard that needs terret, which is not on PATH or did not run.";
const SERVER_PLUGIN: &str = include_str!("plugins/server.js");
/// These two replace its default export, and share what comes before it.
const EXTENSION: &str = include_str!("plugins/extension.js");
const CALL_PLUGIN: &str = include_str!("plugins/call.js");

/// One native entry, before it is spelt.
#[derive(Debug, Clone, Default)]
pub struct Entry {
    pub request: Request,
    /// Portable tools, or subjects for an event with no tool; empty for all.
    pub filter: Vec<String>,
    pub seconds: u64,
    pub on_error: OnError,
    /// Shell text that runs the script without terret.
    pub direct: Option<String>,
    /// Where terret is missing, the project's script runs instead. This is the project's folder in its repository.
    pub fallback: Option<RelPath>,
    /// Native keys for the handler.
    pub native: Map<String, Value>,
}

/// The call itself. It must not change between releases: a client may trust an entry by its hash.
pub fn invocation(request: &Request) -> String {
    let name = request.name.as_deref().map(|name| format!(" {}", quote(name))).unwrap_or_default();
    let flags = [(request.user, " --user"), (request.local, " --local")];
    let flags: String = flags.into_iter().filter_map(|(set, flag)| set.then_some(flag)).collect();
    let plugin = request.plugin.as_ref().map(|folder| format!(" --plugin \"{folder}\"")).unwrap_or_default();
    let package = request.package.as_ref().map(|folder| format!(" --package={}", quote(folder))).unwrap_or_default();
    format!("{CALL}{}{name} --client {}{flags}{plugin}{package}", request.event, quote(&request.client))
}

/// Whether an entry can fall back on a shell script, and still run terret on Windows wherever it did without.
pub fn can_fall_back(dialect: &Hooks) -> bool {
    !dialect.no_shell && (is_unix_only(dialect) || dialect.windows_shell == WindowsShell::PowerShell)
}

/// Whether a handler's command is one of terret's.
pub fn calls_runner(command: &str) -> bool {
    command.contains(CALL)
}

/// Whether a client's file, given as text, makes that call.
pub fn is_in(dialect: &Hooks, request: &Request, text: &str) -> bool {
    match dialect.layout {
        HookLayout::ServerPlugin | HookLayout::Extension | HookLayout::CallPlugin => {
            request.name.is_none() && text.contains(&format!("\"{}\":", request.event))
        }
        _ => text.contains(&invocation(request)),
    }
}

/// Whether `{command}` is only for other systems than Windows.
fn is_unix_only(dialect: &Hooks) -> bool {
    !matches!(dialect.layout, HookLayout::Groups | HookLayout::Flat)
        || strings(&dialect.handler).contains(&"{windows_command}")
}

impl Entry {
    /// It does the same in each shell that a reader of the entry may start, on any system.
    pub fn command(&self, dialect: &Hooks) -> String {
        let call = invocation(&self.request);
        if dialect.no_shell {
            return call;
        }
        let shell = if is_unix_only(dialect) { WindowsShell::Sh } else { dialect.windows_shell };
        let rest = self.after_call(dialect, shell);
        let instead = match (&self.direct, &self.fallback) {
            (Some(direct), _) => Some(format!("; else {}", with_exit_code(direct, self.is_closed()))),
            _ if !dialect.portable || self.is_closed() => None,
            (None, Some(folder)) => Some(format!("; else {}", self.fallback_in_sh(dialect, folder))),
            (None, None) => Some(String::new()),
        };
        let sh = instead.map_or_else(
            || format!("{call}{rest}"),
            |instead| format!("if command -v terret >/dev/null; then {call}{instead}; fi"),
        );
        // A backtick in the name of a folder would end PowerShell's part.
        let is_needed = !matches!(shell, WindowsShell::Sh | WindowsShell::Cmd) && !call.contains('`');
        match self.in_powershell(dialect).filter(|_| is_needed) {
            // The user's shell, which may be fish, runs an entry of the client that wraps it.
            Some(own) if dialect.wraps_command => own.wrapped(&call, &sh, !dialect.portable),
            Some(own) => own.beside(&call, &rest),
            None => sh,
        }
    }

    /// For the key that only Windows reads, if the usual command would not do there.
    fn windows_command(&self, dialect: &Hooks) -> Option<String> {
        let (call, own) = (invocation(&self.request), self.in_powershell(dialect)?);
        if dialect.windows_shell == WindowsShell::PowerShell {
            return Some(format!("{call}; {}", own.after_call()));
        }
        let rest = match own.if_missing.as_deref() {
            _ if self.is_closed() => " || exit 2".to_owned(),
            Some(fallback) if !fallback.is_empty() => format!(" || {fallback}"),
            _ => self.after_call(dialect, WindowsShell::Cmd),
        };
        Some(own.beside(&call, &rest))
    }

    /// What follows the call in sh, and in cmd unless `shell` rules that out.
    fn after_call(&self, dialect: &Hooks, shell: WindowsShell) -> String {
        let has_cmd = matches!(shell, WindowsShell::Cmd | WindowsShell::Any);
        let hides_failure = dialect.blocks_on_failure && !self.refuses_by_exit_code(dialect);
        match (&self.fallback, self.is_closed().then(|| self.refusal(dialect))) {
            // The `echo` of cmd would print the quotes too, and it has no `command`.
            (_, Some(Some(json))) if has_cmd => format!(" || command echo {} || exit 2", quote(&json)),
            (_, Some(Some(json))) => format!(" || echo {}", quote(&json)),
            (_, Some(None)) => " || exit 2".into(),
            (Some(folder), None) => format!(" || {}", self.fallback_in_sh(dialect, folder)),
            // Such a client shows what a hook writes to stderr.
            _ if self.is_optional() && hides_failure && shell == WindowsShell::PowerShell => {
                " 2>/dev/null || exit 0".into()
            }
            _ if hides_failure && !has_cmd => "; exit 0".into(),
            _ if hides_failure || self.is_optional() => " || exit 0".into(),
            _ => String::new(),
        }
    }

    fn fallback_in_sh(&self, dialect: &Hooks, folder: &RelPath) -> String {
        let script = without_terret::path(&self.request.client);
        match &dialect.root_variable {
            Some(root) => format!("/bin/sh \"${{{root}:-.}}/{script}\""),
            None => {
                let from_top = quote(folder.join(&script).as_str());
                format!("/bin/sh \"$(git rev-parse --show-toplevel 2>/dev/null || pwd)\"/{from_top}")
            }
        }
    }

    /// `None` if the text for sh does as well.
    fn in_powershell(&self, dialect: &Hooks) -> Option<PowerShell> {
        let (if_missing, end) = match &self.fallback {
            _ if self.is_closed() => (None, format!("if ({EXIT_CODE} -ne 0) {{exit 2}}; exit 0")),
            // It takes PowerShell only where there is no Git, and so no `sh` for a script.
            _ if dialect.portable => (Some(String::new()), format!("exit {EXIT_CODE}")),
            Some(folder) => {
                let script = folder.join(without_terret::path(&self.request.client));
                (Some(shells::through_git(script.as_str())), "exit 0".into())
            }
            None if self.is_optional() => (Some(String::new()), "exit 0".into()),
            None if self.refuses_by_exit_code(dialect) => (None, format!("exit {EXIT_CODE}")),
            None => return None,
        };
        Some(PowerShell { if_missing, end })
    }

    fn refuses_by_exit_code(&self, dialect: &Hooks) -> bool {
        let Request { client, event, .. } = &self.request;
        respond(dialect, client, event, &Answer::deny(MISSING), None).code == 2
    }

    /// Refusing a stop for as long as terret is missing would keep the agent working for ever.
    fn is_closed(&self) -> bool {
        self.on_error == OnError::Deny && event::is_gate(&self.request.event)
    }

    /// What it adds has another way to the model, so a missing terret is no error.
    fn is_optional(&self) -> bool {
        self.request.name.as_deref() == Some(TOUCH)
    }

    fn refusal(&self, dialect: &Hooks) -> Option<String> {
        let Request { client, event, .. } = &self.request;
        let response = respond(dialect, client, event, &Answer::deny(MISSING), None);
        (response.code == 0 && response.obeyed.contains(&Reply::Deny)).then_some(response.stdout)
    }

    /// The list element, for the layouts that have lists.
    pub fn element(&self, dialect: &Hooks) -> Value {
        let Request { event, name, local, user, .. } = &self.request;
        // A client may let a project's entry replace the user's of the same name.
        let (local, user) = (if *local { "local" } else { "" }, if *user { "user" } else { "" });
        let label = ["terret", event, name.as_deref().unwrap_or_default(), local, user];
        let label = label.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("-");
        let mut native = self.native.clone();
        let own = if dialect.layout_of(event) == HookLayout::Groups { native.shift_remove("matcher") } else { None };
        let matcher = own.unwrap_or_else(|| json!(matcher(dialect, event, &self.filter)));
        let values = [
            ("command", json!(self.command(dialect))),
            ("windows_command", json!(self.windows_command(dialect))),
            ("name", json!(label)),
            ("closed", json!(self.is_closed().then_some(true))),
        ];
        let mut handler =
            fill(&dialect.handler, &[&values[..], &shared(dialect, event, Some(self.seconds), &matcher)].concat());
        merge(&mut handler, Value::Object(native));
        wrap(dialect, event, matcher, handler)
    }

    /// The whole file, for [`HookLayout::Scripts`].
    pub fn script(&self, dialect: &Hooks) -> String {
        let is_optional = self.request.event == event::POST_TOOL;
        let check = if is_optional { "command -v terret >/dev/null || exit 0\n" } else { "" };
        format!("#!/bin/sh\n# Written by terret from .terret/hooks.\n{check}{}\n", self.command(dialect))
    }

    /// Its twin for PowerShell. A client that runs both files goes by the first line, which only takes the payload.
    pub fn windows_script(&self, dialect: &Hooks) -> String {
        let end = match self.in_powershell(dialect) {
            _ if self.is_closed()
                && let Some(json) = self.refusal(dialect) =>
            {
                format!("trap {{continue}}; if ({EXIT_CODE} -ne 0) {{'{}'}}", json.replace('\'', "''"))
            }
            Some(own) => own.after_call(),
            None => "trap {continue}".into(),
        };
        let call = invocation(&self.request);
        format!("#!/bin/sh -c cat>/dev/null\n# Written by terret from .terret/hooks, for Windows.\n{call}; {end}\n")
    }
}

/// `direct` with an exit code that follows `on_error`, in a client that may take any failure for a refusal.
pub(crate) fn with_exit_code(direct: &str, closed: bool) -> String {
    format!("({direct}){}", if closed { " || exit 2" } else { "; [ $? != 2 ] || exit 2" })
}

fn shared(dialect: &Hooks, event: &str, seconds: Option<u64>, matcher: &Value) -> [(&'static str, Value); 4] {
    [
        ("event", json!(dialect.native_event(event))),
        ("seconds", json!(seconds)),
        ("milliseconds", json!(seconds.map(|seconds| seconds * 1000))),
        ("matcher", matcher.clone()),
    ]
}

fn wrap(dialect: &Hooks, event: &str, matcher: Value, handler: Value) -> Value {
    match (dialect.layout_of(event), matcher) {
        (HookLayout::Groups, Value::Null) => json!({"hooks": [handler]}),
        (HookLayout::Groups, matcher) => json!({"matcher": matcher, "hooks": [handler]}),
        _ => handler,
    }
}

/// The list element of a hook that has no portable command: its `x-ID` keys, with the timeout and the tools translated.
pub fn native_element(dialect: &Hooks, hook: &Hook, keys: &Map<String, Value>) -> Value {
    let mut keys = keys.clone();
    let filter = [&hook.tools[..], &hook.subjects].concat();
    // No runner filters behind this entry, so it needs a matcher even where the runner's entries have none.
    let style = if dialect.matcher == Matcher::None { Matcher::Regex } else { dialect.matcher };
    let own = if dialect.layout_of(&hook.event) == HookLayout::Groups { keys.shift_remove("matcher") } else { None };
    let filter = if dialect.portable || event::has_tool(&hook.event) { filter } else { Vec::new() };
    let matcher = own.unwrap_or_else(|| json!(spell(dialect, style, &hook.event, &filter)));
    let values = shared(dialect, &hook.event, hook.timeout, &matcher);
    let is_shared = |template: &Value| values.iter().any(|(name, _)| *template == json!(format!("{{{name}}}")));
    let template = dialect.handler.as_object().into_iter().flatten().filter(|(_, template)| is_shared(template));
    let translated = fill(&template.map(|(key, template)| (key.clone(), template.clone())).collect(), &values);
    for (key, value) in translated.as_object().into_iter().flatten() {
        keys.entry(key).or_insert_with(|| value.clone());
    }
    wrap(dialect, &hook.event, matcher, Value::Object(keys))
}

/// A matcher that lets through at least the calls that `filter` names.
pub fn matcher(dialect: &Hooks, event: &str, filter: &[String]) -> Option<String> {
    // Only the portable client is known to have the portable subjects.
    spell(dialect, dialect.matcher, event, filter).filter(|_| dialect.portable || event::has_tool(event))
}

pub(crate) fn spell(dialect: &Hooks, style: Matcher, event: &str, filter: &[String]) -> Option<String> {
    let mut names: Vec<String> = Vec::new();
    for name in filter.iter().flat_map(|name| native_names(dialect, event, name)) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let escape = |name: &String| name.replace('.', "\\.").replace('*', ".*");
    match style {
        Matcher::None => None,
        _ if names.is_empty() || names.iter().any(|name| name == "*") => {
            (style == Matcher::RegexAlways && event::has_tool(event)).then(|| ".*".into())
        }
        Matcher::Names if !names.iter().any(|name| name.contains(['*', '.', ':'])) => Some(names.join("|")),
        _ => Some(format!("^({})$", names.iter().map(escape).collect::<Vec<_>>().join("|"))),
    }
}

/// Globs over native names that cover the portable `name`.
fn native_names(dialect: &Hooks, event: &str, name: &str) -> Vec<String> {
    let whole_server = name.strip_prefix("mcp__").is_some_and(|rest| !rest.contains("__") && !rest.contains('*'));
    if dialect.portable || !event::has_tool(event) {
        let is_plain = name.starts_with("mcp__") && dialect.permissions.as_ref().is_some_and(|it| it.plain_mcp_names);
        let name = if is_plain { rule::plain_mcp_name(name) } else { name.to_owned() };
        return vec![if whole_server { format!("{name}__*") } else { name }];
    }
    if name.starts_with("mcp__") {
        let any = |form: &String| form.replace("{server}", "*").replace("{tool}", "*");
        return vec![dialect.mcp.as_ref().map_or_else(|| "*".into(), any)];
    }
    match dialect.tools.get(rule::canonical(name)) {
        Some(natives) => natives.clone(),
        None if name.contains('*') => vec!["*".into()],
        None => vec![name.to_owned()],
    }
}

/// The whole file, for the layouts that are a module. The entries differ only in their events.
pub fn module(dialect: &Hooks, entries: &[Entry], depth: usize) -> Option<String> {
    let (bridge, _) = SERVER_PLUGIN.split_once("export default")?;
    let template = match dialect.layout {
        HookLayout::ServerPlugin => SERVER_PLUGIN.to_owned(),
        HookLayout::Extension => format!("{bridge}{EXTENSION}"),
        HookLayout::CallPlugin => format!("{bridge}{CALL_PLUGIN}"),
        HookLayout::Groups | HookLayout::Flat | HookLayout::Scripts => return None,
    };
    let request = entries.first().map(|entry| entry.request.clone()).unwrap_or_default();
    let describe = |entry: &Entry| {
        let mut settings = json!({"seconds": entry.seconds, "closed": entry.is_closed()});
        if entry.fallback.is_some() && !entry.is_closed() {
            settings["fallback"] = json!(without_terret::path(&entry.request.client).as_str());
        }
        (entry.request.event.clone(), settings)
    };
    let events: BTreeMap<String, Value> = entries.iter().map(describe).collect();
    let flags = [(request.user, "user"), (request.local, "local")];
    let package = request.package.as_ref().map(|folder| format!("package={folder}"));
    let scope: Vec<&str> =
        flags.into_iter().filter_map(|(set, flag)| set.then_some(flag)).chain(package.as_deref()).collect();
    let root = (!request.user).then(|| "../".repeat(depth));
    let settings =
        json!({"client": request.client, "scope": scope, "root": root, "events": events, "missing": MISSING});
    Some(template.replacen("SETTINGS", &format!("{settings:#}"), 1))
}
