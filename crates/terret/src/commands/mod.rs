//! One file per command.

mod add;
mod adopt;
mod auto;
mod bind;
mod bridge;
mod check;
mod clean;
mod clients;
mod compare;
mod completions;
mod cost;
pub mod diff;
pub mod doctor;
mod eject;
mod explain;
mod hook;
mod import;
mod init;
mod kb;
mod manual;
mod mcp;
mod new;
mod plugin;
mod probe;
mod remove;
mod schema;
mod sign;
mod stand_in;
mod status;
mod sync;
mod trust;
mod undo;
mod update;
pub mod usage;
mod verify;
mod workspace;

use terret_model::Result;

use crate::context::Context;
use crate::outcome::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start using terret in a project
    Init(init::Args),
    /// Take clients' own files, or another tool's source, into the source
    Import(import::Args),
    /// Take edits of generated files back into the source
    Adopt(adopt::Args),
    /// Make the clients' files match the source
    Sync(sync::Args),
    /// Exit 1 if a sync would change anything
    Check(check::Args),
    /// Show what a sync would change
    Diff(diff::Args),
    /// Add a rule, skill, subagent, command, hook or review guidance to the source
    New(new::Args),
    /// Take back the last command that changed something
    Undo(undo::Args),
    /// Remove everything that terret generated
    Clean(clean::Args),
    /// Stop using terret, and keep the clients' files as plain files
    Eject(eject::Args),
    /// Use a pack: a folder or git repository of rules, skills and more
    Add(add::Args),
    /// Move packs to the tips of their refs
    Update(update::Args),
    /// Stop using a pack
    Remove(remove::Args),
    /// Show what a pack would run, and consent to it
    Trust(trust::Args),
    /// Sign a pack that you publish
    Sign(sign::Args),
    /// Publish the source as plugins, for people who do not use terret
    Plugin(plugin::Args),
    /// Sync by itself: at a conversation's start, after a checkout, or on a timer
    Auto(auto::Args),
    /// Show what each client has, and what needs attention
    Status(status::Args),
    /// Find what keeps a client from getting its configuration
    Doctor(doctor::Args),
    /// Trace an item to each client, a generated file to its source, or a code file to its rules
    Explain(explain::Args),
    /// Show what changes here for someone who moves from one client to another
    Compare(compare::Args),
    /// Estimate the tokens that each client loads
    Cost(cost::Args),
    /// Show which skills and subagents were used, from local transcripts
    Usage(usage::Args),
    /// Give packs to one folder or client, without changing a tracked file
    Bind(bind::Args),
    /// Take bound packs away again
    Unbind(bind::UnbindArgs),
    /// Show, sync or check many projects at once
    Workspace(workspace::Args),
    /// Show what each client reads, with the evidence
    Clients(clients::Args),
    /// Run hooks, or try one against every client
    Hook(hook::Args),
    /// Run the installed clients offline on this project, and count what their models are sent
    Verify(verify::Args),
    /// Test a client's data against the installed client
    Probe(probe::Args),
    /// Make, serve, check and search the team's knowledge base
    Kb(kb::Args),
    /// Serve this folder's knowledge bases to a client, or start another MCP server
    Mcp(mcp::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Print the command reference, or write man pages
    Manual(manual::Args),
    /// Print the JSON Schema of one of terret's files, for editors
    Schema(schema::Args),
    #[command(name = terret_probe::HELPER, hide = true)]
    StandIn(stand_in::Args),
}

impl Command {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        match self {
            Self::Init(args) => init::run(args, context),
            Self::Import(args) => import::run(args, context),
            Self::Adopt(args) => adopt::run(args, context),
            Self::Eject(args) => eject::run(args, context),
            Self::Sync(args) => sync::run(args, context),
            Self::Check(args) => check::run(args, context),
            Self::Diff(args) => diff::run(args, context),
            Self::New(args) => new::run(args, context),
            Self::Undo(args) => undo::run(args, context),
            Self::Clean(args) => clean::run(args, context),
            Self::Add(args) => add::run(args, context),
            Self::Update(args) => update::run(args, context),
            Self::Remove(args) => remove::run(args, context),
            Self::Trust(args) => trust::run(args, context),
            Self::Sign(args) => sign::run(args, context),
            Self::Plugin(args) => plugin::run(args, context),
            Self::Auto(args) => auto::run(args, context),
            Self::Bind(args) => bind::run(args, context),
            Self::Unbind(args) => bind::run_unbind(args, context),
            Self::Workspace(args) => workspace::run(args, context),
            Self::Mcp(args) => mcp::run(args, context),
            Self::Status(args) => status::run(args, context),
            Self::Doctor(args) => doctor::run(args, context),
            Self::Explain(args) => explain::run(args, context),
            Self::Compare(args) => compare::run(args, context),
            Self::Cost(args) => cost::run(args, context),
            Self::Usage(args) => usage::run(args, context),
            Self::Manual(args) => manual::run(args, context),
            Self::Completions(args) => completions::run(args),
            Self::Schema(args) => schema::run(args),
            Self::Clients(args) => clients::run(args, context),
            Self::Hook(args) => hook::run(args, context),
            Self::Verify(args) => verify::run(args, context),
            Self::Probe(args) => probe::run(args, context),
            Self::Kb(args) => kb::run(args, context),
            Self::StandIn(args) => stand_in::run(args, context),
        }
    }
}
