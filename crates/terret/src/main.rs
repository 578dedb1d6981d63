//! The command line: the only crate that prints.

mod arguments;
mod cli;
mod commands;
mod context;
mod dashboard;
mod data_folder;
mod diagnostics;
mod example;
mod help;
mod layout;
mod output;
mod progress;
mod report;
mod runner;
mod style;
mod verbose;
mod views;
mod watch;

use std::process::ExitCode;

/// With the C library's allocator, a quarter of a sync goes into allocating.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    #[cfg(windows)]
    keep_streams();
    runner::request().map_or_else(cli::run, |request| runner::main(&request))
}

/// On Windows a child gets its parent's streams beside its own, and whoever reads those would wait for its end.
#[cfg(windows)]
#[expect(unsafe_code, reason = "the standard library has no stable way")]
fn keep_streams() {
    use std::os::windows::io::AsRawHandle;
    use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};
    for stream in
        [std::io::stdin().as_raw_handle(), std::io::stdout().as_raw_handle(), std::io::stderr().as_raw_handle()]
    {
        // SAFETY: this sets one flag of a handle, and fails without effect on one that is not valid.
        unsafe { SetHandleInformation(stream, HANDLE_FLAG_INHERIT, 0) };
    }
}
