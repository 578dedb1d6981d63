//! `terret probe`: tests a client's data against the installed client.

use serde_json::json;
use terret_clients::Registry;
use terret_model::text::count;
use terret_model::{Code, Diagnostic, Failure, Result};
use terret_probe::facts::{Probe, Subject, probe};

use crate::context::Context;
use crate::data_folder::{DataArgs, DataFolder};
use crate::machine::RunArgs;
use crate::outcome::{Exit, Outcome};
use crate::progress::Progress;
use crate::style::{BAD, FAINT, GOOD, STRONG, paint};

#[derive(clap::Args)]
pub struct Args {
    /// A client, or one of its surfaces
    id: String,
    /// Keep the result as the evidence that `terret clients` shows
    #[arg(long)]
    record: bool,
    #[command(flatten)]
    data: DataArgs,
    #[command(flatten)]
    run: RunArgs,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let data = DataFolder::open(&args.data, context)?;
    let mut registry = Registry::default();
    data.add_to(&mut registry)?;
    let host = args.run.host(context.find_project())?;
    let (mut outcome, mut surfaces, mut skipped) = (Outcome::default(), Vec::new(), Vec::new());
    let subjects = Subject::all(&registry, &[&args.id])?;
    for subject in &subjects {
        let target = &subject.target;
        let progress = Progress::new(context);
        progress.show(&format!("{}: starting", target.id));
        match probe(&host, subject, |done, all| progress.show(&format!("{}: {done} of {all} facts", target.id))) {
            Ok(found) => {
                report(&mut outcome, &target.id, &found);
                let today = jiff::Timestamp::now().strftime("%F").to_string();
                let file = args.record.then(|| data.record(&target.id, &found.record(&today))).transpose()?;
                file.iter().for_each(|file| outcome.say(format!("  recorded in {}", file.display())));
                surfaces.push(json!({
                    "surface": target.id, "checked": true, "client_version": found.client_version,
                    "findings": found.findings, "untested": found.untested, "recorded": file,
                }));
            }
            Err(reason) => {
                outcome.say(format!(
                    "{}  {}",
                    paint(STRONG, &target.id),
                    paint(FAINT, format!("not checked: {reason}"))
                ));
                surfaces.push(json!({"surface": target.id, "checked": false, "reason": reason.0}));
                let error = Diagnostic::error(Code::NotChecked, format!("cannot probe {}: {reason}", target.id));
                skipped
                    .push(error.hint("`terret clients` shows which clients run offline; the program must be on PATH"));
            }
        }
    }
    if skipped.len() == subjects.len() {
        return Err(Failure(skipped));
    }
    outcome.say(paint(FAINT, format!("Scratch home and project, no credentials, {}.", host.isolation().describe())));
    outcome.set("isolation", host.isolation());
    outcome.set("surfaces", surfaces);
    Ok(outcome)
}

fn report(outcome: &mut Outcome, surface: &str, found: &Probe) {
    let contradicted: Vec<_> =
        found.findings.iter().filter_map(|it| Some((&it.claim, it.contradiction.as_ref()?))).collect();
    let verdict = match contradicted.len() {
        0 => paint(GOOD, "no contradiction"),
        some => paint(BAD, count(some, "contradiction")),
    };
    let (tested, runs) = (count(found.findings.len(), "fact"), count(found.runs, "run"));
    let (name, version, untested) = (paint(STRONG, surface), &found.client_version, found.untested.len());
    outcome.say(format!("{name} {version}  {verdict}: {tested} tested in {runs}, {untested} with no test"));
    for (claim, seen) in contradicted {
        outcome.say(format!("  {claim}\n    but {seen}"));
        outcome.exit = Exit::Found;
    }
}
