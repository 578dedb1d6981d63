//! Shell text, once it is split.

use std::cell::OnceCell;
use std::rc::Rc;

const KEYWORDS: [&str; 13] =
    ["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}", "!"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Posix,
    PowerShell,
    Cmd,
}

/// One command of a list or a pipeline. Keywords such as `if` and `do` are among its words.
#[derive(Debug, Clone, Default)]
pub struct Simple {
    pub words: Vec<Word>,
    /// The targets of `>` and `<`.
    pub(crate) writes: Vec<Word>,
    pub(crate) reads: Vec<Word>,
    /// Here-documents and here-strings. A document's text is only known after the end of the line.
    pub(crate) documents: Vec<Rc<OnceCell<Word>>>,
    /// It gets the output of the command before it.
    pub(crate) piped: bool,
    /// The commands in parentheses.
    pub(crate) subshell: Vec<Simple>,
}

#[derive(Debug, Clone, Default)]
pub struct Word {
    /// Without its quotes and substitutions.
    pub text: String,
    /// Where it starts in the script.
    pub start: usize,
    pub(crate) parts: Vec<Part>,
}

#[derive(Debug, Clone)]
pub struct Part {
    pub piece: Piece,
    pub quoted: bool,
}

#[derive(Debug, Clone)]
pub enum Piece {
    Text(String),
    /// The name, or what stands between `${` and `}`.
    Variable(Word),
    /// The commands of a substitution.
    Output(Vec<Simple>),
}

impl Simple {
    pub(crate) fn is_empty(&self) -> bool {
        self.subshell.is_empty() && self.documents.is_empty() && self.all_words().next().is_none()
    }

    pub(crate) fn past_keywords(&self) -> &[Word] {
        &self.words[self.words.iter().take_while(|word| KEYWORDS.contains(&word.text.as_str())).count()..]
    }

    pub(crate) fn all_words(&self) -> impl Iterator<Item = &Word> {
        let documents = self.documents.iter().filter_map(|document| document.get());
        self.words.iter().chain(&self.writes).chain(&self.reads).chain(documents)
    }
}

impl Word {
    pub(crate) fn push(&mut self, text: &str, quoted: bool) {
        self.text.push_str(text);
        match self.parts.last_mut() {
            Some(Part { piece: Piece::Text(last), quoted: was }) if *was == quoted => last.push_str(text),
            _ => self.parts.push(Part { piece: Piece::Text(text.to_owned()), quoted }),
        }
    }

    pub(crate) fn has_quotes(&self) -> bool {
        self.parts.iter().any(|part| part.quoted)
    }
}
