//! Holds a plan against what `load` and `doctor` find in the files that it led to.

use terret_apply::Ledger;
use terret_clients::{Registry, Surface};
use terret_insight::doctor::{Input, Machine, examine};
use terret_load::restrictions::Restriction;
use terret_load::{Loaded, Reader, When, scan};
use terret_model::{Code, Delivery, Guarantee, Kind, Ownership, RelPath, SOURCE_DIR, Severity};
use terret_plan::Plan;
use terret_source::Items;
use terret_tree::Tree;

/// What doctor says of a layout that several clients share. The plan reports those itself.
const ABOUT_SHARING: [Code; 3] = [Code::Duplicate, Code::NotDelivered, Code::DivergedCopies];

/// Each way in which they disagree. `tree` has the plan staged, and the text of each item holds `mark-NAME.`.
pub fn disagreements(
    tree: &Tree,
    registry: &Registry,
    surfaces: &[Surface],
    plan: &Plan,
    items: &Items,
) -> Vec<String> {
    let (mut bare, mut faults) = (tree.clone(), Vec::new());
    bare.stage_removal(&RelPath::of(SOURCE_DIR)).unwrap();
    let [with_source, without] = [tree, &bare].map(|tree| scan(&Reader::new(tree), registry, surfaces));
    for (mut loaded, without) in with_source.into_iter().zip(without) {
        for delivery in plan.deliveries.iter().filter(|it| it.surface == loaded.surface.id && it.arrives()) {
            if !is_found(delivery, &loaded) {
                faults.push(format!("not found as planned: {delivery:?}"));
            }
        }
        // What terret's runner does needs the source, and nothing else does.
        loaded.hooks.retain(|hook| !hook.is_behind_runner);
        loaded.restrictions.retain(|found| found.guarantee != Guarantee::Guarded);
        loaded.texts.retain(|text| !text.path.is_within(SOURCE_DIR));
        loaded.added_at_start.clear();
        for (text, other) in loaded.texts.iter_mut().zip(&without.texts) {
            if other.needs_start
                || (other.when == When::OnDemand && matches!(text.when, When::Globs(_) | When::Below(_)))
            {
                (text.when, text.needs_start) = (other.when.clone(), other.needs_start);
            }
        }
        if loaded != without {
            faults.push(format!("{} loads something else without the source", loaded.surface.id));
        }
    }

    let ledger = Ledger::read(tree).unwrap();
    let machine = &Machine { has_program: &|_| true, is_set: &|_| true, clients: &[], is_windows: false };
    let is_shared = surfaces.len() > 1;
    for (tree, source) in [(tree, Some((items, &ledger as &dyn Ownership))), (&bare, None)] {
        for finding in examine(&Input { tree, registry, surfaces, bystanders: &[], source, machine }) {
            let found = finding.diagnostic;
            let path = RelPath::of(found.file.as_deref().unwrap_or_default());
            let is_generated = ledger.owns_file(&path) || ledger.created(&path);
            let is_fault = found.severity != Severity::Note && !(is_shared && ABOUT_SHARING.contains(&found.code));
            if is_generated && is_fault {
                faults.push(format!("doctor, for {:?}: {found}", finding.clients));
            }
        }
    }
    faults
}

fn is_found(delivery: &Delivery, loaded: &Loaded) -> bool {
    let (name, paths) = (&delivery.name, &delivery.paths);
    let restrictions = loaded.restrictions.iter().filter(|found| paths.contains(&found.path));
    let mut restrictions =
        restrictions.filter(|found| delivery.guarantee.is_none_or(|planned| found.guarantee <= planned));
    match delivery.kind {
        Kind::Instructions | Kind::Rule | Kind::Skill | Kind::Agent | Kind::Command => has_text(delivery, loaded),
        // These are pasted into a settings page.
        Kind::Mcp if paths.is_empty() => delivery.awaits.is_some(),
        Kind::Mcp => loaded.servers.iter().any(|it| it.name == *name && paths.contains(&it.path) && !it.is_shadowed),
        Kind::Hook => loaded.hooks.iter().filter(|it| it.name == *name && paths.contains(&it.path)).count() == 1,
        Kind::Permission => restrictions.any(|found| {
            matches!(&found.restriction, Restriction::Rule(decision, rule) if format!("{}/{rule}", decision.as_str()) == *name)
        }),
        Kind::Ignore => restrictions.any(|found| {
            let (Restriction::Ignore(text) | Restriction::Rule(_, text)) = &found.restriction;
            text.contains("mark-ignored")
        }),
        // No session of a client loads these.
        Kind::Setting | Kind::Review | Kind::Environment => true,
    }
}

/// As often as planned, and as early.
fn has_text(delivery: &Delivery, loaded: &Loaded) -> bool {
    // The planner writes the index of nested files itself, so that has no marker.
    let mark =
        if delivery.name == "folder-instructions" { "`web/`".into() } else { format!("mark-{}.", delivery.name) };
    let (mut always, mut listed, mut later) = (0, 0, 0);
    for text in &loaded.texts {
        // A skill that stands in for a rule or subagent is hidden from other clients by being manual.
        if text.when == When::Manual
            && text.item.kind == Kind::Skill
            && matches!(delivery.kind, Kind::Rule | Kind::Agent)
        {
            continue;
        }
        always += text.always.matches(&mark).count();
        later += text.on_demand.matches(&mark).count();
        listed += usize::from(text.on_demand.contains(&mark) && !text.always.is_empty());
    }
    always + later > 0 && (always + listed, later) == (delivery.load.always.len(), delivery.load.on_demand.len())
}
