//! What a user can set.

use fieldlake_sdk::{Problem, Result, same_name};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::tables::NAMES;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The columns that name one lactation of one animal. Order the rows by them.
    pub by: Vec<String>,
    /// The column of days in milk, as whole numbers, or of dates.
    #[serde(default = "dim")]
    pub day: String,
    /// The column of daily yields.
    #[serde(default = "milk_kg", rename = "yield")]
    pub amount: String,
    /// `wilmink`, by least squares, or `quantile`: a polynomial of the fourth degree, by quantile
    /// regression.
    #[serde(default)]
    pub curve: Curve,
    /// The quantile that the `quantile` curve follows.
    #[serde(default = "quantile")]
    #[schemars(range(min = 0.01, max = 0.99))]
    pub quantile: f64,
    /// The fewest days that give indicators.
    #[serde(default = "min_days")]
    #[schemars(range(min = 10))]
    pub min_days: u32,
    /// Whether to add the table `daily`, with each day's expected yield and deviation.
    #[serde(default)]
    pub daily: bool,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Curve {
    #[default]
    Wilmink,
    Quantile,
}

fn dim() -> String {
    "dim".into()
}

fn milk_kg() -> String {
    "milk_kg".into()
}

fn quantile() -> f64 {
    0.7
}

fn min_days() -> u32 {
    20
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        for (nth, name) in self.by.iter().enumerate() {
            let mut named = self.by[..nth].iter().chain([&self.day, &self.amount]);
            if named.any(|other| same_name(name, other)) {
                return Err(Problem::setting("by", format!("{name:?} is named twice"))
                    .hint("`by`, `day` and `yield` each take columns of their own"));
            }
            if NAMES.iter().any(|other| same_name(name, other)) {
                return Err(Problem::setting("by", format!("a result is also named {name:?}"))
                    .hint("give the column another name in the query"));
            }
        }
        Ok(())
    }
}
