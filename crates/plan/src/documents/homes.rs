//! The user's own files of an item: its home, followers and namesakes. A surface that reads one gets no copy.

use std::sync::Arc;

use terret_clients::names::GRANT_KEYS;
use terret_clients::{Negation, Role, Slot};
use terret_dialects::globs::same_trigger;
use terret_dialects::{Native, prose};
use terret_load::slot::{skip, when};
use terret_load::{When, packages};
use terret_model::{Delivery, Hint, Kind, Load, Problem, ProblemKind, RelPath, Trigger};
use terret_source::{OwnFile, Relation};

use super::assess::load;
use super::job::{Draft, PlacementContext, Shape};
use super::slots::ResolvedSlot;
use crate::cost::Cost;
use crate::on_touch::STAYS_ON_BRANCH;
use crate::solve::{Offer, Origin, Reading};

impl<'a> PlacementContext<'a> {
    pub fn own_files(self) -> &'a [OwnFile] {
        self.pass.input.source.homes.documents.get(&self.job.id).map_or(&[], Vec::as_slice)
    }

    /// What the surfaces make of each of those files.
    pub fn own_offers(self) -> Vec<Offer> {
        let mut offers: Vec<Offer> = Vec::new();
        for file in self.own_files() {
            let native = Native {
                place: RelPath::of(&file.item.name),
                front: file.page.front.clone(),
                body: file.page.body.clone(),
                wording: file.page.body.clone(),
                sidecar: None,
                remarks: Default::default(),
            };
            let slots = self.index.slots.iter().enumerate();
            let mut readings: Vec<Reading> =
                slots.filter_map(|(index, slot)| self.read_own(file, &native, index, slot)).collect();
            // A file that links lead to is loaded once.
            readings.dedup_by_key(|reading| reading.target);
            let is_replaced = self.job.document.meta.is_personal() && file.relation != Relation::Namesake;
            let origin = if is_replaced { Origin::Replaced } else { Origin::Fixed };
            offers.push(Offer { path: file.path.clone(), origin, cost: Cost::default(), readings });
        }
        offers
    }

    /// Whether the surface has the item from a package's own file.
    pub fn has_from_package(self, target: usize) -> bool {
        self.own_files().iter().any(|file| file.package.is_some())
            && self.own_offers().iter().flat_map(|offer| &offer.readings).any(|reading| reading.target == target)
    }

    fn read_own(self, file: &OwnFile, native: &Native, index: usize, slot: &ResolvedSlot<'_>) -> Option<Reading> {
        let (kind, is_its_client) = (self.job.document.kind(), self.pass.targets[slot.target].client.id == file.client);
        // A command takes a skill's place only where the two share one list.
        let counts =
            slot.kind == file.item.kind && (kind != Kind::Skill || slot.kind == kind || slot.data.among_skills);
        let is_hidden = self.job.hides_by_being_manual(slot.kind) && native.front.holds(&slot.data.manual);
        if !counts || is_hidden || (slot.data.needs_switches && !is_its_client) {
            return None;
        }
        let name = if file.is_declared {
            let is_first =
                || self.index.slots[..index].iter().all(|it| (it.target, it.kind) != (slot.target, slot.kind));
            (is_its_client && slot.data.declared.is_some() && is_first()).then_some(file.item.name.as_str())?
        } else {
            let name = match &file.package {
                None => slot.sees(&file.path)?,
                Some(package) => {
                    // A client that reads the folder only when it is started there goes on as before, without a copy.
                    let mut all = self.pass.targets[slot.target].client.rules.iter();
                    let is_on_touch = all.any(|it| it.path == slot.data.path && it.in_packages.is_some());
                    let is_owner = is_its_client && slot.data.role != Role::Borrowed && !is_on_touch;
                    let looks =
                        package.slots.contains(&slot.data.path) && (slot.data.in_packages.is_some() || is_owner);
                    looks.then_some(file.item.name.as_str())?
                }
            };
            let is_skipped =
                skip(slot.data, slot.kind, &native.front, file.page.is_lax).is_some() && slot.data.list.is_none();
            (!is_skipped).then_some(name)?
        };
        let mut reading = self.reading(index, slot.listing(name), false, false);
        let about: Arc<str> = format!("{name}: {}", native.front.text("description").unwrap_or_default()).into();
        (reading.load, reading.shortfall) = (load(slot, native, &about), Cost::default());
        reading.reason = match file.relation {
            Relation::Home => "it reads the home itself",
            Relation::Follower => "it has an equal copy of its own, which follows the home",
            Relation::Namesake => "it has its own version",
        };
        let is_as_written = file.relation == Relation::Namesake || (file.relation == Relation::Home && is_its_client);
        if is_as_written {
            reading.form = terret_model::Form::Native;
        }
        if let Some(package) = &file.package {
            return self.read_in_package(file, &package.folder, slot, reading);
        }
        if !is_as_written && let Some((want, _)) = self.want(index).filter(|_| slot.kind == kind) {
            // It has always read the file as it is, so only a restriction that does not hold is news.
            let native = Native {
                sidecar: self.has_sidecar(file, want).then(|| want.sidecar.clone()).flatten(),
                ..native.clone()
            };
            let draft = Draft {
                path: file.path.clone(),
                shape: Shape::Block("".into()),
                sections: String::new(),
                neutral: false,
                inlined: false,
            };
            self.compare(&draft, (file.syntax, &native), want, slot, &mut reading);
            reading.notes.clear();
            reading.problems.retain(|problem| problem.kind == ProblemKind::Widened);
            for problem in &mut reading.problems {
                problem.hint =
                    Some(Hint::command("", "import PATH", " moves the home, so that it can get a copy of its own"));
            }
        }
        Some(reading)
    }

    /// The reading of a package's own file, unless the client's way with its globs leaves nothing to match.
    fn read_in_package(
        self,
        file: &OwnFile,
        package: &RelPath,
        slot: &ResolvedSlot<'_>,
        mut reading: Reading,
    ) -> Option<Reading> {
        let at_root = when(slot.data, slot.kind, &file.page.front, false);
        if let When::Globs(globs) = packages::when(package, slot.data, slot.kind, at_root)? {
            let mut meant = self.job.trigger.clone();
            // Where it is not known what a client makes of a negated glob, nothing is known to differ.
            if let (Trigger::Globs(meant), Negation::Unknown) = (&mut meant, slot.data.negation()) {
                meant.retain(|glob| !glob.starts_with('!'));
            }
            let is_as_meant = same_trigger(meant, Trigger::Globs(globs.clone()));
            if slot.kind == Kind::Rule && file.relation != Relation::Namesake && !is_as_meant {
                let problem = Problem::new(ProblemKind::Lost, "in a package, it takes some of the globs otherwise");
                let hint = Hint::command("", "import PATH", " moves the rule, so that it can get a copy of its own");
                reading.problems.push(problem.hint(hint));
            }
            reading.load = Load { on_demand: vec![file.page.body.clone()], globs, ..Load::default() };
        }
        if slot.data.in_packages.is_none() {
            reading.load = Load { on_demand: vec![file.page.body.clone()], needs_start: true, ..reading.load };
            reading.load.always.clear();
            reading.notes.push(format!("it loads this file only when it is started in `{package}`"));
        } else if self.pass.targets[slot.target].instruction_slots().any(|slot| slot.stays_on_branch) {
            reading.load.stays_on_branch = true;
            reading.notes.push(STAYS_ON_BRANCH.into());
        }
        Some(reading)
    }

    fn has_sidecar(self, file: &OwnFile, want: &Native) -> bool {
        let path = want.sidecar.as_ref().map(|sidecar| file.path.folder().join(&sidecar.path));
        path.is_some_and(|path| self.pass.input.tree.is_file(&path) == Ok(true))
    }

    /// Counts it against a new file that a surface might load in place of the user's own, though the two differ.
    pub fn weigh_against_own(self, draft: &Draft, offer: &mut Offer, own: &[Offer]) {
        let Shape::File { native, .. } = &draft.shape else { return };
        for reading in &mut offer.readings {
            let has = |offer: &&Offer| offer.readings.iter().any(|its| its.target == reading.target);
            let file = own.iter().find(has).and_then(|offer| self.own_files().iter().find(|it| it.path == offer.path));
            let (Some(file), Some(slot)) = (file, reading.slot.map(|slot| &self.index.slots[slot])) else { continue };
            reading.harm.widened += u32::from(!is_alike(native, file, slot.kind, slot.data));
        }
    }

    /// An always-on rule that a surface has, and gets again for another's sake, is worth a move.
    pub fn offer_move(self, delivery: &mut Delivery) {
        let is_own = |path: &RelPath| self.own_files().iter().any(|file| file.path == *path);
        let may_move = self.job.may_be_in_block && self.job.document.meta.is_home() && !self.pass.input.tree.is_home();
        if may_move && delivery.paths.iter().any(is_own) && !delivery.paths.iter().all(is_own) {
            for problem in delivery.problems.iter_mut().filter(|problem| problem.kind == ProblemKind::Duplicate) {
                problem.hint =
                    Some(Hint::command("", "import PATH", " moves the rule, so that each client gets it once"));
                problem.is_minor = false;
            }
        }
    }

    /// All about the user's files that the choice of recipes depends on.
    pub fn own_signature(self, own: &[Offer]) -> String {
        let mut facts = Vec::new();
        for (file, offer) in self.own_files().iter().zip(own) {
            let slots: Vec<usize> = offer.readings.iter().filter_map(|reading| reading.slot).collect();
            let keys: Vec<&str> = file.page.front.0.iter().map(|field| field.key.as_str()).collect();
            let has_name = file.item.name == self.job.document.name();
            let is_alike = prose::same(&file.page.body, &self.job.document.body);
            let is_packages = file.package.is_some();
            facts.push(format!("\n{:?}{slots:?}{keys:?}{has_name}{is_alike}{is_packages}", file.relation));
            facts.extend(file.unserved.iter().map(|surface| format!(" {} {}", file.client, surface.id)));
        }
        facts.concat()
    }
}

/// Whether a client that reads this slot could not tell the new file from the user's.
pub(super) fn is_alike(new: &Native, own: &OwnFile, kind: Kind, slot: &Slot) -> bool {
    let keys = new.front.0.iter().chain(&own.page.front.0).map(|field| field.key.as_str());
    let mut keys = keys.filter(|key| slot.knows(key) || GRANT_KEYS.contains(key));
    kind == own.item.kind
        && prose::same(&new.body, &own.page.body)
        && keys.all(|key| new.front.get(key) == own.page.front.get(key))
}
