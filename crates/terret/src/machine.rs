//! The clients' programs on this machine: whether they are installed, and in which release.

use std::env;
use std::path::Path;
use std::time::Duration;

use serde_json::Value;
use terret_clients::{Client, Run, Target};
use terret_insight::doctor::Presence;
use terret_model::{Diagnostic, Result};
use terret_probe::Host;

use crate::homes::Homes;

#[derive(clap::Args)]
pub struct RunArgs {
    /// End a run of a client after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 120, value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
}

impl RunArgs {
    /// This machine, for running clients. No program is taken from inside `project`.
    pub fn host(&self, project: Option<&Path>) -> Result<Host> {
        let terret = env::current_exe().map_err(|error| Diagnostic::io("find", "terret", &error))?;
        Ok(Host::new(terret, env::temp_dir(), project, Duration::from_secs(self.timeout), |name| env::var(name).ok()))
    }
}

/// This machine, for finding programs and asking for versions. The home folder counts as no project.
pub fn host(root: &Path) -> Result<Host> {
    RunArgs { timeout: 15 }.host(Some(root).filter(|root| env::home_dir().is_none_or(|home| !home.starts_with(root))))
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
