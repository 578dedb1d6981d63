//! Rules, skills, subagents and commands that a client skips or misreads.

use std::collections::BTreeMap;

use ignore::WalkBuilder;
use terret_clients::Measure;
use terret_dialects::frontmatter;
use terret_model::{Code, Diagnostic, Format, Kind, RelPath, SKILL_FILE, Trigger};

use super::{Examination, Fix};
use crate::reading::{When, glob_set};
use crate::survey::Seen;

impl Examination<'_> {
    pub(super) fn check_documents(&mut self) {
        let own: Vec<_> = self.survey.documents.iter().filter(|seen| !self.is_generated(&seen.path)).collect();
        for seen in own {
            self.check_skipped(seen);
            self.check_keys(seen);
            self.check_caps(seen);
        }
        self.check_skill_names();
        self.check_globs();
    }

    fn check_skipped(&mut self, seen: &Seen<'_>) {
        let file = self.files.real(&seen.path);
        let skipped = |message: String| Diagnostic::warning(Code::SkippedFile, message).file(&file);
        if seen.page.lax && seen.slot.strict_yaml {
            let line = seen.page.front.0.iter().find(|field| field.spelling.is_none()).map_or(1, |field| field.line);
            let fixable = self.files.text(&file).and_then(|text| quoted(&file, &text)).is_some();
            let found = skipped("the frontmatter is not valid YAML".into()).line(line).hint("put the value in quotes");
            self.add(found, Some(seen.target)).fix = fixable.then(|| Fix::QuoteValues(file.clone()));
        } else if let Some(key) = seen.lacks() {
            self.add(skipped(format!("it has no `{key}`")).hint("add the key"), Some(seen.target));
        } else if let Some(suffix) = seen.slot.doubtful_suffixes.iter().find(|it| seen.path.name().ends_with(*it)) {
            let message = format!("a {} that ends in {suffix} may be ignored", seen.item.kind.noun());
            let hint = format!("rename it to end in {}", seen.slot.suffixes.first().unwrap_or(suffix));
            self.add(skipped(message).hint(hint), Some(seen.target));
        }
    }

    fn check_keys(&mut self, seen: &Seen<'_>) {
        let bare = |key: &str| key.replace(['_', '-'], "").to_lowercase();
        for field in seen.page.front.0.iter().filter(|field| !seen.slot.knows(&field.key)) {
            let mut known = seen.slot.fields.values().chain(seen.slot.manual.keys());
            if let Some(meant) = known.find(|key| bare(key) == bare(&field.key) && seen.page.front.get(key).is_none()) {
                let found = Diagnostic::warning(Code::IgnoredKey, format!("`{}` should be `{meant}`", field.key));
                let found = found.at(self.files.real(&seen.path), field.line.max(1)).hint("correct the key's spelling");
                self.add(found, Some(seen.target));
            }
        }
    }

    fn check_caps(&mut self, seen: &Seen<'_>) {
        for cap in seen.slot.caps.iter().filter(|_| seen.behind.is_none()) {
            let (part, text) = match cap.of {
                Measure::Name => ("name", seen.text("name").unwrap_or(&seen.item.name)),
                Measure::Description => ("description", seen.text("description").unwrap_or_default()),
                Measure::Body => ("body", &*seen.page.body),
                _ => continue,
            };
            let (size, client) = (text.chars().count(), &seen.target.client.name);
            if size > cap.limit {
                let message = format!("the {part} has {size} characters; over {}, {client} {}", cap.limit, cap.beyond);
                let found = Diagnostic::warning(Code::OverCap, message).file(self.files.real(&seen.path));
                self.add(found.hint("shorten it"), Some(seen.target));
            }
        }
    }

    fn check_skill_names(&mut self) {
        for path in self.survey.skills.iter().filter(|path| path.name() == SKILL_FILE && !path.folder().is_root()) {
            let Some(page) = self.files.page(path, None).filter(|_| !self.is_generated(path)) else { continue };
            if let Some(name) = page.front.text("name").filter(|name| *name != path.folder().name()) {
                let line = page.front.field("name").map_or(1, |field| field.line);
                let found = Diagnostic::warning(Code::SkillName, format!("is named `{name}`")).at(path, line);
                self.add(found.hint("make the two the same: clients differ on which one counts"), None);
            }
        }
    }

    /// A note only: the files may be yet to come.
    fn check_globs(&mut self) {
        // The user's own rules are for every project.
        if self.patient.tree.is_home() {
            return;
        }
        let mut rules = BTreeMap::new();
        for reading in self.survey.readings.iter().filter(|reading| !self.is_generated(&reading.path)) {
            if let When::Globs(globs) = &reading.when {
                rules.insert(self.files.real(&reading.path), globs.clone());
            }
        }
        let documents = self.patient.source.iter().flat_map(|(items, _)| &items.documents);
        for rule in documents.filter(|document| document.kind() == Kind::Rule && document.location.is_some()) {
            if let Trigger::Globs(globs) = rule.trigger() {
                rules.insert(rule.meta.path.clone(), globs);
            }
        }
        let mut unmatched: Vec<_> = rules.iter().map(|(path, globs)| (path, globs, glob_set(globs))).collect();
        let (root, mut has_code) = (self.patient.tree.root(), false);
        let mut walk = WalkBuilder::new(root);
        walk.hidden(false).require_git(false).filter_entry(|entry| entry.file_name() != ".git");
        for entry in walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir())) {
            if unmatched.is_empty() {
                break;
            }
            let path = entry.path().strip_prefix(root).unwrap_or(entry.path());
            let name = path.to_string_lossy();
            has_code |= !name.starts_with('.') && !name.ends_with(".md") && name.contains(['/', '\\']);
            unmatched.retain(|(_, _, set)| !set.is_match(path));
        }
        // In a project that has no code yet, no glob can match.
        for (path, globs, _) in unmatched.into_iter().filter(|_| has_code) {
            let found = Diagnostic::note(Code::UnmatchedGlob, globs.join(", ")).file(path);
            self.add(found.hint("correct the globs, or remove the rule"), None);
        }
    }
}

/// The file with its one-line values that are not YAML put in quotes, if that makes its frontmatter valid.
pub(super) fn quoted(file: &RelPath, text: &str) -> Option<String> {
    let normal = terret_model::text::normalise(text);
    let (front, _) = frontmatter::parse(file, &normal).ok()?;
    let mut lines: Vec<String> = text.split_inclusive('\n').map(str::to_owned).collect();
    for field in front.0.iter().filter(|field| field.spelling.is_none()) {
        let line = lines.get_mut(field.line.checked_sub(1)?)?;
        let ending = &line[line.trim_end_matches(['\r', '\n']).len()..];
        *line = format!("{}: {}{ending}", line.split_once(':')?.0, field.value);
    }
    let fixed = lines.concat();
    let normal = terret_model::text::normalise(&fixed);
    let (after, body) = frontmatter::parse(file, &normal).ok()?;
    let block = normal[..normal.len() - body.len()].trim().trim_matches('-');
    let same = after.0.iter().map(|field| &field.value).eq(front.0.iter().map(|field| &field.value));
    (same && terret_edit::parse(file, Format::Yaml, block).is_ok()).then(|| fixed.clone())
}
