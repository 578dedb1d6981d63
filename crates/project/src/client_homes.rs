//! What the clients keep in their home folders: where that lies, and which trust and approvals it records.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use terret_clients::{Client, Home, Registry};
use terret_load::SettingsFile;
use terret_model::{Content, Delivery, File, Format, Kind, Output, RelPath, Result, State, text};
use terret_tree::Tree;

use crate::environment::Environment;

/// The condition that `user.trust` records.
pub(crate) const TRUST: &str = "trust";

/// The clients' data as they read the home folder, on which a project's client file has no say.
pub struct ClientHomes<'a> {
    env: &'a Environment,
    registry: Registry,
}

/// What one client has on record about a project.
struct Consent {
    is_trusted: bool,
    /// The hashes of the subagents' files that the user approved.
    approved: Vec<String>,
}

impl<'a> ClientHomes<'a> {
    pub fn new(env: &'a Environment, registry: &Registry) -> Self {
        Self { env, registry: registry.for_user(Home::default()) }
    }

    pub fn clients(&self) -> Result<Vec<Arc<Client>>> {
        self.registry.ids().map(|id| self.registry.client(id)).collect()
    }

    /// Where a client's path below the home folder lies, given the variables that move it.
    pub fn locate(&self, client: &Client, path: &RelPath) -> Option<PathBuf> {
        for moved in client.user.moves_here() {
            if let Some(rest) = path.below(&moved.from)
                && let Some(folder) = self.env.folder_in(&moved.variable)
            {
                return Some(folder.join(moved.to.join(rest).as_str()));
            }
        }
        Some(self.env.home.as_ref()?.join(path.as_str()))
    }

    fn read(&self, client: &Client, path: &RelPath, format: Format) -> Option<Arc<SettingsFile>> {
        let home = self.env.home_tree().ok()?;
        self.env.home_settings.read(&home, &home.name_of(&self.locate(client, path)?)?, format)
    }

    /// Whether the client has recorded trust in the folder; `None` if it keeps no such record.
    pub(crate) fn trusts(&self, id: &str, root: &Path) -> Option<bool> {
        let client = self.registry.client(id).ok()?;
        let switch = client.user.trust.as_ref()?.for_path(&root.to_string_lossy());
        let file = client.files.get(&switch.file)?;
        let settings = self.read(&client, &file.path, file.format);
        let found = settings.as_ref().and_then(|settings| terret_edit::get(&settings.value, &switch.key));
        Some(found.is_some_and(|found| switch.is_set_by(found)))
    }

    fn approved(&self, id: &str, root: &Path) -> Option<Vec<String>> {
        let client = self.registry.client(id).ok()?;
        let file = client.launch.iter().find_map(|launch| launch.agent_approvals.as_ref())?;
        let approvals = self.read(&client, file, Format::Json)?;
        let hashes = approvals.value[&*root.to_string_lossy()].as_object()?.values();
        Some(hashes.filter_map(Value::as_str).map(str::to_owned).collect())
    }

    /// Makes active what only awaited a trust or an approval that this machine has on record.
    pub(crate) fn activate(&self, tree: &Tree, outputs: &[Output], deliveries: &mut [Delivery]) {
        let mut planned = HashMap::new();
        for output in outputs {
            if let Content::File(file) = &output.content {
                planned.insert(&output.path, file);
            }
        }
        let mut consents = HashMap::new();
        for delivery in deliveries.iter_mut().filter(|delivery| delivery.state == State::Inactive) {
            let consent = consents.entry(delivery.client.clone()).or_insert_with(|| Consent {
                is_trusted: self.trusts(&delivery.client, tree.root()) == Some(true),
                approved: self.approved(&delivery.client, tree.root()).unwrap_or_default(),
            });
            if consent.covers(delivery, tree, &planned) {
                delivery.state = State::Active;
                delivery.awaits = None;
            }
        }
    }
}

impl Consent {
    fn covers(&self, delivery: &Delivery, tree: &Tree, planned: &HashMap<&RelPath, &File>) -> bool {
        if delivery.awaits.as_ref().is_some_and(|awaits| awaits.condition == TRUST) {
            return self.is_trusted;
        }
        if delivery.kind != Kind::Agent || self.approved.is_empty() {
            return false;
        }
        let file = delivery.paths.iter().find_map(|path| planned.get(path).copied().cloned());
        let file = file.or_else(|| tree.read(delivery.paths.first()?).ok()?);
        file.is_some_and(|file| self.approved.contains(&text::sha256(&file.bytes)))
    }
}
