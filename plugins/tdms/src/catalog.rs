//! The side tables that list a file's channels and every property.

use std::fmt::Write;

use fieldlake_sdk::{Builder, Heading, Instant, Output, Role};

use crate::clock::Timing;
use crate::file::File;
use crate::property::{Properties, Property};
use crate::signal::Set;

pub const CHANNELS: &str = "channels";
pub const PROPERTIES: &str = "properties";

/// A batch of properties ends with the object that brings it to this many.
const BATCH_ROWS: usize = 1 << 15;

pub fn emit(file: &File, sets: &[Set], output: &mut Output) {
    output.declare(Heading::new(CHANNELS, Role::Side));
    channels(sets, output);
    output.declare(Heading::new(PROPERTIES, Role::Side));
    let mut list = PropertyList::new();
    list.add(None, None, &file.properties, output);
    for Set { group, signals, .. } in sets {
        list.add(Some(&group.name), None, &group.properties, output);
        for channel in signals.iter().map(|signal| signal.channel) {
            list.add(Some(&group.name), Some(&channel.name), &channel.properties, output);
        }
    }
    list.flush(output);
}

fn channels(sets: &[Set], output: &mut Output) {
    let [mut group, mut name, mut kind, mut unit] =
        ["group_name", "channel", "type", "unit"].map(Builder::<str>::new);
    let [mut length, mut start_nanos, mut skew] =
        ["length", "start_time_ns", "skew_ns"].map(Builder::<i64>::new);
    let [mut offset, mut increment] = ["start_offset", "increment"].map(Builder::<f64>::new);
    let mut start = Builder::<Instant>::new("start_time");
    let mut level = Builder::<i32>::new("preview_level");
    for set in sets {
        let shared_start = set.timeline.as_ref().and_then(|timeline| timeline.clock.start);
        for signal in &set.signals {
            let channel = signal.channel;
            let timing = Timing::of(&channel.properties);
            let own_start = signal.clock.as_ref().and_then(|clock| clock.start);
            let first_start = own_start.or_else(|| timing.start?.nanos());
            group.push(&set.group.name);
            name.push(&channel.name);
            kind.push(channel.streams.first().map_or("void", |stream| stream.kind.name()));
            unit.push_option(signal.stated_unit());
            length.push(channel.length() as i64);
            start.push_option(first_start.map(|nanos| Instant(nanos.div_euclid(1000))));
            start_nanos.push_option(first_start);
            offset.push_option(timing.offset);
            increment.push_option(timing.increment);
            skew.push_option(
                own_start.zip(shared_start).and_then(|(own, shared)| own.checked_sub(shared)),
            );
            level.push_option(set.preview);
        }
    }
    let what = [group.take(), name.take(), kind.take(), unit.take(), length.take()];
    let when = [start.take(), start_nanos.take(), offset.take(), increment.take(), skew.take()];
    output.emit(CHANNELS, what.into_iter().chain(when).chain([level.take()]));
}

struct PropertyList {
    columns: [Builder<str>; 5],
    /// The values that were spelled last. A file's channels repeat the same few times and numbers.
    spelled: [(Property, String); 8],
    next: usize,
}

impl PropertyList {
    fn new() -> Self {
        let columns = ["group_name", "channel", "name", "type", "value"].map(Builder::new);
        Self { columns, spelled: std::array::from_fn(|_| (Property::Void, String::new())), next: 0 }
    }

    fn add(
        &mut self,
        group: Option<&str>,
        channel: Option<&str>,
        all: &Properties,
        output: &mut Output,
    ) {
        let [groups, channels, names, types, values] = &mut self.columns;
        for (name, property) in all.iter() {
            let value = match property {
                Property::Void => None,
                Property::Text(text) => Some(text.as_str()),
                other => {
                    let known =
                        self.spelled.iter().position(|(value, _)| value.is_spelled_like(other));
                    let slot = known.unwrap_or_else(|| {
                        self.next = (self.next + 1) % self.spelled.len();
                        let (value, text) = &mut self.spelled[self.next];
                        value.clone_from(other);
                        text.clear();
                        write!(text, "{other}").expect("a string takes any text");
                        self.next
                    });
                    Some(self.spelled[slot].1.as_str())
                }
            };
            names.push(name);
            types.push(property.type_name());
            values.push_option(value);
        }
        groups.repeat(group, names.len() - groups.len());
        channels.repeat(channel, names.len() - channels.len());
        if names.len() >= BATCH_ROWS {
            self.flush(output);
        }
    }

    fn flush(&mut self, output: &mut Output) {
        output.emit(PROPERTIES, self.columns.each_mut().map(Builder::take));
    }
}
