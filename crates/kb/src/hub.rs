//! The bases that one client may use, behind one set of tools.

use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};
use terret_model::{Code, Diagnostic, Failure, Result, text};

use crate::base::{Base, Writer};
use crate::layout::excerpt;
use crate::remote::Remote;
use crate::tools::{Arguments, TOOLS, Tool, bounded, invalid};

#[derive(Clone)]
pub struct Mount {
    pub name: String,
    pub writable: bool,
    backend: Arc<Backend>,
}

enum Backend {
    /// Opened by the first call, so that a slow clone does not hold up the client's start and a failed one is retried.
    Local(Box<Mutex<Option<Base>>>, Box<dyn Fn() -> Result<Base> + Send + Sync>),
    Remote(Remote),
}

/// A tool's result. That of a failure is `{"errors": [...]}`.
pub struct Answer {
    pub value: Value,
    pub is_error: bool,
    /// What `value` holds under `errors`, for a caller that is no MCP client.
    pub errors: Vec<Diagnostic>,
}

impl From<Failure> for Answer {
    fn from(failure: Failure) -> Self {
        Self { value: json!({"errors": failure.0}), is_error: true, errors: failure.0 }
    }
}

impl Mount {
    pub fn local(name: &str, open: impl Fn() -> Result<Base> + Send + Sync + 'static) -> Self {
        Self::new(name, Backend::Local(Box::default(), Box::new(open)))
    }

    pub fn opened(name: &str, base: Base) -> Self {
        let lost = || Err(invalid("the base failed"));
        Self::new(name, Backend::Local(Box::new(Mutex::new(Some(base))), Box::new(lost)))
    }

    pub fn remote(name: &str, remote: Remote) -> Self {
        Self::new(name, Backend::Remote(remote))
    }

    fn new(name: &str, backend: Backend) -> Self {
        Self { name: name.to_owned(), writable: true, backend: Arc::new(backend) }
    }

    pub fn allowing_writes(mut self, allowed: bool) -> Self {
        self.writable &= allowed;
        self
    }

    fn call(&self, tool: &Tool, arguments: Arguments, writer: &Writer) -> Answer {
        let answer = match &*self.backend {
            _ if tool.writes && !self.writable => {
                Err(Diagnostic::error(Code::ReadOnly, format!("you may only read the base `{}`", self.name)).into())
            }
            Backend::Local(held, open) => {
                let mut held = held.lock().unwrap_or_else(PoisonError::into_inner);
                let value = held
                    .take()
                    .map_or_else(open, Ok)
                    .and_then(|base| held.insert(base).call(&tool.name, arguments, writer));
                value.map(|value| Answer { value, is_error: false, errors: Vec::new() })
            }
            Backend::Remote(remote) => remote.call(&tool.name, arguments, writer),
        };
        answer.unwrap_or_else(Answer::from)
    }
}

#[derive(Clone, Default)]
pub struct Hub(pub Vec<Mount>);

impl Hub {
    /// The tools that can succeed here.
    pub(crate) fn tools(&self) -> impl Iterator<Item = &'static Tool> {
        TOOLS.iter().filter(|tool| self.0.iter().any(|mount| mount.writable || !tool.writes))
    }

    pub fn call(&self, name: &str, arguments: Arguments, writer: &Writer) -> Answer {
        self.route(name, arguments, writer).unwrap_or_else(Answer::from)
    }

    fn route(&self, name: &str, mut arguments: Arguments, writer: &Writer) -> Result<Answer> {
        let (tool, chosen) = (Tool::named(name)?, arguments.shift_remove("kb").unwrap_or_default());
        tool.check(&arguments)?;
        let names = self.0.iter().map(|mount| mount.name.as_str());
        let refusal = match (&chosen, self.0.as_slice()) {
            (_, []) => Diagnostic::error(Code::NoBase, "no knowledge base belongs to this folder")
                .hint("add `[kb.NAME]` to .terret/terret.toml, or use `terret bind`"),
            (Value::Null, [only]) => return Ok(only.call(tool, arguments, writer)),
            (Value::Null, _) if matches!(name, "search" | "overview") => {
                return Ok(self.ask_all(tool, &arguments, writer));
            }
            (Value::Null, _) => {
                Diagnostic::error(Code::WhichBase, "there are several bases: pass `kb`").hint(text::suggest("", names))
            }
            (Value::String(chosen), all) => match all.iter().find(|mount| mount.name == *chosen) {
                Some(mount) => return Ok(mount.call(tool, arguments, writer)),
                None => Diagnostic::error(Code::UnknownBase, format!("there is no base `{}`", excerpt(chosen)))
                    .hint(text::suggest(&excerpt(chosen), names)),
            },
            _ => return Err(invalid("`kb` must be of type string")),
        };
        Err(refusal.into())
    }

    /// Scores of different bases cannot be compared, so hits take turns, the closer matches first.
    fn ask_all(&self, tool: &Tool, arguments: &Arguments, writer: &Writer) -> Answer {
        let answers: Vec<Answer> = std::thread::scope(|scope| {
            let asked: Vec<_> =
                self.0.iter().map(|mount| scope.spawn(|| mount.call(tool, arguments.clone(), writer))).collect();
            asked.into_iter().map(|one| one.join().unwrap_or_else(|_| invalid("the base failed").into())).collect()
        });
        let is_error = answers.iter().all(|answer| answer.is_error);
        let reasons = answers.iter().flat_map(|answer| answer.errors.clone()).collect();
        let tagged = |mount: &Mount, value: &Value| {
            let fields = value.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value.clone()));
            std::iter::once(("kb".to_owned(), Value::from(mount.name.as_str()))).chain(fields).collect::<Value>()
        };
        let answers = self.0.iter().zip(answers.iter().map(|answer| &answer.value));
        if tool.name != "search" {
            return Answer {
                value: json!({"bases": answers.map(|(mount, value)| tagged(mount, value)).collect::<Value>()}),
                is_error,
                errors: reasons,
            };
        }
        let (mut hits, mut errors) = (Vec::new(), Vec::new());
        for (mount, value) in answers {
            let list = |key: &str| value[key].as_array().into_iter().flatten().map(|item| tagged(mount, item));
            hits.extend(list("hits").enumerate().map(|(rank, hit)| ((value["matched"] == "any", rank), hit)));
            errors.extend(list("errors"));
        }
        hits.sort_by_key(|(order, _)| *order);
        let limit = bounded(arguments.get("limit").and_then(Value::as_u64).map(|limit| limit as usize), 10, 50);
        let mut value = json!({"hits": hits.into_iter().take(limit).map(|(_, hit)| hit).collect::<Value>()});
        if !errors.is_empty() {
            value["errors"] = errors.into();
        }
        Answer { value, is_error, errors: reasons }
    }
}
