//! The editors, through their public interface.

mod blocks;
mod laws;
mod layout;
mod reading;
mod writing;

use terret_edit::Document;
use terret_model::{Format, RelPath};

fn file() -> RelPath {
    RelPath::of("file")
}

fn key(dotted: &str) -> Vec<String> {
    dotted.split('.').filter(|part| !part.is_empty()).map(str::to_owned).collect()
}

fn open(format: Format, text: &str) -> Document {
    Document::open(&file(), format, text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}
