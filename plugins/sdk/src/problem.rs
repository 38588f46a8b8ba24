//! Saying what went wrong, to the person who brought the file.

use crate::Problem;

pub type Result<T> = std::result::Result<T, Problem>;

impl Problem {
    /// `code` is stable and short, such as `truncated-segment`.
    pub fn new(code: &str, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), place: None, hint: None }
    }

    /// A setting that its schema allows and the plugin cannot use, such as `summaries.peak.of`.
    ///
    /// Check settings before all else. The host first tries them with no input, and then shows
    /// this problem at the setting's place in the user's file.
    pub fn setting(key: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new("bad-settings", message).at(key)
    }

    /// Where in the input, such as `line 12, column "DIM"`.
    #[must_use]
    pub fn at(self, place: impl Into<String>) -> Self {
        Self { place: Some(place.into()), ..self }
    }

    #[must_use]
    pub fn at_byte(self, offset: u64) -> Self {
        self.at(format!("byte {offset}"))
    }

    /// What the user can do about it.
    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }
}

impl From<std::io::Error> for Problem {
    fn from(error: std::io::Error) -> Self {
        Self::new("unreadable", error.to_string())
    }
}
