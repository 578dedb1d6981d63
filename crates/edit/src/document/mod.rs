//! A structured file under edit. Every edit is read back, and kept only if it means exactly what was asked.

mod batch;

use std::borrow::Cow;
use std::cell::OnceCell;

use serde_json::Value;
use terret_model::text::LineIndex;
use terret_model::{Code, Diagnostic, Failure, Format, Place, RelPath, Result};

use crate::comments::comments;
use crate::edit::{self, Edit, InTheWay, Step};
use crate::lines::{self, Splice};
use crate::read::{Syntax, read};
use crate::syntax::{Reached, Shape};
use crate::{get, json, toml, yaml};

/// A failed edit leaves the document as it was.
#[derive(Debug, Clone)]
pub struct Document {
    file: RelPath,
    format: Format,
    text: String,
    value: Value,
    /// Its offsets count from after the byte-order mark.
    syntax: Syntax,
    lines: OnceCell<LineIndex>,
}

impl Document {
    pub fn open(file: &RelPath, format: Format, text: &str) -> Result<Self> {
        let (value, syntax) = read(format, lines::split_bom(text).1).map_err(|error| error.report(file))?;
        Ok(Self { file: file.clone(), format, text: text.to_owned(), value, syntax, lines: OnceCell::new() })
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line of a key, counted from 1. In a list, a part of the key is an index.
    pub fn line_of(&self, key: &[&str]) -> Option<usize> {
        let offset = match &self.syntax {
            Syntax::Json(root) | Syntax::Yaml(root) => root.as_ref()?.offset_of(key),
            Syntax::Toml(statements) => toml::read::offset_of(statements, key),
        };
        Some(self.lines.get_or_init(|| LineIndex::of(&self.body())).line_at(offset?))
    }

    /// The comments that go if the key is removed: those inside its value.
    pub fn comments_within(&self, key: &[String]) -> Vec<String> {
        let body = self.body();
        let texts: Vec<String> = match &self.syntax {
            Syntax::Json(None) | Syntax::Yaml(None) => Vec::new(),
            Syntax::Json(Some(root)) | Syntax::Yaml(Some(root)) => match root.reach(key) {
                Reached { node, parent: Some((parent, index)), rest: [] } if node.shape == Shape::Block => {
                    vec![body[lines::start(&body, parent.entries[index].start)..node.span.end].to_owned()]
                }
                Reached { node, rest: [], .. } => vec![body[node.span.clone()].to_owned()],
                _ => Vec::new(),
            },
            Syntax::Toml(statements) => {
                toml::values(statements, key).map(|span| format!("x = {}", &body[span])).collect()
            }
        };
        texts.iter().flat_map(|text| comments(&self.file, self.format, text)).collect()
    }

    /// Replaces a value in place, or adds the key and its missing parents. A parent of another type is an error.
    pub fn set(&mut self, key: &[String], value: &Value, place: Place) -> Result<()> {
        self.edit(Edit::Set { key, value, place })
    }

    /// Removes a key if it is there. Its parents stay, unless TOML only implied them.
    /// The empty key stands for the outer braces of a JSON file, which go only if they hold nothing.
    pub fn remove(&mut self, key: &[String]) -> Result<()> {
        self.edit(Edit::Remove { key })
    }

    /// Adds an element to a list, which is made if it is missing.
    pub fn add_element(&mut self, key: &[String], value: &Value, place: Place) -> Result<()> {
        self.edit(Edit::AddElement { key, value, place })
    }

    /// Removes the last element that equals `value`, if there is one.
    pub fn remove_element(&mut self, key: &[String], value: &Value) -> Result<()> {
        self.edit(Edit::RemoveElement { key, value })
    }

    /// Removes a map or list if nothing is left in it.
    pub fn remove_if_empty(&mut self, key: &[String]) -> Result<()> {
        if get(&self.value, key).is_some_and(edit::is_empty) { self.remove(key) } else { Ok(()) }
    }

    /// The prefixes of `key`, itself included, that an edit would have to make, outermost first.
    /// For a JSON file without a value the first is the empty key.
    pub fn missing<'k>(&self, key: &'k [String]) -> Vec<&'k [String]> {
        let rootless = matches!(self.syntax, Syntax::Json(None));
        let prefixes = (0..=key.len()).map(|length| &key[..length]);
        prefixes.filter(|prefix| rootless || get(&self.value, prefix).is_none()).collect()
    }

    fn edit(&mut self, edit: Edit) -> Result<()> {
        let Some(step) = self.step(edit)? else { return Ok(()) };
        if let (Step::Replace { key, value }, Syntax::Toml(statements)) = (&step, &self.syntax)
            && !toml::is_inline(statements, key)
        {
            return self.replace_table(key, value);
        }
        let body = self.body();
        let splices = self.splices(&body, &step);
        let edited = splices.and_then(|splices| self.spliced(&body, splices, std::slice::from_ref(&step)));
        *self = edited.ok_or_else(|| self.refusal(&step))?;
        Ok(())
    }

    fn step<'a>(&self, edit: Edit<'a>) -> Result<Option<Step<'a>>> {
        let bare = || matches!(&self.syntax, Syntax::Json(Some(root)) if &self.body()[root.span.clone()] == "{}");
        if matches!(edit, Edit::Remove { key: [] }) && !bare() {
            return Ok(None);
        }
        edit.step(&self.value, self.format == Format::Yaml).map_err(|blocked| self.in_the_way(&blocked))
    }

    /// A TOML table may be spread over the file, so it is changed key by key, which also keeps its comments.
    fn replace_table(&mut self, key: &[String], value: &Value) -> Result<()> {
        let mut draft = self.clone();
        match (get(&self.value, key), value) {
            (Some(Value::Object(old)), Value::Object(new)) if !new.is_empty() || key.is_empty() => {
                let child = |name: &String| [key, std::slice::from_ref(name)].concat();
                new.iter().try_for_each(|(name, value)| draft.set(&child(name), value, Place::Last))?;
                old.keys().filter(|name| !new.contains_key(*name)).try_for_each(|name| draft.remove(&child(name)))?;
            }
            _ if key.is_empty() => return Err(self.refusal(&Step::Replace { key, value })),
            _ => draft.apply(&[Edit::Remove { key }, Edit::Set { key, value, place: Place::Last }])?,
        }
        *self = draft;
        Ok(())
    }

    /// The text that splices work on: no byte-order mark, and every line ended, with LF or CRLF.
    fn body(&self) -> Cow<'_, str> {
        let body = lines::cr_as_lf(self.format, lines::split_bom(&self.text).1);
        if body.is_empty() || body.ends_with('\n') { body } else { [&body, lines::last_eol(&body)].concat().into() }
    }

    fn splices(&self, body: &str, step: &Step) -> Option<Vec<Splice>> {
        match &self.syntax {
            Syntax::Json(root) => json::splices(body, root.as_ref(), step),
            Syntax::Toml(statements) => toml::splices(body, statements, step),
            Syntax::Yaml(root) => yaml::splices(body, root.as_ref(), step),
        }
    }

    /// The document after the splices, if it means what the steps ask for and nothing else.
    fn spliced(&self, body: &str, splices: Vec<Splice>, steps: &[Step]) -> Option<Self> {
        let (bom, original) = lines::split_bom(&self.text);
        let mut text = lines::apply(body, splices, lines::eol(body))?;
        if body.len() > original.len() {
            text.truncate(lines::break_before(&text, text.len()).unwrap_or(text.len()));
        }
        if lines::ends_lines_with_cr(self.format, original) {
            text = text.replace('\n', "\r");
        }
        let (value, syntax) = read(self.format, &text).ok()?;
        let mut expected = self.value.clone();
        steps.iter().for_each(|step| step.foresee(&mut expected));
        for step in steps {
            if let Step::Delete { key } | Step::Pull { key, .. } = step {
                edit::allow_vanishing(&mut expected, &value, key);
            }
        }
        text.insert_str(0, bom);
        (value == expected).then(|| Self {
            file: self.file.clone(),
            format: self.format,
            text,
            value,
            syntax,
            lines: OnceCell::new(),
        })
    }

    fn in_the_way(&self, InTheWay { key, list_wanted }: &InTheWay) -> Failure {
        let map = match self.format {
            Format::Json | Format::Jsonc => "an object",
            Format::Toml => "a table",
            Format::Yaml => "a map",
        };
        let found = match get(&self.value, key) {
            Some(Value::Object(_)) => map,
            Some(Value::Array(_)) => "a list",
            Some(Value::String(_)) => "a string",
            Some(Value::Number(_)) => "a number",
            Some(Value::Bool(_)) => "a boolean",
            Some(Value::Null) | None => "null",
        };
        let wanted = if *list_wanted { "a list" } else { map };
        let message = format!("{} is {found}, but has to be {wanted} to take a new entry", named(key));
        self.error(Code::WrongType, key, message, &format!("make it {wanted}, or remove it"))
    }

    fn refusal(&self, step: &Step) -> Failure {
        let key = step.key();
        let hint = match self.format {
            Format::Yaml if !self.text.ends_with('\n') => "end the file with a line break",
            Format::Yaml => "write this part out plainly, without anchors, aliases, merge keys or `|+` text",
            Format::Toml => "TOML holds no null and no integer over 63 bits, and a `[[list]]` holds only tables",
            Format::Json | Format::Jsonc => "check that the file is one object and the value is not nested too deep",
        };
        self.error(Code::CannotEdit, key, format!("cannot change {} and keep the rest as it is", named(key)), hint)
    }

    fn error(&self, code: Code, key: &[String], message: String, hint: &str) -> Failure {
        let key: Vec<_> = key.iter().map(String::as_str).collect();
        let line = line_of(self.format, &self.text, &key).unwrap_or(1);
        Diagnostic::error(code, message).at(&self.file, line).hint(hint).into()
    }
}

fn named(key: &[String]) -> String {
    if key.is_empty() { "the top level".to_owned() } else { format!("`{}`", key.join(".")) }
}

/// The line of a key, counted from 1. In a list, a part of the key is an index.
pub fn line_of(format: Format, text: &str, key: &[&str]) -> Option<usize> {
    Document::open(&RelPath::root(), format, text).ok()?.line_of(key)
}
