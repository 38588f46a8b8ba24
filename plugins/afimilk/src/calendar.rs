//! Which part of a file's dates is the day, and the dates in a file's name.

use std::collections::{BTreeMap, BTreeSet};

use fieldlake_sdk::{Problem, Result};
use sheets::{Order, Stamp, quote};

use crate::Job;

/// In microseconds.
pub const DAY: i64 = 86_400_000_000;

/// Each different date of a file as it is written, and where it first stands.
#[derive(Default)]
pub struct Dates(BTreeMap<Vec<u8>, (Stamp, String)>);

/// The same dates as microseconds on the farm's clock.
pub struct Calendar {
    pub times: BTreeMap<Vec<u8>, i64>,
    pub order: Option<Order>,
}

impl Dates {
    pub fn add(&mut self, cell: &[u8], place: impl FnOnce() -> String) -> Result<()> {
        if !self.0.contains_key(cell) {
            let Some(stamp) = Stamp::parse(cell) else {
                let message = format!("expected a date, found {}", quote(cell));
                return Err(Problem::new("wrong-type", message).at(place()));
            };
            self.0.insert(cell.into(), (Stamp { zone: None, ..stamp }, place()));
        }
        Ok(())
    }

    /// `daily` if the format has a date for every day. In a table, `01/02` and `01/03` may be months.
    pub fn settle(mut self, daily: bool, job: &mut Job) -> Result<Calendar> {
        self.unswap(job);
        let order = match job.settings.date_order {
            Some(order) => Some(order),
            None => self.order(daily, job)?,
        };
        let time = |(cell, (stamp, place)): (Vec<u8>, (Stamp, String))| {
            let order = order.unwrap_or(Order::Dmy);
            let Some((micros, _)) = stamp.micros(order) else {
                let message = format!("{} is no date in the order {}", quote(&cell), order.name());
                let problem = Problem::new("wrong-type", message).at(place);
                return Err(problem.hint("correct it, or set `date_order`"));
            };
            Ok((cell, micros))
        };
        Ok(Calendar { times: self.0.into_iter().map(time).collect::<Result<_>>()?, order })
    }

    /// The dates whose form does not show their order.
    fn open(&self) -> impl Iterator<Item = (&Vec<u8>, &(Stamp, String))> {
        self.0.iter().filter(|(_, (stamp, _))| stamp.punctuation.is_some())
    }

    fn days(&self, order: Order) -> impl Iterator<Item = Option<i32>> {
        self.open().map(move |(_, (stamp, _))| stamp.days[order as usize])
    }

    fn order(&self, daily: bool, job: &mut Job) -> Result<Option<Order>> {
        const BOTH: [Order; 2] = [Order::Dmy, Order::Mdy];
        if self.open().next().is_none() {
            return Ok(None);
        }
        let days = BOTH.map(|order| self.days(order).flatten().collect::<BTreeSet<i32>>());
        let named: Vec<i32> = in_name(job.file_name).filter_map(|it| plain_day(&it)).collect();
        let fitting = BOTH.map(|order| self.days(order).flatten().count());
        let following =
            days.each_ref().map(|days| daily && days.iter().any(|day| days.contains(&(day + 1))));
        let as_named = days.each_ref().map(|days| named.iter().any(|day| days.contains(day)));
        // A night's run may be dated a day or so from the milkings that it holds.
        let is_near = |day: &i32| named.iter().any(|named| named.abs_diff(*day) <= 3);
        let near_named = days.each_ref().map(|days| days.iter().any(is_near));
        let clues = [
            (fitting[0].cmp(&fitting[1]), "the other order does not fit the dates"),
            (following[0].cmp(&following[1]), "the days follow one another in this order alone"),
            (as_named[0].cmp(&as_named[1]), "it gives the date in the file's name"),
            (near_named[0].cmp(&near_named[1]), "it gives a day next to that in the file's name"),
        ];
        if let Some((lead, why)) = clues.into_iter().find(|(lead, _)| lead.is_ne()) {
            let order = BOTH[usize::from(lead.is_lt())];
            job.record("date_order", Some(format!("{:?}", order.name())), why.into());
            return Ok(Some(order));
        }
        match self.open().find(|(_, (stamp, _))| stamp.days[0] != stamp.days[1]) {
            None => Ok(None),
            Some((cell, (_, place))) => {
                let message =
                    format!("the file does not tell which part of {} is the day", quote(cell));
                let problem = Problem::new("ambiguous-date", message).at(place);
                Err(problem.hint("set `date_order` to dmy or mdy"))
            }
        }
    }

    /// A spreadsheet that expects the other order turns each date up to the 12th into a date cell
    /// with day and month swapped, and leaves the later ones as text.
    fn unswap(&mut self, job: &mut Job) {
        let swapped = |cell: &[u8]| {
            let mut cell = cell.to_vec();
            let [_, _, _, _, b'-', _, _, b'-', _, _, ..] = cell[..] else { return None };
            cell.swap(5, 8);
            cell.swap(6, 9);
            Stamp::parse(&cell)
        };
        let refused = |order| self.days(order).all(|day| day.is_none());
        let Some(order) = [Order::Dmy, Order::Mdy].into_iter().find(|&it| !refused(it)) else {
            return;
        };
        let cells = self.0.iter().filter(|(_, (stamp, _))| stamp.punctuation.is_none());
        let cells = cells.map(|(cell, _)| Some((cell.clone(), swapped(cell)?)));
        let Some(cells) = cells.collect::<Option<Vec<_>>>() else { return };
        if !refused(Order::Dmy) && !refused(Order::Mdy) {
            return;
        }
        // Swapping must also bring the dates closer together.
        let span = |others: &mut dyn Iterator<Item = &Stamp>| {
            let days = self.days(order).chain(others.map(|stamp| stamp.days[0]));
            let days: BTreeSet<i32> = days.flatten().collect();
            days.last().zip(days.first()).map(|(last, first)| last - first)
        };
        let as_written = span(&mut cells.iter().map(|(cell, _)| &self.0[cell].0));
        if span(&mut cells.iter().map(|(_, stamp)| stamp)) < as_written {
            for (cell, stamp) in cells {
                self.0.entry(cell).and_modify(|entry| entry.0 = stamp);
            }
            let note = "a spreadsheet swapped day and month up to the 12th; they are put back";
            job.record("date_order", None, note.into());
        }
    }
}

/// Days since 1970, if every order gives the same.
pub fn plain_day(date: &[u8]) -> Option<i32> {
    Stamp::parse(date).filter(|stamp| stamp.punctuation.is_none())?.days[0]
}

/// Dates with four-digit years, such as `2026-02-04`, `20260204`, `4_2_2026` and `04022026`.
pub fn in_name(name: &str) -> impl Iterator<Item = Vec<u8>> {
    /// Days from 1980 to 2100. Eight digits beyond them are a serial number.
    const LIKELY: std::ops::Range<i32> = 3652..47_482;
    let is_likely = |date: &String| {
        let days = Stamp::parse(date.as_bytes()).map(|stamp| stamp.days).unwrap_or_default();
        days[..2].iter().flatten().any(|day| LIKELY.contains(day))
    };
    let name = name.replace(['_', '.', ' '], "-");
    let mut found = Vec::new();
    for stretch in name.split(|it: char| !it.is_ascii_digit() && it != '-') {
        let parts: Vec<&str> = stretch.split('-').collect();
        let mut spelled = Vec::new();
        for part in parts.iter().filter(|part| matches!(part.len(), 8 | 12 | 14)) {
            let year_last = format!("{}-{}-{}", &part[..2], &part[2..4], &part[4..8]);
            let forms = [Some(part[..8].to_owned()), (part.len() == 8).then_some(year_last)];
            found.extend(forms.into_iter().flatten().find(is_likely));
        }
        for (nth, three) in parts.windows(3).enumerate() {
            let lengths = [0, 1, 2].map(|it| three[it].len());
            if matches!(lengths, [4, 1 | 2, 1 | 2] | [1 | 2, 1 | 2, 4]) {
                let shortest = lengths.into_iter().min().unwrap_or(0);
                let date = Some(three.join("-")).filter(is_likely);
                spelled.extend(date.map(|date| (nth, date, shortest)));
            }
        }
        // Of readings that overlap, a padded one counts, as in `pen-1-2-2026-03-15`; or else the
        // first, since a time of day may follow a date.
        let mut free = 0;
        for (nth, date, shortest) in spelled.iter().cloned() {
            let yields = |it: &(usize, String, usize)| it.0.abs_diff(nth) < 3 && it.2 > shortest;
            if nth >= free && !spelled.iter().any(yields) {
                found.push(date);
                free = nth + 3;
            }
        }
    }
    found.into_iter().map(String::into_bytes)
}
