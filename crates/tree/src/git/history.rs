//! What became of paths that the project no longer has.

use std::collections::{BTreeSet, HashMap, HashSet};

use terret_model::{RelPath, Result};

use super::objects::Objects;

/// Looking further back would make a large repository wait.
const COMMITS: &str = "--max-count=5000";

/// How alike two files must be, in percent, for one to be the other beyond doubt. Git pairs them from 50.
const ALIKE: u8 = 90;

/// A path's next name, as git guesses it from the contents.
pub struct Rename {
    pub to: RelPath,
    pub is_certain: bool,
}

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
    pub fn renamed(&self, path: &RelPath) -> Option<Rename> {
        let commit = self.commit(path)?;
        let before = format!("{commit}^");
        let diff = self.objects.ask(&["diff-tree", "-r", "-z", "-M", "--relative", &before, commit]).ok()?;
        let (mut words, mut places, mut moves, mut has_lost) = (diff.split('\0'), BTreeSet::new(), Vec::new(), false);
        while let (Some(change), Some(from)) = (words.next(), words.next()) {
            let [_, _, old, new, status] = *change.split(' ').collect::<Vec<_>>() else { return None };
            let is_ours = RelPath::of(from).is_within(path);
            has_lost |= is_ours && status == "D";
            let Some(score) = status.strip_prefix('R') else { continue };
            let to = words.next()?;
            if is_ours {
                places.insert(to.strip_suffix(&from[path.as_str().len()..])?);
                moves.push((old, new, score.parse::<u8>().ok()?));
            }
        }
        let to = RelPath::of(places.first().filter(|_| places.len() == 1)?);
        let is_same = match *moves {
            // Among twins git picks any, and all empty files are twins.
            [(old, new, score)] => {
                score >= ALIKE
                    && diff.matches(old).count() + diff.matches(new).count() == if old == new { 4 } else { 2 }
                    && self.objects.ask(&["cat-file", "-s", old]).is_ok_and(|size| size.trim() != "0")
            }
            _ => true,
        };
        // A folder that was there before has only taken in the files.
        let is_new = || self.objects.ask(&["cat-file", "-e", &format!("{before}:./{to}")]).is_err();
        Some(Rename { is_certain: is_same && !has_lost && is_new(), to })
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
