//! RealSense recordings: what each topic means, and the few tables that they are folded into.

use std::collections::BTreeMap;

use fieldlake_sdk::{Builder, Column};

use crate::container::{Channel, Message};
use crate::cursor::{Cursor, text};
use crate::definition::full_name;
use crate::frames::{STRAY_METADATA, Stream, Units};
use crate::names::{Names, snake};
use crate::table::{Flaw, Table, decimal, unit};
use crate::topics::Tables;

const DEVICE_INFO: &str = "device_info";
const SETTINGS: &str = "settings";
const STREAMS: &str = "streams";
const INTRINSICS: &str = "intrinsics";
const IMU_INTRINSICS: &str = "imu_intrinsics";
const EXTRINSICS: &str = "extrinsics";
pub const SIDE_TABLES: [&str; 7] =
    [DEVICE_INFO, SETTINGS, STREAMS, INTRINSICS, IMU_INTRINSICS, EXTRINSICS, STRAY_METADATA];

#[derive(Clone, PartialEq)]
pub enum Meaning {
    FileVersion,
    Info,
    PostProcessing,
    OptionValue(String),
    OptionDescription(String),
    /// Each message is a row of this side table; extrinsics also have a reference.
    Fact(&'static str, Option<i64>),
    Frames {
        images: bool,
    },
    Metadata,
}

/// A topic that the RealSense SDK writes.
#[derive(Clone)]
pub struct Topic {
    pub meaning: Meaning,
    device: Option<i64>,
    sensor: Option<i64>,
    /// Such as `Depth_0`, or empty.
    stream: String,
}

impl Topic {
    pub fn of(channel: &Channel) -> Option<Self> {
        let number = |part: &str, prefix: &str| part.strip_prefix(prefix)?.parse::<i64>().ok();
        let parts: Vec<&str> = channel.topic.strip_prefix('/')?.split('/').collect();
        let device = number(parts[0], "device_");
        let sensor = parts.get(1).and_then(|part| number(part, "sensor_"));
        let (mut stream, key_value) = ("", "diagnostic_msgs/KeyValue");
        let (meaning, kind) = match parts[..] {
            ["file_version"] => (Meaning::FileVersion, "std_msgs/UInt32"),
            _ if device.is_none() => return None,
            [_, "info"] => (Meaning::Info, key_value),
            _ if sensor.is_none() => return None,
            [_, _, "info"] => (Meaning::Info, key_value),
            [_, _, "post_processing"] => (Meaning::PostProcessing, "std_msgs/String"),
            [_, _, "option", ref name @ .., "value"] => {
                (Meaning::OptionValue(name.join("/").replace('_', " ")), "std_msgs/Float32")
            }
            [_, _, "option", ref name @ .., "description"] => {
                (Meaning::OptionDescription(name.join("/").replace('_', " ")), "std_msgs/String")
            }
            [_, _, name, ref rest @ ..] => {
                stream = name;
                match rest {
                    ["info"] => (Meaning::Fact(STREAMS, None), "realsense_msgs/StreamInfo"),
                    ["info", "camera_info"] => {
                        (Meaning::Fact(INTRINSICS, None), "sensor_msgs/CameraInfo")
                    }
                    ["imu_intrinsic"] => {
                        (Meaning::Fact(IMU_INTRINSICS, None), "realsense_msgs/ImuIntrinsic")
                    }
                    ["tf", n] => (
                        Meaning::Fact(EXTRINSICS, Some(n.parse().ok()?)),
                        "geometry_msgs/Transform",
                    ),
                    ["image", "data"] => (Meaning::Frames { images: true }, "sensor_msgs/Image"),
                    ["imu", "data"] => (Meaning::Frames { images: false }, "sensor_msgs/Imu"),
                    ["image" | "imu", "metadata"] => (Meaning::Metadata, key_value),
                    _ => return None,
                }
            }
            _ => return None,
        };
        (channel.encoding == "ros1" && full_name(&channel.schema.name) == kind).then(|| Self {
            meaning,
            device,
            sensor,
            stream: stream.into(),
        })
    }

    /// Whether it describes the camera, and so is read whatever the settings choose.
    pub fn is_descriptive(&self) -> bool {
        !matches!(self.meaning, Meaning::Frames { .. } | Meaning::Metadata)
    }

    /// Such as `depth`, `infrared_1` or `device_1_color`.
    pub fn stream_name(&self) -> String {
        let name = snake(self.stream.strip_suffix("_0").unwrap_or(&self.stream));
        match self.device {
            Some(device @ 1..) => format!("device_{device}_{name}"),
            _ => name,
        }
    }

    fn place(&self) -> Place {
        (self.device, self.sensor)
    }
}

/// A device and one of its sensors.
type Place = (Option<i64>, Option<i64>);

/// Where the messages of one topic go.
pub struct Route {
    topic: Topic,
    /// Among the streams; 0 if the topic belongs to none.
    stream: usize,
    /// Decodes the messages of a [`Meaning::Fact`].
    facts: Option<Table>,
}

#[derive(Default)]
struct Setting {
    /// With their record times.
    values: Vec<(i64, f32)>,
    description: Option<String>,
}

#[derive(Default)]
pub struct Camera {
    streams: Vec<(Place, Stream)>,
    by_topic: BTreeMap<(Place, String), usize>,
    units: BTreeMap<Place, Units>,
    settings: BTreeMap<(Place, String), Setting>,
}

impl Camera {
    /// The route and its table's name, or `None` if the topic must go the generic way after all.
    pub fn route(
        &mut self,
        topic: Topic,
        channel: &Channel,
        names: &mut Names,
    ) -> Option<(Route, String)> {
        let table = match Table::new(channel, false) {
            (table, None) => table,
            _ => return None,
        };
        let mut route = Route { topic, stream: 0, facts: None };
        let topic = &route.topic;
        if !topic.stream.is_empty() {
            let key = (topic.place(), topic.stream.clone());
            route.stream = *self.by_topic.entry(key).or_insert_with(|| {
                let stream = Stream::new(
                    names.claim(&topic.stream_name()),
                    topic.stream.starts_with("Depth"),
                );
                self.streams.push((topic.place(), stream));
                self.streams.len() - 1
            });
        }
        let name = match topic.meaning {
            Meaning::FileVersion | Meaning::Info | Meaning::PostProcessing => DEVICE_INFO,
            Meaning::OptionValue(_) | Meaning::OptionDescription(_) => SETTINGS,
            Meaning::Fact(name, _) => {
                route.facts = Some(table);
                name
            }
            Meaning::Frames { images } => self.streams[route.stream].1.open(table, images)?,
            Meaning::Metadata => &self.streams[route.stream].1.name,
        };
        Some((route, name.into()))
    }

    pub fn push(
        &mut self,
        route: &mut Route,
        message: Message,
        tables: &mut Tables,
    ) -> Option<Flaw> {
        let place = route.topic.place();
        let info = |key: &str, value: &str, tables: &mut Tables| {
            let pair = [("key", key), ("value", value)]
                .map(|(name, text)| Column::constant::<str>(name, text));
            tables.aside(DEVICE_INFO, place_columns(place, 1).into_iter().chain(pair).collect());
        };
        match &route.topic.meaning {
            Meaning::Frames { .. } => {
                self.streams[route.stream].1.frame(message, self.units.get(&place), tables.output)
            }
            Meaning::Metadata => strings(message.data, |[key, value]| {
                let stream = &mut self.streams[route.stream].1;
                stream.describe(message.time, key, value);
                if stream.is_overdue() {
                    settle(stream, self.units.get(&place), tables);
                }
            }),
            Meaning::Info => strings(message.data, |[key, value]| info(&key, &value, tables)),
            Meaning::PostProcessing => {
                strings(message.data, |[name]| info("Post Processing", &name, tables))
            }
            Meaning::FileVersion => {
                word(message.data, |version| info("File Version", &version.to_string(), tables))
            }
            Meaning::OptionDescription(name) => strings(message.data, |[description]| {
                self.settings.entry((place, name.clone())).or_default().description =
                    Some(description);
            }),
            Meaning::OptionValue(name) => word(message.data, |bits| {
                let value = f32::from_bits(bits);
                self.settings
                    .entry((place, name.clone()))
                    .or_default()
                    .values
                    .push((message.time, value));
                if name.eq_ignore_ascii_case("Depth Units") {
                    self.units.entry(place).or_default().insert(message.time, unit(value));
                }
            }),
            &Meaning::Fact(name, reference) => {
                let table = route.facts.as_mut()?;
                let flaw = table.push(message);
                if !table.times.is_empty() {
                    let fields = table.take(false);
                    let mut columns =
                        vec![Column::constant::<str>("stream", &self.streams[route.stream].1.name)];
                    columns.extend(place_columns(place, 1));
                    columns.extend(reference.map(|number| Column::new("reference", vec![number])));
                    columns.extend(pinhole(&fields).into_iter().flatten());
                    tables.aside(name, columns.into_iter().chain(fields).collect());
                }
                flaw
            }
        }
    }

    pub fn finish(mut self, tables: &mut Tables) {
        for (place, stream) in &mut self.streams {
            settle(stream, self.units.get(place), tables);
        }
        for ((place, name), Setting { values, description }) in self.settings {
            let rows = values.len().max(1);
            let (times, values): (Vec<i64>, Vec<f64>) =
                values.into_iter().map(|(time, value)| (time, decimal(value))).unzip();
            let mut descriptions = Builder::<str>::new("description");
            descriptions.repeat(description.as_deref(), rows);
            let mut columns = Vec::from(place_columns(place, rows));
            columns.extend([
                Column::constant::<str>("name", &name),
                Column::new("value", values).padded(rows),
                Column::new("time_ns", times).unit("ns").axis().padded(rows),
                descriptions.take(),
            ]);
            tables.aside(SETTINGS, columns);
        }
    }
}

/// Emits all that a stream holds.
fn settle(stream: &mut Stream, units: Option<&Units>, tables: &mut Tables) {
    stream.emit(false, units, tables.output);
    if let Some(columns) = stream.strays() {
        tables.aside(STRAY_METADATA, columns);
    }
}

fn place_columns((device, sensor): Place, rows: usize) -> [Column; 2] {
    [("device", device), ("sensor", sensor)].map(|(name, number)| {
        let mut column = Builder::<i64>::new(name);
        column.repeat(number, rows);
        column.take()
    })
}

/// The focal lengths and principal point, from a camera matrix.
fn pinhole(fields: &[Column]) -> Option<[Column; 4]> {
    let fieldlake_sdk::Values::Float64(k) = &fields.iter().find(|field| field.name == "k")?.values
    else {
        return None;
    };
    let k: &[f64; 9] = k.first_chunk()?;
    let entries = [("fx", 0), ("fy", 4), ("ppx", 2), ("ppy", 5)];
    Some(entries.map(|(name, index)| Column::new(name, vec![k[index]]).unit("px")))
}

/// Uses a message that is `N` strings.
fn strings<const N: usize>(data: &[u8], then: impl FnOnce([String; N])) -> Option<Flaw> {
    let (mut rest, mut parts) = (Cursor(data), [&[][..]; N]);
    for part in &mut parts {
        let Some(bytes) = rest.sized() else { return Some(Flaw::Short) };
        *part = bytes;
    }
    if !rest.0.is_empty() {
        return Some(Flaw::Long);
    }
    then(parts.map(text));
    parts.iter().any(|part| str::from_utf8(part).is_err()).then_some(Flaw::NotUtf8)
}

/// Uses a message that is one 32-bit number.
fn word(data: &[u8], then: impl FnOnce(u32)) -> Option<Flaw> {
    let Ok(bytes) = data.try_into() else {
        return Some(if data.len() < 4 { Flaw::Short } else { Flaw::Long });
    };
    then(u32::from_le_bytes(bytes));
    None
}
