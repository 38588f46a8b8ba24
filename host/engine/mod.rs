//! A run, as three functions. **Plan** finds the inputs that need work. **Work** turns a share of
//! them into data files and a receipt; it changes no version and is safe to repeat. **Commit**
//! turns receipts into one version.

mod assign;
mod commit;
mod delivery;
mod ingest;
mod intake;
mod keeping;
mod known;
mod menu;
mod options;
mod plan;
mod plugins;
mod progress;
mod receipt;
mod recipe;
mod remove;
mod routing;
mod run;
mod sample;
mod select;
mod shapes;
mod spool;
mod starter;
mod summary;
mod tally;
mod work;

pub(crate) use assign::HEAD_BYTES;
pub use ingest::{Ingest, Setting, ingest};
pub use options::Options;
pub use plugins::Plugins;
pub use progress::Progress;
pub use remove::{Remove, Removed, remove};
pub(crate) use run::compute::Reading;
pub use run::{Forecast, OtherData, Part, Run, forecast, run};
pub use select::{select, select_one};
pub(crate) use shapes::{add_captures, add_row_numbers, before};
pub use starter::{Draft, Starter, starter};
pub use summary::{Fate, Report, StepFate, StepReport, Summary, TableSummary};
