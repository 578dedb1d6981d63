//! What `find` would print, delete and run, among the files that matter.

use std::path::Path;

use terret_model::text::wildcard;

use super::disk::{Access, Entry};
use super::record::Process;
use crate::shell::is_among;

const RUNNING: &str = "-exec -execdir -ok -okdir";
/// Tests that take a value and are taken to hold.
const OTHER_TESTS: &str = "-mtime -mmin -atime -amin -ctime -cmin -newer -newermt -size -perm -user -group -regex \
                           -iregex -links -maxdepth -mindepth";
const MOST_PARENTHESES: usize = 32;

#[derive(Default)]
pub struct Found {
    pub printed: Vec<String>,
    /// The command of each `-exec`, with the names that it is run for.
    pub commands: Vec<(Vec<String>, Vec<String>)>,
}

pub fn follow(process: &mut Process, words: &[String]) -> Found {
    let words = &words[words.iter().take_while(|word| is_among(word, "-L -H -P")).count()..];
    let (starts, expression) = words.split_at(words.iter().take_while(|it| !it.starts_with(['-', '(', '!'])).count());
    let has = |names: &str| expression.iter().any(|word| is_among(word, names));
    let depth = |option: &str| expression.windows(2).find(|pair| pair[0] == option)?[1].parse::<usize>().ok();
    let depths = depth("-mindepth").unwrap_or(0)..=depth("-maxdepth").unwrap_or(usize::MAX);
    let (acts, mut found) = (has(RUNNING) || has("-delete"), Found::default());
    if !(acts || process.output_is_used) || expression.iter().filter(|word| *word == "(").count() > MOST_PARENTHESES {
        return found;
    }
    // Each command is listed even if no file that matters reaches it.
    Visit::new(expression, "", Path::new(""), false, &mut found).any(false);
    for start in starts.iter().map(String::as_str).chain(starts.is_empty().then_some(".")) {
        let folder = process.locate(start);
        let depth_of = |entry: &Entry| if entry.name.is_empty() { 0 } else { entry.name.split('/').count() };
        let inside = process.disk.restricted_below(&folder, Access::Either, &|it| depth_of(it) <= *depths.end());
        let mut pruned: Vec<String> = Vec::new();
        for entry in [Entry { name: String::new(), is_folder: folder.is_dir() }].into_iter().chain(inside) {
            let name = format!("{}/{}", start.trim_end_matches('/'), entry.name);
            let name = if entry.name.is_empty() { start } else { &name };
            if !depths.contains(&depth_of(&entry)) || pruned.iter().any(|folder| name.starts_with(folder)) {
                continue;
            }
            let path = process.locate(name);
            let mut visit = Visit::new(expression, name, &path, entry.is_folder, &mut found);
            let holds = visit.any(true);
            pruned.extend(visit.prunes.then(|| format!("{name}/")));
            if visit.deletes && !entry.is_folder {
                process.write(name);
            }
            if holds && !acts && !has("-print -print0 -printf") {
                found.printed.push(name.to_owned());
            }
        }
    }
    found
}

/// The expression, applied to one file. A part that is not `active` is read but does nothing.
struct Visit<'a> {
    rest: &'a [String],
    name: &'a str,
    path: &'a Path,
    is_folder: bool,
    found: &'a mut Found,
    /// How many `-exec` have been read.
    commands: usize,
    prunes: bool,
    deletes: bool,
}

impl<'a> Visit<'a> {
    fn new(rest: &'a [String], name: &'a str, path: &'a Path, is_folder: bool, found: &'a mut Found) -> Self {
        Self { rest, name, path, is_folder, found, commands: 0, prunes: false, deletes: false }
    }

    fn any(&mut self, active: bool) -> bool {
        let mut holds = self.all(active);
        while self.eat("-o -or") {
            holds |= self.all(active && !holds);
        }
        holds
    }

    fn all(&mut self, active: bool) -> bool {
        let mut holds = true;
        while self.rest.first().is_some_and(|word| !is_among(word, "-o -or )")) {
            let negated = self.eat("! -not");
            holds &= self.test(active && holds).is_none_or(|result| result != negated);
        }
        holds
    }

    /// Absent if it cannot be told.
    fn test(&mut self, active: bool) -> Option<bool> {
        let last = self.name.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        match self.next()? {
            "(" => {
                let holds = self.any(active);
                self.eat(")");
                return Some(holds);
            }
            "-name" => return Some(fast_glob::glob_match(self.next()?, last)),
            "-iname" => return Some(fast_glob::glob_match(self.next()?.to_lowercase(), last.to_lowercase())),
            "-path" | "-wholename" => return Some(wildcard(self.next()?, self.name)),
            "-ipath" => return Some(wildcard(&self.next()?.to_lowercase(), &self.name.to_lowercase())),
            "-type" => {
                let kind = if self.is_folder { 'd' } else { 'f' };
                return Some(self.next()?.contains(if self.path.is_symlink() { 'l' } else { kind }));
            }
            "-empty" => return Some(self.path.metadata().is_ok_and(|about| about.len() == 0)),
            "-prune" => self.prunes |= active,
            "-delete" => self.deletes |= active,
            action @ ("-print" | "-print0" | "-printf") => {
                let _ = action == "-printf" && self.next().is_some();
                self.found.printed.extend(active.then(|| self.name.to_owned()));
            }
            word if is_among(word, RUNNING) => self.run(active),
            word if is_among(word, OTHER_TESTS) => drop(self.next()),
            _ => {}
        }
        None
    }

    fn run(&mut self, active: bool) {
        let (command, rest) = self.rest.split_at(self.rest.iter().take_while(|word| !is_among(word, "; +")).count());
        self.rest = rest;
        if self.found.commands.len() == self.commands {
            self.found.commands.push((command.to_vec(), Vec::new()));
        }
        self.found.commands[self.commands].1.extend(active.then(|| self.name.to_owned()));
        self.commands += 1;
    }

    fn next(&mut self) -> Option<&'a str> {
        self.rest.split_off_first().map(String::as_str)
    }

    fn eat(&mut self, names: &str) -> bool {
        self.rest.first().is_some_and(|word| is_among(word, names)) && self.next().is_some()
    }
}
