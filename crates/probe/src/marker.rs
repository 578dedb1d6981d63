//! The words by which an item is recognised in what a client sends.

use std::collections::BTreeMap;
use std::fmt;

const OPEN: &str = "zq";
const CLOSE: &str = "qz";
const DIGITS: usize = 4;

/// Eight lowercase letters: valid in any name, and untouched by the escaping of any format.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Marker([u8; DIGITS]);

impl Marker {
    pub const LENGTH: usize = OPEN.len() + DIGITS + CLOSE.len();

    /// A name for a file or an item that is as unique as the marker, and is not taken for it.
    pub fn name(self) -> String {
        format!("test-{}", String::from_utf8_lossy(&self.0))
    }

    /// Whether `text` holds a marker or a marker's name, in which a client may have changed the hyphen.
    pub fn is_in(text: &str) -> bool {
        let words: Vec<&str> = text.split(['-', '_']).collect();
        Self::find(text).next().is_some() || words.windows(2).any(|pair| pair[0] == "test" && is_digits(pair[1]))
    }

    /// Each marker in `text`, with its offset.
    pub fn find(text: &str) -> impl Iterator<Item = (usize, Self)> {
        text.match_indices(OPEN).filter_map(|(at, _)| {
            let (digits, close) = text.as_bytes().get(at + OPEN.len()..at + Self::LENGTH)?.split_first_chunk()?;
            (close == CLOSE.as_bytes() && digits.iter().all(u8::is_ascii_lowercase)).then_some((at, Self(*digits)))
        })
    }
}

/// No probe has so many markers that the last digit counts up, and that tells them from words.
fn is_digits(word: &str) -> bool {
    word.len() == DIGITS && word.ends_with('a')
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{OPEN}{}{CLOSE}", String::from_utf8_lossy(&self.0))
    }
}

/// Hands out markers that differ from each other.
#[derive(Debug, Default)]
pub struct Markers(usize);

impl Markers {
    pub fn marker(&mut self) -> Marker {
        // Without `z`, no marker holds the start of another.
        const LETTERS: usize = 25;
        self.0 += 1;
        Marker(std::array::from_fn(|place| b'a' + (self.0 / LETTERS.pow(place as u32) % LETTERS) as u8))
    }
}

/// How often each marker occurs in one request.
#[derive(Debug, Default)]
pub struct Tally(BTreeMap<Marker, usize>);

impl Tally {
    pub fn of(text: &str) -> Self {
        let mut tally = Self::default();
        Marker::find(text).for_each(|(_, marker)| *tally.0.entry(marker).or_default() += 1);
        tally
    }

    pub fn get(&self, marker: Marker) -> usize {
        self.0.get(&marker).copied().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markers_are_distinct_and_found_inside_words() {
        let mut source = Markers::default();
        let markers: Vec<Marker> = (0..20_000).map(|_| source.marker()).collect();
        let tally =
            Tally::of(&format!("zq é{}{}zqab", markers.iter().map(Marker::to_string).collect::<String>(), markers[0]));
        assert_eq!(tally.get(markers[0]), 2);
        assert!(markers[1..].iter().all(|marker| tally.get(*marker) == 1));
        assert_eq!(tally.get(source.marker()), 0);
    }
}
