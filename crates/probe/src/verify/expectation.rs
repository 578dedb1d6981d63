//! Whether a surface should get an item: by the plan, or for a hand-written item by the client's data.

use terret_clients::{Listing, Slot, Surface};
use terret_hook::touch::is_in_scope;
use terret_hook::{Hook, event};
use terret_load::documents::{FoundDocument, Verdict};
use terret_load::slot::Skip;
use terret_load::{Loaded, When};
use terret_model::text::wildcard;
use terret_model::{Delivery, Document, ItemId, Kind, ProblemKind, RelPath, State, Trigger};

use super::copy::Scratch;
use super::item::{Item, Tool};
use crate::sandbox::{ONCE_A_RUN, Scenario};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Expected {
    Once,
    /// The plan gives it to others only.
    Never,
    /// Nobody promises it.
    Open,
    /// A run would not show it, for this reason.
    Hidden(String),
}

impl Expected {
    fn hidden(reason: &str) -> Self {
        Self::Hidden(reason.to_owned())
    }
}

const IN_SETTINGS: &str = "only the client's settings can declare it, and their text is left out";
const FOR_THE_USER: &str = "only the user invokes it";
const NOT_SET_OFF: &str = "nothing in a run sets it off";

impl Scratch<'_> {
    /// The model waits only for the servers that this surface should start, and only its own subagents are approved.
    pub(super) fn scenario_for(&self, surface: &Surface) -> Scenario {
        let servers = self.items.list.iter().filter(|item| item.id.kind == Kind::Mcp);
        let tools = servers.filter(|item| self.expects(surface, item) == Expected::Once).filter_map(|item| item.marker);
        let own = self
            .scenario
            .agents
            .iter()
            .filter(|(_, path)| surface.slots(Kind::Agent).any(|slot| path.is_within(&slot.path)));
        let agents = own.filter_map(|(name, path)| Some((name.clone(), self.found.get(path)?.real.clone()))).collect();
        Scenario { tools: tools.collect(), agents, ..self.scenario.clone() }
    }

    pub(super) fn delivery(&self, surface: &Surface, item: &Item) -> Option<&Delivery> {
        let of = |id: ItemId| self.deliveries.get(&(surface.id.as_str(), id)).copied();
        // A rule that instructions import may reach a surface as that import.
        let rule = || self.document(item).filter(|document| document.kind() == Kind::Rule);
        of(item.id.clone()).or_else(|| of(ItemId::new(Kind::Instructions, rule()?.meta.path.as_str())))
    }

    pub(super) fn expects(&self, surface: &Surface, item: &Item) -> Expected {
        let expected = match self.delivery(surface, item) {
            Some(delivery) => self.by_plan(surface, item, delivery),
            None if self.planned.contains(&item.id) && self.is_served(surface) => Expected::Never,
            None => self.by_data(surface, item),
        };
        let is_own_server =
            item.id.kind == Kind::Mcp && surface.launch().is_some_and(|it| it.own_servers.contains(&item.id.name));
        match (&expected, &item.unchecked) {
            (Expected::Once, _) if is_own_server => {
                Expected::hidden("the client has a server of that name, and offers only the tools that it knows of it")
            }
            (Expected::Once, Some(reason)) => Expected::hidden(reason),
            _ => expected,
        }
    }

    /// What the client's data says that the surface loads.
    pub(super) fn loaded(&self, surface: &Surface) -> Option<&Loaded> {
        self.loaded.iter().find(|loaded| loaded.surface == *surface)
    }

    fn is_served(&self, surface: &Surface) -> bool {
        self.intent.deliveries.iter().any(|delivery| delivery.surface == surface.id)
    }

    fn document(&self, item: &Item) -> Option<&Document> {
        self.intent.documents.iter().find(|document| document.meta.id == item.id)
    }

    /// Whether the item is a text for every request of a client that is started where this run's are.
    pub(super) fn is_always_on(&self, item: &Item) -> bool {
        let is_above_start = item.id.kind == Kind::Instructions
            && self.scenario.start.folder.is_within(RelPath::of(&item.id.name).folder());
        !item.anchors.is_empty()
            && (item.globs.is_empty() || is_above_start)
            && self.document(item).is_none_or(|document| document.trigger() == Trigger::Always)
    }

    fn by_plan(&self, surface: &Surface, item: &Item, delivery: &Delivery) -> Expected {
        let falls_short = delivery.has(ProblemKind::OverCap) || delivery.has(ProblemKind::Unsupported);
        if falls_short && self.is_always_on(item) {
            return Expected::Once;
        }
        if !delivery.arrives() {
            return if delivery.has(ProblemKind::Leak) { Expected::Open } else { Expected::Never };
        }
        if falls_short {
            return Expected::Open;
        }
        if delivery.state == State::Inactive && surface.launch().is_none_or(|launch| launch.trusts.is_empty()) {
            return Expected::hidden("the client awaits something that a run cannot grant");
        }
        let manual = self.document(item).is_some_and(Document::is_manual);
        let in_slot = |kind, wanted: fn(&Slot) -> bool| {
            surface.slots(kind).any(|slot| wanted(slot) && delivery.paths.iter().any(|path| path.is_within(&slot.path)))
        };
        let undescribed = |slot: &Slot| slot.listing != Listing::Descriptions;
        let on_demand = self.document(item).is_some_and(|document| document.trigger() == Trigger::OnDemand);
        match item.id.kind {
            _ if delivery.load.needs_start => Expected::Open,
            Kind::Instructions => nested_note(surface, item).unwrap_or(Expected::Once),
            Kind::Rule if on_demand && in_slot(Kind::Rule, |_| true) => Expected::hidden("the model has to ask for it"),
            Kind::Rule | Kind::Skill | Kind::Agent
                if [Kind::Skill, Kind::Agent].into_iter().any(|kind| in_slot(kind, undescribed)) =>
            {
                Expected::hidden("the client does not describe it to the model")
            }
            Kind::Agent if self.loaded(surface).is_some_and(|it| may_be_declared_elsewhere(it, &delivery.paths)) => {
                Expected::hidden(IN_SETTINGS)
            }
            Kind::Rule | Kind::Skill if manual => Expected::hidden(FOR_THE_USER),
            Kind::Command if manual || !in_slot(Kind::Command, |slot| slot.among_skills) => {
                Expected::hidden(FOR_THE_USER)
            }
            Kind::Hook => match self.runner.hooks.get(&item.id.name) {
                Some(hook) if is_set_off(surface, hook) => Expected::Once,
                _ => Expected::hidden(NOT_SET_OFF),
            },
            Kind::Permission if delivery.has(ProblemKind::Widened) => Expected::Open,
            _ => Expected::Once,
        }
    }

    fn by_data(&self, surface: &Surface, item: &Item) -> Expected {
        let Some(loaded) = self.loaded(surface) else { return Expected::Open };
        // A setting that names the item may well switch it off.
        let is_named = self.mentioned.iter().any(|text| {
            *text == item.id.name
                || item.names.contains(text)
                || item.files.iter().any(|path| is_in_scope(std::slice::from_ref(text), path.as_str()))
        });
        if is_named && item.id.kind != Kind::Permission { Expected::Open } else { by_model(loaded, item) }
    }
}

fn by_model(loaded: &Loaded, item: &Item) -> Expected {
    let (surface, files) = (&loaded.surface, &item.files);
    let mut documents = loaded.documents.iter().filter(|found| files.contains(&found.path));
    let is_promised = match item.id.kind {
        Kind::Instructions => loaded
            .texts
            .iter()
            .any(|text| text.item.kind == Kind::Instructions && files.contains(&text.path) && !text.needs_start),
        Kind::Mcp => loaded.servers.iter().any(|server| server.name == item.id.name && files.contains(&server.path)),
        Kind::Permission => loaded.restrictions.iter().any(|found| files.contains(&found.path)),
        Kind::Hook if loaded.hooks.iter().any(|hook| !hook.is_borrowed && files.contains(&hook.path)) => {
            return Expected::hidden(NOT_SET_OFF);
        }
        Kind::Command if documents.next().is_some() => return Expected::hidden(FOR_THE_USER),
        Kind::Agent if may_be_declared_elsewhere(loaded, files) => return Expected::hidden(IN_SETTINGS),
        _ => documents.any(|found| is_meant_for_the_model(surface, found)),
    };
    if is_promised { nested_note(surface, item).unwrap_or(Expected::Once) } else { Expected::Open }
}

/// A table without the keys that name it may be the half of a subagent that the settings point to.
fn may_be_declared_elsewhere<'a>(loaded: &Loaded, files: impl IntoIterator<Item = &'a RelPath>) -> bool {
    files.into_iter().flat_map(|file| loaded.documents.iter().filter(move |found| found.path == *file)).any(|found| {
        let (slot, front) = (found.slot(&loaded.surface), &found.page.front);
        slot.syntax.format().is_some()
            && !front.0.is_empty()
            && slot.requires.iter().any(|key| front.get(key).is_none())
    })
}

/// A file that the client skips for a fault in it is still meant to arrive, and so is reported as missing.
fn is_meant_for_the_model(surface: &Surface, found: &FoundDocument) -> bool {
    let slot = found.slot(surface);
    let is_shown = match found.item.kind {
        Kind::Rule => matches!(found.when, When::Always | When::Globs(_)),
        // A README among the subagents is none.
        Kind::Agent if found.page.front.0.is_empty() => found.verdict == Verdict::Skipped(Skip::Unreadable),
        _ => matches!(found.when, When::OnDemand | When::Globs(_)),
    };
    let is_withheld = matches!(found.verdict, Verdict::Skipped(Skip::Hidden | Skip::Scoped));
    // The copy may lack the setting that names the file.
    is_shown && !is_withheld && slot.listing == Listing::Descriptions && !slot.needs_switches
}

/// Why a run that starts at the root cannot show a subfolder's instructions.
fn nested_note(surface: &Surface, item: &Item) -> Option<Expected> {
    let nested = || surface.instruction_slots().filter(|slot| slot.nested);
    let applies =
        item.id.kind == Kind::Instructions && !item.globs.is_empty() && nested().all(|slot| slot.nested_note.is_some());
    nested().find_map(|slot| slot.nested_note.as_deref()).filter(|_| applies).map(Expected::hidden)
}

fn is_set_off(surface: &Surface, hook: &Hook) -> bool {
    let Some(launch) = surface.launch() else { return false };
    let calls = [(Tool::Shell, true), (Tool::Read, launch.read.is_some()), (Tool::Write, launch.write.is_some())];
    let is_for = |tool: Tool| hook.tools.is_empty() || hook.tools.iter().any(|glob| wildcard(glob, tool.name()));
    match hook.event.as_str() {
        event::PRE_TOOL | event::POST_TOOL => calls.into_iter().any(|(tool, made)| made && is_for(tool)),
        other => ONCE_A_RUN.contains(&other) && hook.subjects.is_empty(),
    }
}
