//! Credentials that their place gives away: `password=…`, `"token": "…"`, `--password …` and `://user:…@`.

use std::ops::Range;

use super::values::{self, Setting};

/// No name or value is looked at beyond this, so that the time stays linear in any text.
const LONGEST_NAME: usize = 64;
const LONGEST_VALUE: usize = 2048;
/// What may stand between a name or a value and the sign, in code, JSON within JSON and Markdown.
const WRAPPING: [char; 7] = [' ', '\t', '"', '\'', '`', '\\', '*'];

/// Their places.
pub fn find(text: &str, setting: Setting) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for (at, byte) in text.bytes().enumerate() {
        let span = match byte {
            b':' if text[at..].starts_with("://") => url_password(text, at + "://".len(), setting),
            b':' | b'=' => assigned(text, at, setting),
            b'-' if text[at..].starts_with("--") && text[..at].ends_with(' ') => flag_value(text, at, setting),
            b'-' if text[..at].ends_with(' ') => short_flag_value(text, at, setting),
            _ => None,
        };
        found.extend(span);
    }
    found
}

/// A header's value without the `Bearer ` before it.
pub fn without_scheme(value: &str) -> &str {
    let schemes = ["bearer", "basic", "token"];
    let parts = value.split_at_checked(value.bytes().take(7).position(|byte| byte == b' ').unwrap_or_default());
    match parts {
        Some((scheme, rest)) if schemes.iter().any(|known| known.eq_ignore_ascii_case(scheme)) => {
            rest.trim_start_matches(' ')
        }
        _ => value,
    }
}

fn is_name_byte(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.')
}

/// The value after the `:` or `=` at `sign`.
fn assigned(text: &str, sign: usize, setting: Setting) -> Option<Range<usize>> {
    let before = text[..sign].trim_end_matches(WRAPPING);
    let name = &before[before.len() - before.bytes().rev().take(LONGEST_NAME).take_while(is_name_byte).count()..];
    let rest = &text[sign..];
    // `PASS: name` is what test runners print, and `a::b` and `a == b` assign nothing.
    let is_other = (rest.starts_with(':') && name.eq_ignore_ascii_case("pass"))
        || rest.starts_with("::")
        || rest.starts_with("==");
    let length = if rest.starts_with(":=") || rest.starts_with("=>") { 2 } else { 1 };
    if is_other { None } else { value(text, name, sign + length, setting) }
}

fn flag_value(text: &str, start: usize, setting: Setting) -> Option<Range<usize>> {
    let end = start + text[start..].bytes().take(LONGEST_NAME).take_while(is_name_byte).count();
    match text[end..].strip_prefix(' ').map(|_| &text[start..end])? {
        "--user" => login_password(text, end + 1, setting),
        name => value(text, name, end, setting),
    }
}

/// `curl -u user:…` and `mysql -p…`. Other programs mean other things by these letters.
fn short_flag_value(text: &str, start: usize, setting: Setting) -> Option<Range<usize>> {
    let (rest, after) = (&text[start..], start + "-p".len());
    if rest.starts_with("-u ") {
        return login_password(text, after + 1, setting);
    }
    let is_attached = rest.starts_with("-p") && !text[after..].starts_with(char::is_whitespace);
    if is_attached && command_before(text, start).contains("mysql") {
        value(text, "password", after, setting)
    } else {
        None
    }
}

/// The password of curl's `user:password` at `start`.
fn login_password(text: &str, start: usize, setting: Setting) -> Option<Range<usize>> {
    let login = text[start..text.floor_char_boundary(start + LONGEST_NAME)].split(char::is_whitespace).next()?;
    let colon = login.find(':').filter(|_| command_before(text, start).contains("curl "))?;
    value(text, "password", start + colon + 1, setting)
}

/// The line up to `at`, with those that a backslash joins to it.
fn command_before(text: &str, at: usize) -> &str {
    let before = &text[text.floor_char_boundary(at.saturating_sub(LONGEST_VALUE))..at];
    let line_end = before.rmatch_indices('\n').find(|(end, _)| !before[..*end].trim_end_matches('\r').ends_with('\\'));
    line_end.map_or(before, |(end, _)| &before[end..])
}

/// The value that follows `from`, if it is a secret one for `name`.
fn value(text: &str, name: &str, from: usize, setting: Setting) -> Option<Range<usize>> {
    if name.len() < 3 || !values::is_telling(name, setting) {
        return None;
    }
    let unwrapped = text[from..].trim_start_matches(WRAPPING);
    let is_quoted = text[from..text.len() - unwrapped.len()].ends_with(['"', '\'', '`']);
    let rest = without_scheme(unwrapped);
    let start = text.len() - rest.len();
    let rest = &rest[..rest.floor_char_boundary(LONGEST_VALUE)];
    let ends = |(at, c): &(usize, char)| match c {
        '"' | '\'' | '`' | '\\' => true,
        // The next parameter of a URL or a connection string.
        '&' | ';' | ',' => {
            !is_quoted
                && rest[at + 1..].trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_').starts_with('=')
        }
        _ => c.is_whitespace() || (!is_quoted && !c.is_ascii()),
    };
    let whole = &rest[..rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at)];
    let value = if is_quoted { whole } else { whole.trim_end_matches(['.', ',', ';', ':', ')', ']', '}', '*', '|']) };
    (!values::is_stand_in(whole) && values::is_secret(name, value, setting)).then_some(start..start + value.len())
}

/// The password of the URL whose authority starts at `start`.
fn url_password(text: &str, start: usize, setting: Setting) -> Option<Range<usize>> {
    let rest = &text[start..text.floor_char_boundary(start + LONGEST_VALUE)];
    let authority = rest.split(|c: char| c.is_whitespace() || "/\"'`".contains(c)).next()?;
    let (user, password) = authority.rsplit_once('@')?.0.split_once(':')?;
    let start = start + user.len() + 1;
    values::is_secret("password", password, setting).then_some(start..start + password.len())
}
