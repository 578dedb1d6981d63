//! Keeps what the imported documents refer to within their reach.

use std::collections::HashMap;

use terret_dialects::links::{self, Base, Reference};
use terret_model::{File, Kind, RelPath, Result, SKILL_FILE};
use terret_source::shared_files;
use terret_source::walk::walk;
use terret_tree::Node;

use super::copy::{Copy, Origin};
use crate::import::Import;

/// A document that has gone into the source.
pub(super) struct Moved {
    kind: Kind,
    from: RelPath,
    base: Base,
    to: RelPath,
}

impl Moved {
    pub fn of(copy: &Copy<'_>, source: &RelPath) -> Option<Self> {
        let base = Base::in_slot(&copy.path, copy.kind, copy.readers.first().map(|reader| reader.slot));
        let moved = Self { kind: copy.kind, from: copy.path.clone(), base, to: source.clone() };
        (copy.origin != Origin::Source && copy.path != *source).then_some(moved)
    }
}

/// Where a file of a skill lies, now that the skill has gone into the source.
fn in_moved_skill(sources: &HashMap<&RelPath, &RelPath>, file: &RelPath) -> Option<RelPath> {
    file.ancestors().find_map(|skill| Some(sources.get(&skill.join(SKILL_FILE))?.folder().join(file.below(&skill)?)))
}

impl Import<'_> {
    pub(super) fn keep_references(&mut self, all: &[Moved]) -> Result<()> {
        let sources: HashMap<&RelPath, &RelPath> = all.iter().map(|moved| (&moved.from, &moved.to)).collect();
        let mut shared = Vec::new();
        for Moved { kind, from, base, to } in all {
            let Some(Node::File(file)) = self.tree.node(to)? else { continue };
            let Ok(text) = str::from_utf8(&file.bytes) else { continue };
            let (skills, new_base) = (from.folder().folder(), Base::in_slot(to, *kind, None));
            let lead = |reference: &Reference| {
                let stays = |it: &RelPath| reference.is_mdc || (*kind == Kind::Skill && it.is_within(&skills));
                let target = reference.target(base).filter(|it| !stays(it))?;
                // A file that changes its name is made again in its old place, if its client is served.
                let target = match sources.get(&target) {
                    Some(source) if source.name() == target.name() => (*source).clone(),
                    Some(_) => target,
                    None => {
                        let mut places = in_moved_skill(&sources, &target).into_iter().chain([target]);
                        places.find(|path| self.tree.kind(path).is_ok_and(|kind| kind.is_some()))?
                    }
                };
                reference.leading_to(&target, &new_base)
            };
            let rebased = links::rewritten(text, lead).into_owned();
            if rebased != text {
                self.tree.stage_text(to, &rebased)?;
            }
            if *kind == Kind::Skill {
                let files = shared_files(self.tree, &from.folder(), text, &self.files_beside(to)?)?;
                shared
                    .extend(files.into_iter().map(|(below, file)| (skills.clone(), to.folder().folder(), below, file)));
            }
        }
        for (skills, new_skills, below, file) in shared {
            let (old, new) = (skills.join(&below), self.tree.resolve_for_writing(&new_skills.join(&below))?);
            if self.tree.entry(&new)?.is_none() {
                self.tree.stage(&new, Node::File(file.clone()))?;
            }
            // A skill that stays may use it too.
            let is_needed = walk(self.tree, &skills).files.iter().any(|path| path.name() == SKILL_FILE);
            if !is_needed && self.tree.read(&old)?.is_some() && self.tree.read(&new)? == Some(file) {
                self.report.taken(&old, &new);
                self.remove(&old)?;
            }
        }
        Ok(())
    }

    fn files_beside(&self, main: &RelPath) -> Result<Vec<(RelPath, File)>> {
        let (folder, mut files) = (main.folder(), Vec::new());
        for path in walk(self.tree, &folder).files.iter().filter(|path| *path != main) {
            files
                .extend(self.tree.read(path)?.map(|file| (RelPath::of(path.below(&folder).unwrap_or_default()), file)));
        }
        Ok(files)
    }
}
