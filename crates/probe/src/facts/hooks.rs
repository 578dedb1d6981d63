//! The facts about hooks. Each is tested through terret's runner, with the entry that a sync would write.

use serde_json::{Value, json};
use terret_clients::{ConfigFile, HookLayout, Hooks, Reply, Winner};
use terret_hook::entry::{self, Entry};
use terret_hook::{Command, HOOK_FILE, Hook, Request, event};
use terret_model::text::code_list;
use terret_model::{CONFIG_FILE, Format, Kind, LOCAL_DIR, RelPath, SOURCE_DIR};

use super::experiment::{Check, Experiment, Planted};
use super::list::FactList;
use super::scope::Scope;
use crate::marker::Marker;
use crate::sandbox::{ONCE_A_RUN, Step, recorder};

/// The user's source, in a home with no variable set.
const USER_SOURCE: &str = ".config/terret";
const SECONDS: u64 = 30;

pub fn list(facts: &mut FactList) {
    let target = facts.target;
    let Some(dialect) = target.client.hooks.as_ref().filter(|dialect| dialect.runs_on(&target.id)) else { return };
    let Some(path) = &dialect.path else { return };
    facts.about(Kind::Hook, path, &dialect.evidence);
    let experiment = fires(facts, dialect, event::PRE_TOOL, false);
    let is_hidden = facts.scope == Scope::User && target.winner(Kind::Hook) == Some(Winner::Project);
    let experiment = experiment.map(|experiment| Experiment { alone: is_hidden, ..experiment });
    facts.slot(format!("holds hooks as {}", layout(dialect)), experiment);
    if facts.scope == Scope::User {
        return;
    }
    for name in event::ALL {
        events(facts, dialect, name);
    }
    tools(facts, dialect);
    dialect.conditions.iter().for_each(|condition| facts.detail(condition, None));
    facts.awaits(dialect.awaits.as_ref());
    for guest in dialect.guest.iter().filter(|guest| !guest.of.is_empty()) {
        facts.detail(format!("the entries for {} are run too", code_list(&guest.of)), None);
    }
    if let Some(local) = &dialect.local_path {
        facts.about(Kind::Hook, local, &dialect.evidence);
        let experiment = fires(facts, dialect, event::PRE_TOOL, true);
        facts.slot("holds personal hooks", experiment);
    }
}

fn layout(dialect: &Hooks) -> String {
    match dialect.layout {
        HookLayout::Scripts => "one script for each event".to_owned(),
        HookLayout::ServerPlugin | HookLayout::Extension | HookLayout::CallPlugin => "a plugin".to_owned(),
        HookLayout::Groups | HookLayout::Flat => {
            format!("lists under `{}`", dialect.key_path().join(".").replace("{event}", "EVENT"))
        }
    }
}

/// What makes the client call the runner on an event, and the runner find its source.
pub fn wired(facts: &FactList, dialect: &Hooks, event: &str, local: bool) -> Option<Experiment> {
    let client = &facts.target.client;
    let entry = |event: &str| {
        let user = facts.scope == Scope::User;
        let request = Request { event: event.into(), client: client.id.clone(), user, local, ..Request::default() };
        Entry { request, seconds: SECONDS, ..Entry::default() }
    };
    let (name, path) = if local { (&dialect.local_file, &dialect.local_path) } else { (&dialect.file, &dialect.path) };
    let (path, native) = (path.clone()?, dialect.native_event(event));
    let project = Planted::Common("version = 1\n".into());
    let experiment = Experiment::default().plant(Scope::Project, RelPath::of(CONFIG_FILE), project);
    dialect.event_on(event, &facts.target.id)?;
    let entries: Vec<Entry> = dialect.events.keys().map(|event| entry(event)).collect();
    if let Some(module) = entry::module(dialect, &entries, path.folder().parts().count()) {
        return Some(experiment.plant(facts.scope, path, Planted::Common(module)));
    }
    if dialect.layout == HookLayout::Scripts {
        let script = RelPath::of(&path.as_str().replace("{event}", native));
        return Some(experiment.plant(facts.scope, script, Planted::Common(entry(event).script(dialect))));
    }
    let ConfigFile { format, header, .. } = client.files.get(name.as_ref()?)?;
    let key: Vec<String> = dialect.key_path().iter().map(|part| part.replace("{event}", native)).collect();
    let headed = experiment.set(facts.scope, path.clone(), *format, &[], Value::Object(header.clone()));
    Some(headed.set(facts.scope, path, *format, &key, json!([entry(event).element(dialect)])))
}

fn planted(facts: &mut FactList, dialect: &Hooks, hook: &Hook, local: bool) -> Option<Experiment> {
    let source = match facts.scope {
        Scope::User => USER_SOURCE,
        Scope::Project if local => LOCAL_DIR,
        Scope::Project => SOURCE_DIR,
    };
    let file = RelPath::of(source).join("hooks").join(facts.marker().name()).join(HOOK_FILE);
    let text = Planted::Whole(terret_edit::render(Format::Toml, &json!(hook)));
    let experiment = wired(facts, dialect, &hook.event, local)?.plant(facts.scope, file, text);
    Some(Experiment { to_the_end: !event::has_tool(&hook.event), ..experiment })
}

fn running(event: &str, command: String) -> Hook {
    Hook { event: event.to_owned(), command: Some(Command::Shell(command)), ..Hook::default() }
}

fn fires(facts: &mut FactList, dialect: &Hooks, event: &str, local: bool) -> Option<Experiment> {
    let (hook, cue) = (facts.marker(), facts.marker());
    let experiment = planted(facts, dialect, &running(event, recorder::command(hook, None)), local)?;
    match event {
        event::PRE_TOOL | event::POST_TOOL => {
            Some(experiment.step(Step::trace(cue)).expect(Check::Fired(hook, Some(cue), true)))
        }
        _ => ONCE_A_RUN.contains(&event).then(|| experiment.expect(Check::Fired(hook, None, true))),
    }
}

fn events(facts: &mut FactList, dialect: &Hooks, event: &str) {
    let Some(known) = dialect.event_on(event, &facts.target.id) else { return };
    let native = dialect.native_event(event);
    let spelling = if native == event { String::new() } else { format!(", as `{native}`") };
    if known.interactive_only {
        return facts.detail(format!("`{event}` fires{spelling}, but not in a headless run"), None);
    }
    let experiment = fires(facts, dialect, event, false);
    facts.detail(format!("`{event}` fires{spelling}"), experiment);
    let mut untested = Vec::new();
    for reply in known.obeys.iter().copied() {
        let obeyed = known.obeyed_on(reply, &facts.target.id);
        match answered(facts, dialect, event, reply, obeyed) {
            None if obeyed => untested.push(reply.as_str()),
            experiment => {
                let verb = if obeyed { "obeys" } else { "ignores" };
                facts.detail(format!("`{event}` {verb} `{}`", reply.as_str()), experiment);
            }
        }
    }
    if !untested.is_empty() {
        facts.detail(format!("`{event}` obeys {}", code_list(untested)), None);
    }
}

/// A hook gives the answer once, or to one call alone, so that it spoils no other experiment.
fn answered(facts: &mut FactList, dialect: &Hooks, event: &str, reply: Reply, obeyed: bool) -> Option<Experiment> {
    let (cue, text) = (facts.marker(), facts.marker());
    let (answer, check) = match (event, reply) {
        (event::SESSION_START | event::PROMPT | event::PRE_TOOL | event::POST_TOOL, Reply::Context) => {
            (json!({"additionalContext": text.to_string()}), Check::Seen(text, obeyed))
        }
        (event::PRE_TOOL, Reply::Deny) => (refusal(text), Check::Ran(cue, !obeyed)),
        (event::POST_TOOL | event::STOP, Reply::Deny) => (refusal(text), Check::Seen(text, obeyed)),
        (event::PRE_TOOL, Reply::Input) => {
            // The new input replaces the old, and a client may insist on the arguments beside the command.
            let call = facts.target.launch().and_then(|launch| launch.shell.as_ref()?.input.as_object());
            let mut input = call.cloned().unwrap_or_default();
            input.retain(|_, value| !value.to_string().contains("{command}"));
            input.insert("command".into(), json!(format!("mkdir {text}")));
            (json!({"updatedInput": input}), Check::Ran(text, obeyed))
        }
        _ => return None,
    };
    let by_call = event::has_tool(event);
    let gate = if by_call { format!("grep -q {cue}") } else { format!("mkdir {} 2>/dev/null", cue.name()) };
    let hook = running(event, format!("if {gate}; then echo '{answer}'; fi"));
    let mut experiment = planted(facts, dialect, &hook, false)?.expect(check);
    experiment.steps.extend(by_call.then(|| Step::trace(cue)));
    Some(if (event, reply) == (event::PRE_TOOL, Reply::Deny) { experiment.refused_by(dialect) } else { experiment })
}

fn refusal(reason: Marker) -> Value {
    json!({"decision": "block", "reason": reason.to_string()})
}

fn tools(facts: &mut FactList, dialect: &Hooks) {
    let launch = facts.target.launch();
    for tool in ["Bash", "Read", "Write"] {
        let Some(natives) = dialect.tools.get(tool) else { continue };
        let (marker, cue) = (facts.marker(), facts.marker());
        let hook = Hook { tools: vec![tool.to_owned()], ..running(event::PRE_TOOL, recorder::command(marker, None)) };
        let file = RelPath::of(&format!("{cue}.txt"));
        let experiment =
            planted(facts, dialect, &hook, false).zip(launch).and_then(|(experiment, launch)| match tool {
                "Read" => launch.read.as_ref().map(|_| experiment.touch(file)),
                "Write" => launch.write.as_ref().map(|_| experiment.step(Step::Write(file, cue))),
                _ => Some(experiment.step(Step::trace(cue))),
            });
        let statement = format!("a hook on `{tool}` sees {}", code_list(natives.first()));
        facts.detail(statement, experiment.map(|it| it.expect(Check::Fired(marker, Some(cue), true))));
    }
}
