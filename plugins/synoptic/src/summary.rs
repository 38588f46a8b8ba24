//! What a reply's code and message say about the request.

use fieldlake_sdk::{Problem, Result};

#[derive(Default)]
pub struct Summary {
    pub code: Option<i64>,
    pub message: String,
}

impl Summary {
    /// An error if the request was refused, or a warning if it may have been.
    ///
    /// The message counts before the code, since code 2 comes with a bad token too.
    pub fn judge(&self, has_stations: bool) -> Result<Option<Problem>> {
        let message = self.message.to_lowercase();
        let says = |words: &[&str]| words.iter().any(|word| message.contains(word));
        let refused = |code, why: &str, hint: &str| {
            let number = self.code.filter(|code| code.unsigned_abs() < 1000);
            let number = number.map(|code| format!(" (code {code})")).unwrap_or_default();
            Err(Problem::new(code, format!("Synoptic {why}{number}")).hint(hint))
        };
        let unauthorised = || {
            let hint =
                "check that the token is set, is current, and may read this station and span";
            refused("not-authorised", "did not accept the token", hint)
        };
        let nothing = says(&["no stations found", "zero results"]);
        match self.code {
            _ if says(&["station hours", "station-hours"]) => refused(
                "too-many-station-hours",
                "refused a request for too many station hours",
                "shorten the source's `window`, or ask for fewer stations: the cap is 100,000",
            ),
            Some(200 | 401 | 403) => unauthorised(),
            _ if !nothing && says(&["token", "authori", "authentic"]) => unauthorised(),
            Some(-1 | 400) => refused(
                "bad-request",
                "refused the request's parameters",
                "check `stid`, `vars`, and that `start` and `end` are written as YYYYmmddHHMM",
            ),
            Some(1) if !nothing && matches!(&*message, "" | "ok") => Ok(None),
            None if message.is_empty() && has_stations => Ok(None),
            None | Some(1 | 2) if nothing || message.is_empty() => {
                let message = "Synoptic found no stations: either the span has no readings, \
                               or the token lacks access to the station";
                let hint = "if readings are expected, check `stid` and what the account may read";
                Ok(Some(Problem::new("no-stations", message).hint(hint)))
            }
            _ => refused(
                "request-failed",
                "could not answer the request",
                "its reason is RESPONSE_MESSAGE in the raw reply; try again later, or check the URL",
            ),
        }
    }
}
