//! `$ARGUMENTS`, `$0`, `` !`cmd` `` and `${CLAUDE_SKILL_DIR}` in another client's spelling.

use std::borrow::Cow;

use terret_clients::Arguments;

use crate::{Remarks, body};

const SKILL_DIR: &str = "${CLAUDE_SKILL_DIR}";
const ALL: &str = "$ARGUMENTS";
/// What stands for `$ARGUMENTS` where the client fills nothing in.
pub const ALL_IN_WORDS: &str = "<the arguments that the user gave>";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Token<'a> {
    All,
    /// Counted from 0.
    Nth(usize),
    Shell(&'a str),
    /// The backslash that makes `$1` plain text.
    Escape,
}

/// A command's body for a client that spells these as `native` says. What it lacks is put in words for the model.
pub fn in_command(text: &str, native: &Arguments, remarks: &mut Remarks) -> String {
    replace(text, |token, fenced| match (token, native) {
        (Token::All, Arguments { all: Some(all), .. }) => Some(all.clone()),
        (Token::All, _) => {
            note(remarks, "`$ARGUMENTS` is put in words, since this client fills nothing in");
            Some(ALL_IN_WORDS.to_owned())
        }
        (Token::Escape, Arguments { first, .. }) => (first.is_none() && !fenced).then(String::new),
        (Token::Nth(_), Arguments { first: Some(0), .. }) => None,
        (Token::Nth(index), Arguments { first: Some(first), .. }) => Some(format!("${}", index + first)),
        // In a fence it is more likely a shell's or a query's parameter, which this client leaves alone.
        (Token::Nth(_), _) if fenced => None,
        (Token::Nth(index), Arguments { all, .. }) => {
            note(remarks, "`$0`, `$1`… are put in words, since this client has no numbered arguments");
            Some(format!("<argument {} of {}>", index + 1, all.as_deref().unwrap_or("those that the user gave")))
        }
        (Token::Shell(command), Arguments { shell: Some(shell), .. }) => {
            Some(shell.replace("{command}", &in_command(command, native, remarks)))
        }
        (Token::Shell(command), _) => {
            note(remarks, "``!`cmd` `` becomes a request to run the command");
            Some(format!("<the output of `{}`: run it>", in_command(command, native, remarks)))
        }
    })
}

/// The reverse of [`in_command`]: a client's own command in the portable spelling.
pub fn from_command(text: &str, native: &Arguments) -> String {
    let shell = native.shell.as_deref().and_then(|shell| shell.split_once("{command}"));
    let mut portable = String::with_capacity(text.len());
    for (line, fenced) in body::lines(text) {
        let mut line = match native.first {
            Some(0) => line.to_owned(),
            Some(first) => renumber(line, first),
            // This client leaves `$1` alone, and so must the others.
            None if !fenced => {
                let escape = |(at, c): (usize, char)| is_numbered(&line[at..]).then_some('\\').into_iter().chain([c]);
                line.char_indices().flat_map(escape).collect()
            }
            None => line.to_owned(),
        };
        for index in (0..10).filter(|_| native.first.is_none() && line.contains("<argument ")).collect::<Vec<_>>() {
            let reference = format!("${index}");
            line = line.replace(&in_command(&reference, native, &mut Remarks::default()), &reference);
        }
        line = line.replace(native.all.as_deref().unwrap_or(ALL_IN_WORDS), ALL);
        let (open, close) = shell.unwrap_or(("<the output of `", "`: run it>"));
        portable.push_str(&if open == "!`" { line } else { with_backticks(&line, open, close) });
    }
    portable
}

fn is_numbered(text: &str) -> bool {
    text.starts_with('$') && !text.starts_with(ALL) && token_at("", text, false).is_some()
}

fn renumber(line: &str, first: usize) -> String {
    replace(line, |token, _| match token {
        Token::Nth(number) => {
            Some(number.checked_sub(first).map_or(format!("\\${number}"), |index| format!("${index}")))
        }
        Token::Shell(command) => Some(format!("!`{}`", renumber(command, first))),
        Token::All | Token::Escape => None,
    })
}

/// Turns each command between `open` and `close` into `` !`cmd` ``, where that reads back as the same command.
fn with_backticks(line: &str, open: &str, close: &str) -> String {
    let (mut done, mut rest) = (String::new(), line);
    while let Some((before, tail)) = rest.split_once(open) {
        done.push_str(before);
        let balanced = |end: &usize| tail[..*end].matches('{').count() == tail[..*end].matches('}').count();
        let end = tail.match_indices(close).map(|(end, _)| end).find(balanced);
        let spelt = end.map(|end| (end, format!("!`{}`", &tail[..end])));
        match spelt.filter(|(end, spelt)| {
            token_at(&done, spelt, body::InlineCode::of(&done).holds(done.len()))
                == Some((Token::Shell(&tail[..*end]), spelt.len()))
        }) {
            Some((end, spelt)) => (done, rest) = (done + &spelt, &tail[end + close.len()..]),
            None => (done, rest) = (done + open, tail),
        }
    }
    done + rest
}

/// A skill's body in `folder`. Its copies should stay equal, so what the client lacks is reported, not reworded.
pub fn in_skill<'a>(text: &'a str, native: &Arguments, folder: &str, remarks: &mut Remarks) -> Cow<'a, str> {
    let (mut all, mut shell) = (false, false);
    if text.contains(ALL) || text.contains("!`") {
        replace(text, |token, fenced| {
            all |= token == Token::All && native.all.is_none();
            shell |= matches!(token, Token::Shell(_)) && !fenced && native.shell.is_none();
            None
        });
    }
    for (_, what) in
        [(all, "`$ARGUMENTS` is not filled in"), (shell, "``!`cmd` `` is not run")].iter().filter(|(is, _)| *is)
    {
        remarks.lost(format!("{what} in skills"), "say it in words, or make the item a command");
    }
    match native.skill_dir.as_deref().unwrap_or(folder) {
        spelling if spelling != SKILL_DIR && text.contains(SKILL_DIR) => Cow::Owned(text.replace(SKILL_DIR, spelling)),
        _ => Cow::Borrowed(text),
    }
}

fn note(remarks: &mut Remarks, text: &str) {
    if !remarks.notes.iter().any(|note| note == text) {
        remarks.notes.push(text.to_owned());
    }
}

/// Replaces each token for which `with` has an answer. It is also told whether the token is in a code fence.
fn replace(text: &str, mut with: impl FnMut(Token<'_>, bool) -> Option<String>) -> String {
    let mut result = String::with_capacity(text.len());
    for (line, fenced) in body::lines(text) {
        let (mut done, mut code) = (0, body::InlineCode::of(line));
        for (start, _) in line.match_indices(['$', '!', '\\']) {
            if start >= done
                && let Some((token, length)) = token_at(&line[..start], &line[start..], code.holds(start))
                && let Some(replacement) = with(token, fenced)
            {
                result.extend([&line[done..start], &replacement]);
                done = start + length;
            }
        }
        result.push_str(&line[done..]);
    }
    result
}

fn token_at<'a>(before: &str, text: &'a str, in_code: bool) -> Option<(Token<'a>, usize)> {
    if let Some(rest) = text.strip_prefix("!`") {
        let (command, _) = rest.split_once('`')?;
        let starts_a_word = before.is_empty() || before.ends_with(char::is_whitespace);
        return (starts_a_word && !in_code).then_some((Token::Shell(command), command.len() + 3));
    }
    if let Some(rest) = text.strip_prefix('\\') {
        return is_numbered(rest).then_some((Token::Escape, 1));
    }
    if before.ends_with('\\') {
        return None;
    }
    if let Some(rest) = text.strip_prefix(ALL) {
        let index = body::split_nearby(rest, "[", "]").map(|(digits, _)| &digits[1..]);
        let nth = index
            .and_then(|digits| Some((Token::Nth(digits.parse::<u8>().ok()?.into()), ALL.len() + digits.len() + 2)));
        return nth.or(Some((Token::All, ALL.len())));
    }
    // `$10` and `$1.50` are prices.
    match text.as_bytes() {
        [b'$', _, b'.' | b',', next, ..] if next.is_ascii_digit() => None,
        [b'$', _, next, ..] if next.is_ascii_alphanumeric() => None,
        [b'$', digit @ b'0'..=b'9', ..] => Some((Token::Nth(usize::from(digit - b'0')), 2)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_clients_command_comes_back_as_it_was() {
        let braces =
            Arguments { all: Some("{{args}}".into()), shell: Some("!{{command}}".into()), ..Arguments::default() };
        let native = "For {{args}}: !{awk '{print $1}' {{args}}} and x!{odd}, !{echo `a`}, \\$2\n```\n$1\n```\n";
        let portable = from_command(native, &braces);
        assert!(portable.starts_with("For $ARGUMENTS: !`awk '{print \\$1}' $ARGUMENTS` and x!{odd}"), "{portable}");
        assert_eq!(in_command(&portable, &braces, &mut Remarks::default()), native);
        let counted =
            Arguments { all: Some(ALL.into()), first: Some(1), shell: Some("!`{command}`".into()), skill_dir: None };
        let source = "$0 and $ARGUMENTS: !`git log $1`\n";
        for client in [braces, counted, Arguments::default()] {
            assert_eq!(from_command(&in_command(source, &client, &mut Remarks::default()), &client), source);
        }
    }

    #[test]
    fn arguments_take_the_clients_spelling_or_become_words() {
        let text = "$ARGUMENTS, $0 for $1.50: !`git log $0` but `a!` `b`\n";
        let counted_from_one = Arguments {
            all: Some("{{args}}".into()),
            first: Some(1),
            shell: Some("!{{command}}".into()),
            skill_dir: None,
        };
        assert_eq!(
            in_command(text, &counted_from_one, &mut Remarks::default()),
            "{{args}}, $1 for $1.50: !{git log $1} but `a!` `b`\n"
        );
        let mut remarks = Remarks::default();
        let words = in_command(text, &Arguments::default(), &mut remarks);
        assert!(words.starts_with(ALL_IN_WORDS) && words.contains("<the output of `git log <argument 1"), "{words}");
        assert_eq!(remarks.notes.len(), 3);
    }
}
