//! Guidance for review bots.

use std::collections::{BTreeMap, HashSet};

use terret_clients::{ReviewFile, Surface};
use terret_model::{
    BlockStyle, Content, Delivery, File, Form, INSTRUCTIONS_FILE, Output, Problem, ProblemKind, RelPath, Result,
};
use terret_source::Item;

use crate::obstacle::{EXCEPT, Obstacle, arrives};
use crate::pass::Pass;

type Review = Item<String>;

/// The folder of the project that the guidance is for.
fn scope(review: &Review) -> RelPath {
    RelPath::of(&review.meta.id.name).folder()
}

fn place(review: &Review, file: &ReviewFile) -> RelPath {
    if file.nested { scope(review).join(&file.path) } else { file.path.clone() }
}

/// The comment that starts each piece of guidance in a bot's file.
pub fn review_mark(source: &RelPath) -> String {
    format!("<!-- terret:review {source} -->\n")
}

/// What stands before guidance for one folder in a file that applies to all.
pub fn review_heading(scope: &RelPath) -> String {
    format!("## Only for changes in `{scope}/`\n\n")
}

impl Pass<'_> {
    pub fn reviews(&mut self) -> Result<()> {
        let mut reviews: Vec<&Review> = self.input.source.shared.reviews.iter().collect();
        reviews.sort_by_key(|review| (scope(review), &review.meta.id.name));
        let bots = || self.targets.iter().filter_map(|target| Some((target, target.client.reviews.as_ref()?)));
        let mut placed = HashSet::new();
        let mut files: BTreeMap<RelPath, (&ReviewFile, Vec<&Review>)> = BTreeMap::new();
        for review in &reviews {
            for (_, file) in bots().filter(|(target, _)| review.meta.audience.includes(&target.id)) {
                let path = place(review, file);
                let may_have = !self.has_own_review(review, file)? && self.user_files.in_the_way(&path).is_none();
                if may_have && placed.insert((path.clone(), &review.meta.id)) {
                    files.entry(path).or_insert((file, Vec::new())).1.push(review);
                }
            }
        }
        // A bot reads the pushed branch, so nothing personal can reach it.
        let served = |target: &Surface| self.input.targets.iter().any(|team| team.client.id == target.client.id);
        let mut sizes = BTreeMap::new();
        for (path, (file, held)) in &files {
            let piece = |review: &&Review| {
                let scope = Some(scope(review)).filter(|scope| !file.nested && !scope.is_root());
                format!(
                    "{}{}{}",
                    review_mark(&review.meta.path),
                    scope.as_ref().map(review_heading).unwrap_or_default(),
                    review.value
                )
            };
            let text = held.iter().map(piece).collect::<Vec<_>>().join("\n");
            sizes.insert(path, text.chars().count() + self.user_files.users_text(path)?.chars().count());
            let content = match &file.preamble {
                Some(preamble) => Content::File(File::text(format!("{preamble}{text}"))),
                None => Content::Block { style: BlockStyle::Markdown, text },
            };
            let item = if let [one] = held[..] { Some(one.meta.id.clone()) } else { None };
            self.plan
                .outputs
                .extend(self.earlier.is_none().then(|| Output { item, ..Output::new(path.clone(), content) }));
        }
        let mut pointers = Vec::new();
        for review in &self.items.reviews {
            for target in self.targets {
                let mut delivery = Delivery::new(&review.meta.id, &target.id, Form::None);
                let wanted = review.meta.audience.includes(&target.id);
                let holds = |path: &RelPath| {
                    *path == review.meta.path
                        || (!review.meta.is_personal() && placed.contains(&(path.clone(), &review.meta.id)))
                };
                match target.client.reviews.as_ref().map(|file| (file, place(review, file))) {
                    Some((file, path)) if self.has_own_review(review, file)? && file.pointer.is_none() => {
                        arrives(&mut delivery, Form::Native, &path, target, None);
                        delivery.reason = "its vendor's review bot reads this file, which people edit";
                        report(&mut delivery, wanted, &path, None);
                    }
                    Some((file, path)) if holds(&path) && served(target) && (wanted || file.pointer.is_none()) => {
                        let shared =
                            bots().any(|(other, its)| other.client.id != target.client.id && its.path == file.path);
                        let form = if file.pointer.is_some() {
                            Form::Fallback
                        } else if shared {
                            Form::Shared
                        } else {
                            Form::Native
                        };
                        arrives(&mut delivery, form, &path, target, None);
                        delivery.reason = "its vendor's review bot reads this file";
                        if let Some(pointer) = &file.pointer {
                            delivery.note("its review bot reads only AGENTS.md, where a line sends it to this file");
                            pointers.push(pointer);
                        }
                        report(
                            &mut delivery,
                            wanted,
                            &path,
                            file.limit.filter(|limit| sizes.get(&path).is_some_and(|size| size > limit)),
                        );
                    }
                    _ if !wanted => continue,
                    Some((_, path)) => {
                        self.unwritable(&path).report(&mut delivery, ProblemKind::Unsupported, Some(EXCEPT))
                    }
                    None => Obstacle::lacks("no review bot reads guidance at this scope").report(
                        &mut delivery,
                        ProblemKind::Unsupported,
                        Some(EXCEPT),
                    ),
                }
                self.plan.deliveries.push(delivery);
            }
        }
        pointers.sort();
        pointers.dedup();
        pointers.into_iter().try_for_each(|pointer| self.point(pointer))
    }

    /// Whether the bot's file is the guidance's home, or holds people's own text in its place.
    fn has_own_review(&self, review: &Review, file: &ReviewFile) -> Result<bool> {
        let real = self.user_files.real(&place(review, file))?;
        Ok(review.meta.layer.home().is_some()
            && real.is_some_and(|real| self.input.source.homes.texts.contains_key(&real)))
    }

    /// Puts a line at the top of terret's block in AGENTS.md.
    fn point(&mut self, pointer: &str) -> Result<()> {
        if self.earlier.is_some() {
            return Ok(());
        }
        let path = RelPath::of(INSTRUCTIONS_FILE);
        let real = self.user_files.real(&path)?.unwrap_or(path.clone());
        let blocks = self.plan.outputs.iter_mut().filter(|output| output.path == path || output.path == real);
        let mut found = false;
        for output in blocks {
            if let Content::Block { text, .. } = &mut output.content {
                text.insert_str(0, &format!("{pointer}\n"));
                (output.item, found) = (None, true);
            }
        }
        if !found {
            self.plan
                .outputs
                .push(Output::new(path, Content::Block { style: BlockStyle::Markdown, text: pointer.into() }));
        }
        Ok(())
    }
}

fn report(delivery: &mut Delivery, wanted: bool, path: &RelPath, passed: Option<usize>) {
    if !wanted {
        let message = format!("it is not for this client, whose review bot reads `{path}` all the same");
        delivery.report(Problem::new(ProblemKind::Leak, message));
    } else if let Some(limit) = passed {
        let message = format!("its review bot cuts `{path}` after {limit} characters");
        delivery
            .report(Problem::new(ProblemKind::OverCap, message).hint("shorten it, or scope parts of it to folders"));
    }
}
