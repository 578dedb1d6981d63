//! Hooks for a project that leaves terret: each entry runs its script itself, and nothing translates for it.

use terret_clients::{Hooks, Target};
use terret_hook::direct;
use terret_hook::shell::quote;
use terret_model::{Content, Delivery, File, Form, Layer, Output, Problem, ProblemKind, RelPath, Result, SOURCE_DIR};

use super::entries::{dialect_for, has_lists, list_key};
use super::{Obstacle, Pass};
use crate::HookItem;

/// Where hooks' folders go when the source does.
pub(crate) const EJECTED_HOOKS: &str = ".agents/hooks";

impl HookItem {
    /// Where its files are without the source. The personal layer stays, so that git goes on ignoring it.
    pub fn ejected_folder(&self) -> RelPath {
        match self.meta.layer {
            Layer::Local => self.meta.path.folder(),
            _ => RelPath::of(EJECTED_HOOKS).join(&self.meta.id.name),
        }
    }
}

impl<'a> Pass<'a> {
    pub(super) fn standalone_hook(
        &mut self,
        item: &HookItem,
        target: &'a Target,
        dialect: &Hooks,
        delivery: &mut Delivery,
    ) -> Result<std::result::Result<(), Obstacle>> {
        let (hook, personal) = (&item.hook, item.meta.is_personal());
        let (sheet, _) = self.hook_sheet(target, dialect, &hook.event, personal)?;
        let command = |item: &HookItem| {
            let folder = item.ejected_folder();
            let folder = match folder.is_within(SOURCE_DIR) {
                true => self.folder_of(item),
                false => format!("\"$(pwd)\"/{}", quote(folder.as_str())),
            };
            item.direct(dialect, &folder, false)
        };
        let runs_here = |other: &&HookItem| {
            let fires = dialect_for(target, &other.hook.event).is_ok() && other.hook.is_for(&target.client.id);
            fires && other.hook.command.is_some() && other.meta.is_personal() == personal && self.sees(&other.meta)
        };
        let all: Vec<_> =
            self.policy.hooks.iter().filter(runs_here).map(|other| (&other.hook, command(other))).collect();
        let output = match direct::module(dialect, &all, personal, sheet.path.parts().count() - 1) {
            Some(text) => Output::new(sheet.path.clone(), Content::File(File::text(text))),
            None if has_lists(dialect) && !dialect.no_shell => {
                // A client that runs another's entries would run the hook twice with one of its own.
                let mut hosts = dialect.guest.iter().flat_map(|guest| &guest.of);
                let hosts_it =
                    |host: &String| hook.is_for(host) && self.targets.iter().any(|other| other.client.id == *host);
                if hosts.any(hosts_it) {
                    delivery.form = Form::Shared;
                    report(dialect, delivery);
                    return Ok(Ok(()));
                }
                let element = direct::element(dialect, &target.client.id, &item.meta.id.name, hook, &command(item));
                let output = Output::element(sheet.path.clone(), sheet.format, list_key(dialect, &hook.event), element);
                Output { item: Some(item.meta.id.clone()), ..output }
            }
            None => return Ok(Err(Obstacle::lacks("its hooks cannot run a script without terret"))),
        };
        if !self.put(sheet.file, vec![output])? {
            return Ok(Err(Obstacle::Tracked));
        }
        self.through_hooks(delivery, Form::Native, target, dialect, &sheet);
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
