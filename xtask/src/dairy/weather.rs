//! A station's hourly readings in UTC, as Synoptic's CSV, in weekly files that overlap by six hours.

use std::f64::consts::TAU;

use fastrand::Rng;

use super::{DAYS, Files, SUNDAYS, date, noise, spelled};

const HEADER: &str = "\
# STATION: SYNTH
# STATION NAME: Synthetic station, no weather was measured
# LATITUDE: 40.50000
# LONGITUDE: -87.00000
# ELEVATION [ft]: 700
# STATE: IN
Station_ID,Date_Time,air_temp_set_1,relative_humidity_set_1,wind_speed_set_1
,,Celsius,%,m/s
";

/// `hour` counts from the first day's midnight in summer time, which is 04:00 UTC.
fn reading(hour: i64, rng: &mut Rng) -> String {
    let (day, swing) = (hour / 24, (TAU * (hour - 16) as f64 / 24.0).cos());
    let warm_spell = 5.0 * (-((hour as f64 - 112.0) / 40.0).powi(2)).exp();
    let celsius = 13.0 - hour as f64 / 100.0 + warm_spell + 5.5 * swing + 0.3 * noise(rng);
    let humidity = 68.0 - 18.0 * swing + 2.0 * noise(rng);
    let readings = match (day, hour % 24) {
        // The warmest hour of all has round figures, for a THI that can be checked by hand.
        (4, 16) => "25.0,50".into(),
        (9, 10..=11) => format!(",{humidity:.0}"),
        (23, 7) => format!("{celsius:.1},140"),
        _ => format!("{celsius:.1},{humidity:.0}"),
    };
    let (utc, wind) = (hour + 4, 3.5 + noise(rng));
    format!("SYNTH,{}T{:02}:00:00Z,{readings},{wind:.1}\n", spelled(utc / 24, "%F"), utc % 24)
}

pub fn write(rng: &mut Rng, files: &mut Files) {
    // One day has 25 hours.
    let readings: Vec<String> = (0..=DAYS * 24).map(|hour| reading(hour, rng)).collect();
    for day in SUNDAYS {
        let hours = ((day - 6) * 24 - 5).max(0) as usize..=(day as usize + 1) * 24;
        let text = HEADER.to_owned() + &readings[hours].concat();
        files.add(format!("weather/SYNTH_{}.csv", date(day)), text);
    }
}
