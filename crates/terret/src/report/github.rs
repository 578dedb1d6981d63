//! Findings as workflow commands, which GitHub Actions shows beside the lines of a pull request.

use std::path::Path;

use terret_apply::{Action, Change};
use terret_model::{CONFIG_FILE, Code, Diagnostic, ProblemKind, Severity};

use crate::outcome::Outcome;

/// Adds a line for each diagnostic and each change. With `strict`, problems are errors, as they fail the check.
pub fn annotate(root: &Path, changes: &[Change], strict: bool, outcome: &mut Outcome) {
    // Annotations name files from the top of the repository, which the project may lie below.
    let top = terret_tree::git::worktree(root).unwrap_or(root);
    let prefix: String =
        root.strip_prefix(top).iter().flat_map(|it| it.iter()).map(|it| format!("{}/", it.display())).collect();
    let drift = changes.iter().map(|change| {
        let message = match change.action {
            Action::Create => "is missing",
            Action::Update => "does not match the source",
            Action::Delete => "has left the source",
        };
        let error = Diagnostic::error(Code::Drift, format!("{} {message}", change.path)).file(&change.path);
        error.hint("run `terret sync`, and commit the result")
    });
    for found in outcome.diagnostics.clone().into_iter().chain(drift) {
        let level = match found.severity {
            _ if strict && ProblemKind::ALL.iter().any(|kind| kind.code() == found.code) => "error",
            Severity::Error => "error",
            Severity::Warning => "warning",
            // What a client waits for is about one person's machine.
            Severity::Note if found.code == Code::Inactive => continue,
            Severity::Note => "notice",
        };
        let file = escape(&format!("{prefix}{}", found.file.as_deref().unwrap_or(CONFIG_FILE)));
        let file = file.replace(':', "%3A").replace(',', "%2C");
        let message = escape(&[found.message].into_iter().chain(found.hint).collect::<Vec<_>>().join("\n"));
        outcome.say(format!(
            "::{level} file={file},line={},title=terret {}::{message}",
            found.line.unwrap_or(1),
            found.code
        ));
    }
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}
