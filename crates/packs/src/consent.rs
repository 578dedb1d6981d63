//! Which version of each item is delivered, given what was trusted, and the copies of trusted files in the project.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use terret_model::{Code, Diagnostic, File, Hint, ItemId, RelPath, Result};
use terret_tree::{Node, Tree};

use crate::files::{self, Digests, Files, within};
use crate::item::{Content, Item, PLUGINS};
use crate::origin::LITTER;
use crate::risk;

/// An item that awaits consent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Pending {
    #[serde(serialize_with = "write_id", deserialize_with = "read_id")]
    pub id: ItemId,
    /// Whether an earlier, trusted version is delivered meanwhile.
    pub kept: bool,
    /// Whether something goes unguarded while it waits.
    pub restricts: bool,
}

fn write_id<S: Serializer>(id: &ItemId, output: S) -> std::result::Result<S::Ok, S::Error> {
    output.collect_str(id)
}

fn read_id<'de, D: Deserializer<'de>>(input: D) -> std::result::Result<ItemId, D::Error> {
    ItemId::parse(&String::deserialize(input)?).ok_or_else(|| serde::de::Error::custom("this is not KIND/NAME"))
}

#[derive(Default)]
pub(crate) struct Consented {
    /// What the clients get.
    pub delivered: Files,
    /// The files that have consent.
    pub trusted: Files,
    pub pending: Vec<Pending>,
    /// Those of `trusted` that the project has a copy of.
    pub copied: BTreeSet<RelPath>,
}

/// All that needs consent in a pack.
pub(crate) fn runnable(content: &Content) -> Files {
    let items = content.items.iter().filter(|item| item.risk.is_some());
    let files = items.flat_map(|item| &item.files).chain(&content.plugin_files);
    files.map(|(path, file)| (path.clone(), file.clone())).collect()
}

pub(crate) fn digests(files: &Files) -> Digests {
    files.iter().map(|(path, file)| (path.clone(), files::digest(file))).collect()
}

/// Adds consent to these items as they are now, and to the plugin files that they refer to.
pub(crate) fn give<'a>(consent: &mut Digests, content: &Content, items: impl Iterator<Item = &'a Item>) {
    let roots = items.flat_map(|item| std::iter::once(item.root()).chain(item.plugin_folder.clone()));
    let (roots, offered): (BTreeSet<RelPath>, _) = (roots.collect(), runnable(content));
    for root in &roots {
        consent.retain(|path, _| !path.is_within(root));
        consent.extend(within(&offered, root).map(|(path, file)| (path.clone(), files::digest(file))));
    }
}

/// `recall` finds a trusted file that the pack no longer has. Without it, the item is withheld.
pub(crate) fn settle(
    content: &Content,
    consent: &Digests,
    recall: &mut dyn FnMut(&RelPath, &str) -> Result<Option<File>>,
) -> Result<Consented> {
    let mut settled = Consented::default();
    let offered = &runnable(content);
    let current = digests(offered);
    let unchanged = |root: &RelPath| within(&current, root).eq(within(consent, root));
    for item in &content.items {
        if item.risk.is_none() {
            settled.delivered.extend(item.files.clone());
            continue;
        }
        let root = item.root();
        let fresh = unchanged(&root) && item.plugin_folder.iter().all(unchanged);
        let mut kept = within(consent, &root).next().is_some();
        // An earlier version may have referred to its plugin's files, even if this one does not.
        let plugin = if unchanged(&root) { item.plugin_folder.clone() } else { kept.then(|| RelPath::of(PLUGINS)) };
        let mut files = Files::new();
        for (path, digest) in std::iter::once(&root).chain(&plugin).flat_map(|root| within(consent, root)) {
            let same = offered.get(path).filter(|_| current.get(path) == Some(digest)).or(settled.trusted.get(path));
            match same.map_or_else(|| recall(path, digest), |file| Ok(Some(file.clone())))? {
                Some(file) => drop(files.insert(path.clone(), file)),
                None => kept = false,
            }
        }
        if kept {
            settled.trusted.extend(files);
        }
        if !fresh {
            settled.pending.push(Pending { id: item.id.clone(), kept, restricts: risk::restricts(item) });
        }
    }
    settled.delivered.extend(settled.trusted.clone());
    Ok(settled)
}

impl Consented {
    /// The trusted files that the project needs a copy of. A document runs from the clients' folders, and its commit
    /// holds it as long as it is the pinned one.
    pub fn to_copy(&self, content: &Content, has_commit: bool) -> Files {
        let mut files = self.trusted.clone();
        let is_kept = |item: &Item| self.pending.iter().any(|pending| pending.id == item.id);
        for item in content.items.iter().filter(|item| has_commit && item.id.kind.is_document() && !is_kept(item)) {
            item.files.keys().for_each(|path| drop(files.remove(path)));
        }
        files
    }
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
            (Some(file), Some(Node::File(found)))
                if digest.iter().any(holds)
                    && (found.executable == file.executable || !tree.keeps_mode(&target)?) => {}
            (Some(file), _) => {
                tree.stage_removal(&target)?;
                tree.stage(&target, Node::File(file.clone()))?;
            }
            (None, None) => {}
            (None, _) => prune(tree, &target, &folder.folder())?,
        }
    }
    Ok(())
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
