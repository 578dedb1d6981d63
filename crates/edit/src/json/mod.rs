//! Splices in JSON and JSONC.

pub mod read;

use serde_json::Value;
use terret_model::Place;

use crate::brackets::{self, Habits};
use crate::edit::Step;
use crate::lines::{self, Splice};
use crate::syntax::{Node, Reached};

pub fn splices(text: &str, root: Option<&Node>, step: &Step) -> Option<Vec<Splice>> {
    let Some(root) = root else {
        let Step::Insert { name, value, .. } = step else { return None };
        return Some(vec![Splice::insert(text.len(), format!("{:#}\n", serde_json::json!({ *name: value })))]);
    };
    let style = Style::of(text, root);
    let reached = root.reach(step.key());
    // What stands on a line of its own may take more lines; what shares its line stays on it.
    let spread = reached.parent.is_none_or(|(node, index)| lines::own_line(text, node.entries[index].start).is_some());
    let insert = |name: Option<&str>, value: &Value, place: Place| {
        let habits = Habits { step: style.step, comma: style.comma, expand: spread, trailing_comma: style.trailing };
        brackets::insert(text, reached.node, place, &habits, |indent| style.entry(name, value, indent))
    };
    Some(match step {
        Step::Insert { name, value, place, .. } => insert(Some(name), value, *place),
        Step::Push { value, place, .. } => insert(None, value, *place),
        Step::Replace { value, .. } => {
            let range = reached.node.span.clone();
            let one_line = !reached.node.entries.is_empty() && !text[range.clone()].contains('\n');
            let indent = (spread && !one_line).then(|| lines::indent(text, range.start));
            vec![Splice { text: style.entry(None, value, indent), range }]
        }
        Step::Delete { .. } => match reached {
            Reached { parent: Some((node, index)), .. } => brackets::remove(text, node, index),
            _ => vec![Splice::delete(lines::whole(text, root.span.clone()))],
        },
        Step::Pull { index, .. } => brackets::remove(text, reached.node, *index),
    })
}

/// How a file is laid out, going by its first entry.
struct Style<'a> {
    step: &'a str,
    colon: &'a str,
    comma: &'a str,
    trailing: bool,
}

impl<'a> Style<'a> {
    fn of(text: &'a str, root: &Node) -> Self {
        let mut style = Self { step: "  ", colon: ": ", comma: ", ", trailing: false };
        let Some(first) = root.entries.first() else { return style };
        let spread = lines::own_line(text, first.start).is_some();
        if spread {
            style.step = text[lines::start(text, first.start)..first.start]
                .strip_prefix(lines::indent(text, root.span.start))
                .unwrap_or(style.step);
        }
        let key = &text[first.start..first.node.span.start];
        if key.ends_with("\":") {
            style.colon = ":";
            style.comma = if spread { ", " } else { "," };
        } else if key.ends_with("\" : ") {
            style.colon = " : ";
        }
        Self { trailing: brackets::has_trailing_comma(text, root), ..style }
    }

    /// On one line if there is no `indent`.
    fn entry(&self, name: Option<&str>, value: &Value, indent: Option<&str>) -> String {
        let key = name.map(|name| format!("{}{}", Value::from(name), self.colon)).unwrap_or_default();
        let inner = indent.map(|indent| format!("{indent}{}", self.step));
        let entry = |name, value| self.entry(name, value, inner.as_deref());
        let (open, close, entries): (_, _, Vec<_>) = match value {
            Value::Object(map) => ('{', '}', map.iter().map(|(name, value)| entry(Some(name), value)).collect()),
            Value::Array(list) => ('[', ']', list.iter().map(|value| entry(None, value)).collect()),
            scalar => return format!("{key}{scalar}"),
        };
        match (indent, &inner) {
            (Some(indent), Some(inner)) if !entries.is_empty() => {
                let (entries, comma) = (entries.join(&format!(",\n{inner}")), if self.trailing { "," } else { "" });
                format!("{key}{open}\n{inner}{entries}{comma}\n{indent}{close}")
            }
            _ => format!("{key}{open}{}{close}", entries.join(self.comma)),
        }
    }
}
