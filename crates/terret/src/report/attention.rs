//! Problems and conditions, grouped by cause.

use std::collections::{BTreeMap, BTreeSet};

use terret_model::{Code, Delivery, Diagnostic, Kind, Problem, ProblemKind, State};

use crate::outcome::Outcome;
use crate::project::Project;

/// Up to this many items, or ids to accept, are named.
const NAMED: usize = 3;

/// The items that one cause affects in one client.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Affected<'a> {
    items: BTreeSet<(Kind, &'a str)>,
    surfaces: BTreeSet<&'a str>,
}

impl<'a> Affected<'a> {
    fn add(&mut self, delivery: &'a Delivery) {
        self.items.insert((delivery.kind, &delivery.name));
        self.surfaces.insert(&delivery.surface);
    }

    /// The client, or the one surface of it that is affected.
    fn who(&self, client: &'a str, project: &Project) -> &'a str {
        let all = project.targets.iter().filter(|target| target.client.id == client).count();
        self.surfaces.first().filter(|_| self.surfaces.len() == 1 && all > 1).unwrap_or(&client)
    }

    fn what(&self) -> String {
        if self.items.len() <= NAMED {
            return self.items.iter().map(|(kind, name)| format!("{kind}/{name}")).collect::<Vec<_>>().join(", ");
        }
        crate::views::count_kinds(self.items.iter().map(|item| item.0))
    }

    /// The narrowest `[accept]` pattern that covers the items.
    fn pattern(&self) -> String {
        match (self.items.first(), self.items.last()) {
            (Some(first), Some(last)) if first == last => format!("{}/{}", first.0, first.1),
            (Some(first), Some(last)) if first.0 == last.0 => format!("{}/*", first.0),
            _ => "*".to_owned(),
        }
    }
}

/// Adds the warnings of the source and the plan, one for each cause of problems that is not accepted, and a note for
/// each thing that a client waits for. Returns whether there was such a problem.
pub fn attention(project: &Project, outcome: &mut Outcome) -> bool {
    outcome.diagnostics.extend(project.source.warnings.iter().chain(&project.plan.warnings).cloned());
    let mut causes: BTreeMap<(ProblemKind, &str, Option<&str>), BTreeMap<&str, Affected<'_>>> = BTreeMap::new();
    let mut waiting: BTreeMap<(&str, &str, &str), Affected<'_>> = BTreeMap::new();
    for delivery in &project.plan.deliveries {
        for Problem { kind, message, hint, .. } in delivery.problems.iter().filter(|problem| !problem.accepted) {
            causes
                .entry((*kind, message, hint.as_deref()))
                .or_default()
                .entry(&delivery.client)
                .or_default()
                .add(delivery);
        }
        let reason = match (&delivery.awaits, delivery.state) {
            (Some(awaits), State::Inactive) => ("inactive", awaits.cure.as_str()),
            (_, State::Withheld) if delivery.reason == crate::packs::AWAITS_CONSENT => continue,
            (_, State::Withheld) if delivery.problems.is_empty() => ("withheld", delivery.reason),
            _ => continue,
        };
        waiting.entry((&delivery.client, reason.0, reason.1)).or_default().add(delivery);
    }
    for ((kind, message, hint), clients) in &causes {
        let mut alike: BTreeMap<_, (&Affected<'_>, Vec<&str>)> = BTreeMap::new();
        for (client, affected) in clients {
            alike.entry(&affected.items).or_insert((affected, Vec::new())).1.push(affected.who(client, project));
        }
        for (affected, who) in alike.into_values() {
            let id = |client: &&str| format!("\"{kind}:{client}:{}\"", affected.pattern());
            let mut ids = who.iter().take(NAMED).map(id).collect::<Vec<_>>().join(", ");
            ids.push_str(if who.len() > NAMED { " and so on" } else { "" });
            let hint = hint.map_or(format!("accept {ids}"), |hint| format!("{hint}; or accept {ids}"));
            let mut warning =
                Diagnostic::warning(kind.code(), format!("{}: {}: {message}", who.join(", "), affected.what()))
                    .hint(hint);
            let only = affected.items.first().filter(|_| affected.items.len() == 1);
            let mut metas = project.source.personal.metas().chain(project.source.shared.metas());
            if let Some(meta) =
                only.and_then(|(kind, name)| metas.find(|meta| meta.id.kind == *kind && meta.id.name == *name))
            {
                warning = warning.at(&meta.path, meta.line);
            }
            outcome.diagnostics.push(warning);
        }
    }
    for ((client, state, reason), affected) in &waiting {
        let (who, what) = (affected.who(client, project), affected.what());
        let how = if *state == "inactive" { "inactive until you" } else { "withheld:" };
        let code = if *state == "inactive" { Code::Inactive } else { Code::Withheld };
        outcome.diagnostics.push(Diagnostic::note(code, format!("{who}: {what}: {how} {reason}")));
    }
    outcome.diagnostics.extend(super::guarantees::conditions(project));
    !causes.is_empty()
}
