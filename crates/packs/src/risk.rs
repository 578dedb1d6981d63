//! Which items need consent: whatever makes a client run something, or lets it skip a question.

use serde_json::Value;
use terret_model::{Format, Front, Kind, RelPath, SKILL_FILE, text};

use crate::files::as_text;
use crate::item::Item;

/// Frontmatter keys, portable or native, that start programs or grant rights. Lowercase, without `-` and `_`.
const POWERFUL_KEYS: [&str; 7] =
    ["hooks", "mcpservers", "permissionmode", "permission", "sandboxmode", "approvalpolicy", "notify"];
/// Allowing these in advance saves no question that matters.
const READING_TOOLS: [&str; 3] = ["Read", "Grep", "Glob"];
/// Keys of a remote server that neither run anything nor read this machine.
const ADDRESS_KEYS: [&str; 6] = ["type", "url", "headers", "description", "clients", "except"];

/// Why `item` needs consent, worded to follow its id.
pub(crate) fn of(item: &Item) -> Option<String> {
    let main = item.files.get(&item.root).or_else(|| item.files.get(&item.root.join(SKILL_FILE)));
    let content = text::normalise(main.and_then(as_text).unwrap_or_default());
    let parsed = |format| terret_edit::parse(&item.root, format, &content).unwrap_or_default();
    let reason = match item.id.kind {
        Kind::Hook => Some("runs on events in a conversation".into()),
        Kind::Environment => Some("sets up worktrees and cloud agents".into()),
        Kind::Mcp => server(&parsed(Format::Json), &content).map(str::to_owned),
        Kind::Setting => {
            (!only_restricts(&parsed(Format::Toml))).then(|| "grants permissions or sets native keys".into())
        }
        Kind::Ignore => content.lines().any(|line| line.starts_with('!')).then(|| "lets agents read more files".into()),
        _ if main.is_some_and(|file| as_text(file).is_none()) => Some("is not plain text".into()),
        kind => document(kind, &content),
    };
    reason.or_else(|| files(item))
}

fn files(item: &Item) -> Option<String> {
    let is_plugin = |path: &RelPath| path.parts().any(|part| part.starts_with('.') && part.ends_with("-plugin"));
    // A mode on a Markdown file is an accident of its author's system.
    let runs = item.files.iter().any(|(path, file)| file.executable && *path != item.root && path.name() != SKILL_FILE);
    let reasons = [
        (runs, "holds executable files"),
        (item.bundle.is_some(), "uses files of its plugin"),
        (item.files.keys().any(is_plugin), "holds a plugin of its own"),
    ];
    reasons.into_iter().find_map(|(holds, reason)| holds.then(|| reason.to_owned()))
}

fn server(server: &Value, content: &str) -> Option<&'static str> {
    let only_address =
        server.as_object().is_some_and(|keys| keys.keys().all(|key| ADDRESS_KEYS.contains(&key.as_str())));
    match () {
        () if server.get("command").is_some() => Some("starts a program"),
        // Clients have their own spellings, such as `$NAME` and `{file:PATH}`.
        () if ["$", "{env:", "{file:"].iter().any(|mark| content.contains(mark)) => Some("sends variables to a server"),
        () => (!only_address).then_some("sets more than an address"),
    }
}

fn only_restricts(settings: &Value) -> bool {
    let harmless = |(key, value): (&String, &Value)| match key.as_str() {
        "permissions" => value.as_object().is_some_and(|lists| lists.keys().all(|key| key == "deny" || key == "ask")),
        key => ["protect", "model", "effort"].contains(&key),
    };
    settings.as_object().is_some_and(|keys| keys.iter().all(harmless))
}

fn document(kind: Kind, content: &str) -> Option<String> {
    let Some(front) = frontmatter(content) else { return Some("has frontmatter that terret cannot read".into()) };
    let key = front.0.iter().find_map(|field| powerful(&field.key, &field.value));
    let inline = || runs_inline(kind, content).then(|| "runs a shell command when it is used".to_owned());
    key.map(|key| format!("sets `{}`", key.escape_debug())).or_else(inline)
}

fn powerful<'a>(key: &'a str, value: &'a Value) -> Option<&'a str> {
    match (key.to_lowercase().replace(['-', '_'], "").as_str(), value) {
        ("metadata", _) => None,
        ("allowedtools", _) => {
            let tools = value.to_string();
            let mut names = tools.split([',', ' ', '"', '[', ']']).filter(|name| !name.is_empty());
            names.any(|name| !READING_TOOLS.contains(&name)).then_some(key)
        }
        // YAML syntax in a key may make a client read it as another.
        (plain, _) if POWERFUL_KEYS.contains(&plain) || plain.contains(['\\', '{', '&', '!', '?']) => Some(key),
        (plain, _) if plain.starts_with('*') && plain.len() > 1 => Some(key),
        (_, Value::Object(keys)) => keys.iter().find_map(|(key, value)| powerful(key, value)),
        (_, Value::Array(values)) => values.iter().find_map(|value| powerful("", value)),
        _ => None,
    }
}

/// `` !`cmd` `` and its kin. Outside commands it counts only at the start of a word, so `` `println!` `` is text.
fn runs_inline(kind: Kind, content: &str) -> bool {
    content.match_indices('!').any(|(at, _)| {
        let (before, after) = (&content[..at], &content[at + 1..]);
        let starts_word = before.chars().next_back().is_none_or(|c| c.is_whitespace() || c == '}' || c == '>');
        let quoted = ["`", "{{", "<!--"].iter().any(|opening| after.starts_with(opening));
        let is_command = kind == Kind::Command;
        before.ends_with("```")
            || before.ends_with("-->")
            || (quoted && (starts_word || is_command))
            || (is_command && after.starts_with('{'))
    })
}

pub(crate) fn frontmatter(content: &str) -> Option<Front> {
    terret_dialects::frontmatter::parse(&RelPath::root(), content).ok().map(|(front, _)| front)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn documents_that_run_or_grant_something() {
        for content in [
            "---\nhooks:\n  Stop: []\n---\n",
            "---\n\"ho\\x6fks\": {}\n---\n",
            "---\nallowed-tools: Read, Bash(git:*)\n---\n",
            "---\nx-codex:\n  mcp_servers: {a: {command: b}}\n---\n",
            "Status: !`git status`\n",
            "```!\ngit status\n```\n",
        ] {
            assert!(document(Kind::Skill, content).is_some(), "{content}");
        }
        assert!(document(Kind::Command, "Diff:!{git diff}").is_some());
    }

    #[test]
    fn documents_that_only_talk_about_it() {
        for content in [
            "---\ndescription: 'React hooks: useState'\nallowed-tools: [Read, Grep]\n---\n",
            "Use `println!` and never `!`. hooks: none!\n",
        ] {
            assert_eq!(document(Kind::Skill, content), None, "{content}");
        }
    }

    #[test]
    fn only_a_bare_address_needs_no_consent() {
        let judge = |value: Value| server(&value, &value.to_string());
        assert_eq!(judge(json!({"type": "http", "url": "https://example.com"})), None);
        assert!(judge(json!({"url": "https://example.com", "headers": {"A": "${TOKEN}"}})).is_some());
        assert!(judge(json!({"url": "https://example.com", "headersHelper": "./a"})).is_some());
        assert!(judge(json!({"command": "a"})).is_some());
    }

    #[test]
    fn settings_that_only_forbid_need_no_consent() {
        assert!(only_restricts(&json!({"permissions": {"deny": ["Bash"]}, "protect": {"paths": ["a"]}})));
        assert!(!only_restricts(&json!({"permissions": {"allow": ["Bash"]}})));
        assert!(!only_restricts(&json!({"x-claude": {"apiKeyHelper": "a"}})));
    }
}
