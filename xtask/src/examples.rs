//! Writes the synthetic recordings of `examples/turkeys`, laid out like the study's own.
//!
//! A bird with a worse score is made heavier, slower and shorter of step, with much overlap.

use std::f64::consts::{PI, TAU};
use std::fs;
use std::path::Path;

use anyhow::Result;
use fastrand::Rng;
use mtb_writer::{Awinda, Sample, Sensor};
use rosbag_writer::{Compression, Frame, RealSense, Stream};
use tdms_writer::{Segment, Stamp};

const BIRDS: u32 = 60;
const SECONDS: f64 = 4.5;
const PLATE_RATE: f64 = 100.0;
const IMU_RATE: u16 = 40;
/// One step of a 16-bit converter over ±10 V.
const STEP: f64 = 20.0 / 65536.0;
const VOLTS_PER_NEWTON: f64 = 38.65 / 5000.0;
const GRAVITY: f64 = 9.81;
/// 2024-05-14 00:00 UTC. The IMUs' clock is four hours behind that of the plate.
const DAY: i64 = 1_715_644_800;
const IMU_CLOCK: i64 = -4 * 3600;

struct Bird {
    wingband: u32,
    score: u32,
    newtons: f64,
    /// When it steps on the plate, and how long it stays.
    arrives: f64,
    stays: f64,
    steps_a_second: f64,
}

impl Bird {
    fn new(number: u32, rng: &mut Rng) -> Self {
        let score = [1, 1, 1, 1, 2, 2, 3, 3, 4, 5][rng.usize(..10)];
        let mut trait_of = |sound: f64, step: f64, spread: f64| {
            sound + step * f64::from(score - 1) + spread * (rng.f64() + rng.f64() + rng.f64() - 1.5)
        };
        Self {
            wingband: 101 + number,
            score,
            newtons: trait_of(160.0, 4.0, 22.0),
            arrives: trait_of(0.5, 0.0, 0.2),
            stays: trait_of(1.7, 0.22, 0.7),
            steps_a_second: trait_of(1.5, 0.14, 0.6),
        }
    }
}

fn clock(seconds: i64) -> String {
    format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// `start` is in seconds of the day, in UTC.
fn plate(bird: &Bird, start: i64, rng: &mut Rng) -> Vec<u8> {
    let group = format!("05/14/2024 {} AM - Voltage - All Data", clock(start + IMU_CLOCK));
    let mut segment = Segment::new().object(&[]).with("Title", &*bird.wingband.to_string());
    segment = segment.with("Description", "Synthetic data: no bird was measured");
    segment = segment.object(&[&group]).with("DecimationLevel", 0);
    for channel in 0..8 {
        let volts = |sample: usize| {
            let progress =
                ((sample as f64 / PLATE_RATE - bird.arrives) / bird.stays).clamp(0.0, 1.0);
            let load =
                bird.newtons * VOLTS_PER_NEWTON / 4.0 * (PI * progress).sin().max(0.0).powf(0.25);
            let sway = (3.0 * TAU * progress + f64::from(channel) * PI / 2.0).sin();
            // The first four channels are shear; the last four carry the weight.
            let signal = load * if channel < 4 { 0.1 * sway } else { 1.0 + 0.3 * sway };
            ((signal + 0.004 * (rng.f64() - 0.5)) / STEP).round() * STEP + 0.0
        };
        let volts: Vec<f64> = (0..(SECONDS * PLATE_RATE) as usize).map(volts).collect();
        segment =
            segment.channel(&group, &format!("Dev1_ai{channel}"), &volts).with("unit_string", "V");
        let nanoseconds = (DAY + start) * 1_000_000_000 + i64::from(channel) * 20_000;
        segment = segment.waveform(Stamp(nanoseconds), 1.0 / PLATE_RATE);
    }
    segment.bytes()
}

/// Three sensors, which roll from one side to the other with each step.
fn imus(steps_a_second: f64, start: i64, rng: &mut Rng) -> Vec<u8> {
    let rate = f64::from(IMU_RATE);
    let sensor = |number: u32| {
        let (swing, phase) = (0.25 + 0.2 * rng.f64(), TAU * rng.f64());
        let roll = |frame: f64| swing * (PI * steps_a_second * frame / rate + phase).sin();
        let sample = |frame: u32| {
            let frame = f64::from(frame);
            let (sin, cos) = roll(frame + 0.5).sin_cos();
            let mut noisy = |values: [f64; 3], noise: f64| {
                values.map(|value| value + noise * (rng.f64() - 0.5))
            };
            Sample {
                gyr: noisy([(roll(frame + 1.0) - roll(frame)) * rate, 0.0, 0.0], 0.02),
                acc: noisy([0.0, GRAVITY * sin, GRAVITY * cos], 0.3),
                mag: noisy([0.4, -0.9 * sin, -0.9 * cos], 0.01),
            }
        };
        Sensor {
            id: 0x00B4_0001 + number,
            samples: (0..(SECONDS * rate) as u32).map(sample).collect(),
        }
    };
    let start = format!("2024-05-14 {}", clock(start + IMU_CLOCK));
    Awinda { start: &start, rate_hz: IMU_RATE, sensors: (0..3).map(sensor).collect() }.bytes()
}

/// A depth camera 1.5 m above the floor, which the bird crosses from left to right.
fn camera(bird: &Bird, start: i64) -> Vec<u8> {
    let stream =
        Stream { sensor: 0, name: "Depth_0", encoding: "mono16", width: 64, height: 48, fps: 6 };
    let mut recording = RealSense::new(Compression::Lz4);
    recording.info("Name", "Synthetic camera: no bird was filmed");
    recording.option(0, "Depth_Units", 0.001, "Metres for each count");
    recording.describe(stream, [39.0, 39.0, 32.0, 24.0], [0.0; 3]);
    for number in 0..(SECONDS * f64::from(stream.fps)) as u32 {
        let seconds = f64::from(number) / f64::from(stream.fps);
        let centre = 64.0 * (seconds - bird.arrives) / bird.stays;
        let millimetres = |pixel: u32| {
            let (x, y) =
                ((f64::from(pixel % 64) - centre) / 13.0, f64::from(pixel / 64) / 8.0 - 3.0);
            let back = 3.5 * bird.newtons * (1.0 - x * x - y * y).max(0.0).sqrt();
            // A stereo camera has no reading at its left edge.
            if pixel % 64 < 3 { 0 } else { (1500.0 - back) as u16 }
        };
        let pixels: Vec<u8> = (0..64 * 48).map(millimetres).flat_map(u16::to_le_bytes).collect();
        let time = 1000 + (seconds * 1e9) as u64;
        let stamp = (DAY + start) as u64 * 1_000_000_000 + time;
        recording.frame(stream, Frame { time, number, stamp, pixels: &pixels, unit: Some(0.001) });
        let milliseconds = (stamp / 1_000_000).to_string();
        let metadata = [("system_time", &*milliseconds), ("timestamp_domain", "System Time")];
        recording.metadata(stream, time, &metadata);
    }
    recording.bag.finish()
}

pub fn run(root: &Path) -> Result<()> {
    let write = |path: String, bytes: Vec<u8>| {
        let path = root.join("examples/turkeys/data").join(path);
        fs::create_dir_all(path.parent().expect("it has a folder"))?;
        fs::write(path, bytes)
    };
    let mut rng = Rng::with_seed(2020);
    let mut sheet =
        "Wingband,IMUfiles,FPfolders,Wingband,Line,HatchDate,Sex,MeasurementDate,Score\r\n"
            .to_owned();
    let log = |number: u32| format!("MT_{:08X}_{number:03}", Awinda::STATION);
    let start = |number: u32| 12 * 3600 + 220 * i64::from(number);
    for number in 0..BIRDS {
        let bird = Bird::new(number, &mut rng);
        let Bird { wingband, score, .. } = bird;
        let late = if number == 7 { 39 } else { rng.i64(-2..4) };
        write(
            format!("forceplate/{wingband}/Voltage.tdms"),
            plate(&bird, start(number), &mut rng),
        )?;
        write(
            format!("accelerometer/{}.mtb", log(number)),
            imus(bird.steps_a_second, start(number) + late, &mut rng),
        )?;
        if number == 0 {
            write(format!("camera/{wingband}.bag"), camera(&bird, start(number)))?;
        }
        sheet += &format!(
            "{wingband},{},{wingband},{wingband},synthetic,02.01.2024,MALE,14.05.2024,{score}\r\n",
            log(number)
        );
    }
    // Two logs of no bird: a test before the first, and a false start beside another's.
    for (number, start) in [(900, start(0) - 900), (901, start(20) - 25)] {
        write(format!("accelerometer/{}.mtb", log(number)), imus(1.0, start, &mut rng))?;
    }
    Ok(write("Walking_Trial_IDmatch_synthetic.csv".into(), sheet.into())?)
}
