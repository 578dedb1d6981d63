//! What is wrong in a client's files. They are merged before they are read, so its place has to be found again.

use terret_model::text;
use toml::de::{DeTable, DeValue};

#[derive(Debug, Default)]
pub(crate) struct Fault {
    pub message: String,
    pub hint: Option<String>,
    /// The keys above it, as far as they are known, joined by dots.
    pub keys: String,
    /// The key or value that is wrong, or the placeholder in one.
    pub word: Option<String>,
}

impl Fault {
    pub fn new(keys: &str, message: impl Into<String>) -> Self {
        Self { message: message.into(), keys: keys.into(), ..Self::default() }
    }

    /// `word` is not among the `known`, which are `what`.
    pub fn unknown(keys: &str, word: &str, what: &str, known: &[&str]) -> Self {
        let hint = (!known.is_empty()).then(|| text::suggest(word, known.iter().copied()));
        Self { hint, word: Some(word.into()), ..Self::new(keys, format!("`{}` is not {what}", word.escape_debug())) }
    }

    /// The offset in `file` that fits best, after how well it fits: by the word first, then by the keys above it.
    pub fn place_in(&self, file: &str) -> Option<(Fit, usize)> {
        let mut best = None;
        self.search(file, &DeValue::Table(DeTable::parse(file).ok()?.into_inner()), 0, &mut best);
        best
    }

    fn search(&self, file: &str, value: &DeValue<'_>, keys: usize, best: &mut Option<(Fit, usize)>) {
        let children: Vec<_> = match value {
            DeValue::Table(table) => table.iter().map(|(key, value)| (Some(key), value)).collect(),
            DeValue::Array(list) => list.iter().map(|value| (None, value)).collect(),
            _ => Vec::new(),
        };
        for (key, value) in children {
            let keys = keys + usize::from(key.is_some_and(|key| self.keys.split('.').any(|it| it == key.get_ref())));
            let mut word_at = None;
            if let Some(word) = self.word.as_deref() {
                let is_word = |text: &str| text == word || (word.starts_with('{') && text.contains(word));
                if let Some(key) = key.filter(|key| is_word(key.get_ref())) {
                    word_at = Some(key.span().start);
                } else if value.get_ref().as_str().is_some_and(is_word) {
                    word_at = Some(value.span().start + file[value.span()].find(word).unwrap_or(0));
                }
            }
            let fit = Fit { has_word: word_at.is_some(), keys };
            if fit > best.map(|(fit, _)| fit).unwrap_or_default() {
                *best = Some((fit, word_at.unwrap_or(key.map_or(value.span(), |key| key.span()).start)));
            }
            self.search(file, value.get_ref(), keys, best);
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Fit {
    has_word: bool,
    keys: usize,
}

/// serde quotes a wrong word first and then the right ones, and toml adds a line with the keys.
impl From<toml::de::Error> for Fault {
    fn from(error: toml::de::Error) -> Self {
        let (said, whole) = (error.message(), error.to_string());
        let keys = whole.rsplit_once("\nin `").map_or("", |(_, keys)| keys.trim_end().trim_end_matches('`'));
        let mut quoted = said.split('`').skip(1).step_by(2);
        let word = quoted.next().filter(|_| said.starts_with("unknown") || said.starts_with('`'));
        // A section's keys are read as those of its slots, which are what has a `role`.
        let known = quoted.chain(said.contains("`role`").then_some("slots"));
        let hint = word.and_then(|word| text::nearest(word, known)).map(|near| format!("did you mean `{near}`?"));
        // Beside a suggestion, the list of all that is known is noise.
        let said = said.split_once(", expected").filter(|_| hint.is_some()).map_or(said, |(start, _)| start);
        let message = if keys.is_empty() { said.to_owned() } else { format!("{said} in `{keys}`") };
        Self { hint, word: word.map(str::to_owned), ..Self::new(keys, message) }
    }
}
