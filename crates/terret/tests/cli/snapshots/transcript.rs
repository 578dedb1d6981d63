//! Runs commands and writes down what they print, in a form that is the same on every machine.

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;
use std::path::Path;

use serde_json::Value;
use terret_testkit::{Run, Sandbox, unpack};

/// A JSON field that is longer than this is written out once in a transcript.
const SHORT_FIELD: usize = 120;

/// Every step is taken in two equal sandboxes, in one with `--json`, so that a command that writes shows both forms.
pub struct Transcript {
    plain: Sandbox,
    json: Sandbox,
    text: String,
    /// The long JSON fields and the warnings that have been written out.
    shown: HashSet<String>,
}

impl Transcript {
    pub fn new(archive: &str) -> Self {
        let [plain, json] = [archive; 2].map(sandbox_without_clients);
        Self { plain, json, text: String::new(), shown: HashSet::new() }
    }

    /// Unpacks an archive in the project.
    pub fn add(&mut self, archive: &str) {
        self.prepare(|sandbox| sandbox.add(archive));
        for header in archive.lines().filter_map(|line| line.strip_prefix("-- ")?.strip_suffix(" --")) {
            writeln!(self.text, "# write {header}").unwrap();
        }
    }

    /// Does something to both sandboxes, unrecorded.
    pub fn prepare(&self, step: impl Fn(&Sandbox)) {
        step(&self.plain);
        step(&self.json);
    }

    /// Unpacks an archive in the home folder, unrecorded.
    pub fn add_home(&self, archive: &str) {
        self.prepare(|sandbox| unpack(&sandbox.home(), archive));
    }

    /// Runs terret, unrecorded.
    pub fn run_silently(&self, arguments: &str) {
        self.prepare(|sandbox| drop(run(sandbox, arguments).ok()));
    }

    /// Records each line's command: its exit code, stdout, stderr after `!`, and the fields of `--json` after `>`.
    pub fn run(&mut self, commands: &str) {
        for arguments in commands.lines().map(str::trim) {
            let (plain, json) = (run(&self.plain, arguments), run(&self.json, &format!("{arguments} --json")));
            assert_eq!((plain.code, json.stderr.as_str()), (json.code, ""), "{arguments}");
            writeln!(self.text, "$ terret {arguments}  [exit {}]", plain.code.unwrap()).unwrap();
            self.text.push_str(&plain.stdout);
            self.record_stderr(&plain.stderr);
            self.record_json(&json.json());
            self.text.push('\n');
        }
    }

    fn record_stderr(&mut self, stderr: &str) {
        if stderr.len() > SHORT_FIELD && !self.shown.insert(stderr.to_owned()) {
            self.text.push_str("! as above\n");
            return;
        }
        for line in stderr.lines() {
            writeln!(self.text, "! {line}").unwrap();
        }
    }

    /// Short fields share a line. A long list has a line for each element that is new, and counts the others.
    fn record_json(&mut self, object: &Value) {
        let fields: BTreeMap<_, _> = object.as_object().unwrap().iter().collect();
        let (short, long): (Vec<_>, Vec<_>) = fields.iter().partition(|(_, it)| it.to_string().len() <= SHORT_FIELD);
        let short: Vec<String> = short.iter().map(|(name, value)| format!("{name}={value}")).collect();
        writeln!(self.text, "> {}", short.join(" ")).unwrap();
        for (name, value) in long {
            let Some(list) = value.as_array() else {
                writeln!(self.text, "> {name}={value}").unwrap();
                continue;
            };
            let new: Vec<String> =
                list.iter().map(Value::to_string).filter(|it| self.shown.insert(it.clone())).collect();
            writeln!(self.text, "> {name}: {} in all, {} not shown above", list.len(), new.len()).unwrap();
            for element in new {
                writeln!(self.text, ">   {element}").unwrap();
            }
        }
    }

    /// Compares with `expected/NAME.snap`.
    pub fn assert(self, name: &str) {
        assert_snapshot(name, &self.text);
    }
}

pub fn assert_snapshot(name: &str, text: &str) {
    insta::with_settings!({snapshot_path => "expected", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

/// Its `PATH` holds only `git` and `sh`, so no client counts as installed.
pub fn sandbox_without_clients(archive: &str) -> Sandbox {
    let sandbox = crate::sandbox(archive);
    let bin = sandbox.base().join("bin");
    std::fs::create_dir(&bin).unwrap();
    for name in ["git", "sh"] {
        let path = std::env::var_os("PATH").unwrap();
        let program = std::env::split_paths(&path).map(|folder| folder.join(name)).find(|it| it.is_file()).unwrap();
        std::os::unix::fs::symlink(program, bin.join(name)).unwrap();
    }
    sandbox.git("init -q --template=").ok();
    sandbox
}

pub fn run(sandbox: &Sandbox, arguments: &str) -> Run {
    let mut command = sandbox.command();
    command.env("PATH", sandbox.base().join("bin")).args(arguments.split_whitespace());
    let run = Run::of(&mut command, "");
    Run { stdout: portable(sandbox, &run.stdout), stderr: portable(sandbox, &run.stderr), ..run }
}

fn portable(sandbox: &Sandbox, text: &str) -> String {
    text.replace(sandbox.base().to_str().unwrap(), "/scratch")
}

/// Every file below `folder` that `is_wanted`, as a text archive in which equal files share their text.
pub fn archive_of(sandbox: &Sandbox, folder: &Path, is_wanted: impl Fn(&str) -> bool) -> String {
    let mut headers = BTreeMap::<String, Vec<String>>::new();
    for (path, described) in terret_testkit::snapshot(folder) {
        if path.ends_with('/') || !is_wanted(&path) {
            continue;
        }
        if described.starts_with("->") {
            headers.entry(String::new()).or_default().push(format!("-- {path} {described} --\n"));
        } else {
            let text = portable(sandbox, &std::fs::read_to_string(folder.join(&path)).unwrap());
            let mode = if described.starts_with('7') { " +x" } else { "" };
            headers.entry(text).or_default().push(format!("-- {path}{mode} --\n"));
        }
    }
    let mut files: Vec<String> = headers.into_iter().map(|(text, headers)| headers.concat() + &text).collect();
    files.sort();
    files.concat()
}
