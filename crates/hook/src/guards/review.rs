//! The review gate: a turn does not end while the reviewer's last verdict asks for changes.

use serde::{Deserialize, Serialize};

use super::context::Context;
use super::memory::Memory;
use crate::answer::Answer;
use crate::call::Call;

const KEY: &str = "review";

#[derive(Default, Serialize, Deserialize)]
struct Review {
    /// The reviews since the last approval.
    rounds: u32,
    /// The stops refused since then. An agent that never asks for another review must get out too.
    refusals: u32,
}

impl Review {
    fn load(memory: &Memory) -> Self {
        memory.read(KEY).and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
    }

    fn store(&self, memory: &Memory) -> bool {
        memory.write(KEY, &serde_json::to_string(self).unwrap_or_default())
    }
}

pub fn record_review(context: &Context, call: &Call) -> Option<Answer> {
    reviewer(context).filter(|reviewer| call.text("agent_type") == Some(reviewer))?;
    let memory = Memory::of(context, call)?;
    let mut review = Review::load(&memory);
    review.rounds += 1;
    if approves(call.text("last_assistant_message").unwrap_or_default()) {
        review = Review::default();
    }
    (!review.store(&memory)).then(|| Answer::message("terret cannot store the review, so the review gate is open."))
}

pub fn review_gate(context: &Context, call: &Call) -> Option<Answer> {
    let reviewer = reviewer(context).filter(|_| call.text("agent_id").is_none())?;
    let memory = Memory::of(context, call)?;
    let mut review = Review::load(&memory);
    let limit = context.project.guards.rounds();
    if review.rounds == 0 {
        return None;
    }
    review.refusals += 1;
    if review.rounds > limit || review.refusals > limit || !review.store(&memory) {
        Review::default().store(&memory);
        return Some(Answer::message(format!("terret: the review gate opened without approval from `{reviewer}`.")));
    }
    Some(Answer::deny(format!(
        "The last review did not end with `Verdict: approve`. Address it, then run the `{reviewer}` subagent again."
    )))
}

fn reviewer<'a>(context: &Context<'a>) -> Option<&'a str> {
    context.project.guards.reviewer.as_deref().filter(|name| !name.is_empty())
}

/// Whether there is a `Verdict:` line, and every such line approves.
fn approves(message: &str) -> bool {
    let bare = |line: &str| line.to_lowercase().replace(['*', '_', '`', '#', '.'], "");
    let verdict =
        |line: &str| Some(bare(line).trim_start_matches([' ', '-']).strip_prefix("verdict:")?.trim().to_owned());
    let mut verdicts = message.lines().filter_map(verdict).peekable();
    verdicts.peek().is_some() && verdicts.all(|verdict| matches!(verdict.as_str(), "approve" | "approved"))
}

#[cfg(test)]
mod tests {
    use super::approves;

    #[test]
    fn only_a_clear_verdict_approves() {
        assert!(approves("Fine.\n**Verdict:** Approved."));
        for message in ["I approve", "Verdict: approve with changes", "Verdict: approve\nVerdict: blocked", ""] {
            assert!(!approves(message), "{message}");
        }
    }
}
