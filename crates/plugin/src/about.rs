//! `[plugin]` in `terret.toml`: what the manifests say about the plugin.

use serde_json::{Map, Value, json};
use terret_model::{CONFIG_FILE, Code, Diagnostic, Format, RelPath, Result};
use terret_source::table::{Parsed, Table};
use terret_tree::Tree;

const KEYS: [&str; 8] = ["name", "version", "description", "author", "homepage", "repository", "license", "keywords"];
const NAME_RULE: &str = "up to 64 lowercase letters and digits, with single hyphens between them";

#[derive(Debug, Clone, Default)]
pub struct About {
    pub name: String,
    /// Says that the name came from the project's folder, which another clone may call otherwise.
    pub warning: Option<Diagnostic>,
    /// The other keys that were given.
    given: Map<String, Value>,
}

impl About {
    pub fn read(tree: &Tree) -> Result<Self> {
        let parsed = Parsed::read(tree, RelPath::of(CONFIG_FILE), Format::Toml)?;
        let table = parsed.as_ref().map(|parsed| parsed.root()?.table("plugin")).transpose()?.flatten();
        table.iter().try_for_each(check)?;
        let given = table.map(|table| table.map.clone()).unwrap_or_default();
        if let Some(name) = given.get("name").and_then(Value::as_str) {
            return Ok(Self { name: name.to_owned(), warning: None, given });
        }
        let folder = plain(&tree.root().file_name().unwrap_or_default().to_string_lossy());
        let name = if folder.is_empty() { "plugin".to_owned() } else { folder };
        let warning = Diagnostic::note(Code::PluginName, format!("the plugin is called `{name}`, after this folder"));
        let hint = "set `name` under `[plugin]` in terret.toml, so that every clone builds the same";
        Ok(Self { name, warning: Some(warning.hint(hint)), given })
    }

    /// The keys as templates see them. Without a `version`, the content's hash tells clients of a change.
    pub(crate) fn values(&self, hash: &str) -> Vec<(&'static str, Value)> {
        let name = &self.name;
        let default = |key: &str| match key {
            "name" | "author" => json!(name),
            "version" => json!(format!("0.0.0+{hash}")),
            "description" => json!(format!("The agent configuration of {name}")),
            _ => Value::Null,
        };
        KEYS.map(|key| (key, self.given.get(key).cloned().unwrap_or_else(|| default(key)))).to_vec()
    }
}

/// The template of the keys that nearly every manifest has, or of those among them that `only` lists.
pub(crate) fn template(only: Option<&[String]>) -> Value {
    let keys = KEYS.into_iter().filter(|key| only.is_none_or(|only| only.iter().any(|own| own == key)));
    let value = |key: &str| if key == "author" { json!({ "name": "{author}" }) } else { json!(format!("{{{key}}}")) };
    keys.map(|key| (key.to_owned(), value(key))).collect()
}

fn check(table: &Table<'_>) -> Result<()> {
    table.allow(&KEYS)?;
    table.typed("name", NAME_RULE, |value| value.as_str().filter(|name| !name.is_empty() && plain(name) == *name))?;
    table.typed("version", "a version such as \"1.2.0\"", |value| semver::Version::parse(value.as_str()?).ok())?;
    table.strings("keywords")?;
    KEYS.into_iter().filter(|key| *key != "keywords").try_for_each(|key| table.string(key).map(drop))
}

/// The nearest name that every container takes.
fn plain(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name: String = words.collect::<Vec<_>>().join("-").to_ascii_lowercase().chars().take(64).collect();
    name.trim_end_matches('-').to_owned()
}
