//! `index.md` and `log.md`, edited line by line so that what people wrote there stays.

use terret_model::text::normalise;

use crate::links;
use crate::markdown::{self, escape};
use crate::page::{Page, instant};

/// The heading under which an index lists its folders.
pub const FOLDERS: &str = "# Subdirectories";

/// A text as lines that keep their endings.
pub struct Lines {
    /// The frontmatter.
    head: String,
    lines: Vec<String>,
    newline: &'static str,
}

/// An index's line for a concept or a folder.
pub fn entry(title: &str, target: &str, description: &str) -> String {
    let link = format!("* [{}]({})", escape(title), links::encode(target));
    if description.is_empty() { link } else { format!("{link} - {}", escape(description)) }
}

/// Whether the entry `line` says nothing but what `page` says of itself, so that nothing is lost with it.
pub fn is_generated(line: &str, page: &Page) -> bool {
    let item = line.get(1..).unwrap_or_default().trim();
    let Some((label, rest)) = item.strip_prefix('[').and_then(|rest| rest.split_once("](")) else {
        return item.starts_with("[[") && item.find("]]") == Some(item.len() - 2) && !item.contains('|');
    };
    let says = |written: &str, text: &str| written == text || written == escape(text);
    let after = rest.split_once(')').map_or("", |(_, after)| after);
    let repeats = after.is_empty() || after.strip_prefix(" - ").is_some_and(|text| says(text, &page.description()));
    repeats && (says(label, &page.name()) || says(label, &page.title()))
}

/// Whether a log's heading names a day.
pub fn is_day(heading: &str) -> bool {
    heading.len() == "2026-01-01".len() && instant(&heading.into()).is_some()
}

/// What a line such as `* [Title](target) - description` links to.
pub fn target(line: &str) -> Option<String> {
    let item = line.strip_prefix(['*', '-', '+']).filter(|item| item.trim_start().starts_with('['))?;
    let path = links::local_path(&links::destinations(item.trim()).first()?.target)?;
    Some(path.trim_start_matches("./").trim_end_matches("/index.md").trim_end_matches('/').to_owned())
}

fn is_heading(line: &str) -> bool {
    line.starts_with('#') && line.trim_start_matches('#').starts_with(' ')
}

impl Lines {
    pub fn new(text: &str) -> Self {
        let body = Page::body_of(text).trim_start_matches('\u{feff}');
        let lines = body.split_inclusive(markdown::line_end(text)).map(str::to_owned).collect();
        Self { head: text[..text.len() - body.len()].to_owned(), lines, newline: markdown::newline(text) }
    }

    pub fn text(&self) -> String {
        let unended = !self.lines.is_empty() && self.head.ends_with('-');
        format!("{}{}{}", self.head, if unended { self.newline } else { "" }, self.lines.concat())
    }

    fn insert(&mut self, at: usize, new: &[&str]) {
        if let Some(last) = self.lines[..at].last_mut().filter(|last| !last.ends_with(['\r', '\n'])) {
            last.push_str(self.newline);
        }
        self.lines.splice(at..at, new.iter().map(|line| format!("{line}{}", self.newline)));
    }

    fn heading(&self, heading: &str) -> Option<usize> {
        self.lines.iter().position(|line| line.trim_end() == heading)
    }

    /// Starts a section at line `at`, set off by empty lines.
    fn add_section(&mut self, at: usize, heading: &str, line: &str) {
        let gap_above = self.lines[..at].last().map_or(self.head.contains("---"), |above| !above.trim().is_empty());
        let above = gap_above.then_some("");
        let section = above.into_iter().chain([heading, "", line]).chain((at < self.lines.len()).then_some(""));
        self.insert(at, &section.collect::<Vec<_>>());
    }

    /// The entry that links to one of the `spellings` of a file or folder.
    pub fn find(&self, spellings: &[&str]) -> Option<usize> {
        let may_hold = |line: &str, wanted: &str| line.contains(wanted) || line.contains('%');
        self.lines.iter().position(|line| {
            spellings.iter().any(|wanted| may_hold(line, wanted) && target(line).is_some_and(|found| found == *wanted))
        })
    }

    pub fn line(&self, at: usize) -> &str {
        self.lines[at].trim_end()
    }

    /// Whether an entry goes on in the next line, or has entries of its own below it.
    pub fn is_continued(&self, at: usize) -> bool {
        self.lines.get(at + 1).is_some_and(|next| !next.trim().is_empty() && !next.starts_with(['*', '-', '+', '#']))
    }

    pub fn replace(&mut self, at: usize, entry: &str) {
        let old = &self.lines[at];
        self.lines[at] = format!("{}{}{}", &old[..1], &entry[1..], &old[old.trim_end().len()..]);
    }

    pub fn heading_above(&self, at: usize) -> Option<&str> {
        self.lines[..at].iter().rev().find(|line| is_heading(line)).map(|line| line.trim_end())
    }

    /// Adds an entry at the end of a section, which is made if it is missing.
    pub fn add(&mut self, heading: &str, entry: &str) {
        let Some(start) = self.heading(heading) else { return self.add_section(self.lines.len(), heading, entry) };
        let section = self.lines.iter().enumerate().skip(start + 1).take_while(|(_, line)| !is_heading(line));
        match section.filter(|(_, line)| !line.trim().is_empty()).last() {
            Some((last, _)) => self.insert(last + 1, &[entry]),
            None => self.insert(start + 1, &["", entry]),
        }
    }

    /// Removes an entry. Its heading goes too if that is `own_heading`, and nothing else is under it.
    pub fn remove(&mut self, at: usize, own_heading: &str) {
        self.lines.remove(at);
        let is_filled = |line: &String| !line.trim().is_empty();
        let above = self.lines[..at].iter().rposition(is_filled).filter(|above| self.line(*above) == own_heading);
        let below = self.lines[at..].iter().position(is_filled).map(|below| at + below);
        match (above, below) {
            (Some(above), None) => {
                self.lines.truncate(self.lines[..above].iter().rposition(is_filled).map_or(0, |n| n + 1))
            }
            (Some(above), Some(below)) if self.lines[below].starts_with("# ") => drop(self.lines.drain(above..below)),
            _ => {}
        }
    }

    /// Adds a log entry at the top of its day, `## YYYY-MM-DD`.
    pub fn log(&mut self, day: &str, entry: &str) {
        if let Some(start) = self.heading(day) {
            let gap = self.lines.get(start + 1).is_some_and(|line| line.trim().is_empty());
            return self.insert(start + 1 + usize::from(gap), &[entry]);
        }
        let older = self.lines.iter().position(|line| line.starts_with("## ") && line.trim_end() < day);
        self.add_section(older.unwrap_or(self.lines.len()), day, entry);
    }
}

/// Repeats in `current` the change from `old` to `new`, if that only added, changed or removed entries.
/// Two clones append to the same place of these files all the time, which is no conflict.
pub fn replay(old: &str, new: &str, current: &str, is_log: bool) -> Option<String> {
    let (old, new) = (Lines::new(&normalise(old)), Lines::new(&normalise(new)));
    let (removed, added) = (only_in(&old, &new), only_in(&new, &old));
    let is_entry = |line: &str| if is_log { line.starts_with(['*', '-']) } else { target(line).is_some() };
    let mut changed = removed.iter().chain(&added);
    let is_plain = changed.all(|(_, line)| is_entry(line)) && (removed.is_empty() || !is_log);
    let mut merged = Lines::new(current);
    if !is_plain || (old.head != new.head && normalise(&merged.head) != new.head) {
        return None;
    }
    if is_log {
        added.iter().rev().for_each(|(day, line)| merged.log(day, line));
        return Some(merged.text());
    }
    // An entry that the other clone has reworded stays, whatever happened to it here.
    let place_of = |lines: &Lines, entry: &str| (0..lines.lines.len()).find(|at| lines.line(*at) == entry);
    for (heading, gone) in &removed {
        let Some(at) = place_of(&merged, gone) else { continue };
        match added.iter().find(|(under, line)| under == heading && target(line) == target(gone)) {
            Some((_, line)) => merged.replace(at, line),
            None => merged.remove(at, if new.heading(heading).is_none() { heading } else { "" }),
        }
    }
    for (heading, line) in added {
        let is_there = merged.lines.iter().any(|other| other.trim_end().get(1..) == line.get(1..));
        if !is_there {
            merged.add(heading, line);
        }
    }
    Some(merged.text())
}

/// The lines of `a`, but for headings and empty ones, that `b` lacks under the same heading.
fn only_in<'a>(a: &'a Lines, b: &'a Lines) -> Vec<(&'a str, &'a str)> {
    let content = |all: &'a Lines| {
        let under = all.lines.iter().scan("# Concepts", |heading, line| {
            *heading = if is_heading(line) { line.trim_end() } else { *heading };
            Some((*heading, line.trim_end()))
        });
        under.filter(|(_, line)| !line.is_empty() && !is_heading(line))
    };
    let mut others = std::collections::HashMap::<_, isize>::new();
    content(b).for_each(|line| *others.entry(line).or_default() += 1);
    content(a).filter(|line| *others.entry(*line).and_modify(|left| *left -= 1).or_insert(-1) < 0).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adding_and_removing_entries_restores_the_text() {
        let text = "---\r\ntitle: T\r\n---\r\nProse.\r\n\r\n# Note\r\n\r\n- [A](./a.md) - mine\r\n";
        let mut lines = Lines::new(text);
        lines.add("# Note", &entry("B [x]", "b c.md", "d"));
        lines.add(FOLDERS, &entry("f", "f/index.md", ""));
        let added = "* [B \\[x\\]](b%20c.md) - d\r\n\r\n# Subdirectories\r\n\r\n* [f](f/index.md)\r\n";
        assert_eq!(lines.text(), format!("{text}{added}"));
        assert!(lines.find(&["a.md"]).is_some());
        for target in ["b c.md", "f"] {
            lines.remove(lines.find(&[target]).unwrap(), FOLDERS);
        }
        assert_eq!(lines.text(), text);
    }

    #[test]
    fn two_logs_merge_by_day() {
        let old = "# Log\n\n## 2026-01-01\n\n* a\n";
        let (new, current) = (
            old.replace("Log\n", "Log\n\n## 2026-01-02\n\n* b\n"),
            old.replace("Log\n", "Log\n\n## 2026-01-03\n\n* c\n"),
        );
        let merged = "# Log\n\n## 2026-01-03\n\n* c\n\n## 2026-01-02\n\n* b\n\n## 2026-01-01\n\n* a\n";
        assert_eq!(replay(old, &new, &current, true).unwrap(), merged);
        assert_eq!(replay(old, &format!("{old}Prose\n"), &current, true), None);
    }
}
