//! When two clones change the same lines, the remote's version keeps the path and the other becomes a copy beside it.

use terret_model::{Code, Diagnostic, RelPath};

const MARK: &str = ".conflict-";
const TAG_LENGTH: usize = 8;

/// The path of the copy. That of a page is a page too; that of a hidden artifact is nothing that a client loads.
pub fn copy(file: &RelPath, commit: &str) -> RelPath {
    let tag = commit.get(..TAG_LENGTH).unwrap_or(commit);
    let is_artifact = file.as_str().starts_with('.') || file.name() == "SKILL.md" || file.is_within("agents");
    RelPath::of(&match file.as_str().strip_suffix(".md").filter(|_| !is_artifact) {
        Some(stem) => format!("{stem}{MARK}{tag}.md"),
        None => format!("{file}{MARK}{tag}"),
    })
}

/// The file that `file` is a copy of.
pub fn original(file: &RelPath) -> Option<RelPath> {
    let (stem, rest) = file.as_str().rsplit_once(MARK)?;
    let (tag, extension) = rest.split_at_checked(TAG_LENGTH)?;
    let is_copy = tag.bytes().all(|byte| byte.is_ascii_hexdigit()) && matches!(extension, "" | ".md");
    is_copy.then(|| RelPath::of(&format!("{stem}{extension}")))
}

pub fn finding(file: &RelPath) -> Option<Diagnostic> {
    let message = format!("two clones changed `{}` at once, and this copy holds one side", original(file)?);
    Some(Diagnostic::error(Code::Conflict, message).file(file).hint("merge it into the original, then delete the copy"))
}
