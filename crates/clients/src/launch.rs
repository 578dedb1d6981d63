//! How to run a surface headless against a stand-in model: the `[[launch]]` sections of a client's data.
//!
//! Text may hold `{url}` (the stand-in, with no final slash), `{home}` and `{project}` (scratch folders) and `{prompt}`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use terret_model::RelPath;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Launch {
    /// The surface's short name, in a client that has several.
    pub surface: Option<String>,
    /// The program to look for on `PATH`. It must print its version for `--version`.
    pub program: String,
    /// The versions that are this surface, such as `>=2`, where several surfaces share a program's name.
    pub versions: Option<String>,
    /// Where releases come from: `npm:NAME`, `pypi:NAME` or `conda:NAME`.
    pub package: Option<String>,
    pub args: Vec<String>,
    /// For an editor: a shell script among `files` that gets the program and `args`, and takes the user's part. It may
    /// open ports, so it runs only where the network can be cut off.
    pub driver: Option<RelPath>,
    /// The other programs that must be on `PATH`.
    #[serde(default)]
    pub needs: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Files of the scratch home. JSON and TOML are merged into a file that is already there. A path may hold
    /// `{folder_name}` and `{folder_hash}`: the starting folder's name, and 12 digits of its path's SHA-256.
    #[serde(default)]
    pub files: BTreeMap<RelPath, String>,
    /// What the launch trusts, in the scratch home only: "folder", "hooks", "subagents", "MCP servers".
    #[serde(default)]
    pub trusts: Vec<String>,
    /// A JSON file of the scratch home, `{PROJECT: {NAME: SHA-256 of the file}}`, that approves subagents.
    pub agent_approvals: Option<RelPath>,
    /// The call that runs `{command}` in a shell. Absent: the client offers its model no tools.
    pub shell: Option<ToolCall>,
    /// The call that reads the file at the absolute `{path}`. Without one, the shell prints the file.
    pub read: Option<ToolCall>,
    /// The call that makes a file at the absolute `{path}` with the one line `{text}`.
    pub write: Option<ToolCall>,
    /// The call of the MCP tool `{tool}` of `{server}`.
    pub mcp: Option<ToolCall>,
    /// More arguments for each `{server}` whose tools are called, so that the client does not ask.
    #[serde(default)]
    pub server_args: Vec<String>,
    /// More arguments for a start in a subfolder, so that the client's tools reach the whole project.
    #[serde(default)]
    pub subfolder_args: Vec<String>,
    /// The call whose result names the MCP tools, for a client that keeps them out of its requests.
    pub list_tools: Option<ToolCall>,
    /// Replaces `{prompt}` in `args` to run the command `{name}`, for a client that can do so headless.
    pub command: Option<Vec<String>>,
    /// How a skill `{name}` is listed when the client leaves out its description.
    #[serde(default)]
    pub bare_skill: Vec<String>,
    /// Dotted keys of settings that hold text, decide what is loaded and run nothing. A scratch copy keeps these,
    /// and no other text, of a settings file.
    #[serde(default)]
    pub keep: Vec<String>,
    /// Fields of frontmatter that can start a program. A subagent with one is not copied, and other files lose them.
    #[serde(default)]
    pub active_fields: Vec<String>,
    /// The names of its built-in MCP servers. Of a server with such a name it offers only the tools that it knows.
    #[serde(default)]
    pub own_servers: Vec<String>,
    /// A request that offers only these tools is a side job, such as finding a title.
    #[serde(default)]
    pub side_tools: Vec<String>,
    /// The tools that it offers which read, write or run something, and that `tools` does not map. A guard goes by
    /// the paths, commands and addresses in their arguments.
    #[serde(default)]
    pub other_tools: Vec<String>,
    /// The tools that it offers which read no file that the model names, write none and run nothing.
    #[serde(default)]
    pub harmless_tools: Vec<String>,
}

/// A call that the stand-in model makes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ToolCall {
    pub tool: String,
    /// For an API that groups tools.
    pub namespace: Option<String>,
    /// The arguments: a table, or text for a tool that takes free-form input.
    pub input: Value,
}

impl ToolCall {
    /// The call with `placeholder` replaced in its name and in each text of its input.
    pub fn with(&self, placeholder: &str, text: &str) -> Self {
        fn fill(value: &mut Value, placeholder: &str, text: &str) {
            match value {
                Value::String(found) => *found = found.replace(placeholder, text),
                Value::Array(list) => list.iter_mut().for_each(|inner| fill(inner, placeholder, text)),
                Value::Object(map) => map.values_mut().for_each(|inner| fill(inner, placeholder, text)),
                _ => {}
            }
        }
        let mut call = self.clone();
        call.tool = call.tool.replace(placeholder, text);
        call.namespace = call.namespace.map(|namespace| namespace.replace(placeholder, text));
        fill(&mut call.input, placeholder, text);
        call
    }
}
