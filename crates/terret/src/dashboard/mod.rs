//! The dashboard: the pages of the inspecting commands in one screen, with keys for the commands that change things.

mod actions;
mod draw;
mod lists;
mod pane;
mod state;

use std::io::{self, IsTerminal};
use std::time::Duration;

use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEventKind};
use terret_model::{Diagnostic, Result};
use terret_project::{Environment, roots};

use self::pane::Pane;
use self::state::Dashboard;
use crate::context::Context;

pub fn can_open(Context { env, format, .. }: &Context) -> bool {
    let is_capable = io::stdout().is_terminal() && env.system.variable("TERM").is_none_or(|term| term != "dumb");
    is_capable && env.interactive && !format.quiet && !env.user
}

pub fn run(env: &Environment) -> Result<()> {
    roots::repository(env)?;
    let mut dashboard = Dashboard::new(env);
    // Log lines would tear the screen.
    log::set_max_level(log::LevelFilter::Off);
    let ended = ratatui::try_init().and_then(|mut terminal| serve(&mut dashboard, &mut terminal));
    ratatui::restore();
    Ok(ended.map_err(|error| Diagnostic::io("use", "the terminal", &error).hint("`terret status` needs none"))?)
}

fn serve(dashboard: &mut Dashboard<'_>, terminal: &mut DefaultTerminal) -> io::Result<()> {
    loop {
        let size = terminal.size()?;
        let columns = usize::from(size.width).clamp(60, 120);
        dashboard.is_stale |= columns != dashboard.columns;
        dashboard.columns = columns;
        dashboard.rows = usize::from(size.height).saturating_sub(draw::FRAME_ROWS);
        if let Some((_, thread)) = dashboard.running.take_if(|(_, thread)| thread.is_finished()) {
            dashboard.reload(Some(Pane::of_text(&thread.join().unwrap_or_default(), columns)));
        }
        if dashboard.is_stale {
            terminal.draw(|frame| dashboard.draw(frame))?;
            dashboard.refill();
        }
        dashboard.pane.step(0, dashboard.rows);
        terminal.draw(|frame| dashboard.draw(frame))?;
        if dashboard.running.is_some() && !event::poll(Duration::from_millis(100))? {
            continue;
        }
        match event::read()? {
            Event::Key(key) if key.kind == KeyEventKind::Press && !dashboard.press(key) => return Ok(()),
            _ => {}
        }
    }
}
