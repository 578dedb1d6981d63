//! Things that terret leaves alone because changing them would lose someone's work.

use terret_model::{Code, Diagnostic, Hint, ItemId, RelPath};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Conflict {
    pub path: RelPath,
    /// The key path, in a structured file.
    pub key: Option<Vec<String>>,
    pub item: Option<ItemId>,
    /// True for terret's own output that was edited; false for something foreign in the way.
    pub edited: bool,
    /// The user wrote the file, as an equal copy of the item's home.
    pub follows: bool,
    pub line: Option<usize>,
}

impl Conflict {
    pub fn diagnostic(&self) -> Diagnostic {
        let subject = self.key.as_ref().map_or("this".to_owned(), |key| format!("`{}`", key.join(".")));
        let (message, keep) = if self.edited {
            let origin = self.item.as_ref().map(|item| format!(" from {item}")).unwrap_or_default();
            let message = match self.item.as_ref().filter(|_| self.follows) {
                Some(item) => format!("{subject} was edited, but follows the home of {item}"),
                None => format!("{subject} was edited after terret generated it{origin}"),
            };
            (message, Hint::command("run ", "adopt", " to keep the edit"))
        } else {
            let wanted = self.item.as_ref().map_or("terret's output".to_owned(), ItemId::to_string);
            (
                format!("{subject} is not terret's, and is in the way of {wanted}"),
                Hint::command("run ", "import", " to take it in"),
            )
        };
        let hint = keep.and(Hint::command(", or add `--force` to discard it (", "undo", " brings it back)"));
        Diagnostic { line: self.line, ..Diagnostic::error(Code::Conflict, message).file(&self.path).hint(hint) }
    }
}

/// The first line at which two texts differ, line endings aside.
pub(crate) fn first_difference(found: &str, wanted: &str) -> Option<usize> {
    let same = found.lines().zip(wanted.lines()).take_while(|(a, b)| a == b).count();
    (same < found.lines().count()).then_some(same + 1)
}
