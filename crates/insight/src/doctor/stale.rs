//! Instructions that are no longer true: they name a path that is gone, or a target that nothing defines.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use terret_clients::Surface;
use terret_load::Reader;
use terret_model::{Code, Format, Kind, RelPath, text};
use terret_tree::git::{self, Deletions, Rename};

use super::examination::Examination;
use super::finding::{Check, Finding};
use super::fix::Fix;
use super::mentions;
use super::targets::Targets;

const CORRECT: &str = "correct or remove what the line says";

/// How often a path may have been renamed in a row.
const RENAMES: usize = 8;

/// What an example or a template says, whatever the project has.
const STOCK_TARGETS: [&str; 7] = ["build", "dev", "format", "lint", "start", "test", "typecheck"];

/// The agent files in such a folder are about another project, or another time.
const TEMPLATE_FOLDERS: [&str; 7] =
    ["archive", "template", "templates", "scaffold", "scaffolds", "fixtures", "testdata"];

/// It lists the skills that `npx skills` took from elsewhere.
const INSTALLED_SKILLS: &str = "skills-lock.json";

/// A line with such a word knows that the path is gone.
const GONE: &str = "stale obsolete removed deleted supersedes superseded replaces replaced former formerly deprecated";

/// A line with such a word allows that the path is not there.
const OPTIONAL: &str = "exist exists present missing optional";

/// What follows such a word is any name.
const EXAMPLE: &str = "example examples e.g";

/// What follows such a word is to be written, and need not be there yet.
const WRITE: &str = "add append appends create created creates generate generated generates log logged output persist \
                     place put record recorded save saved saves store stored update write writes written";

/// What follows such a word may be yet to be defined.
const WISH: &str = "add create define should planned future";

const SCRIPT_ENDINGS: [&str; 6] = [".sh", ".ps1", ".py", ".js", ".mjs", ".ts"];

/// A file that people edit and a model reads.
#[derive(Default)]
struct Written<'a> {
    readers: Vec<&'a Surface>,
    /// It is instructions or a rule. Skills and their kin are often written for any project.
    is_about_project: bool,
}

impl<'a> Examination<'a> {
    pub(super) fn check_stale(&self) {
        let (tree, files) = (self.input.tree, self.written_files());
        if tree.is_home() || files.is_empty() {
            return;
        }
        // A repository with no commit has no deletions.
        let deletions = git::worktree(tree.root()).and_then(|_| tree.objects().and_then(Deletions::read).ok());
        let (targets, mut scripted) = (Targets::of(tree), HashMap::new());
        for (file, written) in &files {
            let text = self.reader.text(file).unwrap_or_default();
            let stale_paths =
                |deletions| self.stale_paths(deletions, file, &text, written.is_about_project, &mut scripted);
            let mut found = deletions.as_ref().map(stale_paths).unwrap_or_default();
            if written.is_about_project {
                found.extend(stale_targets(&targets, deletions.as_ref(), file, &text));
            }
            for finding in found {
                self.add(written.readers.iter().fold(finding, |finding, surface| finding.hurts(*surface)));
            }
        }
    }

    fn written_files(&self) -> BTreeMap<RelPath, Written<'a>> {
        let mut homes = HashMap::new();
        for document in self.source_documents() {
            homes.entry(document.meta.id.name.as_str()).or_insert(document);
        }
        let mut files = BTreeMap::<_, Written<'a>>::new();
        for loaded in self.loaded {
            for text in &loaded.texts {
                let (kind, file) = match homes.get(text.item.name.as_str()) {
                    _ if text.item.kind == Kind::Instructions => (text.item.kind, Some(RelPath::of(&text.item.name))),
                    Some(home) if self.is_generated(&text.path) => (home.meta.id.kind, home.location.clone()),
                    _ => (text.item.kind, Some(text.path.clone())),
                };
                if let Some(file) = file.filter(|file| !self.is_generated(file)) {
                    let written = files.entry(self.reader.real(&file)).or_default();
                    written.readers.push(&loaded.surface);
                    written.is_about_project |= matches!(kind, Kind::Instructions | Kind::Rule);
                }
            }
        }
        // A skill may be called `scaffold`, so the folders in a client's own do not count.
        let is_template = |file: &RelPath| {
            let mut folders = file.as_str().split('/').take_while(|name| !name.starts_with('.'));
            folders.any(|name| TEMPLATE_FOLDERS.contains(&name))
        };
        let lock = Reader::new(self.input.tree).settings_at(&RelPath::of(INSTALLED_SKILLS), Format::Json);
        let is_installed = |file: &RelPath| lock.iter().any(|it| it.value["skills"][file.folder().name()].is_object());
        files.retain(|file, written| !is_template(file) && (written.is_about_project || !is_installed(file)));
        files
    }

    /// `scripted` remembers whether a script names a path.
    fn stale_paths(
        &self,
        deletions: &Deletions,
        file: &RelPath,
        text: &str,
        is_about_project: bool,
        scripted: &mut HashMap<String, bool>,
    ) -> Vec<Finding> {
        let mut found = Vec::new();
        // An unmarked block is the layout in instructions, but in a skill it shows what to answer, with any names.
        let samples = mentions::samples(text, !is_about_project);
        let lines: Vec<&str> = text.lines().collect();
        for (number, &line) in (1..).zip(&lines) {
            for mention in mentions::paths(line).into_iter().map(|span| &line[span]).collect::<BTreeSet<_>>() {
                let Some((folder, path, commit)) = self.deleted(deletions, file, mention) else { continue };
                let is_bare = !mention.contains('/');
                if (is_bare && !is_about_project)
                    || samples.contains(&number)
                    || is_aside(&lines[..number], mention)
                    // A line that was written or edited later may well say that the path is gone.
                    || !deletions.had_line(commit, file, line)
                {
                    continue;
                }
                let is_only = || places(file, mention).filter(|(it, _)| deletions.commit(it).is_some()).count() == 1;
                let now = self.name_now(deletions, &path);
                let now = now.map(|now| (now.to.relative_to(&folder), now.is_certain && is_only()));
                // A bare name is as a rule that of a report or of notes, and a skill's folder is that of any project.
                let is_any_name = || if deletions.was_folder(&path) { !is_about_project } else { is_bare };
                let (message, fix) = match now {
                    Some((to, _)) if knows_name(&lines, mention, &to) => continue,
                    // A link or a command would need such a name quoted.
                    Some((to, true)) if !to.contains([' ', '(', ')']) => {
                        let (file, from) = (file.clone(), mention.to_owned());
                        (format!("`{from}` is now `{to}`"), Some(Fix::Rename { file, line: number, from, to }))
                    }
                    _ if is_any_name() || may_be_absent(&lines, mention) => continue,
                    Some((to, _)) => (format!("`{mention}` was deleted in {commit}, and may now be `{to}`"), None),
                    // A script that still names it may make it.
                    None if *scripted.entry(mention.into()).or_insert_with(|| in_script(deletions, mention)) => {
                        continue;
                    }
                    None => (format!("`{mention}` was deleted in {commit}"), None),
                };
                let finding = Check::StalePath.warning(message).at(file, number).about(mention);
                found.push(finding.hint(CORRECT).fixed_by(fix));
            }
        }
        // A skill's broken link is better told with what became of the file.
        self.findings.borrow_mut().retain(|(code, at, line, _), _| {
            let is_here = |it: &Finding| it.diagnostic.file == *at && it.diagnostic.line == *line;
            *code != Code::BrokenReference || !found.iter().any(is_here)
        });
        found
    }

    /// Where a path's renames lead. That is certain if each of them is.
    fn name_now(&self, deletions: &Deletions, path: &RelPath) -> Option<Rename> {
        let mut now = deletions.renamed(path)?;
        for _ in 0..RENAMES {
            if self.reader.exists(&now.to) {
                return Some(now);
            }
            let next = deletions.renamed(&now.to)?;
            now = Rename { is_certain: now.is_certain && next.is_certain, ..next };
        }
        None
    }

    /// The folder that a mention counts from, its path, and the commit that deleted it.
    fn deleted<'d>(&self, all: &'d Deletions, file: &RelPath, mention: &str) -> Option<(RelPath, RelPath, &'d str)> {
        let tree = self.input.tree;
        let places = || places(file, mention);
        let deleted = places().find_map(|(path, folder)| all.commit(&path).map(|commit| (folder, path, commit)))?;
        // A build or a person makes an ignored file, and a sparse checkout lacks a tracked one.
        let may_exist = |path: &RelPath| {
            self.reader.exists(path)
                || tree.is_tracked(path) == Ok(true)
                || tree.is_ignored(&path.join("_")) == Ok(true)
        };
        let has_namesake = || !mention.contains('/') && !tree.find_named(&[mention]).is_empty();
        (!places().any(|(path, _)| may_exist(&path)) && !has_namesake()).then_some(deleted)
    }
}

/// What a mention may mean, and from which folder. People count from the file's own, from its package and from the root.
fn places(file: &RelPath, mention: &str) -> impl Iterator<Item = (RelPath, RelPath)> {
    file.ancestors().filter_map(move |at| Some((at.follow(mention)?, at)))
}

/// Whether a line has both names of a path, or the path has only moved into a package that the text names, and so
/// may count from there.
fn knows_name(lines: &[&str], mention: &str, now: &str) -> bool {
    let package = now.strip_suffix(mention).and_then(|start| start.strip_suffix('/'));
    lines.iter().any(|line| {
        let names = |path: &str| mentions::paths(line).into_iter().any(|at| line[at] == *path);
        (names(mention) && names(now)) || package.is_some_and(names)
    })
}

/// Whether the last of these lines has the mention as an example, or knows that it is gone.
fn is_aside(lines: &[&str], mention: &str) -> bool {
    lines.last().is_some_and(|line| mentions::says(line, GONE))
        || mentions::says(&mentions::lead(lines, mention), EXAMPLE)
}

fn in_script(history: &Deletions, mention: &str) -> bool {
    history.files_with(mention).iter().any(|file| SCRIPT_ENDINGS.iter().any(|ending| file.name().ends_with(ending)))
}

/// Whether any line allows that the path is not there: it says so, has it written, or names a new file in it by a
/// blank to fill in, as in `specs/<name>.md`.
fn may_be_absent(lines: &[&str], mention: &str) -> bool {
    (1..).zip(lines).filter(|(_, line)| line.contains(mention)).any(|(number, line)| {
        mentions::says(line, OPTIONAL)
            || mentions::says(&mentions::lead(&lines[..number], mention), WRITE)
            || ["<", "{", "$"].iter().any(|blank| line.contains(&format!("{mention}/{blank}")))
    })
}

fn stale_targets(targets: &Targets, history: Option<&Deletions>, file: &RelPath, text: &str) -> Vec<Finding> {
    let (mut found, lines) = (Vec::new(), text.lines().collect::<Vec<_>>());
    for (line, words) in mentions::commands(text) {
        let Some(missing) = targets.missing(&words) else { continue };
        let definition = format!("\"{0}\"|^@?{0}( |: |:$)", missing.name);
        let (above, command) = (&lines[..line.min(lines.len())], words.join(" "));
        // A target that a line only wishes for is stale if it was there once.
        let is_wish = mentions::says(&mentions::lead(above, &command), WISH);
        if is_aside(above, &command) {
            continue;
        }
        if (is_wish || STOCK_TARGETS.contains(&missing.name))
            && !history.is_some_and(|it| it.ever_had(missing.paths, &definition))
        {
            continue;
        }
        let hint = match text::nearest(missing.name, missing.known.iter().map(String::as_str)) {
            Some(near) => format!("did `{}` become `{near}`?", missing.name),
            None => CORRECT.to_owned(),
        };
        let finding = Check::StaleTarget.warning(format!("no {} defines `{}`", missing.file, missing.name));
        found.push(finding.at(file, line).about(missing.name).hint(hint));
    }
    found
}
