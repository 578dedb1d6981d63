//! grep, ripgrep and the clients' search tools. Searching a folder is an everyday act, so it counts as reading a
//! restricted file in there only if it would print a line of it.

use std::cell::LazyCell;
use std::path::Path;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use super::disk::{Access, Entry};
use super::record::{Process, is_named};
use crate::paths::resolved;
use crate::shell::Arguments;

const VALUED: &str = "-e --regexp -f --file -A -B -C -m --max-count --context --include --exclude --exclude-dir";
const RIPGREP_VALUED: &str = "-g --glob --iglob -t --type -T --type-not -r --replace -M --max-columns -d --max-depth \
                              -j --sort --color";
/// ripgrep's types whose files do not end in their name.
const TYPES: [(&str, &str); 5] = [("rust", "rs"), ("ruby", "rb"), ("python", "py"), ("markdown", "md"), ("yaml", "y")];

#[derive(Debug, Default)]
pub struct Search {
    /// A regular expression. Absent: any line may match.
    pub pattern: Option<String>,
    pub ignores_case: bool,
    /// It takes the lines that do not match.
    pub inverts: bool,
    /// It prints no lines, only names or counts.
    pub names_only: bool,
    /// Globs. A file must match one of these, if there are any.
    pub included: Vec<String>,
    pub excluded: Vec<String>,
    pub skips_hidden: bool,
    pub skips_gitignored: bool,
}

impl Search {
    /// `basic` says that `|` and its kin are special only after a backslash.
    pub fn of(arguments: &Arguments, basic: bool) -> Self {
        let mut patterns = arguments.values("-e --regexp");
        if patterns.is_empty() {
            patterns.extend(arguments.operands.first());
        }
        let spell = if arguments.has("-F --fixed-strings") {
            literal
        } else if basic && !arguments.has("-E -P --extended-regexp --perl-regexp") {
            extended
        } else {
            str::to_owned
        };
        let pattern = patterns.into_iter().map(spell).collect::<Vec<_>>().join("|");
        let pattern = if arguments.has("-w --word-regexp") { format!(r"\b(?:{pattern})\b") } else { pattern };
        let owned = |names: &str| arguments.values(names).into_iter().map(str::to_owned).collect();
        Self {
            pattern: Some(pattern).filter(|_| !arguments.has("-f --file --files")),
            inverts: arguments.has("-v --invert-match"),
            ignores_case: arguments.has("-i --ignore-case -S --smart-case"),
            names_only: arguments.has("-l -c -q --files-with-matches --count --quiet --files --name-only"),
            included: owned("--include"),
            excluded: owned("--exclude --exclude-dir"),
            ..Self::default()
        }
    }

    /// Adds a glob of ripgrep's, which excludes if it starts with `!`.
    pub fn add_glob(&mut self, glob: &str) {
        match glob.strip_prefix('!') {
            Some(glob) => self.excluded.push(glob.to_owned()),
            None => self.included.push(glob.to_owned()),
        }
    }

    /// Searches a file or a folder, and gives the names that match among those that matter.
    pub fn run(&self, process: &mut Process, word: &str) -> Vec<String> {
        let path = process.locate(word);
        if !path.is_dir() {
            process.read(word);
            return vec![word.to_owned()];
        }
        if !self.names_only {
            process.read(word);
        } else if !process.output_is_used {
            return Vec::new();
        }
        let (disk, folder) = (process.disk, resolved(&path));
        let included: Vec<&str> = self.included.iter().map(String::as_str).collect();
        let excluded: Vec<&str> = self.excluded.iter().map(String::as_str).collect();
        let prefix = if word == "." { String::new() } else { format!("{}/", word.trim_end_matches('/')) };
        let is_searched = |entry: &Entry| {
            let name = format!("{prefix}{}", entry.name);
            // To ripgrep, a file that a glob names is neither hidden nor ignored.
            if is_named(&excluded, &name) || (!entry.is_folder && !included.is_empty()) {
                return !is_named(&excluded, &name) && is_named(&included, &name);
            }
            let is_hidden = entry.name.rsplit('/').next().is_some_and(|name| name.starts_with('.'));
            !(self.skips_hidden && is_hidden
                || self.skips_gitignored && disk.is_gitignored(&folder.join(&entry.name), entry.is_folder))
        };
        let access = if self.names_only { Access::Either } else { Access::Read };
        let regex = LazyCell::new(|| self.regex());
        // What cannot be read or understood here may match.
        let matches = |file: &Path| match (&*regex, disk.bytes(file)) {
            (Some(regex), Some(bytes)) if !self.inverts => regex.is_match(&bytes),
            _ => file.is_file(),
        };
        let mut names = Vec::new();
        for entry in disk.restricted_below(&folder, access, &is_searched).iter().filter(|entry| !entry.is_folder) {
            if matches(&folder.join(&entry.name)) {
                names.push(format!("{prefix}{}", entry.name));
                process.effects.found.extend((!self.names_only).then(|| path.join(&entry.name)));
            }
        }
        names
    }

    fn regex(&self) -> Option<Regex> {
        let syntax = syntax::Config::new().unicode(false).utf8(false).multi_line(true);
        let mut builder = Regex::builder();
        builder.syntax(syntax.case_insensitive(self.ignores_case)).configure(Regex::config().utf8_empty(false));
        builder.build(self.pattern.as_ref()?).ok()
    }
}

/// Gives the names that it prints, or the lines of its input that it lets through.
pub fn follow(process: &mut Process, name: &str, words: &[String]) -> Option<String> {
    let is_grep = name.ends_with("grep");
    let arguments = Arguments::parse(words, &format!("{VALUED} {}", if is_grep { "" } else { RIPGREP_VALUED }));
    let mut search = Search::of(&arguments, name == "grep");
    arguments.values("-f --file").iter().for_each(|file| process.read(file));
    if !is_grep {
        let unrestricted = arguments.count("-u --unrestricted");
        search.skips_gitignored = unrestricted == 0 && !arguments.has("--no-ignore --no-ignore-vcs");
        search.skips_hidden = unrestricted < 2 && !arguments.has("--hidden") && !words.iter().any(|word| word == "-.");
        arguments.values("-g --glob --iglob").iter().for_each(|glob| search.add_glob(glob));
        for kind in arguments.values("-t --type") {
            let ending = TYPES.iter().find(|(name, _)| *name == kind).map_or(kind, |(_, ending)| ending);
            search.included.push(format!("*.{ending}*"));
        }
    }
    let recurses = !is_grep || arguments.has("-r -R --recursive");
    let mut paths = arguments.after_script("-e --regexp -f --file --files").to_vec();
    if paths.is_empty() && ((process.input.is_some() && !is_grep) || !recurses) {
        let input = process.input.filter(|_| process.output_is_used)?;
        let (regex, inverts) = (search.regex(), search.inverts);
        let kept = input.lines().filter(|line| regex.as_ref().is_none_or(|regex| regex.is_match(line) != inverts));
        return Some(kept.collect::<Vec<_>>().join("\n"));
    }
    paths.extend(paths.is_empty().then_some("."));
    paths.retain(|word| recurses || !process.locate(word).is_dir());
    let names: Vec<String> = paths.iter().flat_map(|word| search.run(process, word)).collect();
    search.names_only.then(|| names.join("\n"))
}

pub fn literal(text: &str) -> String {
    let is_special = |letter: char| r"\.+*?()|[]{}^$".contains(letter);
    text.chars().flat_map(|letter| is_special(letter).then_some('\\').into_iter().chain([letter])).collect()
}

/// A basic regular expression as an extended one.
fn extended(basic: &str) -> String {
    let (mut letters, mut pattern) = (basic.chars(), String::new());
    while let Some(letter) = letters.next() {
        match (letter == '\\').then(|| letters.next()).flatten() {
            Some(next) if "|+?(){}".contains(next) => pattern.push(next),
            Some(next) => pattern.extend([letter, next]),
            None if "|+?(){}".contains(letter) => pattern.extend(['\\', letter]),
            None => pattern.push(letter),
        }
    }
    pattern
}
