//! Where a new item goes: beside most of its kind, which may lie in a client's own place.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use terret_clients::{Client, Surface};
use terret_dialects::{SurfaceSlot, Vocabulary, file, mcp, render};
use terret_hook::{Hook, entry};
use terret_model::{Document, Format, Kind, Layer, Meta, Place, RelPath, Result, SKILL_FILE, Server};
use terret_project::Sources;
use terret_tree::Tree;

/// A home of the client that has most items of a kind.
pub struct Kin {
    surfaces: Vec<Surface>,
    path: RelPath,
}

impl Kin {
    /// `None` where `.terret/` has as many, or where a hook needs an entry of terret's.
    pub fn of(kind: Kind, sources: &Sources) -> Result<Option<Self>> {
        let mut by_client = BTreeMap::<Option<&str>, Vec<&Meta>>::new();
        for meta in sources.source.shared.metas().filter(|meta| meta.id.kind == kind) {
            let is_shared = sources.source.homes.held.get(&meta.id).is_none_or(|held| held.stays.is_none());
            if is_shared
                && (meta.layer.home().is_some_and(|id| !sources.config.only_reads(id)) || meta.layer == Layer::Project)
            {
                by_client.entry(meta.layer.home()).or_default().push(meta);
            }
        }
        match by_client.into_iter().rev().max_by_key(|(_, metas)| metas.len()) {
            Some((Some(client), _)) if kind == Kind::Hook && has_guests(client, sources)? => Ok(None),
            // At user scope a program in a client's file is not shared unless `[items]` names it.
            Some((Some(client), metas)) if kind.is_document() || !sources.tree.is_home() => {
                Ok(Some(Self { surfaces: sources.registry.targets(&[client])?, path: metas[0].path.clone() }))
            }
            _ => Ok(None),
        }
    }

    /// The document's path and text in the kin's folder, if that can hold it.
    pub fn document(&self, tree: &Tree, document: &Document) -> Option<(RelPath, String)> {
        let (kind, vocabulary) = (document.kind(), &Vocabulary::default());
        let mut slots = self.surfaces.iter().flat_map(|target| target.slots(kind).map(move |slot| (target, slot)));
        let holds = |path: &RelPath| tree.resolve(path).ok().flatten().is_some_and(|real| self.path.is_within(real));
        let (target, slot) = slots.find(|(_, slot)| slot.list.is_none() && holds(&slot.path))?;
        let native = render(document, &document.trigger(), &SurfaceSlot { target, slot, kind, vocabulary })?;
        let path = match slot.suffixes.first().filter(|_| kind != Kind::Skill) {
            Some(suffix) => slot.path.join(format!("{}{suffix}", native.place)),
            None => slot.path.join(&native.place).join(SKILL_FILE),
        };
        Some((path, file::render(slot, &native.front, &native.body, None)))
    }

    /// Adds the server to the kin's file, and gives that, if the client can start it without terret.
    pub fn add_server(&self, tree: &mut Tree, server: &Server) -> Result<Option<RelPath>> {
        for (target, slot) in self.surfaces.iter().flat_map(|it| it.mcp_slots().map(move |slot| (it, slot))) {
            let Some(format) = self.format(tree, &target.client, &slot.file).filter(|_| !slot.listed) else { continue };
            let Some(entry) = mcp::render(server, slot, target).ok().filter(|it| it.remarks == Default::default())
            else {
                continue;
            };
            add_key(tree, &self.path, format, &slot.key, &server.meta.id.name, entry.value)?;
            return Ok(Some(self.path.clone()));
        }
        Ok(None)
    }

    /// Adds an entry for the hook to the kin's file, and gives the path of the script that it runs.
    pub fn add_hook(&self, tree: &mut Tree, name: &str, hook: &Hook) -> Result<Option<RelPath>> {
        let client = &self.surfaces[0].client;
        let Some(dialect) = &client.hooks else { return Ok(None) };
        let format = dialect.file.as_ref().and_then(|file| self.format(tree, client, file));
        let Some((format, root)) = format.zip(dialect.root_variable.as_ref()) else { return Ok(None) };
        let script = self.path.folder().join("hooks").join(format!("{name}.sh"));
        let line = format!("\"${root}\"/{}", terret_hook::shell::quote(script.as_str()));
        let keys = Map::from_iter([("type".into(), "command".into()), ("command".into(), line.into())]);
        let list: Vec<String> =
            dialect.key_path().iter().map(|part| part.replace("{event}", dialect.native_event(&hook.event))).collect();
        let mut file =
            terret_edit::Document::open(&self.path, format, &tree.read_text(&self.path)?.unwrap_or_default())?;
        file.add_element(&list, &entry::native_element(dialect, hook, &keys), Place::Last)?;
        tree.stage_text(&self.path, file.text())?;
        Ok(Some(script))
    }

    /// The format of the client's file of that name, if the kin lies in it.
    fn format(&self, tree: &Tree, client: &Client, name: &str) -> Option<Format> {
        let file = client.files.get(name)?;
        let is_it = |path: &RelPath| tree.resolve(path).is_ok_and(|real| real.as_ref() == Some(&self.path));
        file.instead.iter().chain([&file.path]).any(is_it).then_some(file.format)
    }
}

/// Whether another of the project's clients runs this one's entries. On Windows it would give them to PowerShell,
/// which cannot parse a plain one, and may then refuse every tool call.
fn has_guests(client: &str, sources: &Sources) -> Result<bool> {
    let targets = sources.registry.targets(&sources.config.clients)?;
    let mut guests = targets.iter().filter_map(|target| target.client.hooks.as_ref()?.guest.as_ref());
    Ok(guests.any(|guest| guest.of.iter().any(|host| host == client)))
}

/// Stages a new entry of the map at `key`.
pub fn add_key(
    tree: &mut Tree,
    path: &RelPath,
    format: Format,
    key: &[String],
    name: &str,
    entry: Map<String, Value>,
) -> Result<()> {
    let mut file = terret_edit::Document::open(path, format, &tree.read_text(path)?.unwrap_or_default())?;
    file.set(&[key, &[name.to_owned()]].concat(), &entry.into(), Place::Last)?;
    tree.stage_text(path, file.text())
}
