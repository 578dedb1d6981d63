//! MCP servers: which maps get an entry.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value};
use terret_clients::{ConfigFile, McpSlot, OtherKeys, Role};
use terret_dialects::mcp;
use terret_model::{Form, Kind, Layer, Output, Ownership, Problem, ProblemKind, RelPath, Result, Server};

use crate::pass::Pass;
use crate::report;
use crate::solve::{BORROWED, FILE, Offer, Origin, PRIVATE, Reading, WIDENED, solve};
use crate::switches::awaits;

/// One entry of one map.
#[derive(Clone, PartialEq)]
pub(crate) struct Draft {
    path: RelPath,
    key: Vec<String>,
    value: Map<String, Value>,
}

/// The entries of each server, by name, and the layer that it came from.
pub(crate) type Placed = HashMap<String, (Layer, Vec<Draft>)>;

/// One map that one surface reads.
struct Seat<'a> {
    target: usize,
    slot: &'a McpSlot,
    file: &'a ConfigFile,
    path: RelPath,
    /// Whether terret writes to it for this surface's sake.
    primary: bool,
}

pub(crate) fn place(pass: &mut Pass<'_>, servers: &[Server]) -> Result<Placed> {
    if servers.is_empty() {
        return Ok(Placed::new());
    }
    let drafts = pass.earlier.iter().flat_map(|earlier| earlier.servers.values()).flat_map(|(_, drafts)| drafts);
    let mut written: BTreeSet<RelPath> = drafts.map(|draft| draft.path.clone()).collect();
    // Writing one file can switch another off, so the choice is made again until it holds.
    let (seats, chosen) = loop {
        let seats = seats(pass, &written)?;
        let chosen = servers.iter().map(|server| choose(pass, &seats, server)).collect::<Result<Vec<_>>>()?;
        let known = written.len();
        let paths = chosen.iter().flat_map(|choice| &choice.taken).map(|(offer, _)| &offer.path);
        written.extend(paths.filter(|path| seats.iter().any(|seat| seat.slot.unless.contains(path))).cloned());
        if written.len() == known {
            break (seats, chosen);
        }
    };
    let mut placed = Placed::new();
    for (server, choice) in servers.iter().zip(chosen) {
        deliver(pass, &seats, server, &choice)?;
        let drafts = choice.taken.into_iter().map(|(_, draft)| draft).collect();
        placed.insert(server.meta.id.name.clone(), (server.meta.layer.clone(), drafts));
    }
    Ok(placed)
}

fn seats<'a>(pass: &Pass<'a>, written: &BTreeSet<RelPath>) -> Result<Vec<Seat<'a>>> {
    let mut seats = Vec::new();
    for (index, target) in pass.targets.iter().enumerate() {
        let first = seats.len();
        'slots: for slot in target.mcp_slots() {
            let Some(file) = target.client.files.get(&slot.file) else { continue };
            for other in &slot.unless {
                if written.contains(other) || pass.ground.has(other, false)? {
                    continue 'slots;
                }
            }
            let primary = slot.role <= Role::Own && (!file.local || pass.ground.is_personal());
            seats.push(Seat { target: index, slot, file, path: pass.ground.config_path(file)?, primary });
        }
        if seats[first..].iter().all(|seat| !seat.primary) {
            seats[first..].iter_mut().for_each(|seat| seat.primary = seat.slot.role == Role::Borrowed);
        }
    }
    Ok(seats)
}

struct Choice {
    taken: Vec<(Offer, Draft)>,
    /// For each seat, its entry or why it can have none.
    wants: Vec<std::result::Result<mcp::Entry, String>>,
}

fn choose(pass: &Pass<'_>, seats: &[Seat<'_>], server: &Server) -> Result<Choice> {
    let wanted = pass.wanted(&server.meta);
    let wants: Vec<_> = seats.iter().map(|seat| mcp::render(server, seat.slot, &pass.targets[seat.target])).collect();
    let mut drafts: Vec<(Draft, Origin)> = Vec::new();
    if let Some((layer, earlier)) = pass.earlier.and_then(|earlier| earlier.servers.get(&server.meta.id.name)) {
        let origin = if *layer == server.meta.layer { Origin::Fixed } else { Origin::Replaced };
        drafts.extend(earlier.iter().map(|draft| (draft.clone(), origin)));
    }
    for (seat, want) in seats.iter().zip(&wants).filter(|(seat, _)| seat.primary && wanted[seat.target]) {
        let Ok(want) = want else { continue };
        let draft =
            (Draft { path: seat.path.clone(), key: seat.slot.key.clone(), value: want.value.clone() }, Origin::New);
        if !drafts.contains(&draft) && pass.ground.may_write(&seat.path)? {
            drafts.push(draft);
        }
    }
    let offer = |(draft, origin): &(Draft, Origin)| {
        let readers =
            || seats.iter().enumerate().filter(|(_, seat)| seat.path == draft.path && seat.slot.key == draft.key);
        let client = |seat: &Seat<'_>| &pass.targets[seat.target].client.id;
        let shared = readers().any(|(_, one)| readers().any(|(_, other)| client(one) != client(other)));
        let read = |(rank, seat): (usize, &Seat<'_>)| {
            let mut reading = reading(pass, server, rank, seat, shared);
            if *origin != Origin::Replaced {
                compare(&draft.value, &wants[rank], seat.slot, &mut reading);
            }
            // A server that does not work is worse than one that is listed twice.
            reading.weigh(WIDENED);
            reading
        };
        let common = readers().any(|(_, seat)| seat.slot.role == Role::Common);
        let cost = FILE + if common { 0 } else { PRIVATE };
        Offer { path: draft.path.clone(), origin: *origin, cost, readings: readers().map(read).collect() }
    };
    let offers: Vec<Offer> = drafts.iter().map(offer).collect();
    let taken = solve(&offers, pass.targets, &wanted).into_iter().map(|at| (offers[at].clone(), drafts[at].0.clone()));
    Ok(Choice { taken: taken.collect(), wants })
}

fn reading(pass: &Pass<'_>, server: &Server, rank: usize, seat: &Seat<'_>, shared: bool) -> Reading {
    let (form, reason) = match seat.slot.role {
        Role::Borrowed | Role::Common if shared => {
            (Form::Shared, "it reads this file anyway, so no second entry is written")
        }
        _ => (Form::Native, "this is where it reads MCP servers"),
    };
    Reading {
        rank,
        same_name: seat.slot.same_name,
        shortfall: if seat.slot.role == Role::Borrowed { BORROWED } else { 0 },
        awaits: awaits(&pass.targets[seat.target], seat.slot.awaits.as_ref().or(seat.file.awaits.as_ref())),
        ..Reading::new(seat.target, (Kind::Mcp, server.meta.id.name.clone()), form, reason)
    }
}

fn users_copy(pass: &Pass<'_>, server: &Server, rank: usize, seat: &Seat<'_>) -> Offer {
    let readings = vec![reading(pass, server, rank, seat, false)];
    Offer { path: seat.path.clone(), origin: Origin::Foreign, cost: 0, readings }
}

/// What a surface that wants one entry makes of another.
fn compare(
    found: &Map<String, Value>,
    want: &std::result::Result<mcp::Entry, String>,
    slot: &McpSlot,
    reading: &mut Reading,
) {
    let lost = |message: String| {
        Problem::new(ProblemKind::Lost, message).hint("give each client a server of its own with `clients`")
    };
    let want = match want {
        Ok(want) => want,
        Err(obstacle) => return reading.problems.push(lost(obstacle.clone())),
    };
    reading.problems.extend(want.remarks.problems.iter().cloned());
    reading.notes.extend(want.remarks.notes.iter().cloned());
    for (key, _) in want.value.iter().filter(|(key, value)| found.get(*key) != Some(value)) {
        reading.problems.push(lost(format!("`{key}` is spelt for another client in the file that they share")));
    }
    // A key that the source has and this client lacks is reported as lost already.
    let reported =
        |key: &str| want.remarks.problems.iter().any(|problem| problem.message.starts_with(&format!("`{key}`")));
    for key in found.keys().filter(|key| !want.value.contains_key(*key) && !reported(key)) {
        if slot.other_keys == OtherKeys::Drop {
            let problem =
                Problem::new(ProblemKind::Leak, format!("it sees `{key}`, which is meant for another client"));
            reading.problems.push(problem.hint("remove the key"));
        }
    }
}

fn deliver(pass: &mut Pass<'_>, seats: &[Seat<'_>], server: &Server, choice: &Choice) -> Result<()> {
    let key = |map: &[String]| [map, std::slice::from_ref(&server.meta.id.name)].concat();
    let mut foreign = Vec::new();
    for (rank, seat) in seats.iter().enumerate() {
        let key = key(&seat.slot.key);
        match choice.taken.iter().find(|(_, draft)| draft.path == seat.path && draft.key == seat.slot.key) {
            Some((offer, draft)) if offer.origin == Origin::New && offer.readings[0].rank == rank => {
                let (path, format, value) = (seat.path.clone(), seat.file.format, draft.value.clone().into());
                let output = match seat.slot.listed {
                    true => Output::element(path, format, draft.key.clone(), value),
                    false => Output::key(path, format, key, value),
                };
                // A client may refuse a list that holds one name twice.
                if pass.ground.has_namesake(&output, seat.slot.name_key.as_deref().unwrap_or_default())? {
                    foreign.push(users_copy(pass, server, rank, seat));
                } else {
                    pass.set(seat.file, output.carrying(&server.meta))?;
                }
            }
            // A file that terret does not write to is not its business, even if it does not parse.
            None if !pass.ground.ledger.owns_key(&seat.path, &key)
                && pass.ground.users_value(&seat.path, seat.file.format, &key).is_ok_and(|found| found.is_some()) =>
            {
                foreign.push(users_copy(pass, server, rank, seat));
            }
            _ => {}
        }
    }
    let taken: Vec<&Offer> = choice.taken.iter().map(|(offer, _)| offer).chain(&foreign).collect();
    for (index, wanted) in pass.wanted(&server.meta).into_iter().enumerate() {
        let Some(mut delivery) = report::delivery(&server.meta.id, &taken, pass.targets, index, wanted) else {
            continue;
        };
        let mut own = seats.iter().zip(&choice.wants).filter(|(seat, _)| seat.target == index && seat.primary);
        let obstacle = own.clone().find_map(|(_, want)| want.as_ref().err());
        let obstacle = obstacle.map_or("there is no file for MCP servers at this scope", String::as_str);
        pass.explain_absence(&mut delivery, own.any(|(_, want)| want.is_ok()), obstacle);
        pass.plan.deliveries.push(delivery);
    }
    Ok(())
}
