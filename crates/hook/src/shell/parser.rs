//! Splits shell text into commands and words. Any text is taken, as a guard must judge what a shell would half run.

use std::cell::OnceCell;
use std::mem::{replace, take};
use std::rc::Rc;

use super::syntax::{Part, Piece, Simple, Syntax, Word};

/// Brackets that are nested deeper than this are read as if they were not there.
const DEEPEST: usize = 32;

pub fn parse(text: &str, syntax: Syntax) -> Vec<Simple> {
    Parser::new(text, syntax).commands()
}

/// A here-document that starts after this line.
struct Pending {
    delimiter: Word,
    indented: bool,
    text: Rc<OnceCell<Word>>,
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    syntax: Syntax,
    /// What ends the innermost list of commands.
    closer: Option<char>,
    depth: usize,
    /// Whether `<<` is a shift.
    arithmetic: bool,
    pending: Vec<Pending>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, syntax: Syntax) -> Self {
        Self { text, at: 0, syntax, closer: None, depth: 0, arithmetic: false, pending: Vec::new() }
    }

    fn commands(&mut self) -> Vec<Simple> {
        let (mut done, mut command) = (Vec::new(), Simple::default());
        loop {
            self.skip_blanks();
            let letter = self.peek();
            if letter.is_some() && letter != self.closer && self.continues(&mut command) {
                continue;
            }
            if !command.is_empty() {
                done.push(take(&mut command));
            }
            match self.next() {
                end if end.is_none() || end == self.closer => return done,
                Some('\n') => self.documents(),
                Some('|') => command.piped = !self.eat("|"),
                _ => {}
            }
        }
    }

    /// Reads the next part of a command. False at a separator.
    fn continues(&mut self, command: &mut Simple) -> bool {
        let is_argument = self.syntax == Syntax::PowerShell && !command.words.is_empty();
        match self.peek() {
            Some('#') if self.syntax != Syntax::Cmd && !self.text[..self.at].ends_with('\r') => {
                self.take_while(|letter| letter != '\n');
            }
            Some('(') if is_argument => {
                let start = self.at;
                self.next();
                let parts = vec![Part { piece: Piece::Output(self.nested(')')), quoted: false }];
                command.words.push(Word { text: String::new(), start, parts });
            }
            // The body of a function is taken to run where it is defined.
            Some('(') if self.eat("()") => command.words.clear(),
            Some('(') => {
                self.next();
                command.subshell.extend(self.nested(')'));
            }
            Some('&') if self.eat("&>") => self.redirect('>', command),
            Some(arrow @ ('<' | '>')) if !self.at_process() => {
                self.next();
                self.redirect(arrow, command);
            }
            _ if self.at_word_end() => return false,
            _ => {
                let word = self.word();
                // The `2` of `2>file` is no argument.
                let is_stream = matches!(word.text.as_bytes(), [b'0'..=b'9']) && word.parts.len() == 1;
                if !is_stream || !matches!(self.peek(), Some('<' | '>')) {
                    command.words.push(word);
                }
            }
        }
        true
    }

    fn nested(&mut self, closer: char) -> Vec<Simple> {
        if self.depth >= DEEPEST {
            return Vec::new();
        }
        let arithmetic = self.arithmetic || (closer == ')' && self.peek() == Some('('));
        let outer = (self.closer.replace(closer), replace(&mut self.arithmetic, arithmetic));
        self.depth += 1;
        let commands = self.commands();
        self.depth -= 1;
        (self.closer, self.arithmetic) = outer;
        commands
    }

    fn redirect(&mut self, arrow: char, command: &mut Simple) {
        let duplicates = self.eat("&");
        if arrow == '>' {
            let _ = self.eat(">") || self.eat("|");
            let target = self.operand();
            if !duplicates || !target.text.chars().all(|letter| letter == '-' || letter.is_ascii_digit()) {
                command.writes.push(target);
            }
        } else if self.eat("<<") || duplicates || self.arithmetic {
            command.documents.push(Rc::new(OnceCell::from(self.operand())));
        } else if self.eat("<") {
            let (indented, text) = (self.eat("-"), Rc::default());
            command.documents.push(Rc::clone(&text));
            let delimiter = self.operand();
            self.pending.push(Pending { delimiter, indented, text });
        } else {
            command.reads.push(self.operand());
        }
    }

    fn operand(&mut self) -> Word {
        self.skip_blanks();
        self.word()
    }

    fn documents(&mut self) {
        for Pending { delimiter, indented, text } in take(&mut self.pending) {
            let (start, mut end) = (self.at, self.at);
            while self.peek().is_some() {
                let line = self.until("\n");
                if line.trim_start_matches(|c| indented && c == '\t').trim_end_matches('\r') == delimiter.text {
                    break;
                }
                end = self.at;
            }
            let mut word = Word::default();
            if delimiter.has_quotes() {
                word.push(&self.text[start..end], true);
            } else {
                let mut inner = Parser { at: start, depth: self.depth, ..Parser::new(&self.text[..end], self.syntax) };
                inner.quoted(&mut word, None);
            }
            text.get_or_init(|| word);
        }
    }

    fn word(&mut self) -> Word {
        let mut word = Word { start: self.at, ..Word::default() };
        while !self.at_word_end() {
            self.unquoted(&mut word);
        }
        // An array is kept as one value with spaces in it.
        if word.text.ends_with('=') && self.syntax == Syntax::Posix && self.eat("(") {
            let elements = self.nested(')').into_iter().flat_map(|command| command.words);
            for element in elements {
                word.parts.extend(element.parts);
                word.push(" ", true);
            }
        }
        word
    }

    fn at_word_end(&self) -> bool {
        let separators = match self.syntax {
            Syntax::Posix => " \t\r\n;&|()<>",
            Syntax::PowerShell => " \t\r\n;&|()<>,{}",
            Syntax::Cmd => " \t\r\n&|()<>",
        };
        self.peek().is_none_or(|next| Some(next) == self.closer || separators.contains(next)) && !self.at_process()
    }

    fn at_process(&self) -> bool {
        self.rest().starts_with("<(") || self.rest().starts_with(">(")
    }

    fn unquoted(&mut self, word: &mut Word) {
        let (posix, powershell) = (self.syntax == Syntax::Posix, self.syntax == Syntax::PowerShell);
        match self.next() {
            Some('\'') if posix || powershell => word.push(self.until("'"), true),
            Some('"') => self.quoted(word, Some('"')),
            Some('@') if powershell && self.eat("'") => word.push(self.until("\n'@"), true),
            Some('@') if powershell && self.eat("\"") => word.push(self.until("\n\"@"), true),
            Some('$') if posix && self.eat("'") => word.push(&self.escaped_text(), true),
            Some('<' | '>') if self.eat("(") => self.substitute(word, ')', true),
            Some(letter) => self.letter(word, letter, false),
            None => {}
        }
    }

    fn quoted(&mut self, word: &mut Word, end: Option<char>) {
        word.push("", true);
        while let Some(letter) = self.next().filter(|letter| Some(*letter) != end) {
            self.letter(word, letter, true);
        }
    }

    /// A letter that means the same with and without double quotes.
    fn letter(&mut self, word: &mut Word, letter: char, quoted: bool) {
        let escapes = match self.syntax {
            Syntax::Posix => !quoted || self.rest().starts_with(['$', '`', '"', '\\', '\n']),
            Syntax::PowerShell => true,
            Syntax::Cmd => !quoted,
        };
        match letter {
            _ if letter == self.escape() && escapes => {
                if let Some(next) = self.next().filter(|next| *next != '\n') {
                    word.push(next.encode_utf8(&mut [0; 4]), true);
                }
            }
            '`' if self.syntax == Syntax::Posix => self.substitute(word, '`', quoted),
            '$' if self.syntax != Syntax::Cmd && self.eat("(") => self.substitute(word, ')', quoted),
            '$' if self.syntax != Syntax::Cmd => self.variable(word, quoted),
            _ => word.push(letter.encode_utf8(&mut [0; 4]), quoted),
        }
    }

    fn substitute(&mut self, word: &mut Word, closer: char, quoted: bool) {
        word.parts.push(Part { piece: Piece::Output(self.nested(closer)), quoted });
    }

    fn variable(&mut self, word: &mut Word, quoted: bool) {
        let mut inner = Word::default();
        if self.depth < DEEPEST && !self.rest().starts_with("{ ") && self.eat("{") {
            self.depth += 1;
            while self.peek().is_some() && !self.eat("}") {
                self.unquoted(&mut inner);
            }
            self.depth -= 1;
            word.text.push_str(&format!("${{{}}}", inner.text));
        } else {
            let _ = self.syntax == Syntax::PowerShell && self.eat("env:");
            let special = ["$", "@", "*"].into_iter().find(|name| self.eat(name));
            let name = special.unwrap_or_else(|| self.take_while(|c| c.is_ascii_alphanumeric() || c == '_'));
            if name.is_empty() {
                return word.push("$", quoted);
            }
            inner.push(name, false);
            word.text.push_str(&format!("${name}"));
        }
        word.parts.push(Part { piece: Piece::Variable(inner), quoted });
    }

    /// The rest of a `$'…'`. An escape by number is left as it is written.
    fn escaped_text(&mut self) -> String {
        let mut text = String::new();
        while let Some(letter) = self.next().filter(|letter| *letter != '\'') {
            match (letter == '\\').then(|| self.next()).flatten() {
                None => text.push(letter),
                Some('n') => text.push('\n'),
                Some('t') => text.push('\t'),
                Some(next @ ('\\' | '\'' | '"')) => text.push(next),
                Some(next) => text.extend([letter, next]),
            }
        }
        text
    }

    fn escape(&self) -> char {
        match self.syntax {
            Syntax::Posix => '\\',
            Syntax::PowerShell => '`',
            Syntax::Cmd => '^',
        }
    }

    fn skip_blanks(&mut self) {
        let lists = self.syntax == Syntax::PowerShell;
        loop {
            self.take_while(|letter| matches!(letter, ' ' | '\t' | '\r') || (lists && letter == ','));
            if !self.rest().strip_prefix(self.escape()).is_some_and(|rest| rest.starts_with('\n')) {
                return;
            }
            self.at += 2;
        }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn next(&mut self) -> Option<char> {
        self.peek().inspect(|letter| self.at += letter.len_utf8())
    }

    fn eat(&mut self, wanted: &str) -> bool {
        let found = self.rest().starts_with(wanted);
        self.at += if found { wanted.len() } else { 0 };
        found
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|letter| !wanted(letter)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    /// The text before `end`, which is skipped too.
    fn until(&mut self, end: &str) -> &'a str {
        let (text, after) = self.rest().split_once(end).unwrap_or((self.rest(), ""));
        self.at = self.text.len() - after.len();
        text
    }
}
