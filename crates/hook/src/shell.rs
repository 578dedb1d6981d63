//! Splits shell text into simple commands. Nothing is expanded or run, so text built at run time is not seen.

use std::iter::Peekable;
use std::mem::take;
use std::ops::Range;
use std::str::CharIndices;

const SHELLS: [&str; 6] = ["sh", "bash", "zsh", "dash", "ksh", "fish"];
const KEYWORDS: [&str; 9] = ["if", "then", "elif", "else", "while", "until", "do", "{", "!"];
/// Programs that run the rest of their arguments, with their options that take a value.
const WRAPPERS: [(&str, &[&str]); 12] = [
    ("sudo", &["-u", "-g", "-C", "-D"]),
    ("doas", &["-u"]),
    ("env", &["-u", "-C"]),
    ("command", &[]),
    ("builtin", &[]),
    ("exec", &["-a"]),
    ("nohup", &[]),
    ("time", &["-f", "-o"]),
    ("nice", &["-n"]),
    ("stdbuf", &[]),
    ("timeout", &["-s", "-k"]),
    ("xargs", &["-I", "-n", "-P", "-d", "-L"]),
];
/// How many times `sh -c` or a here-document may be nested before the inner text is left unread.
const NESTING: usize = 8;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Word {
    /// Without its quotes.
    pub text: String,
    /// Where it starts in the script.
    pub start: usize,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Simple {
    pub words: Vec<Word>,
    /// The targets of `>` and `<`.
    pub writes: Vec<String>,
    pub reads: Vec<String>,
}

impl Simple {
    /// The program's bare name and its arguments, past keywords, assignments and wrappers such as `sudo`.
    pub fn invocation(&self) -> Vec<&str> {
        let words: Vec<&str> = self.words.iter().map(|word| word.text.as_str()).collect();
        let mut rest = words.as_slice();
        while let [first, after @ ..] = rest {
            rest = match WRAPPERS.iter().find(|(name, _)| *name == program(first)) {
                // `command -v NAME` only looks the program up.
                Some(("command", _)) if matches!(after.first(), Some(&("-v" | "-V"))) => break,
                Some((_, valued)) => past_options(after, valued),
                None if KEYWORDS.contains(first) || is_assignment(first) => after,
                None => break,
            };
        }
        let [first, after @ ..] = rest else { return Vec::new() };
        let name = program(first);
        let after = if name == "git" { past_options(after, &["-C", "-c", "--git-dir", "--work-tree"]) } else { after };
        std::iter::once(name).chain(after.iter().copied()).collect()
    }

    /// The text of `sh -c TEXT` or `eval TEXT`.
    fn inner_script(&self) -> Option<String> {
        let words = self.invocation();
        match words.as_slice() {
            ["eval", rest @ ..] => Some(rest.join(" ")),
            [shell, rest @ ..] if SHELLS.contains(shell) => {
                let flag =
                    rest.iter().position(|word| word.starts_with('-') && !word.starts_with("--") && word.contains('c'));
                rest.get(flag? + 1).map(|script| (*script).to_owned())
            }
            _ => None,
        }
    }
}

fn program(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

fn is_assignment(word: &str) -> bool {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').is_some_and(|(name, _)| is_name(name))
}

fn past_options<'a, 'b>(mut words: &'a [&'b str], valued: &[&str]) -> &'a [&'b str] {
    loop {
        words = match words {
            [option, _, rest @ ..] if valued.contains(option) => rest,
            [word, rest @ ..] if word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) => rest,
            _ => return words,
        };
    }
}

/// Every simple command in the text, those inside `$(…)` and `sh -c` included.
pub fn commands(script: &str) -> Vec<Simple> {
    let mut all = Vec::new();
    let mut level = split(script);
    for _ in 0..NESTING {
        let inner = level.iter().filter_map(Simple::inner_script).flat_map(|script| split(&script)).collect();
        all.append(&mut std::mem::replace(&mut level, inner));
    }
    all
}

/// The simple commands of the text itself.
pub fn split(script: &str) -> Vec<Simple> {
    let (mut all, mut documents) = Lexer::new(script, 0..script.len(), false).finish();
    for _ in 0..NESTING {
        for document in take(&mut documents) {
            let (commands, inner) = Lexer::new(script, document, true).finish();
            all.extend(commands);
            documents.extend(inner);
        }
    }
    all
}

/// One word that a POSIX shell reads back as `text`.
pub fn quote(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./:,+@".contains(c)) {
        return text.to_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Role {
    #[default]
    Argument,
    Write,
    Read,
    Delimiter {
        indented: bool,
    },
    Ignored,
}

/// The command being read. A substitution sets it aside.
#[derive(Default)]
struct Frame {
    command: Simple,
    word: Option<Word>,
    role: Role,
    quoted: bool,
    /// Whether any part of the word was quoted.
    had_quotes: bool,
    /// Whether the shell is inside a word of which nothing is kept, as after a substitution.
    joined: bool,
    /// How many `${` are open.
    braces: usize,
    /// Whether `<<` is a shift.
    arithmetic: bool,
    /// Whether this is the text of a here-document, in which only substitutions count.
    document: bool,
    closer: Option<char>,
}

/// A here-document that starts after this line.
struct Document {
    delimiter: String,
    indented: bool,
    expands: bool,
}

struct Lexer<'a> {
    /// The part of the script that is read.
    range: Range<usize>,
    chars: Peekable<CharIndices<'a>>,
    frame: Frame,
    outer: Vec<Frame>,
    done: Vec<Simple>,
    /// Where this line's commands start in `done`.
    line_start: usize,
    documents: Vec<Document>,
    /// The here-documents in which the shell runs substitutions.
    expanded: Vec<Range<usize>>,
}

impl<'a> Lexer<'a> {
    fn new(script: &'a str, range: Range<usize>, document: bool) -> Self {
        let (chars, frame) = (script[range.clone()].char_indices().peekable(), Frame { document, ..Frame::default() });
        Self { range, chars, frame, outer: vec![], done: vec![], line_start: 0, documents: vec![], expanded: vec![] }
    }

    /// The commands, and the here-documents that may hold more.
    fn finish(mut self) -> (Vec<Simple>, Vec<Range<usize>>) {
        while let Some((at, letter)) = self.chars.next() {
            self.step(self.range.start + at, letter);
        }
        self.end_command();
        while !self.outer.is_empty() {
            self.close();
            self.end_command();
        }
        (self.done, self.expanded)
    }

    fn step(&mut self, at: usize, letter: char) {
        match letter {
            '\\' => match self.chars.next() {
                Some((_, '\n')) | None => {}
                Some(_) if self.frame.document => {}
                Some((_, next)) => self.quoted_word(at).push(next),
            },
            '`' if self.frame.closer == Some('`') => self.close(),
            '`' => self.substitute('`'),
            '$' if self.eat('(') => self.substitute(')'),
            _ if self.frame.document => {}
            '"' => {
                self.quoted_word(at);
                self.frame.quoted = !self.frame.quoted;
            }
            _ if self.frame.quoted => self.word(at).push(letter),
            '\'' => {
                let text = self.until('\'');
                self.quoted_word(at).push_str(&text);
            }
            '$' if self.eat('$') => self.word(at).push_str("$$"),
            '$' if self.eat('\'') => {
                let text = self.escaped_text();
                self.quoted_word(at).push_str(&text);
            }
            '$' if self.eat('{') => {
                // After a space come commands, not a name.
                self.frame.braces += usize::from(self.chars.peek().is_some_and(|(_, next)| !next.is_whitespace()));
                self.word(at).push_str("${");
            }
            _ if self.frame.braces > 0 => {
                self.frame.braces -= usize::from(letter == '}');
                self.word(at).push(letter);
            }
            '#' if self.frame.word.is_none() && !self.frame.joined => {
                while self.chars.next_if(|(_, next)| *next != '\n').is_some() {}
            }
            ' ' | '\t' => self.end_word(),
            '\r' => {
                self.end_word();
                self.frame.joined = true;
            }
            '\n' => self.end_line(),
            '(' if self.frame.role != Role::Argument => self.substitute(')'),
            '(' => self.open(')'),
            ')' if self.frame.closer == Some(')') => self.close(),
            '&' if self.eat('>') => self.redirect('>'),
            ';' | '&' | '|' | ')' => self.end_command(),
            '>' | '<' => self.redirect(letter),
            _ => self.word(at).push(letter),
        }
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.chars.next_if(|(_, next)| *next == wanted).is_some()
    }

    fn until(&mut self, end: char) -> String {
        self.chars.by_ref().map(|(_, letter)| letter).take_while(|letter| *letter != end).collect()
    }

    /// The rest of a `$'…'`. An escape by number is left as it is written.
    fn escaped_text(&mut self) -> String {
        let mut text = String::new();
        while let Some((_, letter)) = self.chars.next().filter(|(_, letter)| *letter != '\'') {
            match (letter == '\\').then(|| self.chars.next()).flatten() {
                None => text.push(letter),
                Some((_, 'n')) => text.push('\n'),
                Some((_, 't')) => text.push('\t'),
                Some((_, next @ ('\\' | '\'' | '"'))) => text.push(next),
                Some((_, next)) => text.extend([letter, next]),
            }
        }
        text
    }

    fn position(&mut self) -> usize {
        self.chars.peek().map_or(self.range.end, |(at, _)| self.range.start + at)
    }

    fn quoted_word(&mut self, start: usize) -> &mut String {
        self.frame.had_quotes = true;
        self.word(start)
    }

    fn word(&mut self, start: usize) -> &mut String {
        &mut self.frame.word.get_or_insert_with(|| Word { text: String::new(), start }).text
    }

    fn redirect(&mut self, arrow: char) {
        // The `2` of `2>file` is no argument.
        self.frame.word.take_if(|word| word.text.len() == 1 && word.text.chars().all(|c| c.is_ascii_digit()));
        self.end_word();
        self.frame.role = match arrow {
            _ if self.eat('&') => Role::Ignored,
            '>' => {
                let _ = self.eat('>') || self.eat('|');
                Role::Write
            }
            _ if !self.eat('<') => Role::Read,
            _ if self.eat('<') || self.frame.arithmetic => Role::Ignored,
            _ => Role::Delimiter { indented: self.eat('-') },
        };
    }

    fn end_word(&mut self) {
        self.frame.joined = false;
        let Some(word) = self.frame.word.take() else { return };
        let expands = !take(&mut self.frame.had_quotes);
        match take(&mut self.frame.role) {
            Role::Argument => self.frame.command.words.push(word),
            Role::Write => self.frame.command.writes.push(word.text),
            Role::Read => self.frame.command.reads.push(word.text),
            Role::Delimiter { indented } => self.documents.push(Document { delimiter: word.text, indented, expands }),
            Role::Ignored => {}
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        self.frame.role = Role::Argument;
        let command = take(&mut self.frame.command);
        if command != Simple::default() {
            self.done.push(command);
        }
    }

    /// A here-document is data, unless a shell is given it.
    fn end_line(&mut self) {
        self.end_command();
        let is_shell = |command: &Simple| command.invocation().first().is_some_and(|name| SHELLS.contains(name));
        let documents = take(&mut self.documents);
        if !documents.is_empty() && !self.done.iter().skip(self.line_start).any(is_shell) {
            documents.into_iter().for_each(|document| self.skip(document));
        }
        self.line_start = self.done.len();
    }

    fn skip(&mut self, Document { delimiter, indented, expands }: Document) {
        let is_last =
            |line: &str| line.trim_start_matches(|c| indented && c == '\t').trim_end_matches('\r') == delimiter;
        let mut text = self.position()..self.position();
        while self.chars.peek().is_some() && !is_last(&self.until('\n')) {
            text.end = self.position();
        }
        self.expanded.extend(expands.then_some(text));
    }

    fn substitute(&mut self, closer: char) {
        self.frame.joined = true;
        self.open(closer);
    }

    fn open(&mut self, closer: char) {
        let is_double = closer == ')' && self.chars.peek().is_some_and(|(_, next)| *next == '(');
        let inner = Frame { closer: Some(closer), arithmetic: self.frame.arithmetic || is_double, ..Frame::default() };
        self.outer.push(std::mem::replace(&mut self.frame, inner));
    }

    fn close(&mut self) {
        self.end_command();
        self.frame = self.outer.pop().unwrap_or_default();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run_by(script: &str) -> Vec<String> {
        commands(script).iter().map(|command| command.invocation().join(" ")).collect()
    }

    #[test]
    fn a_command_is_found_wherever_it_would_run() {
        for script in [
            "a && git push",
            "a;git   push|b",
            "a\ngit push # why",
            "(git push) 2>&1",
            "echo \"$(git push)\"",
            "echo `git push`",
            "X=1 sudo -u me timeout 5 /usr/bin/git -C . 'pu'sh",
            "bash -lc 'a || git push'",
            "if a; then git push; fi",
            "sh <<EOF\ngit push\nEOF",
            "cat <<EOF\nit's\nEOF\ngit \\\n push >log",
            "cat <<EOF\n EOF\nit's\nEOF\ngit push",
            "cat <<EOF\n\"it's $(git push)\nEOF",
            "echo $'it\\'s'; git $'push'",
            "echo $(a)#; git push",
            "echo ${a:- #<<b}; git push",
            "echo $((1 << 2))\ngit push",
        ] {
            assert!(run_by(script).contains(&"git push".to_owned()), "{script}: {:?}", run_by(script));
        }
    }

    #[test]
    fn text_that_only_mentions_a_command_is_not_one() {
        for script in [
            "echo 'a; git push'",
            "echo \"a && git push\"",
            "# git push",
            "cat >f <<-'E'\ngit push\n$(git push)\n\tE",
            "cat <<E\ngit push\n\\$(git push)\nE",
        ] {
            assert!(!run_by(script).contains(&"git push".to_owned()), "{script}");
        }
    }

    #[test]
    fn redirections_are_not_arguments() {
        let [command] = &split("sort <in 2>>'my log' -r")[..] else { panic!("one command") };
        assert_eq!(command.invocation(), ["sort", "-r"]);
        assert_eq!((&command.reads[..], &command.writes[..]), (&["in".to_owned()][..], &["my log".to_owned()][..]));
    }

    #[test]
    fn quoting_reads_back() {
        for text in ["a b", "it's", "$(x)", "", "a\nb", "é*"] {
            assert_eq!(split(&format!("x {}", quote(text)))[0].words[1].text, text);
        }
    }
}
