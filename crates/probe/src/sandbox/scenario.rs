//! What a run is made of, and what was seen in it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use terret_model::RelPath;

use super::job::Transcript;
use super::recorder::Firing;
use crate::marker::{Marker, Tally};

/// The content of a scratch folder. No file in it is executable.
#[derive(Debug, Clone, Default)]
pub struct Files {
    pub texts: BTreeMap<RelPath, String>,
    /// Symbolic links, each with the real path that it leads to.
    pub links: BTreeMap<RelPath, RelPath>,
}

impl Files {
    pub fn add(&mut self, path: RelPath, text: impl Into<String>) {
        self.texts.insert(path, text.into());
    }

    pub(super) fn write(&self, root: &Path) -> io::Result<()> {
        let prepare = |path: &RelPath| fs::create_dir_all(below(root, &path.folder())).map(|()| below(root, path));
        fs::create_dir_all(root)?;
        for (path, text) in &self.texts {
            fs::write(prepare(path)?, text)?;
        }
        for (path, target) in &self.links {
            link(&below(root, target), Path::new(&target.relative_to(&path.folder())), &prepare(path)?)?;
        }
        Ok(())
    }
}

pub fn below(root: &Path, path: &RelPath) -> PathBuf {
    path.parts().fold(root.to_owned(), |at, part| at.join(part))
}

#[cfg(unix)]
pub(super) fn link(_real: &Path, target: &Path, at: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(target, at)
}

#[cfg(windows)]
pub(super) fn link(real: &Path, target: &Path, at: &Path) -> io::Result<()> {
    use std::os::windows::fs::{symlink_dir, symlink_file};
    if real.is_dir() { symlink_dir(target, at) } else { symlink_file(target, at) }
}

/// Something that the model does.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Read(RelPath),
    Shell(String),
    /// Makes a file that holds the marker, and so leaves a trace: see [`Recording::ran`].
    Write(RelPath, Marker),
}

impl Step {
    /// A shell call that leaves a trace: see [`Recording::ran`].
    pub fn trace(cue: Marker) -> Self {
        Self::Shell(format!("mkdir {cue}"))
    }
}

#[derive(Debug, Clone, Default)]
pub struct Scenario {
    pub project: Files,
    pub home: Files,
    /// The subagents to approve, as a user would: name and file.
    pub agents: Vec<(String, RelPath)>,
    /// The command to run in place of a prompt.
    pub command: Option<String>,
    pub env: BTreeMap<String, String>,
    pub steps: Vec<Step>,
    /// The tools of the servers that should start.
    pub tools: Vec<Marker>,
    /// Something is to be seen after the model's last word. Otherwise the run ends there, since clients linger.
    pub to_the_end: bool,
}

/// What one run showed.
#[derive(Debug)]
pub struct Recording {
    pub transcript: Transcript,
    pub firings: Vec<Firing>,
    pub(super) tallies: Vec<Tally>,
    pub(super) traces: BTreeSet<Marker>,
    pub(super) steps: usize,
}

impl Recording {
    /// Whether the client asked its model, and came back with the result of every step.
    pub fn is_complete(&self) -> bool {
        self.tallies.len() > self.steps
    }

    /// Whether the client came back with the result of this step.
    pub fn got_through(&self, step: usize) -> bool {
        self.tallies.len() > step + 1
    }

    /// Whether the client made the last step, and did not come back.
    pub fn ends_at_last_step(&self) -> bool {
        self.tallies.len() == self.steps
    }

    /// How often the marker is in the first request, before the model did anything.
    pub fn at_start(&self, marker: Marker) -> usize {
        self.tallies.first().map_or(0, |tally| tally.get(marker))
    }

    /// How often the marker is in the request that holds it most often.
    pub fn in_all(&self, marker: Marker) -> usize {
        self.tallies.iter().map(|tally| tally.get(marker)).max().unwrap_or_default()
    }

    /// Under how many names a server's tool is offered. A client may mention one name many times.
    pub fn offered(&self, tool: Marker) -> usize {
        let part_of_name = |letter: char| letter.is_alphanumeric() || "_-.".contains(letter);
        let tool = tool.to_string();
        let names = |request: &String| {
            let prefixes =
                request.match_indices(&tool).filter_map(|(at, _)| request[..at].rsplit(|c| !part_of_name(c)).next());
            prefixes.collect::<BTreeSet<_>>().len()
        };
        self.transcript.requests.iter().map(names).max().unwrap_or_default()
    }

    pub fn first_request(&self) -> &str {
        self.transcript.requests.first().map_or("", String::as_str)
    }

    /// Whether the command of [`Step::trace`] was run, or the file of [`Step::Write`] made.
    pub fn ran(&self, cue: Marker) -> bool {
        self.traces.contains(&cue)
    }

    /// How often a recorder was called, for any cause or for the one with this cue.
    pub fn fired(&self, hook: Marker, cue: Option<Marker>) -> usize {
        self.firings.iter().filter(|call| call.hook == hook && cue.is_none_or(|cue| call.cues.contains(&cue))).count()
    }
}
