//! Reads of a bounded size: one concept, one of its sections, or the outline of the whole base.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, RelPath, Result, text};

use crate::base::Base;
use crate::git::Repo;
use crate::layout::excerpt;
use crate::page::Page;
use crate::settings::{About, Settings};
use crate::{artifacts, conflict, markdown, secrets};

/// The most text in one answer; clients cut off results of about twice this.
const READ_BYTES: usize = 24_000;
const HEADINGS_SHOWN: usize = 200;
const GROUPS_SHOWN: usize = 60;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Read {
    id: String,
    section: Option<String>,
    outline: Option<bool>,
    offset: Option<usize>,
    commit: Option<String>,
}

pub fn not_found(id: &str) -> Diagnostic {
    Diagnostic::error(Code::NotFound, format!("there is no concept `{}`", excerpt(id)))
        .hint("find its id with `search`")
}

/// Puts the part of `text` from `offset` on into `answer`, with `next_offset` if there is more.
pub fn put_part(answer: &mut Value, field: &str, text: &str, offset: Option<usize>) {
    let start = text.floor_char_boundary(offset.unwrap_or_default());
    let end = text.floor_char_boundary(start + READ_BYTES);
    answer[field] = text[start..end].into();
    if end < text.len() {
        answer["next_offset"] = end.into();
    }
}

impl Base {
    pub(crate) fn read(&self, read: &Read) -> Result<Value> {
        let file = self.layout.file(&read.id)?;
        let bytes = match &read.commit {
            Some(commit) => Repo::find(&self.layout.root)?.read_at(commit, &file)?,
            None => self.layout.read(&file)?.ok_or_else(|| not_found(&read.id))?,
        };
        let text = secrets::redact(text::utf8(&file, &bytes)?);
        let (page, id) = (Page::parse(&file, &text), self.layout.id(&file).unwrap_or_default());
        let mut answer =
            json!({"id": id, "content_hash": text::sha256(&bytes), "frontmatter": page.fields, "trust": page.trust()});
        // Frontmatter that does not parse is shown as text, so that it can be repaired.
        let body = if page.problem.is_some() { page.text } else { page.body() };
        if read.outline != Some(true) {
            let part = read.section.as_ref().map_or(Ok(body), |heading| section(body, heading))?;
            put_part(&mut answer, "body", part, read.offset);
        }
        if read.outline == Some(true) || (answer.get("next_offset").is_some() && read.offset.is_none()) {
            let entry = |s: &markdown::Section| json!({"heading": one_line(&s.heading, 100), "level": s.level, "bytes": s.span.len()});
            answer["outline"] = markdown::sections(body).iter().take(HEADINGS_SHOWN).map(entry).collect();
        }
        if page.is_stale(Timestamp::now()) {
            answer["stale"] = true.into();
        }
        let copies =
            self.index.ids_starting(&format!("{id}."))?.into_iter().map(|copy| RelPath::of(&format!("{copy}.md")));
        let findings: Vec<_> =
            page.problem.iter().cloned().chain(copies.filter_map(|copy| conflict::finding(&copy))).collect();
        if !findings.is_empty() {
            answer["findings"] = json!(findings);
        }
        Ok(answer)
    }

    pub(crate) fn overview(&self) -> Result<Value> {
        let concepts = self.index.concepts(&RelPath::root())?;
        let (mut folders, mut types) = (BTreeMap::new(), BTreeMap::new());
        for concept in &concepts {
            *folders.entry(RelPath::of(&concept.id).folder().to_string()).or_insert(0) += 1;
            *types.entry(concept.kind.clone()).or_insert(0) += 1;
        }
        let mut answer = json!(About::load(&self.layout));
        (answer["concepts"], answer["folders"], answer["types"]) =
            (concepts.len().into(), largest(folders), largest(types));
        answer["contracts"] = json!(Settings::load(&self.layout)?.folders);
        answer["artifacts"] = artifacts::list(&self.layout).len().into();
        Ok(answer)
    }
}

fn largest(counts: BTreeMap<String, usize>) -> Value {
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    counts.into_iter().take(GROUPS_SHOWN).collect()
}

/// The section with this heading, which may be given as a link's fragment or with its `#` signs.
fn section<'a>(body: &'a str, heading: &str) -> Result<&'a str> {
    let sections = markdown::sections(body);
    let letters = |text: &str| text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let exact = sections.iter().find(|section| section.heading == heading.trim_start_matches(['#', ' ']));
    let found = exact.or_else(|| sections.iter().find(|section| letters(&section.heading) == letters(heading)));
    found.map(|section| &body[section.span.clone()]).ok_or_else(|| {
        let known: Vec<_> = sections.iter().take(50).map(|section| excerpt(&section.heading)).collect();
        let hint =
            if known.is_empty() { "this page has no headings".into() } else { format!("it has: {}", known.join("; ")) };
        Diagnostic::error(Code::NoSection, format!("there is no section `{}`", excerpt(heading))).hint(hint).into()
    })
}
