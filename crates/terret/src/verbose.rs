//! `--verbose`: the libraries' log, on stderr.

use std::io::Write;

use log::{LevelFilter, Log, Metadata, Record};

use crate::layout::tame;
use crate::style::{FAINT, paint};

struct Stderr;

pub fn start() {
    if log::set_logger(&Stderr).is_ok() {
        log::set_max_level(LevelFilter::Debug);
    }
}

impl Log for Stderr {
    /// Only terret's own crates are known to keep secrets out of their lines.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target().starts_with("terret")
    }

    fn log(&self, record: &Record<'_>) {
        if self.enabled(record.metadata()) {
            let line = tame(&record.args().to_string().replace('\n', " "));
            let _ = anstream::stderr().write_all(format!("{} {line}\n", paint(FAINT, "debug:")).as_bytes());
        }
    }

    fn flush(&self) {}
}
