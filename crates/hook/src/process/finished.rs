//! How a script ended, and what it printed.

#[derive(Debug, Clone, Default)]
pub struct Finished {
    pub code: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}
