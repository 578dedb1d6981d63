//! Commits a write, and nothing else that the user has changed.

use std::collections::BTreeMap;

use terret_model::text::sha256;
use terret_model::{Diagnostic, RelPath, Result};

use super::command::{CHUNK, bytes, text};
use super::files::{remove, replace, set_executable};
use super::lock::{Expected, Lock};
use crate::view::View;

pub struct Message {
    pub text: String,
    /// `Name <address>`; the repository's own user if absent.
    pub author: Option<String>,
}

impl Lock<'_> {
    /// Writes and commits what is staged in `view`, all or nothing. Other files are left as they are, staged or not.
    pub fn commit(&self, view: &View, executable: &BTreeMap<RelPath, bool>, message: &Message) -> Result<()> {
        let files: Vec<&str> = view.staged.keys().map(RelPath::as_str).collect();
        self.keep_manual_edits(&files)?;
        let expected =
            |content: &Option<Vec<u8>>| content.as_ref().map_or(Expected::Nothing, |new| Expected::Sha256(sha256(new)));
        self.expect(view.staged.iter().map(|(file, content)| (file.clone(), expected(content))).collect())?;
        let written = view.staged.iter().try_for_each(|(file, content)| {
            let path = self.layout.on_disk(file)?;
            let done = match content {
                Some(content) => {
                    replace(&path, content, true).and_then(|()| set_executable(&path, executable.get(file)))
                }
                None => remove(&self.layout.root, &path),
            };
            Ok(done.map_err(|error| Diagnostic::io("write", file, &error))?)
        });
        match written.and_then(|()| self.commit_files(&files, message)) {
            Ok(()) => self.expect(BTreeMap::new()),
            Err(failure) => {
                // If this fails too, the journal stays for the next call.
                let _ = self.restore();
                Err(failure)
            }
        }
    }

    /// Uncommitted edits to files that are about to change get a commit of their own, so history keeps them.
    fn keep_manual_edits(&self, files: &[&str]) -> Result<()> {
        let mut edited = Vec::new();
        for files in files.chunks(CHUNK) {
            let status = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignored", "--"];
            let listed = text(self.git().args(status).args(files))?;
            let paths = listed.split_terminator('\0').filter_map(|line| line.get(3..)?.strip_prefix(&self.repo.prefix));
            edited.extend(paths.map(str::to_owned));
        }
        let message = Message { text: "Record edits made by hand".into(), author: None };
        if edited.is_empty() { Ok(()) } else { self.commit_files(&edited, &message) }
    }

    pub fn commit_files(&self, files: &[impl AsRef<str>], message: &Message) -> Result<()> {
        let files: Vec<&str> = files.iter().map(AsRef::as_ref).collect();
        for files in files.chunks(CHUNK) {
            bytes(self.git().args(["update-index", "--add", "--remove", "--"]).args(files))?;
        }
        let mut commit = self.git_with_identity();
        commit.args(["commit", "--quiet", "--only", "--allow-empty", "--cleanup=whitespace", "--pathspec-file-nul"]);
        commit.arg("--pathspec-from-file").arg(self.scratch("paths", files.join("\0").as_bytes())?);
        commit.arg("--file").arg(self.scratch("message", message.text.as_bytes())?);
        bytes(commit.args(message.author.iter().map(|author| format!("--author={author}")))).map(drop)
    }
}
