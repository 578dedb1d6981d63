//! Who is writing to a base.

use terret_model::text::one_line;
use terret_model::{Code, Diagnostic, Result};

use crate::paths::excerpt;

#[derive(Debug, Clone, Default)]
pub struct Writer {
    /// The person, as `Name <address>`. Without one, git's own setting counts.
    pub author: Option<String>,
    /// The client, as `name/version`.
    pub agent: Option<String>,
    /// The name of the HTTP token that was used.
    pub token: Option<String>,
}

impl Writer {
    /// Who wrote a text, in the format's spelling.
    pub(crate) fn actor(&self) -> String {
        let agent = self.agent.as_deref().map(|agent| one_line(agent, 100).replace([' ', ':'], "-"));
        agent.unwrap_or_else(|| concat!("terret/", env!("CARGO_PKG_VERSION")).into())
    }

    pub(crate) fn git_author(&self) -> Result<Option<String>> {
        let Some(author) = &self.author else { return Ok(self.token.as_ref().map(|token| format!("{token} <>"))) };
        let author = one_line(author, 200);
        let parts = author.strip_suffix('>').map_or(Some((author.as_str(), "")), |rest| rest.split_once('<'));
        match parts.filter(|(name, address)| {
            name.contains(char::is_alphanumeric) && !format!("{name}{address}").contains(['<', '>'])
        }) {
            Some((name, address)) => Ok(Some(format!("{} <{address}>", name.trim()))),
            None => Err(Diagnostic::error(Code::InvalidAuthor, format!("`{}` is not an author", excerpt(&author)))
                .hint("set `TERRET_KB_AUTHOR` to `Name <address>`")
                .into()),
        }
    }
}
