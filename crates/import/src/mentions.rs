//! Paths that the project's texts name, which an import must not break in silence.

use std::collections::BTreeMap;

use terret_model::{Code, Diagnostic, INSTRUCTIONS_FILE, Kind, RelPath, Result};
use terret_tree::Tree;

use crate::report::{Fate, Report};

/// The words of a text that may be paths from the project's root, each with its line.
pub(crate) fn paths(text: &str) -> impl Iterator<Item = (usize, &str)> {
    fn words(line: &str) -> impl Iterator<Item = &str> {
        let words = line.split(|c: char| !c.is_alphanumeric() && !"._-/~".contains(c));
        // `$ROOT/.claude/x` and `./.claude/x` both name `.claude/x`, but `~/.claude/x` does not.
        let local =
            words.filter(|word| !word.starts_with('~') && !word.starts_with("HOME/") && !word.starts_with("//"));
        local.map(|word| {
            word.find("/.")
                .filter(|_| !word.starts_with('.') || word.starts_with("./"))
                .map_or(word, |at| &word[at + 1..])
        })
    }
    let lines = text.lines().enumerate().filter(|(_, line)| line.contains('/'));
    lines.flat_map(|(at, line)| {
        words(line).filter(|word| word.contains('/')).map(move |word| (at + 1, word.trim_end_matches(['.', '/'])))
    })
}

/// Warns of texts that name a file which the import moved and the sync did not make again. Call it after the sync.
pub fn stale_mentions(tree: &Tree, report: &Report) -> Result<Vec<Diagnostic>> {
    let mut moved = BTreeMap::new();
    for seen in report.files().filter(|seen| seen.fate != Fate::Left) {
        if let Some(source) = seen.source.as_ref().filter(|_| tree.kind(&seen.path).is_ok_and(|kind| kind.is_none())) {
            moved.insert(seen.path.as_str(), source);
        }
    }
    if moved.is_empty() {
        return Ok(Vec::new());
    }
    let is_prose = |kind: Kind| kind == Kind::Instructions || kind.is_document();
    let root = RelPath::of(INSTRUCTIONS_FILE);
    let sources = report.items.iter().filter(|item| is_prose(item.id.kind)).map(|item| &item.source);
    // Instructions send agents to the project's other pages.
    let files = if tree.is_home() { Vec::new() } else { tree.unignored_files(&RelPath::root())? };
    let pages = files.iter().filter(|file| file.name().ends_with(".md"));
    let mut warnings = Vec::new();
    for file in sources.chain([&root]).chain(pages) {
        let text = tree.read_text(file).ok().flatten();
        for (line, path) in paths(text.as_deref().unwrap_or_default()) {
            if let Some(source) = moved.remove(path) {
                let source = tree.shown(source);
                let warning = Diagnostic::warning(Code::Moved, format!("this names {path}, which is now {source}"));
                warnings.push(warning.at(file, line).hint("update the text"));
            }
        }
    }
    Ok(warnings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_found_from_the_root() {
        let text = "See `.a/b.md`.\nRun $ROOT/.a/c.sh, ./.a/d/ or ~/.a/e and x/Y.md.";
        assert_eq!(paths(text).collect::<Vec<_>>(), [(1, ".a/b.md"), (2, ".a/c.sh"), (2, ".a/d"), (2, "x/Y.md")]);
    }
}
