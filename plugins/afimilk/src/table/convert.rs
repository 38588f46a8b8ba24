//! From a table's columns as they were read to the delivered ones.

use fieldlake_sdk::{Batch, Builder, Column, Date, LocalTime, Packed, Values};

use super::plan::Plan;
use super::survey::{Settled, runs};
use crate::calendar::DAY;
use crate::rows;
use crate::vocabulary::{Kind, Zero};

pub fn batch(read: Batch, plan: &Plan, settled: &Settled) -> Batch {
    let count = read.rows as usize;
    // Runs of a column's times, or of `usual` where it has none.
    let times = |name: &str, usual: Option<i64>| match plan.column(&read, name) {
        None => vec![(usual, count)],
        Some(column) => {
            let usual = usual.filter(|_| name == "as_of");
            let time = |cell: Option<&[u8]>| cell.map(|it| settled.calendar.times[it]).or(usual);
            runs(column).into_iter().map(|(_, length, cell)| (time(cell), length)).collect()
        }
    };
    let local = |name: &str, times: &[(Option<i64>, usize)]| {
        let mut column = Builder::<LocalTime>::new(name);
        times.iter().for_each(|&(time, length)| column.repeat(time.map(LocalTime), length));
        column.take().axis()
    };
    let days = times("date", settled.date);
    let mut dates = Builder::<Date>::new("date");
    for &(time, length) in &days {
        dates.repeat(time.map(|time| Date(time.div_euclid(DAY) as i32)), length);
    }
    let as_of = local("as_of", &times("as_of", settled.as_of));

    let mut columns = vec![dates.take().axis()];
    columns.extend(settled.timed.then(|| local("time", &days)));
    for mut column in read.columns {
        let Some(nth) = plan.known.iter().position(|(header, _)| *header == column.name) else {
            if let Some((_, name)) = plan.others.iter().find(|(header, _)| *header == column.name) {
                column.name.clone_from(name);
            }
            columns.push(column);
            continue;
        };
        let meaning = &plan.known[nth].1;
        column.name.clone_from(&meaning.name);
        let unit = meaning.kind.measure().map(|(_, unit)| unit);
        column.unit = unit.filter(|unit| !unit.is_empty()).map(String::from);
        match (meaning.kind, &mut column.values) {
            (Kind::Clock, _) => {}
            (Kind::Cow, Values::Text(texts)) => {
                unpad(texts);
                columns.insert(0, column);
            }
            (_, Values::Int32(values)) if plan.within_day() == Some(&meaning.name) => {
                if meaning.name == "session" {
                    values.iter_mut().for_each(|it| *it = it.saturating_add(settled.session_shift));
                }
                columns.push(column.axis());
            }
            (_, Values::Float64(values)) => {
                settled.units[nth].inspect(|unit| unit.convert(values));
                if meaning.zero != Zero::Real {
                    rows::drop_zeros(&mut column);
                }
                columns.push(column);
            }
            (_, Values::Text(texts)) if meaning.name.contains("group") => {
                unpad(texts);
                columns.push(column);
            }
            _ => columns.push(column),
        }
    }
    if plan.find("yield_kg").is_none() {
        let total = total_yield(&columns, count);
        columns.extend(total);
    }
    columns.push(as_of);
    Batch { rows: read.rows, columns }
}

fn unpad(texts: &mut Packed) {
    if (0..texts.ends.len())
        .any(|row| sheets::unpadded(texts.get(row)).len() < texts.get(row).len())
    {
        let mut plain = Packed::default();
        (0..texts.ends.len()).for_each(|row| plain.push(sheets::unpadded(texts.get(row))));
        *texts = plain;
    }
}

/// The sum of the sessions that have a yield, if the table has columns of them.
fn total_yield(columns: &[Column], count: usize) -> Option<Column> {
    let is_session = |name: &str| (1..=5).any(|nth| name == format!("yield_s{nth}_kg"));
    let sessions =
        columns.iter().filter(|it| it.name.starts_with("yield_s") && is_session(&it.name));
    let sessions: Vec<&Column> = sessions.collect();
    sessions.first()?;
    let mut total = Builder::<f64>::new("yield_kg").unit("kg");
    for row in 0..count {
        total.push_option(sessions.iter().filter_map(|it| it.get::<f64>(row)).reduce(|a, b| a + b));
    }
    Some(total.take())
}
