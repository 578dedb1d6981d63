//! From the packs that are asked for to layers of the source, a lock and the copies of trusted files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};
use terret_model::{Code, Diagnostic, Failure, File, Hint, ItemId, Kind, RelPath, Result};
use terret_tree::{Node, System, Tree};

use crate::base::routing;
use crate::consent::{self, Consented};
use crate::fetch::{Fetched, PackRequest, in_pack, place};
use crate::files::{self, Files};
use crate::git::Cache;
use crate::location::{Location, is_commit, is_path};
use crate::lock::{Lock, Pin};
use crate::spec::Declared;
use crate::{Pack, Packs, SourceFolder, origin};

/// What a run may do to the pins.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Fail where the lock would change.
    pub locked: bool,
    /// Replace edited copies of trusted files, and accept a moved tag.
    pub force: bool,
    /// Packs to move to the tips of their refs, with the packs that they need.
    pub update: Vec<String>,
    /// Packs whose present content gets consent.
    pub trust: Vec<String>,
}

struct Resolver<'a> {
    source_folder: &'a SourceFolder,
    cache: &'a Cache,
    options: &'a Options,
    lock: &'a Lock,
    /// What the user asks for, which settles how a pack is taken when others need it too.
    asked: Vec<PackRequest>,
    /// Each pack comes after those that it needs.
    done: Vec<(PackRequest, Fetched)>,
}

/// Reads every pack that `asked` leads to, and stages the lock and the copies of trusted files in `tree`.
pub fn resolve(
    tree: &mut Tree,
    source_folder: &SourceFolder,
    asked: &[Declared],
    cache: &Cache,
    options: &Options,
) -> Result<Packs> {
    let lock = Lock::read(tree, &source_folder.lock())?;
    let asked: Vec<_> =
        asked.iter().map(|it| PackRequest::new(it.clone(), tree.system(), tree.root())).collect::<Result<_>>()?;
    for PackRequest { declared, .. } in &asked {
        source_folder.check_foreign(tree, &declared.spec).map_err(|failure| place(failure, declared))?;
    }
    let mut resolver = Resolver { source_folder, cache, options, lock: &lock, asked: asked.clone(), done: Vec::new() };
    asked.into_iter().try_for_each(|wanted| resolver.visit(wanted, &mut Vec::new()))?;
    resolver.check_clashes()?;
    let mut packs = Packs::default();
    for (wanted, fetched) in std::mem::take(&mut resolver.done) {
        packs.all.push(resolver.settle(tree, wanted, fetched)?);
    }
    let pins: BTreeMap<_, _> = packs.all.iter().map(|pack| (pack.name.clone(), pack.pin.clone())).collect();
    for (name, pin) in lock.packs.iter().filter(|(name, _)| !pins.contains_key(*name)) {
        consent::copy(tree, &source_folder.vendor(name), &pin.trusted, &Files::new(), options.force)?;
    }
    if let Some(name) = pins.keys().chain(lock.packs.keys()).find(|name| pins.get(*name) != lock.packs.get(*name)) {
        if options.locked {
            let problem = Diagnostic::error(Code::PackLockStale, format!("the lock does not match the pack `{name}`"));
            return Err(problem
                .file(source_folder.lock())
                .hint(Hint::command("run ", "sync", " without `--locked`, and commit the lock"))
                .into());
        }
        Lock::stage(pins, tree, &source_folder.lock())?;
    }
    Ok(packs)
}

impl Resolver<'_> {
    fn visit(&mut self, mut wanted: PackRequest, above: &mut Vec<PackRequest>) -> Result<()> {
        let same = |other: &PackRequest| other.identity() == wanted.identity();
        if let Some(start) = above.iter().position(same) {
            let circle: Vec<_> = above[start..].iter().chain([&wanted]).map(|it| format!("`{}`", it.name())).collect();
            let message = format!("packs need each other in a circle: {}", circle.join(" needs "));
            return Err(wanted.error(Code::PackCycle, message).hint("take one of these needs out").into());
        }
        let known = self.asked.iter().chain(above.iter()).chain(self.done.iter().map(|(known, _)| known));
        if let Some(first) = known.into_iter().find(|known| known.name() == wanted.name()) {
            if !same(first) || (first.needed_by.is_some() && first.declared.spec != wanted.declared.spec) {
                let message = format!("two packs are called `{}`: {first}, and {wanted}", wanted.name());
                let hint =
                    "rename one with `--name`; if they are one pack, add it yourself to settle its ref and items";
                return Err(wanted.error(Code::PackClash, message).hint(hint).into());
            }
            wanted = first.clone();
        }
        if self.done.iter().any(|(known, _)| known.name() == wanted.name()) {
            return Ok(());
        }
        let update = above.iter().chain([&wanted]).any(|it| self.options.update.iter().any(|name| name == it.name()));
        let pin = self.lock.packs.get(wanted.name()).filter(|pin| wanted.is_same_place(pin));
        let vendor = self.source_folder.vendor_for_commands(wanted.name());
        let fetched = wanted.fetch(self.cache, &vendor, pin, update, self.options.force)?;
        above.push(wanted.clone());
        for need in &fetched.content.needs {
            self.visit(needed(need.clone(), &wanted, &fetched, &self.cache.system)?, above)?;
        }
        above.pop();
        self.done.push((wanted, fetched));
        Ok(())
    }

    /// Settings, ignore lists and environments add up; any other item can come from one pack only.
    fn check_clashes(&self) -> Result<()> {
        let mut owners = BTreeMap::new();
        let mut clashes = Vec::new();
        let exclusive = |id: &&ItemId| !matches!(id.kind, Kind::Setting | Kind::Ignore | Kind::Environment);
        for (wanted, fetched) in &self.done {
            for id in fetched.content.items.keys().filter(exclusive) {
                if let Some(first) = owners.insert((id.kind, id.name.replace('/', "-").to_lowercase()), wanted.name()) {
                    let message = format!("`{id}` is in both the pack `{first}` and the pack `{}`", wanted.name());
                    let hint = format!("leave it out of one: `--skip {id}`, or `skip = [\"{id}\"]` in terret.toml");
                    clashes.push(wanted.error(Code::PackClash, message).hint(hint));
                }
            }
        }
        if clashes.is_empty() { Ok(()) } else { Err(Failure(clashes)) }
    }

    fn settle(&self, tree: &mut Tree, wanted: PackRequest, fetched: Fetched) -> Result<Pack> {
        let (name, Fetched { content, mut pin }) = (wanted.name().to_owned(), fetched);
        let (folder, last) =
            (self.source_folder.vendor(&name), self.lock.packs.get(&name).cloned().unwrap_or_default());
        let trusting = self.options.trust.contains(&name);
        let given = if trusting { consent::digests(&consent::runnable(&content)) } else { last.trusted.clone() };
        let mut earlier = None;
        let mut recall = |path: &RelPath, digest: &str| {
            let holds = |file: &File| files::has_content(file, digest);
            let file = tree.read(&folder.join(path))?.filter(holds).or_else(|| {
                earlier.get_or_insert_with(|| self.earlier(&wanted, &last)).get(path).cloned().filter(holds)
            });
            let file = file.ok_or_else(|| lost(&folder.join(path), &name))?;
            Ok(File { executable: files::is_executable(digest), ..file })
        };
        let Consented { mut delivered, trusted, pending } = consent::settle(&content, &given, &mut recall)?;
        consent::copy(tree, &folder, &last.trusted, &trusted, self.options.force)?;
        if let Some(base) = &wanted.declared.spec.base {
            delivered.extend([routing::rule(&name, base, &content, &delivered)]);
            let asked = self.asked.iter().map(|it| &it.declared);
            delivered.extend(routing::tools(&name, base, asked, self.source_folder.absolute.is_some()));
        }
        pin.trusted = consent::digests(&trusted);
        pin.trusted_commit = last.trusted_commit.or(last.commit).filter(|_| pending.iter().any(|it| it.kept));
        let notes = content.notes.into_iter().map(|note| in_pack(note, &name)).collect();
        Ok(Pack {
            tree: layer(&folder, delivered)?,
            follows: wanted.folder(),
            needed_by: wanted.needed_by,
            items: content.items,
            name,
            folder,
            pin,
            pending,
            trusted,
            notes,
        })
    }

    /// The runnable files of the commit that was trusted; none if it cannot be had.
    fn earlier(&self, wanted: &PackRequest, last: &Pin) -> Files {
        let Some(commit) = last.trusted_commit.as_ref().or(last.commit.as_ref()) else { return Files::new() };
        let read = wanted.read(self.cache, &self.source_folder.vendor_for_commands(wanted.name()), Some(commit));
        read.map(|(_, content)| consent::runnable(&content)).unwrap_or_default()
    }
}

/// Where a pack's need leads. A relative source in a repository is another folder of the same commit.
fn needed(mut need: Declared, by: &PackRequest, fetched: &Fetched, system: &System) -> Result<PackRequest> {
    need.file = format!("{}:{}", by.name(), need.file);
    let (parent, at) = (&by.declared.spec, (need.file.clone(), need.line));
    let refuse = |message: String| -> Failure {
        let hint = "a pack may need a git URL, or a folder of its own repository";
        Diagnostic::error(Code::PackSource, message).at(&at.0, at.1).hint(hint).into()
    };
    let beside = is_path(&need.spec.source) && matches!(by.location, Location::Git(_));
    // A signature would be worth little if it let in what nobody signed.
    if need.spec.keys.is_empty() && (beside || !need.spec.reference.as_deref().is_some_and(is_commit)) {
        need.spec.keys = parent.keys.clone();
    }
    let wanted = if beside {
        let folder = parent.path.follow(&need.spec.source).filter(|_| need.spec.reference.is_none());
        let folder = folder.ok_or_else(|| refuse(format!("`{}` leaves the pack's commit", need.spec.source)))?;
        need.spec.path = folder.join(&need.spec.path);
        (need.spec.source, need.spec.reference) = (parent.source.clone(), parent.reference.clone());
        PackRequest { declared: need, commit: fetched.pin.commit.clone(), ..by.clone() }
    } else {
        PackRequest::new(need, system, by.folder().as_deref().unwrap_or(Path::new("")))?
    };
    if wanted.location.is_on_this_machine() && !by.location.is_on_this_machine() {
        return Err(refuse(format!("a remote pack cannot read `{}` on this machine", wanted.declared.spec.source)));
    }
    Ok(PackRequest { needed_by: Some(by.name().to_owned()), ..wanted })
}

fn lost(path: &RelPath, name: &str) -> Failure {
    let problem = Diagnostic::error(Code::PackEdited, "the trusted version of this file is gone").file(path);
    problem
        .hint(Hint::command("restore it from git, or review the new version with ", &format!("trust {name}"), ""))
        .into()
}

impl Packs {
    /// The folders on this machine that packs are read from.
    pub fn followed(&self) -> impl Iterator<Item = &PathBuf> {
        self.all.iter().filter_map(|pack| pack.follows.as_ref())
    }
}

/// The delivered files as a source folder, with the servers gathered in `mcp.json`.
fn layer(folder: &RelPath, delivered: Files) -> Result<Tree> {
    let (mut tree, mut servers) = (origin::memory(), Map::new());
    for (path, file) in delivered {
        match path.below("mcp").and_then(|name| name.strip_suffix(".json")) {
            Some(name) => {
                drop(servers.insert(name.into(), serde_json::from_slice::<Value>(&file.bytes).unwrap_or_default()))
            }
            None => tree.stage(&folder.join(path), Node::File(file))?,
        }
    }
    if !servers.is_empty() {
        let file = File::text(format!("{:#}\n", json!({ "mcpServers": servers })));
        tree.stage(&folder.join("mcp.json"), Node::File(file))?;
    }
    Ok(tree)
}
