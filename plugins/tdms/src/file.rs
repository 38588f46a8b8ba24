//! What a scan learns about a file: its objects, and where each channel's values lie.

use crate::clock::Timing;
use crate::extent::Stream;
use crate::property::Properties;

#[derive(Default)]
pub struct File {
    pub properties: Properties,
    pub groups: Vec<Group>,
    pub channels: Vec<Channel>,
}

#[derive(Default)]
pub struct Group {
    pub name: String,
    pub properties: Properties,
    /// Indexes into the file's channels.
    pub channels: Vec<usize>,
}

#[derive(Default)]
pub struct Channel {
    pub name: String,
    pub properties: Properties,
    /// One for plain data, one for each DAQmx scaler, none for a channel that never had a type.
    pub streams: Vec<Stream>,
    /// Each different timing that the file stated, with how many values the channel had by then.
    pub timings: Vec<(u64, Timing)>,
}

impl Channel {
    /// How many whole values it has.
    pub fn length(&self) -> u64 {
        self.streams.iter().map(|stream| stream.length).min().unwrap_or(0)
    }

    /// To be called whenever the channel's properties have been written.
    pub fn note_timing(&mut self) {
        let (length, timing) = (self.length(), Timing::of(&self.properties));
        match self.timings.last_mut() {
            Some((at, last)) if *at == length || timing.completes(last) => *last = timing,
            _ => self.timings.push((length, timing)),
        }
    }
}
