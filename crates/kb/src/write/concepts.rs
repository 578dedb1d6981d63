//! The four things that can be done to a concept.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};
use terret_model::{Code, Diagnostic, RelPath, Result, text};

use super::{Draft, Event};
use crate::layout::excerpt;
use crate::markdown::with_newline;
use crate::page::{Fields, Page};
use crate::read::not_found;
use crate::{conflict, links, secrets, yaml};

/// The fields whose change makes a page another text than the one that was verified.
const CONTENT_FIELDS: [&str; 6] = ["type", "title", "description", "resource", "sources", "computation"];

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "lowercase", deny_unknown_fields)]
pub enum Operation {
    Write {
        id: String,
        frontmatter: Option<Fields>,
        body: Option<String>,
        if_match: Option<String>,
    },
    Patch {
        id: String,
        if_match: Option<String>,
        old_string: Option<String>,
        new_string: Option<String>,
        replace_all: Option<bool>,
        append: Option<String>,
        frontmatter: Option<Fields>,
    },
    Move {
        id: String,
        to: String,
        if_match: Option<String>,
    },
    Delete {
        id: String,
        if_match: Option<String>,
    },
}

impl Draft<'_> {
    pub fn apply(&mut self, operation: Operation) -> Result<Value> {
        match operation {
            Operation::Write { id, frontmatter, body, if_match } => {
                let file = self.concept_file(&id)?;
                self.guard(&file, if_match.as_deref())?;
                let old = self.view.text(&file)?;
                let text = with_fields(&file, old.as_deref().unwrap_or_default(), frontmatter)?;
                let text = body.map_or(Ok(text.clone()), |body| with_body(&Page::parse(&file, &text), &body))?;
                self.save(&file, old.as_deref(), text)
            }
            Operation::Patch { id, if_match, old_string, new_string, replace_all, append, frontmatter } => {
                let (file, old) = self.existing(&id, if_match.as_deref())?;
                let mut text = match (old_string, new_string) {
                    (Some(from), Some(to)) => replaced(&old, &from, &to, replace_all.unwrap_or_default())?,
                    (None, None) if append.is_some() || frontmatter.is_some() => old.clone(),
                    _ => {
                        return Err(crate::tools::invalid(
                            "give `old_string` with `new_string`, `append` or `frontmatter`",
                        ));
                    }
                };
                if let Some(more) = append {
                    let gap = if text.ends_with('\n') { "" } else { "\n" };
                    text += &with_newline(&format!("{gap}{}", ended(&more)), crate::markdown::newline(&old));
                }
                let text = with_fields(&file, &text, frontmatter)?;
                self.save(&file, Some(&old), text)
            }
            Operation::Move { id, to, if_match } => {
                let ((from, _), to) = (self.existing(&id, if_match.as_deref())?, self.concept_file(&to)?);
                self.relocate(&from, &to)
            }
            Operation::Delete { id, if_match } => {
                let (file, _) = self.existing(&id, if_match.as_deref())?;
                let id = self.id(&file);
                self.subjects
                    .extend(self.index.referrers(&id)?.into_iter().filter(|page| !self.view.layout.is_reserved(page)));
                self.view.staged.insert(file.clone(), None);
                self.record(Event::Deletion, &file, id.clone());
                Ok(json!({"id": id}))
            }
        }
    }

    /// A later operation of a batch may have changed the page that `result` is about.
    pub fn renew_hash(&self, result: &mut Value) {
        let staged = self.view.staged.iter().find(|(file, _)| self.view.layout.id(file) == result["id"].as_str());
        if let Some((_, content)) = staged {
            result["content_hash"] = content.as_deref().map(text::sha256).into();
        }
    }

    fn id(&self, file: &RelPath) -> String {
        self.view.layout.id(file).unwrap_or_default().to_owned()
    }

    fn concept_file(&self, id: &str) -> Result<RelPath> {
        let file = self.view.layout.file(id)?;
        let is_reserved = self.view.layout.is_reserved(&RelPath::of(&file.as_str().to_lowercase()));
        if is_reserved || !secrets::find(id).is_empty() {
            let refusal = Diagnostic::error(Code::InvalidId, "this id cannot be a concept's");
            return Err(refusal.hint("choose another; `index` and `log` are kept up to date for you").into());
        }
        Ok(file)
    }

    fn existing(&self, id: &str, if_match: Option<&str>) -> Result<(RelPath, String)> {
        let file = self.concept_file(id)?;
        let text = self.view.text(&file)?.ok_or_else(|| not_found(id))?;
        self.guard(&file, if_match)?;
        Ok((file, text))
    }

    fn save(&mut self, file: &RelPath, old: Option<&str>, mut text: String) -> Result<Value> {
        let (before, after) = (old.map(|old| Page::parse(file, old)), Page::parse(file, &text));
        let (id, title) = (self.id(file), after.title());
        if after.problem.is_none()
            && after.kind().is_none()
            && before.as_ref().is_none_or(|before| before.kind().is_some())
        {
            let refusal = Diagnostic::error(Code::MissingType, "a concept needs a `type`").file(file);
            return Err(refusal.hint("pass `frontmatter` such as {\"type\": \"Note\", \"title\": \"...\"}").into());
        }
        if needs_stamp(before.as_ref(), &after) && !self.view.layout.cartographer {
            text = yaml::merge(&after, &[("generated".to_owned(), self.stamp.clone())].into_iter().collect())?;
        }
        for other in if old.is_none() { self.index.namesakes(&id, &title)? } else { Vec::new() } {
            let finding = Diagnostic::note(Code::SameTitle, format!("`{other}` has the same title")).file(file);
            self.findings.push(finding.hint("if both are about one thing, keep one"));
        }
        let answer = json!({"id": id, "content_hash": text::sha256(text.as_bytes())});
        self.subjects.push(file.clone());
        if old != Some(&text) {
            self.record(if old.is_none() { Event::Creation } else { Event::Update }, file, id);
            self.view.put(file, text);
        }
        Ok(answer)
    }

    fn relocate(&mut self, from: &RelPath, to: &RelPath) -> Result<Value> {
        if self.view.exists(to) || conflict::original(to).is_some() {
            return Err(Diagnostic::error(Code::Exists, "this id is taken").file(to).hint("choose another").into());
        }
        self.check_new_name(to)?;
        let (layout, old_id, new_id) = (self.view.layout, self.id(from), self.id(to));
        let staged = self.view.staged.keys().filter(|file| layout.id(file).is_some()).cloned();
        let pages: BTreeSet<_> =
            self.index.referrers(&old_id)?.into_iter().chain(staged).chain([from.clone()]).collect();
        let mut rewritten = Vec::new();
        for file in pages {
            let Some(old) = self.view.text(&file)? else { continue };
            let new = links::after_move(layout, &Page::parse(&file, &old), (from, to), |file| self.view.exists(file))?;
            rewritten.extend((new != old || file == *from).then_some((file, new)));
        }
        let is_relinked = |file: &&RelPath| *file != from && !layout.is_reserved(file);
        let relinked = rewritten.iter().map(|(file, _)| file).filter(is_relinked).count();
        let mut hash = String::new();
        for (file, new) in rewritten {
            if file == *from {
                hash = text::sha256(new.as_bytes());
            }
            self.view.put(if file == *from { to } else { &file }, new);
        }
        self.view.staged.insert(from.clone(), None);
        let origin = self.origins.remove(from).unwrap_or_else(|| from.clone());
        self.origins.insert(to.clone(), origin);
        self.record(Event::Move, to, format!("{old_id} to {new_id}"));
        Ok(json!({"id": new_id, "content_hash": hash, "relinked": relinked}))
    }
}

/// A new concept says who wrote it. A changed one renews that if it has trust fields, so that an earlier
/// verification stops counting; a page without them keeps its frontmatter as it is.
fn needs_stamp(before: Option<&Page>, after: &Page) -> bool {
    let Some(before) = before else { return after.field("generated").is_none() };
    let rewritten = !before.body().split_whitespace().eq(after.body().split_whitespace());
    let changed = rewritten || CONTENT_FIELDS.iter().any(|key| before.field(key) != after.field(key));
    let tracked = after.field("generated").is_some() || after.field("verified").is_some();
    changed && tracked && before.field("generated") == after.field("generated")
}

fn with_fields(file: &RelPath, text: &str, fields: Option<Fields>) -> Result<String> {
    let mut fields: Vec<_> = fields.into_iter().flatten().collect();
    // Models send keys in any order; readers expect these first.
    fields.sort_by_key(|(key, _)| CONTENT_FIELDS[..3].iter().position(|first| first == key).ok_or(()));
    yaml::merge(&Page::parse(file, text), &fields.into_iter().collect())
}

fn with_body(page: &Page, body: &str) -> Result<String> {
    if Page::parse(page.file, body).kind().is_some() {
        return Err(crate::tools::invalid("`body` starts with frontmatter: pass those fields as `frontmatter`"));
    }
    if page.body() == body {
        return Ok(page.text.to_owned());
    }
    let head = &page.text[..page.body_start];
    let gap = if page.frontmatter.is_some() && !head.ends_with('\n') { "\n" } else { "" };
    Ok(format!("{head}{}", with_newline(&format!("{gap}{}", ended(body)), page.newline())))
}

fn ended(text: &str) -> String {
    if text.is_empty() || text.ends_with('\n') { text.to_owned() } else { format!("{text}\n") }
}

fn replaced(text: &str, from: &str, to: &str, all: bool) -> Result<String> {
    let [own_from, to] = [from, to].map(|part| with_newline(part, crate::markdown::newline(text)));
    let from = if text.contains(&own_from) { &own_from } else { from };
    let found = if from.is_empty() { 0 } else { text.matches(from).count() };
    let (code, problem, hint) = match found {
        0 => (Code::NoMatch, "does not occur".to_owned(), "copy it exactly from `concept_read`"),
        _ if found > 1 && !all => {
            (Code::Ambiguous, format!("occurs {found} times"), "give more of it, or `replace_all`")
        }
        _ if found.saturating_mul(to.len()) > terret_model::limits::TEXT_ITEM_BYTES => {
            (Code::TooLarge, "would be replaced by more than a page may hold".to_owned(), "split the page")
        }
        _ => return Ok(text.replace(from, &to)),
    };
    Err(Diagnostic::error(code, format!("`{}` {problem}", excerpt(&secrets::redact(from)))).hint(hint).into())
}
