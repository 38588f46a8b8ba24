//! Write a fieldlake plugin in plain Rust: implement [`Decoder`], [`Transform`] or [`Model`],
//! and name the type in the matching `export_…!` macro. The plugin's name, version, summary and
//! licence come from its `Cargo.toml`. [`testing`] runs it natively, with no host.
//!
//! A whole decoder, for a logger that writes one voltage on each line:
//!
//! ```
//! use fieldlake_sdk::{Builder, Decoder, Input, Output, Problem, Result};
//! use std::io::BufRead;
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Settings {
//!     /// Volts for each step of the converter.
//!     #[serde(default = "millivolt")]
//!     step: f64,
//! }
//!
//! fn millivolt() -> f64 {
//!     0.001
//! }
//!
//! struct Logger;
//! fieldlake_sdk::export_decoder!(Logger);
//!
//! impl Decoder for Logger {
//!     type Settings = Settings;
//!     const EXTENSIONS: &[&str] = &["volts"];
//!
//!     fn decode(settings: Settings, input: &mut Input, output: &mut Output) -> Result<()> {
//!         let mut volts = Builder::<f64>::new("voltage").unit("V");
//!         for (line, number) in input.lines().zip(1..) {
//!             let problem = Problem::new("not-a-number", "expected a number");
//!             let steps: f64 = line?.parse().map_err(|_| problem.at(format!("line {number}")))?;
//!             volts.push(steps * settings.step);
//!         }
//!         output.emit("", [volts.take()]);
//!         Ok(())
//!     }
//! }
//!
//! # fn main() {
//! let output = fieldlake_sdk::testing::decode::<Logger>("a.volts", b"1\n4\n", r#"{"step": 0.5}"#);
//! assert_eq!(output.unwrap().column::<f64>("", "voltage"), [Some(0.5), Some(2.0)]);
//! # }
//! ```

#[cfg(any(target_arch = "wasm32", test))]
mod allocator;
#[doc(hidden)]
pub mod bindings;
mod column;
#[doc(hidden)]
pub mod export;
mod input;
mod output;
mod problem;
mod rows;
#[cfg(feature = "stopwatch")]
#[doc(hidden)]
pub mod stopwatch;
pub mod testing;
mod value;

pub use bindings::decoder::Confidence;
pub use bindings::table::{Batch, Column, Heading, Level, Packed, Role, Shape, Values};
pub use bindings::types::Problem;
pub use column::Builder;
pub use input::Input;
pub use output::Output;
pub use problem::Result;
pub use rows::{Key, same_bytes, same_name};
pub use value::{Date, Instant, LocalTime, Value};

/// A plugin's settings: any type that derives `serde::Deserialize` and `schemars::JsonSchema`.
///
/// Doc comments and `#[serde(default)]` values go into the plugin's settings schema, which the
/// host checks a user's settings against before any work starts.
pub trait Settings: serde::de::DeserializeOwned + schemars::JsonSchema {}
impl<T: serde::de::DeserializeOwned + schemars::JsonSchema> Settings for T {}

/// The settings of a plugin that has none.
#[derive(serde::Deserialize, schemars::JsonSchema)]
pub struct NoSettings {}

/// Turns one input into tables.
pub trait Decoder {
    type Settings: Settings;

    /// For `plugin info`: the name of each table that it emits, and what that holds.
    const TABLES: &[(&str, &str)] = &[];

    /// The file extensions worth probing, in lower case and without the dot.
    const EXTENSIONS: &[&str];

    /// Whether a file is for this decoder, given its name and first bytes.
    ///
    /// Say `Possible` for a file that is named like the format but looks wrong: `decode` can then
    /// tell the user why. By default, only the extension counts.
    fn probe(name: &str, _head: &[u8]) -> Confidence {
        by_extension(name, Self::EXTENSIONS)
    }

    /// On an error, nothing that was emitted is delivered.
    fn decode(settings: Self::Settings, input: &mut Input, output: &mut Output) -> Result<()>;
}

/// `Possible` if the file's name has one of the extensions, in any letter case.
pub fn by_extension(name: &str, extensions: &[&str]) -> Confidence {
    match name.rsplit_once('.') {
        Some((_, end)) if extensions.iter().any(|known| known.eq_ignore_ascii_case(end)) => {
            Confidence::Possible
        }
        _ => Confidence::No,
    }
}

/// Turns the data tables of the step before it into other tables. What it does not emit is gone.
pub trait Transform: Sized {
    type Settings: Settings;

    /// For `plugin info`: the name of each table that it emits, and what that holds.
    const TABLES: &[(&str, &str)] = &[];

    /// Whether one instance sees all of a source's inputs, in order.
    const STATEFUL: bool = false;

    /// `state` is what [`Transform::save`] returned, where a stateful source resumes.
    fn start(settings: Self::Settings, state: Option<Vec<u8>>) -> Result<Self>;

    /// Before a table's first rows in each input.
    fn begin(&mut self, _input_name: &str, _table: Heading, _output: &mut Output) -> Result<()> {
        Ok(())
    }

    fn push(&mut self, table: &str, rows: Batch, output: &mut Output) -> Result<()>;

    /// At the end of each input.
    fn finish(&mut self, _output: &mut Output) -> Result<()> {
        Ok(())
    }

    fn save(&self) -> Vec<u8> {
        Vec::new()
    }
}

/// Learns from one table and predicts on another.
pub trait Model: Sized {
    type Settings: Settings;

    /// For `plugin info`: the name of each table that it emits, and what that holds.
    const TABLES: &[(&str, &str)] = &[];

    /// Emits its evaluation as tables and returns the fitted model.
    fn train(settings: Self::Settings, rows: Vec<Batch>, output: &mut Output) -> Result<Vec<u8>>;

    fn load(fitted: &[u8]) -> Result<Self>;

    fn predict(&mut self, rows: Batch, output: &mut Output) -> Result<()>;
}
