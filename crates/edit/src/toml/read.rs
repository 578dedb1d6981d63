//! TOML as its meaning and as the list of its headers and pairs, in the order of the text.

use std::ops::Range;

use serde_json::{Map, Number, Value};
use terret_model::{limits, text};
use toml_edit::{InlineTable, Item, Table};

use crate::syntax::{Entry, Invalid, Node, Shape};
use crate::{brackets, lines};

type Result<T> = std::result::Result<T, Invalid>;

#[derive(Debug, Clone)]
pub struct Statement {
    /// From the top of the file, without the indexes of `[[lists]]`.
    pub path: Vec<String>,
    pub span: Range<usize>,
    pub form: Form,
}

#[derive(Debug, Clone)]
pub enum Form {
    /// `[path]`
    Table,
    /// `[[path]]`
    Element,
    /// `key = value`, below a header that gives the first `section` parts of the path.
    Pair { section: usize, node: Node },
}

impl Statement {
    pub fn is_header(&self) -> bool {
        !matches!(self.form, Form::Pair { .. })
    }
}

pub fn read(text: &str) -> Result<(Value, Vec<Statement>)> {
    let document = toml_edit::Document::parse(text).map_err(|error| {
        let span = error.span().unwrap_or_default();
        let line = text::line_at(text, span.start);
        match error.message().trim() {
            "duplicate key" => Invalid::duplicate(line, text.get(span).unwrap_or_default()),
            message if message.contains("recurs") => Invalid::too_deep(line),
            message => {
                let hint = "correct this line; strings need quotes, and each table is declared once";
                Invalid::syntax(text, span.start, format!("invalid TOML: {}", message.replace('\n', "; ")), hint)
            }
        }
    })?;
    let mut reader = TomlWalk { text, path: Vec::new(), statements: Vec::new() };
    let value = reader.table(document.as_table(), 0, 1)?;
    reader.statements.sort_by_key(|statement| statement.span.start);
    Ok((value, reader.statements))
}

pub fn offset_of(statements: &[Statement], key: &[&str]) -> Option<usize> {
    let mut statements = statements;
    let mut key = key.to_vec();
    // Each index of a `[[list]]` narrows the search to that element.
    let mut length = 1;
    while length < key.len() {
        let is_element =
            |statement: &Statement| matches!(statement.form, Form::Element) && statement.path == key[..length];
        let starts: Vec<_> = (0..statements.len()).filter(|index| is_element(&statements[*index])).collect();
        if !starts.is_empty() {
            let index: usize = key.remove(length).parse().ok()?;
            let start = *starts.get(index)?;
            statements = &statements[start..starts.get(index + 1).copied().unwrap_or(statements.len())];
        }
        length += 1;
    }
    let along = statements.iter().filter(|statement| statement.path.iter().zip(&key).all(|(a, b)| a == b));
    along.into_iter().find_map(|statement| match &statement.form {
        _ if statement.path.len() >= key.len() => Some(statement.span.start),
        Form::Pair { node, .. } => node.offset_of(&key[statement.path.len()..]),
        _ => None,
    })
}

struct TomlWalk<'a> {
    text: &'a str,
    path: Vec<String>,
    statements: Vec<Statement>,
}

impl TomlWalk<'_> {
    fn check_depth(&self, depth: usize, span: Option<Range<usize>>) -> Result<()> {
        if depth > limits::NESTING_DEPTH {
            return Err(Invalid::too_deep(text::line_at(self.text, span.unwrap_or_default().start)));
        }
        Ok(())
    }

    fn table(&mut self, table: &Table, section: usize, depth: usize) -> Result<Value> {
        let mut map = Map::new();
        for (name, item) in table {
            self.check_depth(depth, table.key(name).and_then(toml_edit::Key::span))?;
            self.path.push(name.to_owned());
            let value = match item {
                Item::Value(value) => self.pair(value, section, depth)?,
                Item::Table(inner) if inner.is_dotted() => self.table(inner, section, depth + 1)?,
                Item::Table(inner) => self.section(inner, Form::Table, depth + 1)?,
                Item::ArrayOfTables(list) => {
                    list.iter().map(|inner| self.section(inner, Form::Element, depth + 2)).collect::<Result<_>>()?
                }
                Item::None => Value::Null,
            };
            map.extend(self.path.pop().map(|name| (name, value)));
        }
        Ok(Value::Object(map))
    }

    fn section(&mut self, table: &Table, form: Form, depth: usize) -> Result<Value> {
        if let Some(span) = table.span().filter(|_| !table.is_implicit()) {
            self.statements.push(Statement { path: self.path.clone(), span, form });
        }
        self.table(table, self.path.len(), depth)
    }

    fn pair(&mut self, value: &toml_edit::Value, section: usize, depth: usize) -> Result<Value> {
        let (value, node) = self.value(value, depth + 1)?;
        let start = lines::skip_blanks(self.text, lines::start(self.text, node.span.start));
        let span = start..node.span.end;
        self.statements.push(Statement { path: self.path.clone(), span, form: Form::Pair { section, node } });
        Ok(value)
    }

    fn value(&self, value: &toml_edit::Value, depth: usize) -> Result<(Value, Node)> {
        use toml_edit::Value as Toml;
        let mut node = Node::scalar(value.span().unwrap_or_default());
        let spelling = || Value::from(&self.text[node.span.clone()]);
        let value = match value {
            // A checkout with CRLF must not change what a multi-line string means.
            Toml::String(string) if string.value().contains("\r\n") => {
                let with_lf = self.text[node.span.clone()].replace("\r\n", "\n").parse::<Toml>().ok();
                with_lf.as_ref().and_then(Toml::as_str).unwrap_or(string.value()).into()
            }
            Toml::String(string) => string.value().as_str().into(),
            Toml::Integer(number) => (*number.value()).into(),
            Toml::Boolean(flag) => (*flag.value()).into(),
            Toml::Float(number) => Number::from_f64(*number.value()).map_or_else(spelling, Value::Number),
            Toml::Datetime(_) => spelling(),
            Toml::Array(list) => {
                let element = |element| {
                    let (value, inner) = self.value(element, depth + 1)?;
                    node.entries.push(Entry { key: Vec::new(), start: 0, node: inner });
                    Ok(value)
                };
                list.iter().map(element).collect::<Result<_>>()?
            }
            Toml::InlineTable(table) => self.inline(table, &[], &mut node.entries, depth)?,
        };
        if value.is_array() || value.is_object() {
            self.check_depth(depth, Some(node.span.clone()))?;
            node.shape = Shape::Brackets;
            // The parser groups dotted keys, and keeps only one position for a prefix that several share.
            node.entries.sort_by_key(Entry::end);
            let mut at = node.span.start + 1;
            for entry in &mut node.entries {
                (entry.start, at) = (brackets::next_entry(self.text, at), entry.end());
            }
        }
        Ok((value, node))
    }

    fn inline(&self, table: &InlineTable, prefix: &[String], entries: &mut Vec<Entry>, depth: usize) -> Result<Value> {
        let mut map = Map::new();
        for (name, value) in table {
            self.check_depth(depth, table.key(name).and_then(toml_edit::Key::span))?;
            let key = [prefix, &[name.to_owned()]].concat();
            let value = match value.as_inline_table().filter(|inner| inner.is_dotted()) {
                Some(inner) => self.inline(inner, &key, entries, depth + 1)?,
                None => {
                    let (value, node) = self.value(value, depth + 1)?;
                    entries.push(Entry { key, start: 0, node });
                    value
                }
            };
            map.insert(name.to_owned(), value);
        }
        Ok(Value::Object(map))
    }
}
