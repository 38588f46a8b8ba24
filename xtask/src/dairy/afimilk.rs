//! The parlour's files: each night's session yields and daily table, and one JSON report.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::json;

use super::herd::{Animal, MOVED, MOVER, ROBOT_PEN};
use super::{DAYS, Files, date, noise, spelled};

/// She is milked on these days, and the herd's records do not know her.
const STRAY: (u32, [i64; 3]) = (777, [5, 6, 7]);
const SHARES: [f64; 3] = [0.36, 0.33, 0.31];

/// By day and farm number, the three sessions' yields. Zero is no reading.
type Sessions = BTreeMap<(i64, u32), [f64; 3]>;

fn in_parlour(cow: &Animal, day: i64) -> bool {
    cow.is_cow() && cow.pen(day).is_some_and(|pen| pen != ROBOT_PEN)
}

fn sessions(herd: &[Animal]) -> Sessions {
    let mut sessions = Sessions::new();
    for day in 0..DAYS {
        for cow in herd.iter().filter(|cow| cow.is_cow()) {
            let [first, second, third] = SHARES.map(|share| share * cow.milk_kg(day));
            let yields = match (cow.number, day) {
                (MOVER, MOVED) => [first, 0.0, 0.0],
                _ if !in_parlour(cow, day) => continue,
                // A missed milking, and an oversized one after it.
                (3, 8) => [first, 0.0, second + third],
                // A stuck meter.
                (9, 12) => [first, second, 88.8],
                _ => [first, second, third],
            };
            sessions.insert((day, cow.number), yields);
        }
    }
    sessions.extend(STRAY.1.map(|day| ((day, STRAY.0), [10.0, 9.5, 9.0])));
    sessions
}

/// The last three days, of which the newest has had only its first session.
fn day_milk(sessions: &Sessions, today: i64) -> String {
    let mut text = String::new();
    for day in (today - 2).max(0)..=today {
        text += &spelled(day, "%d/%m/%y\n");
        for (&(_, number), yields) in sessions.range((day, 0)..(day + 1, 0)) {
            text += &format!("{number:06} ");
            for (session, &kg) in yields.iter().enumerate() {
                let recent = (day - 9..=day).filter_map(|day| sessions.get(&(day, number)));
                let recent: Vec<f64> = recent
                    .map(|yields| yields[session])
                    .filter(|kg| (1.0..40.0).contains(kg))
                    .collect();
                let average = recent.iter().sum::<f64>() / recent.len() as f64;
                let pair = match (day == today, session) {
                    (false, _) | (true, 0) => [average, kg],
                    (true, 1) => [average, 0.0],
                    _ => [0.0, 0.0],
                };
                text += &format!("{:05.2} {:05.2} ", pair[0], pair[1]);
            }
            text += "\n";
        }
    }
    text
}

fn daily(herd: &[Animal], day: i64, rng: &mut Rng) -> String {
    let mut text = "Date,Animal_ID,Group_ID,Lactation_Num,DIM,Yield(gr),Fat(%),Protein(%),\
        Conductivity,Activity(steps/hr),RestTime(min),Weight(gr)\r\n"
        .to_owned();
    for cow in herd.iter().filter(|cow| in_parlour(cow, day)) {
        let mut around = |mean: f64, spread: f64| mean + spread * noise(rng);
        let (fat, protein, conductivity) = (around(3.9, 0.2), around(3.1, 0.1), around(9.5, 0.3));
        let (steps, rest) = (around(160.0, 20.0), around(660.0, 45.0));
        let grams = 1000.0 * around(570.0 + 35.0 * f64::from(cow.lactation), 4.0).round();
        let (steps, rest, grams) = match (cow.number, day) {
            // A faulty pedometer, a cow in heat, a tag that sent no rest, and a missed scale.
            (17, 9) => (9999.0, format!("{rest:.0}"), grams),
            (20, 15) => (3.0 * steps, format!("{:.0}", rest / 2.0), grams),
            (22, 3..=4) => (steps, String::new(), grams),
            (2, 6) => (steps, format!("{rest:.0}"), 0.0),
            _ => (steps, format!("{rest:.0}"), grams),
        };
        let row = format!(
            "{},{},{},{},{},{:.0},{fat:.2},{protein:.2},{conductivity:.1},{steps:.0},{rest},{grams}\r\n",
            date(day),
            cow.number,
            cow.pen(day).expect("she is in the parlour"),
            cow.lactation,
            day - cow.calved,
            1000.0 * cow.milk_kg(day),
        );
        text += &row.repeat(if (cow.number, day) == (14, 2) { 2 } else { 1 });
    }
    text
}

fn mastitis_report(herd: &[Animal], day: i64) -> String {
    let suspects = herd.iter().filter(|cow| [7, 23].contains(&cow.number));
    let items = suspects.map(|cow| {
        json!({
            "cow": cow.number.to_string(),
            "registrationNumber": format!("HO{}", cow.tag),
            "group": cow.pen(day),
            "dim": day - cow.calved,
            "lactationNumber": cow.lactation,
            "dailyYield": (10.0 * cow.milk_kg(day)).round() / 10.0,
            "conductivityDeviationS1": 19 + cow.number,
            "conductivityDeviationS2": 11 + cow.number,
            "conductivityDeviationS3": null,
        })
    });
    let (time, items) = (spelled(day, "%FT22:47:46.47"), json!(items.collect::<Vec<_>>()));
    format!(
        r#"{{"apiVersion":"1.0","reportName":"SuspectedClinicalMastitis","lastUpdate":"{time}","items":{items}}}"#
    )
}

pub fn write(herd: &[Animal], rng: &mut Rng, files: &mut Files) {
    let sessions = sessions(herd);
    for day in 0..DAYS {
        files.add(format!("afimilk/DAY_MILK_{}.DAT", date(day)), day_milk(&sessions, day));
        files.add(format!("afimilk/daily_{}.csv", date(day)), daily(herd, day, rng));
    }
    let report = format!("afimilk/SuspectedClinicalMastitis_{}.json", date(17));
    files.add(report, mastitis_report(herd, 17));
}
