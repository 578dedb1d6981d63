//! Instruction files and review texts, of which each client has one for a folder.

use terret_dialects::prose;
use terret_edit::block;
use terret_model::{BlockStyle, File, INSTRUCTIONS_FILE, ItemId, RelPath, Result, SOURCE_DIR, text};

use super::found::{Namesake, Relation};
use super::search::Search;
use crate::walk::is_flattened_link;

/// What a person wrote in a file.
#[derive(Clone)]
pub(super) struct OwnText {
    pub client: String,
    /// The real file.
    pub path: RelPath,
    /// Without terret's block, with LF endings.
    pub text: String,
}

impl Search<'_> {
    /// The text at this path without terret's block. Empty if there is none, or if it cannot be read.
    pub(super) fn users_text(&mut self, path: &RelPath) -> String {
        let read = self.tree.read_text(path).and_then(|whole| {
            let whole = text::normalise(whole.as_deref().unwrap_or_default());
            let own = block::remove(path, BlockStyle::Markdown, &whole)?;
            if own != whole && self.ledger.at(path).is_empty() {
                self.marked.get_or_insert_with(|| path.clone());
            }
            Ok(own)
        });
        read.map_err(|failure| self.refuse(path, failure)).unwrap_or_default()
    }

    /// Whether terret's block in the file opens with an import of the home, or with a copy of it.
    pub(super) fn is_bridge(&self, path: &RelPath, home: &RelPath) -> bool {
        let whole = self.tree.read_text(path).ok().flatten().unwrap_or_default();
        let inner = block::read(path, BlockStyle::Markdown, &whole).ok().flatten().unwrap_or_default();
        inner.lines().next().is_some_and(|line| line.contains(home.name()))
    }

    /// Adds the client's file to `found`, if it has text of the team's and is not there yet.
    pub(super) fn find_text(&mut self, client: &str, path: &RelPath, found: &mut Vec<OwnText>) -> Result<()> {
        if !self.tree.is_file(path)? || !self.may_be_home(path)? || is_flattened_link(self.tree, path) {
            return Ok(());
        }
        let path = self.reader.real(path);
        let is_orphan = self.ledger.followed(&path).map_or(Ok(false), |item| self.has_lost_its_text(item))?;
        if is_orphan || found.iter().any(|known| known.path == path) {
            return Ok(());
        }
        let text = self.users_text(&path);
        found.push(OwnText { client: client.to_owned(), path, text });
        Ok(())
    }

    /// AGENTS.md is a home that no ledger records.
    fn has_lost_its_text(&self, item: &ItemId) -> Result<bool> {
        Ok(self.has_lost_its_home(item)?
            && !self.tree.is_file(&self.source_of_instructions(&RelPath::of(&item.name).folder()))?)
    }

    /// Takes the home out of `found`: the recorded one, or else the first. `None` if there is none to share.
    pub(super) fn choose_text(&mut self, found: &mut Vec<OwnText>) -> Option<OwnText> {
        let recorded = found.iter().position(|own| self.is_recorded(&own.path));
        let at = recorded.or_else(|| found.iter().position(|own| !own.text.trim().is_empty()))?;
        let home = found.remove(at);
        if home.text.trim().is_empty() {
            self.refuse_if_recorded(&home.path, "this file is empty");
            return None;
        }
        self.may_spread(&home.path, &home.path, &home.text).then_some(home)
    }

    /// Makes a copy that says the same as the home follow it, unless its client is only read. False if it differs.
    pub(super) fn follow_text(&mut self, item: &ItemId, home: &OwnText, copy: &OwnText) -> Result<bool> {
        let is_same = prose::same(&home.text, &copy.text);
        if self.config.only_reads(&copy.client) {
            self.homes.texts.extend(is_same.then(|| (copy.path.clone(), Relation::Namesake)));
            return Ok(is_same);
        }
        if !is_same && self.ledger.followed(&copy.path).is_none() {
            return Ok(false);
        }
        let found = self.tree.read(&copy.path)?.filter(|_| is_same);
        self.add_follower(item, copy.path.clone(), found.unwrap_or_else(|| File::text(&home.text)));
        self.homes.texts.insert(copy.path.clone(), Relation::Follower);
        Ok(true)
    }

    /// Leaves a copy that differs to its client, which gets no other.
    pub(super) fn leave_text(&mut self, item: &ItemId, home: &OwnText, OwnText { client, path, .. }: OwnText) {
        self.homes.texts.insert(path.clone(), Relation::Namesake);
        self.homes.namesakes.push(Namesake { item: item.clone(), client, path, home: home.path.clone() });
    }

    /// Where a folder's instructions lie, unless a client's file is their home.
    pub(super) fn source_of_instructions(&self, folder: &RelPath) -> RelPath {
        if self.tree.is_home() { RelPath::of(SOURCE_DIR) } else { folder.clone() }.join(INSTRUCTIONS_FILE)
    }
}
