//! The `[hooks]` section of a client's file: where its entries go, what it sends and which answers it obeys.
//!
//! Templates are JSON values in which a string such as `{command}` stands for a value. A key whose placeholder has
//! no value is left out.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use terret_model::RelPath;

use crate::{ConfigFile, Permissions};

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Hooks {
    pub evidence: Option<String>,
    /// The surfaces that run hooks; empty for all.
    pub surfaces: Vec<String>,
    pub layout: HookLayout,
    /// Where entries go: a name in `files`.
    pub file: Option<String>,
    /// The same for personal hooks.
    pub local_file: Option<String>,
    /// Instead of `file`, for a layout that writes whole files. `{event}` may stand in it.
    pub path: Option<RelPath>,
    pub local_path: Option<RelPath>,
    /// More files whose hooks `import` takes. A folder stands for the JSON files in it.
    pub import_from: Vec<RelPath>,
    /// The folders whose JavaScript and TypeScript files the client runs, beside the one that holds `path`.
    pub more_modules: Vec<RelPath>,
    /// The key path of an event's list, with `{event}`; `["hooks", "{event}"]` unless given.
    pub key: Option<Vec<String>>,
    /// The template of one handler: `{command}`, `{seconds}`, `{milliseconds}`, `{event}`, `{name}`, `{matcher}`,
    /// `{windows_command}`, which has a value only where `{command}` would not do on Windows, and `{closed}`, which is
    /// true where a failure is to refuse the call.
    pub handler: Value,
    /// The keys of a handler without which the client cuts a long context.
    pub uncut: Map<String, Value>,
    /// Of a context with more characters, the model gets the start and the path of a file with the whole.
    pub context_limit: Option<usize>,
    pub matcher: Matcher,
    /// What the client allows a handler that names no timeout, in seconds.
    pub default_timeout: Option<u64>,
    /// The client speaks the portable protocol itself: each hook gets an entry of its own, which runs the script
    /// directly where terret is missing, and a script's answer is passed on unchanged.
    pub portable: bool,
    /// What it gives its hooks and the runner cannot. A hook of its own whose script names one is not shared.
    pub own_inputs: Vec<String>,
    /// A key of the file that switches all hooks off.
    pub off_switch: Option<String>,
    /// The client takes a failing command for a refusal, so an entry must hide that terret is missing.
    pub blocks_on_failure: bool,
    pub windows_shell: WindowsShell,
    /// It, or a client that runs its entries, puts the payload into the text round a command: as a pipe before it in
    /// PowerShell, and as a here-document after it in sh.
    pub wraps_command: bool,
    /// It loads none of a project's hooks and rules when it is started in a subfolder.
    pub root_only: bool,
    pub sandbox_choice: Option<SandboxChoice>,
    pub unattended: Option<Unattended>,
    /// A refused call ends the turn, so the model never hears the reason.
    pub refusal_ends_turn: bool,
    /// The client splits the command into words and uses no shell.
    pub no_shell: bool,
    /// A variable that the client sets to the project's folder.
    pub root_variable: Option<String>,
    /// A name in `conditions`, if entries await more than their file does.
    pub awaits: Option<String>,
    /// By surface: the condition that it awaits instead.
    pub awaits_on: BTreeMap<String, String>,
    /// When hooks do not hold, as sentences for the reports.
    pub conditions: Vec<String>,
    /// The surfaces whose tool payloads name the calling subagent; `*` for all.
    pub names_subagent: Vec<String>,
    /// By surface, a variable that it sets for its hooks, and the client's other surfaces do not.
    pub marks: BTreeMap<String, String>,
    pub guest: Option<Guest>,
    /// By portable name.
    pub events: BTreeMap<String, HookEvent>,
    /// Replaces Claude Code's form of an answer, for all events.
    pub answers: BTreeMap<Reply, ReplyForm>,
    /// By portable tool: names in payloads, beside those in the client's `tools`.
    pub tools: BTreeMap<String, Vec<String>>,
    /// How payloads spell an MCP tool, if not as the client's `tools` say.
    pub mcp: Option<String>,
    /// How the names of MCP tools start on a surface that spells them `SERVER_TOOL`, with the server's name changed.
    pub loose_mcp_prefix: Option<String>,
    /// The surfaces that call a server by the name that it announces, which need not be the one in the project.
    pub announced_names: Vec<String>,
    /// What the client puts before the name of each server that terret gives it.
    pub server_prefix: Option<String>,
    /// The shell tools that hand their command to PowerShell.
    pub powershell_tools: Vec<String>,
    /// Portable argument name (`file_path`) to this client's names for it.
    pub arguments: BTreeMap<String, Vec<String>>,
    /// The argument that says what a tool with several uses is to do. `tools` may then hold `TOOL:VALUE`.
    pub action_argument: Option<String>,
    /// The client changes files by patches alone, and this argument holds them.
    pub patch_argument: Option<String>,
    /// The client's `[permissions]`: a guard leaves to the client what it can ask by itself.
    #[serde(skip)]
    pub permissions: Option<Permissions>,
    /// The shapes of the client's payloads; the first that fits is used.
    pub payloads: Vec<Payload>,
    /// By portable field: native value to portable value.
    pub values: BTreeMap<String, BTreeMap<String, String>>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum HookLayout {
    /// Each list element is `{matcher, hooks: [handler]}`.
    #[default]
    Groups,
    /// Each list element is a handler.
    Flat,
    /// One executable file per event, and for Windows the same name with `.ps1`.
    Scripts,
    /// A JavaScript module whose default export has `id`, `server` and `setup`.
    ServerPlugin,
    /// A JavaScript module whose default export subscribes to `tool_call`, `tool_result` and their kin.
    Extension,
    /// A module whose default export answers `tool.call` with an action.
    CallPlugin,
}

/// What runs an entry's command on Windows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WindowsShell {
    /// Any of the three below, or it is not known.
    #[default]
    Any,
    Sh,
    Cmd,
    /// Version 5.1 or 7, or else Git's `sh`.
    PowerShell,
}

/// How an entry names the tools that it is for. The runner filters in any case.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Matcher {
    /// No matcher: the entry stays the same whatever hooks are behind it.
    #[default]
    None,
    /// `A|B`, or a regular expression if a name has a wildcard.
    Names,
    /// `^(a|b)$`, left out for all tools.
    Regex,
    /// The same, and `.*` for all tools.
    RegexAlways,
}

/// The key by which a user chooses a sandbox, where a project's choice replaces it.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxChoice {
    pub key: String,
    /// The values that are no stricter than terret's.
    pub replaceable: Vec<String>,
    /// A key that wins over it, whichever file has it.
    pub unless: String,
}

/// The client puts a hook's question even where nobody can answer, and waits. This tells such a run by its process.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Unattended {
    /// The file names by which the client is started.
    pub programs: Vec<String>,
    /// Those that make a run headless even in a terminal.
    pub flags: Vec<String>,
    /// The flags with which an editor puts the question.
    pub unless: Vec<String>,
}

/// This client also runs the entries written for others.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Guest {
    /// The ids of those clients.
    pub of: Vec<String>,
    /// A variable that it sets for hooks. All the signs that are given must be seen.
    pub variable: Option<String>,
    /// A payload field that it sends and they do not.
    pub field: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HookEvent {
    /// The native name, if it is not the portable one.
    pub name: Option<String>,
    /// Other native spellings, for `import`.
    pub aliases: Vec<String>,
    /// The surfaces on which it fires; empty for all.
    pub surfaces: Vec<String>,
    /// It does not fire in a headless run.
    pub interactive_only: bool,
    pub obeys: Vec<Reply>,
    /// By surface: the answers among `obeys` that it ignores.
    pub ignored: BTreeMap<String, Vec<Reply>>,
    pub answers: BTreeMap<Reply, ReplyForm>,
    /// Replaces the section's `mcp`.
    pub mcp: Option<String>,
    /// Replaces the section's layout.
    pub layout: Option<HookLayout>,
}

/// What a hook can answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Reply {
    /// Refuse the call or prompt; after a tool, give feedback; on a stop, keep working.
    Deny,
    Ask,
    /// Skip the client's own question.
    Allow,
    /// Add text for the model.
    Context,
    /// Change the tool's arguments.
    Input,
    /// Show text to the user.
    Message,
    /// End the turn.
    Stop,
    /// No decision; only for a client that must be told so.
    Pass,
}

impl Reply {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Deny => "deny",
            Self::Ask => "ask",
            Self::Allow => "allow",
            Self::Context => "context",
            Self::Input => "input",
            Self::Message => "message",
            Self::Stop => "stop",
            Self::Pass => "pass",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "an answer must be `exit-2`, `stdout` or a table")]
pub enum ReplyForm {
    Stream(Stream),
    /// A template for stdout, with `{text}`, `{input}` and `{event}`.
    Json(Map<String, Value>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stream {
    /// Exit code 2, with the text on stderr.
    #[serde(rename = "exit-2")]
    Exit2,
    /// Plain text on stdout.
    Stdout,
}

/// Where one shape of payload keeps the portable fields. Paths are dotted; a number indexes a list.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Payload {
    /// A path that only this shape has.
    pub when: Option<String>,
    /// Portable field to the paths to try; a field that is not listed is looked for under its own name.
    /// `mcp_server` and `mcp_tool` name an MCP call where the tool's name alone does not.
    pub fields: BTreeMap<String, Vec<String>>,
}

/// Whether a list of short surface names (`cli`), in which empty means all, holds the full id `surface`.
fn lists(surfaces: &[String], surface: &str) -> bool {
    surfaces.is_empty() || surface.split_once('.').is_none_or(|(_, short)| surfaces.iter().any(|name| name == short))
}

impl Hooks {
    /// Takes in what the section shares with the rest of the client's file, so that the runner needs nothing else.
    pub fn complete(
        &mut self,
        tools: &BTreeMap<String, Vec<String>>,
        files: &BTreeMap<String, ConfigFile>,
    ) -> Result<(), String> {
        for (portable, natives) in tools {
            if portable == "mcp" {
                self.mcp = self.mcp.take().or_else(|| natives.first().cloned());
            } else {
                self.tools.entry(portable.clone()).or_default().splice(..0, natives.iter().cloned());
            }
        }
        for (name, path) in [(&self.file, &mut self.path), (&self.local_file, &mut self.local_path)] {
            if let Some(name) = name {
                *path = Some(files.get(name).ok_or_else(|| format!("`{name}` is not in [files]"))?.path.clone());
            }
        }
        Ok(())
    }

    /// The portable event `name`, if it fires on that surface.
    pub fn event_on(&self, name: &str, surface: &str) -> Option<&HookEvent> {
        self.events.get(name).filter(|event| lists(&self.surfaces, surface) && lists(&event.surfaces, surface))
    }

    pub fn runs_on(&self, surface: &str) -> bool {
        lists(&self.surfaces, surface)
    }

    pub fn names_subagent_on(&self, surface: &str) -> bool {
        !self.names_subagent.is_empty()
            && (self.names_subagent.iter().any(|name| name == "*") || lists(&self.names_subagent, surface))
    }

    /// The variable by which a hook knows that this surface runs it.
    pub fn mark_of(&self, surface: &str) -> Option<&String> {
        self.marks.get(surface.split_once('.')?.1)
    }

    pub fn native_event<'a>(&'a self, name: &'a str) -> &'a str {
        self.events.get(name).and_then(|event| event.name.as_deref()).unwrap_or(name)
    }

    pub fn portable_event(&self, native: &str) -> Option<&str> {
        let spelt = |(name, event): &(&String, &HookEvent)| {
            self.native_event(name) == native || event.aliases.iter().any(|alias| alias == native)
        };
        self.events.iter().find(spelt).map(|(name, _)| name.as_str())
    }

    pub fn layout_of(&self, event: &str) -> HookLayout {
        self.events.get(event).and_then(|event| event.layout).unwrap_or(self.layout)
    }

    /// The key path of the lists, still with `{event}`.
    pub fn key_path(&self) -> Vec<String> {
        self.key.clone().unwrap_or_else(|| vec!["hooks".into(), "{event}".into()])
    }
}

impl HookEvent {
    pub fn obeyed_on(&self, reply: Reply, surface: &str) -> bool {
        let ignored = surface.split_once('.').and_then(|(_, short)| self.ignored.get(short));
        self.obeys.contains(&reply) && !ignored.is_some_and(|ignored| ignored.contains(&reply))
    }
}
