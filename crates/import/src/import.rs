//! The state of one import, and the steps that every kind of item shares.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;
use terret_apply::Ledger;
use terret_clients::{Client, ConfigFile, Registry, Surface};
use terret_dialects::parse::Page;
use terret_dialects::{Credit, Vocabulary};
use terret_model::{
    Audience, Failure, Format, INSTRUCTIONS_FILE, ItemId, Kind, Ownership, RelPath, Result, SOURCE_DIR,
};
use terret_plan::UserFiles;
use terret_source::{Config, Items};
use terret_tree::{Entry, Tree};

use crate::config;
use crate::documents::pending::{Arrival, Preloaded};
use crate::options::Options;
use crate::report::{Item, Report};

pub(crate) const IGNORED: &str = "git ignores it, so it may be personal (`import --include-ignored` takes it)";

pub(crate) const NOT_SERVED: &str = "its client is not among `clients`";

pub(crate) struct Import<'a> {
    pub tree: &'a mut Tree,
    pub registry: &'a Registry,
    pub options: &'a Options,
    /// Every surface of every client.
    pub targets: &'a [Surface],
    /// The ids of the surfaces that the project serves.
    served: Vec<String>,
    detected: Vec<String>,
    /// What the source had before.
    pub existing: Items,
    pub ledger: Ledger,
    pub vocabulary: Vocabulary,
    pub report: Report,
    /// Every file, folder or link in the project that has the name of a client's file or folder.
    pub named: Vec<RelPath>,
    /// Skills that are to be used where they lie.
    pub skill_dirs: Vec<RelPath>,
    /// Each AGENTS.md of which clients have their own version, with those clients.
    pub own_versions: Vec<(ItemId, Vec<String>)>,
    /// Another tool's output was kept out of git, and terret's should be too.
    pub output_was_ignored: bool,
    /// The rules of blocks that terret wrote from a source that is gone, each with its file and comment.
    pub orphans: Vec<(ItemId, RelPath, Page, Credit)>,
    /// The project has terret's output, and neither the source nor the ledger of it.
    pub is_orphaned: bool,
    /// The documents that this import wrote to the source.
    pub arrivals: Vec<Arrival>,
    pub preloaded: Vec<Preloaded<'a>>,
    /// Why git could not say what it tracks, which fails the import when it ends.
    git_failure: OnceCell<Failure>,
    emptied: BTreeSet<RelPath>,
    /// The lists that [`Self::list_holds`] has read, by file and key.
    lists: HashMap<(RelPath, Vec<String>), HashSet<Value>>,
}

/// A client's structured file.
pub(crate) struct NativeFile {
    pub path: RelPath,
    pub format: Format,
    pub value: Value,
}

impl<'a> Import<'a> {
    pub fn new(
        tree: &'a mut Tree,
        registry: &'a Registry,
        options: &'a Options,
        config: &Config,
        targets: &'a [Surface],
        detected: Vec<String>,
        mut report: Report,
    ) -> Result<Self> {
        options.kept.iter().for_each(|kept| report.left(&kept.path, &kept.reason));
        let existing = terret_source::load(tree, config, registry, &[])?.shared;
        let nested = targets.iter().flat_map(Surface::instruction_slots).filter(|slot| slot.nested);
        let mut names: Vec<&str> = nested.map(|slot| slot.path.name()).collect();
        // Without nested instructions, as in a home folder, nothing is worth a walk.
        if !names.is_empty() {
            let markers =
                targets.iter().flat_map(|target| &target.client.detect).filter(|path| path.folder().is_root());
            names.extend(markers.map(RelPath::name).filter(|name| name.starts_with('.')));
            let slots = targets.iter().flat_map(|target| target.slots(Kind::Rule).chain(target.slots(Kind::Skill)));
            names.extend(slots.map(|slot| slot.path.name()));
            names.sort_unstable();
            names.dedup();
        }
        Ok(Self {
            served: registry.targets(&config.clients)?.into_iter().map(|target| target.id).collect(),
            ledger: Ledger::read(tree)?,
            named: if names.is_empty() || tree.is_home() { Vec::new() } else { tree.find_named(&names) },
            vocabulary: Vocabulary { tiers: config.models.clone(), ..Vocabulary::default() },
            skill_dirs: Vec::new(),
            own_versions: Vec::new(),
            output_was_ignored: false,
            orphans: Vec::new(),
            is_orphaned: false,
            arrivals: Vec::new(),
            preloaded: Vec::new(),
            git_failure: OnceCell::new(),
            emptied: BTreeSet::new(),
            lists: HashMap::new(),
            tree,
            registry,
            options,
            targets,
            detected,
            existing,
            report,
        })
    }

    pub fn finish(mut self, is_new: bool) -> Result<Report> {
        if let Some(failure) = self.git_failure.take() {
            return Err(failure);
        }
        while let Some(folder) = self.emptied.pop_last() {
            if !folder.is_root()
                && self.tree.entry(&folder)? == Some(Entry::Folder)
                && self.tree.list(&folder)?.is_empty()
            {
                self.remove(&folder)?;
            }
        }
        if self.ledger != Ledger::read(self.tree)? {
            self.ledger.stage(self.tree)?;
        }
        config::add_skill_dirs(self.tree, &self.skill_dirs, is_new)?;
        if is_new && self.output_was_ignored {
            config::keep_output_out_of_git(self.tree)?;
        }
        // Where terret has synced, these clients have been getting AGENTS.md. A home's versions need no key.
        if is_new && !self.is_orphaned && !self.options.share_native {
            for (item, clients) in &self.own_versions {
                self.report.diagnostics.push(config::hold_back(self.tree, item, clients)?);
            }
        }
        self.settle_arrivals()?;
        self.report.items = Item::merged(self.report.items);
        self.report.items.sort_by(|a, b| a.id.cmp(&b.id));
        self.report.items.iter().try_for_each(|item| item.keep_private(self.tree))?;
        Ok(self.report)
    }

    pub fn serves(&self, target: &Surface) -> bool {
        self.served.contains(&target.id)
    }

    /// The surfaces that the project serves.
    pub fn served(&self) -> impl Iterator<Item = &'a Surface> {
        self.targets.iter().filter(|target| self.serves(target))
    }

    /// Whether the client has files of its own here.
    pub fn is_detected(&self, target: &Surface) -> bool {
        self.detected.contains(&target.client.id)
    }

    pub fn is_in_use(&self, target: &Surface) -> bool {
        self.serves(target) || self.is_detected(target)
    }

    /// The file that is the source of a folder's instructions.
    pub fn instructions_of(&self, folder: &RelPath) -> RelPath {
        if self.tree.is_home() {
            RelPath::of(SOURCE_DIR).join(INSTRUCTIONS_FILE)
        } else {
            folder.join(INSTRUCTIONS_FILE)
        }
    }

    /// Whether a client's path may be taken for its own. An ordinary name such as `skills` needs a sign of the client.
    pub fn may_be_at(&self, target: &Surface, path: &RelPath) -> bool {
        path.as_str().starts_with('.') || self.is_in_use(target)
    }

    /// Whether the file must stay, since its move would do harm.
    pub fn is_kept(&self, path: &RelPath) -> bool {
        self.options.kept.iter().any(|kept| path.is_within(&kept.path))
    }

    /// Whether the run was narrowed to other things than this file of these clients, or the file must stay.
    pub fn passes_over<'t>(&self, path: &RelPath, mut owners: impl Iterator<Item = &'t Surface>) -> bool {
        let Options { from, paths, .. } = self.options;
        if self.is_kept(path) {
            return true;
        }
        let names_tool = from.iter().any(|id| self.report.tools.contains(&id.as_str()));
        let by_client = from.is_empty() || names_tool || owners.any(|owner| from.iter().any(|id| owner.answers_to(id)));
        !(by_client && (paths.is_empty() || paths.iter().any(|asked| path.is_within(asked) || asked.is_within(path))))
    }

    /// Whether the file is to be left alone because git ignores it.
    pub fn is_ignored(&self, path: &RelPath) -> bool {
        !self.options.include_ignored
            && self.tree.is_ignored(path).unwrap_or_else(|failure| {
                self.git_failure.get_or_init(|| failure);
                true
            })
    }

    pub fn is_generated(&self, path: &RelPath) -> bool {
        self.ledger.owns_file(path)
    }

    /// Stages the removal of a file or link, and of the folders that it leaves empty.
    pub fn remove(&mut self, path: &RelPath) -> Result<()> {
        self.emptied.insert(path.folder());
        self.tree.stage_removal(path)
    }

    /// The real paths at which the project has a client's structured file.
    pub fn spellings(&self, file: &ConfigFile) -> Vec<RelPath> {
        let real = |path: &RelPath| {
            self.tree.resolve_for_writing(path).ok().filter(|real| self.tree.is_file(real).unwrap_or(false))
        };
        let found: BTreeSet<RelPath> = file.instead.iter().chain([&file.path]).filter_map(real).collect();
        found.into_iter().collect()
    }

    /// The gate for a client's file: whether the user has it, the run was not narrowed to others, and every checkout
    /// has it. One that is kept out for its own sake is reported.
    pub fn admits(&mut self, path: &RelPath) -> bool {
        if self.passes_over(path, self.targets.iter()) {
            return false;
        }
        let exists = UserFiles::new(self.tree, &self.ledger).exists(path);
        if self.report.attempt(path, exists) != Some(true) {
            return false;
        }
        let is_ignored = self.is_ignored(path);
        if is_ignored {
            self.report.left(path, IGNORED);
        }
        !is_ignored
    }

    /// The text of a client's file, if it is admitted and can be read.
    pub fn native_text(&mut self, path: &RelPath) -> Option<String> {
        let text = if self.admits(path) { self.tree.read_text(path) } else { Ok(None) };
        self.report.attempt(path, text)?
    }

    /// The same for a structured file.
    pub fn native_file(&mut self, path: &RelPath, format: Format) -> Option<NativeFile> {
        let value = terret_edit::parse(path, format, &self.native_text(path)?);
        Some(NativeFile { path: path.clone(), format, value: self.report.attempt(path, value)? })
    }

    /// The same for the file of that name in the client's data, at the place where a sync would edit it.
    pub fn settings_file(&mut self, client: &Client, name: Option<&String>) -> Option<NativeFile> {
        let file = client.files.get(name?).filter(|file| !file.local)?;
        let path = UserFiles::new(self.tree, &self.ledger).config_path(file);
        let path = self.report.attempt(&file.path, path)?;
        self.native_file(&path, file.format)
    }

    /// The text, with LF endings, and the meaning of a structured file, unless it cannot be read.
    pub fn parse(&mut self, path: &RelPath, format: Format) -> Option<(String, Value)> {
        let read = self.tree.read_text(path).and_then(|text| {
            let text = text.unwrap_or_default();
            Ok((terret_edit::parse(path, format, &text)?, terret_model::text::normalise(&text).into_owned()))
        });
        self.report.attempt(path, read).map(|(value, text)| (text, value))
    }

    /// Whether the list at a key of a client's file has that element.
    pub fn list_holds(&mut self, path: &RelPath, format: Format, key: &[String], element: &Value) -> bool {
        let place = (path.clone(), key.to_vec());
        if !self.lists.contains_key(&place) {
            let (_, file) = self.parse(path, format).unwrap_or_default();
            let list = terret_edit::get(&file, key).and_then(Value::as_array).cloned().unwrap_or_default();
            self.lists.insert(place.clone(), list.into_iter().collect());
        }
        self.lists[&place].contains(element)
    }

    /// The fewest ids that stand for these surfaces: a client's own, if all its surfaces are among them.
    pub fn ids_of(&self, surfaces: &[&Surface]) -> Vec<String> {
        let whole = |client: &str| {
            let mut own = self.registry.targets(&[client]).unwrap_or_default().into_iter();
            own.all(|surface| surfaces.iter().any(|target| target.id == surface.id))
        };
        let id =
            |target: &&Surface| if whole(&target.client.id) { target.client.id.clone() } else { target.id.clone() };
        let ids: BTreeSet<String> = surfaces.iter().map(id).collect();
        ids.iter().filter(|id| !ids.iter().any(|other| other != *id && Audience::covers(other, id))).cloned().collect()
    }
}
