//! `terret new`

use serde::Serialize;
use terret_model::{Code, Diagnostic, LOCAL_DIR, RelPath, Result, SKILL_FILE, SOURCE_DIR};
use terret_project::{Changes, Environment, Sources, Transaction, roots};

use crate::output::{Report, Ui};

#[derive(clap::Args)]
pub struct Args {
    /// The kind of item
    kind: Scaffold,
    /// Its name; a rule or command may have folders, as in `db/reset`
    name: String,
    /// Put it in the personal layer, which is never committed
    #[arg(long)]
    local: bool,
    /// Show what would change, and write nothing
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::ValueEnum, Clone, Copy)]
enum Scaffold {
    Rule,
    Skill,
    #[value(alias = "subagent")]
    Agent,
    Command,
    Hook,
    /// Guidance for review bots
    Review,
}

impl Scaffold {
    /// Its file below the source folder, and the text.
    fn file(self, name: &RelPath) -> (String, String) {
        let own = serde_json::Value::from(name.name());
        match self {
            Self::Rule => (
                format!("rules/{name}.md"),
                "---\ndescription: What this rule is about\n# Without globs it is always on.\n# globs: [\"src/**/*.ts\"]\n---\n\nWrite the rule here.\n".into(),
            ),
            Self::Skill => (
                format!("skills/{name}/{SKILL_FILE}"),
                format!("---\nname: {own}\ndescription: What this skill does, and when to use it\n---\n\nWrite the steps here. Other files in this folder go with it.\n"),
            ),
            Self::Agent => (
                format!("agents/{name}.md"),
                format!("---\nname: {own}\ndescription: When to hand work to this subagent\n# tools: Read, Grep, Glob\n# model: fast\n---\n\nWrite its instructions here.\n"),
            ),
            Self::Command => (
                format!("commands/{name}.md"),
                "---\ndescription: What this command does\n---\n\nWrite the prompt here. The user adds: $ARGUMENTS\n".into(),
            ),
            Self::Hook => (
                format!("hooks/{name}/{}", terret_hook::HOOK_FILE),
                "event = \"PreToolUse\"\ntools = [\"Bash\"]\ncommand = \"./run.sh\"\n# timeout = 30\n# on_error = \"allow\"\n".into(),
            ),
            Self::Review => (format!("reviews/{name}.md"), "Write what a reviewer should look for here.\n".into()),
        }
    }
}

#[derive(Serialize)]
pub struct Created {
    #[serde(flatten)]
    changes: Changes,
    path: String,
}

impl Report for Created {
    fn render(&self, ui: &mut Ui) {
        self.changes.render(ui);
        if self.changes.are_made {
            ui.say(format!("Edit it, then run `{}`.", ui.command("sync")));
        }
    }
}

pub fn run(args: Args, env: &Environment) -> Result<Created> {
    let invalid =
        |message: String| Diagnostic::error(Code::InvalidName, message).hint("use letters, digits and hyphens");
    let name = RelPath::new(args.name.strip_suffix(".md").unwrap_or(&args.name))
        .map_err(|error| invalid(error.to_string()))?;
    if name.is_root() || name.parts().any(|part| part.starts_with('.') || part.contains(char::is_control)) {
        return Err(invalid(format!("`{}` cannot be an item's name", args.name.escape_debug())).into());
    }
    let (transaction, mut tree) = Transaction::begin(env, roots::project(env)?, "new", args.dry_run)?;
    let (file, text) = args.kind.file(&name);
    let path = RelPath::of(if args.local { LOCAL_DIR } else { SOURCE_DIR }).join(file);
    if tree.kind(&path)?.is_some() {
        return Err(Diagnostic::error(Code::DuplicateName, "this item exists already")
            .file(&path)
            .hint("edit it, or choose another name")
            .into());
    }
    tree.stage_text(&path, &text)?;
    if matches!(args.kind, Scaffold::Hook) {
        if !name.folder().is_root() {
            return Err(invalid("a hook's name has no folders".into()).into());
        }
        let script = path.folder().join("run.sh");
        if tree.kind(&script)?.is_none() {
            let file =
                terret_model::File { executable: true, ..terret_model::File::text(include_str!("hook/example.sh")) };
            tree.stage(&tree.resolve_for_writing(&script)?, terret_tree::Node::File(file))?;
        }
    }
    let guard = RelPath::of(LOCAL_DIR).join(".gitignore");
    if args.local && tree.kind(&guard)?.is_none() {
        tree.stage_text(&guard, "*\n")?;
    }
    let Sources { tree, .. } = Sources::read(env, tree)?;
    Ok(Created { changes: transaction.commit(&tree)?, path: tree.shown(&path) })
}
