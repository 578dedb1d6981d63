//! The scripts and targets that the project defines for npm, make and just.

use std::collections::BTreeSet;

use terret_load::Reader;
use terret_model::{Format, RelPath, text};
use terret_tree::Tree;

/// A program that runs what a file defines.
struct Runner {
    /// What stands before the target.
    calls: &'static [&'static [&'static str]],
    files: &'static [&'static str],
    /// Patterns for what one file defines.
    defined: fn(&Reader<'_>, &RelPath) -> Vec<String>,
}

const RUNNERS: [Runner; 3] = [
    Runner { calls: &[&["npm", "run"], &["pnpm", "run"]], files: &["package.json"], defined: scripts },
    Runner { calls: &[&["make"]], files: &["Makefile", "makefile", "GNUmakefile"], defined: recipes },
    Runner { calls: &[&["just"]], files: &["justfile", "Justfile", ".justfile"], defined: recipes },
];

/// For each runner, its files and what any of them defines: a text seldom says in which folder a command is run.
pub struct Targets([(Vec<RelPath>, BTreeSet<String>); RUNNERS.len()]);

pub struct Missing<'a> {
    pub name: &'a str,
    /// The sort of file that should define it, and the project's files of that sort.
    pub file: &'static str,
    pub paths: &'a [RelPath],
    pub known: &'a BTreeSet<String>,
}

impl Targets {
    pub fn of(tree: &Tree) -> Self {
        let named = tree.find_named(&RUNNERS.map(|runner| runner.files).concat());
        // It has a reader of its own: what is wrong with these files is no finding of ours.
        let reader = &Reader::new(tree);
        Self(RUNNERS.map(|runner| {
            let paths: Vec<_> = named.iter().filter(|path| runner.files.contains(&path.name())).cloned().collect();
            let known = paths.iter().flat_map(|path| (runner.defined)(reader, path)).collect();
            (paths, known)
        }))
    }

    /// The target that a command names, if the project has targets of that sort and not this one.
    pub fn missing<'a>(&'a self, words: &'a [String]) -> Option<Missing<'a>> {
        let (runner, (paths, known), rest) = RUNNERS.iter().zip(&self.0).find_map(|(runner, known)| {
            let call = runner.calls.iter().find(|call| words.iter().take(call.len()).eq(call.iter()))?;
            Some((runner, known, &words[call.len()..]))
        })?;
        let (name, more) = rest.split_first()?;
        let is_plain = name.starts_with(char::is_alphabetic)
            && name.ends_with(char::is_alphanumeric)
            && name.chars().all(|letter| letter.is_alphanumeric() || "-_:".contains(letter));
        // "make sure that" is prose.
        let is_command = more.first().is_none_or(|word| !word.chars().all(char::is_alphabetic));
        let is_defined = known.is_empty() || known.iter().any(|pattern| text::wildcard(pattern, name));
        (is_plain && is_command && !is_defined).then_some(Missing { name, file: runner.files[0], paths, known })
    }
}

fn scripts(reader: &Reader<'_>, path: &RelPath) -> Vec<String> {
    let Some(file) = reader.settings_at(path, Format::Json) else { return vec!["*".to_owned()] };
    file.value["scripts"].as_object().into_iter().flat_map(|scripts| scripts.keys()).cloned().collect()
}

/// Every word before the colon of a line that is not indented. That is more than the targets, and never fewer.
fn recipes(reader: &Reader<'_>, path: &RelPath) -> Vec<String> {
    let mut found = Vec::new();
    for line in reader.text(path).unwrap_or_default().replace("\\\n", " ").lines() {
        let first = line.split_whitespace().next().unwrap_or_default();
        if line.starts_with(['\t', '#']) || first.is_empty() {
            continue;
        }
        // Other files and macros may define anything. A file of variables defines nothing.
        let is_open = ["include", "import", "mod", "$(eval", "$(foreach"].contains(&first.trim_matches(['-', '?']));
        if is_open && !line.contains(".env") {
            found.push("*".to_owned());
        } else if let Some((names, _)) = line.replace("\\:", "%").split_once(':') {
            let pattern = |name: &str| match name.split_once('$') {
                Some((start, _)) => format!("{start}*"),
                None => name.trim_start_matches('@').replace('%', "*"),
            };
            found.extend(names.split_whitespace().take_while(|name| !name.contains(['=', '*'])).map(pattern));
        }
    }
    found
}
