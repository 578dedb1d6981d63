//! What a slot of rules, skills, subagents or commands makes of one file. Nothing here reads the tree.

use terret_clients::{Negation, SameName, Slot};
use terret_model::{Front, Kind, SKILL_FILE, is_for_every_file};

use crate::text::When;

/// The kinds that lie in such slots.
pub const DOCUMENT_KINDS: [Kind; 4] = [Kind::Rule, Kind::Skill, Kind::Agent, Kind::Command];

/// Why a client passes over a file in its slot.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Skip {
    Unreadable,
    /// Its keys tell this client to.
    Hidden,
    /// It is a rule that is not always on, and the client has no others.
    Scoped,
    InvalidYaml,
    LongDescription,
    /// The client requires this portable key.
    Lacks(String),
}

/// What becomes of an item beside one of its name in an earlier slot.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fate {
    Loaded,
    /// It may be loaded in place of the other.
    Perhaps,
    Shadowed,
}

pub fn after_namesake(same_name: SameName) -> Fate {
    match same_name {
        SameName::First => Fate::Shadowed,
        SameName::Any => Fate::Perhaps,
        SameName::All | SameName::Unknown => Fate::Loaded,
    }
}

/// The name that a file would have, if the client looked as deep as that. `below` is its path from the slot's folder.
pub fn name_at_any_depth<'a>(slot: &Slot, kind: Kind, below: &'a str) -> Option<&'a str> {
    if kind == Kind::Skill { below.strip_suffix(SKILL_FILE)?.strip_suffix('/') } else { slot.stem(below) }
}

/// The name under which the client finds that file, if it does.
pub fn name_in<'a>(slot: &Slot, kind: Kind, below: &'a str) -> Option<&'a str> {
    name_at_any_depth(slot, kind, below).filter(|name| slot.nested || !name.contains('/'))
}

/// The list that the client puts an item in, and its name there. Two items are namesakes if both are equal.
pub fn listed_as(slot: &Slot, kind: Kind, name: &str) -> (Kind, String) {
    match kind {
        Kind::Agent if !slot.known_by_path => (kind, name.rsplit('/').next().unwrap_or(name).to_owned()),
        _ if slot.among_skills => (Kind::Skill, name.to_owned()),
        _ => (kind, name.to_owned()),
    }
}

/// The value of a portable key.
pub fn portable_text<'a>(slot: &Slot, front: &'a Front, key: &str) -> Option<&'a str> {
    front.text(slot.fields.get(key).map_or(key, String::as_str))
}

/// Why the client passes over a file with these keys, if it does. `is_lax` is as in [`crate::Page`].
pub fn skip(slot: &Slot, kind: Kind, front: &Front, is_lax: bool) -> Option<Skip> {
    // Every fact is named, so that a new one does not compile until it is said what it means for loading.
    #[rustfmt::skip]
    let Slot {
        hide: _, skips_scoped, always, strict_yaml, on_demand, requires, caps: _,
        // These say which files are found, how they are parsed, and when they are loaded.
        path: _, surfaces: _, suffixes: _, nested: _, same_name: _, among_skills: _, listing: _, unless: _, list: _,
        switches: _, needs_switches: _, syntax: _, body_key: _, fields: _, always_by_default: _, globs: _, manual: _,
        manual_file: _, imports: _, imports_from_root: _, skips_prefix: _, in_packages: _, links_once: _,
        known_by_path: _,
        // These are for writing, importing, verifying and reports.
        role: _, evidence: _, doubtful_suffixes: _, summary_lines: _, awaits: _, declared: _, other_keys: _,
        set: _, defaults: _, plain_names: _, arguments: _, tool_style: _, tool_names: _, tool_aliases: _, readonly: _,
        readonly_is_weak: _, effort_in_model: _,
    } = slot;
    if slot.hides(front) {
        return Some(Skip::Hidden);
    }
    if *skips_scoped && always.as_ref().is_some_and(|keys| !keys.is_empty() && !front.holds(keys)) {
        return Some(Skip::Scoped);
    }
    if is_lax && *strict_yaml {
        return Some(Skip::InvalidYaml);
    }
    if portable_text(slot, front, "description").is_some_and(|text| slot.refuses_description(text).is_some()) {
        return Some(Skip::LongDescription);
    }
    // Only a rule that the model picks needs a name or a description.
    if kind == Kind::Rule && !on_demand.as_ref().is_some_and(|keys| front.holds(keys)) {
        return None;
    }
    requires.iter().find(|key| portable_text(slot, front, key).is_none()).cloned().map(Skip::Lacks)
}

/// When the client loads a file with these keys. `has_manual_file` says that the slot's `manual_file` lies beside it.
pub fn when(slot: &Slot, kind: Kind, front: &Front, has_manual_file: bool) -> When {
    if kind != Kind::Rule {
        let is_unlisted = kind == Kind::Command && !slot.among_skills;
        let is_manual = is_unlisted || has_manual_file || front.holds(&slot.manual);
        return if is_manual { When::Manual } else { When::OnDemand };
    }
    let globs = as_read(slot.globs_in(front), slot.negation());
    if let Some(always) = &slot.always {
        let is_default =
            always.is_empty() || (slot.always_by_default && always.keys().all(|key| front.get(key).is_none()));
        if front.holds(always) || is_for_every_file(&globs) || (is_default && globs.is_empty()) {
            return When::Always;
        }
    }
    if !globs.is_empty() {
        When::Globs(globs)
    } else if slot.on_demand.is_some() && portable_text(slot, front, "description").is_some() {
        When::OnDemand
    } else {
        When::Manual
    }
}

/// The patterns that match what a client's reading of these does.
fn as_read(globs: Vec<String>, negation: Negation) -> Vec<String> {
    let (negated, others): (Vec<String>, Vec<String>) = globs.iter().cloned().partition(|glob| glob.starts_with('!'));
    match negation {
        Negation::Inverts if !negated.is_empty() => [vec!["**".to_owned()], negated, others].concat(),
        Negation::Unknown if !others.is_empty() => others,
        _ => globs,
    }
}
