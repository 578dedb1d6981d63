//! `environment.toml`: how a worktree or a cloud agent's machine is set up.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use terret_hook::shell::quote;
use terret_model::text::suggest;
use terret_model::{Audience, Code, Diagnostic, Format, Kind, Meta, Result};
use terret_source::table::Parsed;

use super::{Reader, add, refuse_secrets};

pub const ENVIRONMENT_FILE: &str = "environment.toml";
const KEYS: [&str; 5] = ["setup", "cleanup", "dev", "clients", "except"];
const DEV_KEYS: [&str; 7] = ["name", "command", "cwd", "port", "env", "clients", "except"];

#[derive(Debug, Clone)]
pub(crate) enum Step {
    Setup(String),
    Cleanup(String),
    Dev(Dev),
}

/// A command that starts a dev server, or does another chore.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Dev {
    pub name: String,
    pub command: String,
    pub cwd: Option<String>,
    pub port: Option<u16>,
    pub env: Option<BTreeMap<String, String>>,
    pub clients: Option<Vec<String>>,
    pub except: Option<Vec<String>>,
    /// The `x-ID` tables.
    #[serde(flatten)]
    pub native: BTreeMap<String, Value>,
}

impl Dev {
    /// Shell text that enters its folder, sets its variables and runs it.
    pub fn script(&self) -> String {
        let enter = self.cwd.iter().map(|folder| format!("cd {} || exit\n", quote(folder)));
        let set = self.env.iter().flatten().map(|(name, value)| format!("export {}={}\n", quote(name), quote(value)));
        enter.chain(set).chain([self.command.clone()]).collect()
    }
}

impl Reader<'_> {
    pub(super) fn environment(&mut self) -> Result<()> {
        let path = self.root.folder.join(ENVIRONMENT_FILE);
        let Some(text) = self.text(&path)? else { return Ok(()) };
        let Some(parsed) = Parsed::read(self.root.tree, path.clone(), Format::Toml)? else { return Ok(()) };
        let table = parsed.root()?;
        table.allow(&KEYS)?;
        refuse_secrets(&table.map.clone().into(), &path, &text)?;
        let audience = table.audience(self.registry)?;
        for (key, step) in [("setup", Step::Setup as fn(String) -> Step), ("cleanup", Step::Cleanup)] {
            let Some(script) = table.typed(key, "shell text, or a list of commands", script)? else { continue };
            let meta = self.meta(Kind::Environment, key, &path, table.line(key));
            let meta =
                meta.filter(|_| !script.trim().is_empty()).map(|meta| Meta { audience: audience.clone(), ..meta });
            add(&mut self.policy.environment, meta, step(script));
        }
        let list = table.typed("dev", "a list of tables, each written `[[dev]]`", Value::as_array)?;
        for (index, keys) in list.into_iter().flatten().enumerate() {
            let line = terret_edit::line_of(Format::Toml, &text, &["dev", &index.to_string()]).unwrap_or(1);
            let refuse =
                |message: String, hint: &str| Diagnostic::error(Code::InvalidValue, message).at(&path, line).hint(hint);
            let dev = Dev::deserialize(keys).map_err(|error| {
                refuse(error.to_string(), "a dev command needs the strings `name` and `command`; `port` is a number")
            })?;
            for (key, value) in &dev.native {
                match key.strip_prefix("x-").filter(|_| value.is_object()) {
                    Some(id) => self.check_clients([id], &path, line)?,
                    None => return Err(refuse(format!("there is no key `{key}` here"), &suggest(key, DEV_KEYS)).into()),
                }
            }
            self.check_clients(dev.clients.iter().chain(&dev.except).flatten().map(String::as_str), &path, line)?;
            let name = format!("dev/{}", dev.name);
            if self.policy.environment.iter().any(|item| item.meta.id.name == name && item.meta.path == path) {
                return Err(refuse(format!("two dev commands are called `{}`", dev.name), "rename one of them").into());
            }
            let own = Audience {
                only: dev.clients.clone().or(audience.only.clone()),
                except: dev.except.clone().unwrap_or(audience.except.clone()),
            };
            let meta = self.meta(Kind::Environment, &name, &path, line).map(|meta| Meta { audience: own, ..meta });
            add(&mut self.policy.environment, meta, Step::Dev(dev));
        }
        Ok(())
    }
}

/// A list of commands stops at the first that fails.
pub(crate) fn script(value: &Value) -> Option<String> {
    let Value::Array(list) = value else { return value.as_str().map(str::to_owned) };
    let mut commands = list.iter().map(Value::as_str).collect::<Option<Vec<_>>>()?;
    commands.retain(|command| !command.trim().is_empty());
    match commands[..] {
        [only] => Some(only.to_owned()),
        _ => Some(commands.into_iter().map(link).collect::<Vec<_>>().join(" && ")),
    }
}

/// The command as one link of a chain of `&&`, which it can neither end nor swallow.
fn link(command: &str) -> String {
    let bare = command.replace("&&", "").replace(">&", "");
    let reaches_out = bare.contains(['#', ';', '&', '\n']) || bare.contains("||") || bare.ends_with('\\');
    if reaches_out { format!("eval {}", quote(command)) } else { command.to_owned() }
}
