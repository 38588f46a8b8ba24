//! What was fed: TMR Tracker's loads for each pen, and the calf feeder's days.

use std::ops::RangeInclusive;

use fastrand::Rng;

use super::herd::Animal;
use super::{DAYS, Files, SUNDAYS, date, noise, spelled};

/// Pounds of dry matter for each cow.
const RATION: [(&str, f64); 4] =
    [("Corn silage", 22.0), ("Haylage", 11.0), ("Ground corn", 12.0), ("Protein mix", 10.0)];

fn loads(herd: &[Animal], days: RangeInclusive<i64>, rng: &mut Rng) -> String {
    let mut text = "feeding_date,recipe_display_name,ingredient_name,pen_name,\
        dry_call_weight,dry_actual_weight\r\n"
        .to_owned();
    for day in days {
        for (pen, recipe) in [(1, "High"), (2, "High"), (3, "Robot")] {
            let head = herd.iter().filter(|cow| cow.pen(day) == Some(pen)).count();
            for (ingredient, pounds) in RATION {
                let called = pounds * head as f64;
                let loaded = format!("{:.0}", called * (1.0 + 0.02 * noise(rng)));
                let loaded = match (day, pen, ingredient) {
                    // The scale was off, and then it was not tared.
                    (5, 2, "Haylage") => "--",
                    (18, 1, "Corn silage") => "\"12,480\"",
                    _ => &loaded,
                };
                let day = spelled(day, "%-m/%-d/%Y");
                text += &format!("{day},{recipe},{ingredient},Pen {pen},{called},{loaded}\r\n");
            }
        }
    }
    text
}

fn feeder(herd: &[Animal], sunday: i64, rng: &mut Rng) -> String {
    let mut text = "farm_animal_id,transmitter_number,event_date,initial_date,feeding_day,\
        total_milk_historic,daily_milk_plan,speed_absolute,visits_w_milk,visits_wo_milk,feeder\r\n"
        .to_owned();
    for calf in herd.iter().filter(|animal| !animal.is_cow()) {
        let first = calf.born + 3;
        // The feeder knows a tag by its last digits, and one calf's were mistyped.
        let transmitter = (calf.tag + u64::from(calf.number == 906)) % 1_000_000;
        for day in (sunday - 6).max(first)..=sunday {
            let plan = (6.0 + 0.2 * (day - first) as f64).min(10.0);
            let (litres, speed) = (plan * (0.9 + 0.03 * noise(rng)), 420.0 + 50.0 * noise(rng));
            let (litres, speed) = match (calf.number, day) {
                (901, 4) => (-2.5, speed),
                (902, 12) => (litres, 0.0),
                (903, 18..=20) => (0.6 * litres, 0.7 * speed),
                _ => (litres, speed),
            };
            let row = format!(
                "{},{transmitter},{},{},{},{litres:.1},{plan:.1},{speed:.0},{},{},1\r\n",
                calf.number,
                spelled(day, "%d.%m.%Y"),
                spelled(first, "%d.%m.%Y"),
                day - first + 1,
                rng.u32(3..7),
                rng.u32(0..9),
            );
            text += &row.repeat(if (calf.number, day) == (904, 15) { 2 } else { 1 });
        }
    }
    text
}

pub fn write(herd: &[Animal], rng: &mut Rng, files: &mut Files) {
    for day in SUNDAYS {
        files.add(format!("tmr/loads_{}.csv", date(day)), loads(herd, day - 6..=day, rng));
        files.add(format!("calves/feeder_{}.csv", date(day)), feeder(herd, day, rng));
    }
    let renamed = loads(herd, DAYS..=DAYS, rng).replace("dry_actual_weight", "dry_actual_wt");
    files.add_faulty(&format!("loads_{}.csv", date(DAYS)), renamed);
}
