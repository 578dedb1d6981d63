//! What guards remember for the length of one conversation: small files in the user's state folder.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use terret_model::text::sha256;

use super::context::Context;
use crate::call::Call;

const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);

pub struct Memory(PathBuf);

impl Memory {
    /// Absent if the client names no conversation. Names from a payload are hashed, so they cannot name a path.
    pub fn of(context: &Context, call: &Call) -> Option<Self> {
        let key = format!("{}\n{}\n{}", context.places.source.display(), context.client, call.text("session_id")?);
        Some(Self(context.around.state.as_ref()?.join("conversations").join(short_hash(&key))))
    }

    pub fn read(&self, key: &str) -> Option<String> {
        fs::read_to_string(self.0.join(short_hash(key))).ok()
    }

    /// Whether the value was stored.
    pub fn write(&self, key: &str, value: &str) -> bool {
        self.prepare();
        let file = self.0.join(short_hash(key));
        let draft = file.with_extension(std::process::id().to_string());
        fs::write(&draft, value).and_then(|()| fs::rename(&draft, &file)).is_ok()
    }

    /// True for the first caller alone, even among parallel calls, and for all if nothing can be stored.
    pub fn is_first(&self, key: &str) -> bool {
        self.prepare();
        !fs::File::create_new(self.0.join(short_hash(key))).is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
    }

    fn prepare(&self) {
        if self.0.is_dir() {
            return;
        }
        self.0.parent().into_iter().for_each(forget_old);
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let _ = builder.recursive(true).create(&self.0);
    }
}

fn forget_old(conversations: &Path) {
    for entry in fs::read_dir(conversations).into_iter().flatten().flatten() {
        let age = entry.metadata().and_then(|about| about.modified()).ok().and_then(|time| time.elapsed().ok());
        if age.is_some_and(|age| age > KEPT_FOR) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn short_hash(text: &str) -> String {
    sha256(text.as_bytes()).chars().take(32).collect()
}
