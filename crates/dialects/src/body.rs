//! The parts of a body that differ by client: `terret:only` sections and `{{terret.…}}` placeholders.

use terret_model::{Audience, text};

pub const PLACEHOLDERS: [&str; 7] =
    ["client", "model", "instructions_file", "skills_dir", "command_prefix", "commands", "ask_tool"];

/// In bytes: room for the id of every surface.
const LONGEST_MARKER: usize = 1024;

/// The lines of Markdown, each with whether it belongs to a code fence.
pub fn lines(text: &str) -> impl Iterator<Item = (&str, bool)> {
    let mut open: Option<(char, usize)> = None;
    text.split_inclusive('\n').map(move |line| {
        let trimmed = line.trim();
        let mark = trimmed.chars().next().filter(|c| matches!(c, '`' | '~'));
        let run = mark.map(|mark| (mark, trimmed.len() - trimmed.trim_start_matches(mark).len()));
        let was_open = open.is_some();
        match (open, run) {
            (None, Some((_, length))) if length >= 3 && !trimmed[length..].contains('`') => open = run,
            (Some((opened, needed)), Some((mark, length)))
                if mark == opened && length >= needed && length == trimmed.len() =>
            {
                open = None
            }
            _ => {}
        }
        (line, was_open || open.is_some())
    })
}

/// A stretch of a body and the clients that it is for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Section {
    pub audience: Audience,
    pub text: String,
    /// The line of its opening marker, counted from 0.
    pub line: usize,
}

/// Splits a body at its markers, which may stand alone on a line or inside one. Code is left alone.
/// The error is the line, counted from 0, and what is wrong there.
pub fn sections(body: &str) -> Result<Vec<Section>, (usize, &'static str)> {
    let fresh = |only: Option<Vec<String>>, line: usize| Section {
        audience: Audience { only, except: Vec::new() },
        text: String::new(),
        line,
    };
    let (mut done, mut current) = (Vec::new(), fresh(None, 0));
    for (number, (line, fenced)) in lines(body).enumerate() {
        let mut rest = line;
        while let Some((before, words, after)) = marker(rest).filter(|_| !fenced) {
            let alone = rest.len() == line.len() && before.trim().is_empty() && after.trim().is_empty();
            let only = match (words.strip_prefix("terret:only"), &current.audience.only) {
                (Some(_), Some(_)) => return Err((number, "`terret:only` sections cannot be nested")),
                (Some(""), None) => return Err((number, "`terret:only` names no client")),
                (Some(ids), None) => {
                    Some(ids.split([' ', ',', '\t']).filter(|id| !id.is_empty()).map(str::to_owned).collect())
                }
                (None, Some(_)) => None,
                (None, None) => return Err((number, "`terret:end` has no `terret:only` before it")),
            };
            current.text.push_str(if alone { "" } else { before });
            done.push(std::mem::replace(&mut current, fresh(only, number)));
            rest = if alone { "" } else { after };
        }
        current.text.push_str(rest);
    }
    if current.audience.only.is_some() {
        return Err((current.line, "this `terret:only` section is never ended"));
    }
    done.push(current);
    Ok(done)
}

/// The first marker outside inline code, with the text before and after it.
fn marker(line: &str) -> Option<(&str, &str, &str)> {
    let mut code = InlineCode::of(line);
    line.match_indices("<!--").find_map(|(start, _)| {
        let (inner, after) = split_nearby(line[start + 4..].trim_start(), "terret:", "-->")?;
        let is_marker = matches!(inner.split_whitespace().next(), Some("terret:only" | "terret:end"));
        (is_marker && !code.holds(start)).then(|| (&line[..start], inner.trim(), after))
    })
}

/// Splits text that begins with `start` at a `close` that follows soon. A search to the end of the line, from each of
/// many openings, would take quadratic time.
pub(crate) fn split_nearby<'a>(text: &'a str, start: &str, close: &str) -> Option<(&'a str, &'a str)> {
    let near = text.starts_with(start).then(|| &text[..text.floor_char_boundary(LONGEST_MARKER)])?;
    near.find(close).map(|at| (&text[..at], &text[at + close.len()..]))
}

/// Tells which places of a line lie between backticks, when asked from left to right.
pub(crate) struct InlineCode<'a> {
    line: &'a str,
    seen: usize,
    is_open: bool,
}

impl<'a> InlineCode<'a> {
    pub fn of(line: &'a str) -> Self {
        Self { line, seen: 0, is_open: false }
    }

    pub fn holds(&mut self, at: usize) -> bool {
        self.is_open ^= !self.line[self.seen..at].matches('`').count().is_multiple_of(2);
        self.seen = at;
        self.is_open
    }
}

/// Whether the body can differ between clients.
pub fn varies(body: &str) -> bool {
    body.contains("terret") && (body.contains("terret:only") || body.contains("terret."))
}

/// Replaces each `{{terret.NAME}}` outside code fences for which `value` has an answer. It is given the name and the
/// line, counted from 0.
pub fn fill(body: &str, mut value: impl FnMut(&str, usize) -> Option<String>) -> String {
    let mut filled = String::with_capacity(body.len());
    for (number, (mut rest, fenced)) in lines(body).enumerate() {
        while let Some((before, tail)) = rest.split_once("{{").filter(|_| !fenced) {
            let found = split_nearby(tail.trim_start(), "terret.", "}}")
                .and_then(|(inner, after)| Some((value(inner.trim().strip_prefix("terret.")?, number)?, after)));
            let (text, after) = found.unwrap_or_else(|| ("{{".to_owned(), tail));
            filled.extend([before, &text]);
            rest = after;
        }
        filled.push_str(rest);
    }
    filled
}

/// A hint for a placeholder that does not exist.
pub fn suggest_placeholder(name: &str) -> String {
    text::suggest(name, PLACEHOLDERS.into_iter().chain(["repo:NAME", "path:NAME"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sections_split_at_markers_but_not_in_code() {
        let body = "a\n<!-- terret:only x, y -->\nb\n<!-- terret:end -->\n`<!-- terret:end -->` <!-- terret:only z -->c<!-- terret:end -->\n```\n<!-- terret:end -->\n```\n";
        let found = sections(body).unwrap();
        let texts: Vec<_> = found.iter().map(|section| section.text.as_str()).collect();
        assert_eq!(texts, ["a\n", "b\n", "`<!-- terret:end -->` ", "c", "\n```\n<!-- terret:end -->\n```\n"]);
        assert!(found[1].audience.includes("y") && !found[1].audience.includes("z"));
        assert_eq!(sections("a\n<!-- terret:only x -->\n").unwrap_err().0, 1);
    }

    #[test]
    fn only_our_placeholders_outside_fences_are_filled() {
        let filled = fill("{{ terret.a }} {{b}} {{\n~~~\n{{terret.a}}\n~~~\n", |name, _| Some(name.to_uppercase()));
        assert_eq!(filled, "A {{b}} {{\n~~~\n{{terret.a}}\n~~~\n");
    }
}
