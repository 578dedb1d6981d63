//! The entries and records by which the runner adds a glob rule or a folder's instructions when a file is touched.

use std::collections::{BTreeSet, HashMap};

use terret_clients::{Hooks, Reply, Surface};
use terret_hook::entry::Entry;
use terret_hook::touch::{Record, ScopedText, TOUCH, TOUCH_FOLDER};
use terret_hook::{Hook, Request, event};
use terret_model::{
    Content, Delivery, File, Form, Format, ItemId, Kind, LOCAL_DIR, Output, ProblemKind, RelPath, Result, SOURCE_DIR,
};
use terret_source::RuleFallback;

use crate::hook_entries::{dialect_for, has_lists, list_key};
use crate::obstacle::{Arrival, Obstacle};
use crate::pass::{Pass, SettingsFile};
use crate::plan::{OnTouch, Plan};

/// The client's `[hooks]`, if this surface takes context after a call.
fn dialect(target: &Surface) -> Arrival<&Hooks> {
    let dialect = dialect_for(target, event::POST_TOOL)?;
    match dialect.events[event::POST_TOOL].obeyed_on(Reply::Context, &target.id) {
        true => Ok(dialect),
        false => Err(Obstacle::lacks(format!("a hook's `context` on `{}` is ignored", event::POST_TOOL))),
    }
}

impl<'a> Pass<'a> {
    /// Gives those deliveries of `documents` that the runner adds to, each with its index there.
    pub fn on_touch(&mut self, documents: &Plan) -> Result<Vec<(usize, Delivery)>> {
        let scoped = documents.deliveries.iter().enumerate().filter(|(_, it)| it.kind <= Kind::Rule);
        let indexes: HashMap<_, _> = scoped.map(|(at, it)| ((it.item(), it.surface.as_str()), at)).collect();
        let wanted: BTreeSet<_> = documents.on_touch.iter().map(|it| (it.item.clone(), it.surface.as_str())).collect();
        let (mut changed, mut in_packages) = (Vec::new(), BTreeSet::new());
        for touch in &documents.on_touch {
            let key = |surface: &'a Surface| (touch.item.clone(), surface.id.as_str());
            let Some(target) = self.targets.iter().find(|target| target.id == touch.surface) else { continue };
            let Some(&index) = indexes.get(&key(target)).filter(|_| !self.is_disabled(&touch.item)) else { continue };
            // One entry serves all surfaces of a client, and one of them may load the text itself.
            let mut siblings = self.targets.iter().filter(|it| it.client.id == target.client.id && dialect(it).is_ok());
            let is_doubled = siblings.any(|it| indexes.contains_key(&key(it)) && !wanted.contains(&key(it)));
            let mut delivery = documents.deliveries[index].clone();
            let arrived = match is_doubled {
                true => Err(Obstacle::lacks("it shares its hooks with a surface that loads the text itself")),
                false => self.add_on_touch(touch, target, &mut delivery)?,
            };
            match arrived {
                Ok(()) if !touch.is_personal => in_packages.extend(events(touch).map(|it| (&target.client.id, it))),
                Err(obstacle) if delivery.form == Form::None && delivery.problems.is_empty() => {
                    obstacle.report(&mut delivery, ProblemKind::Unsupported, Some("choose another `rule_fallback`"))
                }
                _ => {}
            }
            changed.push((index, delivery));
        }
        self.write_records();
        for (client, event) in in_packages {
            for file in self.add_in_packages(client, event, &documents.packages)? {
                let is_its =
                    |it: &Delivery| self.targets.iter().any(|to| to.id == it.surface && to.client.id == *client);
                for (_, delivery) in changed.iter_mut().filter(|(_, it)| is_its(it)) {
                    delivery.note(format!("`{file}` switches hooks off, so none adds this where that file applies"));
                }
            }
        }
        Ok(changed)
    }

    fn add_on_touch(&mut self, touch: &OnTouch, target: &'a Surface, delivery: &mut Delivery) -> Result<Arrival> {
        let dialect = match dialect(target) {
            _ if self.config.standalone => return Ok(Err(Obstacle::lacks("the runner is part of terret"))),
            // Nothing could hide from such a client that terret is missing.
            Ok(dialect) if dialect.no_shell && self.config.rule_fallback != RuleFallback::Hook => {
                return Ok(Err(Obstacle::lacks("its hooks fail without terret")));
            }
            Ok(dialect) => dialect,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let scoped = &touch.scoped;
        // At the root such a client lacks nothing, so only the packages get the entry.
        if dialect.root_only && (scoped.off_branch || scoped.above_start) {
            add_client(self.gathered.records.entry(touch.item.clone()).or_default(), scoped, &target.client.id);
            describe_in_packages(delivery, scoped, dialect);
            return Ok(Ok(()));
        }
        let file = match self.add_touch_entry(target, dialect, event::POST_TOOL, touch.is_personal)? {
            Ok(file) => file,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        // It tells the runner where the client was started, and when the conversation was compacted.
        if target.instruction_slots().any(|slot| slot.needs_start) && dialect_for(target, event::SESSION_START).is_ok()
        {
            self.add_touch_entry(target, dialect, event::SESSION_START, touch.is_personal)?.ok();
        }
        add_client(self.gathered.records.entry(touch.item.clone()).or_default(), scoped, &target.client.id);
        if scoped.off_branch {
            describe_in_packages(delivery, scoped, dialect);
            return Ok(Ok(()));
        }
        if delivery.form == Form::None {
            delivery.problems.clear();
            delivery.reason = "it has no glob rules, so a hook adds the text when a matching file is first touched";
            delivery.load.on_demand = vec![scoped.text.as_str().into()];
            self.through_hooks(delivery, Form::Fallback, target, dialect, &file);
            delivery.note("the built-in hook runs only where terret is on PATH");
        } else {
            describe(delivery, touch, target, dialect, &file);
        }
        let below = scoped.folder.iter().map(|folder| format!("{folder}/**"));
        (delivery.load.globs, delivery.load.needs_start) = (scoped.globs.iter().cloned().chain(below).collect(), false);
        Ok(Ok(()))
    }

    fn add_touch_entry(
        &mut self,
        target: &'a Surface,
        dialect: &Hooks,
        event: &str,
        personal: bool,
    ) -> Result<Arrival<SettingsFile<'a>>> {
        self.add_entry(target, dialect, touch_entry(dialect, event), None, personal)
    }

    /// A personal record is written where it differs from the team's, if only by being empty.
    fn write_records(&mut self) {
        let (own, teams) = (&self.gathered.records, self.earlier.map(|earlier| &earlier.gathered.records));
        let folder = RelPath::of(if teams.is_some() { LOCAL_DIR } else { SOURCE_DIR }).join(TOUCH_FOLDER);
        let items: BTreeSet<&ItemId> = own.keys().chain(teams.into_iter().flat_map(|teams| teams.keys())).collect();
        for item in items.into_iter().filter(|item| teams.is_none_or(|teams| teams.get(*item) != own.get(*item))) {
            let record = serde_json::json!(Record::new(own.get(item).cloned().unwrap_or_default()));
            let content = Content::File(File::text(terret_edit::render(Format::Json, &record)));
            let output = Output::new(folder.join(Record::file_name(item)), content);
            self.plan.outputs.push(Output { item: Some(item.clone()), ..output });
        }
    }

    /// A client that reads hooks only where it is started gets the entry in each package. Gives the files there that
    /// switch hooks off.
    fn add_in_packages(&mut self, client: &str, event: &str, packages: &[RelPath]) -> Result<Vec<RelPath>> {
        let mut off = Vec::new();
        let Some(target) = self.targets.iter().find(|target| target.client.id == client) else { return Ok(off) };
        let Some(dialect) = target.client.hooks.as_ref().filter(|it| it.root_only && has_lists(it)) else {
            return Ok(off);
        };
        let mut entry = touch_entry(dialect, event);
        entry.request.client = client.to_owned();
        entry.request.package = self.input.tree.package().map(|folder| folder.to_string());
        let (element, (file, _)) = (entry.element(dialect), self.hooks_file(target, dialect, event, false)?);
        for package in packages {
            let (path, key) = (package.join(&file.path), list_key(dialect, event));
            let is_off = |switch: &String| {
                let text = self.input.tree.read_text(&path).ok().flatten().filter(|text| text.contains(switch));
                text.is_some_and(|text| {
                    terret_edit::Document::open(&path, file.format, &text).is_ok_and(|it| it.value()[switch] == true)
                })
            };
            off.extend(dialect.off_switch.as_ref().is_some_and(is_off).then(|| path.clone()));
            self.put(file.data, Output::element(path, file.format, key, element.clone()))?;
        }
        Ok(off)
    }
}

fn touch_entry(dialect: &Hooks, event: &str) -> Entry {
    let name = has_lists(dialect).then(|| TOUCH.to_owned());
    let request = Request { event: event.to_owned(), name, ..Request::default() };
    let native = if event == event::POST_TOOL { dialect.uncut.clone() } else { Default::default() };
    Entry { request, seconds: Hook::default().seconds(), native, ..Entry::default() }
}

/// The events on which a client that is started in a package needs the runner for this text.
fn events(touch: &OnTouch) -> impl Iterator<Item = &'static str> {
    let ScopedText { off_branch, above_start, .. } = touch.scoped;
    // The start tells the runner which packages are others.
    let due = [
        (event::POST_TOOL, touch.item.kind == Kind::Rule || off_branch),
        (event::SESSION_START, off_branch || above_start),
    ];
    due.into_iter().filter_map(|(event, is_due)| is_due.then_some(event))
}

/// Says how the hook makes up for what the client lacks when it is started in a package.
fn describe_in_packages(delivery: &mut Delivery, scoped: &ScopedText, dialect: &Hooks) {
    if scoped.off_branch {
        delivery.load.stays_on_branch = false;
        delivery.notes.retain(|note| note != STAYS_ON_BRANCH);
    }
    let start = if dialect.root_only { "a package that has instructions of its own" } else { "another package" };
    delivery.note(format!("started in {start}, it gets this file from a hook, where terret is on PATH"));
    let length = delivery.load.always.iter().chain(&delivery.load.on_demand).map(|text| text.chars().count()).max();
    if let Some(limit) = dialect.context_limit.filter(|limit| length > Some(*limit)) {
        let limit = terret_model::text::thousands(limit);
        delivery
            .note(format!("of a hook's text over {limit} characters, the model gets the start and a path to the rest"));
    }
}

/// Says how the hook adds to a delivery that arrives without it too.
fn describe(delivery: &mut Delivery, touch: &OnTouch, target: &Surface, dialect: &Hooks, file: &SettingsFile<'_>) {
    delivery.paths.push(file.path.clone());
    let otherwise = if touch.scoped.unless_started {
        delivery.reason = "it loads this file only when started there, so a hook adds it when a file is first touched";
        "a skill lists the folders with instructions"
    } else {
        delivery.reason = "it has no glob rules, so a hook adds this skill when a matching file is first touched";
        "the model has to pick the skill"
    };
    let awaits = dialect.awaits.as_ref().or(file.data.and_then(|data| data.awaits.as_ref()));
    let until = awaits.and_then(|name| target.client.conditions.get(name));
    let until = until.map(|condition| format!("until you {}, and ", condition.cure)).unwrap_or_default();
    delivery.notes.retain(|note| note != NEEDS_START);
    delivery.note(format!("{until}where terret is not on PATH, {otherwise}"));
}

pub(crate) const NEEDS_START: &str =
    "it loads this file only when it is started in or below that folder; otherwise the model has to look it up";

pub(crate) const STAYS_ON_BRANCH: &str =
    "started in another package, it does not load this file; start it at the root to work across packages";

/// Clients that get the same text share one element of the record.
fn add_client(record: &mut Vec<ScopedText>, scoped: &ScopedText, client: &String) {
    if record.iter().any(|known| known.clients.contains(client)) {
        return;
    }
    let is_same = |known: &&mut ScopedText| {
        (&known.file, &known.text, known.off_branch, known.above_start)
            == (&scoped.file, &scoped.text, scoped.off_branch, scoped.above_start)
    };
    match record.iter_mut().find(is_same) {
        Some(known) => known.clients.push(client.clone()),
        None => record.push(ScopedText { clients: vec![client.clone()], ..scoped.clone() }),
    }
}
