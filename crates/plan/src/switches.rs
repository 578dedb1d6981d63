//! The settings of a client that delivery depends on.

use serde_json::Value;
use terret_clients::{Cap, ConfigFile, Surface, Switch};
use terret_model::{Awaits, Code, Content, Delivery, Output, Place, Problem, ProblemKind, RelPath, Result};

use crate::pass::Pass;

/// How a switch stands before this pass.
pub(crate) enum Position {
    /// The user, or the tracked pass, has set it.
    On,
    /// This output would set it.
    Off(Output),
    /// The user has set it otherwise, or it is in a tracked file and only personal output needs it.
    Stuck,
}

pub(crate) fn awaits(target: &Surface, condition: Option<&String>) -> Option<Awaits> {
    let condition = condition?.clone();
    Some(Awaits { cure: target.client.conditions.get(&condition)?.cure.clone(), condition })
}

/// A slot's switch with the name and description of one item in its value.
pub(crate) fn about(switch: &Switch, name: &str, description: &str) -> Switch {
    let mut switch = switch.clone();
    for value in switch.value.as_object_mut().into_iter().flat_map(|keys| keys.values_mut()) {
        if let Value::String(text) = value {
            *text = text.replace("{name}", name).replace("{description}", description);
        }
    }
    switch
}

impl Pass<'_> {
    /// `delivered` is the file that `{path}` stands for.
    pub fn position(&self, target: &Surface, switch: &Switch, delivered: Option<&RelPath>) -> Result<Position> {
        let position = self.position_in(target.client.files.get(&switch.file), switch, delivered)?;
        match switch.local_file.as_ref().filter(|_| self.user_files.is_personal()) {
            Some(local) if matches!(position, Position::Stuck) => {
                self.position_in(target.client.files.get(local), switch, delivered)
            }
            _ => Ok(position),
        }
    }

    fn position_in(&self, file: Option<&ConfigFile>, switch: &Switch, delivered: Option<&RelPath>) -> Result<Position> {
        let Some(file) = file else { return Ok(Position::Stuck) };
        let switch = delivered.map_or_else(|| switch.clone(), |path| switch.for_path(&self.user_files.spelt(path)));
        let path = self.user_files.config_path(file)?;
        match self.user_files.users_value(&path, file.format, &switch.key)? {
            Some(found) if switch.is_set_by(&found) => return Ok(Position::On),
            Some(found) if !(switch.element && found.is_array()) => return Ok(Position::Stuck),
            _ => {}
        }
        let (format, key, value, place) = (file.format, switch.key, switch.value, Place::Last);
        let content = if switch.element {
            Content::Element { format, key, value, place }
        } else {
            Content::Key { format, key, value, place }
        };
        let output = Output::new(path, content);
        // The user's own entry for that item stays the only one.
        if self.is_tracked(&output) || self.user_files.has_namesake(&output, "name")? {
            return Ok(Position::On);
        }
        Ok(if self.user_files.may_write(&output.path)? { Position::Off(output) } else { Position::Stuck })
    }

    /// Sets a switch, unless it is stuck. Says whether it is then on.
    pub fn turn_on(&mut self, target: &Surface, switch: &Switch, delivered: Option<&RelPath>) -> Result<bool> {
        let memo = (target.id.clone(), [&switch.key[..], &[switch.value.to_string()]].concat());
        let varies = switch.value.as_str().is_some_and(|pattern| pattern.contains("{path}"));
        if let Some(on) = self.switched.get(&memo).filter(|_| !varies) {
            return Ok(*on);
        }
        let on = match (self.position(target, switch, delivered)?, target.client.files.get(&switch.file)) {
            (Position::Off(output), Some(file)) => self.set(file, output).map(|()| true)?,
            (position, _) => matches!(position, Position::On),
        };
        self.switched.insert(memo, on);
        Ok(on)
    }

    /// Sets a switch in a package too, for a client that reads settings only where it is started.
    pub fn turn_on_in_package(
        &mut self,
        target: &Surface,
        switch: &Switch,
        delivered: &RelPath,
        package: &RelPath,
    ) -> Result<()> {
        let is_root_only = target.client.hooks.as_ref().is_some_and(|hooks| hooks.root_only);
        let Some(file) = target.client.files.get(&switch.file).filter(|_| is_root_only) else { return Ok(()) };
        let file = ConfigFile { path: package.join(&file.path), instead: Vec::new(), ..file.clone() };
        match self.position_in(Some(&file), switch, Some(delivered))? {
            Position::Off(output) => self.set(&file, output),
            Position::On | Position::Stuck => Ok(()),
        }
    }

    /// Raises a cap that `size` passes, or else reports it, on the deliveries that `affected` picks.
    pub fn fit(
        &mut self,
        target: &Surface,
        cap: &Cap,
        size: usize,
        what: &str,
        way_out: &str,
        affected: impl Fn(&Delivery) -> bool,
    ) -> Result<()> {
        let (mut holding, mut raised) = (cap.limit, None);
        let setting = cap.raise.as_ref().and_then(|switch| Some((switch, target.client.files.get(&switch.file)?)));
        if let Some((switch, file)) = setting.filter(|_| size > 0) {
            let path = self.user_files.config_path(file)?;
            // The user's own setting may be lower than the client's default.
            let own = self.user_files.users_value(&path, file.format, &switch.key).ok().flatten();
            holding = own.and_then(|own| own.as_u64()?.try_into().ok()).unwrap_or(holding);
            // In steps, so that the setting seldom changes, and with room for the user's own instructions in their home.
            let limit = (size + cap.limit / 4).next_multiple_of(cap.limit.max(1));
            if size > holding && self.turn_on(target, &Switch { value: limit.into(), ..switch.clone() }, None)? {
                let message =
                    format!("{what} {size}, so `{}` is raised from {} to {limit}", switch.key.join("."), cap.limit);
                self.plan.warnings.push(terret_model::Diagnostic::note(Code::CapRaised, &message).file(&path));
                raised = Some(message);
            }
        }
        if size <= holding {
            return Ok(());
        }
        let hint = cap
            .raise
            .as_ref()
            .map_or(way_out.to_owned(), |switch| format!("raise `{}`, or {way_out}", switch.key.join(".")));
        let problem =
            Problem::new(ProblemKind::OverCap, format!("{what} {size}; beyond {holding} the client {}", cap.beyond))
                .hint(hint);
        for delivery in
            self.plan.deliveries.iter_mut().filter(|delivery| delivery.surface == target.id && affected(delivery))
        {
            match &raised {
                Some(note) => delivery.note(note),
                None => delivery.report(problem.clone()),
            }
        }
        Ok(())
    }
}
