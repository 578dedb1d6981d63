//! Tests of the real binary, linked as one program. Each has its own project and home.

mod auto;
mod guards;
mod hook_run;
mod pack_faults;
mod packs;
mod plugin;
mod hostile_text;
mod import;
mod kb;
mod policy;
mod scopes;
mod stored_formats;
mod inspect;
mod kb;
mod policy;
mod scopes;
mod reference;
mod sync;
mod usage;
mod verify;

use terret_testkit::Sandbox;

fn sandbox(archive: &str) -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_terret"), archive)
}
