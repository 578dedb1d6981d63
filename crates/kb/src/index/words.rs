//! Turns text and queries into the same words. SQLite only stems and stores them.
//!
//! Accents and case are folded, `parseConfig` is `parse config` and also one word, `c++` and `c#` keep their signs,
//! and scripts without spaces become overlapping pairs of characters.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const STOP_WORDS: [&str; 30] = [
    "a", "an", "and", "are", "at", "be", "by", "can", "do", "does", "for", "how", "i", "in", "is", "it", "of", "on",
    "or", "our", "the", "to", "we", "what", "when", "where", "which", "who", "why", "with",
];
const QUERY_TERMS: usize = 32;

/// Words, each followed by a space.
#[derive(Default)]
pub struct Words {
    /// In the order of the text, so that phrases match.
    pub ordered: String,
    /// Other spellings of some of them.
    pub extra: String,
}

impl Words {
    pub fn of(text: &str) -> Self {
        let (text, mut words) = (fold(text), Self::default());
        let mut rest = &*text;
        while let Some(start) = rest.find(char::is_alphanumeric) {
            rest = &rest[start..];
            let unspaced = rest.starts_with(is_unspaced);
            let belongs = |c: char| (c.is_alphanumeric() || is_combining_mark(c)) && is_unspaced(c) == unspaced;
            let (run, after) = rest.split_at(rest.find(|c| !belongs(c)).unwrap_or(rest.len()));
            if unspaced {
                words.add_pairs(run)
            } else {
                words.add_word(run, after)
            }
            rest = after;
        }
        words
    }

    /// What is stored for a text.
    pub fn all(text: &str) -> String {
        let words = Self::of(text);
        words.ordered + &words.extra
    }

    fn add_pairs(&mut self, run: &str) {
        let characters: Vec<char> = run.chars().collect();
        characters.windows(2).for_each(|pair| self.ordered.extend(pair.iter().chain(&[' '])));
        // A query of one character finds the others as the start of a pair.
        let list = if characters.len() == 1 { &mut self.ordered } else { &mut self.extra };
        list.extend(characters.last().into_iter().chain(&[' ']));
    }

    fn add_word(&mut self, run: &str, after: &str) {
        let (mut previous, mut is_compound) = (' ', false);
        for (at, c) in run.char_indices() {
            // `HTTPServer` splits before the `S`, `URLs` does not split.
            let starts_word = || run[at..].chars().skip(1).take(2).filter(|c| c.is_lowercase()).count() == 2;
            if at > 0 && c.is_uppercase() && (previous.is_lowercase() || starts_word()) {
                self.ordered.push(' ');
                is_compound = true;
            }
            self.ordered.extend(c.to_lowercase());
            previous = c;
        }
        if after.starts_with("++") && run.len() <= 5 && previous.is_alphabetic() {
            self.ordered.push_str("++");
        } else if after.starts_with('#') && run.len() == 1 && previous.is_alphabetic() {
            self.ordered.push('#');
        }
        self.ordered.push(' ');
        if is_compound {
            self.extra.extend(run.chars().flat_map(char::to_lowercase).chain([' ']));
        }
    }
}

fn fold(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return Cow::Borrowed(text);
    }
    let mut folded = String::with_capacity(text.len());
    for c in text.nfkd().filter(|c| !('\u{300}'..='\u{36f}').contains(c)).nfc() {
        let plain = [('ß', "ss"), ('æ', "ae"), ('œ', "oe"), ('ø', "o"), ('ł', "l"), ('đ', "d"), ('ς', "σ")];
        match plain.iter().find(|(letter, _)| c.to_lowercase().eq([*letter])) {
            Some((_, plain)) if c.is_uppercase() => folded.push_str(&plain.to_uppercase()),
            Some((_, plain)) => folded.push_str(plain),
            None => folded.push(c),
        }
    }
    Cow::Owned(folded)
}

/// Thai, kana, Han and Hangul.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{e00}'..='\u{e7f}' | '\u{3005}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}'
        | '\u{ac00}'..='\u{d7af}' | '\u{20000}'..='\u{3134f}')
}

/// A query as phrases, each of them a list of words. Nothing in it is syntax but `"` and a final `*`.
pub struct Query(Vec<Phrase>);

struct Phrase {
    words: Vec<String>,
    is_prefix: bool,
}

impl Query {
    pub fn parse(text: &str) -> Self {
        let pieces = text.split('"').enumerate();
        let chunks =
            pieces.flat_map(|(n, piece)| if n % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() });
        let phrase = |chunk: &str| {
            let words: Vec<String> = Words::of(chunk).ordered.split_whitespace().map(str::to_owned).collect();
            let is_half_pair = words.last()?.chars().count() == 1 && words.last()?.starts_with(is_unspaced);
            Some(Phrase { is_prefix: is_half_pair || chunk.ends_with('*'), words })
        };
        let (stop, telling): (Vec<_>, Vec<_>) = chunks.filter_map(phrase).take(QUERY_TERMS).partition(Phrase::is_stop);
        Self(if telling.is_empty() { stop } else { telling })
    }

    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.0.iter().flat_map(|phrase| &phrase.words).map(String::as_str)
    }

    /// FTS5 expressions from the strictest to the loosest, each with what it asks for.
    pub fn expressions(&self) -> Vec<(&'static str, String)> {
        let all = |prefix| self.0.iter().map(|phrase| phrase.expression(prefix)).collect::<Vec<_>>().join(" AND ");
        let any = self.words().take(2 * QUERY_TERMS).map(|word| format!("\"{word}\"")).collect::<Vec<_>>().join(" OR ");
        if self.0.is_empty() { Vec::new() } else { vec![("all", all(false)), ("prefixes", all(true)), ("any", any)] }
    }
}

impl Phrase {
    fn is_stop(&self) -> bool {
        matches!(self.words.as_slice(), [word] if STOP_WORDS.contains(&word.as_str()))
    }

    fn expression(&self, as_prefix: bool) -> String {
        let is_long = self.words.last().is_some_and(|last| last.len() >= 3);
        let star = if self.is_prefix || (as_prefix && is_long) { "*" } else { "" };
        match self.words.as_slice() {
            [word] => format!("\"{word}\"{star}"),
            words => format!("(\"{}\"{star} OR \"{}\"{star})", words.join(" "), words.concat()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_of_code_accents_and_japanese() {
        assert_eq!(Words::all("C++17, C# and pre-commit"), "c++ 17 c# and pre commit ");
        assert_eq!(Words::all("parseHTTPConfig URLs"), "parse http config urls parsehttpconfig ");
        assert_eq!(Words::all("Café Straße ＡＢ"), "cafe strasse ab ");
        assert_eq!(Words::all("APIの設定"), "api の設 設定 定 ");
    }

    #[test]
    fn no_part_of_a_query_is_syntax() {
        let expressions = Query::parse("the NEAR(a, \"two words\" title:x* \"").expressions();
        let expected = r#"("near a" OR "neara") AND ("two words" OR "twowords") AND ("title x"* OR "titlex"*)"#;
        assert_eq!(expressions[0].1, expected);
        assert!(Query::parse("-- *").expressions().is_empty());
    }
}
