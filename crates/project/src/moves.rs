//! The two things that `init` may move, since some client could not get them exactly once otherwise.

use std::collections::HashMap;

use terret_clients::{Role, Surface};
use terret_dialects::plain_name;
use terret_insight::effect::{Change, ChangeKind, Effect};
use terret_load::imports::named_in;
use terret_model::{
    Content, Delivery, Document, Form, INSTRUCTIONS_FILE, ItemId, Kind, ProblemKind, RelPath, Result, Trigger,
};
use terret_plan::UserFiles;
use terret_source::Relation;

use crate::project::Project;

/// One item that is to leave its home.
pub struct Move {
    /// What it is once it has moved.
    item: ItemId,
    /// The files to import.
    pub paths: Vec<RelPath>,
    /// The surfaces that read those files.
    readers: Vec<String>,
}

impl Move {
    fn new(item: ItemId, paths: Vec<RelPath>, deliveries: &[&Delivery]) -> Self {
        let readers = deliveries.iter().filter(|delivery| delivery.paths.iter().any(|path| paths.contains(path)));
        Self { item, readers: readers.map(|delivery| delivery.surface.clone()).collect(), paths }
    }

    /// Whether all who had the item get it as before, through files that git tracks. `moved` is the project after it.
    pub fn is_harmless(&self, moved: &Project, effect: &Effect) -> bool {
        let is_ignored = |path: &RelPath| moved.tree.is_ignored(path).unwrap_or(true);
        let deliveries =
            moved.plan.deliveries.iter().filter(|it| it.kind == self.item.kind && it.name == self.item.name);
        let mut of_readers = deliveries.clone().filter(|delivery| self.readers.contains(&delivery.surface)).peekable();
        // A file that leads to the text must be tracked too, for a teammate whose own file would cut the text off.
        let folder = if self.item.kind == Kind::Rule { RelPath::root() } else { RelPath::of(&self.item.name).folder() };
        let readers = moved.targets.iter().filter(|surface| self.readers.contains(&surface.id));
        let ways = readers.filter(|surface| surface.instruction_slots().any(|slot| slot.local));
        let mut ways =
            ways.filter_map(|surface| surface.instruction_slots().next()).map(|slot| folder.join(&slot.path));
        // A served client is to get the instructions in any case, even if its own files have some of their lines.
        let is_served = |surface: &str| moved.targets.iter().any(|target| target.id == surface);
        let is_doubled =
            |surface: &str| deliveries.clone().any(|it| it.surface == surface && it.has(ProblemKind::Duplicate));
        let is_caused = |(surface, text): (&str, &Change)| match text.item.kind {
            Kind::Rule => is_same_rule(&text.item, &self.item),
            _ => text.item == self.item && (!is_served(surface) || is_doubled(surface)),
        };
        of_readers.peek().is_some()
            && !repeated(effect).any(is_caused)
            && !takes_file_of_unserved(moved, &folder)
            && !ways.any(|way| is_ignored(&way))
            && of_readers.all(|it| it.arrives() && !it.has(ProblemKind::Duplicate) && !it.paths.iter().any(is_ignored))
            && !effect.harms().any(|(_, harm)| self.paths.contains(&harm.path) || harm.path.name() == INSTRUCTIONS_FILE)
    }
}

/// Whether an instruction file that only a client of `share_from` calls its own is gone, as a link to moved text is.
fn takes_file_of_unserved(moved: &Project, folder: &RelPath) -> bool {
    let own = |surfaces: &[Surface]| -> Vec<RelPath> {
        let slots = surfaces.iter().flat_map(Surface::instruction_slots).filter(|slot| slot.role != Role::Borrowed);
        slots.map(|slot| folder.join(&slot.path)).collect()
    };
    let (served, before) = (own(&moved.targets), moved.tree.afresh());
    let is_gone = |path: &RelPath| before.is_file(path) == Ok(true) && moved.tree.is_file(path) != Ok(true);
    own(&moved.source.homes.unserved).iter().any(|path| !served.contains(path) && is_gone(path))
}

/// What would give a surface text that it has already, with that surface.
pub fn repeated(effect: &Effect) -> impl Iterator<Item = (&str, &Change)> {
    effect.surfaces.iter().flat_map(|surface| {
        let repeated = surface.changes.iter().filter(|change| change.kind == ChangeKind::Repeated);
        repeated.map(|change| (surface.surface.as_str(), change))
    })
}

/// A client may know a rule without its folder, or with that joined to its name.
pub fn is_same_rule(loaded: &ItemId, rule: &ItemId) -> bool {
    let names = [&rule.name, RelPath::of(&rule.name).name()].map(plain_name);
    rule.kind == Kind::Rule && names.contains(&plain_name(&loaded.name))
}

pub fn deliveries_by_item(project: &Project) -> HashMap<ItemId, Vec<&Delivery>> {
    let mut by_item = HashMap::<ItemId, Vec<&Delivery>>::new();
    for delivery in &project.plan.deliveries {
        by_item.entry(delivery.item()).or_default().push(delivery);
    }
    by_item
}

/// The instruction files that a client which reads AGENTS.md could only be given a copy of.
pub fn instructions(project: &Project) -> Result<Vec<Move>> {
    let (by_item, mut moves) = (deliveries_by_item(project), Vec::new());
    for (folder, home) in project.source.homes.instructions.iter().filter(|_| !project.tree.is_home()) {
        let deliveries = by_item.get(&home.id).map_or(&[][..], Vec::as_slice);
        let agents = folder.join(INSTRUCTIONS_FILE);
        // Where git ignores that name, teammates may have a file of their own, which a pull would overwrite unasked.
        if deliveries.iter().any(|delivery| needs_agents_file(project, delivery))
            && !project.config.only_reads(home.layer.home().unwrap_or_default())
            && !project.tree.is_ignored(&agents)?
        {
            let item = ItemId::new(Kind::Instructions, agents.as_str());
            let paths = [vec![home.path.clone()], ways_to(project, folder, &home.path)?].concat();
            moves.push(Move::new(item, paths, deliveries));
        }
    }
    Ok(moves)
}

fn needs_agents_file(project: &Project, delivery: &Delivery) -> bool {
    let surface = project.targets.iter().find(|surface| surface.id == delivery.surface);
    let mut slots = surface.into_iter().flat_map(Surface::instruction_slots);
    let is_copy = |content: &Content| matches!(content, Content::Block { text, .. } if !text.starts_with('@'));
    let mut outputs = project.plan.outputs.iter().filter(|output| delivery.paths.contains(&output.path));
    slots.any(|slot| slot.path.as_str() == INSTRUCTIONS_FILE && slot.switch.is_none())
        && (matches!(delivery.form, Form::Fallback | Form::None) || outputs.any(|output| is_copy(&output.content)))
}

/// The clients' other files in a folder that repeat `source`, import it or are links to it.
fn ways_to(project: &Project, folder: &RelPath, source: &RelPath) -> Result<Vec<RelPath>> {
    let mut ways = Vec::new();
    for slot in project.targets.iter().flat_map(Surface::instruction_slots).filter(|slot| !slot.local) {
        let path = folder.join(&slot.path);
        if path == *source || ways.contains(&path) {
            continue;
        }
        let text = project.tree.afresh().read_text(&path).ok().flatten().unwrap_or_default();
        if project.source.homes.texts.get(&path) == Some(&Relation::Follower)
            || project.tree.resolve(&path)?.as_ref() == Some(source)
            || named_in(&text, &path.folder(), true).contains(source)
        {
            ways.push(path);
        }
    }
    Ok(ways)
}

/// The always-on rules that a copy for one client would bring to another a second time.
pub fn rules(project: &Project) -> Result<Vec<Move>> {
    let (by_item, mut moves) = (deliveries_by_item(project), Vec::new());
    let agents = ItemId::new(Kind::Instructions, INSTRUCTIONS_FILE);
    // The rules will be a part of AGENTS.md, which nobody may get twice either.
    let is_doubled = |deliveries: &Vec<&Delivery>| deliveries.iter().any(|it| it.has(ProblemKind::Duplicate));
    let has_followers = project.source.homes.followers.iter().any(|output| output.item.as_ref() == Some(&agents));
    let mut ways = Vec::new();
    if has_followers || by_item.get(&agents).is_some_and(is_doubled) {
        ways = ways_to(project, &RelPath::root(), &RelPath::of(INSTRUCTIONS_FILE))?;
    }
    let imported = imported_at_root(project);
    let may_move = |rule: &&Document| may_move(project, rule) && !imported.contains(&rule.meta.path);
    for rule in project.source.shared.documents.iter().filter(may_move) {
        let deliveries = by_item.get(&rule.meta.id).map_or(&[][..], Vec::as_slice);
        let files = &project.source.homes.documents[&rule.meta.id];
        let is_new = |path: &RelPath| files.iter().all(|file| file.path != *path);
        if deliveries.iter().any(|it| it.has(ProblemKind::Duplicate) && it.paths.iter().any(is_new)) {
            let own = files.iter().filter(|file| file.relation != Relation::Namesake).map(|file| file.path.clone());
            let mut rule = Move::new(rule.meta.id.clone(), own.collect(), deliveries);
            rule.paths.extend(ways.iter().cloned());
            moves.push(rule);
        }
    }
    Ok(moves)
}

/// The files that the root's instructions name with `@`, and that must stay where those lines lead.
fn imported_at_root(project: &Project) -> Vec<RelPath> {
    let mut imported = Vec::new();
    for slot in project.targets.iter().flat_map(Surface::instruction_slots).filter(|slot| !slot.local) {
        let text = UserFiles::new(&project.tree, &project.ledger).users_text(&slot.path).unwrap_or_default();
        imported.extend(named_in(&text, &slot.path.folder(), true));
    }
    imported
}

/// A rule with keys of its own client, or one that names a file from where it lies, would lose something.
fn may_move(project: &Project, rule: &Document) -> bool {
    let mut imports = named_in(&rule.body, &rule.meta.path.folder(), true);
    imports.extend(named_in(&rule.body, &RelPath::root(), true));
    rule.kind() == Kind::Rule
        && rule.meta.layer.home().is_some_and(|client| !project.config.only_reads(client))
        && rule.trigger() == Trigger::Always
        && rule.native.is_empty()
        && !project.tree.is_home()
        && !imports.iter().any(|file| project.tree.is_file(file) == Ok(true))
}
