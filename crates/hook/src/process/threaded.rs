//! A script's pipes, each served by a thread, where they cannot be polled.

use std::io::{self, Read, Write};
use std::process::Child;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;
use std::time::Duration;

use super::finished::Finished;

enum Report {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
    Closed,
}

pub struct Pipes {
    reports: Receiver<Report>,
    open: usize,
}

impl Pipes {
    pub fn of(child: &mut Child, input: &Arc<[u8]>) -> io::Result<Self> {
        let (sender, reports) = mpsc::sync_channel(16);
        if let Some((mut stdin, input)) = child.stdin.take().zip(Some(Arc::clone(input))) {
            // A script need not read its input, so a closed pipe is no error.
            thread::spawn(move || stdin.write_all(&input));
        }
        forward(child.stdout.take(), Report::Stdout, sender.clone());
        forward(child.stderr.take(), Report::Stderr, sender);
        Ok(Self { reports, open: 2 })
    }

    pub fn are_open(&self) -> bool {
        self.open > 0
    }

    /// Takes what the script has printed, waiting for that up to `patience`.
    pub fn pump(&mut self, output: &mut Finished, patience: Duration) {
        match self.reports.recv_timeout(patience) {
            _ if self.open == 0 => thread::sleep(patience),
            Ok(Report::Stdout(bytes)) => output.stdout.extend(bytes),
            Ok(Report::Stderr(bytes)) => output.stderr.extend(bytes),
            Ok(Report::Closed) => self.open -= 1,
            Err(_) => {}
        }
    }
}

fn forward(pipe: Option<impl Read + Send + 'static>, wrap: fn(Vec<u8>) -> Report, sender: SyncSender<Report>) {
    thread::spawn(move || {
        if let Some(mut pipe) = pipe {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                sender.send(wrap(buffer[..count].to_vec()))?;
            }
        }
        sender.send(Report::Closed)
    });
}
