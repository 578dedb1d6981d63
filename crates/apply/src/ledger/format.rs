//! The ledger's text: a version, then `PATH KIND [SYNTAX] [KEY] [HASH] [ITEM] [ignored]` for each thing.

use std::borrow::Cow;

use serde_json::Value;
use terret_model::{BlockStyle, Code, Diagnostic, Format, ItemId, RelPath, Result, text};

use super::{Entry, OwnedPart, Sharing};
use crate::fingerprint;

const VERSION: u64 = 1;
const HEADER: &str = "# What terret generated. In a merge conflict, run `terret sync`: it reads both sides.";
const MERGE_MARKERS: [&str; 4] = ["<<<<<<<", "|||||||", "=======", ">>>>>>>"];
const IGNORED: &str = "ignored";
const FORMATS: [(&str, Format); 4] =
    [("json", Format::Json), ("jsonc", Format::Jsonc), ("toml", Format::Toml), ("yaml", Format::Yaml)];
const STYLES: [(&str, BlockStyle); 2] = [("markdown", BlockStyle::Markdown), ("hash", BlockStyle::Hash)];

pub(super) fn render<'a>(entries: impl Iterator<Item = &'a Entry>) -> Option<String> {
    let mut entries = entries.peekable();
    entries.peek()?;
    let mut text = format!("{HEADER}\nversion {VERSION}\n");
    for entry in entries {
        if entry.hashes.is_empty() {
            write_line(&mut text, entry, None);
        }
        entry.hashes.iter().for_each(|hash| write_line(&mut text, entry, Some(hash)));
    }
    Some(text)
}

fn write_line(text: &mut String, entry: &Entry, hash: Option<&str>) {
    let (kind, syntax) = match &entry.thing {
        OwnedPart::Folder => ("folder", None),
        OwnedPart::File => ("file", None),
        OwnedPart::Link => ("link", None),
        OwnedPart::Created => ("created", None),
        OwnedPart::Block(style) => ("block", name_of(&STYLES, Some(*style))),
        OwnedPart::Parent(_) => ("parent", name_of(&FORMATS, entry.format)),
        OwnedPart::Key(_) => ("key", name_of(&FORMATS, entry.format)),
        OwnedPart::Element(..) => ("element", name_of(&FORMATS, entry.format)),
    };
    let (key, item) = (entry.thing.key().map(pointer), entry.item.as_ref().map(ItemId::to_string));
    let ignored = (entry.sharing == Sharing::Ignored && entry.thing.is_whole()).then_some(IGNORED);
    text.push_str(&quote(entry.path.as_str()));
    for word in [Some(kind), syntax, key.as_deref(), hash, item.as_deref(), ignored].into_iter().flatten() {
        text.push(' ');
        text.push_str(&quote(word));
    }
    text.push('\n');
}

/// Bare where that cannot be mistaken for a comment, a merge marker or two words; else a JSON string.
fn quote(word: &str) -> Cow<'_, str> {
    let odd = |c: char| c.is_whitespace() || c.is_control() || matches!(c, '"' | '\u{feff}');
    let bare = !word.is_empty() && !word.starts_with(['#', '<', '|', '=', '>']) && !word.contains(odd);
    if bare { word.into() } else { Value::from(word).to_string().into() }
}

/// A JSON Pointer (RFC 6901).
fn pointer(key: &[String]) -> String {
    key.iter().map(|part| format!("/{}", part.replace('~', "~0").replace('/', "~1"))).collect()
}

fn key_of(pointer: &str) -> Option<Vec<String>> {
    let parts = if pointer.is_empty() { None } else { Some(pointer.strip_prefix('/')?.split('/')) };
    Some(parts.into_iter().flatten().map(|part| part.replace("~1", "/").replace("~0", "~")).collect())
}

fn name_of<T: PartialEq + Copy>(table: &[(&'static str, T)], value: Option<T>) -> Option<&'static str> {
    table.iter().find(|(_, known)| Some(*known) == value).map(|(name, _)| *name)
}

fn named<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(known, _)| *known == name).map(|(_, value)| *value)
}

pub(super) fn parse(file: &str, text: &str, sharing: Sharing, mut take: impl FnMut(Entry)) -> Result<()> {
    let mut versioned = false;
    for (line, number) in text::normalise(text).lines().map(str::trim).zip(1..) {
        if line.is_empty() || line.starts_with('#') || MERGE_MARKERS.iter().any(|marker| line.starts_with(marker)) {
            continue;
        }
        let damaged = |message: &str| {
            let hint = "restore the file from git, or delete the line: terret then treats what it named as yours";
            Diagnostic::error(Code::BadLedger, message).at(file, number).hint(hint)
        };
        match line.strip_prefix("version ").and_then(|version| version.trim().parse::<u64>().ok()) {
            Some(VERSION) => versioned = true,
            Some(version) if version > VERSION => {
                let message = format!("this ledger has format {version}, and this terret reads format {VERSION}");
                return Err(Diagnostic::error(Code::NewerFormat, message)
                    .at(file, number)
                    .hint("update terret")
                    .into());
            }
            _ if !versioned => return Err(damaged(&format!("a ledger starts with `version {VERSION}`")).into()),
            _ => {
                let words = split(line).ok_or_else(|| damaged("a quoted word on this line is broken"))?;
                let path = words.first().and_then(|path| own_path(path));
                let path = path.ok_or_else(|| damaged("this line names a path that terret cannot own"))?;
                let entry = entry(&path, words.iter().skip(1).map(AsRef::as_ref), sharing);
                take(entry.ok_or_else(|| damaged("this line is not a ledger entry"))?);
            }
        }
    }
    Ok(())
}

fn own_path(text: &str) -> Option<RelPath> {
    let path = RelPath::new(text).ok()?;
    (!path.is_root() && !terret_tree::git::is_own_path(&path)).then_some(path)
}

fn split(mut line: &str) -> Option<Vec<Cow<'_, str>>> {
    let mut words = Vec::new();
    while !line.is_empty() {
        let length = if line.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(line).into_iter::<String>();
            words.push(strings.next()?.ok()?.into());
            strings.byte_offset()
        } else {
            let length = line.bytes().position(|byte| matches!(byte, b' ' | b'\t')).unwrap_or(line.len());
            words.push(line.get(..length)?.into());
            length
        };
        line = line.get(length..)?.trim_start();
    }
    Some(words)
}

fn entry<'a>(path: &RelPath, mut words: impl Iterator<Item = &'a str>, sharing: Sharing) -> Option<Entry> {
    let mut entry = Entry::new(path, OwnedPart::Folder, sharing);
    entry.thing = match words.next()? {
        "folder" => OwnedPart::Folder,
        "file" => OwnedPart::File,
        "link" => OwnedPart::Link,
        "created" => OwnedPart::Created,
        "block" => OwnedPart::Block(named(&STYLES, words.next()?)?),
        kind => {
            entry.format = Some(named(&FORMATS, words.next()?)?);
            let key = key_of(words.next()?)?;
            match kind {
                "parent" => OwnedPart::Parent(key),
                "key" => OwnedPart::Key(key),
                "element" => OwnedPart::Element(key, String::new()),
                _ => return None,
            }
        }
    };
    if !entry.thing.is_container() {
        let hash = words.next().filter(|hash| fingerprint::is_well_formed(hash))?;
        if let OwnedPart::Element(_, identity) = &mut entry.thing {
            identity.push_str(hash);
        }
        entry.hashes.push(hash.to_owned());
    }
    for word in words {
        match word {
            IGNORED if sharing != Sharing::Committed => entry.sharing = Sharing::Ignored,
            // An item of a kind that a later release added is still terret's output.
            _ if word.contains('/') => entry.item = ItemId::parse(word),
            _ => return None,
        }
    }
    Some(entry)
}
