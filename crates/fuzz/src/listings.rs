//! A knowledge base's `index.md` and `log.md`, which are edited line by line.

use terret_kb::listing::{Lines, entry, replay};

use crate::input::parts;

/// Each is an index, then a title.
pub const LISTINGS: &[&str] = &[
    "---\r\ntitle: T\r\n---\r\nProse.\r\n\r\n# Note\r\n\r\n- [A](./a.md) - mine\r\n\r\n# Other\r\n¦B [x](y) `z`",
    "\u{feff}# Log\n\n## 2026-01-01\n\n* [A](<a%20b.md>)¦<b> \\ é",
];
/// Each is a file as it was, as one clone has it, and as another has it.
pub const MERGES: &[&str] = &[
    "# Note\n\n* [A](a.md)\n* [B](b.md)\n¦# Note\n\n* [A](a.md) - new\n* [C](c.md)\n¦Prose.\n\n# Note\n\n* [A](a.md)\n* [B](b.md)\n* [D](d.md)\n",
    "# Log\n¦# Log\n\n## 2026-01-02\n\n* one thing\n¦# Log\n\nProse.\n\n## 2026-01-03\n\n* another thing\n",
];

/// The lines that are neither empty nor headings.
fn content(text: &str) -> Vec<&str> {
    let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim_end());
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
}

/// Whatever its title, an entry is found again. Adding and removing it takes no line of the user's.
pub fn entries_reverse(input: &str) -> bool {
    let [text, title] = parts(input);
    let (mut index, line) = (Lines::new(text), entry(title, "new (1).md", title));
    assert!(!line.contains(['\n', '\r']), "{line:?}");
    if index.find(&["new (1).md"]).is_some() {
        return false;
    }
    index.add("# Note", &line);
    let mut index = Lines::new(&index.text());
    index.remove(index.find(&["new (1).md"]).unwrap_or_else(|| panic!("not found: {line:?}")), "# Note");
    assert_eq!(content(&index.text()), content(text));
    let mut log = Lines::new(text);
    log.log("## 2026-01-02", "* logged");
    assert_eq!(content(&log.text()).len(), content(text).len() + 1);
    true
}

/// A merge keeps each line of the other clone's, but for an index's entries, which either may change.
pub fn merges_lose_no_line(input: &str) -> bool {
    let [old, new, current] = parts(input);
    let merged = [false, true].map(|is_log| {
        let Some(merged) = replay(old, new, current, is_log) else { return false };
        let may_go = |line: &str| !is_log && line.starts_with(['*', '-', '+']) && line.contains('[');
        let kept = content(&merged);
        assert!(content(current).iter().all(|line| may_go(line) || kept.contains(line)), "{merged:?}");
        merged != current
    });
    merged.contains(&true)
}
