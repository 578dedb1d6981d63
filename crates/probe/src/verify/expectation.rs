//! Whether a surface should get an item: by the plan, or for a hand-written item by the client's data.

use terret_clients::{InstructionSlot, Keys, Listing, Slot, Target};
use terret_hook::{Hook, event};
use terret_model::text::wildcard;
use terret_model::{Delivery, Document, Kind, ProblemKind, RelPath, State, Trigger};

use super::copy::Scratch;
use super::item::Item;
use super::samples;
use super::survey::{Found, name_in};
use super::trials::Tool;
use crate::stage::ONCE_A_RUN;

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
    pub fn is_once(&self) -> bool {
        *self == Self::Once
    }

    fn hidden(reason: &str) -> Self {
        Self::Hidden(reason.to_owned())
    }
}

const FOR_THE_USER: &str = "only the user invokes it";
const NOT_SET_OFF: &str = "nothing in a run sets it off";

impl Scratch<'_> {
    pub(super) fn delivery(&self, target: &Target, item: &Item) -> Option<&Delivery> {
        self.deliveries.get(&(target.id.as_str(), item.id.clone())).copied()
    }

    pub(super) fn expects(&self, target: &Target, item: &Item) -> Expected {
        let expected = match self.delivery(target, item) {
            Some(delivery) => self.by_plan(target, item, delivery),
            None if self.planned.contains(&item.id) && self.is_served(target) => Expected::Never,
            None => self.by_data(target, item),
        };
        match (&expected, &item.unchecked) {
            (Expected::Once, Some(reason)) => Expected::hidden(reason),
            _ => expected,
        }
    }

    fn is_served(&self, target: &Target) -> bool {
        self.intent.deliveries.iter().any(|delivery| delivery.surface == target.id)
    }

    fn document(&self, item: &Item) -> Option<&Document> {
        self.intent.documents.iter().find(|document| document.meta.id == item.id)
    }

    fn by_plan(&self, target: &Target, item: &Item, delivery: &Delivery) -> Expected {
        if !delivery.arrives() {
            return if delivery.has(ProblemKind::Leak) { Expected::Open } else { Expected::Never };
        }
        if delivery.has(ProblemKind::OverCap) || delivery.has(ProblemKind::Unsupported) {
            return Expected::Open;
        }
        if delivery.state == State::Inactive && target.launch().is_none_or(|launch| launch.trusts.is_empty()) {
            return Expected::hidden("the client awaits something that a run cannot grant");
        }
        let manual = self.document(item).is_some_and(Document::is_manual);
        let in_slot = |kind, wanted: fn(&Slot) -> bool| {
            target.slots(kind).any(|slot| wanted(slot) && delivery.paths.iter().any(|path| path.is_within(&slot.path)))
        };
        let undescribed = |slot: &Slot| slot.listing != Listing::Descriptions;
        let on_demand = self.document(item).is_some_and(|document| document.trigger() == Trigger::OnDemand);
        match item.id.kind {
            Kind::Instructions => nested_note(target, item).unwrap_or(Expected::Once),
            Kind::Rule if on_demand && in_slot(Kind::Rule, |_| true) => Expected::hidden("the model has to ask for it"),
            Kind::Rule | Kind::Skill | Kind::Agent
                if [Kind::Skill, Kind::Agent].into_iter().any(|kind| in_slot(kind, undescribed)) =>
            {
                Expected::hidden("the client does not describe it to the model")
            }
            Kind::Skill if manual => Expected::hidden(FOR_THE_USER),
            Kind::Command if manual || !in_slot(Kind::Command, |slot| slot.among_skills) => {
                Expected::hidden(FOR_THE_USER)
            }
            Kind::Hook => match self.runner.hooks.get(&item.id.name) {
                Some(hook) if is_set_off(target, hook) => Expected::Once,
                _ => Expected::hidden(NOT_SET_OFF),
            },
            Kind::Permission if delivery.has(ProblemKind::Widened) => Expected::Open,
            _ => Expected::Once,
        }
    }

    fn by_data(&self, target: &Target, item: &Item) -> Expected {
        let exists = |path: &RelPath| self.found.contains_key(path) || self.settings.contains(path);
        let is_named = |text: &String| {
            let excludes = |path| samples::matches(std::slice::from_ref(text), path);
            *text == item.id.name || item.names.contains(text) || item.files.iter().any(excludes)
        };
        let holds = |files: &mut dyn Iterator<Item = &String>| {
            files
                .filter_map(|name| target.client.files.get(name))
                .any(|file| file.instead.iter().chain([&file.path]).any(|path| item.files.contains(path)))
        };
        let read = match item.id.kind {
            // A setting that names the item may well switch it off.
            _ if self.mentioned.iter().any(is_named) && item.id.kind != Kind::Permission => false,
            Kind::Mcp => {
                holds(&mut target.mcp_slots().filter(|slot| !slot.unless.iter().any(exists)).map(|slot| &slot.file))
            }
            Kind::Hook => {
                let mut places = target
                    .client
                    .hooks
                    .iter()
                    .flat_map(|it| it.path.iter().chain(&it.local_path).chain(&it.import_from));
                let own = places.any(|place| item.files.iter().any(|file| file.is_within(place)));
                return if own { Expected::hidden(NOT_SET_OFF) } else { Expected::Open };
            }
            Kind::Permission => {
                holds(&mut target.client.permissions.iter().flat_map(|it| it.file.iter().chain(&it.local_file)))
            }
            Kind::Command => {
                let own =
                    target.slots(Kind::Command).any(|slot| item.files.iter().any(|file| file.is_within(&slot.path)));
                return if own { Expected::hidden(FOR_THE_USER) } else { Expected::Open };
            }
            Kind::Agent if item.files.iter().any(|path| self.is_declared_elsewhere(target, path)) => {
                return Expected::hidden("only the client's settings can declare it, and their text is left out");
            }
            _ => item.files.iter().filter_map(|path| self.found.get_key_value(path)).any(|(path, file)| {
                match file.kind {
                    Kind::Instructions => target.instruction_slots().any(|slot| loads(slot, path, file, &exists)),
                    kind => target.slots(kind).any(|slot| self.offers(slot, path, file)),
                }
            }),
        };
        match read {
            true => nested_note(target, item).unwrap_or(Expected::Once),
            false => Expected::Open,
        }
    }

    /// A table without the keys that name it may be the half of a subagent that the settings point to.
    fn is_declared_elsewhere(&self, target: &Target, path: &RelPath) -> bool {
        let Some(file) = self.found.get(path).filter(|file| file.table.is_some()) else { return false };
        let lacks = |slot: &Slot| slot.requires.iter().any(|key| file.front.get(key).is_none());
        !file.front.0.is_empty() && target.slots(file.kind).any(|slot| path.is_within(&slot.path) && lacks(slot))
    }

    /// Whether the slot shows that file to the model.
    fn offers(&self, slot: &Slot, path: &RelPath, file: &Found) -> bool {
        let has = |keys: &Keys| !keys.is_empty() && file.front.holds(keys);
        let scoped = slot.globs.as_ref().is_some_and(|globs| file.front.get(&globs.key).is_some());
        let applies =
            file.kind != Kind::Rule || scoped || slot.always.as_ref().is_some_and(|keys| file.front.holds(keys));
        let sidecar = slot.manual_file.as_ref().map(|sidecar| file.real.folder().join(sidecar.path.as_str()));
        let manual = has(&slot.manual) || sidecar.is_some_and(|path| self.scene.project.texts.contains_key(&path));
        let placed = name_in(file.kind, slot, path).is_some_and(|name| slot.nested || !name.contains('/'));
        // A README among the subagents is none.
        let meant = file.kind != Kind::Agent || !file.front.0.is_empty() || file.text.starts_with("---");
        let on = slot.listing == Listing::Descriptions && slot.unless.is_empty();
        placed && applies && meant && on && !slot.needs_switches && !manual && !has(&slot.hide)
    }
}

fn loads(slot: &InstructionSlot, path: &RelPath, file: &Found, exists: &dyn Fn(&RelPath) -> bool) -> bool {
    let above = file.folder.ancestors().filter(|_| slot.unless_above);
    let mut rivals =
        above.chain([file.folder.clone()]).flat_map(|at| slot.unless.iter().map(move |rival| at.join(rival.as_str())));
    *path == file.folder.join(slot.path.as_str())
        && (slot.nested || file.folder.is_root())
        && slot.switch.is_none()
        && !rivals.any(|rival| exists(&rival))
}

/// Why a run that starts at the root cannot show a subfolder's instructions.
fn nested_note(target: &Target, item: &Item) -> Option<Expected> {
    let nested = || target.instruction_slots().filter(|slot| slot.nested);
    let applies =
        item.id.kind == Kind::Instructions && !item.globs.is_empty() && nested().all(|slot| slot.nested_note.is_some());
    nested().find_map(|slot| slot.nested_note.as_deref()).filter(|_| applies).map(Expected::hidden)
}

fn is_set_off(target: &Target, hook: &Hook) -> bool {
    let Some(launch) = target.launch() else { return false };
    let calls = [(Tool::Shell, true), (Tool::Read, launch.read.is_some()), (Tool::Write, launch.write.is_some())];
    let is_for = |tool: Tool| hook.tools.is_empty() || hook.tools.iter().any(|glob| wildcard(glob, tool.name()));
    match hook.event.as_str() {
        event::PRE_TOOL | event::POST_TOOL => calls.into_iter().any(|(tool, made)| made && is_for(tool)),
        other => ONCE_A_RUN.contains(&other) && hook.subjects.is_empty(),
    }
}
