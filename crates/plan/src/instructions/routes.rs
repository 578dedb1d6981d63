//! Chooses the bridges and switches that lead each surface to each AGENTS.md once.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use terret_clients::{InstructionSlot, Role, Surface};
use terret_dialects::Credit;
use terret_load::instructions::{InstructionFiles, is_open, is_read_in_subfolder, loaded_slots};
use terret_model::{Delivery, Document, INSTRUCTIONS_FILE, ItemId, Kind, Layer, Ownership, RelPath, Result, Trigger};
use terret_source::Relation;
use terret_tree::git::IgnoredBy;

use super::files::{self, InstructionFile};
use crate::pass::Pass;
use crate::switches::Position;

/// A block in a client's own file that brings it one folder's AGENTS.md.
#[derive(Debug, Clone)]
pub(super) struct Bridge {
    pub folder: RelPath,
    /// The line that imports it. Otherwise it is a copy.
    pub import: Option<String>,
    /// The tracked pass wrote it.
    pub fixed: bool,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Layout {
    /// By the real path of the file that holds it.
    pub bridges: BTreeMap<RelPath, Bridge>,
    /// The clients whose switch is on, with the file that it makes them read.
    switched: BTreeSet<(String, RelPath)>,
}

/// How bad a layout is, worst part first.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct LayoutCost {
    unreached: usize,
    duplicates: usize,
    /// Blocks in files that people wrote, where those are homes.
    edits: usize,
    copies: usize,
    /// Bridges and switches.
    writes: usize,
}

#[derive(Debug, Clone)]
pub(crate) struct BlockRule {
    pub order: i64,
    pub credit: Credit,
    pub text: Arc<str>,
}

pub(crate) struct Routes {
    pub(super) folders: Vec<RelPath>,
    pub(super) layout: Layout,
    /// The AGENTS.md of each folder.
    pub(super) sources: HashMap<RelPath, InstructionFile>,
    files: HashMap<RelPath, InstructionFile>,
    /// Whether AGENTS.md is going to have a block, so that a copy of the user's text is no copy of the file.
    expects_block: bool,
    pub(super) is_home: bool,
    /// The user's files that stand for the instructions in the clients that read them.
    pub(super) versions: HashMap<RelPath, Relation>,
    /// A client that could import AGENTS.md does, and is not left to read it.
    always_bridges: bool,
    /// So does one that a teammate's personal file would stop from reading it.
    expects_personal_files: bool,
    /// The rules in each file's block.
    pub rules: BTreeMap<RelPath, Vec<BlockRule>>,
    /// In the personal pass, those that the tracked one placed.
    pub(super) tracked_rules: BTreeMap<RelPath, Vec<BlockRule>>,
    /// The deliveries of AGENTS.md files that became rules, by surface and name.
    pub stood_in: HashMap<(String, String), Delivery>,
}

/// One file that a surface loads in one folder.
pub(super) struct LoadedFile<'a> {
    pub slot: &'a InstructionSlot,
    pub real: &'a RelPath,
    pub file: &'a InstructionFile,
    /// Whether it brings the user's text of that folder's AGENTS.md.
    pub brings_text: bool,
    /// Whether it brings terret's block there too.
    pub brings_block: bool,
    pub imports: bool,
}

/// A file whose block can carry always-on rules.
pub(crate) struct BlockFile {
    pub path: RelPath,
    /// How often each surface loads the block.
    pub loads: Vec<usize>,
    /// For each surface, whether terret would write here for its sake.
    pub serves: Vec<bool>,
    pub is_new: bool,
}

/// The files as the layout would leave them.
impl InstructionFiles for Routes {
    /// The root's AGENTS.md is made if it is needed.
    fn exists(&self, path: &RelPath) -> bool {
        let file = &self.files[path];
        let Some(real) = &file.real else { return true };
        file.exists
            || self.layout.bridges.contains_key(real)
            || self.rules.contains_key(real)
            || self.tracked_rules.contains_key(real)
            || file.real == self.root().real
            || (self.expects_block && path.as_str() == INSTRUCTIONS_FILE)
    }

    fn real(&self, path: &RelPath) -> Option<RelPath> {
        self.files[path].real.clone().filter(|_| self.exists(path))
    }

    fn have_same_bytes(&self, one: &RelPath, other: &RelPath) -> bool {
        let (one, other) = (&self.files[one], &self.files[other]);
        one.text == other.text && !self.gets_block(one) && !self.gets_block(other)
    }

    fn is_on(&self, surface: &Surface, slot: &InstructionSlot) -> bool {
        let rivals =
            || surface.instruction_slots().filter(|own| own.role == Role::Own && slot.unless.contains(&own.path));
        // In the home folder another client's file cannot carry this one's rules, so it gets a file of its own.
        let needs_own = self.is_home && slot.role == Role::Borrowed;
        let is_at_risk = self.expects_personal_files && rivals().any(|own| own.local);
        let is_displaced = rivals().any(|own| needs_own || ((self.always_bridges || is_at_risk) && own.imports));
        !is_displaced
            && (slot.switch.is_none() || self.layout.switched.contains(&(surface.client.id.clone(), slot.path.clone())))
    }
}

/// Whether the team's AGENTS.md may hold text that moved there from a client's file, with nothing left to lead to it.
/// With `share_native` only a moved rule has none. In a package, a bridge would hide the repository's AGENTS.md.
fn expects_personal_files(pass: &Pass<'_>) -> bool {
    let (config, tree) = (pass.config, pass.user_files.tree);
    let is_the_teams = !pass.user_files.is_personal() && !tree.is_home() && tree.package().is_none();
    let is_moved_rule =
        |it: &Document| it.kind() == Kind::Rule && it.trigger() == Trigger::Always && it.meta.layer == Layer::Project;
    config.bridge.is_none() && is_the_teams && (!config.share_native || pass.items.documents.iter().any(is_moved_rule))
}

/// `[items]` can keep a folder's instructions from a surface. So can `disable`, if a client's file is their home.
pub(super) fn is_for(pass: &Pass<'_>, target: &Surface, folder: &RelPath) -> bool {
    let of_home = pass.user_files.instruction_homes.get(folder).map(|home| &home.audience);
    let of_table = || {
        let item = ItemId::new(Kind::Instructions, folder.join(INSTRUCTIONS_FILE).as_str());
        pass.config.items.get(&item).map(|table| &table.audience)
    };
    of_home.or_else(of_table).is_none_or(|audience| audience.includes(&target.id))
}

/// Whether a client of `share_from` has the folder's instructions, and would get them again by a bridge in this file.
fn doubles_for_unserved(pass: &Pass<'_>, folder: &RelPath, bridge: &InstructionSlot) -> bool {
    let homes = &pass.input.source.homes;
    let has_text = |file: &RelPath| {
        pass.user_files.real(&folder.join(file)).ok().flatten().is_some_and(|real| homes.texts.contains_key(&real))
    };
    let loads_bridge = |slot: &InstructionSlot| {
        let is_off = slot.switch.is_some() || slot.unless.iter().any(has_text);
        slot.path == bridge.path && !is_off && (slot.imports || !bridge.imports)
    };
    homes.unserved.iter().any(|surface| {
        let slots = || surface.instruction_slots_at(folder.is_root());
        slots().any(|slot| has_text(&slot.path)) && slots().any(loads_bridge)
    })
}

impl Routes {
    /// `tracked` is what the tracked pass chose, if this is the personal one.
    pub fn choose(
        pass: &Pass<'_>,
        folders: &[RelPath],
        documents: &[Document],
        tracked: Option<&Self>,
    ) -> Result<Self> {
        let mut sources = HashMap::new();
        for folder in folders {
            sources.insert(
                folder.clone(),
                InstructionFile::read(pass.user_files, &pass.user_files.instructions(folder), false)?,
            );
        }
        let mut routes = Self {
            folders: folders.to_vec(),
            layout: Layout::default(),
            sources,
            files: files::read_all(pass.user_files, pass.targets, folders)?,
            expects_block: documents.iter().any(|rule| rule.kind() == Kind::Rule && rule.trigger() == Trigger::Always),
            is_home: pass.user_files.tree.is_home(),
            versions: pass.input.source.homes.texts.clone(),
            always_bridges: pass.config.bridge == Some(true),
            expects_personal_files: expects_personal_files(pass),
            rules: BTreeMap::new(),
            tracked_rules: tracked.map(|tracked| tracked.rules.clone()).unwrap_or_default(),
            stood_in: HashMap::new(),
        };
        let mut start = tracked.map(|tracked| tracked.layout.clone()).unwrap_or_default();
        start.bridges.values_mut().for_each(|bridge| bridge.fixed = true);
        let mut optional = Vec::new();
        for target in pass.targets {
            for (slot, switch) in target.instruction_slots().filter_map(|slot| Some((slot, slot.switch.as_ref()?))) {
                let name = (target.client.id.clone(), slot.path.clone());
                match pass.position(target, switch, Some(&slot.path))? {
                    Position::On => drop(start.switched.insert(name)),
                    Position::Off(_) if slot.role <= Role::Own => optional.push(name),
                    _ => {}
                }
            }
        }
        let (mut least, mut best) = routes.with_bridges(pass, start.clone())?;
        for switch in optional {
            let mut switched = start.clone();
            switched.switched.insert(switch);
            let (cost, layout) = routes.with_bridges(pass, switched.clone())?;
            if cost < least {
                (least, best, start) = (cost, layout, switched);
            }
        }
        Ok(Self { layout: best, ..routes })
    }

    /// Adds the bridges that help, outermost folder first, since a file may switch off those below it.
    fn with_bridges(&mut self, pass: &Pass<'_>, layout: Layout) -> Result<(LayoutCost, Layout)> {
        let mut total = LayoutCost { writes: layout.switched.len(), ..LayoutCost::default() };
        self.layout = layout;
        for folder in &self.folders.clone() {
            let mut cost = self.with_reach(pass, folder, LayoutCost::default());
            for target in pass.targets {
                if cost.unreached > 0 && self.lacks(pass, target, folder) {
                    cost = self.add_best_bridge(pass, target, folder, cost)?;
                }
            }
            total.unreached += cost.unreached;
            total.duplicates += cost.duplicates;
            total.edits += cost.edits;
            total.copies += cost.copies;
            total.writes += cost.writes;
        }
        Ok((total, std::mem::take(&mut self.layout)))
    }

    /// Adds a bridge in one of the surface's files, if that lowers the folder's cost, and gives the new cost.
    fn add_best_bridge(
        &mut self,
        pass: &Pass<'_>,
        target: &Surface,
        folder: &RelPath,
        before: LayoutCost,
    ) -> Result<LayoutCost> {
        let (mut least, mut best, mut best_is_ignored) = (before, None, false);
        for slot in target.instruction_slots() {
            let Some(real) = self.writable(pass, target, slot, folder)? else { continue };
            if self.layout.bridges.contains_key(&real) {
                continue;
            }
            let imports = slot.imports && !self.is_home;
            let source = pass.user_files.credit(&pass.user_files.instructions(folder));
            let named = pass.input.source.homes.named.as_deref().unwrap_or_default();
            let in_subfolder = is_read_in_subfolder(pass.input.tree, named, folder, &real);
            let import = imports.then(|| slot.import_line(in_subfolder, &real, &source));
            self.layout.bridges.insert(real.clone(), Bridge { folder: folder.clone(), import, fixed: false });
            let is_edit = pass.config.share_native
                && self.files[&folder.join(&slot.path)].exists
                && !pass.user_files.ledger.created(&real);
            let written = LayoutCost {
                edits: before.edits + usize::from(is_edit),
                copies: before.copies + usize::from(!imports),
                writes: before.writes + 1,
                ..before
            };
            let cost = self.with_reach(pass, folder, written);
            let tried = self.layout.bridges.remove_entry(&real);
            // The readers of a home must not get it again. A rule can carry it to this surface alone.
            if pass.user_files.instruction_homes.contains_key(folder)
                && (cost.duplicates > before.duplicates || doubles_for_unserved(pass, folder, slot))
            {
                continue;
            }
            // Teammates never get a file that the repository ignores.
            let is_ignored = !pass.user_files.is_personal()
                && pass.user_files.tree.ignored_by(&real)? == Some(IgnoredBy::Repository);
            if cost < least || (cost == least && best_is_ignored && !is_ignored) {
                (least, best, best_is_ignored) = (cost, tried, is_ignored);
            }
        }
        self.layout.bridges.extend(best);
        Ok(least)
    }

    /// `written`, with the surfaces that miss the folder's AGENTS.md or get it twice.
    fn with_reach(&self, pass: &Pass<'_>, folder: &RelPath, written: LayoutCost) -> LayoutCost {
        let mut cost = LayoutCost { unreached: 0, duplicates: 0, ..written };
        for target in pass.targets {
            match self.count(target, folder) {
                0 => cost.unreached += usize::from(is_for(pass, target, folder)),
                count => cost.duplicates += count - 1,
            }
        }
        cost
    }

    pub(super) fn lacks(&self, pass: &Pass<'_>, target: &Surface, folder: &RelPath) -> bool {
        is_for(pass, target, folder) && self.count(target, folder) == 0
    }

    /// How often the surface gets the folder's AGENTS.md.
    pub(super) fn count(&self, target: &Surface, folder: &RelPath) -> usize {
        self.loads(target, folder).iter().filter(|loaded| loaded.brings_text).count()
    }

    pub(super) fn root(&self) -> &InstructionFile {
        &self.sources[""]
    }

    /// Whether the root's instructions lie in a client's file, which gets no block.
    fn has_client_home(&self) -> bool {
        self.root().real.as_ref().is_some_and(|real| self.versions.get(real) == Some(&Relation::Home))
    }

    fn gets_block(&self, file: &InstructionFile) -> bool {
        let has_bridge = file.real.as_ref().is_some_and(|real| self.layout.bridges.contains_key(real));
        has_bridge || (self.expects_block && file.real == self.root().real && !self.has_client_home())
    }

    /// The real path of a client's own file, if terret may put a block there for this surface.
    fn writable(
        &self,
        pass: &Pass<'_>,
        target: &Surface,
        slot: &InstructionSlot,
        folder: &RelPath,
    ) -> Result<Option<RelPath>> {
        if slot.role > Role::Own || !is_open(self, target, slot, folder) {
            return Ok(None);
        }
        let (file, user_files) = (&self.files[&folder.join(&slot.path)], pass.user_files);
        let Some(real) = file.real.as_ref().filter(|_| file.real != self.sources[folder].real) else { return Ok(None) };
        // An ignored file is not in other checkouts, and must not get a tracked block.
        if file.is_flat_link()
            // What a package's link leads to elsewhere is read there too, and its imports start there.
            || !real.is_within(folder)
            || self.versions.get(real).is_some_and(|it| *it != Relation::Namesake)
            || (!file.exists && (slot.local || user_files.exists(real)?))
        {
            return Ok(None);
        }
        let may = user_files.may_write(real)?
            && user_files.tree.resolve_for_writing(real).is_ok()
            && !user_files.tree.is_folder(real)?;
        Ok(may.then(|| real.clone()))
    }

    pub(super) fn loads<'a>(&'a self, target: &'a Surface, folder: &RelPath) -> Vec<LoadedFile<'a>> {
        let (source, mut loads) = (&self.sources[folder], Vec::new());
        for slot in loaded_slots(self, target, folder) {
            let file = &self.files[&folder.join(&slot.path)];
            let Some(real) = &file.real else { continue };
            let bridge = self.layout.bridges.get(real).filter(|bridge| bridge.folder == *folder);
            let names_source = source.real.as_ref().is_some_and(|source| file.imports(slot, source));
            let line = bridge.and_then(|bridge| bridge.import.as_ref());
            let follows_line = line.is_some_and(|line| slot.drops_anchors || !line.contains('#'));
            let imports = slot.imports && (names_source || follows_line);
            let copies = bridge.is_some_and(|bridge| bridge.import.is_none());
            // The user's source gets no block for a copy's sake: each file carries the rules of its own readers.
            let brings_block = file.real == source.real || imports || (copies && !self.is_home);
            let brings_text = brings_block
                || copies
                || self.versions.contains_key(real)
                || (!source.text.trim().is_empty() && file.text.contains(source.text.trim()));
            loads.push(LoadedFile { slot, real, file, brings_text, brings_block, imports });
        }
        loads
    }

    /// AGENTS.md first, then the own files of surfaces that have no folder for always-on rules.
    pub fn block_files(&self, pass: &Pass<'_>) -> Result<Vec<BlockFile>> {
        let (root, targets) = (RelPath::root(), pass.targets);
        let agents = RelPath::of(INSTRUCTIONS_FILE);
        let real = if self.has_client_home() { pass.user_files.real(&agents)? } else { self.root().real.clone() };
        let path = real.unwrap_or(agents);
        let times = |target: &Surface| match self.has_client_home() {
            true => self.times_read(target, &path),
            false => self.loads(target, &root).iter().filter(|file| file.brings_block).count(),
        };
        let loads: Vec<usize> = targets.iter().map(times).collect();
        // Personal text never goes into AGENTS.md, which the user may commit at any time.
        let serves = loads.iter().map(|count| *count > 0 && !pass.user_files.is_personal()).collect();
        let mut blocks = vec![BlockFile { path, loads, serves, is_new: false }];
        for (index, target) in targets.iter().enumerate() {
            if target.slots(Kind::Rule).any(|slot| slot.role <= Role::Own && slot.always.is_some()) {
                continue;
            }
            for slot in target.instruction_slots() {
                let Some(path) = &self.files[&slot.path].real else { continue };
                let is_new = !self.exists(&slot.path);
                let suppresses =
                    targets.iter().flat_map(Surface::instruction_slots).any(|other| other.unless.contains(&slot.path));
                let is_writable = self.writable(pass, target, slot, &root)?.is_some() && !(is_new && suppresses);
                if let Some(known) = blocks.iter_mut().find(|block| block.path == *path) {
                    known.serves[index] |= is_writable;
                } else if is_writable || self.tracked_rules.contains_key(path) {
                    let loads = targets.iter().map(|reader| self.times_read(reader, path)).collect();
                    let serves = (0..targets.len()).map(|at| at == index && is_writable).collect();
                    blocks.push(BlockFile { path: path.clone(), loads, serves, is_new });
                }
            }
        }
        Ok(blocks)
    }

    /// How often the surface would load a file at the root with this real path.
    fn times_read(&self, target: &Surface, real: &RelPath) -> usize {
        let mut count = 0;
        for slot in target.instruction_slots().filter(|slot| self.files[&slot.path].real.as_ref() == Some(real)) {
            if (count == 0 || !slot.links_once) && is_open(self, target, slot, &RelPath::root()) {
                count += 1;
            }
        }
        count
    }
}
