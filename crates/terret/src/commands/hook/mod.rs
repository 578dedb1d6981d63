//! `terret hook`: the runner, and a hook's trial against every client.

mod test;

use terret_hook::Request;
use terret_model::Result;
use terret_project::Environment;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Run the hooks of an event on the payload on stdin; the entries that sync writes call this
    Run {
        /// A portable event, such as PreToolUse
        event: String,
        /// Only this hook
        name: Option<String>,
        /// The client that sends the payload and reads the answer
        #[arg(long, value_name = "ID")]
        client: String,
        /// Run the user's hooks, and none of the project's
        #[arg(long)]
        user: bool,
        /// Run only the personal hooks of .terret/local
        #[arg(long)]
        local: bool,
        /// Run the hooks of the plugin in DIR, as `plugin build` wrote it
        #[arg(long, value_name = "DIR")]
        plugin: Option<String>,
        /// Run the hooks of the package in this folder of the repository
        #[arg(long, value_name = "DIR")]
        package: Option<String>,
    },
    /// Run a hook on a made-up call in each client's form, and show what that client would do
    Test(test::Args),
}

pub fn run(args: Args, env: &Environment) -> Result<test::Tested> {
    match args.action {
        // Only unusual arguments get this far. The streams and the exit code belong to the client's protocol.
        Action::Run { event, name, client, user, local, plugin, package } => {
            let code = crate::runner::run(&Request { event, name, client, user, local, plugin, package }, &env.folder);
            std::process::exit(code.into())
        }
        Action::Test(args) => test::run(args, env),
    }
}
