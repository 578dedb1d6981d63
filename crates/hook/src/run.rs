//! The runner: one call of a native entry, from payload to response.

use std::io::Read;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;
use terret_clients::{Client, Hooks, Permissions};
use terret_model::RelPath;
use terret_model::limits::HOOK_PAYLOAD_BYTES;
use terret_tree::System;
use terret_tree::git::Repository;

use crate::answer::{Answer, join};
use crate::call::Call;
use crate::dialects::{self, Dialects};
use crate::guards::{self, Context};
use crate::hook::GUARDS;
use crate::process::Finished;
use crate::project::{Places, Project};
use crate::reply::{Response, respond};
use crate::request::{Request, Surroundings};
use crate::rule::Decision;
use crate::script::{Outcome, Script, Setting, failure};
use crate::settings::{Guards, Permission};
use crate::subfolder::{self, SUBFOLDER_GUARDS};
use crate::touch::TOUCH;
use crate::{entry, event, native, unattended};

/// Fails only if the request itself is wrong. Any other fault is an answer, as `on_error` says.
pub fn run(request: &Request, input: impl Read, around: &Surroundings) -> Result<Response, String> {
    let started = Instant::now();
    let payload = read_payload(input);
    let owner = request.client.split('.').next().unwrap_or_default();
    let built_in = dialects::built_in(owner);
    let given_root = built_in.as_ref().and_then(|dialect| (around.variable)(dialect.root_variable.as_deref()?));
    let start =
        given_root.filter(|root| !root.is_empty()).map_or_else(|| around.cwd.clone(), |root| around.cwd.join(root));
    if let (Some(SUBFOLDER_GUARDS), Some(dialect), Ok(payload)) = (request.name.as_deref(), &built_in, &payload) {
        // A client that borrows this entry finds the project's own.
        let guest = Dialects::default().guest(owner, Some(payload), &|name| (around.variable)(name).is_some());
        let answer = guest.is_none().then(|| subfolder::answer(owner, dialect, &start, payload, around));
        return Ok(respond(dialect, owner, event::PRE_TOOL, &answer.unwrap_or_default(), None));
    }
    let places = match (&request.plugin, request.user) {
        (Some(folder), _) => {
            // A client may start a plugin's hook in the plugin's folder.
            let given = payload.as_ref().ok().and_then(|payload| payload["cwd"].as_str());
            Some(Places::user(around.cwd.join(folder), &start.join(given.unwrap_or_default())))
        }
        (None, true) => around.user_source.clone().map(|source| Places::user(source, &start)),
        (None, false) => Places::project(&start, request.package.as_deref()),
    };
    let Some(places) = places else {
        return Ok(Response { stderr: "terret: no `.terret/` here, so no hook ran".into(), ..Response::default() });
    };

    let dialects = Dialects::new(&places);
    let guest = dialects.guest(owner, payload.as_ref().ok(), &|name| (around.variable)(name).is_some());
    let client = guest.as_deref().unwrap_or(owner);
    let dialect =
        built_in.filter(|_| client == owner && !dialects.corrects(client)).map_or_else(|| dialects.get(client), Ok)?;
    let event = event::known(&request.event).or_else(|| dialect.portable_event(&request.event));
    let event = event.ok_or_else(|| format!("no event is called `{}`", request.event))?;
    let name = request.name.as_deref();
    let run = Run {
        request,
        event,
        client,
        is_guest: guest.is_some(),
        dialect: &dialect,
        dialects: &dialects,
        places: &places,
        around,
    };
    let mut project = Project::load(&places, around.user_source.as_deref(), client, event, name);
    project.scripts.retain(|_, script| run.is_due(script));
    let personal_guards = project.permissions.iter().any(|(_, personal)| *personal) && run.serves(GUARDS, true);
    project.permissions.retain(|(_, personal)| if *personal { personal_guards } else { !request.local });
    if project.permissions.iter().any(|(permission, _)| permission.decision == Decision::Ask) {
        let own = if places.user {
            run.at_home().and_then(|own| own.permissions.clone())
        } else {
            dialect.permissions.clone()
        };
        let is_native =
            |(permission, personal): &mut (Permission, bool)| asks_natively(own.as_ref(), permission, *personal);
        project.native_asks = project.permissions.extract_if(.., is_native).map(|(permission, _)| permission).collect();
        if own.is_some_and(|own| own.portable) {
            // Such a client lets a hook ask, and puts the question once.
            let about_files = project.native_asks.drain(..).filter(Permission::asks_about_files);
            project.permissions.extend(about_files.map(|permission| (permission, false)));
        }
    }
    if project.guards != Guards::default() && !run.serves(GUARDS, project.personal_guards) {
        project.guards = Guards::default();
    }
    Ok(run.answer(&project, payload, started))
}

/// Whether the client's own rules put the question, so that a guard steps in only where those miss a call.
fn asks_natively(own: Option<&Permissions>, permission: &Permission, personal: bool) -> bool {
    let holds = |own: &Permissions| !own.partial && native::spell(own, permission, personal).is_some();
    permission.decision == Decision::Ask && own.is_some_and(holds)
}

fn read_payload(input: impl Read) -> Result<Value, String> {
    let mut bytes = Vec::new();
    input.take(HOOK_PAYLOAD_BYTES + 1).read_to_end(&mut bytes).map_err(|error| format!("got no payload ({error})"))?;
    if bytes.len() as u64 > HOOK_PAYLOAD_BYTES {
        return Err(format!("got a payload of more than {} MiB", HOOK_PAYLOAD_BYTES >> 20));
    }
    match serde_json::from_str(&without_lone_surrogates(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}')))
    {
        Ok(payload @ Value::Object(_)) => Ok(payload),
        Ok(_) => Err("got a payload that is not a JSON object".into()),
        Err(error) => Err(format!("got a payload that is not JSON ({error})")),
    }
}

/// JavaScript writes half a surrogate pair where it has cut a text, and a parser that refused it would skip the hooks.
fn without_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut clean, mut rest) = (String::with_capacity(json.len()), json);
    while let Some(at) = rest.find('\\') {
        let (before, escape) = rest.split_at(at);
        let (length, lone) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, false),
            (Some(0xD800..=0xDFFF), _) => (6, true),
            _ => (if escape.starts_with("\\\\") { 2 } else { 1 }, false),
        };
        clean.push_str(before);
        clean.push_str(if lone { "\u{fffd}" } else { &escape[..length] });
        rest = &escape[length..];
    }
    clean + rest
}

struct Run<'a> {
    request: &'a Request,
    event: &'a str,
    /// The client that is running the entry.
    client: &'a str,
    /// The entry was written for another client.
    is_guest: bool,
    dialect: &'a Hooks,
    dialects: &'a Dialects,
    places: &'a Places,
    around: &'a Surroundings<'a>,
}

impl Run<'_> {
    fn is_due(&self, script: &Script) -> bool {
        let has_own_entry = self.request.name.is_none()
            && script.hook.native(self.client).is_some()
            && self.has_entry(Some(&script.name), script.personal);
        let surface = Some(&self.request.client).filter(|id| id.contains('.') && !self.is_guest);
        script.hook.command.is_some()
            && surface.map_or_else(|| script.hook.is_for(self.client), |id| script.hook.audience().includes(id))
            && !has_own_entry
            && self.serves(&script.name, script.personal)
    }

    /// Whether this entry is the one through which the client gets that hook. The files are the evidence, not the
    /// source: where the other entry is not really there, the hook runs here.
    fn serves(&self, name: &str, personal: bool) -> bool {
        let written = |local| self.has_entry(None, local) || self.has_entry(Some(name), local);
        match (self.request.local, personal) {
            _ if self.request.plugin.is_some() => true,
            (true, false) => false,
            (false, true) if self.is_guest => false,
            _ if self.is_guest => !(written(false) || personal && written(true)),
            (false, true) => !written(true),
            _ => true,
        }
    }

    /// The entry for that alone does, where there is one: the client may cut what another adds.
    fn adds_on_touch(&self) -> bool {
        self.request.name.as_deref().map_or_else(|| !self.has_entry(Some(TOUCH), false), |name| name == TOUCH)
    }

    fn has_entry(&self, name: Option<&str>, local: bool) -> bool {
        let request = Request {
            event: self.event.into(),
            name: name.map(str::to_owned),
            client: self.client.into(),
            user: self.places.user,
            local,
            plugin: None,
            package: self.request.package.clone(),
        };
        let text = self.entry_file(local).and_then(|file| std::fs::read_to_string(file).ok());
        text.is_some_and(|text| entry::is_in(self.dialect, &request, &text))
    }

    fn entry_file(&self, local: bool) -> Option<PathBuf> {
        let pick = |dialect: &Hooks| if local { dialect.local_path.clone() } else { dialect.path.clone() };
        let named = |path: &str| path.replace("{event}", self.dialect.native_event(self.event));
        if !self.places.user {
            return Some(self.places.root.join(named(pick(self.dialect)?.as_str())));
        }
        let client = self.at_home()?;
        self.in_home(&client, &RelPath::of(&named(pick(client.hooks.as_ref()?)?.as_str())))
    }

    /// Where a file of the user scope really lies, as a variable may move the client's folder.
    fn in_home(&self, client: &Client, path: &RelPath) -> Option<PathBuf> {
        let moved = client.user.moves_here().find_map(|it| {
            let folder = (self.around.variable)(&it.variable).filter(|folder| !folder.is_empty())?;
            Some(PathBuf::from(folder).join(it.to.join(path.below(&it.from)?).as_str()))
        });
        moved.or_else(|| Some(self.around.home.as_ref()?.join(path.as_str())))
    }

    fn user_settings(&self) -> Option<Value> {
        let client = self.at_home()?;
        self.user_file(&client, &client.settings.as_ref()?.file)
    }

    /// Whether the user has told the client if this repository may import files from outside the start folder.
    fn has_answered_on_imports(&self) -> Option<bool> {
        let (client, root, system) = (self.at_home()?, &self.places.root, System::default());
        let answers = client.user.import_answers.as_ref()?;
        // A worktree shares the answer of its repository.
        let top = Repository::find(&system, root).map_or_else(|| root.clone(), |it| it.main_top(&system));
        let folder = top.to_string_lossy().replace('\\', "/");
        let key: Vec<String> = answers.key.iter().map(|part| part.replace("{path}", &folder)).collect();
        let file = self.user_file(&client, &answers.file)?;
        terret_edit::get(&file, &key).map(|table| answers.any.iter().any(|key| table[key] == true))
    }

    fn user_file(&self, client: &Client, name: &str) -> Option<Value> {
        let file = client.files.get(name)?;
        file.instead.iter().chain([&file.path]).find_map(|path| {
            terret_edit::parse(path, file.format, &std::fs::read_to_string(self.in_home(client, path)?).ok()?).ok()
        })
    }

    /// The client as the user scope sees it. This parses its whole file, so it is only asked for when needed.
    fn at_home(&self) -> Option<Arc<Client>> {
        self.dialects.at_home(self.client)
    }

    fn answer(&self, project: &Project, payload: Result<Value, String>, started: Instant) -> Response {
        let servers = || project.servers(self.places);
        let call = payload.map(|native| Call::read(self.dialect, self.event, native, &self.around.cwd, &servers));
        let mut answer = Answer::default();
        let Self { places, client, dialect, around, .. } = *self;
        let context = Context { project, places, client, dialect, around, user_settings: &|| self.user_settings() };
        if self.request.name.as_deref().is_none_or(|name| name == GUARDS) && self.serves(GUARDS, self.request.local) {
            answer = guards::answer(&context, self.event, call.as_ref().map_err(String::as_str));
        }
        if let Some(call) = call.as_ref().ok().filter(|_| !project.scoped.is_empty() && self.adds_on_touch()) {
            answer.merge(guards::on_touch(&context, call, &|| self.has_answered_on_imports().unwrap_or(false)));
        }
        for broken in &project.broken {
            answer.merge(failure(&broken.name, broken.on_error, &broken.error, call.as_ref().ok()));
        }
        let matches = |script: &&Script| call.as_ref().map_or(true, |call| script.fires(call));
        let due: Vec<&Script> = project.scripts.values().filter(matches).collect();
        let only_program = (around.variable)(crate::ONLY_PROGRAM);
        let setting =
            Setting { root: &self.places.root, client: self.client, user: self.places.user, started, only_program };
        let outcomes = match &call {
            Ok(call) => run_all(&due, call, &setting),
            Err(error) => due.iter().map(|script| script.failed(error.clone(), None)).collect(),
        };
        if let [Outcome { raw: Some(raw), .. }] = outcomes.as_slice()
            && self.dialect.portable
            && answer == Answer::default()
        {
            return unchanged(raw);
        }
        outcomes.into_iter().for_each(|outcome| answer.merge(outcome.answer));
        let answer = unattended::settled(self.dialect, answer);
        let surface = if self.is_guest { self.client } else { &self.request.client };
        let mut response = respond(self.dialect, surface, self.event, &answer, call.as_ref().ok());
        for reply in response.dropped.iter().filter(|_| response.code == 0) {
            join(&mut response.stderr, &format!("terret: {surface} takes no `{}` on {}", reply.as_str(), self.event));
        }
        response
    }
}

/// Scripts run side by side, so the slowest one sets the time.
fn run_all(scripts: &[&Script], call: &Call, setting: &Setting) -> Vec<Outcome> {
    let Some((first, others)) = scripts.split_first() else { return Vec::new() };
    std::thread::scope(|scope| {
        let threads: Vec<_> = others.iter().map(|script| scope.spawn(move || script.run(call, setting))).collect();
        let mut outcomes = vec![first.run(call, setting)];
        for (script, thread) in others.iter().zip(threads) {
            outcomes.push(thread.join().unwrap_or_else(|_| script.failed("was lost".into(), Some(call))));
        }
        outcomes
    })
}

fn unchanged(raw: &Finished) -> Response {
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim_end().to_owned();
    let code = if raw.code == 0 { 0 } else { 2 };
    Response { code, stdout: text(&raw.stdout), stderr: text(&raw.stderr), ..Response::default() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_a_surrogate_pair_does_not_void_the_payload() {
        let payload = read_payload(&br#"{"a": "\ud83d\ude00 \ud83d \\ud83d \udc00"}"#[..]).unwrap();
        assert_eq!(payload["a"], "\u{1f600} \u{fffd} \\ud83d \u{fffd}");
    }
}
