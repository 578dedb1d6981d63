//! Comparing texts that were copied by hand or by another tool.

use std::collections::HashSet;

use crate::body;

/// The longest description that Agent Skills allows.
const DESCRIPTION: usize = 1024;
/// Fewer shared lines than this are chance.
pub const MANY_LINES: usize = 3;
/// In bytes: a shorter line recurs by chance.
pub const SENTENCE: usize = 20;
/// In bytes: a longer text says more than where to look.
const LONGEST_POINTER: usize = 600;

/// The lines that say something, without the spaces at their ends.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines().map(str::trim_end).filter(|line| !line.is_empty())
}

/// Whether two texts differ at most in blank lines and in spaces at the ends of lines.
pub fn same(a: &str, b: &str) -> bool {
    lines(a).eq(lines(b))
}

/// What texts that are the [`same`] have in common.
pub fn key(text: &str) -> String {
    lines(text).collect::<Vec<_>>().join("\n")
}

/// `whole` without the run of lines that is `part`, if it has one.
pub fn without(whole: &str, part: &str) -> Option<String> {
    let all: Vec<&str> = whole.split_inclusive('\n').collect();
    let said: Vec<(usize, &str)> =
        all.iter().map(|line| line.trim_end()).enumerate().filter(|(_, line)| !line.is_empty()).collect();
    let wanted: Vec<&str> = lines(part).collect();
    let run = said.windows(wanted.len().max(1)).find(|run| run.iter().map(|(_, line)| line).eq(&wanted))?;
    Some(join([&all[..run[0].0].concat(), &all[run[run.len() - 1].0 + 1..].concat()]))
}

/// The stretches between blank lines. A code fence is never split.
pub fn paragraphs(text: &str) -> Vec<String> {
    let mut found = vec![String::new()];
    for (line, fenced) in body::lines(text) {
        match found.last_mut() {
            Some(last) if fenced || !line.trim().is_empty() => last.push_str(line),
            _ => found.push(String::new()),
        }
    }
    found.retain(|paragraph| !paragraph.is_empty());
    found
}

/// The paragraphs of `text` that have a line which is not among `known`.
pub fn beyond(text: &str, known: &HashSet<&str>) -> String {
    // A tool that joins texts may push their headings down.
    let is_known = |line: &str| known.contains(line.trim_start_matches('#').trim());
    join(paragraphs(text).iter().filter(|paragraph| !lines(paragraph).all(is_known)))
}

/// The lines of these texts, as [`beyond`] looks them up.
pub fn index<'a>(texts: impl Iterator<Item = &'a str>) -> HashSet<&'a str> {
    texts.flat_map(lines).map(|line| line.trim_start_matches('#').trim()).collect()
}

/// How many whole sentences of `text` are also lines of `other`.
pub fn repeated_lines(text: &str, other: &str) -> usize {
    let known = index([other].into_iter());
    lines(text).filter(|line| line.len() >= SENTENCE && known.contains(line.trim())).count()
}

/// Whether the text only sends its reader to the file of this name.
pub fn points_to(text: &str, name: &str) -> bool {
    text.len() <= LONGEST_POINTER && text.contains(name)
}

/// Whether the path is that of a rule or of instructions, such as `api.md` or `web/.cursorrules`.
pub fn is_file_name(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    let is_dotfile = name.strip_prefix('.').is_some_and(|rest| !rest.is_empty() && !rest.contains([' ', '.']));
    is_dotfile || [".md", ".mdc", ".txt"].iter().any(|ending| name.ends_with(ending))
}

/// A body's title and its first lines of text, for a client that listed it by either.
pub fn summary(body: &str, count: usize) -> String {
    let said = || lines(body).map(str::trim);
    let title = said().next().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches('#').trim());
    let text = said().filter(|line| !line.starts_with('#')).take(count).collect::<Vec<_>>().join(" ");
    let parts: Vec<&str> = title.into_iter().chain([text.as_str()]).filter(|part| !part.is_empty()).collect();
    parts.join(": ").chars().take(DESCRIPTION).collect()
}

/// The texts that are not blank, with one blank line between them.
pub fn join(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let trimmed = |text: &str| (!text.trim().is_empty()).then(|| format!("{}\n", text.trim_matches('\n')));
    texts.into_iter().filter_map(|text| trimmed(text.as_ref())).collect::<Vec<_>>().join("\n")
}

/// `a`, `a and b`, `a, b and c`.
pub fn and(words: &[impl AsRef<str>]) -> String {
    let words: Vec<&str> = words.iter().map(AsRef::as_ref).collect();
    match words.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => words.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_cut_out_whatever_its_blank_lines() {
        assert_eq!(without("top\n\na\n\n\nb \nend\n", "a\nb\n").unwrap(), "top\n\nend\n");
        assert_eq!(without("a\nx\nb\n", "a\nb\n"), None);
        assert_eq!(without("a\n", ""), None);
    }

    #[test]
    fn a_paragraph_with_a_new_line_is_kept_whole() {
        let known = index(["# T\na\n```\nb\n```\n"].into_iter());
        assert_eq!(beyond("## T\n\na\n\n```\nb\n\nnew\n```\n", &known), "```\nb\n\nnew\n```\n");
    }
}
