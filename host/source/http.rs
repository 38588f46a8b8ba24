//! A source that asks a web server for one stretch of time after another.
//!
//! Each reply is an input whose path names its stretch, so the lake's own inputs say where to go on.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use chrono::format::StrftimeItems;
use chrono::{DateTime, NaiveDate, NaiveDateTime, TimeDelta, Utc};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::digest::Digest;
use crate::lake::metadata::plain;
use crate::lake::provenance::FETCHED;
use crate::net::{self, Failure, Patience, Secrets, Unset};
use crate::schema::Fault;
use crate::span::Span;

const REQUEST_TIME: Duration = Duration::from_secs(300);
const TIME_IN_PATH: &str = "%Y%m%dT%H%M%SZ";

pub type Stretch = Range<DateTime<Utc>>;

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Http {
    /// Here, in `query` and in `headers`, {start} and {end} stand for the stretch of time that is
    /// asked for, and ${NAME} for an environment variable.
    pub url: String,
    #[serde(default)]
    pub query: BTreeMap<String, Value>,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// How {start} and {end} are written, in UTC, as for strftime.
    #[serde(default = "iso_8601")]
    pub time_format: String,
    /// Where the first run starts: a date, or a date and time with its offset.
    pub since: Option<String>,
    /// Where fetching stops for good.
    pub until: Option<String>,
    /// The longest stretch of one request.
    #[serde(default = "hours::<720>")]
    pub window: Span,
    /// How far each request reaches back into the one before, for readings that came late.
    #[serde(default = "hours::<1>")]
    pub overlap: Span,
    /// How often a request is tried again after a failure that may pass.
    #[serde(default = "three")]
    #[schemars(range(max = 10))]
    pub retries: u32,
    /// Whether to fetch nothing, rather than fail, while an environment variable is not set.
    #[serde(default)]
    pub optional: bool,
}

fn iso_8601() -> String {
    "%Y-%m-%dT%H:%M:%SZ".into()
}

fn hours<const HOURS: i64>() -> Span {
    Span(TimeDelta::hours(HOURS))
}

fn three() -> u32 {
    3
}

fn time(text: &str) -> Option<DateTime<Utc>> {
    let midnight = || Some(text.parse::<NaiveDate>().ok()?.and_hms_opt(0, 0, 0)?.and_utc());
    text.parse().ok().or_else(midnight).map(|time| chrono::SubsecRound::trunc_subsecs(time, 0))
}

impl Http {
    fn templates(&self) -> impl Iterator<Item = String> {
        let values = self.query.values().map(plain).chain(self.headers.values().cloned());
        values.chain([self.url.clone()])
    }

    /// Whether it asks by time. If not, each run fetches the same address, as it would read a file.
    pub fn is_timed(&self) -> bool {
        self.templates().any(|text| text.contains("{start}"))
    }

    pub fn faults(&self) -> Vec<Fault> {
        let mut faults = Vec::new();
        let mut check = |sound: bool, key, message: &str, hint: &str| {
            faults.extend((!sound).then(|| Fault::new(&[key], message, hint.to_owned())));
        };
        let web = ["http://", "https://", "${"].iter().any(|start| self.url.starts_with(start));
        check(web, "url", "this is no web address", "start it with https://");
        for (key, text) in [("since", &self.since), ("until", &self.until)] {
            let hint = "write 2026-01-31, or 2026-01-31T06:00:00Z";
            check(
                text.as_deref().is_none_or(|text| time(text).is_some()),
                key,
                "this is no date",
                hint,
            );
        }
        let (message, hint) = (
            "`since` and {start} go together",
            "put {start} in the request, and say with `since` where the first one starts",
        );
        check(self.is_timed() == self.since.is_some(), "since", message, hint);
        let sound = StrftimeItems::new(&self.time_format).parse().is_ok()
            && !self.time_format.contains("%#");
        check(sound, "time_format", "this is no format of a time", "write one such as %Y%m%d%H%M");
        let (message, hint) = (
            "a request would get no further than the one before",
            "make `window` longer than `overlap`",
        );
        check(self.window.0 > self.overlap.0, "window", message, hint);
        faults
    }

    /// For records and messages: without the query or a password, where a secret may be spelled out.
    pub fn address(&self) -> String {
        let url = self.url.split(['?', '#']).next().unwrap_or_default();
        let (scheme, rest) = url.split_at(url.find("//").map_or(0, |slashes| slashes + 2));
        let host_end = rest.find('/').unwrap_or(rest.len());
        format!("{scheme}{}", &rest[rest[..host_end].rfind('@').map_or(0, |at| at + 1)..])
    }

    /// Ends the paths, so that another request, such as for a further station, starts from `since`.
    fn mark(&self) -> String {
        let request = serde_json::to_vec(&(&self.url, &self.query)).expect("a query is JSON");
        format!("-{:.8}", Digest::sha256(request))
    }

    pub fn path(&self, stretch: Option<&Stretch>) -> String {
        let Some(Stretch { start, end }) = stretch else { return format!("{FETCHED}reply") };
        let [start, end] = [start, end].map(|time| time.format(TIME_IN_PATH));
        format!("{FETCHED}{start}--{end}{}", self.mark())
    }

    /// The stretches that these paths name, if they are of this request.
    pub fn stretches<'a>(&self, paths: impl Iterator<Item = &'a str>) -> Vec<Stretch> {
        let time = |text| Some(NaiveDateTime::parse_from_str(text, TIME_IN_PATH).ok()?.and_utc());
        let mark = self.mark();
        let ends = paths
            .filter_map(|path| path.strip_prefix(FETCHED)?.strip_suffix(&mark)?.split_once("--"));
        ends.filter_map(|(start, end)| Some(time(start)?..time(end)?)).collect()
    }

    /// What to ask for, so that all from `since` to `now` is covered.
    pub fn wanted(
        &self,
        mut covered: Vec<Stretch>,
        now: DateTime<Utc>,
    ) -> impl Iterator<Item = Stretch> {
        let since = self.since.as_deref().and_then(time).unwrap_or(now);
        let last = self.until.as_deref().and_then(time).map_or(now, |until| until.min(now));
        covered.sort_by_key(|stretch| stretch.start);
        let (mut covered, mut reached) = (covered.into_iter().peekable(), since);
        std::iter::from_fn(move || {
            while let Some(done) = covered.next_if(|done| done.start <= reached) {
                reached = reached.max(done.end);
            }
            let start = since.max(reached - self.overlap.0);
            let end = last.min(start + self.window.0);
            (std::mem::replace(&mut reached, end) < last).then_some(start..end)
        })
    }

    pub fn client(&self) -> Result<Client<'_>, Unset> {
        let mut secrets = Secrets::default();
        self.templates().try_for_each(|template| secrets.fill(&template).map(drop))?;
        Ok(Client { http: self, agent: net::agent(REQUEST_TIME), secrets })
    }
}

pub struct Client<'a> {
    http: &'a Http,
    agent: ureq::Agent,
    secrets: Secrets,
}

impl Client<'_> {
    pub fn get(&self, stretch: Option<&Stretch>, patience: Patience) -> Result<Vec<u8>, Failure> {
        let fill = |template: &str, escape: fn(String) -> String| {
            let mut text = Secrets::default().fill(template).unwrap_or_default();
            if let Some(Stretch { start, end }) = stretch {
                for (name, time) in [("{start}", start), ("{end}", end)] {
                    text = text
                        .replace(name, &escape(time.format(&self.http.time_format).to_string()));
                }
            }
            text
        };
        let in_url = |text: String| utf8_percent_encode(&text, NON_ALPHANUMERIC).to_string();
        patience.insist(|| {
            let mut request = self.agent.get(fill(&self.http.url, in_url));
            for (name, value) in &self.http.query {
                let value = value
                    .as_array()
                    .map_or_else(|| vec![plain(value)], |list| list.iter().map(plain).collect());
                request = request.query(name, fill(&value.join(","), |text| text));
            }
            for (name, value) in &self.http.headers {
                request = request.header(name, fill(value, |text| text));
            }
            net::reply(request.call(), &self.secrets)
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn whatever_is_covered_the_requests_cover_the_rest_and_keep_to_the_window() {
        let mut rng = fastrand::Rng::with_seed(7);
        let hour = |number: i64| time("2026-01-01").unwrap() + TimeDelta::hours(number);
        for _ in 0..500 {
            let (overlap, now) = (rng.i64(0..4), rng.i64(0..60));
            let window = overlap + rng.i64(1..9);
            let http: Http = serde_json::from_value(json!({
                "url": "https://example.org/{start}", "since": "2026-01-01",
                "window": format!("{window}h"), "overlap": format!("{overlap}h"),
            }))
            .unwrap();
            let starts: Vec<i64> = (0..rng.usize(..6)).map(|_| rng.i64(-5..60)).collect();
            let covered: Vec<_> =
                starts.iter().map(|&start| hour(start)..hour(start + rng.i64(1..9))).collect();
            let wanted: Vec<_> = http.wanted(covered.clone(), hour(now)).collect();
            assert!(
                wanted.iter().all(|one| one.start >= hour(0)
                    && one.end <= hour(now).min(one.start + http.window.0))
            );
            let paths: Vec<_> =
                covered.iter().chain(&wanted).map(|one| http.path(Some(one))).collect();
            let all = http.stretches(paths.iter().map(String::as_str));
            assert!((0..now).all(|number| all.iter().any(|one| one.contains(&hour(number)))));
            assert_eq!(http.wanted(all, hour(now)).count(), 0);
        }
    }
}
