//! Taking a law's input apart.

use terret_model::RelPath;

/// Separates the parts of a text, for a law that takes several.
const PART: char = '¦';

pub fn parts<const N: usize>(text: &str) -> [&str; N] {
    let mut parts = text.splitn(N, PART);
    std::array::from_fn(|_| parts.next().unwrap_or_default())
}

pub fn file() -> RelPath {
    RelPath::of("file")
}
