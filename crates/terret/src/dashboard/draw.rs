//! One frame: the title and tabs, the pane, and the keys. Without colour, every state still shows in the text.

use ratatui::Frame;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span, Text};

use super::actions::Action;
use super::state::{Dashboard, TABS, Tab};
use crate::layout::{pad, stretches, tame, width};
use crate::style::{ACCENT, BAD, FAINT, STRONG, WARN, paint};
use crate::views::status;

/// The rows that are not the pane's.
pub const FRAME_ROWS: usize = 5;

impl Dashboard<'_> {
    pub(super) fn draw(&self, frame: &mut Frame<'_>) {
        let (pane, columns) = (self.detail.as_ref().unwrap_or(&self.pane), usize::from(frame.area().width));
        let headline = self.inspection.as_ref().map_or_else(|_| paint(BAD, "the source has errors"), status::headline);
        let tab = |(at, tab): (usize, &Tab)| match at == self.tab {
            true => paint(ACCENT.bold(), format!("[{} {tab:?}]", at + 1)),
            false => format!(" {} {tab:?} ", paint(FAINT, at + 1)),
        };
        let rule = |note: &str| paint(FAINT, format!("{}{note}", "─".repeat(columns.saturating_sub(width(note)))));
        let mut lines = vec![format!("{} {headline}", paint(ACCENT.bold(), "terret"))];
        lines.extend([TABS.iter().enumerate().map(tab).collect::<Vec<_>>().join(" "), rule("")]);
        lines.extend(pane.head.iter().cloned());
        let room = self.rows.saturating_sub(pane.head.len() + pane.foot.len());
        for at in pane.top..pane.top + room {
            let line = pane.lines.get(at).map_or("", String::as_str);
            lines.push(match pane.entries.is_empty() {
                true => line.to_owned(),
                false if at == pane.cursor => format!("{} {line}", paint(ACCENT.bold(), ">")),
                false => format!("  {line}"),
            });
        }
        lines.extend(pane.foot.iter().cloned());
        let place = format!(" {}-{} of {} ──", pane.top + 1, pane.top + room, pane.lines.len());
        lines.extend([rule(if pane.lines.len() > room { &place } else { "" }), pad(&self.keys(), columns)]);
        let has_colour = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
        frame.render_widget(
            lines.iter().map(|line| styled(&tame(line), has_colour)).collect::<Text<'_>>(),
            frame.area(),
        );
    }

    fn keys(&self) -> String {
        if let Some(question) = self.question.as_ref().and_then(Action::question) {
            return format!("{}  y yes  n no", paint(WARN, question));
        }
        if let Some((name, _)) = &self.running {
            return format!("Running {name}…");
        }
        if self.is_stale {
            return "Reading…".into();
        }
        let is_managed = self.env.find_project().is_some();
        let own = match TABS[self.tab] {
            _ if self.detail.is_some() => ("esc", "back"),
            Tab::Items => ("enter", "explain"),
            Tab::Clients if is_managed => ("enter", "(dis)connect"),
            _ => ("←→", "tabs"),
        };
        let key = |key: &str, label: &str| format!("{} {}", paint(STRONG, key), paint(FAINT, label));
        let actions = Action::offered(is_managed, TABS[self.tab] == Tab::Doctor).into_iter();
        let mut keys = vec![key(own.0, own.1)];
        keys.extend(actions.map(|(own, label, _)| key(&own.to_string(), label)));
        keys.extend([key("r", "reload"), key("q", "quit")]);
        keys.join("  ")
    }
}

/// Painted text in ratatui's terms.
fn styled(text: &str, has_colour: bool) -> Line<'static> {
    let mut style = Style::new();
    let span = |(code, part): (Option<&str>, &str)| {
        style = match code.filter(|_| has_colour) {
            Some("0") => Style::new(),
            Some("1") => style.add_modifier(Modifier::BOLD),
            Some("2") => style.add_modifier(Modifier::DIM),
            Some("31") => style.fg(Color::Red),
            Some("32") => style.fg(Color::Green),
            Some("33") => style.fg(Color::Yellow),
            Some("36") => style.fg(Color::Cyan),
            _ => style,
        };
        Span::styled(part.to_owned(), style)
    };
    stretches(text).map(span).collect()
}
