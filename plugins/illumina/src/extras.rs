//! The columns beside the alleles: scores, intensities, positions, and any others as text.

use fieldlake_sdk::{Builder, Column};
use sheets::{Mark, number};

const FLOATS: [&str; 11] = [
    "gc_score",
    "gt_score",
    "cluster_sep",
    "theta",
    "r",
    "x",
    "y",
    "b_allele_freq",
    "log_r_ratio",
    "cnv_value",
    "cnv_confidence",
];
const INTEGERS: [&str; 5] = ["position", "x_raw", "y_raw", "snp_index", "sample_index"];

pub enum Extra {
    Float(Builder<f64>),
    Integer(Builder<i64>),
    Text(Builder<str>),
}

/// The column's name for a name in the file.
pub fn column_name(name: &str) -> String {
    let words = name.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty());
    match words.collect::<Vec<_>>().join("_").to_lowercase() {
        name if name == "snp" => "snp_alleles".into(),
        name => name,
    }
}

/// Adds a number or, for GenomeStudio's `NaN` or R's `NA`, a missing value.
#[inline]
fn add<T>(value: Option<T>, cell: &[u8], push: impl FnOnce(Option<T>)) -> bool {
    let fits = value.is_some() || matches!(cell, b"" | b"-" | b"NaN" | b"nan" | b"NA" | b"N/A");
    push(value);
    fits
}

impl Extra {
    pub fn new(name: &str) -> Self {
        match name {
            _ if FLOATS.contains(&name) => Self::Float(Builder::new(name)),
            _ if INTEGERS.contains(&name) => Self::Integer(Builder::new(name)),
            _ => Self::Text(Builder::new(name)),
        }
    }

    /// False if the cell is not the number that it should be.
    #[inline]
    pub fn push(&mut self, cell: &[u8]) -> bool {
        match self {
            Self::Float(column) => {
                // These are all far below a thousand, so a comma is a decimal mark.
                let mark = if cell.contains(&b',') { Mark::Comma } else { Mark::Point };
                add(number::float(cell, mark), cell, |value| column.push_option(value))
            }
            Self::Integer(column) => {
                add(number::whole(cell, Mark::Point), cell, |value| column.push_option(value))
            }
            Self::Text(column) => {
                column.push_option(Some(crate::text(cell)).filter(|text| !text.is_empty()));
                true
            }
        }
    }

    pub fn take(&mut self) -> Column {
        match self {
            Self::Float(column) => column.take(),
            Self::Integer(column) => column.take(),
            Self::Text(column) => column.take(),
        }
    }
}
