//! What a user can set, and the checked summaries that it declares.

use std::collections::BTreeMap;

use fieldlake_sdk::{Problem, Result, same_name};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The columns to make, like `{peak: {max: fz}, stance: {span_above: fz, threshold: 100}}`.
    /// The statistics are count, missing, min, max, first, last, sum, mean, rms, sd, median,
    /// quantile (with q), span_above and time_above (with threshold), integral, and sign_changes
    /// (with wraps). By default: the mean, sd, min and max of every measured number.
    summaries: Option<BTreeMap<String, Declared>>,
    /// Columns to group by. Each input gives a row for each of its groups.
    #[serde(default)]
    pub by: Vec<String>,
    /// The time axis of span_above, time_above and integral: numbers, dates or timestamps.
    #[serde(default = "time_s")]
    pub time: String,
    /// The longest step between rows that is not a gap, in the time axis's unit. By default, about
    /// five times the median step.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub max_gap: Option<f64>,
    /// The one table to read, where an input has several.
    pub table: Option<String>,
}

fn time_s() -> String {
    "time_s".into()
}

/// One statistic with the column that it is of, and its options.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Declared {
    /// How many rows have a value.
    count: Option<String>,
    /// How many rows have none.
    missing: Option<String>,
    /// The least value.
    min: Option<String>,
    /// The greatest value.
    max: Option<String>,
    /// The first value.
    first: Option<String>,
    /// The last value.
    last: Option<String>,
    /// The sum.
    sum: Option<String>,
    /// The mean.
    mean: Option<String>,
    /// The root mean square.
    rms: Option<String>,
    /// The sample standard deviation.
    sd: Option<String>,
    /// The median.
    median: Option<String>,
    /// The quantile `q`.
    quantile: Option<String>,
    /// From the first to the last time above `threshold`.
    span_above: Option<String>,
    /// The total time above `threshold`.
    time_above: Option<String>,
    /// The sum of each value times its duration.
    integral: Option<String>,
    /// How often the sign changes. Zero has no sign.
    sign_changes: Option<String>,
    /// For quantile: the share of values below it.
    #[schemars(range(min = 0, max = 1))]
    q: Option<f64>,
    /// For span_above and time_above, in the column's unit.
    threshold: Option<f64>,
    /// For sign_changes: whether jumps across 180 degrees count. They do by default.
    wraps: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Statistic {
    Count,
    Missing,
    Min,
    Max,
    First,
    Last,
    Sum,
    Mean,
    Rms,
    Sd,
    Quantile(f64),
    SpanAbove(f64),
    TimeAbove(f64),
    Integral,
    SignChanges { wraps: bool },
}

impl Statistic {
    pub fn is_timed(self) -> bool {
        matches!(self, Self::SpanAbove(_) | Self::TimeAbove(_) | Self::Integral)
    }

    /// Whether its result is one of the column's own values.
    pub fn picks(self) -> bool {
        matches!(self, Self::Min | Self::Max | Self::First | Self::Last)
    }

    pub fn needs_numbers(self) -> bool {
        !self.picks() && !matches!(self, Self::Count | Self::Missing)
    }
}

#[derive(Clone)]
pub struct Summary {
    pub name: String,
    pub column: String,
    pub statistic: Statistic,
}

impl Settings {
    /// Empty if none are declared.
    pub fn summaries(&self) -> Result<Vec<Summary>> {
        if let Some(nth) = (0..self.by.len()).find(|&nth| self.by[..nth].contains(&self.by[nth])) {
            return Err(Problem::setting("by", format!("{:?} is named twice", self.by[nth])));
        }
        let mut summaries: Vec<Summary> = Vec::new();
        for (name, declared) in self.summaries.iter().flatten() {
            let mut taken = self.by.iter().chain(summaries.iter().map(|summary| &summary.name));
            if let Some(other) = taken.find(|other| same_name(other, name)) {
                let message = format!("the result already has a column {other:?}");
                return Err(Problem::setting(format!("summaries.{name}"), message));
            }
            summaries.push(declared.check(name)?);
        }
        Ok(summaries)
    }
}

impl Declared {
    fn check(&self, name: &str) -> Result<Summary> {
        use Statistic::*;
        let key = format!("summaries.{name}");
        let (q, threshold) = (self.q.unwrap_or_default(), self.threshold.unwrap_or_default());
        let wraps = self.wraps.unwrap_or(true);
        let all = [
            ("count", &self.count, Count, ""),
            ("missing", &self.missing, Missing, ""),
            ("min", &self.min, Min, ""),
            ("max", &self.max, Max, ""),
            ("first", &self.first, First, ""),
            ("last", &self.last, Last, ""),
            ("sum", &self.sum, Sum, ""),
            ("mean", &self.mean, Mean, ""),
            ("rms", &self.rms, Rms, ""),
            ("sd", &self.sd, Sd, ""),
            ("median", &self.median, Quantile(0.5), ""),
            ("quantile", &self.quantile, Quantile(q), "q"),
            ("span_above", &self.span_above, SpanAbove(threshold), "threshold"),
            ("time_above", &self.time_above, TimeAbove(threshold), "threshold"),
            ("integral", &self.integral, Integral, ""),
            ("sign_changes", &self.sign_changes, SignChanges { wraps }, "wraps"),
        ];
        let mut given = all.iter().filter_map(|&(word, column, statistic, option)| {
            Some((word, column.clone()?, statistic, option))
        });
        let Some((word, column, statistic, takes)) = given.next() else {
            let words = all.map(|(word, ..)| word).join(", ");
            return Err(Problem::setting(key, "this summary names no statistic")
                .hint(format!("write it like {{max: fz}}, with one of {words}")));
        };
        if let Some((other, ..)) = given.next() {
            let message =
                format!("a summary is one statistic, and this has `{word}` and `{other}`");
            return Err(Problem::setting(key, message).hint("give each a name of its own"));
        }
        for (option, given, example) in [
            ("q", self.q.is_some(), Some("0.95")),
            ("threshold", self.threshold.is_some(), Some("100")),
            ("wraps", self.wraps.is_some(), None),
        ] {
            if given && option != takes {
                let message = format!("`{word}` takes no `{option}`");
                return Err(Problem::setting(format!("{key}.{option}"), message));
            }
            if let Some(example) = example.filter(|_| !given && option == takes) {
                return Err(Problem::setting(key, format!("`{word}` needs `{option}`"))
                    .hint(format!("write it like {{{word}: {column}, {option}: {example}}}")));
            }
        }
        Ok(Summary { name: name.into(), column, statistic })
    }
}
