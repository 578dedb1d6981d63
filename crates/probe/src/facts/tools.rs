//! The fact that a client offers no tool which its data does not know.

use std::collections::BTreeSet;

use terret_clients::Surface;
use terret_model::text::code_list;
use terret_model::{Kind, RelPath};

use super::experiment::{Check, Experiment};
use super::list::FactList;
use super::scope::Scope;

pub fn list(facts: &mut FactList) {
    let target = facts.target;
    let Some(launch) = target.launch().filter(|it| it.shell.is_some() && facts.scope == Scope::Project) else { return };
    let sorts = [
        ("portable", portable(target)),
        ("judged by their arguments", launch.other_tools.iter().cloned().collect()),
        ("harmless", launch.harmless_tools.iter().cloned().collect()),
    ];
    let shown = sorts.iter().filter(|(_, names)| !names.is_empty());
    let shown: Vec<String> = shown.map(|(sort, names)| format!("{sort}: {}", code_list(names))).collect();
    let known = sorts.into_iter().flat_map(|(_, names)| names).collect();
    facts.about(Kind::Permission, &RelPath::of("tools"), &None);
    facts.detail(format!("each is known; {}", shown.join("; ")), Experiment::default().expect(Check::Tools(known)));
}

/// The client's names of the portable tools.
fn portable(target: &Surface) -> BTreeSet<String> {
    let all = target.client.hooks.iter().flat_map(|hooks| &hooks.tools).chain(&target.client.tools);
    let names = all.filter(|(portable, _)| *portable != "mcp").flat_map(|(_, natives)| natives);
    // `TOOL:VALUE` is one use of a tool.
    names.filter_map(|name| name.split(':').next()).map(str::to_owned).collect()
}
