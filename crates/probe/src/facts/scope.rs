//! Where a fact holds.

use serde::Serialize;
use terret_model::RelPath;

use crate::sandbox::{Files, Scenario};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    Project,
    User,
}

impl Scope {
    pub(super) fn of(self, scenario: &mut Scenario) -> &mut Files {
        match self {
            Self::Project => &mut scenario.project,
            Self::User => &mut scenario.home,
        }
    }

    pub(super) fn show(self, path: &RelPath) -> String {
        if self == Self::User { format!("~/{path}") } else { path.to_string() }
    }
}
