//! Starts a hook's command and reads its answer. The payload goes to stdin and nowhere else.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::time::Instant;

use serde_json::Value;
use terret_model::text::wildcard;

use crate::answer::Answer;
use crate::call::Call;
use crate::hook::{Command, Hook, OnError};
use crate::process::{Finished, Group, finish, start};
use crate::references::follow_in_output;
use crate::rule::Decision;
use crate::{event, program, shell};

/// How much of a failed script's stderr is repeated.
const EXCERPT_CHARS: usize = 2000;

/// The variable by which `verify` names the one program that a hook may be.
pub const ONLY_PROGRAM: &str = "TERRET_ONLY_PROGRAM";

/// A hook with its place on disk.
#[derive(Debug, Clone)]
pub struct Script {
    pub name: String,
    pub hook: Hook,
    /// `None` for a hook whose home is a client's own file: its command runs as it stands there.
    pub folder: Option<PathBuf>,
    pub personal: bool,
}

/// Where and for whom a script runs.
pub struct Setting<'a> {
    pub root: &'a Path,
    pub client: &'a str,
    /// A user's hook never falls back to a file of the project.
    pub user: bool,
    pub started: Instant,
    /// The value of [`ONLY_PROGRAM`].
    pub only_program: Option<String>,
}

/// How a hook answered a call.
#[derive(Default)]
pub struct Outcome {
    pub answer: Answer,
    /// Why its script gave no answer.
    pub error: Option<String>,
    /// What its script printed, if that is the whole answer.
    pub raw: Option<Finished>,
}

impl Command {
    /// The command as shell text, with `folder` (itself shell text) before each `./name` that `is_own`.
    pub fn shell_text(&self, folder: &str, is_own: &dyn Fn(&str) -> bool) -> String {
        let own = |word: &str| word.starts_with("./") && is_own(word);
        match self {
            Self::Words(words) => {
                let spell = |word: &String| match word.strip_prefix("./").filter(|_| own(word)) {
                    Some(name) => format!("{folder}/{}", shell::quote(name)),
                    None => shell::quote(word),
                };
                words.iter().map(spell).collect::<Vec<_>>().join(" ")
            }
            Self::Shell(line) => {
                let words = shell::split(line).into_iter().flat_map(|command| command.words);
                let mut starts: Vec<usize> = words.filter(|word| own(&word.text)).map(|word| word.start).collect();
                starts.sort_unstable();
                starts.into_iter().rev().fold(line.clone(), |mut line, at| {
                    let skipped = if line[at..].starts_with("./") { 2 } else { 0 };
                    line.replace_range(at..at + skipped, &format!("{folder}/"));
                    line
                })
            }
        }
    }

    /// Its words, without their quotes.
    pub fn words(&self) -> Vec<String> {
        match self {
            Self::Words(words) => words.clone(),
            Self::Shell(line) => {
                shell::split(line).into_iter().flat_map(|command| command.words).map(|word| word.text).collect()
            }
        }
    }

    /// The words, if no shell is needed to run them.
    pub(crate) fn plain_words(&self) -> Option<Vec<&str>> {
        match self {
            Self::Words(words) => Some(words.iter().map(String::as_str).collect()),
            Self::Shell(line) => {
                let plain = line.chars().all(|c| c.is_alphanumeric() || " _-./:,+@=".contains(c));
                (plain && line.starts_with("./")).then(|| line.split_whitespace().collect())
            }
        }
    }
}

impl Script {
    pub fn fires(&self, call: &Call) -> bool {
        let (tools, subjects) = (&self.hook.tools, &self.hook.subjects);
        // In doubt the hook runs: a client that does not send the subject cannot be filtered by it.
        let subject = event::subject(&call.event).and_then(|field| call.text(field));
        (tools.is_empty() || tools.iter().any(|tool| call.uses(tool) || call.uses(&format!("{tool}__*"))))
            && (subjects.is_empty() || subject.is_none_or(|subject| subjects.iter().any(|it| wildcard(it, subject))))
    }

    /// A call of several files is put to the script once for each, in turn, as Claude Code's edits would be.
    pub fn run(&self, call: &Call, setting: &Setting) -> Outcome {
        if call.paths.len() < 2 || self.hook.each_file == Some(false) {
            return self.run_once(call, setting);
        }
        let (mut all, mut answers) = (Outcome::default(), Vec::new());
        for call in call.by_file() {
            let Outcome { answer, error, .. } = self.run_once(&call, setting);
            all.error = all.error.or(error);
            if !answers.contains(&answer) {
                answers.push(answer.clone());
                all.answer.merge(answer);
            }
            let is_refused = all.answer.decision == Some(Decision::Deny) && event::is_gate(&call.event);
            if is_refused || (all.error.is_some() && setting.started.elapsed() >= self.hook.time_limit()) {
                break;
            }
        }
        // Leave for one file is not leave for the others.
        if all.answer.decision == Some(Decision::Allow) && answers.iter().any(|answer| answer.decision.is_none()) {
            all.answer.decision = None;
        }
        all
    }

    fn run_once(&self, call: &Call, setting: &Setting) -> Outcome {
        match self.exchange(format!("{}\n", call.payload(setting.client)), setting) {
            Ok((answer, raw)) => Outcome { answer, error: None, raw: Some(raw) },
            Err(error) => self.failed(error, Some(call)),
        }
    }

    pub fn failed(&self, error: String, call: Option<&Call>) -> Outcome {
        Outcome { answer: failure(&self.name, self.hook.on_error, &error, call), error: Some(error), raw: None }
    }

    /// The script's answer with its raw output, or why there is none.
    fn exchange(&self, payload: String, setting: &Setting) -> Result<(Answer, Finished), String> {
        let child = self.start(setting)?;
        let group = Group::of(&child);
        let ended = finish(child, &payload.into_bytes().into(), setting.started + self.hook.time_limit());
        let answered = ended.and_then(|mut output| {
            follow_in_output(&mut output.stdout, &self.hook.names);
            follow_in_output(&mut output.stderr, &self.hook.names);
            Ok((self.answer(&output)?, output))
        });
        if answered.is_err() {
            group.kill();
        }
        answered
    }

    fn answer(&self, output: &Finished) -> Result<Answer, String> {
        let stderr = String::from_utf8_lossy(&output.stderr);
        let mut answer = match output.code {
            0 => Answer::parse(&self.hook.event, &output.stdout, self.hook.on_error == OnError::Deny)?,
            2 => Answer::deny(stderr.trim()),
            code => {
                let excerpt: String = stderr.trim().chars().take(EXCERPT_CHARS).collect();
                return Err(format!("exited with {code}{}{excerpt}", if excerpt.is_empty() { "" } else { ": " }));
            }
        };
        // Some clients ignore a refusal that gives no reason.
        if answer.decision.is_some() && answer.reason.is_empty() {
            answer.reason = format!("The hook `{}` decided this and gave no reason.", self.name);
        }
        Ok(answer)
    }

    fn start(&self, setting: &Setting) -> Result<Child, String> {
        let command = self.hook.command.as_ref().ok_or("has no command")?;
        if let Some(only) = &setting.only_program
            && !matches!(command, Command::Words(words) if words.first() == Some(only))
        {
            return Err(format!("was not started, since {ONLY_PROGRAM} is set"));
        }
        let folder = self.folder.as_deref().unwrap_or(setting.root);
        let is_own = |word: &str| self.folder.is_some() && (setting.user || folder.join(word).exists());
        let words: Vec<OsString> = match command.plain_words() {
            Some(words) => {
                let place = |(index, word): (usize, &str)| match word.strip_prefix("./") {
                    Some(name) if is_own(word) => folder.join(name).into(),
                    Some(name) if index == 0 => setting.root.join(name).into(),
                    _ => word.into(),
                };
                words.into_iter().enumerate().map(place).collect()
            }
            None => vec!["sh".into(), "-c".into(), command.shell_text("\"$TERRET_HOOK_DIR\"", &is_own).into()],
        };
        self.spawn(&words, setting).or_else(|error| {
            let interpreter = words.first().and_then(|word| program::interpreter(word.as_ref()));
            let interpreter = interpreter.filter(|_| error.kind() != io::ErrorKind::PermissionDenied);
            let interpreter = interpreter.ok_or_else(|| not_started(&words, &error))?;
            let words = [interpreter, words.clone()].concat();
            self.spawn(&words, setting).map_err(|error| not_started(&words, &error))
        })
    }

    fn spawn(&self, words: &[OsString], setting: &Setting) -> io::Result<Child> {
        let (name, arguments) = words.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let mut command = program::command(name, setting.root);
        command.args(arguments).env("PWD", setting.root);
        command.env("TERRET_PROJECT_DIR", setting.root).env("CLAUDE_PROJECT_DIR", setting.root);
        command.env("TERRET_HOOK_DIR", self.folder.as_deref().unwrap_or(setting.root));
        start(command.env("TERRET_CLIENT", setting.client))
    }
}

/// The answer that stands for a hook that gave none.
pub fn failure(name: &str, on_error: OnError, error: &str, call: Option<&Call>) -> Answer {
    let text = format!("terret: the hook `{name}` {error}");
    // A refused stop makes the agent go on; refusing it again for the same fault would never end.
    let again = call.is_some_and(|call| call.fields.get("stop_hook_active") == Some(&Value::Bool(true)));
    if on_error == OnError::Deny && !again { Answer::deny(text) } else { Answer::message(text) }
}

fn not_started(words: &[OsString], error: &io::Error) -> String {
    let name = words.first().map(|word| word.to_string_lossy()).unwrap_or_default();
    let comes_with_git = cfg!(windows) && error.kind() == io::ErrorKind::NotFound && matches!(&*name, "sh" | "bash");
    format!(
        "could not start `{name}` ({error}){}",
        if comes_with_git { "; install Git for Windows, which has it" } else { "" }
    )
}
