//! The `http` source, against a server that answers as Synoptic's time-series API is documented to.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use serde_json::json;

use crate::servers::Server;
use crate::site::{Ran, Site};

const TOKEN: &str = "0123-secret+token";

#[derive(Default)]
struct Service {
    /// By hour since the start of 2026.
    readings: BTreeMap<i64, f64>,
    /// What the next requests get in place of an answer, last first.
    mishaps: Vec<(u16, String)>,
}

fn hour(number: i64) -> DateTime<Utc> {
    "2026-01-01T00:00:00Z".parse::<DateTime<Utc>>().unwrap() + TimeDelta::hours(number)
}

fn summary(code: i32, message: &str) -> String {
    json!({"SUMMARY": {"RESPONSE_CODE": code, "RESPONSE_MESSAGE": message, "NUMBER_OF_OBJECTS": 0}})
        .to_string()
}

/// A request's token, and its first and last hour.
fn asked(target: &str) -> (String, [i64; 2]) {
    let query: HashMap<_, _> =
        target.split(['?', '&']).filter_map(|pair| pair.split_once('=')).collect();
    let time = |key| NaiveDateTime::parse_from_str(query[key], "%Y%m%d%H%M").unwrap().and_utc();
    (
        query["token"].replace("%2B", "+"),
        ["start", "end"].map(|key| (time(key) - hour(0)).num_hours()),
    )
}

impl Service {
    fn answer(&mut self, target: &str) -> (u16, String) {
        let (token, [start, end]) = asked(target);
        let (times, values): (Vec<_>, Vec<f64>) =
            self.readings.range(start..=end).map(|(at, value)| (hour(*at), value)).unzip();
        match self.mishaps.pop() {
            Some(mishap) => mishap,
            None if token != TOKEN => (401, summary(2, &format!("Invalid token. {target}"))),
            // The real cap is 100,000.
            None if end - start > 48 => (200, summary(-1, "Querying too many station hours")),
            None if times.is_empty() => (200, summary(2, "No stations found for this request.")),
            None => {
                let station = json!({"STID": "KLAF", "OBSERVATIONS": {"date_time": times, "air_temp_set_1": values}});
                let summary =
                    json!({"RESPONSE_CODE": 1, "RESPONSE_MESSAGE": "OK", "REQUEST": target});
                (200, json!({"UNITS": {"air_temp": "Celsius"}, "STATION": [station], "SUMMARY": summary}).to_string())
            }
        }
    }
}

struct Weather {
    site: Site,
    server: Server,
    service: Arc<Mutex<Service>>,
}

impl Weather {
    fn new(hours: impl Iterator<Item = i64>) -> Self {
        let readings = hours.map(|at| (at, 1.0)).collect();
        let service = Arc::new(Mutex::new(Service { readings, ..Service::default() }));
        let shared = service.clone();
        let (site, server) =
            (Site::new(), Server::web(move |target| shared.lock().unwrap().answer(target)));
        std::fs::create_dir(site.path("data")).unwrap();
        site.pipeline(&format!(
            "sources:
  weather:
    http:
      url: http://{}/v2/stations/timeseries
      query: {{stid: KLAF, token: '${{TOKEN}}', start: '{{start}}', end: '{{end}}'}}
      time_format: '%Y%m%d%H%M'
      since: 2026-01-01
      until: 2026-01-04
      window: 2d
      overlap: 6h
    chain: [{{use: synoptic}}]
",
            server.address
        ));
        Self { site, server, service }
    }

    #[track_caller]
    fn run(&self, token: &str, code: i32, requests: &[[i64; 2]]) -> Ran {
        let ran = self.site.run_with(&[("TOKEN", token)]).exits(code);
        assert_eq!(
            self.server.take().iter().map(|target| asked(target).1).collect::<Vec<_>>(),
            requests
        );
        assert!(!format!("{ran:?}").contains("secret"), "{ran:?}");
        ran
    }

    fn totals(&self) -> String {
        self.site.sql("SELECT count(*), sum(air_temp_c) FROM weather")
    }
}

#[test]
fn each_run_goes_on_from_the_last_and_takes_late_readings_and_no_token_is_kept() {
    let weather = Weather::new((0..=72).filter(|&at| at != 70));
    let too_many = (429, String::new());
    weather.service.lock().unwrap().mishaps =
        vec![too_many, (503, "busy".into()), (0, String::new())];
    weather.run(TOKEN, 0, &[[0, 48], [0, 48], [0, 48], [0, 48], [42, 72]]);
    assert_eq!(weather.totals(), "72,72.0");
    weather.run(TOKEN, 0, &[]).says("No inputs");

    weather.service.lock().unwrap().readings.extend([(70, 1.0), (71, 3.0), (80, 1.0)]);
    weather.site.edit("01-04", "01-05");
    weather.run("another-secret", 1, &[[66, 96]]).says("401").says("token=${TOKEN}");
    weather.run("", 1, &[]).says("TOKEN is not set");
    weather.run(TOKEN, 0, &[[66, 96]]);
    assert_eq!(weather.totals(), "74,76.0");
    assert!(!weather.site.holds("secret") && weather.site.holds("token=${TOKEN}"));
    weather.site.run(&["replay"]).exits(0);
}

#[test]
fn a_refusal_or_an_empty_reply_never_lets_a_stretch_of_time_slip_by() {
    let weather = Weather::new(0..0);
    weather.site.edit("2d", "3d");
    weather.run(TOKEN, 1, &[[0, 72]]).says("window");
    weather.site.edit("3d", "2d");
    weather.run(TOKEN, 0, &[[0, 48], [42, 72]]).says("warning");
    weather.site.run(&["held"]).exits(0).says("No input is held");

    // The token gains access. Whatever is empty before the last reading is then truly empty.
    weather.service.lock().unwrap().readings.extend([(60, 2.0)]);
    weather.run(TOKEN, 0, &[[0, 48], [42, 72]]);
    assert_eq!(weather.totals(), "1,2.0");
    weather.run(TOKEN, 0, &[]);

    weather.site.edit("KLAF", "KIND");
    weather.run(TOKEN, 0, &[[0, 48], [42, 72]]);
    weather.run(TOKEN, 0, &[]);
    assert_eq!(weather.totals(), "1,2.0");

    weather.site.edit("chain:", "key: []\n    chain:");
    weather.site.edit("01-04", "01-05");
    weather.run(TOKEN, 1, &[[66, 96]]).says("would double");
}
