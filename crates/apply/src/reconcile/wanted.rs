//! Outputs sorted by their real paths, with contradictions refused.

use std::collections::btree_map::Entry as Slot;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use serde_json::Value;
use terret_edit::block;
use terret_model::{
    BlockStyle, Code, Content, Diagnostic, Failure, Format, ItemId, Output, Ownership, Place, RelPath, Result,
};
use terret_tree::git::IgnoredBy;
use terret_tree::{Entry as Found, Node, Tree};

use super::options::{Options, is_bookkeeping};
use crate::{Entry, Ledger, OwnedPart, Sharing, fingerprint, git};

const GITIGNORE: &str = ".gitignore";

/// What every wanted thing has besides its content.
#[derive(Clone, Copy)]
pub(super) struct Owner<'a> {
    pub item: Option<&'a ItemId>,
    pub sharing: Sharing,
    pub follows: bool,
}

impl Owner<'_> {
    pub fn of_no_item(sharing: Sharing) -> Self {
        Self { item: None, sharing, follows: false }
    }

    pub fn entry(self, path: &RelPath, thing: OwnedPart, hash: String) -> Entry {
        Entry {
            hashes: vec![hash],
            item: self.item.cloned(),
            follows: self.follows,
            ..Entry::new(path, thing, self.sharing)
        }
    }
}

pub(super) struct Whole<'a> {
    pub node: Node,
    pub owner: Owner<'a>,
}

pub(super) struct Block<'a> {
    pub style: BlockStyle,
    pub text: String,
    pub owner: Owner<'a>,
}

/// A key or an element.
pub(super) struct Part<'a> {
    pub thing: OwnedPart,
    pub key: &'a [String],
    pub value: &'a Value,
    pub hash: String,
    pub place: Place,
    pub owner: Owner<'a>,
}

#[derive(Default)]
pub(super) struct SharedFile<'a> {
    pub block: Option<Block<'a>>,
    pub format: Option<Format>,
    /// In the order of the outputs, which is the order in which they are added.
    pub parts: Vec<Part<'a>>,
    pub index: BTreeMap<OwnedPart, usize>,
}

#[derive(Default)]
pub(super) struct Wanted<'a> {
    pub wholes: BTreeMap<RelPath, Whole<'a>>,
    pub shared: BTreeMap<RelPath, SharedFile<'a>>,
    /// Every folder above something wanted.
    pub folders: HashSet<RelPath>,
    /// Where the block of ignore patterns lives, which a narrowed run keeps up too.
    gitignore: Option<RelPath>,
}

impl<'a> Wanted<'a> {
    pub fn gather(tree: &Tree, ledger: &Ledger, outputs: &'a [Output], options: &Options) -> Result<Self> {
        let (mut wanted, mut errors, mut ignored) = (Self::default(), Vec::new(), BTreeSet::new());
        let mut places = Places { tree, ledger, folders: HashMap::default() };
        let (block, without_block) = own_patterns(tree).unzip();
        let is_in_block = |path: &RelPath| block.as_ref().is_some_and(|block| block.contains(&git::pattern(path)));
        let users_rules = without_block.as_ref().unwrap_or(tree);
        for output in outputs {
            // The user's source may be shared between machines, but what was written to one home is that machine's.
            let sharing = if tree.is_home() { Sharing::Personal } else { sharing(output, options) };
            let mut owner = Owner { item: output.item.as_ref(), sharing, follows: output.follows };
            let added = places.find(output).and_then(|path| {
                if owner.sharing == Sharing::Ignored {
                    ignored.insert(git::pattern(&path));
                } else if owner.sharing == Sharing::Committed
                    && users_rules.ignored_by(&path)? == Some(IgnoredBy::Repository)
                {
                    // No clone has this file, so no committed record may name it.
                    owner.sharing = Sharing::Ignored;
                }
                let covered = options.covers(&output.path) || options.covers(&path);
                if covered { wanted.add(path, &output.content, owner) } else { Ok(()) }
            });
            if let Err(failure) =
                added.or_else(|failure| if options.covers(&output.path) { Err(failure) } else { Ok(()) })
            {
                errors.extend(failure.0);
            }
        }
        let kept = ledger.entries().filter(|entry| entry.sharing == Sharing::Ignored && entry.thing.is_whole());
        let kept = kept.filter(|entry| !wanted.covers(options, &entry.path) && is_in_block(&entry.path));
        ignored.extend(kept.map(|entry| git::pattern(&entry.path)));
        wanted.add_ignore_block(tree, ignored.into_iter().collect())?;
        wanted.shared.values_mut().for_each(SharedFile::name_elements);
        wanted.check(tree, &mut errors);
        // One cause, such as a file where a folder is needed, is named once however many outputs it stops.
        let mut seen = HashSet::default();
        errors.retain(|error| {
            seen.insert((error.message.clone(), error.file.clone().filter(|_| error.code == Code::OutputClash)))
        });
        if errors.is_empty() { Ok(wanted) } else { Err(Failure(errors)) }
    }

    /// Whether this run may change what the ledger holds at `path`.
    pub fn covers(&self, options: &Options, path: &RelPath) -> bool {
        options.covers(path)
            || self.wholes.contains_key(path)
            || self.shared.contains_key(path)
            || self.gitignore.as_ref() == Some(path)
    }

    fn add(&mut self, path: RelPath, content: &'a Content, owner: Owner<'a>) -> Result<()> {
        let (format, key, value, place) = match content {
            Content::File(file) => return self.add_whole(path, Node::File(file.clone()), owner),
            Content::Link(target) => return self.add_whole(path, Node::Link(target.clone()), owner),
            Content::Folder => return self.add_whole(path, Node::Folder, owner),
            Content::Block { style, text } => {
                return self.add_block(path, Block { style: *style, text: text.clone(), owner });
            }
            Content::Key { format, key, value, place } | Content::Element { format, key, value, place } => {
                (*format, key, value, *place)
            }
        };
        let (file, hash) = (self.shared.entry(path.clone()).or_default(), fingerprint::of_value(value));
        file.format = Some(match (file.format.unwrap_or(format), format) {
            (known, format) if known == format => format,
            // What the stricter reader accepts, both do.
            (Format::Json | Format::Jsonc, Format::Json | Format::Jsonc) => Format::Json,
            _ => return Err(clash(&path, "in different syntaxes", [owner.item, None]).into()),
        });
        let is_key = matches!(content, Content::Key { .. });
        let thing = if is_key { OwnedPart::Key(key.clone()) } else { OwnedPart::Element(key.clone(), hash.clone()) };
        match file.index.get(&thing).and_then(|at| file.parts.get_mut(*at)) {
            Some(other) => merge(&path, &mut other.owner, owner, other.hash == hash),
            None => {
                file.index.insert(thing.clone(), file.parts.len());
                file.parts.push(Part { thing, key, value, hash, place, owner });
                Ok(())
            }
        }
    }

    fn add_whole(&mut self, path: RelPath, node: Node, owner: Owner<'a>) -> Result<()> {
        match self.wholes.entry(path) {
            Slot::Vacant(slot) => {
                slot.insert(Whole { node, owner });
                Ok(())
            }
            Slot::Occupied(mut slot) => {
                let (path, equal) = (slot.key().clone(), slot.get().node == node);
                merge(&path, &mut slot.get_mut().owner, owner, equal)
            }
        }
    }

    fn add_block(&mut self, path: RelPath, block: Block<'a>) -> Result<()> {
        match &mut self.shared.entry(path.clone()).or_default().block {
            Some(other) => {
                merge(&path, &mut other.owner, block.owner, other.style == block.style && other.text == block.text)
            }
            vacant => {
                *vacant = Some(block);
                Ok(())
            }
        }
    }

    fn add_ignore_block(&mut self, tree: &Tree, patterns: String) -> Result<()> {
        if patterns.is_empty() {
            self.gitignore = tree.resolve(&RelPath::of(GITIGNORE))?;
            return Ok(());
        }
        let path = tree.resolve_for_writing(&RelPath::of(GITIGNORE))?;
        let owner = Owner::of_no_item(Sharing::Committed);
        let file = self.shared.entry(path).or_default();
        let block = file.block.get_or_insert(Block { style: BlockStyle::Hash, text: String::new(), owner });
        block.text = block.text.lines().flat_map(|line| [line, "\n"]).chain([patterns.as_str()]).collect();
        Ok(())
    }

    /// Finds the folders that are needed, and outputs that exclude each other.
    fn check(&mut self, tree: &Tree, errors: &mut Vec<Diagnostic>) {
        let mut spellings = HashMap::default();
        for path in self.wholes.keys().chain(self.shared.keys()) {
            for folder in path.ancestors() {
                if !self.folders.insert(folder) {
                    break;
                }
            }
            match spellings.insert(path.as_str().to_lowercase(), path) {
                Some(other) if other == path => errors.push(clash(path, "whole and in part", [self.item(path), None])),
                Some(other) => errors.push(case_clash(tree, path, other)),
                None => {}
            }
        }
        let leaves = self.wholes.iter().filter(|(_, whole)| whole.node != Node::Folder).map(|(path, _)| path);
        for path in leaves.chain(self.shared.keys()).filter(|path| self.folders.contains(*path)) {
            errors.push(clash(path, "as a file and as a folder", [self.item(path), None]));
        }
        for (path, file) in &self.shared {
            errors.extend(file.parts.iter().find_map(|part| {
                let outer = file.enclosing(part)?;
                Some(clash(
                    path,
                    &format!("to set `{}` differently", outer.key.join(".")),
                    [outer.owner.item, part.owner.item],
                ))
            }));
        }
    }

    fn item(&self, path: &RelPath) -> Option<&ItemId> {
        self.wholes.get(path)?.owner.item
    }
}

impl<'a> SharedFile<'a> {
    /// An element is known by its name instead of its hash, unless another in its list has that name too.
    fn name_elements(&mut self) {
        let mut named = HashMap::<_, Vec<usize>>::default();
        for (at, part) in self.parts.iter().enumerate().filter(|(_, it)| matches!(it.thing, OwnedPart::Element(..))) {
            if let Some(name) = fingerprint::name_of(part.value) {
                named.entry((part.key, name)).or_default().push(at);
            }
        }
        for ((key, name), places) in named {
            if let [at] = places[..] {
                self.index.remove(&self.parts[at].thing);
                self.parts[at].thing = OwnedPart::Element(key.to_vec(), name.to_owned());
                self.index.insert(self.parts[at].thing.clone(), at);
            }
        }
    }

    /// A wanted key whose value would hold `part`.
    fn enclosing(&self, part: &Part) -> Option<&Part<'a>> {
        let keys = (0..=part.key.len()).map(|length| OwnedPart::Key(part.key[..length].to_vec()));
        keys.filter(|key| *key != part.thing).find_map(|key| self.parts.get(*self.index.get(&key)?))
    }

    pub fn owners(&self) -> impl Iterator<Item = Owner<'a>> {
        self.block.iter().map(|block| block.owner).chain(self.parts.iter().map(|part| part.owner))
    }
}

/// Finds outputs' real paths. Many share a folder, which is resolved once.
struct Places<'a> {
    tree: &'a Tree,
    ledger: &'a Ledger,
    folders: HashMap<RelPath, RelPath>,
}

impl Places<'_> {
    fn find(&mut self, output: &Output) -> Result<RelPath> {
        let (folder, name) = (output.path.folder(), output.path.name());
        let located = match self.folders.get(&folder) {
            Some(real) => real.join(name),
            None => {
                let real = self.real_folder(&output.path)?;
                self.folders.entry(folder).or_insert(real).join(name)
            }
        };
        // A link that stands where terret had its own file or link is an edit, not a way to somewhere else.
        let follows = !matches!(output.content, Content::Link(_))
            && self.tree.entry(&located)? == Some(Found::Link)
            && !self.ledger.owns_file(&located);
        let real = if follows || name.eq_ignore_ascii_case(terret_tree::git::FOLDER) {
            self.tree.resolve_for_writing(&located)?
        } else {
            located
        };
        if is_bookkeeping(&real) || (real.is_root() && output.content != Content::Folder) {
            return Err(clash(&real, "in place of terret's own records", [output.item.as_ref(), None]).into());
        }
        Ok(real)
    }

    fn real_folder(&self, path: &RelPath) -> Result<RelPath> {
        // Something of terret's own above the path will be pruned, or reported as edited.
        let file = path.ancestors().find(|above| self.tree.entry(above) == Ok(Some(Found::File)));
        if let Some(owned) = file.filter(|file| self.ledger.at(file).iter().any(|it| it.thing != OwnedPart::Folder)) {
            return Ok(self.real_folder(&owned)?.join(path.folder().below(owned.folder()).unwrap_or_default()));
        }
        let shown = |failure: Failure| Failure(failure.0.into_iter().map(|error| error.file(path)).collect());
        self.tree.resolve_for_writing_in(&path.folder()).map_err(shown)
    }
}

/// The lines of terret's block in `.gitignore`, and the tree without them: this run may be taking them out.
fn own_patterns(tree: &Tree) -> Option<(HashSet<String>, Tree)> {
    let path = RelPath::of(GITIGNORE);
    let text = tree.read_text(&path).ok()?.filter(|_| !tree.is_home())?;
    let lines = block::read(&path, BlockStyle::Hash, &text).ok()??;
    let mut without = tree.clone();
    without.stage_text(&path, &block::remove(&path, BlockStyle::Hash, &text).ok()?).ok()?;
    Some((lines.lines().map(|line| format!("{line}\n")).collect(), without))
}

fn sharing(output: &Output, options: &Options) -> Sharing {
    let is_whole = matches!(output.content, Content::File(_) | Content::Link(_));
    match () {
        () if output.personal => Sharing::Personal,
        // A trusted pack's scripts are in the source folder so that the team can review them.
        () if (options.git_ignore || output.ignored)
            && is_whole
            && !output.follows
            && !output.path.is_within(terret_model::SOURCE_DIR) =>
        {
            Sharing::Ignored
        }
        () => Sharing::Committed,
    }
}

/// Two outputs for one place must agree. It is then as widely shared as either wants.
fn merge<'a>(path: &RelPath, first: &mut Owner<'a>, second: Owner<'a>, equal: bool) -> Result<()> {
    if !equal {
        return Err(clash(path, "with different content", [first.item, second.item]).into());
    }
    if second.sharing < first.sharing {
        *first = second;
    }
    first.follows |= second.follows;
    Ok(())
}

fn clash(path: &RelPath, how: &str, items: [Option<&ItemId>; 2]) -> Diagnostic {
    let who = match items {
        [Some(a), Some(b)] if a != b => format!("{a} and {b}"),
        [Some(one), _] | [_, Some(one)] => format!("{one} and another output"),
        [None, None] => "two outputs".to_owned(),
    };
    Diagnostic::error(Code::OutputClash, format!("{who} want this path {how}"))
        .file(path)
        .hint("rename one of the items, limit it with `clients`, or remove the link that makes two places one")
}

fn case_clash(tree: &Tree, path: &RelPath, other: &RelPath) -> Diagnostic {
    Diagnostic::error(
        Code::OutputClash,
        format!("`{}` and `{}` differ only in case", tree.shown(other), tree.shown(path)),
    )
    .file(path)
    .hint("rename one of the items: macOS and Windows would take the two for one file")
}
