//! Tables as people save them, for any decoder to build on.
//!
//! 1. [`Csv::open`] gives delimited text as a [`Sheet`] of text cells. [`each_sheet`] tells the
//!    format by content, and with the features `xlsx` and `json` opens those too.
//! 2. [`Header::find`] gives its title and [`Field`]s. A decoder may then change each field's name,
//!    type and missing-value markers, or skip it.
//! 3. [`read`] hands over typed batches, and returns the [`Findings`] for the side table `layout`.
//!
//! Single cells are read by [`number`], [`Stamp`], [`Clock`] and [`boolean`].
//!
//! ```
//! use fieldlake_sdk::{Input, Output, Result};
//! use sheets::{Csv, Header, Settings, Sheet, Type};
//!
//! fn decode(input: &mut Input, output: &mut Output) -> Result<()> {
//!     let settings = Settings::default();
//!     let mut sheet = Csv::open(input, &settings)?;
//!     let mut header = Header::find(sheet.head(), &settings)?;
//!     if let Some(field) = header.field("Yield(gr)") {
//!         field.name = "yield_g".into();
//!         field.kind = Some(Type::Float64);
//!         field.nulls = vec!["0".into()];
//!     }
//!     let findings = sheets::read(&mut sheet, &header, &settings, output, &mut |rows, _, output| {
//!         output.emit_batch("", rows);
//!         Ok(())
//!     })?;
//!     findings.emit_layout(output);
//!     Ok(())
//! }
//! ```

mod csv;
mod format;
mod settings;
mod sheet;
mod table;
mod value;

pub use csv::Csv;
pub use format::each_sheet;
pub use settings::Settings;
pub use sheet::{Grid, Row, Sheet, quote};
pub use table::findings::{Finding, Findings};
pub use table::header::{Field, Header};
pub use table::{Deliver, read};
pub use value::time::{Clock, Stamp};
pub use value::{Mark, Order, Type, boolean, is_value, number};
