//! Makes up a file that a glob matches.

use terret_dialects::globs::expand_braces;
use terret_hook::touch::is_in_scope;
use terret_model::RelPath;

pub const WORD: &str = "sample";
/// What stands for `*`. Several rules may need a file under one glob.
const WORDS: [&str; 3] = [WORD, "second", "third"];

/// Paths that the globs match, for the caller to choose from.
pub fn of(globs: &[String]) -> impl Iterator<Item = RelPath> {
    WORDS.into_iter().flat_map(|word| with_word(globs, word)).filter(|path| !is_left_out(globs, path))
}

fn is_left_out(globs: &[String], path: &RelPath) -> bool {
    globs.iter().any(|glob| glob.starts_with('!')) && !is_in_scope(globs, path.as_str())
}

fn with_word(globs: &[String], word: &str) -> impl Iterator<Item = RelPath> {
    let wanted = globs.iter().filter(|glob| !glob.starts_with('!'));
    wanted.flat_map(|glob| expand_braces(glob)).filter_map(move |glob| {
        let glob = if glob.ends_with('/') { format!("{glob}**") } else { glob };
        let mut parts: Vec<String> =
            glob.split('/').filter(|part| !["", ".", "**"].contains(part)).map(|part| literal(part, word)).collect();
        parts.extend(glob.ends_with("**").then(|| format!("{word}.txt")));
        RelPath::new(&parts.join("/")).ok().filter(|path| !path.is_root() && is_in_scope(&[glob], path.as_str()))
    })
}

fn literal(part: &str, word: &str) -> String {
    let (mut text, mut letters) = (String::new(), part.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '*' => text.push_str(word),
            '?' => text.push('x'),
            '[' => {
                text.extend(letters.next());
                letters.by_ref().find(|letter| *letter == ']');
            }
            _ => text.push(letter),
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_matches_its_glob() {
        for (glob, sample) in [
            ("src/**/*.{ts,tsx}", Some("src/sample.ts")),
            ("./docs/**", Some("docs/sample.txt")),
            ("v[0-9]/?.c", Some("v0/x.c")),
            ("app/[[]id[]]/*", Some("app/[id]/sample")),
            ("[!!].c", None),
            ("../out/*", None),
        ] {
            assert_eq!(of(&[glob.to_owned()]).next().as_ref().map(RelPath::as_str), sample, "{glob}");
        }
    }
}
