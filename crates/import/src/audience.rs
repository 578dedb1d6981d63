//! Whom an item of terret's own output was for, where no comment says so: those who have a copy.

use terret_clients::Surface;
use terret_model::{Code, Diagnostic, ItemId};

use crate::import::Import;

impl Import<'_> {
    /// The key, `clients` or `except`, and its ids. `None` if every surface that `could` have a copy `has` one.
    /// A client with no files here may be new to the project, and so is never taken to have been left out.
    pub fn infer_audience(
        &self,
        has: impl Fn(&Surface) -> bool,
        could: impl Fn(&Surface) -> bool,
    ) -> Option<(&'static str, Vec<String>)> {
        let is_lacking = |target: &&Surface| !has(target) && could(target) && self.is_detected(target);
        let (lacking, others): (Vec<&Surface>, Vec<&Surface>) = self.served().partition(is_lacking);
        let holders: Vec<&Surface> = others.into_iter().filter(|target| has(target)).collect();
        if !self.is_orphaned || lacking.is_empty() || holders.is_empty() {
            return None;
        }
        let (only, except) = (self.ids_of(&holders), self.ids_of(&lacking));
        Some(if only.len() <= except.len() { ("clients", only) } else { ("except", except) })
    }
}

pub(crate) fn inferred(item: &ItemId, key: &str) -> Diagnostic {
    let message = format!("{item} goes only to the clients that had a copy of it");
    Diagnostic::note(Code::InferredClients, message).hint(format!("to give it to all, delete its `{key}` key"))
}
