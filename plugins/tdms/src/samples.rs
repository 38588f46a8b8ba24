//! Emits each group's values as a wide table.
//!
//! All groups advance together, in rounds, so that a file which alternates between them is still
//! read once.

use std::ops::Range;

use fieldlake_sdk::{Builder, Column, Input, Instant, Output, Result, Values};

use crate::clock::Axis;
use crate::extent::{Cursor, Stream};
use crate::gather::{Gather, Stored};
use crate::previews::Previews;
use crate::scale::Scale;
use crate::scan::bad_text;
use crate::signal::{Set, Signal, Timeline};

/// Values in a round: enough rows to outweigh the fixed cost of a column, in bounded memory.
const ROUND_ROWS: u64 = 4096;
const ROUND_VALUES: Range<u64> = 1 << 18..1 << 22;
/// A group sits a round out rather than emit fewer rows than this, unless they are long texts.
const LEAST_ROWS: u64 = 64;

struct Reading<'a> {
    set: &'a Set<'a>,
    /// For each signal, a cursor on each of its streams.
    cursors: Vec<Vec<Cursor<'a>>>,
    total: u64,
    least: u64,
    /// The rows of this round.
    rows: Range<u64>,
}

/// A set's size, in values of eight bytes, counting the gaps beside its shorter channels.
fn weight(set: &Set) -> u64 {
    let streams = set.signals.iter().flat_map(|signal| &signal.channel.streams);
    let rows = set.rows();
    streams.map(|stream| rows + stream.text_size / 8).sum()
}

pub fn emit(sets: &[Set], input: &mut Input, output: &mut Output) -> Result<()> {
    let columns: u64 = sets.iter().map(|set| set.signals.len() as u64).sum();
    let budget = (columns * ROUND_ROWS).clamp(ROUND_VALUES.start, ROUND_VALUES.end);
    let mut readings: Vec<Reading> =
        sets.iter().filter(|set| !set.signals.is_empty()).map(Reading::new).collect();
    let rounds =
        readings.iter().map(|reading| weight(reading.set)).sum::<u64>().div_ceil(budget).max(1);
    let mut gather = Gather::default();
    let mut previews = Previews::new();
    for round in 1..=rounds {
        let mut due = Vec::new();
        for reading in &mut readings {
            let end = (u128::from(reading.total) * u128::from(round) / u128::from(rounds)) as u64;
            if round == rounds || end - reading.rows.end >= reading.least {
                reading.rows = reading.rows.end..end;
                reading.request(&mut gather, input)?;
                due.push(&*reading);
            }
        }
        let mut served = gather.serve(input);
        for reading in due {
            reading.emit(&mut served, &mut previews, output);
        }
        previews.flush(output);
    }
    if let Some(offset) = gather.bad_text {
        output.warn(bad_text(offset));
    }
    Ok(())
}

impl<'a> Reading<'a> {
    fn new(set: &'a Set<'a>) -> Self {
        let cursors =
            |signal: &Signal<'a>| signal.channel.streams.iter().map(Stream::cursor).collect();
        let total = set.rows();
        let least = (ROUND_VALUES.start * total / weight(set).max(1)).clamp(1, LEAST_ROWS);
        Self { set, cursors: set.signals.iter().map(cursors).collect(), total, least, rows: 0..0 }
    }

    /// The rows of this round that a signal has values for.
    fn filled(&self, signal: &Signal) -> Range<u64> {
        self.rows.start..signal.channel.length().clamp(self.rows.start, self.rows.end)
    }

    fn request(&mut self, gather: &mut Gather, input: &mut Input) -> Result<()> {
        for (index, signal) in self.set.signals.iter().enumerate() {
            let Range { start, end } = self.filled(signal);
            for cursor in &mut self.cursors[index] {
                gather.request(cursor, end - start, input)?;
            }
        }
        Ok(())
    }

    fn emit(
        &self,
        served: &mut impl Iterator<Item = Stored>,
        previews: &mut Previews,
        output: &mut Output,
    ) {
        let set = self.set;
        let mut stored =
            |signal: &Signal| served.take(signal.channel.streams.len()).collect::<Vec<_>>();
        if let Some(level) = set.preview {
            for signal in &set.signals {
                let (stored, rows) = (stored(signal), self.filled(signal));
                if let Some(scale) = signal.scale.as_ref().filter(|_| !rows.is_empty()) {
                    previews.add(&set.table, level, signal, rows, &scaled(scale, stored));
                }
            }
            return;
        }
        let count = (self.rows.end - self.rows.start) as usize;
        let first = self.rows.start as i64;
        let samples: Vec<i64> = (0..count).map(|row| first + row as i64).collect();
        let mut columns = vec![Column::new(&set.sample, samples).axis()];
        if let Some(timeline) = &set.timeline {
            columns.extend(times(timeline, self.rows.clone()));
        }
        for signal in &set.signals {
            let (stored, rows) = (stored(signal), self.filled(signal));
            if signal.channel.length() == 0 {
                columns
                    .extend(signal.columns.iter().map(|name| Column::new(name, Values::Unknown)));
            } else if !rows.is_empty() {
                let own_times =
                    signal.timeline.iter().flat_map(|timeline| times(timeline, rows.clone()));
                columns.extend(
                    own_times.chain(values(signal, stored)).map(|column| column.padded(count)),
                );
            }
        }
        output.emit(&set.table, columns);
    }
}

fn scaled(scale: &Scale, stored: Vec<Stored>) -> Vec<f64> {
    scale.apply(&stored.into_iter().map(Stored::into_floats).collect::<Vec<_>>())
}

fn times(timeline: &Timeline, samples: Range<u64>) -> Vec<Column> {
    let Timeline { clock, columns: [position, instant, nanosecond] } = timeline;
    let positions = clock.positions(samples);
    let nanos = clock.nanos(&positions);
    let unit = match &clock.axis {
        Axis::Seconds => Some("s".into()),
        Axis::Other(unit) => unit.clone(),
    };
    let mut columns = vec![Column { unit, ..Column::new(position, positions).axis() }];
    if let Some(nanos) = nanos {
        let micros = nanos.iter().map(|nanos| nanos.div_euclid(1000)).collect();
        columns.push(Column::new(instant, Values::Instant(micros)).axis());
        columns.push(Column::new(nanosecond, nanos).unit("ns").axis());
    }
    columns
}

/// A signal's columns of values.
fn values(signal: &Signal, mut stored: Vec<Stored>) -> Vec<Column> {
    let stored = match &signal.scale {
        Some(Scale::Stream(stream)) => vec![stored.swap_remove(*stream)],
        Some(scale) => vec![Stored::F64(scaled(scale, stored))],
        None => stored,
    };
    let mut names = signal.columns.iter();
    let mut name = || names.next().expect("each part of a signal has a name");
    let mut columns = Vec::new();
    for stored in stored {
        let (values, imaginary): (Values, Option<Values>) = match stored {
            Stored::Boolean(values) => (values.into(), None),
            Stored::I8(values) => (values.into(), None),
            Stored::I16(values) => (values.into(), None),
            Stored::I32(values) => (values.into(), None),
            Stored::I64(values) => (values.into(), None),
            Stored::U64(values) => (values.into(), None),
            Stored::F32(values) => (values.into(), None),
            Stored::F64(values) => (values.into(), None),
            Stored::Text(text) => (Values::Text(text), None),
            Stored::Complex32(pairs) => parts(&pairs),
            Stored::Complex64(pairs) => parts(&pairs),
            Stored::Timestamp(times) => {
                let mut micros = Builder::<Instant>::new(name());
                let mut nanos = Builder::<i64>::new(name()).unit("ns");
                for time in times {
                    micros.push_option(time.micros().map(Instant));
                    nanos.push_option(time.nanos());
                }
                columns.extend([micros.take(), nanos.take().axis()]);
                continue;
            }
        };
        for values in [Some(values), imaginary].into_iter().flatten() {
            columns.push(Column {
                unit: signal.unit().map(Into::into),
                ..Column::new(name(), values)
            });
        }
    }
    columns
}

fn parts<T: Copy>(pairs: &[[T; 2]]) -> (Values, Option<Values>)
where
    Values: From<Vec<T>>,
{
    let [re, im] =
        [0, 1].map(|part| pairs.iter().map(|pair| pair[part]).collect::<Vec<T>>().into());
    (re, Some(im))
}
