//! A length of time, as people write it: `90s`, `6h`, `1d 12h`.

use std::borrow::Cow;
use std::fmt;
use std::time::Duration;

use chrono::TimeDelta;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Span(pub TimeDelta);

impl TryFrom<String> for Span {
    type Error = anyhow::Error;

    fn try_from(text: String) -> anyhow::Result<Self> {
        Ok(Self(TimeDelta::from_std(humantime::parse_duration(&text)?)?))
    }
}

impl From<Span> for String {
    fn from(span: Span) -> Self {
        span.to_string()
    }
}

impl fmt::Display for Span {
    /// In days at most, since a month has no one length.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (days, seconds) = (self.0.num_days(), self.0.num_seconds().unsigned_abs() % 86_400);
        let rest = humantime::format_duration(Duration::from_secs(seconds));
        match (days, seconds) {
            (0, _) => write!(f, "{rest}"),
            (_, 0) => write!(f, "{days}d"),
            _ => write!(f, "{days}d {rest}"),
        }
    }
}

impl JsonSchema for Span {
    fn schema_name() -> Cow<'static, str> {
        "Span".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "pattern": "^([0-9]{1,5} ?(s|seconds?|m|min|minutes?|h|hours?|d|days?|w|weeks?) ?){1,4}$",
            "examples": ["90s", "6h", "1d 12h"],
        })
    }
}
