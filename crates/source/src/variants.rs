//! `NAME@LABEL`: an item that takes the place of `NAME` for the clients that its `clients` key names.

use terret_model::{Audience, Code, Document, Severity};

use crate::Loader;

impl Loader<'_> {
    /// Takes each variant's clients out of its item's audience.
    pub(crate) fn settle_variants(&mut self, documents: &mut [Document]) {
        let variants: Vec<usize> = (0..documents.len()).filter(|at| documents[*at].is_variant()).collect();
        for at in variants {
            let (meta, name) = (documents[at].meta.clone(), documents[at].flat_name().to_lowercase());
            let ids = meta.audience.only.as_deref().unwrap_or_default();
            let overlaps =
                |other: &String| ids.iter().any(|id| Audience::covers(id, other) || Audience::covers(other, id));
            for (index, other) in documents.iter_mut().enumerate() {
                if other.kind() != meta.id.kind || other.flat_name().to_lowercase() != name {
                    continue;
                }
                if !other.is_variant() {
                    other.meta.audience.except.extend_from_slice(ids);
                } else if let Some(id) = other.meta.audience.only.iter().flatten().find(|id| index < at && overlaps(id))
                {
                    let message = format!("`{id}` would get both this variant and {}", other.meta.path);
                    let error = meta.diagnostic(Severity::Error, Code::DuplicateName, message);
                    self.findings.push(error.hint("name each client in one variant only"));
                }
            }
        }
    }
}
