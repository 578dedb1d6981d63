//! Changes as they are shown to people and programs.

use std::collections::HashSet;

use serde::Serialize;
use terret_model::{RelPath, Result};
use terret_tree::{Node, Tree};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Delete,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Change {
    pub path: RelPath,
    pub action: Action,
}

/// What committing `tree` would do to files and links, and to folders where nothing else shows it. Sorted by path.
pub fn changes(tree: &Tree) -> Result<Vec<Change>> {
    let differences = tree.differences()?;
    Ok(summarise(differences.iter().map(|found| (&found.path, &found.before, &found.after))))
}

pub(crate) fn summarise<'a>(
    differences: impl Iterator<Item = (&'a RelPath, &'a Option<Node>, &'a Option<Node>)> + Clone,
) -> Vec<Change> {
    let implied: HashSet<RelPath> = differences.clone().filter_map(|(path, ..)| path.parent()).collect();
    let change = |(path, before, after): (&RelPath, &Option<Node>, &Option<Node>)| {
        let action = match (before, after) {
            (None, Some(Node::Folder)) | (Some(Node::Folder), None) if implied.contains(path) => return None,
            (None, _) => Action::Create,
            (_, None) => Action::Delete,
            _ => Action::Update,
        };
        Some(Change { path: path.clone(), action })
    };
    differences.filter_map(change).collect()
}
