//! Runs one script within limits of time and output, and leaves nothing of a failed one behind.

use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Sender};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

const OUTPUT_BYTES: usize = 4 * 1024 * 1024;
/// Every system's pipe takes this much without a reader.
const PIPE_BYTES: usize = 4096;
/// How long output is awaited after the script has ended: something that it started may hold the pipes open.
const GRACE: Duration = Duration::from_millis(500);
/// How often an interruption is looked for.
const TICK: Duration = Duration::from_millis(50);

#[derive(Debug, Clone, Default)]
pub struct Finished {
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

enum Report {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    Closed,
    Ended(io::Result<ExitStatus>),
}

/// A running script and everything that it has started.
pub struct Group(u32);

pub fn start(command: &mut Command) -> io::Result<Child> {
    interrupted();
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()
}

/// Feeds the child and waits for it. The error completes the sentence "the hook …".
pub fn finish(mut child: Child, input: &Arc<[u8]>, deadline: Instant) -> Result<Finished, String> {
    let (sender, reports) = mpsc::channel();
    if let Some(mut stdin) = child.stdin.take() {
        // A script need not read its input, so a closed pipe is no error.
        let (input, small) = (Arc::clone(input), input.len() <= PIPE_BYTES);
        let mut feed = move || drop(stdin.write_all(&input));
        if small { feed() } else { drop(thread::spawn(feed)) }
    }
    forward(child.stdout.take(), Report::Stdout, sender.clone());
    forward(child.stderr.take(), Report::Stderr, sender.clone());
    thread::spawn(move || sender.send(Report::Ended(child.wait())));

    let (mut output, mut open, mut status, mut deadline) = (Finished::default(), 2, None, deadline);
    while (open > 0 || status.is_none()) && Instant::now() < deadline {
        match reports.recv_timeout(deadline.saturating_duration_since(Instant::now()).min(TICK)) {
            Ok(Report::Stdout(bytes)) => output.stdout.extend(bytes),
            Ok(Report::Stderr(bytes)) => output.stderr.extend(bytes),
            Ok(Report::Closed) => open -= 1,
            Ok(Report::Ended(ended)) => {
                status = Some(ended.map_err(|error| format!("was lost ({error})"))?);
                deadline = deadline.min(Instant::now() + GRACE);
            }
            Err(_) => {}
        }
        if interrupted() {
            return Err("was interrupted".into());
        }
        if output.stdout.len() + output.stderr.len() > OUTPUT_BYTES {
            return Err(format!("printed more than {} MiB", OUTPUT_BYTES >> 20));
        }
    }
    let status = status.ok_or("timed out")?;
    output.code = status.code().ok_or_else(|| format!("crashed ({status})"))?;
    Ok(output)
}

fn forward(pipe: Option<impl Read + Send + 'static>, wrap: fn(Vec<u8>) -> Report, sender: Sender<Report>) {
    thread::spawn(move || {
        if let Some(pipe) = pipe {
            let (mut pipe, mut buffer) = (pipe.take(OUTPUT_BYTES as u64 + 1), [0; 8192]);
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                let _ = sender.send(wrap(buffer[..count].to_vec()));
            }
        }
        sender.send(Report::Closed)
    });
}

/// Whether the client has told the runner to stop. A script's own process group would not hear of it.
fn interrupted() -> bool {
    static FLAG: OnceLock<Arc<AtomicBool>> = OnceLock::new();
    let flag = FLAG.get_or_init(|| {
        let flag = Arc::default();
        #[cfg(unix)]
        for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM, signal_hook::consts::SIGHUP] {
            let _ = signal_hook::flag::register(signal, Arc::clone(&flag));
        }
        flag
    });
    flag.load(Ordering::Relaxed)
}

impl Group {
    pub fn of(child: &Child) -> Self {
        Self(child.id())
    }

    #[cfg(unix)]
    pub fn kill(self) {
        use rustix::process::{Pid, Signal, kill_process_group};
        if let Some(leader) = i32::try_from(self.0).ok().and_then(Pid::from_raw) {
            let _ = kill_process_group(leader, Signal::KILL);
        }
    }

    #[cfg(not(unix))]
    pub fn kill(self) {
        let _ = Command::new("taskkill").args(["/T", "/F", "/PID", &self.0.to_string()]).output();
    }
}
