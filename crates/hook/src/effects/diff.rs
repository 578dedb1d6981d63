//! The files that `patch` and `git apply` change.

use super::record::Process;
use crate::shell::Arguments;

pub fn patch(process: &mut Process, words: &[String]) {
    let arguments = Arguments::parse(words, "-p -i --input -d --directory -o --output");
    if arguments.has("--dry-run") {
        return;
    }
    process.folder = process.locate(arguments.value("-d --directory").unwrap_or("."));
    match arguments.value("-o --output").or(arguments.operands.first().copied()) {
        Some(file) => process.write(file),
        None => apply(process, arguments.value("-i --input"), arguments.value("-p")),
    }
}

pub fn git_apply(process: &mut Process, words: &[String]) {
    let arguments = Arguments::parse(words, "-p");
    if !arguments.has("--check --stat --numstat --summary --cached") {
        apply(process, None, arguments.value("-p"));
        arguments.operands.iter().for_each(|file| apply(process, Some(file), arguments.value("-p")));
    }
}

/// Applies the unified diff in `file`, or else the input, without the first `strip` folders of its names.
fn apply(process: &mut Process, file: Option<&str>, strip: Option<&str>) {
    let text = match file {
        Some(file) => process.disk.text(&process.locate(file)),
        None => process.input.map(str::to_owned),
    };
    let strip: usize = strip.and_then(|count| count.parse().ok()).unwrap_or(1);
    for line in text.unwrap_or_default().lines() {
        if let Some(name) = line.strip_prefix("rename from ").or_else(|| line.strip_prefix("rename to ")) {
            process.write(name);
        } else if let Some(header) = line.strip_prefix("--- ").or_else(|| line.strip_prefix("+++ ")) {
            let name = header.split('\t').next().filter(|name| *name != "/dev/null").unwrap_or_default();
            process.write(name.splitn(strip.saturating_add(1), '/').last().unwrap_or_default());
        }
    }
}
