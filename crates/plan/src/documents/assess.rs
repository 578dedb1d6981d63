//! What each surface would make of a draft, found by comparing it with what that surface wants.

use std::sync::Arc;

use terret_clients::{Listing, Negation, OtherKeys, Role, Surface, Syntax};
use terret_dialects::{Native, addressed_to, arguments, known_keys};
use terret_load::When;
use terret_load::slot::{Skip, skip, when};
use terret_model::{Field, Form, Kind, Layer, Load, Problem, ProblemKind, RelPath, Trigger};

use super::job::{Draft, PlacementContext, Shape};
use super::slots::ResolvedSlot;
use crate::cost::Cost;
use crate::solve::{Offer, Origin, Reading};
use crate::switches::awaits;

const SHARED_HINT: &str = "it reads a file that another client needs; no layout avoids this";

fn problem(kind: ProblemKind, message: impl Into<String>) -> Problem {
    Problem { is_minor: kind == ProblemKind::Lost, ..Problem::new(kind, message) }.hint(SHARED_HINT)
}

/// `about` is the item's entry in a list.
pub(super) fn load(slot: &ResolvedSlot<'_>, native: &Native, about: &Arc<str>) -> Load {
    let (has_manual_file, body) =
        (slot.data.manual_file.is_some() && native.sidecar.is_some(), vec![native.body.clone()]);
    match when(slot.data, slot.kind, &native.front, has_manual_file) {
        When::Always => Load { always: body, ..Load::default() },
        When::OnDemand => Load { always: vec![about.clone()], on_demand: body, ..Load::default() },
        When::Globs(globs) => Load { on_demand: body, globs, ..Load::default() },
        When::Below(_) | When::Manual => Load { on_demand: body, ..Load::default() },
    }
}

impl PlacementContext<'_> {
    pub fn offer(self, draft: &Draft, origin: Origin) -> Offer {
        let (mut readings, cost) = match &draft.shape {
            Shape::Block(text) => self.read_block(draft, text),
            Shape::File { writer: slot, syntax, native, .. } => self.read_file(draft, *slot, *syntax, native),
        };
        for reading in &mut readings {
            if origin == Origin::Replaced {
                reading.problems.clear();
                reading.harm.widened += 1;
            } else if draft.sections != self.sections(&[&self.pass.targets[reading.target]]) {
                reading.problems.push(problem(
                    ProblemKind::Leak,
                    "it gets the `terret:only` sections of another client, not its own",
                ));
            }
            reading.weigh();
            if reading.harm.widened > 0 && self.job.document.front.flag("strict_tools") {
                reading.harm.unreached += 1;
            }
        }
        Offer { path: draft.path.clone(), origin, cost, readings }
    }

    /// Whether the item is for more than one client among these surfaces.
    fn are_several(self, targets: impl Iterator<Item = usize>) -> bool {
        let mut clients = targets.filter(|at| self.job.wanted[*at]).map(|at| &self.pass.targets[at].client.id);
        clients.next().is_some_and(|first| clients.any(|other| other != first))
    }

    fn read_block(self, draft: &Draft, text: &Arc<str>) -> (Vec<Reading>, Cost) {
        let Some(block) = self.index.blocks.iter().find(|block| block.path == draft.path) else {
            return Default::default();
        };
        let readers = || block.loads.iter().enumerate().filter(|(_, count)| **count > 0);
        let shared = self.are_several(readers().map(|(target, _)| target));
        let read = |(target, count): (usize, &usize)| {
            let (form, reason) = match (draft.inlined, shared) {
                (true, _) => {
                    (Form::Fallback, "a client that reads this file cannot scope the rule, so it is always on")
                }
                (false, true) => (Form::Shared, "always-on rules go into the instructions, which it loads anyway"),
                (false, false) => (Form::Native, "always-on rules go into the instructions"),
            };
            let mut reading = Reading::new(target, (Kind::Instructions, draft.path.to_string()), form, reason);
            reading.load.always = vec![text.clone(); *count];
            let surface = &self.pass.targets[target];
            reading.awaits = awaits(surface, surface.instruction_slots().find_map(|slot| slot.awaits.as_ref()));
            reading.problems.extend(self.keys_lost_in_block(surface));
            if *count > 1 {
                let path = self.pass.input.tree.shown(&draft.path);
                let twice = Problem::new(ProblemKind::Duplicate, format!("`{path}` is loaded more than once"));
                reading.problems.push(twice.hint("remove your own link or `@` line that leads to it"));
            }
            reading
        };
        (readers().map(read).collect(), Cost { files: block.is_new.into(), ..Cost::default() })
    }

    /// A block holds a rule's text alone.
    fn keys_lost_in_block(self, surface: &Surface) -> Vec<Problem> {
        let document = &self.job.document;
        let unknown =
            document.front.0.iter().filter(|it| it.key != "name" && !known_keys(Kind::Rule).contains(&&*it.key));
        let own = addressed_to(&document.native, surface).flat_map(|keys| &keys.0);
        let lost = |field: &Field| {
            let message = format!("the instructions have no place for a rule's `{}`", field.key);
            Problem::new(ProblemKind::Lost, message).hint("remove the key, or give the rule globs")
        };
        let is_set = |field: &&Field| !field.value.is_null();
        unknown.filter(is_set).map(|field| lost(field).minor()).chain(own.filter(is_set).map(lost)).collect()
    }

    /// Why the slot's surface would pass over a file that lies in its folder, if it would.
    pub fn skip(self, draft: &Draft, slot: &ResolvedSlot<'_>) -> Option<Skip> {
        let Shape::File { writer, native, is_lax, .. } = &draft.shape else { return None };
        let targets = self.pass.targets;
        let is_its_own = writer
            .is_some_and(|writer| targets[self.index.slots[writer].target].client.id == targets[slot.target].client.id);
        let is_manual = self.job.hides_by_being_manual(slot.kind) && native.front.holds(&slot.data.manual);
        if is_manual || (slot.data.needs_switches && !is_its_own) {
            return Some(Skip::Hidden);
        }
        match skip(slot.data, slot.kind, &native.front, *is_lax) {
            // `x-ID` took the key away, which the client's settings may give.
            Some(Skip::Lacks(_)) if is_its_own => None,
            other => other,
        }
    }

    fn read_file(self, draft: &Draft, writer: Option<usize>, syntax: Syntax, native: &Native) -> (Vec<Reading>, Cost) {
        let (mut readers, mut cluttered) = (Vec::new(), 0);
        for (index, slot) in self.index.slots_for(self.job.document.kind()) {
            let Some(name) = slot.sees(&draft.path) else { continue };
            if self.skip(draft, slot).is_none() {
                readers.push((index, slot, name));
            } else if self.job.hides_by_being_manual(slot.kind) && native.front.holds(&slot.data.manual) {
                // A stand-in that is hidden from a model still clutters that client's menu of skills.
                cluttered += 1;
            } else if slot.kind == Kind::Agent && slot.data.hides(&native.front) {
                // A hidden subagent can still be named, so one file for both clients is better where it does as well.
                cluttered += 1;
            }
        }
        let shared = self.are_several(readers.iter().map(|(_, slot, _)| slot.target));
        let mut cost = Cost::of_file(readers.iter().any(|(_, slot, _)| slot.data.role == Role::Common));
        cost.borrowed = cluttered;
        // Taken only if there is no other way, and then refused with the reason.
        cost.widened = writer.is_some_and(|writer| self.index.slots[writer].escapes).into();
        let about: Arc<str> =
            format!("{}: {}", native.place.name(), native.front.text("description").unwrap_or_default()).into();
        let mut readings = Vec::new();
        for (index, slot, name) in readers {
            let mut reading = self.reading(index, slot.listing(name), shared, draft.inlined);
            reading.load = load(slot, native, &about);
            match self.want(index) {
                Some((want, _)) => self.compare(draft, (syntax, native), want, slot, &mut reading),
                None if slot.data.always.is_some() && slot.data.globs.is_none() => {
                    reading.problems.push(problem(ProblemKind::Lost, "it cannot scope the rule, and loads it always"));
                }
                None => reading.problems.push(problem(ProblemKind::Lost, "it cannot tell when the rule applies")),
            }
            if slot.kind == Kind::Skill && self.job.trigger == Trigger::Always {
                let message = "it has no untracked place for a rule that is always on, so this is a skill";
                let hint = "give it a `description` that says when to read it, or put it in your user scope";
                reading.problems.push(Problem::new(ProblemKind::Lost, message).hint(hint));
            }
            self.list(slot, native, &mut reading);
            readings.push(reading);
        }
        (readings, cost)
    }

    pub fn reading(self, index: usize, listing: (Kind, String), shared: bool, inlined: bool) -> Reading {
        let (slot, kind) = (&self.index.slots[index], self.job.document.kind());
        let is_own = |it: &ResolvedSlot<'_>| (it.target, it.kind) == (slot.target, kind) && it.data.role <= Role::Own;
        let mut own = self.index.slots_for(kind).filter(|(at, it)| is_own(it) && self.want(*at).is_some());
        let (form, reason) = match (slot.data.role, kind) {
            _ if inlined => (Form::Fallback, "it cannot scope the rule, so the rule is always on"),
            _ if slot.kind != kind && own.clone().any(|(_, it)| it.in_the_way.is_some()) => {
                (Form::Fallback, "its folder for this kind cannot be written to, so this is offered as a skill")
            }
            _ if slot.kind != kind && self.keeps_scope() && own.next().is_some() => {
                (Form::Fallback, "as a rule it would reach another client always or twice, so it is offered as a skill")
            }
            (_, Kind::Rule) if slot.kind != kind => {
                (Form::Fallback, "no rule folder of its own can say when the rule applies, so it is offered as a skill")
            }
            (_, Kind::Command) if slot.kind != kind => {
                (Form::Fallback, "it has no current form for commands, so this is a skill that the user invokes")
            }
            _ if slot.kind != kind => (Form::Fallback, "it has no subagents, so this is offered as a skill"),
            (Role::Borrowed | Role::Legacy, _) => {
                (Form::Shared, "it reads this folder of another client's anyway, so it needs no copy of its own")
            }
            (Role::Common, _) if shared => (Form::Shared, "several clients read this folder, so one copy serves them"),
            _ => (Form::Native, "this is its own place for this kind"),
        };
        Reading {
            rank: index,
            same_name: slot.data.same_name,
            shortfall: Cost {
                demoted: (slot.kind == Kind::Skill && self.is_demoted(slot)).into(),
                // A skill is the same in every folder.
                borrowed: (slot.kind != Kind::Skill && slot.data.role > Role::Own).into(),
                ..Cost::default()
            },
            awaits: awaits(&self.pass.targets[slot.target], slot.data.awaits.as_ref()),
            slot: Some(index),
            ..Reading::new(slot.target, listing, form, reason)
        }
    }

    /// Whether a skill in this slot does less than the surface's own form of the item would.
    fn is_demoted(self, slot: &ResolvedSlot<'_>) -> bool {
        let (document, target) = (&self.job.document, &self.pass.targets[slot.target]);
        let does_as_well = match document.kind() {
            Kind::Skill => return false,
            Kind::Command => true,
            Kind::Rule if document.is_manual() => false,
            Kind::Rule => self.job.trigger == Trigger::OnDemand,
            _ => false,
        };
        let has_own = |surface: usize| {
            self.index.slots_for(document.kind()).any(|(index, own)| {
                let is_own = own.target == surface && own.kind == document.kind() && own.data.role <= Role::Own;
                is_own && self.want(index).is_some()
            })
        };
        // Where a sibling needs the skill, the two share it: a client by itself never gets a duplicate.
        let targets = self.pass.targets;
        let mut siblings = (0..targets.len()).filter(|at| targets[*at].client.id == target.client.id);
        (!does_as_well || addressed_to(&document.native, target).next().is_some()) && siblings.all(has_own)
    }

    /// Takes back from a reading what the client does not tell its model.
    fn list(self, slot: &ResolvedSlot<'_>, native: &Native, reading: &mut Reading) {
        let (told, message) = match slot.data.listing {
            _ if reading.load.always.is_empty() => return,
            Listing::Descriptions => return,
            Listing::Names => (Some(native.place.name().into()), "the model sees its name but not its description"),
            Listing::None => (None, "the model is not told of it"),
        };
        reading.load.always = told.into_iter().collect();
        if self.job.document.kind() == Kind::Skill {
            reading.notes.push(message.into());
        } else {
            let hint = "say in AGENTS.md when to use it";
            reading.problems.push(Problem::new(ProblemKind::Lost, message).hint(hint));
        }
    }

    pub fn compare(
        self,
        draft: &Draft,
        (syntax, found): (Syntax, &Native),
        want: &Native,
        slot: &ResolvedSlot<'_>,
        reading: &mut Reading,
    ) {
        let (target, slot, document) = (&self.pass.targets[slot.target], slot.data, &self.job.document);
        reading.problems.extend(want.remarks.problems.iter().cloned());
        reading.notes.extend(want.remarks.notes.iter().cloned());
        let given = |key: &str| addressed_to(&document.native, target).any(|keys| keys.field(key).is_some());
        let manual = if document.is_manual() { ProblemKind::Widened } else { ProblemKind::Lost };
        let is_negated = slot.globs_in(&found.front).iter().any(|glob| glob.starts_with('!'));
        let misread = slot.globs.as_ref().filter(|globs| is_negated && globs.negation != Negation::Excludes);
        reading.problems.extend(misread.map(|globs| match globs.negation {
            Negation::Inverts => {
                problem(ProblemKind::Widened, "a `!` pattern makes it load the rule for nearly every file")
            }
            _ => problem(ProblemKind::Lost, "it may load the rule for the files of a `!` pattern too"),
        }));
        for field in want.front.0.iter().filter(|field| found.front.get(&field.key) != want.front.get(&field.key)) {
            let kind = match field.key.as_str() {
                key if misread.is_some_and(|globs| globs.key == key) => continue,
                key if slot.restricts(key) => ProblemKind::Widened,
                key if slot.manual.contains_key(key) => manual,
                key if slot.knows(key) || given(key) => ProblemKind::Lost,
                _ => continue,
            };
            reading.problems.push(match self.unnamed_personal_server(&field.key, found, want) {
                Some(server) if kind == ProblemKind::Widened => {
                    Problem::new(kind, format!("the team's file does not keep it from your personal server `{server}`"))
                        .hint("share that server with the team")
                }
                _ => problem(kind, format!("the file that it reads does not have its `{}`", field.key)),
            });
        }
        if want.sidecar.is_some() && found.sidecar != want.sidecar {
            reading.problems.push(problem(manual, "the folder that it reads does not mark the skill as manual"));
        }
        let has_front = |syntax: Syntax| matches!(syntax, Syntax::Markdown | Syntax::Lines);
        if syntax != slot.syntax && !(has_front(syntax) && has_front(slot.syntax)) && !found.front.0.is_empty() {
            reading.problems.push(problem(ProblemKind::Leak, "it takes the frontmatter for text"));
        } else {
            for key in found.front.0.iter().map(|field| field.key.as_str()) {
                let is_extra = want.front.field(key).is_none() && !matches!(key, "name" | "description");
                if is_extra && (slot.knows(key) || slot.other_keys == OtherKeys::Drop) {
                    let message = format!("it sees `{key}`, which is meant for another client");
                    reading.problems.push(problem(ProblemKind::Leak, message));
                }
            }
        }
        if misread.is_some() {
            reading.notes.clear();
        } else if found.wording == want.wording && document.kind() == Kind::Skill {
            let has_variable = || found.body.contains("_SKILL_DIR}") || found.body.contains(arguments::PROJECT_DIR);
            if found.body != want.body && has_variable() {
                let problem =
                    Problem::new(ProblemKind::Lost, "the text has a variable that only another client fills in");
                reading.problems.push(problem.hint("name the files from the skill's folder"));
            }
        } else if found.wording == want.wording && document.kind() == Kind::Command {
            if found.body != want.body && slot.arguments.all.is_some() {
                reading
                    .problems
                    .push(problem(ProblemKind::Lost, "the arguments in the text are spelt for another client"));
            } else if found.body != want.body {
                reading.notes.clear();
                reading
                    .notes
                    .push("the arguments in the text are spelt for another client, and it fills none in".into());
            }
        } else if found.wording != want.wording && self.job.varies && draft.sections == self.sections(&[target]) {
            let kind = if draft.neutral { ProblemKind::Lost } else { ProblemKind::Leak };
            reading.problems.push(problem(kind, "the placeholders in the text are not filled in for this client"));
        }
    }

    /// A personal server whose tools the wanted map at `key` names, as the tracked file cannot.
    fn unnamed_personal_server(self, key: &str, found: &Native, want: &Native) -> Option<String> {
        let (found, want) = (found.front.get(key)?.as_object()?, want.front.get(key)?.as_object()?);
        let personal = self.pass.items.servers.iter().filter(|server| server.meta.layer == Layer::Local);
        let is_unnamed = |name: &&String| want.keys().any(|tool| tool.contains(*name) && !found.contains_key(tool));
        personal.map(|server| &server.meta.id.name).find(is_unnamed).cloned()
    }

    /// Whether the item is one package's and the file another's, so that the two are never loaded for one file.
    fn is_for_another_package(self, path: &RelPath) -> bool {
        let homes = &self.pass.input.source.homes;
        let Some(own) = homes.package_of(&self.job.id) else { return false };
        let mut items = homes.documents.iter().filter(|(_, files)| files.iter().any(|file| file.path == *path));
        items.any(|(item, _)| homes.package_of(item).is_some_and(|it| !it.is_within(own) && !own.is_within(it)))
    }

    /// The user's own copies of the item, other than at the paths in `taken`.
    pub fn foreign(self, taken: &[Offer]) -> Vec<Offer> {
        let document = &self.job.document;
        let mut offers = Vec::new();
        for (index, slot) in self.index.slots_for(document.kind()).filter(|(_, slot)| !slot.found.is_empty()) {
            if (slot.kind == Kind::Skill && self.job.stands_in()) || slot.data.needs_switches {
                continue;
            }
            let names = if slot.kind == Kind::Rule {
                slot.copies_of(document.body.trim())
            } else {
                let Some((want, _)) = self.want(index) else { continue };
                slot.copies_of(&slot.listing(want.place.as_str()).1)
            };
            for name in names {
                let found = &slot.found[name];
                if taken.iter().all(|offer| offer.path != found.real) && !self.is_for_another_package(&found.real) {
                    let readings = vec![self.reading(index, slot.listing(name), false, false)];
                    offers.push(Offer {
                        path: found.path.clone(),
                        origin: Origin::Foreign,
                        cost: Cost::default(),
                        readings,
                    });
                }
            }
        }
        offers
    }
}
