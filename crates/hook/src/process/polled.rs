//! A script's pipes, watched from the calling thread. Starting threads for them would cost more than most scripts do.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::process::Child;
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::finished::Finished;

pub struct Pipes {
    /// With the input, and how much of it has been written.
    stdin: Option<(File, Arc<[u8]>, usize)>,
    outputs: [Option<File>; 2],
}

impl Pipes {
    pub fn of(child: &mut Child, input: &Arc<[u8]>) -> io::Result<Self> {
        let stdin = child.stdin.take().map(OwnedFd::from).map(File::from);
        stdin.iter().try_for_each(|stdin| rustix::io::ioctl_fionbio(stdin, true))?;
        let outputs = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
        Ok(Self {
            stdin: stdin.map(|stdin| (stdin, Arc::clone(input), 0)),
            outputs: outputs.map(|pipe| pipe.map(File::from)),
        })
    }

    pub fn are_open(&self) -> bool {
        self.outputs.iter().any(Option::is_some)
    }

    /// Feeds the script and takes what it has printed, waiting for that up to `patience`.
    pub fn pump(&mut self, output: &mut Finished, patience: Duration) {
        self.feed();
        let readable = self.outputs.iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN));
        let mut watched: Vec<_> =
            readable.chain(self.stdin.iter().map(|(pipe, ..)| PollFd::new(pipe, PollFlags::OUT))).collect();
        // A signal ends the wait early, which is what the caller wants.
        let _ = poll(&mut watched, Timespec::try_from(patience).ok().as_ref());
        let ready: Vec<bool> = watched.iter().map(|pipe| !pipe.revents().is_empty()).collect();
        let open =
            self.outputs.iter_mut().zip([&mut output.stdout, &mut output.stderr]).filter(|(pipe, _)| pipe.is_some());
        for ((pipe, bytes), _) in open.zip(ready).filter(|(_, ready)| *ready) {
            let mut buffer = [0; 8192];
            match pipe.as_mut().map(|pipe| pipe.read(&mut buffer)) {
                Some(Ok(count @ 1..)) => bytes.extend(&buffer[..count]),
                Some(Err(error)) if error.kind() == ErrorKind::Interrupted => {}
                _ => *pipe = None,
            }
        }
    }

    /// A script need not read its input, so a closed pipe is no error.
    fn feed(&mut self) {
        let Some((pipe, input, written)) = &mut self.stdin else { return };
        match pipe.write(&input[*written..]) {
            Ok(count) if *written + count < input.len() => *written += count,
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
            _ => self.stdin = None,
        }
    }
}
