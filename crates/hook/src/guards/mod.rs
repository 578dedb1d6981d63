//! The built-in hooks. They run inside the runner, before any script.

mod files;
mod memory;
mod permissions;
mod review;
mod scoped;
mod tamper;

use std::path::Path;

use terret_model::RelPath;

use crate::answer::Answer;
use crate::call::Call;
use crate::event;
use crate::project::{Places, Project};
use crate::run::Surroundings;

/// What terret has generated in a project, for the guard against tampering.
pub trait Ledger {
    /// Whether terret generated this whole file.
    fn generated(&self, root: &Path, file: &RelPath) -> bool;
    /// The files in which something generated now differs from its record, or why that cannot be told.
    fn changed(&self, root: &Path) -> Result<Vec<RelPath>, String>;
}

pub struct Guarding<'a> {
    pub project: &'a Project,
    pub places: &'a Places,
    pub client: &'a str,
    /// The client has no tool that reads a file, so its agents read through the shell.
    pub reads_by_shell: bool,
    pub around: &'a Surroundings<'a>,
}

impl Guarding<'_> {
    pub fn answer(&self, event: &str, call: Result<&Call, &str>) -> Answer {
        let Project { permissions, ignore, unreadable, .. } = self.project;
        let restricts = !permissions.is_empty() || !ignore.is_empty() || !unreadable.is_empty();
        let call = match call {
            Ok(call) => call,
            Err(error) if restricts && event == event::PRE_TOOL => return Answer::deny(format!("terret {error}")),
            Err(_) => return Answer::default(),
        };
        let answers = match event {
            event::PRE_TOOL => {
                vec![
                    self.unreadable(call),
                    self.permissions(call),
                    self.ignored_files(call),
                    self.subagent_tools(call),
                    self.generated_files(call),
                ]
            }
            event::POST_TOOL => vec![self.scoped_rules(call)],
            event::SESSION_START | event::CONFIG_CHANGE => vec![self.tampering()],
            event::SUBAGENT_STOP => vec![self.record_review(call)],
            event::STOP => vec![self.review_gate(call)],
            _ => Vec::new(),
        };
        answers.into_iter().flatten().fold(Answer::default(), |mut all, answer| {
            all.merge(answer);
            all
        })
    }

    /// While the rules cannot be read, nothing runs but what is needed to mend them.
    fn unreadable(&self, call: &Call) -> Option<Answer> {
        let (file, error) = self.project.unreadable.first()?;
        let mends = !call.paths.is_empty() && call.paths.iter().all(|path| path == file);
        let syncs = call.argument("command").is_some_and(|line| matches!(line, "terret sync" | "terret sync --force"));
        let reason = format!("terret cannot read its guards in {}: {error}. Mend that file first.", file.display());
        (!mends && !syncs).then(|| Answer::deny(reason))
    }

    fn is_among(&self, clients: &[String]) -> bool {
        clients.iter().any(|client| client == self.client)
    }
}
