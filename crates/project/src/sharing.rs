//! A new project that shares its clients' files from where they are.

use terret_clients::Registry;
use terret_import::Options;
use terret_model::{CONFIG_FILE, RelPath, Result};
use terret_tree::Tree;

use crate::environment::Environment;
use crate::importing::{Stage, StagedImport};
use crate::moves;
use crate::withheld::Withheld;

impl StagedImport {
    /// Stages the copies that the clients lack. It moves an item only where that is needed and harms nobody, and holds
    /// back any copy that would harm somebody. `start` stages `terret.toml`.
    pub fn shared(env: &Environment, before: &Tree, options: Options, start: Stage<'_>) -> Result<Self> {
        let options = Options { share_native: true, ..options };
        let attempt = |paths: &[RelPath], tables: &str| {
            let stage = |tree: &mut Tree, registry: &Registry, options: &Options| {
                let mut found = start(tree, registry, options)?;
                if !paths.is_empty() {
                    let moves = Options { paths: paths.to_vec(), kept: options.kept.clone(), ..Options::default() };
                    found.absorb(terret_import::stage(tree, registry, &moves)?);
                }
                let config = RelPath::of(CONFIG_FILE);
                tree.stage_text(&config, &(tree.read_text(&config)?.unwrap_or_default() + tables))?;
                Ok(found)
            };
            Self::checked(env, before, options.clone(), &stage)
        };

        let (mut staged, mut moved) = (attempt(&[], "")?, Vec::new());
        for find_moves in [moves::instructions, moves::rules] {
            let mut moves = find_moves(&staged.project)?;
            while !moves.is_empty() {
                let paths: Vec<RelPath> = moves.iter().flat_map(|it| &it.paths).chain(&moved).cloned().collect();
                let (trial, tried) = (attempt(&paths, "")?, moves.len());
                moves.retain(|it| it.is_harmless(&trial.project, &trial.effect));
                if moves.len() == tried {
                    (staged, moved) = (trial, paths);
                    break;
                }
            }
        }
        let mut withheld = Withheld::default();
        while withheld.extend(&staged.project, &staged.effect) {
            staged = attempt(&moved, &withheld.tables(&staged.project))?;
        }
        staged.found.diagnostics.extend(withheld.notes(&staged.project));
        staged.found.diagnostics.extend(staged.project.unshared_entries());
        staged.found.diagnostics.extend(staged.project.followers());
        Ok(staged)
    }
}
