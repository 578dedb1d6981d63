//! The copies that `init` holds back with `[items]`, since they would harm a client that has the item already.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fmt::Write;

use serde_json::Value;
use terret_clients::Role;
use terret_dialects::plain_name;
use terret_insight::effect::{Change, ChangeKind, Effect};
use terret_load::skill_list::Budget;
use terret_load::slot::DOCUMENT_KINDS;
use terret_model::text::some_of;
use terret_model::{
    CONFIG_FILE, Code, Delivery, Diagnostic, Form, ItemId, Kind, ProblemKind, RelPath, SKILL_FILE, Trigger,
};

use crate::moves::{deliveries_by_item, is_same_rule, repeated};
use crate::project::Project;

/// Up to this many items are named in a note.
pub(crate) const NAMED: usize = 5;

/// For each item, the surfaces that get no copy, and why.
#[derive(Default)]
pub struct Withheld(BTreeMap<ItemId, (BTreeSet<String>, String)>);

/// A staged project, by what is looked up here.
struct Copies<'a> {
    project: &'a Project,
    by_item: HashMap<ItemId, Vec<&'a Delivery>>,
    written: HashSet<&'a RelPath>,
}

impl Withheld {
    /// Adds what would undo the harms of a plan. False if nothing more can be done about them.
    pub fn extend(&mut self, project: &Project, effect: &Effect) -> bool {
        let written = project.plan.outputs.iter().filter(|output| !output.follows).map(|output| &output.path);
        let copies = Copies { project, by_item: deliveries_by_item(project), written: written.collect() };
        let before = self.size();
        for (delivery, reason) in copies.doubled_texts(effect) {
            self.add(&copies, delivery, &reason);
        }
        // Such a bot would be sent to the review text by a line in AGENTS.md.
        for delivery in copies.of_homes().filter(|it| it.kind == Kind::Review && it.form == Form::Fallback) {
            let reason = "it would take a line in AGENTS.md, which every client reads".to_owned();
            self.0.entry(delivery.item()).or_insert((BTreeSet::new(), reason)).0.insert(delivery.surface.clone());
        }
        let by_client = repeated(effect).filter_map(|(surface, text)| Some((surface.split('.').next()?, text)));
        for (client, text) in by_client.filter(|(client, _)| project.config.only_reads(client)) {
            let is_cause = |it: &&Delivery| is_same_rule(&text.item, &it.item());
            let is_copy = |it: &&Delivery| it.paths.contains(&text.path) && copies.written.contains(&text.path);
            for delivery in copies.of_homes().filter(is_cause).filter(is_copy).filter(|it| !copies.has_own_file(it)) {
                let held = (BTreeSet::new(), format!("{client} would get the text twice"));
                self.0.entry(delivery.item()).or_insert(held).0.insert(delivery.surface.clone());
            }
        }
        let (mut crowded, mut bystanders) = (BTreeSet::new(), BTreeSet::new());
        for (surface, harm) in effect.harms() {
            if project.targets.iter().all(|target| target.id != surface.surface) {
                // What crowds its list is all that is new in it.
                let is_cause = |it: &&Change| match harm.kind {
                    ChangeKind::Unlisted => it.kind == ChangeKind::Gained && it.item.kind == Kind::Skill,
                    _ => *it == harm,
                };
                let causes = surface.changes.iter().filter(is_cause).filter_map(|it| copies.delivery_of(it, None));
                bystanders.extend(causes.map(|delivery| (delivery.item(), &surface.surface)));
            } else if harm.kind == ChangeKind::Unlisted {
                crowded.insert(&surface.surface);
            } else if let Some(delivery) = copies.delivery_of(harm, Some(&surface.surface)) {
                self.add(&copies, delivery, &format!("a copy would change what {} gets", surface.surface));
            }
        }
        for surface in crowded {
            for delivery in copies.beyond_list(surface) {
                self.add(&copies, delivery, &format!("copies would crowd out of the list of {surface} what it has"));
            }
        }
        for (item, surface) in bystanders {
            self.spare(&copies, item, surface);
        }
        self.size() > before
    }

    fn size(&self) -> usize {
        self.0.values().map(|(surfaces, _)| surfaces.len()).sum()
    }

    /// Keeps the item's copies from the harmed surface: first by a layout that spares it, then by writing none there.
    fn add(&mut self, copies: &Copies<'_>, harmed: &Delivery, reason: &str) {
        let item = harmed.item();
        let is_copy = |path: &&RelPath| copies.written.contains(*path);
        let is_held = |it: &Delivery| self.0.get(&item).is_some_and(|(surfaces, _)| surfaces.contains(&it.surface));
        let is_excepted = is_held(harmed);
        // To be without the item, it must not find a copy behind the one that it loads either.
        let is_found =
            |path: &&RelPath| harmed.paths.contains(path) || (is_excepted && copies.is_in_slot_of(harmed, path));
        let paths: Vec<&RelPath> =
            copies.by_item[&item].iter().flat_map(|it| &it.paths).filter(is_copy).filter(is_found).collect();
        let needs_copy =
            |it: &&&Delivery| !copies.has_own_file(it) && it.paths.iter().any(|path| paths.contains(&path));
        let mut surfaces = vec![harmed.surface.clone()];
        if is_excepted || copies.has_own_file(harmed) {
            let mut users: Vec<&Delivery> = copies.by_item[&item].iter().filter(needs_copy).copied().collect();
            // One that is held back already only comes across the copy.
            users.retain(|user| !is_held(user));
            // One that has another place will get its copy there.
            let is_stuck = |user: &&Delivery| !copies.has_other_place(user, &paths, is_excepted.then_some(harmed));
            if users.iter().any(is_stuck) {
                users.retain(is_stuck);
            }
            if users.is_empty() {
                // Then the copy is for those that have the user's file and skip it.
                let has_only_copies = |it: &&&Delivery| it.paths.iter().all(|path| paths.contains(&path));
                users.extend(copies.by_item[&item].iter().filter(|it| it.arrives()).filter(has_only_copies));
            }
            surfaces = users.iter().map(|user| user.surface.clone()).collect();
        }
        if !surfaces.is_empty() {
            self.0.entry(item).or_insert_with(|| (BTreeSet::new(), reason.to_owned())).0.extend(surfaces);
        }
    }

    /// The same for a surface that is not served, and reads the copies of others.
    fn spare(&mut self, copies: &Copies<'_>, item: ItemId, id: &str) {
        let surface = copies.project.registry.targets(&[id]).unwrap_or_default();
        let slots = || surface.iter().flat_map(|it| DOCUMENT_KINDS.iter().flat_map(|kind| it.slots(*kind)));
        let is_found = |path: &RelPath| copies.written.contains(path) && slots().any(|slot| path.is_within(&slot.path));
        let users = copies.by_item[&item].iter().filter(|it| !copies.has_own_file(it) && it.paths.iter().any(is_found));
        let users: Vec<String> = users.map(|user| user.surface.clone()).collect();
        if !users.is_empty() {
            let reason = format!("a copy would change what {id} gets");
            let (surfaces, _) = self.0.entry(item).or_insert((BTreeSet::new(), reason));
            if !surfaces.insert(id.to_owned()) {
                surfaces.extend(users);
            }
        }
    }

    /// By reason and audience, the items.
    fn grouped(&self, project: &Project) -> BTreeMap<(&str, Vec<String>), Vec<&ItemId>> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (item, (surfaces, reason)) in &self.0 {
            let mut ids = Vec::new();
            for client in project.targets.chunk_by(|a, b| a.client.id == b.client.id) {
                let named: Vec<String> =
                    client.iter().map(|it| it.id.clone()).filter(|id| surfaces.contains(id)).collect();
                ids.extend(if named.len() == client.len() { vec![client[0].client.id.clone()] } else { named });
            }
            ids.extend(surfaces.iter().filter(|id| project.targets.iter().all(|it| it.id != **id)).cloned());
            groups.entry((reason.as_str(), ids)).or_default().push(item);
        }
        groups
    }

    /// The end of a `terret.toml` that has no `[items]` yet.
    pub fn tables(&self, project: &Project) -> String {
        let mut text = String::new();
        for (at, ((reason, ids), items)) in self.grouped(project).into_iter().enumerate() {
            let header = if at == 0 { "[items]\n" } else { "" };
            let _ = writeln!(text, "\n{header}# Held back, since {reason}.");
            let ids: Vec<String> = ids.iter().map(|id| format!("\"{id}\"")).collect();
            for item in items {
                let _ = writeln!(text, "{} = {{ except = [{}] }}", Value::from(item.to_string()), ids.join(", "));
            }
        }
        text
    }

    pub fn notes(&self, project: &Project) -> Vec<Diagnostic> {
        let note = |((reason, ids), items): ((&str, Vec<String>), Vec<&ItemId>)| {
            let message = format!("{}: no copy of {}, since {reason}", ids.join(", "), some_of(items, NAMED));
            let note = Diagnostic::note(Code::NotShared, message).file(CONFIG_FILE);
            note.hint("to share one all the same, delete its line under `[items]`")
        };
        self.lacking(project).grouped(project).into_iter().map(note).collect()
    }

    /// Without the surfaces that get an item's home through an `@` import.
    fn lacking(&self, project: &Project) -> Self {
        let imports = project.plan.deliveries.iter().filter(|it| it.kind == Kind::Instructions && it.arrives());
        let imports: HashSet<(&str, &str)> = imports.map(|it| (it.name.as_str(), it.surface.as_str())).collect();
        let mut lacking = self.0.clone();
        lacking.retain(|item, (surfaces, _)| {
            if let Some(home) = project.source.homes.paths.get(item).filter(|_| item.kind == Kind::Rule) {
                surfaces.retain(|surface| !imports.contains(&(home.as_str(), surface.as_str())));
            }
            !surfaces.is_empty()
        });
        Self(lacking)
    }
}

impl<'a> Copies<'a> {
    fn has_own_file(&self, delivery: &Delivery) -> bool {
        let (homes, item) = (&self.project.source.homes, delivery.item());
        let files = homes.documents.get(&item).into_iter().flatten().map(|file| &file.path);
        // A copy may have taken the place of the user's file, which the delivery then does not name.
        files
            .chain(homes.paths.get(&item))
            .any(|path| delivery.paths.contains(path) || self.is_in_slot_of(delivery, path))
    }

    fn is_in_slot_of(&self, delivery: &Delivery, path: &RelPath) -> bool {
        let surface = self.project.targets.iter().find(|surface| surface.id == delivery.surface);
        surface.into_iter().flat_map(|surface| surface.slots(delivery.kind)).any(|slot| path.is_within(&slot.path))
    }

    /// A place in which the `spared` surface looks too does not count.
    fn has_other_place(&self, delivery: &Delivery, paths: &[&RelPath], spared: Option<&Delivery>) -> bool {
        let surface = self.project.targets.iter().find(|surface| surface.id == delivery.surface);
        let kind = if paths.iter().any(|path| path.name() == SKILL_FILE) { Kind::Skill } else { delivery.kind };
        let slots = surface.into_iter().flat_map(|surface| surface.slots(kind));
        let mut slots = slots.filter(|slot| spared.is_none_or(|spared| !self.is_in_slot_of(spared, &slot.path)));
        slots.any(|slot| {
            let is_open = slot.role == Role::Own && !self.project.plan.closed_slots.contains(&slot.path);
            is_open && paths.iter().all(|path| !path.is_within(&slot.path))
        })
    }

    fn of_homes(&self) -> impl Iterator<Item = &'a Delivery> {
        let homes = &self.project.source.homes.paths;
        self.project.plan.deliveries.iter().filter(|delivery| homes.contains_key(&delivery.item()))
    }

    /// Whether a surface would list an item twice, by a copy that only another surface of its own client needs.
    fn is_listed_again_for_its_client(&self, delivery: &Delivery) -> bool {
        let is_copy = |path: &RelPath| self.written.contains(path) && delivery.paths.contains(path);
        let mut readers = self.by_item[&delivery.item()].iter().filter(|other| other.paths.iter().any(is_copy));
        delivery.load.always.len() > 1 && readers.all(|other| other.client == delivery.client)
    }

    /// What a surface has in every request, and would get again, whole or in part.
    fn doubled_texts(&self, effect: &Effect) -> Vec<(&'a Delivery, String)> {
        let documents = self.project.source.shared.documents.iter();
        let always = documents.filter(|it| it.kind() == Kind::Rule && it.trigger() == Trigger::Always);
        let always: HashSet<&ItemId> = always.map(|rule| &rule.meta.id).collect();
        let is_doubled = |it: &&Delivery| {
            let is_always = it.kind == Kind::Instructions || always.contains(&it.item());
            it.has(ProblemKind::Duplicate) && (is_always || self.is_listed_again_for_its_client(it))
        };
        let doubled = self.of_homes().filter(is_doubled).filter(|delivery| self.has_own_file(delivery));
        let doubled = doubled.map(|it| (it, format!("{} would get the text twice in every request", it.client)));
        let rules = repeated(effect).filter(|(_, loaded)| loaded.item.kind == Kind::Rule);
        let repeated = rules.filter_map(|(surface, loaded)| {
            // Instructions reach some surfaces as a rule.
            let is_cause = |it: &&Delivery| match it.kind {
                Kind::Instructions => it.paths.contains(&loaded.path) && it.form == Form::Fallback,
                _ => always.contains(&it.item()) && is_same_rule(&loaded.item, &it.item()) && !self.has_own_file(it),
            };
            let delivery = self.of_homes().filter(|it| it.surface == surface).find(is_cause)?;
            Some((delivery, format!("{} would get some lines twice in every request", delivery.client)))
        });
        doubled.chain(repeated).collect()
    }

    /// The delivery of the home that a harm is about, to that surface or to any.
    fn delivery_of(&self, harm: &Change, surface: Option<&str>) -> Option<&'a Delivery> {
        let files = &self.project.source.homes.documents;
        let has_file = |it: &&Delivery| files.get(&it.item()).into_iter().flatten().any(|file| file.path == harm.path);
        let has_name = |it: &&Delivery| {
            plain_name(&it.name) == plain_name(&harm.item.name) && it.kind.is_document() == harm.item.kind.is_document()
        };
        let deliveries = || self.of_homes().filter(|delivery| surface.is_none_or(|id| delivery.surface == id));
        deliveries().find(has_file).or_else(|| deliveries().find(has_name))
    }

    /// The longest of the entries that are new in a surface's list of skills, until the rest fit.
    fn beyond_list(&self, surface: &str) -> Vec<&'a Delivery> {
        let target = self.project.targets.iter().find(|target| target.id == surface);
        let Some(budget) = target.and_then(Budget::of) else { return Vec::new() };
        let size = |it: &Delivery| budget.size_of(it).unwrap_or_default();
        let all = self.project.plan.deliveries.iter().filter(|delivery| delivery.surface == surface);
        let mut total: usize = all.map(size).sum();
        let is_copied = |it: &&Delivery| size(it) > 0 && it.paths.iter().any(|path| self.written.contains(path));
        let mut copied: Vec<&Delivery> = self.of_homes().filter(|it| it.surface == surface).filter(is_copied).collect();
        copied.sort_by_key(|delivery| (self.has_own_file(delivery), std::cmp::Reverse(size(delivery))));
        let mut beyond = Vec::new();
        for delivery in copied {
            if total > budget.utmost() || beyond.is_empty() {
                total -= if self.has_own_file(delivery) { 0 } else { size(delivery) };
                beyond.push(delivery);
            }
        }
        beyond
    }
}
