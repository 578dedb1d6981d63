//! What the dashboard shows at the moment, and how a key changes that.

use std::thread::JoinHandle;

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use terret_model::Result;
use terret_project::{Checkup, Environment, Inspection};

use super::actions::Action;
use super::lists;
use super::pane::{Entry, Pane};
use crate::commands::usage::{self, Usage};
use crate::diagnostics::describe;
use crate::output::{Failed, transcript};
use crate::views;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tab {
    Status,
    Items,
    Clients,
    Cost,
    Doctor,
    Usage,
}

pub const TABS: [Tab; 6] = [Tab::Status, Tab::Items, Tab::Clients, Tab::Cost, Tab::Doctor, Tab::Usage];

pub struct Dashboard<'a> {
    pub env: &'a Environment,
    pub inspection: Result<Inspection>,
    pub tab: usize,
    /// The tab's pane, and above it an explanation or a command's output, if one is open.
    pub pane: Pane,
    pub detail: Option<Pane>,
    /// An action that waits for a yes.
    pub question: Option<Action>,
    pub running: Option<(String, JoinHandle<String>)>,
    pub is_stale: bool,
    pub columns: usize,
    pub rows: usize,
}

impl<'a> Dashboard<'a> {
    pub fn new(env: &'a Environment) -> Self {
        let (tab, pane, detail, question, running, columns, rows) = Default::default();
        Self {
            env,
            inspection: Inspection::of(env, &[]),
            tab,
            pane,
            detail,
            question,
            running,
            is_stale: true,
            columns,
            rows,
        }
    }

    /// Reads the project again, and shows `detail` over the tab's pane.
    pub fn reload(&mut self, detail: Option<Pane>) {
        self.inspection = Inspection::of(self.env, &[]);
        self.detail = detail;
        self.is_stale = true;
    }

    /// Lays out the tab's pane anew. The cursor stays on its entry, which may have moved.
    pub fn refill(&mut self) {
        let pane =
            self.fill().unwrap_or_else(|failure| Pane::of_text(&transcript(&Failed::from(failure)), self.columns));
        let chosen = self.pane.entries.get(self.pane.cursor);
        let moved = chosen.and_then(|chosen| pane.entries.iter().position(|entry| entry.is(chosen)));
        self.pane = Pane { cursor: moved.unwrap_or(self.pane.cursor), top: self.pane.top, ..pane };
        self.is_stale = false;
    }

    fn fill(&self) -> Result<Pane> {
        let (inspection, columns) = (self.inspection.as_ref().map_err(Clone::clone), self.columns);
        Ok(match TABS[self.tab] {
            Tab::Status => Pane::of(views::status::body(inspection?, columns)),
            Tab::Items => lists::items(inspection?, columns),
            Tab::Clients => lists::clients(inspection?, columns)?,
            Tab::Cost => Pane::of(views::cost::page(inspection.clone()?, &inspection?.cost(self.env), true, columns)),
            Tab::Doctor => {
                let checkup = Checkup::of(self.env, &self.env.tree_at(self.env.likely_root())?, &[], None)?;
                Pane::of(views::doctor::page(&checkup, "terret doctor --fix", true, columns))
            }
            Tab::Usage => {
                let usage = Usage::of(&usage::Args::everything(), self.env, Some(inspection?), &|_| {})?;
                let mut page = usage.page(columns);
                page.lines.extend(
                    Pane::of_text(&usage.warnings().map(|found| describe(found, None)).collect::<String>(), columns)
                        .lines,
                );
                Pane::of(page)
            }
        })
    }

    /// False to leave.
    pub fn press(&mut self, key: KeyEvent) -> bool {
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return key.code != KeyCode::Char('c');
        }
        if let Some(action) = self.question.take() {
            if key.code == KeyCode::Char('y') {
                self.start(action);
            }
            return true;
        }
        let (page, is_managed) = (self.rows.cast_signed() - 2, self.env.find_project().is_some());
        let entry = self.pane.entries.get(self.pane.cursor).filter(|_| self.detail.is_none()).cloned();
        match key.code {
            KeyCode::Esc | KeyCode::Backspace | KeyCode::Char('q') if self.detail.is_some() => self.detail = None,
            KeyCode::Char('q') => return false,
            KeyCode::Down | KeyCode::Char('j') => self.step(1),
            KeyCode::Up | KeyCode::Char('k') => self.step(-1),
            KeyCode::PageDown => self.step(page),
            KeyCode::PageUp => self.step(-page),
            KeyCode::End | KeyCode::Char('G') => self.step(isize::MAX),
            KeyCode::Home | KeyCode::Char('g') => self.step(isize::MIN),
            KeyCode::Tab | KeyCode::Right | KeyCode::Char('l') => self.open(self.tab + 1),
            KeyCode::BackTab | KeyCode::Left | KeyCode::Char('h') => self.open(self.tab + TABS.len() - 1),
            KeyCode::Char(digit @ '1'..='6') => self.open(digit as usize - '1' as usize),
            KeyCode::Char('r') => self.reload(None),
            KeyCode::Enter | KeyCode::Char(' ') => match (entry, &self.inspection) {
                (Some(Entry::Item(item)), Ok(inspection)) => {
                    self.detail = Some(lists::explanation(inspection, &item, self.columns))
                }
                (Some(Entry::Client(id, false)), _) if is_managed => self.ask(Action::Connect(id)),
                (Some(Entry::Client(id, true)), _) if is_managed => self.ask(Action::Disconnect(id)),
                _ => {}
            },
            KeyCode::Char(letter) => {
                let offered = Action::offered(is_managed, TABS[self.tab] == Tab::Doctor).into_iter();
                offered.filter(|(own, ..)| *own == letter).for_each(|(.., action)| self.ask(action));
            }
            _ => {}
        }
        true
    }

    fn step(&mut self, by: isize) {
        self.detail.as_mut().unwrap_or(&mut self.pane).step(by, self.rows);
    }

    fn open(&mut self, tab: usize) {
        (self.tab, self.pane, self.detail, self.is_stale) = (tab % TABS.len(), Pane::default(), None, true);
    }

    fn ask(&mut self, action: Action) {
        match action.question() {
            _ if self.running.is_some() => {}
            Some(_) => self.question = Some(action),
            None => self.start(action),
        }
    }

    fn start(&mut self, action: Action) {
        let (name, env) = (action.name(), self.env.clone());
        self.running = Some((name, std::thread::spawn(move || action.carry_out(&env))));
    }
}
