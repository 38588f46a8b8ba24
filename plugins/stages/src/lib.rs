//! What `validate`, `tidy` and `check` share. Each is a [`Stage`]: it looks at rows column by
//! column and tells a [`Tally`] which break a rule. The [`Runner`] does the rest, so that no row
//! leaves without a count and no result depends on how rows were cut into batches.

mod batches;
pub mod cells;
mod listed;
mod moment;
mod runner;
mod seen;
mod tally;
pub mod testing;

pub use listed::{List, Listed, Literal};
pub use moment::{DAY, Format, Moment, moments};
pub use runner::{Runner, Slot, Stage};
pub use seen::{Seen, groups};
pub use tally::{Action, Rule, SIDE_TABLES, Tally, Why, plural};
