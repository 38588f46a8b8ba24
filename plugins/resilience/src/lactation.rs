//! From one group's rows to its indicators.

use crate::curve;
use crate::settings::{Curve, Settings};

/// Deviations with less than this share of the yields' sum of squares are rounding error.
const ROUNDING: f64 = 1e-18;

#[derive(Default)]
pub struct Lactation {
    pub days: Vec<i32>,
    pub yields: Vec<f64>,
    /// Empty if there is no curve.
    pub deviations: Vec<f64>,
    pub pairs: usize,
    pub rows_left_out: usize,
    /// Days that were left out for having several yields.
    pub conflicts: usize,
    pub log_variance: Option<f64>,
    pub autocorrelation: Option<f64>,
    pub skewness: Option<f64>,
    pub reason: Option<String>,
}

impl Lactation {
    /// `readings` are the days and yields of those of the group's `rows` that have both.
    pub fn new(mut readings: Vec<(i32, f64)>, rows: usize) -> Self {
        let mut this = Self::default();
        readings.sort_by_key(|&(day, _)| day);
        for same_day in readings.chunk_by(|one, other| one.0 == other.0) {
            let (day, amount) = same_day[0];
            if same_day.iter().all(|&(_, other)| other == amount) {
                this.days.push(day);
                this.yields.push(amount);
            } else {
                this.conflicts += 1;
            }
        }
        this.pairs = this.followed().count();
        this.rows_left_out = rows - this.days.len();
        this
    }

    /// The places of the days whose next day is there too.
    fn followed(&self) -> impl Iterator<Item = usize> {
        (1..self.days.len()).filter(|&at| self.days[at] - 1 == self.days[at - 1]).map(|at| at - 1)
    }

    pub fn mean_yield(&self) -> Option<f64> {
        (!self.days.is_empty()).then(|| self.yields.iter().sum::<f64>() / self.days.len() as f64)
    }

    /// Works out as many indicators as it can. The error is the reason for the rest.
    pub fn assess(&mut self, settings: &Settings) -> Result<(), String> {
        if self.days.len() < settings.min_days as usize {
            return Err(format!("fewer than {} days", settings.min_days));
        }
        let fitted = match settings.curve {
            Curve::Wilmink => curve::wilmink(&self.days, &self.yields),
            Curve::Quantile => curve::quantile(&self.days, &self.yields, settings.quantile),
        };
        let finite = |deviations: &Vec<f64>| deviations.iter().all(|it| it.powi(4).is_finite());
        self.deviations = fitted.filter(finite).ok_or("no curve could be fitted")?;

        let count = self.days.len() as f64;
        let mean = self.deviations.iter().sum::<f64>() / count;
        let centred: Vec<f64> = self.deviations.iter().map(|value| value - mean).collect();
        let sum = |values: &[f64], power| values.iter().map(|it| it.powi(power)).sum::<f64>();
        let squares = sum(&centred, 2);
        if squares <= ROUNDING * sum(&self.yields, 2) {
            return Err("the yields lie on the curve".into());
        }
        self.log_variance = Some((squares / (count - 1.0)).ln());
        self.skewness = Some(sum(&centred, 3) / count / (squares / count).powf(1.5));
        if self.pairs * 2 < self.days.len() {
            return Err("too few consecutive days".into());
        }
        let products: f64 = self.followed().map(|at| centred[at] * centred[at + 1]).sum();
        self.autocorrelation = Some(products / squares);
        Ok(())
    }
}
