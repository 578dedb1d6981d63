//! Work that another core can do while a command goes on. Where no thread starts, the command does it itself.

use std::thread::{self, Builder};

use terret_clients::Registry;

/// Does `work` while these clients are parsed, which a registry otherwise does when it is first asked for them.
pub fn parsing<T>(registry: &Registry, ids: &[String], work: impl FnOnce() -> T) -> T {
    thread::scope(|scope| {
        let _ = Builder::new().spawn_scoped(scope, || drop(registry.targets(ids)));
        work()
    })
}

/// Frees something of many small parts.
pub fn free(value: impl Send + 'static) {
    let _ = Builder::new().spawn(move || drop(value));
}
