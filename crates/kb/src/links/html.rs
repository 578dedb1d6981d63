//! The links in a piece of HTML.

use std::ops::Range;

const LINK_ATTRIBUTES: [&str; 5] = ["href", "src", "srcset", "poster", "data-src"];
const VERBATIM: [&str; 6] = ["<pre", "<code", "<script", "<style", "<textarea", "<!--"];

/// Whether some of its text is never read as Markdown.
pub fn has_verbatim_text(html: &str) -> bool {
    VERBATIM.iter().any(|opener| html.contains(opener))
}

/// Where the tags in `body[html]` name a file. An expression, as in `:href="a.url"` or `src={a}`, names none.
pub fn targets(body: &str, html: Range<usize>) -> Vec<Range<usize>> {
    let text = &body[..html.end];
    let (mut found, mut at, mut is_in_tag) = (Vec::new(), html.start, false);
    while let Some(distance) = text[at..].find(['<', '>', '=']) {
        let (before, rest) = text.split_at(at + distance);
        at += distance + 1;
        if !rest.starts_with('=') {
            is_in_tag = rest.starts_with('<') && text[at..].starts_with(|c: char| c.is_ascii_alphabetic());
        } else if is_in_tag {
            let value = value_at(text, at);
            at = value.end;
            let is_named = |name: &str| before.strip_suffix(name).is_some_and(|it| it.ends_with(char::is_whitespace));
            if !LINK_ATTRIBUTES.into_iter().any(is_named) || text[value.clone()].contains(['{', '<']) {
                continue;
            }
            found.extend(if is_named("srcset") { images(text, value) } else { vec![value] });
        }
    }
    found
}

/// The value of an attribute, without its quotes.
fn value_at(text: &str, start: usize) -> Range<usize> {
    let (start, length) = match text[start..].chars().next() {
        Some(quote @ ('"' | '\'')) => (start + 1, text[start + 1..].find(quote)),
        Some('{') => (start, text[start..].find('}')),
        _ => (start, text[start..].find(|c: char| c.is_ascii_whitespace() || c == '>')),
    };
    length.map_or(text.len()..text.len(), |length| start..start + length)
}

/// The paths in `small.png, large.png 2x`.
fn images(text: &str, list: Range<usize>) -> Vec<Range<usize>> {
    let (mut found, mut end) = (Vec::new(), list.start);
    for item in text[list].split_inclusive(", ") {
        end += item.len();
        let item = item.trim_start();
        let path = item.split_whitespace().next().unwrap_or_default().trim_end_matches(',');
        found.push(end - item.len()..end - item.len() + path.len());
    }
    found
}
