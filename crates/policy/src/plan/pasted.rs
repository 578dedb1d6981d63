//! MCP servers for a surface that reads them from no file: terret can only print the settings to paste.

use serde_json::{Map, Value};
use terret_dialects::mcp;
use terret_model::{Code, Delivery, Diagnostic, Form, Kind, Problem, ProblemKind, Server};

use super::{EXCEPT, Pass};

impl Pass<'_> {
    pub(super) fn pasted_servers(&mut self) {
        for target in self.input.targets {
            let section = target.client.pasted_mcp.as_ref();
            let Some(section) = section.filter(|section| target.is_among(&section.shape.surfaces)) else { continue };
            let mut entries = Map::new();
            let is_for = |server: &&Server| server.meta.audience.includes(&target.id) && !server.meta.is_personal();
            for server in self.items.servers.iter().filter(is_for) {
                let mut delivery = Delivery::new(&server.meta.id, &target.id, Form::None);
                delivery.reason = "the client reads MCP servers from no file";
                match mcp::render(server, &section.shape, target) {
                    Ok(entry) => {
                        delivery.form = Form::Fallback;
                        delivery.wait_for(
                            "pasted",
                            &format!("paste the settings that `terret sync` prints {}", section.into),
                        );
                        entry.remarks.problems.into_iter().for_each(|problem| delivery.report(problem));
                        delivery.notes.extend(entry.remarks.notes);
                        entries.insert(server.meta.id.name.clone(), entry.value.into());
                    }
                    Err(obstacle) => delivery.report(Problem::new(ProblemKind::Unsupported, obstacle).hint(EXCEPT)),
                }
                let is_same = |other: &Delivery| {
                    (other.kind, &other.name, &other.surface) == (Kind::Mcp, &delivery.name, &target.id)
                };
                self.plan.deliveries.retain(|other| !is_same(other));
                self.plan.deliveries.push(delivery);
            }
            if !entries.is_empty() {
                let wrap = |inner: Value, key: &String| Map::from_iter([(key.clone(), inner)]).into();
                let settings = section.shape.key.iter().rev().fold(entries.into(), wrap);
                let message = format!(
                    "{} reads MCP servers from no file. Paste this {}:\n{settings:#}",
                    target.name, section.into
                );
                self.plan.warnings.push(Diagnostic::note(Code::Paste, message).hint(&section.secrets));
            }
        }
    }
}
