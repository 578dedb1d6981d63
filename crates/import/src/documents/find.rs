//! Finds the copies in every client's folders.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use terret_clients::{Role, Slot, Surface};
use terret_dialects::{Credit, parse, plain_name};
use terret_load::slot::{name_at_any_depth, name_in};
use terret_model::{
    Code, Diagnostic, Hint, INSTRUCTIONS_FILE, Kind, RelPath, Result, SKILL_FILE, SOURCE_DIR, credentials,
};
use terret_source::is_litter;
use terret_source::walk::{first_link, is_flattened_link, walk};

use super::copy::{Copy, Finds, IN_COMMON_FOLDER, KINDS, Origin, SlotReader, key};
use crate::import::{IGNORED, Import, NOT_SERVED};
use crate::mentions;
use crate::tools::Migration;

/// One file or skill, however many ways lead to it.
#[derive(Default)]
pub(super) struct FoundFile<'a> {
    pub name: String,
    pub readers: Vec<SlotReader<'a>>,
    pub links: Vec<RelPath>,
    /// It lies in a client's folder, and is not only linked from one.
    pub is_in_slot: bool,
}

impl<'a> Import<'a> {
    /// The slots of a kind by their real folder.
    pub(super) fn readers_by_folder(&self, kind: Kind) -> BTreeMap<RelPath, Vec<SlotReader<'a>>> {
        let mut folders = BTreeMap::<_, Vec<_>>::new();
        for target in self.targets {
            for (rank, slot) in target.slots(kind).enumerate().filter(|(_, slot)| self.may_be_at(target, &slot.path)) {
                let real = self
                    .tree
                    .resolve_for_writing(&slot.path)
                    .ok()
                    .filter(|real| !real.is_within(SOURCE_DIR) && !real.is_root());
                if let Some(real) = real {
                    let borrowed = slot.role == Role::Borrowed;
                    folders.entry(real).or_default().push(SlotReader { target, slot, rank, borrowed });
                }
            }
        }
        for readers in folders.values_mut() {
            let has_owner = readers.iter().any(|reader| reader.slot.role <= Role::Own);
            // An older place of one client's may be the present one of another's.
            let owners: Vec<String> = readers
                .iter()
                .filter(|reader| reader.slot.role <= Role::Own)
                .map(|reader| reader.target.client.id.clone())
                .collect();
            readers
                .iter_mut()
                .for_each(|reader| reader.borrowed |= has_owner && !owners.contains(&reader.target.client.id));
            if readers.iter().any(|reader| !reader.borrowed && self.is_in_use(reader.target)) {
                readers.retain(|reader| self.is_in_use(reader.target));
            }
        }
        folders
    }

    pub(super) fn find_files(&mut self, kind: Kind, migrations: &[Migration], finds: &mut Finds<'a>) -> Result<()> {
        let all_folders: Vec<RelPath> =
            KINDS.into_iter().flat_map(|kind| self.readers_by_folder(kind).into_keys()).collect();
        let mut files = BTreeMap::<RelPath, FoundFile<'a>>::new();
        for (folder, readers) in
            self.readers_by_folder(kind).into_iter().filter(|(_, readers)| readers[0].slot.list.is_none())
        {
            let owners = || readers.iter().filter(|reader| !reader.borrowed).map(|reader| reader.target);
            let mut found = walk(self.tree, &folder);
            let in_inner_slot = |path: &RelPath| {
                all_folders.iter().any(|inner| *inner != folder && inner.is_within(&folder) && path.is_within(inner))
            };
            let is_ours = |path: &RelPath| path.ancestors().chain([path.clone()]).any(|at| self.is_generated(&at));
            found.files.retain(|path| !in_inner_slot(path) && !is_litter(path) && !is_ours(path));
            found.passed.iter().for_each(|(path, reason)| self.report.left(path, *reason));
            let homes: BTreeSet<RelPath> = found
                .files
                .iter()
                .filter(|path| path.name() == SKILL_FILE)
                .map(RelPath::folder)
                .filter(|home| *home != folder)
                .collect();
            for path in &found.files {
                let home = path.ancestors().filter(|above| kind == Kind::Skill && homes.contains(above)).last();
                let item = home.as_ref().unwrap_or(path);
                if home.as_ref().is_some_and(|home| home.join(SKILL_FILE) != *path) {
                    continue;
                }
                let named = match &home {
                    Some(home) => Ok((home.name().to_owned(), readers.clone())),
                    None => name_of(kind, path, &folder, &readers),
                };
                if self.passes_over(item, owners()) {
                    // Its readers need no other client's version beside it. A rule's name means nothing.
                    if let Some((name, own)) = named.ok().filter(|_| kind != Kind::Rule && self.is_kept(item)) {
                        let served: Vec<_> = own.iter().map(|it| it.target).filter(|it| self.serves(it)).collect();
                        finds.reserved.extend(self.ids_of(&served).into_iter().map(|id| (kind, key(kind, &name), id)));
                    }
                    continue;
                }
                if home.is_none() && is_flattened_link(self.tree, path) {
                    self.flattened_link(path, owners().any(|owner| self.serves(owner)))?;
                    continue;
                }
                let (name, mut own) = match named {
                    Ok(named) => named,
                    Err(reason) => {
                        self.report.left(path, reason);
                        continue;
                    }
                };
                let link = first_link(self.tree, &folder, item)?;
                let Some(real) = self.tree.resolve(item)? else { continue };
                let file = files.entry(if home.is_some() { real.join(SKILL_FILE) } else { real }).or_default();
                if link.is_none() || file.name.is_empty() {
                    file.name = name;
                }
                // The dialect is that of the folder where it really lies.
                let at = if link.is_none() { 0 } else { file.readers.len() };
                own.sort_by_key(|reader| {
                    (
                        reader.borrowed,
                        !self.serves(reader.target),
                        !reader.target.client.is_portable(),
                        reader.slot.globs.is_none(),
                    )
                });
                file.readers.splice(at..at, own);
                // Every client's folder is hidden: a skill in any other is only linked from one.
                file.is_in_slot |=
                    link.is_none() && (kind != Kind::Skill || readers.iter().any(|reader| reader.slot.path == folder));
                file.links.extend(link);
            }
        }
        let in_source: HashSet<RelPath> =
            self.existing.documents.iter().filter_map(|own| own.location.clone()).collect();
        for (path, file) in files {
            if !path.is_within(SOURCE_DIR) && !in_source.contains(&path) && !self.is_generated(&path) {
                self.read_copy(kind, path, file, migrations, finds);
            }
        }
        Ok(())
    }

    /// What it led to is imported by itself, and it stands where the sync puts the real thing.
    fn flattened_link(&mut self, path: &RelPath, is_served: bool) -> Result<()> {
        if !is_served {
            self.report.left(path, "it is a link that was checked out as text");
            return Ok(());
        }
        let message = "this was a link that git checked out as text; it is replaced by real files";
        self.report.diagnostics.push(Diagnostic::note(Code::BrokenLink, message).file(path));
        self.report.generated(path, "git, in place of a link", None);
        self.remove(path)
    }

    pub(super) fn read_copy(
        &mut self,
        kind: Kind,
        path: RelPath,
        file: FoundFile<'a>,
        migrations: &[Migration],
        finds: &mut Finds<'a>,
    ) {
        let FoundFile { name, readers, links, is_in_slot } = file;
        let reader = readers[0];
        let read = self
            .tree
            .read(&path)
            .and_then(|file| parse::file(reader.slot, &path, file.as_ref().map_or(&[], |file| &file.bytes)));
        let page = self.report.attempt(&path, read);
        let mut copy = Copy {
            links,
            readers,
            ignored: self.is_ignored(&path),
            ..Copy::new(kind, &name, Origin::File, path, page.clone().unwrap_or_default())
        };
        let installer = migrations.iter().find(|tool| tool.installed(kind, &name, &copy.path)).map(|tool| tool.name);
        let needs_description = kind == Kind::Agent && reader.slot.requires.iter().any(|key| key == "description");
        let is_undescribed = copy.native.front.text("description").is_none();
        let obstacle = if page.is_none() || (kind == Kind::Skill && !self.read_skill_files(&mut copy)) {
            Some("a file of it cannot be read".to_owned())
        } else if kind == Kind::Skill {
            None
        } else if let Some(tool) = installer {
            Some(format!("{tool} installed it"))
        } else if needs_description && is_undescribed {
            Some("it has no description, so it is no subagent by itself".to_owned())
        } else {
            (is_undescribed && copy.native.body.trim().is_empty()).then(|| "it is empty".to_owned())
        };
        if let Some(reason) = obstacle {
            return self.leave(&copy, &reason, finds);
        }
        copy.credit = self.tree.read_text(&copy.path).ok().flatten().and_then(|text| Credit::split(&text).1);
        if copy.credit.is_some() {
            copy.drop_hiding_keys();
        }
        copy.unwrapped = migrations.iter().find_map(|tool| tool.unwrapped(&copy.native.body));
        copy.portable = parse::portable(&copy.native, &reader.dialect(kind, &self.vocabulary));
        if kind == Kind::Agent {
            // What hides this file from another client says nothing of the item.
            let hidden = || copy.readers[1..].iter().filter(|other| other.slot.hides(&copy.native.front));
            copy.portable.front.0.retain(|field| hidden().all(|other| !other.slot.hide.contains_key(&field.key)));
        }
        copy.credit.iter().for_each(|credit| credit.restore_description(&mut copy.portable.front));
        if kind == Kind::Agent {
            parse::name_subagent(&mut copy.name, &mut copy.portable.front, &reader.target.client);
        }
        let is_served = |reader: &SlotReader<'_>| self.serves(reader.target);
        let owners = || copy.readers.iter().filter(|reader| !reader.borrowed);
        let has_stranger = owners()
            .filter(|reader| reader.slot.role != Role::Common && self.is_in_use(reader.target))
            .any(|own| !owners().any(|reader| reader.slot.path == own.slot.path && is_served(reader)));
        copy.stays = if let Some(tool) = installer {
            Some(format!("{tool} installed it"))
        } else if copy.native.front.get("metadata").is_some_and(|keys| keys.get("github-repo").is_some()) {
            Some("`gh skill` installed it".to_owned())
        } else if !is_in_slot {
            Some("clients' folders only link to it".to_owned())
        } else {
            (has_stranger || !copy.readers.iter().any(is_served)).then(|| NOT_SERVED.to_owned())
        };
        finds.copies.push(copy);
    }

    /// Whether all could be read. What git ignores inside a skill is personal, and stays where it is.
    fn read_skill_files(&mut self, copy: &mut Copy<'a>) -> bool {
        let home = copy.path.folder();
        for path in walk(self.tree, &home).files.iter().filter(|path| **path != copy.path && !is_litter(path)) {
            if !copy.ignored && self.is_ignored(path) {
                self.report.left(path, IGNORED);
                continue;
            }
            let read = self.tree.read(path);
            let Some(file) = self.report.attempt(path, read) else { return false };
            copy.files.extend(file.map(|file| (RelPath::of(path.below(&home).unwrap_or_default()), file)));
        }
        true
    }

    /// Leaves a copy to its own clients.
    pub(super) fn leave(&mut self, copy: &Copy<'a>, reason: &str, finds: &mut Finds<'a>) {
        self.note_left(copy, reason);
        let owners =
            copy.readers.iter().filter(|reader| !reader.borrowed && self.serves(reader.target) && !copy.ignored);
        finds
            .reserved
            .extend(owners.map(|reader| (copy.kind, key(copy.kind, &copy.name), reader.target.client.id.clone())));
    }

    pub(super) fn note_left(&mut self, copy: &Copy<'a>, reason: &str) {
        let files = copy.files.iter().map(|(path, _)| copy.path.folder().join(path));
        files
            .chain([copy.path.clone()])
            .chain(copy.links.iter().cloned())
            .for_each(|path| self.report.left(&path, reason));
    }

    /// Leaves the copies that hold a credential.
    pub(super) fn leave_credentials(&mut self, finds: &mut Finds<'a>) {
        for copy in std::mem::take(&mut finds.copies) {
            let files = copy
                .files
                .iter()
                .filter_map(|(path, file)| Some((copy.path.folder().join(path), str::from_utf8(&file.bytes).ok()?)));
            let keys = terret_dialects::frontmatter::render(&copy.native.front);
            let mut texts =
                [&keys, &copy.native.body].map(|text| (copy.path.clone(), text.as_str())).into_iter().chain(files);
            let found = texts
                .find(|(_, text)| copy.origin != Origin::Source && credentials::has_issued_token(text))
                .map(|(path, _)| path);
            drop(texts);
            match found {
                Some(path) => {
                    let whole = self.tree.read_text(&path).ok().flatten().unwrap_or_default();
                    let line = whole.lines().position(credentials::has_issued_token).map(|at| at + 1);
                    let warning = Diagnostic::warning(
                        Code::Secret,
                        "this looks like a credential, so the item was left where it is",
                    )
                    .file(path);
                    let hint = Hint::command("take the credential out, then run ", "import", "");
                    self.report.diagnostics.push(Diagnostic { line, ..warning.hint(hint) });
                    self.leave(&copy, "it holds a credential", finds);
                }
                None => finds.copies.push(copy),
            }
        }
    }

    /// Whether the sync puts skills into this folder, which is so if a surface that reads it reads no folder that
    /// another one needs.
    fn fills(&self, folder: &RelPath) -> bool {
        let reads = |target: &Surface, path: &RelPath| target.slots(Kind::Skill).any(|slot| slot.path == *path);
        let (readers, others): (Vec<&Surface>, Vec<&Surface>) = self.served().partition(|target| reads(target, folder));
        let needed: Vec<&Slot> = others.iter().flat_map(|target| target.slots(Kind::Skill)).collect();
        readers.iter().any(|reader| needed.iter().all(|slot| slot.role > Role::Own || !reads(reader, &slot.path)))
    }

    /// A skill stays where it is if its files are named by their path, or if the folder is a common one, which clients
    /// read that leave no other sign. That is not needed where the sync is sure to put it back.
    pub(super) fn keep_skills_in_place(&mut self, finds: &mut Finds<'a>) -> Result<()> {
        let settings = self.targets.iter().flat_map(|target| target.client.files.values()).map(|file| &file.path);
        let instructions = self
            .report
            .files()
            .map(|seen| seen.source.as_ref().unwrap_or(&seen.path))
            .filter(|path| path.name() == INSTRUCTIONS_FILE);
        let others: BTreeSet<&RelPath> = settings.chain(instructions).collect();
        let others: Vec<String> =
            others.into_iter().filter_map(|path| self.tree.read_text(path).ok().flatten()).collect();
        let files =
            finds.copies.iter().flat_map(|copy| &copy.files).filter_map(|(_, file)| str::from_utf8(&file.bytes).ok());
        let texts = finds
            .copies
            .iter()
            .map(|copy| copy.native.body.as_str())
            .chain(files)
            .chain(others.iter().map(String::as_str));
        let named: HashSet<RelPath> = texts
            .flat_map(mentions::paths)
            .filter(|(_, path)| path.starts_with('.'))
            .map(|(_, path)| RelPath::of(path))
            .collect();
        let generated: HashSet<String> =
            finds.copies.iter().filter(|copy| copy.kind == Kind::Skill && !copy.is_native()).map(Copy::key).collect();
        for copy in finds
            .copies
            .iter_mut()
            .filter(|copy| copy.kind == Kind::Skill && copy.stays.is_none() && !generated.contains(&copy.key()))
        {
            let home = copy.path.folder();
            let is_only_slot = |reader: &SlotReader<'_>| {
                reader.target.slots(Kind::Skill).count() == 1 || (reader.rank == 0 && reader.slot.role == Role::Common)
            };
            let returns = copy
                .readers
                .iter()
                .any(|reader| self.serves(reader.target) && reader.slot.path == home.folder() && is_only_slot(reader));
            if !returns && copy.files.iter().any(|(file, _)| named.contains(&home.join(file))) {
                copy.stays = Some("its files are named by this path".to_owned());
            } else if copy
                .readers
                .iter()
                .any(|reader| reader.slot.role == Role::Common && reader.slot.path == home.folder())
                && !(self.is_orphaned || copy.ignored || self.fills(&home.folder()))
            {
                copy.stays = Some(IN_COMMON_FOLDER.to_owned());
            }
        }
        Ok(())
    }
}

/// The item's name and the readers of the file, or why none does.
pub(super) fn name_of<'a>(
    kind: Kind,
    path: &RelPath,
    folder: &RelPath,
    readers: &[SlotReader<'a>],
) -> std::result::Result<(String, Vec<SlotReader<'a>>), String> {
    let below = path.below(folder).unwrap_or_default();
    match kind {
        Kind::Skill => return Err("it is in no folder that has a SKILL.md".into()),
        // An older form of the folder is one file.
        Kind::Rule if below.is_empty() => return Ok((plain_name(path.name()), readers.to_vec())),
        _ if path.name().eq_ignore_ascii_case("README.md") => return Err("a README is documentation".into()),
        _ => {}
    }
    let fitting = readers.iter().filter(|reader| name_at_any_depth(reader.slot, kind, below).is_some());
    // An older folder is taken whole, since nothing else would read what is left there.
    let readers: Vec<SlotReader> = fitting
        .clone()
        .filter(|reader| reader.slot.role == Role::Legacy || name_in(reader.slot, kind, below).is_some())
        .copied()
        .collect();
    let shortest =
        readers.iter().filter_map(|reader| name_at_any_depth(reader.slot, kind, below)).min_by_key(|name| name.len());
    match shortest {
        Some(name) if !path.name().starts_with('.') => Ok((name.to_owned(), readers)),
        None if fitting.count() > 0 => Err("its client does not look into subfolders".into()),
        _ => Err(format!("its client does not read such a file as a {}", kind.noun())),
    }
}
