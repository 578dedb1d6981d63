//! The `[ignore]`, `[reviews]`, `[[environment]]` and `[pasted_mcp]` sections of a client's file.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use terret_model::RelPath;

/// A file in gitignore syntax. terret keeps one marked block in it.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct IgnoreFile {
    pub evidence: Option<String>,
    /// Empty for all.
    pub surfaces: Vec<String>,
    pub path: RelPath,
    /// Other names that the client reads; `import` takes them too.
    pub import_from: Vec<RelPath>,
    /// It only keeps files out of searches or an index, or asks before a read.
    pub advisory: bool,
    /// When the file does not hold, as sentences for the reports.
    pub conditions: Vec<String>,
}

/// The Markdown file that the vendor's review bot reads.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReviewFile {
    pub evidence: Option<String>,
    /// terret keeps one marked block in it.
    pub path: RelPath,
    /// The same path below a folder applies to changes in that folder.
    pub nested: bool,
    /// The bot reads only `AGENTS.md`, so this text goes there to send it to `path`.
    pub pointer: Option<String>,
    /// What the file must start with, such as frontmatter. terret then writes the whole file.
    pub preamble: Option<String>,
    /// The characters that the bot reads of one file.
    pub limit: Option<usize>,
}

/// A file that says how a worktree or a cloud machine is set up: either `file` with key paths, or `script`.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EnvironmentFile {
    pub evidence: Option<String>,
    /// Empty for all.
    pub surfaces: Vec<String>,
    /// A name in `files`.
    pub file: Option<String>,
    /// An executable file that holds nothing but the setup commands.
    pub script: Option<RelPath>,
    pub setup: Option<Template>,
    pub cleanup: Option<Template>,
    /// `key` names a list, which gets one element for each dev command.
    pub dev: Option<Template>,
}

/// A value and its place. Placeholders: `{script}` is shell text that does everything. A dev command also has `{name}`,
/// `{program}` with `{arguments}`, and `{cwd}`, `{port}` and `{env}`.
#[derive(Debug, Clone, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Template {
    pub key: Vec<String>,
    /// `"{script}"` unless given.
    #[serde(default = "script")]
    pub value: Value,
}

fn script() -> Value {
    "{script}".into()
}

/// MCP servers that a surface takes from a settings page, not from a file.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PastedMcp {
    /// Where to paste them, starting with "into".
    pub into: String,
    /// How variables get their values there.
    pub secrets: String,
    /// Its `file` is not used.
    pub shape: crate::McpSlot,
}
