//! The animals as they truly are: who is in the herd when, in which pen, and what each cow gives.

use fastrand::Rng;

use super::{DAYS, noise};

/// Pens 1 and 2 are milked in the parlour.
pub const ROBOT_PEN: u32 = 3;
const CALF_PEN: u32 = 9;
/// Her number goes to a bought heifer four days after she is sold.
pub const REUSED: u32 = 5;
const SOLD: i64 = 10;
/// She goes to the robot's pen after this day's first session in the parlour.
pub const MOVER: u32 = 12;
pub const MOVED: i64 = 16;
/// Their yields stray five times as far from their curves, and stay away for longer.
const VOLATILE: [u32; 4] = [7, 19, 23, 108];

/// Dates are days as `super::date` counts them.
pub struct Animal {
    pub number: u32,
    pub tag: u64,
    pub born: i64,
    pub entered: i64,
    /// Her last day in the herd.
    pub sold: Option<i64>,
    /// A calf's is 0.
    pub lactation: u32,
    pub calved: i64,
    first_pen: u32,
    daily_kg: Vec<f64>,
}

impl Animal {
    fn cow(number: u32, pen: u32, lactation: u32, calved: i64, rng: &mut Rng) -> Self {
        let born = calved - 730 - 390 * i64::from(lactation - 1) - rng.i64(0..60);
        let scale = if lactation == 1 { 17.0 } else { 21.0 } + 1.5 * noise(rng);
        let (spread, memory) = if VOLATILE.contains(&number) { (0.1, 0.5) } else { (0.02, 0.0) };
        let mut deviation = 0.0;
        let daily_kg = (0..DAYS).map(|day| {
            deviation = memory * deviation + spread * noise(rng);
            // Wood's curve.
            let days_in_milk = (day - calved) as f64;
            scale * days_in_milk.powf(0.2) * (-0.0032 * days_in_milk).exp() * (1.0 + deviation)
        });
        let daily_kg = daily_kg.collect();
        Self { lactation, calved, daily_kg, ..Self::newborn(number, pen, born, rng) }
    }

    fn newborn(number: u32, pen: u32, born: i64, rng: &mut Rng) -> Self {
        Self {
            number,
            tag: 840_003_000_000_000 + rng.u64(100_000..1_000_000),
            born,
            entered: born,
            sold: None,
            lactation: 0,
            calved: 0,
            first_pen: pen,
            daily_kg: Vec::new(),
        }
    }

    pub fn is_cow(&self) -> bool {
        self.lactation > 0
    }

    /// None while she is not in the herd.
    pub fn pen(&self, day: i64) -> Option<u32> {
        let pen = if self.number == MOVER && day >= MOVED { ROBOT_PEN } else { self.first_pen };
        (self.entered..=self.sold.unwrap_or(i64::MAX)).contains(&day).then_some(pen)
    }

    pub fn milk_kg(&self, day: i64) -> f64 {
        self.daily_kg[day as usize]
    }
}

/// 41 cows and 6 calves.
pub fn new(rng: &mut Rng) -> Vec<Animal> {
    let pens = [(1..=14, 1), (15..=28, 2), (101..=112, ROBOT_PEN)];
    let mut herd = Vec::new();
    for (numbers, pen) in pens {
        for number in numbers {
            let cow = Animal::cow(number, pen, rng.u32(1..=4), -rng.i64(40..240), rng);
            herd.push(Animal { sold: (number == REUSED).then_some(SOLD), ..cow });
        }
    }
    herd.push(Animal { entered: SOLD + 4, ..Animal::cow(REUSED, 1, 1, -30, rng) });
    for (number, born) in (901..).zip([-20, -14, -9, -4, -2, -1]) {
        herd.push(Animal::newborn(number, CALF_PEN, born, rng));
    }
    herd.sort_by_key(|animal| animal.number);
    herd
}
