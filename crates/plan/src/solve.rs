//! Picks, from the ways to write one item, the set that serves the surfaces best.

use std::collections::HashMap;

use terret_clients::{SameName, Target};
use terret_model::{Awaits, Form, Load, Problem, ProblemKind, RelPath};

/// Eight counts in one number, so that any amount of a lesser evil is better than one of a greater.
pub(crate) type Cost = u128;
pub(crate) const UNREACHED: Cost = 1 << 112;
pub(crate) const WIDENED: Cost = 1 << 96;
/// Only a skill that stands in for a kind which the surface has itself. No number of duplicates is as bad.
pub(crate) const DEMOTED: Cost = 1 << 88;
/// A duplicate or a leak.
pub(crate) const EXTRA: Cost = 1 << 80;
pub(crate) const FALLBACK: Cost = 1 << 64;
pub(crate) const LOST: Cost = 1 << 48;
pub(crate) const BORROWED: Cost = 1 << 32;
pub(crate) const FILE: Cost = 1 << 16;
/// A place of one vendor's, where a common one would do.
pub(crate) const PRIVATE: Cost = 1;

/// Up to this many layouts of the shared places are all tried; beyond it the search goes downhill.
const EXHAUSTIVE: usize = 2048;

/// One thing that could be written, or that is there already.
#[derive(Debug, Clone)]
pub(crate) struct Offer {
    /// Offers with one path exclude each other.
    pub path: RelPath,
    pub origin: Origin,
    pub cost: Cost,
    pub readings: Vec<Reading>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// To be written, if it is chosen.
    New,
    /// The source itself, or what the tracked pass wrote.
    Fixed,
    /// The team's version of an item that the personal layer replaces.
    Replaced,
    /// The user's own copy.
    Foreign,
}

/// What one surface makes of an offer.
#[derive(Debug, Clone)]
pub(crate) struct Reading {
    pub target: usize,
    /// The name that it is listed under, and the list: two readings can only be merged if both are equal.
    pub listing: (terret_model::Kind, String),
    /// The slot's place in the surface's order of precedence.
    pub rank: usize,
    pub same_name: SameName,
    pub form: Form,
    pub reason: &'static str,
    /// What counts even if a better copy is loaded too.
    pub harm: Cost,
    /// What a better copy makes up for.
    pub shortfall: Cost,
    pub problems: Vec<Problem>,
    pub notes: Vec<String>,
    pub awaits: Option<Awaits>,
    pub load: Load,
    /// The slot among the item's seats, if it is read through one.
    pub seat: Option<usize>,
}

impl Reading {
    pub fn new(target: usize, listing: (terret_model::Kind, String), form: Form, reason: &'static str) -> Self {
        let (problems, notes, awaits, load, seat) = Default::default();
        let same_name = SameName::All;
        Self {
            target,
            listing,
            rank: 0,
            same_name,
            form,
            reason,
            harm: 0,
            shortfall: 0,
            problems,
            notes,
            awaits,
            load,
            seat,
        }
    }

    /// Works out the costs from the form and the problems. `lost` is the weight of a lost field.
    pub fn weigh(&mut self, lost: Cost) {
        self.shortfall += if self.form == Form::Fallback { FALLBACK } else { 0 };
        for problem in &self.problems {
            match problem.kind {
                ProblemKind::Widened => self.harm += WIDENED,
                ProblemKind::Duplicate => self.harm += EXTRA,
                // A field that leaks is acted on, as another vendor's model name is, so it outweighs one duplicate.
                ProblemKind::Leak => self.harm += EXTRA + EXTRA / 16,
                ProblemKind::Lost => self.shortfall += lost,
                ProblemKind::Unsupported | ProblemKind::OverCap => {}
            }
        }
    }
}

/// What becomes of a reading beside the others of its surface.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Fate {
    Loaded,
    /// It may be the one that is loaded in place of an equal name.
    Perhaps,
    Shadowed,
}

pub(crate) fn fate<'a>(reading: &Reading, all: impl Iterator<Item = &'a Reading>) -> Fate {
    let mut earlier = all.filter(|other| other.rank < reading.rank && other.listing == reading.listing);
    match reading.same_name {
        SameName::First if earlier.next().is_some() => Fate::Shadowed,
        SameName::Any if earlier.next().is_some() => Fate::Perhaps,
        _ => Fate::Loaded,
    }
}

fn judge(wanted: bool, readings: &[&Reading]) -> Cost {
    let (mut loaded, mut harm, mut best, mut risk) = (0, 0, Cost::MAX, 0);
    for reading in readings {
        match fate(reading, readings.iter().copied()) {
            Fate::Shadowed => continue,
            Fate::Perhaps => risk = risk.max(reading.shortfall),
            Fate::Loaded => (loaded, best) = (loaded + 1, best.min(reading.shortfall)),
        }
        harm = harm.max(reading.harm);
    }
    match (wanted, loaded) {
        (false, _) => loaded * EXTRA,
        (true, 0) => UNREACHED,
        (true, _) => (loaded - 1) * EXTRA + harm + best.max(risk),
    }
}

/// The offers for one path. A layout takes one of its `choices`, where `None` writes nothing.
struct Group {
    choices: Vec<Option<usize>>,
}

/// The surfaces of one client, the shared groups that they read, and the groups that only they read.
#[derive(Default)]
struct Party {
    targets: Vec<usize>,
    shared: Vec<usize>,
    private: Vec<Group>,
    best: HashMap<Vec<usize>, (Cost, Vec<usize>)>,
}

struct Search<'a> {
    offers: &'a [Offer],
    wanted: &'a [bool],
    shared: Vec<Group>,
    parties: Vec<Party>,
}

/// The indexes of the offers to take, sorted. `wanted` says for each of `targets` whether the item is for it.
pub(crate) fn solve(offers: &[Offer], targets: &[Target], wanted: &[bool]) -> Vec<usize> {
    let mut search = Search::new(offers, targets, wanted);
    let sizes: Vec<usize> = search.shared.iter().map(|group| group.choices.len()).collect();
    let few = sizes.iter().try_fold(1_usize, |all, size| all.checked_mul(*size)).is_some_and(|all| all <= EXHAUSTIVE);
    let layout = if few { least(&sizes, |layout| search.cost(layout)).1 } else { search.descend(&sizes) };
    let mut taken: Vec<usize> = picked(&search.shared, &layout).collect();
    for party in 0..search.parties.len() {
        taken.extend(&search.serve(party, &layout).1);
    }
    taken.sort_unstable();
    taken
}

fn picked<'a>(groups: &'a [Group], layout: &'a [usize]) -> impl Iterator<Item = usize> + 'a {
    groups.iter().zip(layout).filter_map(|(group, choice)| group.choices[*choice])
}

/// The first of the cheapest among all layouts of groups with these sizes.
fn least(sizes: &[usize], mut cost: impl FnMut(&[usize]) -> Cost) -> (Cost, Vec<usize>) {
    let mut layout = vec![0; sizes.len()];
    let mut best = (cost(&layout), layout.clone());
    while let Some(digit) = (0..sizes.len()).find(|digit| layout[*digit] + 1 < sizes[*digit]) {
        layout[..digit].fill(0);
        layout[digit] += 1;
        let found = cost(&layout);
        if found < best.0 {
            best = (found, layout.clone());
        }
    }
    best
}

impl<'a> Search<'a> {
    fn new(offers: &'a [Offer], targets: &[Target], wanted: &'a [bool]) -> Self {
        let first_of = |target: &Target| targets.iter().position(|other| other.client.id == target.client.id);
        let party_of: Vec<usize> = targets.iter().filter_map(first_of).collect();
        let mut parties: Vec<Party> = targets.iter().map(|_| Party::default()).collect();
        party_of.iter().enumerate().for_each(|(target, party)| parties[*party].targets.push(target));
        let mut shared = Vec::new();
        for (first, offer) in offers.iter().enumerate() {
            if offers[..first].iter().any(|other| other.path == offer.path) {
                continue;
            }
            let members: Vec<usize> = (first..offers.len()).filter(|at| offers[*at].path == offer.path).collect();
            let choices = match members.iter().find(|at| offers[**at].origin != Origin::New) {
                Some(fixed) => vec![Some(*fixed)],
                None => [None].into_iter().chain(members.iter().copied().map(Some)).collect(),
            };
            let mut readers: Vec<usize> =
                members.iter().flat_map(|at| &offers[*at].readings).map(|reading| party_of[reading.target]).collect();
            readers.sort_unstable();
            readers.dedup();
            if let [only] = readers[..] {
                parties[only].private.push(Group { choices });
            } else {
                readers.iter().for_each(|party| parties[*party].shared.push(shared.len()));
                shared.push(Group { choices });
            }
        }
        parties.retain(|party| !party.targets.is_empty());
        Self { offers, wanted, shared, parties }
    }

    fn cost(&mut self, layout: &[usize]) -> Cost {
        let files: Cost = picked(&self.shared, layout).map(|offer| self.offers[offer].cost).sum();
        files + (0..self.parties.len()).map(|party| self.serve(party, layout).0).sum::<Cost>()
    }

    /// The best that a client's private places can make of this layout of the shared ones.
    fn serve(&mut self, party: usize, layout: &[usize]) -> &(Cost, Vec<usize>) {
        let (offers, wanted, groups) = (self.offers, self.wanted, &self.shared);
        let Party { targets, shared, private, best } = &mut self.parties[party];
        let seen: Vec<usize> = shared.iter().filter_map(|group| groups[*group].choices[layout[*group]]).collect();
        best.entry(seen).or_insert_with_key(|seen| {
            let sizes: Vec<usize> = private.iter().map(|group| group.choices.len()).collect();
            let (cost, own) = least(&sizes, |own| {
                let of = |target: &usize| {
                    let all = seen.iter().copied().chain(picked(private, own)).flat_map(|at| &offers[at].readings);
                    judge(wanted[*target], &all.filter(|reading| reading.target == *target).collect::<Vec<_>>())
                };
                targets.iter().map(of).chain(picked(private, own).map(|at| offers[at].cost)).sum()
            });
            (cost, picked(private, &own).collect())
        })
    }

    /// Changes one group at a time while that helps, and two at a time when it does not.
    fn descend(&mut self, sizes: &[usize]) -> Vec<usize> {
        let moves: Vec<(usize, usize)> =
            sizes.iter().enumerate().flat_map(|(group, size)| (0..*size).map(move |choice| (group, choice))).collect();
        let mut best = (self.cost(&vec![0; sizes.len()]), vec![0; sizes.len()]);
        loop {
            let start = best.clone();
            let singles = moves.iter().map(|one| [*one, *one]);
            let pairs = moves.iter().flat_map(|a| moves.iter().filter(|b| a.0 < b.0).map(|b| [*a, *b]));
            for (number, changes) in singles.chain(pairs).enumerate() {
                if number == moves.len() && best.0 < start.0 {
                    break;
                }
                let mut layout = start.1.clone();
                changes.iter().for_each(|(group, choice)| layout[*group] = *choice);
                let cost = self.cost(&layout);
                if cost < best.0 {
                    best = (cost, layout);
                }
            }
            if best.0 == start.0 {
                return best.1;
            }
        }
    }
}
