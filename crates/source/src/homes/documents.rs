//! Sorts the clients' rules, skills, subagents and commands into items: each has a home, followers and namesakes.

use std::collections::{HashMap, HashSet};

use terret_clients::Role;
use terret_dialects::parse::{self, Page};
use terret_dialects::{Vocabulary, file, plain_name, prose};
use terret_load::packages::{self, packages};
use terret_load::slot::DOCUMENT_KINDS;
use terret_model::{Document, File, ItemId, Kind, RelPath, Result, Trigger};

use super::files::{Form, NativeFile};
use super::followers::{has_same_files, in_step, is_same_file, is_sidecar};
use super::found::{InPackage, Namesake, OwnFile, Relation};
use super::instructions::is_sample;
use super::packages::{Names, confine};
use super::search::Search;
use crate::config::Config;

/// A client's file, with what it says in portable terms.
struct Copy<'a> {
    file: NativeFile<'a>,
    document: Document,
}

/// One item, with the user's files of it.
struct Group<'a> {
    id: ItemId,
    /// `None` once its files have become another item's namesakes.
    document: Option<Document>,
    copies: Vec<(Relation, Copy<'a>)>,
}

#[derive(Default)]
struct Groups<'a> {
    all: Vec<Group<'a>>,
    by_id: HashMap<ItemId, usize>,
    by_name: HashMap<(Kind, String), usize>,
    /// One rule often has another name in each client's folder.
    rules_by_text: HashMap<String, usize>,
    /// The files that can be no home.
    unshared: Vec<Copy<'a>>,
}

fn name_of(kind: Kind, document: &Document) -> (Kind, String) {
    (kind, plain_name(&parse::key(document.kind(), document.name())))
}

impl<'a> Groups<'a> {
    fn add(&mut self, id: ItemId, document: Document) -> usize {
        let at = self.all.len();
        self.by_id.insert(id.clone(), at);
        self.by_name.insert(name_of(document.kind(), &document), at);
        if document.kind() == Kind::Rule {
            self.rules_by_text.entry(prose::key(&document.body)).or_insert(at);
        }
        self.all.push(Group { id, document: Some(document), copies: Vec::new() });
        at
    }

    fn named(&self, kind: Kind, document: &Document) -> Option<usize> {
        self.by_name.get(&name_of(kind, document)).copied()
    }

    /// The item that says the same as the copy. A skill may stand in for an item of any kind.
    fn equal_to(
        &self,
        Copy { file, document }: &Copy<'a>,
        search: &Search<'a>,
        vocabulary: &Vocabulary,
    ) -> Option<usize> {
        let kinds = DOCUMENT_KINDS.into_iter().filter(|kind| *kind == file.kind || file.kind == Kind::Skill);
        let by_text = (file.kind == Kind::Rule).then(|| self.rules_by_text.get(&prose::key(&document.body)).copied());
        let is_equal = |home: &Document| {
            let home = &search.seen_from(home, file, document);
            has_same_files(home, file) && in_step(home, file, document, vocabulary).is_some_and(|it| it == file.page)
        };
        let mut candidates = kinds.filter_map(|kind| self.named(kind, document)).chain(by_text.flatten());
        candidates.find(|at| self.all[*at].document.as_ref().is_some_and(is_equal))
    }

    /// The item that the copy cannot be told from. Commands become skills in many clients.
    fn rival_of(&self, document: &Document) -> Option<usize> {
        let other = match document.kind() {
            Kind::Command => self.named(Kind::Skill, document),
            Kind::Skill => self.named(Kind::Command, document),
            _ => None,
        };
        let is_item = |at: &usize| self.all[*at].document.is_some();
        self.named(document.kind(), document).filter(is_item).or(other.filter(is_item))
    }

    /// The instructions of which the rule is another version, or to which it only points.
    fn instructions_in(&self, rule: &Document) -> Option<usize> {
        let is_repeated = |instructions: &Document| {
            let is_version = prose::same(&rule.body, &instructions.body)
                || prose::repeated_lines(&rule.body, &instructions.body) * 2 > prose::lines(&rule.body).count();
            let name = instructions.meta.path.name();
            let said: Vec<&str> = prose::lines(&rule.body).filter(|line| !line.starts_with('#')).collect();
            // A rule of several lines may well mention the file in passing.
            let is_about_it = said.len() <= 3 || said[0].contains(name);
            is_version || (is_about_it && prose::points_to(&rule.body, name))
        };
        let is_general = match rule.trigger() {
            Trigger::Globs(globs) => terret_model::is_for_every_file(&globs),
            trigger => trigger == Trigger::Always,
        };
        let is_root = |it: &&Document| is_general && it.trigger() == Trigger::Always;
        let mut instructions = self.all.iter().take_while(|group| group.id.kind == Kind::Instructions);
        instructions.position(|group| group.document.as_ref().filter(is_root).is_some_and(is_repeated))
    }
}

impl<'a> Search<'a> {
    /// The items whose home is a client's. `instructions` are those of each folder, as the rules that may copy them.
    pub(super) fn documents(
        &mut self,
        instructions: Vec<(ItemId, Document)>,
        servers: Vec<String>,
    ) -> Result<Vec<Document>> {
        let vocabulary = Vocabulary { tiers: self.config.models.clone(), servers, ..Vocabulary::default() };
        let in_place: HashSet<&RelPath> = self.own.documents.iter().filter_map(|it| it.location.as_ref()).collect();
        let mut copies = Vec::new();
        for kind in DOCUMENT_KINDS {
            for file in
                self.native_files(kind, &RelPath::root())?.into_iter().filter(|file| !in_place.contains(&file.path))
            {
                copies.push(Copy { document: self.portable(&file, &vocabulary), file });
            }
        }
        let own = self.own.documents.iter().filter(|it| !it.is_variant());
        let mut known = instructions;
        known.extend(own.clone().map(|it| (it.meta.id.clone(), it.clone())));

        let mut packages = packages(self.surfaces, &self.named());
        packages.retain(|package| !is_sample(package));
        let at_root = copies.iter().filter(|it| !packages.is_empty() && self.ledger.followed(&it.file.path).is_none());
        let (homes, others): (Vec<&Document>, _) =
            at_root.map(|it| &it.document).partition(|it| self.ledger.home(&it.meta.id) == Some(&it.meta.path));
        let items = own.filter(|_| !packages.is_empty()).chain(homes);
        let (mut names, mut of_packages) = (Names::of(items, others.into_iter()), Vec::new());
        for package in &packages {
            let mut copies = Vec::new();
            for kind in packages::KINDS {
                for mut file in self.native_files(kind, package)?.into_iter().filter(|it| !in_place.contains(&it.path))
                {
                    let home = |name: &str| self.ledger.home(&ItemId::new(kind, name));
                    let is_shared = |name: &str| home(name).is_some_and(|home| home.is_within(package));
                    let Some(name) = names.free(&file, package, is_shared) else { continue };
                    file.name = name;
                    copies.push(Copy { document: self.portable(&file, &vocabulary), file });
                }
            }
            for document in self.items_of(copies, std::iter::empty(), package, &vocabulary)? {
                names.take(&document);
                of_packages.push(confine(document, package));
            }
        }
        // The root comes last, since a file there may be the copy of a package's item.
        known.extend(of_packages.iter().map(|it| (it.meta.id.clone(), it.clone())));
        let mut documents = self.items_of(copies, known.into_iter(), &RelPath::root(), &vocabulary)?;
        documents.extend(of_packages);
        Ok(documents)
    }

    /// The items among the copies of the root or of one package, apart from those that are `known`.
    fn items_of(
        &mut self,
        mut copies: Vec<Copy<'a>>,
        known: impl Iterator<Item = (ItemId, Document)>,
        package: &RelPath,
        vocabulary: &Vocabulary,
    ) -> Result<Vec<Document>> {
        if copies.is_empty() {
            return Ok(Vec::new());
        }
        copies.sort_by_cached_key(|copy| self.precedence(copy));
        let mut groups = Groups::default();
        for (id, document) in known {
            groups.add(id, document);
        }
        // A package's rule is known at the root by its name alone: many packages may have one text.
        let Groups { all, rules_by_text, .. } = &mut groups;
        let is_packages = |it: &Group<'_>| it.id.kind == Kind::Rule && it.document.iter().any(|it| it.meta.is_home());
        rules_by_text.retain(|_, at| !is_packages(&all[*at]));
        for copy in copies {
            self.sort_in(copy, &mut groups, vocabulary)?;
        }
        // A file that seemed to stand in for a rule or subagent is a version of the skill that has its name.
        let Groups { all, by_name, unshared, .. } = &mut groups;
        for group in all.iter_mut().filter(|group| matches!(group.id.kind, Kind::Rule | Kind::Agent)) {
            let is_version = |(_, Copy { file, document }): &mut (Relation, Copy<'a>)| {
                let has_skill = file.kind == Kind::Skill && by_name.contains_key(&name_of(Kind::Skill, document));
                has_skill && self.ledger.followed(&file.path).is_none()
            };
            unshared.extend(group.copies.extract_if(.., is_version).map(|(_, copy)| copy));
        }
        for copy in std::mem::take(&mut groups.unshared) {
            if let Some(at) = groups.rival_of(&copy.document) {
                groups.all[at].copies.push((Relation::Namesake, copy));
            }
        }
        let mut documents = Vec::new();
        for Group { id, document, copies } in groups.all {
            let Some(document) = document else { continue };
            let has_home = copies.iter().any(|(relation, _)| *relation == Relation::Home);
            for (relation, copy) in copies {
                self.note_copy(&id, &document, relation, copy, package, vocabulary)?;
            }
            documents.extend(has_home.then_some(document));
        }
        Ok(documents)
    }

    /// Which copy becomes the home: the recorded one, or else the most portable.
    fn precedence(&self, Copy { file, document }: &Copy<'a>) -> impl Ord + use<> {
        let (owner, is_common) = (file.owner(), file.readers.iter().any(|reader| reader.slot.role == Role::Common));
        (
            self.ledger.followed(&file.path).is_some(),
            self.ledger.home(&document.meta.id) != Some(&file.path),
            file.kind == Kind::Skill,
            self.config.only_reads(&owner.surface.client.id),
            (owner.slot.role > Role::Own, file.form != Form::File, !is_common, !owner.surface.client.is_portable()),
            usize::MAX - document.front.0.len(),
            file.path.clone(),
        )
    }

    fn sort_in(&mut self, copy: Copy<'a>, groups: &mut Groups<'a>, vocabulary: &Vocabulary) -> Result<()> {
        let Copy { file, document } = &copy;
        let is_served = !self.config.only_reads(&file.owner().surface.client.id);
        if let Some(item) = self.ledger.followed(&file.path).filter(|_| is_served) {
            if let Some(at) = groups.by_id.get(item) {
                groups.all[*at].copies.push((Relation::Follower, copy));
                return Ok(());
            }
            if self.has_lost_its_home(item)? {
                self.homes.taken.remove(&file.path);
                return Ok(());
            }
        }
        let is_recorded = self.ledger.home(&document.meta.id) == Some(&file.path);
        if let Some(at) = groups.equal_to(&copy, self, vocabulary).filter(|_| !is_recorded) {
            let may_follow = is_served && file.form == Form::File && file.owner().slot.role != Role::Borrowed;
            let follows = may_follow && self.may_be_home(&file.path)?;
            groups.all[at].copies.push((if follows { Relation::Follower } else { Relation::Namesake }, copy));
            return Ok(());
        }
        let repeated = (file.kind == Kind::Rule && !is_recorded).then(|| groups.instructions_in(document)).flatten();
        // The skill that stood in for a package's rule names the package, and has its links spelt for the root.
        let names_package = |at: &usize| {
            let package = self.homes.package_of(&groups.all[*at].id).filter(|it| !file.path.is_within(*it));
            package.is_some_and(|package| document.description().contains(&format!("{package}/")))
        };
        let stood_in = groups.named(Kind::Rule, document).filter(|_| file.kind == Kind::Skill && !is_recorded);
        let rival = groups.rival_of(document).or(repeated).or(stood_in.filter(names_package));
        // A command with a skill's name mostly just calls that skill.
        let gives_way = |at: &usize| {
            let Group { id, copies, .. } = &groups.all[*at];
            let is_new = copies.iter().any(|(it, _)| *it == Relation::Home) && self.ledger.home(id).is_none();
            file.kind == Kind::Skill && id.kind == Kind::Command && is_new
        };
        if let Some(at) = rival.filter(|at| !gives_way(at)) {
            groups.all[at].copies.push((Relation::Namesake, copy));
        } else if self.is_shareable(file, document)? {
            let at = groups.add(document.meta.id.clone(), document.clone());
            groups.all[at].copies.push((Relation::Home, copy));
            if let Some(rival) = rival {
                groups.all[rival].document = None;
                let copies = std::mem::take(&mut groups.all[rival].copies);
                groups.all[at].copies.extend(copies.into_iter().map(|(_, copy)| (Relation::Namesake, copy)));
            }
        } else {
            groups.unshared.push(copy);
        }
        Ok(())
    }

    fn note_copy(
        &mut self,
        id: &ItemId,
        home: &Document,
        relation: Relation,
        Copy { mut file, document }: Copy<'a>,
        package: &RelPath,
        vocabulary: &Vocabulary,
    ) -> Result<()> {
        let home = &*self.seen_from(home, &file, &document);
        let page = (relation != Relation::Home).then(|| in_step(home, &file, &document, vocabulary)).flatten();
        match (relation, page) {
            (Relation::Follower, Some(page)) => self.follow(id, home, &mut file, page)?,
            // Its place can no longer carry the item, so it goes as any copy would.
            (Relation::Follower, None) => return Ok(()),
            (Relation::Namesake, page) if page.as_ref() != Some(&file.page) || !has_same_files(home, &file) => {
                let (item, client) = (id.clone(), file.owner().surface.client.id.clone());
                self.homes.namesakes.push(Namesake {
                    item,
                    client,
                    path: file.path.clone(),
                    home: home.meta.path.clone(),
                });
            }
            _ => {}
        }
        self.homes.documents.entry(id.clone()).or_default().push(own_file(relation, file, package, self.config));
        Ok(())
    }

    /// Adds the outputs of a follower that is to become `page`. What says the same already keeps its bytes.
    fn follow(&mut self, id: &ItemId, home: &Document, copy: &mut NativeFile<'a>, page: Page) -> Result<()> {
        let mut content = self.tree.read(&copy.path)?.unwrap_or_else(|| File::text(""));
        if page != copy.page {
            content = File::text(file::render(copy.owner().slot, &page.front, &page.body, None));
            (copy.page, copy.is_lax) = (page, false);
        }
        self.add_follower(id, copy.path.clone(), content);
        for (below, wanted) in home.files.iter().filter(|(below, _)| !is_sidecar(copy, below)) {
            let path = copy.path.folder().join(below);
            // What a link in the copy leads to is kept in step there.
            if self.tree.resolve(&path)?.as_ref() == Some(&path) {
                let found = self.tree.read(&path)?.filter(|found| is_same_file(found, wanted));
                self.add_follower(id, path, found.unwrap_or_else(|| wanted.clone()));
            }
        }
        Ok(())
    }
}

fn own_file(relation: Relation, file: NativeFile<'_>, package: &RelPath, config: &Config) -> OwnFile {
    let (owner, readers) = (file.owner(), file.readers.iter().map(|reader| reader.surface));
    let slots = || file.readers.iter().map(|reader| reader.slot.path.clone()).collect();
    OwnFile {
        relation,
        package: (!package.is_root()).then(|| InPackage { folder: package.clone(), slots: slots() }),
        client: owner.surface.client.id.clone(),
        unserved: readers.filter(|surface| config.only_reads(&surface.client.id)).cloned().collect(),
        item: ItemId::new(file.kind, file.name),
        is_declared: file.form == Form::Declared,
        syntax: owner.slot.syntax,
        page: terret_load::Page { front: file.page.front, body: file.page.body.into(), is_lax: file.is_lax },
        path: file.path,
    }
}
