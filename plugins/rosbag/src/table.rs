//! The rows of one topic, from message to batch.

use std::mem::take;

use fieldlake_sdk::{Builder, Column, Packed};

use crate::container::{Channel, Message};
use crate::definition::full_name;
use crate::field::instants;
use crate::plan::compile;
use crate::steps::{self, Reader, Step};

/// A batch is emitted once it holds this many bytes, while they are still in the processor's cache.
pub const BATCH_BYTES: usize = 1 << 20;
/// What a row's times weigh, so that even empty messages fill a batch.
const ROW_BYTES: usize = 32;

/// Why a message is kept as raw bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    Short,
    Long,
    Encapsulation,
    Unannounced,
    /// The only flaw with which a message still has its row.
    NotUtf8,
}

impl Flaw {
    pub fn reason(self) -> &'static str {
        match self {
            Self::Short => "shorter than its definition",
            Self::Long => "longer than its definition",
            Self::Encapsulation => "not plain CDR",
            Self::Unannounced => "on a channel that the file does not describe",
            Self::NotUtf8 => "text that is not UTF-8",
        }
    }
}

pub struct Table {
    /// `None` if messages are kept whole, in `raw`.
    steps: Option<Vec<Step>>,
    raw: Packed,
    cdr: bool,
    /// Whether record times count from 1970.
    dated: bool,
    /// Publish times and sequence numbers.
    published: Option<(Vec<i64>, Vec<i64>)>,
    /// For ROS 1 images: the depth unit that the RealSense SDK puts after the declared fields.
    units: Option<Vec<Option<f64>>>,
    pub times: Vec<i64>,
    /// Roughly, of the rows held.
    pub bytes: usize,
}

impl Table {
    /// Also says why, if the messages can only be kept whole.
    pub fn new(channel: &Channel, dated: bool) -> (Self, Option<String>) {
        let Channel { encoding, schema, published, .. } = channel;
        let cdr = encoding == "cdr";
        let image = !cdr && full_name(&schema.name) == "sensor_msgs/Image";
        let mut taken = vec!["time_ns", "time"];
        taken.extend(["publish_time_ns", "sequence"].iter().filter(|_| *published));
        taken.extend(image.then_some("depth_unit"));
        let plan = match (&**encoding, &*schema.language) {
            ("ros1", "ros1msg") | ("cdr", "ros2msg") => compile(schema, cdr, dated, &taken),
            (_, "") => Err(format!("it is encoded as \"{encoding:.40}\" and has no definition")),
            (_, language) => Err(format!(
                "it is encoded as \"{encoding:.40}\" and defined in \"{language:.40}\""
            )),
        };
        let why = plan.as_ref().err().cloned();
        let table = Self {
            units: (image && plan.is_ok()).then(Vec::new),
            steps: plan.ok(),
            raw: Packed::default(),
            cdr,
            dated,
            published: published.then(Default::default),
            times: Vec::new(),
            bytes: 0,
        };
        (table, why)
    }

    pub fn push(&mut self, message: Message) -> Option<Flaw> {
        let flaw = self.decode(message.data).err();
        if flaw.is_some_and(|flaw| flaw != Flaw::NotUtf8) {
            steps::truncate(self.steps.as_deref_mut().unwrap_or_default(), self.times.len());
            return flaw;
        }
        self.times.push(message.time);
        if let Some((times, sequences)) = &mut self.published {
            times.push(message.publish_time);
            sequences.push(message.sequence.into());
        }
        self.bytes += message.data.len() + ROW_BYTES;
        flaw
    }

    fn decode(&mut self, data: &[u8]) -> Result<(), Flaw> {
        let Some(steps) = &mut self.steps else {
            self.raw.push(data);
            return Ok(());
        };
        let (data, big_endian) = match data {
            _ if !self.cdr => (data, false),
            [0, order @ (0 | 1), _, _, data @ ..] => (data, *order == 0),
            _ => return Err(Flaw::Encapsulation),
        };
        let mut reader = Reader { data, at: 0, cdr: self.cdr, big_endian, repaired: false };
        // Some writers leave out the one byte that stands for a message with no fields.
        let blank =
            data.is_empty() && matches!(&steps[..], [Step::Run(run)] if run.fields.is_empty());
        if !blank {
            steps::read(steps, &mut reader).ok_or(Flaw::Short)?;
        }
        match (&data[reader.at..], &mut self.units) {
            ([], Some(units)) => units.push(None),
            (&[a, b, c, d], Some(units)) => units.push(unit(f32::from_le_bytes([a, b, c, d]))),
            (padding, None) if padding.len() <= if self.cdr { 3 } else { 0 } => {}
            _ => return Err(Flaw::Long),
        }
        if reader.repaired { Err(Flaw::NotUtf8) } else { Ok(()) }
    }

    /// Whether the last row is an image that gave its own depth unit.
    pub fn has_unit(&self) -> bool {
        self.units.as_ref().is_some_and(|units| matches!(units.last(), Some(Some(_))))
    }

    /// The rows held. With `again`, room for as many again is set aside.
    pub fn take(&mut self, again: bool) -> Vec<Column> {
        let times = take(&mut self.times);
        let dates = self.dated.then(|| instants("time", &times));
        let mut columns = vec![Column::new("time_ns", times).unit("ns").axis()];
        columns.extend(dates);
        if let Some((times, sequences)) = self.published.as_mut().map(take) {
            columns.push(Column::new("publish_time_ns", times).unit("ns").axis());
            columns.push(Column::new("sequence", sequences).axis());
        }
        match &mut self.steps {
            Some(steps) => steps::drain(steps, again, &mut columns),
            None => {
                columns.push(Column::new("raw", fieldlake_sdk::Values::Binary(take(&mut self.raw))))
            }
        }
        if let Some(units) = self.units.as_mut().map(take)
            && units.iter().any(Option::is_some)
        {
            columns.push(depth_units(units));
        }
        self.bytes = 0;
        columns
    }
}

pub fn depth_units(units: impl IntoIterator<Item = Option<f64>>) -> Column {
    let mut column = Builder::<f64>::new("depth_unit").unit("m");
    units.into_iter().for_each(|unit| column.push_option(unit));
    column.take()
}

/// The number that was meant: 0.001, rather than 0.0010000000474974513.
pub fn decimal(value: f32) -> f64 {
    value.to_string().parse().unwrap_or(value.into())
}

/// 0 stands for no unit.
pub fn unit(value: f32) -> Option<f64> {
    (value > 0.0 && value.is_finite()).then(|| decimal(value))
}
