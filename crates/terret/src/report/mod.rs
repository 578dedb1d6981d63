//! The parts of a report that several commands share: a line per client, the changes, and what needs attention.

mod attention;
mod github;
mod guarantees;
mod imported;

use terret_apply::{Action, Change};
use terret_model::text::count;
use terret_model::{Delivery, Kind};

pub use self::attention::attention;
pub use self::github::annotate;
pub use self::imported::imported;
use crate::outcome::Outcome;
use crate::project::Project;
use crate::style::{FAINT, GOOD, STRONG, paint};

/// More changes than this are counted once they are made, not listed.
const LISTED: usize = 12;

/// A line for each client with what it gets, and the `deliveries` field.
pub fn clients(project: &Project, outcome: &mut Outcome) {
    let mut lines: Vec<(&str, &str, String)> = Vec::new();
    for target in &project.targets {
        let got = |delivery: &&Delivery| delivery.surface == target.id && delivery.arrives();
        let deliveries: Vec<&Delivery> = project.plan.deliveries.iter().filter(got).collect();
        lines.push((
            &target.client.id,
            &target.id,
            summary(&deliveries) + &guarantees::summary(&project.plan.deliveries, &target.id),
        ));
    }
    // The surfaces of one client share a line when they get the same.
    let mut shown: Vec<(&str, &str)> = Vec::new();
    for surfaces in lines.chunk_by(|a, b| a.0 == b.0) {
        if surfaces.len() > 1 && surfaces.iter().all(|surface| surface.2 == surfaces[0].2) {
            shown.push((surfaces[0].0, &surfaces[0].2));
        } else {
            shown.extend(surfaces.iter().map(|(_, surface, summary)| (*surface, summary.as_str())));
        }
    }
    let width = shown.iter().map(|(id, _)| id.len()).max().unwrap_or(0);
    for (id, summary) in shown {
        outcome.say(format!("{}  {summary}", paint(STRONG, format!("{id:width$}"))));
    }
    if project.json {
        outcome.set("deliveries", &project.plan.deliveries);
    }
}

pub fn summary(deliveries: &[&Delivery]) -> String {
    let part = |kind: Kind| {
        let number = deliveries.iter().filter(|delivery| delivery.kind == kind).count();
        (number > 0).then(|| match (kind, number) {
            (Kind::Instructions, 1) => "instructions".to_owned(),
            (Kind::Mcp, _) => count(number, "server"),
            _ => count(number, kind.noun()),
        })
    };
    let parts: Vec<String> = Kind::ALL.into_iter().filter_map(part).collect();
    if parts.is_empty() { paint(FAINT, "nothing yet") } else { parts.join(", ") }
}

/// The changes that were made, or that would be, and the `changes` field.
pub fn changes(changes: &[Change], made: bool, outcome: &mut Outcome) {
    outcome.set("changes", changes);
    if changes.is_empty() {
        return outcome.say(paint(GOOD, "Nothing to change."));
    }
    let words = [
        (Action::Create, "create", "created"),
        (Action::Update, "update", "updated"),
        (Action::Delete, "delete", "deleted"),
    ];
    let word = |action: Action| {
        words.iter().find(|word| word.0 == action).map_or("", |word| if made { word.2 } else { word.1 })
    };
    for change in changes.iter().filter(|_| !made || changes.len() <= LISTED) {
        outcome.say(format!("  {} {}", paint(FAINT, word(change.action)), change.path));
    }
    let total = |(action, ..): &(Action, &str, &str)| {
        let number = changes.iter().filter(|change| change.action == *action).count();
        (number > 0).then(|| format!("{} {}", word(*action), count(number, "file")))
    };
    let totals = words.iter().filter_map(total).collect::<Vec<_>>().join(", ");
    outcome.say(if made {
        paint(GOOD, format!("{}{}.", totals[..1].to_uppercase(), &totals[1..]))
    } else {
        format!("Would {totals}.")
    });
}
