//! Keeps one of several rows that are the same, in every column or in some.

use fieldlake_sdk::{Column, Result};
use stages::{Action, Rule, Seen, cells};

use crate::Work;
use crate::settings::{Duplicates, Keep};

pub fn drop(duplicates: &Duplicates, work: &mut Work) -> Result<()> {
    let (rows, tally) = (work.rows, &*work.tally);
    let all: Vec<&Column> = work.made.iter().map(|slot| slot.column(work.given)).collect();
    let mut repeats = Vec::new();
    let repeat = |row, kept| repeats.push((row, kept));
    let Duplicates::By { by, keep } = duplicates else {
        Seen::default().visit(&all, rows, 0, (0..rows).filter(|&row| tally.keeps(row)), repeat);
        repeats.into_iter().for_each(|(row, _)| work.tally.drop_duplicate(row));
        return Ok(());
    };
    let key: Vec<&Column> = by.iter().map(|name| work.column(name)).collect::<Result<_>>()?;
    let mut comparable = cells::complete(&key, rows);
    // An assumed time may equal another row's by the assumption alone.
    let timed = key.iter().any(|it| matches!(it.values, fieldlake_sdk::Values::Instant(_)));
    work.assumed.iter().filter(|_| timed).for_each(|&row| comparable[row] = false);
    let order = (0..rows).map(|step| if *keep == Keep::Last { rows - 1 - step } else { step });
    let active = order.filter(|&row| comparable[row] && tally.keeps(row));
    Seen::default().visit(&key, rows, 0, active, repeat);
    repeats.sort_unstable();
    let (same, mut differing): (Vec<_>, Vec<_>) =
        repeats.into_iter().partition(|&(row, kept)| Seen::equal(&all, row, kept as usize));
    differing.iter_mut().for_each(|(_, kept)| *kept += 1);
    let key: Vec<Column> = key.into_iter().filter(|_| !differing.is_empty()).cloned().collect();
    same.into_iter().for_each(|(row, _)| work.tally.drop_duplicate(row));
    let rule = Rule { name: "duplicate", nth: 0, column: &by.join(", "), action: Action::Reject };
    let hint = "the two differ in other columns; `keep` says which stays";
    work.tally.repeated(rule, &key.iter().collect::<Vec<_>>(), &differing, Some(hint));
    Ok(())
}
