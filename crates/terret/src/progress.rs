//! What a slow command is doing at the moment.

use std::io::Write;

use terret_project::Environment;

/// One line on a terminal's stderr that each report replaces. It is wiped on drop.
pub struct Progress(bool);

impl Progress {
    pub fn new(env: &Environment) -> Self {
        Self(env.interactive)
    }

    pub fn show(&self, line: &str) {
        if self.0 {
            let _ = write!(std::io::stderr(), "\r\x1b[2K{line}");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.show("");
    }
}
