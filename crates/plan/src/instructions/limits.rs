//! What makes a client cut one instruction file, or discard it.

use terret_clients::{InstructionSlot, Measure, Refusals, Surface};
use terret_model::{Problem, ProblemKind};

/// The text for a comment, with the second letter escaped in each word that one of the surfaces refuses there.
pub fn tolerable(mut text: String, targets: &[Surface], escape: fn(char) -> String) -> String {
    let words = targets.iter().flat_map(Surface::instruction_slots).flat_map(|slot| &slot.refuses.in_comments);
    for word in words.filter(|word| word.len() > 1 && word.is_ascii() && !word.contains('\\')) {
        let places: Vec<usize> = text.to_ascii_lowercase().match_indices(word.as_str()).map(|(at, _)| at + 1).collect();
        for at in places.into_iter().rev() {
            text.replace_range(at..=at, &escape(text.as_bytes()[at].into()));
        }
    }
    text
}

/// What the client does to a file at `path` that has the user's text and this block.
pub fn problems(slot: &InstructionSlot, path: &str, users: &str, block: &str) -> Vec<Problem> {
    let mut problems = Vec::new();
    if let Some(cap) = slot.caps.iter().find(|cap| cap.of == Measure::Body)
        && users.chars().count() + block.chars().count() > cap.limit
    {
        let message = format!("`{path}` has more than {} characters, and the client {}", cap.limit, cap.beyond);
        problems
            .push(Problem::new(ProblemKind::OverCap, message).hint("shorten AGENTS.md, or give always-on rules globs"));
    }
    if (slot.refuses.invisible || !slot.refuses.in_comments.is_empty())
        && let Some(offence) = offence(&format!("{users}{block}"), &slot.refuses)
    {
        let message = format!("the client discards all of `{path}`, since it has {offence}");
        problems
            .push(Problem::new(ProblemKind::Lost, message).hint("remove that from AGENTS.md and the always-on rules"));
    }
    problems
}

fn offence(text: &str, refuses: &Refusals) -> Option<String> {
    let is_invisible = |letter: &char| matches!(*letter, '\u{200b}'..='\u{200d}' | '\u{202a}'..='\u{202e}' | '\u{2060}' | '\u{2066}'..='\u{2069}' | '\u{feff}');
    if let Some(letter) = text.chars().find(is_invisible).filter(|_| refuses.invisible) {
        return Some(format!("the invisible character U+{:04X}", u32::from(letter)));
    }
    let mut comments = text.split("<!--").skip(1).filter_map(|rest| Some(rest.split_once("-->")?.0.to_lowercase()));
    let word = comments.find_map(|comment| refuses.in_comments.iter().find(|word| comment.contains(*word)))?;
    Some(format!("`{word}` in an HTML comment"))
}
