//! `terret kb serve`: the bases in some folders, over stdio or HTTP.

use std::path::PathBuf;

use terret_kb::server::{self, Http, Tokens};
use terret_kb::{Base, Bases, ServedBase};
use terret_model::{Code, Diagnostic, Result};
use terret_project::Environment;
use terret_project::bases::{variable, writer};

#[derive(clap::Args)]
pub struct Args {
    /// Each base's folder, or NAME=DIR to give it another name than the folder's
    #[arg(value_name = "DIR")]
    bases: Vec<String>,
    /// Listen on HOST:PORT, or on a loopback PORT, instead of stdio
    #[arg(long, value_name = "ADDR")]
    http: Option<String>,
    /// The bearer tokens and what each may do; required beyond loopback
    #[arg(long, value_name = "FILE", requires = "http")]
    tokens: Option<PathBuf>,
    /// Accept requests from web pages of this origin
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    allow_origin: Vec<String>,
    /// Offer no tool that writes
    #[arg(long)]
    read_only: bool,
}

pub fn run(args: Args, env: &Environment) -> Result<()> {
    let here = [terret_kb::root_of(&env.folder).unwrap_or(&env.folder).to_string_lossy().into_owned()];
    let mut served = Bases::default();
    for given in if args.bases.is_empty() { &here } else { args.bases.as_slice() } {
        let named = given.split_once('=').filter(|_| !env.folder.join(given).exists());
        let folder = env.folder.join(named.map_or(given.as_str(), |(_, dir)| dir));
        let base = Base::open_to_serve(&folder, &env.cache_dir()?)?;
        let name = named.map_or_else(|| terret_kb::name_of(&folder), |(name, _)| name.to_owned());
        if served.0.iter().any(|one| one.name == name) {
            let twice = Diagnostic::error(Code::DuplicateBase, format!("two bases are called `{name}`"));
            return Err(twice.hint("name them with NAME=DIR").into());
        }
        served.0.push(ServedBase::opened(&name, base).allowing_writes(!args.read_only));
    }
    let Some(address) = args.http else { return server::stdio(served, writer(env), None) };
    let tokens = args.tokens.map(|file| {
        let read = std::fs::read_to_string(env.folder.join(&file));
        let source = read.map_err(|error| Diagnostic::io("read", file.display(), &error))?;
        Tokens::parse(&file.to_string_lossy(), &source, &served, |name| variable(env, name))
    });
    let names = served.0.iter().map(|one| one.name.clone()).collect::<Vec<_>>().join(", ");
    let http = Http::bind(&address, served, tokens.transpose()?, &args.allow_origin)?;
    anstream::eprintln!("Serving {names} at http://{}/mcp", http.address);
    http.serve()
}
