//! What a command has to say, and its two printed forms.

use std::fmt::Display;
use std::io::{self, Write};
use std::process::ExitCode;

use anstream::ColorChoice;
use anstream::adapter::strip_str;
use serde::Serialize;
use serde_json::{Map, Value};
use terret_model::{Code, Diagnostic, Failure, Severity};

use crate::layout::tame;
use crate::style::{BAD, FAINT, STRONG, WARN, paint};

const JSON_VERSION: u32 = 1;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    #[default]
    Fine = 0,
    /// The command ran and found something.
    Found = 1,
    /// The command could not run, and changed nothing.
    Failed = 2,
}

#[derive(Default)]
pub struct Outcome {
    pub exit: Exit,
    /// Printed on stderr after the text, and as `diagnostics` in JSON.
    pub diagnostics: Vec<Diagnostic>,
    /// Only in JSON, and with `--quiet`: see [`Outcome::tell`].
    pub told: Vec<Diagnostic>,
    /// The command found nothing to change, and says the same again until something that it read changes.
    pub is_repeatable: bool,
    pub text: String,
    pub data: Map<String, Value>,
}

impl Outcome {
    /// Adds a line to the human output.
    pub fn say(&mut self, line: impl Display) {
        self.text.push_str(&format!("{line}\n"));
    }

    /// Adds a field to the JSON output.
    pub fn set(&mut self, field: &str, value: impl Serialize) {
        self.data.insert(field.to_owned(), serde_json::to_value(value).unwrap_or_default());
    }

    /// This, and then what a later step has to say.
    pub fn and(mut self, later: Self) -> Self {
        self.exit = self.exit.max(later.exit);
        self.diagnostics.extend(later.diagnostics);
        self.told.extend(later.told);
        self.text.push_str(&later.text);
        self.data.extend(later.data);
        self
    }

    /// How many changes it reports.
    pub fn changed(&self) -> usize {
        self.data.get("changes").and_then(Value::as_array).map_or(0, Vec::len)
    }

    /// Adds diagnostics that the text shows in a form of its own, so that only the JSON lists them.
    pub fn tell(&mut self, diagnostics: impl IntoIterator<Item = Diagnostic>) {
        self.told.extend(diagnostics);
    }

    /// Both streams as one text.
    pub fn transcript(&self) -> String {
        self.text.clone() + &self.diagnostics.iter().map(describe).collect::<String>()
    }

    pub fn for_people(self, quiet: bool) -> Printed {
        let told = self.told.iter().filter(|_| quiet);
        let shown =
            self.diagnostics.iter().chain(told).filter(|diagnostic| !quiet || diagnostic.severity == Severity::Error);
        let stderr = shown.map(describe).collect();
        Printed { exit: self.exit as u8, stdout: if quiet { String::new() } else { self.text }, stderr }
    }

    pub fn as_json(&self, command: &str) -> Printed {
        #[derive(Serialize)]
        struct Object<'a> {
            version: u32,
            ok: bool,
            command: &'a str,
            diagnostics: &'a [Diagnostic],
            #[serde(flatten)]
            data: &'a Map<String, Value>,
        }
        let (ok, diagnostics, data) =
            (self.exit == Exit::Fine, &[&self.diagnostics[..], &self.told].concat(), &self.data);
        let object = serde_json::to_string(&Object { version: JSON_VERSION, ok, command, diagnostics, data });
        Printed { exit: self.exit as u8, stdout: object.unwrap_or_default() + "\n", stderr: String::new() }
    }
}

/// An outcome as text, with its styles.
pub struct Printed {
    pub exit: u8,
    pub stdout: String,
    pub stderr: String,
}

impl Printed {
    pub fn print(&self) -> ExitCode {
        exit_after(self.write(), self.exit)
    }

    /// Fails if stdout does. There is nowhere to report a failure of stderr.
    pub fn write(&self) -> io::Result<()> {
        // Dropping the styles first takes one write, where the stream would take one for each span.
        let plain = |text: &str| if text.contains('\x1b') { strip_str(text).to_string() } else { text.to_owned() };
        let (mut stdout, mut stderr) = (anstream::stdout(), anstream::stderr());
        let written = match stdout.current_choice() {
            ColorChoice::Never => io::stdout().write_all(plain(&self.stdout).as_bytes()),
            _ => stdout.write_all(self.stdout.as_bytes()),
        };
        let written = written.and_then(|()| stdout.flush());
        let _ = match stderr.current_choice() {
            ColorChoice::Never => io::stderr().write_all(plain(&self.stderr).as_bytes()),
            _ => stderr.write_all(self.stderr.as_bytes()),
        };
        written
    }
}

/// The exit code of a command whose output went as `written` says. A reader that closes the pipe early is no failure.
/// Any other loss makes it 1 at least, and not 2, since the command may have changed something.
pub fn exit_after(written: io::Result<()>, exit: u8) -> ExitCode {
    let Some(error) = written.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) else {
        return exit.into();
    };
    let lost = Diagnostic::error(Code::Io, format!("cannot write the output: {error}"));
    let _ =
        anstream::stderr().write_all(describe(&lost.hint("the command has run; send its output elsewhere")).as_bytes());
    exit.max(Exit::Found as u8).into()
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self { exit: Exit::Failed, diagnostics: failure.0, ..Self::default() }
    }
}

fn describe(diagnostic: &Diagnostic) -> String {
    let label = match diagnostic.severity {
        Severity::Error => paint(BAD, "error"),
        Severity::Warning => paint(WARN, "warning"),
        Severity::Note => paint(STRONG, "note"),
    };
    let hint = diagnostic.hint.as_ref().map(|hint| format!("  {} {hint}\n", paint(FAINT, "hint:")));
    tame(&format!("{label}: {diagnostic}\n{}", hint.unwrap_or_default()))
}
