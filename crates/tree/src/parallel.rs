//! Sharing a list of system calls among the processor's cores.

use std::sync::LazyLock;
use std::thread;

/// More threads than this only wait for the file system's locks.
static THREADS: LazyLock<usize> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get().min(8)));

/// The results of `work` on consecutive parts of `items`, in order. A thread gets `least` items or more.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], least: usize, work: impl Fn(&[T]) -> R + Sync) -> Vec<R> {
    if items.len() < 2 * least {
        return vec![work(items)];
    }
    let (size, work) = (items.len().div_ceil(*THREADS).max(least), &work);
    let (first, rest) = items.split_at(size);
    thread::scope(|scope| {
        let start = |part| (part, thread::Builder::new().spawn_scoped(scope, move || work(part)));
        let started: Vec<_> = rest.chunks(size).map(start).collect();
        let mut results = vec![work(first)];
        for (part, thread) in started {
            results.push(match thread {
                Ok(thread) => thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
                Err(_) => work(part),
            });
        }
        results
    })
}
