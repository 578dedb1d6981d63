//! The record of a surface's last probe. A fact counts as probed only while such a record lists it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use terret_model::{Code, Diagnostic, Result, text};

/// The surface id and text of each file in `data/runs/`.
const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/runs.rs"));

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Run {
    /// Of this format.
    pub version: u32,
    pub client_version: String,
    pub date: String,
    pub system: String,
    /// The claims that held, each worded from the data, so that a changed fact matches none.
    pub confirmed: BTreeSet<String>,
}

impl Run {
    pub const VERSION: u32 = 1;

    /// The record that ships with terret, for a full surface id.
    pub fn built_in(surface: &str) -> Option<Self> {
        let (_, text) = BUILT_IN.iter().find(|(id, _)| *id == surface)?;
        Self::parse(surface, text).ok()
    }

    pub fn parse(file: &str, source: &str) -> Result<Self> {
        let source = text::normalise(source);
        let invalid = |line: usize, message: &str| {
            Diagnostic::error(Code::InvalidRun, message)
                .at(file, line)
                .hint("delete the file, or record the probe again")
        };
        let run: Self = toml::from_str(&source).map_err(|error| {
            invalid(text::line_at(&source, error.span().map_or(0, |span| span.start)), error.message())
        })?;
        if run.version != Self::VERSION {
            return Err(invalid(1, &format!("version {} of this format is not known", run.version)).into());
        }
        Ok(run)
    }

    pub fn render(&self) -> String {
        format!("# Written by `terret probe --record`.\n{}", toml::to_string_pretty(self).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_built_in_record_belongs_to_a_surface_that_can_be_launched() {
        let registry = crate::Registry::default();
        for (id, text) in BUILT_IN {
            assert_eq!(Run::parse(id, text).unwrap().render(), *text);
            assert!(registry.targets(&[id]).unwrap()[0].launch().is_some(), "{id}");
        }
    }
}
