//! Runs one script within limits of time and output, and leaves nothing of a failed one behind.

mod finished;
#[cfg_attr(unix, path = "polled.rs")]
#[cfg_attr(not(unix), path = "threaded.rs")]
mod pipes;

use std::io;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

pub use self::finished::Finished;
use self::pipes::Pipes;

const OUTPUT_BYTES: usize = 4 * 1024 * 1024;
/// How long to stay awake for a script that has closed its output. Mostly it is gone sooner than a sleep could end.
const MOMENT: Duration = Duration::from_micros(200);
/// How long output is awaited after the script has ended: something that it started may hold the pipes open.
const GRACE: Duration = Duration::from_millis(500);
/// How often an interruption is looked for.
const TICK: Duration = Duration::from_millis(50);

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
    let lost = |error: io::Error| format!("was lost ({error})");
    let mut pipes = Pipes::of(&mut child, input).map_err(lost)?;
    let (mut output, mut status, mut deadline, mut closed) = (Finished::default(), None, deadline, None);
    while (pipes.are_open() || status.is_none()) && Instant::now() < deadline {
        let patience = if pipes.are_open() { TICK } else { closed.get_or_insert_with(Instant::now).elapsed() };
        if patience < MOMENT {
            std::thread::yield_now();
        } else {
            pipes.pump(&mut output, patience.min(TICK).min(deadline.saturating_duration_since(Instant::now())));
        }
        if status.is_none() {
            status = child.try_wait().map_err(lost)?;
            deadline = status.map_or(deadline, |_| deadline.min(Instant::now() + GRACE));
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
