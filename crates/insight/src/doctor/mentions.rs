//! The paths and commands that a text names.

use std::collections::BTreeSet;
use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};
use terret_hook::shell;
use terret_model::text::LineIndex;

const SHELL_BLOCKS: [&str; 6] = ["", "sh", "bash", "zsh", "shell", "console"];

/// The words of a line that look like a path in the project, without a leading `./` or a closing slash.
pub fn paths(line: &str) -> Vec<Range<usize>> {
    let ends_word = |letter: char| !letter.is_alphanumeric() && !"._-+/@[]~$".contains(letter);
    let mut found = Vec::new();
    for word in line.split(ends_word).map(|word| word.trim_end_matches('.').trim_start_matches(['[', '@'])) {
        // Brackets are a link's, or part of a route such as `users/[id]`.
        let word = if word.contains('[') { word } else { word.trim_end_matches(']') };
        let path = word.strip_prefix("./").unwrap_or(word).trim_matches('/');
        // `/docs` is a route or a command.
        let is_address = word.starts_with("//") || (word.starts_with('/') && !word[1..].contains(['/', '.']));
        if word.contains(['/', '.']) && !is_address && path.contains(char::is_alphanumeric) {
            let start = path.as_ptr().addr() - line.as_ptr().addr();
            found.push(start..start + path.len());
        }
    }
    found
}

/// Whether a text has one of these words, outside code and in any case.
pub fn says(text: &str, words: &str) -> bool {
    let mut own = text.split_whitespace().map(|word| word.trim_matches(['*', '"', '(', ')', '.', ',', ':', ';']));
    own.any(|word| words.split(' ').any(|it| it.eq_ignore_ascii_case(word)))
}

/// What leads up to a mention in the last of these lines: that line's start, after the unfinished sentence or the
/// heading that stands above it or above its list.
pub fn lead(lines: &[&str], mention: &str) -> String {
    let mut lines = lines.iter().rev().map(|line| line.trim());
    let start = lines.next().and_then(|line| line.split(mention).next()).unwrap_or_default();
    let is_item = |line: &str| {
        ["- ", "* ", ". ", "|", "```"].iter().any(|mark| line.trim_start_matches(char::is_numeric).starts_with(mark))
    };
    let above = lines.find(|line| line.ends_with(':') || !(line.is_empty() || is_item(line)));
    format!("{} {start}", above.filter(|line| !line.ends_with('.')).unwrap_or_default())
}

/// The numbers of the lines in blocks of sample code. Shell text is meant to be run, and so is no sample.
pub fn samples(text: &str, with_plain: bool) -> BTreeSet<usize> {
    let (lines, mut found) = (LineIndex::of(text), BTreeSet::new());
    for (event, span) in Parser::new(text).into_offset_iter() {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event
            && if ["", "text"].contains(&&*language) { with_plain } else { !SHELL_BLOCKS.contains(&&*language) }
        {
            found.extend(lines.line_at(span.start)..lines.line_at(span.end));
        }
    }
    found
}

/// The words of each command in a span of code or a block of shell text, with its line.
pub fn commands(text: &str) -> Vec<(usize, Vec<String>)> {
    let (lines, mut found, mut in_shell) = (LineIndex::of(text), Vec::new(), false);
    for (event, span) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) => {
                in_shell = SHELL_BLOCKS.contains(&&*language)
            }
            Event::End(TagEnd::CodeBlock) => in_shell = false,
            Event::Text(_) if !in_shell => {}
            Event::Text(code) | Event::Code(code) => {
                for (number, line) in (lines.line_at(span.start)..).zip(code.lines()) {
                    // The shell would take `build:<name>` for `build:` with its input from a file.
                    let line = line.trim_start_matches("$ ").replace(['<', '>'], "*");
                    let words = |command: shell::Simple| command.words.into_iter().map(|word| word.text).collect();
                    found.extend(shell::split(&line).into_iter().map(|command| (number, words(command))));
                }
            }
            _ => {}
        }
    }
    found
}
