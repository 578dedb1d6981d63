//! The hooks that a surface runs: those in its own entries, and those behind terret's runner.

use std::collections::HashMap;
use std::sync::Arc;

use terret_clients::{Client, HookLayout, Hooks, Registry, Surface};
use terret_hook::touch::TOUCH;
use terret_hook::{Command, GUARDS, HOOK_FILE, Hook, Request, direct, entry, event, import};
use terret_model::layers::HOOKS_FOLDER;
use terret_model::text::strings;
use terret_model::{Format, RelPath, SOURCE_DIR};

use crate::files::Files;
use crate::reader::{Reader, SettingsFile};
pub use crate::runner::{RunnerLayer, runner_layers};

#[derive(Debug, Clone, PartialEq)]
pub struct FoundHook {
    /// A native entry is called after its script, so two may have one name.
    pub name: String,
    /// The portable event, where there is one.
    pub event: String,
    /// `None` for a handler that starts no program.
    pub command: Option<Command>,
    /// The file with its entry.
    pub path: RelPath,
    /// That file is another client's.
    pub is_borrowed: bool,
    /// The entry calls terret's runner, and the hook lies in the source.
    pub is_behind_runner: bool,
    /// All its keys, as `hook.toml` has them.
    pub hook: Hook,
    /// The client whose entry it is.
    pub owner: String,
    /// Where its own scripts lie, if it is behind the runner or was ejected.
    pub folder: Option<RelPath>,
}

/// An entry that calls terret's runner.
struct Call {
    request: Request,
    path: RelPath,
    is_borrowed: bool,
}

/// A surface's entries, whether in its own files or in another client's that it reads too.
pub struct Entries<'a> {
    surface: &'a Surface,
    native: Vec<FoundHook>,
    /// By event, and by the name of the one hook that they are for. Its own come first.
    calls: HashMap<(String, Option<String>), Vec<Call>>,
}

impl<'a> Entries<'a> {
    pub fn read(reader: &Reader<'_>, registry: &Registry, surface: &'a Surface) -> Self {
        let mut entries = Self { surface, native: Vec::new(), calls: HashMap::new() };
        let Some(dialect) = surface.client.hooks.as_ref().filter(|dialect| dialect.runs_on(&surface.id)) else {
            return entries;
        };
        entries.add(reader, &surface.client, false);
        for host in dialect.guest.iter().flat_map(|guest| &guest.of).filter_map(|id| registry.client(id).ok()) {
            entries.add(reader, &host, true);
        }
        entries.calls.retain(|(event, _), _| dialect.event_on(event, &surface.id).is_some());
        entries
    }

    fn add(&mut self, reader: &Reader<'_>, owner: &Client, is_borrowed: bool) {
        let Some(dialect) = &owner.hooks else { return };
        let mut calls = calls_in_programs(reader, dialect);
        for file in files(reader, owner) {
            for (_, element) in import::calls_to_runner(dialect, &file.value) {
                calls.extend(
                    strings(element).into_iter().find_map(request_in).map(|request| (file.path.clone(), request)),
                );
            }
            for found in import::entries(dialect, &owner.id, &file.value).into_iter().flat_map(|entry| entry.hooks) {
                let entry = FoundHook {
                    name: found.name,
                    event: found.hook.event.clone(),
                    command: found.line.map(Command::Shell),
                    path: file.path.clone(),
                    is_borrowed,
                    is_behind_runner: false,
                    hook: found.hook.clone(),
                    owner: owner.id.clone(),
                    folder: None,
                };
                self.native.push(ejected(reader, &entry).unwrap_or(entry));
            }
        }
        for (path, request) in calls {
            let key = (request.event.clone(), request.name.clone());
            self.calls.entry(key).or_default().push(Call { request, path, is_borrowed });
        }
    }

    /// The one entry through which the runner serves the hook of this name, however many lead to it.
    fn call(&self, event: &str, name: &str, is_personal: bool) -> Option<&Call> {
        let keys = [Some(name.to_owned()), None].map(|name| (event.to_owned(), name));
        let calls = keys.iter().filter_map(|key| self.calls.get(key)).flatten();
        // A personal entry serves nothing else, and another client's shared one serves nothing personal.
        let serving =
            calls.filter(|call| if call.request.local { is_personal } else { !(is_personal && call.is_borrowed) });
        serving.min_by_key(|call| (call.is_borrowed, !call.request.local))
    }

    /// The file whose entry makes a layer's built-in guards run on this event.
    pub(crate) fn guard(&self, event: &str, layer: &RunnerLayer) -> Option<&RelPath> {
        self.call(event, GUARDS, layer.is_personal).map(|call| &call.path)
    }

    pub(crate) fn adds_on_touch(&self, layer: &RunnerLayer) -> bool {
        self.call(event::POST_TOOL, TOUCH, layer.is_personal).is_some()
    }

    pub fn hooks(&self, layers: &[RunnerLayer]) -> Vec<FoundHook> {
        // A plugin tells the runner its surface; a list's entry cannot.
        let is_plugin = self.surface.client.hooks.as_ref().is_some_and(|dialect| is_module(dialect.layout));
        let mut hooks = self.native.clone();
        for layer in layers {
            let shared = layer.homes(&self.surface.client.id).flat_map(|home| &home.hooks);
            for (name, hook) in layer.hooks.iter().chain(shared).filter(|(_, hook)| hook.command.is_some()) {
                let Some(call) = self.call(&hook.event, name, layer.is_personal) else { continue };
                let client = if call.is_borrowed { &self.surface.client.id } else { &call.request.client };
                let is_due = if is_plugin { hook.audience().includes(&self.surface.id) } else { hook.is_for(client) };
                if is_due {
                    hooks.push(FoundHook {
                        name: name.clone(),
                        event: hook.event.clone(),
                        command: hook.command.clone(),
                        path: call.path.clone(),
                        is_borrowed: call.is_borrowed,
                        is_behind_runner: true,
                        hook: hook.clone(),
                        owner: call.request.client.clone(),
                        folder: layer.folders.get(name).cloned(),
                    });
                }
            }
        }
        hooks
    }
}

/// The hook whose script an entry runs directly, as `eject` leaves it.
fn ejected(reader: &Reader<'_>, entry: &FoundHook) -> Option<FoundHook> {
    let Some(Command::Shell(line)) = &entry.command else { return None };
    let folder = RelPath::new(direct::folder_in(line)?).ok()?;
    // An import takes the hook back, and leaves the scripts of an entry that was edited.
    let in_source = RelPath::of(SOURCE_DIR).join(HOOKS_FOLDER).join(folder.name());
    let text = [&folder, &in_source].into_iter().find_map(|at| reader.text(&at.join(HOOK_FILE)))?;
    let mut hook = Hook::parse(HOOK_FILE, &text).ok()?;
    hook.timeout = entry.hook.timeout;
    Some(FoundHook { name: folder.name().to_owned(), hook, folder: Some(folder), ..entry.clone() })
}

fn is_module(layout: HookLayout) -> bool {
    matches!(layout, HookLayout::ServerPlugin | HookLayout::Extension | HookLayout::CallPlugin)
}

/// The structured files that hold a client's own entries.
pub fn files(reader: &Reader<'_>, client: &Client) -> Vec<Arc<SettingsFile>> {
    let Some(dialect) = &client.hooks else { return Vec::new() };
    let named = dialect.file.iter().chain(&dialect.local_file);
    let mut files: Vec<_> = named.filter_map(|name| reader.settings(client, name)).collect();
    for path in further_files(reader.files, dialect) {
        if files.iter().all(|file| file.path != path) {
            files.extend(reader.settings_at(&path, Format::Jsonc));
        }
    }
    files
}

/// The files with entries that a client reads beside those that terret writes to.
pub fn further_files(files: &dyn Files, dialect: &Hooks) -> Vec<RelPath> {
    let mut paths = Vec::new();
    for place in &dialect.import_from {
        paths.extend(files.list(place).unwrap_or_default().into_iter().map(|(name, _)| place.join(name)));
        paths.push(place.clone());
    }
    let is_terrets = |path: &RelPath| dialect.path.iter().chain(&dialect.local_path).any(|own| own == path);
    paths.retain(|path| path.name().ends_with(".json") && !is_terrets(path));
    paths
}

/// The modules that a client runs beside terret's own.
pub fn other_modules(files: &dyn Files, dialect: &Hooks) -> Vec<RelPath> {
    let own: Vec<_> = dialect.path.iter().chain(&dialect.local_path).filter(|_| is_module(dialect.layout)).collect();
    let mut paths = Vec::new();
    for folder in own.first().map(|path| path.folder()).iter().chain(&dialect.more_modules) {
        paths.extend(files.list(folder).unwrap_or_default().into_iter().map(|(name, _)| folder.join(name)));
    }
    paths.retain(|path| [".js", ".ts"].iter().any(|ending| path.name().ends_with(ending)) && !own.contains(&path));
    paths
}

/// The calls in a client's plugin, or in its script for each event.
pub fn calls_in_programs(reader: &Reader<'_>, dialect: &Hooks) -> Vec<(RelPath, Request)> {
    let mut calls = Vec::new();
    for template in dialect.path.iter().chain(&dialect.local_path) {
        for event in dialect.events.keys() {
            let path = RelPath::of(&template.as_str().replace("{event}", dialect.native_event(event)));
            let request = if is_module(dialect.layout) {
                let local = dialect.local_path.as_ref() == Some(template);
                let request = Request { event: event.clone(), local, ..Request::default() };
                reader.text(&path).filter(|text| entry::is_in(dialect, &request, text)).map(|_| request)
            } else if dialect.layout == HookLayout::Scripts {
                reader.text(&path).and_then(|text| text.lines().find_map(request_in))
            } else {
                None
            };
            calls.extend(request.map(|request| (path, request)));
        }
    }
    calls
}

/// The call of terret's runner in a command.
pub fn request_in(command: &str) -> Option<Request> {
    let (head, tail) = command.split_once(" hook run ")?.1.split_once(" --client ")?;
    let (event, name) = head.split_once(' ').map_or((head, None), |(event, name)| (event, Some(name)));
    let words: Vec<&str> = tail.split([';', '|']).next()?.split_whitespace().collect();
    let request = Request {
        event: event::known(event)?.to_owned(),
        name: name.map(|name| name.trim_matches('\'').to_owned()),
        client: (*words.first()?).to_owned(),
        user: words.contains(&"--user"),
        local: words.contains(&"--local"),
        plugin: None,
        package: None,
    };
    // A name that climbs out of the hooks' folder would reach a hook that is not a recorder.
    let stays_inside = request.name.as_deref().is_none_or(|name| RelPath::new(name).is_ok());
    (stays_inside && command.contains(&entry::invocation(&request))).then_some(request)
}
