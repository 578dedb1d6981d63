//! Offsets of lines, and splices of text.

use std::borrow::Cow;
use std::ops::Range;

use terret_model::Format;

pub const BLANKS: [char; 2] = [' ', '\t'];

/// Text that takes the place of a range. Its line endings are LF until it is applied.
#[derive(Debug)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl Splice {
    pub fn insert(at: usize, text: impl Into<String>) -> Self {
        Self { range: at..at, text: text.into() }
    }

    pub fn delete(range: Range<usize>) -> Self {
        Self { range, text: String::new() }
    }
}

/// Insertions at one offset keep their order. `None` if two splices overlap.
pub fn apply(text: &str, mut splices: Vec<Splice>, eol: &str) -> Option<String> {
    splices.sort_by_key(|splice| splice.range.start);
    let mut result = String::with_capacity(text.len() + 256);
    let mut done = 0;
    for splice in splices {
        result.push_str(text.get(done..splice.range.start)?);
        result.push_str(&splice.text.replace('\n', eol));
        done = splice.range.end;
    }
    result.push_str(text.get(done..)?);
    Some(result)
}

pub fn split_bom(text: &str) -> (&str, &str) {
    text.split_at(if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 })
}

/// The file's line ending: that of its first line.
pub fn eol(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(line, _)| line.ends_with('\r')) { "\r\n" } else { "\n" }
}

/// What ends the last line of `text`. A lone carriage return there must not become part of it.
pub fn last_eol(text: &str) -> &'static str {
    if text.ends_with('\r') { "\r\n" } else { eol(text) }
}

/// TOML has no such line ending.
pub fn ends_lines_with_cr(format: Format, text: &str) -> bool {
    format != Format::Toml && !text.contains('\n') && text.contains('\r')
}

/// The text with LF line endings if it has CR alone. No offset moves.
pub fn cr_as_lf(format: Format, text: &str) -> Cow<'_, str> {
    if ends_lines_with_cr(format, text) { text.replace('\r', "\n").into() } else { text.into() }
}

/// The start of the line that holds `at`.
pub fn start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |newline| newline + 1)
}

/// The start of the line after the one that holds `at`.
pub fn next(text: &str, at: usize) -> usize {
    text[at..].find('\n').map_or(text.len(), |newline| at + newline + 1)
}

/// The blanks that open the line that holds `at`.
pub fn indent(text: &str, at: usize) -> &str {
    let start = start(text, at);
    &text[start..skip_blanks(text, start)]
}

pub fn skip_blanks(text: &str, at: usize) -> usize {
    text.len() - text[at..].trim_start_matches(BLANKS).len()
}

/// The start of the line ending that ends at `at`, if one does.
pub fn break_before(text: &str, at: usize) -> Option<usize> {
    let before = text[..at].strip_suffix('\n')?;
    Some(before.strip_suffix('\r').unwrap_or(before).len())
}

/// The end of the line ending that starts at `at`, if one does.
pub fn break_after(text: &str, at: usize) -> Option<usize> {
    ["\n", "\r\n"].iter().find(|eol| text[at..].starts_with(**eol)).map(|eol| at + eol.len())
}

/// If only blanks precede `at` on its line, the start of the line ending before them.
pub fn own_line(text: &str, at: usize) -> Option<usize> {
    break_before(text, text[..at].trim_end_matches(BLANKS).len())
}

/// The start of the empty line above the line that starts at `at`, if there is one.
pub fn empty_above(text: &str, at: usize) -> Option<usize> {
    break_before(text, at).filter(|above| *above == 0 || text[..*above].ends_with('\n'))
}

/// The start of the `#` comments that stand directly above the line that starts at `at`.
pub fn comments_above(text: &str, mut at: usize) -> usize {
    while at > 0 {
        let above = start(text, at - 1);
        let line = text[above..at].trim_start();
        // An editor looks for these at the top of the file.
        if !line.starts_with('#') || line.starts_with("#:schema") || line.starts_with("# yaml-language-server") {
            break;
        }
        at = above;
    }
    at
}

/// What to delete to be rid of `content`: its whole lines, but for a comment at the end of the last one.
pub fn whole(text: &str, content: Range<usize>) -> Range<usize> {
    let after = skip_blanks(text, content.end);
    break_after(text, after).map_or(content.start..after, |end| start(text, content.start)..end)
}
