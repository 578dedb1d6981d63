//! One run of a client, as the helper process carries it out inside the namespaces.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::isolation::{self, Isolation};
use crate::model::{Script, StandIn};

/// Stands for the stand-in's address, which is known only once it listens.
pub const URL: &str = "http://stand-in.invalid";
const POLL: Duration = Duration::from_millis(10);
/// A client has fallen silent when it takes this much longer than for any request before, its start included.
const PATIENCE: Duration = Duration::from_secs(3);
const KEPT_OUTPUT: usize = 4000;

#[derive(Debug, Serialize, Deserialize)]
pub struct Job {
    pub isolation: Isolation,
    /// The folder that holds everything of this run.
    pub sandbox: PathBuf,
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub folder: PathBuf,
    /// Files that hold [`URL`].
    pub addressed: Vec<PathBuf>,
    pub script: Script,
    /// Let the client end by itself, even when the model has had its last word.
    pub to_the_end: bool,
    /// From this call on, a client that falls silent is taken to wait for its user, and is ended.
    pub first_question: Option<usize>,
    pub timeout: Duration,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Transcript {
    /// `None` if the client was ended, by terret or a signal.
    pub exit: Option<i32>,
    pub timed_out: bool,
    /// The end of what it printed.
    pub output: String,
    /// The text of each request of the conversation.
    pub requests: Vec<String>,
    /// The names of the tools that they offered.
    pub tools: BTreeSet<String>,
}

impl Transcript {
    /// How the run ended, with the client's last words.
    pub fn ending(&self) -> String {
        let how = match self.exit {
            _ if self.timed_out => "it timed out".to_owned(),
            Some(code) => format!("it exited with {code}"),
            None => "it was killed".to_owned(),
        };
        let plain = anstream::adapter::strip_str(&self.output).to_string();
        let lines: Vec<&str> = plain.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        let last: String = lines[lines.len().saturating_sub(3)..].join(" | ").chars().take(400).collect();
        if last.is_empty() { how } else { format!("{how}: {last}") }
    }
}

/// Runs the job in `file` and replaces it with its transcript. If `lifeline` closes, terret itself was ended: then
/// the client is ended too, and the stage removed.
pub fn carry_out(file: &Path, mut lifeline: impl Read + Send + 'static) -> io::Result<()> {
    let job: Job = serde_json::from_slice(&fs::read(file)?)?;
    if job.isolation != Isolation::Proxy {
        isolation::raise_loopback()?;
    }
    let stand_in = StandIn::start(job.script.clone())?;
    let address = |text: &String| text.replace(URL, &stand_in.url);
    for file in &job.addressed {
        fs::write(file, address(&fs::read_to_string(file)?))?;
    }
    let log = job.sandbox.join("output");
    let output = fs::File::create(&log)?;
    let mut command = Command::new(&job.program);
    command.args(job.args.iter().map(address)).current_dir(&job.folder);
    command.env_clear().envs(job.env.iter().map(|(name, value)| (name, address(value))));
    let mut child =
        isolation::detach(command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output)).spawn()?;

    let (alive, watch) = mpsc::channel::<()>();
    std::thread::spawn(move || {
        let _ = io::copy(&mut lifeline, &mut io::sink());
        drop(alive);
    });
    let started = Instant::now();
    let (mut status, mut orphaned, mut is_waiting) = (None, false, false);
    let (mut requests, mut latest, mut longest) = (0, started, Duration::ZERO);
    let has_seen_enough = || !job.to_the_end && stand_in.is_done();
    while status.is_none() && !orphaned && !is_waiting && !has_seen_enough() && started.elapsed() < job.timeout {
        orphaned = watch.recv_timeout(POLL) == Err(RecvTimeoutError::Disconnected);
        status = child.try_wait().ok().flatten();
        if stand_in.requests() != requests {
            (requests, longest, latest) = (stand_in.requests(), longest.max(latest.elapsed()), Instant::now());
        }
        is_waiting = job.first_question.is_some_and(|first| requests > first) && latest.elapsed() > longest + PATIENCE;
    }
    isolation::end(&mut child);
    if orphaned {
        return fs::remove_dir_all(&job.sandbox);
    }
    let printed = fs::read(log)?;
    let transcript = Transcript {
        exit: status.and_then(|status| status.code()),
        timed_out: status.is_none() && !is_waiting && !has_seen_enough(),
        output: String::from_utf8_lossy(&printed[printed.len().saturating_sub(KEPT_OUTPUT)..]).into_owned(),
        tools: stand_in.tools(),
        requests: stand_in.finish(),
    };
    fs::write(file, serde_json::to_vec(&transcript)?)
}
