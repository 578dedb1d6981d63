//! Code that is part of a command, as in `python -c` or `node -e`: the files that it opens by a name that it spells out.

use std::collections::BTreeMap;

use super::record::Process;
use crate::shell::is_among;

/// Functions of Python, Node, Ruby, PHP and .NET by what they do to their first argument, and methods of a path.
const READING: &str = "open read readFile readFileSync createReadStream read_text read_bytes readlines read_csv \
                       dotenv_values file_get_contents ReadAllText ReadAllLines ReadAllBytes";
const WRITING: &str = "writeFile writeFileSync appendFile appendFileSync createWriteStream write_text write_bytes \
                       touch to_csv file_put_contents WriteAllText WriteAllLines WriteAllBytes AppendAllText";
const REMOVING: &str = "remove unlink unlinkSync rmtree rm rmSync rm_rf Delete";
const MOVING: &str = "rename renameSync move";
const COPYING: &str = "copy copy2 copyfile copyFile copyFileSync cpSync";
/// Functions that give back the path that they are given.
const PATHS: &str = "Path resolve";

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Text(&'a str),
    Sign(char),
}

pub fn follow(process: &mut Process, code: &str) {
    use Token::{Name, Sign, Text};
    let tokens = tokens(code);
    let mut variables = BTreeMap::new();
    for at in 0..tokens.len() {
        let text_of = |token: &Token<'_>| match token {
            Text(text) => Some((*text).to_owned()),
            Name(name) => variables.get(*name).cloned(),
            Sign(_) => None,
        };
        match &tokens[at..] {
            [Name(name), Sign('='), Text(path), rest @ ..] if !rest.starts_with(&[Sign('.')]) => {
                variables.insert(*name, (*path).to_owned());
            }
            [Name(name), Sign('='), ..] => drop(variables.remove(name)),
            [path, Sign('.'), Name(method), Sign('('), rest @ ..] if text_of(path).is_some() => {
                call(process, method, &text_of(path).unwrap_or_default(), rest.first().and_then(text_of));
            }
            [Name(function), Sign('('), path, rest @ ..]
                if !matches!(path, Name(_)) || !rest.starts_with(&[Sign('.')]) =>
            {
                let second = match rest {
                    [Sign(','), Name("mode"), Sign('='), value, ..] | [Sign(','), value, ..] => text_of(value),
                    _ => None,
                };
                text_of(path).iter().for_each(|path| call(process, function, path, second.clone()));
            }
            _ => {}
        }
    }
}

fn call(process: &mut Process, function: &str, path: &str, second: Option<String>) {
    let second = second.unwrap_or_default();
    let is_write_mode = second.len() <= 3 && second.contains(['w', 'a', 'x', '+']);
    if is_among(function, WRITING) || (is_among(function, "open openSync") && is_write_mode) {
        process.write(path);
    } else if is_among(function, READING) {
        process.read(path);
    } else if is_among(function, REMOVING) || is_among(function, MOVING) {
        process.write_all(path);
    }
    if is_among(function, COPYING) {
        process.read(path);
    }
    if is_among(function, COPYING) || is_among(function, MOVING) {
        process.write(&second);
    }
}

/// `Path("a")` and `pathlib.Path("a")` become the text `a`.
fn tokens(mut code: &str) -> Vec<Token<'_>> {
    let is_name = |letter: char| letter.is_alphanumeric() || letter == '_';
    let mut tokens = Vec::new();
    while let Some(first) = code.chars().next() {
        let mut length = first.len_utf8();
        if let Some(quote) = ["'''", "\"\"\"", "'", "\"", "`"].into_iter().find(|quote| code.starts_with(quote)) {
            // A lone quote, as in a comment, ends with its line.
            let rest = &code[quote.len()..];
            let rest = if quote.len() == 1 && first != '`' { rest.split('\n').next().unwrap_or(rest) } else { rest };
            let end = rest.match_indices(quote).map(|(at, _)| at).find(|at| !rest[..*at].ends_with('\\'));
            tokens.extend(end.map(|end| Token::Text(&rest[..end])));
            length = quote.len() + end.map_or(rest.len(), |end| end + quote.len());
        } else if is_name(first) {
            length = code.find(|letter| !is_name(letter)).unwrap_or(code.len());
            tokens.push(Token::Name(&code[..length]));
        } else if let (')', &[.., Token::Name(function), Token::Sign('('), path @ Token::Text(_)]) =
            (first, &tokens[..])
            && is_among(function, PATHS)
        {
            let qualified = tokens[..tokens.len() - 3].ends_with(&[Token::Sign('.')]);
            tokens.truncate(tokens.len().saturating_sub(if qualified { 5 } else { 3 }));
            tokens.push(path);
        } else if !first.is_whitespace() {
            tokens.push(Token::Sign(first));
        }
        code = &code[length..];
    }
    tokens
}
