//! Whether an item reaches a surface, as its delivery records it.

use terret_clients::Surface;
use terret_model::{Delivery, Form, Problem, ProblemKind, RelPath};

/// What an item arrives with, or why it does not.
pub(crate) type Arrival<T = ()> = Result<T, Obstacle>;

/// Records that the item arrives through `path`, once the condition of that name holds.
pub(crate) fn arrives(delivery: &mut Delivery, form: Form, path: &RelPath, target: &Surface, awaits: Option<&String>) {
    if delivery.form == Form::None {
        delivery.form = form;
        if let Some((name, condition)) = awaits.and_then(|name| target.client.conditions.get_key_value(name)) {
            delivery.wait_for(name, &condition.cure);
        }
    }
    if !delivery.paths.contains(path) {
        delivery.paths.push(path.clone());
    }
}

/// Why an item does not reach a surface.
#[derive(Debug, Clone)]
pub(crate) enum Obstacle {
    /// It is personal, and the only file for it is tracked.
    Tracked,
    /// What has the place of the client's folder, as a clause.
    InTheWay(String),
    /// What the client lacks, as a clause.
    Lacks(String),
}

impl Obstacle {
    pub fn lacks(what: impl Into<String>) -> Self {
        Self::Lacks(what.into())
    }

    /// `way_out` is the hint where the client is the cause.
    pub fn report(self, delivery: &mut Delivery, kind: ProblemKind, way_out: Option<&str>) {
        let problem = match self {
            Self::Tracked => {
                delivery.reason = "personal configuration never goes into a tracked file";
                let problem = Problem::new(kind, "it is personal, and every file that could carry it is tracked");
                problem.hint("share it with the team, or put it in your user scope")
            }
            Self::InTheWay(what) => {
                delivery.reason = "its folder cannot be written to";
                let result = if kind == ProblemKind::Widened { "it does not hold" } else { "not delivered" };
                Problem::new(kind, format!("{result}, since {what}")).hint("move that away, and sync again")
            }
            Self::Lacks(what) => {
                delivery.reason = "the client reads no file that could carry it";
                Problem { hint: way_out.map(Into::into), ..Problem::new(kind, what) }
            }
        };
        delivery.report(problem);
    }
}

pub(crate) const EXCEPT: &str = "leave this client out with `except`";
