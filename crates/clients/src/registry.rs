//! The known clients: the built-in files with a project's own on top. A file is parsed when first needed.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use terret_model::{Audience, Code, Diagnostic, Kind, RelPath, Result, text};

use crate::parse::{BUILT_IN, Layer, parse};
use crate::user::Home;
use crate::{Client, InstructionSlot, Launch, McpSlot, Slot, Winner};

#[derive(Debug, Clone, Default)]
struct ClientFiles {
    built_in: Option<&'static str>,
    custom: Vec<(RelPath, String)>,
    /// How many of the first `custom` files are the user's own, and so may name a program to launch.
    trusted: usize,
    parsed: OnceLock<Result<Arc<Client>>>,
}

impl ClientFiles {
    fn layers(&self, id: &str) -> Vec<Layer<'_>> {
        let custom = self.custom.iter().enumerate();
        let custom = custom.map(|(rank, (file, text))| Layer {
            file: file.clone(),
            text,
            trusted: rank < self.trusted,
            json: None,
        });
        self.built_in.map(|text| Layer::built_in(id, text)).into_iter().chain(custom).collect()
    }
}

#[derive(Debug, Clone)]
pub struct Registry {
    entries: BTreeMap<String, ClientFiles>,
    /// Set at user scope.
    home: Option<Home>,
}

/// One surface of one client: the unit that an item is delivered to.
#[derive(Debug, Clone)]
pub struct Surface {
    /// `claude`, or `copilot.cli`.
    pub id: String,
    pub name: String,
    pub client: Arc<Client>,
}

impl PartialEq for Surface {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl Surface {
    /// Whether a fact that lists these `surfaces` holds for this one.
    pub fn is_among(&self, surfaces: &[String]) -> bool {
        surfaces.is_empty() || self.id.split_once('.').is_some_and(|(_, own)| surfaces.iter().any(|id| id == own))
    }

    pub fn slots(&self, kind: Kind) -> impl Iterator<Item = &Slot> {
        self.client.slots(kind).iter().filter(|slot| self.is_among(&slot.surfaces))
    }

    /// Those at the root.
    pub fn instruction_slots(&self) -> impl Iterator<Item = &InstructionSlot> {
        self.instruction_slots_at(true)
    }

    /// Those at the root, or else those in any subfolder.
    pub fn instruction_slots_at(&self, is_root: bool) -> impl Iterator<Item = &InstructionSlot> {
        let slots = self.client.instructions.iter().filter(|slot| self.is_among(&slot.surfaces));
        slots.filter(move |slot| if is_root { !slot.nested_only } else { slot.nested })
    }

    pub fn mcp_slots(&self) -> impl Iterator<Item = &McpSlot> {
        self.client.mcp.iter().filter(|slot| self.is_among(&slot.surfaces))
    }

    /// The places that the client was found not to read, but for those that this surface reads at the root.
    pub fn not_read(&self, kind: Kind) -> impl Iterator<Item = &RelPath> {
        let files = self.mcp_slots().filter_map(|slot| Some(&self.client.files.get(&slot.file)?.path));
        let own: Vec<_> =
            self.instruction_slots().filter(|slot| slot.switch.is_none()).map(|slot| &slot.path).chain(files).collect();
        self.client.not_read.get(&kind).into_iter().flatten().filter(move |path| !own.contains(path))
    }

    /// What it loads of an item whose name is taken both in the project and for the user, if that is known.
    pub fn winner(&self, kind: Kind) -> Option<Winner> {
        let user = &self.client.user;
        let own = self.id.split_once('.').and_then(|(_, short)| user.wins_on.get(short)?.get(&kind));
        own.or(user.wins.get(&kind)).copied()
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
        let entry = |text: &'static str| ClientFiles { built_in: Some(text), ..ClientFiles::default() };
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
        let own = |entry: &ClientFiles| ClientFiles {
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
        let read = || parse(id, &entry.layers(id), self.home.as_ref(), &Vec::from_iter(self.ids())).map(Arc::new);
        entry.parsed.get_or_init(read).clone()
    }

    /// Fails unless `id` is a client or one of its surfaces.
    pub fn check(&self, id: &str) -> Result<()> {
        if self.entries.contains_key(id) { Ok(()) } else { self.targets(&[id]).map(drop) }
    }

    /// The surfaces that these client or surface ids stand for, sorted by client and each once.
    pub fn targets(&self, ids: &[impl AsRef<str>]) -> Result<Vec<Surface>> {
        let mut targets = BTreeMap::new();
        for id in ids.iter().map(AsRef::as_ref) {
            let client = self.client(id.split_once('.').map_or(id, |(client, _)| client))?;
            let full = |surface: &crate::SurfaceData| format!("{}.{}", client.id, surface.id);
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
                targets.insert((client.id.clone(), rank), Surface { id, name, client: client.clone() });
            }
        }
        Ok(targets.into_values().collect())
    }
}

fn unknown<'a>(id: &str, known: impl Iterator<Item = &'a str> + Clone) -> Diagnostic {
    Diagnostic::error(Code::UnknownClient, format!("no client is called `{id}`")).hint(text::suggest(id, known))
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
    fn only_the_clients_asked_for_are_parsed() {
        let registry = Registry::default();
        registry.check("gemini").unwrap();
        registry.targets(&["claude", "copilot.cli"]).unwrap();
        let parsed = registry.entries.iter().filter(|(_, entry)| entry.parsed.get().is_some());
        assert_eq!(parsed.map(|(id, _)| id.as_str()).collect::<Vec<_>>(), ["claude", "copilot"]);
    }

    #[test]
    fn a_client_like_another_has_its_formats_but_not_its_marks_or_program() {
        let mut registry = Registry::default();
        registry.add("fork", RelPath::of("f.toml"), "like = 'gemini'\nname = 'Fork'".into());
        let fork = registry.client("fork").unwrap();
        assert_eq!(fork.commands[0].body_key.as_deref(), Some("prompt"));
        assert!(fork.detect.is_empty() && fork.programs.is_empty() && fork.launch.is_empty());
        registry.add("typo", RelPath::of("t.toml"), "# like\nlike = 'gemni'".into());
        let error = &registry.client("typo").unwrap_err().0[0];
        assert_eq!((error.line, error.hint.as_deref()), (Some(2), Some("did you mean `gemini`?")));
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
