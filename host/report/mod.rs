//! Pictures of a lake: a [`chart::Chart`] of a query, and the report card of a version.
//!
//! Rows stream past summaries of bounded size, so each table is read once and none is held.

mod bins;
pub mod chart;
mod page;
pub mod plot;
mod profile;
mod thin;
mod values;
mod words;

pub use page::html;
