//! Gives rows their time from the best clock that they have, and follows counters through wraps.

/// Ticks of `SampleTimeFine` in a second.
const TICK_RATE: f64 = 10_000.0;
const COUNTER_RANGE: i64 = 1 << 16;
/// A counter that falls by up to this has gone backwards. By more, it has wrapped.
const MOST_BACKWARDS: i64 = 1024;

/// A row's clocks, with NaN for those that it lacks.
#[derive(Clone, Copy)]
pub struct Readings {
    /// Packets since the first.
    pub position: f64,
    pub ticks: f64,
    /// Microseconds since 1970.
    pub utc: f64,
}

pub enum Clock {
    /// The last reading, and the ticks from the first to it.
    Ticks(Option<(u32, i64)>),
    /// The first reading.
    Utc(f64),
    Rate(f64),
    Unknown,
}

impl Clock {
    /// Chooses by a sensor's first rows. `stated` is the file's rate, and `given` the user's.
    pub fn choose(rows: &[Readings], stated: Option<f64>, given: Option<f64>) -> Self {
        // A clock that stands still is a column that an export filled for want of a value.
        let running = |reading: fn(&Readings) -> f64| {
            let mut values = rows.iter().map(reading).filter(|value| !value.is_nan());
            let first = values.next()?;
            (values.any(|value| value != first) || rows.len() == 1 && first != 0.0).then_some(first)
        };
        (running(|row| row.ticks).map(|_| Self::Ticks(None)))
            .or(stated.map(Self::Rate))
            .or(running(|row| row.utc).map(Self::Utc))
            .or(given.map(Self::Rate))
            .unwrap_or(Self::Unknown)
    }

    /// Seconds since the first row, or NaN.
    pub fn time(&mut self, row: &Readings) -> f64 {
        match self {
            Self::Ticks(_) if row.ticks.is_nan() => f64::NAN,
            Self::Ticks(state) => {
                let now = row.ticks as u32;
                let (last, total) = state.unwrap_or((now, 0));
                let total = total + i64::from(now.wrapping_sub(last) as i32);
                *state = Some((now, total));
                total as f64 / TICK_RATE
            }
            Self::Utc(first) => (row.utc - *first) / 1e6,
            Self::Rate(rate) => row.position / *rate,
            Self::Unknown => f64::NAN,
        }
    }

    /// Packets in a second: as stated, or the usual rate among these rows, to four digits.
    pub fn rate(&self, rows: &[Readings], times: &[f64]) -> Option<f64> {
        if let Self::Rate(rate) = self {
            return Some(*rate);
        }
        let interval =
            |i: usize| (times[i] - times[i - 1]) / (rows[i].position - rows[i - 1].position);
        let mut intervals: Vec<f64> = (1..rows.len()).map(interval).collect();
        intervals.retain(|interval| interval.is_finite() && *interval > 0.0);
        intervals.sort_by(f64::total_cmp);
        let median = *intervals.get(intervals.len() / 2)?;
        // An interval need not be a whole number of ticks.
        intervals.retain(|interval| (interval - median).abs() < 1.5 / TICK_RATE);
        format!("{:.3e}", intervals.len() as f64 / intervals.iter().sum::<f64>()).parse().ok()
    }
}

/// Packets from one reading of a 16-bit counter to the next. Scripts write wider ones.
pub fn counted(from: i64, to: i64) -> i64 {
    if from.max(to) >= COUNTER_RANGE {
        return to - from;
    }
    (to - from + MOST_BACKWARDS).rem_euclid(COUNTER_RANGE) - MOST_BACKWARDS
}
