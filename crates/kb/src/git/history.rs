//! Who changed what, and why.

use serde::Serialize;
use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, RelPath, Result, credentials};

use super::command::{bytes, text};
use super::repo::Repo;
use crate::layout::Layout;

const FILES_SHOWN: usize = 20;

#[derive(Serialize)]
pub struct Commit {
    commit: String,
    at: String,
    author: String,
    summary: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    reason: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    agent: String,
    /// The ids of pages and the paths of other files.
    changed: Vec<String>,
}

impl Repo {
    /// Newest first. A file is followed through its moves.
    pub fn history(
        &self,
        layout: &Layout,
        file: Option<&RelPath>,
        since: Option<i64>,
        limit: usize,
    ) -> Result<Vec<Commit>> {
        if self.head().is_none() {
            return Ok(Vec::new());
        }
        let trailer = |key: &str| format!("%x1f%(trailers:key={key},valueonly)");
        let format = format!("--format=%x1e%H%x1f%aI%x1f%an <%ae>%x1f%s{}{}%x1f", trailer("Reason"), trailer("Agent"));
        let mut log = self.git();
        log.args(["log", "-z", "--no-show-signature", "--name-only", "--relative", &format, &format!("-{limit}")]);
        log.args(since.map(|since| format!("--max-age={since}"))).args(file.map(|_| "--follow"));
        let listed = text(log.args(["--", file.map_or(".", RelPath::as_str)]))?;
        let commit = |record: &str| {
            let mut fields = record.split('\u{1f}');
            let [commit, at, author, summary, reason, agent] =
                [(); 6].map(|()| one_line(fields.next().unwrap_or_default(), 500));
            let files =
                fields.next().unwrap_or_default().split(['\0', '\n']).filter(|file| !file.is_empty()).map(RelPath::of);
            let named = files
                .filter(|file| !layout.is_reserved(file))
                .map(|file| layout.id(&file).unwrap_or(file.as_str()).to_owned());
            Commit { commit, at, author, summary, reason, agent, changed: named.take(FILES_SHOWN).collect() }
        };
        Ok(credentials::redact(&listed).split('\u{1e}').skip(1).map(commit).collect())
    }

    /// A file as it was in a commit.
    pub fn read_at(&self, commit: &str, file: &RelPath) -> Result<Vec<u8>> {
        let is_hash = commit.len() >= 7 && commit.bytes().all(|byte| byte.is_ascii_hexdigit());
        let found = is_hash.then(|| bytes(self.git().args(["cat-file", "blob", &format!("{commit}:./{file}")])).ok());
        let missing = || {
            Diagnostic::error(Code::NotFound, "that commit has no such page").file(file).hint("see `history`").into()
        };
        found.flatten().ok_or_else(missing)
    }
}
