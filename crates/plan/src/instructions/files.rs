//! The instruction files that the user has.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use terret_clients::{InstructionSlot, Surface};
use terret_load::imports::{Drops, Imports};
use terret_load::slot::DOCUMENT_KINDS;
use terret_model::{INSTRUCTIONS_FILE, RelPath, Result};
use terret_source::Homes;

use crate::user_files::UserFiles;

/// The folders that have instructions of the user's, outermost first. The root is always among them.
pub(crate) fn folders(user_files: &UserFiles<'_>, targets: &[Surface], homes: &Homes) -> Result<Vec<RelPath>> {
    let slots = targets.iter().flat_map(|target| DOCUMENT_KINDS.iter().flat_map(|kind| target.slots(*kind)));
    let slots: Vec<&RelPath> = slots.map(|slot| &slot.path).collect();
    let mut found =
        homes.named.clone().unwrap_or_else(|| user_files.tree.find_named_outside(&[INSTRUCTIONS_FILE], &slots));
    found.retain(|path| path.name() == INSTRUCTIONS_FILE);
    found.extend(homes.instructions.keys().map(|folder| folder.join(INSTRUCTIONS_FILE)));
    let root = user_files.real(&RelPath::of(INSTRUCTIONS_FILE))?;
    let mut folders = Vec::new();
    for folder in terret_load::instructions::folders(user_files.tree, targets, &found) {
        let path = user_files.instructions(&folder);
        let real = user_files.real(&path)?;
        if folder.is_root() || (real.is_some() && real != root && user_files.has(&path, false)?) {
            folders.push(folder);
        }
    }
    Ok(folders)
}

/// What is at one path where a client looks for instructions.
#[derive(Default)]
pub(super) struct InstructionFile {
    /// `None` behind a link that leaves the project.
    pub real: Option<RelPath>,
    pub exists: bool,
    /// Without terret's block.
    pub text: String,
    /// The real paths that it imports, directly or not. They need not exist yet.
    imported: Vec<RelPath>,
    /// The same for the clients that drop something at the end of a path, if that makes a difference.
    imported_with: HashMap<Drops, Vec<RelPath>>,
}

impl InstructionFile {
    /// Without its text. `local` says that it is personal by its client's convention.
    fn locate(user_files: &UserFiles<'_>, path: &RelPath, local: bool) -> Result<Self> {
        // The source counts even where git ignores it.
        let exists =
            if path.name() == INSTRUCTIONS_FILE { user_files.exists(path)? } else { user_files.has(path, local)? };
        Ok(Self { real: user_files.real(path)?, exists, ..Self::default() })
    }

    pub fn read(user_files: &UserFiles<'_>, path: &RelPath, local: bool) -> Result<Self> {
        let mut file = Self::locate(user_files, path, local)?;
        if let Some(real) = file.real.as_ref().filter(|_| file.exists) {
            file.text = user_files.users_text(real)?;
            terret_apply::refuse_markers(user_files.tree, real, &file.text)?;
        }
        if file.text.contains('@') {
            let read = |file: &RelPath| user_files.users_text(file).ok().map(Into::into);
            let imports = Imports::of(user_files.tree, path, Drops::default(), &read);
            file.imported = real_paths(user_files, &imports);
            if imports.is_ambiguous {
                for (punctuation, anchor) in [(true, false), (false, true), (true, true)] {
                    let drops = Drops { punctuation, anchor };
                    let imports = Imports::of(user_files.tree, path, drops, &read);
                    file.imported_with.insert(drops, real_paths(user_files, &imports));
                }
            }
        }
        Ok(file)
    }

    /// Whether a client that reads it through `slot` gets the file at this real path too.
    pub fn imports(&self, slot: &InstructionSlot, real: &RelPath) -> bool {
        self.imported_with.get(&Drops::of(slot)).unwrap_or(&self.imported).contains(real)
    }

    /// Whether it is a link that git checked out as a file holding the target's name.
    pub fn is_flat_link(&self) -> bool {
        self.text.ends_with(".md") && !self.text.contains([' ', '\n', '@'])
    }
}

fn real_paths(user_files: &UserFiles<'_>, imports: &Imports) -> Vec<RelPath> {
    let paths = imports.files.iter().skip(1).chain(imports.missing.iter().map(|missing| &missing.path));
    // A word such as `@team` need not be a name that the file system takes.
    paths.filter_map(|path| user_files.real(path).ok()?).collect()
}

/// By path: each file that these surfaces may load in these folders, and each that would switch one off.
pub(super) fn read_all(
    user_files: &UserFiles<'_>,
    targets: &[Surface],
    folders: &[RelPath],
) -> Result<HashMap<RelPath, InstructionFile>> {
    let slots = |is_root| targets.iter().flat_map(move |target| target.instruction_slots_at(is_root));
    let local: Vec<&RelPath> = slots(true).filter(|slot| slot.local).map(|slot| &slot.path).collect();
    let (mut files, mut rivals) = (HashMap::new(), Vec::new());
    for folder in folders {
        for slot in slots(folder.is_root()) {
            if let Entry::Vacant(entry) = files.entry(folder.join(&slot.path)) {
                let file = InstructionFile::read(user_files, entry.key(), local.contains(&&slot.path))?;
                entry.insert(file);
            }
            rivals.extend(slot.rivals(folder));
        }
    }
    for (folder, rival) in rivals {
        if let Entry::Vacant(entry) = files.entry(folder.join(rival)) {
            let file = InstructionFile::locate(user_files, entry.key(), local.contains(&rival))?;
            entry.insert(file);
        }
    }
    Ok(files)
}
