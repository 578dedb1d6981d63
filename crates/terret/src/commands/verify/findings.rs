//! What needs attention after a verification, grouped by cause.

use std::collections::{BTreeMap, BTreeSet};

use terret_clients::Surface;
use terret_model::text::some_of;
use terret_model::{Code, Diagnostic, Severity};
use terret_probe::Unavailable;
use terret_probe::verify::{Observation, Report, Start, Verdict};

pub type Checked<'a> = (&'a Surface, Result<Report, Unavailable>);

/// A message names this many items or files; the table and the JSON have all.
const NAMED: usize = 4;

pub fn of(checked: &[Checked<'_>], start: &Start) -> Vec<Diagnostic> {
    let (mut found, mut groups) = (Vec::new(), BTreeMap::<_, Vec<&Observation>>::new());
    for (target, report) in checked.iter().filter_map(|(target, result)| Some((target, result.as_ref().ok()?))) {
        found.extend(report.stopped.iter().map(|ending| {
            Diagnostic::error(Code::DoesNotStart, format!("{} does not start in this project; {ending}", target.id))
                .hint("it starts in an empty project, so it refuses one of these files")
        }));
        if report.stopped.is_none() && report.got_nothing() {
            let hint = format!("`terret clients {}` says what it reads; `--clients` leaves it out", target.id);
            found.push(
                Diagnostic::error(Code::Missing, format!("{} got nothing of this project", target.id)).hint(hint),
            );
        }
        for seen in report.observations.iter().filter(|seen| !seen.accepted) {
            // Unchecked items share their reason across clients, and are one note.
            let surface = Some(&seen.surface).filter(|_| seen.verdict != Verdict::NotChecked);
            groups.entry((seen.verdict, surface, seen.count, seen.planned, &seen.reason)).or_default().push(seen);
        }
    }
    found.extend(groups.values().filter_map(|group| describe(group, start)));
    found
}

fn describe(group: &[&Observation], start: &Start) -> Option<Diagnostic> {
    let first = group.first()?;
    let ids: BTreeSet<_> = group.iter().map(|seen| (seen.kind, &seen.name)).collect();
    let items = some_of(ids.iter().map(|(kind, name)| format!("{kind}/{}", printable(name))), NAMED);
    let (surface, files) = (&first.surface, some_of(&first.files, NAMED));
    let place = format!("{}/{} is in {files}", first.kind, printable(&first.name));
    let (code, message, hint) = match first.verdict {
        Verdict::Ok | Verdict::Absent => return None,
        Verdict::NotChecked => {
            let surfaces = some_of(group.iter().map(|seen| &seen.surface).collect::<BTreeSet<_>>(), NAMED);
            let message = format!("{items}: not checked in {surfaces}, as {}", first.reason.as_ref()?);
            return Some(Diagnostic::note(Code::NotChecked, message));
        }
        Verdict::Duplicate => {
            let times = if first.count == 2 { "twice".to_owned() } else { format!("{} times", first.count) };
            // One file may arrive by two ways, such as an import.
            let place = match first.files.len() {
                1 => format!("`terret explain {}/{}` shows the ways", first.kind, printable(&first.name)),
                _ => place,
            };
            let cure = if first.planned {
                format!("remove the extra copy, or add `{}` to [accept]", first.problem.as_ref()?)
            } else {
                "remove the extra copy, or let `terret init` choose the places".to_owned()
            };
            (Code::Duplicate, format!("{surface} gets {items} {times}"), format!("{place}; {cure}"))
        }
        Verdict::Missing if !start.is_usual() => {
            let hint = match (start.without_terret, first.planned) {
                (true, _) => "a hook adds this text, so install terret",
                (false, true) => "start it at the root, or give this folder an AGENTS.md and run `terret sync`",
                (false, false) => "start it at the root, or let `terret init` lead it there",
            };
            (Code::Missing, format!("{surface} never gets {items}"), hint.to_owned())
        }
        Verdict::Missing if first.planned => {
            let hint = "run `terret sync`; if that changes nothing, `terret probe` tests the client's data";
            (Code::Missing, format!("{surface} never gets {items}"), hint.to_owned())
        }
        Verdict::Missing => {
            let hint = format!("{place}; `terret clients {surface}` says where it looks and what it requires");
            (Code::Missing, format!("{surface} never gets {items}"), hint)
        }
        Verdict::Cut => {
            let hint = format!("shorten it, or raise the limit that `terret clients {surface}` names");
            (Code::Cut, format!("{surface} gets only a part of {items}"), hint)
        }
        Verdict::Unenforced => {
            let hint = match (start.without_terret, start.folder.is_root(), first.planned) {
                (false, false, true) => {
                    "run `terret sync`, and `terret setup` for a client that is started in a subfolder"
                }
                (_, false, _) => "start the client at the project's root",
                (true, true, true) => "run `terret sync`; `terret explain` says if a guard needs terret",
                (false, true, true) => "run `terret sync`",
                (_, true, false) => "check the rule's spelling",
            };
            (Code::Unenforced, format!("{surface} carries out a call in spite of {items}"), hint.to_owned())
        }
        Verdict::Refused => {
            let hint = "no rule is about it; look for a hook that fails, or a setting that allows only some calls";
            (Code::Refused, format!("{surface} refuses a harmless call: {items}"), hint.to_owned())
        }
        Verdict::Leak => (Code::Leak, format!("{surface} gets {items}, which the plan does not give it"), place),
        Verdict::Unasked => {
            (Code::Unasked, format!("{surface} gets {items} before any matching file is touched"), place)
        }
    };
    Some(Diagnostic::new(if first.fails() { Severity::Error } else { Severity::Warning }, code, message).hint(hint))
}

/// A name on one line. A hand-written hook is named by its command, which can hold anything.
pub fn printable(name: &str) -> String {
    name.replace(char::is_control, " ")
}
