//! What each client loads from the files that are in a project now, whoever wrote them.

mod documents;
mod hooks;
mod instructions;
mod servers;

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;
use terret_clients::{Client, Switch, Target};
use terret_model::{Code, Diagnostic, Format, RelPath, Result, SKILL_FILE, limits, text};
use terret_tree::Tree;

pub use documents::{Page, Seen};
pub(crate) use hooks::hooks;
pub use servers::Entry;

use crate::reading::Reading;

/// A structured file of a client.
#[derive(Debug)]
pub struct Settings {
    pub path: RelPath,
    pub format: Format,
    pub text: Arc<str>,
    pub value: Value,
}

#[derive(Default)]
pub struct Survey<'a> {
    pub readings: Vec<Reading>,
    /// Each rule, skill, subagent and command, once for every surface that finds it.
    pub documents: Vec<Seen<'a>>,
    pub servers: Vec<Entry<'a>>,
    /// Files with the name of an instruction file, whether or not anyone reads them.
    pub instructions: Vec<RelPath>,
    /// Every `SKILL.md`, and every folder called `skills`, wherever it lies.
    pub skills: Vec<RelPath>,
    /// Imports that lead nowhere: the file, the line and the reference.
    pub broken_imports: Vec<(RelPath, usize, String)>,
    /// Files that could not be read.
    pub faults: Vec<Diagnostic>,
}

impl<'a> Survey<'a> {
    pub fn of(files: &Files<'_>, targets: &'a [Target]) -> Self {
        let slots = targets.iter().flat_map(Target::instruction_slots);
        let mut names: Vec<&str> = slots.filter(|slot| slot.nested).map(|slot| slot.path.name()).collect();
        names.extend([terret_model::INSTRUCTIONS_FILE, SKILL_FILE, "skills"]);
        // The user scope has nothing in subfolders, and the home folder is not to be walked.
        let found = if files.tree.is_home() { Vec::new() } else { files.tree.find_named(&names) };
        let (skills, instructions) = found.into_iter().partition(|path| matches!(path.name(), SKILL_FILE | "skills"));
        let mut survey = Self { skills, instructions, ..Self::default() };
        for target in targets {
            survey.read_instructions(files, target);
            survey.read_documents(files, target);
            survey.read_servers(files, target);
        }
        survey.faults = files.faults.take();
        survey
    }
}

/// A project's files, each read once. One that cannot be read counts as absent, and its fault is kept.
pub struct Files<'a> {
    pub tree: &'a Tree,
    texts: RefCell<HashMap<RelPath, Option<Arc<str>>>>,
    pages: RefCell<HashMap<RelPath, Option<Arc<Page>>>>,
    settings: RefCell<HashMap<RelPath, Option<Arc<Settings>>>>,
    faults: RefCell<Vec<Diagnostic>>,
}

impl<'a> Files<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        let (texts, pages, settings, faults) = Default::default();
        Self { tree, texts, pages, settings, faults }
    }

    pub(crate) fn keep<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|failure| self.faults.borrow_mut().extend(failure.0)).ok()
    }

    /// The faults met since they were last taken.
    pub(crate) fn take_faults(&self) -> Vec<Diagnostic> {
        self.faults.take()
    }

    pub(crate) fn exists(&self, path: &RelPath) -> bool {
        self.tree.kind(path).is_ok_and(|kind| kind.is_some())
    }

    /// The path with its links resolved.
    pub fn real(&self, path: &RelPath) -> RelPath {
        self.tree.resolve(path).ok().flatten().unwrap_or_else(|| path.clone())
    }

    /// With LF endings and no byte-order mark.
    pub fn text(&self, path: &RelPath) -> Option<Arc<str>> {
        let read = |real: &RelPath| {
            let text = self.keep(self.tree.read_text(real))??;
            let large =
                Diagnostic::error(Code::Limit, "this text is over 4 MiB").file(real).hint("move the bulk elsewhere");
            self.keep(if text.len() > limits::TEXT_ITEM_BYTES { Err(large.into()) } else { Ok(()) })?;
            Some(text::normalise(&text).into())
        };
        self.texts.borrow_mut().entry(self.real(path)).or_insert_with_key(read).clone()
    }

    pub fn settings_at(&self, path: &RelPath, format: Format) -> Option<Arc<Settings>> {
        let parse = |path: &RelPath| {
            let text = self.text(path)?;
            let value = self.keep(terret_edit::parse(path, format, &text))?;
            Some(Arc::new(Settings { path: path.clone(), format, text, value }))
        };
        self.settings.borrow_mut().entry(path.clone()).or_insert_with_key(parse).clone()
    }

    /// The file that a client's data calls `name`.
    pub fn settings(&self, client: &Client, name: &str) -> Option<Arc<Settings>> {
        let file = client.files.get(name)?;
        let path = file.instead.iter().chain([&file.path]).find(|path| self.exists(path))?;
        self.settings_at(path, file.format)
    }

    /// The value of a switch's key.
    pub(crate) fn setting(&self, client: &Client, switch: &Switch) -> Option<Value> {
        terret_edit::get(&self.settings(client, &switch.file)?.value, &switch.key).cloned()
    }
}
