//! What each surface would make of a draft, found by comparing it with what that surface wants.

use std::sync::Arc;

use terret_clients::{Listing, OtherKeys, Role, Syntax};
use terret_dialects::{Native, addressed_to, body};
use terret_model::{Form, Kind, Load, Problem, ProblemKind, Trigger};

use super::board::{Found, Seat};
use super::job::{Desk, Draft, Shape};
use crate::solve::{BORROWED, DEMOTED, FILE, LOST, Offer, Origin, PRIVATE, Reading, UNREACHED, WIDENED};
use crate::switches::awaits;

const SHARED_HINT: &str = "it reads a file that another client needs; no layout avoids this";

fn problem(kind: ProblemKind, message: impl Into<String>) -> Problem {
    Problem::new(kind, message).hint(SHARED_HINT)
}

impl Desk<'_> {
    pub fn offer(self, draft: &Draft, origin: Origin) -> Offer {
        let (mut readings, cost) = match &draft.shape {
            Shape::Block(text) => self.read_block(draft, text),
            Shape::File { seat, syntax, native } => self.read_file(draft, *seat, *syntax, native),
        };
        for reading in &mut readings {
            if origin == Origin::Replaced {
                reading.problems.clear();
                reading.harm += WIDENED;
            } else if draft.sections != self.sections(&[&self.pass.targets[reading.target]]) {
                reading.problems.push(problem(
                    ProblemKind::Leak,
                    "it gets the `terret:only` sections of another client, not its own",
                ));
            }
            reading.weigh(LOST);
            if reading.harm >= WIDENED && self.job.document.front.flag("strict_tools") {
                reading.harm += UNREACHED;
            }
        }
        Offer { path: draft.path.clone(), origin, cost, readings }
    }

    /// Whether the item is for more than one client among these surfaces.
    fn are_several(self, targets: impl Iterator<Item = usize>) -> bool {
        let mut clients = targets.filter(|at| self.job.wanted[*at]).map(|at| &self.pass.targets[at].client.id);
        clients.next().is_some_and(|first| clients.any(|other| other != first))
    }

    fn read_block(self, draft: &Draft, text: &Arc<str>) -> (Vec<Reading>, u128) {
        let Some(site) = self.board.sites.iter().find(|site| site.path == draft.path) else { return (Vec::new(), 0) };
        let readers = || site.loads.iter().enumerate().filter(|(_, count)| **count > 0);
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
            if *count > 1 {
                let twice = Problem::new(ProblemKind::Duplicate, format!("`{}` is loaded more than once", draft.path));
                reading.problems.push(twice.hint("remove your own link or `@` line that leads to it"));
            }
            reading
        };
        (readers().map(read).collect(), if site.is_new { FILE } else { 0 })
    }

    fn read_file(self, draft: &Draft, writer: Option<usize>, syntax: Syntax, native: &Native) -> (Vec<Reading>, u128) {
        let (job, targets) = (self.job, self.pass.targets);
        let writer = writer.map(|seat| &self.board.seats[seat]);
        let client = |seat: &Seat<'_>| &targets[seat.target].client.id;
        let seen = |(index, seat): (usize, &'_ Seat<'_>)| {
            let hidden = native.front.holds(&seat.slot.hide)
                || (job.hides_by_being_manual(seat.kind) && native.front.holds(&seat.slot.manual));
            let is_always = || seat.slot.always.as_ref().is_some_and(|always| native.front.holds(always));
            let hidden = hidden || (seat.slot.skips_scoped && !is_always());
            let unswitched = seat.slot.needs_switches && writer.is_none_or(|writer| client(writer) != client(seat));
            Some((index, seat.listing(seat.sees(&draft.path).filter(|_| !hidden && !unswitched)?)))
        };
        let readers: Vec<_> = self.board.seats_for(job.document.kind()).filter_map(seen).collect();
        let seats = || readers.iter().map(|(index, _)| &self.board.seats[*index]);
        let shared = self.are_several(seats().map(|seat| seat.target));
        let common = seats().any(|seat| seat.slot.role == Role::Common);
        let about: Arc<str> =
            format!("{}: {}", native.place.name(), native.front.text("description").unwrap_or_default()).into();
        let read = |(index, listing): &(usize, (Kind, String))| {
            let seat = &self.board.seats[*index];
            let mut reading = self.reading(*index, listing.clone(), shared, draft.inlined);
            reading.load = self.load(seat, native, &about, draft.inlined);
            match self.want(*index) {
                Some((want, _)) => self.compare(draft, (syntax, native), want, seat, &mut reading),
                None if seat.slot.always.is_some() && seat.slot.globs.is_none() => {
                    reading.load = self.load(seat, native, &about, true);
                    reading.problems.push(problem(ProblemKind::Lost, "it cannot scope the rule, and loads it always"));
                }
                None => reading.problems.push(problem(ProblemKind::Lost, "it cannot tell when the rule applies")),
            }
            self.list(seat, native, &mut reading);
            reading
        };
        // A stand-in that is hidden from a model still clutters that client's menu of skills.
        let in_menu = |seat: &&Seat<'_>| job.hides_by_being_manual(seat.kind) && native.front.holds(&seat.slot.manual);
        let in_menus =
            self.board.seats.iter().filter(in_menu).filter_map(|seat| seat.sees(&draft.path)).count() as u128;
        // Taken only if there is no other way, and then refused with the reason.
        let blocked = if writer.is_some_and(|writer| writer.escapes) { WIDENED } else { 0 };
        (readers.iter().map(read).collect(), blocked + in_menus * BORROWED + FILE + if common { 0 } else { PRIVATE })
    }

    fn reading(self, index: usize, listing: (Kind, String), shared: bool, inlined: bool) -> Reading {
        let (seat, kind) = (&self.board.seats[index], self.job.document.kind());
        let (form, reason) = match (seat.slot.role, kind) {
            _ if inlined => (Form::Fallback, "it cannot scope the rule, so the rule is always on"),
            (_, Kind::Rule) if seat.kind != kind => {
                (Form::Fallback, "no rule folder of its own can say when the rule applies, so it is offered as a skill")
            }
            (_, Kind::Command) if seat.kind != kind => {
                (Form::Fallback, "it has no current form for commands, so this is a skill that the user invokes")
            }
            _ if seat.kind != kind => (Form::Fallback, "it has no subagents, so this is offered as a skill"),
            (Role::Borrowed | Role::Legacy, _) => {
                (Form::Shared, "it reads this folder of another client's anyway, so it needs no copy of its own")
            }
            (Role::Common, _) if shared => (Form::Shared, "several clients read this folder, so one copy serves them"),
            _ => (Form::Native, "this is its own place for this kind"),
        };
        Reading {
            rank: index,
            same_name: seat.slot.same_name,
            // A skill is the same in every folder.
            shortfall: match seat.kind {
                Kind::Skill if self.is_demoted(seat) => DEMOTED,
                Kind::Skill => 0,
                _ if seat.slot.role > Role::Own => BORROWED,
                _ => 0,
            },
            awaits: awaits(&self.pass.targets[seat.target], seat.slot.awaits.as_ref()),
            seat: Some(index),
            ..Reading::new(seat.target, listing, form, reason)
        }
    }

    /// Whether a skill in this seat does less than the surface's own form of the item would.
    fn is_demoted(self, seat: &Seat<'_>) -> bool {
        let (document, target) = (&self.job.document, &self.pass.targets[seat.target]);
        let does_as_well = match document.kind() {
            Kind::Skill => return false,
            Kind::Command => true,
            Kind::Rule => self.job.trigger == Trigger::OnDemand,
            _ => false,
        };
        let has_own = |surface: usize| {
            self.board.seats_for(document.kind()).any(|(index, own)| {
                let is_own = own.target == surface && own.kind == document.kind() && own.slot.role <= Role::Own;
                is_own && self.want(index).is_some()
            })
        };
        // Where a sibling needs the skill, the two share it: a client by itself never gets a duplicate.
        let targets = self.pass.targets;
        let mut siblings = (0..targets.len()).filter(|at| targets[*at].client.id == target.client.id);
        (!does_as_well || addressed_to(&document.native, target).next().is_some()) && siblings.all(has_own)
    }

    fn load(self, seat: &Seat<'_>, native: &Native, about: &Arc<str>, inlined: bool) -> Load {
        let manual =
            native.front.holds(&seat.slot.manual) || (seat.slot.manual_file.is_some() && native.sidecar.is_some());
        // `x-ID` may take the scope away for one client.
        let is_unscoped = || {
            let globs = seat.slot.globs_in(&native.front);
            let always = seat.slot.always.as_ref();
            always.is_some_and(|keys| native.front.holds(keys) || (keys.is_empty() && globs.is_empty()))
                || globs.iter().any(|glob| glob == "**")
        };
        let is_always = |trigger: &Trigger| match trigger {
            Trigger::Always => true,
            Trigger::Globs(_) => is_unscoped(),
            Trigger::OnDemand => false,
        };
        let listed = match (seat.kind, &self.job.trigger) {
            (Kind::Rule, trigger) if inlined || is_always(trigger) => {
                return Load { always: vec![native.body.clone()], on_demand: Vec::new() };
            }
            (Kind::Rule, trigger) => *trigger == Trigger::OnDemand,
            (Kind::Command, _) => seat.slot.among_skills && !manual,
            _ => !manual,
        };
        Load { always: listed.then(|| about.clone()).into_iter().collect(), on_demand: vec![native.body.clone()] }
    }

    /// Takes back from a reading what the client does not tell its model.
    fn list(self, seat: &Seat<'_>, native: &Native, reading: &mut Reading) {
        let (told, message) = match seat.slot.listing {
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

    fn compare(
        self,
        draft: &Draft,
        (syntax, found): (Syntax, &Native),
        want: &Native,
        seat: &Seat<'_>,
        reading: &mut Reading,
    ) {
        let (slot, document) = (seat.slot, &self.job.document);
        reading.problems.extend(want.remarks.problems.iter().cloned());
        reading.notes.extend(want.remarks.notes.iter().cloned());
        let target = &self.pass.targets[seat.target];
        let given = |key: &str| addressed_to(&document.native, target).any(|keys| keys.field(key).is_some());
        let manual = if document.is_manual() { ProblemKind::Widened } else { ProblemKind::Lost };
        for field in want.front.0.iter().filter(|field| found.front.get(&field.key) != want.front.get(&field.key)) {
            let kind = match field.key.as_str() {
                key if slot.restricts(key) => ProblemKind::Widened,
                key if slot.manual.contains_key(key) => manual,
                key if slot.knows(key) || given(key) => ProblemKind::Lost,
                _ => continue,
            };
            reading.problems.push(problem(kind, format!("the file that it reads does not have its `{}`", field.key)));
        }
        if want.sidecar.is_some() && found.sidecar != want.sidecar {
            reading.problems.push(problem(manual, "the folder that it reads does not mark the skill as manual"));
        }
        let has_front = |syntax: Syntax| matches!(syntax, Syntax::Markdown | Syntax::Lines);
        if syntax != slot.syntax && !(has_front(syntax) && has_front(slot.syntax)) && !found.front.0.is_empty() {
            reading.problems.push(problem(ProblemKind::Leak, "it takes the frontmatter for text"));
        } else {
            let is_extra = |key: &&String| {
                want.front.field(key).is_none() && (slot.knows(key) || slot.other_keys == OtherKeys::Drop)
            };
            for key in found
                .front
                .0
                .iter()
                .map(|field| &field.key)
                .filter(is_extra)
                .filter(|key| !matches!(key.as_str(), "name" | "description"))
            {
                reading
                    .problems
                    .push(problem(ProblemKind::Leak, format!("it sees `{key}`, which is meant for another client")));
            }
        }
        if found.wording == want.wording {
            let fills_in =
                slot.arguments.all.is_some() || document.kind() == Kind::Skill && slot.arguments.skill_dir.is_some();
            if found.body != want.body && fills_in {
                reading
                    .problems
                    .push(problem(ProblemKind::Lost, "the arguments in the text are spelt for another client"));
            } else if found.body != want.body {
                reading.notes.clear();
                reading
                    .notes
                    .push("the arguments in the text are spelt for another client, and it fills none in".into());
            }
        } else if body::varies(&document.body) && draft.sections == self.sections(&[target]) {
            let kind = if draft.neutral { ProblemKind::Lost } else { ProblemKind::Leak };
            reading.problems.push(problem(kind, "the placeholders in the text are not filled in for this client"));
        }
    }

    /// The user's own copies of the item, other than at the paths in `taken`.
    pub fn foreign(self, taken: &[Offer]) -> Vec<Offer> {
        let document = &self.job.document;
        let mut offers = Vec::new();
        for (index, seat) in self.board.seats_for(document.kind()).filter(|(_, seat)| !seat.found.is_empty()) {
            let is_copy = |name: &str, found: &Found| match seat.kind {
                Kind::Rule => {
                    found.body.as_deref().is_some_and(|body| !body.is_empty() && body == document.body.trim())
                }
                _ => self.want(index).is_some_and(|(want, _)| seat.listing(want.place.as_str()) == seat.listing(name)),
            };
            let is_new = |found: &Found| found.is_users && taken.iter().all(|offer| offer.path != found.real);
            let relevant = !self.job.hides_by_being_manual(seat.kind) && !seat.slot.needs_switches;
            let mut copies: Vec<_> =
                seat.found.iter().filter(|(name, found)| relevant && is_copy(name, found) && is_new(found)).collect();
            copies.sort_by_key(|(name, _)| *name);
            offers.extend(copies.into_iter().map(|(name, found)| {
                let readings = vec![self.reading(index, seat.listing(name), false, false)];
                Offer { path: found.path.clone(), origin: Origin::Foreign, cost: 0, readings }
            }));
        }
        offers
    }
}
