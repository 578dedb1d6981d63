//! Where a client's own rules fall short: calls that get past its question, and a project's rule that beats the user's.

use serde_json::Value;
use terret_clients::{PermissionLayout, Permissions};
use terret_tree::git::worktree;

use super::context::Context;
use super::matching::Examined;
use crate::answer::Answer;
use crate::native::read_key;
use crate::rule::{CommandPattern, Decision, Rule, Target};
use crate::shell::{assignment, is_among};

/// A hook cannot ask in the clients that have such rules, so the agent is told how to get the client's own question.
pub fn missed_question(context: &Context, examined: &Examined) -> Option<Answer> {
    let (call, mut asks) = (examined.call, context.project.native_asks.iter());
    asks.find_map(|permission| {
        // Outside a repository, the patterns of a tool map start at the root of the file system.
        let sees_paths = || tool_map(context).is_none() || worktree(&examined.root).is_some();
        let script = call.argument("command").unwrap_or_default();
        let advice = match permission.rule.target() {
            Target::Command(pattern) if !is_plain(pattern, script) => {
                "Run that command alone, with no redirection, substitution, variable or wrapper and with signs such as \
                 `~` or `*` in single quotes, and the user will be asked."
            }
            Target::Command(pattern) if !is_plain(as_native(context, pattern), script) => {
                "This client cannot ask for that command, so ask the user to run it."
            }
            Target::Read(_) | Target::Edit(_) if !sees_paths() => "This client cannot ask for it outside a repository.",
            Target::Read(_) if !call.is("Read") => "Use the tool that reads a file, and the user will be asked.",
            Target::Edit(_) if !call.is("Edit") && !call.is("Write") => {
                "Use the edit tool, and the user will be asked."
            }
            _ => return None,
        };
        let reason = format!("The project's settings ask before `{}`. {advice}", permission.rule);
        examined.concerns(permission.target()).then(|| Answer::deny(reason))
    })
}

/// A client whose rules are prefixes compares whole words.
fn as_native<'a>(context: &Context, pattern: CommandPattern<'a>) -> CommandPattern<'a> {
    let has_prefixes =
        context.dialect.permissions.as_ref().is_some_and(|it| it.layout == PermissionLayout::PrefixRules);
    pattern.stem().filter(|_| has_prefixes).map_or(pattern, CommandPattern::Prefix)
}

/// Whether the script is no more than a list of commands with literal words, of which one is the pattern's.
fn is_plain(pattern: CommandPattern, script: &str) -> bool {
    let (mut unquoted, mut quote) = (String::new(), None);
    for letter in script.trim().chars() {
        match (quote, letter) {
            (None, '\'' | '"') => quote = Some(letter),
            (Some('"'), '$' | '`' | '\\') | (None, _) => unquoted.push(letter),
            (Some(open), _) if open == letter => {
                unquoted.push('_');
                quote = None;
            }
            _ => {}
        }
    }
    let list = unquoted.replace("&&", ";");
    let mut commands = list.split([';', '|', '\n']).map(str::trim);
    let is_compound = |first: &str| assignment(first).is_some() || is_among(first, "if for while until case export !");
    !list.contains(|letter| "<>$`(){}*?[~^\\#&".contains(letter))
        && !commands.clone().filter_map(|command| command.split(' ').next()).any(is_compound)
        && commands.any(|command| pattern.matches(command))
}

/// In a tool map the last match wins, and the project's keys come after the user's.
pub fn overruled_restriction(context: &Context, examined: &Examined) -> Option<Answer> {
    let dialect = tool_map(context)?;
    let allow = context.project.allows.iter().find(|rule| examined.matches(rule))?;
    let settings = (context.user_settings)()?;
    let mut rules = rules_in(dialect, terret_edit::get(&settings, &dialect.key)?);
    let (decision, rule) = rules.rfind(|(_, rule)| examined.matches(rule))?;
    // A question about every use of a tool is the default, to which an allow rule is meant as an exception.
    (decision == Decision::Deny || (decision == Decision::Ask && rule.detail.is_some())).then(|| {
        let verb = decision.as_str();
        Answer::deny(format!(
            "The user's own settings say `{verb}` for `{rule}`, which the project's `{allow}` would lift."
        ))
    })
}

fn rules_in(dialect: &Permissions, tools: &Value) -> impl DoubleEndedIterator<Item = (Decision, Rule)> {
    let mut entries = Vec::new();
    for (tool, inner) in tools.as_object().into_iter().flatten() {
        match inner.as_object() {
            Some(patterns) => {
                entries.extend(patterns.iter().map(|(key, word)| (vec![tool.clone(), key.clone()], word)))
            }
            None => entries.push((vec![tool.clone()], inner)),
        }
    }
    entries.into_iter().filter_map(|(key, word)| {
        let (&decision, _) = dialect.decisions.iter().find(|(_, own)| word == *own)?;
        // A pattern that no portable rule spells again still means much the same as a detail.
        let nearly = || {
            let (tool, _) = dialect.tools.iter().find(|(_, native)| **native == key[0])?;
            Some(Rule { tool: tool.clone(), detail: key.get(1).cloned() })
        };
        Some((decision, read_key(dialect, decision, &key).or_else(nearly)?))
    })
}

fn tool_map<'a>(context: &Context<'a>) -> Option<&'a Permissions> {
    context.dialect.permissions.as_ref().filter(|dialect| dialect.layout == PermissionLayout::ToolMap)
}

/// A project's sandbox takes the place of one that the user chose, which may be the stricter.
pub fn replaced_sandbox(context: &Context) -> Option<Answer> {
    let choice = context.dialect.sandbox_choice.as_ref().filter(|_| context.project.has_sandbox)?;
    let settings = (context.user_settings)()?;
    let own = settings[&choice.key].as_str().filter(|own| !choice.replaceable.iter().any(|known| known == own))?;
    settings.get(&choice.unless).is_none().then(|| {
        let (key, unless) = (&choice.key, &choice.unless);
        Answer::deny(format!(
            "This project's sandbox would replace `{key} = \"{own}\"` of your own settings. Set `{unless}` there, which \
             no project replaces, or remove `{key}`."
        ))
    })
}
