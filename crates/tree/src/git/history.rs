//! What became of paths that the project no longer has.

use std::collections::{BTreeSet, HashMap, HashSet};

use terret_model::{RelPath, Result};

use super::objects::Objects;

/// Looking further back would make a large repository wait.
const COMMITS: &str = "--max-count=5000";

/// The deletions of the current branch. A merged branch counts as one commit.
pub struct Deletions {
    objects: Objects,
    /// For a folder, the last commit that deleted a file in it.
    commits: HashMap<RelPath, String>,
}

impl Deletions {
    pub fn read(objects: Objects) -> Result<Self> {
        let options = "log -z --first-parent --diff-merges=first-parent --name-status --no-renames --relative \
                       --no-show-signature --format=/%h";
        let log = objects.ask(&options.split(' ').chain([COMMITS]).collect::<Vec<_>>())?;
        let (mut words, mut commit) = (log.split('\0').map(|word| word.trim_start_matches('\n')), "");
        let (mut commits, mut added_since) = (HashMap::new(), HashSet::new());
        while let Some(word) = words.next() {
            if let Some(id) = word.strip_prefix('/') {
                commit = id;
            } else if let Some(path) = words.next().map(RelPath::of) {
                if word == "A" {
                    added_since.insert(path);
                // Git adds a folder only as a submodule or a link, in which the file may live on.
                } else if word == "D" && !path.ancestors().any(|folder| added_since.contains(&folder)) {
                    for gone in path.ancestors().chain([path]) {
                        commits.entry(gone).or_insert_with(|| commit.to_owned());
                    }
                }
            }
        }
        Ok(Self { objects, commits })
    }

    /// The last commit that deleted this path, or renamed it.
    pub fn commit(&self, path: &RelPath) -> Option<&str> {
        self.commits.get(path).map(String::as_str)
    }

    /// The name that [that commit](Self::commit) gave it. A folder has one if its files moved to one place.
    pub fn renamed(&self, path: &RelPath) -> Option<RelPath> {
        let (commit, options) = (self.commit(path)?, "diff-tree -r -z -M --diff-filter=R --name-status --relative");
        let before = format!("{commit}^");
        let renames =
            self.objects.ask(&options.split(' ').chain([before.as_str(), commit]).collect::<Vec<_>>()).ok()?;
        let (words, mut places): (Vec<&str>, _) = (renames.split('\0').collect(), BTreeSet::new());
        for [_, from, to] in words.as_chunks().0 {
            if RelPath::of(from).is_within(path) {
                places.insert(to.strip_suffix(&from[path.as_str().len()..])?);
            }
        }
        places.first().filter(|_| places.len() == 1).map(|place| RelPath::of(place))
    }

    /// Whether files below this path were deleted.
    pub fn was_folder(&self, path: &RelPath) -> bool {
        self.commits.keys().any(|other| other != path && other.is_within(path))
    }

    /// Whether one of these files ever had a line that matches a regular expression.
    pub fn ever_had(&self, files: &[RelPath], pattern: &str) -> bool {
        let options = ["log", "-1", "--format=%h", "--no-show-signature", "--no-textconv", "-G", pattern, "--"];
        let arguments: Vec<&str> = options.into_iter().chain(files.iter().map(RelPath::as_str)).collect();
        self.objects.ask(&arguments).is_ok_and(|found| !found.trim().is_empty())
    }

    /// The files of the last commit that hold this text.
    pub fn files_with(&self, text: &str) -> Vec<RelPath> {
        let found = self.objects.ask(&["grep", "-l", "-z", "-I", "-F", "-e", text, "HEAD"]).unwrap_or_default();
        found.split('\0').filter_map(|name| name.strip_prefix("HEAD:")).map(RelPath::of).collect()
    }

    /// Whether a file had this line just before a commit.
    pub fn had_line(&self, commit: &str, file: &RelPath, line: &str) -> bool {
        let (before, line) = (format!("{commit}^"), line.trim());
        let text = match self.objects.file(&before, file) {
            Some(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            // The text may have moved since.
            None => self.objects.ask(&["grep", "-h", "-I", "-F", "-e", line, &before]).unwrap_or_default(),
        };
        text.contains(line)
    }
}
