//! Where the values of a file lie in its text.

use std::ops::Range;

use terret_model::{Code, Diagnostic, RelPath, limits, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Scalar,
    /// A map or list between `{}` or `[]`, which its span includes.
    Brackets,
    /// A YAML map or list that is laid out by indentation.
    Block,
}

#[derive(Debug, Clone)]
pub struct Node {
    pub span: Range<usize>,
    pub shape: Shape,
    pub entries: Vec<Entry>,
}

/// A key with its value, or an element of a list.
#[derive(Debug, Clone)]
pub struct Entry {
    /// Empty in a list; more than one part for a dotted key of TOML.
    pub key: Vec<String>,
    pub start: usize,
    pub node: Node,
}

impl Entry {
    pub fn end(&self) -> usize {
        self.node.span.end
    }
}

/// The deepest node along a key path.
pub struct Reached<'a, 'k> {
    pub node: &'a Node,
    /// The node's container and its index there, unless it is where the walk began.
    pub parent: Option<(&'a Node, usize)>,
    /// The parts of the key that lie beyond the node.
    pub rest: &'k [String],
}

impl Node {
    pub fn scalar(span: Range<usize>) -> Self {
        Self { span, shape: Shape::Scalar, entries: Vec::new() }
    }

    pub fn reach<'a, 'k>(&'a self, key: &'k [String]) -> Reached<'a, 'k> {
        let mut reached = Reached { node: self, parent: None, rest: key };
        loop {
            let Reached { node, rest, .. } = reached;
            let leads = |entry: &Entry| !entry.key.is_empty() && rest.starts_with(&entry.key);
            let Some(index) = node.entries.iter().position(leads) else { return reached };
            let entry = &node.entries[index];
            reached = Reached { node: &entry.node, parent: Some((node, index)), rest: &rest[entry.key.len()..] };
        }
    }

    pub fn offset_of(&self, key: &[&str]) -> Option<usize> {
        let Some(first) = key.first() else { return Some(self.span.start) };
        let (entry, used) = match self.entries.first()?.key.is_empty() {
            true => (self.entries.get(first.parse::<usize>().ok()?)?, 1),
            false => {
                let entry = self.entries.iter().find(|entry| entry.key.iter().zip(key).all(|(a, b)| a == b))?;
                (entry, entry.key.len())
            }
        };
        if used >= key.len() { Some(entry.start) } else { entry.node.offset_of(&key[used..]) }
    }
}

/// Why a text cannot be read.
#[derive(Debug)]
pub struct Invalid {
    pub code: Code,
    pub line: usize,
    pub message: String,
    pub hint: &'static str,
}

impl Invalid {
    pub fn syntax(text: &str, at: usize, message: impl Into<String>, hint: &'static str) -> Self {
        // The end of the file belongs to its last line.
        let line = text::line_at(text, at.min(text.trim_end().len()));
        Self { code: Code::Syntax, line, message: message.into(), hint }
    }

    pub fn duplicate(line: usize, key: &str) -> Self {
        let message = format!("the key `{}` is given twice", key.escape_debug());
        Self { code: Code::DuplicateKey, line, message, hint: "keep one of the two, or merge them" }
    }

    pub fn too_deep(line: usize) -> Self {
        let message = format!("values are nested more than {} deep", limits::NESTING_DEPTH);
        Self { code: Code::TooDeep, line, message, hint: "flatten the structure" }
    }

    pub fn report(self, file: &RelPath) -> Diagnostic {
        Diagnostic::error(self.code, self.message).at(file, self.line).hint(self.hint)
    }
}
