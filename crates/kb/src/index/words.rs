//! Turns text and queries into the same words.
//!
//! Case is folded, `parseConfig` is one word and also `parse config`, `c++` and `c#` keep their signs, and scripts
//! without spaces become overlapping pairs of characters.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Longer runs of letters are encoded data.
const LONGEST_WORD: usize = 128;

/// Words, each followed by a space.
#[derive(Default)]
pub struct Words {
    /// In the order of the text, so that phrases match.
    pub ordered: String,
    /// The parts of some of them.
    pub parts: String,
}

impl Words {
    pub fn of(text: &str) -> Self {
        let (text, mut words) = (normalised(text), Self::default());
        let mut rest = &*text;
        while let Some(start) = rest.find(char::is_alphanumeric) {
            rest = &rest[start..];
            let unspaced = rest.starts_with(is_unspaced);
            let belongs = |c: char| (c.is_alphanumeric() || is_combining_mark(c)) && is_unspaced(c) == unspaced;
            let (run, after) = rest.split_at(rest.find(|c| !belongs(c)).unwrap_or(rest.len()));
            if unspaced {
                words.add_pairs(run)
            } else if run.len() <= LONGEST_WORD {
                words.add_word(run, after)
            }
            rest = after;
        }
        words
    }

    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.ordered.split_terminator(' ').chain(self.parts.split_terminator(' '))
    }

    fn add_pairs(&mut self, run: &str) {
        let characters: Vec<char> = run.chars().collect();
        if let [only] = characters[..] {
            return self.ordered.extend([only, ' ']);
        }
        characters.windows(2).for_each(|pair| self.ordered.extend(pair.iter().chain(&[' '])));
        // One Han character is often a word.
        characters.iter().filter(|c| is_han(**c)).for_each(|c| self.parts.extend([*c, ' ']));
    }

    fn add_word(&mut self, run: &str, after: &str) {
        push_lowercase(&mut self.ordered, run);
        let ends_in_letter = run.ends_with(char::is_alphabetic);
        if after.starts_with("++") && run.len() <= 5 && ends_in_letter {
            self.ordered.push_str("++");
        } else if after.starts_with('#') && run.len() == 1 && ends_in_letter {
            self.ordered.push('#');
        }
        self.ordered.push(' ');
        let (mut previous, mut start) = (' ', 0);
        for (at, c) in run.char_indices() {
            // `HTTPServer` splits before the `S`, `URLs` does not split.
            let starts_word = || run[at..].chars().skip(1).take(2).filter(|c| c.is_lowercase()).count() == 2;
            if at > 0 && c.is_uppercase() && (previous.is_lowercase() || starts_word()) {
                self.add_part(&run[start..at]);
                start = at;
            }
            previous = c;
        }
        if start > 0 {
            self.add_part(&run[start..]);
        }
    }

    fn add_part(&mut self, part: &str) {
        push_lowercase(&mut self.parts, part);
        self.parts.push(' ');
    }
}

fn push_lowercase(words: &mut String, word: &str) {
    if word.is_ascii() {
        words.extend(word.chars().map(|c| c.to_ascii_lowercase()));
    } else {
        // The small letter of Turkish `İ` would keep a second dot.
        words.push_str(&word.to_lowercase().replace('\u{307}', ""));
    }
}

/// Without soft hyphens, and the vowel signs that Arabic and Hebrew mostly leave out.
fn normalised(text: &str) -> Cow<'_, str> {
    let is_optional = |c: &char| matches!(c, '\u{ad}' | '\u{5b0}'..='\u{5bd}' | '\u{640}' | '\u{64b}'..='\u{652}');
    if text.is_ascii() { Cow::Borrowed(text) } else { text.nfkc().filter(|c| !is_optional(c)).collect() }
}

/// A word as someone types it who has no accents at hand.
pub fn unaccented(word: &str) -> Cow<'_, str> {
    if word.is_ascii() {
        return Cow::Borrowed(word);
    }
    let letters = [('ß', "ss"), ('æ', "ae"), ('œ', "oe"), ('ø', "o"), ('ł', "l"), ('đ', "d"), ('ı', "i"), ('ς', "σ")];
    let mut plain = String::with_capacity(word.len());
    for c in word.nfd().filter(|c| !matches!(c, '\u{300}'..='\u{36f}' | '\u{653}'..='\u{655}')).nfc() {
        match letters.iter().find(|(letter, _)| c == *letter) {
            Some((_, spelled)) => plain.push_str(spelled),
            None => plain.push(c),
        }
    }
    Cow::Owned(plain)
}

/// What is the same in two spellings of one title.
pub fn key(title: &str) -> String {
    unaccented(&Words::of(title).ordered).into_owned()
}

fn is_han(c: char) -> bool {
    matches!(c, '\u{3005}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3134f}')
}

/// Han, Thai and Lao, Burmese, Khmer, kana and Hangul.
pub fn is_unspaced(c: char) -> bool {
    is_han(c)
        || matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
            | '\u{3040}'..='\u{30ff}' | '\u{ac00}'..='\u{d7af}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_of_code_accents_and_japanese() {
        let all = |text| Words::of(text).all().collect::<Vec<_>>().join(" ");
        assert_eq!(all("C++17, C# and pre-commit"), "c++ 17 c# and pre commit");
        assert_eq!(all("parseHTTPConfig URLs"), "parsehttpconfig urls parse http config");
        assert_eq!(all("APIの設定 İzmir"), "api の設 設定 izmir 設 定");
        assert_eq!(key("Cafe\u{301} Straße ＡＢ"), "cafe strasse ab ");
    }
}
