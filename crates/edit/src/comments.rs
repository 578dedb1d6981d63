//! The comments of a structured file, for carrying them along when its content moves elsewhere.

use terret_model::{Format, RelPath};

/// More candidates than this, and each is not worth a parse of the file.
const MOST_CANDIDATES: usize = 2000;

/// The text of each comment, a line at a time and without its marks. A comment is whatever can be cut out of the
/// file without changing its meaning, so marks inside strings do not count.
pub fn comments(file: &RelPath, format: Format, text: &str) -> Vec<String> {
    let marks: &[(&str, &str)] = match format {
        Format::Json | Format::Jsonc => &[("//", "\n"), ("/*", "*/")],
        Format::Toml | Format::Yaml => &[("#", "\n")],
    };
    let mut starts: Vec<_> = marks
        .iter()
        .flat_map(|(open, close)| text.match_indices(open).map(move |(at, _)| (at, *open, *close)))
        .collect();
    starts.sort_unstable();
    let Some(meaning) = (!starts.is_empty()).then(|| crate::parse(file, format, text).ok()).flatten() else {
        return Vec::new();
    };
    let (mut found, mut done) = (Vec::new(), 0);
    for (start, open, close) in starts.into_iter().take(MOST_CANDIDATES) {
        let inner = &text[start + open.len()..];
        let (inner, rest) = inner.split_once(close).unwrap_or((inner, ""));
        if start >= done
            && crate::parse(file, format, &format!("{}\n{rest}", &text[..start])).is_ok_and(|cut| cut == meaning)
        {
            let lines = inner.lines().map(|line| line.trim().trim_start_matches("* "));
            found.extend(lines.filter(|line| !line.is_empty()).map(str::to_owned));
            done = text.len() - rest.len();
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_in_strings_are_not_comments() {
        let file = RelPath::of("f");
        assert_eq!(
            comments(&file, Format::Toml, "# one # two\na = \"\"\"\n# text\n\"\"\" # three"),
            ["one # two", "three"]
        );
        assert_eq!(
            comments(&file, Format::Jsonc, "{\"u\": \"http://a/*\", /* x\n * y */ \"b\": 1} // z"),
            ["x", "y", "z"]
        );
    }
}
