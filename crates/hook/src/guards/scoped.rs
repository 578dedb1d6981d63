//! Glob rules for clients that have none: a rule joins the context when a matching file is first touched.

use super::Guarding;
use super::files::{Touched, below, resolved};
use crate::answer::{Answer, join};
use crate::call::Call;
use crate::rule::PathPattern;

impl Guarding<'_> {
    pub(super) fn scoped_rules(&self, call: &Call) -> Option<Answer> {
        self.project.rules.first()?;
        let Touched { read, written, .. } = Touched::by(call, self.around.home.as_deref());
        let root = resolved(&self.places.root);
        // A shell word is only known to be a file if there is one.
        let files = read.iter().chain(&written).filter(|file| file.is_file());
        let files: Vec<String> = files.filter_map(|file| below(&root, &resolved(file))).collect();
        let memory = self.memory(call);
        let mut context = String::new();
        for rule in self.project.rules.iter().filter(|rule| self.is_among(&rule.clients)) {
            // A subagent has a context of its own.
            let key = format!("rule {} {}", call.text("agent_id").unwrap_or_default(), rule.name);
            if files.iter().any(|file| is_in_scope(&rule.globs, file))
                && memory.as_ref().is_none_or(|memory| memory.is_first(&key))
            {
                join(&mut context, &format!("Rule for {}:\n\n{}", rule.globs.join(", "), rule.text.trim()));
            }
        }
        Some(Answer::context(context))
    }
}

fn is_in_scope(globs: &[String], file: &str) -> bool {
    let decides = |glob: &String| {
        let (wanted, glob) = glob.strip_prefix('!').map_or((true, glob.as_str()), |rest| (false, rest));
        PathPattern::parse(glob).matches(file).then_some(wanted)
    };
    globs.iter().rev().find_map(decides).unwrap_or(false)
}
