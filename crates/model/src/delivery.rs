//! How one item reaches one surface. Every report is built from these.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::hint::Hint;
use crate::{Code, ItemId, Kind, RelPath};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    Native,
    /// Through a file that is written for other clients too.
    Shared,
    /// As another kind.
    Fallback,
    None,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Active,
    /// Written, but the client awaits trust or a mode.
    Inactive,
    /// Not written: no consent yet, or `strict_tools`.
    Withheld,
}

/// How firmly a client is held to a restriction, firmest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Guarantee {
    /// By the client itself.
    Enforced,
    /// By a hook, which a shell can get round.
    Guarded,
    /// The client is told, and need not comply.
    Advised,
    None,
}

impl fmt::Display for Guarantee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Enforced => "enforced",
            Self::Guarded => "guarded",
            Self::Advised => "advised",
            Self::None => "none",
        })
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProblemKind {
    Widened,
    Unsupported,
    OverCap,
    Duplicate,
    Leak,
    Lost,
}

impl ProblemKind {
    pub const ALL: [Self; 6] =
        [Self::Widened, Self::Unsupported, Self::OverCap, Self::Duplicate, Self::Leak, Self::Lost];

    pub fn code(self) -> Code {
        match self {
            Self::Widened => Code::Widened,
            Self::Unsupported => Code::Unsupported,
            Self::OverCap => Code::OverCap,
            Self::Duplicate => Code::Duplicate,
            Self::Leak => Code::Leak,
            Self::Lost => Code::Lost,
        }
    }

    pub fn as_str(self) -> &'static str {
        self.code().as_str()
    }
}

impl fmt::Display for ProblemKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Something that a client gets otherwise than the source says.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Problem {
    pub kind: ProblemKind,
    /// Its `[accept]` id, `PROBLEM:CLIENT:KIND/NAME`; set when it joins a delivery.
    pub id: String,
    /// The cause, worded without the item's name, so that reports can group equal causes.
    pub message: String,
    pub hint: Option<Hint>,
    pub accepted: bool,
    /// It is cosmetic, or nothing can be done about it.
    #[serde(skip)]
    pub is_minor: bool,
}

impl Problem {
    pub fn new(kind: ProblemKind, message: impl Into<String>) -> Self {
        Self { kind, id: String::new(), message: message.into(), hint: None, accepted: false, is_minor: false }
    }

    pub fn minor(self) -> Self {
        Self { is_minor: true, ..self }
    }

    pub fn hint(mut self, hint: impl Into<Hint>) -> Self {
        self.hint = Some(hint.into());
        self
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Delivery {
    pub kind: Kind,
    pub name: String,
    pub client: String,
    /// The full surface id; the client's id where it has only one.
    pub surface: String,
    pub form: Form,
    pub state: State,
    pub problems: Vec<Problem>,
    /// The files through which the client gets the item.
    pub paths: Vec<RelPath>,
    /// Conditions and translations worth knowing that are no problem.
    pub notes: Vec<String>,
    /// For an item that restricts the agent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guarantee: Option<Guarantee>,
    /// What an `inactive` delivery waits for.
    pub awaits: Option<Awaits>,
    /// Why this slot was chosen, or why none was.
    #[serde(skip)]
    pub reason: &'static str,
    #[serde(skip)]
    pub load: Load,
}

/// A condition that only the user can meet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Awaits {
    /// Its name in the client's data.
    pub condition: String,
    pub cure: String,
}

/// The text that a delivery puts before the model, with every copy that the client loads.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Load {
    /// In every request.
    pub always: Vec<Arc<str>>,
    /// Once the item is used, or its files are touched.
    pub on_demand: Vec<Arc<str>>,
    /// Those files, as this surface reads the globs. The last pattern that matches decides.
    pub globs: Vec<String>,
    /// It is a folder's instructions, which come only if the client is started there.
    pub needs_start: bool,
    /// It belongs to a package, and does not come if the client is started in another.
    pub stays_on_branch: bool,
}

impl Delivery {
    /// An active delivery with no paths or problems yet.
    pub fn new(item: &ItemId, surface: &str, form: Form) -> Self {
        Self {
            kind: item.kind,
            name: item.name.clone(),
            client: surface.split('.').next().unwrap_or(surface).to_owned(),
            surface: surface.to_owned(),
            form,
            state: State::Active,
            problems: Vec::new(),
            paths: Vec::new(),
            notes: Vec::new(),
            guarantee: None,
            awaits: None,
            reason: "",
            load: Load::default(),
        }
    }

    /// Marks it as written but not yet loaded.
    pub fn wait_for(&mut self, condition: &str, cure: &str) {
        self.state = State::Inactive;
        self.awaits = Some(Awaits { condition: condition.to_owned(), cure: cure.to_owned() });
    }

    /// Adds a note, once.
    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn item(&self) -> ItemId {
        ItemId::new(self.kind, &self.name)
    }

    /// Adds a problem, once, under its `[accept]` id.
    pub fn report(&mut self, mut problem: Problem) {
        problem.id = format!("{}:{}:{}/{}", problem.kind, self.client, self.kind, self.name);
        if !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    /// Whether the client has the item, or will once its condition is met.
    pub fn arrives(&self) -> bool {
        self.form != Form::None && self.state != State::Withheld
    }

    pub fn has(&self, kind: ProblemKind) -> bool {
        self.problems.iter().any(|problem| problem.kind == kind)
    }
}
