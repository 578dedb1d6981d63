//! The small project that `init --example` starts from.

use terret_model::{File, RelPath, Result};
use terret_tree::{Node, Tree};

/// The end of the example's `terret.toml`.
pub const ACCEPT: &str = include_str!("../example/accept.toml");

const FILES: [(&str, &str); 8] = [
    ("AGENTS.md", include_str!("../example/instructions.md")),
    (".terret/rules/commits.md", include_str!("../example/always-on-rule.md")),
    (".terret/rules/docs.md", include_str!("../example/glob-rule.md")),
    (".terret/skills/release-notes/SKILL.md", include_str!("../example/release-notes.md")),
    (".terret/skills/release-notes/scripts/changes.sh", include_str!("../example/changes.sh")),
    (".terret/agents/reviewer.md", include_str!("../example/reviewer.md")),
    (".terret/commands/explain.md", include_str!("../example/explain.md")),
    (".terret/mcp.json", include_str!("../example/servers.jsonc")),
];

/// A file that is there already stays as it is.
pub fn stage(tree: &mut Tree) -> Result<()> {
    for (path, text) in FILES {
        let real = tree.resolve_for_writing(&RelPath::of(path))?;
        if tree.entry(&real)?.is_none() {
            tree.stage(&real, Node::File(File { executable: text.starts_with("#!"), ..File::text(text) }))?;
        }
    }
    Ok(())
}
