//! MCP servers: which maps get an entry.

use std::collections::{BTreeSet, HashMap};
use std::slice::from_ref;

use serde_json::{Map, Value};
use terret_clients::{ConfigFile, McpSlot, OtherKeys, Role};
use terret_dialects::mcp;
use terret_dialects::parse::mcp::remainder;
use terret_model::{Form, Kind, Layer, Output, Problem, ProblemKind, RelPath, Result, Server};

use crate::cost::Cost;
use crate::held::describe;
use crate::obstacle::Obstacle;
use crate::pass::Pass;
use crate::report;
use crate::solve::{Offer, Origin, Reading, solve};
use crate::switches::{Position, awaits};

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
struct ServerMap<'a> {
    target: usize,
    slot: &'a McpSlot,
    file: &'a ConfigFile,
    path: RelPath,
    /// Whether terret writes to it for this surface's sake.
    primary: bool,
    writable: bool,
    /// Why it must not be made.
    obstacle: Option<String>,
    /// The user's own entries, by name.
    users: HashMap<String, Value>,
}

/// `tracked` is what the tracked pass placed, if this is the personal one.
pub(crate) fn place(pass: &mut Pass<'_>, tracked: &Placed) -> Result<Placed> {
    let servers: Vec<Server> = pass.items.servers.iter().map(|server| pass.with_filters(server)).collect();
    if servers.is_empty() {
        return Ok(Placed::new());
    }
    let drafts = tracked.values().flat_map(|(_, drafts)| drafts);
    let mut written: BTreeSet<RelPath> = drafts.map(|draft| draft.path.clone()).collect();
    // Writing one file can switch another off, so the choice is made again until it holds.
    let (maps, chosen) = loop {
        let mut maps = maps(pass, &written)?;
        spare_own_entries(pass, &servers, &mut maps);
        let chosen = servers.iter().map(|server| choose(pass, &maps, server, tracked)).collect::<Vec<_>>();
        let known = written.len();
        let paths = chosen.iter().flat_map(|choice| &choice.taken).map(|(offer, _)| &offer.path);
        written.extend(paths.filter(|path| maps.iter().any(|map| map.slot.unless.contains(path))).cloned());
        if written.len() == known {
            break (maps, chosen);
        }
    };
    let mut placed = Placed::new();
    for (server, choice) in servers.iter().zip(chosen) {
        deliver(pass, &maps, server, &choice)?;
        let drafts = choice.taken.into_iter().map(|(_, draft)| draft).collect();
        placed.insert(server.meta.id.name.clone(), (server.meta.layer.clone(), drafts));
    }
    pass.plan.deliveries.sort_by_cached_key(|delivery| delivery.name.clone());
    pass.pasted_servers();
    Ok(placed)
}

fn maps<'a>(pass: &Pass<'a>, written: &BTreeSet<RelPath>) -> Result<Vec<ServerMap<'a>>> {
    let mut maps = Vec::new();
    for (index, target) in pass.targets.iter().enumerate() {
        let first = maps.len();
        'slots: for slot in target.mcp_slots() {
            let Some(file) = target.client.files.get(&slot.file) else { continue };
            for other in &slot.unless {
                if written.contains(other) || pass.user_files.has(other, false)? {
                    continue 'slots;
                }
            }
            let primary = slot.role <= Role::Own && (!file.local || pass.user_files.is_personal());
            let path = pass.user_files.config_path(file)?;
            let (writable, users) = (pass.user_files.may_write(&path).unwrap_or(true), HashMap::new());
            let is_stuck = |switch| matches!(pass.position(target, switch, None), Ok(Position::Stuck) | Err(_));
            let writable = writable && !(primary && slot.switches.iter().any(is_stuck));
            maps.push(ServerMap { target: index, slot, file, path, primary, writable, obstacle: None, users });
        }
        if maps[first..].iter().all(|map| !map.primary) {
            maps[first..].iter_mut().for_each(|map| map.primary = map.slot.role == Role::Borrowed);
        }
    }
    for map in &mut maps {
        // An entry that only this checkout has must not stand in for one in the team's files.
        let files = pass.user_files;
        if map.primary || files.tree.is_tracked(&map.path)? || files.has(&map.path, map.file.local).unwrap_or(true) {
            map.users = users_entries(pass, map.slot, map.file, &map.path);
        }
    }
    Ok(maps)
}

/// Keeps a file from being made if a client would then stop reading entries of the user's that it could not carry.
fn spare_own_entries(pass: &Pass<'_>, servers: &[Server], maps: &mut [ServerMap<'_>]) {
    let mut obstacles = Vec::new();
    for map in maps.iter().filter(|map| pass.config.share_native && !map.slot.unless.is_empty()) {
        let target = &pass.targets[map.target];
        let is_carried = |name: &String, entry: &Value| {
            let server = servers.iter().find(|it| it.meta.id.name == *name && pass.is_for(&it.meta, target));
            let copy = server.and_then(|server| mcp::render(server, map.slot, target).ok());
            copy.zip(entry.as_object()).is_some_and(|(copy, entry)| remainder(entry, &copy.value).is_empty())
        };
        if let Some(name) = map.users.iter().filter(|(name, it)| !is_carried(name, it)).map(|(name, _)| name).min() {
            obstacles.push((
                map.slot,
                format!("with its file there, {} would lose `{name}` of `{}`", target.name, map.path),
            ));
        }
    }
    for map in maps {
        map.obstacle = obstacles.iter().find(|(slot, _)| slot.unless.contains(&map.path)).map(|(_, why)| why.clone());
    }
}

/// A file that does not parse has none. If terret is to write to it, that is reported then.
fn users_entries(pass: &Pass<'_>, slot: &McpSlot, file: &ConfigFile, path: &RelPath) -> HashMap<String, Value> {
    match pass.user_files.users_value(path, file.format, &slot.key) {
        Ok(Some(Value::Object(entries))) => {
            // An entry may hold nothing but a switch of terret's.
            let is_users = |(name, entry): &(String, Value)| {
                pass.user_files.holds_foreign(path, &mut [&slot.key[..], from_ref(name)].concat(), entry)
            };
            entries.into_iter().filter(is_users).collect()
        }
        Ok(Some(Value::Array(entries))) => {
            let named = |entry: Value| Some((entry.get(slot.name_key.as_ref()?)?.as_str()?.to_owned(), entry));
            entries.into_iter().filter_map(named).collect()
        }
        _ => HashMap::new(),
    }
}

struct Choice {
    taken: Vec<(Offer, Draft)>,
    /// For each map, its entry or why it can have none.
    wants: Vec<std::result::Result<mcp::Entry, String>>,
}

fn choose(pass: &Pass<'_>, maps: &[ServerMap<'_>], server: &Server, tracked: &Placed) -> Choice {
    let wanted = pass.wanted(&server.meta);
    let want = |map: &ServerMap<'_>| match &map.obstacle {
        Some(obstacle) => Err(obstacle.clone()),
        None => mcp::render(server, map.slot, &pass.targets[map.target]),
    };
    let wants: Vec<_> = maps.iter().map(want).collect();
    let mut drafts = own_entries(server, maps, &wanted);
    let own: Vec<RelPath> = drafts.iter().map(|(draft, _)| draft.path.clone()).collect();
    if let Some((layer, earlier)) = tracked.get(&server.meta.id.name) {
        let origin = if *layer == server.meta.layer { Origin::Fixed } else { Origin::Replaced };
        drafts.extend(earlier.iter().filter(|draft| !own.contains(&draft.path)).map(|draft| (draft.clone(), origin)));
    }
    for (map, want) in maps.iter().zip(&wants).filter(|(map, _)| map.primary && wanted[map.target]) {
        let Ok(want) = want else { continue };
        let draft =
            (Draft { path: map.path.clone(), key: map.slot.key.clone(), value: want.value.clone() }, Origin::New);
        let would_escape_rules = map.slot.tool_names.is_some() && pass.names_tools_of(server);
        if !drafts.contains(&draft) && map.writable && !would_escape_rules {
            drafts.push(draft);
        }
    }
    let offer = |(draft, origin): &(Draft, Origin)| {
        let readers = || maps.iter().enumerate().filter(|(_, map)| map.path == draft.path && map.slot.key == draft.key);
        let client = |map: &ServerMap<'_>| &pass.targets[map.target].client.id;
        let shared = readers().any(|(_, one)| readers().any(|(_, other)| client(one) != client(other)));
        let filters: Vec<&String> = readers().flat_map(|(_, map)| map.slot.filter.values()).collect();
        let read = |(rank, map): (usize, &ServerMap<'_>)| {
            let mut reading = reading(pass, server, rank, map, shared);
            if *origin != Origin::Replaced && !own.contains(&draft.path) {
                compare(&draft.value, &wants[rank], map.slot, &filters, &mut reading);
            }
            reading.weigh();
            reading
        };
        let common = readers().any(|(_, map)| map.slot.role == Role::Common);
        let cost = Cost::of_file(common);
        Offer { path: draft.path.clone(), origin: *origin, cost, readings: readers().map(read).collect() }
    };
    let offers: Vec<Offer> = drafts.iter().map(offer).collect();
    let taken = solve(&offers, pass.targets, &wanted).into_iter().map(|at| (offers[at].clone(), drafts[at].0.clone()));
    Choice { taken: taken.collect(), wants }
}

/// Beside a home, the user's entries of that name stay, and whoever reads one needs no other.
fn own_entries(server: &Server, maps: &[ServerMap<'_>], wanted: &[bool]) -> Vec<(Draft, Origin)> {
    let mut drafts = Vec::new();
    for map in maps.iter().filter(|_| server.meta.is_home()) {
        let Some(Value::Object(value)) = map.users.get(&server.meta.id.name).cloned() else { continue };
        let counts = map.path == server.meta.path || maps.iter().any(|it| it.path == map.path && wanted[it.target]);
        let draft = Draft { path: map.path.clone(), key: map.slot.key.clone(), value };
        let own = (draft, if counts { Origin::Fixed } else { Origin::Foreign });
        if !drafts.contains(&own) {
            drafts.push(own);
        }
    }
    drafts
}

fn reading(pass: &Pass<'_>, server: &Server, rank: usize, map: &ServerMap<'_>, shared: bool) -> Reading {
    let (form, reason) = match map.slot.role {
        Role::Borrowed | Role::Common if shared => {
            (Form::Shared, "it reads this file anyway, so no second entry is written")
        }
        _ => (Form::Native, "this is where it reads MCP servers"),
    };
    let renamed = map.slot.tool_names.as_ref().map(|form| form.replace("{server}", &server.meta.id.name));
    // One entry for several surfaces of a client is better than one in the own file of each.
    let serves_siblings = pass.targets[map.target].client.mcp.iter().filter(|it| it.file == map.slot.file).count() > 1;
    Reading {
        rank,
        notes: renamed
            .iter()
            .map(|form| format!("its tools are called `{}`", form.replace("{tool}", "TOOL")))
            .collect(),
        same_name: map.slot.same_name,
        shortfall: Cost {
            borrowed: (map.slot.role == Role::Borrowed && !serves_siblings).into(),
            fallbacks: (map.file.local && map.file.beside.is_some()).into(),
            ..Cost::default()
        },
        awaits: awaits(&pass.targets[map.target], map.slot.awaits.as_ref().or(map.file.awaits.as_ref())),
        ..Reading::new(map.target, (Kind::Mcp, server.meta.id.name.clone()), form, reason)
    }
}

fn users_copy(pass: &Pass<'_>, server: &Server, rank: usize, map: &ServerMap<'_>) -> Offer {
    let readings = vec![reading(pass, server, rank, map, false)];
    Offer { path: map.path.clone(), origin: Origin::Foreign, cost: Cost::default(), readings }
}

/// What a surface that wants one entry makes of another.
fn compare(
    found: &Map<String, Value>,
    want: &std::result::Result<mcp::Entry, String>,
    slot: &McpSlot,
    filters: &[&String],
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
    for (key, _) in
        want.value.iter().filter(|(key, value)| found.get(*key) != Some(value) && !mcp::launches(found, key, slot))
    {
        reading.problems.push(lost(format!("`{key}` is spelt for another client in the file that they share")));
    }
    // A key that the source has and this client lacks is reported as lost already.
    let reported =
        |key: &str| want.remarks.problems.iter().any(|problem| problem.message.starts_with(&format!("`{key}`")));
    // Another client's filter of tools holds a rule that this one has too.
    let is_filter = |key: &str| filters.iter().any(|filter| *filter == key);
    for key in found.keys().filter(|key| !want.value.contains_key(*key) && !reported(key) && !is_filter(key)) {
        if slot.other_keys == OtherKeys::Drop && !mcp::launches(found, key, slot) {
            let problem =
                Problem::new(ProblemKind::Leak, format!("it sees `{key}`, which is meant for another client"));
            reading.problems.push(problem.hint("remove the key"));
        }
    }
}

fn deliver(pass: &mut Pass<'_>, maps: &[ServerMap<'_>], server: &Server, choice: &Choice) -> Result<()> {
    let mut foreign = Vec::new();
    for (rank, map) in maps.iter().enumerate() {
        let name = &mcp::name(server, map.slot);
        match choice.taken.iter().find(|(_, draft)| draft.path == map.path && draft.key == map.slot.key) {
            Some((offer, draft)) if offer.origin == Origin::New && offer.readings[0].rank == rank => {
                let (path, format, value) = (map.path.clone(), map.file.format, Value::from(draft.value.clone()));
                for switch in &map.slot.switches {
                    pass.turn_on(&pass.targets[map.target], switch, None)?;
                }
                if !map.slot.listed {
                    let key = [&draft.key[..], from_ref(name)].concat();
                    pass.set(map.file, Output::key(path, format, key, value).carrying(&server.meta))?;
                } else if map.users.get(name).is_some_and(|users| *users != value) {
                    // A client may refuse a list that holds one name twice.
                    foreign.push(users_copy(pass, server, rank, map));
                } else {
                    pass.set(map.file, Output::element(path, format, draft.key.clone(), value).carrying(&server.meta))?;
                }
            }
            None if !map.slot.listed && map.users.contains_key(name) => {
                foreign.push(users_copy(pass, server, rank, map))
            }
            _ => {}
        }
    }
    let taken: Vec<&Offer> = choice.taken.iter().map(|(offer, _)| offer).chain(&foreign).collect();
    for (index, wanted) in pass.wanted(&server.meta).into_iter().enumerate() {
        let Some(mut delivery) =
            report::delivery(pass.user_files.tree, &server.meta.id, &taken, pass.targets, index, wanted)
        else {
            continue;
        };
        let mut own = maps.iter().zip(&choice.wants).filter(|(map, _)| map.target == index && map.primary);
        let obstacle = own.clone().find_map(|(_, want)| want.as_ref().err());
        let obstacle = obstacle.map_or("there is no file for MCP servers at this scope", String::as_str);
        let in_the_way = || own.clone().find_map(|(map, _)| pass.user_files.in_the_way(&map.path));
        if let Some(what) = (delivery.form == Form::None).then(in_the_way).flatten() {
            Obstacle::InTheWay(what).report(&mut delivery, ProblemKind::Unsupported, None);
        }
        pass.explain_absence(&mut delivery, own.any(|(_, want)| want.is_ok()), obstacle);
        if let Some(held) = pass.held(&server.meta)
            && let Some(holder) = held.by(&delivery.surface).filter(|holder| delivery.paths.contains(&holder.path))
        {
            describe(&mut delivery, held, holder);
        }
        // A filter holds only if the surface reads no other entry of that name.
        if let ([path], []) = (&delivery.paths[..], &delivery.problems[..])
            && foreign.is_empty()
            && let Some(map) = maps.iter().find(|map| map.target == index && map.path == *path)
        {
            pass.record_filters(server, map.slot, &delivery);
        }
        pass.plan.deliveries.push(delivery);
    }
    Ok(())
}
