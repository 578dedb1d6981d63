//! Which version of each item is delivered, given what was trusted, and the copies of trusted files in the project.

use terret_model::{Code, Diagnostic, File, Hint, RelPath, Result};
use terret_tree::{Node, Tree};

use crate::files::{self, Digests, Files, within};
use crate::item::{Content, Item};
use crate::layout::BUNDLES;
use crate::origin::LITTER;

/// An item that awaits consent.
#[derive(Debug, Clone)]
pub struct Pending {
    pub item: Item,
    /// Whether an earlier, trusted version is delivered meanwhile.
    pub kept: bool,
}

#[derive(Default)]
pub(crate) struct Consented {
    /// What the clients get.
    pub delivered: Files,
    /// The files that have consent.
    pub trusted: Files,
    pub pending: Vec<Pending>,
}

/// All that needs consent in a pack.
pub(crate) fn runnable(content: &Content) -> Files {
    let items = content.items.values().filter(|item| item.risk.is_some());
    items
        .flat_map(|item| &item.files)
        .chain(&content.bundles)
        .map(|(path, file)| (path.clone(), file.clone()))
        .collect()
}

pub(crate) fn digests(files: &Files) -> Digests {
    files.iter().map(|(path, file)| (path.clone(), files::digest(file))).collect()
}

/// `recall` finds a trusted file that the pack no longer has.
pub(crate) fn settle(
    content: &Content,
    consent: &Digests,
    recall: &mut dyn FnMut(&RelPath, &str) -> Result<File>,
) -> Result<Consented> {
    let mut settled = Consented::default();
    let (offered, all_bundles) = (&runnable(content), RelPath::of(BUNDLES));
    let current = digests(offered);
    let unchanged = |root: &RelPath| within(&current, root).eq(within(consent, root));
    for item in content.items.values() {
        if item.risk.is_none() {
            settled.delivered.extend(item.files.clone());
            continue;
        }
        let fresh = unchanged(&item.root) && item.bundle.iter().all(unchanged);
        let kept = within(consent, &item.root).next().is_some();
        if !fresh {
            settled.pending.push(Pending { item: item.clone(), kept });
        }
        // The earlier version may have referred to any plugin's files.
        let bundle = if fresh { item.bundle.as_ref() } else { kept.then_some(&all_bundles) };
        for (path, digest) in std::iter::once(&item.root).chain(bundle).flat_map(|root| within(consent, root)) {
            if !settled.trusted.contains_key(path) {
                let same = offered.get(path).filter(|_| current.get(path) == Some(digest));
                settled.trusted.insert(path.clone(), same.cloned().map_or_else(|| recall(path, digest), Ok)?);
            }
        }
    }
    settled.delivered.extend(settled.trusted.clone());
    Ok(settled)
}

/// Makes `folder` hold `wanted`. `recorded` tells what terret put there from what someone edited.
pub(crate) fn copy(tree: &mut Tree, folder: &RelPath, recorded: &Digests, wanted: &Files, force: bool) -> Result<()> {
    let gone = recorded.keys().filter(|path| !wanted.contains_key(*path)).map(|path| (path, None));
    for (path, file) in gone.chain(wanted.iter().map(|(path, file)| (path, Some(file)))) {
        let target = tree.resolve_for_writing(&folder.join(path).folder())?.join(path.name());
        let found = tree.node(&target)?;
        let holds = |digest: &String| matches!(&found, Some(Node::File(found)) if files::has_content(found, digest));
        let digest = file.map(files::digest);
        if found.is_some() && !force && !recorded.get(path).into_iter().chain(&digest).any(holds) {
            return Err(edited(&target));
        }
        match (file, &found) {
            (Some(file), Some(Node::File(found))) if digest.iter().any(holds) && same_mode(found, file) => {}
            (Some(file), _) => {
                tree.stage_removal(&target)?;
                tree.stage(&target, Node::File(file.clone()))?;
            }
            (None, _) => prune(tree, &target, &folder.folder())?,
        }
    }
    Ok(())
}

fn same_mode(found: &File, wanted: &File) -> bool {
    !cfg!(unix) || found.executable == wanted.executable
}

/// Removes a file, and each folder up to `top` that is empty without it.
fn prune(tree: &mut Tree, path: &RelPath, top: &RelPath) -> Result<()> {
    tree.stage_removal(path)?;
    for folder in path.ancestors().take_while(|folder| folder.is_within(top)) {
        if !tree.is_folder(&folder)? || !tree.list(&folder)?.iter().all(|(name, _)| LITTER.contains(&name.as_str())) {
            break;
        }
        tree.stage_removal(&folder)?;
    }
    Ok(())
}

pub(crate) fn edited(path: &RelPath) -> terret_model::Failure {
    let problem = Diagnostic::error(Code::PackEdited, "this is not the file that was trusted").file(path);
    problem
        .hint(Hint::command(
            "copy the item into your own source to keep the edit; ",
            "sync --force",
            " restores the file",
        ))
        .into()
}
