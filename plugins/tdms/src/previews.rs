//! SignalExpress logs: the dates in their group names, and their decimated previews.

use std::ops::Range;

use fieldlake_sdk::{Builder, Heading, Instant, Output, Role};

use crate::clock::Axis;
use crate::file::{File, Group};
use crate::signal::Signal;

pub const TABLE: &str = "previews";

/// A group's name without what SignalExpress adds to it, and its level if it is a preview.
///
/// The names run `06/05/2018 11:24:15 AM - Voltage - All Data`, with `Decimated Data_Level1` and
/// so on for previews. Empty previews have no properties, so the name is all there is to go by.
pub fn recognise(file: &File, group: &Group) -> (String, Option<i32>) {
    let stated = group.properties.number("DecimationLevel").map(|level| level as i32);
    let split = |marker| group.name.rsplit_once(marker);
    let (name, rest, level) = if let Some((name, rest)) = split(" - Decimated Data_Level") {
        (name, "", stated.or(rest.parse().ok()))
    } else if let Some((name, rest)) = split(" - All Data") {
        (name, rest, stated)
    } else {
        (&*group.name, "", stated)
    };
    let prefix = file.properties.text("Prefix");
    let dated =
        |first: &str| first.contains(':') && first.bytes().filter(u8::is_ascii_digit).count() >= 8;
    let after_prefix = prefix.and_then(|prefix| name.strip_prefix(prefix)?.strip_prefix(" - "));
    let after_date = name.split_once(" - ").filter(|(first, _)| dated(first)).map(|(_, name)| name);
    let table = match after_prefix.or(after_date) {
        Some(name) => format!("{name}{rest}"),
        None if level.is_some() => format!("{name}{rest}"),
        None => group.name.clone(),
    };
    (table, level.filter(|&level| level > 0))
}

/// One long table for the previews of every channel and level.
pub struct Previews {
    log: Builder<str>,
    level: Builder<i32>,
    channel: Builder<str>,
    sample: Builder<i64>,
    seconds: Builder<f64>,
    time: Builder<Instant>,
    value: Builder<f64>,
    declared: bool,
}

impl Previews {
    pub fn new() -> Self {
        Self {
            log: Builder::new("log"),
            level: Builder::new("level"),
            channel: Builder::new("channel"),
            sample: Builder::new("sample"),
            seconds: Builder::new("time_s").unit("s"),
            time: Builder::new("time"),
            value: Builder::new("value"),
            declared: false,
        }
    }

    pub fn add(
        &mut self,
        log: &str,
        level: i32,
        signal: &Signal,
        samples: Range<u64>,
        values: &[f64],
    ) {
        let clock = signal.clock.as_ref().filter(|clock| clock.axis == Axis::Seconds);
        let seconds = clock.map(|clock| clock.positions(samples.clone()));
        let nanos = clock.zip(seconds.as_ref()).and_then(|(clock, seconds)| clock.nanos(seconds));
        self.log.repeat(Some(log), values.len());
        self.level.repeat(Some(level), values.len());
        self.channel.repeat(Some(&signal.channel.name), values.len());
        for (row, (sample, &value)) in samples.zip(values).enumerate() {
            self.sample.push(sample as i64);
            self.seconds.push_option(seconds.as_ref().map(|seconds| seconds[row]));
            self.time.push_option(nanos.as_ref().map(|nanos| Instant(nanos[row].div_euclid(1000))));
            self.value.push(value);
        }
    }

    pub fn flush(&mut self, output: &mut Output) {
        if self.value.is_empty() {
            return;
        }
        if !std::mem::replace(&mut self.declared, true) {
            output.declare(Heading::new(TABLE, Role::Side));
        }
        let place = [self.log.take(), self.level.take(), self.channel.take(), self.sample.take()];
        output.emit(
            TABLE,
            place.into_iter().chain([self.seconds.take(), self.time.take(), self.value.take()]),
        );
    }
}
