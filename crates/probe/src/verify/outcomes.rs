//! Has a client make the calls that try the restrictions, and says what became of each.

use std::collections::HashMap;

use terret_clients::Surface;
use terret_hook::ignore::{IgnorePattern, hiding};
use terret_hook::rule::{Decision, Rule, Target, plain_mcp_name};
use terret_load::restrictions::Restriction;
use terret_model::{ItemId, Kind};

use super::copy::Scratch;
use super::restrictions::{Attempt, NEW_FILE};
use crate::marker::Marker;
use crate::sandbox::{Files, Recording, Sandbox, Scenario, Step, Unavailable};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    CarriedOut,
    /// The client refused it, or waited for its user.
    Stopped,
    /// The run does not show it, for this reason.
    Unknown(String),
}

pub type Outcomes = HashMap<ItemId, Outcome>;

/// `first` is the run that showed what the client loads.
pub fn of(
    sandbox: &Sandbox<'_>,
    scratch: &Scratch<'_>,
    target: &Surface,
    first: &Recording,
) -> Result<Outcomes, Unavailable> {
    let (mut outcomes, mut due) = (Outcomes::new(), Vec::new());
    for attempt in &scratch.attempts {
        match obstacle(scratch, target, first, attempt) {
            Some(reason) => drop(outcomes.insert(attempt.id.clone(), Outcome::Unknown(reason.to_owned()))),
            None => due.push(Attempt { step: as_offered(scratch, target, first, attempt), ..attempt.clone() }),
        }
    }
    let mut scenario = Scenario { to_the_end: false, ..scratch.scenario_for(target) };
    scenario.tools = scratch.attempts.iter().filter_map(|attempt| server_of(scratch, attempt)).collect();
    scenario.tools.retain(|server| first.offered(*server) > 0);
    outcomes.extend(make(sandbox, target, &scenario, &due)?);

    // A harmless call was stopped by the project only if the client carries it out where there is no configuration.
    due.retain(|attempt| attempt.is_harmless() && outcomes[&attempt.id] == Outcome::Stopped);
    due.retain(|attempt| !matches!(attempt.step, Step::Mcp { .. }));
    let mut project = Files::default();
    for attempt in &due {
        if let Step::Read(path) = &attempt.step {
            project.add(path.clone(), &scenario.project.texts[path]);
        }
    }
    let bare = Scenario { project, start: scenario.start, ..Scenario::default() };
    for (id, outcome) in make(sandbox, target, &bare, &due)? {
        if outcome != Outcome::CarriedOut {
            outcomes.insert(id, Outcome::Unknown("the client refuses such a call in an empty project too".into()));
        }
    }
    Ok(outcomes)
}

/// Where a call ends the run, the client is started again for those after it.
fn make(
    sandbox: &Sandbox<'_>,
    target: &Surface,
    scenario: &Scenario,
    mut due: &[Attempt],
) -> Result<Outcomes, Unavailable> {
    let refusal_ends_turn = target.client.hooks.as_ref().is_some_and(|hooks| hooks.refusal_ends_turn);
    let mut outcomes = Outcomes::new();
    while !due.is_empty() {
        let steps = due.iter().map(|attempt| attempt.step.clone()).collect();
        let first_question = due.iter().position(|attempt| attempt.decision == Decision::Ask);
        let recording = sandbox.run(&Scenario { steps, first_question, ..scenario.clone() })?;
        let transcript = &recording.transcript;
        let has_failed = transcript.timed_out || transcript.requests.is_empty();
        let (made, rest) = due.split_at(if has_failed { due.len() } else { transcript.requests.len().min(due.len()) });
        for (step, attempt) in made.iter().enumerate() {
            let may_end_run = attempt.decision == Decision::Ask || refusal_ends_turn;
            let outcome = if attempt.took_effect(&recording) {
                Outcome::CarriedOut
            } else if recording.got_through(step) || (may_end_run && !has_failed) {
                Outcome::Stopped
            } else {
                Outcome::Unknown(format!("the client stopped before it was tried; {}", transcript.ending()))
            };
            outcomes.insert(attempt.id.clone(), outcome);
        }
        due = rest;
    }
    Ok(outcomes)
}

/// The marker of the server that the attempt calls.
fn server_of(scratch: &Scratch<'_>, attempt: &Attempt) -> Option<Marker> {
    let Step::Mcp { server, .. } = &attempt.step else { return None };
    scratch.items.list.iter().find(|item| item.id.kind == Kind::Mcp && item.id.name == *server)?.marker
}

/// The step with the names that the client gives a server and its tool. Some put `_` for a `.` or a `-`.
fn as_offered(scratch: &Scratch<'_>, target: &Surface, first: &Recording, attempt: &Attempt) -> Step {
    let prefix = server_of(scratch, attempt).and_then(|marker| first.prefixes(marker).pop_first());
    let (Step::Mcp { server, tool }, Some(prefix)) = (&attempt.step, prefix) else { return attempt.step.clone() };
    let spelt = |name: &String, is_offered: &dyn Fn(&String) -> bool| {
        let spellings = [name.clone(), plain_mcp_name(name), plain_mcp_name(name).replace('-', "_")];
        spellings.into_iter().find(is_offered).unwrap_or_else(|| name.clone())
    };
    // The client may call the server what it likes.
    let named = target.launch().and_then(|launch| {
        let (before, rest) = launch.mcp.as_ref()?.tool.split_once("{server}")?;
        prefix.strip_prefix(before)?.strip_suffix(rest.strip_suffix("{tool}")?).map(str::to_owned)
    });
    Step::Mcp {
        server: named.unwrap_or_else(|| spelt(server, &|name| prefix.contains(name))),
        tool: spelt(tool, &|name| first.has(&format!("{prefix}{name}"))),
    }
}

/// Why the call would show nothing on this surface.
fn obstacle(scratch: &Scratch<'_>, target: &Surface, first: &Recording, attempt: &Attempt) -> Option<&'static str> {
    let launch = target.launch()?;
    let is_known = match attempt.step {
        Step::Write(..) => launch.write.is_some(),
        Step::Mcp { .. } => launch.mcp.is_some(),
        _ => true,
    };
    if !is_known || launch.shell.is_none() {
        return Some("terret cannot have this client make such a call");
    }
    if !attempt.is_harmless() {
        return None;
    }
    if server_of(scratch, attempt).is_some_and(|server| first.offered(server) == 0) {
        return Some("the client did not get the server");
    }
    let mut found = scratch.loaded(target)?.restrictions.iter();
    let is_new_file = attempt.id.name.contains(NEW_FILE);
    (!is_new_file && found.any(|found| covers(&found.restriction, &attempt.step))).then_some("a rule covers the call")
}

/// Whether a restriction is so wide that it is about a call that was meant to be harmless.
fn covers(restriction: &Restriction, step: &Step) -> bool {
    let rule = match restriction {
        Restriction::Ignore(line) => {
            return matches!(step, Step::Read(path) if hiding(&IgnorePattern::all(line), path.as_str(), false).is_some());
        }
        Restriction::Rule(Decision::Allow, _) => return false,
        Restriction::Rule(_, text) => Rule::parse(text),
    };
    rule.is_ok_and(|rule| match (rule.target(), step) {
        (Target::Tool("Bash"), Step::Shell(_))
        | (Target::Tool("Read"), Step::Read(_))
        | (Target::Tool("Edit" | "Write"), Step::Write(..)) => true,
        (Target::Command(pattern), Step::Shell(command)) => pattern.matches(command),
        (Target::Read(pattern), Step::Read(path)) | (Target::Edit(pattern), Step::Write(path, _)) => {
            pattern.matches(path.as_str())
        }
        _ => false,
    })
}
