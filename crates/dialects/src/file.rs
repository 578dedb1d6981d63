//! An item's keys and body in a slot's file syntax.

use serde_json::{Map, Value};
use terret_clients::{Sidecar, Slot, Syntax};
use terret_model::{File, Format, Front, Place, RelPath, Result, text};

use crate::{Credit, frontmatter};

/// The file's text. `credit` takes one comment line, where the syntax has comments.
pub fn render(slot: &Slot, front: &Front, body: &str, credit: Option<&Credit>) -> String {
    let comment = |spell: fn(&Credit) -> String| credit.map(spell).unwrap_or_default();
    let table = |format: Format| terret_edit::render(format, &table(slot, front, body).into());
    match slot.syntax {
        Syntax::Plain => body.trim_start_matches('\n').to_owned(),
        Syntax::Markdown if !front.0.is_empty() => {
            format!("---\n{}{}---\n{body}", comment(Credit::hash_comment), frontmatter::render(front))
        }
        Syntax::Markdown | Syntax::Lines => frontmatter::join(front, &(comment(Credit::html_comment) + body)),
        Syntax::Toml => comment(Credit::hash_comment) + &table(Format::Toml),
        Syntax::Yaml => comment(Credit::hash_comment) + &table(Format::Yaml),
        Syntax::Json => table(Format::Json),
    }
}

/// The keys and the body as one table.
pub fn table(slot: &Slot, front: &Front, body: &str) -> Map<String, Value> {
    let keys =
        front.0.iter().filter(|field| !field.value.is_null()).map(|field| (field.key.clone(), field.value.clone()));
    keys.chain([(slot.body_key.clone().unwrap_or_else(|| "prompt".into()), body.trim_start_matches('\n').into())])
        .collect()
}

/// A skill's sidecar, added to the skill's own file of that name if it has one. `shown` names that file in errors.
pub fn sidecar(sidecar: &Sidecar, own: Option<&File>, shown: &RelPath) -> Result<File> {
    let text = own.map(|file| text::utf8(shown, &file.bytes)).transpose()?.unwrap_or_default();
    let mut document = terret_edit::Document::open(shown, Format::Yaml, text)?;
    document.set(&sidecar.key, &sidecar.value, Place::Last)?;
    Ok(File::text(document.text()))
}
