//! The names that a client's file uses as map keys, as values and in templates. Types check all the rest.

use std::collections::BTreeMap;

use terret_model::{DISABLED_TOOLS, ENABLED_TOOLS, Kind, RelPath, text};

use crate::client::Client;
use crate::fault::Fault;
use crate::names::{
    ARGUMENTS, BEHAVIOUR_KEYS, DOCUMENT_KEYS, EFFORTS, EVENTS, PAYLOAD_FIELDS, SERVER_KEYS, TIERS, TOOLS,
};
use crate::{Cap, Hooks, Launch, Level, McpSlot, Permissions, Reply, ReplyForm, SandboxKeys, Slot, Switch};

const MCP_TOOL: &[&str] = &["server", "tool"];

/// The first fault of a client. With `is_served` off, names that refer to its other sections are left alone.
pub(crate) fn check(client: &Client, client_ids: &[&str], is_served: bool) -> Option<Fault> {
    let mut check = Check { client, is_served, section: "", first: None };
    check.all(client_ids);
    check.first
}

struct Check<'a> {
    client: &'a Client,
    is_served: bool,
    section: &'static str,
    first: Option<Fault>,
}

impl Check<'_> {
    fn all(&mut self, client_ids: &[&str]) {
        // Each section is named, so that a new one does not compile until it is checked.
        #[rustfmt::skip]
        let Client {
            id: _, is_at_home: _, like: _, name: _, programs: _, detect: _, built_in: _, changelog: _, recheck: _,
            notes: _, surfaces: _, words: _, conditions: _, not_read: _, rules, skills, agents, commands, contradicted,
            evidence, models, tools, files, instructions, mcp, pasted_mcp, hooks, permissions, settings, ignore, reviews,
            environment, disable, launch, transcripts, user,
        } = self.client;

        self.section = "";
        self.tools("tools", tools, &["mcp"]);
        self.names("models.tiers", models.tiers.keys(), "a tier", &TIERS);
        self.names("models.efforts", &models.efforts, "an effort", &EFFORTS);
        self.conditions("files.awaits", files.values().flat_map(|file| &file.awaits));
        self.templates("files.path", files.values().map(|file| file.path.as_str()), &[]);
        let is_probed = evidence.values().any(|evidence| evidence.level == Level::Probed);
        self.refuse(is_probed, "evidence.level", "only a recorded probe makes a fact `probed`");
        self.section = "contradicted";
        contradicted.iter().for_each(|claim| self.fact(&claim.evidence, &[]));
        self.section = "instructions";
        for slot in instructions {
            self.fact([slot.evidence.as_deref().unwrap_or("default")], &slot.surfaces);
            self.conditions("awaits", &slot.awaits);
            self.switches(&slot.switch, &slot.caps, &["path"]);
            self.templates("path", [slot.path.as_str()], &[]);
            self.refuse(slot.path.is_root(), "slots", "one of the `slots` has no `path`");
        }
        for (section, kind, slots) in [
            ("rules", Kind::Rule, rules),
            ("skills", Kind::Skill, skills),
            ("agents", Kind::Agent, agents),
            ("commands", Kind::Command, commands),
        ] {
            self.section = section;
            slots.iter().for_each(|slot| self.slot(kind, slot));
        }
        self.section = "mcp";
        for slot in mcp {
            self.files("file", [&slot.file]);
            self.switches(&slot.switches, &[], &[]);
            self.templates("tool_names", &slot.tool_names, &["server", "tool"]);
            self.servers(slot);
        }
        self.section = "pasted_mcp";
        pasted_mcp.iter().for_each(|pasted| self.servers(&pasted.shape));
        self.section = "hooks";
        hooks.iter().for_each(|hooks| self.hooks(hooks, client_ids));
        self.section = "permissions";
        permissions.iter().for_each(|permissions| self.permissions(permissions));
        self.section = "settings";
        if let Some(settings) = settings {
            self.fact(&settings.evidence, &settings.surfaces);
            self.files("file", settings.local_file.iter().chain([&settings.file]));
            self.names("efforts", &settings.efforts, "an effort", &EFFORTS);
            settings.sandbox.iter().for_each(|sandbox| self.sandbox(sandbox));
        }
        self.section = "ignore";
        ignore.iter().for_each(|file| self.fact(&file.evidence, &file.surfaces));
        self.section = "reviews";
        reviews.iter().for_each(|file| self.fact(&file.evidence, &[]));
        self.section = "environment";
        for file in environment {
            self.fact(&file.evidence, &file.surfaces);
            self.files("file", &file.file);
            let scripts = file.setup.iter().chain(&file.cleanup);
            self.templates("value", scripts.flat_map(|it| text::strings(&it.value)), &["script"]);
            let known = ["script", "name", "program", "arguments", "cwd", "port", "env"];
            self.templates("dev", file.dev.iter().flat_map(|it| text::strings(&it.value)), &known);
        }
        self.section = "disable";
        for switch in disable {
            self.fact(&switch.evidence, &switch.surfaces);
            self.files("file", [&switch.file]);
            self.templates(
                "key",
                switch.key.iter().map(String::as_str).chain(switch.value.as_str()),
                &["name", "path"],
            );
        }
        self.section = "launch";
        launch.iter().for_each(|launch| self.launch(launch));
        self.section = "transcripts";
        if let Some(transcripts) = transcripts {
            self.fact(&transcripts.evidence, &[]);
            self.templates("pattern", transcripts.uses.iter().flat_map(|form| &form.pattern), &["name"]);
        }
        // Its file is one of the home folder's.
        self.section = "user";
        self.surfaces("wins_on", user.wins_on.keys());
        self.section = "user.trust";
        self.is_served &= self.client.is_at_home;
        self.switches(&user.trust, &[], &["path"]);
        self.section = "user.import_answers";
        self.files("file", user.import_answers.iter().map(|answers| &answers.file));
        self.templates("key", user.import_answers.iter().flat_map(|answers| &answers.key), &["path"]);
    }

    fn slot(&mut self, kind: Kind, slot: &Slot) {
        self.fact([slot.evidence.as_deref().unwrap_or("default")], &slot.surfaces);
        self.conditions("awaits", &slot.awaits);
        self.templates("entry", slot.caps.iter().flat_map(|cap| &cap.list.entry), &["name", "description"]);
        self.switches(&slot.switches, &slot.caps, &["path", "name", "description"]);
        self.files("declared", slot.declared.iter().map(|declared| &declared.file));
        self.names("fields", slot.fields.keys(), "a portable key", &[&DOCUMENT_KEYS[..], &BEHAVIOUR_KEYS].concat());
        self.names("requires", &slot.requires, "a key that can be required", &["name", "description"]);
        self.tools("tool_names", &slot.tool_names, &["mcp"]);
        self.tools("tool_aliases", &slot.tool_aliases, &["*"]);
        self.templates("include", slot.declared.iter().flat_map(|declared| &declared.include), &["path"]);
        self.templates("path", [slot.path.as_str()], &[]);
        self.templates("shell", &slot.arguments.shell, &["command"]);
        self.templates("file", &slot.arguments.file, &["path"]);
        self.templates("reserved", &slot.arguments.reserved, &["word"]);
        self.templates("effort_in_model", &slot.effort_in_model, &["model", "effort"]);
        self.refuse(slot.path.is_root(), "slots", "one of the `slots` has no `path`");
        let lacks_suffixes = kind != Kind::Skill && slot.suffixes.is_empty() && slot.list.is_none();
        self.refuse(lacks_suffixes, "slots", "one of the `slots` has no `suffixes`");
        let is_text = slot.list.is_some() && slot.syntax.format().is_none();
        self.refuse(is_text, "list", "a slot with a `list` needs the syntax `json`, `toml` or `yaml`");
    }

    fn servers(&mut self, slot: &McpSlot) {
        self.fact([slot.evidence.as_deref().unwrap_or("default")], &slot.surfaces);
        self.conditions("awaits", &slot.awaits);
        let shapes = slot.stdio.iter().chain(&slot.http).chain(&slot.sse);
        self.names("fields", shapes.flat_map(|shape| shape.fields.keys()), "a portable key", &SERVER_KEYS);
        self.names("filter", slot.filter.keys(), "a list of tools", &[ENABLED_TOOLS, DISABLED_TOOLS]);
        self.files("switched_off", slot.switched_off.iter().map(|list| &list.file));
        self.templates("variable", &slot.variable, &["name"]);
        self.templates("variable_or", &slot.variable_or, &["name", "default"]);
        self.refuse(slot.listed && slot.name_key.is_none(), "listed", "servers that are `listed` need a `name_key`");
    }

    fn hooks(&mut self, hooks: &Hooks, client_ids: &[&str]) {
        self.fact(&hooks.evidence, &hooks.surfaces);
        self.files("file", hooks.file.iter().chain(&hooks.local_file));
        self.conditions("awaits", hooks.awaits.iter().chain(hooks.awaits_on.values()));
        self.surfaces("awaits_on", hooks.awaits_on.keys());
        self.surfaces("marks", hooks.marks.keys());
        self.surfaces("announced_names", &hooks.announced_names);
        self.surfaces("names_subagent", hooks.names_subagent.iter().filter(|id| *id != "*"));
        self.names("guest.of", hooks.guest.iter().flat_map(|guest| &guest.of), "a client", client_ids);
        self.names("events", hooks.events.keys(), "a portable event", &EVENTS);
        self.tools("tools", &hooks.tools, &[]);
        self.names("arguments", hooks.arguments.keys(), "a portable argument", &ARGUMENTS);
        let fields = hooks.payloads.iter().flat_map(|payload| payload.fields.keys()).chain(hooks.values.keys());
        self.names("fields", fields, "a portable field", &PAYLOAD_FIELDS);
        let known = ["command", "windows_command", "closed", "seconds", "milliseconds", "event", "name", "matcher"];
        self.templates("handler", text::strings(&hooks.handler), &known);
        self.templates("key", hooks.key.iter().flatten(), &["event"]);
        self.templates("path", hooks.path.iter().chain(&hooks.local_path).map(RelPath::as_str), &["event"]);
        self.templates("mcp", &hooks.mcp, MCP_TOOL);
        self.answers(&hooks.answers);
        for event in hooks.events.values() {
            self.surfaces("events", event.surfaces.iter().chain(event.ignored.keys()));
            self.templates("events.mcp", &event.mcp, MCP_TOOL);
            self.answers(&event.answers);
        }
    }

    fn answers(&mut self, answers: &BTreeMap<Reply, ReplyForm>) {
        for form in answers.values() {
            if let ReplyForm::Json(template) = form {
                self.templates("answers", template.values().flat_map(text::strings), &["text", "input", "event"]);
            }
        }
    }

    /// A placeholder may stand in a key too, so each table is checked as text.
    fn sandbox(&mut self, sandbox: &SandboxKeys) {
        let SandboxKeys { set, writable, online, offline, unreadable, unreadable_outside, read_only, .. } = sandbox;
        let with_path = [writable, unreadable, unreadable_outside, read_only].into_iter().flatten();
        self.templates("sandbox", with_path.map(ToString::to_string), &["path"]);
        self.templates("sandbox", online.iter().chain(offline).chain([set]).map(ToString::to_string), &[]);
    }

    fn permissions(&mut self, permissions: &Permissions) {
        let Permissions { forms, tools, .. } = permissions;
        self.fact(&permissions.evidence, &permissions.surfaces);
        self.files("file", permissions.file.iter().chain(&permissions.local_file));
        self.conditions("awaits", &permissions.awaits);
        self.names("tools", tools.keys(), "a portable tool", &TOOLS);
        let native: Vec<&str> = tools.values().map(String::as_str).collect();
        self.names("with_patterns", &permissions.with_patterns, "among the section's `tools`", &native);
        let with_text = [&forms.prefix, &forms.program, &forms.read, &forms.edit, &forms.domain];
        self.templates("forms", with_text.into_iter().flatten(), &["text"]);
        self.templates("forms.mcp", &forms.mcp, MCP_TOOL);
    }

    fn launch(&mut self, launch: &Launch) {
        self.surfaces("surface", &launch.surface);
        let texts =
            launch.args.iter().chain(&launch.subfolder_args).chain(launch.env.values()).chain(launch.files.values());
        self.templates("args", texts, &["url", "home", "project", "prompt"]);
        self.templates("server_args", &launch.server_args, &["server"]);
        let names = launch.mcp.iter().flat_map(|call| call.namespace.iter().chain([&call.tool]));
        self.templates("mcp", names, &["server", "tool"]);
        self.templates("command", launch.command.iter().flatten().chain(&launch.bare_skill), &["name"]);
        for (key, call, known) in [
            ("shell", &launch.shell, &["command"][..]),
            ("mcp", &launch.mcp, &["server", "tool"][..]),
            ("read", &launch.read, &["path"][..]),
            ("write", &launch.write, &["path", "text"][..]),
        ] {
            self.templates(key, call.iter().flat_map(|call| text::strings(&call.input)), known);
        }
    }

    fn switches<'s>(&mut self, switches: impl IntoIterator<Item = &'s Switch>, caps: &'s [Cap], known: &[&str]) {
        for switch in switches.into_iter().chain(caps.iter().flat_map(|cap| &cap.raise)) {
            self.files("file", switch.files());
            self.templates("key", &switch.key, &["path"]);
            self.templates("value", text::strings(&switch.value), known);
        }
    }

    /// A map from portable tools, and `more`, to native names.
    fn tools(&mut self, key: &str, tools: &BTreeMap<String, Vec<String>>, more: &[&str]) {
        self.names(key, tools.keys(), "a portable tool", &[&TOOLS[..], more].concat());
        self.templates(key, tools.values().flatten(), MCP_TOOL);
    }

    /// Where a fact comes from, and the surfaces for which it holds.
    fn fact(&mut self, evidence: impl IntoIterator<Item: AsRef<str>>, surfaces: &[String]) {
        self.reference("evidence", evidence, "in [evidence]", &self.client.evidence);
        self.surfaces("surfaces", surfaces);
    }

    fn files(&mut self, key: &str, names: impl IntoIterator<Item: AsRef<str>>) {
        self.reference(key, names, "in [files]", &self.client.files);
    }

    fn conditions(&mut self, key: &str, names: impl IntoIterator<Item: AsRef<str>>) {
        self.reference(key, names, "in [conditions]", &self.client.conditions);
    }

    fn surfaces(&mut self, key: &str, ids: impl IntoIterator<Item: AsRef<str>>) {
        let known: BTreeMap<_, _> = self.client.surfaces.iter().map(|surface| (surface.id.clone(), ())).collect();
        self.reference(key, ids, "in `surfaces`", &known);
    }

    fn reference<T>(
        &mut self,
        key: &str,
        names: impl IntoIterator<Item: AsRef<str>>,
        what: &str,
        table: &BTreeMap<String, T>,
    ) {
        if self.is_served {
            self.names(key, names, what, &table.keys().map(String::as_str).collect::<Vec<_>>());
        }
    }

    fn names(&mut self, key: &str, names: impl IntoIterator<Item: AsRef<str>>, what: &str, known: &[&str]) {
        if let Some(name) = names.into_iter().find(|name| !known.contains(&name.as_ref())) {
            self.first.get_or_insert(Fault::unknown(&format!("{}.{key}", self.section), name.as_ref(), what, known));
        }
    }

    /// A placeholder is a word in braces. After `$` it is a variable, unless it looks like one of the `known`.
    fn templates(&mut self, key: &str, templates: impl IntoIterator<Item: AsRef<str>>, known: &[&str]) {
        for template in templates {
            let template = template.as_ref();
            for (start, _) in template.match_indices('{') {
                let Some((word, _)) = template[start + 1..].split_once('}') else { continue };
                let is_word = !word.is_empty() && word.chars().all(|it| it.is_ascii_alphabetic() || it == '_');
                if !is_word || known.contains(&word) {
                    continue;
                }
                let is_variable = template[..start].ends_with('$')
                    && (word.contains(char::is_uppercase) || text::nearest(word, known.iter().copied()).is_none());
                if !is_variable {
                    let spelt: Vec<String> = known.iter().map(|name| format!("{{{name}}}")).collect();
                    let spelt: Vec<&str> = spelt.iter().map(String::as_str).collect();
                    self.names(key, [format!("{{{word}}}")], "a placeholder here", &spelt);
                }
            }
        }
    }

    fn refuse(&mut self, is_wrong: bool, key: &str, message: &str) {
        if is_wrong && self.is_served {
            self.first.get_or_insert(Fault::new(&format!("{}.{key}", self.section), message));
        }
    }
}
