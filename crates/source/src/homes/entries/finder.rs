//! What the kinds share: which files may hold homes, and which of an item's entries is its home.

use std::sync::Arc;

use terret_clients::{Client, Surface};
use terret_load::SettingsFile;
use terret_model::text::line_at;
use terret_model::{Diagnostic, ItemId, Kind, Meta, Output, RelPath, Result};

use crate::homes::found::{Homes, Namesake};
use crate::homes::held::{Has, Held, Holder};
use crate::homes::search::Search;
use crate::items::Items;

pub(super) struct Finder<'a> {
    pub search: &'a Search<'a>,
    /// The team's, then this checkout's own. The files of the latter hold no homes.
    pub surfaces: &'a [Surface],
    pub items: Items,
    pub homes: Homes,
    pub warnings: Vec<Diagnostic>,
}

/// One client's own version of an item.
pub(super) struct Version<'a, T> {
    /// The surfaces that read it, with its own client's first.
    pub readers: Vec<&'a Surface>,
    pub path: RelPath,
    pub line: usize,
    /// Why it could go to no other client.
    pub stays: Option<&'static str>,
    pub value: T,
}

pub(super) const HAS_CREDENTIAL: &str = "it holds what looks like a credential";

impl<'a> Finder<'a> {
    /// Each client once, with those of its surfaces that are served. The portable ones come first.
    pub(super) fn clients(&self) -> Vec<(&'a Client, &'a [Surface])> {
        let groups = self.surfaces.chunk_by(|a, b| a.client.id == b.client.id);
        let mut clients: Vec<_> = groups.map(|surfaces| (&*surfaces[0].client, surfaces)).collect();
        clients.sort_by_key(|(client, _)| !client.is_portable());
        clients
    }

    pub(super) fn is_teams(&self, surface: &Surface) -> bool {
        self.search.surfaces.iter().any(|chosen| chosen.id == surface.id)
    }

    /// Whether an item that starts a program is looked for. The user scope reaches every folder, so there it takes the
    /// user's word, and keeps accounts apart.
    pub(super) fn may_run(&self, kind: Kind, name: Option<&str>) -> bool {
        let is_it = |id: &ItemId| id.kind == kind && name.is_none_or(|name| id.name == name);
        let Search { tree, config, .. } = self.search;
        !tree.is_home() || (config.account == 0 && config.items.keys().any(is_it))
    }

    /// The real path of a file that is the user's and that every checkout has.
    pub(super) fn admit(&self, path: &RelPath) -> Result<Option<RelPath>> {
        let Some(real) = self.search.tree.resolve(path)? else { return Ok(None) };
        Ok((self.search.tree.is_file(&real)? && self.search.may_be_home(path)?).then_some(real))
    }

    /// The file of that name in the client's data, under its real path.
    pub(super) fn settings(&self, client: &Client, name: Option<&String>) -> Result<Option<Arc<SettingsFile>>> {
        let Some(file) = name.and_then(|name| client.files.get(name)).filter(|file| !file.local) else {
            return Ok(None);
        };
        for path in file.instead.iter().chain([&file.path]) {
            if let Some(real) = self.admit(path)? {
                return Ok(self.search.reader.settings_at(&real, file.format));
            }
        }
        Ok(None)
    }

    /// Takes the item's home out of its versions: the recorded one, or else the first that can be shared.
    pub(super) fn take_home<T>(&self, id: &ItemId, versions: &mut Vec<Version<'a, T>>) -> Option<Version<'a, T>> {
        let can_be = |version: &Version<'a, T>| {
            version.readers.iter().any(|reader| self.is_teams(reader)) && !self.follows(id, &version.path)
        };
        let Search { ledger, config, .. } = self.search;
        let rank = |it: &Version<'a, T>| {
            (ledger.home(id) != Some(&it.path), it.stays.is_some(), config.only_reads(&it.readers[0].client.id))
        };
        let (at, _) = versions.iter().enumerate().filter(|(_, it)| can_be(it)).min_by_key(|(_, it)| rank(it))?;
        Some(versions.remove(at))
    }

    /// Whether the ledger has a line for the user's entry in that file, which then follows the item's home.
    pub(super) fn follows(&self, id: &ItemId, path: &RelPath) -> bool {
        self.search.ledger.at(path).iter().any(|entry| entry.thing.key().is_some() && entry.item.as_ref() == Some(id))
    }

    /// Records who reads the home, and gives what the item says of itself.
    pub(super) fn settle<T>(&mut self, id: &ItemId, home: &Version<'a, T>) -> Meta {
        self.homes.held.insert(id.clone(), Held { holders: home.holders(Has::Home), stays: home.stays });
        Search::meta(id.kind, &id.name, &home.readers[0].client.id, &home.path, home.line)
    }

    /// Records a client's other version of the item. `follower` is what an equal one is to be from now on.
    pub(super) fn hold<T>(&mut self, home: &Meta, other: &Version<'a, T>, has: Has, follower: Option<Output>) {
        self.homes.held.entry(home.id.clone()).or_default().holders.extend(other.holders(has));
        let is_displaced = self.search.own.metas().any(|meta| meta.id == home.id);
        if is_displaced || other.path == home.path || !other.readers.iter().any(|reader| self.is_teams(reader)) {
            return;
        }
        let follower = follower.filter(|_| !self.search.config.only_reads(&other.readers[0].client.id));
        self.homes.followers.extend(follower.map(|output| Output { follows: true, ..output.carrying(home) }));
        if has == Has::Namesake {
            let (client, path) = (other.readers[0].client.id.clone(), other.path.clone());
            self.homes.namesakes.push(Namesake { item: home.id.clone(), client, path, home: home.path.clone() });
        }
    }
}

impl<T> Version<'_, T> {
    fn holders(&self, has: Has) -> Vec<Holder> {
        self.readers.iter().map(|reader| Holder { surface: reader.id.clone(), path: self.path.clone(), has }).collect()
    }
}

/// The first line of a file that has `text`, as JSON and TOML would quote it.
pub(super) fn line_of(file: &str, text: &str) -> usize {
    let quoted = serde_json::Value::from(text).to_string();
    file.find(&quoted).or_else(|| file.find(text)).map_or(1, |at| line_at(file, at))
}
