//! Writes the synthetic force-plate recordings of the README's first command.

use std::f64::consts::PI;
use std::fs;
use std::path::Path;

use anyhow::Result;
use tdms_writer::{Segment, Stamp};

const RATE: f64 = 100.0;
const SAMPLES: usize = 800;
/// One step of a 16-bit converter over ±10 V.
const STEP: f64 = 20.0 / 65536.0;
/// 2024-05-14 09:00 UTC.
const START: i64 = 1_715_677_200 * 1_000_000_000;

pub fn run(root: &Path) -> Result<()> {
    let mut rng = fastrand::Rng::with_seed(2020);
    for number in 0..6 {
        let bird = (101 + number).to_string();
        let group = format!("05/14/2024 09:{:02}:00 AM - Voltage - All Data", 5 * number);
        let start = START + number * 300 * 1_000_000_000;
        let (weight, step_on, stay) =
            (0.25 + 0.15 * rng.f64(), 1.0 + 2.0 * rng.f64(), 1.5 + 2.0 * rng.f64());
        let mut segment = Segment::new().object(&[]).with("Title", &*bird);
        segment = segment.with("Description", "Synthetic data: no bird was measured");
        segment = segment.object(&[&group]).with("DecimationLevel", 0);
        for channel in 0..8 {
            let volts = |sample: usize| {
                let progress = ((sample as f64 / RATE - step_on) / stay).clamp(0.0, 1.0);
                let load = weight * (PI * progress).sin().max(0.0).sqrt();
                let sway = (6.0 * PI * progress + f64::from(channel)).sin();
                // The first four channels are shear; the last four carry the weight.
                let signal = load * if channel < 4 { 0.1 * sway } else { 1.0 + 0.3 * sway };
                ((signal + 0.004 * (rng.f64() - 0.5)) / STEP).round() * STEP + 0.0
            };
            let volts: Vec<f64> = (0..SAMPLES).map(volts).collect();
            segment = segment
                .channel(&group, &format!("Dev1_ai{channel}"), &volts)
                .with("unit_string", "V");
            segment = segment.waveform(Stamp(start + i64::from(channel) * 20_000), 1.0 / RATE);
        }
        let folder = root.join("examples/forceplate").join(bird);
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("Voltage.tdms"), segment.bytes())?;
    }
    Ok(())
}
