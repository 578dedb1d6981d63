//! The tools: what a client is told about them, and the code that each one runs. No protocol here.

use std::sync::LazyLock;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, Failure, RelPath, Result, Severity, text};

use crate::base::{Base, Writer};
use crate::git::Repo;
use crate::layout::{excerpt, inside};
use crate::write::Operation;
use crate::{artifacts, check, conflict, secrets};

pub type Arguments = Map<String, Value>;
const BATCH_OPERATIONS: usize = 50;
const QUERY_BYTES: usize = 2000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tool {
    #[serde(skip)]
    pub name: String,
    pub description: String,
    #[serde(default)]
    pub writes: bool,
    #[serde(default)]
    required: Vec<String>,
    properties: Arguments,
}

pub static TOOLS: LazyLock<Vec<Tool>> = LazyLock::new(|| {
    let table: Arguments = serde_json::from_str(include_str!("tools.json")).expect("the embedded table is JSON");
    let tool = |(name, entry)| {
        let mut tool = Tool { name, ..serde_json::from_value(entry).expect("the embedded table lists tools") };
        tool.properties.extend(tool.writes.then(|| ("reason".to_owned(), json!({"type": "string"}))));
        tool
    };
    table.into_iter().map(tool).collect()
});

impl Tool {
    pub fn named(name: &str) -> Result<&'static Self> {
        TOOLS.iter().find(|tool| tool.name == name).ok_or_else(|| {
            let hint = text::suggest(&excerpt(name), TOOLS.iter().map(|tool| tool.name.as_str()));
            Diagnostic::error(Code::UnknownTool, format!("there is no tool `{}`", excerpt(name))).hint(hint).into()
        })
    }

    /// With several bases a tool takes `kb`, the name of one.
    pub fn schema(&self, several_bases: bool) -> Arguments {
        let mut properties = self.properties.clone();
        properties.extend(several_bases.then(|| ("kb".to_owned(), json!({"type": "string"}))));
        let mut schema =
            Arguments::from_iter([("type".into(), "object".into()), ("properties".into(), properties.into())]);
        schema.extend((!self.required.is_empty()).then(|| ("required".to_owned(), json!(self.required))));
        schema.insert("additionalProperties".into(), false.into());
        schema
    }

    /// A misspelt `if_match` must not switch the check off, so nothing unknown is let through.
    pub fn check(&self, arguments: &Arguments) -> Result<()> {
        for (name, value) in arguments {
            let Some(expected) = self.properties.get(name).and_then(|property| property["type"].as_str()) else {
                let unknown =
                    Diagnostic::error(Code::InvalidArguments, format!("`{}` takes no `{}`", self.name, excerpt(name)));
                let hint = text::suggest(&excerpt(name), self.properties.keys().map(String::as_str));
                return Err(if self.properties.is_empty() { unknown } else { unknown.hint(hint) }.into());
            };
            let fits = match expected {
                "string" => value.is_string(),
                "integer" => value.is_u64(),
                "boolean" => value.is_boolean(),
                "object" => value.is_object(),
                _ => value.is_array() || name == "where",
            };
            if !fits && !value.is_null() {
                return Err(invalid(&format!("`{name}` must be of type {expected}")));
            }
        }
        if arguments.get("query").and_then(Value::as_str).is_some_and(|query| query.len() > QUERY_BYTES) {
            return Err(invalid(&format!("`query` is over the limit of {QUERY_BYTES} bytes")));
        }
        let missing = self.required.iter().find(|name| arguments.get(*name).is_none_or(Value::is_null));
        missing.map_or(Ok(()), |name| Err(invalid(&format!("`{}` needs `{name}`", self.name))))
    }
}

pub fn invalid(message: &str) -> Failure {
    Diagnostic::error(Code::InvalidArguments, one_line(&secrets::redact(message), 300)).into()
}

pub fn bounded(given: Option<usize>, default: usize, most: usize) -> usize {
    given.unwrap_or(default).clamp(1, most)
}

pub fn folder(given: Option<&str>) -> Result<RelPath> {
    match given.unwrap_or_default().trim_matches('/') {
        "" | "." => Ok(RelPath::root()),
        path => inside(path).ok_or_else(|| invalid(&format!("`{}` is not a folder inside this base", excerpt(path)))),
    }
}

fn typed<T: DeserializeOwned>(arguments: impl Into<Value>) -> Result<T> {
    serde_json::from_value(arguments.into()).map_err(|error| invalid(&error.to_string()))
}

impl Base {
    /// Runs one tool. A failure has changed nothing.
    pub fn call(&mut self, name: &str, arguments: Arguments, writer: &Writer) -> Result<Value> {
        let tool = Tool::named(name)?;
        tool.check(&arguments)?;
        if tool.writes {
            // Outside the lock, so that other writers do not wait for a first indexing.
            self.indexed(|_| Ok(()))?;
            return self.change(name, arguments, writer);
        }
        let string = |key: &str| arguments.get(key).and_then(Value::as_str);
        if name == "sync_check" {
            return self.sync_check(string("applied_revision"));
        }
        let number = |key: &str| arguments.get(key).and_then(Value::as_u64).and_then(|n| usize::try_from(n).ok());
        let answer = self.indexed(|base| match name {
            "search" => {
                let (query, limit) = (string("query").unwrap_or_default(), bounded(number("limit"), 10, 50));
                Ok(json!(base.index.search(&base.layout, query, &folder(string("folder"))?, limit)?))
            }
            "concept_read" => base.read(&typed(arguments.clone())?),
            "concept_list" => base.list(&typed(arguments.clone())?),
            "graph" => base.graph(&typed(arguments.clone())?),
            "artifact_read" => artifacts::read(&base.layout, &typed(arguments.clone())?),
            "history" => base.history(string("id"), string("since"), bounded(number("limit"), 20, 100)),
            "lint" => {
                base.lint(string("folder"), number("offset").unwrap_or_default(), bounded(number("limit"), 50, 200))
            }
            _ => base.overview(),
        });
        self.fetch_in_background();
        answer
    }

    fn change(&mut self, name: &str, mut arguments: Arguments, writer: &Writer) -> Result<Value> {
        let reason = arguments.shift_remove("reason");
        let reason = reason.as_ref().and_then(Value::as_str);
        match name {
            "artifact_write" => {
                let write = typed(arguments)?;
                self.write(writer, reason, |draft| artifacts::write(draft, write))
            }
            "concept_batch" => {
                let operations: Vec<Value> = typed(arguments.shift_remove("operations"))?;
                if !(1..=BATCH_OPERATIONS).contains(&operations.len()) {
                    return Err(invalid(&format!("a batch has 1 to {BATCH_OPERATIONS} operations")));
                }
                let operations = numbered(operations, typed::<Operation>)?;
                self.write(writer, reason, |draft| {
                    let mut results = numbered(operations, |one| draft.apply(one))?;
                    results.iter_mut().for_each(|result| draft.renew_hash(result));
                    Ok(json!({"results": results}))
                })
            }
            _ => {
                arguments.insert("op".into(), name.trim_start_matches("concept_").into());
                let operation = typed(arguments)?;
                self.write(writer, reason, |draft| draft.apply(operation))
            }
        }
    }

    fn history(&self, id: Option<&str>, since: Option<&str>, limit: usize) -> Result<Value> {
        let file = id.map(|id| self.layout.file(id)).transpose()?;
        let time = |since: &str| {
            crate::page::instant(&since.into()).ok_or_else(|| invalid("`since` is a date such as 2026-06-30"))
        };
        let since = since.map(time).transpose()?.map(|since| since.as_second().max(0));
        Ok(json!({"commits": Repo::find(&self.layout.root)?.history(&self.layout, file.as_ref(), since, limit)?}))
    }

    fn lint(&self, scope: Option<&str>, offset: usize, limit: usize) -> Result<Value> {
        let findings = check::lint(&self.layout, &folder(scope)?)?;
        let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
        let shown: Vec<_> = findings.iter().skip(offset).take(limit).collect();
        Ok(json!({"findings": shown, "errors": errors, "total": findings.len()}))
    }

    fn sync_check(&self, applied: Option<&str>) -> Result<Value> {
        let repo = Repo::find(&self.layout.root).ok();
        let synced = repo.as_ref().and_then(|repo| Some(repo.lock(&self.layout).ok()?.catch_up())).unwrap_or_default();
        let (revision, files) = artifacts::revision(&self.layout)?;
        let all =
            [self.layout.files(&RelPath::root()), self.layout.files(&RelPath::of(terret_model::SOURCE_DIR))].concat();
        let conflicts: Vec<_> = all.iter().filter_map(conflict::finding).take(50).collect();
        let mut answer = json!({"revision": revision, "artifacts": files, "commit": repo.and_then(|repo| repo.head())});
        (answer["sync"], answer["findings"]) = (json!(synced.state), json!(conflicts));
        synced.detail.into_iter().for_each(|detail| answer["detail"] = detail.into());
        applied.into_iter().for_each(|applied| answer["up_to_date"] = (applied == revision).into());
        Ok(answer)
    }
}

/// Runs `step` on each operation of a batch; a failure says which one.
fn numbered<T, U>(operations: Vec<T>, mut step: impl FnMut(T) -> Result<U>) -> Result<Vec<U>> {
    let one = |(operation, number): (T, usize)| {
        step(operation).map_err(|mut failure| {
            failure.0.iter_mut().for_each(|reason| reason.message = format!("operation {number}: {}", reason.message));
            failure
        })
    };
    operations.into_iter().zip(1..).map(one).collect()
}
