//! Deny and ask rules. What a rule allows stays its client's.

use indexmap::IndexMap;
use terret_clients::{Client, PermissionLayout, Surface};
use terret_hook::Permission;
use terret_hook::rule::Target;
use terret_load::rules::{self, NativeRule};
use terret_model::{Code, Diagnostic, Format, ItemId, Kind, Output, Ownership, RelPath, Result};

use super::finder::{Finder, Version, line_of};
use crate::homes::held::Has;
use crate::items::Item;

struct OwnRule {
    native: NativeRule,
    /// How to spell it as an output. A rule in a program cannot be one.
    output: Option<Output>,
}

impl<'a> Finder<'a> {
    pub(super) fn rules(&mut self) -> Result<()> {
        let mut all = IndexMap::<String, Vec<Version<'a, OwnRule>>>::new();
        for (client, surfaces) in self.clients() {
            for version in self.rules_of(client, surfaces)? {
                let Some(rule) = &version.value.native.rule else { continue };
                // `git push:*` and `git push *` say the same.
                let calls = match rule.target() {
                    Target::Other => rule.to_string(),
                    target => format!("{} {target:?}", rule.tool),
                };
                all.entry(calls).or_default().push(version);
            }
        }
        for versions in all.into_values() {
            let restricting = versions.iter().map(|it| &it.value.native).filter(|it| it.restriction().is_some());
            let wanted = restricting.filter_map(|it| Some(Permission::new(it.decision, it.rule.clone()?)));
            let id = |permission: &Permission| ItemId::new(Kind::Permission, permission.name());
            let rank = |it: &Permission| (std::cmp::Reverse(it.decision), self.search.ledger.home(&id(it)).is_none());
            if let Some(permission) = wanted.min_by_key(rank) {
                self.rule(&id(&permission), permission, versions);
            }
        }
        Ok(())
    }

    /// `versions` are all that clients say about the same calls.
    fn rule(&mut self, id: &ItemId, value: Permission, versions: Vec<Version<'a, OwnRule>>) {
        let is_equal = |it: &Version<'a, OwnRule>| it.value.native.decision == value.decision && it.stays.is_none();
        let (mut equal, others): (Vec<_>, Vec<_>) = versions.into_iter().partition(is_equal);
        let Some(home) = self.take_home(id, &mut equal) else { return };
        let meta = self.settle(id, &home);
        for version in equal {
            self.hold(&meta, &version, Has::Equal, version.value.output.clone());
        }
        for version in others {
            if version.path == meta.path && version.stays.is_none() {
                let message = format!("no other client gets this rule, since {id} overrides it");
                self.warnings.push(Diagnostic::note(Code::NotShared, message).at(&version.path, version.line));
            }
            self.hold(&meta, &version, Has::Namesake, None);
        }
        let earlier = self.items.permissions.iter_mut().filter(|item| item.meta.path == meta.path);
        value.take_out_of(earlier.map(|item| &mut item.value));
        self.items.permissions.push(Item { meta, value });
    }

    fn rules_of(&self, client: &Client, surfaces: &'a [Surface]) -> Result<Vec<Version<'a, OwnRule>>> {
        let Some(dialect) = &client.permissions else { return Ok(Vec::new()) };
        let readers: Vec<&Surface> = surfaces.iter().filter(|it| it.is_among(&dialect.surfaces)).collect();
        let mut found = Vec::new();
        let mut add = |path: &RelPath, text: &str, format: Option<Format>, native: NativeRule| {
            let output = if dialect.layout == PermissionLayout::ToolMap { Output::key } else { Output::element };
            let output = format.map(|format| output(path.clone(), format, native.key.clone(), native.value.clone()));
            let stays = native.restriction().is_none().then_some("it is no restriction");
            let (line, value) = (line_of(text, &native.text), OwnRule { native, output });
            found.push(Version { readers: readers.clone(), path: path.clone(), line, stays, value });
        };
        if let Some(file) = self.settings(client, dialect.file.as_ref())? {
            for native in rules::in_settings(dialect, &file.value) {
                let (ledger, path) = (self.search.ledger, &file.path);
                if !ledger.owns_key(path, &native.key) && !ledger.owns_element(path, &native.key, &native.value) {
                    add(path, &file.text, Some(file.format), native);
                }
            }
        }
        for path in rules::programs(self.search.tree, dialect) {
            let Some(path) = self.admit(&path)? else { continue };
            let text = self.search.reader.text(&path).unwrap_or_default();
            rules::in_program(dialect, &text).into_iter().for_each(|native| add(&path, &text, None, native));
        }
        Ok(found)
    }
}
