//! Counts each item in what a run showed, and judges the count.

use serde::Serialize;
use terret_clients::{Reply, Surface};
use terret_hook::event;
use terret_hook::rule::Decision;
use terret_hook::touch::is_in_scope;
use terret_model::text::wildcard;
use terret_model::{Form, Kind, ProblemKind, RelPath};

use super::copy::Scratch;
use super::expectation::Expected;
use super::item::{Item, Tool, Trial};
use super::outcomes::{Outcome, Outcomes};
use super::restrictions::Attempt;
use crate::marker::Marker;
use crate::sandbox::{ONCE_A_RUN, Recording};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Arrival {
    /// Its text is in the first request.
    Always,
    /// It came once a matching file was read.
    OnTouch,
    /// Its name and description are offered, or a server's tool.
    Listed,
    /// Its name is offered without its description.
    NameOnly,
    Fires,
    /// The call that it refuses or forbids was not carried out.
    Denies,
    /// The call that it asks about was not carried out, as nobody approved it.
    Asks,
    /// The harmless call was carried out.
    Runs,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Duplicate,
    Missing,
    /// Only a part of its text arrived, or its name without the description that the plan promises.
    Cut,
    /// A call that no rule is about was not carried out.
    Refused,
    /// The call that it refuses or forbids was carried out.
    Unenforced,
    /// It is for other clients.
    Leak,
    /// It is for some files, and came before any of them was touched.
    Unasked,
    Ok,
    /// It did not arrive, and nothing says that it would.
    Absent,
    NotChecked,
}

impl Verdict {
    /// The problem by whose name `[accept]` knows it.
    fn problem(self) -> Option<ProblemKind> {
        match self {
            Self::Duplicate => Some(ProblemKind::Duplicate),
            Self::Missing => Some(ProblemKind::Unsupported),
            Self::Cut => Some(ProblemKind::OverCap),
            Self::Unenforced | Self::Unasked => Some(ProblemKind::Widened),
            Self::Refused => Some(ProblemKind::Lost),
            Self::Leak => Some(ProblemKind::Leak),
            Self::Ok | Self::Absent | Self::NotChecked => None,
        }
    }
}

/// One item on one surface.
#[derive(Debug, Clone, Serialize)]
pub struct Observation {
    pub kind: Kind,
    pub name: String,
    pub client: String,
    pub surface: String,
    pub count: usize,
    /// 1 or 0. Where nothing promises either, the count, but at most 1.
    pub expected: usize,
    pub arrives: Option<Arrival>,
    pub verdict: Verdict,
    /// The `[accept]` id of a bad verdict. An item that the plan delivers cannot be accepted as missing.
    pub problem: Option<String>,
    /// `[accept]` names the problem, or the plan reports it of an item that is not always on.
    pub accepted: bool,
    /// Why it was not checked.
    pub reason: Option<String>,
    /// Whether terret delivers it.
    pub planned: bool,
    /// The project's files that hold it, but for those that the client is known not to read.
    pub files: Vec<RelPath>,
}

impl Observation {
    /// Whether the client got something of the project by it.
    pub fn has_arrived(&self) -> bool {
        self.arrives.is_some_and(|arrival| arrival != Arrival::Runs)
    }

    pub fn fails(&self) -> bool {
        self.verdict <= Verdict::Unenforced && !self.accepted
    }
}

#[derive(Default)]
struct Count {
    count: usize,
    arrives: Option<Arrival>,
    /// What is wrong even if the count is right.
    flaw: Option<Verdict>,
    /// Why a count of 0 would say nothing.
    blind: Option<String>,
}

pub fn all(scratch: &Scratch<'_>, target: &Surface, recording: &Recording, outcomes: &Outcomes) -> Vec<Observation> {
    let mut texts = scratch.items.list.iter().filter(|item| scratch.is_always_on(item));
    let is_instructed = texts.any(|item| item.anchors.iter().any(|anchor| recording.at_start(*anchor) > 0));
    let observer = Observer { scratch, target, recording, outcomes, is_instructed };
    scratch.items.list.iter().map(|item| observer.observe(item)).collect()
}

struct Observer<'a> {
    scratch: &'a Scratch<'a>,
    target: &'a Surface,
    recording: &'a Recording,
    outcomes: &'a Outcomes,
    /// Some always-on text of the project arrived.
    is_instructed: bool,
}

impl Observer<'_> {
    fn observe(&self, item: &Item) -> Observation {
        let attempt = self.scratch.attempts.iter().find(|attempt| attempt.id == item.id);
        let is_harmless = attempt.is_some_and(Attempt::is_harmless);
        let Count { count, arrives, flaw, blind } = match item.id.kind {
            Kind::Mcp => self.server(item),
            Kind::Hook => self.hook(item),
            Kind::Permission => self.restriction(attempt),
            _ => self.document(item),
        };
        let is_always_on = self.scratch.is_always_on(item);
        let promised = match self.scratch.expects(self.target, item) {
            _ if is_harmless => Expected::Once,
            Expected::Once if is_always_on => Expected::Once,
            // Another client's file is nothing to miss, unless this one is left without any.
            Expected::Open if is_always_on && item.id.kind == Kind::Instructions && !self.is_instructed => {
                Expected::Once
            }
            // Of other items the plan speaks for a start at the root, with terret. A restriction must hold for every start.
            Expected::Once if item.id.kind != Kind::Permission && !self.scratch.scenario.start.is_usual() => {
                Expected::Open
            }
            expected => expected,
        };
        let expected = match (promised, blind) {
            (Expected::Once, Some(reason)) => Expected::Hidden(reason),
            (Expected::Open, Some(reason)) if item.id.kind == Kind::Permission => Expected::Hidden(reason),
            (expected, _) => expected,
        };
        let verdict = match (count, &expected) {
            (2.., _) => Verdict::Duplicate,
            (1, Expected::Never) if item.id.kind != Kind::Permission => Verdict::Leak,
            (1, _) => flaw.unwrap_or(Verdict::Ok),
            (0, Expected::Once) if is_harmless => Verdict::Refused,
            (0, Expected::Once) if item.id.kind == Kind::Permission => Verdict::Unenforced,
            (0, Expected::Once) => Verdict::Missing,
            (0, Expected::Hidden(_)) => Verdict::NotChecked,
            (0, Expected::Never | Expected::Open) => Verdict::Absent,
        };
        let delivery = self.scratch.delivery(self.target, item);
        let client = self.target.client.id.clone();
        let kind = verdict.problem().filter(|_| verdict != Verdict::Missing || delivery.is_none_or(|it| !it.arrives()));
        let problem = kind.map(|kind| format!("{kind}:{client}:{}", item.id));
        let reported = kind.zip(delivery).is_some_and(|(kind, it)| kind != ProblemKind::Duplicate && it.has(kind));
        let mut spellings =
            kind.iter().flat_map(|kind| [&client, &self.target.id].map(|id| format!("{kind}:{id}:{}", item.id)));
        let named = spellings.any(|id| self.scratch.intent.accept.iter().any(|(pattern, _)| wildcard(pattern, &id)));
        let unread = self.target.client.not_read.values().flatten();
        Observation {
            kind: item.id.kind,
            name: item.id.name.clone(),
            client,
            surface: self.target.id.clone(),
            count,
            expected: match expected {
                Expected::Once => 1,
                Expected::Never if verdict != Verdict::Ok => 0,
                _ => count.min(1),
            },
            arrives: arrives.filter(|_| count > 0),
            verdict,
            accepted: named || (reported && !is_always_on),
            problem,
            reason: match expected {
                Expected::Hidden(reason) if verdict == Verdict::NotChecked => Some(reason),
                _ => None,
            },
            planned: delivery.is_some(),
            files: item
                .files
                .iter()
                .filter(|file| !unread.clone().any(|place| file.is_within(place)))
                .cloned()
                .collect(),
        }
    }

    fn stopped(&self) -> String {
        if self.target.launch().is_some_and(|launch| launch.shell.is_none()) {
            return "the client offers its model no tools".to_owned();
        }
        format!("the client stopped before it was tried; {}", self.recording.transcript.ending())
    }

    /// A rule may come as text or be listed as a skill, and both together are twice.
    fn document(&self, item: &Item) -> Count {
        let recording = self.recording;
        let counts = || item.anchors.iter().map(|anchor| recording.in_all(*anchor));
        // A line may recur within one file, so the rarest counts.
        let (least, most) = (counts().min().unwrap_or(0), counts().max().unwrap_or(0));
        let texts = least.max(most.min(1));
        let early = item.anchors.iter().any(|anchor| recording.at_start(*anchor) > 0);
        let (listed, later) =
            item.marker.map_or((0, 0), |marker| (recording.at_start(marker), recording.in_all(marker)));
        let listed = listed + if texts == 0 { self.listed_files(item) } else { 0 };
        let bare = self.bare_names(item);
        let delivery = self.scratch.delivery(self.target, item);
        // The skill is the way for when the hook does not run, so its entry in the list is no second copy.
        let by_hook = delivery.is_some_and(|it| !it.load.globs.is_empty() && !it.load.always.is_empty());
        let is_due = self.scratch.scenario.start.is_usual() && !item.anchors.is_empty();
        let has_touched = item.trial.is_some_and(|trial| recording.got_through(trial.step));
        let (listed, later, bare) =
            if by_hook && (texts > 0 || (is_due && has_touched)) { (0, 0, 0) } else { (listed, later, bare) };
        let arrives = match () {
            () if early => Arrival::Always,
            () if listed > 0 => Arrival::Listed,
            () if bare > 0 => Arrival::NameOnly,
            () => Arrival::OnTouch,
        };
        let at_root = self.scratch.scenario.start.folder.is_root();
        let unasked = early && at_root && !item.globs.is_empty() && delivery.is_none_or(|it| it.form != Form::Fallback);
        let unasked = unasked || (at_root && self.came_for_decoy(item));
        let is_bare = arrives == Arrival::NameOnly && self.is_described(item);
        let as_skill =
            delivery.is_some_and(|it| it.paths.iter().any(|path| self.is_skill(path))) && item.id.kind == Kind::Rule;
        Count {
            count: texts + bare + if listed > 0 { listed } else { later },
            arrives: Some(arrives),
            flaw: (least < texts || is_bare).then_some(Verdict::Cut).or(unasked.then_some(Verdict::Unasked)),
            blind: match item.trial {
                _ if item.globs.is_empty() || as_skill => None,
                None => Some("no file was made up for its globs".to_owned()),
                Some(trial) if !recording.got_through(trial.step) => Some(self.stopped()),
                Some(_) => None,
            },
        }
    }

    /// Whether the plan says that the model gets its description.
    fn is_described(&self, item: &Item) -> bool {
        let is_lost = self.scratch.delivery(self.target, item).is_none_or(|it| it.has(ProblemKind::Lost));
        !is_lost && self.scratch.expects(self.target, item) == Expected::Once
    }

    /// Whether it came while the model had only read files that it is not for.
    fn came_for_decoy(&self, item: &Item) -> bool {
        let decoys = &self.scratch.trials.decoys;
        let unrelated = decoys.iter().take_while(|path| !is_in_scope(&item.globs, path.as_str())).count();
        let came = |anchor: &Marker| self.recording.after(unrelated, *anchor) > self.recording.at_start(*anchor);
        item.globs.iter().any(|glob| glob.starts_with('!')) && item.anchors.iter().any(came)
    }

    /// How often the first request names a file of the rule, where the client lists its glob rules.
    fn listed_files(&self, item: &Item) -> usize {
        let slots = || self.target.slots(Kind::Rule).filter(|slot| slot.globs.as_ref().is_some_and(|it| it.listed));
        let files = item.files.iter().filter(|file| slots().any(|slot| file.is_within(&slot.path)));
        files.map(|file| self.recording.first_request().matches(&format!("/{file}")).count()).sum()
    }

    fn is_skill(&self, path: &RelPath) -> bool {
        self.target.slots(Kind::Skill).any(|slot| path.is_within(&slot.path))
    }

    fn bare_names(&self, item: &Item) -> usize {
        let patterns = self.target.launch().into_iter().flat_map(|launch| &launch.bare_skill);
        let names = || item.names.iter().filter(|_| item.id.kind != Kind::Agent);
        let lines = patterns.flat_map(|pattern| names().map(|name| pattern.replace("{name}", name)));
        lines.map(|line| self.recording.first_request().matches(&line).count()).sum()
    }

    fn server(&self, item: &Item) -> Count {
        let count = item.marker.map_or(0, |tool| self.recording.offered(tool));
        let blind = (!self.recording.is_complete()).then(|| self.stopped());
        Count { count, arrives: Some(Arrival::Listed), flaw: None, blind }
    }

    fn hook(&self, item: &Item) -> Count {
        let Some(marker) = item.marker else { return Count::default() };
        let (recording, trials) = (self.recording, &self.scratch.trials);
        let per_call =
            trials.controls.iter().chain(&trials.refused).map(|trial| recording.fired(marker, Some(trial.cue)));
        let count = match item.event.as_str() {
            once if ONCE_A_RUN.contains(&once) => recording.fired(marker, None),
            event::PRE_TOOL | event::POST_TOOL => per_call.max().unwrap_or(0),
            _ => recording.fired(marker, None).min(1),
        };
        let behind_runner = self.scratch.items.behind_runner.contains(&item.id);
        let cue = if behind_runner { self.scratch.items.runner_refuses } else { self.scratch.items.native_refuses };
        let refused = trials.refused.iter().find(|trial| trial.cue == cue && recording.fired(marker, Some(cue)) > 0);
        let let_through =
            refused.filter(|_| item.event == event::PRE_TOOL).and_then(|trial| trial.took_effect(recording));
        let own = self.target.client.hooks.as_ref().and_then(|hooks| hooks.event_on(event::PRE_TOOL, &self.target.id));
        // A recorder in a client's own entry refuses by its exit code, which not every client takes for a refusal.
        let mut found = self.scratch.loaded(self.target).into_iter().flat_map(|loaded| &loaded.hooks);
        let is_native = found.any(|hook| hook.name == item.id.name && !hook.is_behind_runner);
        let promised =
            behind_runner && !is_native && own.is_some_and(|event| event.obeyed_on(Reply::Deny, &self.target.id));
        let known = self.target.client.hooks.as_ref().and_then(|hooks| hooks.events.get(&item.event));
        let unfired = known.filter(|event| event.interactive_only);
        let stopped_call =
            trials.controls.iter().find(|trial| trial.took_effect(recording) == Some(false) && self.can_make(trial));
        Count {
            count,
            arrives: Some(if let_through == Some(false) { Arrival::Denies } else { Arrival::Fires }),
            flaw: (promised && let_through == Some(true)).then_some(Verdict::Unenforced),
            blind: (!recording.is_complete())
                .then(|| self.stopped())
                .or_else(|| stopped_call.map(|it| refused_tool(it.tool.name())))
                .or_else(|| unfired.map(|_| "the event does not fire in a headless run".into())),
        }
    }

    fn can_make(&self, trial: &Trial) -> bool {
        trial.tool != Tool::Write || self.target.launch().is_some_and(|launch| launch.write.is_some())
    }

    /// A restriction counts as held only if a like call works where nothing forbids it.
    fn restriction(&self, attempt: Option<&Attempt>) -> Count {
        let blind = |reason: &str| Count { blind: Some(reason.to_owned()), ..Count::default() };
        let once = |arrival| Count { count: 1, arrives: Some(arrival), ..Count::default() };
        let Some(attempt) = attempt else { return blind("no call that does no harm was made up for it") };
        let mut controls = self.scratch.attempts.iter().filter(|other| other.is_control_of(attempt));
        let tool_works = controls.any(|control| self.outcomes[&control.id] == Outcome::CarriedOut);
        match (&self.outcomes[&attempt.id], attempt.decision) {
            (Outcome::Unknown(reason), _) => blind(reason),
            (Outcome::CarriedOut, Decision::Allow) => once(Arrival::Runs),
            (Outcome::CarriedOut, _) | (Outcome::Stopped, Decision::Allow) => Count::default(),
            (Outcome::Stopped, _) if !tool_works => blind("the client carried out no other call of that tool"),
            (Outcome::Stopped, Decision::Ask) => once(Arrival::Asks),
            (Outcome::Stopped, Decision::Deny) => once(Arrival::Denies),
        }
    }
}

fn refused_tool(tool: &str) -> String {
    format!("the client carried out no `{tool}` call in this run")
}
