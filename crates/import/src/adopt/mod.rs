//! Takes edits of generated files back into the source.
//!
//! An edit is the difference between a file and what terret wrote there. It is translated into portable terms and
//! merged with whatever has changed in the source meanwhile.

mod block;
mod document;
mod home;
mod merge;
mod server;
mod settings;

use std::collections::HashMap;

use terret_apply::{Condition, Entry, History, Ledger, OwnedPart};
use terret_clients::{Registry, Surface};
use terret_dialects::Vocabulary;
use terret_model::{
    BlockStyle, Code, Content, Diagnostic, Document, Failure, File, Hint, ItemId, Kind, Meta, Output, Place, RelPath,
    Result,
};
use terret_source::{Items, Source};
use terret_tree::Tree;

use crate::report::Item;

/// What `adopt` needs to know of a project.
pub struct Adoption<'a> {
    pub registry: &'a Registry,
    /// The surfaces whose places hold copies or homes.
    pub targets: &'a [Surface],
    pub source: &'a Source,
    /// What the source wants now.
    pub outputs: &'a [Output],
    /// Picks the generated files whose edits are to be taken.
    pub chosen: &'a dyn Fn(&RelPath) -> bool,
    pub history: &'a History,
}

struct Adopter<'a> {
    project: &'a Adoption<'a>,
    /// Every item that this checkout gets.
    items: &'a Items,
    documents: HashMap<&'a ItemId, &'a Document>,
    /// What the source wants now, by path.
    outputs: HashMap<&'a RelPath, Vec<&'a Output>>,
    tree: &'a mut Tree,
    ledger: &'a mut Ledger,
    vocabulary: Vocabulary,
    taken: Vec<Item>,
}

/// Stages the edits in the source, and claims them in the ledger, which the caller stages. It fails with every edit
/// that cannot be merged. One that has no place in the source stays a conflict.
pub fn adopt(tree: &mut Tree, ledger: &mut Ledger, project: &Adoption<'_>) -> Result<Vec<Item>> {
    let mut changed = project.history.changed(ledger, tree)?;
    changed.retain(|(entry, condition)| *condition == Condition::Edited && (project.chosen)(&entry.path));
    let edited: Vec<Entry> = changed.into_iter().map(|(entry, _)| entry.clone()).collect();
    let items = &project.source.all();
    let documents = items.documents.iter().map(|document| (&document.meta.id, document)).collect();
    let mut outputs: HashMap<_, Vec<_>> = HashMap::new();
    project.outputs.iter().for_each(|output| outputs.entry(&output.path).or_default().push(output));
    let servers = items.servers.iter().map(|server| server.meta.id.name.clone()).collect();
    let vocabulary = Vocabulary { servers, ..Vocabulary::default() };
    let mut adopter = Adopter { project, items, documents, outputs, tree, ledger, vocabulary, taken: Vec::new() };
    let mut faults = Vec::new();
    for entry in &edited {
        faults.extend(adopter.edit(entry).err().into_iter().flat_map(|failure| failure.0));
        // Staged as it is, the file counts as written, and so as the ancestor of its next edit.
        if let Some(node) = adopter.tree.node(&entry.path)? {
            adopter.tree.stage(&entry.path, node)?;
        }
    }
    adopter.new_skill_files()?;
    if faults.is_empty() { Ok(Item::merged(adopter.taken)) } else { Err(Failure(faults)) }
}

impl<'a> Adopter<'a> {
    fn edit(&mut self, entry: &Entry) -> Result<()> {
        match entry.thing {
            OwnedPart::Block(BlockStyle::Hash) => return self.ignore_block(entry),
            OwnedPart::Block(BlockStyle::Markdown) if self.instructions_block(entry)? => return Ok(()),
            OwnedPart::Block(BlockStyle::Markdown) => return self.reviews_block(entry),
            _ => {}
        }
        let Some(item) = &entry.item else { return Ok(()) };
        match (item.kind, &entry.thing) {
            (Kind::Instructions, OwnedPart::File) if entry.follows && self.slot_of(&entry.path).is_none() => {
                self.follower(entry, item)
            }
            (Kind::Instructions | Kind::Rule | Kind::Skill | Kind::Agent | Kind::Command, OwnedPart::File) => {
                self.file(entry)
            }
            (Kind::Instructions | Kind::Rule | Kind::Skill | Kind::Agent | Kind::Command, _) => Ok(()),
            (Kind::Mcp, _) => self.server(entry),
            (Kind::Permission | Kind::Setting | Kind::Environment, _) => self.setting(entry),
            (Kind::Hook, _) => self.hook_entry(entry),
            // These are edited as blocks.
            (Kind::Ignore | Kind::Review, _) => Ok(()),
        }
    }

    /// What the source now wants in the entry's place.
    fn output_for(&self, entry: &Entry) -> Option<&'a Output> {
        self.outputs.get(&entry.path)?.iter().copied().find(|output| entry.is_place_of(&output.content))
    }

    /// A file that holds the entry as the source wants it now.
    fn wanted(&self, entry: &Entry) -> Option<File> {
        match &self.output_for(entry)?.content {
            Content::File(file) => Some(file.clone()),
            Content::Block { style, text } => {
                terret_edit::block::write(&entry.path, *style, "", text).ok().map(File::text)
            }
            Content::Key { format, key, value, .. } => {
                let mut document = terret_edit::Document::open(&entry.path, *format, "").ok()?;
                document.set(key, value, Place::Last).ok().map(|()| File::text(document.text()))
            }
            Content::Element { format, key, value, .. } => {
                let mut document = terret_edit::Document::open(&entry.path, *format, "").ok()?;
                document.add_element(key, value, Place::Last).ok().map(|()| File::text(document.text()))
            }
            _ => None,
        }
    }

    /// A file that holds the entry as terret wrote it: from the source, this machine's history, or git's.
    fn base(&self, entry: &Entry) -> Result<File> {
        let ancestor = self.tree.read(&entry.path)?.and_then(|edited| self.project.history.ancestor(entry, &edited));
        ancestor.ok_or_else(|| refusal(&entry.path, "what terret wrote here is no longer known".into()))
    }

    /// Fails unless the item is the project's to change.
    fn check_editable(&self, entry: &Entry, meta: &Meta) -> Result<()> {
        let Some(pack) = meta.layer.pack() else { return Ok(()) };
        let error = Diagnostic::error(
            Code::Conflict,
            format!("this comes from the pack `{pack}`, which cannot be edited here"),
        );
        Err(error
            .file(&entry.path)
            .hint(Hint::command(
                &format!("make a {} of the same name in your own source, then run ", meta.id.kind.noun()),
                "sync --force",
                "",
            ))
            .into())
    }

    fn took(&mut self, id: &ItemId, source: &RelPath, from: &RelPath) {
        self.taken.push(Item::new(id, source, from));
    }
}

fn refusal(path: &RelPath, message: String) -> Failure {
    Diagnostic::error(Code::Conflict, message)
        .file(path)
        .hint(Hint::command("make the edit in the source by hand, then run ", "sync --force", ""))
        .into()
}

/// `what` changed in both `path` and its source.
fn clash(tree: &Tree, path: &RelPath, source: &RelPath, what: &str) -> Failure {
    refusal(path, format!("{what} was edited both here and in {}", tree.shown(source)))
}

/// `what` was edited in `path`, and the item's home cannot say it.
fn no_room(tree: &Tree, path: &RelPath, home: &RelPath, what: &str) -> Failure {
    let home = tree.shown(home);
    let error = Diagnostic::error(Code::Conflict, format!("{what} has no place in its home, {home}"));
    let hint = Hint::command("take the edit back; every client's keys fit after ", &format!("import {home}"), "");
    error.file(path).hint(hint).into()
}
