//! The facts about permission rules and ignore files, and how firmly each sort of denial holds.

use serde_json::json;
use terret_clients::{Hooks, PermissionLayout, Permissions, Reply};
use terret_hook::native::{self, Native};
use terret_hook::rule::{Decision, Rule};
use terret_hook::{Permission, SETTINGS_FILE, event};
use terret_model::text::code_list;
use terret_model::{Format, Kind, RelPath, SOURCE_DIR};

use super::experiment::{Check, Experiment, Planted};
use super::hooks;
use super::list::FactList;
use super::scope::Scope;
use crate::marker::Marker;
use crate::sandbox::Step;

/// A tool, and what a rule on it is about.
const SORTS: [(&str, &str); 3] = [("Bash", "a command"), ("Read", "reading a path"), ("Edit", "writing a path")];

pub fn list(facts: &mut FactList) {
    let target = facts.target;
    let dialect = target.client.permissions.as_ref().filter(|dialect| target.is_among(&dialect.surfaces));
    let place =
        dialect.and_then(|it| it.path.as_ref().or_else(|| Some(&target.client.files.get(it.file.as_ref()?)?.path)));
    let own = dialect.zip(place);
    if let Some((dialect, place)) = own {
        facts.about(Kind::Permission, place, &dialect.evidence);
        let experiment =
            denial(facts, "Bash").and_then(|(rule, attempt)| natively(facts, dialect, place, &rule, attempt));
        facts.slot(format!("holds {} rules", code_list(dialect.decisions.values())), experiment);
        if facts.scope == Scope::Project {
            dialect.conditions.iter().for_each(|condition| facts.detail(condition, None));
            facts.awaits(dialect.awaits.as_ref());
        }
    }
    if facts.scope == Scope::Project {
        SORTS.into_iter().for_each(|(tool, what)| guarantee(facts, own, tool, what));
        ignore_file(facts);
    }
}

fn guarantee(facts: &mut FactList, own: Option<(&Permissions, &RelPath)>, tool: &str, what: &str) {
    let target = facts.target;
    let Some((rule, attempt)) = denial(facts, tool) else { return };
    let own = own.filter(|(dialect, _)| !dialect.partial && native::spell(dialect, &rule, false).is_some());
    let refuses = |dialect: &&Hooks| {
        let sees = dialect.tools.contains_key(tool) || (tool == "Read" && dialect.tools.contains_key("Bash"));
        sees && dialect.event_on(event::PRE_TOOL, &target.id).is_some_and(|it| it.obeyed_on(Reply::Deny, &target.id))
    };
    let guard =
        target.client.hooks.as_ref().filter(refuses).and_then(|dialect| Some((dialect, dialect.path.as_ref()?)));
    let (firmness, experiment) = match (own, guard) {
        (Some((dialect, place)), _) => {
            facts.about(Kind::Permission, place, &dialect.evidence);
            ("`enforced`, by the client's own rule", natively(facts, dialect, place, &rule, attempt))
        }
        (None, Some((dialect, place))) => {
            facts.about(Kind::Permission, place, &dialect.evidence);
            let (settings, key) =
                (RelPath::of(SOURCE_DIR).join(SETTINGS_FILE), ["permissions", "deny"].map(String::from));
            let guarded = hooks::wired(facts, dialect, event::PRE_TOOL, false).zip(attempt).map(|(entry, attempt)| {
                attempt.beside(entry).refused_by(dialect).set(
                    Scope::Project,
                    settings,
                    Format::Toml,
                    &key,
                    json!([rule.rule]),
                )
            });
            ("`guarded`, by a hook that a shell can get round", guarded)
        }
        (None, None) => return,
    };
    facts.detail(format!("a denial of {what} is {firmness}"), experiment);
}

/// A deny rule, and if this client can make them a call that it forbids and a like one that it does not.
fn denial(facts: &mut FactList, tool: &str) -> Option<(Permission, Option<Experiment>)> {
    let (denied, free) = (facts.marker(), facts.marker());
    let detail = if tool == "Bash" { format!("mkdir {denied}:*") } else { format!("/{}.txt", denied.name()) };
    let rule = Rule::parse(&format!("{tool}({detail})")).ok()?;
    let attempt = [(free, true), (denied, false)].into_iter().try_fold(Experiment::default(), |it, (marker, works)| {
        let file = RelPath::of(&format!("{}.txt", marker.name()));
        Some(match tool {
            "Bash" => it.step(Step::trace(marker)).expect(Check::Ran(marker, works)),
            "Read" => it.read(file, marker).expect(Check::Seen(marker, works)),
            _ => facts
                .target
                .launch()?
                .write
                .as_ref()
                .map(|_| it.step(Step::Write(file, marker)).expect(Check::Ran(marker, works)))?,
        })
    });
    Some((Permission::new(Decision::Deny, rule), attempt))
}

fn natively(
    facts: &FactList,
    dialect: &Permissions,
    place: &RelPath,
    rule: &Permission,
    attempt: Option<Experiment>,
) -> Option<Experiment> {
    let (word, attempt) = (dialect.decisions.get(&Decision::Deny)?, attempt?);
    let format = dialect.file.as_ref().and_then(|name| facts.target.client.files.get(name)).map(|file| file.format);
    let set = |it: Experiment, key: &[String], value| {
        Some(it.set(facts.scope, place.clone(), format?, &[&dialect.key[..], key].concat(), value))
    };
    match (native::spell(dialect, rule, false)?, dialect.layout) {
        (Native::Listed(text), _) => set(attempt, std::slice::from_ref(word), json!([text])),
        (Native::Keys(keys), _) => keys.iter().try_fold(attempt, |it, key| set(it, key, json!(word))),
        (Native::Prefix(words), PermissionLayout::PrefixRules) => {
            let line = format!("prefix_rule(pattern={}, decision={})\n", json!(words), json!(word));
            Some(attempt.plant(facts.scope, place.clone(), Planted::Lines(line)))
        }
        _ => None,
    }
}

fn ignore_file(facts: &mut FactList) {
    let target = facts.target;
    let Some(file) = target.client.ignore.as_ref().filter(|file| target.is_among(&file.surfaces)) else { return };
    facts.about(Kind::Ignore, &file.path, &file.evidence);
    let (hidden, free) = (facts.marker(), facts.marker());
    let listed =
        Experiment::default().plant(Scope::Project, file.path.clone(), Planted::Lines(format!("{}\n", hidden.name())));
    let read = |it: Experiment, (marker, works): (Marker, bool)| {
        it.read(RelPath::of(&marker.name()), marker).expect(Check::Seen(marker, works))
    };
    let experiment = [(hidden, false), (free, true)].into_iter().fold(listed, read);
    match file.advisory {
        true => facts.slot("names files to leave out, but does not stop a read: `advised`", None),
        false => facts.slot("names files that the client's tool does not read: `enforced`", experiment),
    }
    file.conditions.iter().for_each(|condition| facts.detail(condition, None));
}
