//! MCP servers in a plugin.

use serde_json::{Value, json};
use terret_dialects::mcp;
use terret_model::{Delivery, Form, RelPath, Result, Server, Transport};

use crate::packer::{Packer, left_behind};

impl Packer<'_> {
    pub(crate) fn servers(&mut self) -> Result<()> {
        for server in &self.input.items.servers {
            if self.is_for(&server.meta) {
                let delivery = self.server(server)?;
                self.deliveries.push(delivery);
            }
        }
        Ok(())
    }

    fn server(&mut self, server: &Server) -> Result<Delivery> {
        let (id, container) = (&server.meta.id, self.container);
        if let Some(path) = self.project_file(server)? {
            let mut delivery = self.delivery(id, Form::None);
            delivery.report(left_behind(path.as_str()));
            return Ok(delivery);
        }
        let entry = match self.entry(server) {
            Ok(entry) => entry,
            Err(reason) => return Ok(self.unsupported(id, reason)),
        };
        let mut delivery = self.delivery(id, Form::Native);
        entry.remarks.problems.into_iter().for_each(|problem| delivery.report(problem));
        delivery.paths.push(self.folder.join(&container.servers.path));
        self.json(&container.servers)["mcpServers"][&id.name] = entry.value.into();
        Ok(delivery)
    }

    fn entry(&self, server: &Server) -> std::result::Result<mcp::Entry, String> {
        let slot = self.target.mcp_slots().next().ok_or("this plugin format has no MCP servers")?;
        let entry = mcp::render(server, slot, &self.target)?;
        let program = slot.stdio.as_ref().and_then(|shape| entry.value.get(&shape.target));
        // `terret mcp exec` finds a server in a project's source, and a plugin's user has none.
        let launched = program == Some(&json!("terret")) && server.target != "terret";
        let spelt = Value::from(entry.value.clone()).to_string();
        if launched || server.variables().iter().any(|name| !spelt.contains(name)) {
            return Err("this plugin format cannot pass it the variables that it refers to".into());
        }
        Ok(entry)
    }

    /// A file of the project that the server is started with.
    fn project_file(&self, server: &Server) -> Result<Option<RelPath>> {
        let words = [&server.target].into_iter().chain(&server.args).filter(|_| server.transport == Transport::Stdio);
        for path in words.filter(|word| word.contains(['/', '.'])).filter_map(|word| RelPath::new(word).ok()) {
            if self.input.project.is_file(&path)? {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }
}
