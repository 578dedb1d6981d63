//! Rules, skills, subagents and commands: each is paired with what it has become, and the two are compared.

use std::collections::{BTreeMap, HashMap, HashSet};

use terret_clients::Surface;
use terret_dialects::{Vocabulary, arguments, plain_name};
use terret_load::When;
use terret_load::documents::FoundDocument;
use terret_model::text::code_list;
use terret_model::{ItemId, Kind, RelPath, SKILL_FILE, text};
use terret_source::is_litter;

use super::change::{Change, ChangeKind};
use super::keys::{self, Keys};
use super::side::Side;
use super::text::{Line, Text, describe, edited, retriggered};

/// Marks the texts that it pairs. A rule that has no counterpart is left to be looked for in other prose.
pub(super) fn compare(before: Side<'_>, after: Side<'_>, old: &mut [Text<'_>], new: &mut [Text<'_>]) -> Vec<Change> {
    let servers = before.loaded.servers.iter().chain(&after.loaded.servers).map(|server| server.name.clone());
    let vocabulary = &Vocabulary { servers: servers.collect(), ..Vocabulary::default() };
    let (surface, mut changes) = (&after.loaded.surface, Vec::new());
    let counterparts = counterparts(old, new);
    for (was, now) in old.iter_mut().zip(counterparts) {
        let (Some(document), Some(now)) = (was.document, now.map(|at| &mut new[at])) else {
            changes.extend((!was.is_prose()).then(|| Change::new(ChangeKind::Lost, &was.item, &was.path, "")));
            continue;
        };
        let Some(other) = now.document else { continue };
        (was.is_paired, now.is_paired) = (true, true);
        let mut found = texts(was, now);
        if document.path != other.path || document.page.front != other.page.front {
            found
                .extend(keys::compare(&Keys::of(document, surface, vocabulary), &Keys::of(other, surface, vocabulary)));
        }
        found.extend(newly_run(Some(was), now, surface).map(|detail| (ChangeKind::Runs, detail)));
        found.extend(files(before, document, after, other));
        changes.extend(found.into_iter().map(|(kind, detail)| Change::new(kind, &was.item, &was.path, detail)));
    }
    let had: HashSet<&ItemId> = old.iter().map(|text| &text.item).collect();
    for text in new.iter().filter(|text| !text.is_paired && !text.is_prose()) {
        changes.push(if had.contains(&text.item) {
            Change::new(ChangeKind::Repeated, &text.item, &text.path, "it has another of this name")
        } else {
            Change::new(ChangeKind::Gained, &text.item, &text.path, format!("loaded {}", describe(&text.when)))
        });
        changes
            .extend(newly_run(None, text, surface).map(|it| Change::new(ChangeKind::Runs, &text.item, &text.path, it)));
        let grants = text.document.map(|document| keys::granted(None, &Keys::of(document, surface, vocabulary)));
        changes.extend(
            grants.into_iter().flatten().map(|it| Change::new(ChangeKind::Loosened, &text.item, &text.path, it)),
        );
    }
    changes
}

/// For each old text that is a document, the place of the new one that it has become. Several may become one.
fn counterparts(old: &[Text<'_>], new: &[Text<'_>]) -> Vec<Option<usize>> {
    let had: HashSet<&ItemId> = old.iter().map(|text| &text.item).collect();
    let (mut namesakes, mut by_text) = (HashMap::<_, Vec<usize>>::new(), HashMap::new());
    for (at, text) in new.iter().enumerate().filter(|(_, text)| text.document.is_some()) {
        namesakes.entry(listed_as(text)).or_default().push(at);
        if !had.contains(&text.item) {
            by_text.entry(text.lines()).or_insert(at);
        }
    }
    by_text.remove(&Vec::new());
    let find = |was: &Text<'_>| {
        was.document?;
        let likeness = |at: &&usize| {
            let now = &new[**at];
            let is_beside = now.path.folder() == was.path.folder();
            (now.path == was.path, is_beside, now.body == was.body, now.item == was.item, now.when == was.when)
        };
        let namesake = namesakes.get(&listed_as(was)).and_then(|all| all.iter().max_by_key(likeness)).copied();
        if namesake.is_some_and(|at| new[at].path == was.path) {
            return namesake;
        }
        let lines = was.lines();
        let same_text = namesake.filter(|at| new[*at].lines() == lines).or(by_text.get(&lines).copied());
        if !was.is_prose() {
            return namesake.filter(|at| new[*at].item == was.item).or(same_text).or(namesake);
        }
        // A rule's name means nothing. One that has gone into a block is looked for there.
        let mut in_blocks = new.iter().filter(|text| text.document.is_none());
        same_text
            .filter(|at| new[*at].when == was.when || !in_blocks.any(|it| it.when == was.when && it.lines() == lines))
    };
    old.iter().map(find).collect()
}

/// A command is the same thing as a skill of its name.
fn listed_as(text: &Text<'_>) -> (Kind, String) {
    (if text.item.kind == Kind::Command { Kind::Skill } else { text.item.kind }, plain_name(&name(text)))
}

/// What the user or the model calls it.
fn name(text: &Text<'_>) -> String {
    let own = text.document.and_then(|document| document.page.front.text("name"));
    match text.item.kind {
        Kind::Agent => own.unwrap_or(RelPath::of(&text.item.name).name()).trim().to_owned(),
        _ => text.item.name.clone(),
    }
}

fn texts(was: &Text<'_>, now: &Text<'_>) -> Vec<(ChangeKind, String)> {
    let mut found = Vec::new();
    if was.when != now.when {
        // Clients read the globs of a package's own rule differently, and at the root they hold as they were meant.
        let is_packages = |text: &Text<'_>| text.document.is_some_and(|it| !it.package.is_root());
        let has_left_package = is_packages(was) && !is_packages(now) && matches!(now.when, When::Globs(_));
        let kind = if has_left_package { ChangeKind::Gained } else { ChangeKind::Trigger };
        found.push((kind, retriggered(&was.when, &now.when)));
    }
    // People call these by their names.
    let is_called = !was.is_prose() || was.when == When::Manual;
    if is_called && listed_as(was).0 != listed_as(now).0 {
        found.push((ChangeKind::Changed, format!("it is now a {}", now.item.kind.noun())));
    }
    if is_called && name(was) != name(now) {
        found.push((ChangeKind::Changed, format!("it is now called `{}`", name(now))));
    }
    if was.body != now.body {
        let (old, new) = (was.lines(), now.lines());
        if old != new {
            found.push((ChangeKind::Changed, edited(beyond(&new, &old), beyond(&old, &new))));
        }
    }
    found
}

/// The shell commands in a text, such as `` !`git log` ``, that the old one did not have.
fn newly_run(was: Option<&Text<'_>>, now: &Text<'_>, surface: &Surface) -> Option<String> {
    if was.is_some_and(|was| was.body == now.body && was.path == now.path) {
        return None;
    }
    let commands = |text: &Text<'_>| Some(arguments::commands_run(text.body, &text.document?.slot(surface).arguments));
    let (old, mut new) = (was.and_then(commands).unwrap_or_default(), commands(now)?);
    new.retain(|command| !old.contains(command));
    (!new.is_empty()).then(|| format!("{} when it is used", code_list(new)))
}

/// How many of the lines the others lack.
fn beyond(lines: &[Line<'_>], others: &[Line<'_>]) -> usize {
    let mut left = HashMap::<&str, usize>::new();
    others.iter().for_each(|line| *left.entry(line).or_default() += 1);
    let mut count = 0;
    for line in lines {
        match left.get_mut(&**line).filter(|left| **left > 0) {
            Some(left) => *left -= 1,
            None => count += 1,
        }
    }
    count
}

/// Which of a skill's other files are gone, different or new.
fn files(before: Side<'_>, was: &FoundDocument, after: Side<'_>, now: &FoundDocument) -> Vec<(ChangeKind, String)> {
    let (old, new) = (other_files(before, was), other_files(after, now));
    let changed: Vec<&String> = old.keys().filter(|name| old.get(*name) != new.get(*name)).collect();
    let added: Vec<&String> = new.keys().filter(|name| !old.contains_key(*name)).collect();
    let mut found = Vec::new();
    if !changed.is_empty() {
        found.push((ChangeKind::Changed, format!("files changed or removed: {}", code_list(changed))));
    }
    if !added.is_empty() {
        found.push((ChangeKind::Gained, format!("files added: {}", code_list(added))));
    }
    found
}

/// By their paths from the skill's folder, with LF endings.
fn other_files(side: Side<'_>, document: &FoundDocument) -> BTreeMap<String, Vec<u8>> {
    let (folder, mut files) = (document.path.folder(), BTreeMap::new());
    if document.item.kind != Kind::Skill {
        return files;
    }
    for (path, _) in side.reader.files.walk(&folder).unwrap_or_default() {
        let name = path.below(&folder).filter(|name| *name != SKILL_FILE && !is_litter(&path));
        if let (Some(name), Ok(Some(file))) = (name, side.reader.files.read(&path)) {
            let as_text = str::from_utf8(&file.bytes).map(|it| text::normalise(it).as_bytes().to_vec());
            files.insert(name.to_owned(), as_text.unwrap_or_else(|_| file.bytes.to_vec()));
        }
    }
    files
}
