//! Checks of untrusted paths, and the errors that many tools share.

use std::path::Path;

use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, RelPath, Result, limits};

/// An untrusted path, if it is spelled plainly and stays below its root.
pub fn inside(text: &str) -> Option<RelPath> {
    let plain = !text.is_empty() && text.len() <= 1024 && !text.contains(|c: char| c == '\\' || c.is_control());
    // On Windows `aux.md` is a device, and reading it would wait for ever.
    RelPath::new(text).ok().filter(|path| plain && path.as_str() == text && (!cfg!(windows) || path.fits_windows()))
}

/// Refuses a new name that a teammate on another system could not check out.
pub fn portable(file: &RelPath) -> Result<()> {
    match file.parts().find(|part| part.len() > 200 || !RelPath::of(part).fits_windows()) {
        Some(part) => {
            Err(Diagnostic::error(Code::InvalidId, format!("`{}` is no name on every system", excerpt(part)))
                .hint("use at most 200 letters, digits and hyphens, and no Windows device name such as `aux`")
                .into())
        }
        None => Ok(()),
    }
}

pub fn too_large(file: &RelPath) -> Diagnostic {
    let message = format!("this file is over the limit of {} MiB", limits::TEXT_ITEM_BYTES >> 20);
    Diagnostic::error(Code::TooLarge, message).file(file).hint("split it")
}

/// Untrusted text, short enough to quote in a message.
pub fn excerpt(text: &str) -> String {
    one_line(text, 120)
}

pub fn not_found(id: &str) -> Diagnostic {
    Diagnostic::error(Code::NotFound, format!("there is no page `{}`", excerpt(id))).hint("find its id with `search`")
}

/// Makes the folder of `file`, which will hold words of a base that other users of the machine may not be meant to read.
pub fn private_folder(file: &Path) -> std::io::Result<()> {
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(file.parent().unwrap_or(file))
}
