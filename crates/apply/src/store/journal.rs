//! The record of one run: a line of JSON, then a line for each path, followed by the bytes that the file held.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use terret_model::{Code, Diagnostic, File, RelPath, Result};
use terret_tree::Node;

use super::transaction::Step;
use crate::fingerprint;

const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub(super) struct Header {
    version: u64,
    pub command: String,
    /// For people who look through the state folder.
    root: String,
    /// False for the record of an undo, which is kept only as a backup.
    pub undoable: bool,
    paths: usize,
}

/// What lay at a path, exactly.
#[derive(PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(super) enum State {
    File { size: usize, hash: String, executable: bool },
    Link { target: String },
    Folder,
}

impl State {
    pub fn of(node: &Node) -> Self {
        match node {
            Node::File(File { bytes, executable }) => {
                Self::File { size: bytes.len(), hash: fingerprint::of_bytes(bytes), executable: *executable }
            }
            Node::Link(target) => Self::Link { target: target.clone() },
            Node::Folder => Self::Folder,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Line {
    /// `None` for git's own files, which are no part of the project.
    pub path: Option<RelPath>,
    /// Where it is, if not at `path` below the root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    at: Option<PathBuf>,
    before: Option<State>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<u32>,
    pub after: Option<State>,
}

pub(super) struct Record {
    pub line: Line,
    pub at: PathBuf,
    pub before: Option<Node>,
}

pub(super) struct Journal {
    pub header: Header,
    pub records: Vec<Record>,
}

pub(super) fn encode(root: &Path, command: &str, undoable: bool, steps: &[Step]) -> std::io::Result<Vec<u8>> {
    let shown = root.display().to_string();
    let header = Header { version: VERSION, command: command.to_owned(), root: shown, undoable, paths: steps.len() };
    let mut bytes = serde_json::to_vec(&header)?;
    bytes.push(b'\n');
    for step in steps {
        let usual = step.path.as_ref().is_some_and(|path| below(root, path) == step.at);
        let (before, after) = (step.before.as_ref().map(State::of), step.after.as_ref().map(State::of));
        let at = (!usual).then(|| step.at.clone());
        serde_json::to_writer(&mut bytes, &Line { path: step.path.clone(), at, before, mode: step.old_mode, after })?;
        bytes.push(b'\n');
        if let Some(Node::File(file)) = &step.before {
            bytes.extend_from_slice(&file.bytes);
            bytes.push(b'\n');
        }
    }
    Ok(bytes)
}

impl Journal {
    pub fn read(file: &Path, root: &Path) -> Result<Self> {
        let shown = file.display();
        let bytes = fs::read(file).map_err(|error| Diagnostic::io("read", &shown, &error))?;
        let version =
            next_line::<serde_json::Value>(&mut &bytes[..]).and_then(|header| header.get("version")?.as_u64());
        if let Some(version) = version.filter(|version| *version > VERSION) {
            let message = format!("this journal has format {version}, and this terret reads format {VERSION}");
            return Err(Diagnostic::error(Code::NewerFormat, message).file(shown).hint("update terret").into());
        }
        decode(&bytes, root).ok_or_else(|| {
            let hint = "copy out any text that you need, delete the file and run the command again";
            Diagnostic::error(Code::BadJournal, "this journal is damaged").file(shown).hint(hint).into()
        })
    }
}

fn decode(mut rest: &[u8], root: &Path) -> Option<Journal> {
    let header: Header = next_line(&mut rest)?;
    let mut records = Vec::new();
    for _ in 0..header.paths {
        let line: Line = next_line(&mut rest)?;
        let before = match &line.before {
            Some(State::File { size, executable, .. }) => {
                let (bytes, more) = rest.split_at_checked(*size)?;
                rest = more.strip_prefix(b"\n")?;
                Some(Node::File(File { bytes: bytes.into(), executable: *executable }))
            }
            Some(State::Link { target }) => Some(Node::Link(target.clone())),
            Some(State::Folder) => Some(Node::Folder),
            None => None,
        };
        if before.as_ref().map(State::of) != line.before {
            return None;
        }
        let at = line.at.clone().or_else(|| Some(below(root, line.path.as_ref()?)))?;
        records.push(Record { line, at, before });
    }
    Some(Journal { header, records })
}

fn next_line<T: serde::de::DeserializeOwned>(rest: &mut &[u8]) -> Option<T> {
    let (line, more) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')? + 1);
    *rest = more;
    serde_json::from_slice(line).ok()
}

fn below(root: &Path, path: &RelPath) -> PathBuf {
    let mut at = root.to_owned();
    at.extend(path.parts());
    at
}
