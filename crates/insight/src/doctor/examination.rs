//! What the checks look at, and where they leave their findings.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use terret_clients::Surface;
use terret_load::documents::{FoundDocument, Verdict};
use terret_load::servers::FoundServer;
use terret_load::slot::Skip;
use terret_load::{Loaded, LoadedText, Reader, SettingsFile};
use terret_model::{Code, Document, ItemId, RelPath, SKILL_FILE, Severity};

use super::finding::{Check, Finding};
use super::input::Input;

pub const SKILLS_FOLDER: &str = "skills";

pub struct Examination<'a> {
    pub input: &'a Input<'a>,
    pub reader: &'a Reader<'a>,
    /// For the surfaces in use, then for the bystanders.
    pub loaded: &'a [Loaded],
    /// All that has the name of an instruction file, [`SKILL_FILE`] or [`SKILLS_FOLDER`], wherever it lies.
    pub named: &'a [RelPath],
    /// The skill folders of every known client.
    pub skill_folders: BTreeSet<RelPath>,
    /// By what makes a finding the same for several clients: its code, file, line and message.
    pub findings: RefCell<BTreeMap<Sameness, Finding>>,
    /// The settings files in which a line was looked up.
    pub opened: RefCell<HashMap<RelPath, Option<terret_edit::Document>>>,
}

type Sameness = (Code, Option<String>, Option<usize>, String);

impl<'a> Examination<'a> {
    /// Records a finding, or more clients that it hurts.
    pub fn add(&self, finding: Finding) {
        let found = &finding.diagnostic;
        let key = (found.code, found.file.clone(), found.line, found.message.clone());
        self.findings
            .borrow_mut()
            .entry(key)
            .and_modify(|known| known.clients.extend(finding.clients.clone()))
            .or_insert(finding);
    }

    pub fn broken(&self, file: &RelPath, line: usize, reference: &str) {
        let found = Check::BrokenReference.warning(reference).at(file, line);
        self.add(found.hint("restore the files, or remove the references"));
    }

    pub fn secret(&self, message: impl Into<String>, file: &RelPath, line: usize) {
        let found = Check::Secret.finding(Severity::Error, message).at(file, line);
        self.add(found.hint("revoke it, and refer to a variable instead"));
    }

    pub fn line_of(&self, file: &SettingsFile, key: &[&str]) -> usize {
        let mut opened = self.opened.borrow_mut();
        let document = opened.entry(file.path.clone());
        let document =
            document.or_insert_with(|| terret_edit::Document::open(&file.path, file.format, &file.text).ok());
        document.as_ref().and_then(|document| document.line_of(key)).unwrap_or(1)
    }

    pub fn is_generated(&self, path: &RelPath) -> bool {
        self.input.source.is_some_and(|(_, ledger)| ledger.owns_file(&self.reader.real(path)) || ledger.created(path))
    }

    pub fn surfaces(&self) -> impl Iterator<Item = &'a Surface> {
        self.loaded.iter().map(|loaded| &loaded.surface)
    }

    pub fn texts(&self) -> impl Iterator<Item = &'a LoadedText> {
        self.loaded.iter().flat_map(|loaded| &loaded.texts)
    }

    /// Those that could be read, once for every surface that finds them.
    pub fn documents(&self) -> impl Iterator<Item = (&'a Surface, &'a FoundDocument)> {
        let all = self.loaded.iter().flat_map(|loaded| loaded.documents.iter().map(|found| (&loaded.surface, found)));
        all.filter(|(_, found)| found.verdict != Verdict::Skipped(Skip::Unreadable))
    }

    pub fn servers(&self) -> impl Iterator<Item = (&'a Surface, &'a FoundServer)> {
        self.loaded.iter().flat_map(|loaded| loaded.servers.iter().map(|found| (&loaded.surface, found)))
    }

    pub fn skill_files(&self) -> impl Iterator<Item = &'a RelPath> {
        self.named.iter().filter(|path| path.name() == SKILL_FILE)
    }

    pub fn source_documents(&self) -> &'a [Document] {
        self.input.source.map_or(&[], |(items, _)| &items.documents)
    }

    pub fn source_items(&self) -> BTreeSet<&'a ItemId> {
        self.source_documents().iter().map(|document| &document.meta.id).collect()
    }
}
