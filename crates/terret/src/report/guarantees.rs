//! How firmly each client is held to the restrictions, and when it is not.

use std::collections::BTreeMap;

use terret_model::{Code, Delivery, Diagnostic, Guarantee};

use crate::project::Project;

/// What follows a surface's line, if it has restrictions: `; restrictions: 2 enforced, 1 guarded`.
pub fn summary(deliveries: &[Delivery], surface: &str) -> String {
    let mut counts: BTreeMap<Guarantee, usize> = BTreeMap::new();
    for guarantee in
        deliveries.iter().filter(|delivery| delivery.surface == surface).filter_map(|delivery| delivery.guarantee)
    {
        *counts.entry(guarantee).or_default() += 1;
    }
    let part = |(guarantee, number): (Guarantee, usize)| match guarantee {
        Guarantee::None => format!("{number} not held"),
        held => format!("{number} {held}"),
    };
    let parts: Vec<String> = counts.into_iter().map(part).collect();
    if parts.is_empty() { String::new() } else { format!("; restrictions: {}", parts.join(", ")) }
}

/// A note for each client that does not always load the hooks or rules that it was given.
pub fn conditions(project: &Project) -> Vec<Diagnostic> {
    let mut notes = Vec::new();
    for surfaces in project.targets.chunk_by(|a, b| a.client.id == b.client.id) {
        let client = &surfaces[0].client;
        let own = || project.plan.deliveries.iter().filter(|delivery| delivery.client == client.id);
        let hooks = client.hooks.iter().flat_map(|section| &section.conditions);
        let all = hooks.chain(client.permissions.iter().flat_map(|section| &section.conditions));
        let all = all.chain(client.ignore.iter().flat_map(|section| &section.conditions));
        let mut met: Vec<&str> =
            all.filter(|it| own().any(|delivery| delivery.notes.contains(it))).map(String::as_str).collect();
        met.dedup();
        notes.extend(
            (!met.is_empty()).then(|| Diagnostic::note(Code::Condition, format!("{}: {}", client.id, met.join("; ")))),
        );
    }
    notes
}
