//! AGENTS.md: how each surface is led to it, and the blocks that carry always-on rules.

mod limits;
mod survey;
mod write;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use terret_clients::{InstructionSlot, Role, Target};
use terret_model::{Delivery, Document, INSTRUCTIONS_FILE, Kind, RelPath, Result, Trigger};
use terret_tree::git::IgnoredBy;

pub(crate) use self::survey::folders;
pub use self::survey::{IMPORT_DEPTH, imports, references};
use self::survey::{Spot, Survey};
pub(crate) use self::write::BlockRule;
pub use self::write::RULE_MARK;
use crate::pass::Pass;
use crate::switches::Position;

/// A block in a client's own file that brings it one folder's AGENTS.md.
#[derive(Debug, Clone, PartialEq, Eq)]
struct Bridge {
    folder: RelPath,
    /// Otherwise it is a copy.
    imports: bool,
    /// The tracked pass wrote it.
    fixed: bool,
}

#[derive(Debug, Clone, Default)]
struct Layout {
    /// By the real path of the file that holds it.
    bridges: BTreeMap<RelPath, Bridge>,
    /// The clients whose switch is on, with the file that it makes them read.
    switched: BTreeSet<(String, RelPath)>,
}

/// Surfaces not reached, duplicates, copies, files.
type Cost = [usize; 4];

#[derive(Default)]
pub(crate) struct Routes {
    folders: Vec<RelPath>,
    survey: Survey,
    layout: Layout,
    /// Whether AGENTS.md is going to have a block, so that a copy of the user's text is no copy of the file.
    expects_block: bool,
    /// The rules in each file's block.
    pub rules: BTreeMap<RelPath, Vec<BlockRule>>,
    /// The deliveries of AGENTS.md files that became rules.
    pub stood_in: Vec<Delivery>,
}

/// One file that a surface loads in one folder.
struct Loaded<'a> {
    slot: &'a InstructionSlot,
    real: RelPath,
    spot: Rc<Spot>,
    /// Whether it brings the user's text of that folder's AGENTS.md, and whether terret's block too.
    text: bool,
    block: bool,
    imported: bool,
}

/// A file whose block can carry always-on rules.
pub(crate) struct Site {
    pub path: RelPath,
    /// How often each surface loads the block.
    pub loads: Vec<usize>,
    /// For each surface, whether terret would write here for its sake.
    pub serves: Vec<bool>,
    pub is_new: bool,
}

impl Routes {
    pub fn choose(pass: &Pass<'_>, folders: &[RelPath], documents: &[Document]) -> Result<Self> {
        let expects_block = documents.iter().any(|rule| rule.kind() == Kind::Rule && rule.trigger() == Trigger::Always);
        let mut routes = Self { folders: folders.to_vec(), expects_block, ..Self::default() };
        let mut start = pass.earlier.map(|earlier| earlier.routes.layout.clone()).unwrap_or_default();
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
        let mut best = routes.bridged(pass, start.clone())?;
        for switch in optional {
            let mut with = start.clone();
            with.switched.insert(switch);
            let tried = routes.bridged(pass, with.clone())?;
            if tried.0 < best.0 {
                (best, start) = (tried, with);
            }
        }
        routes.layout = best.1;
        Ok(routes)
    }

    /// Adds the bridges that help, outermost folder first, since a file may switch off those below it.
    fn bridged(&self, pass: &Pass<'_>, mut layout: Layout) -> Result<(Cost, Layout)> {
        let mut total = [0, 0, 0, layout.switched.len()];
        for folder in &self.folders {
            let mut now = self.cost(pass, &layout, folder)?;
            for target in pass.targets {
                if now[0] == 0 || self.count(pass, &layout, target, folder)? > 0 {
                    continue;
                }
                let (mut best, mut best_is_ignored) = (None, false);
                for slot in target.instruction_slots() {
                    let Some(real) = self.writable(pass, &layout, target, slot, folder)? else { continue };
                    if layout.bridges.contains_key(&real) {
                        continue;
                    }
                    let bridge = Bridge {
                        folder: folder.clone(),
                        imports: slot.imports && !pass.ground.tree.is_home(),
                        fixed: false,
                    };
                    layout.bridges.insert(real.clone(), bridge);
                    let cost = self.cost(pass, &layout, folder)?;
                    let tried = layout.bridges.remove_entry(&real);
                    // Teammates never get a file that the repository ignores.
                    let is_ignored = !pass.ground.is_personal()
                        && pass.ground.tree.ignored_by(&real)? == Some(IgnoredBy::Repository);
                    if cost < now || (cost == now && best_is_ignored && !is_ignored) {
                        (now, best, best_is_ignored) = (cost, tried, is_ignored);
                    }
                }
                layout.bridges.extend(best);
            }
            total.iter_mut().zip(now).for_each(|(sum, part)| *sum += part);
        }
        Ok((total, layout))
    }

    fn cost(&self, pass: &Pass<'_>, layout: &Layout, folder: &RelPath) -> Result<Cost> {
        let counts =
            pass.targets.iter().map(|target| self.count(pass, layout, target, folder)).collect::<Result<Vec<_>>>()?;
        let bridges = || layout.bridges.values().filter(|bridge| bridge.folder == *folder);
        Ok([
            counts.iter().filter(|count| **count == 0).count(),
            counts.iter().map(|count| count.saturating_sub(1)).sum(),
            bridges().filter(|bridge| !bridge.imports).count(),
            bridges().count(),
        ])
    }

    /// How often the surface gets the folder's AGENTS.md.
    fn count(&self, pass: &Pass<'_>, layout: &Layout, target: &Target, folder: &RelPath) -> Result<usize> {
        Ok(self.loads(pass, layout, target, folder)?.iter().filter(|loaded| loaded.text).count())
    }

    fn source(&self, pass: &Pass<'_>, folder: &RelPath) -> Result<Rc<Spot>> {
        self.survey.at(pass.ground, pass.ground.instructions(folder), false)
    }

    fn spot(&self, pass: &Pass<'_>, folder: &RelPath, file: &RelPath) -> Result<Rc<Spot>> {
        let local =
            pass.targets.iter().flat_map(Target::instruction_slots).any(|slot| slot.local && slot.path == *file);
        self.survey.at(pass.ground, folder.join(file), local)
    }

    /// Whether there is going to be a file there. The root's AGENTS.md is made if it is needed.
    fn will_exist(&self, pass: &Pass<'_>, layout: &Layout, spot: &Spot) -> Result<bool> {
        let Some(real) = &spot.real else { return Ok(true) };
        let has_rules = |routes: &Self| routes.rules.contains_key(real);
        Ok(spot.exists
            || layout.bridges.contains_key(real)
            || has_rules(self)
            || pass.earlier.is_some_and(|earlier| has_rules(&earlier.routes))
            || spot.real == self.source(pass, &RelPath::root())?.real)
    }

    /// Whether the surface would load this slot in this folder, if the file were there.
    fn is_open(
        &self,
        pass: &Pass<'_>,
        layout: &Layout,
        target: &Target,
        slot: &InstructionSlot,
        folder: &RelPath,
    ) -> Result<bool> {
        let switched =
            slot.switch.is_none() || layout.switched.contains(&(target.client.id.clone(), slot.path.clone()));
        let displaced =
            |other: &InstructionSlot| other.role == Role::Own && other.imports && slot.unless.contains(&other.path);
        // In the home folder another client's file cannot carry this one's rules, so it gets a file of its own.
        let own = |other: &InstructionSlot| other.role == Role::Own && slot.unless.contains(&other.path);
        if !switched
            || (pass.ground.tree.is_home() && slot.role == Role::Borrowed && target.instruction_slots().any(own))
            || !(slot.nested || folder.is_root())
            || (pass.config.bridge && target.instruction_slots().any(displaced))
        {
            return Ok(false);
        }
        for (at, file) in slot.rivals(folder) {
            if self.will_exist(pass, layout, &*self.spot(pass, &at, file)?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The real path of a client's own file, if terret may put a block there for this surface.
    fn writable(
        &self,
        pass: &Pass<'_>,
        layout: &Layout,
        target: &Target,
        slot: &InstructionSlot,
        folder: &RelPath,
    ) -> Result<Option<RelPath>> {
        if slot.role > Role::Own || !self.is_open(pass, layout, target, slot, folder)? {
            return Ok(None);
        }
        let spot = self.spot(pass, folder, &slot.path)?;
        let source = self.source(pass, folder)?;
        let Some(real) = spot.real.as_ref().filter(|_| spot.real != source.real) else { return Ok(None) };
        // An ignored file is not in other checkouts, and must not get a tracked block.
        let hidden = !spot.exists && pass.ground.exists(real)?;
        let usable = !spot.is_flat_link() && !hidden && (!slot.local || spot.exists);
        Ok((usable
            && pass.ground.may_write(real)?
            && pass.ground.tree.resolve_for_writing(real).is_ok()
            && !pass.ground.tree.is_folder(real)?)
        .then(|| real.clone()))
    }

    fn loads<'t>(
        &self,
        pass: &Pass<'_>,
        layout: &Layout,
        target: &'t Target,
        folder: &RelPath,
    ) -> Result<Vec<Loaded<'t>>> {
        let source = self.source(pass, folder)?;
        let mut loads: Vec<Loaded<'t>> = Vec::new();
        for slot in target.instruction_slots() {
            let spot = self.spot(pass, folder, &slot.path)?;
            let Some(real) = spot.real.clone() else { continue };
            if !self.will_exist(pass, layout, &spot)? || !self.is_open(pass, layout, target, slot, folder)? {
                continue;
            }
            let bridge = layout.bridges.get(&real).filter(|bridge| bridge.folder == *folder);
            let names_source = source.real.as_ref().is_some_and(|source| spot.imports(slot, source));
            let imported = slot.imports && (names_source || bridge.is_some_and(|bridge| bridge.imports));
            let is_source = spot.real == source.real;
            let copied = bridge.is_some_and(|bridge| !bridge.imports);
            // The user's source gets no block for a copy's sake: each file carries the rules of its own readers.
            let block = is_source || imported || (copied && !pass.ground.tree.is_home());
            let text = block || copied || (!source.text.trim().is_empty() && spot.text.contains(source.text.trim()));
            let same_bytes = |other: &Loaded<'_>| {
                let is_plain = |real: &RelPath, is_source: bool| {
                    !(layout.bridges.contains_key(real) || (is_source && self.expects_block && folder.is_root()))
                };
                other.spot.text == spot.text
                    && is_plain(&real, is_source)
                    && is_plain(&other.real, other.spot.real == source.real)
            };
            let repeats =
                |other: &Loaded<'_>| (slot.links_once && other.real == real) || (slot.copies_once && same_bytes(other));
            if !loads.iter().any(repeats) {
                loads.push(Loaded { slot, real, spot, text, block, imported });
            }
        }
        Ok(loads)
    }

    /// AGENTS.md first, then the own files of surfaces that have no folder for always-on rules.
    pub fn sites(&self, pass: &Pass<'_>) -> Result<Vec<Site>> {
        let (root, layout) = (RelPath::root(), &self.layout);
        let source = self.source(pass, &root)?;
        let mut loads = Vec::new();
        for target in pass.targets {
            loads.push(self.loads(pass, layout, target, &root)?.iter().filter(|loaded| loaded.block).count());
        }
        // Personal text never goes into AGENTS.md, which the user may commit at any time.
        let serves = loads.iter().map(|count| *count > 0 && !pass.ground.is_personal()).collect();
        let path = source.real.clone().unwrap_or_else(|| RelPath::of(INSTRUCTIONS_FILE));
        let mut sites = vec![Site { path, loads, serves, is_new: false }];
        for (index, target) in pass.targets.iter().enumerate() {
            let has_folder = target.slots(Kind::Rule).any(|slot| slot.role <= Role::Own && slot.always.is_some());
            for slot in target.instruction_slots().filter(|_| !has_folder) {
                let spot = self.spot(pass, &root, &slot.path)?;
                let is_new = !self.will_exist(pass, layout, &spot)?;
                let suppresses = pass
                    .targets
                    .iter()
                    .flat_map(Target::instruction_slots)
                    .any(|other| other.unless.contains(&slot.path));
                let writable = self.writable(pass, layout, target, slot, &root)?.filter(|_| !(is_new && suppresses));
                let earlier = spot
                    .real
                    .clone()
                    .filter(|real| pass.earlier.is_some_and(|earlier| earlier.routes.rules.contains_key(real)));
                let Some(path) = writable.clone().or(earlier) else { continue };
                if !sites.iter().any(|site| site.path == path) {
                    let loads =
                        pass.targets.iter().map(|reader| self.readers(pass, reader, &path)).collect::<Result<_>>()?;
                    sites.push(Site { path: path.clone(), loads, serves: vec![false; pass.targets.len()], is_new });
                }
                sites
                    .iter_mut()
                    .filter(|site| site.path == path)
                    .for_each(|site| site.serves[index] |= writable.is_some());
            }
        }
        Ok(sites)
    }

    /// How often the surface would load a file at the root with this real path.
    fn readers(&self, pass: &Pass<'_>, target: &Target, real: &RelPath) -> Result<usize> {
        let (root, mut count) = (RelPath::root(), 0);
        for slot in target.instruction_slots() {
            let reads = self.spot(pass, &root, &slot.path)?.real.as_ref() == Some(real);
            count += usize::from(
                reads && !(slot.links_once && count > 0) && self.is_open(pass, &self.layout, target, slot, &root)?,
            );
        }
        Ok(count)
    }
}
