//! Sizes beyond which input is refused by name instead of being processed.

pub const FRONTMATTER_BYTES: usize = 64 * 1024;
pub const NESTING_DEPTH: usize = 64;
pub const TEXT_ITEM_BYTES: usize = 4 * 1024 * 1024;
pub const FILE_BYTES: u64 = 64 * 1024 * 1024;
pub const ITEMS: usize = 100_000;
pub const HOOK_PAYLOAD_BYTES: u64 = 64 * 1024 * 1024;
