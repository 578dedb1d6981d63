//! YAML's meaning, and the spans of its maps and lists.

use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, Span, StructureStyle};
use terret_model::{Code, limits};

use crate::syntax::{Entry, Invalid, Node, Shape};
use crate::{brackets, lines};

/// Nodes allowed beyond one for each byte: room for honest aliases, none for a bomb.
const SPARE_NODES: usize = 5_000;

pub fn value(text: &str) -> Result<Value, Invalid> {
    let options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        leading_zero_numbers_as_strings: true,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::AsString,
        budget: serde_saphyr::budget! { max_nodes: text.len() + SPARE_NODES, max_depth: limits::NESTING_DEPTH },
    };
    match serde_saphyr::from_str_with_options(text, options) {
        Ok(Value::Null) => Ok(Value::Object(Map::new())),
        Ok(value) => Ok(value),
        Err(error) => Err(invalid(&error)),
    }
}

fn invalid(error: &serde_saphyr::Error) -> Invalid {
    use serde_saphyr::Error;
    use serde_saphyr::budget::BudgetBreach;
    let line = error.location().and_then(|location| usize::try_from(location.line()).ok()).unwrap_or(1).max(1);
    match error {
        Error::AliasError { error, .. } => Invalid { line, ..invalid(error) },
        Error::DuplicateMappingKey { key, .. } => Invalid::duplicate(line, key.as_deref().unwrap_or_default()),
        Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => Invalid::too_deep(line),
        Error::Budget { .. } => {
            let message = "this YAML expands to too many values".to_owned();
            Invalid { code: Code::TooLarge, line, message, hint: "use fewer aliases" }
        }
        _ if error.to_string().starts_with("recursion limit") => Invalid::too_deep(line),
        _ => {
            let message = error.render_with_formatter(&serde_saphyr::UserMessageFormatter);
            let message = format!("invalid YAML: {}", message.split(" at line ").next().unwrap_or_default());
            let hint = "indent with spaces, and quote a value that holds `: ` or starts with a symbol";
            Invalid { code: Code::Syntax, line, message, hint }
        }
    }
}

/// The top map or list of a text that `value` has accepted.
pub fn root(text: &str) -> Option<Node> {
    let wanted = |(event, _): &(Event, Span)| {
        matches!(event, Event::Scalar { .. } | Event::Alias { .. }) || style(event).is_some() || closes(event)
    };
    let mut events = Parser::new_from_str(text).map_while(Result::ok).filter(wanted);
    let first = events.next()?;
    node(text, first, 0, &mut events).filter(|node| node.shape != Shape::Scalar)
}

fn style(event: &Event) -> Option<StructureStyle> {
    match event {
        Event::MappingStart { style, .. } | Event::SequenceStart { style, .. } => Some(*style),
        _ => None,
    }
}

fn closes(event: &Event) -> bool {
    matches!(event, Event::MappingEnd { .. } | Event::SequenceEnd { .. })
}

/// `from` is the end of the colon or dash that introduces the node; an absent value lies there.
fn node<'a>(
    text: &str,
    (event, span): (Event<'a>, Span),
    from: usize,
    events: &mut impl Iterator<Item = (Event<'a>, Span)>,
) -> Option<Node> {
    let range = span.byte_range()?;
    let Some(style) = style(&event) else {
        return Some(Node::scalar(match &event {
            Event::Scalar { style: ScalarStyle::Plain { implicit: true, .. }, .. } => from..from,
            Event::Scalar { style: ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. }, .. } => {
                from..text.get(..range.end)?.trim_end_matches([' ', '\r', '\n']).len().max(from)
            }
            _ if range.is_empty() => from..from,
            _ => range,
        }));
    };
    let (flow, is_map) = (style == StructureStyle::Flow, matches!(event, Event::MappingStart { .. }));
    let mut entries: Vec<Entry> = Vec::new();
    loop {
        let next = events.next()?;
        let at = entries.last().map_or(if flow { range.start + 1 } else { from }, Entry::end);
        if closes(&next.0) {
            let close = brackets::next_entry(text, at);
            // `[a: b]` holds a map without braces.
            let braced = flow && text[range.start..].starts_with(['{', '[']) && text[close..].starts_with(['}', ']']);
            return Some(match braced {
                true => Node { span: range.start..close + 1, shape: Shape::Brackets, entries },
                false if flow => Node::scalar(range.start..at),
                false => Node { span: entries.first()?.start..at, shape: Shape::Block, entries },
            });
        }
        entries.push(if is_map {
            let name = if let Event::Scalar { value, .. } = &next.0 { value.to_string() } else { String::new() };
            let key = node(text, next, at, events)?.span;
            // After `? key` the colon may be on a later line.
            let asked = text[..key.start].trim_end_matches(' ').strip_suffix('?').map(str::len).filter(|it| *it >= at);
            let colon = if asked.is_some() { brackets::next_entry } else { lines::skip_blanks }(text, key.end);
            let from = if text[colon..].starts_with(':') { colon + 1 } else { key.end };
            Entry {
                key: vec![name],
                start: asked.unwrap_or(key.start),
                node: node(text, events.next()?, from, events)?,
            }
        } else if flow {
            Entry { key: Vec::new(), start: brackets::next_entry(text, at), node: node(text, next, at, events)? }
        } else {
            let start = dash(text, at)?;
            Entry { key: Vec::new(), start, node: node(text, next, start + 1, events)? }
        });
    }
}

/// The dash of the next element, past comments, anchors, tags and `---`.
fn dash(text: &str, mut at: usize) -> Option<usize> {
    loop {
        at = brackets::next_entry(text, at);
        match text[at..].split([' ', '\t', '\r', '\n']).next()? {
            "-" => return Some(at),
            "" => return None,
            word => at += word.len(),
        }
    }
}
