//! A client's own files and entries, read back into portable terms. The same client data drives both directions.
//!
//! Reading need not be exact. Whatever rendering the result would not give back is found by [`remainder`], and
//! kept under `x-ID`.

pub mod mcp;
mod tools;

use serde_json::Value;
use terret_clients::names::{BEHAVIOUR_KEYS, GRANT_KEYS};
use terret_clients::{Client, Declared, Keys, Slot, Syntax};
use terret_model::{Code, Diagnostic, Field, Format, Front, Kind, RelPath, Result, is_for_every_file, limits, text};

use crate::render::MANUAL;
use crate::{Credit, SurfaceSlot, arguments, frontmatter, known_keys, models, plain_name, shield};

/// A file's keys and body, in whichever terms it uses.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Page {
    pub front: Front,
    pub body: String,
}

/// Reads a file of a slot. The comment that names its source is left out.
pub fn file(slot: &Slot, path: &RelPath, bytes: &[u8]) -> Result<Page> {
    if bytes.len() > limits::TEXT_ITEM_BYTES {
        let error = Diagnostic::error(Code::Limit, "a text item may be 4 MiB at most").at(path, 1);
        return Err(error.hint("move the bulk into a file beside a skill").into());
    }
    let (mut text, _) = Credit::split(&text::normalise(text::utf8(path, bytes)?));
    end_line(&mut text);
    let format = match slot.syntax.format() {
        Some(Format::Json) => Format::Jsonc,
        Some(format) => format,
        None => {
            return match frontmatter::parse(path, &text) {
                Ok((front, body)) => Ok(Page { front, body: body.to_owned() }),
                // People write frontmatter even where the client has none, but there a rule of dashes is just text.
                Err(_) if slot.syntax == Syntax::Plain => Ok(Page { front: Front::default(), body: text }),
                Err(failure) => Err(failure),
            };
        }
    };
    let body_key = slot.body_key.as_deref().unwrap_or("prompt");
    let Some(mut page) = table(&terret_edit::parse(path, format, &text)?, body_key) else {
        let error =
            Diagnostic::error(Code::MissingKey, format!("this file has no text under `{body_key}`")).at(path, 1);
        return Err(error.hint(format!("add `{body_key}`, or move the file elsewhere")).into());
    };
    keep_comments(&mut page.front, &terret_edit::comments(path, format, &text));
    Ok(page)
}

/// An item that is one table, with its body under `body_key`.
pub fn table(value: &Value, body_key: &str) -> Option<Page> {
    let mut body = text::normalise(value.get(body_key)?.as_str()?).into_owned();
    end_line(&mut body);
    let others = value.as_object()?.iter().filter(|(key, _)| *key != body_key);
    Some(Page { front: Front(others.map(|(key, value)| Field::new(key, value.clone())).collect()), body })
}

/// An entry of a client's settings, with the file that its text was included from. `None` if it has no text of its own,
/// or includes something that a file could not. `read` gives the text of a file that may be included.
pub fn declared(
    declared: &Declared,
    settings: &RelPath,
    entry: &Value,
    read: impl Fn(&RelPath) -> Option<String>,
) -> Option<(Page, Option<RelPath>)> {
    let mut page = table(entry, declared.body_key.as_ref()?)?;
    let Some((open, close)) = declared.include.as_deref().and_then(|pattern| pattern.split_once("{path}")) else {
        return Some((page, None));
    };
    let Some((before, rest)) = page.body.split_once(open) else { return Some((page, None)) };
    let (reference, after) = rest.split_once(close).filter(|(_, after)| !after.contains(open))?;
    let path = settings.folder().follow(reference)?;
    page.body = format!("{before}{}{after}", text::normalise(&read(&path)?).trim_end());
    Some((page, Some(path)))
}

/// A subagent is known by its `name`, unless that is only a title. `name` is that of its file, with its subfolder.
pub fn name_subagent(name: &mut String, portable: &mut Front, client: &Client) {
    let Some(own) = portable.text("name").map(str::trim) else { return };
    let as_is = client.is_portable() && !own.contains(['/', '\\']) && !own.starts_with('.');
    if as_is || plain_name(own) == own.replace('_', "-") {
        *name = RelPath::of(name).folder().join(own).to_string();
    } else {
        portable.set("name", RelPath::of(name).name());
    }
}

/// What tells items apart: a subagent has no folder in its name.
pub fn key(kind: Kind, name: &str) -> String {
    let name = if kind == Kind::Agent { name.rsplit('/').next().unwrap_or(name) } else { name };
    name.replace('/', "-").to_lowercase()
}

/// Puts comments above the first key, as YAML comments.
pub fn keep_comments(front: &mut Front, comments: &[String]) {
    if comments.is_empty() {
        return;
    }
    if front.0.is_empty() {
        front.put(Field { spelling: Some("description:\n".into()), ..Field::new("description", Value::Null) });
    }
    let above: String = comments.iter().map(|comment| format!("# {comment}\n")).collect();
    front.0[0].spelling = Some(above + &frontmatter::render(&Front(front.0[..1].to_vec())));
}

fn end_line(text: &mut String) {
    if !text.is_empty() && !text.ends_with('\n') {
        text.push('\n');
    }
}

/// What a native item means in portable terms.
pub fn portable(native: &Page, reader: &SurfaceSlot<'_>) -> Page {
    let (slot, kind) = (reader.slot, reader.kind);
    let as_is = reader.target.client.is_portable();
    let mut front = Front::default();
    for field in &native.front.0 {
        let key = field.key.as_str();
        match slot.fields.iter().find(|(_, native)| *native == key).map(|(portable, _)| portable.as_str()) {
            // The client ignores these keys, and terret would act on them.
            _ if matches!(key, "clients" | "except") || (kind == Kind::Rule && steers_rule(key, slot)) => {}
            // What grants something stays with its client.
            own if GRANT_KEYS.contains(&own.unwrap_or(key)) => {}
            _ if as_is && !slot.set.contains_key(key) => front.put(field.clone()),
            _ if key != MANUAL && slot.manual.contains_key(key) && native.front.holds(&slot.manual) => {}
            Some("tools") => {}
            Some("model") if kind != Kind::Skill => model(field, reader, &mut front),
            Some(portable) => front.put(field.renamed(portable)),
            None if key == "description" || (key == MANUAL && matches!(kind, Kind::Skill | Kind::Command)) => {
                front.put(field.clone())
            }
            // Skills are one format in every client, and a command's copy often keeps Claude Code's keys.
            None if kind == Kind::Skill && !slot.manual.contains_key(key) => front.put(field.clone()),
            None if slot.syntax == Syntax::Plain && is_portable_key(key, kind) => front.put(field.clone()),
            None => {}
        }
    }
    match kind {
        Kind::Rule => activation(&native.front, slot, &mut front),
        Kind::Agent => tools::read(&native.front, reader, &mut front),
        _ if native.front.holds(&slot.manual) => front.set(MANUAL, true),
        _ => {}
    }
    let body = match kind {
        Kind::Command => arguments::from_command(&native.body, &slot.arguments),
        Kind::Skill => arguments::from_skill(&native.body, &slot.arguments),
        _ => shield::uncovered(&native.body),
    };
    Page { front, body }
}

fn is_portable_key(key: &str, kind: Kind) -> bool {
    known_keys(kind).contains(&key) || BEHAVIOUR_KEYS.contains(&key)
}

fn steers_rule(key: &str, slot: &Slot) -> bool {
    let own_globs = slot.globs.as_ref().is_some_and(|globs| globs.key == key);
    own_globs || matches!(key, "globs" | "paths" | "alwaysApply" | "on_demand" | "critical" | MANUAL)
}

/// A name that only this client would take is tied to it.
fn model(field: &Field, reader: &SurfaceSlot<'_>, front: &mut Front) {
    let Some(mut name) = field.value.as_str() else { return };
    if let Some((model, effort)) = reader.slot.effort_in_model.as_deref().and_then(|pattern| {
        let (between, end) = pattern.strip_prefix("{model}")?.split_once("{effort}")?;
        name.strip_suffix(end)?.rsplit_once(between)
    }) {
        front.set("effort", effort);
        name = model;
    }
    match name {
        "inherit" => front.put(field.renamed("model")),
        // The client's own word, which terret would take for a tier.
        _ if models::TIERS.contains(&name) => {}
        _ => front.set("model", serde_json::json!({ &reader.target.client.id: name })),
    }
}

fn activation(native: &Front, slot: &Slot, front: &mut Front) {
    let always = slot.always.as_ref().is_some_and(|keys| native.holds(keys));
    let field = slot.globs.as_ref().and_then(|globs| native.field(&globs.key));
    let globs = field.and_then(|field| native.list(&field.key)).unwrap_or_default();
    // A flag that is absent is false.
    let fits =
        |keys: &Keys| keys.iter().all(|(key, value)| native.get(key).map_or(*value == false, |own| own == value));
    let mode_keys =
        || slot.always.iter().flatten().map(|(key, _)| key).filter(|key| field.is_none_or(|f| f.key != **key));
    let another_mode = mode_keys().any(|key| native.text(key).is_some());
    match field {
        _ if always => {}
        Some(field) if !globs.is_empty() => {
            // Globs for every file still wait for one, unless they are the client's way to say "always".
            let awaits_a_file =
                is_for_every_file(&globs) && slot.always.as_ref().is_some_and(|keys| !keys.contains_key(&field.key));
            front.put(match field.key.as_str() {
                "globs" | "paths" if field.spelling.is_some() => field.clone(),
                _ => Field::new("globs", globs),
            });
            if awaits_a_file {
                front.set("alwaysApply", false);
            }
        }
        _ if slot.on_demand.as_ref().is_some_and(fits) || another_mode => {
            front.set("on_demand", true);
            // The model picks a rule by its description, and only in that mode.
            if front.text("description").is_none() || !slot.on_demand.as_ref().is_some_and(fits) {
                front.set(MANUAL, true);
            }
        }
        _ => {}
    }
}

/// The `x-ID` keys that turn `rendered` back into `native`. With `exact`, a key that `native` lacks is set to null.
pub fn remainder(native: &Front, rendered: &Front, reader: &SurfaceSlot<'_>, exact: bool) -> Front {
    let slot = reader.slot;
    let is_globs = |key: &str| slot.globs.as_ref().is_some_and(|globs| globs.key == key);
    let modes = [slot.always.as_ref(), slot.on_demand.as_ref(), slot.globs.as_ref().map(|globs| &globs.set)];
    let is_mode = |key: &str| modes.iter().flatten().any(|keys| keys.contains_key(key));
    let words = |front: &Front, key: &str| {
        front.list(key).map(|words| words.into_iter().collect::<std::collections::BTreeSet<_>>())
    };
    let same = |key: &str, value: &Value| match (value, rendered.get(key)) {
        (Value::String(own), Some(Value::String(new))) if own.trim() == new.trim() => true,
        (_, Some(_)) if slot.fields.get("tools").is_some_and(|tools| tools == key) && !value.is_object() => {
            words(native, key) == words(rendered, key)
        }
        (_, new) => new == Some(value),
    };
    let differs = |field: &&Field| {
        let blank = field.value.is_null() || field.value == "";
        let settled = is_globs(&field.key) || (is_mode(&field.key) && field.value.is_boolean());
        !blank && !settled && !same(&field.key, &field.value)
    };
    let mut keys: Vec<Field> = native.0.iter().filter(differs).cloned().collect();
    let added = rendered.0.iter().map(|field| field.key.as_str()).filter(|key| {
        let harmless = *key == "name" || (*key == "description" && reader.kind != Kind::Rule);
        exact && native.field(key).is_none() && !harmless && !is_globs(key) && !is_mode(key)
    });
    keys.extend(added.map(|key| Field::new(key, Value::Null)));
    Front(keys)
}
