//! What a call does, by the sort of its tool.

use serde_json::Value;

use super::disk::Disk;
use super::record::{Effects, Process};
use super::script::Shell;
use super::search::{Search, literal};
use crate::arguments::{Found, words};
use crate::call::Call;
use crate::rule;
use crate::shell::{Syntax, is_among};

/// The words in the name of an unknown tool that say what it does to a file.
const CHANGING: &str = "write edit replace create insert update append patch save put apply modify overwrite mkdir";
const REMOVING: &str = "delete remove move rename rm mv";
const LISTING: &str = "list ls tree glob stat info exists";
const READING: &str = "read get view show open cat search grep find";

/// `environment` gives the variables that a shell starts with.
pub fn of(call: &Call, disk: &Disk, environment: &dyn Fn(&str) -> Option<String>) -> Effects {
    let mut effects = Effects::default();
    let (folder, syntax) = (call.cwd.clone(), Syntax::Posix);
    let mut process = Process { effects: &mut effects, disk, folder, syntax, input: None, output_is_used: false };
    let found = Found::of(call.fields.get("tool_input").unwrap_or(&Value::Null));
    let mut scripts = Vec::new();
    if let Some(script) = call.argument("command").filter(|_| call.is("Bash")) {
        process.folder = process.locate(call.argument("workdir").unwrap_or("."));
        scripts.push(script);
    } else if call.is("Edit") || call.is("Write") {
        call.paths.iter().for_each(|path| process.write_all(&path.to_string_lossy()));
    } else if call.is("Grep") {
        search(&mut process, call, &found);
    } else if call.is("Read") {
        process.effects.read.clone_from(&call.paths);
    } else if call.is("Glob") {
        process.effects.named.clone_from(&call.paths);
    } else if call.is("WebFetch") {
        // One client takes its addresses inside a prompt.
        let prompt = call.argument("prompt").unwrap_or_default().split_whitespace().map(str::to_owned);
        process.effects.urls.extend(found.urls.iter().cloned().chain(prompt));
    } else if call.is("Bash") || !rule::TOOLS.iter().any(|tool| call.is(tool)) {
        unknown(&mut process, call, &found);
        scripts.extend(found.commands.iter().map(String::as_str));
    }
    // On Windows, a tool that is not named after its shell may have either.
    let syntaxes = [(Syntax::Posix, !call.in_powershell), (Syntax::PowerShell, call.in_powershell || cfg!(windows))];
    for (syntax, _) in syntaxes.into_iter().filter(|(_, is_possible)| *is_possible) {
        process.syntax = syntax;
        scripts.iter().for_each(|script| Shell::new(&mut process, environment).script(script));
    }
    effects
}

/// The clients' search tools are ripgrep, with hidden files.
fn search(process: &mut Process, call: &Call, found: &Found) {
    let input = &call.fields["tool_input"];
    let spell = if input["isRegexp"] == false { literal } else { str::to_owned };
    let mut search = Search {
        pattern: call.argument("pattern").map(spell),
        ignores_case: true,
        names_only: matches!(call.argument("output_mode"), Some("files_with_matches" | "count")),
        skips_gitignored: true,
        ..Search::default()
    };
    call.argument("glob").into_iter().for_each(|glob| search.add_glob(glob));
    let paths = found.paths.iter().map(String::as_str).chain(found.paths.is_empty().then_some("."));
    for path in paths {
        // The glob may be a whole path.
        search.run(process, &process.locate(path).to_string_lossy());
    }
}

fn unknown(process: &mut Process, call: &Call, found: &Found) {
    let name = call.text("tool_name").unwrap_or_default();
    let name = words(name.rsplit("__").next().unwrap_or(name));
    let says = |verbs: &str| name.iter().any(|word| is_among(word, verbs));
    for path in &found.paths {
        let is_destination = found.destinations.contains(path) && found.paths.len() > 1;
        if says(REMOVING) && !is_destination {
            process.write_all(path);
        } else if says(CHANGING) || (!says(READING) && (is_destination || found.has_content)) {
            process.write(path);
        } else if !says(LISTING) {
            process.read(path);
        }
    }
}
