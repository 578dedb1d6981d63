//! From the offers that were taken to each surface's delivery.

use terret_clients::{SameName, Surface};
use terret_load::slot::Fate;
use terret_model::{Delivery, Form, Hint, ItemId, Problem, ProblemKind, RelPath, SKILL_FILE};
use terret_tree::Tree;

use crate::solve::{Offer, Origin, Reading};

pub(crate) const LEAK_HINT: &str =
    "no layout keeps it from there; if the client may have it, change `except` or `clients`";

/// How the surface at `index` gets the item: with the form `none` if it is wanted there and does not arrive, and
/// `None` if it is neither wanted nor seen.
pub(crate) fn delivery(
    tree: &Tree,
    item: &ItemId,
    taken: &[&Offer],
    targets: &[Surface],
    index: usize,
    wanted: bool,
) -> Option<Delivery> {
    let all = readings(taken, index);
    let fates =
        all.iter().map(|(offer, reading)| (*offer, *reading, reading.fate(all.iter().map(|(_, other)| *other))));
    let mut seen: Vec<_> = fates.filter(|(.., fate)| *fate != Fate::Shadowed).collect();
    seen.sort_by_key(|(offer, reading, fate)| {
        (offer.origin == Origin::Foreign, *fate != Fate::Loaded, reading.shortfall)
    });
    let mut delivery = Delivery::new(item, &targets[index].id, Form::None);
    if all.iter().all(|(offer, _)| offer.origin == Origin::Foreign) {
        return wanted.then_some(delivery);
    }
    let (first, best, _) = *seen.first()?;
    (delivery.form, delivery.reason) = (best.form, best.reason);
    (delivery.load.needs_start, delivery.load.stays_on_branch) = (best.load.needs_start, best.load.stays_on_branch);
    if let Some(awaits) = &best.awaits {
        delivery.wait_for(&awaits.condition, &awaits.cure);
    }
    for (offer, reading, fate) in &seen {
        if !delivery.paths.contains(&offer.path) {
            delivery.paths.push(offer.path.clone());
        }
        if *fate == Fate::Loaded {
            delivery.load.always.extend(reading.load.always.iter().cloned());
            delivery.load.on_demand.extend(reading.load.on_demand.iter().cloned());
            if delivery.load.globs.is_empty() {
                delivery.load.globs.clone_from(&reading.load.globs);
            }
        }
        let decides = std::ptr::eq(*reading, best) || *fate == Fate::Perhaps;
        let counts = |problem: &&Problem| wanted && (decides || problem.kind != ProblemKind::Lost);
        reading.problems.iter().filter(counts).for_each(|problem| delivery.report(problem.clone()));
    }
    best.notes.iter().for_each(|note| delivery.note(note));
    let loaded: Vec<_> = seen.iter().filter(|(.., fate)| *fate == Fate::Loaded).collect();
    let foreign = seen.iter().find(|(offer, ..)| offer.origin == Origin::Foreign);
    if !wanted {
        (delivery.form, delivery.reason) = (Form::Shared, "it reads a file that another client needs");
        let message = format!("not for this client, which reads {} all the same", place(tree, &first.path, item));
        delivery.report(Problem::new(ProblemKind::Leak, message).hint(LEAK_HINT));
    } else if let Some((offer, ..)) = foreign {
        let how = if loaded.len() > 1 { "is loaded as well" } else { "has the same name, and may be loaded instead" };
        let message = format!("your own copy in {} {how}", place(tree, &offer.path, item));
        delivery.report(Problem::new(ProblemKind::Duplicate, message).hint(Hint::command(
            "run ",
            "import",
            ", or delete that copy",
        )));
    } else if loaded.len() > 1 {
        let mut places: Vec<String> = loaded.iter().map(|(offer, ..)| place(tree, &offer.path, item)).collect();
        let unsure = loaded.iter().any(|(_, reading, _)| reading.same_name == SameName::Unknown);
        let is_linked = loaded.iter().all(|(offer, ..)| offer.path == first.path);
        let (found_in, hint) = if is_linked {
            (
                format!("{} and through a link to it", places[0]),
                "remove the link: terret gives each client its copy".into(),
            )
        } else {
            places.dedup();
            (places.join(" and "), why_needed(tree, &loaded, taken, targets, index, item))
        };
        let message = format!("found in {found_in}, and {}loaded from each", if unsure { "may be " } else { "" });
        let problem = Problem::new(ProblemKind::Duplicate, message).hint(hint);
        delivery.report(if is_linked { problem } else { problem.minor() });
    }
    if seen.iter().any(|(offer, ..)| offer.origin == Origin::Replaced) && wanted {
        if loaded.iter().all(|(offer, ..)| offer.origin == Origin::Replaced) {
            delivery.form = Form::None;
        }
        let problem = Problem::new(ProblemKind::Unsupported, "the team's version is loaded, since its file is tracked");
        delivery.report(problem.hint("give your version another name"));
    }
    Some(delivery)
}

pub(crate) fn readings<'a>(taken: &[&'a Offer], target: usize) -> Vec<(&'a Offer, &'a Reading)> {
    let all = taken.iter().flat_map(|offer| offer.readings.iter().map(move |reading| (*offer, reading)));
    all.filter(|(_, reading)| reading.target == target).collect()
}

/// Names, for each copy, a client that has no other.
fn why_needed(
    tree: &Tree,
    loaded: &[&(&Offer, &Reading, Fate)],
    taken: &[&Offer],
    targets: &[Surface],
    index: usize,
    item: &ItemId,
) -> String {
    let need = |(offer, ..): &&(&Offer, &Reading, Fate)| {
        let others = offer.readings.iter().filter(|reading| reading.target != index);
        let needy = others.min_by_key(|reading| (readings(taken, reading.target).len(), reading.form))?;
        Some(format!("{} needs {}", targets[needy.target].id, place(tree, &offer.path, item)))
    };
    let mut needs: Vec<String> = loaded.iter().filter_map(need).collect();
    needs.dedup();
    format!(
        "no layout in native forms avoids this: {}",
        if needs.is_empty() { "each copy holds something that the other cannot".into() } else { needs.join(", ") }
    )
}

/// The shared file, or the folder of the item's own file: what is the same for every item, so that causes group.
fn place(tree: &Tree, path: &RelPath, item: &ItemId) -> String {
    let stem = item.name.rsplit('/').next().unwrap_or_default();
    let place = match path.name() {
        SKILL_FILE => path.folder().folder(),
        name if item.kind != terret_model::Kind::Mcp && name.starts_with(stem) => path.folder(),
        _ => path.clone(),
    };
    format!("`{}`", tree.shown(if place.is_root() { path } else { &place }))
}
