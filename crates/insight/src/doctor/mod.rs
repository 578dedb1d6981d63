//! What keeps a client from getting what the project means it to get. Each finding has a cure.

mod declarations;
mod documents;
mod finding;
mod machine;
mod places;
mod programs;
mod reach;
mod texts;

use std::collections::{BTreeMap, BTreeSet};

use terret_clients::Target;
use terret_model::{Code, Diagnostic, Ownership, RelPath, Severity};
use terret_source::Items;
use terret_tree::Tree;

pub use finding::{Finding, Fix, title};
pub use machine::{Machine, Presence};

use crate::survey::{Files, Survey};

/// What is examined.
pub struct Patient<'a> {
    pub tree: &'a Tree,
    /// The surfaces that are in use.
    pub targets: &'a [Target],
    /// Surfaces that a teammate may well use. What hurts only those is a note.
    pub bystanders: &'a [Target],
    /// The skill folders of every known client.
    pub skill_folders: &'a [RelPath],
    /// In a terret project. Its output is judged by its source, and by the plan.
    pub source: Option<(&'a Items, &'a dyn Ownership)>,
    pub machine: &'a Machine<'a>,
}

struct Examination<'a> {
    patient: &'a Patient<'a>,
    targets: &'a [Target],
    files: &'a Files<'a>,
    survey: &'a Survey<'a>,
    findings: BTreeMap<Sameness, Finding>,
}

/// What makes a finding the same for several clients: its code, file, line and message.
type Sameness = (Code, Option<String>, Option<usize>, String);

/// The findings, gravest first.
pub fn examine(patient: &Patient<'_>) -> Vec<Finding> {
    let (targets, files) = ([patient.targets, patient.bystanders].concat(), Files::new(patient.tree));
    let survey = Survey::of(&files, &targets);
    let mut examination =
        Examination { patient, targets: &targets, files: &files, survey: &survey, findings: BTreeMap::new() };
    examination.check_places();
    examination.check_declarations();
    examination.check_documents();
    examination.check_reach();
    examination.check_texts();
    examination.check_programs();
    examination.check_machine();
    for fault in survey.faults.iter().cloned().chain(files.take_faults()) {
        examination.add(fault, None);
    }
    let in_use = |surface: &String| patient.targets.iter().any(|target| target.id == *surface);
    let (mut findings, mut missed) = (Vec::new(), BTreeMap::<_, Vec<Diagnostic>>::new());
    for mut finding in examination.findings.into_values() {
        if finding.clients.iter().any(in_use) {
            finding.clients.retain(in_use);
        } else if !finding.clients.is_empty() {
            finding.diagnostic.severity = Severity::Note;
        }
        finding.clients = by_client(&finding.clients, &targets);
        match (finding.diagnostic.severity, finding.diagnostic.code) {
            (Severity::Note, Code::NotDelivered) => missed.entry(finding.clients).or_default().push(finding.diagnostic),
            _ => findings.push(finding),
        }
    }
    // That a client which nobody uses here would miss things takes one line to say.
    for (clients, mut all) in missed {
        let more = if all.len() > 1 { format!("and {} more ", all.len() - 1) } else { String::new() };
        let diagnostic = Diagnostic { message: format!("{more}would not be loaded"), ..all.swap_remove(0) };
        findings.push(Finding { clients, ..diagnostic.into() });
    }
    findings.sort_by_key(|finding| finding.diagnostic.severity);
    findings
}

/// The surfaces, with a client's id in place of all of its own.
fn by_client(surfaces: &BTreeSet<String>, targets: &[Target]) -> BTreeSet<String> {
    let is_spared = |client: &str| targets.iter().any(|it| it.client.id == client && !surfaces.contains(&it.id));
    let hurt = targets.iter().filter(|target| surfaces.contains(&target.id));
    hurt.map(|target| if is_spared(&target.client.id) { &target.id } else { &target.client.id }).cloned().collect()
}

impl Examination<'_> {
    /// Records a finding, or one more client that it hurts.
    fn add(&mut self, diagnostic: Diagnostic, hurts: Option<&Target>) -> &mut Finding {
        let key = (diagnostic.code, diagnostic.file.clone(), diagnostic.line, diagnostic.message.clone());
        let finding = self.findings.entry(key).or_insert_with(|| diagnostic.into());
        finding.clients.extend(hurts.map(|target| target.id.clone()));
        finding
    }

    fn is_generated(&self, path: &RelPath) -> bool {
        self.patient.source.is_some_and(|(_, ledger)| ledger.owns_file(&self.files.real(path)) || ledger.created(path))
    }

    /// The cure for a fault of layout, which is terret's own job.
    fn rearrange(&self) -> &'static str {
        match self.patient.source {
            Some(_) => "run `terret import`, which takes the files in and gives every client one copy",
            None => "run `terret init`, which gives every client one copy",
        }
    }
}

#[cfg(test)]
mod tests;
