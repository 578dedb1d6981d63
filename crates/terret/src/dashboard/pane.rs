//! What fills the middle of the screen.

use terret_model::ItemId;

use crate::layout::Page;

/// Lines to scroll through. In a list, each of them stands for an entry.
#[derive(Default)]
pub struct Pane {
    /// Lines above and below that stay in place.
    pub head: Vec<String>,
    pub foot: Vec<String>,
    pub lines: Vec<String>,
    pub entries: Vec<Entry>,
    pub cursor: usize,
    pub top: usize,
}

impl Pane {
    pub fn of(page: Page) -> Self {
        Self { lines: page.lines, ..Self::default() }
    }

    /// A command's output, wrapped.
    pub fn of_text(text: &str, columns: usize) -> Self {
        let mut page = Page::new(columns);
        text.lines().for_each(|line| page.wrap(&line[..line.len() - line.trim_start().len()], line.trim_start()));
        Self::of(page)
    }

    /// Moves the cursor of a list, or else the view, and keeps both within `rows`.
    pub fn step(&mut self, by: isize, rows: usize) {
        let rows = rows.saturating_sub(self.head.len() + self.foot.len()).max(1);
        if self.entries.is_empty() {
            self.top = self.top.saturating_add_signed(by).min(self.lines.len().saturating_sub(rows));
        } else {
            self.cursor = self.cursor.saturating_add_signed(by).min(self.entries.len() - 1);
            self.top = self.top.clamp(self.cursor.saturating_sub(rows - 1), self.cursor);
        }
    }
}

#[derive(Clone)]
pub enum Entry {
    Item(ItemId),
    /// With whether the project serves it.
    Client(String, bool),
}

impl Entry {
    /// Whether both stand for one thing, whatever its state.
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Item(a), Self::Item(b)) => a == b,
            (Self::Client(a, _), Self::Client(b, _)) => a == b,
            _ => false,
        }
    }
}
