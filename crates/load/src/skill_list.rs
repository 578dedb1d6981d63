//! The list of skills that a client shows its model, and which descriptions its budget leaves whole.

use std::collections::HashSet;

use terret_clients::{Cap, Measure, Overflow, SameName, Surface, Switch};
use terret_model::text::thousands;
use terret_model::{Delivery, ItemId, Kind, SKILL_FILE};

use crate::documents::{self, Verdict};
use crate::reader::Reader;
use crate::text::LoadedText;

/// One skill, or one item that is listed as a skill.
#[derive(Debug, Clone, Copy)]
pub struct Entry<'a> {
    pub item: &'a ItemId,
    pub name: &'a str,
    description: &'a str,
    pub is_users: bool,
    is_command: bool,
}

impl<'a> Entry<'a> {
    /// `about` is `NAME: DESCRIPTION`, and `file` the name of the file that the client reads.
    pub fn new(item: &'a ItemId, about: &'a str, file: &str) -> Self {
        let about = about.trim_start_matches("- ").trim_end();
        let (name, description) = about.split_once(": ").unwrap_or((about, ""));
        Self { item, name, description, is_users: false, is_command: file != SKILL_FILE }
    }

    /// Those of the texts that are in the list.
    pub fn of(texts: impl IntoIterator<Item = &'a LoadedText>) -> impl Iterator<Item = Self> {
        let is_skill = |text: &LoadedText| text.path.name() == SKILL_FILE;
        let listed =
            texts.into_iter().filter(move |it| it.is_listed() && (is_skill(it) || it.item.kind == Kind::Command));
        listed.map(|text| Self::new(&text.item, &text.always, text.path.name()))
    }
}

/// What a surface has for its list in one context window.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Room {
    /// In tokens, where the budget depends on it.
    pub window: Option<usize>,
    /// The characters that the client's own skills leave.
    pub limit: usize,
}

impl Room {
    /// The window as the end of a clause.
    pub fn condition(window: Option<usize>) -> String {
        window.map(|tokens| format!(" in a window of {} tokens", thousands(tokens))).unwrap_or_default()
    }
}

/// A surface's cap on its list.
#[derive(Clone, Copy)]
pub struct Budget<'a> {
    pub cap: &'a Cap,
    surface: &'a Surface,
}

impl<'a> Budget<'a> {
    pub fn of(surface: &'a Surface) -> Option<Self> {
        Some(Self { cap: cap_on(surface, Measure::Catalogue)?, surface })
    }

    /// One for each window, smallest first. `setting` is the value of the cap's `raise`.
    pub fn rooms(self, setting: Option<f64>) -> Vec<Room> {
        let list = &self.cap.list;
        let setting = setting.map(|value| list.most.map_or(value, |most| value.min(most)));
        let room = |window, limit: usize, per_unit: usize| {
            let limit = setting.map_or(limit, |value| (value * per_unit as f64).round() as usize);
            Room { window, limit: limit.saturating_sub(list.built_in.iter().sum()) }
        };
        match list.windows.as_slice() {
            [] => vec![room(None, self.cap.limit, 1)],
            windows => windows.iter().map(|it| room(Some(it.tokens), it.limit, it.per_unit)).collect(),
        }
    }

    /// The characters that there are in any window, with the setting as high as terret takes it.
    pub fn utmost(self) -> usize {
        self.rooms(self.cap.list.steps.last().copied())[0].limit
    }

    /// The value of the cap's `raise` in the files that `reader` has, the personal one first.
    pub fn setting(self, reader: &Reader<'_>, surface: &Surface) -> Option<f64> {
        let switch = self.cap.raise.as_ref()?;
        let mut files = switch.local_file.iter().chain([&switch.file]);
        files.find_map(|file| terret_edit::get(&reader.settings(&surface.client, file)?.value, &switch.key)?.as_f64())
    }

    /// The switch that the descriptions wait for, if the files that `reader` has do not set it.
    pub fn unset_switch<'s>(self, reader: &Reader<'_>, surface: &'s Surface) -> Option<&'s Switch> {
        let switch = surface.slots(Kind::Skill).find_map(|slot| slot.switches.first())?;
        let is_set = || reader.setting(&surface.client, switch).is_some_and(|value| switch.is_set_by(&value));
        (self.cap.list.needs_switch && !is_set()).then_some(switch)
    }

    pub fn size(self, entry: &Entry<'_>) -> usize {
        self.size_within(entry, usize::MAX)
    }

    /// What a delivery takes of the list, if it is in it.
    pub fn size_of(self, delivery: &Delivery) -> Option<usize> {
        let (about, path) = delivery.load.always.first().zip(delivery.paths.first())?;
        let is_listed = path.name() == SKILL_FILE || delivery.kind == Kind::Command;
        is_listed.then(|| self.size(&Entry::new(&delivery.item(), about, path.name())))
    }

    /// With no more than `most` characters of the description.
    fn size_within(self, entry: &Entry<'_>, most: usize) -> usize {
        let list = &self.cap.list;
        let most = cap_on(self.surface, Measure::Description).map_or(most, |cap| cap.limit.min(most));
        let width = |letter: char| match letter {
            '<' | '>' if list.escapes.contains(letter) => "&lt;".len(),
            '&' if list.escapes.contains(letter) => "&amp;".len(),
            _ if list.escapes.contains(letter) => "&quot;".len(),
            _ if list.token_bytes.is_some() => letter.len_utf8(),
            _ => 1,
        };
        let frame =
            list.entry.as_deref().unwrap_or("{name}").replace("{description}", "").replace("{name}", entry.name);
        let size = frame.chars().count() + entry.description.chars().take(most).map(width).sum::<usize>();
        size.next_multiple_of(list.token_bytes.unwrap_or(1).max(1))
    }

    /// The entries whose descriptions do not arrive whole.
    pub fn cut<'e>(self, entries: &[Entry<'e>], room: Room) -> Vec<Entry<'e>> {
        let list = &self.cap.list;
        if entries.iter().map(|entry| self.size(entry)).sum::<usize>() <= room.limit {
            return Vec::new();
        }
        let mut entries = entries.to_vec();
        entries.sort_by_key(|it| (it.is_command, it.is_users != list.user_first, it.name));
        let built_in: usize = list.built_in.iter().sum();
        match list.overflow {
            Overflow::Stop => {
                let mut total = 0;
                entries.retain(|entry| {
                    total += self.size(entry);
                    total > room.limit + if entry.is_command { 0 } else { built_in }
                });
            }
            Overflow::Skip => {
                let bare = |entry: &Entry<'_>| self.size_within(entry, 0).saturating_sub(": ".len());
                let mut left = room.limit.saturating_sub(entries.iter().map(bare).sum());
                entries.retain(|entry| {
                    let rest = left.checked_sub(self.size(entry) - bare(entry));
                    left = rest.unwrap_or(left);
                    rest.is_none()
                });
            }
            Overflow::Shorten => {
                // Each round gives every description one more character, in order, while the budget lasts.
                let frame = entries.iter().map(|entry| self.size_within(entry, 0)).min().unwrap_or_default();
                let left_after = |rounds: usize| {
                    let own = list.built_in.iter().map(|size| (frame + rounds).min(*size));
                    let total: usize = entries.iter().map(|entry| self.size_within(entry, rounds)).chain(own).sum();
                    (room.limit + built_in).checked_sub(total)
                };
                let longest = entries.iter().map(|entry| entry.description.len()).max().unwrap_or_default();
                let rounds = Vec::from_iter(1..=longest).partition_point(|rounds| left_after(*rounds).is_some());
                let mut left = left_after(rounds).unwrap_or_default();
                entries.retain(|entry| {
                    let (has, next) = (self.size_within(entry, rounds), self.size_within(entry, rounds + 1));
                    let rest = left.checked_sub(next - has);
                    left = rest.unwrap_or(left);
                    self.size(entry) > if rest.is_some() { next } else { has }
                });
            }
        }
        entries
    }

    /// The project's entries and the user's. A client that lists a name once does so across both.
    pub fn with_users<'e>(self, mut entries: Vec<Entry<'e>>, users: &'e [LoadedText]) -> Vec<Entry<'e>> {
        let lists_all = self.surface.slots(Kind::Skill).any(|slot| slot.same_name == SameName::All);
        let names: HashSet<&str> = entries.iter().map(|entry| entry.name).collect();
        let users = Entry::of(users).filter(|entry| lists_all || !names.contains(entry.name));
        entries.extend(users.map(|entry| Entry { is_users: true, ..entry }));
        entries
    }
}

fn cap_on(surface: &Surface, measure: Measure) -> Option<&Cap> {
    surface.slots(Kind::Skill).flat_map(|slot| &slot.caps).find(|cap| cap.of == measure)
}

/// What the user scope adds to one surface's list.
#[derive(Debug, Clone, Default)]
pub struct UsersList {
    pub texts: Vec<LoadedText>,
    /// The user's value of the setting that raises the budget.
    pub setting: Option<f64>,
    /// The user has set the switch that descriptions wait for, or there is none.
    pub describes: bool,
}

impl UsersList {
    /// `reader` has the home folder, and `at_home` is the surface as it reads that.
    pub fn read(reader: &Reader<'_>, at_home: &Surface, budget: Budget<'_>) -> Self {
        let found = documents::find(reader, at_home, &HashSet::new(), &Default::default());
        let texts = found.iter().filter(|it| it.verdict == Verdict::Loaded).map(|it| it.text(at_home)).collect();
        Self {
            texts,
            setting: budget.setting(reader, at_home),
            describes: budget.unset_switch(reader, at_home).is_none(),
        }
    }
}
