//! The clients on this machine: whether they are installed, in which release, and what they trust.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use terret_clients::{Client, Home, Registry, Run, Target};
use terret_insight::doctor::Presence;
use terret_model::{Content, Delivery, Diagnostic, Format, Kind, Output, RelPath, Result, State, text};
use terret_probe::Host;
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
            let folder = env::var_os(&it.variable).filter(|folder| !folder.is_empty())?;
            Some(PathBuf::from(folder).join(it.to.join(path.below(&it.from)?).as_str()))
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
        let switch = client.user.trust.as_ref()?;
        let file = client.files.get(&switch.file)?;
        let fill = |text: &str| text.replace("{path}", &root.to_string_lossy());
        let key: Vec<String> = switch.key.iter().map(|part| fill(part)).collect();
        let wanted = switch.value.as_str().map_or(switch.value.clone(), |text| fill(text).into());
        let settings = Self::read(&client, &file.path, file.format);
        let found = terret_edit::get(&settings, &key);
        Some(found.is_some_and(|it| *it == wanted || it.as_array().is_some_and(|list| list.contains(&wanted))))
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

/// This machine, for finding programs and asking for versions. No program is taken from inside the project.
pub fn host(root: &Path) -> Result<Host> {
    let terret = env::current_exe().map_err(|error| Diagnostic::io("find", "terret", &error))?;
    let project = Some(root).filter(|root| env::home_dir().is_none_or(|home| !home.starts_with(root)));
    Ok(Host::new(terret, env::temp_dir(), project, Duration::from_secs(15), |name| env::var(name).ok()))
}

pub fn is_installed(host: &Host, client: &Client) -> bool {
    client.programs.iter().any(|program| !host.find(program).is_empty())
}

/// Each client once. Versions are asked for side by side, since a client may take seconds to say.
pub fn presences(host: &Host, homes: &Homes, targets: &[Target], root: &Path) -> Vec<Presence> {
    let presence = |surfaces: &[Target]| {
        let client = &surfaces[0].client;
        let probed = surfaces.iter().filter_map(|target| Some(Run::built_in(&target.id)?.client_version));
        let stated = client.evidence_of(None).map(|evidence| evidence.version.clone());
        let mut evidence: Vec<String> = probed.chain(stated).filter(|it| it.starts_with(char::is_numeric)).collect();
        evidence.sort();
        evidence.dedup();
        let packaged = || surfaces.iter().find_map(|target| packaged_version(host, target));
        let version = packaged().or_else(|| surfaces.iter().find_map(|target| terret_probe::version(host, target)));
        let (installed, trusted) = (is_installed(host, client), homes.trusts(&client.id, root));
        Presence { id: client.id.clone(), installed, version, evidence, trusted }
    };
    std::thread::scope(|scope| {
        let clients = targets.chunk_by(|a, b| a.client.id == b.client.id);
        let running: Vec<_> = clients.map(|surfaces| scope.spawn(|| presence(surfaces))).collect();
        running.into_iter().filter_map(|thread| thread.join().ok()).collect()
    })
}

/// The version in the npm package that holds the program, which spares starting it.
fn packaged_version(host: &Host, target: &Target) -> Option<String> {
    let launch = target.launch()?;
    let package = launch.package.as_deref()?.strip_prefix("npm:")?;
    let program = host.find(&launch.program).first()?.canonicalize().ok()?;
    program.ancestors().skip(1).take(3).find_map(|folder| {
        let manifest: Value = serde_json::from_slice(&std::fs::read(folder.join("package.json")).ok()?).ok()?;
        (manifest["name"] == package).then(|| manifest["version"].as_str().map(str::to_owned))?
    })
}
