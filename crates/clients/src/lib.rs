//! What each client reads, as data: one file in `data/` per client, and the types that it is read into.
//!
//! A kind's section lists its `slots`, the places that the client reads, in order of precedence. The section's other
//! keys are defaults for each of those slots.

mod client;
mod hooks;
mod instructions;
mod launch;
mod mcp;
mod parse;
mod registry;
mod run;
mod schema;
mod settings;
mod slot;
mod transcripts;
mod user;
mod workplace;

pub use client::{Client, Condition, ConfigFile, Contradiction, Evidence, Level, Models, Surface, Switch, Words};
pub use hooks::{Guest, HookEvent, HookLayout, Hooks, Matcher, Payload, Reply, ReplyForm, Stream};
pub use instructions::{InstructionSlot, Refusals};
pub use launch::{Launch, ToolCall};
pub use mcp::{McpPart, McpShape, McpSlot};
pub use registry::{BUILT_IN, Registry, Target};
pub use run::Run;
pub use schema::schema;
pub use settings::{PermissionLayout, Permissions, RuleForms, Settings};
pub use slot::{
    Arguments, Cap, Declared, GlobStyle, Globs, ItemList, Listing, Measure, OtherKeys, Role, SameName, Sidecar, Slot,
    Syntax, ToolStyle,
};
pub use transcripts::{Shape, Transcripts, UseForm};
pub use user::{Home, Move, UserScope, Winner};
pub use workplace::{EnvironmentFile, IgnoreFile, PastedMcp, ReviewFile, Template};

/// Native keys with their values, in the order written.
pub type Keys = serde_json::Map<String, serde_json::Value>;
