//! One document to place, and the files or block entries that could carry it.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::fmt::Write;
use std::sync::Arc;

use terret_clients::{Arguments, OtherKeys, Role, Surface, Syntax};
use terret_dialects::links::{self, Base};
use terret_dialects::{Native, SurfaceSlot, arguments, body, plain_name, render};
use terret_load::slot::when;
use terret_load::{Page, When};
use terret_model::{Document, ItemId, Kind, RelPath, Result, SKILL_FILE, SOURCE_DIR, Trigger, is_for_every_file};

use super::slots::{ResolvedSlot, SlotIndex};
use crate::pass::Pass;
use crate::plan::Input;
use crate::switches::Position;

/// How to make a draft. Items of one shape get the same recipes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Recipe {
    File { slot: usize, variant: Variant },
    Block { block: usize },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Variant {
    /// As the slot's surface wants it.
    Plain,
    /// With what its other readers need too, and hidden from those that it is not for.
    Merged,
    /// Hidden from every other client that can be told to skip it.
    Hidden,
}

/// A file, or an entry of a block, as it would be.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Draft {
    pub(super) path: RelPath,
    pub(super) shape: Shape,
    /// The text of the `terret:only` sections that it holds.
    pub(super) sections: String,
    /// Its placeholders are worded for several clients.
    pub(super) neutral: bool,
    /// It is always on, though the rule asks for less.
    pub(super) inlined: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Shape {
    /// `writer` is `None` for the source file itself.
    File {
        writer: Option<usize>,
        syntax: Syntax,
        native: Box<Native>,
        /// Its frontmatter is not YAML, which only the source file's can be.
        is_lax: bool,
    },
    Block(Arc<str>),
}

pub(super) struct Job<'a> {
    pub document: Cow<'a, Document>,
    /// What reports call it.
    pub id: ItemId,
    pub wanted: Vec<bool>,
    pub trigger: Trigger,
    /// Its text can differ between clients.
    pub varies: bool,
    /// Its text has links or imports, which each copy spells for its own place.
    has_references: bool,
    /// The rule as it reads when it is always on, if that is its fallback.
    pub inlined: Option<Document>,
    /// The item under the name that it has as a skill, if that is not its own.
    pub renamed: Option<Document>,
    pub may_be_skill: bool,
    pub may_be_in_block: bool,
    wants: Vec<OnceCell<Option<(Native, bool)>>>,
}

/// A job, with the pass and the slots that it is placed in.
#[derive(Clone, Copy)]
pub(super) struct PlacementContext<'a> {
    pub pass: &'a Pass<'a>,
    pub index: &'a SlotIndex<'a>,
    pub job: &'a Job<'a>,
}

impl<'a> Job<'a> {
    pub fn new(document: Cow<'a, Document>, wanted: Vec<bool>, index: &SlotIndex<'_>) -> Self {
        let trigger = if document.kind() == Kind::Rule { document.trigger() } else { Trigger::OnDemand };
        let (id, always) = (document.meta.id.clone(), trigger == Trigger::Always);
        // A personal rule cannot join a tracked AGENTS.md, which is all that some clients have.
        let may_be_skill = !always || document.meta.is_personal();
        let wants = index.slots.iter().map(|_| OnceCell::new()).collect();
        Self {
            varies: body::varies(&document.body),
            has_references: !links::references(&document.body).is_empty(),
            document,
            id,
            wanted,
            trigger,
            inlined: None,
            renamed: None,
            may_be_skill,
            may_be_in_block: always,
            wants,
        }
    }

    pub fn called(self, id: ItemId) -> Self {
        Self { id, ..self }
    }

    /// Everything but the names and the prose that the choice of recipes depends on. `None` if there is more.
    pub fn signature(&self, index: &SlotIndex<'_>) -> Option<String> {
        let (document, name) = (&self.document, self.document.name());
        let (plain, is_home) = (plain_name(name), document.meta.layer.home().is_some());
        let is_in_place = |real: &RelPath| index.slots_for(document.kind()).any(|(_, slot)| slot.sees(real).is_some());
        let description = document.front.text("description").unwrap_or_default();
        if self.varies
            || index.slots_for(document.kind()).any(|(_, slot)| slot.data.refuses_description(description).is_some())
            || index.names.contains(&plain)
            || (!is_home && document.location.as_ref().is_some_and(is_in_place))
        {
            return None;
        }
        let numbered = document.body.split('$').skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        let tokens = ["$ARGUMENTS", "!`", "${CLAUDE_", "@"].map(|token| document.body.contains(token));
        let facts = [
            numbered,
            matches!(&self.trigger, Trigger::Globs(globs) if globs.iter().any(|glob| glob.starts_with('!'))),
            plain == *name,
            name.is_ascii(),
            document.folder.is_root(),
            self.inlined.is_some(),
            self.renamed.is_some(),
            self.may_be_skill,
            self.may_be_in_block,
        ];
        let mut signature = format!("{}{:?}", document.kind(), std::mem::discriminant(&self.trigger));
        signature.extend(facts.iter().chain(&tokens).chain(&self.wanted).map(|fact| if *fact { '1' } else { '0' }));
        for field in &document.front.0 {
            let is_prose =
                matches!(&*field.key, "name" | "description" | "globs" | "paths" | "argument-hint" | "order");
            let _ = if is_prose {
                write!(signature, "\n{}", field.key)
            } else {
                write!(signature, "\n{}={}", field.key, field.value)
            };
        }
        // A home's `x-ID` keys are known from its file.
        (is_home || document.native.is_empty()).then_some(signature)
    }
}

impl<'a> PlacementContext<'a> {
    /// The item as this slot's surface wants it there, and whether that is always on in place of its trigger.
    pub fn want(self, slot: usize) -> Option<&'a (Native, bool)> {
        self.job.wants[slot].get_or_init(|| self.render(slot, None)).as_ref()
    }

    /// With the text worded for all of the surfaces in `body`, if they are given.
    fn render(self, slot: usize, body: Option<&[&Surface]>) -> Option<(Native, bool)> {
        let (job, slot) = (self.job, &self.index.slots[slot]);
        let reader = self.reader(slot);
        let document = job.renamed.as_ref().filter(|_| slot.kind == Kind::Skill).unwrap_or(&job.document);
        let (native, inlined) = match render_for(body, document, &job.trigger, &reader) {
            Some(native) => (native, false),
            None => (render_for(body, job.inlined.as_ref()?, &Trigger::Always, &reader)?, true),
        };
        if !job.has_references && Arc::ptr_eq(&native.body, &job.document.body) {
            return Some((native, inlined));
        }
        let to = Base::in_slot(&slot.file(&native.place), slot.kind, Some(slot.data));
        Some((Native { body: self.carried(&native.body, &to), ..native }, inlined))
    }

    fn reader(self, slot: &ResolvedSlot<'a>) -> SurfaceSlot<'a> {
        let Pass { targets, vocabulary, .. } = self.pass;
        SurfaceSlot { target: &targets[slot.target], slot: slot.data, kind: slot.kind, vocabulary }
    }

    /// The item's text, for a file whose references start in `to`.
    fn carried(self, text: &Arc<str>, to: &Base) -> Arc<str> {
        match self.pass.carried(&self.job.document, text, &self.pass.base_of(&self.job.document), to) {
            Cow::Owned(text) => text.into(),
            Cow::Borrowed(_) => text.clone(),
        }
    }

    /// The text of the `terret:only` sections that are for any of these surfaces.
    pub fn sections(self, readers: &[&Surface]) -> String {
        let all =
            if self.job.varies { body::sections(&self.job.document.body).unwrap_or_default() } else { Vec::new() };
        let is_theirs = |section: &body::Section| {
            !section.audience.is_everyone() && readers.iter().any(|reader| section.audience.includes(&reader.id))
        };
        all.into_iter().filter(is_theirs).map(|section| section.text).collect()
    }

    /// Every way to write the item that is worth weighing, each once. `lacks` says which surfaces need a copy.
    pub fn drafts(self, lacks: &[bool]) -> Result<Vec<(Recipe, Draft)>> {
        let job = self.job;
        let mut recipes = Vec::new();
        for (block, at) in self.index.blocks.iter().enumerate().filter(|_| job.may_be_in_block) {
            let serves = at.serves.iter().zip(lacks).any(|(serves, wanted)| *serves && *wanted);
            if serves {
                recipes.push(Recipe::Block { block });
            }
        }
        for (slot, at) in self.index.slots_for(job.document.kind()) {
            let is_fit = at.data.role <= Role::Own && (job.may_be_skill || at.kind != Kind::Skill);
            if is_fit && lacks[at.target] && !self.is_shunned(at) {
                recipes.extend(
                    [Variant::Plain, Variant::Merged, Variant::Hidden].map(|variant| Recipe::File { slot, variant }),
                );
            }
        }
        let mut drafts: Vec<(Recipe, Draft)> = Vec::new();
        for recipe in recipes {
            let Some(draft) = self.draft(recipe) else { continue };
            let is_new = !drafts.iter().any(|(_, other)| other.is_like(&draft));
            if is_new && !(self.keeps_scope() && self.is_always_on(&draft)) && self.may_write(recipe, &draft.path)? {
                drafts.push((recipe, draft));
            }
        }
        self.spare_unserved(&mut drafts);
        Ok(drafts)
    }

    /// Whether no copy may make the rule always on: it waits for a trigger, and a skill may stand in for it.
    pub fn keeps_scope(self) -> bool {
        let waits = match &self.job.trigger {
            Trigger::Globs(globs) => !is_for_every_file(globs),
            other => *other != Trigger::Always,
        };
        self.job.document.kind() == Kind::Rule && waits && self.job.may_be_skill
    }

    /// Whether some surface would load the file as a rule in every request, though no `x-ID` key asks for that.
    fn is_always_on(self, draft: &Draft) -> bool {
        let Shape::File { native, .. } = &draft.shape else { return false };
        let slots = self.index.slots.iter().enumerate();
        slots.filter(|(_, it)| it.kind == Kind::Rule && it.sees(&draft.path).is_some()).any(|(index, slot)| {
            let is_always = |native: &Native| when(slot.data, slot.kind, &native.front, false) == When::Always;
            let is_asked_for = || self.want(index).is_some_and(|(want, _)| is_always(want));
            self.skip(draft, slot).is_none() && is_always(native) && !is_asked_for()
        })
    }

    /// The folders of the surfaces that are not served, and that `[items]` keeps the item from.
    pub fn shunned(self) -> &'a [RelPath] {
        self.pass.input.config.items.get(&self.job.id).map_or(&[], |table| &table.shunned)
    }

    /// Whether the slot is one of those, and its surface has another.
    fn is_shunned(self, slot: &ResolvedSlot<'_>) -> bool {
        let is_other =
            |it: &ResolvedSlot<'_>| (it.target, it.kind) == (slot.target, slot.kind) && it.data.role <= Role::Own;
        self.shunned().contains(&slot.data.path)
            && self.index.slots.iter().any(|it| is_other(it) && !self.shunned().contains(&it.data.path))
    }

    fn may_write(self, recipe: Recipe, path: &RelPath) -> Result<bool> {
        if let Recipe::File { slot, .. } = recipe {
            let slot = &self.index.slots[slot];
            let Input { tree, source, config, .. } = self.pass.input;
            // What people keep there stays, and so does a link that leads elsewhere.
            if config.share_native && (source.homes.taken.contains(path) || tree.resolve_for_writing(path).is_err()) {
                return Ok(false);
            }
            // Where the disk ignores case, a `skill.md` and the copy would be one file.
            let is_twin = |(name, _): &(String, _)| name != SKILL_FILE && name.eq_ignore_ascii_case(SKILL_FILE);
            let is_shared_skill = config.share_native && path.name() == SKILL_FILE;
            if is_shared_skill && tree.list(&path.folder()).unwrap_or_default().iter().any(is_twin) {
                return Ok(false);
            }
            for switch in slot.data.switches.iter().filter(|_| slot.data.needs_switches) {
                if matches!(self.pass.position(&self.pass.targets[slot.target], switch, Some(path))?, Position::Stuck) {
                    return Ok(false);
                }
            }
        }
        Ok(!path.is_within(SOURCE_DIR)
            && self.job.document.location.as_ref() != Some(path)
            && self.pass.user_files.may_write(path)?)
    }

    pub fn draft(self, recipe: Recipe) -> Option<Draft> {
        match recipe {
            Recipe::File { slot, variant } => self.file(slot, variant),
            Recipe::Block { block } => {
                let block = &self.index.blocks[block];
                let readers =
                    self.pass.targets.iter().enumerate().filter(|(at, _)| block.loads[*at] > 0 && self.job.wanted[*at]);
                let readers: Vec<&Surface> = readers.map(|(_, target)| target).collect();
                let body = &self.job.inlined.as_ref().unwrap_or(&self.job.document).body;
                let text = if body::varies(body) {
                    self.pass.vocabulary.word(body, &readers, None).into()
                } else {
                    body.clone()
                };
                // A client whose rule has moved here keeps its links as they were.
                let mut suffixes = readers.iter().flat_map(|it| it.slots(Kind::Rule)).flat_map(|slot| &slot.suffixes);
                let to = Base { knows_mdc: suffixes.any(|it| it == ".mdc"), ..Base::of(&block.path) };
                let text = self.carried(&text, &to);
                let text =
                    if text.contains('@') { self.pass.with_quiet_mentions(&text, &to, &readers).into() } else { text };
                let (sections, inlined) = (self.sections(&readers), self.job.inlined.is_some());
                Some(Draft { path: block.path.clone(), shape: Shape::Block(text), sections, neutral: true, inlined })
            }
        }
    }

    fn file(self, index: usize, variant: Variant) -> Option<Draft> {
        let (job, slot, targets) = (self.job, &self.index.slots[index], self.pass.targets);
        let (want, inlined) = self.want(index)?;
        let path = slot.file(&want.place);
        let (mut native, mut worded_for) = (want.clone(), vec![&targets[slot.target]]);
        let others = self.index.slots_for(job.document.kind());
        let others =
            others.filter(|(other, at)| variant != Variant::Plain && *other != index && at.sees(&path).is_some());
        let is_sibling = |target: usize| {
            targets[target].client.id == targets[slot.target].client.id && !self.has_from_package(target)
        };
        let (served, shut_out): (Vec<_>, Vec<_>) =
            others.partition(|(_, at)| job.wanted[at.target] && (variant == Variant::Merged || is_sibling(at.target)));
        if !served.is_empty() && job.varies {
            worded_for.extend(served.iter().map(|(_, at)| &targets[at.target]));
            native = self.render(index, Some(&worded_for))?.0;
        }
        // A path is the same to every reader, but holds only at the project's top. That is too little for a plugin's
        // skill, and for what the client itself runs.
        let is_path_enough =
            || job.document.meta.layer.pack().is_none() && !arguments::acts_on_variable(&want.wording, &want.front);
        let is_spelt_otherwise = |other: &usize| self.want(*other).is_some_and(|(its, _)| its.body != want.body);
        if job.document.kind() == Kind::Skill
            && served.iter().any(|(other, _)| is_spelt_otherwise(other))
            && is_path_enough()
        {
            let folder = self.reader(slot).folder_of(&native.place);
            let plain = arguments::with_variables(&native.wording, &Arguments::default(), &folder).into();
            native.body = self.carried(&plain, &Base::in_slot(&path, Kind::Skill, None));
        }
        let takes = |key: &str| slot.data.other_keys == OtherKeys::Keep && !slot.data.knows(key);
        for (other, _) in served.iter().filter_map(|(other, _)| self.want(*other)) {
            for field in &other.front.0 {
                if takes(&field.key) && native.front.field(&field.key).is_none() {
                    native.front.put(field.clone());
                }
            }
            native.sidecar = native.sidecar.or_else(|| other.sidecar.clone());
        }
        for (_, at) in shut_out {
            let keys = if job.hides_by_being_manual(at.kind) { &at.data.manual } else { &at.data.hide };
            if keys.keys().all(|key| takes(key)) {
                keys.iter().for_each(|(key, value)| native.front.set(key, value.clone()));
            }
        }
        let shape =
            Shape::File { writer: Some(index), syntax: slot.data.syntax, native: Box::new(native), is_lax: false };
        Some(Draft {
            path,
            shape,
            sections: self.sections(&worded_for),
            neutral: worded_for.len() > 1,
            inlined: *inlined,
        })
    }

    /// The source file, if a surface reads it where it lies.
    pub fn in_place(self) -> Option<Draft> {
        let document = &self.job.document;
        let path = document.location.clone().filter(|_| document.meta.layer.home().is_none())?;
        self.index.slots_for(document.kind()).find_map(|(_, slot)| slot.sees(&path))?;
        let Page { front, body, is_lax } = Page::parse(&path, &document.text, None).ok()?;
        let (place, remarks) = Default::default();
        let native = Box::new(Native { place, front, wording: body.clone(), body, sidecar: None, remarks });
        let sections = self.sections(&self.pass.targets.iter().collect::<Vec<_>>());
        let shape = Shape::File { writer: None, syntax: Syntax::Markdown, native, is_lax };
        Some(Draft { path, shape, sections, neutral: false, inlined: false })
    }
}

fn render_for(
    readers: Option<&[&Surface]>,
    document: &Document,
    trigger: &Trigger,
    reader: &SurfaceSlot<'_>,
) -> Option<Native> {
    let Some(readers) = readers else { return render(document, trigger, reader) };
    let body =
        reader.vocabulary.word(&document.body, readers, (reader.kind == Kind::Skill).then_some(&reader.slot.path));
    render(&Document { body: body.into(), ..document.clone() }, trigger, reader)
}

impl Job<'_> {
    /// Whether as a skill it would be no namesake of a real one, but another thing.
    pub fn stands_in(&self) -> bool {
        matches!(self.document.kind(), Kind::Rule | Kind::Agent)
    }

    /// A rule or subagent in the form of a skill is offered to the model, so a manual one is as good as absent.
    pub fn hides_by_being_manual(&self, slot: Kind) -> bool {
        slot == Kind::Skill && self.stands_in() && !self.document.is_manual()
    }
}

impl Draft {
    /// Whether the two would be the same bytes in the same place.
    fn is_like(&self, other: &Self) -> bool {
        let same = match (&self.shape, &other.shape) {
            (Shape::File { native: a, .. }, Shape::File { native: b, .. }) => {
                a.front == b.front && a.body == b.body && a.sidecar == b.sidecar
            }
            (a, b) => a == b,
        };
        self.path == other.path && same
    }
}
