//! What makes a client cut one instruction file, or discard it.

use terret_clients::{Measure, Refusals, Target};
use terret_model::{Content, Delivery, Problem, ProblemKind, RelPath};

use super::Loaded;
use crate::pass::Pass;

/// The text for a comment, with the second letter escaped in each word that one of the surfaces refuses there.
pub fn tolerable(mut text: String, targets: &[Target], escape: fn(char) -> String) -> String {
    let words = targets.iter().flat_map(Target::instruction_slots).flat_map(|slot| &slot.refuses.in_comments);
    for word in words.filter(|word| word.len() > 1 && word.is_ascii() && !word.contains('\\')) {
        let places: Vec<usize> = text.to_ascii_lowercase().match_indices(word.as_str()).map(|(at, _)| at + 1).collect();
        for at in places.into_iter().rev() {
            text.replace_range(at..=at, &escape(text.as_bytes()[at].into()));
        }
    }
    text
}

/// Reports what the surface does to one file that it loads, on each delivery through that file.
pub fn check(pass: &mut Pass<'_>, target: &Target, folder: &RelPath, loaded: &Loaded<'_>) {
    let (slot, path) = (loaded.slot, folder.join(&loaded.slot.path));
    let cap = slot.caps.iter().find(|cap| cap.of == Measure::Body);
    if cap.is_none() && slot.refuses.in_comments.is_empty() && !slot.refuses.invisible {
        return;
    }
    let outputs = pass.earlier.iter().flat_map(|earlier| earlier.outputs).chain(&pass.plan.outputs);
    let blocks = outputs.filter_map(|output| match &output.content {
        Content::Block { text, .. } if output.path == loaded.real => Some(text.as_str()),
        _ => None,
    });
    let text: String = [loaded.spot.text.as_str()].into_iter().chain(blocks).collect();
    let too_long = cap.filter(|cap| text.chars().count() > cap.limit).map(|cap| {
        let message = format!("`{path}` has more than {} characters, and the client {}", cap.limit, cap.beyond);
        Problem::new(ProblemKind::OverCap, message).hint("shorten AGENTS.md, or give always-on rules globs")
    });
    let refused = offence(&text, &slot.refuses).map(|offence| {
        Problem::new(ProblemKind::Lost, format!("the client discards all of `{path}`, since it has {offence}"))
            .hint("remove that from AGENTS.md and the always-on rules")
    });
    let is_affected = |delivery: &&mut Delivery| {
        delivery.surface == target.id && (delivery.paths.contains(&path) || delivery.paths.contains(&loaded.real))
    };
    for delivery in pass.plan.deliveries.iter_mut().filter(is_affected) {
        too_long.iter().chain(&refused).for_each(|problem| delivery.report(problem.clone()));
    }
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
