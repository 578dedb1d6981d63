//! Seeded damage to a valid sample, of the kinds that leave most of it readable.

use std::ops::Range;

const SCRAPS: [&str; 44] = [
    "", "\n", "\r", "\r\n", " ", "\t", "é", "İ", "𝄞", "#", ",", ":", "-", "\"", "'", "[", "]", "{", "}", "(", ")",
    "\\", "`", "\0", "\u{85}", "\u{feff}", "---\n", "-->", "${", "$", "*", "/", ".", "../", "@", "!", "|", "=", "~",
    "%", "<", "```\n", "\\n", "\\u0000",
];
/// Each is well-formed where a value stands, so that it gets past the syntax.
const VALUES: [&str; 20] = [
    "null",
    "true",
    "0",
    "-1",
    "1.5",
    "1e300",
    "18446744073709551615",
    "\"\"",
    "\" \"",
    "\".\"",
    "\"..\"",
    "\"a/b\"",
    "\"a\\nb\"",
    "\"*\"",
    "\"${\"",
    "[]",
    "[[]]",
    "[1]",
    "[\"\"]",
    "{}",
];

pub struct Damage(u64);

impl Damage {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// One of the samples, with one to three faults.
    pub fn case(&mut self, samples: &[&str]) -> String {
        let text = self.pick(samples).to_owned();
        self.to(text, samples)
    }

    /// The text with one to three faults, some of them pieces of the samples.
    pub fn to(&mut self, mut text: String, samples: &[&str]) -> String {
        for _ in 0..=self.below(4).saturating_sub(1) {
            let donor = self.pick(samples);
            let (range, new) = self.edit(&text, donor);
            text.replace_range(range, &new);
        }
        text
    }

    fn edit(&mut self, text: &str, donor: &str) -> (Range<usize>, String) {
        let at = self.place(text);
        let letter = at..text.ceil_char_boundary(at + 1);
        match self.below(13) {
            0 | 1 => (at..at, self.pick(&SCRAPS).into()),
            2 => (letter, self.pick(&SCRAPS).into()),
            3 | 4 => (value(text, at).unwrap_or(word(text, at)), self.pick(&VALUES).into()),
            5 => (word(text, at), donor[word(donor, self.place(donor))].into()),
            6 => (word(text, at), self.pick(&VALUES).trim_matches('"').into()),
            7 => (line(text, at), String::new()),
            8 => (line(text, at), [&donor[line(donor, self.place(donor))], &text[line(text, at)]].concat()),
            9..12 => {
                let (inside, scrap) =
                    (string(text, at).unwrap_or(at), serde_json::json!(self.pick(&SCRAPS)).to_string());
                (inside..inside, scrap[1..scrap.len() - 1].into())
            }
            _ => (at..text.ceil_char_boundary(at + self.below(24)), String::new()),
        }
    }

    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }

    fn place(&mut self, text: &str) -> usize {
        text.floor_char_boundary(self.below(text.len() + 1))
    }
}

fn word(text: &str, at: usize) -> Range<usize> {
    let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    text[..at].trim_end_matches(is_letter).len()..text.len() - text[at..].trim_start_matches(is_letter).len()
}

fn line(text: &str, at: usize) -> Range<usize> {
    text[..at].rfind('\n').map_or(0, |end| end + 1)..text[at..].find('\n').map_or(text.len(), |end| at + end + 1)
}

/// The next value that follows a key and can be read as JSON.
fn value(text: &str, at: usize) -> Option<Range<usize>> {
    text[at..].match_indices([':', '=']).find_map(|(sign, _)| {
        let rest = text[at + sign + 1..].trim_start_matches(' ');
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<serde_json::Value>();
        let start = text.len() - rest.len();
        values.next()?.ok().map(|_| start..start + values.byte_offset())
    })
}

/// The end of the text of the next value that is a string.
fn string(text: &str, at: usize) -> Option<usize> {
    let mut values = std::iter::successors(value(text, at), |last| value(text, last.end));
    values.find(|range| text[range.clone()].ends_with('"')).map(|range| range.end - 1)
}

/// The text without the lines that it does not need in order to fail.
pub fn shrink(text: &str, fails: impl Fn(&str) -> bool) -> String {
    let mut lines: Vec<&str> = text.split_inclusive('\n').collect();
    for step in [16, 4, 1] {
        for start in (0..lines.len()).step_by(step).rev() {
            let fewer = [&lines[..start], &lines[lines.len().min(start + step)..]].concat();
            if fails(&fewer.concat()) {
                lines = fewer;
            }
        }
    }
    lines.concat()
}
