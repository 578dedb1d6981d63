//! Runs a client on a scratch copy of a project's configuration, and counts what its model is sent.
//!
//! The copy is made from the files on disk, whoever wrote them. Each item in it carries markers, and whatever could
//! run is replaced by a recorder.

mod copy;
mod expectation;
mod hooks;
mod item;
mod listings;
mod observe;
mod passages;
mod samples;
mod settings;
mod survey;
#[cfg(test)]
mod tests;
mod trials;

use terret_clients::Target;
use terret_model::{Delivery, Document};

use crate::stage::{Host, Stage, Unavailable};
pub use copy::Scratch;
pub use observe::{Arrival, Observation, Verdict};

/// What terret means the clients to get. It is empty for a repository that does not use terret.
#[derive(Debug, Clone, Copy, Default)]
pub struct Intent<'a> {
    pub documents: &'a [Document],
    pub deliveries: &'a [Delivery],
    /// The patterns of `[accept]`, each with its reason.
    pub accept: &'a [(String, String)],
}

/// What one surface did with the project's files.
#[derive(Debug)]
pub struct Report {
    pub client_version: String,
    /// How the client ended, if it works in an empty project but never asked its model in this one.
    pub stopped: Option<String>,
    /// How much longer the first request is than in an empty project.
    pub always_loaded_bytes: usize,
    pub observations: Vec<Observation>,
}

impl Report {
    pub fn passed(&self) -> bool {
        self.stopped.is_none() && !self.observations.iter().any(Observation::fails)
    }
}

pub fn verify(host: &Host, target: &Target, scratch: &Scratch<'_>) -> Result<Report, Unavailable> {
    let stage = Stage::open(host, target)?;
    let baseline = stage.rehearse()?;
    let take = stage.run(&scratch.scene_for(target))?;
    let stopped = take.transcript.requests.is_empty().then(|| take.transcript.ending());
    Ok(Report {
        client_version: stage.version.clone(),
        always_loaded_bytes: take.first_request().len().saturating_sub(baseline),
        observations: if stopped.is_some() { Vec::new() } else { observe::all(scratch, target, &take) },
        stopped,
    })
}
