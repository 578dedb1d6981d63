//! The keys of a rule, skill, subagent or command, by what they mean to the surface that reads them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use terret_clients::names::{GRANT_KEYS, TOOLS};
use terret_clients::{Role, Slot, Surface};
use terret_dialects::tools::Grant;
use terret_dialects::{MANUAL, SurfaceSlot, Vocabulary, parse};
use terret_load::When;
use terret_load::documents::FoundDocument;
use terret_model::text::code_list;
use terret_model::text::{strings, wildcard};
use terret_model::{Kind, split_list};

use super::change::ChangeKind;

/// The values of `permissionMode` that skip no question.
const ASKING_MODES: [&str; 3] = ["default", "plan", "dontAsk"];

pub(super) struct Keys<'a> {
    slot: &'a Slot,
    /// Under their portable names, without those that say when it is loaded.
    values: BTreeMap<&'a str, Key>,
    /// What a subagent is limited to.
    tools: Option<Grant>,
}

struct Key {
    value: Value,
    /// The client is known to act on it here.
    is_known: bool,
}

impl<'a> Keys<'a> {
    pub fn of(document: &'a FoundDocument, surface: &'a Surface, vocabulary: &Vocabulary) -> Self {
        let (slot, kind, front) = (document.slot(surface), document.item.kind, &document.page.front);
        let mut values = BTreeMap::new();
        for field in front.0.iter().filter(|field| !field.value.is_null() && field.value != "") {
            let portable = slot.fields.iter().find(|(_, native)| **native == field.key).map(|(key, _)| key.as_str());
            let key = portable.unwrap_or(&field.key);
            let is_caption = key == "description" && kind == Kind::Rule && document.when != When::OnDemand;
            if is_caption
                || key == "name"
                || is_trigger(slot, kind, &field.key)
                || slot.body_key.as_deref() == Some(key)
            {
                continue;
            }
            let value = match (key, &field.value, front.list(&field.key)) {
                ("tools" | "disallowedTools" | "allowed-tools", _, Some(list)) => {
                    Value::from_iter(BTreeSet::from_iter(list))
                }
                (_, Value::String(text), _) => text.trim().into(),
                (_, value, _) => value.clone(),
            };
            // Another client's file names that client's model.
            let is_foreign_model = key == "model" && slot.role == Role::Borrowed && !takes_model(surface, &value);
            values.insert(key, Key { value, is_known: slot.knows(&field.key) && !is_foreign_model });
        }
        let mut tools = None;
        if kind == Kind::Agent {
            let native = parse::Page { front: front.clone(), body: String::new() };
            let portable = parse::portable(&native, &SurfaceSlot { target: surface, slot, kind, vocabulary }).front;
            tools = Grant::of(&portable);
        }
        Self { slot, values, tools }
    }

    fn known(&self, key: &str) -> Option<&Value> {
        self.values.get(key).filter(|it| it.is_known).map(|it| &it.value)
    }
}

fn takes_model(surface: &Surface, name: &Value) -> bool {
    surface.client.models.names.iter().any(|pattern| wildcard(pattern, name.as_str().unwrap_or_default()))
}

fn is_trigger(slot: &Slot, kind: Kind, key: &str) -> bool {
    let modes = [slot.always.as_ref(), slot.on_demand.as_ref(), slot.globs.as_ref().map(|globs| &globs.set)];
    let is_globs =
        slot.globs.as_ref().is_some_and(|globs| globs.key == key || globs.overridden_by.as_deref() == Some(key));
    let steers_rule = kind == Kind::Rule && (is_globs || matches!(key, "globs" | "paths" | "alwaysApply"));
    steers_rule || key == MANUAL || modes.into_iter().flatten().chain([&slot.manual]).any(|keys| keys.contains_key(key))
}

pub(super) fn compare(old: &Keys<'_>, new: &Keys<'_>) -> Vec<(ChangeKind, String)> {
    let mut found: Vec<_> = granted(Some(old), new).into_iter().map(|detail| (ChangeKind::Loosened, detail)).collect();
    let tools = tools(old.tools.as_ref(), new.tools.as_ref());
    let (mut lost, mut changed) = (Vec::new(), Vec::new());
    for (key, was) in &old.values {
        // In its own folder a client may act on keys that terret does not know.
        let counts = was.is_known || old.slot.role != Role::Borrowed;
        let limits_tools = matches!(*key, "tools" | "disallowedTools") || old.slot.readonly.contains_key(*key);
        let is_told = limits_tools && (!tools.is_empty() || old.slot.tool_style != new.slot.tool_style);
        match new.values.get(key).filter(|now| now.is_known || !was.is_known) {
            _ if !counts || is_told || was.value == "inherit" => {}
            None => lost.push(key),
            Some(now) if now.value != was.value && !is_granted(key, Some(old), new) => changed.push(key),
            Some(_) => {}
        }
    }
    for (key, now) in new.values.iter().filter(|(key, _)| !old.values.contains_key(*key)) {
        let is_told = matches!(*key, "description" | "tools" | "disallowedTools") || GRANT_KEYS.contains(key);
        let is_frame = old.slot.path != new.slot.path && !new.slot.fields.contains_key(*key);
        if now.is_known && !is_told && !is_frame && now.value != "inherit" {
            changed.push(key);
        }
    }
    found.extend(tools);
    found.extend((!lost.is_empty()).then(|| (ChangeKind::Changed, format!("keys removed: {}", code_list(lost)))));
    found.extend((!changed.is_empty()).then(|| (ChangeKind::Changed, format!("keys changed: {}", code_list(changed)))));
    found
}

/// What the keys grant that the old ones did not, a phrase for each.
pub(super) fn granted(old: Option<&Keys<'_>>, new: &Keys<'_>) -> Vec<String> {
    let mut found = Vec::new();
    for key in GRANT_KEYS.into_iter().filter(|key| is_granted(key, old, new)) {
        let words = match new.known(key) {
            Some(Value::Object(map)) => map.keys().cloned().collect(),
            value => new_words(old.and_then(|old| old.known(key)), value),
        };
        found.push(format!("`{key}` grants {}", code_list(words)));
    }
    found
}

fn is_granted(key: &str, old: Option<&Keys<'_>>, new: &Keys<'_>) -> bool {
    let (was, now) = (old.and_then(|old| old.known(key)), new.known(key));
    GRANT_KEYS.contains(&key) && new_words(was, now).iter().any(|word| !ASKING_MODES.contains(&word.as_str()))
}

fn new_words(was: Option<&Value>, now: Option<&Value>) -> Vec<String> {
    let words =
        |value: Option<&Value>| -> Vec<String> { value.into_iter().flat_map(strings).flat_map(split_list).collect() };
    let (old, mut new) = (words(was), words(now));
    new.retain(|word| !old.contains(word));
    new
}

/// The tools that a subagent may newly use, and those that it no longer may.
fn tools(old: Option<&Grant>, new: Option<&Grant>) -> Vec<(ChangeKind, String)> {
    if old.is_some() && new.is_none() {
        return vec![(ChangeKind::Loosened, "it may now use every tool".to_owned())];
    }
    let named = old.into_iter().chain(new).flat_map(Grant::names);
    let (mut wider, mut narrower) = (Vec::new(), Vec::new());
    for tool in named.chain(TOOLS).collect::<BTreeSet<_>>() {
        match (old.is_none_or(|old| old.covers(tool)), new.is_none_or(|new| new.covers(tool))) {
            (false, true) => wider.push(tool),
            (true, false) => narrower.push(tool),
            _ => {}
        }
    }
    let wider = (!wider.is_empty()).then(|| (ChangeKind::Loosened, format!("it may now use {}", code_list(wider))));
    let limit = if old.is_some() { ChangeKind::Changed } else { ChangeKind::Tightened };
    let narrower = (!narrower.is_empty()).then(|| (limit, format!("it may no longer use {}", code_list(narrower))));
    wider.into_iter().chain(narrower).collect()
}
