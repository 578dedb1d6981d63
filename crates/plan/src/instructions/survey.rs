//! The instruction files that the user has.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use terret_clients::{InstructionSlot, Target};
use terret_dialects::body;
use terret_model::{INSTRUCTIONS_FILE, Kind, RelPath, Result, SKILL_FILE};

use crate::Ground;

/// How many imports deep a client is trusted to go.
pub const IMPORT_DEPTH: usize = 4;

/// The sources of other tools, whose AGENTS.md is not about the folder that it lies in.
const OTHER_SOURCES: [&str; 5] = [".ruler", ".rulesync", ".agnostic-ai", ".apm", "apm_modules"];

/// The folders whose AGENTS.md is the user's instructions, outermost first. The root is always among them.
pub(crate) fn folders(ground: &Ground<'_>, targets: &[Target]) -> Result<Vec<RelPath>> {
    let is_a_clients = |path: &RelPath| {
        targets.iter().any(|target| {
            let mut slots =
                [Kind::Rule, Kind::Skill, Kind::Agent, Kind::Command].into_iter().flat_map(|kind| target.slots(kind));
            slots.any(|slot| path.is_within(&slot.path))
                || target.instruction_slots().any(|slot| slot.path == *path)
                || target.client.not_read.get(&Kind::Instructions).is_some_and(|paths| paths.contains(path))
        })
    };
    let root = ground.real(&RelPath::of(INSTRUCTIONS_FILE))?;
    let mut folders = vec![RelPath::root()];
    'files: for path in ground.tree.find_named(&[INSTRUCTIONS_FILE]) {
        let real = ground.real(&path)?;
        if real.is_none()
            || real == root
            || is_a_clients(&path)
            || path.parts().any(|part| OTHER_SOURCES.contains(&part))
            || !ground.has(&path, false)?
        {
            continue;
        }
        for folder in path.ancestors().filter(|folder| !folder.is_root()) {
            if ground.tree.is_file(&folder.join(SKILL_FILE))? {
                continue 'files;
            }
        }
        folders.push(path.folder());
    }
    folders.sort();
    Ok(folders)
}

/// What follows the `@` of each word that starts with one, with its line. Code is left alone.
/// With `trims`, punctuation at its end is dropped.
pub fn references(text: &str, trims: bool) -> impl Iterator<Item = (usize, &str)> {
    let prose = (1..).zip(body::lines(text)).filter(|(_, (line, fenced))| !fenced && line.contains('@'));
    let is_trimmed = move |letter: char| trims && ".,:;!?)]".contains(letter);
    prose.flat_map(move |(number, (line, _))| {
        let words = line.split('`').step_by(2).flat_map(str::split_whitespace);
        words.filter_map(move |word| Some((number, word.strip_prefix('@')?.trim_end_matches(is_trimmed))))
    })
}

/// The files that the `@path` words of `text`, which lies in `folder`, may refer to. `trims` is as for [`references`].
pub fn imports(text: &str, folder: &RelPath, trims: bool) -> Vec<RelPath> {
    references(text, trims).filter_map(|(_, reference)| folder.follow(reference)).collect()
}

/// What is at one path where a client looks for instructions.
pub(super) struct Spot {
    /// `None` behind a link that leaves the project.
    pub real: Option<RelPath>,
    pub exists: bool,
    /// Without terret's block.
    pub text: String,
    /// The real paths that it imports, directly or not: as they are written, and without punctuation at their ends.
    imports: [Vec<RelPath>; 2],
}

impl Spot {
    /// Whether a client that reads it through `slot` gets the file at this real path too.
    pub fn imports(&self, slot: &InstructionSlot, real: &RelPath) -> bool {
        self.imports[usize::from(slot.trims_imports)].contains(real)
    }

    /// Whether it is a link that git checked out as a file holding the target's name.
    pub fn is_flat_link(&self) -> bool {
        self.text.ends_with(".md") && !self.text.contains([' ', '\n', '@'])
    }
}

#[derive(Default)]
pub(super) struct Survey(RefCell<HashMap<RelPath, Rc<Spot>>>);

impl Survey {
    pub fn at(&self, ground: &Ground<'_>, path: RelPath, local: bool) -> Result<Rc<Spot>> {
        if let Some(spot) = self.0.borrow().get(&path) {
            return Ok(spot.clone());
        }
        let real = ground.real(&path)?;
        // The source counts even where git ignores it.
        let exists = if path.name() == INSTRUCTIONS_FILE { ground.exists(&path)? } else { ground.has(&path, local)? };
        let mut spot = Spot { real, exists, text: String::new(), imports: Default::default() };
        if let Some(real) = spot.real.as_ref().filter(|_| exists) {
            spot.text = ground.users_text(real)?;
            for (trims, found) in [false, true].into_iter().zip(&mut spot.imports) {
                gather(ground, &spot.text, &path.folder(), trims, IMPORT_DEPTH, found)?;
            }
        }
        let spot = Rc::new(spot);
        self.0.borrow_mut().insert(path, spot.clone());
        Ok(spot)
    }
}

fn gather(
    ground: &Ground<'_>,
    text: &str,
    folder: &RelPath,
    trims: bool,
    depth: usize,
    found: &mut Vec<RelPath>,
) -> Result<()> {
    for path in imports(text, folder, trims) {
        let from_home = path.below(folder.join("~")).filter(|_| ground.tree.is_home()).map(RelPath::of);
        let path = from_home.unwrap_or(path);
        // A word such as `@team` need not be a name that the file system takes.
        let Some(real) = ground.real(&path).ok().flatten().filter(|real| !found.contains(real)) else { continue };
        found.push(real.clone());
        if depth > 1 && real.name().ends_with(".md") {
            gather(ground, &ground.users_text(&real).unwrap_or_default(), &real.folder(), trims, depth - 1, found)?;
        }
    }
    Ok(())
}
