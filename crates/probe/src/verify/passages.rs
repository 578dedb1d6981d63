//! Recognises instructions and rules by their own lines, wherever those were copied, and marks a few of the lines.
//!
//! A line gets the same marker in each file that holds its item. So files that were equal stay equal, and a client
//! drops the same copies as it would in the project.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use terret_model::{INSTRUCTIONS_FILE, ItemId, Kind, RelPath};

use super::item::Items;
use crate::marker::Marker;

/// A file holds an item if it has this share of the item's text, in percent.
const HOLDS: usize = 80;
/// This many bytes that no other item has are an item, however small a share of their file.
const OWN_TEXT: usize = 400;
/// A shorter line may recur by chance.
const TELLING_LINE: usize = 24;

/// Text that a client may send.
pub struct Carrier {
    pub path: RelPath,
    /// What it is called if it holds text of its own.
    pub id: Option<ItemId>,
    /// The folder that it is for.
    pub folder: RelPath,
    pub globs: Vec<String>,
    pub body: String,
}

impl Carrier {
    /// The globs of the files that it is for; none if it is always on.
    fn scope(&self) -> Vec<String> {
        let within = (!self.folder.is_root() && self.globs.is_empty())
            .then(|| format!("{}/*", globset::escape(self.folder.as_str())));
        self.globs.iter().cloned().chain(within).collect()
    }
}

/// The marker of each marked line of one file.
pub type Marks = HashMap<String, Marker>;

struct Passage<'a> {
    id: ItemId,
    folder: RelPath,
    lines: Vec<&'a str>,
    size: usize,
    /// The file that it was first found in.
    origin: Option<&'a RelPath>,
}

#[derive(Default)]
struct Passages<'a> {
    all: Vec<Passage<'a>>,
    by_line: HashMap<&'a str, Vec<usize>>,
}

impl<'a> Passages<'a> {
    fn add(&mut self, id: ItemId, folder: RelPath, lines: Vec<&'a str>, origin: Option<&'a RelPath>) {
        lines.iter().for_each(|line| self.by_line.entry(line).or_default().push(self.all.len()));
        self.all.push(Passage { id, folder, size: size(&lines), lines, origin });
    }

    /// The passages that a text for `folder` holds.
    fn held_by(&self, lines: &[&str], folder: &RelPath, path: Option<&RelPath>) -> Vec<usize> {
        let mut shared = BTreeMap::<usize, usize>::new();
        for line in lines {
            self.by_line.get(line).into_iter().flatten().for_each(|at| *shared.entry(*at).or_default() += line.len());
        }
        shared.retain(|at, bytes| {
            let passage = &self.all[*at];
            // Two packages may say the same, and rules in one folder may follow one template.
            let elsewhere = !folder.is_root() && !passage.folder.is_root() && *folder != passage.folder;
            let sibling = passage.id.kind == Kind::Rule
                && passage.origin.zip(path).is_some_and(|(a, b)| a.folder() == b.folder());
            !elsewhere && *bytes * 100 >= passage.size * if sibling { 100 } else { HOLDS }
        });
        shared.into_keys().collect()
    }

    fn without(&self, mut lines: Vec<&'a str>, held: &[usize]) -> Vec<&'a str> {
        lines.retain(|line| !self.by_line.get(line).is_some_and(|owners| owners.iter().any(|at| held.contains(at))));
        lines
    }
}

fn size(lines: &[&str]) -> usize {
    lines.iter().map(|line| line.len()).sum()
}

/// A line as it is compared: a heading may change its level when it is moved.
fn key(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim().trim_start_matches('#').trim_start()
}

/// The different lines that every client which reads the text gets as they are.
fn lines_of(body: &str) -> Vec<&str> {
    let (mut in_comment, mut in_section, mut seen) = (false, false, BTreeSet::new());
    let mut plain = |line: &str| {
        let hidden = in_comment || in_section || line.contains("<!--");
        in_comment =
            line.rsplit_once("<!--").map_or(in_comment && !line.contains("-->"), |(_, rest)| !rest.contains("-->"));
        in_section = (in_section || line.contains("<!-- terret:only")) && !line.contains("<!-- terret:end");
        let import = line.starts_with('@') && !line.contains(' ');
        let fence = line.starts_with("```") || line.starts_with("~~~");
        !(hidden || import || fence || line.contains("{{terret.")) && line.contains(char::is_alphanumeric)
    };
    body.lines().map(key).filter(|line| plain(line) && seen.insert(*line)).collect()
}

/// Makes an item of each of the `sources`, which are the plan's rules and then its instruction files, and of all
/// other text in `carriers`.
pub fn recognise(items: &mut Items, sources: &[Carrier], carriers: &[Carrier]) -> BTreeMap<RelPath, Marks> {
    let mut passages = Passages::default();
    for source in sources {
        let Some(id) = &source.id else { continue };
        let lines = lines_of(&source.body);
        let mut rules = passages.held_by(&lines, &source.folder, None);
        rules.retain(|at| id.kind == Kind::Instructions && passages.all[*at].id.kind == Kind::Rule);
        items.get(id).globs = source.scope();
        passages.add(id.clone(), source.folder.clone(), passages.without(lines, &rules), None);
    }
    let mut files: Vec<(&Carrier, Vec<&str>)> =
        carriers.iter().map(|carrier| (carrier, lines_of(&carrier.body))).collect();
    // The parts come before the files that gather them, and the common name before a client's own.
    files.sort_by_key(|(carrier, lines)| (size(lines), carrier.path.name() != INSTRUCTIONS_FILE));
    for (carrier, lines) in &files {
        let Some(id) = &carrier.id else { continue };
        let own = passages.without(lines.clone(), &passages.held_by(lines, &carrier.folder, Some(&carrier.path)));
        if size(&own) >= OWN_TEXT || size(&own) * 100 > size(lines) * (100 - HOLDS) {
            let taken = passages.all.iter().any(|passage| passage.id == *id);
            let id = if taken { ItemId::new(id.kind, carrier.path.as_str()) } else { id.clone() };
            items.get(&id).globs = carrier.scope();
            passages.add(id, carrier.folder.clone(), own, Some(&carrier.path));
        }
    }
    anchor(items, &passages, &files)
}

fn anchor(items: &mut Items, passages: &Passages, files: &[(&Carrier, Vec<&str>)]) -> BTreeMap<RelPath, Marks> {
    let held: Vec<Vec<usize>> =
        files.iter().map(|(file, lines)| passages.held_by(lines, &file.folder, Some(&file.path))).collect();
    let sets: Vec<BTreeSet<&str>> = files.iter().map(|(_, lines)| lines.iter().copied().collect()).collect();
    let mut marks = BTreeMap::<RelPath, Marks>::new();
    for (at, passage) in passages.all.iter().enumerate() {
        let holders: Vec<usize> = (0..files.len()).filter(|file| held[*file].contains(&at)).collect();
        let is_shared = |line: &str| {
            let mut others = passages.by_line.get(line).into_iter().flatten().filter(|other| **other != at);
            others.any(|other| holders.iter().any(|file| held[*file].contains(other)))
        };
        let rank = |line: &&str| {
            (holders.iter().filter(|file| sets[**file].contains(line)).count(), line.len() >= TELLING_LINE)
        };
        let mut lines: Vec<&str> = passage.lines.iter().copied().filter(|line| !is_shared(line)).collect();
        let best = lines.iter().map(rank).max();
        lines.retain(|line| Some(rank(line)) == best);
        let spread = BTreeSet::from([0, lines.len() / 2, lines.len().saturating_sub(1)]);
        for line in spread.into_iter().filter_map(|place| lines.get(place)) {
            let marker = items.markers.marker();
            let item = items.get(&passage.id);
            item.anchors.push(marker);
            for (file, _) in holders.iter().filter(|file| sets[**file].contains(line)).map(|file| &files[*file]) {
                marks.entry(file.path.clone()).or_default().insert((*line).to_owned(), marker);
                item.files.insert(file.path.clone());
            }
        }
        if lines.is_empty() {
            items.get(&passage.id).unchecked = Some("it has no line of its own to be recognised by".into());
        }
    }
    marks
}

/// The text with its markers. Where it can, a marker replaces the end of its line, so that sizes stay as they are.
pub fn mark(text: &str, marks: &Marks) -> String {
    let mut marked = String::with_capacity(text.len());
    let mut in_front = false;
    for (number, line) in text.split_inclusive('\n').enumerate() {
        in_front = if key(line) == "---" { number == 0 } else { in_front };
        let Some(marker) = marks.get(key(line)).filter(|_| !in_front) else {
            marked.push_str(line);
            continue;
        };
        let (content, ending) = line.split_at(line.trim_end().len());
        let is_plain = |tail: &str| tail.bytes().all(|byte| byte.is_ascii_alphanumeric() || b" .,".contains(&byte));
        let cut = content.split_at_checked(content.len().saturating_sub(Marker::LENGTH + 1));
        let cut = cut.filter(|(_, tail)| key(line).len() >= TELLING_LINE && !content.contains('@') && is_plain(tail));
        marked.push_str(&format!("{} {marker}{ending}", cut.map_or(content, |(head, _)| head)));
    }
    marked
}

#[cfg(test)]
mod tests {
    use super::*;

    const TABS: &str = "Indent every source file with tabs.\n";
    const TESTS: &str = "Run the tests before each commit, always.\n";

    fn carrier(path: &str, folder: &str, body: &str) -> Carrier {
        let id = Some(ItemId::new(Kind::Instructions, path));
        Carrier { path: RelPath::of(path), id, folder: RelPath::of(folder), globs: Vec::new(), body: body.into() }
    }

    fn holders(carriers: &[Carrier]) -> Vec<String> {
        let mut items = Items::default();
        recognise(&mut items, &[], carriers);
        let files =
            |item: &super::super::item::Item| item.files.iter().map(RelPath::as_str).collect::<Vec<_>>().join(" ");
        items.list.iter().map(|item| format!("{}: {}", item.id.name, files(item))).collect()
    }

    #[test]
    fn a_copy_inside_a_larger_file_is_the_same_item() {
        let carriers = [
            carrier("AGENTS.md", "", &format!("{TESTS}\n## {TABS}")),
            carrier("tabs.md", "", TABS),
            carrier("B.md", "", "@AGENTS.md\n"),
        ];
        assert_eq!(holders(&carriers), ["tabs.md: AGENTS.md tabs.md", "AGENTS.md: AGENTS.md"]);
    }

    #[test]
    fn two_packages_may_say_the_same() {
        let carriers = [carrier("a/AGENTS.md", "a", TABS), carrier("b/AGENTS.md", "b", TABS)];
        assert_eq!(holders(&carriers), ["a/AGENTS.md: a/AGENTS.md", "b/AGENTS.md: b/AGENTS.md"]);
    }

    #[test]
    fn text_that_a_client_may_drop_is_never_marked() {
        let body = "<!-- a\nb -->\nkept\n<!-- terret:only x -->\nsome\n<!-- terret:end -->\n```sh\n{{terret.client}}\n@a.md\nkept\n";
        assert_eq!(lines_of(body), ["kept"]);
    }

    #[test]
    fn a_marker_keeps_the_size_the_endings_and_the_frontmatter() {
        let marker = crate::marker::Markers::default().marker();
        let marks = Marks::from([(TABS.trim().to_owned(), marker), ("größe".to_owned(), marker)]);
        let text = format!("---\r\ngröße\r\n---\r\n{}\r\n", TABS.trim());
        assert_eq!(mark(&text, &marks), format!("---\r\ngröße\r\n---\r\nIndent every source file w {marker}\r\n"));
        assert_eq!(mark("größe", &marks), format!("größe {marker}"));
    }
}
