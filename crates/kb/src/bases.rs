//! The bases that one client may use, behind one set of tools.

use std::sync::{Arc, Mutex, PoisonError};

use serde_json::{Value, json};
use terret_model::{Code, Diagnostic, Result, text};

use crate::answer::Answer;
use crate::arguments::{Arguments, bounded, invalid};
use crate::base::Base;
use crate::paths::excerpt;
use crate::remote::Remote;
use crate::tools::{Access, TOOLS, Tool};
use crate::writer::Writer;

/// A base with the name and the access that a client has it under.
#[derive(Clone)]
pub struct ServedBase {
    pub name: String,
    access: Access,
    backend: Arc<Backend>,
}

enum Backend {
    Open(Arc<Base>),
    /// Opened by the first call, so that a slow clone does not hold up the client's start and a failed one is retried.
    Later {
        base: Mutex<Option<Arc<Base>>>,
        open: Box<dyn Fn() -> Result<Base> + Send + Sync>,
    },
    Remote(Remote),
}

impl ServedBase {
    pub fn local(name: &str, open: impl Fn() -> Result<Base> + Send + Sync + 'static) -> Self {
        Self::new(name, Backend::Later { base: Mutex::default(), open: Box::new(open) })
    }

    pub fn opened(name: &str, base: Base) -> Self {
        Self::new(name, Backend::Open(Arc::new(base)))
    }

    pub fn remote(name: &str, remote: Remote) -> Self {
        Self::new(name, Backend::Remote(remote))
    }

    fn new(name: &str, backend: Backend) -> Self {
        Self { name: name.to_owned(), access: Access::Artifacts, backend: Arc::new(backend) }
    }

    pub fn allowing_writes(self, allowed: bool) -> Self {
        if allowed { self } else { self.limited_to(Access::Read) }
    }

    pub(crate) fn limited_to(mut self, access: Access) -> Self {
        self.access = self.access.min(access);
        self
    }

    fn call(&self, tool: &Tool, arguments: Arguments, writer: &Writer) -> Answer {
        self.try_call(tool, arguments, writer).unwrap_or_else(Answer::from)
    }

    fn try_call(&self, tool: &Tool, arguments: Arguments, writer: &Writer) -> Result<Answer> {
        if tool.needs > self.access {
            let refusal =
                |what: &str| Diagnostic::error(Code::ReadOnly, format!("you may only {what} the base `{}`", self.name));
            return Err(match self.access {
                Access::Read => refusal("read").into(),
                _ => refusal("write the pages of").hint("the token needs this base under `artifacts`").into(),
            });
        }
        let base = match &*self.backend {
            Backend::Remote(remote) => return remote.call(&tool.name, arguments, writer),
            Backend::Open(base) => base.clone(),
            Backend::Later { base, open } => {
                let mut held = base.lock().unwrap_or_else(PoisonError::into_inner);
                let opened = held.take().map_or_else(|| open().map(Arc::new), Ok)?;
                held.insert(opened).clone()
            }
        };
        Ok(Answer { value: base.call(&tool.name, arguments, writer)?, is_error: false, errors: Vec::new() })
    }
}

#[derive(Clone, Default)]
pub struct Bases(pub Vec<ServedBase>);

impl Bases {
    /// The tools that can succeed here.
    pub(crate) fn tools(&self) -> impl Iterator<Item = &'static Tool> {
        TOOLS.iter().filter(|tool| self.0.iter().any(|base| base.access >= tool.needs))
    }

    pub fn call(&self, name: &str, arguments: Arguments, writer: &Writer) -> Answer {
        self.route(name, arguments, writer).unwrap_or_else(Answer::from)
    }

    fn route(&self, name: &str, mut arguments: Arguments, writer: &Writer) -> Result<Answer> {
        let (tool, chosen) = (Tool::named(name)?, arguments.shift_remove("kb").unwrap_or_default());
        tool.check(&arguments)?;
        let names = self.0.iter().map(|base| base.name.as_str());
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
            (Value::String(chosen), all) => match all.iter().find(|base| base.name == *chosen) {
                Some(base) => return Ok(base.call(tool, arguments, writer)),
                None => Diagnostic::error(Code::UnknownBase, format!("there is no base `{}`", excerpt(chosen)))
                    .hint(text::suggest(&excerpt(chosen), names)),
            },
            _ => return Err(invalid("`kb` must be of type string")),
        };
        Err(refusal.into())
    }

    /// Hits are merged by their scores.
    fn ask_all(&self, tool: &Tool, arguments: &Arguments, writer: &Writer) -> Answer {
        let answers: Vec<Answer> = std::thread::scope(|scope| {
            let asked: Vec<_> =
                self.0.iter().map(|base| scope.spawn(|| base.call(tool, arguments.clone(), writer))).collect();
            asked.into_iter().map(|one| one.join().unwrap_or_else(|_| invalid("the base failed").into())).collect()
        });
        let is_error = answers.iter().all(|answer| answer.is_error);
        let reasons = answers.iter().flat_map(|answer| answer.errors.clone()).collect();
        let tagged = |base: &ServedBase, value: &Value| {
            let fields = value.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value.clone()));
            std::iter::once(("kb".to_owned(), Value::from(base.name.as_str()))).chain(fields).collect::<Value>()
        };
        let answers = self.0.iter().zip(answers.iter().map(|answer| &answer.value));
        if tool.name != "search" {
            return Answer {
                value: json!({"bases": answers.map(|(base, value)| tagged(base, value)).collect::<Value>()}),
                is_error,
                errors: reasons,
            };
        }
        let (mut hits, mut errors) = (Vec::new(), Vec::new());
        for (base, value) in answers {
            let list = |key: &str| value[key].as_array().into_iter().flatten().map(|item| tagged(base, item));
            hits.extend(list("hits"));
            errors.extend(list("errors"));
        }
        let score = |hit: &Value| hit["score"].as_f64().unwrap_or_default();
        hits.sort_by(|a, b| score(b).total_cmp(&score(a)));
        let limit = bounded(arguments.get("limit").and_then(Value::as_u64).map(|limit| limit as usize), 10, 50);
        let mut value = json!({"hits": hits.into_iter().take(limit).collect::<Value>()});
        if !errors.is_empty() {
            value["errors"] = errors.into();
        }
        Answer { value, is_error, errors: reasons }
    }
}
