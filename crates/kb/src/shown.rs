//! What a reader is shown of a file, and the rule that a write replaces nothing else.
//!
//! A server remembers nothing between calls, so a read that leaves text out says so in the hash that the write must
//! pass: `HASH.START-END`, with the bytes that were shown.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;
use similar::{Algorithm, DiffOp, capture_diff_slices};
use terret_model::{Code, Diagnostic, RelPath, Result, credentials, text};

/// The most text in one answer; clients cut off results of about twice this.
const READ_BYTES: usize = 24_000;

/// A `content_hash`.
pub struct Version {
    pub hash: String,
    /// `None` if the reader has it all.
    pub shown: Option<Range<usize>>,
}

impl Version {
    pub fn parse(given: &str) -> Self {
        let Some((hash, range)) = given.split_once('.') else { return Self { hash: given.to_owned(), shown: None } };
        let range = range.split_once('-').and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
        Self { hash: hash.to_owned(), shown: Some(range.unwrap_or_default()) }
    }

    pub fn of(bytes: &[u8], shown: Option<Range<usize>>) -> Self {
        Self { hash: text::sha256(bytes), shown }
    }
}

impl From<Version> for Value {
    fn from(Version { hash, shown }: Version) -> Self {
        shown.map_or(hash.clone(), |shown| format!("{hash}.{}-{}", shown.start, shown.end)).into()
    }
}

/// Puts into `answer` the part of `text[span]` from `offset` on, with `next_offset` if there is more, and the hash of
/// `bytes`, which `text` shows.
pub fn put_part(answer: &mut Value, field: &str, bytes: &[u8], text: &str, span: Range<usize>, offset: Option<usize>) {
    let whole = &text[span.clone()];
    let start = whole.floor_char_boundary(offset.unwrap_or_default());
    let end = part_end(whole, start);
    answer[field] = whole[start..end].into();
    if end < whole.len() {
        answer["next_offset"] = end.into();
    }
    // Only the part before tells where a part starts, so a reader who asks for that very place has all before it.
    let mut starts = std::iter::successors(Some(0), |at| (*at < start).then(|| part_end(whole, *at)));
    let shown = span.start + if starts.any(|at| at == start) { 0 } else { start }..span.start + end;
    let is_all = text[..shown.start].trim().is_empty() && text[shown.end..].trim().is_empty();
    answer["content_hash"] = Version::of(bytes, (!is_all).then_some(shown)).into();
}

/// At the end of a line, where there is one.
fn part_end(text: &str, start: usize) -> usize {
    let limit = text.floor_char_boundary(start + READ_BYTES);
    let line_end = text[start..limit].rfind('\n').filter(|at| limit < text.len() && *at > READ_BYTES / 2);
    line_end.map_or(limit, |at| start + at + 1)
}

/// Refuses `new` in place of `old` unless it has each line that was not `shown`.
pub fn check_unseen(file: &RelPath, old: &str, shown: Option<Range<usize>>, new: &str) -> Result<()> {
    let Some(shown) = shown else { return Ok(()) };
    let mut kept = HashMap::<&str, usize>::new();
    new.lines().for_each(|line| *kept.entry(line.trim()).or_default() += 1);
    let unseen = [old.get(..shown.start), old.get(shown.end..)].map(|part| part.unwrap_or(old));
    let mut lost = 0;
    for line in unseen.iter().flat_map(|part| part.lines()).map(str::trim).filter(|line| !line.is_empty()) {
        match kept.get_mut(line).filter(|left| **left > 0) {
            Some(left) => *left -= 1,
            None => lost += 1,
        }
    }
    if lost == 0 {
        return Ok(());
    }
    let message = format!("this would replace {} that the read left out", text::count(lost, "line"));
    let hint = "use `concept_patch` or `section`; or read on to the last part, and pass that one's `content_hash`";
    Err(Diagnostic::error(Code::PartlyRead, message).file(file).hint(hint).into())
}

/// An edit of a redacted text, with its credentials put back.
pub struct Restored {
    pub text: String,
    /// A line with a credential was changed or removed.
    pub has_lost_some: bool,
}

/// `edited` is a change of `original` as it is shown. Each line that stayed gets back what it hid.
pub fn restore(original: &str, edited: &str) -> Restored {
    let hidden = credentials::in_prose(original);
    if hidden.is_empty() {
        return Restored { text: edited.to_owned(), has_lost_some: false };
    }
    // A private key of many lines is shown within one.
    let is_hidden = |at: usize| hidden.get(hidden.partition_point(|it| it.end <= at)).is_some_and(|it| it.start <= at);
    let (mut originals, mut start) = (Vec::new(), 0);
    for end in original.match_indices('\n').map(|(at, _)| at).filter(|at| !is_hidden(*at)).chain([original.len()]) {
        originals.push(original[start..end].trim_end_matches('\r'));
        start = end + 1;
    }
    let shown = credentials::redact(original);
    let (old, mut new): (Vec<&str>, Vec<&str>) = (shown.lines().collect(), edited.lines().collect());
    let mut lost = old.iter().zip(&originals).filter(|(shown, original)| shown != original).count();
    for step in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let DiffOp::Equal { old_index, new_index, len } = step else { continue };
        for at in (0..len).filter(|at| old[old_index + at] != originals[old_index + at]) {
            new[new_index + at] = originals[old_index + at];
            lost -= 1;
        }
    }
    let endings = edited.split_inclusive('\n').zip(edited.lines()).map(|(whole, line)| &whole[line.len()..]);
    Restored {
        text: new.into_iter().zip(endings).flat_map(|(line, ending)| [line, ending]).collect(),
        has_lost_some: lost > 0,
    }
}

pub fn redacted_refusal(file: &RelPath) -> Diagnostic {
    let message = format!("this would lose a value that reads show as `{}`", credentials::REDACTED);
    let hint = "leave that line as it is; to remove the credential, replace the word with `concept_patch`";
    Diagnostic::error(Code::Redacted, message).file(file).hint(hint)
}
