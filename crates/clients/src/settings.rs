//! The `[permissions]` and `[settings]` sections of a client's file.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use terret_model::RelPath;

/// What a permission rule says, the mildest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Decision {
    Allow,
    Ask,
    Deny,
}

impl Decision {
    pub const ALL: [Self; 3] = [Self::Allow, Self::Ask, Self::Deny];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

/// The client's own permission rules. What they cannot say is left to the guards.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Permissions {
    pub evidence: Option<String>,
    /// Empty for all.
    pub surfaces: Vec<String>,
    pub layout: PermissionLayout,
    /// A name in `files`, and the same for personal rules.
    pub file: Option<String>,
    pub local_file: Option<String>,
    /// Instead of `file`, for a layout that writes a whole file.
    pub path: Option<RelPath>,
    pub local_path: Option<RelPath>,
    /// A name in `conditions`, if rules await more than their file does.
    pub awaits: Option<String>,
    /// The key path under which the rules lie.
    pub key: Vec<String>,
    /// The decisions that it has, each with its native word or list name.
    pub decisions: BTreeMap<Decision, String>,
    /// A file is valid only if it has the list of every decision.
    pub all_lists: bool,
    /// It takes Claude Code's rules as they are and holds them as well as a guard would, so none is added.
    pub portable: bool,
    /// Some of its products do not read these rules, so a restriction is only as good as its guard.
    pub partial: bool,
    /// What else a rule does that allows a command, as the end of a sentence. It is then written only on request.
    pub allowing_a_command: Option<String>,
    /// In the names of MCP servers and tools, it puts `_` for all but letters, digits and `-`.
    pub plain_mcp_names: bool,
    /// By portable tool: the rule, or for a tool map the key, that stands for every use of it.
    pub tools: BTreeMap<String, String>,
    /// The keys of a tool map that take a map of patterns.
    pub with_patterns: Vec<String>,
    pub forms: RuleForms,
    /// When the rules do not hold, as sentences for the reports.
    pub conditions: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PermissionLayout {
    /// A list of rules for each decision.
    #[default]
    Lists,
    /// A map from tool to pattern to decision, in which the last match wins and `*` also matches `/`.
    ToolMap,
    /// A file of Starlark `prefix_rule` calls.
    PrefixRules,
}

/// The spelling of each sort of rule, with `{text}`. Absent: the client has no such rule.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct RuleForms {
    /// Commands that start with these words.
    pub prefix: Option<String>,
    /// The same, for a single word only.
    pub program: Option<String>,
    /// A glob from the project's root.
    pub read: Option<String>,
    pub edit: Option<String>,
    pub domain: Option<String>,
    /// With `{server}` and `{tool}`; the tool may be `*`.
    pub mcp: Option<String>,
}

/// Where the default model and effort go, and the keys of `x-ID`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub evidence: Option<String>,
    pub surfaces: Vec<String>,
    /// A name in `files`, and the same for personal settings.
    pub file: String,
    pub local_file: Option<String>,
    /// Key paths. Absent: a project cannot set it.
    pub model: Option<Vec<String>>,
    pub effort: Option<Vec<String>>,
    /// The levels that the key takes, if fewer than `models.efforts`.
    pub efforts: Vec<String>,
    pub sandbox: Option<SandboxKeys>,
    pub editor: Option<EditorSettings>,
    /// Settings that let the model do more, as `KEY = VALUE` with dots in the key and `*` for any text. An element of a
    /// list counts as a value of its key. The values of one key go from the mildest to the strongest.
    pub loosening: Vec<String>,
    /// Settings that restrict it, in the same form.
    pub restricting: Vec<String>,
    /// Settings that name a program which the client runs, in the same form.
    pub running: Vec<String>,
}

/// An editor's own settings file, of which some keys are about the client. terret only reads it.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EditorSettings {
    pub surfaces: Vec<String>,
    pub path: RelPath,
    /// Those keys, with `*` for any text.
    pub keys: String,
}

/// The keys that `[sandbox]` becomes. Each is a table that is merged into the settings, with `{path}` in a key or a value.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SandboxKeys {
    /// What turns it on.
    pub set: Value,
    /// A folder outside the project.
    pub writable: Option<Value>,
    pub online: Option<Value>,
    /// Absent: it does not close the network.
    pub offline: Option<Value>,
    /// The client's own deny rules for paths join it by themselves, but for a name that may lie in any folder.
    pub follows_rules: bool,
    /// A glob from the project's root, and one that starts with `~/` or `/`.
    pub unreadable: Option<Value>,
    pub unreadable_outside: Option<Value>,
    /// A path from the project's root.
    pub read_only: Option<Value>,
    /// When it does not hold, as sentences for the reports.
    pub conditions: Vec<String>,
}
