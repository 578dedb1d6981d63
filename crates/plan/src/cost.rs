//! How bad a layout is.

use std::iter::Sum;
use std::ops::Add;

/// Costs compare field by field, so that any amount of a lesser evil is better than one of a greater.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cost {
    pub unreached: u32,
    pub widened: u32,
    /// Skills that stand in for a kind which the surface has itself.
    pub demoted: u32,
    /// Duplicates and leaks.
    pub extra: u32,
    /// The leaks of fields among them. Such a field is acted on, as another vendor's model name is.
    pub leaked_fields: u32,
    pub fallbacks: u32,
    pub lost_fields: u32,
    pub borrowed: u32,
    pub files: u32,
    /// Places of one vendor's, where a common one would do.
    pub private: u32,
}

impl Cost {
    /// Of writing one file or entry.
    pub fn of_file(is_common: bool) -> Self {
        Self { files: 1, private: (!is_common).into(), ..Self::default() }
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            unreached: self.unreached + other.unreached,
            widened: self.widened + other.widened,
            demoted: self.demoted + other.demoted,
            extra: self.extra + other.extra,
            leaked_fields: self.leaked_fields + other.leaked_fields,
            fallbacks: self.fallbacks + other.fallbacks,
            lost_fields: self.lost_fields + other.lost_fields,
            borrowed: self.borrowed + other.borrowed,
            files: self.files + other.files,
            private: self.private + other.private,
        }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}
