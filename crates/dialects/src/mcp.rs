//! An MCP server as one client's entry.

use serde_json::{Map, Value};
use terret_clients::names::SERVER_KEYS;
use terret_clients::{McpPart, McpShape, McpSlot, OtherKeys, Surface};
use terret_model::{Piece, Server, Transport, pieces};

use crate::variables::{self, EDITOR_VARIABLES, ENV_FILE, FOLDER, INHERIT, WORKSPACE_FOLDER};
use crate::{Remarks, addressed_to};

#[derive(Debug, Clone, PartialEq)]
pub struct Entry {
    pub value: Map<String, Value>,
    pub remarks: Remarks,
}

/// What the server is called in this slot. Its tools' names are the same either way.
pub fn name(server: &Server, slot: &McpSlot) -> String {
    let is_refused = |letter: char| {
        slot.name_marks.as_ref().is_some_and(|marks| !letter.is_ascii_alphanumeric() && !marks.contains(letter))
    };
    server.meta.id.name.replace(is_refused, "_")
}

/// The entry, or why the slot cannot have one. A variable's value is never looked at.
pub fn render(server: &Server, slot: &McpSlot, target: &Surface) -> Result<Entry, String> {
    let shape =
        slot.shape(server.transport).ok_or_else(|| format!("there is no {} transport", server.transport.as_str()))?;
    let (server, name) = (&variables::plain(server, slot.asks_for_inputs), name(server, slot));
    let named = slot.name_key.clone().map(|key| (key, name.as_str().into()));
    let mut entry = Entry { value: named.into_iter().chain(shape.set.clone()).collect(), remarks: Remarks::default() };
    if name != server.meta.id.name {
        entry.remarks.notes.push(format!("it is called `{name}` here"));
    }
    let is_stdio = server.transport == Transport::Stdio;
    if is_stdio {
        let direct = stdio(server, slot, shape);
        if direct.is_none() {
            if slot.withholds_environment {
                return Err("a server gets none of the user's variables, and no reference is expanded".into());
            }
            entry.remarks.notes.push("it starts through `terret mcp exec`, which fills in its variables".into());
        }
        entry.value.extend(direct.unwrap_or_else(|| launcher(server, slot, shape, target.client.is_at_home)));
    } else {
        remote(server, slot, shape, &mut entry)?;
    }
    inherit(server, slot, shape, &mut entry);
    for (key, value) in &server.other {
        if key == INHERIT || (is_stdio && [FOLDER, ENV_FILE].contains(&key.as_str())) {
            continue;
        }
        // Where there is no filter, a deny rule or a guard stands in.
        if server.tool_list(key).is_some() {
            entry.value.extend(slot.filter.get(key).map(|native| (native.clone(), value.clone())));
            continue;
        }
        let unknown_but_kept = slot.other_keys == OtherKeys::Keep && !SERVER_KEYS.contains(&key.as_str());
        match shape.fields.get(key).or(unknown_but_kept.then_some(key)) {
            Some(native) => drop(entry.value.insert(native.clone(), value.clone())),
            None => entry.remarks.lost_key(key),
        }
    }
    for (key, value) in addressed_to(&server.native, target).flatten() {
        if value.is_null() {
            entry.value.shift_remove(key);
        } else {
            entry.value.insert(key.clone(), value.clone());
        }
    }
    Ok(entry)
}

/// Names the variables that the server inherits, to a client that would withhold them.
fn inherit(server: &Server, slot: &McpSlot, shape: &McpShape, entry: &mut Entry) {
    for name in variables::inherited(server) {
        match (&shape.named, &shape.values) {
            (Some(key), _) => {
                let named = entry.value.entry(key).or_insert_with(|| Value::Array(Vec::new()));
                if let Some(named) = named.as_array_mut().filter(|named| !named.contains(&name.into())) {
                    named.push(name.into());
                }
            }
            (None, Some(key)) if slot.withholds_secrets => {
                let values = entry.value.entry(key).or_insert_with(|| Value::Object(Map::new()));
                values[name] = spell(&format!("${{{name}}}"), McpPart::Env, slot, false).into();
            }
            _ if slot.withholds_environment => {
                entry.remarks.lost(format!("the server does not get `{name}`"), "leave this client out with `except`");
            }
            _ => {}
        }
    }
}

/// `None` if the client cannot expand one of the references, or has no key for one of the paths.
fn stdio(server: &Server, slot: &McpSlot, shape: &McpShape) -> Option<Map<String, Value>> {
    // A shell would do with `$WORD` what the client does.
    let is_script = |arg: &str| {
        server.target.ends_with("sh") && server.args.iter().any(|it| it == "-c" || it == "-lc") && !arg.contains("${")
    };
    let args = server.args.iter().map(|arg| spell(arg, McpPart::Args, slot, is_script(arg)));
    let args = args.collect::<Option<Vec<_>>>()?;
    let mut entry = program(spell(&server.target, McpPart::Command, slot, false)?, args, shape);
    let (mut values, mut named) = (Map::new(), Vec::new());
    for (name, text) in &server.values {
        if shape.named.is_some() && pieces(text) == [Piece::Variable { name, default: None }] {
            named.push(Value::from(name.as_str()));
        } else {
            values.insert(name.clone(), spell(text, McpPart::Env, slot, false)?.into());
        }
    }
    if !values.is_empty() {
        entry.insert(shape.values.clone()?, values.into());
    }
    entry.extend(shape.named.clone().filter(|_| !named.is_empty()).map(|key| (key, named.into())));
    for key in [FOLDER, ENV_FILE] {
        if let Some(path) = server.other.get(key).and_then(Value::as_str) {
            entry.insert(shape.fields.get(key)?.clone(), spell(path, McpPart::Args, slot, false)?.into());
        }
    }
    Some(entry)
}

/// Whether the key is one by which the entry starts `terret mcp exec`, which serves any client that reads it.
pub fn launches(entry: &Map<String, Value>, key: &str, slot: &McpSlot) -> bool {
    let Some(shape @ McpShape { args: Some(args), .. }) = &slot.stdio else { return false };
    let starts = |words: &Vec<Value>| words.starts_with(&["mcp".into(), "exec".into()]);
    entry.get(&shape.target).is_some_and(|program| program == "terret")
        && entry.get(args).and_then(Value::as_array).is_some_and(starts)
        && [Some(&shape.target), Some(args), shape.values.as_ref()].into_iter().flatten().any(|own| own == key)
}

fn launcher(server: &Server, slot: &McpSlot, shape: &McpShape, user: bool) -> Map<String, Value> {
    // Without the flag, the entry would start a project's server of that name.
    let words = ["mcp", "exec", &server.meta.id.name].into_iter().chain(user.then_some("--user"));
    let mut words: Vec<String> = words.map(str::to_owned).collect();
    // An editor may start its servers in any folder.
    if !user && slot.own_variables.iter().any(|own| own == WORKSPACE_FOLDER) {
        words.extend(["-C".to_owned(), format!("${{{WORKSPACE_FOLDER}}}")]);
    }
    let mut entry = program("terret".into(), words, shape);
    // Some clients pass a server only the variables that its entry names.
    let names: Vec<&str> = server.variables().into_iter().filter(|name| !EDITOR_VARIABLES.contains(name)).collect();
    let passed =
        |name: &&str| Some(((*name).to_owned(), spell(&format!("${{{name}}}"), McpPart::Env, slot, false)?.into()));
    let values: Map<String, Value> = names.iter().filter_map(passed).collect();
    match (&shape.named, &shape.values) {
        (Some(key), _) => {
            let source = user.then_some("XDG_CONFIG_HOME").filter(|name| !names.contains(name));
            entry.insert(key.clone(), names.iter().copied().chain(source).collect());
        }
        (None, Some(key)) if !values.is_empty() => drop(entry.insert(key.clone(), values.into())),
        _ => {}
    }
    entry
}

fn program(command: String, args: Vec<String>, shape: &McpShape) -> Map<String, Value> {
    let mut entry = Map::new();
    match &shape.args {
        Some(key) => {
            entry.insert(shape.target.clone(), command.into());
            entry.extend((!args.is_empty()).then(|| (key.clone(), args.into())));
        }
        None => drop(entry.insert(shape.target.clone(), [command].into_iter().chain(args).collect())),
    }
    entry
}

fn remote(server: &Server, slot: &McpSlot, shape: &McpShape, entry: &mut Entry) -> Result<(), String> {
    let Entry { value, remarks } = entry;
    let mut nearly = |text: &str, part: McpPart| {
        spell(text, part, slot, false).or_else(|| {
            let spelt = spell(text, part, slot, true)?;
            if pieces(text).iter().any(|piece| matches!(piece, Piece::Text(text) if is_misread(text, slot))) {
                remarks.lost(
                    "the client may take a part of a plain value for a variable",
                    "give the value through a `${VAR}`, or in a URL write `$` as `%24`",
                );
            } else {
                remarks.lost(
                    "a reference cannot be both a variable and a default here",
                    "use a plain `${VAR}`, or a plain value",
                );
            }
            Some(spelt)
        })
    };
    let url = nearly(&server.target, McpPart::Url).ok_or("a variable in the URL cannot be expanded")?;
    value.insert(shape.target.clone(), url.into());
    let (mut headers, mut named, mut dropped) = (Map::new(), Map::new(), Vec::new());
    for (header, text) in &server.values {
        match (&pieces(text)[..], &shape.bearer) {
            ([Piece::Text("Bearer "), Piece::Variable { name, default: None }], Some(key))
                if header.eq_ignore_ascii_case("authorization") =>
            {
                value.insert(key.clone(), (*name).into());
            }
            ([Piece::Variable { name, default: None }], _) if shape.named.is_some() => {
                drop(named.insert(header.clone(), (*name).into()))
            }
            _ => match nearly(text, McpPart::Headers).filter(|_| shape.values.is_some()) {
                Some(spelt) => drop(headers.insert(header.clone(), spelt.into())),
                None => dropped.push(header),
            },
        }
    }
    for header in dropped {
        let hint = match shape.named {
            Some(_) => "make its whole value one `${VAR}`",
            None => "leave this client out with `except`, and give it the server in its own user settings",
        };
        remarks.lost(format!("the header `{header}` cannot be expressed, so it is left out"), hint);
    }
    for (key, map) in [(&shape.values, headers), (&shape.named, named)] {
        value.extend(key.clone().filter(|_| !map.is_empty()).map(|key| (key, map.into())));
    }
    Ok(())
}

/// The text with its references in the client's spelling. With `roughly`, `${VAR:-default}` may lose one half,
/// and plain text may be misread.
fn spell(text: &str, part: McpPart, slot: &McpSlot, roughly: bool) -> Option<String> {
    let pattern = |pattern: &Option<String>| {
        pattern.clone().filter(|pattern| !pattern.is_empty() && slot.expands.contains(&part))
    };
    let piece = |piece: Piece<'_>| match piece {
        Piece::Text(text) if !roughly && slot.expands.contains(&part) && is_misread(text, slot) => None,
        Piece::Text(text) => Some(text.to_owned()),
        Piece::Variable { name, default: None } if slot.own_variables.iter().any(|own| own == name) => {
            Some(format!("${{{name}}}"))
        }
        // Another client's own variable is not in the environment; `terret mcp exec` knows it.
        Piece::Variable { name, .. } if EDITOR_VARIABLES.contains(&name) => None,
        Piece::Variable { name, default } => {
            let plain = pattern(&slot.variable).map(|pattern| pattern.replace("{name}", name));
            let Some(default) = default else { return plain };
            let exact =
                pattern(&slot.variable_or).map(|pattern| pattern.replace("{name}", name).replace("{default}", default));
            exact.or_else(|| roughly.then(|| plain.unwrap_or_else(|| default.to_owned())))
        }
    };
    pieces(text).into_iter().map(piece).collect()
}

/// Whether the client would take a part of this plain text for a reference.
fn is_misread(text: &str, slot: &McpSlot) -> bool {
    let is_word = |rest: &str| rest.starts_with(|letter: char| letter.is_ascii_alphabetic() || "_{".contains(letter));
    (slot.expands_dollar_words && text.split('$').skip(1).any(is_word))
        || slot.reserved.iter().any(|mark| text.contains(mark))
}
