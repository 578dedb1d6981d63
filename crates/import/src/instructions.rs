//! Instruction files. AGENTS.md is their source, so a text that exists once moves there and its copies go.

use std::collections::BTreeMap;

use terret_clients::{InstructionSlot, Role, Surface};
use terret_dialects::links::Base;
use terret_dialects::prose;
use terret_edit::block;
use terret_load::Reader;
use terret_model::{BlockStyle, Code, Diagnostic, INSTRUCTIONS_FILE, ItemId, Kind, RelPath, Result, text};
use terret_source::walk::is_flattened_link;
use terret_tree::Entry;
use terret_tree::git::IgnoredBy;

use crate::import::{IGNORED, Import, NOT_SERVED};
use crate::rebase::rebased;
use crate::report::{Fate, Item};
use crate::tools::Migration;

type Readers<'a> = Vec<(&'a Surface, &'a InstructionSlot)>;

/// A client's own instruction file.
struct OwnFile<'a> {
    path: RelPath,
    text: String,
    readers: Readers<'a>,
}

impl OwnFile<'_> {
    fn owners(&self) -> impl Iterator<Item = &Surface> {
        self.readers.iter().filter(|(_, slot)| slot.role != Role::Borrowed).map(|(target, _)| *target)
    }
}

impl<'a> Import<'a> {
    pub fn instructions(&mut self, migrations: &[Migration]) -> Result<()> {
        let mut slots = BTreeMap::<&RelPath, Readers<'a>>::new();
        for target in self.targets {
            for slot in
                target.instruction_slots().filter(|slot| slot.switch.is_none() && self.may_be_at(target, &slot.path))
            {
                slots.entry(&slot.path).or_default().push((target, slot));
            }
        }
        slots.remove(&RelPath::of(INSTRUCTIONS_FILE));
        for readers in slots.values_mut().filter(|readers| readers.iter().any(|(target, _)| self.is_in_use(target))) {
            readers.retain(|(target, _)| self.is_in_use(target));
        }
        let mut folders = terret_load::instructions::folders(self.tree, self.targets, &self.named);
        // A hidden folder that another tool has instructions for is a client's or a tool's.
        let migrated = migrations.iter().flat_map(|tool| &tool.instructions).map(|(folder, ..)| folder.clone());
        folders
            .extend(migrated.filter(|folder| folder.parts().all(|part| !part.starts_with('.') || part == ".github")));
        for folder in folders {
            let (mut files, mut had) = (Vec::new(), Vec::new());
            for file in slots.keys().map(|slot| slot.as_str()).chain([INSTRUCTIONS_FILE]) {
                self.reclaim_block(&folder.join(file))?;
            }
            for (slot, readers) in &slots {
                let readers: Readers =
                    readers.iter().filter(|(_, slot)| folder.is_root() || slot.nested).copied().collect();
                let path = folder.join(slot);
                let owners = readers.iter().filter(|(_, slot)| slot.role != Role::Borrowed).map(|(owner, _)| *owner);
                // Without `share_native`, a bridge that was just taken away as terret's own is written again.
                if !self.is_ignored(&path) && (self.options.share_native || self.tree.entry(&path)?.is_some()) {
                    had.extend(owners.map(|owner| (path.clone(), owner)));
                }
                files.extend(self.own_file(&folder, path, readers, migrations)?);
            }
            let versions = self.unify(&folder, files, migrations)?;
            had.retain(|(path, _)| self.report.fate(path).is_some_and(|fate| fate != Fate::Left));
            let had = Vec::from_iter(had.into_iter().map(|(_, owner)| owner));
            self.point_to_instructions(&had, &folder)?;
            self.note_own_versions(&folder, &versions, &had);
        }
        Ok(())
    }

    /// Notes the surfaces that have one of these files in place of AGENTS.md, and would get its lines again if they
    /// were led there. `moved` have text in AGENTS.md.
    fn note_own_versions(&mut self, folder: &RelPath, versions: &[OwnFile<'a>], moved: &[&Surface]) {
        let reader = Reader::new(&*self.tree);
        let agents = reader.real(&self.instructions_of(folder));
        let needs_agents = |surface: &Surface| {
            let (texts, _) = terret_load::instructions::find(&reader, surface, folder);
            texts.iter().any(|text| reader.real(&RelPath::of(&text.item.name)) == agents)
                || moved.iter().any(|other| other.id == surface.id)
        };
        let owners = versions.iter().flat_map(OwnFile::owners);
        let spared: Vec<&Surface> = owners.filter(|owner| self.serves(owner) && !needs_agents(owner)).collect();
        if !spared.is_empty() {
            let item = ItemId::new(Kind::Instructions, folder.join(INSTRUCTIONS_FILE).as_str());
            self.own_versions.push((item, self.ids_of(&spared)));
        }
    }

    /// The file, if it is one of the user's that may be merged.
    fn own_file(
        &mut self,
        folder: &RelPath,
        path: RelPath,
        readers: Readers<'a>,
        migrations: &[Migration],
    ) -> Result<Option<OwnFile<'a>>> {
        let mut own = OwnFile { path, text: String::new(), readers };
        let path = own.path.clone();
        let entry = self.tree.entry(&path)?.filter(|entry| *entry != Entry::Folder);
        if entry.is_none()
            || own.readers.is_empty()
            || self.is_generated(&path)
            || self.passes_over(&path, own.owners())
        {
            return Ok(None);
        }
        let reason = if own.readers.iter().any(|(_, slot)| slot.local) {
            "it is personal"
        } else if entry == Some(Entry::Link) {
            return self.link(folder, own);
        } else if is_flattened_link(self.tree, &path) {
            let warning =
                Diagnostic::warning(Code::BrokenLink, "this is a link that git checked out as text").file(&path);
            let hint = "set `core.symlinks` in git and check it out again, or delete it";
            self.report.diagnostics.push(warning.hint(hint));
            "it is a link that was checked out as text"
        } else {
            let Some(text) = self.users_text(&path) else { return Ok(None) };
            own.text = text;
            if let Some((tool, rest)) =
                migrations.iter().find_map(|tool| Some((tool.name, tool.texts()?.beyond(&own.text)?)))
            {
                return self.take_over(own, tool, rest);
            }
            if self.is_ignored(&path) {
                IGNORED
            } else if own.owners().filter_map(|owner| self.pointer_file(owner, folder)).any(|it| self.is_ignored(&it)) {
                "git ignores the file that would lead its client to AGENTS.md"
            } else if terret_source::is_sample(folder) {
                "it lies among samples or a client's files, not in the project's code"
            } else if !own.text.trim().is_empty() {
                return Ok(Some(own));
            } else if self.ledger.at(&path).is_empty() {
                "it is empty"
            } else {
                return Ok(None);
            }
        };
        self.report.left(&path, reason);
        Ok(None)
    }

    /// A link that leads to an ordinary document makes that document the instructions. One to AGENTS.md that is asked
    /// for by name counts as a copy.
    fn link(&mut self, folder: &RelPath, own: OwnFile<'a>) -> Result<Option<OwnFile<'a>>> {
        let leads_to_source = self.tree.resolve(&own.path)? == Some(self.instructions_of(folder));
        if leads_to_source && self.options.paths.contains(&own.path) {
            return Ok(self.users_text(&own.path).map(|text| OwnFile { text, ..own }));
        }
        let is_instructions = |real: &RelPath| {
            real.name() == INSTRUCTIONS_FILE
                || self.targets.iter().flat_map(Surface::instruction_slots).any(|slot| folder.join(&slot.path) == *real)
        };
        let real = self
            .tree
            .resolve(&own.path)?
            .filter(|real| !is_instructions(real) && self.tree.is_file(real).unwrap_or(false));
        let agents = self.instructions_of(folder);
        if let Some(real) =
            real.filter(|_| self.tree.entry(&agents).is_ok_and(|entry| entry.is_none()) && !self.is_ignored(&own.path))
        {
            self.tree.stage(&agents, self.tree.link(&agents, &real))?;
            self.note_instructions(&agents, vec![real]);
        }
        self.report.left(&own.path, "it is a link, and works as it is");
        Ok(None)
    }

    /// Leaves of another tool's output only what that tool's source does not have.
    fn take_over(&mut self, own: OwnFile<'a>, tool: &str, rest: String) -> Result<Option<OwnFile<'a>>> {
        if !self.may_give_up(&own) {
            self.report.left(&own.path, NOT_SERVED);
            return Ok(None);
        }
        self.report.generated(&own.path, tool, None);
        if rest.is_empty() {
            return self.remove(&own.path).map(|()| None);
        }
        self.tree.stage_text(&own.path, &rest)?;
        self.report.diagnostics.push(edited_output(&own.path, tool));
        Ok(Some(OwnFile { text: rest, ..own }).filter(|own| !self.is_ignored(&own.path)))
    }

    /// The file's text without terret's block.
    pub fn users_text(&mut self, path: &RelPath) -> Option<String> {
        let read = self
            .tree
            .read_text(path)
            .and_then(|text| block::remove(path, BlockStyle::Markdown, &text::normalise(&text.unwrap_or_default())));
        self.report.attempt(path, read)
    }

    /// Whether its client still gets the text once that is in AGENTS.md alone.
    fn may_give_up(&self, own: &OwnFile<'_>) -> bool {
        let falls_back = |target: &Surface| {
            target.instruction_slots().any(|slot| slot.path.as_str() == INSTRUCTIONS_FILE && slot.switch.is_none())
        };
        own.owners().any(|owner| self.serves(owner) || falls_back(owner))
    }

    /// Gives back the files that stay and repeat many lines of AGENTS.md.
    fn unify(
        &mut self,
        folder: &RelPath,
        mut files: Vec<OwnFile<'a>>,
        migrations: &[Migration],
    ) -> Result<Vec<OwnFile<'a>>> {
        let agents = self.instructions_of(folder);
        let is_broken = is_flattened_link(self.tree, &agents);
        let common = self.users_text(&agents).filter(|_| !is_broken && self.tree.resolve_for_writing(&agents).is_ok());
        let Some(mut common) = common else {
            files.iter().for_each(|own| self.report.left(&own.path, "the AGENTS.md beside it cannot be read"));
            return Ok(Vec::new());
        };
        let mut copies = Vec::new();
        let before = common.clone();
        for tool in migrations {
            let own: Vec<_> = tool.instructions.iter().filter(|(at, ..)| at == folder).collect();
            if let Some(rest) = tool.texts().and_then(|texts| texts.beyond(&common)) {
                self.report.generated(&agents, tool.name, None);
                self.report.diagnostics.extend((!rest.is_empty()).then(|| edited_output(&agents, tool.name)));
                common = prose::join(own.iter().map(|(.., text)| text).chain([&rest]));
            } else if !own.is_empty() {
                common = prose::join([&common].into_iter().chain(own.iter().map(|(.., text)| text)));
            }
            copies.extend(own.iter().map(|(_, path, _)| path.clone()));
        }
        let real = self.tree.resolve(&agents)?;
        for own in files.extract_if(.., |own| real.as_ref() == Some(&own.path)).collect::<Vec<_>>() {
            self.report.left(&own.path, "AGENTS.md is a link to it");
        }
        if common == before && !common.trim().is_empty() && self.is_ignored(&agents) {
            self.report.left(&agents, IGNORED);
            files.iter().for_each(|own| self.report.left(&own.path, "git ignores the AGENTS.md beside it"));
            return Ok(Vec::new());
        }
        if let Some(own) = self.promoted(&agents, &common, &files) {
            common = rebased(self.tree, &own.text, &Base::of(&own.path), &Base::of(&agents), None);
            let own = files.remove(files.iter().position(|file| file.path == own.path).unwrap_or_default());
            self.give_up(&own, &agents, &mut copies)?;
        }
        let mut versions = Vec::new();
        for own in files {
            versions.extend(self.merge(own, &agents, &common, &mut copies)?);
        }
        if common != before {
            self.write_common(&agents, &common, &copies)?;
        }
        if !copies.is_empty() {
            self.note_instructions(&agents, copies);
        } else if !common.trim().is_empty() && !self.passes_over(&agents, [].into_iter()) {
            self.report.left(&agents, "it is source as it is");
        }
        Ok(versions)
    }

    /// The file whose text becomes AGENTS.md, where that has none of its own.
    fn promoted<'f>(&self, agents: &RelPath, common: &str, files: &'f [OwnFile<'a>]) -> Option<&'f OwnFile<'a>> {
        if !common.trim().is_empty() {
            return files.iter().find(|own| only_imports(common, agents, &own.path));
        }
        let says_its_own =
            |own: &&OwnFile<'_>| !files.iter().any(|other| only_imports(&own.text, &own.path, &other.path));
        let candidates = files.iter().filter(says_its_own).filter(|own| !imports(&own.text, &own.path, agents));
        let holds = |own: &OwnFile<'_>, other: &OwnFile<'_>| {
            prose::without(&other.text, &own.text).is_some() || imports(&other.text, &other.path, &own.path)
        };
        // A client that reads the file only while there is no AGENTS.md keeps its text in no other way.
        let is_displaced = |own: &OwnFile<'_>| {
            let gives_way = |slot: &InstructionSlot| slot.unless.iter().any(|it| it.as_str() == INSTRUCTIONS_FILE);
            own.readers.iter().any(|(target, slot)| self.is_in_use(target) && gives_way(slot))
                && !files.iter().any(|other| imports(&own.text, &own.path, &other.path))
        };
        let best = candidates.max_by_key(|own| {
            let holders = files.iter().filter(|other| holds(own, other)).count();
            (is_displaced(own), holders, own.readers.len(), own.text.len())
        })?;
        let has_a_file =
            |target: &Surface| files.iter().flat_map(|own| &own.readers).any(|(reader, _)| reader.id == target.id);
        // Files that really differ stay their clients' own, as long as that leaves no client with nothing.
        let needed = self.targets.iter().any(|target| self.serves(target) && !has_a_file(target));
        (needed || files.iter().all(|other| holds(best, other))).then_some(best)
    }

    /// Gives the file back if it is another version of `common`.
    fn merge(
        &mut self,
        own: OwnFile<'a>,
        agents: &RelPath,
        common: &str,
        copies: &mut Vec<RelPath>,
    ) -> Result<Option<OwnFile<'a>>> {
        let text = rebased(self.tree, &own.text, &Base::of(&own.path), &Base::of(agents), None);
        let reads_both = |(target, slot): &(&Surface, &InstructionSlot)| {
            let also = |other: &InstructionSlot| {
                other.path.as_str() == INSTRUCTIONS_FILE && other.switch.is_none() && !other.unless.contains(&slot.path)
            };
            slot.imports && self.serves(target) && target.instruction_slots().any(also)
        };
        let is_bridge = only_imports(&own.text, &own.path, agents);
        let leads_to_moved = copies.iter().any(|moved| only_imports(&own.text, &own.path, moved));
        if prose::without(common, &text).is_some()
            || leads_to_moved
            || (is_bridge && own.readers.iter().any(reads_both))
        {
            return self.give_up(&own, agents, copies).map(|()| None);
        }
        let mut rest = prose::without(&own.text, common).filter(|_| own.owners().any(|owner| self.serves(owner)));
        if let Some(moved) = copies.iter().find(|moved| imports(&own.text, &own.path, moved)) {
            let reference = |to: &RelPath| to.relative_to(&own.path.folder());
            rest = Some(rest.as_ref().unwrap_or(&own.text).replace(&reference(moved), &reference(agents)));
        }
        if let Some(rest) = rest {
            self.replace_users_text(&own.path, &rest)?;
            copies.push(own.path.clone());
            return Ok(None);
        }
        self.report.left(
            &own.path,
            if is_bridge {
                "it leads its client to AGENTS.md"
            } else {
                "its text is for its own client (move it to AGENTS.md to share it)"
            },
        );
        let repeated = prose::repeated_lines(&own.text, common);
        if repeated >= prose::MANY_LINES {
            let agents = self.tree.shown(agents);
            let message =
                format!("{repeated} of its lines are also in {agents}, so a client that reads both gets them twice");
            let hint = format!("keep here only what is not in {agents}");
            self.report
                .diagnostics
                .push(Diagnostic::warning(Code::DifferingCopies, message).file(&own.path).hint(hint));
            return Ok(Some(own));
        }
        Ok(None)
    }

    fn give_up(&mut self, own: &OwnFile<'_>, agents: &RelPath, copies: &mut Vec<RelPath>) -> Result<()> {
        copies.push(own.path.clone());
        if !self.may_give_up(own) {
            return Ok(());
        }
        // Links to the file would dangle.
        for slot in self.targets.iter().flat_map(Surface::instruction_slots) {
            let link = agents.folder().join(&slot.path);
            if self.tree.entry(&link)? == Some(Entry::Link) && self.tree.resolve(&link)?.as_ref() == Some(&own.path) {
                self.remove(&link)?;
                copies.push(link);
            }
        }
        self.remove(&own.path)
    }

    fn write_common(&mut self, agents: &RelPath, common: &str, copies: &[RelPath]) -> Result<()> {
        if common.is_empty() && self.ledger.at(agents).is_empty() {
            return self.remove(agents);
        }
        self.replace_users_text(agents, common)?;
        // The other tool kept it out of git as output. It is source now.
        if !copies.is_empty() && self.tree.ignored_by(agents)? == Some(IgnoredBy::Repository) {
            self.report.diagnostics.push(crate::config::unignore(self.tree, agents.as_str())?);
        }
        Ok(())
    }

    /// Puts `text` in place of all but terret's block.
    pub fn replace_users_text(&mut self, path: &RelPath, text: &str) -> Result<()> {
        let old = self.tree.read_text(path)?.unwrap_or_default();
        let text = if old.contains("\r\n") { text.replace('\n', "\r\n") } else { text.to_owned() };
        let new = match block::read(path, BlockStyle::Markdown, &old)? {
            Some(inner) => block::write(path, BlockStyle::Markdown, &text, &inner)?,
            None => text,
        };
        self.tree.stage_text(path, &new)
    }

    fn note_instructions(&mut self, agents: &RelPath, copies: Vec<RelPath>) {
        copies.iter().for_each(|copy| self.report.taken(copy, agents));
        self.report.items.push(Item {
            id: ItemId::new(Kind::Instructions, agents.as_str()),
            source: agents.clone(),
            copies,
        });
    }
}

fn edited_output(path: &RelPath, tool: &str) -> Diagnostic {
    let message =
        format!("{tool} generated this file, but some of its text is not in {tool}'s source; that text was kept");
    Diagnostic::note(Code::EditedOutput, message).file(path).hint("delete it if it is only out of date")
}

fn imports(text: &str, file: &RelPath, of: &RelPath) -> bool {
    terret_load::imports::named_in(text, &file.folder(), false).contains(of)
}

/// Whether the file says nothing but that `of` is to be read.
fn only_imports(text: &str, file: &RelPath, of: &RelPath) -> bool {
    let says_nothing = |line: &str| line.trim_start_matches("# ") == file.name();
    imports(text, file, of)
        && prose::lines(text).all(|line| (!line.trim().contains(' ') && imports(line, file, of)) || says_nothing(line))
}
