//! Tells which pages changed since the last question, so that a call need not look at every file.
//!
//! The kernel's queue is read at the start of each call, not by a thread, so an edit that has finished is never missed.

#[cfg(target_os = "linux")]
pub use linux::Watch;
#[cfg(not(target_os = "linux"))]
pub use other::Watch;

#[cfg(target_os = "linux")]
mod linux {
    use std::collections::{BTreeSet, HashMap};
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;

    use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
    use terret_model::RelPath;

    pub struct Watch {
        queue: OwnedFd,
        folders: HashMap<i32, RelPath>,
        /// A folder could not be watched.
        is_blind: bool,
    }

    impl Watch {
        pub fn new() -> Option<Self> {
            let queue = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            Some(Self { queue, folders: HashMap::new(), is_blind: false })
        }

        pub fn add(&mut self, root: &Path, folder: &RelPath) {
            let names = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::MOVE_SELF;
            let events = names | WatchFlags::MODIFY | WatchFlags::ATTRIB;
            match inotify::add_watch(&self.queue, root.join(folder.as_str()), events) {
                Ok(watch) => drop(self.folders.insert(watch, folder.clone())),
                Err(error) => self.is_blind |= error != rustix::io::Errno::NOENT,
            }
        }

        /// The files that changed; `None` if anything may have.
        pub fn changes(&mut self) -> Option<BTreeSet<RelPath>> {
            let mut buffer = [MaybeUninit::uninit(); 8192];
            let mut events = inotify::Reader::new(&self.queue, &mut buffer);
            let (mut changed, mut is_complete) = (BTreeSet::new(), !self.is_blind);
            loop {
                let event = match events.next() {
                    Ok(event) => event,
                    Err(error) => return (is_complete && error == rustix::io::Errno::AGAIN).then_some(changed),
                };
                match (self.folders.get(&event.wd()), event.file_name().map(|name| name.to_string_lossy())) {
                    (_, Some(name)) if name == ".gitignore" => is_complete = false,
                    (_, Some(name)) if name.starts_with('.') => {}
                    (Some(folder), Some(name)) if !event.events().contains(ReadFlags::ISDIR) => {
                        changed.insert(folder.join(name));
                    }
                    _ => is_complete = false,
                }
            }
        }
    }
}

/// Elsewhere the system reports changes with a delay, so each call compares file times instead.
#[cfg(not(target_os = "linux"))]
mod other {
    use terret_model::RelPath;

    pub enum Watch {}

    impl Watch {
        pub fn new() -> Option<Self> {
            None
        }

        pub fn add(&mut self, _: &std::path::Path, _: &RelPath) {}

        pub fn changes(&mut self) -> Option<std::collections::BTreeSet<RelPath>> {
            None
        }
    }
}
