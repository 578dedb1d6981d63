//! Keeps apart the items whose names differ in their own clients and would be one name in another.

use std::collections::HashSet;

use terret_clients::{Role, Surface};
use terret_dialects::plain_name;
use terret_model::{Code, Diagnostic, Kind, RelPath};

use super::copy::{Finds, Origin, Version, key};
use crate::import::Import;

/// Whether the client has commands that are not listed among its skills.
fn keeps_commands_apart(target: &Surface) -> bool {
    target.slots(Kind::Command).any(|slot| slot.role <= Role::Own && !slot.among_skills)
}

impl<'a> Import<'a> {
    pub(super) fn keep_names_apart(&mut self, items: &mut [Vec<Version<'a>>], finds: &mut Finds<'a>) {
        let plain = |kind: Kind, name: &str| (kind, plain_name(&key(kind, name)));
        let is_settled = |versions: &[Version<'_>]| {
            versions[0].copies[0].origin == Origin::Source || versions[0].copies[0].kind == Kind::Skill
        };
        let name_of = |versions: &[Version<'_>]| plain(versions[0].copies[0].kind, &versions[0].copies[0].name);
        let all: HashSet<_> = items.iter().map(|versions| name_of(versions)).collect();
        let mut taken: HashSet<_> =
            items.iter().filter(|versions| is_settled(versions)).map(|versions| name_of(versions)).collect();
        for versions in items.iter_mut().filter(|versions| !is_settled(versions)) {
            let (base, (kind, own)) = (&versions[0].copies[0], name_of(versions));
            let crowded: Vec<&Surface> =
                self.targets.iter().filter(|target| self.serves(target) && !keeps_commands_apart(target)).collect();
            let meets_skill =
                kind == Kind::Command && !crowded.is_empty() && taken.contains(&(Kind::Skill, own.clone()));
            let readers = || base.readers.iter().filter(|reader| !reader.borrowed);
            if meets_skill
                && versions.len() == 1
                && base.is_native()
                && readers().all(|reader| keeps_commands_apart(reader.target))
            {
                finds.reserved.extend(crowded.iter().map(|target| (kind, base.key(), target.client.id.clone())));
            } else if meets_skill || taken.contains(&(kind, own.clone())) {
                let endings =
                    meets_skill.then(|| kind.to_string()).into_iter().chain((2..).map(|number| number.to_string()));
                let is_free = |name: &String| {
                    [kind, Kind::Skill]
                        .iter()
                        .all(|kind| !all.contains(&plain(*kind, name)) && !taken.contains(&plain(*kind, name)))
                };
                let name = endings.map(|ending| format!("{}-{ending}", base.name)).find(is_free).unwrap_or_default();
                let other = if meets_skill { "a skill".to_owned() } else { format!("another {}", kind.noun()) };
                let message = format!("this is now called `{name}`, since some clients could not tell it from {other}");
                self.report.diagnostics.push(
                    Diagnostic::warning(Code::Renamed, message)
                        .file(&base.path)
                        .hint("rename its source file if you prefer another name"),
                );
                for copy in versions.iter_mut().map(|version| &mut version.copies[0]) {
                    if kind == Kind::Agent {
                        copy.portable.front.set("name", RelPath::of(&name).name());
                    }
                    copy.name.clone_from(&name);
                }
            }
            taken.insert(name_of(versions));
        }
    }
}
