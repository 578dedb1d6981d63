//! The files that instructions and rules import with `@path`, and the surfaces that would not get them.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::sync::Arc;

use terret_clients::{InstructionSlot, Surface};
use terret_dialects::links::{Base, Form, bare, references};
use terret_dialects::{frontmatter, prose};
use terret_model::{Delivery, Document, Kind, Meta, Problem, ProblemKind, RelPath, Trigger};

use crate::pass::Pass;

/// How many imports deep Claude Code goes.
const DEPTH: usize = 4;

/// What a surface makes of the imports in the file that it gets a text through.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Expansion {
    None,
    /// Only those that are a whole word.
    Words,
    /// Also those before punctuation.
    Sentences,
    All,
}

impl Expansion {
    pub fn of(surface: &Surface, slot: &InstructionSlot) -> Self {
        match (slot.imports, slot.trims_imports) {
            (false, _) => Self::None,
            _ if surface.client.is_portable() => Self::All,
            (true, true) => Self::Sentences,
            (true, false) => Self::Words,
        }
    }

    /// What it takes to expand the import at this place of the text.
    fn needed(text: &str, span: std::ops::Range<usize>) -> Self {
        let after = text[span.end..].split(char::is_whitespace).next().unwrap_or_default();
        let starts_a_word = text[..span.start].chars().next_back().is_none_or(char::is_whitespace);
        match after {
            _ if !starts_a_word || text[span].contains(' ') => Self::All,
            "" => Self::Words,
            _ if after.chars().all(|letter| ".,:;!?)]".contains(letter)) => Self::Sentences,
            _ => Self::All,
        }
    }
}

/// A text that may import files.
pub(crate) struct Importer {
    pub meta: Meta,
    pub text: Arc<str>,
    pub base: Base,
    /// Empty if it is always on.
    pub globs: Vec<String>,
    /// For each surface that gets the text: through which file, and what becomes of imports there.
    pub readers: Vec<Option<(RelPath, Expansion)>>,
}

/// How one surface stands to an imported file, best last.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    /// It gets no text that imports the file.
    Apart,
    Lacks,
    /// It gets the file through this one.
    Has(RelPath),
}

pub(crate) struct Imported {
    pub path: RelPath,
    /// Without frontmatter.
    pub text: Arc<str>,
    /// That of the first text that imports it; one of the team's, if there is one.
    pub importer: Meta,
    /// Empty if it is always on.
    pub globs: Vec<String>,
    pub standings: Vec<Standing>,
}

impl Pass<'_> {
    /// The rule as an importer. The model reads a rule on demand by itself, and so the files that it names.
    pub fn importer(&self, rule: &Document, deliveries: &[Delivery]) -> Option<Importer> {
        let globs = match rule.trigger() {
            _ if !rule.body.contains('@') => return None,
            Trigger::OnDemand => return None,
            Trigger::Always => Vec::new(),
            Trigger::Globs(globs) => globs,
        };
        let reader = |target: &Surface| {
            let delivery = deliveries.iter().find(|it| it.surface == target.id)?;
            // A home's own client behaves as before.
            let is_its_home = rule.meta.layer.home() == Some(target.client.id.as_str());
            best_way(target, delivery).filter(|(_, it)| !is_its_home || *it != Expansion::None)
        };
        let (meta, readers) = (rule.meta.clone(), self.targets.iter().map(reader).collect());
        Some(Importer { meta, text: rule.body.clone(), base: self.base_of(rule), globs, readers })
    }

    /// Each file that some surface lacks. One that is imported both always and for some files is there twice.
    pub fn imported(&self, importers: &[Importer]) -> Vec<Imported> {
        let mut all = BTreeMap::<(RelPath, bool), Imported>::new();
        for importer in importers {
            for (path, text, needed) in self.follow(importer) {
                // So `eject` leaves the copy that was in a block.
                let is_quoted = prose::without(&bare(&importer.text), &bare(&text)).is_some();
                let imported = all.entry((path.clone(), !importer.globs.is_empty())).or_insert_with(|| {
                    let standings = vec![Standing::Apart; self.targets.len()];
                    Imported { path, text, importer: importer.meta.clone(), globs: Vec::new(), standings }
                });
                if imported.importer.is_personal() {
                    imported.importer = importer.meta.clone();
                }
                let globs: Vec<_> = importer.globs.iter().filter(|it| !imported.globs.contains(it)).cloned().collect();
                imported.globs.extend(globs);
                let as_rule = self.held_back_rule(&imported.path).unwrap_or_default();
                for (at, (standing, reader)) in imported.standings.iter_mut().zip(&importer.readers).enumerate() {
                    let Some((through, expansion)) = reader.as_ref().filter(|_| as_rule.get(at) != Some(&true)) else {
                        continue;
                    };
                    let now = if *expansion >= needed || is_quoted {
                        Standing::Has(through.clone())
                    } else {
                        Standing::Lacks
                    };
                    *standing = now.max(standing.clone());
                }
            }
        }
        let mut found: Vec<Imported> = Vec::new();
        for mut imported in all.into_values() {
            let always = found.last().filter(|always| always.path == imported.path);
            for (standing, always) in imported.standings.iter_mut().zip(always.iter().flat_map(|it| &it.standings)) {
                if *always != Standing::Apart {
                    *standing = Standing::Apart;
                }
            }
            found.push(imported);
        }
        found.retain(|imported| imported.standings.contains(&Standing::Lacks));
        found
    }

    /// Which surfaces get the always-on rule whose home is `path`, if not all do. The others need its import.
    fn held_back_rule(&self, path: &RelPath) -> Option<Vec<bool>> {
        let rule = self.always_on_rule(path).filter(|rule| rule.is_home())?;
        Some(self.wanted(rule)).filter(|wanted| wanted.contains(&false))
    }

    /// Reports the always-on rules that a surface gets in a copy, and again through an import in its instructions.
    pub fn report_imported_rules(&mut self, importers: &[Importer]) {
        for Importer { meta, text, base, readers, .. } in importers {
            for reference in references(text).into_iter().filter(|it| it.form == Form::Import) {
                let Some(rule) = reference.target(base).and_then(|path| self.always_on_rule(&path)).cloned() else {
                    continue;
                };
                let needed = Expansion::needed(text, reference.span);
                let message = format!("{} imports it as well", self.input.tree.shown(&meta.path));
                for (target, _) in
                    self.targets.iter().zip(readers).filter(|(_, it)| matches!(it, Some((_, has)) if *has >= needed))
                {
                    let is_copy = |it: &&mut Delivery| {
                        it.surface == target.id
                            && it.item() == rule.id
                            && it.arrives()
                            && !it.paths.contains(&rule.path)
                    };
                    if let Some(delivery) = self.plan.deliveries.iter_mut().find(is_copy) {
                        let problem = Problem::new(ProblemKind::Duplicate, message.clone());
                        delivery.report(problem.hint("delete the `@` import: the rule is always loaded"));
                    }
                }
            }
        }
    }

    /// Each file with its text, and what it takes to be led there. What git ignores is never passed on.
    fn follow(&self, importer: &Importer) -> Vec<(RelPath, Arc<str>, Expansion)> {
        let (mut found, mut seen) = (Vec::new(), HashSet::from([(importer.meta.path.clone(), Expansion::Words)]));
        let mut todo = VecDeque::from([(importer.text.clone(), importer.base.clone(), Expansion::Words, DEPTH)]);
        while let Some((text, base, so_far, depth)) = todo.pop_front() {
            for reference in references(&text).into_iter().filter(|it| it.form == Form::Import) {
                let Some(path) = reference.target(&base).filter(|path| *path != importer.meta.path) else { continue };
                let needed = Expansion::needed(&text, reference.span).max(so_far);
                let is_there = self.is_always_loaded(&path) && self.held_back_rule(&path).is_none();
                if !seen.insert((path.clone(), needed)) || is_there || !self.is_teams_file(&path) {
                    continue;
                }
                let Some(own) = self.imported_text(&path) else { continue };
                if depth > 1 && path.name().ends_with(".md") {
                    todo.push_back((own.clone(), Base::of(&path), needed, depth - 1));
                }
                found.push((path, own, needed));
            }
        }
        found
    }

    fn imported_text(&self, path: &RelPath) -> Option<Arc<str>> {
        self.user_files.tree.read_text(path).ok()??;
        let text = self.user_files.users_text(path).ok()?;
        let page = frontmatter::parse(path, &text).ok().filter(|_| path.name().ends_with(".md"));
        Some(page.map_or(&*text, |(_, body)| body)).filter(|body| !body.trim().is_empty()).map(Arc::from)
    }
}

/// Among the files through which the surface gets a rule, the one whose imports it does the most with.
pub(crate) fn best_way(target: &Surface, delivery: &Delivery) -> Option<(RelPath, Expansion)> {
    let ways = delivery.paths.iter().map(|path| (path.clone(), expansion_in(target, path)));
    ways.max_by_key(|(_, expansion)| *expansion).filter(|_| delivery.arrives())
}

/// For a file in one of the surface's folders of rules, or an instruction file.
fn expansion_in(target: &Surface, path: &RelPath) -> Expansion {
    if target.slots(Kind::Rule).any(|slot| path.is_within(&slot.path) && (slot.imports || slot.imports_from_root)) {
        return Expansion::All;
    }
    let slots = target.instruction_slots().filter(|slot| slot.path == *path);
    slots.map(|slot| Expansion::of(target, slot)).max().unwrap_or(Expansion::None)
}
