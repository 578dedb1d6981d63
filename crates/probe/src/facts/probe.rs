//! Makes a surface's experiments, in as few runs of the real client as they allow.

use std::collections::BTreeSet;

use serde::Serialize;
use terret_clients::Run;

use super::experiment::{self, Experiment};
use super::list::Fact;
use super::subject::Subject;
use crate::marker::Marker;
use crate::sandbox::{Host, Sandbox, Unavailable};

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub claim: String,
    /// What the client did instead; absent if the claim held.
    pub contradiction: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Probe {
    pub client_version: String,
    pub runs: usize,
    pub findings: Vec<Finding>,
    /// The claims for which there is no experiment.
    pub untested: Vec<String>,
    /// The tools that the client offered, but for those of the servers and subagents that were planted.
    pub tools: BTreeSet<String>,
}

impl Probe {
    pub fn record(&self, date: &str) -> Run {
        let held = self.findings.iter().filter(|finding| finding.contradiction.is_none());
        Run {
            version: Run::VERSION,
            client_version: self.client_version.clone(),
            date: date.to_owned(),
            system: std::env::consts::OS.to_owned(),
            confirmed: held.map(|finding| finding.claim.clone()).collect(),
        }
    }
}

type Round<'a> = Vec<(usize, &'a Experiment)>;

/// Tests each fact that can be tested. `progress` is told how many facts are done, and of how many.
pub fn probe(host: &Host, subject: &Subject, progress: impl Fn(usize, usize)) -> Result<Probe, Unavailable> {
    let sandbox = Sandbox::open(host, &subject.target)?;
    sandbox.run_empty()?;
    let facts = subject.facts();
    let experiments: Round =
        facts.iter().enumerate().filter_map(|(at, fact)| Some((at, fact.experiment.as_ref()?))).collect();
    let (mut rounds, mut made, mut runs) = (pack(&experiments), Vec::<(Round, _)>::new(), 1);
    while let Some(round) = rounds.pop() {
        progress(made.iter().map(|(round, _)| round.len()).sum(), experiments.len());
        let recording = sandbox.run(&experiment::scenario(&round.iter().map(|(_, it)| *it).collect::<Vec<_>>()))?;
        runs += 1;
        if !recording.is_complete() && round.len() > 1 {
            // Halving finds the experiment that stops the client.
            rounds.extend(round.chunks(round.len().div_ceil(2)).map(<[_]>::to_vec));
        } else {
            made.push((round, recording));
        }
    }
    let offered = made.iter().flat_map(|(_, recording)| &recording.transcript.tools);
    let tools = offered.filter(|name| !Marker::is_in(name)).cloned().collect();
    let mut results = Vec::new();
    for (round, recording) in &made {
        for (at, experiment) in round {
            let stopped = (!experiment.was_made(recording))
                .then(|| format!("the client stopped; {}", recording.transcript.ending()));
            let objection = || experiment.checks.iter().find_map(|check| check.objection(recording, &tools));
            results.push((*at, stopped.or_else(objection)));
        }
    }
    results.sort();
    Ok(Probe {
        client_version: sandbox.version.clone(),
        runs,
        tools,
        findings: results
            .into_iter()
            .map(|(at, contradiction)| Finding { claim: facts[at].claim(), contradiction })
            .collect(),
        untested: facts.iter().filter(|fact| fact.experiment.is_none()).map(Fact::claim).collect(),
    })
}

fn pack<'a>(experiments: &Round<'a>) -> Vec<Round<'a>> {
    let mut rounds: Vec<Round> = Vec::new();
    for (at, experiment) in experiments {
        match rounds.iter_mut().find(|round| round.iter().all(|(_, other)| experiment.tolerates(other))) {
            Some(round) => round.push((*at, experiment)),
            None => rounds.push(vec![(*at, experiment)]),
        }
    }
    rounds
}
