//! Writes the synthetic files of `examples/dairy`: four weeks of one herd, as each system sees it.
//!
//! `herd` is the truth. Every other module writes one vendor's files from it, with their faults.

mod afimilk;
mod feed;
mod genetics;
mod herd;
mod lely;
mod records;
mod weather;

use std::fs;
use std::path::Path;

use anyhow::Result;
use chrono::{NaiveDate, TimeDelta};
use fastrand::Rng;

/// Days are counted from Monday 2025-10-13.
const DAYS: i64 = 28;
/// The last day of each week, when the weekly reports are made.
const SUNDAYS: [i64; 4] = [6, 13, 20, 27];
/// Indiana's clocks go back at 06:00 UTC on 2025-11-02. This is that moment, in minutes from the
/// first day's midnight in summer time, which is how the generator counts all times.
const CLOCKS_GO_BACK: i64 = (20 * 24 + 2) * 60;
const KG_PER_LB: f64 = 0.453_592_37;

/// Paths below the example's folder, and their bytes.
#[derive(Default)]
struct Files(Vec<(String, Vec<u8>)>);

impl Files {
    fn add(&mut self, path: String, bytes: impl Into<Vec<u8>>) {
        self.0.push((format!("data/{path}"), bytes.into()));
    }

    fn add_faulty(&mut self, name: &str, text: String) {
        self.0.push((format!("faulty/{name}"), text.into()));
    }
}

fn date(day: i64) -> NaiveDate {
    NaiveDate::from_ymd_opt(2025, 10, 13).expect("it is a date") + TimeDelta::days(day)
}

fn spelled(day: i64, format: &str) -> String {
    date(day).format(format).to_string()
}

/// Close to normal, with a standard deviation of 1, and never beyond 3.
fn noise(rng: &mut Rng) -> f64 {
    2.0 * (rng.f64() + rng.f64() + rng.f64() - 1.5)
}

pub fn run(root: &Path) -> Result<()> {
    // Each system has a seed of its own, so that a change to one leaves the others' files alone.
    let seeded = Rng::with_seed;
    let (herd, mut files) = (herd::new(&mut seeded(1)), Files::default());
    afimilk::write(&herd, &mut seeded(2), &mut files);
    records::write(&herd, &mut seeded(3), &mut files);
    lely::write(&herd, &mut seeded(4), &mut files)?;
    feed::write(&herd, &mut seeded(5), &mut files);
    genetics::write(&herd, &mut seeded(6), &mut files);
    weather::write(&mut seeded(7), &mut files);
    let label =
        "Every file in this folder is synthetic: no animal, farm or weather was measured.\n";
    files.add("SYNTHETIC.txt".into(), label);

    for (path, bytes) in files.0 {
        let path = root.join("examples/dairy").join(path);
        fs::create_dir_all(path.parent().expect("it has a folder"))?;
        fs::write(path, bytes)?;
    }
    Ok(())
}
