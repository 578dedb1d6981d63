//! Deny and ask rules, protected paths, ignored files, and subagents' tool lists.

use std::path::Path;

use terret_model::text::wildcard;

use super::Guarding;
use super::files::{Touched, below, only_looks, resolved};
use crate::answer::Answer;
use crate::call::Call;
use crate::ignore::hiding;
use crate::rule::{CommandPattern, Decision, Rule, Target};
use crate::settings::Permission;
use crate::shell;

/// A call, with what every rule wants to know about it.
struct Examined<'a> {
    call: &'a Call,
    /// Each simple command, as written and as its bare program with its arguments.
    commands: Vec<[String; 2]>,
    /// For each of those, whether it only reads.
    looks: Vec<bool>,
    touched: Touched,
}

impl Guarding<'_> {
    pub(super) fn permissions(&self, call: &Call) -> Option<Answer> {
        self.project.permissions.first()?;
        let examined = self.examine(call);
        let permissions = self.project.permissions.iter().map(|(permission, _)| permission);
        let strictest =
            permissions.filter(|each| self.applies(&each.rule, &examined)).max_by_key(|each| each.decision)?;
        Some(Answer::decide(strictest.decision, explain(strictest)))
    }

    pub(super) fn ignored_files(&self, call: &Call) -> Option<Answer> {
        self.project.ignore.first()?;
        let root = &self.places.root;
        let hides = |root: &Path, file: &Path| hiding(&self.project.ignore, &below(root, file)?, file.is_dir());
        let shown = Touched::by(call, self.around.home.as_deref()).shown;
        let pattern =
            shown.iter().find_map(|file| hides(root, file).or_else(|| hides(&resolved(root), &resolved(file))))?;
        Some(Answer::deny(format!("The project's settings keep agents from reading `{}`.", pattern.text)))
    }

    pub(super) fn subagent_tools(&self, call: &Call) -> Option<Answer> {
        let name = call.text("agent_type")?;
        let agent = self.project.agents.iter().find(|agent| agent.name == name && self.is_among(&agent.clients))?;
        let examined = self.examine(call);
        let rules = |list: &[String]| list.iter().filter_map(|text| Rule::parse(text).ok()).collect::<Vec<_>>();
        let forbidden = rules(&agent.except).iter().any(|rule| self.applies(rule, &examined));
        let allowed = agent.tools.as_ref().is_none_or(|tools| self.grants(&rules(tools), &examined));
        let tool = call.text("tool_name").unwrap_or("this tool");
        (forbidden || !allowed).then(|| Answer::deny(format!("The subagent `{name}` may not use {tool} in this way.")))
    }

    fn examine<'a>(&self, call: &'a Call) -> Examined<'a> {
        let script = call.argument("command").filter(|_| call.is("Bash")).unwrap_or_default();
        let spell = |command: &shell::Simple| {
            let written: Vec<&str> = command.words.iter().map(|word| word.text.as_str()).collect();
            [written.join(" "), command.invocation().join(" ")]
        };
        let all = shell::commands(script);
        let (commands, looks) = all.iter().map(|command| (spell(command), only_looks(command))).unzip();
        Examined { call, commands, looks, touched: Touched::by(call, self.around.home.as_deref()) }
    }

    /// Whether a restriction touches any part of the call.
    fn applies(&self, rule: &Rule, Examined { call, commands, touched, .. }: &Examined) -> bool {
        match rule.target() {
            // Claude Code's `Edit` rules cover every tool that changes files.
            Target::Tool(tool) => call.uses(tool) || call.is(tool) || (tool == "Edit" && call.is("Write")),
            Target::Mcp { server, tool } => call.uses(&format!("mcp__{server}__{tool}")),
            Target::Command(pattern) => {
                let whole = call.argument("command").filter(|_| call.is("Bash")).map(str::trim);
                commands.iter().flatten().map(String::as_str).chain(whole).any(|command| matches(pattern, command))
            }
            Target::Read(pattern) => touched.read.iter().any(|file| self.covers(&pattern, file)),
            Target::Edit(pattern) => touched.written.iter().any(|file| self.covers(&pattern, file)),
            Target::Domain(domain) => {
                // One client takes its addresses inside a prompt.
                let words =
                    ["url", "prompt"].into_iter().filter_map(|key| call.argument(key)).flat_map(str::split_whitespace);
                call.is("WebFetch") && words.filter_map(host).any(|host| wildcard(&domain.to_lowercase(), &host))
            }
            Target::Named { tool, name } => {
                let given = call.argument(if tool == "Skill" { "skill" } else { "subagent_type" });
                call.is(tool) && given.is_some_and(|given| wildcard(name, given))
            }
            Target::Other => false,
        }
    }

    /// Whether a tool list covers the whole call: each of its commands, where the list names commands.
    fn grants(&self, rules: &[Rule], examined: &Examined) -> bool {
        let may_look = self.reads_by_shell && rules.iter().any(|rule| rule.target() == Target::Tool("Read"));
        let is_granted = |([written, _], looks): (&[String; 2], &bool)| {
            let names = |rule: &Rule| matches!(rule.target(), Target::Command(pattern) if matches(pattern, written));
            (may_look && *looks) || rules.iter().any(names)
        };
        let mut others = rules.iter().filter(|rule| match rule.target() {
            Target::Command(_) => false,
            Target::Read(_) | Target::Edit(_) => !examined.call.is("Bash"),
            _ => true,
        });
        (!examined.commands.is_empty() && examined.commands.iter().zip(&examined.looks).all(is_granted))
            || others.any(|rule| self.applies(rule, examined))
    }
}

/// Commands are compared without their quotes, so a pattern is tried without its own too.
fn matches(pattern: CommandPattern, command: &str) -> bool {
    let (CommandPattern::Prefix(text) | CommandPattern::Whole(text)) = pattern;
    let bare = text.replace(['"', '\''], "");
    let unquoted = match pattern {
        CommandPattern::Prefix(_) => CommandPattern::Prefix(&bare),
        CommandPattern::Whole(_) => CommandPattern::Whole(&bare),
    };
    pattern.matches(command) || unquoted.matches(command)
}

fn host(url: &str) -> Option<String> {
    let authority = url.split_once("://")?.1.split(['/', '\\', '?', '#']).next()?;
    Some(authority.rsplit('@').next()?.split(':').next()?.trim_end_matches('.').to_lowercase())
}

fn explain(permission: &Permission) -> String {
    let what = match (&permission.protects, permission.decision) {
        (Some(path), _) => format!("`{path}` is protected by the project's settings."),
        (None, Decision::Ask) => format!("The project's settings ask before `{}`.", permission.rule),
        (None, _) => format!("The project's settings deny `{}`.", permission.rule),
    };
    permission.reason.as_ref().map_or(what.clone(), |reason| format!("{what} {reason}"))
}
