//! What a shell makes of a word: fields, braces and globs. Until the end, a backslash marks a quoted letter.

use std::path::Path;

use terret_model::text::wildcard;

use super::disk::{Access, Disk};
use crate::paths::absolute;
use crate::shell::Syntax;

const SPECIAL: &str = "\\*?[]{},!";
/// Braces that would make more words than this are left as they are.
const MOST_ALTERNATIVES: usize = 256;

/// The fields of one word, while its parts are added.
#[derive(Default)]
pub struct Fields {
    done: Vec<String>,
    current: Option<String>,
}

impl Fields {
    pub fn add(&mut self, text: &str, quoted: bool) {
        let field = self.current.get_or_insert_default();
        for letter in text.chars() {
            if letter == '\\' || (quoted && SPECIAL.contains(letter)) {
                field.push('\\');
            }
            field.push(letter);
        }
    }

    /// Adds the value of an unquoted variable or substitution.
    pub fn add_split(&mut self, text: &str) {
        for (index, piece) in text.split(char::is_whitespace).enumerate() {
            if index > 0 {
                self.done.extend(self.current.take());
            }
            if !piece.is_empty() {
                self.add(piece, false);
            }
        }
    }

    pub fn finish(self, disk: &Disk, folder: &Path, syntax: Syntax) -> Vec<String> {
        let mut words = Vec::new();
        for field in self.done.into_iter().chain(self.current).flat_map(alternatives) {
            let pattern = if syntax == Syntax::Posix { field.clone() } else { field.replace("\\\\", "/") };
            let found = if is_glob(&pattern) { matching(disk, folder, &pattern) } else { Vec::new() };
            words.extend(found.is_empty().then(|| unescaped(&field)).into_iter().chain(found));
        }
        words
    }
}

/// The letters that are not quoted, with their places.
fn active(field: &str) -> impl Iterator<Item = (usize, char)> {
    let mut escaped = false;
    field.char_indices().filter(move |(_, letter)| {
        let was_escaped = std::mem::take(&mut escaped);
        escaped = !was_escaped && *letter == '\\';
        !was_escaped && !escaped
    })
}

fn is_glob(field: &str) -> bool {
    active(field).any(|(at, letter)| matches!(letter, '*' | '?') || (letter == '[' && field[at..].contains(']')))
}

fn unescaped(field: &str) -> String {
    let (mut letters, mut plain) = (field.chars(), String::new());
    while let Some(letter) = letters.next() {
        plain.extend(if letter == '\\' { letters.next() } else { Some(letter) });
    }
    plain
}

/// `ab` and `ac` for `a{b,c}`.
fn alternatives(field: String) -> Vec<String> {
    let (mut done, mut waiting) = (Vec::new(), vec![field]);
    while let Some(field) = waiting.pop() {
        match braces(&field).filter(|marks| done.len() + waiting.len() + marks.len() < MOST_ALTERNATIVES) {
            Some(marks) => {
                let (before, after) = (&field[..marks[0]], &field[marks[marks.len() - 1] + 1..]);
                let choices = marks.windows(2).rev().map(|pair| &field[pair[0] + 1..pair[1]]);
                waiting.extend(choices.map(|choice| format!("{before}{choice}{after}")));
            }
            None => done.push(field),
        }
    }
    done
}

/// The places of the first innermost `{`, its commas and its `}`.
fn braces(field: &str) -> Option<Vec<usize>> {
    let mut marks = Vec::new();
    for (at, letter) in active(field) {
        match letter {
            '{' => marks = vec![at],
            ',' if !marks.is_empty() => marks.push(at),
            '}' if marks.len() > 1 => return Some([marks, vec![at]].concat()),
            '}' => marks.clear(),
            _ => {}
        }
    }
    None
}

fn matching(disk: &Disk, folder: &Path, pattern: &str) -> Vec<String> {
    let mut found = vec![String::new()];
    for part in pattern.split_inclusive('/') {
        let (glob, slash) = part.strip_suffix('/').map_or((part, ""), |glob| (glob, "/"));
        let mut longer = Vec::new();
        for start in found {
            if !is_glob(glob) {
                longer.push(start + &unescaped(part));
            } else if part == "**/" {
                let inside = disk.restricted_below(&absolute(folder, &start), Access::Either, &|entry| entry.is_folder);
                longer.extend(inside.iter().map(|entry| format!("{start}{}/", entry.name)));
                longer.push(start);
            } else {
                let names = disk.list(&absolute(folder, &start)).into_iter().map(|entry| entry.name);
                let visible = names.filter(|name| glob.starts_with('.') || !name.starts_with('.'));
                let matched = visible.filter(|name| fast_glob::glob_match(glob, name));
                longer.extend(matched.map(|name| format!("{start}{name}{slash}")));
            }
        }
        found = longer;
    }
    found.retain(|path| folder.join(path).symlink_metadata().is_ok());
    found
}

/// The value of `${NAME%.sql}` and its kin, given what follows the name. Absent for a form that is not known.
pub fn modified(value: Option<String>, operation: &str) -> Option<String> {
    if let Some(default) = operation.strip_prefix(":-").or_else(|| operation.strip_prefix('-')) {
        return value.filter(|value| !value.is_empty()).or_else(|| Some(default.to_owned()));
    }
    let value = value?;
    let glob = operation.trim_start_matches(['#', '%']);
    let mut cuts = (0..=value.len()).filter_map(|at| value.split_at_checked(at));
    let kept = match &operation[..operation.len() - glob.len()] {
        "#" => cuts.find(|(head, _)| wildcard(glob, head)).map(|(_, tail)| tail),
        "##" => cuts.rfind(|(head, _)| wildcard(glob, head)).map(|(_, tail)| tail),
        "%" => cuts.rfind(|(_, tail)| wildcard(glob, tail)).map(|(head, _)| head),
        "%%" => cuts.find(|(_, tail)| wildcard(glob, tail)).map(|(head, _)| head),
        _ if matches!(operation, "" | "[@]" | "[*]") || operation.starts_with(":?") => None,
        _ => {
            let (old, new) = operation.strip_prefix('/')?.trim_start_matches('/').split_once('/')?;
            return Some(value.replacen(old, new, 1));
        }
    };
    Some(kept.unwrap_or(&value).to_owned())
}
