//! Hooks. Two are the same if they run the same words on the same event.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use terret_hook::{Command, import};
use terret_load::hooks::{FoundHook, other_modules};
use terret_model::text::code_list;
use terret_model::{ItemId, Kind, RelPath, text};
use terret_source::in_project;

use super::change::{Change, ChangeKind};
use super::side::Side;

/// The keys of a handler that say nothing of when or how it runs.
const NO_CONDITIONS: [&str; 7] = ["type", "command", "bash", "matcher", "statusMessage", "description", "name"];

pub(super) fn compare(before: Side<'_>, after: Side<'_>) -> Vec<Change> {
    let (old, new, mut changes) = (by_program(before), by_program(after), modules(before, after));
    for (program, hooks) in &old {
        let others = new.get(program).map_or(&[][..], Vec::as_slice);
        for was in hooks {
            let nearest = others.iter().min_by_key(|now| differences(was, now).len());
            let Some(now) = nearest else {
                changes.push(change(ChangeKind::Lost, was, describe(was)));
                continue;
            };
            let keys = differences(was, now);
            if !keys.is_empty() {
                changes.push(change(ChangeKind::Changed, was, format!("keys changed: {}", code_list(keys))));
            }
            // Its words may be the same while a pipe or a wrapper is not.
            if !was.is_behind_runner && !now.is_behind_runner && was.command != now.command {
                changes.push(change(ChangeKind::Runs, now, describe(now)));
            }
            if now.hook.on_error < was.hook.on_error {
                changes.push(change(ChangeKind::Loosened, was, "its failure no longer refuses the call".to_owned()));
            }
            if let (Some((_, text)), Some((path, other))) = (script(before, was), script(after, now))
                && text != other
            {
                changes.push(change(ChangeKind::Runs, now, format!("its script `{path}` changed")));
            }
        }
    }
    for (program, hooks) in &new {
        let others = old.get(program).map_or(&[][..], Vec::as_slice);
        for now in hooks.iter().filter(|_| hooks.len() > others.len()) {
            let is_like = |other: &&&FoundHook| differences(other, now).is_empty();
            let (were, are) = (others.iter().filter(is_like).count(), hooks.iter().filter(is_like).count());
            if were == 0 {
                changes.push(change(ChangeKind::Runs, now, describe(now)));
            } else if are > were && others.iter().all(|other| other.path != now.path) {
                changes.push(change(ChangeKind::Repeated, now, describe(now)));
            }
        }
    }
    changes
}

/// A client's plugins are programs, of which only the text can be compared.
fn modules(before: Side<'_>, after: Side<'_>) -> Vec<Change> {
    let surface = &after.loaded.surface;
    let Some(dialect) = surface.client.hooks.as_ref().filter(|it| it.runs_on(&surface.id)) else { return Vec::new() };
    let texts = |side: Side<'_>| -> BTreeMap<RelPath, String> {
        let paths = other_modules(side.reader.files, dialect).into_iter();
        paths.filter_map(|path| Some((path.clone(), text_of(side, &path)?))).collect()
    };
    let (old, new, mut changes) = (texts(before), texts(after), Vec::new());
    for path in old.keys().chain(new.keys()).filter(|path| old.get(*path) != new.get(*path)) {
        let (kind, detail) = match (old.get(path), new.get(path)) {
            (_, None) => (ChangeKind::Lost, format!("the plugin `{path}`")),
            (None, _) => (ChangeKind::Runs, format!("the plugin `{path}`")),
            _ => (ChangeKind::Runs, format!("the plugin `{path}` changed")),
        };
        changes.push(Change::new(kind, &ItemId::new(Kind::Hook, path.name()), path, detail));
    }
    changes
}

fn by_program(side: Side<'_>) -> HashMap<(&str, Vec<String>), Vec<&FoundHook>> {
    let mut hooks = HashMap::<_, Vec<_>>::new();
    for hook in &side.loaded.hooks {
        hooks.entry((hook.event.as_str(), words(hook))).or_default().push(hook);
    }
    hooks
}

fn words(hook: &FoundHook) -> Vec<String> {
    // An ejected entry wraps the command of its hook.
    let command = if hook.folder.is_some() { &hook.hook.command } else { &hook.command };
    command.as_ref().map(Command::words).unwrap_or_default()
}

fn change(kind: ChangeKind, hook: &FoundHook, detail: String) -> Change {
    Change::new(kind, &ItemId::new(Kind::Hook, &hook.name), &hook.path, detail)
}

fn describe(hook: &FoundHook) -> String {
    let program = match &hook.command {
        Some(Command::Shell(line)) => format!("`{line}`"),
        Some(Command::Words(words)) => format!("`{}`", words.join(" ")),
        None => "a handler".to_owned(),
    };
    let filter = filter(hook).join("|");
    format!("{program} on {}{}{filter}", hook.event, if filter.is_empty() { "" } else { " of " })
}

/// The tools or subjects that it is for; none for all.
fn filter(found: &FoundHook) -> Vec<String> {
    let mut names = match found.hook.native(&found.owner).and_then(|keys| keys.get("matcher")?.as_str()) {
        Some(matcher) => import::filter(&found.event, matcher).unwrap_or_else(|| vec![matcher.to_owned()]),
        None => [&found.hook.tools[..], &found.hook.subjects[..]].concat(),
    };
    names.sort();
    names
}

/// The keys in which two hooks of one program differ.
fn differences(was: &FoundHook, now: &FoundHook) -> Vec<String> {
    let conditions = |found: &FoundHook| {
        let keys = found.hook.native(&found.owner).into_iter().flatten();
        let mut keys: BTreeMap<String, Value> = keys.map(|(key, value)| (key.clone(), value.clone())).collect();
        keys.retain(|key, _| !NO_CONDITIONS.contains(&key.as_str()));
        keys.insert("matcher".to_owned(), filter(found).into());
        keys
    };
    let (old, new) = (conditions(was), conditions(now));
    let added = new.keys().filter(|key| !old.contains_key(*key));
    let mut keys: Vec<String> = old.keys().filter(|key| old.get(*key) != new.get(*key)).chain(added).cloned().collect();
    if was.hook.timeout.zip(now.hook.timeout).is_some_and(|(old, new)| old != new) {
        keys.push("timeout".to_owned());
    }
    keys
}

/// The first of its words that names a file of the project, with that file's text.
fn script(side: Side<'_>, hook: &FoundHook) -> Option<(RelPath, String)> {
    words(hook).iter().find_map(|word| {
        let beside = hook.folder.as_ref().and_then(|folder| folder.follow(word));
        let path = beside.into_iter().chain(in_project(word)).find(|path| side.reader.files.has_file(path))?;
        text_of(side, &path).map(|text| (path, text))
    })
}

fn text_of(side: Side<'_>, path: &RelPath) -> Option<String> {
    let file = side.reader.files.read(path).ok()??;
    Some(text::normalise(&String::from_utf8_lossy(&file.bytes)).into_owned())
}
