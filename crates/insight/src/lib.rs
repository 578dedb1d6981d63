//! What each client loads, what that costs, what gets used and what is wrong. Nothing here writes or prints.

pub mod cost;
pub mod doctor;
pub mod picture;
pub mod reading;
pub mod survey;
pub mod tokens;
pub mod usage;
