//! Glob rules and nested instructions, for clients that would not load them when a matching file is first touched.

use std::fs;
use std::path::{Path, PathBuf};

use terret_model::text::{normalise, strings};
use terret_model::{RelPath, SKILL_FILE};

use super::context::Context;
use super::memory::Memory;
use crate::answer::{Answer, join};
use crate::call::Call;
use crate::effects::Effects;
use crate::event;
use crate::paths::{below, resolved};
use crate::touch::ScopedText;

/// The folder in which the client was started. That of a call may be another.
const START: &str = "start";
/// Changes whenever the client drops what the conversation held.
const EPOCH: &str = "epoch";

const REPEATED: &str = "This text is left out, since it was added to this conversation when a matching file was touched. \
                        If you no longer have it, ask for it once more.";

/// `has_answered` says whether the user has allowed or refused imports from outside the start folder.
pub fn on_touch(context: &Context, call: &Call, has_answered: &dyn Fn() -> bool) -> Answer {
    let mut texts: Vec<&ScopedText> =
        context.project.scoped.iter().filter(|it| context.is_among(&it.clients)).collect();
    // As clients order them: instructions from the outermost folder inwards, then rules.
    texts.sort_by_key(|scoped| (scoped.folder.is_none(), scoped.folder.as_ref()));
    match (call.event.as_str(), Memory::of(context, call)) {
        _ if texts.is_empty() => Answer::default(),
        (event::SESSION_START, memory) => {
            // After a compaction the call's folder is the one that the agent has moved to.
            let known = memory.as_ref().filter(|_| context.dialect.root_only).and_then(|memory| memory.read(START));
            let start = known.map_or_else(|| resolved(&call.cwd), PathBuf::from);
            memory.iter().for_each(|memory| remember_start(memory, call, &start));
            let root = resolved(&context.places.root);
            let is_above =
                |folder: &RelPath| start.parent().is_some_and(|it| it.starts_with(root.join(folder.as_str())));
            texts.retain(|scoped| scoped.above_start && scoped.folder.as_ref().is_some_and(is_above));
            // A conversation that is resumed has them already.
            if texts.is_empty() || call.text("source") == Some("resume") || has_answered() {
                return Answer::default();
            }
            let mut added = String::new();
            for (scoped, text) in texts.into_iter().filter_map(|scoped| Some((scoped, text(&root, scoped)?))) {
                join(&mut added, &headed(scoped, &text));
            }
            Answer::context(added)
        }
        (event::POST_TOOL, memory) => Touch::new(context, call, memory).answer(texts),
        _ => Answer::default(),
    }
}

fn remember_start(memory: &Memory, call: &Call, start: &Path) {
    if matches!(call.text("source"), Some("compact" | "clear")) {
        memory.write(EPOCH, &(memory.read(EPOCH).unwrap_or_default() + "+"));
    }
    memory.write(START, &start.to_string_lossy());
}

/// One call that has been carried out.
struct Touch<'a> {
    call: &'a Call,
    root: PathBuf,
    effects: Effects,
    /// The project's files that it read, changed or named.
    files: Vec<String>,
    memory: Option<Memory>,
}

impl<'a> Touch<'a> {
    fn new(context: &Context, call: &'a Call, memory: Option<Memory>) -> Self {
        let (root, effects) = (resolved(&context.places.root), context.effects(call, Vec::new()));
        // A shell word is only known to be a file if there is one.
        let files = effects.read.iter().chain(&effects.named).chain(&effects.written).filter(|file| file.is_file());
        let files = files.filter_map(|file| below(&root, &resolved(file))).collect();
        Self { call, root, effects, files, memory }
    }

    fn answer(&self, texts: Vec<&ScopedText>) -> Answer {
        let (mut answer, mut added) = (Answer::default(), String::new());
        for scoped in texts {
            let is_due = self.files.iter().any(|file| scoped.is_for(file)) && !self.client_loads(scoped);
            let Some(text) = (is_due || self.may_have_read(scoped)).then(|| text(&self.root, scoped)).flatten() else {
                continue;
            };
            let item = format!("{:?} {}", scoped.folder, scoped.name);
            if self.may_have_read(scoped) && self.shows(&text) {
                self.is_first(&item);
                // Only once, since the model may have lost the text.
                if self.did_nothing_else() && self.has_added(&text) && self.is_first(&format!("repeat {item}")) {
                    answer = Answer::deny(REPEATED);
                }
            } else if is_due && self.is_first(&item) {
                if let Some(memory) = &self.memory {
                    memory.write(&self.key(&text), "");
                }
                join(&mut added, &headed(scoped, &text));
            }
        }
        answer.merge(Answer::context(added));
        answer
    }

    /// Whether the client loads a folder's instructions itself, given where it was started.
    fn client_loads(&self, scoped: &ScopedText) -> bool {
        let Some(folder) = scoped.folder.as_ref().map(|folder| self.root.join(folder.as_str())) else { return false };
        let start = self.memory.as_ref().and_then(|memory| memory.read(START)).map(PathBuf::from);
        if scoped.off_branch {
            let start = start.unwrap_or_else(|| resolved(&self.call.cwd));
            return start.starts_with(&folder) || folder.starts_with(&start);
        }
        scoped.above_start || scoped.unless_started && start.is_some_and(|start| start.starts_with(folder))
    }

    /// Whether the call is one by which the model gets the text itself.
    fn may_have_read(&self, scoped: &ScopedText) -> bool {
        let is_its_file = |file: &String| scoped.file.as_ref().is_some_and(|own| own.as_str() == file);
        self.call.is("Skill") || self.files.iter().any(|file| is_its_file(file) || file.ends_with(SKILL_FILE))
    }

    fn did_nothing_else(&self) -> bool {
        let Effects { read, written, programs, .. } = &self.effects;
        // On Windows a command is read once for each shell that it may be for.
        read.windows(2).all(|it| it[0] == it[1]) && written.is_empty() && programs.windows(2).all(|it| it[0] == it[1])
    }

    /// Whether the call's result has every line of the text. A tool may number the lines.
    fn shows(&self, text: &str) -> bool {
        let result = self.call.fields.get("tool_response").map(strings).unwrap_or_default();
        text.lines().map(str::trim).all(|line| line.is_empty() || result.iter().any(|part| part.contains(line)))
    }

    /// A subagent has a context of its own.
    fn key(&self, what: &str) -> String {
        let epoch = self.memory.as_ref().and_then(|memory| memory.read(EPOCH)).unwrap_or_default();
        format!("touch {} {epoch} {what}", self.call.text("agent_id").unwrap_or_default())
    }

    fn is_first(&self, what: &str) -> bool {
        self.memory.as_ref().is_none_or(|memory| memory.is_first(&self.key(what)))
    }

    fn has_added(&self, text: &str) -> bool {
        self.memory.as_ref().is_some_and(|memory| memory.read(&self.key(text)).is_some())
    }
}

fn text(root: &Path, scoped: &ScopedText) -> Option<String> {
    let Some(file) = &scoped.file else { return Some(scoped.text.clone()) };
    let real = resolved(&root.join(file.as_str()));
    below(root, &real)?;
    let whole = String::from_utf8_lossy(&fs::read(real).ok()?).into_owned();
    let whole = normalise(&whole);
    let front = whole.strip_prefix("---\n").filter(|_| file.name() == SKILL_FILE);
    let body = front.and_then(|rest| rest.split_once("\n---\n")).map_or(&*whole, |(_, body)| body);
    (!body.trim().is_empty()).then(|| body.to_owned())
}

/// The heading names the file, from whose folder the text's links start.
fn headed(scoped: &ScopedText, text: &str) -> String {
    let what = match &scoped.folder {
        Some(folder) if folder.is_root() => "Instructions for the whole project".to_owned(),
        Some(folder) => format!("Instructions for work below {folder}"),
        None => format!("Rule for {}", scoped.globs.join(", ")),
    };
    let from = scoped.file.as_ref().map(|file| format!(", from {file}, which you need not read again"));
    format!("{what}{}:\n\n{}\n", from.unwrap_or_default(), text.trim())
}
