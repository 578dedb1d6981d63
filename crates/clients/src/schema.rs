//! The JSON Schema of a client's file.

use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::Client;

/// The schema of the file as it is written, which differs from [`Client`] in its sections of slots and in `[user]`.
pub fn schema() -> Value {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<Client>().to_value();
    let definitions = schema["definitions"].clone();
    for section in schema["properties"].as_object_mut().into_iter().flat_map(|keys| keys.values_mut()) {
        let slot = section.pointer("/items/$ref").and_then(Value::as_str).and_then(|path| path.rsplit('/').next());
        if let Some(name) = slot.filter(|name| name.ends_with("Slot")) {
            let mut defaults = definitions[name].clone();
            defaults["description"] = json!("The places that are read, as `slots`. Other keys are defaults for each.");
            defaults["properties"]["slots"] = section.clone();
            *section = defaults;
        }
    }
    let mut user = schema["definitions"]["UserScope"].take();
    for (name, section) in schema["properties"].as_object().into_iter().flatten() {
        if name != "user" && section.is_object() {
            user["properties"][name] = json!({"$ref": format!("#/properties/{name}")});
        }
    }
    user["description"] = json!("The same sections at user scope, with paths from the home folder.");
    schema["definitions"]["UserScope"] = user;
    schema["title"] = json!("terret client");
    schema["description"] = json!("A client, or a correction to one: .terret/clients/ID.toml");
    relax(&mut schema);
    schema
}

/// A correction names only what it changes, and TOML has no null to be a default.
fn relax(schema: &mut Value) {
    match schema {
        Value::Object(keys) => {
            keys.retain(|key, value| !(key == "required" && value.is_array() || key == "default" && value.is_null()));
            keys.values_mut().for_each(relax);
        }
        Value::Array(list) => list.iter_mut().for_each(relax),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_published_schema_is_current() {
        let (file, text) =
            (concat!(env!("CARGO_MANIFEST_DIR"), "/../../schemas/client.json"), format!("{:#}\n", schema()));
        if std::env::var_os("UPDATE_GENERATED").is_some() {
            std::fs::write(file, &text).unwrap();
        }
        assert!(std::fs::read_to_string(file).unwrap() == text, "stale: run this test with UPDATE_GENERATED=1");
    }
}
