//! A run, as three functions. **Plan** finds the inputs that need work. **Work** turns a share of
//! them into data files and a receipt; it changes no version and is safe to repeat. **Commit**
//! turns receipts into one version.

mod assign;
mod commit;
mod delivery;
mod ingest;
mod keeping;
mod known;
mod plan;
mod plugins;
mod progress;
mod receipt;
mod recipe;
mod routing;
mod spool;
mod summary;
mod tally;
mod work;

pub use ingest::{Ingest, Setting, ingest};
pub use plugins::Plugins;
pub use progress::Progress;
pub use summary::{Fate, Report, Summary, TableSummary};
