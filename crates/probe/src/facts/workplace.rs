//! The facts that no offline run can show: default settings, review guidance, environments and moved homes.

use terret_model::Kind;
use terret_model::text::code_list;

use super::list::FactList;
use super::scope::Scope;

pub fn list(facts: &mut FactList) {
    let target = facts.target;
    let client = &target.client;
    let settings = client.settings.iter().filter(|settings| target.is_among(&settings.surfaces));
    for (settings, file) in settings.filter_map(|it| Some((it, client.files.get(&it.file)?))) {
        facts.about(Kind::Setting, &file.path, &settings.evidence);
        let keys = [("model", &settings.model), ("effort", &settings.effort)];
        let keys =
            keys.iter().filter_map(|(what, key)| Some(format!("the {what} under `{}`", key.as_ref()?.join("."))));
        let keys = keys.collect::<Vec<_>>().join(" and ");
        facts.slot(format!("holds {}", if keys.is_empty() { "the client's settings" } else { &keys }), None);
    }
    if facts.scope == Scope::User {
        for moved in &client.user.moves {
            facts.about(Kind::Setting, &moved.from, &None);
            let systems: Vec<&str> = moved.systems.iter().map(|system| system.name()).collect();
            let on = if systems.is_empty() { String::new() } else { format!(" on {}", systems.join(" and ")) };
            facts.detail(format!("moves to `${}/{}`{on}", moved.variable, moved.to), None);
        }
        return;
    }
    if let Some(file) = &client.reviews {
        facts.about(Kind::Review, &file.path, &file.evidence);
        facts.slot(format!("guides the review bot{}", if file.nested { ", in subfolders too" } else { "" }), None);
        file.limit.iter().for_each(|limit| facts.detail(format!("only {limit} characters are read"), None));
    }
    for file in client.environment.iter().filter(|file| target.is_among(&file.surfaces)) {
        let shared = file.file.as_ref().and_then(|name| client.files.get(name)).map(|file| &file.path);
        let Some(path) = shared.or(file.script.as_ref()) else { continue };
        let parts = [
            ("setup", file.setup.is_some() || file.script.is_some()),
            ("cleanup", file.cleanup.is_some()),
            ("dev", file.dev.is_some()),
        ];
        facts.about(Kind::Environment, path, &file.evidence);
        facts.slot(
            format!("holds {} commands", code_list(parts.iter().filter(|(_, has)| *has).map(|(part, _)| part))),
            None,
        );
    }
}
