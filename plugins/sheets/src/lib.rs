//! Tables as people save them, for any decoder to build on.
//!
//! 1. [`Csv::open`] gives delimited text as a [`Sheet`] of text cells. [`each_sheet`] tells the
//!    format by content, and with the features `xlsx` and `json` opens those too.
//! 2. [`Header::of`] gives its title and [`Field`]s. A decoder may then change each field's name,
//!    type and missing-value markers, or skip it.
//! 3. [`read`] hands over typed batches, and returns the [`Findings`] for the side table `layout`.
//!
//! Single cells are read by [`number`], [`Stamp`], [`Clock`] and [`boolean`].
//!
//! ```
//! use fieldlake_sdk::{Input, Output, Result};
//! use sheets::{Csv, Header, Settings, Type};
//!
//! fn decode(input: &mut Input, output: &mut Output) -> Result<()> {
//!     let settings = Settings::default();
//!     let mut sheet = Csv::open(input, &settings)?;
//!     let mut header = Header::of(&sheet, &settings)?;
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
#[cfg(feature = "json")]
mod json;
#[cfg(any(feature = "json", feature = "xlsx"))]
mod placed;
mod settings;
mod sheet;
mod table;
mod text;
mod value;
#[cfg(feature = "xlsx")]
mod xlsx;

pub use csv::Csv;
pub use format::each_sheet;
#[cfg(feature = "json")]
pub use json::looks_like_records;
pub use settings::Settings;
pub use sheet::{About, Form, Grid, Row, Sheet, Span, quote};
pub use table::findings::{Finding, Findings};
pub use table::header::{Field, Header};
pub use table::identifiers::unpadded;
pub use table::{Deliver, read};
pub use value::time::{Clock, Stamp};
pub use value::{Mark, Order, Type, boolean, is_value, number};
