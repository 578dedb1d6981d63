//! Hooks for a project that leaves terret: each entry runs its script itself, and nothing translates for it.

use terret_clients::{HookLayout, Hooks, Surface};
use terret_hook::direct;
use terret_hook::shell::quote;
use terret_model::{
    Content, Delivery, File, Form, Layer, Meta, Output, Problem, ProblemKind, RelPath, Result, SOURCE_DIR,
};
use terret_source::{Held, HookItem};

use crate::hook_entries::{dialect_for, has_lists, list_key};
use crate::hooks::direct_command;
use crate::obstacle::{Arrival, Obstacle};
use crate::pass::Pass;

/// Where hooks' folders go when the source does.
pub const EJECTED_HOOKS: &str = ".agents/hooks";

/// Where a hook's files are without the source. The personal layer stays, so that git goes on ignoring it.
pub fn ejected_folder(hook: &Meta) -> RelPath {
    if hook.is_home() {
        RelPath::root()
    } else if hook.layer == Layer::Local {
        hook.path.folder()
    } else {
        RelPath::of(EJECTED_HOOKS).join(&hook.id.name)
    }
}

impl<'a> Pass<'a> {
    /// For each client that takes its hooks as a plugin, one that runs the team's and one that runs the personal ones.
    pub fn standalone_modules(&mut self) -> Result<()> {
        for target in self.targets {
            let Some(dialect) = &target.client.hooks else { continue };
            for personal in [false, true] {
                let runs_here = |item: &&HookItem| {
                    let fires = dialect_for(target, &item.hook.event).is_ok() && item.hook.is_for(&target.client.id);
                    let lacks = |held: &Held| self.is_for(&item.meta, target) && held.by(&target.id).is_none();
                    let fires = fires && self.held(&item.meta).is_none_or(lacks);
                    fires && item.hook.command.is_some() && item.meta.is_personal() == personal
                };
                let hooks = self.items.hooks.iter().filter(runs_here);
                let hooks: Vec<_> = hooks.map(|item| (&item.hook, self.standalone_command(item, dialect))).collect();
                let Some((first, _)) = hooks.first() else { continue };
                let (file, _) = self.hooks_file(target, dialect, &first.event, personal)?;
                if let Some(text) = direct::module(dialect, &hooks, personal, file.path.parts().count() - 1) {
                    self.put(file.data, Output::new(file.path, Content::File(File::text(text))))?;
                }
            }
        }
        Ok(())
    }

    fn standalone_command(&self, item: &HookItem, dialect: &Hooks) -> String {
        let folder = ejected_folder(&item.meta);
        let folder = match folder.is_within(SOURCE_DIR) {
            true => self.folder_of(item),
            false => format!("\"$(pwd)\"/{}", quote(folder.as_str())),
        };
        direct_command(item, dialect, &folder, false)
    }

    pub fn standalone_hook(
        &mut self,
        item: &HookItem,
        target: &'a Surface,
        dialect: &Hooks,
        delivery: &mut Delivery,
    ) -> Result<Arrival> {
        let (hook, personal) = (&item.hook, item.meta.is_personal());
        let (file, _) = self.hooks_file(target, dialect, &hook.event, personal)?;
        let written = if dialect.layout == HookLayout::ServerPlugin {
            self.may_write(&file.path)? || (!personal && self.user_files.in_the_way(&file.path).is_none())
        } else if has_lists(dialect) && !dialect.no_shell {
            // A client that runs another's entries would run the hook twice with one of its own.
            let mut hosts = dialect.guest.iter().flat_map(|guest| &guest.of);
            if hosts.any(|host| hook.is_for(host) && self.targets.iter().any(|other| other.client.id == *host)) {
                delivery.form = Form::Shared;
                report(dialect, delivery);
                return Ok(Ok(()));
            }
            let command = self.standalone_command(item, dialect);
            let element = direct::element(dialect, &target.client.id, &item.meta.id.name, hook, &command);
            let output = Output::element(file.path.clone(), file.format, list_key(dialect, &hook.event), element);
            self.put(file.data, output.carrying(&item.meta))?
        } else {
            return Ok(Err(Obstacle::lacks("its hooks cannot run a script without terret")));
        };
        if !written {
            return Ok(Err(self.unwritable(&file.path)));
        }
        self.through_hooks(delivery, Form::Native, target, dialect, &file);
        report(dialect, delivery);
        Ok(Ok(()))
    }
}

fn report(dialect: &Hooks, delivery: &mut Delivery) {
    if !dialect.portable && has_lists(dialect) {
        let problem = Problem::new(
            ProblemKind::Lost,
            "its script now gets this client's own payload, and its answer is not translated",
        );
        delivery.report(
            problem.hint("a script that reads `tool_input.command` and exits with 2 works as before; try any other"),
        );
    }
}
