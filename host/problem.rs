//! What went wrong with one input, for the person who brought it.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The input was delivered all the same.
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub severity: Severity,
    /// The plugin that raised or caused it, such as `tdms 1.0.3`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    pub code: String,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Problem {
    /// The input's columns do not fit its table.
    pub const CLASH: &str = "schema-clash";
    /// A plugin trapped.
    pub const CRASH: &str = "crash";
    /// What a plugin emitted breaks the interface's rules.
    pub const MALFORMED: &str = "malformed-output";
    /// A plugin hit one of the sandbox's limits.
    pub const LIMIT: &str = "limit";
    /// A plugin cannot use its settings. The place is the setting's key.
    pub const SETTINGS: &str = "bad-settings";

    pub fn error(code: &str, message: impl Into<String>) -> Self {
        let (code, message) = (code.into(), message.into());
        Self { severity: Severity::Error, step: None, code, message, place: None, hint: None }
    }

    pub fn warning(code: &str, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    pub fn unreadable(error: &std::io::Error) -> Self {
        Self::error("unreadable", format!("it cannot be read: {error}"))
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Whether the same bytes and chain could fare better another time.
    pub fn may_pass(&self) -> bool {
        [Self::CLASH, Self::LIMIT].contains(&&*self.code)
    }
}

/// All but the hint.
impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for part in [&self.step, &self.place].into_iter().flatten() {
            write!(f, "{part}: ")?;
        }
        f.write_str(&self.message)
    }
}

/// An error that keeps a command from running, with what the user can do about it.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub message: String,
    pub hint: String,
}

pub fn refusal(message: impl Into<String>, hint: impl Into<String>) -> anyhow::Error {
    Refusal { message: message.into(), hint: hint.into() }.into()
}

/// An error and its causes on one line, each said once.
pub fn explain(error: &anyhow::Error) -> String {
    let mut text = String::new();
    for cause in error.chain().map(|cause| cause.to_string().replace('\n', " ")) {
        if !text.contains(&cause) {
            text += if text.is_empty() { "" } else { ": " };
            text += &cause;
        }
    }
    text
}

/// A hint for a name that is not among `known`: the nearest one, or else all of them.
pub fn choices<'a>(wrong: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let nearest = known.iter().min_by_key(|name| strsim::osa_distance(wrong, name));
    match nearest {
        None => "there are none".into(),
        Some(name) if strsim::osa_distance(wrong, name) <= name.len().div_ceil(3) => {
            format!("did you mean `{name}`?")
        }
        Some(_) if known.len() > 12 => format!("choose from {}, …", known[..12].join(", ")),
        Some(_) => format!("choose from {}", known.join(", ")),
    }
}
