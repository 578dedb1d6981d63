//! Rules, skills, subagents and commands: every copy is found, the copies of one item are merged, and the item is
//! written to the source.

mod arrivals;
mod audience;
mod declared;
mod find;
mod merge;
mod names;
mod orphans;
mod preloaded;
mod write;

use terret_clients::{Slot, Target};
use terret_dialects::parse::Page;
use terret_dialects::{Credit, Reader, Vocabulary, frontmatter};
use terret_model::{File, Format, ItemId, Kind, RelPath, Result, SKILL_FILE, SOURCE_DIR};

pub(crate) use arrivals::Arrival;
pub(crate) use orphans::{rules_of, stood_in_for};
pub(crate) use preloaded::Preloaded;
pub(crate) use write::{add_native_keys, source_path};

use crate::import::Import;
use crate::tools::Migration;

pub(crate) const KINDS: [Kind; 4] = [Kind::Rule, Kind::Agent, Kind::Command, Kind::Skill];

/// One slot of one surface.
#[derive(Clone, Copy)]
struct Seat<'a> {
    target: &'a Target,
    slot: &'a Slot,
    /// Its place among the surface's slots.
    rank: usize,
    /// The folder is another client's.
    borrowed: bool,
}

impl<'a> Seat<'a> {
    fn is_borrowed(&self) -> bool {
        self.borrowed
    }

    fn reader(&self, kind: Kind, vocabulary: &'a Vocabulary) -> Reader<'a> {
        Reader { target: self.target, slot: self.slot, kind, vocabulary }
    }
}

#[derive(Clone, PartialEq)]
enum Origin {
    /// Already in the source.
    Source,
    /// In another tool's source.
    Tool(&'static str),
    /// In what terret made of a source that is gone: a block, or a skill that stood in for it.
    Block,
    /// A client's file or skill folder.
    File,
    /// An element of a list that holds all of a client's items of this kind.
    Element { format: Format, key: Vec<String>, value: serde_json::Value },
    /// An entry of a client's settings, perhaps with its text in another file.
    Entry { format: Format, key: Vec<String>, included: Option<RelPath> },
}

/// One occurrence of an item.
#[derive(Clone)]
struct Copy<'a> {
    kind: Kind,
    /// With the subfolder that it lies in.
    name: String,
    origin: Origin,
    /// The real file; of a skill, its `SKILL.md`.
    path: RelPath,
    /// The links in clients' folders that lead to it.
    links: Vec<RelPath>,
    /// Who reads it, its owners first.
    seats: Vec<Seat<'a>>,
    native: Page,
    portable: Page,
    /// A skill's other files.
    files: Vec<(RelPath, File)>,
    /// Why the file must stay where it is.
    stays: Option<String>,
    ignored: bool,
    /// What terret's own comment in it says.
    credit: Option<Credit>,
    /// Its body without the lines that another tool wraps its output in, if it has any.
    unwrapped: Option<String>,
}

impl Copy<'_> {
    fn new(kind: Kind, name: &str, origin: Origin, path: RelPath, page: Page) -> Self {
        let (links, seats, files) = Default::default();
        Self {
            kind,
            name: name.to_owned(),
            origin,
            path,
            links,
            seats,
            native: page.clone(),
            portable: page,
            files,
            stays: None,
            ignored: false,
            credit: None,
            unwrapped: None,
        }
    }

    /// What tells items apart: a subagent has no folder in its name.
    fn key(&self) -> String {
        key(self.kind, &self.name)
    }

    /// The source file that terret made it from.
    fn made_from(&self) -> Option<&str> {
        self.credit.as_ref().map(|credit| credit.source.as_str())
    }

    fn is_native(&self) -> bool {
        matches!(self.origin, Origin::File | Origin::Entry { .. } | Origin::Element { .. })
    }

    /// A skill that is used where it lies, and is never edited.
    fn is_in_place(&self) -> bool {
        let outside = self.origin == Origin::Source && !self.path.is_within(SOURCE_DIR);
        self.kind == Kind::Skill && (outside || (self.is_native() && self.stays.is_some()))
    }

    /// What people call it in a report: its file, or a skill's folder.
    fn shown(&self) -> RelPath {
        if self.path.name() == SKILL_FILE { self.path.folder() } else { self.path.clone() }
    }
}

fn key(kind: Kind, name: &str) -> String {
    let name = if kind == Kind::Agent { name.rsplit('/').next().unwrap_or(name) } else { name };
    name.replace('/', "-").to_lowercase()
}

/// The copies of one item that say the same. The first sets the pattern.
struct Version<'a> {
    copies: Vec<Copy<'a>>,
    /// The clients of a variant. The main version has none, and goes to all the others.
    clients: Option<Vec<String>>,
}

/// What the search turned up.
#[derive(Default)]
struct Finds<'a> {
    copies: Vec<Copy<'a>>,
    /// Names under which a client has something that was left in place, which no imported item may displace.
    reserved: Vec<(Kind, String, String)>,
}

impl Import<'_> {
    pub fn documents(&mut self, migrations: &[Migration]) -> Result<()> {
        let mut finds = Finds::default();
        for document in &self.existing.documents {
            let (front, body) = frontmatter::parse(&document.meta.path, &document.text)?;
            let name = if document.kind() == Kind::Agent {
                document.folder.join(document.name()).to_string()
            } else {
                document.name().to_owned()
            };
            let copy = Copy::new(
                document.kind(),
                &name,
                Origin::Source,
                document.meta.path.clone(),
                Page { front, body: body.to_owned() },
            );
            finds.copies.push(Copy { files: document.files.clone(), ..copy });
        }
        for (tool, item) in migrations.iter().flat_map(|tool| tool.documents.iter().map(move |item| (tool.name, item)))
        {
            let ItemId { kind, name } = &item.id;
            let copy = Copy::new(*kind, name, Origin::Tool(tool), item.path.clone(), item.page.clone());
            finds.copies.push(Copy { files: item.files.clone(), ..copy });
        }
        for kind in KINDS {
            self.find_files(kind, migrations, &mut finds)?;
            self.find_declared(kind, &mut finds)?;
            self.find_listed(kind, &mut finds);
        }
        self.recover_orphans(&mut finds)?;
        self.sift(&mut finds);
        self.keep_skills_in_place(&mut finds)?;
        let mut variants = write::Variants::new();
        let mut items = self.merge_copies(std::mem::take(&mut finds.copies), migrations)?;
        self.keep_names_apart(&mut items, &mut finds);
        for versions in items {
            self.write_item(versions, &finds.reserved, &mut variants)?;
        }
        self.report_variants(variants);
        Ok(())
    }
}
