//! What each client reads, as data: one file in `data/` per client, and the types that it is read into.
//!
//! A kind's section lists its `slots`, the places that the client reads, in order of precedence. The section's other
//! keys are defaults for each of those slots.
#![cfg_attr(not(test), deny(clippy::disallowed_methods))]

mod check;
mod client;
mod fault;
mod files;
mod hooks;
mod instructions;
mod launch;
mod mcp;
pub mod names;
mod parse;
mod registry;
mod run;
mod schema;
mod settings;
mod skill_list;
mod slot;
mod transcripts;
mod user;
mod workplace;

pub use client::{Client, Condition, Contradiction, Evidence, Level, Models, SurfaceData, Words};
pub use files::{ConfigFile, Keys, PersonalSwitch, Switch};
pub use hooks::{
    Guest, HookEvent, HookLayout, Hooks, Matcher, Payload, Reply, ReplyForm, Stream, Unattended, WindowsShell,
};
pub use instructions::{InstructionSlot, Refusals};
pub use launch::{Launch, ToolCall};
pub use mcp::{McpPart, McpShape, McpSlot};
pub use parse::BUILT_IN;
pub use registry::{Registry, Surface};
pub use run::Run;
pub use schema::schema;
pub use settings::{Decision, EditorSettings, PermissionLayout, Permissions, RuleForms, SandboxKeys, Settings};
pub use skill_list::{Overflow, SkillList, Window};
pub use slot::{
    Arguments, Cap, Declared, GlobStyle, Globs, InPackages, ItemList, Listing, Measure, Negation, OtherKeys, Role,
    SameName, Sidecar, Slot, Syntax, ToolStyle,
};
pub use transcripts::{Shape, Transcripts, UseForm};
pub use user::{Answers, FolderVariables, Home, Move, System, UserScope, Winner};
pub use workplace::{EnvironmentFile, IgnoreFile, PastedMcp, ReviewFile, Template};

#[cfg(test)]
mod tests;
