//! Making the clients' files match the plan.

use serde::Serialize;
use terret_model::{Diagnostic, Result};

use crate::attention::attention;
use crate::deliveries::Deliveries;
use crate::project::{Project, refuse};
use crate::transaction::{Changes, Transaction};

/// What a sync did, or would do.
#[derive(Serialize)]
pub struct Synced {
    pub deliveries: Deliveries,
    #[serde(flatten)]
    pub changes: Changes,
    /// What needs attention.
    #[serde(skip)]
    pub diagnostics: Vec<Diagnostic>,
}

impl Synced {
    /// Whether it found nothing to do, and so says the same again until something that it read changes.
    pub fn is_idle(&self) -> bool {
        self.changes.files.is_empty() && self.changes.recovered.is_none()
    }
}

impl Project {
    /// Stages and commits a sync. A conflict is a failure.
    pub fn sync(mut self, transaction: &Transaction, force: bool) -> Result<Synced> {
        refuse(&self.stage(force)?)?;
        let changes = transaction.commit(&self.tree)?;
        Ok(self.into_report(changes))
    }

    /// The report of a sync that the caller has staged.
    pub fn into_report(self, changes: Changes) -> Synced {
        let diagnostics = attention(&self);
        Synced { deliveries: Deliveries::new(&self.tree, self.targets, self.plan.deliveries), changes, diagnostics }
    }
}
