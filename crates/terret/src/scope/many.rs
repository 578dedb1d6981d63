//! One command in many folders at once, with one summary. A failure in one folder does not stop the others.

use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde_json::{Value, json};
use terret_model::text::count;
use terret_model::{Diagnostic, Result, Severity};

use crate::context::Context;
use crate::outcome::{Exit, Outcome};
use crate::style::{BAD, GOOD, STRONG, WARN, paint};

/// Runs `command` in each folder, on as many threads as there are processors. `changing` words the number of changes.
pub fn run(
    context: &Context,
    folders: &[PathBuf],
    changing: &str,
    command: impl Fn(&Context) -> Result<Outcome> + Sync,
) -> Outcome {
    let done = Mutex::new(Vec::new());
    // A package's plan depends on the instruction files above it, so outer projects go first.
    let (inner, outer): (Vec<_>, Vec<_>) = (folders.iter().enumerate())
        .partition(|(_, folder)| folders.iter().any(|other| other != *folder && folder.starts_with(other)));
    for wave in [outer, inner] {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(wave.len());
        let queue = Mutex::new(wave.into_iter());
        let work = || {
            while let Some((index, folder)) = queue.lock().ok().and_then(|mut queue| queue.next()) {
                let outcome = crate::cli::patiently(|| command(&context.unattended_in(folder)));
                if let Ok(mut done) = done.lock() {
                    done.push((index, outcome));
                }
            }
        };
        std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    }
    let mut done = done.into_inner().unwrap_or_default();
    done.sort_by_key(|(index, _)| *index);
    let names: Vec<String> = folders.iter().map(|folder| name(context, folder)).collect();
    let width = names.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let (mut all, mut projects, mut failed, mut changed) = (Outcome::default(), Vec::new(), 0, 0);
    for (index, outcome) in done {
        all.say(format!("{}  {}", paint(STRONG, format!("{:width$}", names[index])), summary(&outcome, changing)));
        let errors = outcome.diagnostics.iter().filter(|found| found.severity == Severity::Error);
        all.diagnostics.extend(errors.map(|found| located(&names[index], found.clone())));
        failed += usize::from(outcome.exit == Exit::Failed);
        changed += usize::from(outcome.changed() > 0);
        // Exit 2 promises that nothing was changed, which only holds if every folder failed.
        all.exit = all.exit.max(outcome.exit.min(Exit::Found));
        let changes = outcome.data.get("changes").cloned().unwrap_or(json!([]));
        let (folder, exit, diagnostics) = (&folders[index], outcome.exit as u8, outcome.diagnostics);
        projects.push(
            json!({ "folder": folder.to_string_lossy(), "exit": exit, "changes": changes, "diagnostics": diagnostics }),
        );
    }
    if failed == folders.len() && failed > 0 {
        all.exit = Exit::Failed;
    }
    if folders.len() > 1 {
        all.say(format!("{}: {changed} {changing}, {failed} failed.", count(folders.len(), "folder")));
    }
    all.set("projects", Value::Array(projects));
    all
}

/// From the working folder, or else from `~`.
pub fn name(context: &Context, folder: &Path) -> String {
    let from_home = || Some(Path::new("~").join(folder.strip_prefix(context.home()?).ok()?));
    let name =
        folder.strip_prefix(&context.folder).ok().map(Path::to_owned).or_else(from_home).unwrap_or(folder.to_owned());
    if name.as_os_str().is_empty() {
        ".".into()
    } else {
        name.display().to_string().replace(std::path::MAIN_SEPARATOR, "/")
    }
}

fn located(folder: &str, found: Diagnostic) -> Diagnostic {
    match found.file.clone() {
        Some(file) if !file.starts_with('~') && !Path::new(&file).is_absolute() => {
            found.file(format!("{folder}/{file}"))
        }
        Some(_) => found,
        None => found.file(folder),
    }
}

fn summary(outcome: &Outcome, changing: &str) -> String {
    let number = |severity| outcome.diagnostics.iter().filter(|found| found.severity == severity).count();
    let state = match (outcome.exit, outcome.changed(), number(Severity::Error)) {
        (Exit::Failed, ..) => paint(BAD, "failed"),
        (_, _, conflicts @ 1..) => paint(BAD, count(conflicts, "conflict")),
        (_, 0, _) => paint(GOOD, "in sync"),
        (_, files, _) => format!("{} {changing}", count(files, "file")),
    };
    match number(Severity::Warning) {
        0 => state,
        warnings => format!("{state}, {}", paint(WARN, count(warnings, "warning"))),
    }
}
