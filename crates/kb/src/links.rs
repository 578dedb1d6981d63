//! What a page refers to, by Markdown links and by path fields, and how to respell that after a move.

use std::ops::Range;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use serde_json::Value;
use terret_model::{RelPath, Result};

use crate::layout::{INDEX, Layout};
use crate::page::{Page, items};
use crate::{markdown, yaml};

/// Each path field as its top-level key and the key inside that, if any.
const PATH_FIELDS: [(&str, Option<&str>); 6] = [
    ("resource", None),
    ("computation", None),
    ("superseded_by", None),
    ("sources", Some("resource")),
    ("executor", Some("resource")),
    ("attester", Some("resource")),
];

pub struct Link {
    pub spelling: String,
    pub form: Form,
    /// `None` if the link leaves the base.
    pub target: Option<RelPath>,
    /// Where else it may lead if `target` does not exist.
    pub fallback: Option<RelPath>,
}

pub enum Form {
    /// With the place of the spelling in the page's text.
    Markdown(Range<usize>),
    Wiki(Range<usize>),
    /// With the top-level key and a JSON pointer below it.
    Field(&'static str, String),
}

impl Link {
    /// The target, or else the fallback, that exists.
    pub fn resolve(&self, exists: impl Fn(&RelPath) -> bool) -> Option<&RelPath> {
        self.target.iter().chain(&self.fallback).find(|file| exists(file))
    }

    pub fn line(&self, page: &Page) -> usize {
        match &self.form {
            Form::Markdown(span) | Form::Wiki(span) => terret_model::text::line_at(page.text, span.start),
            Form::Field(key, _) => page.line_of(key),
        }
    }
}

/// The page's references to files. URLs and links within the page are left out.
pub fn of(layout: &Layout, page: &Page) -> Vec<Link> {
    let mut found = Vec::new();
    for (key, inner) in PATH_FIELDS {
        let is_list = page.field(key).is_some_and(Value::is_array);
        for (position, item) in items(page.field(key)).iter().enumerate() {
            // A value with spaces describes a scope, such as "all queries in project X".
            let value = inner.map_or(item, |inner| &item[inner]).as_str().filter(|text| !text.contains(' '));
            let steps = is_list.then(|| position.to_string()).into_iter().chain(inner.map(str::to_owned));
            let pointer = steps.fold(String::new(), |pointer, step| pointer + "/" + &step);
            found.extend(value.and_then(|value| link(layout, page.file, value, Form::Field(key, pointer))));
        }
    }
    for destination in markdown::destinations(page.body()) {
        let span = page.body_start + destination.span.start..page.body_start + destination.span.end;
        let form = if destination.wiki { Form::Wiki(span) } else { Form::Markdown(span) };
        found.extend(link(layout, page.file, &destination.target, form));
    }
    found
}

fn link(layout: &Layout, file: &RelPath, spelling: &str, form: Form) -> Option<Link> {
    let path = local_path(spelling)?;
    let from_root = RelPath::root().follow(path.trim_start_matches('/')).map(|path| layout.place(&path));
    let (target, fallback) = match &form {
        Form::Wiki(_) => (from_root.as_ref().map(|id| RelPath::of(&format!("{id}.md"))), None),
        _ if path.starts_with('/') => (from_root, None),
        Form::Markdown(_) => (file.folder().follow(&path), None),
        Form::Field(..) => (file.folder().follow(&path), from_root),
    };
    // Cartographer turns `a/b.md` into `a/b/index.md` and keeps the links to it.
    let stem = target.as_ref().and_then(|target| target.as_str().strip_suffix(".md")).filter(|_| layout.cartographer);
    let fallback = fallback.or_else(|| stem.map(|stem| RelPath::of(stem).join(INDEX)));
    Some(Link { spelling: spelling.to_owned(), form, target, fallback })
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
    const RESERVED: &AsciiSet =
        &CONTROLS.add(b' ').add(b'%').add(b'#').add(b'?').add(b'(').add(b')').add(b'[').add(b']').add(b'&').add(b'`');
    let encoded = |c: char| {
        if c.is_ascii() { utf8_percent_encode(c.encode_utf8(&mut [0; 4]), RESERVED).to_string() } else { c.to_string() }
    };
    path.chars().map(encoded).collect()
}

/// The text of `page` once the file `from`, which may be the page itself, has become `to`.
pub fn after_move(
    layout: &Layout,
    page: &Page,
    (from, to): (&RelPath, &RelPath),
    exists: impl Fn(&RelPath) -> bool,
) -> Result<String> {
    let home = if page.file == from { to } else { page.file }.folder();
    let (mut text, mut fields) = (page.text.to_owned(), Vec::new());
    for link in of(layout, page).into_iter().rev() {
        let is_wiki = matches!(link.form, Form::Wiki(_));
        let Some(target) = link.resolve(&exists).or(link.target.as_ref()) else { continue };
        let rooted = is_wiki || link.spelling.starts_with('/');
        let displaced = !rooted && home != page.file.folder() && Some(target) == link.target.as_ref();
        if target != from && !displaced {
            continue;
        }
        let target = if target == from { to } else { target };
        let (old_path, suffix) = link.spelling.split_at(link.spelling.find(['#', '?']).unwrap_or(link.spelling.len()));
        let mut path = match target.relative_to(&home) {
            _ if is_wiki => layout.id(target).unwrap_or_default().to_owned(),
            _ if rooted => format!("/{}", encode(layout.in_bundle(target).unwrap_or_default())),
            path if path.is_empty() => ".".to_owned(),
            path if old_path.starts_with("./") && !path.starts_with("..") => format!("./{}", encode(&path)),
            path => encode(&path),
        };
        path.extend(old_path.ends_with('/').then_some('/'));
        match link.form {
            Form::Markdown(span) | Form::Wiki(span) => {
                let end = text[span.clone()].find(['#', '?']).map_or(span.end, |at| span.start + at);
                text.replace_range(span.start..end, &path);
            }
            Form::Field(key, pointer) => fields.push((key, pointer, path + suffix)),
        }
    }
    fields.into_iter().try_fold(text, |text, (key, pointer, value)| {
        yaml::replace_text(&Page::parse(page.file, &text), key, &pointer, &value)
    })
}
