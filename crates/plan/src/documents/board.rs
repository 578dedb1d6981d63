//! Every folder that the surfaces read documents from, and what the user has there.

use std::collections::{HashMap, HashSet};

use terret_clients::{Role, Slot};
use terret_dialects::{frontmatter, plain_name};
use terret_model::{Document, Kind, Ownership, RelPath, Result, SKILL_FILE, Trigger, text};
use terret_tree::Entry;

use crate::Ground;
use crate::instructions::Site;
use crate::pass::Pass;

/// One slot of one surface.
pub(super) struct Seat<'a> {
    pub target: usize,
    pub slot: &'a Slot,
    pub kind: Kind,
    /// The real path of the slot's folder.
    pub folder: RelPath,
    /// A link leads it out of the project, where nothing can be written.
    pub escapes: bool,
    /// Another file switches the slot off.
    pub off: bool,
    /// What is there that terret did not write, by the name that it is read under.
    pub found: HashMap<String, Found>,
}

#[derive(Clone)]
pub(super) struct Found {
    pub path: RelPath,
    pub real: RelPath,
    /// False for a link that dangles or leads to terret's output.
    pub is_users: bool,
    /// A rule's text, by which a copy is known under any name.
    pub body: Option<String>,
}

pub(super) struct Board<'a> {
    /// By surface, skills first, each kind in its order of precedence. A later pass only adds to the end.
    pub seats: Vec<Seat<'a>>,
    pub sites: Vec<Site>,
    /// The plain names of everything found.
    pub names: HashSet<String>,
}

impl<'a> Board<'a> {
    pub fn new(pass: &mut Pass<'a>, sites: Vec<Site>, documents: &[Document]) -> Result<Self> {
        let (mut seats, mut shelves) = (Vec::new(), HashMap::new());
        let expects_block = documents.iter().any(|rule| rule.kind() == Kind::Rule && rule.trigger() == Trigger::Always);
        for (target, surface) in pass.targets.iter().enumerate() {
            for kind in [Kind::Skill, Kind::Rule, Kind::Agent, Kind::Command] {
                let matters = documents.iter().any(|document| kind == Kind::Skill || document.kind() == kind);
                for slot in surface.slots(kind) {
                    let real = pass.ground.real(&slot.path)?;
                    let (escapes, folder) = (real.is_none(), real.unwrap_or_else(|| slot.path.clone()));
                    if slot.role <= Role::Own && pass.earlier.is_none() {
                        pass.plan.outputs.extend(pass.ground.mend(&slot.path, &folder)?);
                    }
                    let mut off = false;
                    for rival in &slot.unless {
                        off |= pass.ground.has(rival, false)? || (expects_block && *rival == sites[0].path);
                    }
                    let mut seat = Seat { target, slot, kind, folder, escapes, off, found: HashMap::new() };
                    if matters && !off && slot.list.is_none() {
                        // What cannot be read is no copy that terret could know of.
                        let shelf = shelves.entry((seat.folder.clone(), kind));
                        let shelf =
                            shelf.or_insert_with(|| shelve(pass.ground, &seat.folder, kind).unwrap_or_default());
                        seat.found = shelf
                            .iter()
                            .filter_map(|found| Some((seat.name_of(&found.path)?.to_owned(), found.clone())))
                            .collect();
                    }
                    seats.push(seat);
                }
            }
        }
        let names = seats
            .iter()
            .flat_map(|seat| seat.found.keys())
            .flat_map(|name| [plain_name(name), plain_name(RelPath::of(name).name())])
            .collect();
        Ok(Self { seats, sites, names })
    }

    /// The seats through which an item of this kind can arrive, with their indexes.
    pub fn seats_for(&self, kind: Kind) -> impl Iterator<Item = (usize, &Seat<'a>)> + Clone {
        self.seats.iter().enumerate().filter(move |(_, seat)| seat.kind == kind || seat.kind == Kind::Skill)
    }
}

fn shelve(ground: &Ground<'_>, folder: &RelPath, kind: Kind) -> Result<Vec<Found>> {
    let mut paths = Vec::new();
    if kind == Kind::Skill {
        let homes = ground
            .tree
            .list(folder)?
            .into_iter()
            .filter(|(_, entry)| *entry != Entry::File)
            .map(|(name, _)| folder.join(name));
        paths.extend(homes.filter(|home| !ground.ledger.owns_file(home)).map(|home| home.join(SKILL_FILE)));
    } else {
        paths.extend(ground.tree.walk(folder)?.into_iter().map(|(path, _)| path));
    }
    let mut shelf = Vec::new();
    for path in paths.into_iter().filter(|path| !ground.ledger.owns_file(path)) {
        let Some(real) = ground.real(&path)? else { continue };
        let is_users = ground.exists(&real)?;
        let text = if kind == Kind::Rule && is_users { ground.tree.read_text(&real).ok().flatten() } else { None };
        let body = text.map(|text| {
            let text = text::normalise(&text);
            frontmatter::parse(&real, &text).map_or(&*text, |(_, body)| body).trim().to_owned()
        });
        if is_users || real != path {
            shelf.push(Found { path, real, is_users, body });
        }
    }
    Ok(shelf)
}

impl Seat<'_> {
    /// The name under which a file in its folder is read, if it is.
    fn name_of<'p>(&self, path: &'p RelPath) -> Option<&'p str> {
        if self.slot.list.is_some() {
            return (*path == self.folder).then_some("");
        }
        let below = path.below(&self.folder).filter(|_| !self.off)?;
        let name = match self.kind {
            Kind::Skill => below.strip_suffix(SKILL_FILE)?.strip_suffix('/')?,
            _ => self.slot.stem(below)?,
        };
        (self.slot.nested || !name.contains('/')).then_some(name)
    }

    /// The same for a real path, which a link in its folder may lead to.
    pub fn sees<'p>(&'p self, real: &'p RelPath) -> Option<&'p str> {
        let linked = || self.found.iter().filter(|(_, found)| found.real == *real).map(|(name, _)| name.as_str()).min();
        self.name_of(real).or_else(linked)
    }

    /// The real path of the file for an item at `place`.
    pub fn file(&self, place: &RelPath) -> RelPath {
        let path = match self.slot.suffixes.first().filter(|_| self.kind != Kind::Skill) {
            _ if self.slot.list.is_some() => self.folder.clone(),
            Some(suffix) => self.folder.join(format!("{place}{suffix}")),
            None => self.folder.join(place).join(SKILL_FILE),
        };
        self.found.get(place.as_str()).filter(|found| found.path == path).map_or(path, |found| found.real.clone())
    }

    /// The list that it puts an item in, and the name there.
    pub fn listing(&self, name: &str) -> (Kind, String) {
        match self.kind {
            Kind::Agent => (Kind::Agent, name.rsplit('/').next().unwrap_or(name).to_owned()),
            _ if self.slot.among_skills => (Kind::Skill, name.to_owned()),
            kind => (kind, name.to_owned()),
        }
    }
}
