//! Every folder that the surfaces read documents from, and what the user has there.

use std::collections::{BTreeMap, HashMap, HashSet};

use terret_clients::{Role, Slot};
use terret_dialects::{frontmatter, plain_name};
use terret_load::documents::paths_in;
use terret_load::slot::{listed_as, name_in};
use terret_model::{Document, Kind, Ownership, RelPath, Result, SKILL_FILE, Trigger, text};
use terret_source::Relation;

use crate::instructions::BlockFile;
use crate::pass::Pass;
use crate::user_files::UserFiles;

/// One slot of one surface, as it lies in this project.
pub(super) struct ResolvedSlot<'a> {
    pub target: usize,
    /// What the client's data says of it.
    pub data: &'a Slot,
    pub kind: Kind,
    /// The real path of the slot's folder.
    pub folder: RelPath,
    /// A link leads it out of the project, where nothing can be written.
    pub escapes: bool,
    /// What has the place of its folder, as a clause.
    pub in_the_way: Option<String>,
    /// Another file switches the slot off.
    off: bool,
    /// What is there that terret did not write, by the name that it is read under.
    pub found: BTreeMap<String, UserFile>,
    /// The first of those names for each real path.
    names_by_path: HashMap<RelPath, String>,
    /// Those names by what makes a file a copy of an item: a rule's text, or else the name that it is listed under.
    copies: HashMap<String, Vec<String>>,
}

#[derive(Clone)]
pub(super) struct UserFile {
    pub path: RelPath,
    pub real: RelPath,
    /// False for a link that dangles, leaves the project or leads to terret's output.
    is_users: bool,
    /// Empty unless it is a rule.
    body: String,
}

pub(super) struct SlotIndex<'a> {
    /// By surface, skills first, each kind in its order of precedence. A later pass only adds to the end.
    pub slots: Vec<ResolvedSlot<'a>>,
    pub blocks: Vec<BlockFile>,
    /// The plain names of everything found but homes and their followers.
    pub names: HashSet<String>,
}

impl<'a> SlotIndex<'a> {
    pub fn new(pass: &mut Pass<'a>, blocks: Vec<BlockFile>, documents: &[Document]) -> Result<Self> {
        let (mut slots, mut listed, user_files) = (Vec::new(), HashMap::new(), pass.user_files);
        let expects_block = documents.iter().any(|rule| rule.kind() == Kind::Rule && rule.trigger() == Trigger::Always);
        for (target, surface) in pass.targets.iter().enumerate() {
            for kind in [Kind::Skill, Kind::Rule, Kind::Agent, Kind::Command] {
                let matters = documents.iter().any(|document| kind == Kind::Skill || document.kind() == kind);
                for slot in surface.slots(kind) {
                    let real = user_files.real(&slot.path)?;
                    let (escapes, folder) = (real.is_none(), real.unwrap_or_else(|| slot.path.clone()));
                    if slot.role <= Role::Own && pass.earlier.is_none() {
                        pass.plan.outputs.extend(user_files.mend(&slot.path, &folder)?);
                    }
                    let mut off = false;
                    for rival in &slot.unless {
                        off |= user_files.has(rival, false)? || (expects_block && *rival == blocks[0].path);
                    }
                    let (found, names_by_path, copies) = Default::default();
                    let file = if slot.list.is_some() { folder.clone() } else { folder.join(SKILL_FILE) };
                    let in_the_way = user_files.in_the_way(&file);
                    if escapes || in_the_way.is_some() {
                        pass.plan.closed_slots.insert(slot.path.clone());
                    }
                    let mut resolved = ResolvedSlot {
                        target,
                        data: slot,
                        kind,
                        folder,
                        escapes,
                        in_the_way,
                        off,
                        found,
                        names_by_path,
                        copies,
                    };
                    if matters && !off && slot.list.is_none() {
                        // What cannot be read is no copy that terret could know of.
                        let files = listed.entry((resolved.folder.clone(), kind));
                        resolved.take_in(files.or_insert_with(|| {
                            list_user_files(user_files, &resolved.folder, kind).unwrap_or_default()
                        }));
                    }
                    slots.push(resolved);
                }
            }
        }
        let own_files = pass.input.source.homes.documents.values().flatten();
        let known: HashSet<&RelPath> =
            own_files.filter(|it| it.relation != Relation::Namesake).map(|it| &it.path).collect();
        let found = slots.iter().flat_map(|slot| &slot.found).filter(|(_, file)| !known.contains(&file.real));
        let found = found.map(|(name, _)| name);
        let names = found.flat_map(|name| [plain_name(name), plain_name(RelPath::of(name).name())]).collect();
        Ok(Self { slots, blocks, names })
    }

    /// The slots through which an item of this kind can arrive, with their indexes.
    pub fn slots_for(&self, kind: Kind) -> impl Iterator<Item = (usize, &ResolvedSlot<'a>)> + Clone {
        self.slots.iter().enumerate().filter(move |(_, slot)| slot.kind == kind || slot.kind == Kind::Skill)
    }
}

fn list_user_files(user_files: &UserFiles<'_>, folder: &RelPath, kind: Kind) -> Result<Vec<UserFile>> {
    let mut files = Vec::new();
    for path in paths_in(user_files.tree, kind, folder)? {
        if user_files.ledger.owns_file(&path) || (kind == Kind::Skill && user_files.ledger.owns_file(&path.folder())) {
            continue;
        }
        let Some(real) = user_files.real(&path)? else {
            files.push(UserFile { real: path.clone(), path, is_users: false, body: String::new() });
            continue;
        };
        let (is_users, mut body) = (user_files.exists(&real)?, String::new());
        if kind == Kind::Rule && is_users {
            let text = user_files.tree.read_text(&real).ok().flatten().unwrap_or_default();
            let text = text::normalise(&text);
            body = frontmatter::parse(&real, &text).map_or(&*text, |(_, body)| body).trim().to_owned();
        }
        if is_users || real != path {
            files.push(UserFile { path, real, is_users, body });
        }
    }
    Ok(files)
}

impl ResolvedSlot<'_> {
    fn take_in(&mut self, files: &[UserFile]) {
        self.found =
            files.iter().filter_map(|file| Some((self.name_of(&file.path)?.to_owned(), file.clone()))).collect();
        for (name, file) in &self.found {
            self.names_by_path.entry(file.real.clone()).or_insert_with(|| name.clone());
            let mark = if self.kind == Kind::Rule { file.body.clone() } else { self.listing(name).1 };
            if file.is_users && !mark.is_empty() {
                self.copies.entry(mark).or_default().push(name.clone());
            }
        }
    }

    /// The names of the user's rules with this text, or of their other files that are listed under this name.
    pub fn copies_of(&self, mark: &str) -> &[String] {
        self.copies.get(mark).map_or(&[], Vec::as_slice)
    }

    /// The name under which a file in its folder is read, if it is.
    fn name_of<'p>(&self, path: &'p RelPath) -> Option<&'p str> {
        if self.data.list.is_some() {
            return (*path == self.folder).then_some("");
        }
        name_in(self.data, self.kind, path.below(&self.folder).filter(|_| !self.off)?)
    }

    /// The same for a real path, which a link in its folder may lead to.
    pub fn sees<'p>(&'p self, real: &'p RelPath) -> Option<&'p str> {
        self.name_of(real).or_else(|| self.names_by_path.get(real).map(String::as_str))
    }

    /// The real path of the file for an item at `place`.
    pub fn file(&self, place: &RelPath) -> RelPath {
        let path = match self.data.suffixes.first().filter(|_| self.kind != Kind::Skill) {
            _ if self.data.list.is_some() => self.folder.clone(),
            Some(suffix) => self.folder.join(format!("{place}{suffix}")),
            None => self.folder.join(place).join(SKILL_FILE),
        };
        self.found.get(place.as_str()).filter(|found| found.path == path).map_or(path, |found| found.real.clone())
    }

    pub fn listing(&self, name: &str) -> (Kind, String) {
        listed_as(self.data, self.kind, name)
    }
}
