//! What changes in this project for a person who moves from one surface to another.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use terret_clients::Surface;
use terret_insight::cost::SurfaceCost;
use terret_model::text::{some_of, thousands};
use terret_model::{Delivery, Form, ItemId, Kind, State};
use terret_project::{Inspection, ShownDelivery};

use crate::layout::{FEW, Page, label};
use crate::style::{BAD, FAINT, GOOD, STRONG, WARN, paint};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Change {
    Lost,
    Worse,
    Better,
    Gained,
}

#[derive(Serialize)]
pub struct Difference {
    #[serde(flatten)]
    item: ItemId,
    change: Change,
    /// Worded without the item's name, so that equal causes group.
    cause: String,
    from: Option<ShownDelivery>,
    to: Option<ShownDelivery>,
}

pub fn differences(inspection: &Inspection, from: &Surface, to: &Surface) -> Vec<Difference> {
    let mut pairs = BTreeMap::<ItemId, [Option<&Delivery>; 2]>::new();
    for delivery in &inspection.loaded.deliveries {
        if let Some(side) = [from, to].iter().position(|target| target.id == delivery.surface) {
            pairs.entry(delivery.item()).or_default()[side] = Some(delivery);
        }
    }
    let mut found = Vec::new();
    for (item, [before, after]) in pairs {
        let absence = |delivery: Option<&Delivery>, target: &Surface| match delivery.and_then(|it| it.problems.first())
        {
            Some(problem) => problem.message.clone(),
            None if delivery.is_some_and(|it| it.state == State::Withheld) => format!("withheld from {}", target.id),
            None if inspection.managed.is_some() => format!("not meant for {}", target.id),
            None => format!("in no file that {} reads", target.id),
        };
        let changes = match (before.filter(|it| it.arrives()), after.filter(|it| it.arrives())) {
            (Some(_), None) => vec![(Change::Lost, absence(after, to))],
            (None, Some(_)) => vec![(Change::Gained, absence(before, from))],
            (Some(before), Some(after)) => {
                let (old, new) = (drawbacks(before), drawbacks(after));
                let worse = new.difference(&old).map(|cause| (Change::Worse, cause.clone()));
                worse.chain(old.difference(&new).map(|cause| (Change::Better, cause.clone()))).collect()
            }
            (None, None) => Vec::new(),
        };
        for (change, cause) in changes {
            let [from, to] = [before, after].map(|side| side.map(|it| ShownDelivery::new(&inspection.tree, it)));
            found.push(Difference { item: item.clone(), change, cause, from, to });
        }
    }
    found.sort_by(|a, b| (a.change, &a.cause).cmp(&(b.change, &b.cause)));
    found
}

/// How a delivery falls short of the source.
fn drawbacks(delivery: &Delivery) -> BTreeSet<String> {
    let mut causes: BTreeSet<_> = delivery.problems.iter().map(|it| format!("{}: {}", it.kind, it.message)).collect();
    causes.extend((delivery.form == Form::Fallback).then(|| format!("fallback: {}", delivery.reason)));
    causes.extend(delivery.awaits.as_ref().map(|awaits| format!("inactive: {}", awaits.cure)));
    let weak = delivery.guarantee.filter(|guarantee| *guarantee != terret_model::Guarantee::Enforced);
    causes.extend(weak.map(|guarantee| format!("its guarantee is `{guarantee}`, not `enforced`")));
    causes
}

pub fn page(
    inspection: &Inspection,
    sides: [&Surface; 2],
    found: &[Difference],
    cost: &[SurfaceCost],
    all: bool,
    columns: usize,
) -> Page {
    let mut page = Page::new(columns);
    page.line(paint(STRONG, format!("From {} to {}", sides[0].name, sides[1].name)));
    page.gap();
    let mut rows = vec![vec![String::new(), paint(FAINT, &sides[0].id), paint(FAINT, &sides[1].id)]];
    let mut row = |label: String, [before, after]: [usize; 2], more_is_good: bool| {
        let sign = if after > before { '+' } else { '-' };
        let style = if (after > before) == more_is_good { GOOD } else { WARN };
        let change = if after == before {
            String::new()
        } else {
            paint(style, format!("{sign}{}", thousands(after.abs_diff(before))))
        };
        rows.extend((before + after > 0).then(|| vec![label, thousands(before), thousands(after), change]));
    };
    for kind in Kind::ALL {
        let of = |it: &&Delivery, target: &Surface| it.kind == kind && it.surface == target.id && it.arrives();
        let counts = sides.map(|target| inspection.loaded.deliveries.iter().filter(|it| of(it, target)).count());
        row(format!("{}s", kind.noun()), counts, true);
    }
    let always = |target: &Surface| cost.iter().find(|it| it.surface == target.id).map(|it| it.tokens.always);
    row("tokens in every request, estimated".into(), sides.map(|target| always(target).unwrap_or_default()), false);
    page.table("<>>>", &rows);
    for section in found.chunk_by(|a, b| a.change == b.change) {
        page.gap();
        page.line(match section[0].change {
            Change::Lost => paint(BAD, "You lose"),
            Change::Worse => paint(WARN, "Works less well"),
            Change::Better => paint(GOOD, "No longer so"),
            Change::Gained => paint(GOOD, "You gain"),
        });
        for same in section.chunk_by(|a, b| a.cause == b.cause) {
            let names = same.iter().map(|difference| label(&inspection.tree, &difference.item, columns - 4));
            page.wrap("  ", &some_of(names, if all { usize::MAX } else { FEW }));
            page.wrap("    ", &paint(FAINT, &same[0].cause));
        }
    }
    if found.is_empty() {
        page.gap();
        page.line("Every item works the same way in both.");
    }
    page
}
