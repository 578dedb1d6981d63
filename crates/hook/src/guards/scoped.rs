//! Glob rules for clients that have none: a rule joins the context when a matching file is first touched.

use super::context::Context;
use super::memory::Memory;
use crate::answer::{Answer, join};
use crate::call::Call;
use crate::effects::Effects;
use crate::paths::{below, resolved};
use crate::rule::PathPattern;

pub fn scoped_rules(context: &Context, call: &Call) -> Option<Answer> {
    context.project.rules.first()?;
    let Effects { read, named, written, .. } = context.effects(call, Vec::new());
    let root = resolved(&context.places.root);
    // A shell word is only known to be a file if there is one.
    let files = read.iter().chain(&named).chain(&written).filter(|file| file.is_file());
    let files: Vec<String> = files.filter_map(|file| below(&root, &resolved(file))).collect();
    let memory = Memory::of(context, call);
    let mut text = String::new();
    for rule in context.project.rules.iter().filter(|rule| context.is_among(&rule.clients)) {
        // A subagent has a context of its own.
        let key = format!("rule {} {}", call.text("agent_id").unwrap_or_default(), rule.name);
        if files.iter().any(|file| is_in_scope(&rule.globs, file))
            && memory.as_ref().is_none_or(|memory| memory.is_first(&key))
        {
            join(&mut text, &format!("Rule for {}:\n\n{}", rule.globs.join(", "), rule.text.trim()));
        }
    }
    Some(Answer::context(text))
}

fn is_in_scope(globs: &[String], file: &str) -> bool {
    let decides = |glob: &String| {
        let (wanted, glob) = glob.strip_prefix('!').map_or((true, glob.as_str()), |rest| (false, rest));
        PathPattern::parse(glob).matches(file).then_some(wanted)
    };
    globs.iter().rev().find_map(decides).unwrap_or(false)
}
