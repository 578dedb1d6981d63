//! `terret probe`: tests a client's data against the installed client.

use std::collections::BTreeSet;

use serde::Serialize;
use terret_clients::Registry;
use terret_model::text::count;
use terret_model::{Code, Diagnostic, Failure, Result};
use terret_probe::Isolation;
use terret_probe::facts::{Finding, Probe, Subject, probe};
use terret_project::Environment;

use crate::arguments::RunArgs;
use crate::data_folder::{DataArgs, DataFolder};
use crate::output::{Exit, Report, Ui};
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

#[derive(Serialize)]
pub struct Probed {
    isolation: Isolation,
    surfaces: Vec<ProbedSurface>,
}

#[derive(Serialize)]
struct ProbedSurface {
    surface: String,
    checked: bool,
    #[serde(flatten)]
    result: Attempt,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Attempt {
    Ran {
        client_version: String,
        findings: Vec<Finding>,
        untested: Vec<String>,
        tools: BTreeSet<String>,
        recorded: Option<String>,
        #[serde(skip)]
        runs: usize,
    },
    Unavailable {
        reason: String,
    },
}

impl Report for Probed {
    fn render(&self, ui: &mut Ui) {
        self.surfaces.iter().for_each(|surface| surface.render(ui));
        ui.say(paint(FAINT, format!("Scratch home and project, no credentials, {}.", self.isolation.describe())));
    }

    fn exit(&self) -> Exit {
        Exit::found_if(self.surfaces.iter().any(|surface| !surface.contradictions().is_empty()))
    }
}

impl ProbedSurface {
    /// Each claim that did not hold, with what was seen instead.
    fn contradictions(&self) -> Vec<String> {
        let Attempt::Ran { findings, .. } = &self.result else { return Vec::new() };
        findings
            .iter()
            .filter_map(|it| Some(format!("  {}\n    but {}", it.claim, it.contradiction.as_ref()?)))
            .collect()
    }

    fn render(&self, ui: &mut Ui) {
        let (name, contradictions) = (paint(STRONG, &self.surface), self.contradictions());
        match &self.result {
            Attempt::Unavailable { reason } => {
                ui.say(format!("{name}  {}", paint(FAINT, format!("not checked: {reason}"))))
            }
            Attempt::Ran { client_version, findings, untested, tools, recorded, runs } => {
                let verdict = match contradictions.len() {
                    0 => paint(GOOD, "no contradiction"),
                    some => paint(BAD, count(some, "contradiction")),
                };
                let (tested, runs, untested) = (count(findings.len(), "fact"), count(*runs, "run"), untested.len());
                ui.say(format!(
                    "{name} {client_version}  {verdict}: {tested} tested in {runs}, {untested} with no test"
                ));
                if !tools.is_empty() {
                    ui.say(paint(FAINT, format!("  tools: {}", Vec::from_iter(tools.iter().cloned()).join(", "))));
                }
                contradictions.iter().for_each(|contradiction| ui.say(contradiction));
                recorded.iter().for_each(|file| ui.say(format!("  recorded in {file}")));
            }
        }
    }
}

pub fn run(args: Args, env: &Environment) -> Result<Probed> {
    let data = DataFolder::open(&args.data, env)?;
    let mut registry = Registry::default();
    data.add_to(&mut registry)?;
    let host = args.run.host(env, env.find_project())?;
    let (mut surfaces, mut skipped) = (Vec::new(), Vec::new());
    for subject in &Subject::all(&registry, &[&args.id])? {
        let (id, progress) = (&subject.target.id, Progress::new(env));
        progress.show(&format!("{id}: starting"));
        let result = match probe(&host, subject, |done, all| progress.show(&format!("{id}: {done} of {all} facts"))) {
            Ok(found) => {
                let today = jiff::Timestamp::now().strftime("%F").to_string();
                let recorded = if args.record {
                    Some(data.record(id, &found.record(&today))?.display().to_string())
                } else {
                    None
                };
                let Probe { client_version, runs, findings, untested, tools } = found;
                Attempt::Ran { client_version, findings, untested, tools, recorded, runs }
            }
            Err(reason) => {
                let error = Diagnostic::error(Code::NotChecked, format!("cannot probe {id}: {reason}"));
                skipped
                    .push(error.hint("`terret clients` shows which clients run offline; the program must be on PATH"));
                Attempt::Unavailable { reason: reason.to_string() }
            }
        };
        surfaces.push(ProbedSurface { surface: id.clone(), checked: matches!(result, Attempt::Ran { .. }), result });
    }
    if skipped.len() == surfaces.len() {
        return Err(Failure(skipped));
    }
    Ok(Probed { isolation: host.isolation(), surfaces })
}
