//! What doctor examines.

use serde::Serialize;
use terret_clients::{Registry, Surface};
use terret_model::Ownership;
use terret_source::Items;
use terret_tree::Tree;

pub struct Input<'a> {
    pub tree: &'a Tree,
    pub registry: &'a Registry,
    /// The surfaces that are in use.
    pub surfaces: &'a [Surface],
    /// Surfaces that a teammate may well use. What hurts only those is a note.
    pub bystanders: &'a [Surface],
    /// In a terret project. Its output is judged by its source, and by the plan.
    pub source: Option<(&'a Items, &'a dyn Ownership)>,
    pub machine: &'a Machine<'a>,
}

/// What doctor may ask of its surroundings. It learns whether a variable is set, never its value.
pub struct Machine<'a> {
    pub has_program: &'a dyn Fn(&str) -> bool,
    pub is_set: &'a dyn Fn(&str) -> bool,
    pub clients: &'a [Presence],
    pub is_windows: bool,
}

#[derive(Debug, Clone, Default, Serialize)]
pub struct Presence {
    pub id: String,
    pub installed: bool,
    pub version: Option<String>,
    /// The releases that terret's facts about the client were taken from.
    pub evidence: Vec<String>,
    /// Absent if the client keeps no record that terret can read.
    pub trusted: Option<bool>,
}
