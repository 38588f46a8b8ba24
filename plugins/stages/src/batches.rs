//! Joining batches, and taking rows out of one in place.

use std::ops::Range;

use fieldlake_sdk::{Batch, Column, Level, Packed, Problem, Result, Shape, Values};

/// Gives a macro the names of the variants of `Values` that hold a `Vec`.
macro_rules! each_width {
    ($apply:ident) => {
        $apply!(Boolean Int8 Int16 Int32 Int64 Uint64 Float32 Float64 Date Instant LocalTime)
    };
}

/// The rows of all these batches, with all the columns of `names`, in its order.
pub fn concatenate(mut batches: Vec<Batch>, names: &Batch) -> Result<Batch> {
    let mut join = |name: &Column| {
        let part = |batch: &mut Batch| {
            let position = batch.columns.iter().position(|column| column.name == name.name);
            let column = position.map(|position| batch.columns.swap_remove(position));
            (column.filter(|column| column.values != Values::Unknown), batch.rows as usize)
        };
        let mut parts: Vec<(Option<Column>, usize)> = batches.iter_mut().map(part).collect();
        if let [(only, _)] = &mut parts[..] {
            return Ok(only.take().unwrap_or_else(|| name.clone()));
        }
        let Some(none) = parts.iter().find_map(|(column, _)| Some(column.as_ref()?.take(&[])))
        else {
            return Ok(name.clone());
        };
        let mut whole = none.clone();
        for (part, rows) in parts {
            append(&mut whole, part.unwrap_or_else(|| missing(none.clone(), rows)))?;
        }
        Ok(whole)
    };
    let columns = names.columns.iter().map(&mut join).collect::<Result<_>>()?;
    let rows = batches.iter().try_fold(0u32, |sum, batch| sum.checked_add(batch.rows));
    let rows =
        rows.ok_or_else(|| Problem::new("too-many-rows", "the table is too long to hold"))?;
    Ok(Batch { rows, columns })
}

/// So many missing values, of the type of a column with no rows.
fn missing(mut none: Column, rows: usize) -> Column {
    let Shape::Lists(levels) = &mut none.shape else { return none.padded(rows) };
    levels[0] = Level { ends: vec![0; rows], present: Some(vec![0; rows.div_ceil(8)]) };
    none
}

fn append(whole: &mut Column, part: Column) -> Result<()> {
    if let (Shape::Lists(levels), Shape::Lists(more)) = (&mut whole.shape, &part.shape) {
        for (level, more) in levels.iter_mut().zip(more) {
            append_bits(&mut level.present, level.ends.len(), &more.present, more.ends.len());
            append_ends(&mut level.ends, &more.ends);
        }
    }
    let [before, added] = [&whole.values, &part.values].map(|values| values.count().unwrap_or(0));
    append_bits(&mut whole.present, before, &part.present, added);
    macro_rules! extend {
        ($($variant:ident)*) => {
            match (&mut whole.values, part.values) {
                $((Values::$variant(values), Values::$variant(more)) => values.extend(more),)*
                (Values::Text(items), Values::Text(more))
                | (Values::Binary(items), Values::Binary(more)) => {
                    append_ends(&mut items.ends, &more.ends);
                    items.bytes.extend(more.bytes);
                }
                _ => {
                    let message = format!("column {:?} changes its type", whole.name);
                    return Err(Problem::new("changed-type", message));
                }
            }
        };
    }
    each_width!(extend);
    Ok(())
}

fn append_ends(ends: &mut Vec<u32>, more: &[u32]) {
    let start = ends.last().copied().unwrap_or(0);
    ends.extend(more.iter().map(|end| start + end));
}

fn bit(bits: &[u8], index: usize) -> bool {
    bits[index / 8] >> (index % 8) & 1 == 1
}

fn set_bit(bits: &mut [u8], index: usize, value: bool) {
    bits[index / 8] = bits[index / 8] & !(1 << (index % 8)) | u8::from(value) << (index % 8);
}

fn append_bits(bits: &mut Option<Vec<u8>>, before: usize, more: &Option<Vec<u8>>, added: usize) {
    if bits.is_some() || more.is_some() {
        let bits = bits.get_or_insert_with(|| vec![0xFF; before.div_ceil(8)]);
        bits.resize((before + added).div_ceil(8), 0);
        for index in 0..added {
            set_bit(bits, before + index, more.as_ref().is_none_or(|more| bit(more, index)));
        }
    }
}

/// Keeps these runs of rows, which are in order.
pub fn retain(batch: &mut Batch, runs: &[Range<usize>]) {
    let rows: usize = runs.iter().map(Range::len).sum();
    if rows == batch.rows as usize {
        return;
    }
    batch.rows = rows as u32;
    for column in &mut batch.columns {
        match column.shape {
            Shape::Constant => continue,
            Shape::Lists(_) => {
                *column = column.take(&runs.iter().cloned().flatten().collect::<Vec<_>>());
                continue;
            }
            Shape::Scalar => {}
        }
        if let Some(bits) = &mut column.present {
            *bits = retain_bits(bits, runs, rows);
        }
        macro_rules! close_up {
            ($($variant:ident)*) => {
                match &mut column.values {
                    $(Values::$variant(values) => retain_items(values, runs.iter().cloned()),)*
                    Values::Text(items) | Values::Binary(items) => retain_packed(items, runs),
                    Values::Unknown => {}
                }
            };
        }
        each_width!(close_up);
    }
}

fn retain_bits(bits: &[u8], runs: &[Range<usize>], rows: usize) -> Vec<u8> {
    let mut kept = Vec::with_capacity(rows.div_ceil(8));
    // Bits that do not yet make a byte.
    let (mut pending, mut count) = (0u16, 0);
    for run in runs {
        let mut row = run.start;
        while row < run.end {
            let taken = (8 - row % 8).min(run.end - row);
            pending |= (u16::from(bits[row / 8] >> (row % 8)) & ((1 << taken) - 1)) << count;
            (row, count) = (row + taken, count + taken);
            if count >= 8 {
                kept.push(pending as u8);
                (pending, count) = (pending >> 8, count - 8);
            }
        }
    }
    kept.extend((count > 0).then_some(pending as u8));
    kept
}

fn retain_items<T: Copy>(items: &mut Vec<T>, runs: impl Iterator<Item = Range<usize>>) {
    let mut length = 0;
    for run in runs {
        items.copy_within(run.clone(), length);
        length += run.len();
    }
    items.truncate(length);
}

fn retain_packed(Packed { bytes, ends }: &mut Packed, runs: &[Range<usize>]) {
    let start = |row: usize| row.checked_sub(1).map_or(0, |before| ends[before] as usize);
    let spans: Vec<Range<usize>> =
        runs.iter().map(|run| start(run.start)..start(run.end)).collect();
    let mut length = 0;
    for (run, span) in runs.iter().zip(&spans) {
        ends[run.clone()].iter_mut().for_each(|end| *end -= (span.start - length) as u32);
        length += span.len();
    }
    retain_items(ends, runs.iter().cloned());
    retain_items(bytes, spans.into_iter());
}
