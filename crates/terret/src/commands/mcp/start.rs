//! A server of the source as it is started, with its variables filled in; and `terret mcp exec`.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use terret_dialects::variables::{self, ENV_FILE, FOLDER};
use terret_model::{Code, Diagnostic, Piece, Result, Server, Severity, Transport, pieces, text};
use terret_project::{Environment, Sources, roots};

pub fn exec(name: &str, env: &Environment) -> Result<()> {
    let Sources { tree, source, .. } = Sources::read_committed(env, env.tree_at(roots::project(env)?)?)?;
    let mut servers = source.all().servers;
    servers.retain(|server| server.transport == Transport::Stdio);
    let server = find(&servers, name, "stdio server")?;
    let mut command = Launch::of(server, tree.root(), env)?.command()?;
    // The program is named as the source spells it: its filled-in form may hold a secret.
    log::debug!("start {}", server.target);
    let message = format!("cannot start `{}`: {}", server.target, become_process(&mut command));
    Err(server.meta.diagnostic(Severity::Error, Code::Io, message).hint("install it, or correct `command`").into())
}

pub fn find<'a>(servers: &'a [Server], name: &str, noun: &str) -> Result<&'a Server> {
    servers.iter().find(|server| server.meta.id.name == name).ok_or_else(|| {
        let hint = text::suggest(name, servers.iter().map(|server| server.meta.id.name.as_str()));
        Diagnostic::error(Code::UnknownServer, format!("the source has no {noun} called `{name}`")).hint(hint).into()
    })
}

pub struct Launch<'a> {
    pub server: Server,
    root: &'a Path,
    env: &'a Environment,
    /// What its `envFile` sets.
    from_file: BTreeMap<String, String>,
}

impl<'a> Launch<'a> {
    pub fn of(server: &Server, project: &'a Path, env: &'a Environment) -> Result<Self> {
        // A server of the user's runs where the client does.
        let root = if env.user { &env.folder } else { project };
        let mut launch = Self { server: variables::plain(server, false), root, env, from_file: BTreeMap::new() };
        if let Some(file) = launch.path(ENV_FILE)? {
            let refuse = |error: dotenvy::Error| {
                // A line that does not parse may hold a secret.
                let why = if error.not_found() { "does not exist" } else { "is not lines of NAME=VALUE" };
                let error = server.meta.diagnostic(Severity::Error, Code::Io, format!("the `envFile` {file} {why}"));
                error.hint("write that file, with quotes around each value that has a space")
            };
            launch.from_file = dotenvy::from_path_iter(root.join(&file)).and_then(Iterator::collect).map_err(refuse)?;
        }
        Ok(launch)
    }

    pub fn command(&self) -> Result<Command> {
        let folder = self.root.join(self.path(FOLDER)?.unwrap_or_default());
        let mut command = terret_hook::program::command(self.fill(&self.server.target)?, &folder);
        for argument in &self.server.args {
            command.arg(self.fill(argument)?);
        }
        let values = self.values()?;
        // A client makes this folder for an installed plugin. If that fails, the server says what it cannot write.
        if let Some((_, folder)) = values.iter().find(|(name, _)| *name == "CLAUDE_PLUGIN_DATA") {
            let _ = std::fs::create_dir_all(folder);
        }
        command.envs(&self.from_file).envs(values);
        Ok(command)
    }

    /// The environment of a stdio server, or the headers of a remote one.
    pub fn values(&self) -> Result<Vec<(&str, String)>> {
        self.server.values.iter().map(|(name, value)| Ok((name.as_str(), self.fill(value)?))).collect()
    }

    fn path(&self, key: &str) -> Result<Option<String>> {
        self.server.other.get(key).and_then(|path| path.as_str()).map(|path| self.fill(path)).transpose()
    }

    pub fn fill(&self, text: &str) -> Result<String> {
        let fill = |piece: Piece<'_>| match piece {
            Piece::Text(text) => Ok(text.to_owned()),
            Piece::Variable { name, default: Some(default) } => {
                Ok(self.variable(name).filter(|value| !value.is_empty()).unwrap_or_else(|| default.to_owned()))
            }
            Piece::Variable { name, default: None } => self.variable(name).ok_or_else(|| {
                let message = format!("`{name}` is not set");
                let error = self.server.meta.diagnostic(Severity::Error, Code::UnsetVariable, message);
                error.hint("set it in the environment that the client starts in").into()
            }),
        };
        pieces(text).into_iter().map(fill).collect()
    }

    fn variable(&self, name: &str) -> Option<String> {
        match name {
            "workspaceFolder" => Some(self.root.display().to_string()),
            "workspaceFolderBasename" => self.root.file_name().map(|name| name.display().to_string()),
            "userHome" => self.env.home.as_ref().map(|home| home.display().to_string()),
            _ => self.from_file.get(name).cloned().or_else(|| self.env.variable(name)),
        }
    }
}

/// Returns only if the program could not be started.
#[cfg(unix)]
fn become_process(command: &mut Command) -> std::io::Error {
    std::os::unix::process::CommandExt::exec(command)
}

#[cfg(not(unix))]
fn become_process(command: &mut Command) -> std::io::Error {
    command.status().map_or_else(|error| error, |status| std::process::exit(status.code().unwrap_or(1)))
}
