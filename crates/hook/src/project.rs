//! Reads the little of a source that the runner needs.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use terret_model::{CONFIG_FILE, Format, ItemId, Kind, LOCAL_DIR, Layer, RelPath, SOURCE_DIR, layers};
use terret_tree::git::worktree;

use crate::hook::{HOOK_FILE, Hook, OnError};
use crate::ignore::{IGNORE_FILE, IgnorePattern};
use crate::manifest::{AgentTools, ImportedFile, MANIFEST_FILE, Manifest};
use crate::rule::{Decision, Rule};
use crate::script::Script;
use crate::settings::{Guards, Permission, SETTINGS_FILE, Settings};
use crate::touch::{Record, ScopedText, TOUCH_FOLDER};

#[derive(Debug, Clone)]
pub struct Places {
    /// Where scripts run, and where the paths of rules start.
    pub root: PathBuf,
    /// `.terret/`, or the user's source.
    pub source: PathBuf,
    pub user: bool,
}

impl Places {
    /// The project whose entry is run in `start`. A client that starts in a package may run the repository's entries
    /// as well as the package's, so the latter name their folder. A bound folder has personal files only.
    pub fn project(start: &Path, package: Option<&str>) -> Option<Self> {
        let is_project = |at: &Path| at.join(CONFIG_FILE).is_file();
        let top = worktree(start);
        let named = top.map(|top| top.join(RelPath::of(package.unwrap_or_default()).as_str()).components().collect());
        let is_bound = |at: &Path| [MANIFEST_FILE, TOUCH_FOLDER].iter().any(|it| at.join(LOCAL_DIR).join(it).exists());
        let is_served = |at: &&Path| is_project(at) || is_bound(at);
        let nearest = || start.ancestors().find(is_served).map(Path::to_owned);
        let root: PathBuf = named.filter(|root: &PathBuf| is_project(root)).or_else(nearest)?;
        Some(Self { source: root.join(SOURCE_DIR), root, user: false })
    }

    /// The user's source, applied to the repository that holds `start`.
    pub fn user(source: PathBuf, start: &Path) -> Self {
        let root = worktree(start).unwrap_or(start);
        Self { root: root.to_owned(), source, user: true }
    }

    /// The layers' folders, lowest first, each with whether it is personal.
    pub(crate) fn layers(&self) -> [(PathBuf, bool); 2] {
        layers::OWN.map(|(layer, below)| (self.source.join(below).components().collect(), layer.is_personal()))
    }
}

/// A hook whose file cannot be read.
pub struct Broken {
    pub name: String,
    pub error: String,
    pub on_error: OnError,
}

/// One event's hooks, and the guards.
#[derive(Default)]
pub struct Project {
    pub scripts: BTreeMap<String, Script>,
    pub broken: Vec<Broken>,
    /// Each with whether it is personal. Nothing is allowed by a guard, so these only restrict.
    pub permissions: Vec<(Permission, bool)>,
    /// The questions that the client puts by a rule of its own, where it sees the need.
    pub native_asks: Vec<Permission>,
    pub allows: Vec<Rule>,
    pub has_sandbox: bool,
    pub ignore: Vec<IgnorePattern>,
    pub guards: Guards,
    /// The personal layer has a say in `guards`.
    pub personal_guards: bool,
    pub agents: Vec<AgentTools>,
    pub scoped: Vec<ScopedText>,
    /// The files that this client does not import by itself.
    pub imports: Vec<ImportedFile>,
    /// Files that may hold restrictions and cannot be read, each with the reason.
    pub unreadable: Vec<(PathBuf, String)>,
}

impl Project {
    /// `only` names the one hook that is wanted. The scripts of bound packs lie in `user_source`.
    pub fn load(places: &Places, user_source: Option<&Path>, client: &str, event: &str, only: Option<&str>) -> Self {
        let mut project = Self::default();
        for (layer, personal) in places.layers() {
            if personal && !layer.is_dir() {
                continue;
            }
            let packs = user_source.filter(|_| personal).unwrap_or(&places.source);
            project.read_manifest(&layer, personal, &places.source, packs, client);
            project.read_settings(&layer, personal);
            if event == crate::event::PRE_TOOL {
                project.read_ignore(&layer);
            }
            let hooks = layer.join(layers::HOOKS_FOLDER);
            for name in only.map_or_else(|| project.hook_names(&hooks), |name| vec![name.to_owned()]) {
                project.read_hook(hooks.join(&name), personal, name, event);
            }
            if !personal {
                project.disable(&layer);
            }
        }
        if matches!(event, crate::event::POST_TOOL | crate::event::SESSION_START) {
            project.read_records(places);
        }
        project.scripts.retain(|name, script| script.hook.event == event && only.is_none_or(|only| only == name));
        project
    }

    fn read_manifest(&mut self, layer: &Path, personal: bool, own: &Path, packs: &Path, client: &str) {
        let path = layer.join(MANIFEST_FILE);
        let parse = |text: String| match serde_json::from_str::<Manifest>(text.trim_start_matches('\u{feff}')) {
            Ok(manifest) if manifest.version <= Manifest::VERSION => Ok(manifest),
            Ok(_) => Err("a newer terret wrote it; update terret".to_owned()),
            Err(error) => Err(format!("{error}; run `terret sync --force`")),
        };
        let manifest = match read(&path).and_then(|text| text.map(parse).transpose()) {
            Ok(manifest) => manifest.unwrap_or_default(),
            Err(error) => return self.unreadable.push((path, error)),
        };
        for listed in manifest.hooks {
            let source = if listed.folder.is_within(layers::HOOKS_FOLDER) { own } else { packs };
            let folder = Some(source.join(listed.folder.as_str()));
            self.scripts.insert(listed.name.clone(), Script { name: listed.name, hook: listed.hook, folder, personal });
        }
        // A home is the team's, even where only this checkout serves the client.
        for home in manifest.homes.into_iter().filter(|home| home.clients.iter().any(|id| id == client)) {
            for (name, hook) in home.hooks {
                self.scripts.insert(name.clone(), Script { name, hook, folder: None, personal: false });
            }
            self.permissions.extend(home.permissions.into_iter().map(|permission| (permission, false)));
            self.ignore.extend(IgnorePattern::all(&home.ignore.join("\n")));
        }
        self.permissions.extend(manifest.permissions.into_iter().map(|permission| (permission, personal)));
        self.ignore.extend(IgnorePattern::all(&manifest.ignore.join("\n")));
        self.imports.extend(manifest.imports.into_iter().filter(|it| it.client == client));
        self.allows.extend(manifest.allows);
        self.has_sandbox |= manifest.sandbox;
        self.personal_guards |= personal && manifest.guards.is_some();
        self.guards.overlay(&manifest.guards.unwrap_or_default());
        self.agents.retain(|agent| manifest.agents.iter().all(|higher| higher.name != agent.name));
        self.agents.extend(manifest.agents);
        self.scoped.retain(|rule| manifest.rules.iter().all(|higher| higher.name != rule.name));
        self.scoped.extend(manifest.rules);
    }

    fn read_records(&mut self, places: &Places) {
        let folders = places.layers().into_iter().filter_map(|(layer, _)| fs::read_dir(layer.join(TOUCH_FOLDER)).ok());
        let by_name: BTreeMap<_, _> = folders.flatten().flatten().map(|it| (it.file_name(), it.path())).collect();
        let records = by_name.values().filter_map(|path| fs::read_to_string(path).ok());
        self.scoped.extend(records.flat_map(|text| Record::parse(&text).texts));
    }

    fn read_settings(&mut self, layer: &Path, personal: bool) {
        let path = layer.join(SETTINGS_FILE);
        let parse = |text: String| Settings::parse(SETTINGS_FILE, &text).map_err(|error| error.to_string());
        match read(&path).and_then(|text| text.map(parse).transpose()) {
            Ok(None) => {}
            Ok(Some((settings, _))) => {
                let restricting = settings.permissions.into_iter().filter(|(rule, _)| rule.decision != Decision::Allow);
                self.permissions.extend(restricting.map(|(permission, _)| (permission, personal)));
                self.guards.overlay(&settings.guards);
                self.personal_guards |= personal && settings.guards != Guards::default();
            }
            Err(error) => self.unreadable.push((path, error)),
        }
    }

    fn read_ignore(&mut self, layer: &Path) {
        let path = layer.join(IGNORE_FILE);
        match read(&path) {
            Ok(text) => self.ignore.extend(IgnorePattern::all(&text.unwrap_or_default())),
            Err(error) => self.unreadable.push((path, error)),
        }
    }

    fn disable(&mut self, layer: &Path) {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Config {
            disable: Vec<String>,
        }
        // Without the list, more hooks and rules hold than should, never fewer.
        let text = read(&layer.join("terret.toml")).ok().flatten().unwrap_or_default();
        let Config { disable } =
            if text.contains("disable") { toml::from_str(&text).unwrap_or_default() } else { return };
        let kept = |kind, name: &str| !layers::is_disabled(&disable, &ItemId::new(kind, name), &Layer::Project);
        self.scripts.retain(|name, _| kept(Kind::Hook, name));
        self.broken.retain(|broken| kept(Kind::Hook, &broken.name));
        self.permissions.retain(|(permission, _)| kept(Kind::Permission, &permission.name()));
    }

    fn hook_names(&mut self, folder: &Path) -> Vec<String> {
        let names = fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect());
        let mut names: Vec<String> = match if_present(folder, names) {
            Ok(names) => names.unwrap_or_default(),
            Err(error) => {
                self.cannot_read("*".to_owned(), &error, OnError::Allow);
                Vec::new()
            }
        };
        names.retain(|name| layers::is_hook_name(name));
        names
    }

    fn read_hook(&mut self, folder: PathBuf, personal: bool, name: String, event: &str) {
        let file = folder.join(HOOK_FILE);
        let Some(bytes) = if_present(&file, fs::read(&file)).transpose() else { return };
        self.scripts.remove(&name);
        self.broken.retain(|broken| broken.name != name);
        let text = match &bytes {
            Ok(bytes) if bytes.contains(&0) => return self.cannot_read(name, "it is not UTF-8 text", OnError::Allow),
            Ok(bytes) => String::from_utf8_lossy(bytes),
            Err(error) => return self.cannot_read(name, error, OnError::Allow),
        };
        // Most hooks are for other events, and finding that line is much cheaper than parsing.
        let named = text.lines().find_map(|line| line.strip_prefix("event")?.split(['"', '\'']).nth(1));
        let named = named.and_then(crate::event::known);
        if named.is_some_and(|named| named != event) {
            return;
        }
        match Hook::parse(HOOK_FILE, &text).map_err(|error| error.to_string()).and_then(Hook::runnable) {
            Ok(hook) => drop(self.scripts.insert(name.clone(), Script { name, hook, folder: Some(folder), personal })),
            Err(error) => {
                let closed =
                    text.lines().any(|line| line.trim_start().starts_with("on_error") && line.contains("deny"));
                // A hook whose event is in doubt must not keep a conversation from starting or ending.
                let closed = closed && (named.is_some() || event == crate::event::PRE_TOOL);
                self.cannot_read(name, &error, if closed { OnError::Deny } else { OnError::Allow });
            }
        }
    }

    fn cannot_read(&mut self, name: String, why: &str, on_error: OnError) {
        self.broken.push(Broken { name, error: format!("cannot be read ({why})"), on_error });
    }

    /// The names of the MCP servers in the source, and of those that hooks and rules speak of.
    pub fn servers(&self, places: &Places) -> Vec<String> {
        let hooks = self.scripts.values().flat_map(|script| &script.hook.tools);
        let agents = self.agents.iter().flat_map(|agent| agent.tools.iter().flatten().chain(&agent.except));
        let tools = hooks.chain(agents).chain(self.permissions.iter().map(|(permission, _)| &permission.rule.tool));
        let mut names: Vec<String> =
            tools.filter_map(|tool| Some(tool.strip_prefix("mcp__")?.split("__").next()?.to_owned())).collect();
        for (layer, _) in places.layers() {
            let Ok(Some(text)) = read(&layer.join(layers::SERVERS_FILE)) else { continue };
            let servers =
                terret_edit::parse(&RelPath::of(layers::SERVERS_FILE), Format::Jsonc, &text).unwrap_or_default();
            names.extend(servers["mcpServers"].as_object().into_iter().flat_map(|servers| servers.keys().cloned()));
        }
        names
    }
}

fn read(path: &Path) -> Result<Option<String>, String> {
    if_present(path, fs::read_to_string(path))
}

/// What was read at `path`, or `None` if nothing is there. A link to nothing cannot be read, and may stand in the place
/// of a hook's file, of its folder, or of the folder of all hooks.
fn if_present<T>(path: &Path, read: std::io::Result<T>) -> Result<Option<T>, String> {
    let dangles = |at: &Path| at.is_symlink() && !at.exists();
    match read {
        Ok(content) => Ok(Some(content)),
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Err(error.to_string()),
        Err(_) if path.ancestors().take(3).any(dangles) => Err("it is a link to nothing".to_owned()),
        Err(_) => Ok(None),
    }
}
