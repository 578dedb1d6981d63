//! `ignore` and `reviews/`.

use terret_dialects::frontmatter;
use terret_hook::ignore::{IGNORE_FILE, IgnorePattern};
use terret_model::{Audience, Code, Diagnostic, ItemId, Kind, Layer, Meta, RelPath, Result};

use super::{Item, Reader, add};

impl Reader<'_> {
    /// Layers add to each other, so each file is an item of its own, named after its layer.
    pub(super) fn ignore(&mut self) -> Result<()> {
        let path = self.root.folder.join(IGNORE_FILE);
        let patterns = IgnorePattern::all(&self.text(&path)?.unwrap_or_default());
        let (layer, audience) = (self.root.layer.clone(), Audience::default());
        let own =
            |name| Some(Meta { id: ItemId::new(Kind::Ignore, name), path: path.clone(), line: 1, layer, audience });
        let meta = match &self.root.layer {
            Layer::Pack(name) | Layer::Bound(name) => self.meta(Kind::Ignore, name, &path, 1),
            Layer::Project => own("project"),
            Layer::Local => own("local"),
        };
        self.policy.ignores.extend(meta.filter(|_| !patterns.is_empty()).map(|meta| Item { meta, value: patterns }));
        Ok(())
    }

    pub(super) fn reviews(&mut self) -> Result<()> {
        let folder = self.root.folder.join("reviews");
        for (path, _) in self.root.tree.walk(&folder)?.into_iter().filter(|(path, _)| !path.name().starts_with('.')) {
            let read = match path.below(&folder).and_then(|below| below.strip_suffix(".md")) {
                Some(name) => self.review(name, &path),
                None => {
                    let warning = Diagnostic::warning(Code::Skipped, "skipped, since review guidance is a `.md` file");
                    Err(warning.file(&path).hint("rename it, or move it elsewhere").into())
                }
            };
            self.keep(read);
        }
        Ok(())
    }

    fn review(&mut self, name: &str, path: &RelPath) -> Result<()> {
        let text = self.text(path)?.unwrap_or_default();
        let (front, body) = frontmatter::parse(path, &text)?;
        let audience = Audience { only: front.list("clients"), except: front.list("except").unwrap_or_default() };
        for field in &front.0 {
            if ["clients", "except"].contains(&field.key.as_str()) {
                self.check_clients(front.list(&field.key).iter().flatten().map(String::as_str), path, field.line)?;
            } else if field.key != "description" {
                let warning = Diagnostic::warning(Code::UnknownKey, format!("`{}` means nothing here", field.key));
                let hint = "review guidance takes `description`, `clients` and `except`; its subfolder is its scope";
                self.policy.warnings.push(warning.at(path, field.line).hint(hint));
            }
        }
        let scope = RelPath::of(name).folder();
        if !self.project.is_folder(&scope)? {
            let warning =
                Diagnostic::warning(Code::MissingFolder, format!("this is for `{scope}/`, which does not exist"));
            self.policy.warnings.push(warning.file(path).hint("a subfolder of reviews/ names a folder of the project"));
        }
        let meta = self.meta(Kind::Review, name, path, 1).filter(|_| !body.trim().is_empty());
        add(
            &mut self.policy.reviews,
            meta.map(|meta| Meta { audience, ..meta }),
            format!("{}\n", body.trim_matches('\n')),
        );
        Ok(())
    }
}
