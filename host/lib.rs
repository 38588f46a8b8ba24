//! fieldlake routes raw sensor files through sandboxed WebAssembly plugins into a versioned
//! Parquet lake, and records every plugin version applied.
//!
//! [`engine::run`] and [`engine::ingest`] fill a [`lake::Lake`], and [`query::Query`] reads one. Every call blocks;
//! from async code, make it on a blocking thread.
//!
//! A module uses only those listed before it.

pub mod digest;

pub mod problem;

pub mod schema;

pub mod span;

pub mod net;

pub mod signature;

mod wit;

pub mod table;

pub mod sandbox;

pub mod registry;

pub mod lake;

pub mod query;

pub mod source;

pub mod report;

pub mod notify;

pub mod pipeline;

pub mod engine;

pub mod audit;

pub mod author;

pub mod cli;
