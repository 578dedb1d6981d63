//! Places one document: chooses among its drafts, writes them, and says how it reaches each surface.

use std::collections::HashMap;
use std::sync::Arc;

use terret_clients::Role;
use terret_load::skill_list::Entry;
use terret_load::slot::{Fate, Skip};
use terret_model::{
    Code, Content, Delivery, Form, ItemId, Kind, Layer, Meta, Problem, ProblemKind, RelPath, Result, Severity, State,
    Trigger,
};

use super::job::{Draft, Job, PlacementContext, Recipe, Shape};
use super::slots::SlotIndex;
use crate::instructions::{BlockRule, Routes};
use crate::obstacle::Obstacle;
use crate::pass::Pass;
use crate::solve::{Offer, Origin, solve};
use crate::{report, switches};

/// The drafts of each part of each item, and the layer that it came from.
pub(crate) type Placed = HashMap<(ItemId, usize), (Layer, Vec<Draft>)>;

pub(super) struct Placer<'p, 'a> {
    pub pass: &'p mut Pass<'a>,
    pub routes: &'p mut Routes,
    pub index: &'p SlotIndex<'a>,
    pub tracked: &'p Placed,
    /// The recipes that were chosen for each signature.
    pub known: HashMap<String, Vec<Recipe>>,
    pub placed: Placed,
    /// The files that have gone along with a skill, of which others may need the same.
    pub shared: HashMap<RelPath, Content>,
    /// For each surface, its list of skills: what is behind each name.
    pub catalogues: Vec<HashMap<String, Listed>>,
}

#[derive(Clone)]
pub(super) struct Listed {
    meta: Meta,
    /// What the model is told of it, unless it is manual.
    about: Option<Arc<str>>,
    file: RelPath,
}

impl Placer<'_, '_> {
    /// Places one part of an item, and says how it reaches each surface.
    pub fn item(&mut self, job: &Job<'_>, part: usize) -> Result<Vec<Delivery>> {
        let context = PlacementContext { pass: self.pass, index: self.index, job };
        let (key, meta) = ((job.id.clone(), part), &job.document.meta);
        let mut drafts = match self.tracked.get(&key) {
            Some((layer, drafts)) => {
                let origin = if *layer == meta.layer { Origin::Fixed } else { Origin::Replaced };
                drafts.iter().map(|draft| (draft.clone(), origin)).collect()
            }
            None => Vec::new(),
        };
        let in_place = context.in_place().filter(|source| drafts.iter().all(|(draft, _)| draft.path != source.path));
        drafts.extend(in_place.map(|source| (source, Origin::Fixed)));
        let mut offers: Vec<Offer> = drafts.iter().map(|(draft, origin)| context.offer(draft, *origin)).collect();
        let own = context.own_offers();
        let signature = if context.pass.earlier.is_none() { job.signature(self.index) } else { None };
        let signature = signature
            .map(|it| format!("{it}{}{:?}{}", context.own_signature(&own), context.shunned(), context.keeps_scope()));
        if let Some(recipes) = signature.as_ref().and_then(|signature| self.known.get(signature)) {
            drafts.extend(recipes.iter().filter_map(|recipe| Some((context.draft(*recipe)?, Origin::New))));
            offers.extend(drafts.iter().map(|(draft, origin)| context.offer(draft, *origin)));
        } else {
            let chosen = choose(context, &offers, &own)?;
            if let Some(signature) = signature {
                self.known.insert(signature, chosen.iter().map(|(recipe, ..)| *recipe).collect());
            }
            for (_, draft, offer) in chosen {
                drafts.push((draft, Origin::New));
                offers.push(offer);
            }
        }
        offers.extend(own);
        offers.extend(context.foreign(&offers));
        for (at, (draft, _)) in drafts.iter().enumerate() {
            if context.has_namesake(draft)? {
                offers.push(Offer { origin: Origin::Foreign, ..offers[at].clone() });
            }
        }

        let (mut outputs, mut displaced) = (Vec::new(), Vec::new());
        let ignored = &context.pass.input.source.homes.ignored;
        for (draft, _) in
            drafts.iter().filter(|(draft, origin)| *origin == Origin::New && !ignored.contains(&draft.path))
        {
            outputs.extend(context.outputs(draft)?);
            for output in context.shared_outputs(draft)? {
                match self.shared.get(&output.path) {
                    Some(other) if *other == output.content => {}
                    Some(_) => displaced.push(draft.path.clone()),
                    None => {
                        self.shared.insert(output.path.clone(), output.content.clone());
                        outputs.push(output);
                    }
                }
            }
            if let Shape::Block(text) = &draft.shape {
                let order = job.document.front.get("order").and_then(serde_json::Value::as_i64).unwrap_or(0);
                let credit = terret_dialects::Credit::new(&context.pass.user_files.credit(&meta.path));
                let credit = credit.with_keys(&job.document, &Default::default());
                let rule = BlockRule { order, credit, text: text.clone() };
                self.routes.rules.entry(draft.path.clone()).or_default().push(rule);
            }
        }
        let is_read_directly = drafts.iter().any(|(draft, _)| Some(&draft.path) == job.document.location.as_ref())
            || outputs.iter().any(|output| matches!(output.content, Content::Link(_)));
        let warning = if is_read_directly { context.check_mark()? } else { None };
        let taken: Vec<&Offer> = offers.iter().collect();
        let mut deliveries = Vec::new();
        for (target, wanted) in job.wanted.iter().enumerate() {
            let Some(mut delivery) =
                report::delivery(context.pass.user_files.tree, &job.id, &taken, context.pass.targets, target, *wanted)
            else {
                continue;
            };
            if delivery.form == Form::None {
                explain_absence(context, target, &mut delivery);
            }
            context.offer_move(&mut delivery);
            if delivery.paths.iter().any(|path| displaced.contains(path)) {
                let problem =
                    Problem::new(ProblemKind::Lost, "another skill has other files of the same name beside it");
                delivery.report(problem.hint("rename the folder that one of them shares"));
            }
            deliveries.push((target, delivery));
        }
        self.pass.plan.warnings.extend(warning);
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
            let Some(slot) = reading.slot.map(|slot| &self.index.slots[slot]) else { continue };
            if reading.fate(all.iter().map(|(_, other)| *other)) != Fate::Loaded {
                continue;
            }
            // A home that must be named in a setting is named there already.
            let is_own = self.pass.input.source.homes.taken.contains(&offer.path);
            for switch in slot.data.switches.iter().filter(|_| !(is_own && slot.data.needs_switches)) {
                let switch = &switches::about(switch, &reading.listing.1, job.document.description().trim());
                if !self.pass.turn_on(surface, switch, Some(&offer.path))? {
                    let hint = format!("set `{}` to {} in its settings", switch.key.join("."), switch.value);
                    delivery.report(Problem::new(ProblemKind::Lost, &switch.otherwise).hint(hint));
                }
            }
            let (Kind::Skill, name) = &reading.listing else { continue };
            let meta = Meta { id: job.id.clone(), ..job.document.meta.clone() };
            let listed = Listed { meta, about: reading.load.always.first().cloned(), file: offer.path.clone() };
            if let Some(other) = self.catalogues[target]
                .insert(name.clone(), listed)
                .map(|other| other.meta)
                .filter(|other| other.id != job.id && !is_own && other.layer.home().is_none())
            {
                let message = format!(
                    "this {} and {} are both called `{name}` in {}",
                    job.id.kind.noun(),
                    self.pass.input.tree.shown(&other.path),
                    surface.name
                );
                let error = job.document.meta.diagnostic(Severity::Error, Code::DuplicateName, message);
                return Err(error.hint("rename one of the two, or keep them apart with `clients`").into());
            }
        }
        Ok(())
    }

    pub fn settle_skills_dirs(&mut self) {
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

    pub fn fit_catalogues(&mut self) -> Result<()> {
        for (target, catalogue) in self.pass.targets.iter().zip(&self.catalogues) {
            let entries =
                catalogue.values().filter_map(|it| Some(Entry::new(&it.meta.id, it.about.as_ref()?, it.file.name())));
            self.pass.fit_skill_list(target, &entries.collect::<Vec<_>>())?;
        }
        Ok(())
    }
}

/// The best drafts to add to what is `fixed` and to the user's `own` files.
fn choose(context: PlacementContext<'_>, fixed: &[Offer], own: &[Offer]) -> Result<Vec<(Recipe, Draft, Offer)>> {
    let mut lacks = context.job.wanted.clone();
    for reading in own.iter().filter(|offer| offer.origin == Origin::Fixed).flat_map(|offer| &offer.readings) {
        lacks[reading.target] = false;
    }
    let (mut all, new) = ([fixed, own].concat(), context.drafts(&lacks)?);
    let first = all.len();
    for (_, draft) in &new {
        let mut offer = context.offer(draft, Origin::New);
        context.weigh_against_own(draft, &mut offer, own);
        all.push(offer);
    }
    let chosen = solve(&all, context.pass.targets, &context.job.wanted).into_iter().filter(|at| *at >= first);
    Ok(chosen.map(|at| (new[at - first].0, new[at - first].1.clone(), all[at].clone())).collect())
}

fn explain_absence(context: PlacementContext<'_>, target: usize, delivery: &mut Delivery) {
    let (job, kind) = (context.job, context.job.document.kind());
    let own = context.index.slots_for(kind).filter(|(_, slot)| slot.target == target && slot.data.role <= Role::Own);
    if let Some(what) = own.clone().find_map(|(_, slot)| slot.in_the_way.clone()) {
        return Obstacle::InTheWay(what).report(delivery, ProblemKind::Unsupported, None);
    }
    let wants: Vec<_> = own
        .filter(|(_, slot)| job.may_be_skill || slot.kind == kind)
        .filter_map(|(slot, _)| context.want(slot))
        .collect();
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
        && context.index.blocks[0].loads[target] > 0
        && !context.pass.user_files.is_personal()
    {
        delivery.reason = "it has neither scoped rules nor skills";
        let problem = Problem::new(ProblemKind::Unsupported, "there is no place for a rule that is not always on");
        return delivery
            .report(problem.hint("`critical: true` makes a rule with globs always on where it cannot be scoped"));
    }
    if let Some(source) = context.in_place() {
        let mut slots = context
            .index
            .slots_for(kind)
            .filter(|(_, slot)| slot.target == target && slot.sees(&source.path).is_some());
        let cure = match slots.find_map(|(_, slot)| context.skip(&source, slot)) {
            Some(Skip::InvalidYaml) => Some("put the values of its frontmatter in quotes".to_owned()),
            Some(Skip::LongDescription) => Some("shorten its description".to_owned()),
            Some(Skip::Lacks(key)) => Some(format!("add `{key}` to its frontmatter")),
            _ => None,
        };
        if let Some(cure) = cure {
            delivery.reason = "the source file lies in the only place where it looks";
            return delivery.report(Problem::new(ProblemKind::Unsupported, "the client skips the file").hint(cure));
        }
    }
    let has_place = !wants.is_empty() || (job.may_be_in_block && context.index.blocks[0].loads[target] > 0);
    if let Some(client) = context.unserved_owner().filter(|_| has_place) {
        delivery.reason = "a client of `share_from` would load the copy too";
        let problem =
            Problem::new(ProblemKind::Unsupported, format!("not delivered, since {client} would get it twice"));
        return delivery.report(problem.hint(format!("add `{client}` to `clients`, and import the file")));
    }
    let obstacle = format!("there is no place for this {} at this scope", job.id.kind.noun());
    context.pass.explain_absence(delivery, has_place && context.pass.user_files.is_personal(), &obstacle);
}
