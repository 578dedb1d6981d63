//! The patches that some clients edit with, which start with `*** Begin Patch`.

const START: &str = "*** Begin Patch";
const ADD: &str = "*** Add File: ";
const HEADERS: [&str; 4] = [ADD, "*** Update File: ", "*** Delete File: ", "*** Move to: "];

/// What a patch does to one file.
#[derive(Debug, Default)]
pub struct Change<'a> {
    pub path: &'a str,
    pub is_new: bool,
    /// The lines of its hunks, before and after.
    pub old: String,
    pub new: String,
}

pub fn is_patch(text: &str) -> bool {
    text.trim_start().starts_with(START)
}

/// The changes of the patches in `text`.
pub fn changes(text: &str) -> Vec<Change<'_>> {
    let mut all: Vec<Change> = Vec::new();
    for line in text.split_once(START).map_or("", |(_, rest)| rest).lines() {
        if let Some(path) = HEADERS.iter().find_map(|header| line.trim().strip_prefix(header)) {
            all.push(Change { path: path.trim(), is_new: line.trim().starts_with(ADD), ..Change::default() });
        } else if let (Some(change), Some((sign, rest))) = (all.last_mut(), line.split_at_checked(1)) {
            if matches!(sign, "-" | " ") {
                change.old.extend([rest, "\n"]);
            }
            if matches!(sign, "+" | " ") {
                change.new.extend([rest, "\n"]);
            }
        }
    }
    all
}
