//! Sorts copies into items, and each item's copies into versions that really differ.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use terret_clients::{Role, SameName};
use terret_dialects::{Native, globs, parse, plain_name, prose, render};
use terret_model::{Document, INSTRUCTIONS_FILE, Kind, RelPath, Result, text};
use terret_source::rule_name_of_instructions;

use super::copy::{Copy, IN_COMMON_FOLDER, Origin, SlotReader, Version, key};
use super::orphans::item_at;
use super::write::source_path;
use crate::import::{IGNORED, Import};
use crate::tools::Migration;

impl<'a> Import<'a> {
    /// Each item's versions, the main one first.
    pub(super) fn merge_copies(
        &mut self,
        mut copies: Vec<Copy<'a>>,
        migrations: &[Migration],
    ) -> Result<Vec<Vec<Version<'a>>>> {
        copies.sort_by_cached_key(|copy| self.precedence(copy));
        self.drop_copies_of_instructions(&mut copies, migrations)?;
        let mut items = BTreeMap::<(Kind, String), Vec<Version<'a>>>::new();
        let mut rule_of_text = HashMap::<String, String>::new();
        let mut by_plain_name = HashMap::<String, BTreeSet<(Kind, String)>>::new();
        let (skills, others): (Vec<_>, Vec<_>) = copies.into_iter().partition(|copy| copy.kind == Kind::Skill);
        for copy in others.into_iter().chain(skills) {
            let mut homes = vec![(copy.kind, copy.key())];
            if copy.kind == Kind::Rule && !copy.portable.body.trim().is_empty() {
                // One rule often has another name in each client's folder.
                let text = prose::key(&copy.portable.body);
                homes.push((Kind::Rule, rule_of_text.entry(text).or_insert_with(|| copy.key()).clone()));
            } else if let Some(title) = copy.native.front.text("name").filter(|_| copy.kind == Kind::Agent) {
                homes.push((Kind::Agent, key(Kind::Agent, title)));
            } else if let Some(id) = copy.made_from().and_then(item_at) {
                homes.push((id.kind, key(id.kind, &id.name)));
            } else if copy.kind == Kind::Skill && !items.contains_key(&homes[0]) {
                // A skill may stand in for another kind, in a client that lacks it.
                homes.extend(by_plain_name.get(&copy.key()).into_iter().flatten().cloned());
            }
            let fits = |home: &(Kind, String)| {
                Some((home.clone(), items.get(home)?.iter().position(|version| self.says_the_same(version, &copy))?))
            };
            match homes.iter().filter(|_| copy.origin != Origin::Source).find_map(fits) {
                Some((home, at)) => items.entry(home).or_default()[at].copies.push(copy),
                None => {
                    let home = homes.remove(0);
                    by_plain_name.entry(plain_name(&home.1)).or_default().insert(home.clone());
                    items.entry(home).or_default().push(Version { copies: vec![copy], clients: None });
                }
            }
        }
        let mut settled = Vec::new();
        for versions in items.into_values() {
            let mut versions = self.worth_taking(versions)?;
            self.share_out(&mut versions);
            let Some(main) = versions.first().map(|version| version.copies[0].name.clone()) else { continue };
            // A client loads every rule, and tells `a/b` from `a-b`. Such a copy is another item with a like name.
            let is_apart = |version: &mut Version<'_>| {
                let Copy { kind, name, .. } = &version.copies[0];
                version.clients.as_ref().is_some_and(Vec::is_empty)
                    && (*kind == Kind::Rule || (*kind == Kind::Command && *name != main))
            };
            let apart: Vec<_> = versions.extract_if(.., is_apart).collect();
            settled.push(versions);
            settled.extend(apart.into_iter().map(|version| vec![Version { clients: None, ..version }]));
        }
        Ok(settled)
    }

    /// Which copy sets the pattern: the source, then one that cannot be changed, then the most portable.
    fn precedence(&self, copy: &Copy<'a>) -> impl Ord + use<> {
        let origin = match copy.origin {
            Origin::Source => 0,
            Origin::Tool(_) => 1,
            Origin::Block => 3,
            _ if copy.ignored => 4,
            _ if copy.is_in_place() && copy.readers.iter().any(|reader| self.serves(reader.target)) => 2,
            _ => 3,
        };
        let is_common = copy.readers.iter().any(|reader| reader.slot.role == Role::Common);
        let is_portable = copy.readers.first().is_some_and(|reader| reader.target.client.is_portable());
        (
            origin,
            copy.stays.is_some(),
            !(is_common && copy.kind == Kind::Skill),
            !is_portable,
            copy.readers.first().is_some_and(|reader| reader.slot.role == Role::Legacy),
            usize::MAX - copy.portable.front.0.len(),
            copy.path.clone(),
        )
    }

    /// A rule that only repeats AGENTS.md was the way to reach a client that now gets the file itself.
    fn drop_copies_of_instructions(&mut self, copies: &mut Vec<Copy<'a>>, migrations: &[Migration]) -> Result<()> {
        let nested = self.named.iter().filter(|path| path.name() == INSTRUCTIONS_FILE);
        let mut texts: Vec<(RelPath, String)> = Vec::new();
        for (folder, _, text) in migrations.iter().flat_map(|tool| &tool.instructions) {
            texts.push((folder.join(INSTRUCTIONS_FILE), text.clone()));
        }
        for file in nested.cloned().chain([RelPath::of(INSTRUCTIONS_FILE)]) {
            let text = self.tree.read_text(&file).ok().flatten().unwrap_or_default();
            texts.push((file, text::normalise(&text).into_owned()));
        }
        // The copy of a nested file has the name that terret gives it, and is a skill where rules have no globs.
        let mut by_name = HashMap::<Option<String>, Vec<(RelPath, String)>>::new();
        for (file, text) in texts.into_iter().filter(|(_, text)| !text.trim().is_empty()) {
            let name = (!file.folder().is_root()).then(|| rule_name_of_instructions(&file.folder(), false));
            by_name.entry(name).or_default().push((file, text));
        }
        let root_name = rule_name_of_instructions(&RelPath::root(), self.tree.is_home());
        for copy in std::mem::take(copies) {
            let root = by_name.get(&None).filter(|_| copy.kind == Kind::Rule);
            let mut texts = by_name.get(&Some(copy.key())).into_iter().chain(root).flatten();
            // After `eject`, AGENTS.md also holds the rules of its block, which the copy lacks.
            let is_copy = |text: &str| {
                prose::same(&copy.portable.body, text)
                    || (copy.key() == root_name && prose::without(text, &copy.portable.body).is_some())
            };
            match texts.find(|(_, text)| copy.is_native() && is_copy(text)) {
                Some((file, _)) => {
                    // It is no skill of anybody's, and the sync writes it again where it is needed.
                    let stays = copy.stays.filter(|reason| reason != IN_COMMON_FOLDER);
                    self.take_copy(&Copy { stays, ..copy }, file, None)?;
                }
                None => copies.push(copy),
            }
        }
        Ok(())
    }

    /// The copy as the source would read it. Keys that the source would refuse are left out.
    pub(super) fn document(&self, copy: &Copy<'a>, page: &mut parse::Page) -> Result<Document> {
        let path = source_path(copy.kind, &copy.name);
        loop {
            let text = terret_dialects::frontmatter::join(&page.front, &page.body);
            let id = terret_model::ItemId::new(copy.kind, &copy.name);
            let failure = match terret_source::parse_document(self.registry, id, &path, &text) {
                Ok(document) => return Ok(Document { files: copy.files.clone(), ..document }),
                Err(failure) => failure,
            };
            let (front, _) = terret_dialects::frontmatter::parse(&path, &text).unwrap_or_default();
            let refused = front.0.iter().find(|field| failure.0.iter().any(|cause| cause.line == Some(field.line)));
            if refused.and_then(|field| page.front.take(&field.key)).is_none() {
                let moved =
                    |cause: terret_model::Diagnostic| terret_model::Diagnostic { line: None, ..cause.file(&copy.path) };
                return Err(terret_model::Failure(failure.0.into_iter().map(moved).collect()));
            }
        }
    }

    pub(super) fn rendered(&self, document: &Document, kind: Kind, reader: &SlotReader<'a>) -> Option<Native> {
        render(document, &document.trigger(), &reader.dialect(kind, &self.vocabulary))
    }

    /// Whether the copy differs from the version at most in what `x-ID` can hold.
    fn says_the_same(&self, version: &Version<'a>, copy: &Copy<'a>) -> bool {
        let base = &version.copies[0];
        let Ok(document) = self.document(base, &mut base.portable.clone()) else { return false };
        let rendered = copy.readers.first().and_then(|reader| self.rendered(&document, copy.kind, reader));
        let bodies = [&base.portable.body, &base.native.body]
            .map(String::as_str)
            .into_iter()
            .chain(rendered.as_ref().map(|native| &*native.body));
        let same_text = bodies.into_iter().any(|body| {
            [&copy.portable.body, &copy.native.body]
                .into_iter()
                .chain(&copy.unwrapped)
                .any(|own| prose::same(body, own))
        });
        if copy.kind != base.kind {
            let made_for_it = copy.files.iter().all(|(path, _)| {
                copy.readers
                    .iter()
                    .any(|reader| reader.slot.manual_file.as_ref().is_some_and(|sidecar| sidecar.path == *path))
            });
            return same_text && made_for_it && copy.stays.is_none();
        }
        let known = |path: &RelPath| version.copies.iter().flat_map(|other| &other.files).find(|(own, _)| own == path);
        let is_same_file = |(path, file): &(RelPath, terret_model::File)| match known(path) {
            Some((_, own)) => terret_source::is_same_file(own, file),
            None => !base.is_in_place(),
        };
        // Another tool's output is only its best try at the source's trigger.
        let same_trigger = copy.kind != Kind::Rule
            || matches!(base.origin, Origin::Tool(_))
            || self
                .document(copy, &mut copy.portable.clone())
                .is_ok_and(|own| globs::same_trigger(own.trigger(), document.trigger()));
        // A client has one `x-ID`, which cannot hold two spellings.
        let owner = |copy: &Copy<'a>| {
            copy.readers
                .first()
                .filter(|reader| reader.slot.role != Role::Common)
                .map(|reader| &reader.target.client.id)
        };
        let disagrees = |other: &Copy<'a>| {
            copy.native
                .front
                .0
                .iter()
                .any(|field| other.native.front.get(&field.key) != copy.native.front.get(&field.key))
        };
        let is_rival = version
            .copies
            .iter()
            .any(|other| owner(other).is_some() && owner(other) == owner(copy) && disagrees(other));
        let needs_no_keys = |(native, reader): (&Native, &SlotReader<'a>)| {
            parse::remainder(&copy.native.front, &native.front, &reader.dialect(copy.kind, &self.vocabulary), false)
                .0
                .is_empty()
        };
        same_text
            && !is_rival
            && same_trigger
            && copy.files.iter().all(is_same_file)
            && (!base.is_in_place() || rendered.as_ref().zip(copy.readers.first()).is_none_or(needs_no_keys))
    }

    /// Leaves out the versions that only ignored files have, and the variants that only unserved clients have.
    fn worth_taking(&mut self, versions: Vec<Version<'a>>) -> Result<Vec<Version<'a>>> {
        let tool = versions
            .iter()
            .find_map(|version| if let Origin::Tool(tool) = version.copies[0].origin { Some(tool) } else { None });
        let mut kept: Vec<Version> = Vec::new();
        for version in versions {
            let is_wanted =
                |copy: &Copy<'_>| copy.stays.is_none() || (copy.kind != Kind::Skill && !copy.links.is_empty());
            if version.copies.iter().all(|copy| copy.ignored) {
                for copy in &version.copies {
                    match tool.filter(|_| copy.stays.is_none()) {
                        // Output that is out of date, which its tool would overwrite too.
                        Some(_) => self.take_copy(copy, &source_path(copy.kind, &copy.name), tool)?,
                        None => self.note_left(copy, IGNORED),
                    }
                }
            } else if kept.is_empty() || version.copies.iter().any(is_wanted) {
                kept.push(version);
            } else {
                version.copies.iter().for_each(|copy| self.note_left(copy, copy.stays.as_deref().unwrap_or_default()));
            }
        }
        Ok(kept)
    }

    /// Gives each client the version that it had. The one that most clients had goes to the rest too.
    fn share_out(&self, versions: &mut [Version<'a>]) {
        if versions.len() < 2 {
            return;
        }
        let is_fixed = !versions[0].copies[0].is_native() || versions[0].copies[0].is_in_place();
        let mut choices = BTreeMap::new();
        for (index, version) in versions.iter().enumerate() {
            for reader in version
                .copies
                .iter()
                .flat_map(|copy| &copy.readers)
                .filter(|reader| self.serves(reader.target) && !(is_fixed && reader.borrowed))
            {
                let by_role = [Role::Own, Role::Common, Role::Legacy, Role::Borrowed]
                    .iter()
                    .position(|role| *role == reader.slot.role);
                let order =
                    (reader.borrowed, by_role.filter(|_| reader.slot.same_name != SameName::First), reader.rank, index);
                let choice = choices.entry(reader.target.client.id.clone()).or_insert(order);
                *choice = order.min(*choice);
            }
        }
        let listed = |version: &Version<'_>| {
            version.copies[0].portable.front.list("clients").filter(|_| version.copies[0].origin == Origin::Source)
        };
        let is_variant =
            |version: &Version<'_>| version.copies[0].shown().name().contains('@') && listed(version).is_some();
        let spoken_for: Vec<String> =
            versions.iter().filter(|version| is_variant(version)).filter_map(listed).flatten().collect();
        let clients = |index: usize| -> Vec<String> {
            choices
                .iter()
                .filter(|(id, choice)| choice.3 == index && !spoken_for.contains(id))
                .map(|(id, _)| id.clone())
                .collect()
        };
        // terret's own output says which version was no variant.
        let was_main = |index: usize| {
            let mut sources = versions[index].copies.iter().filter_map(Copy::made_from);
            sources.next().map(|source| !source.contains('@'))
        };
        let weight = |index: &usize| (was_main(*index).map_or(1, |was| 2 * u8::from(was)), clients(*index).len());
        let main = if is_fixed { 0 } else { (0..versions.len()).rev().max_by_key(weight).unwrap_or_default() };
        for (index, version) in versions
            .iter_mut()
            .enumerate()
            .filter(|(index, version)| *index != main && version.copies[0].origin != Origin::Source)
        {
            version.clients = Some(clients(index));
        }
        versions[..=main].rotate_right(1);
    }
}
