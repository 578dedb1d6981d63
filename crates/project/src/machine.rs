//! The clients' programs on this machine: whether they are installed, and in which release.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use terret_clients::{Client, Registry, Run, Surface};
use terret_insight::doctor::Presence;
use terret_model::Result;
use terret_probe::Host;
use terret_tree::{System, Tree};

use crate::client_homes::ClientHomes;
use crate::environment::Environment;

/// The clients of a project that names and shows none.
pub const USUAL_CLIENTS: [&str; 6] = ["claude", "codex", "copilot", "cursor", "gemini", "opencode"];
const VERSION_TIMEOUT: Duration = Duration::from_secs(15);

/// This machine, for running clients. No program is taken from inside `project`.
pub fn host(env: &Environment, project: Option<&Path>, timeout: Duration) -> Result<Host> {
    Ok(Host::new(env.program()?.to_owned(), env.temp_dir.clone(), project, timeout, |name| env.variable(name)))
}

/// This machine, for finding programs and asking for versions. The home folder counts as no project.
pub(crate) fn host_of(env: &Environment, root: &Path) -> Result<Host> {
    let holds_home = env.home.as_ref().is_some_and(|home| home.starts_with(root));
    host(env, (!holds_home).then_some(root), VERSION_TIMEOUT)
}

/// Without a source: the clients that the repository has files for or that are on this machine, or else the usual ones.
pub(crate) fn in_use(tree: &Tree, registry: &Registry, host: &Host) -> Result<Vec<Surface>> {
    let mut ids = if tree.is_home() { Vec::new() } else { terret_import::detect(tree, registry)? };
    for id in registry.ids() {
        if is_installed(host, &*registry.client(id)?) {
            ids.push(id.to_owned());
        }
    }
    if ids.is_empty() { registry.targets(&USUAL_CLIENTS) } else { registry.targets(&ids) }
}

pub(crate) fn is_installed(host: &Host, client: &Client) -> bool {
    client.programs.iter().any(|program| !host.find(program).is_empty())
}

/// Each client once. Versions are asked for side by side, since a client may take seconds to say.
pub(crate) fn presences(host: &Host, homes: &ClientHomes<'_>, targets: &[Surface], tree: &Tree) -> Vec<Presence> {
    let (system, root) = (tree.system(), tree.root());
    let presence = |surfaces: &[Surface]| {
        let client = &surfaces[0].client;
        let probed = surfaces.iter().filter_map(|target| Some(Run::built_in(&target.id)?.client_version));
        let stated = client.evidence_of(None).map(|evidence| evidence.version.clone());
        let mut evidence: Vec<String> = probed.chain(stated).filter(|it| it.starts_with(char::is_numeric)).collect();
        evidence.sort();
        evidence.dedup();
        let packaged = || surfaces.iter().find_map(|target| packaged_version(system, host, target));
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
fn packaged_version(system: &System, host: &Host, target: &Surface) -> Option<String> {
    let launch = target.launch()?;
    let package = launch.package.as_deref()?.strip_prefix("npm:")?;
    let program = system.real_path(host.find(&launch.program).first()?);
    program.ancestors().skip(1).take(3).find_map(|folder| {
        let manifest: Value = serde_json::from_str(&system.read_text(&folder.join("package.json"))).ok()?;
        (manifest["name"] == package).then(|| manifest["version"].as_str().map(str::to_owned))?
    })
}
