//! What the `kb` commands report.

use serde::Serialize;
use serde_json::{Value, json};
use terret_hook::shell::quote;
use terret_kb::Fixed;
use terret_model::text::count;
use terret_model::{Diagnostic, RelPath, Severity};

use crate::output::{Exit, Report, Ui};
use crate::style::{FAINT, STRONG, paint};

#[derive(Serialize)]
pub struct Made {
    pub created: Vec<RelPath>,
    /// The base as `add` takes it.
    #[serde(skip)]
    pub source: String,
}

impl Report for Made {
    fn render(&self, ui: &mut Ui) {
        if self.created.is_empty() {
            return ui.say("This is a knowledge base already.");
        }
        ui.say(format!("Committed {}.", self.created.iter().map(RelPath::as_str).collect::<Vec<_>>().join(", ")));
        ui.say(format!("Give it to a project's clients with `terret add {}`.", quote(&self.source)));
    }
}

#[derive(Serialize)]
pub struct Linted {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed: Option<Fixed>,
    #[serde(skip)]
    pub findings: Vec<Diagnostic>,
    #[serde(skip)]
    pub strict: bool,
}

impl Linted {
    fn number(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}

impl Report for Linted {
    fn render(&self, ui: &mut Ui) {
        if let Some(fixed) = &self.fixed {
            let done = format!("Fixed {} in one commit", count(fixed.files.len(), "file"));
            ui.say(match (fixed.sync.as_str(), &fixed.branch) {
                _ if fixed.commit.is_none() => "Nothing to fix.".to_owned(),
                ("pending" | "blocked", _) => format!("{done}, which could not be pushed yet."),
                (_, Some(branch)) => format!("{done}, which waits for review on `{branch}`."),
                (_, None) => format!("{done}."),
            });
        }
        let (errors, warnings) = (self.number(Severity::Error), self.number(Severity::Warning));
        ui.say(format!("{}, {}", count(errors, "error"), count(warnings, "warning")));
        ui.diagnose(&self.findings);
    }

    fn exit(&self) -> Exit {
        Exit::found_if(self.number(Severity::Error) > 0 || (self.strict && self.number(Severity::Warning) > 0))
    }
}

/// The answer of the `search` tool.
#[derive(Serialize)]
pub struct Found {
    pub hits: Vec<Value>,
    pub matched: Value,
    #[serde(skip)]
    pub errors: Vec<Diagnostic>,
    #[serde(skip)]
    pub has_failed: bool,
}

impl Report for Found {
    fn render(&self, ui: &mut Ui) {
        if self.hits.is_empty() && !self.has_failed {
            ui.say("Nothing matches.");
        } else if self.matched == "any" {
            ui.say(paint(FAINT, "No page has every word. These have some:"));
        }
        for hit in &self.hits {
            let field = |key: &str| Some(hit[key].as_str()?.replace(char::is_control, " "));
            let base = field("kb").map(|name| format!("{name}: ")).unwrap_or_default();
            let status = field("status").filter(|status| status != "stable").map(|status| format!(" ({status})"));
            let [id, title, snippet] = ["id", "title", "snippet"].map(|key| field(key).unwrap_or_default());
            let section = field("section").filter(|section| *section != title).map(|section| format!(" > {section}"));
            let title = title + &section.unwrap_or_default();
            ui.say(format!("{base}{}  {title}{}", paint(STRONG, id), status.unwrap_or_default()));
            ui.say(format!("  {}", paint(FAINT, snippet)));
        }
        ui.diagnose(&self.errors);
    }

    fn exit(&self) -> Exit {
        if self.has_failed { Exit::Failed } else { Exit::Fine }
    }
}

#[derive(Serialize)]
pub struct Graph {
    pub concepts: usize,
    pub links: usize,
    #[serde(flatten)]
    pub page: GraphPage,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
pub enum GraphPage {
    Html(String),
    File(String),
}

impl Report for Graph {
    fn render(&self, ui: &mut Ui) {
        match &self.page {
            GraphPage::Html(html) => ui.say(html.trim_end()),
            GraphPage::File(file) => {
                ui.say(format!("Drew {} and {} in {file}", count(self.concepts, "concept"), count(self.links, "link")));
            }
        }
    }
}

/// A hook's answer that repeats a write's findings to the model.
#[derive(Serialize)]
pub struct Reminder {
    #[serde(skip)]
    pub text: String,
}

impl Report for Reminder {
    fn render(&self, ui: &mut Ui) {
        ui.say(json!({"hookSpecificOutput": {"hookEventName": "PostToolUse", "additionalContext": self.text}}));
    }
}
