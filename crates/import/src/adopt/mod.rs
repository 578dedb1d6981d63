//! Takes edits of generated files back into the source.
//!
//! An edit is the difference between a file and what terret wrote there. It is translated into portable terms and
//! merged with whatever has changed in the source meanwhile.

mod block;
mod document;
mod merge;
mod server;

use terret_apply::{Entry, Ledger, Thing};
use terret_clients::{Registry, Target};
use terret_dialects::Vocabulary;
use terret_model::{
    BlockStyle, Code, Content, Diagnostic, Failure, File, ItemId, Kind, Layer, Meta, Output, Place, RelPath, Result,
};
use terret_source::Items;
use terret_tree::Tree;

use crate::Item;

/// What `adopt` needs to know of a project.
pub struct Adoption<'a> {
    pub registry: &'a Registry,
    pub targets: &'a [Target],
    pub items: &'a Items,
    /// What the source wants now.
    pub outputs: &'a [Output],
    /// Picks the generated files whose edits are to be taken.
    pub chosen: &'a dyn Fn(&RelPath) -> bool,
    /// What earlier runs wrote at a path.
    pub written: &'a dyn Fn(&RelPath) -> Vec<File>,
}

struct Adopter<'a> {
    project: &'a Adoption<'a>,
    tree: &'a mut Tree,
    ledger: &'a mut Ledger,
    vocabulary: Vocabulary,
    taken: Vec<Item>,
}

/// Stages the edits of rules, skills, subagents, commands and servers in the source, and claims them in the ledger,
/// which the caller stages. It fails with every edit that cannot be merged.
pub fn adopt(tree: &mut Tree, ledger: &mut Ledger, project: &Adoption<'_>) -> Result<Vec<Item>> {
    let edited: Vec<Entry> =
        ledger.edited(tree)?.into_iter().filter(|entry| (project.chosen)(&entry.path)).cloned().collect();
    let servers = project.items.servers.iter().map(|server| server.meta.id.name.clone()).collect();
    let mut adopter = Adopter {
        project,
        tree,
        ledger,
        vocabulary: Vocabulary { servers, ..Vocabulary::default() },
        taken: Vec::new(),
    };
    let mut faults = Vec::new();
    for entry in &edited {
        let done = match (&entry.thing, entry.item.as_ref().map(|item| item.kind)) {
            (Thing::Block(BlockStyle::Markdown), _) => adopter.block(entry),
            (Thing::Key(key), Some(Kind::Mcp)) => adopter.server(entry, key),
            (Thing::File, Some(Kind::Instructions | Kind::Rule | Kind::Skill | Kind::Agent | Kind::Command)) => {
                adopter.file(entry)
            }
            _ => Ok(()),
        };
        faults.extend(done.err().into_iter().flat_map(|failure| failure.0));
    }
    adopter.new_skill_files()?;
    if faults.is_empty() { Ok(adopter.taken) } else { Err(Failure(faults)) }
}

impl Adopter<'_> {
    /// A file that holds the entry as the source wants it now.
    fn wanted(&self, entry: &Entry) -> Option<File> {
        let as_file = |output: &Output| match (&output.content, &entry.thing) {
            (Content::File(file), Thing::File) => Some(file.clone()),
            (Content::Block { style, text }, Thing::Block(_)) => {
                terret_edit::block::write(&entry.path, *style, "", text).ok().map(File::text)
            }
            (Content::Key { format, key, value, .. }, Thing::Key(own)) if key == own => {
                let mut document = terret_edit::Document::open(&entry.path, *format, "").ok()?;
                document.set(key, value, Place::Last).ok().map(|()| File::text(document.text()))
            }
            _ => None,
        };
        self.project.outputs.iter().filter(|output| output.path == entry.path).find_map(as_file)
    }

    /// A file that holds the entry as terret wrote it: from the source, this machine's history, or git's.
    fn base(&self, entry: &Entry) -> Result<File> {
        let in_git = |revision: &str| {
            let shown = terret_tree::git::command()
                .args(["cat-file", "blob", &format!("{revision}:./{}", entry.path)])
                .current_dir(self.tree.root())
                .output();
            let executable = self.tree.read(&entry.path).ok()??.executable;
            Some(File { bytes: shown.ok()?.stdout.into(), executable })
        };
        let earlier = std::iter::once_with(|| (self.project.written)(&entry.path)).flatten();
        let mut candidates = self
            .wanted(entry)
            .into_iter()
            .chain(earlier)
            .chain(["", "HEAD", "HEAD~", "HEAD~2"].into_iter().filter_map(in_git));
        candidates.find(|file| entry.is_intact_in(file)).ok_or_else(|| {
            refusal(&entry.path, "its source has changed too, and what terret wrote here is no longer known".into())
        })
    }

    /// Fails unless the item is the project's to change.
    fn check_editable(&self, entry: &Entry, meta: &Meta) -> Result<()> {
        let (Layer::Pack(pack) | Layer::Bound(pack)) = &meta.layer else { return Ok(()) };
        let error = Diagnostic::error(
            Code::Conflict,
            format!("this comes from the pack `{pack}`, which cannot be edited here"),
        );
        Err(error
            .file(&entry.path)
            .hint(format!(
                "make a {} of the same name in .terret/, then run `terret sync --force`",
                meta.id.kind.noun()
            ))
            .into())
    }

    fn took(&mut self, id: &ItemId, source: &RelPath, from: &RelPath) {
        Item::add(&mut self.taken, id, source, from);
    }
}

fn refusal(path: &RelPath, message: String) -> Failure {
    Diagnostic::error(Code::Conflict, message)
        .file(path)
        .hint("make the edit in the source by hand, then run `terret sync --force`")
        .into()
}

/// `what` changed in both `path` and its source.
fn clash(path: &RelPath, source: &RelPath, what: &str) -> Failure {
    refusal(path, format!("{what} was edited both here and in {source}"))
}
