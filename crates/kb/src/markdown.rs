//! The links and headings of a body, with their places. Code is never mistaken for either.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

const OPTIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_FOOTNOTES).union(Options::ENABLE_WIKILINKS);

pub struct Destination {
    pub target: String,
    /// Where the target is spelled.
    pub span: Range<usize>,
    pub wiki: bool,
}

pub fn destinations(body: &str) -> Vec<Destination> {
    let mut events = Parser::new_ext(body, OPTIONS).into_offset_iter();
    let mut found = Vec::new();
    let mut add = |target: &str, span: Option<Range<usize>>, wiki| {
        found.extend(span.map(|span| Destination { target: target.to_owned(), span, wiki }));
    };
    for (_, definition) in events.reference_definitions().iter() {
        add(&definition.dest, spelled_after(body, definition.span.clone(), "]:"), false);
    }
    let (mut open, mut label_end) = (Vec::new(), 0);
    for (event, range) in &mut events {
        match event {
            Event::Start(Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. }) => {
                open.push((link_type, dest_url));
                label_end = range.start;
                continue;
            }
            Event::End(TagEnd::Link | TagEnd::Image) => match open.pop() {
                Some((LinkType::Inline, target)) => {
                    add(&target, spelled_after(body, label_end..range.end, "]("), false)
                }
                Some((LinkType::WikiLink { .. }, target)) => {
                    let start = body.get(range.clone()).and_then(|link| link.find(&*target)).map(|at| range.start + at);
                    add(&target, start.map(|start| start..start + target.len()), true);
                }
                _ => {}
            },
            _ => {}
        }
        label_end = range.end;
    }
    found.sort_by_key(|destination| destination.span.start);
    found
}

/// The destination that follows `opener`.
fn spelled_after(body: &str, within: Range<usize>, opener: &str) -> Option<Range<usize>> {
    let rest = body.get(within.clone())?.split_once(opener)?.1.trim_start();
    let start = within.end - rest.len();
    if let Some(bracketed) = rest.strip_prefix('<') {
        return Some(start + 1..start + 1 + bracketed.find('>')?);
    }
    let rest = if opener == "](" { rest.strip_suffix(')')? } else { rest };
    Some(start..start + rest.find(char::is_whitespace).unwrap_or(rest.len()))
}

pub struct Section {
    pub heading: String,
    pub level: usize,
    /// From the heading to the next one of its level or above.
    pub span: Range<usize>,
}

pub fn sections(body: &str) -> Vec<Section> {
    let (mut found, mut open, mut in_heading) = (Vec::<Section>::new(), Vec::<usize>::new(), false);
    for (event, range) in Parser::new_ext(body, OPTIONS).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { level, .. }) => {
                while let Some(ended) = open.pop_if(|last| found[*last].level >= level as usize) {
                    found[ended].span.end = range.start;
                }
                open.push(found.len());
                found.push(Section { heading: String::new(), level: level as usize, span: range.start..body.len() });
                in_heading = true;
            }
            Event::End(TagEnd::Heading(_)) => in_heading = false,
            Event::Text(text) | Event::Code(text) if in_heading => {
                found.last_mut().into_iter().for_each(|section| section.heading.push_str(&text));
            }
            _ => {}
        }
    }
    found
}

/// The words of a piece of Markdown, without its markup and link targets.
pub fn plain(markdown: &str) -> String {
    let pieces = Parser::new_ext(markdown, OPTIONS).filter_map(|event| match event {
        Event::Text(text) | Event::Code(text) | Event::Html(text) | Event::InlineHtml(text) => Some(text),
        Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link) => None,
        Event::End(_) | Event::SoftBreak | Event::HardBreak => Some(" ".into()),
        _ => None,
    });
    pieces.fold(String::new(), |all, piece| all + &piece)
}

/// One line of text that stays text when it is put into Markdown.
pub fn escape(line: &str) -> String {
    let marked = |c| matches!(c, '\\' | '[' | ']' | '<' | '`' | '*').then_some('\\').into_iter().chain([c]);
    line.replace(char::is_control, " ").chars().flat_map(marked).collect()
}

/// The line ending of the first line.
pub fn newline(text: &str) -> &'static str {
    if text.split_once('\n').is_some_and(|(first, _)| first.ends_with('\r')) { "\r\n" } else { "\n" }
}

pub fn with_newline(text: &str, newline: &str) -> String {
    text.replace("\r\n", "\n").replace('\n', newline)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_link_is_found_where_it_is_spelled() {
        let body = "[a `](x)`](a.md \"t\") [![i](i.png)](<b c.md>) [r] [[w#s|l]] `[no](no.md)`[^f] [](e(1).md)\n\n\
                    ```\n[no](no.md)\n```\n\n[r]: r.md#top\n\n[^f]: note\n";
        let spelled: Vec<_> = destinations(body).into_iter().map(|found| &body[found.span]).collect();
        assert_eq!(spelled, ["a.md", "i.png", "b c.md", "w#s", "e(1).md", "r.md#top"]);
    }

    #[test]
    fn a_section_holds_its_subsections() {
        let body = "# A\n## `B`\n```\n# no\n```\n# C\n";
        let found: Vec<_> = sections(body).into_iter().map(|section| (section.heading, &body[section.span])).collect();
        assert_eq!(found[0].1, "# A\n## `B`\n```\n# no\n```\n");
        assert_eq!((found[1].0.as_str(), found[2].1, found.len()), ("B", "# C\n", 3));
    }
}
