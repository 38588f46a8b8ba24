//! One summary's running state in every group, and the column that it ends as.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Range;

use fieldlake_sdk::{Builder, Column, Key, Problem, Result, Shape, Values};

use crate::cell::{Cell, Model};
use crate::groups::Run;
use crate::moments::Moments;
use crate::settings::{Statistic, Summary};
use crate::timeline::{Axis, Backwards, Timeline};

pub struct Tally {
    pub summary: Summary,
    /// Which of the input's tables has the column.
    pub table: usize,
    model: Model,
    max_gap: Option<f64>,
    states: Vec<State>,
}

#[derive(Clone)]
enum State {
    Count(i64),
    Picked(Cell),
    Moments(Moments),
    Values(Vec<f64>),
    Span {
        first: f64,
        last: f64,
    },
    Timeline(Timeline),
    /// `before` is the last value that had a sign, or else 0.
    Signs {
        before: f64,
        changes: Option<i64>,
    },
}

impl State {
    fn new(statistic: Statistic) -> Self {
        use Statistic::*;
        match statistic {
            Count | Missing => Self::Count(0),
            Min | Max | First | Last => Self::Picked(Cell::MISSING),
            Sum | Mean | Rms | Sd => Self::Moments(Moments::default()),
            Quantile(_) => Self::Values(Vec::new()),
            SpanAbove(_) => Self::Span { first: f64::INFINITY, last: f64::NEG_INFINITY },
            TimeAbove(_) | Integral => Self::Timeline(Timeline::default()),
            SignChanges { .. } => Self::Signs { before: 0.0, changes: None },
        }
    }
}

pub fn refuse_lists(column: &Column) -> Result<&Column> {
    match column.shape {
        Shape::Lists(_) => Err(Problem::new("wrong-type", "expected single values, found lists")
            .at(format!("column {:?}", column.name))),
        _ => Ok(column),
    }
}

impl Tally {
    pub fn new(summary: Summary, table: usize, max_gap: Option<f64>) -> Self {
        Self { summary, table, model: Model::default(), max_gap, states: Vec::new() }
    }

    fn numbers<'a>(&self, column: &'a Column, rows: usize) -> Result<Cow<'a, [f64]>> {
        if let Values::Boolean(_) = column.values {
            return Ok((0..rows)
                .map(|row| column.get::<bool>(row).map_or(f64::NAN, f64::from))
                .collect());
        }
        column.numbers(rows).ok_or_else(|| {
            Problem::new("wrong-type", format!("summary `{}` needs numbers", self.summary.name))
                .at(format!("column {:?}", column.name))
                .hint("only count, missing, min, max, first and last take text and times")
        })
    }

    /// `times` has a value for each row if the statistic is timed.
    pub fn add(&mut self, column: &Column, times: &[f64], runs: &[Run], rows: usize) -> Result<()> {
        self.model.learn(refuse_lists(column)?);
        let statistic = self.summary.statistic;
        let is_float = matches!(column.values, Values::Float32(_) | Values::Float64(_));
        let numbers = match statistic.needs_numbers() || is_float {
            true => Some(self.numbers(column, rows)?),
            false => None,
        };
        let half_turn = match column.unit.as_deref() {
            Some("rad" | "radian" | "radians") => std::f64::consts::PI,
            _ => 180.0,
        };
        for Run { group, rows } in runs {
            if *group >= self.states.len() {
                self.states.resize(group + 1, State::new(statistic));
            }
            let floats = numbers.as_ref().map(|numbers| &numbers[rows.clone()]);
            let values = floats.unwrap_or_default();
            let timed = || times[rows.clone()].iter().copied().zip(values.iter().copied());
            match (&mut self.states[*group], statistic) {
                (State::Count(count), _) => {
                    let present = rows.clone().filter(|&row| column.key(row) != Key::Missing);
                    *count += present.count() as i64;
                }
                (State::Picked(cell), _) => pick(cell, statistic, column, rows.clone(), floats),
                (State::Moments(moments), _) => moments.add(values),
                (State::Values(kept), _) => kept.extend(values.iter().filter(|it| !it.is_nan())),
                (State::Span { first, last }, Statistic::SpanAbove(threshold)) => {
                    for (time, _) in timed().filter(|&(_, value)| value > threshold) {
                        (*first, *last) = (first.min(time), last.max(time));
                    }
                }
                (State::Timeline(timeline), _) => {
                    let weight = |value: f64| match statistic {
                        Statistic::TimeAbove(level) if !value.is_nan() => f64::from(value > level),
                        _ => value,
                    };
                    timed()
                        .try_for_each(|(time, value)| {
                            timeline.add(time, weight(value), self.max_gap)
                        })
                        .map_err(|Backwards| backwards(&self.summary.name))?;
                }
                (State::Signs { before, changes }, Statistic::SignChanges { wraps }) => {
                    for &value in values.iter().filter(|value| !value.is_nan()) {
                        let crossed =
                            (value < 0.0) & (*before > 0.0) | (value > 0.0) & (*before < 0.0);
                        let counts = crossed & (wraps || (value - *before).abs() <= half_turn);
                        *changes.get_or_insert(0) += i64::from(counts);
                        *before = if value == 0.0 { *before } else { value };
                    }
                }
                _ => unreachable!("a state is made for its statistic"),
            }
        }
        Ok(())
    }

    /// A row for each group in `order`. `sizes` has each group's rows in this summary's table.
    pub fn finish(mut self, order: &[usize], sizes: &[i64], axis: &Axis) -> Column {
        use Statistic::*;
        let Summary { name, statistic, .. } = &self.summary;
        self.states.resize(sizes.len(), State::new(*statistic));
        let (mut wholes, mut floats) = (Builder::<i64>::new(name), Builder::<f64>::new(name));
        let mut picked = Vec::new();
        for &group in order {
            match (&mut self.states[group], *statistic) {
                (State::Count(count), Missing) => wholes.push(sizes[group] - *count),
                (State::Count(count), _) => wholes.push(*count),
                (State::Signs { changes, .. }, _) => wholes.push_option(*changes),
                (State::Picked(cell), _) => picked.push(std::mem::replace(cell, Cell::MISSING)),
                (State::Moments(moments), Sum) => floats.push_option(moments.sum()),
                (State::Moments(moments), Mean) => floats.push_option(moments.mean()),
                (State::Moments(moments), Rms) => floats.push_option(moments.rms()),
                (State::Moments(moments), _) => floats.push_option(moments.sd()),
                (State::Values(values), Quantile(q)) => floats.push_option(quantile(values, q)),
                (State::Values(_), _) => unreachable!("a state is made for its statistic"),
                (State::Span { first, last }, _) => {
                    floats.push_option((first <= last).then_some(*last - *first));
                }
                (State::Timeline(timeline), _) => floats.push_option(timeline.total(self.max_gap)),
            }
        }
        let unit = match statistic {
            Count | Missing | SignChanges { .. } => return wholes.take(),
            // A float with no unit would clash with the inputs that have one.
            _ if !self.model.is_typed() || (statistic.is_timed() && !axis.model.is_typed()) => {
                return Column::new(name, Values::Unknown);
            }
            Min | Max | First | Last => {
                return self.model.column(name, &picked.iter().map(Cell::key).collect::<Vec<_>>());
            }
            SpanAbove(_) | TimeAbove(_) => axis.unit().map(Into::into),
            Integral => self.model.unit().zip(axis.unit()).map(|(of, time)| format!("{of}·{time}")),
            _ => self.model.unit().map(Into::into),
        };
        Column { unit, ..floats.take() }
    }
}

fn backwards(name: &str) -> Problem {
    let message =
        format!("time runs backwards, so summary `{name}` cannot tell how long rows last");
    Problem::new("time-runs-backwards", message).hint(
        "if the rows are of several sensors or trials, name the column that says which in `by`",
    )
}

/// Keeps the least, greatest, first or last value. `floats` are the rows' values, if they are floats.
#[inline]
fn pick(
    kept: &mut Cell,
    by: Statistic,
    column: &Column,
    rows: Range<usize>,
    floats: Option<&[f64]>,
) {
    let wanted = if by == Statistic::Min { Ordering::Less } else { Ordering::Greater };
    let start = rows.start;
    let mut keys = rows.map(|row| column.key(row)).filter(|&key| key != Key::Missing);
    let found = match (by, floats) {
        (Statistic::First, _) if kept.key() != Key::Missing => None,
        (Statistic::First, _) => keys.next(),
        (Statistic::Last, _) => keys.next_back(),
        (_, Some(floats)) => {
            let (mut best, mut place) = (kept.key().float().unwrap_or(f64::NAN), None);
            for (nth, &value) in floats.iter().enumerate() {
                let better = if wanted.is_lt() { value < best } else { value > best };
                if better || best.is_nan() {
                    (best, place) = (value, Some(nth));
                }
            }
            place.map(|nth| column.key(start + nth))
        }
        (_, None) => {
            let best = if wanted.is_lt() { keys.min() } else { keys.max() };
            best.filter(|best| kept.key() == Key::Missing || best.cmp(&kept.key()) == wanted)
        }
    };
    if let Some(key) = found {
        *kept = key.into();
    }
}

/// Linear between the two nearest values.
fn quantile(values: &mut [f64], q: f64) -> Option<f64> {
    let place = q.clamp(0.0, 1.0) * values.len().checked_sub(1)? as f64;
    let (_, &mut low, above) = values.select_nth_unstable_by(place as usize, f64::total_cmp);
    let high = above.iter().copied().min_by(f64::total_cmp).unwrap_or(low);
    let share = place.fract();
    Some(match high - low {
        _ if share == 0.0 => low,
        step if step.is_finite() => low + step * share,
        _ => low * (1.0 - share) + high * share,
    })
}
