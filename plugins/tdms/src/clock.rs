//! When each sample of a waveform was taken.

use std::ops::Range;

use crate::file::Channel;
use crate::kind::Timestamp;
use crate::property::Properties;

/// A start time this close to 1904 counts from an arbitrary zero, not on the wall clock.
const RELATIVE_TIME: i128 = 366 * 86_400 * 1_000_000_000;

/// The waveform properties, as they stand at some point in the file.
#[derive(Clone, Copy, PartialEq)]
pub struct Timing {
    pub start: Option<Timestamp>,
    pub offset: Option<f64>,
    pub increment: Option<f64>,
}

impl Timing {
    pub fn of(properties: &Properties) -> Self {
        let start = properties.timestamp("wf_start_time");
        Self {
            start: start.filter(|start| (start.0 - Timestamp::EPOCH.0).abs() > RELATIVE_TIME),
            offset: properties.number("wf_start_offset").filter(|offset| offset.is_finite()),
            increment: properties.number("wf_increment").filter(|step| step.is_finite()),
        }
    }

    /// Whether this keeps all that `earlier` stated.
    pub fn completes(&self, earlier: &Self) -> bool {
        let filled = Self {
            start: earlier.start.or(self.start),
            offset: earlier.offset.or(self.offset),
            increment: earlier.increment.or(self.increment),
        };
        filled == *self
    }
}

/// Evenly spaced samples, from sample `first` on.
#[derive(Clone, Copy, PartialEq)]
struct Stretch {
    first: u64,
    offset: f64,
    increment: f64,
}

impl Stretch {
    fn at(&self, sample: u64) -> f64 {
        self.offset + (sample - self.first) as f64 * self.increment
    }
}

/// What a waveform runs along.
#[derive(Clone, PartialEq)]
pub enum Axis {
    Seconds,
    /// Something else, such as the frequency of a spectrum, with its unit.
    Other(Option<String>),
}

impl Axis {
    fn of(properties: &Properties) -> Self {
        let text = |name| properties.text(name).map(str::trim).filter(|text| !text.is_empty());
        let unit = text("wf_xunit_string");
        let in_seconds = match unit.map(str::to_lowercase) {
            Some(unit) => ["s", "sec", "secs", "second", "seconds"].contains(&&*unit),
            None => {
                let frequency =
                    text("wf_xname").is_some_and(|name| name.to_lowercase().contains("freq"));
                !frequency && text("NI_ExpXDimension") != Some("f")
            }
        };
        if in_seconds { Self::Seconds } else { Self::Other(unit.map(Into::into)) }
    }
}

#[derive(Clone)]
pub struct Clock {
    pub axis: Axis,
    /// Nanoseconds since 1970 at which the positions are zero.
    pub start: Option<i64>,
    stretches: Vec<Stretch>,
}

/// The file restated a channel's timing in a way that fits neither a correction nor a new block.
pub struct Contradiction;

impl Clock {
    /// A timing restated among the values starts a new block there, as in triggered recordings.
    /// One restated after the last value corrects a lone block.
    pub fn of(channel: &Channel) -> Result<Option<Self>, Contradiction> {
        let timings = match &channel.timings[..] {
            [_, correction] if correction.0 >= channel.length() => std::slice::from_ref(correction),
            [blocks @ .., _, unused] if unused.0 >= channel.length() => {
                &channel.timings[..=blocks.len()]
            }
            all => all,
        };
        let Some((_, Timing { start, .. })) = timings.first() else { return Ok(None) };
        let axis = Axis::of(&channel.properties);
        let mut stretches: Vec<Stretch> = Vec::new();
        for &(first, timing) in timings {
            let usable = |&step: &f64| step > 0.0 || (step < 0.0 && axis != Axis::Seconds);
            let Some(increment) = timing.increment.filter(usable) else { return Ok(None) };
            let later = match (start, timing.start) {
                (Some(start), Some(now)) => (now.0 - start.0) as f64 / 1e9,
                (None, None) => 0.0,
                _ => return Err(Contradiction),
            };
            let offset = timing.offset.unwrap_or(0.0) + later;
            match stretches.last() {
                None => stretches.push(Stretch { first: 0, offset, increment }),
                Some(last) if offset > last.at(first - 1) => {
                    stretches.push(Stretch { first, offset, increment })
                }
                Some(_) => return Err(Contradiction),
            }
        }
        let end = stretches[stretches.len() - 1].at(channel.length());
        let in_range = |start: &i64| {
            [stretches[0].offset, end]
                .iter()
                .all(|seconds| (*start as f64).abs() + seconds.abs() * 1e9 < 9.2e18)
        };
        let start =
            start.and_then(Timestamp::nanos).filter(|_| axis == Axis::Seconds).filter(in_range);
        Ok(Some(Self { axis, start, stretches }))
    }

    /// One clock for all, if they differ only by starting up to `max_skew` seconds apart and by
    /// less than half a sample: that of the earliest.
    pub fn shared<'a>(
        mut clocks: impl Iterator<Item = Option<&'a Self>>,
        max_skew: f64,
    ) -> Option<Self> {
        let mut shared = clocks.next()??.clone();
        let mut latest = shared.start;
        for clock in clocks {
            let clock = clock?;
            let alike = clock.axis == shared.axis && clock.stretches == shared.stretches;
            if !alike || clock.start.is_some() != shared.start.is_some() {
                return None;
            }
            (shared.start, latest) = (shared.start.min(clock.start), latest.max(clock.start));
        }
        let skew = latest.unwrap_or(0).abs_diff(shared.start.unwrap_or(0)) as f64 / 1e9;
        let within = |stretch: &Stretch| skew < stretch.increment.abs() / 2.0;
        (skew <= max_skew && shared.stretches.iter().all(within)).then_some(shared)
    }

    /// Where these samples lie on the axis.
    pub fn positions(&self, samples: Range<u64>) -> Vec<f64> {
        let mut positions = Vec::with_capacity((samples.end - samples.start) as usize);
        let mut index = self.stretches.partition_point(|stretch| stretch.first <= samples.start);
        let mut from = samples.start;
        while from < samples.end {
            let Stretch { first, offset, increment } = self.stretches[index - 1];
            let to =
                self.stretches.get(index).map_or(samples.end, |next| next.first.min(samples.end));
            // The sum is exact, and 32-bit steps convert to floats two at a time.
            let base = (from - first) as f64;
            positions.extend(
                (0..(to - from) as i32).map(|step| offset + (base + f64::from(step)) * increment),
            );
            (from, index) = (to, index + 1);
        }
        positions
    }

    /// Nanoseconds since 1970 at these positions. Each is rounded on its own, so none drifts.
    pub fn nanos(&self, positions: &[f64]) -> Option<Vec<i64>> {
        let start = self.start?;
        Some(
            positions
                .iter()
                .map(|seconds| start + (seconds * 1e9).round_ties_even() as i64)
                .collect(),
        )
    }
}
