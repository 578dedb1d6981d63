//! A text that moves to another folder, with its links and imports.

use terret_dialects::links::{self, Base, Reference};
use terret_model::RelPath;
use terret_tree::Tree;

/// The text with each reference that leads somewhere from `from` leading there from `to`, but for those into `stays`.
pub(crate) fn rebased(tree: &Tree, text: &str, from: &Base, to: &Base, stays: Option<&RelPath>) -> String {
    let lead = |reference: &Reference| {
        let target = reference
            .target(from)
            .filter(|target| !reference.is_mdc && stays.is_none_or(|it| !target.is_within(it)))?;
        tree.kind(&target).ok()?.and_then(|_| reference.leading_to(&target, to))
    };
    links::rewritten(text, lead).into_owned()
}
