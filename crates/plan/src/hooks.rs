//! The hooks of the source.

use serde_json::{Map, Value};
use terret_clients::{Hooks, Reply, Surface};
use terret_dialects::tools::canonical;
use terret_hook::entry::{self, Entry};
use terret_hook::shell::quote;
use terret_hook::{Hook, ListedHook, Request, direct, event, rule};
use terret_model::{Audience, Delivery, Form, Layer, Output, Problem, ProblemKind, RelPath, Result, SOURCE_DIR};
use terret_source::HookItem;

use crate::hook_entries::{dialect_for, has_lists, list_key};
use crate::obstacle::{Arrival, EXCEPT, Obstacle};
use crate::pass::Pass;

impl<'a> Pass<'a> {
    pub fn hooks(&mut self) -> Result<()> {
        if self.config.standalone {
            self.standalone_modules()?;
        }
        for item in &self.items.hooks {
            if self.needs_manifest(&item.meta) {
                let folder = RelPath::of(item.meta.path.folder().below(SOURCE_DIR).unwrap_or_default());
                self.gathered.manifest.hooks.push(ListedHook {
                    name: item.meta.id.name.clone(),
                    folder,
                    hook: item.hook.clone(),
                });
            }
            let (mut deliveries, mut reached) = (Vec::new(), Vec::new());
            for target in self.lacking(&item.meta) {
                let mut delivery = Delivery::new(&item.meta.id, &target.id, Form::None);
                let arrived = match item.hook.command {
                    Some(_) => self.portable_hook(item, target, &mut delivery)?,
                    None => self.native_hook(item, target, &mut delivery)?,
                };
                reached.extend(arrived.is_ok().then_some(target));
                arrived
                    .unwrap_or_else(|obstacle| obstacle.report(&mut delivery, ProblemKind::Unsupported, Some(EXCEPT)));
                deliveries.push(delivery);
            }
            if let Some(listed) = self.listed_for(&item.meta, &reached) {
                let Audience { only: clients, except } = item.meta.audience.clone();
                listed.hooks.insert(item.meta.id.name.clone(), Hook { clients, except, ..item.hook.clone() });
            }
            self.add_other_readers(item, &mut deliveries);
            self.plan.deliveries.append(&mut deliveries);
        }
        Ok(())
    }

    fn portable_hook(&mut self, item: &HookItem, target: &'a Surface, delivery: &mut Delivery) -> Result<Arrival> {
        let hook = &item.hook;
        let dialect = match dialect_for(target, &hook.event) {
            Ok(dialect) => dialect,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        if self.config.standalone {
            return self.standalone_hook(item, target, dialect, delivery);
        }
        let first = self.first_edition(target);
        if first.client.id != target.client.id && !item.meta.audience.includes(&first.id) {
            return Ok(Err(Obstacle::lacks(format!(
                "it shares its hooks with {}, which this one is not for",
                first.id
            ))));
        }
        let native = hook.native(&target.client.id);
        let own_entry = has_lists(dialect) && (dialect.portable || native.is_some());
        let entry = Entry {
            request: Request {
                event: hook.event.clone(),
                name: own_entry.then(|| item.meta.id.name.clone()),
                ..Request::default()
            },
            filter: [&hook.tools[..], &hook.subjects].concat(),
            seconds: hook.seconds(),
            on_error: hook.on_error,
            direct: dialect.portable.then(|| direct_command(item, dialect, &self.folder_of(item), self.is_users(item))),
            native: native.filter(|_| own_entry).cloned().unwrap_or_default(),
            fallback: None,
        };
        let file = match self.add_entry(
            target,
            dialect,
            entry,
            own_entry.then_some(&item.meta.id),
            item.meta.is_personal(),
        )? {
            Ok(file) => file,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        let unknown: Vec<&String> = hook.tools.iter().filter(|tool| !has_tool(dialect, tool)).collect();
        if let Some(tool) = unknown.first().filter(|_| unknown.len() == hook.tools.len()) {
            return Ok(Err(Obstacle::lacks(format!("no tool that hooks see answers to `{tool}`"))));
        }
        self.through_hooks(delivery, Form::Native, target, dialect, &file);
        delivery.reason = "its entry calls the runner, which translates the payload and the answer";
        if dialect.events.get(&hook.event).is_some_and(|event| event.interactive_only) {
            delivery.note(format!("`{}` does not fire in a headless run", hook.event));
        }
        unknown.into_iter().for_each(|tool| delivery.note(format!("no tool that hooks see answers to `{tool}`")));
        if native.is_some() && !own_entry {
            delivery.report(
                Problem::new(ProblemKind::Lost, "its hooks have no entries that could take `x-ID` keys")
                    .hint("remove them"),
            );
        }
        report_answers(item, dialect, target, delivery);
        Ok(Ok(()))
    }

    /// A hook with no command is its `x-ID` keys.
    fn native_hook(&mut self, item: &HookItem, target: &'a Surface, delivery: &mut Delivery) -> Result<Arrival> {
        let hook = &item.hook;
        let dialect = target.client.hooks.as_ref().filter(|dialect| dialect.runs_on(&target.id) && has_lists(dialect));
        let keys: Option<&Map<String, Value>> = hook.native(&target.client.id);
        let Some((dialect, keys)) = dialect.zip(keys) else {
            return Ok(Err(Obstacle::lacks("it has no `command`, only other clients' native forms")));
        };
        let (file, _) = self.hooks_file(target, dialect, &hook.event, item.meta.is_personal())?;
        let element = entry::native_element(dialect, hook, keys);
        let output = Output::element(file.path.clone(), file.format, list_key(dialect, &hook.event), element);
        if !self.put(file.data, output.carrying(&item.meta))? {
            return Ok(Err(self.unwritable(&file.path)));
        }
        self.through_hooks(delivery, Form::Native, target, dialect, &file);
        delivery.reason = "its `x-ID` keys are passed on as they are";
        Ok(Ok(()))
    }

    /// Finds the surfaces that run an entry which was written for another, where the runner cannot keep it from them.
    fn add_other_readers(&self, item: &HookItem, deliveries: &mut Vec<Delivery>) {
        let written: Vec<Delivery> =
            deliveries.iter().filter(|delivery| delivery.form != Form::None).cloned().collect();
        for target in self.targets {
            let Some(dialect) = target.client.hooks.as_ref().filter(|dialect| dialect.runs_on(&target.id)) else {
                continue;
            };
            let wanted = item.meta.audience.includes(&target.id);
            let hosts = dialect.guest.iter().flat_map(|guest| &guest.of);
            let hosts: Vec<&String> = hosts.filter(|_| item.hook.command.is_none()).collect();
            // A plugin tells the runner its surface; a list's entry cannot.
            let sibling = |from: &Delivery| from.client == target.client.id && !wanted && has_lists(dialect);
            let Some(from) = written.iter().find(|from| hosts.contains(&&from.client) || sibling(from)) else {
                continue;
            };
            let own = deliveries.iter().position(|delivery| delivery.surface == target.id);
            let mut delivery =
                own.map(|at| deliveries.remove(at)).filter(|own| own.form != Form::None).unwrap_or_else(|| Delivery {
                    reason: "it runs the entries of that file too",
                    ..Delivery::new(&item.meta.id, &target.id, Form::Shared)
                });
            let path = from.paths.first().cloned().unwrap_or_default();
            let file = self.input.tree.shown(&path);
            if !wanted {
                let message = format!("it is not for this client, which runs the entries of `{file}` all the same");
                delivery.report(Problem::new(ProblemKind::Leak, message));
            } else if delivery.form == Form::Native {
                let message = format!("it runs twice, since this client also runs the entries of `{file}`");
                delivery.report(
                    Problem::new(ProblemKind::Duplicate, message)
                        .hint("give it a `command`, or remove this client's `x-ID`"),
                );
            }
            delivery.paths.push(path);
            deliveries.push(delivery);
        }
    }

    /// Whether the hook's files lie in the user's source.
    fn is_users(&self, item: &HookItem) -> bool {
        self.input.tree.is_home() || matches!(item.meta.layer, Layer::Bound(_))
    }

    /// Shell text for the hook's folder, as seen from the project's root.
    pub fn folder_of(&self, item: &HookItem) -> String {
        let folder = if item.meta.is_home() { RelPath::root() } else { item.meta.path.folder() };
        match folder.below(SOURCE_DIR).filter(|_| self.is_users(item)) {
            Some(below) => format!("\"${{XDG_CONFIG_HOME:-$HOME/.config}}\"/terret/{}", quote(below)),
            None => format!("\"$(pwd)\"/{}", quote(folder.as_str())),
        }
    }
}

/// Shell text that runs the script as the runner would. A user's hook never falls back to a file of the project.
pub(crate) fn direct_command(item: &HookItem, dialect: &Hooks, folder: &str, user: bool) -> String {
    let is_own = |word: &str| (user && !item.meta.is_home()) || item.own_files.iter().any(|own| own == word);
    item.hook.command.as_ref().map(|command| direct::command(dialect, command, folder, &is_own)).unwrap_or_default()
}

/// False only for a common tool that the client is not known to have.
pub(crate) fn has_tool(dialect: &Hooks, tool: &str) -> bool {
    dialect.portable || !rule::TOOLS.contains(&canonical(tool)) || dialect.tools.contains_key(canonical(tool))
}

/// Reports the hook's answers that this surface does not obey.
pub fn report_answers(item: &HookItem, dialect: &Hooks, target: &Surface, delivery: &mut Delivery) {
    let event = item.hook.event.as_str();
    let obeys = |reply| dialect.events.get(event).is_some_and(|known| known.obeyed_on(reply, &target.id));
    let considered =
        item.answers.iter().chain(event::usual_answers(event).iter().filter(|_| item.hook.answers.is_none()));
    for &reply in considered.filter(|reply| !obeys(**reply)) {
        let (kind, what) = match reply {
            Reply::Deny if obeys(Reply::Context) && !event::is_gate(event) => (None, "becomes context"),
            Reply::Ask if obeys(Reply::Deny) => (Some(ProblemKind::Lost), "becomes a refusal"),
            Reply::Deny | Reply::Ask => (Some(ProblemKind::Widened), "is ignored"),
            _ => (Some(ProblemKind::Lost), "is ignored"),
        };
        let message = format!("the answer `{}` to `{event}` {what}", reply.as_str());
        match kind.filter(|_| item.answers.contains(&reply)) {
            Some(kind) => delivery.report(
                Problem::new(kind, message).hint("list in `answers` only those that the hook needs, or use `except`"),
            ),
            None => delivery.note(message),
        }
    }
}
