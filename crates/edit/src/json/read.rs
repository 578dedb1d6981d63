//! JSON and JSONC, read as strictly as the clients read them, with the span of every value.

use serde_json::{Map, Value};
use terret_model::{limits, text};

use crate::syntax::{Entry, Invalid, Node, Shape};

type Result<T> = std::result::Result<T, Invalid>;

pub fn read(text: &str, jsonc: bool) -> Result<(Value, Option<Node>)> {
    let mut reader = JsonParser { text, at: 0, jsonc };
    if reader.peek()?.is_none() {
        return Ok((Value::Object(Map::new()), None));
    }
    let (value, root) = reader.value(0)?;
    match reader.peek()? {
        None => Ok((value, Some(root))),
        Some(_) => {
            Err(reader.expected("the end of the file", "remove it, or look for a bracket that closes too early"))
        }
    }
}

struct JsonParser<'a> {
    text: &'a str,
    at: usize,
    jsonc: bool,
}

impl JsonParser<'_> {
    fn error(&self, at: usize, message: &str, hint: &'static str) -> Invalid {
        Invalid::syntax(self.text, at, format!("invalid JSON: {message}"), hint)
    }

    fn expected(&self, what: &str, hint: &'static str) -> Invalid {
        match self.text[self.at..].chars().next() {
            None => self.error(self.at, &format!("the file ends before {what}"), "close every `{` and `[`"),
            Some(found) => self.error(self.at, &format!("expected {what}, found {found:?}"), hint),
        }
    }

    /// The next byte that is neither space nor comment.
    fn peek(&mut self) -> Result<Option<u8>> {
        loop {
            match self.text.as_bytes()[self.at..] {
                [b' ' | b'\t' | b'\r' | b'\n', ..] => self.at += 1,
                [b'/', b'/' | b'*', ..] if !self.jsonc => {
                    let hint = "remove the comment: the program that reads this file refuses it";
                    return Err(self.error(self.at, "this file may not hold comments", hint));
                }
                [b'/', b'/', ..] => self.at = crate::lines::next(self.text, self.at),
                [b'/', b'*', ..] => match self.text[self.at + 2..].find("*/") {
                    Some(length) => self.at += length + 4,
                    None => return Err(self.error(self.at, "this comment never ends", "close it with `*/`")),
                },
                _ => return Ok(self.text.as_bytes().get(self.at).copied()),
            }
        }
    }

    fn value(&mut self, depth: usize) -> Result<(Value, Node)> {
        let next = self.peek()?;
        let start = self.at;
        let value = match next {
            Some(b'{') => return self.container(b'}', depth + 1),
            Some(b'[') => return self.container(b']', depth + 1),
            Some(b'"') => Value::String(self.string()?),
            _ => self.word()?,
        };
        Ok((value, Node::scalar(start..self.at)))
    }

    fn word(&mut self) -> Result<Value> {
        let rest = &self.text[self.at..];
        let length = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte)).count();
        let hint = "a value is a string in double quotes, a number, true, false, null, a list or an object";
        let value = serde_json::from_str(&rest[..length]).map_err(|_| self.expected("a value", hint))?;
        self.at += length;
        Ok(value)
    }

    fn string(&mut self) -> Result<String> {
        let (start, mut plain) = (self.at, true);
        self.at += 1;
        loop {
            match self.text.as_bytes().get(self.at) {
                Some(b'"') => break,
                None | Some(b'\n') => {
                    return Err(self.error(start, "this string never ends", "close it; write a line break as `\\n`"));
                }
                Some(b'\\') => (self.at, plain) = (self.at + 2, false),
                Some(byte) => (self.at, plain) = (self.at + 1, plain && *byte >= b' '),
            }
        }
        self.at += 1;
        if plain {
            return Ok(self.text[start + 1..self.at - 1].to_owned());
        }
        serde_json::from_str(&self.text[start..self.at]).map_err(|_| {
            let hint = "write a backslash as `\\\\` and a tab as `\\t`";
            self.error(start, "this string holds a bad escape or a control character", hint)
        })
    }

    fn key(&mut self) -> Result<String> {
        if self.peek()? != Some(b'"') {
            return Err(self.expected("a key", "put the key in double quotes"));
        }
        let key = self.string()?;
        if self.peek()? != Some(b':') {
            return Err(self.expected("`:`", "put a colon between the key and its value"));
        }
        self.at += 1;
        Ok(key)
    }

    fn container(&mut self, closer: u8, depth: usize) -> Result<(Value, Node)> {
        let open = self.at;
        if depth > limits::NESTING_DEPTH {
            return Err(Invalid::too_deep(text::line_at(self.text, open)));
        }
        self.at += 1;
        let (mut map, mut list, mut entries) = (Map::new(), Vec::new(), Vec::new());
        while self.peek()? != Some(closer) {
            let start = self.at;
            let key = if closer == b'}' { Some(self.key()?) } else { None };
            let (value, node) = self.value(depth)?;
            if let Some(key) = &key {
                if map.insert(key.clone(), value).is_some() {
                    return Err(Invalid::duplicate(text::line_at(self.text, start), key));
                }
            } else {
                list.push(value);
            }
            entries.push(Entry { key: key.into_iter().collect(), start, node });
            self.comma(closer)?;
        }
        self.at += 1;
        let value = if closer == b'}' { Value::Object(map) } else { Value::Array(list) };
        Ok((value, Node { span: open..self.at, shape: Shape::Brackets, entries }))
    }

    fn comma(&mut self, closer: u8) -> Result<()> {
        match self.peek()? {
            Some(b',') => {
                let comma = self.at;
                self.at += 1;
                if !self.jsonc && self.peek()? == Some(closer) {
                    let hint = "remove the comma: the program that reads this file refuses it";
                    return Err(self.error(comma, "this file may not hold a comma after the last entry", hint));
                }
                Ok(())
            }
            Some(next) if next == closer => Ok(()),
            _ => Err(self.expected(&format!("`,` or `{}`", closer as char), "add the missing comma or bracket")),
        }
    }
}
