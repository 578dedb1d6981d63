//! The guard against tampering: generated configuration is compared with the ledger, and kept from the agent's edits.

use terret_model::RelPath;

use super::Guarding;
use super::files::{Touched, below, resolved};
use crate::answer::Answer;
use crate::call::Call;

/// How many changed files a notice names.
const NAMED: usize = 10;

impl Guarding<'_> {
    pub(super) fn tampering(&self) -> Option<Answer> {
        self.watches().then_some(())?;
        let notice = match self.around.ledger.changed(&self.places.root) {
            Ok(files) if files.is_empty() => return None,
            Ok(files) => {
                let named: Vec<_> =
                    files.iter().take(NAMED).map(|file| format!("`{}`", file.as_str().escape_debug())).collect();
                let more = if files.len() > NAMED { " and more" } else { "" };
                format!("Agent configuration that terret generated has been changed: {}{more}.", named.join(", "))
            }
            Err(error) => format!("terret cannot compare the agent configuration with its ledger: {error}."),
        };
        let message = format!("{notice} Run `terret diff` to see how.");
        Some(Answer {
            context: format!("{message} Tell the user before you rely on it."),
            message,
            ..Answer::default()
        })
    }

    pub(super) fn generated_files(&self, call: &Call) -> Option<Answer> {
        self.watches().then_some(())?;
        let root = resolved(&self.places.root);
        let written = Touched::by(call, self.around.home.as_deref()).written;
        let mut files = written.iter().filter_map(|file| RelPath::new(&below(&root, &resolved(file))?).ok());
        let file = files.find(|file| self.around.ledger.generated(&self.places.root, file))?;
        Some(Answer::deny(format!("terret generates `{file}`. Edit its source in `.terret/`, then run `terret sync`.")))
    }

    fn watches(&self) -> bool {
        self.project.guards.tamper == Some(true) && !self.places.user
    }
}
