//! What a command has to say, and its two printed forms.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Map, Value, json};
use terret_model::{Diagnostic, Failure, Severity};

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
    told: Vec<Diagnostic>,
    text: String,
    data: Map<String, Value>,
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

    // A reader that closes the pipe early is no failure of the command, so write errors are dropped.
    pub fn print(self, quiet: bool) -> ExitCode {
        if !quiet {
            let _ = anstream::stdout().write_all(self.text.as_bytes());
        }
        let told = self.told.iter().filter(|_| quiet);
        let shown =
            self.diagnostics.iter().chain(told).filter(|diagnostic| !quiet || diagnostic.severity == Severity::Error);
        let _ = anstream::stderr().write_all(shown.map(describe).collect::<String>().as_bytes());
        ExitCode::from(self.exit as u8)
    }

    pub fn print_json(self, command: &str) -> ExitCode {
        let mut object = Map::new();
        object.insert("version".into(), json!(JSON_VERSION));
        object.insert("ok".into(), json!(self.exit == Exit::Fine));
        object.insert("command".into(), json!(command));
        object.insert("diagnostics".into(), json!([self.diagnostics, self.told].concat()));
        object.extend(self.data);
        let _ = writeln!(std::io::stdout(), "{}", Value::Object(object));
        ExitCode::from(self.exit as u8)
    }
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
    format!("{label}: {diagnostic}\n{}", hint.unwrap_or_default())
}
