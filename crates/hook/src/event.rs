//! The portable events, which are Claude Code's.

use terret_clients::Reply;
pub use terret_clients::names::EVENTS as ALL;

pub const SESSION_START: &str = "SessionStart";
pub const PROMPT: &str = "UserPromptSubmit";
pub const PRE_TOOL: &str = "PreToolUse";
pub const PERMISSION: &str = "PermissionRequest";
pub const POST_TOOL: &str = "PostToolUse";
pub const TOOL_FAILURE: &str = "PostToolUseFailure";
pub const SUBAGENT_STOP: &str = "SubagentStop";
pub const STOP: &str = "Stop";
pub const CONFIG_CHANGE: &str = "ConfigChange";

/// The portable spelling of an event written in any case.
pub fn known(name: &str) -> Option<&'static str> {
    ALL.into_iter().find(|event| event.eq_ignore_ascii_case(name))
}

pub fn has_tool(event: &str) -> bool {
    matches!(event, PRE_TOOL | PERMISSION | POST_TOOL | TOOL_FAILURE)
}

/// Whether a refusal keeps something from happening.
pub fn is_gate(event: &str) -> bool {
    matches!(event, PRE_TOOL | PERMISSION | PROMPT)
}

/// The payload field that a hook's `match` is compared with.
pub fn subject(event: &str) -> Option<&'static str> {
    match event {
        SESSION_START | CONFIG_CHANGE => Some("source"),
        "SubagentStart" | SUBAGENT_STOP => Some("agent_type"),
        "SessionEnd" => Some("reason"),
        "PreCompact" | "PostCompact" => Some("trigger"),
        "Notification" => Some("notification_type"),
        _ => None,
    }
}

/// The answers that scripts commonly give to an event, and that a user would miss.
pub fn usual_answers(event: &str) -> &'static [Reply] {
    match event {
        PRE_TOOL => &[Reply::Deny, Reply::Ask, Reply::Context, Reply::Input],
        PERMISSION => &[Reply::Deny, Reply::Allow],
        PROMPT | POST_TOOL => &[Reply::Deny, Reply::Context],
        SESSION_START => &[Reply::Context],
        STOP | SUBAGENT_STOP => &[Reply::Deny],
        _ => &[],
    }
}
