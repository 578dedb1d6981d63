//! Picks, from the ways to write one item, the set that serves the surfaces best.

use std::collections::HashMap;

use terret_clients::{SameName, Surface};
use terret_load::slot::{Fate, after_namesake};
use terret_model::{Awaits, Form, Kind, Load, Problem, ProblemKind, RelPath};

use crate::cost::Cost;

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
    pub listing: (Kind, String),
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
    /// The index of the slot, if it is a document that is read through one.
    pub slot: Option<usize>,
}

impl Reading {
    pub fn new(target: usize, listing: (Kind, String), form: Form, reason: &'static str) -> Self {
        let (rank, harm, shortfall, problems, notes, awaits, load, slot) = Default::default();
        let same_name = SameName::All;
        Self { target, listing, rank, same_name, form, reason, harm, shortfall, problems, notes, awaits, load, slot }
    }

    /// Works out the costs from the form and the problems.
    pub fn weigh(&mut self) {
        self.shortfall.fallbacks += u32::from(self.form == Form::Fallback);
        for problem in &self.problems {
            match problem.kind {
                ProblemKind::Widened => self.harm.widened += 1,
                ProblemKind::Duplicate => self.harm.extra += 1,
                ProblemKind::Leak => {
                    self.harm.extra += 1;
                    self.harm.leaked_fields += 1;
                }
                // A server that does not work is worse than one that is listed twice.
                ProblemKind::Lost if self.listing.0 == Kind::Mcp => self.shortfall.widened += 1,
                ProblemKind::Lost => self.shortfall.lost_fields += 1,
                ProblemKind::Unsupported | ProblemKind::OverCap => {}
            }
        }
    }

    /// What becomes of it beside the other readings of its surface.
    pub fn fate<'a>(&self, mut all: impl Iterator<Item = &'a Self>) -> Fate {
        let has_namesake = all.any(|other| other.rank < self.rank && other.listing == self.listing);
        if has_namesake { after_namesake(self.same_name) } else { Fate::Loaded }
    }
}

/// The cost to one surface of all that it reads.
fn judge(wanted: bool, readings: &[&Reading]) -> Cost {
    let (mut loaded, mut harm, mut best, mut risk) = (0, Cost::default(), None::<Cost>, Cost::default());
    for reading in readings {
        match reading.fate(readings.iter().copied()) {
            Fate::Shadowed => continue,
            Fate::Perhaps => risk = risk.max(reading.shortfall),
            Fate::Loaded => {
                loaded += 1;
                best = Some(best.unwrap_or(reading.shortfall).min(reading.shortfall));
            }
        }
        harm = harm.max(reading.harm);
    }
    match best {
        _ if !wanted => Cost { extra: loaded, ..Cost::default() },
        None => Cost { unreached: 1, ..Cost::default() },
        Some(best) => Cost { extra: loaded - 1, ..Cost::default() } + harm + best.max(risk),
    }
}

/// The offers for one path. A layout takes one of its `choices`, where `None` writes nothing.
struct Group {
    choices: Vec<Option<usize>>,
}

/// The surfaces of one client, the shared groups that they read, and the groups that only they read.
#[derive(Default)]
struct ClientGroups {
    targets: Vec<usize>,
    shared: Vec<usize>,
    private: Vec<Group>,
    best: HashMap<Vec<usize>, (Cost, Vec<usize>)>,
}

struct Search<'a> {
    offers: &'a [Offer],
    wanted: &'a [bool],
    shared: Vec<Group>,
    clients: Vec<ClientGroups>,
}

/// The indexes of the offers to take, sorted. `wanted` says for each of `targets` whether the item is for it.
pub(crate) fn solve(offers: &[Offer], targets: &[Surface], wanted: &[bool]) -> Vec<usize> {
    let mut search = Search::new(offers, targets, wanted);
    let sizes: Vec<usize> = search.shared.iter().map(|group| group.choices.len()).collect();
    let few = sizes.iter().try_fold(1_usize, |all, size| all.checked_mul(*size)).is_some_and(|all| all <= EXHAUSTIVE);
    let layout = if few { least(&sizes, |layout| search.cost(layout)).1 } else { search.descend(&sizes) };
    let mut taken: Vec<usize> = picked(&search.shared, &layout).collect();
    for client in 0..search.clients.len() {
        taken.extend(&search.serve(client, &layout).1);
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
    fn new(offers: &'a [Offer], targets: &[Surface], wanted: &'a [bool]) -> Self {
        let first_of = |target: &Surface| targets.iter().position(|other| other.client.id == target.client.id);
        let client_of: Vec<usize> = targets.iter().filter_map(first_of).collect();
        let mut clients: Vec<ClientGroups> = targets.iter().map(|_| ClientGroups::default()).collect();
        client_of.iter().enumerate().for_each(|(target, client)| clients[*client].targets.push(target));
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
                members.iter().flat_map(|at| &offers[*at].readings).map(|reading| client_of[reading.target]).collect();
            readers.sort_unstable();
            readers.dedup();
            if let [only] = readers[..] {
                clients[only].private.push(Group { choices });
            } else {
                readers.iter().for_each(|client| clients[*client].shared.push(shared.len()));
                shared.push(Group { choices });
            }
        }
        clients.retain(|client| !client.targets.is_empty());
        Self { offers, wanted, shared, clients }
    }

    fn cost(&mut self, layout: &[usize]) -> Cost {
        let files: Cost = picked(&self.shared, layout).map(|offer| self.offers[offer].cost).sum();
        files + (0..self.clients.len()).map(|client| self.serve(client, layout).0).sum::<Cost>()
    }

    /// The best that a client's private places can make of this layout of the shared ones.
    fn serve(&mut self, client: usize, layout: &[usize]) -> &(Cost, Vec<usize>) {
        let (offers, wanted, groups) = (self.offers, self.wanted, &self.shared);
        let ClientGroups { targets, shared, private, best } = &mut self.clients[client];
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
