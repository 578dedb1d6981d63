//! The pages that the inspecting commands print and the dashboard shows.

pub mod compare;
pub mod cost;
pub mod doctor;
pub mod explain;
pub mod status;
pub mod usage;
