//! A write's findings as a reminder for the model, which tends to overlook them in a result that reports success.

use serde_json::Value;
use terret_model::text::one_line;

const SHOWN: usize = 10;
/// How often a result may be text inside JSON inside text.
const WRAPPINGS: usize = 3;

/// What to tell the model about `response`, which is a write's result in whatever shape a client gives its hooks.
pub fn reminder(response: &Value) -> Option<String> {
    let findings = find(response, WRAPPINGS).filter(|findings| !findings.is_empty())?;
    let line = |finding: &Value| {
        let part = |key: &str| finding[key].as_str().map(|text| one_line(text, 300));
        let line = finding["line"].as_u64().map(|line| format!(":{line}")).unwrap_or_default();
        let place = part("file").map(|file| format!("{file}{line}: ")).unwrap_or_default();
        let hint = part("hint").map(|hint| format!(" ({hint})")).unwrap_or_default();
        format!("\n- {place}{}{hint}", part("message").unwrap_or_default())
    };
    let lines: String = findings.iter().take(SHOWN).map(line).collect();
    let more = if findings.len() > SHOWN { "\nThe `lint` tool lists the rest." } else { "" };
    Some(format!("The knowledge base saved the write, so do not repeat it. These still need attention:{lines}{more}"))
}

fn find(value: &Value, wrappings: usize) -> Option<Vec<Value>> {
    match value {
        Value::Object(fields) => match fields.get("findings") {
            Some(Value::Array(findings)) => Some(findings.clone()),
            _ => fields.values().find_map(|inner| find(inner, wrappings)),
        },
        Value::Array(items) => items.iter().find_map(|inner| find(inner, wrappings)),
        // A client may put words of its own around the result, or give it twice.
        Value::String(text) => {
            let mut values = serde_json::Deserializer::from_str(&text[text.find('{')?..]).into_iter();
            let inner = wrappings.checked_sub(1)?;
            values.by_ref().map_while(Result::ok).find_map(|value: Value| find(&value, inner))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn findings_are_found_in_every_wrapping() {
        let result = json!({"id": "a", "findings": [{"message": "m", "file": "a.md", "line": 3, "hint": "h"}]});
        let blocks = json!([{"type": "text", "text": result.to_string()}]);
        for response in [
            json!({"structuredContent": result}),
            json!({"content": blocks}),
            json!(json!({"content": blocks}).to_string()),
            json!({"llmContent": [{"text": format!("<context>\n{result}\n</context>")}]}),
            json!(format!("{{}}\n\n{result}")),
        ] {
            assert!(reminder(&response).unwrap().ends_with("attention:\n- a.md:3: m (h)"), "{response}");
        }
        for response in [json!({"findings": []}), json!({"errors": [{"message": "m"}]}), json!("{ no"), json!(null)] {
            assert_eq!(reminder(&response), None);
        }
    }
}
