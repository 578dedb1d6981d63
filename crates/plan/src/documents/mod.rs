//! Rules, skills, subagents and commands: which folders get a file, and which rules go into a block.

mod assess;
mod board;
mod emit;
mod job;
mod rules;

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use terret_clients::{Measure, Role};
use terret_dialects::plain_name;
use terret_model::{
    Code, Content, Delivery, Document, Form, ItemId, Kind, Layer, Meta, Problem, ProblemKind, RelPath, Result,
    Severity, State, Trigger,
};

use self::board::Board;
use self::job::{Desk, Draft, Job, Recipe, Shape};
use crate::instructions::{BlockRule, Routes};
use crate::pass::Pass;
use crate::solve::{Fate, Offer, Origin, fate, solve};
use crate::{report, switches};

/// The drafts of each part of each item, and the layer that it came from.
pub(crate) type Placed = HashMap<(ItemId, usize), (Layer, Vec<Draft>)>;

struct Placer<'p, 'a> {
    pass: &'p mut Pass<'a>,
    routes: &'p mut Routes,
    board: &'p Board<'a>,
    /// The recipes that were chosen for each signature.
    known: HashMap<String, Vec<Recipe>>,
    placed: Placed,
    /// For each surface, its list of skills: the item behind each name, and its characters there.
    catalogues: Vec<HashMap<String, (Meta, usize)>>,
}

pub(crate) fn place(pass: &mut Pass<'_>, routes: &mut Routes, documents: &[Document]) -> Result<Placed> {
    let board = Board::new(pass, routes.sites(pass)?, documents)?;
    for seat in board.seats.iter().rev().filter(|seat| seat.kind == Kind::Skill && seat.slot.role <= Role::Own) {
        pass.vocabulary.skills_dirs.insert(pass.targets[seat.target].id.clone(), seat.slot.path.clone());
    }
    let catalogues = vec![HashMap::new(); pass.targets.len()];
    let mut placer = Placer { pass, routes, board: &board, known: HashMap::new(), placed: Placed::new(), catalogues };
    let found = board.seats.iter().filter(|seat| seat.kind == Kind::Skill).flat_map(|seat| seat.found.keys());
    let mut skill_names: HashSet<String> = found.cloned().collect();
    // Skills come first: other bodies may name their folder, and other kinds must not take their names.
    for kind in [Kind::Skill, Kind::Command, Kind::Agent, Kind::Rule] {
        let mut of_kind: Vec<&Document> = documents.iter().filter(|document| document.kind() == kind).collect();
        of_kind.sort_by_key(|document| &document.meta.id);
        for document in of_kind.iter().copied() {
            let mut job = Job::new(Cow::Borrowed(document), placer.pass.wanted(&document.meta), &board);
            if skill_names.contains(&plain_name(document.name())) && job.hides_by_being_manual(Kind::Skill) {
                let mut renamed = document.clone();
                renamed.meta.id.name = format!("{}-{kind}", document.name());
                job.renamed = Some(renamed);
            }
            let deliveries = if kind == Kind::Rule { placer.rule(job)? } else { placer.item(&job, 0)? };
            placer.pass.plan.deliveries.extend(deliveries);
        }
        skill_names.extend(of_kind.iter().map(|document| plain_name(document.name())));
        if kind == Kind::Skill {
            placer.settle_skills_dirs();
        }
    }
    for (document, id, wanted) in placer.routes.stand_ins(placer.pass)? {
        let mut job = Job::new(Cow::Owned(document), wanted, &board).called(id);
        job.may_be_in_block = false;
        let deliveries = placer.item(&job, 0)?.into_iter().map(as_stand_in);
        placer.routes.stood_in.extend(deliveries);
    }
    placer.fit_catalogues()?;
    Ok(placer.placed)
}

fn as_stand_in(mut delivery: Delivery) -> Delivery {
    if delivery.form != Form::None {
        (delivery.form, delivery.reason) =
            (Form::Fallback, "it cannot be led to this file, so it gets a copy as a rule");
    }
    delivery
}

impl Placer<'_, '_> {
    /// Places one part of an item, and says how it reaches each surface.
    fn item(&mut self, job: &Job<'_>, part: usize) -> Result<Vec<Delivery>> {
        let desk = Desk { pass: self.pass, board: self.board, job };
        let (key, meta) = ((job.id.clone(), part), &job.document.meta);
        let mut drafts = match desk.pass.earlier.and_then(|earlier| earlier.documents.get(&key)) {
            Some((layer, drafts)) => {
                let origin = if *layer == meta.layer { Origin::Fixed } else { Origin::Replaced };
                drafts.iter().map(|draft| (draft.clone(), origin)).collect()
            }
            None => Vec::new(),
        };
        let in_place = desk.in_place().filter(|source| drafts.iter().all(|(draft, _)| draft.path != source.path));
        drafts.extend(in_place.map(|source| (source, Origin::Fixed)));
        let mut offers: Vec<Offer> = drafts.iter().map(|(draft, origin)| desk.offer(draft, *origin)).collect();
        let signature = if desk.pass.earlier.is_none() { job.signature(self.board) } else { None };
        if let Some(recipes) = signature.as_ref().and_then(|signature| self.known.get(signature)) {
            drafts.extend(recipes.iter().filter_map(|recipe| Some((desk.draft(*recipe)?, Origin::New))));
            offers.extend(drafts.iter().map(|(draft, origin)| desk.offer(draft, *origin)));
        } else {
            let (fixed, new) = (offers.len(), desk.drafts()?);
            let all: Vec<Offer> =
                offers.iter().cloned().chain(new.iter().map(|(_, draft)| desk.offer(draft, Origin::New))).collect();
            let chosen: Vec<usize> =
                solve(&all, desk.pass.targets, &job.wanted).into_iter().filter(|at| *at >= fixed).collect();
            self.known
                .extend(signature.map(|signature| (signature, chosen.iter().map(|at| new[at - fixed].0).collect())));
            drafts.extend(chosen.iter().map(|at| (new[at - fixed].1.clone(), Origin::New)));
            offers.extend(chosen.iter().map(|at| all[*at].clone()));
        }
        offers.extend(desk.foreign(&offers));
        for (at, (draft, _)) in drafts.iter().enumerate() {
            if desk.has_namesake(draft)? {
                offers.push(Offer { origin: Origin::Foreign, ..offers[at].clone() });
            }
        }

        let mut outputs = Vec::new();
        for (draft, _) in drafts.iter().filter(|(_, origin)| *origin == Origin::New) {
            outputs.extend(desk.outputs(draft)?);
            if let Shape::Block(text) = &draft.shape {
                let order = job.document.front.get("order").and_then(serde_json::Value::as_i64).unwrap_or(0);
                let credit = terret_dialects::Credit::new(&desk.pass.ground.credit(&meta.path));
                let credit = credit.with_keys(&job.document, &Default::default());
                let rule = BlockRule { order, credit, text: text.clone() };
                self.routes.rules.entry(draft.path.clone()).or_default().push(rule);
            }
        }
        let is_read_directly = drafts.iter().any(|(draft, _)| Some(&draft.path) == job.document.location.as_ref())
            || outputs.iter().any(|output| matches!(output.content, Content::Link(_)));
        let warning = if is_read_directly { desk.check_mark()? } else { None };
        let taken: Vec<&Offer> = offers.iter().collect();
        let mut deliveries = Vec::new();
        for (target, wanted) in job.wanted.iter().enumerate() {
            let Some(mut delivery) = report::delivery(&job.id, &taken, desk.pass.targets, target, *wanted) else {
                continue;
            };
            if delivery.form == Form::None {
                explain_absence(desk, target, &mut delivery);
            }
            deliveries.push((target, delivery));
        }
        self.pass.plan.warnings.extend(warning);
        emit::share_equal_files(&mut outputs);
        self.pass.plan.outputs.extend(outputs);
        for (target, delivery) in deliveries.iter_mut().filter(|(target, _)| job.wanted[*target]) {
            self.follow_up(job, &taken, *target, delivery)?;
        }
        self.placed.insert(key, (meta.layer.clone(), drafts.into_iter().map(|(draft, _)| draft).collect()));
        Ok(deliveries.into_iter().map(|(_, delivery)| delivery).collect())
    }

    /// Sets the switches of the slots that a surface reads the item from, and enters it in its list of skills.
    fn follow_up(&mut self, job: &Job<'_>, taken: &[&Offer], target: usize, delivery: &mut Delivery) -> Result<()> {
        let (all, surface) = (report::readings(taken, target), &self.pass.targets[target]);
        for (offer, reading) in all.iter().filter(|(offer, _)| offer.origin != Origin::Foreign) {
            let Some(seat) = reading.seat.map(|seat| &self.board.seats[seat]) else { continue };
            if fate(reading, all.iter().map(|(_, other)| *other)) != Fate::Loaded {
                continue;
            }
            for switch in &seat.slot.switches {
                let switch = &switches::about(switch, &reading.listing.1, job.document.description().trim());
                if !self.pass.turn_on(surface, switch, Some(&offer.path))? {
                    let hint = format!("set `{}` to {} in its settings", switch.key.join("."), switch.value);
                    delivery.report(Problem::new(ProblemKind::Lost, &switch.otherwise).hint(hint));
                }
            }
            let (Kind::Skill, name) = &reading.listing else { continue };
            let size = reading.load.always.first().map_or(0, |about| about.chars().count() + offer.path.as_str().len());
            let meta = Meta { id: job.id.clone(), ..job.document.meta.clone() };
            if let Some((other, _)) =
                self.catalogues[target].insert(name.clone(), (meta, size)).filter(|(other, _)| other.id != job.id)
            {
                let message = format!(
                    "this {} and {} are both called `{name}` in {}",
                    job.id.kind.noun(),
                    other.path,
                    surface.name
                );
                let error = job.document.meta.diagnostic(Severity::Error, Code::DuplicateName, message);
                return Err(error.hint("rename one of the two, or keep them apart with `clients`").into());
            }
        }
        Ok(())
    }

    fn settle_skills_dirs(&mut self) {
        let mut counts: HashMap<(&str, RelPath), usize> = HashMap::new();
        for delivery in self.pass.plan.deliveries.iter().filter(|delivery| delivery.kind == Kind::Skill) {
            if let Some(path) = delivery.paths.first() {
                *counts.entry((&delivery.surface, path.folder().folder())).or_default() += 1;
            }
        }
        let mut by_use: Vec<_> =
            counts.into_iter().map(|((surface, folder), count)| (count, surface.to_owned(), folder)).collect();
        by_use.sort();
        self.pass.vocabulary.skills_dirs.extend(by_use.into_iter().map(|(_, surface, folder)| (surface, folder)));
    }

    fn fit_catalogues(&mut self) -> Result<()> {
        for (target, catalogue) in self.pass.targets.iter().zip(&self.catalogues) {
            let mut caps = target.slots(Kind::Skill).flat_map(|slot| &slot.caps);
            let Some(cap) = caps.find(|cap| cap.of == Measure::Catalogue) else { continue };
            let listed: HashSet<&ItemId> =
                catalogue.values().filter(|(_, size)| *size > 0).map(|(meta, _)| &meta.id).collect();
            let size = catalogue.values().map(|(_, size)| size).sum();
            let way_out = "shorten descriptions, make rarely needed skills manual, or keep some from it with `except`";
            self.pass.fit(target, cap, size, "the characters in the list of skills come to", way_out, |delivery| {
                listed.contains(&delivery.item())
            })?;
        }
        Ok(())
    }
}

fn explain_absence(desk: Desk<'_>, target: usize, delivery: &mut Delivery) {
    let (job, kind) = (desk.job, desk.job.document.kind());
    let own = desk.board.seats_for(kind).filter(|(_, seat)| seat.target == target && seat.slot.role <= Role::Own);
    let wants: Vec<_> =
        own.filter(|(_, seat)| job.may_be_skill || seat.kind == kind).filter_map(|(seat, _)| desk.want(seat)).collect();
    if job.document.front.flag("strict_tools")
        && !wants.is_empty()
        && wants
            .iter()
            .all(|(want, _)| want.remarks.problems.iter().any(|problem| problem.kind == ProblemKind::Widened))
    {
        (delivery.state, delivery.reason) =
            (State::Withheld, "it cannot hold the tool list, and `strict_tools` is set");
        return delivery.note("it is withheld, since this client cannot hold its tool list");
    }
    if kind == Kind::Rule
        && job.trigger != Trigger::Always
        && desk.board.sites[0].loads[target] > 0
        && !desk.pass.ground.is_personal()
    {
        delivery.reason = "it has neither scoped rules nor skills";
        let problem = Problem::new(ProblemKind::Unsupported, "there is no place for a rule that is not always on");
        return delivery
            .report(problem.hint("`critical: true` makes a rule with globs always on where it cannot be scoped"));
    }
    let has_place = !wants.is_empty() || (job.may_be_in_block && desk.board.sites[0].loads[target] > 0);
    let obstacle = format!("there is no place for this {} at this scope", job.id.kind.noun());
    desk.pass.explain_absence(delivery, has_place && desk.pass.ground.is_personal(), &obstacle);
}
