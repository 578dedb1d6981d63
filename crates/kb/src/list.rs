//! Pages chosen by their frontmatter.

use std::cmp::Ordering;

use serde::Deserialize;
use serde_json::{Value, json};
use terret_model::Result;

use crate::arguments::{bounded, folder, invalid};
use crate::index::Index;
use crate::page::{instant, items, scalar};
use crate::paths::excerpt;
use crate::yaml::Fields;

/// Longer spellings first.
const OPERATORS: [&str; 6] = ["!=", "<=", ">=", "=", "<", ">"];
const ANSWER_BYTES: usize = 40_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct List {
    #[serde(rename = "where")]
    conditions: Option<Value>,
    folder: Option<String>,
    fields: Option<Vec<String>>,
    limit: Option<usize>,
    offset: Option<usize>,
}

struct Condition {
    key: String,
    operator: &'static str,
    value: String,
}

pub fn list(index: &Index, list: &List) -> Result<Value> {
    let conditions = conditions(list.conditions.as_ref())?;
    let (offset, limit) = (list.offset.unwrap_or_default(), bounded(list.limit, 100, 500));
    let (mut concepts, mut total, mut bytes) = (Vec::new(), 0, 0);
    index.each_with_fields(&folder(list.folder.as_deref())?, |concept, fields| {
        if conditions.iter().all(|condition| condition.holds(&fields)) {
            total += 1;
            if total > offset && concepts.len() < limit && bytes < ANSWER_BYTES {
                let mut row = json!(concept);
                let wanted = list.fields.iter().flatten().filter_map(|key| Some((key, fields.get(key)?)));
                wanted.for_each(|(key, value)| row["fields"][key] = value.clone());
                bytes += row.to_string().len();
                concepts.push(row);
            }
        }
    })?;
    let next = offset.saturating_add(concepts.len());
    let mut answer = json!({"concepts": concepts, "total": total});
    if next < total {
        answer["next_offset"] = next.into();
    }
    Ok(answer)
}

/// From `["type=Decision"]`, from one such string, or from `{"type": "Decision"}`.
fn conditions(given: Option<&Value>) -> Result<Vec<Condition>> {
    let malformed =
        |what: &Value| invalid(&format!("`{}` is not a condition such as `type=Decision`", excerpt(&what.to_string())));
    if let Some(Value::Object(pairs)) = given {
        let equal = |(key, value): (&String, &Value)| {
            Ok(Condition { key: key.clone(), operator: "=", value: scalar(value).ok_or_else(|| malformed(value))? })
        };
        return pairs.iter().map(equal).collect();
    }
    let parse = |text: &str| {
        let (key, rest) = text.split_at(text.find(['!', '<', '>', '=']).filter(|at| *at > 0)?);
        let operator = OPERATORS.into_iter().find(|operator| rest.starts_with(operator))?;
        Some(Condition {
            key: key.trim().into(),
            operator,
            value: rest[operator.len()..].trim_start_matches('=').trim().into(),
        })
    };
    items(given).iter().map(|item| item.as_str().and_then(parse).ok_or_else(|| malformed(item))).collect()
}

impl Condition {
    fn holds(&self, fields: &Fields) -> bool {
        let mut found: Vec<&Value> = items(fields.get(&self.key)).iter().collect();
        if let Some((first, rest)) = self.key.split_once('.').filter(|_| found.is_empty()) {
            let start = items(fields.get(first)).iter().collect();
            found = rest
                .split('.')
                .fold(start, |at: Vec<&Value>, key| at.iter().flat_map(|one| items(one.get(key))).collect());
        }
        let stable = Value::from("stable");
        found.extend((found.is_empty() && self.key == "status").then_some(&stable));
        let mut orders = found.iter().filter_map(|value| self.compare(value));
        match self.operator {
            "=" | "!=" if self.value.is_empty() => found.is_empty() == (self.operator == "="),
            "=" => orders.any(Ordering::is_eq),
            "!=" => !orders.any(Ordering::is_eq),
            "<" => orders.any(Ordering::is_lt),
            "<=" => orders.any(Ordering::is_le),
            ">" => orders.any(Ordering::is_gt),
            _ => orders.any(Ordering::is_ge),
        }
    }

    /// As numbers or as times where both sides are such, else as text in any case.
    fn compare(&self, value: &Value) -> Option<Ordering> {
        if let Some((found, wanted)) = value.as_f64().zip(self.value.parse::<f64>().ok()) {
            return found.partial_cmp(&wanted);
        }
        let times = instant(&self.value.as_str().into()).and_then(|wanted| Some(instant(value)?.cmp(&wanted)));
        times.or_else(|| Some(scalar(value)?.to_lowercase().cmp(&self.value.to_lowercase())))
    }
}
