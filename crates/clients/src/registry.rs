//! The known clients: the built-in files with a project's own on top. A file is parsed when first needed.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use terret_model::{Audience, Diagnostic, Kind, RelPath, Result, text};
use toml::{Table, Value};

use crate::user::{self, Home};
use crate::{Client, InstructionSlot, Launch, Level, McpSlot, Slot};

/// The id and text of each built-in data file, sorted by id.
pub const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/built_in.rs"));

#[derive(Debug, Default)]
struct Entry {
    built_in: Option<&'static str>,
    custom: Vec<(RelPath, String)>,
    /// How many of the first `custom` files are the user's own, and so may name a program to launch.
    trusted: usize,
    parsed: OnceLock<Result<Arc<Client>>>,
}

#[derive(Debug)]
pub struct Registry {
    entries: BTreeMap<String, Entry>,
    /// Set at user scope.
    home: Option<Home>,
}

/// One surface of one client: the unit that an item is delivered to.
#[derive(Debug, Clone)]
pub struct Target {
    /// `claude`, or `copilot.cli`.
    pub id: String,
    pub name: String,
    pub client: Arc<Client>,
}

impl Target {
    /// Whether a fact that lists these `surfaces` holds for this one.
    pub fn is_among(&self, surfaces: &[String]) -> bool {
        surfaces.is_empty() || self.id.split_once('.').is_some_and(|(_, own)| surfaces.iter().any(|id| id == own))
    }

    pub fn slots(&self, kind: Kind) -> impl Iterator<Item = &Slot> {
        self.client.slots(kind).iter().filter(|slot| self.is_among(&slot.surfaces))
    }

    pub fn instruction_slots(&self) -> impl Iterator<Item = &InstructionSlot> {
        self.client.instructions.iter().filter(|slot| self.is_among(&slot.surfaces))
    }

    pub fn mcp_slots(&self) -> impl Iterator<Item = &McpSlot> {
        self.client.mcp.iter().filter(|slot| self.is_among(&slot.surfaces))
    }

    /// How to run it offline, if that can be done.
    pub fn launch(&self) -> Option<&Launch> {
        self.client.launch.iter().find(|launch| self.is_among(launch.surface.as_slice()))
    }

    /// Whether `id` is this surface or its client.
    pub fn answers_to(&self, id: &str) -> bool {
        Audience::covers(id, &self.id)
    }
}

impl Default for Registry {
    fn default() -> Self {
        let entry = |text: &'static str| Entry { built_in: Some(text), ..Entry::default() };
        Self { entries: BUILT_IN.iter().map(|(id, text)| ((*id).to_owned(), entry(text))).collect(), home: None }
    }
}

impl Registry {
    /// Adds a client, or corrects one: tables merge key by key, and any other value replaces the one below.
    pub fn add(&mut self, id: &str, file: RelPath, text: String) {
        let entry = self.entries.entry(id.to_owned()).or_default();
        entry.custom.push((file, text));
        entry.parsed = OnceLock::new();
    }

    /// Like [`Registry::add`], for a file of the user's own. It lies below those of a project.
    pub fn add_trusted(&mut self, id: &str, file: RelPath, text: String) {
        let entry = self.entries.entry(id.to_owned()).or_default();
        entry.custom.insert(entry.trusted, (file, text));
        entry.trusted += 1;
        entry.parsed = OnceLock::new();
    }

    /// The same clients as they read the home folder. A project's own files have no say there.
    pub fn for_user(&self, home: Home) -> Self {
        let own = |entry: &Entry| Entry {
            built_in: entry.built_in,
            custom: entry.custom[..entry.trusted].to_vec(),
            trusted: entry.trusted,
            parsed: OnceLock::new(),
        };
        let known = self.entries.iter().filter(|(_, entry)| entry.built_in.is_some() || entry.trusted > 0);
        Self { entries: known.map(|(id, entry)| (id.clone(), own(entry))).collect(), home: Some(home) }
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> + Clone {
        self.entries.keys().map(String::as_str)
    }

    pub fn client(&self, id: &str) -> Result<Arc<Client>> {
        let entry = self.entries.get(id).ok_or_else(|| unknown(id, self.ids()))?;
        entry.parsed.get_or_init(|| parse(id, entry, self.home.as_ref()).map(Arc::new)).clone()
    }

    /// Fails unless `id` is a client or one of its surfaces.
    pub fn check(&self, id: &str) -> Result<()> {
        if self.entries.contains_key(id) { Ok(()) } else { self.targets(&[id]).map(drop) }
    }

    /// The surfaces that these client or surface ids stand for, sorted by client and each once.
    pub fn targets(&self, ids: &[impl AsRef<str>]) -> Result<Vec<Target>> {
        let mut targets = BTreeMap::new();
        for id in ids.iter().map(AsRef::as_ref) {
            let client = self.client(id.split_once('.').map_or(id, |(client, _)| client))?;
            let full = |surface: &crate::Surface| format!("{}.{}", client.id, surface.id);
            let mut found: Vec<_> = (client.surfaces.iter().enumerate())
                .filter(|(_, surface)| if id == client.id { !surface.on_request } else { id == full(surface) })
                .map(|(rank, surface)| (rank, full(surface), surface.name.clone()))
                .collect();
            if found.is_empty() && id == client.id {
                found.push((0, client.id.clone(), client.name.clone()));
            } else if found.is_empty() {
                let known: Vec<String> = client.surfaces.iter().map(full).chain([client.id.clone()]).collect();
                return Err(unknown(id, known.iter().map(String::as_str)).into());
            }
            for (rank, id, name) in found {
                targets.insert((client.id.clone(), rank), Target { id, name, client: client.clone() });
            }
        }
        Ok(targets.into_values().collect())
    }
}

fn unknown<'a>(id: &str, known: impl Iterator<Item = &'a str> + Clone) -> Diagnostic {
    Diagnostic::error("unknown-client", format!("no client is called `{id}`")).hint(text::suggest(id, known))
}

fn parse(id: &str, entry: &Entry, home: Option<&Home>) -> Result<Client> {
    let built_in = entry.built_in.map(|text| (RelPath::of(&format!("{id}.toml")), text));
    let layers: Vec<_> =
        built_in.into_iter().chain(entry.custom.iter().map(|(file, text)| (file.clone(), &**text))).collect();
    let invalid = |file: &RelPath, line: usize, message: &str| {
        let hint = "correct the client file; docs/adding-a-client.md describes its keys";
        Diagnostic::error("invalid-client", message.trim().replace('\n', " ")).at(file, line).hint(hint)
    };
    let mut table = Table::new();
    let trusted = usize::from(entry.built_in.is_some()) + entry.trusted;
    for (rank, (file, text)) in layers.iter().enumerate() {
        let line = |error: &toml::de::Error| text::line_at(text, error.span().map_or(0, |span| span.start));
        let layer: Table = text.parse().map_err(|error| invalid(file, line(&error), error.message()))?;
        if rank >= trusted && layer.contains_key("launch") {
            let line = text::line_at(text, text.find("launch").unwrap_or(0));
            let refusal = invalid(file, line, "a project's client file cannot name a program to launch");
            return Err(refusal.hint("move `launch` to a file of the same name in ~/.config/terret/clients/").into());
        }
        merge(&mut table, layer);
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
        .and_then(crate::hooks::complete);
    checked.map(|client| Client { id: id.to_owned(), ..client }).map_err(|message| {
        // Merging loses positions, so the line is that of the first word which the message quotes.
        let (file, text) = layers.last().cloned().unwrap_or_default();
        let offset = message.split('`').nth(1).and_then(|word| text.find(word));
        invalid(&file, text::line_at(text, offset.unwrap_or(0)), &message).into()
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
    let mut awaited =
        documents().flat_map(|slot| &slot.awaits).chain(client.files.values().flat_map(|file| &file.awaits));
    if let Some(name) = awaited.find(|name| !client.conditions.contains_key(*name)) {
        return Err(format!("`{name}` is not in [conditions]"));
    }
    let facts = (documents().map(|slot| (&slot.evidence, &slot.surfaces)))
        .chain(client.instructions.iter().map(|slot| (&slot.evidence, &slot.surfaces)))
        .chain(client.mcp.iter().map(|slot| (&slot.evidence, &slot.surfaces)));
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
    if client.rules.iter().chain(&client.agents).chain(&client.commands).any(|slot| slot.suffixes.is_empty()) {
        return Err("one of the `slots` has no `suffixes`".into());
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
    fn every_built_in_file_loads() {
        let registry = Registry::default();
        for id in registry.ids() {
            assert!(!registry.targets(&[id]).unwrap().is_empty(), "{id}");
        }
    }

    #[test]
    fn a_correction_changes_only_what_it_names() {
        let mut registry = Registry::default();
        registry.add("claude", RelPath::of("c.toml"), "[skills]\nslots = [{ path = 'elsewhere' }]".into());
        let client = registry.client("claude").unwrap();
        assert_eq!(client.skills[0].path.as_str(), "elsewhere");
        assert!(client.skills[0].fields.contains_key("description") && !client.rules.is_empty());
    }

    #[test]
    fn only_the_users_own_file_may_name_a_program() {
        let text = "# mine\n[[launch]]\nprogram = 'x'\nargs = []\nshell = { tool = 't', input = '' }";
        let mut registry = Registry::default();
        registry.add_trusted("claude", RelPath::of("mine.toml"), text.into());
        assert_eq!(registry.targets(&["claude"]).unwrap()[0].launch().unwrap().program, "x");
        registry.add("claude", RelPath::of("cloned.toml"), text.into());
        let error = &registry.client("claude").unwrap_err().0[0];
        assert_eq!((error.file.as_deref(), error.line), (Some("cloned.toml"), Some(2)));
    }

    #[test]
    fn a_path_that_escapes_is_refused_with_its_line() {
        let mut registry = Registry::default();
        registry.add("claude", RelPath::of("c.toml"), "[skills]\nslots = [{ path = '../out' }]".into());
        let error = &registry.client("claude").unwrap_err().0[0];
        assert_eq!((error.file.as_deref(), error.line), (Some("c.toml"), Some(2)));
    }
}
