//! One pass of planning: the tracked one, or the personal one on top of it. Each kind adds its methods in its own file.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexSet;
use terret_clients::{ConfigFile, Surface};
use terret_dialects::Vocabulary;
use terret_hook::entry::Entry;
use terret_hook::touch::ScopedText;
use terret_hook::{Manifest, Permission};
use terret_model::{
    Content, Delivery, Document, Form, Format, ItemId, Kind, Layer, Meta, Output, Problem, ProblemKind, RelPath, Result,
};
use terret_source::{Config, Held, Items};

use crate::obstacle::{EXCEPT, Obstacle};
use crate::plan::{Input, Plan};
use crate::user_files::UserFiles;

pub(crate) struct Pass<'a> {
    pub input: Input<'a>,
    pub config: &'a Config,
    pub user_files: &'a UserFiles<'a>,
    pub targets: &'a [Surface],
    pub items: &'a Items,
    /// Present in the personal pass.
    pub earlier: Option<&'a Tracked<'a>>,
    pub vocabulary: Vocabulary,
    pub plan: Plan,
    pub gathered: Gathered,
    /// Whether each switch that was asked for is on, by surface and key.
    pub switched: HashMap<(String, Vec<String>), bool>,
    /// The shared files whose header has been seen to.
    headed: HashSet<RelPath>,
    writable: HashMap<RelPath, bool>,
}

/// What many items add to, and is written once they all have.
#[derive(Default)]
pub(crate) struct Gathered {
    /// The entries that call the runner, each with its hook if it has only one.
    pub entries: BTreeMap<EntryKey, (Entry, Option<ItemId>)>,
    /// The lines of each file of permission rules that is wholly terret's.
    pub rule_files: BTreeMap<RelPath, IndexSet<String>>,
    pub manifest: Manifest,
    /// By item: what the runner adds on touch.
    pub records: BTreeMap<ItemId, Vec<ScopedText>>,
    /// By client: the restrictions whose words its script looks for where terret is missing.
    pub watched: BTreeMap<String, Vec<Permission>>,
    /// By rule and surface: how it is held by the filter of a server's entry.
    pub filtered: HashMap<(ItemId, String), Delivery>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct EntryKey {
    pub client: String,
    /// It is in the client's personal file.
    pub local: bool,
    pub event: String,
    /// Absent for the entry that an event's hooks share.
    pub name: Option<String>,
}

/// What the tracked pass decided.
pub(crate) struct Tracked<'a> {
    /// How many surfaces it served. They are the first of the next pass.
    pub surfaces: usize,
    pub outputs: &'a [Output],
    pub gathered: Gathered,
    /// All outputs but the documents', which are large and are known by their drafts.
    contents: HashSet<(&'a RelPath, &'a Content)>,
}

impl<'a> Tracked<'a> {
    pub fn new(surfaces: usize, outputs: &'a [Output], gathered: Gathered) -> Self {
        let others = outputs.iter().filter(|output| !output.item.as_ref().is_some_and(|item| item.kind.is_document()));
        let contents = others.map(|output| (&output.path, &output.content)).collect();
        Self { surfaces, outputs, gathered, contents }
    }

    /// What it set a key of a file to.
    pub fn value(&self, path: &RelPath, wanted: &[String]) -> Option<&'a serde_json::Value> {
        self.outputs.iter().filter(|output| output.path == *path).find_map(|output| match &output.content {
            Content::Key { key, value, .. } if key == wanted => Some(value),
            _ => None,
        })
    }
}

/// A structured file that is shared with the user.
pub(crate) struct SettingsFile<'a> {
    pub path: RelPath,
    pub format: Format,
    /// What the client's data says of it.
    pub data: Option<&'a ConfigFile>,
}

impl<'a> Pass<'a> {
    pub fn new(
        input: Input<'a>,
        user_files: &'a UserFiles<'a>,
        targets: &'a [Surface],
        items: &'a Items,
        earlier: Option<&'a Tracked<'a>>,
    ) -> Self {
        let commands = items.documents.iter().filter(|document| document.kind() == Kind::Command);
        let skills = targets.iter().flat_map(|target| target.slots(Kind::Skill)).map(|slot| slot.path.clone());
        let named = skills.chain([RelPath::of(".terret/skills"), user_files.instructions(&RelPath::root())]);
        let vocabulary = Vocabulary {
            absolute: named
                .filter(|_| input.tree.is_home())
                .map(|path| (path.clone(), user_files.spelt(&path)))
                .collect(),
            tiers: input.config.models.clone(),
            commands: commands.map(Document::flat_name).collect(),
            servers: items.servers.iter().map(|server| server.meta.id.name.clone()).collect(),
            in_repository: input.tree.in_repository(),
            ..Vocabulary::default()
        };
        let (plan, gathered, switched, headed, writable) = Default::default();
        let config = input.config;
        Self {
            input,
            config,
            user_files,
            targets,
            items,
            earlier,
            vocabulary,
            plan,
            gathered,
            switched,
            headed,
            writable,
        }
    }

    /// What the clients' own files say of an item whose home is an entry of one.
    pub fn held(&self, meta: &Meta) -> Option<&'a Held> {
        self.input.source.homes.held.get(&meta.id).filter(|_| meta.is_home())
    }

    pub fn is_for(&self, meta: &Meta, target: &Surface) -> bool {
        let may_have = |held: &Held| held.stays.is_none() || held.by(&target.id).is_some();
        meta.audience.includes(&target.id) && self.held(meta).is_none_or(may_have)
    }

    /// For each surface, whether the item is for it.
    pub fn wanted(&self, meta: &Meta) -> Vec<bool> {
        self.targets.iter().map(|target| self.is_for(meta, target)).collect()
    }

    /// The surfaces that an item is for.
    pub fn audience(&self, meta: &Meta) -> Vec<&'a Surface> {
        self.targets.iter().filter(|target| self.is_for(meta, target)).collect()
    }

    /// Whether the item goes into this pass's manifest: the runner reads neither packs nor servers' lists of tools.
    pub fn needs_manifest(&self, meta: &Meta) -> bool {
        match meta.layer {
            Layer::Home(_) => false,
            _ if meta.path.name() == terret_model::layers::SERVERS_FILE => meta.is_personal() == self.earlier.is_some(),
            Layer::Pack(_) => self.earlier.is_none(),
            Layer::Bound(_) => self.earlier.is_some(),
            // The runner takes an ignored file of the project's layer for the team's.
            Layer::Local => !meta.path.is_within(terret_model::LOCAL_DIR),
            Layer::Project => false,
        }
    }

    /// The file of that name in the client's data.
    pub fn settings_file(&self, target: &'a Surface, name: Option<&String>) -> Result<Option<SettingsFile<'a>>> {
        let Some(data) = name.and_then(|name| target.client.files.get(name)) else { return Ok(None) };
        Ok(Some(SettingsFile { path: self.user_files.config_path(data)?, format: data.format, data: Some(data) }))
    }

    pub fn may_write(&mut self, path: &RelPath) -> Result<bool> {
        if let Some(known) = self.writable.get(path) {
            return Ok(*known);
        }
        let may = self.user_files.may_write(&self.user_files.real(path)?.unwrap_or_else(|| path.clone()))?;
        self.writable.insert(path.clone(), may);
        Ok(may)
    }

    /// Why this pass may not write to `path`.
    pub fn unwritable(&self, path: &RelPath) -> Obstacle {
        self.user_files.in_the_way(path).map_or(Obstacle::Tracked, Obstacle::InTheWay)
    }

    /// Whether this is the personal pass, and the tracked one wrote just that.
    pub fn is_tracked(&self, output: &Output) -> bool {
        self.earlier.is_some_and(|earlier| earlier.contents.contains(&(&output.path, &output.content)))
    }

    /// Adds a key or element of a client's shared file.
    pub fn set(&mut self, file: &ConfigFile, output: Output) -> Result<()> {
        if self.headed.insert(output.path.clone()) {
            self.plan.outputs.extend(self.user_files.header(file, &output.path)?);
        }
        self.plan.outputs.push(output);
        Ok(())
    }

    /// Adds an output that is not there yet. False if its file is [`Self::unwritable`].
    pub fn put(&mut self, file: Option<&ConfigFile>, output: Output) -> Result<bool> {
        if self.is_tracked(&output) {
            return Ok(true);
        }
        if !self.may_write(&output.path)? {
            return Ok(false);
        }
        match file {
            Some(file) => self.set(file, output)?,
            None => self.plan.outputs.push(output),
        }
        Ok(true)
    }

    /// Like [`Self::put`], for the outputs of one item in one file.
    pub fn put_all(&mut self, file: &SettingsFile<'_>, item: &Meta, outputs: Vec<Output>) -> Result<bool> {
        let mut all = true;
        for output in outputs {
            all &= self.put(file.data, output.carrying(item))?;
        }
        Ok(all)
    }

    /// Says why an item does not arrive. `obstacle` is the reason where the client itself is the cause.
    pub fn explain_absence(&self, delivery: &mut Delivery, blocked_as_personal: bool, obstacle: &str) {
        if delivery.form != Form::None || !delivery.problems.is_empty() {
            return;
        }
        let (message, hint) = if blocked_as_personal {
            delivery.reason = "personal configuration never goes into a tracked file";
            (
                "not delivered: personal, and every file that would do is tracked",
                "share it with the team, or put it in your user scope",
            )
        } else {
            delivery.reason = "the client reads no file that could carry it";
            (obstacle, EXCEPT)
        };
        delivery.report(Problem::new(ProblemKind::Unsupported, message).hint(hint));
    }
}
