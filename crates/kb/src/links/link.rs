//! A page's references to files: Markdown links, wikilinks and path fields.

use std::ops::Range;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::destinations::{self, wikilinks};
use crate::page::{Page, items};

/// Each path field as its top-level key and the key inside that, if any.
const PATH_FIELDS: [(&str, Option<&str>); 6] = [
    ("resource", None),
    ("computation", None),
    ("superseded_by", None),
    ("sources", Some("resource")),
    ("executor", Some("resource")),
    ("attester", Some("resource")),
];

/// What a link says, which is all that the index keeps of it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Reference {
    pub syntax: Syntax,
    /// Decoded, and without a fragment.
    pub path: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Syntax {
    Markdown,
    Wiki,
    Field,
}

pub struct Link {
    pub reference: Reference,
    pub spelling: String,
    pub form: Form,
}

pub enum Form {
    /// With the place of the spelling in the page's text.
    Text(Range<usize>),
    /// With the top-level key and a JSON pointer below it.
    Field(&'static str, String),
}

impl Link {
    fn new(syntax: Syntax, spelling: &str, form: Form) -> Option<Self> {
        let path = if syntax == Syntax::Wiki { spelling.to_owned() } else { local_path(spelling)? };
        Some(Self { reference: Reference { syntax, path }, spelling: spelling.to_owned(), form })
    }

    pub fn line(&self, page: &Page) -> usize {
        match &self.form {
            Form::Text(span) => terret_model::text::line_at(page.text, span.start),
            Form::Field(key, _) => page.line_of(key),
        }
    }
}

/// The path fields, then the other links in the order of the text. URLs and links within the page are left out.
pub fn of(page: &Page) -> Vec<Link> {
    let mut found = Vec::new();
    for (key, inner) in PATH_FIELDS {
        let is_list = page.field(key).is_some_and(Value::is_array);
        for (position, item) in items(page.field(key)).iter().enumerate() {
            // A value with spaces describes a scope, such as "all queries in project X".
            let value = inner.map_or(item, |inner| &item[inner]).as_str();
            let value = value.filter(|text| !text.contains(' ') && !text.starts_with("[["));
            let steps = is_list.then(|| position.to_string()).into_iter().chain(inner.map(str::to_owned));
            let pointer = steps.fold(String::new(), |pointer, step| pointer + "/" + &step);
            found.extend(value.and_then(|value| Link::new(Syntax::Field, value, Form::Field(key, pointer))));
        }
    }
    // Obsidian's properties: `related: "[[Page]]"`.
    let head = &page.text[..page.body_start];
    for link in wikilinks(head).filter(|link| ["\"[[", "'[["].iter().any(|it| head[..link.span.start].ends_with(it))) {
        let target = if is_single_quoted(page, &link.span) { link.target.replace("''", "'") } else { link.target };
        found.extend(Link::new(Syntax::Wiki, &target, Form::Text(link.span)));
    }
    for link in destinations::find(page.body(), page.file.name().ends_with(".mdx")) {
        let span = page.body_start + link.span.start..page.body_start + link.span.end;
        let syntax = if link.is_wiki { Syntax::Wiki } else { Syntax::Markdown };
        found.extend(Link::new(syntax, &link.target, Form::Text(span)));
    }
    found
}

/// Whether the wikilink at `span` is a property in single quotes, within which YAML doubles an apostrophe.
pub fn is_single_quoted(page: &Page, span: &Range<usize>) -> bool {
    span.start < page.body_start && page.text[..span.start].ends_with("'[[")
}

/// The decoded path of a reference that is no URL.
pub fn local_path(spelling: &str) -> Option<String> {
    let path = spelling.split(['#', '?']).next().unwrap_or_default();
    let has_scheme = path.split('/').next().is_some_and(|first| first.contains(':'));
    let local = !path.is_empty() && !has_scheme && !path.starts_with("//");
    local.then(|| percent_decode_str(path).decode_utf8_lossy().into_owned())
}

/// A path as a link's target. Letters beyond ASCII stay readable.
pub fn encode(path: &str) -> String {
    const RESERVED: &AsciiSet = &CONTROLS
        .add(b' ')
        .add(b'%')
        .add(b'#')
        .add(b'?')
        .add(b'(')
        .add(b')')
        .add(b'[')
        .add(b']')
        .add(b'&')
        .add(b'`')
        .add(b'|');
    let encoded = |c: char| {
        if c.is_ascii() { utf8_percent_encode(c.encode_utf8(&mut [0; 4]), RESERVED).to_string() } else { c.to_string() }
    };
    path.chars().map(encoded).collect()
}
