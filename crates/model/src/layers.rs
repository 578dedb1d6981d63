//! Where things lie in a source folder, and what `disable` reaches. `sync` and the hook runner both go by this.

use crate::item::{ItemId, Layer};
use crate::text;

/// The source's own layers, lowest first, each with its folder below the source's.
pub const OWN: [(Layer, &str); 2] = [(Layer::Project, ""), (Layer::Local, "local")];
/// In each layer, with a folder for each hook.
pub const HOOKS_FOLDER: &str = "hooks";
/// In each layer.
pub const SERVERS_FILE: &str = "mcp.json";
/// In the project's layer only: a personal client file would change what is tracked.
pub const CLIENTS_FOLDER: &str = "clients";

/// Whether this entry of [`HOOKS_FOLDER`] is meant to be a hook.
pub fn is_hook_name(name: &str) -> bool {
    !name.starts_with('.') && name != "README.md"
}

/// The client that this entry of [`CLIENTS_FOLDER`] describes.
pub fn client_id(name: &str) -> Option<&str> {
    name.strip_suffix(".toml").filter(|id| !id.contains('.'))
}

/// Whether the patterns of `disable` switch an item off. They do not reach the personal layer.
pub fn is_disabled(patterns: &[String], item: &ItemId, layer: &Layer) -> bool {
    *layer != Layer::Local && patterns.iter().any(|pattern| text::wildcard(pattern, &item.to_string()))
}
