//! The files that agents must not read: the client's ignore file or deny rules, and a guard for what those miss.

use terret_clients::{Reply, Target};
use terret_hook::ignore::IgnorePattern;
use terret_hook::rule::Decision;
use terret_hook::{Permission, event};
use terret_model::{BlockStyle, Content, Delivery, Form, Guarantee, Output, ProblemKind, Result};

use super::{Obstacle, Pass, arrives};
use crate::source::Item;

type Ignore = Item<Vec<IgnorePattern>>;

impl<'a> Pass<'a> {
    pub(super) fn ignore(&mut self) -> Result<()> {
        let items: Vec<&Ignore> = self.policy.ignores.iter().filter(|item| self.sees(&item.meta)).collect();
        for (index, item) in items.iter().enumerate() {
            if self.lists(&item.meta) {
                self.manifest.ignore.extend(item.value.iter().map(|pattern| pattern.text.clone()));
            }
            for target in self.targets {
                let mut delivery = Delivery::new(&item.meta.id, &target.id, Form::None);
                let listed = self.ignore_file(item, &items, target, &mut delivery)?;
                let denied = listed != Guarantee::Enforced
                    && self.deny_reads(item, &items[index + 1..], target, &mut delivery)?;
                let guarded = match denied {
                    true => Ok(()),
                    false => self.guard(
                        target,
                        &[(event::PRE_TOOL, Some(Reply::Deny))],
                        item.meta.is_personal(),
                        &mut delivery,
                    )?,
                };
                let firmest = listed.min(if guarded.is_ok() { Guarantee::Guarded } else { Guarantee::None });
                let guarantee = if denied { Guarantee::Enforced } else { firmest };
                delivery.guarantee = Some(guarantee);
                let obstacle = match guarded {
                    _ if guarantee <= Guarantee::Guarded => None,
                    _ if guarantee == Guarantee::Advised => {
                        Some(Obstacle::lacks("its ignore file does not stop a read"))
                    }
                    Err(Obstacle::Lacks(what)) => Some(Obstacle::lacks(format!("there is no ignore file, and {what}"))),
                    other => other.err(),
                };
                obstacle.into_iter().for_each(|obstacle| obstacle.report(&mut delivery, ProblemKind::Widened, None));
                self.plan.deliveries.push(delivery);
            }
        }
        Ok(())
    }

    /// One block holds the patterns of all layers.
    fn ignore_file(
        &mut self,
        item: &Ignore,
        all: &[&Ignore],
        target: &Target,
        delivery: &mut Delivery,
    ) -> Result<Guarantee> {
        let Some(file) = target.client.ignore.as_ref().filter(|file| target.is_among(&file.surfaces)) else {
            return Ok(Guarantee::None);
        };
        let writable = self.may_write(&file.path)?;
        let held: Vec<_> = all.iter().filter(|item| writable || !item.meta.is_personal()).collect();
        let text = held.iter().flat_map(|item| &item.value).map(|pattern| format!("{}\n", pattern.text)).collect();
        let block = Output::new(file.path.clone(), Content::Block { style: BlockStyle::Hash, text });
        let item_id = if let [one] = held[..] { Some(one.meta.id.clone()) } else { None };
        if (item.meta.is_personal() && !writable) || !self.put(None, vec![Output { item: item_id, ..block }])? {
            return Ok(Guarantee::None);
        }
        arrives(delivery, Form::Native, &file.path, target, None);
        delivery.reason = "this is the client's own ignore file";
        file.conditions.iter().for_each(|condition| delivery.note(condition));
        Ok(if file.advisory { Guarantee::Advised } else { Guarantee::Enforced })
    }

    /// Whether the client's own rules now hold every pattern. Only rules that know gitignore's globs are used.
    fn deny_reads(
        &mut self,
        item: &Ignore,
        higher: &[&Ignore],
        target: &'a Target,
        delivery: &mut Delivery,
    ) -> Result<bool> {
        // At user scope a rule's paths start at the client's own folder, not at the project.
        if self.user || !target.client.permissions.as_ref().is_some_and(|dialect| dialect.portable) {
            return Ok(false);
        }
        let higher = higher.iter().filter(|other| other.meta.is_personal() == item.meta.is_personal());
        let patterns: Vec<_> = item.value.iter().chain(higher.flat_map(|other| &other.value)).cloned().collect();
        let mut all = true;
        for (index, pattern) in item.value.iter().enumerate().filter(|(_, pattern)| !pattern.excepts) {
            all &= match pattern.as_rule(&patterns[index + 1..]) {
                Some(rule) => {
                    let permission = Permission { decision: Decision::Deny, rule, protects: None, reason: None };
                    self.native_rule(&item.meta, &permission, target, delivery)?.is_ok()
                }
                None => false,
            };
        }
        Ok(all)
    }
}
