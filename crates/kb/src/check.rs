//! The findings of one page. `lint` and every write use the same checks.

use jiff::Timestamp;
use serde_json::Value;
use terret_model::{Code, Diagnostic, RelPath, Result, Severity, credentials, text};

use crate::layout::{INDEX, LOG, Layout};
use crate::links::{self, Link, Syntax};
use crate::page::{Page, instant, is_present, items};
use crate::paths::excerpt;
use crate::settings::{About, Settings};
use crate::view::View;
use crate::{conflict, git, listing, markdown, secrets};

/// Beyond this many broken links in one page, more say nothing new.
const LINK_FINDINGS: usize = 100;
const MOVE_IT: &str = "remove it, or let `terret kb lint --fix` make this file a concept";

pub struct Checker {
    settings: Settings,
    legacy: bool,
    now: Timestamp,
}

impl Checker {
    pub fn new(layout: &Layout) -> Result<Self> {
        Ok(Self { settings: Settings::load(layout)?, legacy: About::load(layout).is_legacy(), now: Timestamp::now() })
    }

    /// The findings of any file of the base; none if it does not exist.
    pub fn file(&self, view: &View, file: &RelPath) -> Vec<Diagnostic> {
        let mut found = Vec::from_iter(conflict::finding(file).filter(|_| view.exists(file)));
        if view.layout.id(file).is_some() {
            match view.text(file) {
                Ok(text) => found.extend(text.into_iter().flat_map(|text| self.page(view, file, &text))),
                Err(failure) => found.extend(failure.0),
            }
        } else if let Ok(Some(text)) = view.text(file) {
            found.extend(secrets::findings(file, &text));
        }
        found
    }

    fn page(&self, view: &View, file: &RelPath, text: &str) -> Vec<Diagnostic> {
        let mut found = secrets::findings(file, text);
        // Messages quote the page.
        let text = credentials::redact(text);
        let page = &Page::parse(file, &text);
        found.extend(page.problem.clone());
        if view.layout.is_reserved(file) {
            found.extend(view.layout.conventions.okf_listings.then(|| self.reserved(page)).into_iter().flatten());
        } else if let Some(kind) = page.kind() {
            found.extend(self.contracts(view.layout.id(file).unwrap_or_default(), page, &kind));
            found.extend(self.fields(page, &kind, view.layout.conventions.okf_statuses));
            found.extend(secrets::references(view, page).into_iter().filter_map(std::result::Result::err));
        } else if page.problem.is_none() && !is_repository_file(file) {
            let skipped =
                Diagnostic::warning(Code::MissingType, "this page has no `type`, so other OKF readers pass it over");
            let hint = match page.toml_frontmatter() {
                Some(_) => "write its frontmatter in YAML, between lines of `---`, and add `type: Note`",
                None => "add `type: Note`, or run `terret kb lint --fix`",
            };
            found.push(skipped.at(file, 1).hint(hint));
        }
        if file.name() != LOG {
            found.extend(self.links(view, page));
        }
        found
    }

    fn reserved(&self, page: &Page) -> Vec<Diagnostic> {
        let severity = if self.legacy { Severity::Warning } else { Severity::Error };
        let finding =
            |message: String, line| Diagnostic::new(severity, Code::ReservedFile, message).at(page.file, line);
        let mut found = Vec::new();
        if page.frontmatter.is_some() && page.file.as_str() != INDEX {
            found.push(finding("only the root `index.md` may have frontmatter".into(), 1).hint(MOVE_IT));
        }
        let days = if page.file.name() == LOG { markdown::sections(page.body()) } else { Vec::new() };
        let mut above = None;
        for day in days.into_iter().filter(|section| section.level == 2) {
            let date = instant(&day.heading.as_str().into()).filter(|_| listing::is_day(&day.heading));
            if date.is_none() || above.is_some_and(|above| date > Some(above)) {
                let message = format!("`{}` is no date, or is out of order", excerpt(&day.heading));
                let line = text::line_at(page.text, page.body_start + day.span.start);
                found.push(finding(message, line).hint("use `## YYYY-MM-DD`, newest first"));
            }
            above = date.or(above);
        }
        found
    }

    fn contracts(&self, id: &str, page: &Page, kind: &str) -> Vec<Diagnostic> {
        let mut found = Vec::new();
        for (folder, contract) in self.settings.contracts(id) {
            if !contract.types.is_empty() && !contract.types.iter().any(|allowed| allowed == kind) {
                let finding = Diagnostic::error(Code::TypeNotAllowed, format!("`{folder}/` takes no `{kind}`"));
                let hint = text::suggest(kind, contract.types.iter().map(String::as_str));
                found.push(finding.at(page.file, page.line_of("type")).hint(hint));
            }
            let required = contract.required.iter().chain(contract.required_for.get(kind).into_iter().flatten());
            found.extend(required.filter(|key| page.field(key).is_none()).map(|key| {
                let finding = Diagnostic::error(Code::MissingField, format!("`{folder}/` requires `{key}`"));
                finding.at(page.file, 1).hint("add it to the frontmatter")
            }));
        }
        found
    }

    /// The fields that the format defines.
    fn fields(&self, page: &Page, kind: &str, okf_statuses: bool) -> Vec<Diagnostic> {
        let at = |finding: Diagnostic, key: &str| finding.at(page.file, page.line_of(key));
        let mut found = Vec::new();
        let mut expect = |holds: bool, key: &str, shape: &str| {
            let finding = || Diagnostic::error(Code::InvalidField, format!("`{key}` must be {shape}"));
            found.extend((!holds).then(|| at(finding(), key).hint("times are `2026-06-30` or `2026-06-30T14:00:00Z`")));
        };
        let time = |value: &Value| !is_present(value) || instant(value).is_some();
        let all = |key: &str, holds: &dyn Fn(&Value) -> bool| items(page.field(key)).iter().all(holds);
        let event = |event: &Value| is_present(&event["by"]) && time(&event["at"]);
        expect(all("generated", &event), "generated", "`{by, at}` with a valid time");
        let dated = |one: &Value| event(one) && is_present(&one["at"]);
        expect(all("verified", &dated), "verified", "a list of `{by, at}` with valid times");
        let source = |source: &Value| is_present(&source["resource"]) && time(&source["last_modified"]);
        expect(all("sources", &source), "sources", "a list of `{resource, ...}` with valid times");
        expect(all("stale_after", &time), "stale_after", "a valid time");
        if kind == "Attested Computation" && page.field("runtime").is_none() {
            found.push(at(Diagnostic::error(Code::MissingField, "an Attested Computation requires `runtime`"), "type"));
        }
        let status = page.text_field("status").unwrap_or_else(|| "stable".into());
        if okf_statuses && !["draft", "stable", "deprecated"].contains(&status.as_str()) {
            let message = format!("readers take the status `{}` for not stable", excerpt(&status));
            found
                .push(at(Diagnostic::warning(Code::Status, message), "status").hint("use draft, stable or deprecated"));
        } else if okf_statuses && status != "deprecated" && page.field("superseded_by").is_some() {
            let finding = Diagnostic::warning(Code::Status, "`superseded_by` means nothing on a current concept");
            found.push(at(finding, "superseded_by").hint("add `status: deprecated`"));
        }
        if page.field("stale_after").and_then(instant).is_some_and(|after| self.now >= after) {
            let finding = Diagnostic::warning(Code::Stale, "this concept is due to be checked again");
            found.push(at(finding, "stale_after").hint("check it, then move `stale_after`"));
        }
        found
    }

    fn links(&self, view: &View, page: &Page) -> Vec<Diagnostic> {
        let finding = |link: Link| Some(self.link(view, page, &link)?.at(page.file, link.line(page)));
        links::of(page).into_iter().filter_map(finding).take(LINK_FINDINGS).collect()
    }

    fn link(&self, view: &View, page: &Page, link: &Link) -> Option<Diagnostic> {
        let (spelling, is_field) = (excerpt(&link.spelling), link.reference.syntax == Syntax::Field);
        match links::resolve(view, page.file, &link.reference) {
            Some(target) if is_field && !self.legacy && !target.is_certain => {
                let message = format!("`{spelling}` does not resolve from this page's folder");
                Some(Diagnostic::warning(Code::BrokenLink, message).hint(format!("write `/{spelling}`")))
            }
            Some(_) => None,
            // A bare word in a path field may be a name in another system.
            None if is_field && !link.spelling.contains('/') && !link.spelling.ends_with(".md") => None,
            None if link.reference.literal(view.layout, page.file).is_none() => {
                let finding = Diagnostic::warning(Code::OutsideLink, format!("`{spelling}` leaves the base"));
                Some(finding.hint("use a URL, which works in every clone"))
            }
            None => {
                let finding = Diagnostic::warning(Code::BrokenLink, format!("`{spelling}` does not exist"));
                Some(finding.hint("write that page, or correct the link; `/a/b.md` starts at the base's root"))
            }
        }
    }
}

/// `README.md`, `AGENTS.md` and their kin, which the format lets a bundle hold.
fn is_repository_file(file: &RelPath) -> bool {
    file.name().trim_end_matches(".md").chars().all(|c| c.is_ascii_uppercase() || c == '_')
}

/// The findings of every file at or below `scope`, the gravest first.
pub fn lint(layout: &Layout, scope: &RelPath) -> Result<Vec<Diagnostic>> {
    let (checker, view) = (Checker::new(layout)?, View::new(layout));
    let (mut files, ignored) = (layout.all_files(), git::Ignored::of(&layout.root));
    files.retain(|file| !ignored.holds(file));
    files.retain(|file| {
        scope.is_root() || layout.id(file).or(layout.in_bundle(file)).is_some_and(|id| RelPath::of(id).is_within(scope))
    });
    let mut found: Vec<_> = files.iter().flat_map(|file| checker.file(&view, file)).collect();
    found.sort_by_key(|finding| finding.severity);
    Ok(found)
}
