//! One thing that is wrong, and the check that finds it.

use std::collections::BTreeSet;
use std::fmt::Display;

use serde::{Serialize, Serializer};
use terret_clients::Surface;
use terret_model::{Code, Diagnostic, Hint, Severity, text};

use super::fix::Fix;

/// Declares each check by its code and the title of its findings, so that no check can lack either.
macro_rules! checks {
    ($($name:ident => $title:literal,)*) => {
        #[derive(Debug, Clone, Copy)]
        pub enum Check { $($name),* }

        impl Check {
            fn code(self) -> Code {
                match self { $(Self::$name => Code::$name),* }
            }
        }

        /// The title for findings of a code. One that is no check's comes from reading a file or the source.
        pub fn title(code: Code) -> &'static str {
            match code {
                $(Code::$name => $title,)*
                Code::NotPushed | Code::NotReviewed => "Writes to a knowledge base that wait",
                Code::Namesake => "Clients' own versions of an item",
                Code::CapRaised => "Limits of a client that terret raised",
                Code::Stray => "Files that only one client gets",
                _ => "Faults in files",
            }
        }
    };
}

checks! {
    BrokenReference => "References to files that do not exist",
    Budget => "Over the budget",
    ClientVersion => "Client releases that terret's facts do not cover",
    Conflict => "Generated output that was edited",
    DanglingLink => "Links that lead nowhere",
    DivergedCopies => "Copies that differ",
    Drift => "Output that does not match the source",
    Duplicate => "Text that is loaded twice",
    DuplicateName => "Two items with one name",
    IgnoredKey => "Keys that have no effect",
    InvisibleText => "Invisible characters that the model reads",
    MissingProgram => "Programs that cannot be started",
    NotDelivered => "Not every client gets these",
    OverCap => "Over a client's limit",
    PastedReadme => "Documentation that is loaded as instructions",
    Problem => "Deliveries that fall short of the source",
    Secret => "Credentials written out",
    SkillName => "Skills named otherwise than their folder",
    SkippedFile => "Files that a client skips",
    StalePath => "Paths that are gone",
    StaleTarget => "Scripts and targets that do not exist",
    TransportMismatch => "One server name with two transports",
    UnmatchedGlob => "Rules whose globs match no file",
    Unpinned => "Servers that run the newest release of a package",
    UnreadFile => "Files where no client looks",
    UnsetVariable => "Variables that are not set here",
    Untrusted => "Waiting for your trust",
    WideAllow => "Permissions that are wider than they look",
}

impl Check {
    pub fn finding(self, severity: Severity, message: impl Into<String>) -> Finding {
        Diagnostic::new(severity, self.code(), message).into()
    }

    pub fn warning(self, message: impl Into<String>) -> Finding {
        self.finding(Severity::Warning, message)
    }

    pub fn note(self, message: impl Into<String>) -> Finding {
        self.finding(Severity::Note, message)
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub diagnostic: Diagnostic,
    /// The clients or surfaces that it hurts; empty if it is not about particular ones.
    pub clients: BTreeSet<String>,
    /// The path, target, package or rule that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    #[serde(rename = "fixable", serialize_with = "is_some")]
    pub fix: Option<Fix>,
}

fn is_some<S: Serializer>(fix: &Option<Fix>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bool(fix.is_some())
}

impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, clients: BTreeSet::new(), subject: None, fix: None }
    }
}

impl Finding {
    /// `CODE:FILE:SUBJECT`, as far as it has them. It outlasts a change of the line's number.
    pub fn id(&self) -> String {
        let parts = [Some(self.diagnostic.code.as_str()), self.diagnostic.file.as_deref(), self.subject.as_deref()];
        parts.into_iter().flatten().collect::<Vec<_>>().join(":")
    }

    /// Whether a pattern names its id, or a start of the id that ends at a colon.
    pub fn is_named_by(&self, pattern: &str) -> bool {
        let id = self.id();
        text::wildcard(pattern, &id) || text::wildcard(&format!("{pattern}:*"), &id)
    }

    pub(super) fn about(self, subject: &str) -> Self {
        Self { subject: Some(subject.to_owned()), ..self }
    }

    pub(super) fn file(self, file: impl Display) -> Self {
        Self { diagnostic: self.diagnostic.file(file), ..self }
    }

    pub(super) fn at(self, file: impl Display, line: usize) -> Self {
        Self { diagnostic: self.diagnostic.at(file, line), ..self }
    }

    pub(super) fn hint(self, hint: impl Into<Hint>) -> Self {
        Self { diagnostic: self.diagnostic.hint(hint), ..self }
    }

    pub(super) fn fixed_by(self, fix: Option<Fix>) -> Self {
        Self { fix, ..self }
    }

    pub(super) fn hurts<'a>(mut self, surface: impl Into<Option<&'a Surface>>) -> Self {
        self.clients.extend(surface.into().map(|surface| surface.id.clone()));
        self
    }
}
