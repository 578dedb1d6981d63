//! What every surface gets: by the plan in a terret project, and by the files as they lie in any other.

use std::collections::{BTreeMap, HashSet};

use terret_clients::{Registry, Role, Surface};
use terret_dialects::prose;
use terret_load::documents::Verdict;
use terret_load::slot::Skip;
use terret_load::{Loaded, LoadedText, Reader, When, scan};
use terret_model::{
    BlockStyle, Content, Delivery, Diagnostic, Form, Hint, INSTRUCTIONS_FILE, ItemId, Kind, Output, Problem,
    ProblemKind, RelPath,
};
use terret_tree::Tree;

use crate::repeats::repeats;

#[derive(Debug, Default)]
pub struct LoadedItems {
    pub deliveries: Vec<Delivery>,
    pub texts: Vec<LoadedText>,
    /// Files that could not be read, and so are left out.
    pub faults: Vec<Diagnostic>,
}

impl LoadedItems {
    /// For a project that has no source.
    pub fn found(tree: &Tree, registry: &Registry, surfaces: &[Surface]) -> Self {
        let (reader, mut all) = (Reader::new(tree), Self::default());
        for mut loaded in scan(&reader, registry, surfaces) {
            // A file that is loaded through a link is one item with its target.
            for text in loaded.texts.iter_mut().filter(|text| text.item.kind == Kind::Instructions) {
                text.item.name = reader.real(&RelPath::of(&text.item.name)).to_string();
            }
            all.deliveries.extend(Found::deliveries(tree, &loaded));
            all.texts.extend(loaded.texts);
        }
        all.deliveries.sort_by(|a, b| (a.kind, &a.name, &a.surface).cmp(&(b.kind, &b.name, &b.surface)));
        Self { faults: reader.take_faults(), ..all }
    }

    /// For a terret project. `tree` is as a sync leaves it, and adds the files that are the user's own.
    pub fn planned(
        tree: &Tree,
        registry: &Registry,
        surfaces: &[Surface],
        deliveries: Vec<Delivery>,
        outputs: &[Output],
    ) -> Self {
        let reader = Reader::new(tree);
        let mut texts: Vec<LoadedText> = deliveries.iter().flat_map(planned_texts).collect();
        let carried: HashSet<_> =
            deliveries.iter().flat_map(|it| it.paths.iter().map(|path| (&it.surface, path))).collect();
        let whole = outputs.iter().filter(|output| matches!(output.content, Content::File(_) | Content::Link(_)));
        let generated: HashSet<RelPath> = whole.map(|output| reader.real(&output.path)).collect();
        let planned: HashSet<_> =
            texts.iter().filter(|text| text.item.kind == Kind::Instructions).map(arrival).collect();
        for text in scan(&reader, registry, surfaces).into_iter().flat_map(|loaded| loaded.texts) {
            if text.item.kind == Kind::Instructions {
                texts.extend(users_own_instructions(&reader, text).filter(|own| !planned.contains(&arrival(own))));
            } else if !carried.contains(&(&text.surface, &text.path)) && !generated.contains(&reader.real(&text.path)) {
                texts.push(text);
            }
        }
        Self { deliveries, texts, faults: reader.take_faults() }
    }

    /// Every item, sorted.
    pub fn items(&self) -> Vec<ItemId> {
        let mut items: Vec<ItemId> = self.deliveries.iter().map(Delivery::item).collect();
        items.extend(self.texts.iter().map(|text| text.item.clone()));
        items.sort();
        items.dedup();
        items
    }
}

/// The deliveries of one surface, made from what it loads.
struct Found<'a> {
    surface: &'a Surface,
    deliveries: BTreeMap<ItemId, Delivery>,
}

impl Found<'_> {
    fn deliveries(tree: &Tree, loaded: &Loaded) -> Vec<Delivery> {
        let surface = &loaded.surface;
        let mut found = Found { surface, deliveries: BTreeMap::new() };
        for text in &loaded.texts {
            found.through(&text.item, &text.path);
        }
        let arrived: HashSet<&ItemId> = loaded.texts.iter().map(|text| &text.item).collect();
        for document in &loaded.documents {
            let slot = document.slot(surface);
            match &document.verdict {
                Verdict::Loaded => found.in_slot(&document.item, &document.path, slot.role, slot.awaits.as_ref()),
                Verdict::Skipped(why) if *why != Skip::Unreadable && !arrived.contains(&document.item) => {
                    let delivery = found.through(&document.item, &document.path);
                    delivery.form = Form::None;
                    let problem = Problem::new(ProblemKind::Unsupported, "the client skips the file");
                    delivery.report(problem.hint(Hint::command("", "doctor", " says why")));
                }
                _ => {}
            }
        }
        for server in loaded.servers.iter().filter(|server| !server.is_off && !server.is_shadowed) {
            let slot = server.slot(surface);
            let awaits = slot.awaits.as_ref().or_else(|| surface.client.files.get(&slot.file)?.awaits.as_ref());
            found.in_slot(&ItemId::new(Kind::Mcp, &server.name), &server.path, slot.role, awaits);
        }
        let own: HashSet<&String> =
            loaded.hooks.iter().filter(|hook| !hook.is_borrowed).map(|hook| &hook.name).collect();
        for hook in &loaded.hooks {
            let role = if own.contains(&hook.name) { Role::Own } else { Role::Borrowed };
            found.in_slot(&ItemId::new(Kind::Hook, &hook.name), &hook.path, role, None);
        }
        for repeat in repeats(&loaded.texts) {
            let problem = Problem::new(ProblemKind::Duplicate, format!("it repeats `{}`", tree.shown(&repeat.of.path)));
            let delivery = found.through(&repeat.text.item, &repeat.text.path);
            delivery.report(problem.hint(Hint::command("", "doctor", " says how to keep one copy")));
        }
        found.deliveries.into_values().collect()
    }

    fn through(&mut self, item: &ItemId, path: &RelPath) -> &mut Delivery {
        let delivery = self.deliveries.entry(item.clone()).or_insert_with(|| Delivery {
            reason: "the file lies where this client looks",
            ..Delivery::new(item, &self.surface.id, Form::Native)
        });
        if !delivery.paths.contains(path) {
            delivery.paths.push(path.clone());
        }
        delivery
    }

    fn in_slot(&mut self, item: &ItemId, path: &RelPath, role: Role, awaits: Option<&String>) {
        let condition = awaits.and_then(|name| self.surface.client.conditions.get_key_value(name));
        let delivery = self.through(item, path);
        delivery.form = if role == Role::Borrowed { Form::Shared } else { Form::Native };
        if let Some((name, condition)) = condition {
            delivery.wait_for(name, &condition.cure);
        }
    }
}

/// The text without terret's block, unless nothing is left or it is an AGENTS.md, of which the plan speaks.
fn users_own_instructions(reader: &Reader<'_>, mut loaded: LoadedText) -> Option<LoadedText> {
    let real = reader.real(&RelPath::of(&loaded.item.name));
    let text = if loaded.when == When::Always { &mut loaded.always } else { &mut loaded.on_demand };
    if let Ok(own) = terret_edit::block::remove(&real, BlockStyle::Markdown, text) {
        *text = own.into();
    }
    let is_source = real == reader.real(&real.folder().join(INSTRUCTIONS_FILE));
    (!is_source && !text.trim().is_empty()).then_some(loaded)
}

/// One text for each copy that the delivery makes the surface load.
fn planned_texts(delivery: &Delivery) -> Vec<LoadedText> {
    let load = &delivery.load;
    let when = match (load.always.is_empty(), load.on_demand.is_empty()) {
        _ if delivery.kind != Kind::Instructions && !load.globs.is_empty() => When::Globs(load.globs.clone()),
        (false, true) => When::Always,
        (false, false) if load.globs.is_empty() => When::OnDemand,
        _ if delivery.kind == Kind::Instructions => When::Below(RelPath::of(&delivery.name).folder()),
        _ => When::Manual,
    };
    let copies = (0..load.always.len().max(load.on_demand.len())).map(|at| LoadedText {
        item: delivery.item(),
        surface: delivery.surface.clone(),
        path: delivery.paths.get(at).or(delivery.paths.first()).cloned().unwrap_or_default(),
        when: when.clone(),
        always: load.always.get(at).cloned().unwrap_or_default(),
        on_demand: load.on_demand.get(at).cloned().unwrap_or_default(),
        needs_start: load.needs_start,
    });
    copies.collect()
}

/// Who gets which text through which file.
fn arrival(text: &LoadedText) -> (String, RelPath, String) {
    (text.surface.clone(), text.path.clone(), prose::key(&text.always) + &prose::key(&text.on_demand))
}
