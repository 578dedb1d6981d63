//! The rules and skills that `eject` left, and that are copies of no item.

use std::collections::BTreeSet;

use terret_clients::Surface;
use terret_dialects::links::bare;
use terret_dialects::{plain_name, prose};
use terret_load::Reader;
use terret_load::documents::members;
use terret_load::instructions::file_names;
use terret_model::{Kind, RelPath, Result};
use terret_plan::{INDEX, is_index};
use terret_tree::{Entry, Tree};

/// The files that are the index of nested instructions, or what terret makes of a file that a text imports.
pub(crate) fn helpers(tree: &Tree, surfaces: &[Surface]) -> BTreeSet<RelPath> {
    let (reader, instructions, mut found) = (Reader::new(tree), file_names(surfaces), BTreeSet::new());
    let body = |path: &RelPath, slot| reader.page(path, slot).map(|page| prose::key(&bare(&page.body)));
    for (surface, kind) in surfaces.iter().flat_map(|it| [(it, Kind::Rule), (it, Kind::Skill)]) {
        for slot in surface.slots(kind) {
            for member in members(&reader, surface, kind, slot) {
                let own = || body(&member.path, Some(slot));
                let may_name_file = ["-md", "-mdx", "-txt"].iter().any(|ending| member.name.ends_with(ending));
                let is_helper = match may_name_file.then(|| file_called(tree, &RelPath::root(), &member.name)).flatten()
                {
                    Some(file) if !instructions.contains(&file.name()) => own().is_some() && own() == body(&file, None),
                    _ => member.name == INDEX && own().is_some_and(|text| is_index(&text)),
                };
                found.extend((is_helper && reader.real(&member.path) == member.path).then_some(member.path));
            }
        }
    }
    found
}

/// The file below the folder whose path has this plain name.
fn file_called(tree: &Tree, folder: &RelPath, name: &str) -> Option<RelPath> {
    tree.list(folder).ok()?.into_iter().find_map(|(own, entry)| {
        let path = folder.join(own);
        match name.strip_prefix(&plain_name(path.as_str()))? {
            "" => (entry != Entry::Folder).then_some(path),
            _ => (entry == Entry::Folder).then(|| file_called(tree, &path, name))?,
        }
    })
}

/// Stages the removal of one of those, and of a folder that holds nothing else.
pub(crate) fn remove(tree: &mut Tree, helper: &RelPath) -> Result<()> {
    let folder = helper.folder();
    tree.stage_removal(if tree.list(&folder)?.len() == 1 { &folder } else { helper })
}
