//! `terret plugin`

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::json;
use terret_apply::{Conflict, Ledger, Options};
use terret_hook::shell::quote;
use terret_model::{CONFIG_FILE, Code, Delivery, Diagnostic, Failure, Form, RelPath, Result, SOURCE_DIR};
use terret_plugin::{About, Built, Input};
use terret_tree::{Tree, real_path};

use crate::context::Context;
use crate::outcome::Outcome;
use crate::project::{Sources, Transaction};
use crate::style::{FAINT, STRONG, paint};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write the source as each client's plugin, with their marketplaces
    Build(Build),
}

#[derive(clap::Args)]
struct Build {
    /// The folder to write; it becomes the marketplace
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Only these of claude, codex, copilot, cursor, gemini and agent-plugin; the others' files stay as they are
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    clients: Vec<String>,
    /// Overwrite edited output and files in the way
    #[arg(long)]
    force: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, context: &Context) -> Result<Outcome> {
    let Action::Build(args) = args.action;
    let (containers, root) = (terret_plugin::containers(&args.clients)?, context.project_root()?);
    let out = real_path(&context.folder.join(&args.out));
    check_folder(&out, root, &args.out)?;
    let Sources { tree, registry, config, packs, mut source, .. } = Sources::read(context, context.tree_at(root)?)?;
    source.shared.hooks.retain(|item| item.meta.id.name != terret_auto::HOOK_NAME);
    let (about, layers) = (About::read(&tree)?, crate::packs::layers(&packs));
    let input = Input {
        project: &tree,
        packs: &layers,
        config: &config,
        registry: &registry,
        items: &source.shared,
        about: &about,
    };
    let built = terret_plugin::build(&containers, &input)?;

    let (transaction, mut output) = Transaction::begin(context, &out, "plugin build", args.dry_run)?;
    stage(&mut output, &built, &args)?;
    let mut outcome = describe(&built, &about.name, &args.out);
    transaction.commit(&output, &mut outcome)?;
    outcome.diagnostics.extend(source.warnings.into_iter().chain(packs.diagnostics()).chain(about.warning));
    outcome.diagnostics.extend(losses(built.iter().flat_map(|built| &built.deliveries)));
    Ok(outcome)
}

/// The output keeps a ledger of its own, and must not become part of what it is built from.
fn check_folder(out: &Path, root: &Path, given: &Path) -> Result<()> {
    if out.join(CONFIG_FILE).exists() || out.starts_with(root.join(SOURCE_DIR)) || out.is_file() {
        let problem = Diagnostic::error(Code::PluginOut, "the output needs a folder of its own").file(given.display());
        return Err(problem.hint("give a new one, such as `--out dist`").into());
    }
    Ok(())
}

fn stage(tree: &mut Tree, built: &[Built], args: &Build) -> Result<()> {
    let outputs: Vec<_> = built.iter().flat_map(|built| built.outputs.iter().cloned()).collect();
    let only = |path: &RelPath| built.iter().any(|built| built.container.holds(path));
    let options =
        Options { force: args.force, only: (!args.clients.is_empty()).then_some(&only as _), ..Options::default() };
    let conflicts = terret_apply::reconcile(tree, &Ledger::read(tree)?, &outputs, &options)?;
    let error = |conflict: &Conflict| {
        let file = args.out.join(conflict.path.as_str());
        conflict.diagnostic().file(file.display()).hint("move the file away, or add `--force` to overwrite it")
    };
    if conflicts.is_empty() { Ok(()) } else { Err(Failure(conflicts.iter().map(error).collect())) }
}

/// What each plugin carries, and how it is installed.
fn describe(built: &[Built], name: &str, out: &Path) -> Outcome {
    let (mut outcome, mut plugins) = (Outcome::default(), Vec::new());
    // A bare name would be taken for a repository.
    let out = if out.starts_with(".") || out.starts_with("..") { out.to_owned() } else { Path::new(".").join(out) };
    let width = built.iter().map(|built| built.container.id.len()).max().unwrap_or(0);
    for Built { container, folder, deliveries, .. } in built {
        let carried: Vec<_> = deliveries.iter().filter(|delivery| delivery.form != Form::None).collect();
        outcome.say(format!(
            "{}  {}",
            paint(STRONG, format!("{:width$}", container.id)),
            crate::report::summary(&carried)
        ));
        let place = |path: &Path| json!(quote(&path.to_string_lossy()));
        let values = [("name", json!(name)), ("out", place(&out)), ("plugin", place(&out.join(folder.as_str())))];
        let install = terret_hook::template::fill(&json!(container.install), &values);
        install.as_str().iter().for_each(|command| outcome.say(format!("{:width$}  {}", "", paint(FAINT, command))));
        plugins.push(json!({ "id": container.id, "format": container.name, "folder": folder, "install": install }));
    }
    outcome.set("plugins", plugins);
    outcome.set("deliveries", built.iter().flat_map(|built| &built.deliveries).collect::<Vec<_>>());
    outcome
}

/// A warning for each cause of problems and a note for each condition, shared by the plugins whose same items it hits.
fn losses<'a>(deliveries: impl Iterator<Item = &'a Delivery>) -> Vec<Diagnostic> {
    let mut hit: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
    for delivery in deliveries {
        let problems = delivery.problems.iter().map(|it| (Some(it.kind), &it.message, it.hint.as_ref()));
        for cause in problems.chain(delivery.notes.iter().map(|note| (None, note, None))) {
            hit.entry((cause, &delivery.client)).or_default().insert(delivery.item().to_string());
        }
    }
    let mut alike: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for ((cause, client), items) in hit {
        alike.entry((cause.0.is_none(), cause, Vec::from_iter(items))).or_default().push(client);
    }
    let diagnostics = alike.into_iter().map(|((_, (kind, message, hint), items), clients)| {
        let message = format!("{}: {}: {message}", clients.join(", "), terret_model::text::some_of(&items, 5));
        let found =
            kind.map_or(Diagnostic::note(Code::Plugin, &message), |kind| Diagnostic::warning(kind.code(), &message));
        Diagnostic { hint: hint.cloned(), ..found }
    });
    diagnostics.collect()
}
