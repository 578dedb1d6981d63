//! The `@path` words by which an instruction file brings in others.

use std::sync::Arc;

use terret_clients::InstructionSlot;
use terret_dialects::body;
use terret_model::RelPath;

use crate::files::Files;

/// How many imports deep a client is trusted to go.
const DEPTH: usize = 4;
/// What some clients drop from the end of a word.
const PUNCTUATION: &str = ".,:;!?)]";

/// What a client drops from the end of an import's path.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Drops {
    pub punctuation: bool,
    pub anchor: bool,
}

impl Drops {
    pub const ALL: Self = Self { punctuation: true, anchor: true };

    pub fn of(slot: &InstructionSlot) -> Self {
        Self { punctuation: slot.trims_imports, anchor: slot.drops_anchors }
    }
}

fn without_anchor(reference: &str) -> &str {
    reference.split_once('#').map_or(reference, |(path, _)| path)
}

/// What follows the `@` of each word that starts with one, with its line. Code is left alone.
/// With `trims`, punctuation at its end is dropped.
pub fn references(text: &str, trims: bool) -> Vec<(usize, &str)> {
    let mut found = Vec::new();
    for (number, (line, is_fenced)) in (1..).zip(body::lines(text)) {
        if is_fenced || !line.contains('@') {
            continue;
        }
        let words = line.split('`').step_by(2).flat_map(str::split_whitespace);
        for reference in words.filter_map(|word| word.strip_prefix('@')) {
            found.push((number, reference.trim_end_matches(|letter| trims && PUNCTUATION.contains(letter))));
        }
    }
    found
}

/// The files that the words of `text`, which lies in `folder`, may refer to. `trims` is as for [`references`].
pub fn named_in(text: &str, folder: &RelPath, trims: bool) -> Vec<RelPath> {
    references(text, trims).into_iter().filter_map(|(_, reference)| folder.follow(without_anchor(reference))).collect()
}

/// An `@` word that leads to no file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct MissingImport {
    pub path: RelPath,
    /// The file that holds the word.
    pub from: RelPath,
    pub line: usize,
    pub reference: String,
}

/// All that one file imports, directly or not.
#[derive(Debug, Default)]
pub struct Imports {
    /// The file itself, then each import once, in the order of loading.
    pub files: Vec<RelPath>,
    pub missing: Vec<MissingImport>,
    /// Some word ends in punctuation or an anchor, so a client that drops it imports other files.
    pub is_ambiguous: bool,
}

/// Gives the text of a file.
type Read<'a> = &'a dyn Fn(&RelPath) -> Option<Arc<str>>;

impl Imports {
    pub fn of(files: &dyn Files, path: &RelPath, drops: Drops, read: Read<'_>) -> Self {
        let mut imports = Self { files: vec![path.clone()], ..Self::default() };
        imports.follow(files, path, drops, read, DEPTH);
        imports
    }

    fn follow(&mut self, files: &dyn Files, from: &RelPath, drops: Drops, read: Read<'_>, depth: usize) {
        let Some(text) = read(from) else { return };
        // Imports start where the folder really lies, which at user scope a path cannot say.
        let folder = files.resolve(&from.folder()).ok().flatten().filter(|_| !files.is_home()).unwrap_or(from.folder());
        for (line, reference) in references(&text, drops.punctuation) {
            let has_anchor = reference.contains('#');
            self.is_ambiguous |= has_anchor || reference.ends_with(|letter| PUNCTUATION.contains(letter));
            if has_anchor && !drops.anchor {
                continue;
            }
            let reference = without_anchor(reference);
            let path = match reference.strip_prefix('~') {
                Some(rest) => rest.strip_prefix('/').filter(|_| files.is_home()).map(RelPath::of),
                None => folder.follow(reference),
            };
            let Some(path) = path else { continue };
            if !files.has_file(&path) {
                self.missing.push(MissingImport { path, from: from.clone(), line, reference: reference.to_owned() });
            } else if !self.files.contains(&path) {
                self.files.push(path.clone());
                if depth > 1 && path.name().ends_with(".md") {
                    self.follow(files, &path, drops, read, depth - 1);
                }
            }
        }
    }
}
