//! Resolving the links of an absolute path.

use std::path::{Path, PathBuf};

/// An absolute path with the links resolved in as much of it as exists.
pub fn real_path(path: &Path) -> PathBuf {
    let real = |known: &Path| {
        let mut real = without_verbatim(&known.canonicalize().ok()?).to_owned();
        real.extend(path.strip_prefix(known).ok()?);
        Some(real)
    };
    path.ancestors().find_map(real).unwrap_or_else(|| path.to_owned())
}

/// Windows resolves `C:\a` to `\\?\C:\a`, which git, shells and clients do not take.
pub(crate) fn without_verbatim(path: &Path) -> &Path {
    let plain = path.to_str().filter(|_| cfg!(windows)).and_then(|text| text.strip_prefix(r"\\?\"));
    plain.filter(|text| text.as_bytes().get(1) == Some(&b':')).map_or(path, Path::new)
}
