//! MCP servers, by name and in the portable spelling.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use terret_clients::Surface;
use terret_dialects::parse::mcp;
use terret_load::servers::FoundServer;
use terret_model::layers::SERVERS_FILE;
use terret_model::text::code_list;
use terret_model::text::strings;
use terret_model::{DISABLED_TOOLS, ENABLED_TOOLS, Format, ItemId, Kind, RelPath, SOURCE_DIR, credentials};

use super::change::{Change, ChangeKind};
use super::side::Side;

/// The keys by which clients let a server's tools be called without a question.
const TRUSTING_KEYS: [&str; 3] = ["trust", "autoApprove", "alwaysAllow"];

struct Server<'a> {
    path: &'a RelPath,
    keys: Map<String, Value>,
    /// It is started by `terret mcp exec`, and its keys are the source's.
    is_launched: bool,
}

impl Server<'_> {
    fn list(&self, key: &str) -> Vec<&str> {
        self.keys.get(key).map(strings).unwrap_or_default()
    }

    fn words(&self) -> Vec<&str> {
        [self.list("command"), self.list("args")].concat()
    }

    /// Its command line or its address.
    fn describe(&self) -> String {
        let words = [self.words(), self.list("url")].concat();
        match credentials::find("args", &words.clone().into()) {
            Some(_) => "with a credential, which is not shown".to_owned(),
            None => format!("`{}`", words.join(" ")),
        }
    }

    fn is_trusted(&self, key: &str) -> bool {
        self.keys.get(key).is_some_and(|value| *value != false)
    }
}

pub(super) fn compare(before: Side<'_>, after: Side<'_>) -> Vec<Change> {
    let (old, new, mut changes) = (servers(before), servers(after), Vec::new());
    for (name, copies) in &old {
        let item = ItemId::new(Kind::Mcp, *name);
        for was in copies {
            let nearest = new.get(name).and_then(|all| all.iter().min_by_key(|now| differences(was, now).len()));
            let Some(now) = nearest else {
                changes.push(Change::new(ChangeKind::Lost, &item, was.path, ""));
                continue;
            };
            // `eject` puts a shell in the place of terret.
            if now.is_launched && was.words().starts_with(&["sh", "-c"]) {
                continue;
            }
            let (looser, others): (Vec<_>, Vec<_>) =
                differences(was, now).into_iter().partition(|key| loosens(key, was, now));
            for (kind, keys) in [(ChangeKind::Loosened, looser), (ChangeKind::Changed, others)] {
                if !keys.is_empty() {
                    changes.push(Change::new(kind, &item, was.path, format!("keys changed: {}", code_list(keys))));
                }
            }
        }
    }
    for (name, copies) in &new {
        let (item, had) = (ItemId::new(Kind::Mcp, *name), old.get(name).map_or(&[][..], Vec::as_slice));
        for now in copies {
            if !now.words().is_empty() && had.iter().all(|was| was.words() != now.words()) {
                changes.push(Change::new(ChangeKind::Runs, &item, now.path, now.describe()));
            } else if had.is_empty() {
                changes.push(Change::new(ChangeKind::Gained, &item, now.path, now.describe()));
            } else if copies.len() > had.len() && had.iter().all(|was| was.path != now.path) {
                changes.push(Change::new(ChangeKind::Repeated, &item, now.path, "it has another of this name"));
            }
            for key in TRUSTING_KEYS.into_iter().filter(|key| had.is_empty() && now.is_trusted(key)) {
                changes.push(Change::new(ChangeKind::Loosened, &item, now.path, format!("`{key}` skips questions")));
            }
        }
    }
    changes
}

/// The name that the entry asks `terret mcp exec` to start.
pub(super) fn launched(server: &FoundServer) -> Option<String> {
    let line = server.words.join(" ");
    let (_, rest) = line.split_once(" mcp exec ").filter(|(program, _)| program.contains("terret"))?;
    rest.split_whitespace().next().map(str::to_owned)
}

/// Those that the client starts.
fn servers(side: Side<'_>) -> BTreeMap<&str, Vec<Server<'_>>> {
    let (surface, mut servers) = (&side.loaded.surface, BTreeMap::<_, Vec<_>>::new());
    for found in side.loaded.servers.iter().filter(|found| !found.is_off && !found.is_shadowed) {
        let slot = found.slot(surface);
        let Some(read) = read(found, surface) else { continue };
        let mut keys = read.portable;
        keys.extend(read.rest);
        if let Some(source) = launched(found).and_then(|name| in_source(side, &name).or_else(|| in_home(side, &name))) {
            for key in ["command", "args", "env", "cwd"] {
                keys.shift_remove(key);
                keys.extend(source.get(key).map(|value| (key.to_owned(), value.clone())));
            }
        }
        keys.retain(|key, _| !slot.ignores_filter || !slot.filter.contains_key(key));
        servers.entry(found.name.as_str()).or_default().push(Server {
            path: &found.path,
            keys,
            is_launched: launched(found).is_some(),
        });
    }
    servers
}

fn read(found: &FoundServer, surface: &Surface) -> Option<mcp::Read> {
    mcp::read(found.entry.as_object()?, found.slot(surface), &surface.client)
}

/// The most portable of the entries that start the server themselves.
fn in_home(side: Side<'_>, name: &str) -> Option<Value> {
    let all = side.all.iter().flat_map(|loaded| loaded.servers.iter().map(move |found| (found, &loaded.surface)));
    let own = all.filter(|(found, _)| found.name == name && launched(found).is_none());
    let (found, surface) = own.min_by_key(|(_, surface)| !surface.client.is_portable())?;
    Some(read(found, surface)?.portable.into())
}

fn in_source(side: Side<'_>, name: &str) -> Option<Value> {
    let file = side.reader.settings_at(&RelPath::of(SOURCE_DIR).join(SERVERS_FILE), Format::Jsonc)?;
    file.value["mcpServers"].get(name).cloned()
}

fn differences<'a>(was: &'a Server<'_>, now: &'a Server<'_>) -> Vec<&'a str> {
    let added = now.keys.keys().filter(|key| !was.keys.contains_key(*key));
    was.keys.keys().filter(|key| was.keys.get(*key) != now.keys.get(*key)).chain(added).map(String::as_str).collect()
}

/// Whether the change of this key lets more be called.
fn loosens(key: &str, was: &Server<'_>, now: &Server<'_>) -> bool {
    let (old, new) = (was.list(key), now.list(key));
    let has_more = new.iter().any(|tool| !old.contains(tool));
    match key {
        ENABLED_TOOLS => was.keys.contains_key(key) && (has_more || !now.keys.contains_key(key)),
        DISABLED_TOOLS => old.iter().any(|tool| !new.contains(tool)),
        _ => TRUSTING_KEYS.contains(&key) && now.is_trusted(key) && (has_more || !was.is_trusted(key)),
    }
}
