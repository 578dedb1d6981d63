//! The dashboard: the pages of the inspecting commands in one screen, with keys for the commands that change things.

mod actions;
mod draw;
mod lists;

use std::io::{self, IsTerminal};
use std::thread::JoinHandle;
use std::time::Duration;

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use terret_model::{Diagnostic, Result};

use self::actions::Action;
use self::lists::Entry;
use crate::commands::{doctor, usage};
use crate::context::Context;
use crate::layout::Page;
use crate::outcome::Outcome;
use crate::project::Selection;
use crate::sight::Sight;
use crate::views;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Tab {
    Status,
    Items,
    Clients,
    Cost,
    Doctor,
    Usage,
}

const TABS: [Tab; 6] = [Tab::Status, Tab::Items, Tab::Clients, Tab::Cost, Tab::Doctor, Tab::Usage];

/// Lines to scroll through. In a list, each of them stands for an entry.
#[derive(Default)]
struct Pane {
    /// Lines above and below that stay in place.
    head: Vec<String>,
    foot: Vec<String>,
    lines: Vec<String>,
    entries: Vec<Entry>,
    cursor: usize,
    top: usize,
}

struct Dashboard<'a> {
    context: &'a Context,
    sight: Result<Sight>,
    tab: usize,
    /// The tab's pane, and above it an explanation or a command's output, if one is open.
    pane: Pane,
    detail: Option<Pane>,
    /// An action that waits for a yes.
    question: Option<Action>,
    running: Option<(String, JoinHandle<String>)>,
    is_stale: bool,
    columns: usize,
    rows: usize,
}

pub fn can_open() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub fn run(context: &Context) -> Result<Outcome> {
    crate::sight::repository(context)?;
    let (sight, (tab, pane, detail, question, running, columns, rows)) = (look(context), Default::default());
    let mut dashboard =
        Dashboard { context, sight, tab, pane, detail, question, running, is_stale: true, columns, rows };
    let ended = ratatui::try_init().and_then(|mut terminal| dashboard.serve(&mut terminal));
    ratatui::restore();
    ended.map_err(|error| Diagnostic::io("use", "the terminal", &error).hint("`terret status` needs none"))?;
    Ok(Outcome::default())
}

fn look(context: &Context) -> Result<Sight> {
    Sight::look(context, &Selection::default())
}

impl Pane {
    fn of(page: Page) -> Self {
        Self { lines: page.lines, ..Self::default() }
    }

    /// A command's output, wrapped.
    fn of_text(text: &str, columns: usize) -> Self {
        let mut page = Page::new(columns);
        text.lines().for_each(|line| page.wrap(&line[..line.len() - line.trim_start().len()], line.trim_start()));
        Self::of(page)
    }

    /// Moves the cursor of a list, or else the view, and keeps both within `rows`.
    fn step(&mut self, by: isize, rows: usize) {
        let rows = rows.saturating_sub(self.head.len() + self.foot.len()).max(1);
        if self.entries.is_empty() {
            self.top = self.top.saturating_add_signed(by).min(self.lines.len().saturating_sub(rows));
        } else {
            self.cursor = self.cursor.saturating_add_signed(by).min(self.entries.len() - 1);
            self.top = self.top.clamp(self.cursor.saturating_sub(rows - 1), self.cursor);
        }
    }
}

impl Dashboard<'_> {
    fn serve(&mut self, terminal: &mut DefaultTerminal) -> io::Result<()> {
        loop {
            let size = terminal.size()?;
            let columns = usize::from(size.width).clamp(60, 120);
            self.is_stale |= columns != std::mem::replace(&mut self.columns, columns);
            self.rows = usize::from(size.height).saturating_sub(draw::FRAME_ROWS);
            if let Some((_, thread)) = self.running.take_if(|(_, thread)| thread.is_finished()) {
                self.detail = Some(Pane::of_text(&thread.join().unwrap_or_default(), self.columns));
                (self.sight, self.is_stale) = (look(self.context), true);
            }
            if self.is_stale {
                terminal.draw(|frame| self.draw(frame))?;
                let (cursor, top) = (self.pane.cursor, self.pane.top);
                let fault = |failure| Pane::of_text(&Outcome::from(failure).transcript(), self.columns);
                let pane = self.fill().unwrap_or_else(fault);
                // The cursor stays on its entry, which may have moved.
                let chosen = self.pane.entries.get(cursor);
                let moved = chosen.and_then(|chosen| pane.entries.iter().position(|entry| entry.is(chosen)));
                self.pane = Pane { cursor: moved.unwrap_or(cursor), top, ..pane };
                self.is_stale = false;
            }
            self.pane.step(0, self.rows);
            terminal.draw(|frame| self.draw(frame))?;
            if self.running.is_some() && !event::poll(Duration::from_millis(100))? {
                continue;
            }
            match event::read()? {
                Event::Key(key) if key.kind == KeyEventKind::Press && !self.press(key) => return Ok(()),
                _ => {}
            }
        }
    }

    fn fill(&self) -> Result<Pane> {
        let (sight, columns) = (self.sight.as_ref().map_err(Clone::clone), self.columns);
        Ok(match TABS[self.tab] {
            Tab::Status => Pane::of(views::status::body(sight?, columns)),
            Tab::Items => lists::items(sight?, columns),
            Tab::Clients => lists::clients(sight?, columns)?,
            Tab::Cost => Pane::of(views::cost::page(sight.clone()?, &sight?.cost(), true, columns)),
            Tab::Doctor => {
                let tree = terret_tree::Tree::new(self.context.likely_root());
                Pane::of(doctor::Checkup::of(self.context, &tree, &Selection::default(), None)?.page(true, columns))
            }
            Tab::Usage => {
                let (mut page, outcome) =
                    usage::report(&usage::Args::everything(), self.context, Some(sight?), columns, &|_| {})?;
                page.lines.extend(Pane::of_text(&outcome.transcript(), columns).lines);
                Pane::of(page)
            }
        })
    }

    /// False to leave.
    fn press(&mut self, key: KeyEvent) -> bool {
        if key.modifiers.contains(KeyModifiers::CONTROL) {
            return key.code != KeyCode::Char('c');
        }
        if let Some(action) = self.question.take() {
            if key.code == KeyCode::Char('y') {
                self.start(action);
            }
            return true;
        }
        let (page, is_managed) = (self.rows.cast_signed() - 2, self.context.find_project().is_some());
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
            KeyCode::Char('r') => (self.sight, self.detail, self.is_stale) = (look(self.context), None, true),
            KeyCode::Enter | KeyCode::Char(' ') => match (entry, &self.sight) {
                (Some(Entry::Item(item)), Ok(sight)) => {
                    self.detail = Some(lists::explanation(sight, &item, self.columns))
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
        let (name, context) = (action.name(), self.context.clone());
        self.running = Some((name, std::thread::spawn(move || action.carry_out(&context))));
    }
}
