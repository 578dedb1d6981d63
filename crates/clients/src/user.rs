//! The `[user]` table of a client's file: what the client reads in the home folder.
//!
//! Its sections have the names of the project's and inherit their keys. A kind without one has no user scope.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use terret_model::{Kind, RelPath};
use toml::{Table, Value};

use crate::Switch;

/// The top-level keys that describe the client itself, and so hold at both scopes.
const IDENTITY: [&str; 14] = [
    "notes",
    "contradicted",
    "name",
    "programs",
    "changelog",
    "recheck",
    "evidence",
    "surfaces",
    "words",
    "models",
    "tools",
    "conditions",
    "launch",
    "transcripts",
];
/// The keys of a section that only a project has.
const PROJECT_ONLY: [&str; 9] = [
    "in_packages",
    "awaits",
    "conditions",
    "local_file",
    "local_path",
    "import_from",
    "import_note",
    "nested_note",
    "needs_start",
];
/// The keys of `[user]` that are not sections.
const FACTS: [&str; 5] = ["moves", "wins", "wins_on", "trust", "import_answers"];
/// The keys of a file, section or slot that hold paths.
const PATHS: [&str; 4] = ["path", "instead", "unless", "import_from"];

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answers {
    /// A name in `files`.
    pub file: String,
    /// The key path of a table. `{path}` stands for the repository's folder.
    pub key: Vec<String>,
    /// One of these keys is then true there.
    pub any: Vec<String>,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct UserScope {
    /// The first that is set and fits a path decides. The variable of the first one also selects an account.
    pub moves: Vec<Move>,
    /// Where it records that the user has said whether a project may import files from outside the start folder.
    pub import_answers: Option<Answers>,
    /// What happens to an item whose name is taken at both scopes. Absent: not known.
    pub wins: BTreeMap<Kind, Winner>,
    /// By surface: what happens there instead.
    pub wins_on: BTreeMap<String, BTreeMap<Kind, Winner>>,
    /// The setting that records trust in the folder `{path}`.
    pub trust: Option<Switch>,
}

/// An environment variable that moves some of the client's files out of their usual place.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    pub variable: String,
    /// The file or folder that moves; empty for the whole home folder.
    pub from: RelPath,
    /// Where it then lies, below the folder that the variable names.
    #[serde(default)]
    pub to: RelPath,
    /// Where this holds; empty for everywhere.
    #[serde(default)]
    pub systems: Vec<System>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum System {
    /// And every other Unix but macOS.
    Linux,
    Macos,
    Windows,
}

impl System {
    const THIS: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::Macos
    } else {
        Self::Linux
    };

    pub fn name(self) -> &'static str {
        match self {
            Self::Linux => "Linux",
            Self::Macos => "macOS",
            Self::Windows => "Windows",
        }
    }
}

impl UserScope {
    /// The moves that hold on this system.
    pub fn moves_here(&self) -> impl Iterator<Item = &Move> {
        self.moves.iter().filter(|moved| moved.systems.is_empty() || moved.systems.contains(&System::THIS))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Winner {
    User,
    Project,
    /// One is loaded, and there is no telling which.
    Either,
    /// The two are merged key by key, the project's winning.
    Merged,
    Both,
}

/// Where the clients keep their files on one machine, as paths of the home's tree.
#[derive(Debug, Clone, Default)]
pub struct Home {
    pub variables: Option<Arc<dyn FolderVariables>>,
    /// By client: the folder of the account to serve, in place of the one that its variable names.
    pub accounts: BTreeMap<String, RelPath>,
}

/// The environment, asked only for the variables that a client's data names.
pub trait FolderVariables: Debug + Send + Sync {
    /// The folder that the variable names, as a path of the home's tree.
    fn folder(&self, variable: &str) -> Option<RelPath>;
}

impl FolderVariables for BTreeMap<String, RelPath> {
    fn folder(&self, variable: &str) -> Option<RelPath> {
        self.get(variable).cloned()
    }
}

/// Leaves of `[user]` what is not a section.
pub(crate) fn for_project(client: &mut Table) {
    if let Some(Value::Table(user)) = client.get_mut("user") {
        user.retain(|key, _| FACTS.contains(&key));
    }
}

/// The client's file with the user's sections in place of the project's.
pub(crate) fn for_user(mut project: Table) -> Table {
    let mut client: Table = IDENTITY.into_iter().filter_map(|key| Some((key.into(), project.remove(key)?))).collect();
    let (mut facts, user) = (Table::new(), project.remove("user"));
    for (key, value) in user.and_then(|user| user.try_into::<Table>().ok()).unwrap_or_default() {
        match (project.remove(&key), value) {
            (_, value) if FACTS.contains(&key.as_str()) => drop(facts.insert(key, value)),
            (Some(Value::Table(mut section)), Value::Table(own)) if !matches!(key.as_str(), "files" | "not_read") => {
                section.retain(|name, _| !PROJECT_ONLY.contains(&name));
                if key == "instructions" {
                    section.retain(|name, _| !matches!(name, "nested" | "caps"));
                }
                let caps = section.get_mut("caps").into_iter().flat_map(elements);
                for switch in caps.filter_map(|cap| cap.get_mut("raise")?.as_table_mut()) {
                    switch.remove("local_file");
                }
                merge(&mut section, own);
                client.insert(key, section.into());
            }
            (_, value) => drop(client.insert(key, value)),
        }
    }
    client.insert("user".into(), facts.into());
    client
}

/// Moves the paths of a table from [`for_user`], whose slots have been spread, to where `home` has them.
pub(crate) fn relocate(client: &mut Table, id: &str, home: &Home) {
    let facts = client.get("user").cloned().and_then(|facts| facts.try_into::<UserScope>().ok()).unwrap_or_default();
    let folder = |variable: &String| {
        match facts.moves_here().next().filter(|first| first.variable == *variable).zip(home.accounts.get(id)) {
            // The usual folder is the account that is used when the variable is not set.
            Some((first, account)) => Some(account).filter(|account| account.join(&first.to) != first.from).cloned(),
            None => home.variables.as_ref()?.folder(variable),
        }
    };
    let moved = |path: &str| {
        let path = RelPath::new(path).ok()?;
        facts.moves_here().find_map(|it| Some(folder(&it.variable)?.join(&it.to).join(path.below(&it.from)?)))
    };
    for (name, section) in client.iter_mut().filter(|(name, _)| !IDENTITY.contains(&name.as_str())) {
        let places = match section {
            Value::Table(files) if name == "files" => files.iter_mut().map(|(_, file)| file).collect(),
            other => elements(other),
        };
        let fields = places.into_iter().filter_map(Value::as_table_mut).flat_map(|place| place.iter_mut());
        for path in fields.filter(|(key, _)| PATHS.contains(&key.as_str())).flat_map(|(_, paths)| elements(paths)) {
            if let Some(new) = path.as_str().and_then(moved) {
                *path = new.as_str().into();
            }
        }
    }
}

/// Tables merge key by key, and any other value replaces the one below.
pub(crate) fn merge(below: &mut Table, above: Table) {
    for (key, value) in above {
        match (below.get_mut(&key), value) {
            (Some(Value::Table(old)), Value::Table(new)) => merge(old, new),
            (_, value) => drop(below.insert(key, value)),
        }
    }
}

fn elements(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(list) => list.iter_mut().collect(),
        one => vec![one],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Registry;

    fn folders(pairs: &[(&str, &str)]) -> BTreeMap<String, RelPath> {
        pairs.iter().map(|(name, folder)| ((*name).to_owned(), RelPath::of(folder))).collect()
    }

    #[test]
    fn every_built_in_file_loads_at_user_scope() {
        let registry = Registry::default().for_user(Home::default());
        for id in registry.ids() {
            let client = registry.client(id).unwrap();
            assert!(client.instructions.iter().all(|slot| !slot.nested && !slot.local), "{id}");
        }
    }

    #[test]
    fn a_variable_moves_the_files_of_its_own_client_only() {
        let home = Home { variables: Some(Arc::new(folders(&[("CLAUDE_CONFIG_DIR", "work")]))), ..Home::default() };
        let registry = Registry::default().for_user(home);
        let claude = registry.client("claude").unwrap();
        assert_eq!(claude.skills[0].path.as_str(), "work/skills");
        assert_eq!(claude.files["mcp"].path.as_str(), "work/.claude.json");
        assert_eq!(claude.hooks.as_ref().unwrap().path, Some(RelPath::of("work/settings.json")));
        let opencode = registry.client("opencode").unwrap();
        assert!(opencode.skills.iter().any(|slot| slot.path.as_str() == ".claude/skills"));
    }

    #[test]
    fn an_account_wins_over_the_variable() {
        let home =
            Home { variables: Some(Arc::new(folders(&[("CODEX_HOME", "a")]))), accounts: folders(&[("codex", "b")]) };
        let codex = Registry::default().for_user(home).client("codex").unwrap();
        assert_eq!(codex.files["config"].path.as_str(), "b/config.toml");
        assert!(codex.files["config"].awaits.is_none() && codex.agents[0].awaits.is_none());
    }
}
