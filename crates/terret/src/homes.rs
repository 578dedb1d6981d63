//! What the clients keep in their home folders: where that lies, and which trust and approvals it records.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;
use terret_clients::{Client, Home, Registry};
use terret_model::{Content, Delivery, Format, Kind, Output, RelPath, Result, State, text};
use terret_tree::Tree;

/// A client's data as it reads the home folder, on which a project's client file has no say.
pub struct Homes(Registry);

impl Homes {
    pub fn new(registry: &Registry) -> Self {
        Self(registry.for_user(Home::default()))
    }

    pub fn clients(&self) -> Result<Vec<std::sync::Arc<Client>>> {
        self.0.ids().map(|id| self.0.client(id)).collect()
    }

    /// Where a client's path below the home folder lies, given the variables that move it.
    pub fn locate(client: &Client, path: &RelPath) -> PathBuf {
        let moved = client.user.moves.iter().find_map(|it| {
            let folder = env::var_os(&it.variable).map(PathBuf::from).filter(|folder| folder.is_absolute())?;
            Some(folder.join(it.to.join(path.below(&it.from)?).as_str()))
        });
        moved.unwrap_or_else(|| env::home_dir().unwrap_or_default().join(path.as_str()))
    }

    fn read(client: &Client, path: &RelPath, format: Format) -> Value {
        let file = Self::locate(client, path);
        terret_tree::seen::content(&file);
        let text = std::fs::read_to_string(file).unwrap_or_default();
        terret_edit::parse(path, format, &text).unwrap_or_default()
    }

    /// Whether the client has recorded trust in the folder; `None` if it keeps no such record.
    pub fn trusts(&self, id: &str, root: &Path) -> Option<bool> {
        let client = self.0.client(id).ok()?;
        let switch = client.user.trust.as_ref()?.for_path(&root.to_string_lossy());
        let file = client.files.get(&switch.file)?;
        let settings = Self::read(&client, &file.path, file.format);
        Some(terret_edit::get(&settings, &switch.key).is_some_and(|found| switch.is_set_by(found)))
    }

    /// Makes active what only awaited a trust or an approval that this machine has on record.
    pub fn activate(&self, tree: &Tree, outputs: &[Output], deliveries: &mut [Delivery]) {
        let mut records = std::collections::HashMap::new();
        for delivery in deliveries.iter_mut().filter(|delivery| delivery.state == State::Inactive) {
            let (trusted, approvals) = records.entry(delivery.client.clone()).or_insert_with(|| {
                let approvals = self.0.client(&delivery.client).ok().and_then(|client| {
                    let file = client.launch.iter().find_map(|launch| launch.agent_approvals.as_ref())?;
                    Some(Self::read(&client, file, Format::Json)[&*tree.root().to_string_lossy()].take())
                });
                (self.trusts(&delivery.client, tree.root()) == Some(true), approvals)
            });
            let is_approved = |hashes: &serde_json::Map<String, Value>| {
                let planned = outputs.iter().find_map(|output| match &output.content {
                    Content::File(file) if delivery.paths.contains(&output.path) => Some(file.clone()),
                    _ => None,
                });
                let file = planned.or_else(|| tree.read(delivery.paths.first()?).ok()?);
                file.is_some_and(|file| hashes.values().any(|hash| *hash == text::sha256(&file.bytes)))
            };
            let met = match &delivery.awaits {
                Some(awaits) if awaits.condition == TRUST => *trusted,
                _ => {
                    delivery.kind == Kind::Agent
                        && approvals.as_ref().and_then(Value::as_object).is_some_and(is_approved)
                }
            };
            if met {
                (delivery.state, delivery.awaits) = (State::Active, None);
            }
        }
    }
}

/// The condition that `user.trust` records.
const TRUST: &str = "trust";
