//! Findings grouped by cause, each group with its cure.

use std::collections::HashSet;

use terret_insight::doctor::{Finding, Presence, title};
use terret_model::{Severity, text};
use terret_project::Checkup;

use crate::layout::{FEW, Page, pad, shorten, width};
use crate::style::{BAD, FAINT, GOOD, STRONG, WARN, paint};

/// A message keeps at least this much room beside its place, or else goes below it.
const MESSAGE_ROOM: usize = 28;

/// `fix` is the command that repairs.
pub fn page(checkup: &Checkup, fix: &str, all: bool, columns: usize) -> Page {
    let (mut page, fix) = (Page::new(columns), format!("`{fix}`"));
    clients(&mut page, &checkup.clients);
    findings(&mut page, &checkup.findings, &fix, all);
    page.gap();
    page.line(verdict(&checkup.findings, &fix).unwrap_or_else(|| paint(GOOD, "Nothing is wrong.")));
    page
}

fn clients(page: &mut Page, presences: &[Presence]) {
    let (here, absent): (Vec<_>, Vec<_>) = presences.iter().partition(|presence| presence.installed);
    let shown = |presence: &&Presence| {
        let version = presence.version.as_ref().map(|version| format!("\u{a0}{}", paint(FAINT, version)));
        format!("{}\u{a0}{}{}", paint(GOOD, "●"), presence.id, version.unwrap_or_default())
    };
    let absent = absent.iter().map(|presence| paint(FAINT, format!("○\u{a0}{}", presence.id)));
    page.wrap("", &here.iter().map(shown).chain(absent).collect::<Vec<_>>().join("  "));
}

fn findings(page: &mut Page, findings: &[Finding], fix: &str, all: bool) {
    let heading = |finding: &Finding| (finding.diagnostic.severity, title(finding.diagnostic.code));
    for group in findings.chunk_by(|a, b| heading(a) == heading(b)) {
        let first = &group[0].diagnostic;
        let label = match first.severity {
            Severity::Error => paint(BAD, "error"),
            Severity::Warning => paint(WARN, "warning"),
            Severity::Note => paint(FAINT, "note"),
        };
        page.gap();
        page.line(format!("{label}: {}", paint(STRONG, title(first.code))));
        let shown = if all || group.len() <= FEW + 1 { group.iter().collect() } else { sample(group) };
        let place = |finding: &Finding| {
            let line = finding.diagnostic.line.map(|line| format!(":{line}")).unwrap_or_default();
            finding.diagnostic.file.as_ref().map(|file| format!("{file}{line}")).unwrap_or_default()
        };
        let message = |finding: &Finding| {
            let clients: Vec<&str> = finding.clients.iter().map(String::as_str).collect();
            let clients = if clients.is_empty() { String::new() } else { format!(" ({})", clients.join(", ")) };
            format!("{}{}", finding.diagnostic.message, paint(FAINT, clients))
        };
        let room = shown.iter().map(|finding| width(&place(finding))).max().unwrap_or_default();
        let fits = |finding: &&Finding| room + 4 + width(&message(finding)).min(MESSAGE_ROOM * 2) <= page.columns;
        let is_beside = room + MESSAGE_ROOM < page.columns && shown.iter().all(fits);
        for finding in &shown {
            match place(finding) {
                place if place.is_empty() => page.wrap("  ", &message(finding)),
                place if is_beside => page.wrap(&format!("  {}", pad(&place, room + 2)), &message(finding)),
                place => {
                    page.line(format!("  {}", if all { place } else { shorten(&place, page.columns - 2) }));
                    page.wrap("    ", &message(finding));
                }
            }
        }
        page.more(shown.len(), group.len());
        let mut said = HashSet::new();
        for finding in shown {
            let cure = if finding.fix.is_some() { Some(fix) } else { finding.diagnostic.hint.as_deref() };
            if let Some(cure) = cure
                && said.insert(cure)
            {
                page.wrap(&format!("  {} ", paint(GOOD, "→")), cure);
            }
        }
    }
}

/// A few findings, among them one of each sort.
fn sample(group: &[Finding]) -> Vec<&Finding> {
    let mut sorts = HashSet::new();
    let firsts = (0..group.len()).filter(|at| sorts.insert((&group[*at].diagnostic.hint, &group[*at].clients)));
    let mut chosen: Vec<usize> = firsts.take(FEW + 1).collect();
    let rest: Vec<usize> =
        (0..group.len()).filter(|at| !chosen.contains(at)).take(FEW.saturating_sub(chosen.len())).collect();
    chosen.extend(rest);
    chosen.sort_unstable();
    chosen.into_iter().map(|at| &group[at]).collect()
}

/// The totals, unless there is no finding.
fn verdict(findings: &[Finding], fix: &str) -> Option<String> {
    let counts = [(Severity::Error, "error"), (Severity::Warning, "warning"), (Severity::Note, "note")]
        .map(|(severity, noun)| (findings.iter().filter(|it| it.diagnostic.severity == severity).count(), noun));
    let counted: Vec<String> =
        counts.iter().filter(|it| it.0 > 0).map(|(count, noun)| text::count(*count, noun)).collect();
    let fixable = findings.iter().filter(|finding| finding.fix.is_some()).count();
    let fixable = if fixable > 0 { format!("; {fix} repairs {fixable}") } else { String::new() };
    (!counted.is_empty()).then(|| counted.join(", ") + &fixable)
}
