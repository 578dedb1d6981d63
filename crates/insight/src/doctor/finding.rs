//! One thing that is wrong, and the repair if a safe one exists.

use std::collections::BTreeSet;

use serde::{Serialize, Serializer};
use terret_model::{Code, Diagnostic, File, RelPath, Result};
use terret_tree::{Node, Tree};

use super::{documents, texts};

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub diagnostic: Diagnostic,
    /// The clients or surfaces that it hurts; empty if it is not about particular ones.
    pub clients: BTreeSet<String>,
    #[serde(rename = "fixable", serialize_with = "is_some")]
    pub fix: Option<Fix>,
}

fn is_some<S: Serializer>(fix: &Option<Fix>, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.serialize_bool(fix.is_some())
}

impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, clients: BTreeSet::new(), fix: None }
    }
}

/// A repair that changes nothing of what a person reads in the file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Fix {
    MakeFolder(RelPath),
    MakeExecutable(RelPath),
    RemoveInvisible(RelPath),
    QuoteValues(RelPath),
}

impl Fix {
    pub fn stage(&self, tree: &mut Tree) -> Result<()> {
        let mut rewrite = |path: &RelPath, change: &dyn Fn(&str) -> String| match tree.read_text(path)? {
            Some(text) => tree.stage_text(path, &change(&text)),
            None => Ok(()),
        };
        match self {
            Self::RemoveInvisible(path) => rewrite(path, &texts::without_invisible),
            Self::QuoteValues(path) => {
                rewrite(path, &|text| documents::quoted(path, text).unwrap_or_else(|| text.into()))
            }
            Self::MakeFolder(path) => tree.stage(&tree.resolve_for_writing(path)?, Node::Folder),
            Self::MakeExecutable(path) => match tree.read(path)? {
                Some(file) => {
                    tree.stage(&tree.resolve_for_writing(path)?, Node::File(File { executable: true, ..file }))
                }
                None => Ok(()),
            },
        }
    }
}

/// The heading for findings of a code.
pub fn title(code: Code) -> &'static str {
    match code {
        Code::BrokenReference => "References to files that do not exist",
        Code::Budget => "Over the budget",
        Code::ClientVersion => "Client releases that terret's facts do not cover",
        Code::Conflict => "Generated output that was edited",
        Code::DanglingLink => "Links that lead nowhere",
        Code::DivergedCopies => "Copies that differ",
        Code::Drift => "Output that does not match the source",
        Code::Duplicate => "Text that is loaded twice",
        Code::IgnoredKey => "Keys that have no effect",
        Code::InvisibleText => "Invisible characters that the model reads",
        Code::MissingProgram => "Programs that cannot be started",
        Code::NotDelivered => "Not every client gets these",
        Code::OverCap => "Over a client's limit",
        Code::PastedReadme => "Documentation that is loaded as instructions",
        Code::Problem => "Deliveries that fall short of the source",
        Code::Secret => "Credentials written out",
        Code::SkillName => "Skills named otherwise than their folder",
        Code::SkippedFile => "Files that a client skips",
        Code::TransportMismatch => "One server name with two transports",
        Code::UnmatchedGlob => "Rules whose globs match no file",
        Code::UnreadFile => "Files where no client looks",
        Code::UnsetVariable => "Variables that are not set here",
        Code::Untrusted => "Waiting for your trust",
        _ => "Faults in files",
    }
}
