//! Paths that cannot leave their root.

use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A path below a root, with forward slashes and no `.`, `..` or empty parts. The root itself is the empty path.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct RelPath(Arc<str>);

/// A path that is absolute or climbs out of its root.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PathError(String);

impl fmt::Display for PathError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is not a path inside the project", self.0.escape_debug())
    }
}

impl std::error::Error for PathError {}

impl RelPath {
    pub fn root() -> Self {
        Self::default()
    }

    /// Checks untrusted text.
    pub fn new(text: &str) -> Result<Self, PathError> {
        // `./` may stand before what would start an absolute path.
        let path = Self::of(text);
        let drive =
            matches!(path.0.as_bytes(), [letter, b':'] | [letter, b':', b'/', ..] if letter.is_ascii_alphabetic());
        let windows_only = cfg!(windows) && text.contains([':', '\\']);
        let climbs = text.split(['/', '\\']).any(|part| part == "..");
        let rooted = text.starts_with('/') || path.0.starts_with('\\');
        if rooted || drive || windows_only || climbs || text.contains('\0') {
            return Err(PathError(text.to_owned()));
        }
        Ok(path)
    }

    /// A path from trusted text, such as a constant. Parts that would climb are dropped.
    pub fn of(text: &str) -> Self {
        Self::root().join(text)
    }

    /// Appends one or more parts. Parts that would climb are dropped.
    pub fn join(&self, more: impl AsRef<str>) -> Self {
        let more = more.as_ref();
        let mut path = String::with_capacity(self.0.len() + more.len() + 1);
        path.push_str(&self.0);
        for part in more.split('/').filter(|part| !matches!(*part, "" | "." | "..")) {
            if !path.is_empty() {
                path.push('/');
            }
            path.push_str(part);
        }
        Self(path.into())
    }

    /// Follows a relative reference such as `../a` from this folder; `None` if it leaves the root.
    pub fn follow(&self, reference: &str) -> Option<Self> {
        if reference.starts_with('/') {
            return None;
        }
        reference
            .split('/')
            .try_fold(self.clone(), |at, part| if part == ".." { at.parent() } else { Some(at.join(part)) })
    }

    /// The reference that leads from `folder` to this path.
    pub fn relative_to(&self, folder: &Self) -> String {
        let shared = self.parts().zip(folder.parts()).take_while(|(a, b)| a == b).count();
        let up = folder.parts().skip(shared).map(|_| "..");
        up.chain(self.parts().skip(shared)).collect::<Vec<_>>().join("/")
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether Windows allows each of its names. Git there refuses to check out a commit with any other path.
    pub fn fits_windows(&self) -> bool {
        self.parts().all(|part| {
            let stem = part.split('.').next().unwrap_or_default().trim_end().to_ascii_lowercase();
            let is_port = matches!(stem.as_bytes(), [b'c', b'o', b'm', b'1'..=b'9'] | [b'l', b'p', b't', b'1'..=b'9']);
            let is_device = is_port || ["con", "prn", "aux", "nul"].contains(&stem.as_str());
            !is_device && !part.ends_with(['.', ' ']) && !part.contains(|c| c < ' ' || "<>:\"\\|?*".contains(c))
        })
    }

    pub fn parts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.split('/').filter(|part| !part.is_empty())
    }

    /// The last part; empty for the root.
    pub fn name(&self) -> &str {
        self.last_slash().map_or(&self.0, |at| &self.0[at + 1..])
    }

    pub fn parent(&self) -> Option<Self> {
        (!self.is_root()).then(|| Self(self.0[..self.last_slash().unwrap_or(0)].into()))
    }

    fn last_slash(&self) -> Option<usize> {
        self.0.bytes().rposition(|byte| byte == b'/')
    }

    /// The folder that holds this path; the root for the root.
    pub fn folder(&self) -> Self {
        self.parent().unwrap_or_default()
    }

    /// The folders above this path, nearest first, ending with the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        std::iter::successors(self.parent(), Self::parent)
    }

    /// The rest of this path below `folder`; empty if they are equal.
    pub fn below(&self, folder: impl AsRef<str>) -> Option<&str> {
        let folder = folder.as_ref();
        let rest = self.0.strip_prefix(folder)?;
        if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// Whether this path is `folder` or lies below it.
    pub fn is_within(&self, folder: impl AsRef<str>) -> bool {
        self.below(folder).is_some()
    }
}

impl TryFrom<String> for RelPath {
    type Error = PathError;

    fn try_from(text: String) -> Result<Self, PathError> {
        Self::new(&text)
    }
}

impl AsRef<str> for RelPath {
    fn as_ref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for RelPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(if self.is_root() { "." } else { &self.0 })
    }
}

impl fmt::Debug for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_that_escape_are_refused() {
        for text in ["../a", "a/../../b", "/etc", "C:/x", "..\\a", "\\\\host\\share", "a\0b"] {
            assert!(RelPath::new(text).is_err(), "{text}");
        }
        assert_eq!(RelPath::new("./a//b/").unwrap().as_str(), "a/b");
    }

    #[test]
    fn references_go_both_ways() {
        let (folder, target) = (RelPath::of("a/b"), RelPath::of("a/c/d"));
        assert_eq!(target.relative_to(&folder), "../c/d");
        assert_eq!(folder.follow("../c/d"), Some(target));
        assert_eq!(folder.follow("../../.."), None);
    }

    #[test]
    fn a_longer_name_is_not_inside() {
        assert!(!RelPath::of(".claude-plugin/x").is_within(".claude"));
        assert_eq!(RelPath::of("a/b/c").below("a"), Some("b/c"));
        assert_eq!(RelPath::of("a").below(""), Some("a"));
    }
}
