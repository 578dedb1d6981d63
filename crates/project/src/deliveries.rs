//! Deliveries as reports give them.

use serde::{Serialize, Serializer};
use terret_clients::Surface;
use terret_model::{Awaits, Delivery, Form, Guarantee, Kind, Problem, State};
use terret_tree::Tree;

/// What the surfaces of one scope get. In JSON it is a list of [`ShownDelivery`].
pub struct Deliveries {
    pub targets: Vec<Surface>,
    pub all: Vec<Delivery>,
    tree: Tree,
}

/// A [`Delivery`], with its paths as people know them.
#[derive(Clone, Serialize)]
pub struct ShownDelivery {
    kind: Kind,
    name: String,
    client: String,
    surface: String,
    form: Form,
    state: State,
    problems: Vec<Problem>,
    paths: Vec<String>,
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    guarantee: Option<Guarantee>,
    awaits: Option<Awaits>,
}

impl ShownDelivery {
    pub fn new(tree: &Tree, delivery: &Delivery) -> Self {
        let Delivery { kind, name, client, surface, form, state, problems, paths, notes, guarantee, awaits, .. } =
            delivery.clone();
        let paths = paths.iter().map(|path| tree.shown(path)).collect();
        Self { kind, name, client, surface, form, state, problems, paths, notes, guarantee, awaits }
    }
}

impl Deliveries {
    pub fn new(tree: &Tree, targets: Vec<Surface>, all: Vec<Delivery>) -> Self {
        Self { targets, all, tree: tree.afresh() }
    }
}

impl Serialize for Deliveries {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.all.iter().map(|delivery| ShownDelivery::new(&self.tree, delivery)))
    }
}
