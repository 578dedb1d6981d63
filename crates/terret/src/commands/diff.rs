//! `terret diff`

use serde::Serialize;
use similar::TextDiff;
use terret_apply::{Change, Conflict, LEDGER_FILE, LOCAL_LEDGER_FILE};
use terret_model::Result;
use terret_tree::{Difference, Node};

use crate::context::Context;
use crate::outcome::{Exit, Outcome};
use crate::project::{Project, Selection};
use crate::style::{FAINT, GOOD, STRONG, paint};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
}

#[derive(Serialize)]
struct Patched {
    #[serde(flatten)]
    change: Change,
    diff: String,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let mut project = Project::find(context, &args.selection)?;
    let before = project.tree.clone();
    let conflicts = project.stage(false)?;
    // What `--force` would discard is what the user needs to see.
    if !conflicts.is_empty() {
        project.tree = before;
        project.stage(true)?;
    }
    let (differences, changes) = (project.tree.differences()?, terret_apply::changes(&project.tree)?);
    let patch = |change: Change| {
        let at = differences.binary_search_by(|found| found.path.cmp(&change.path));
        Patched { diff: at.map(|at| unified(&differences[at])).unwrap_or_default(), change }
    };
    let patched: Vec<Patched> = changes.into_iter().map(patch).collect();
    let mut outcome = Outcome::default();
    let is_ledger = |patched: &&Patched| [LEDGER_FILE, LOCAL_LEDGER_FILE].contains(&patched.change.path.as_str());
    let only_ledgers = patched.iter().all(|patched| is_ledger(&patched));
    for line in
        patched.iter().filter(|patched| only_ledgers || !is_ledger(patched)).flat_map(|patched| patched.diff.lines())
    {
        outcome.say(coloured(line));
    }
    outcome.exit = if patched.is_empty() && conflicts.is_empty() { Exit::Fine } else { Exit::Found };
    outcome.diagnostics.extend(conflicts.iter().map(Conflict::diagnostic));
    outcome.set("changes", patched);
    Ok(outcome)
}

/// One path's change as a unified diff.
pub fn unified(Difference { path, before, after }: &Difference) -> String {
    let text = |node: &Option<Node>| match node {
        Some(Node::File(file)) => str::from_utf8(&file.bytes).ok().map(str::to_owned),
        Some(Node::Link(target)) => Some(format!("link to {target}\n")),
        Some(Node::Folder) => Some("folder\n".to_owned()),
        None => Some(String::new()),
    };
    let name =
        |node: &Option<Node>, side: &str| node.as_ref().map_or("/dev/null".to_owned(), |_| format!("{side}/{path}"));
    let (old, new) = (name(before, "a"), name(after, "b"));
    match (text(before), text(after)) {
        (Some(a), Some(b)) if a != b => TextDiff::from_lines(&a, &b).unified_diff().header(&old, &new).to_string(),
        (Some(_), Some(_)) if before.is_some() && after.is_some() => format!("The executable bit of {path} changes\n"),
        _ => format!("Files {old} and {new} differ\n"),
    }
}

pub fn coloured(line: &str) -> String {
    match line.as_bytes() {
        [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] => paint(STRONG, line),
        [b'+', ..] => paint(GOOD, line),
        [b'-', ..] => paint(anstyle::AnsiColor::Red.on_default(), line),
        [b'@', ..] => paint(FAINT, line),
        _ => line.to_owned(),
    }
}
