//! A client's files, merged, read and checked.

use terret_model::{Code, Diagnostic, Kind, RelPath, Result, text};
use toml::{Table, Value};

use crate::user::{self, Home};
use crate::{BUILT_IN, Client, Level};

/// The files of [`BUILT_IN`] as JSON, which is read several times faster than TOML.
const AS_JSON: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/as_json.rs"));
const EVERY_SURFACE: &Vec<String> = &Vec::new();
/// The keys that a client does not take from the one that it is like.
const OWN_KEYS: [&str; 5] = ["programs", "detect", "contradicted", "launch", "transcripts"];

/// One file about a client.
#[derive(Default, Clone)]
pub struct Layer<'a> {
    pub file: RelPath,
    pub text: &'a str,
    /// It is terret's or the user's own, not a project's.
    pub trusted: bool,
    /// The same as `text`, for a built-in file.
    pub json: Option<&'a str>,
}

impl<'a> Layer<'a> {
    pub fn built_in(id: &str, text: &'a str) -> Self {
        let json = AS_JSON.iter().find(|(known, _)| *known == id).map(|(_, json)| *json);
        Self { file: RelPath::of(&format!("{id}.toml")), text, trusted: true, json }
    }

    fn invalid(&self, offset: Option<usize>, message: &str) -> Diagnostic {
        Diagnostic::error(Code::InvalidClient, message.trim().replace('\n', " "))
            .at(&self.file, text::line_at(self.text, offset.unwrap_or(0)))
            .hint("correct the client file; docs/adding-a-client.md describes its keys")
    }

    /// Its keys, over those of the client that it is like.
    fn table(&self) -> Result<Table> {
        let invalid = |error: toml::de::Error| self.invalid(error.span().map(|span| span.start), error.message());
        let ready = self.json.and_then(|json| serde_json::from_str(json).ok());
        let own: Table = ready.map_or_else(|| self.text.parse().map_err(invalid), Ok)?;
        if !self.trusted && own.contains_key("launch") {
            let refusal = self.invalid(self.find("launch"), "a project's client file cannot name a program to launch");
            return Err(refusal.hint("move `launch` to a file of the same name in ~/.config/terret/clients/").into());
        }
        let Some(like) = own.get("like").and_then(Value::as_str) else { return Ok(own) };
        let Some((id, text)) = BUILT_IN.iter().find(|(id, _)| *id == like) else {
            let unknown = self.invalid(self.find("like"), &format!("no built-in client is called `{like}`"));
            return Err(unknown.hint(text::suggest(like, BUILT_IN.iter().map(|(id, _)| *id))).into());
        };
        let mut table = Layer::built_in(id, text).table()?;
        table.retain(|key, _| !OWN_KEYS.contains(&key));
        merge(&mut table, own);
        Ok(table)
    }

    /// Where `word` first stands as a whole word outside a comment.
    fn find(&self, word: &str) -> Option<usize> {
        let in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        self.text.match_indices(word).map(|(at, _)| at).find(|at| {
            let (before, after) = (&self.text[..*at], &self.text[at + word.len()..]);
            let line = before.rsplit('\n').next().unwrap_or_default();
            !line.trim_start().starts_with('#') && !before.ends_with(in_word) && !after.starts_with(in_word)
        })
    }
}

/// The client that `layers`, lowest first, describe: in a project, or in `home`.
pub fn parse(id: &str, layers: &[Layer<'_>], home: Option<&Home>) -> Result<Client> {
    let mut table = Table::new();
    for layer in layers {
        merge(&mut table, layer.table()?);
    }
    match home {
        Some(_) => table = user::for_user(table),
        None => user::for_project(&mut table),
    }
    spread_defaults(&mut table);
    home.inspect(|home| user::relocate(&mut table, id, home));
    let checked = table
        .try_into()
        .map_err(|error: toml::de::Error| error.to_string())
        .and_then(check_references)
        .and_then(crate::hooks::complete)
        .map(|client| if home.is_some() { user::with_signs(client) } else { client });
    checked.map(|client| Client { id: id.to_owned(), is_at_home: home.is_some(), ..client }).map_err(|message| {
        // Merging loses positions, so the line is that of the first word which the message quotes.
        let layer = layers.last().cloned().unwrap_or_default();
        // A key that is missing stands nowhere, so there it is the section's name, which follows.
        let quoted = if message.starts_with("missing field") { 3 } else { 1 };
        layer.invalid(message.split('`').nth(quoted).and_then(|word| layer.find(word)), &message).into()
    })
}

pub(crate) fn merge(below: &mut Table, above: Table) {
    for (key, value) in above {
        match (below.get_mut(&key), value) {
            (Some(Value::Table(old)), Value::Table(new)) => merge(old, new),
            (_, value) => drop(below.insert(key, value)),
        }
    }
}

/// Turns each section that has `slots` into the list of those slots, each with the section's keys as its defaults.
fn spread_defaults(client: &mut Table) {
    for (_, section) in client.iter_mut() {
        let Value::Table(defaults) = section else { continue };
        let Some(Value::Array(mut slots)) = defaults.remove("slots") else { continue };
        for slot in slots.iter_mut().filter_map(Value::as_table_mut) {
            for (key, value) in defaults.iter() {
                slot.entry(key).or_insert_with(|| value.clone());
            }
        }
        *section = Value::Array(slots);
    }
}

fn check_references(client: Client) -> std::result::Result<Client, String> {
    let documents =
        || [Kind::Rule, Kind::Skill, Kind::Agent, Kind::Command].into_iter().flat_map(|kind| client.slots(kind));
    let caps = documents().flat_map(|slot| &slot.caps).chain(client.instructions.iter().flat_map(|slot| &slot.caps));
    let switches = (documents().flat_map(|slot| &slot.switches))
        .chain(client.instructions.iter().flat_map(|slot| &slot.switch))
        .chain(caps.flat_map(|cap| &cap.raise));
    let mut files = switches.map(|switch| &switch.file).chain(client.mcp.iter().map(|slot| &slot.file));
    if let Some(name) = files.find(|name| !client.files.contains_key(*name)) {
        return Err(format!("`{name}` is not in [files]"));
    }
    let mut awaited = documents()
        .flat_map(|slot| &slot.awaits)
        .chain(client.files.values().flat_map(|file| &file.awaits))
        .chain(client.instructions.iter().flat_map(|slot| &slot.awaits))
        .chain(client.mcp.iter().flat_map(|slot| &slot.awaits));
    if let Some(name) = awaited.find(|name| !client.conditions.contains_key(*name)) {
        return Err(format!("`{name}` is not in [conditions]"));
    }
    let facts = (documents().map(|slot| (&slot.evidence, &slot.surfaces)))
        .chain(client.instructions.iter().map(|slot| (&slot.evidence, &slot.surfaces)))
        .chain(client.mcp.iter().map(|slot| (&slot.evidence, &slot.surfaces)))
        .chain(client.contradicted.iter().map(|claim| (&claim.evidence, EVERY_SURFACE)));
    for (evidence, surfaces) in facts {
        if client.evidence_of(evidence.as_deref()).is_none() {
            return Err(format!("`{}` is not in [evidence]", evidence.as_deref().unwrap_or("default")));
        }
        if let Some(id) = surfaces.iter().find(|id| !client.surfaces.iter().any(|surface| surface.id == **id)) {
            return Err(format!("`{id}` is not in `surfaces`"));
        }
    }
    if documents().map(|slot| &slot.path).chain(client.instructions.iter().map(|slot| &slot.path)).any(RelPath::is_root)
    {
        return Err("one of the `slots` has no `path`".into());
    }
    if client
        .rules
        .iter()
        .chain(&client.agents)
        .chain(&client.commands)
        .any(|slot| slot.suffixes.is_empty() && slot.list.is_none())
    {
        return Err("one of the `slots` has no `suffixes`".into());
    }
    if documents().any(|slot| slot.list.is_some() && slot.syntax.format().is_none()) {
        return Err("a slot with a `list` needs the syntax `json`, `toml` or `yaml`".into());
    }
    if client.mcp.iter().any(|slot| slot.listed && slot.name_key.is_none()) {
        return Err("servers that are `listed` need a `name_key`".into());
    }
    if client.evidence.values().any(|evidence| evidence.level == Level::Probed) {
        return Err("only a recorded probe makes a fact `probed`".into());
    }
    let mut launched = client.launch.iter().flat_map(|launch| &launch.surface);
    if let Some(id) = launched.find(|id| !client.surfaces.iter().any(|surface| surface.id == **id)) {
        return Err(format!("`{id}` is not in `surfaces`"));
    }
    Ok(client)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_json_of_a_built_in_file_says_the_same_in_the_same_order() {
        for (id, text) in BUILT_IN {
            let ready: Table = serde_json::from_str(Layer::built_in(id, text).json.unwrap()).unwrap();
            assert_eq!(format!("{ready:?}"), format!("{:?}", text.parse::<Table>().unwrap()), "{id}");
        }
    }
}
