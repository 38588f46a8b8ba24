//! A channel's scale: a graph of entries that leads from its stored values to its units.

use crate::file::Channel;
use crate::property::Properties;
use crate::sensor::{Conversion, Entry};

/// The `Input_Source` that means the stored values.
const RAW_DATA: u32 = u32::MAX;
/// The most entries that one value passes through; real scales have up to 13. A cycle has more.
const MAX_ENTRIES: u32 = 256;

pub enum Scale {
    /// The values of one of the channel's streams.
    Stream(usize),
    Convert(Conversion, Box<Scale>),
    Add(Box<Scale>, Box<Scale>),
    /// The right minus the left, as NI's own tools have it.
    Subtract(Box<Scale>, Box<Scale>),
}

impl Scale {
    /// `owners` has the properties of the channel, its group and the file. The error says why
    /// the stored values cannot be brought to the channel's unit.
    pub fn of(channel: &Channel, owners: [&Properties; 3]) -> Result<Self, String> {
        let scaled =
            |properties: &Properties| properties.text("NI_Scaling_Status") == Some("scaled");
        let stated = owners.into_iter().find(|owner| scaled(owner) || last_entry(owner).is_some());
        let real = channel.streams.iter().all(|stream| stream.kind.is_real());
        let mut graph = Graph { channel, properties: stated.unwrap_or(owners[0]), entries: 0 };
        match stated.filter(|owner| real && !scaled(owner)).and_then(last_entry) {
            Some(last) => graph.entry(last, false),
            None if stated.is_none() && real && graph.has_counts() => {
                Err("its DAQmx counts have no scale".into())
            }
            None => graph.entry(RAW_DATA, false),
        }
    }

    /// Scales the same stretch of each of the channel's streams.
    pub fn apply(&self, streams: &[Vec<f64>]) -> Vec<f64> {
        let combine = |left: &Self, right: &Self, sign: f64| {
            let pairs = left.apply(streams).into_iter().zip(right.apply(streams));
            pairs.map(|(left, right)| right + sign * left).collect()
        };
        match self {
            Self::Stream(stream) => streams[*stream].clone(),
            Self::Convert(conversion, source) => {
                let mut values = source.apply(streams);
                conversion(&mut values);
                values
            }
            Self::Add(left, right) => combine(left, right, 1.0),
            Self::Subtract(left, right) => combine(left, right, -1.0),
        }
    }
}

fn last_entry(properties: &Properties) -> Option<u32> {
    if !properties.mention_scales {
        return None;
    }
    if let Some(count) = properties.number("NI_Number_Of_Scales") {
        return (count as u32).checked_sub(1);
    }
    let index =
        |name: &str| name.strip_prefix("NI_Scale[")?.strip_suffix("]_Scale_Type")?.parse().ok();
    properties.iter().filter_map(|(name, _)| index(name)).max()
}

struct Graph<'a> {
    channel: &'a Channel,
    properties: &'a Properties,
    entries: u32,
}

impl Graph<'_> {
    /// Whether the stored values are a converter's counts, which a unit would misdescribe.
    fn has_counts(&self) -> bool {
        let daqmx = self.channel.streams.iter().any(|stream| stream.scaler.is_some());
        daqmx && self.properties.text("unit_string").is_some_and(|unit| !unit.is_empty())
    }

    fn entry(&mut self, index: u32, cold_junction: bool) -> Result<Scale, String> {
        self.entries += 1;
        if self.entries > MAX_ENTRIES {
            return Err("the entries of its scale refer to each other without end".into());
        }
        let streams = &self.channel.streams;
        if index == RAW_DATA {
            let only = (streams.len() == 1).then_some(Scale::Stream(0));
            return only.ok_or_else(|| "no scale says how its DAQmx scalers combine".into());
        }
        let Some(kind) = self.properties.text(&format!("NI_Scale[{index}]_Scale_Type")) else {
            let stream = streams.iter().position(|stream| stream.scaler == Some(index));
            return stream.map(Scale::Stream).ok_or_else(|| format!("scale {index} has no type"));
        };
        let entry = Entry { properties: self.properties, index, kind };
        let feeds_couple = cold_junction || kind == "Thermocouple";
        let mut source = |setting: &str| {
            // Signed, the marker for raw data is -1.
            let index = entry.optional(setting).map_or(RAW_DATA, |index| index as i64 as u32);
            self.entry(index, feeds_couple).map(Box::new)
        };
        let (left, right) = ("Left_Operand_Input_Source", "Right_Operand_Input_Source");
        Ok(match kind {
            "AdvancedAPI" => *source("Input_Source")?,
            "Add" => Scale::Add(source(left)?, source(right)?),
            "Subtract" => Scale::Subtract(source(left)?, source(right)?),
            _ => Scale::Convert(entry.conversion(cold_junction)?, source("Input_Source")?),
        })
    }
}
