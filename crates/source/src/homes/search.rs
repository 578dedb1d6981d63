//! What the readers of all kinds of homes share. Each kind adds its methods in its own file.

use std::collections::HashSet;

use terret_apply::{Ledger, refuse_markers};
use terret_clients::{Registry, Surface};
use terret_load::Reader;
use terret_load::instructions::file_names;
use terret_load::packages::folder_names;
use terret_model::{
    Audience, Code, Content, Diagnostic, Failure, File, ItemId, Kind, Layer, Meta, Output, Ownership, RelPath, Result,
    SOURCE_DIR, Severity, credentials,
};
use terret_tree::Tree;

use super::found::Homes;
use crate::config::Config;
use crate::items::Items;

pub(crate) struct Search<'a> {
    pub tree: &'a Tree,
    pub config: &'a Config,
    pub registry: &'a Registry,
    pub ledger: &'a Ledger,
    /// The files of the ledger's homes.
    pub recorded: HashSet<&'a RelPath>,
    /// Those of `clients`, then those of `share_from`.
    pub surfaces: &'a [Surface],
    /// The items of `.terret/`, which no home displaces.
    pub own: &'a Items,
    pub reader: Reader<'a>,
    /// A file that terret generated, and that the ledger does not know.
    pub marked: Option<RelPath>,
    pub homes: Homes,
    pub findings: Vec<Diagnostic>,
}

impl Search<'_> {
    /// Whether the file is the team's: it lies in this repository, git does not ignore it, and terret did not write it.
    pub fn may_be_home(&self, path: &RelPath) -> Result<bool> {
        let Ok(real) = self.tree.resolve_for_writing(path) else { return Ok(false) };
        Ok(!real.is_within(SOURCE_DIR) && !self.ledger.owns_file(&real) && !self.tree.is_ignored(path)?)
    }

    /// The instruction files, review files and clients' folders in all folders.
    pub fn named(&mut self) -> Vec<RelPath> {
        let reviews = self.surfaces.iter().filter_map(|surface| surface.client.reviews.as_ref());
        let mut names = [file_names(self.surfaces), folder_names(self.surfaces)].concat();
        names.extend(reviews.filter(|file| file.nested).map(|file| file.path.name()));
        self.homes.named.get_or_insert_with(|| self.tree.find_named(&names)).clone()
    }

    /// Whether the ledger has this file as a home.
    pub fn is_recorded(&self, path: &RelPath) -> bool {
        self.recorded.contains(path)
    }

    /// An item for every client, whose home is a file of `client`.
    pub fn meta(kind: Kind, name: &str, client: &str, path: &RelPath, line: usize) -> Meta {
        let (id, layer) = (ItemId::new(kind, name), Layer::Home(client.to_owned()));
        Meta { id, path: path.clone(), line, layer, audience: Audience::default() }
    }

    /// Whether the text may be copied to other clients. If not, the reason is recorded.
    pub fn may_spread(&mut self, home: &RelPath, file: &RelPath, text: &str) -> bool {
        let checked = if credentials::has_issued_token(text) {
            let line = text.lines().position(credentials::has_issued_token).unwrap_or_default();
            let error = Diagnostic::error(Code::Secret, "this looks like a credential").at(file, line + 1);
            Err(error.hint("take the credential out").into())
        } else {
            refuse_markers(self.tree, file, text)
        };
        checked.map_err(|failure| self.refuse(home, failure)).is_ok()
    }

    /// Whether the item's recorded home was deleted, which removes its followers too.
    pub fn has_lost_its_home(&self, item: &ItemId) -> Result<bool> {
        self.ledger.home(item).map_or(Ok(true), |home| Ok(!self.tree.is_file(home)?))
    }

    pub fn add_follower(&mut self, item: &ItemId, path: RelPath, content: File) {
        let output = Output::new(path, Content::File(content));
        self.homes.followers.push(Output { item: Some(item.clone()), follows: true, ..output });
    }

    /// An empty file is no item. Where it was one, an editor may be in the middle of saving it.
    pub fn refuse_if_recorded(&mut self, path: &RelPath, message: &str) {
        if self.is_recorded(path) {
            let hint = "restore it, or delete it to remove its copies too";
            self.refuse(path, Diagnostic::error(Code::BadHome, message).hint(hint).into());
        }
    }

    /// Records a file that cannot be shared. In a recorded home that is an error, so that its copies stay.
    pub fn refuse(&mut self, path: &RelPath, failure: Failure) {
        let is_recorded = self.is_recorded(path);
        for mut cause in failure.0 {
            cause.file.get_or_insert_with(|| path.to_string());
            if is_recorded {
                cause.severity = Severity::Error;
            } else {
                (cause.severity, cause.message) = (Severity::Warning, format!("not shared: {}", cause.message));
            }
            if !self.findings.contains(&cause) {
                self.findings.push(cause);
            }
        }
    }
}
