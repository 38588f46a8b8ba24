//! A bag laid out as the RealSense SDK lays out a recording.

use std::collections::BTreeMap;

use crate::{Bag, Compression, Payload, definition};

const HEADER: (&str, &str) = ("std_msgs/Header", "uint32 seq\ntime stamp\nstring frame_id");
const VECTOR: (&str, &str) = ("geometry_msgs/Vector3", "float64 x\nfloat64 y\nfloat64 z");
const QUATERNION: (&str, &str) =
    ("geometry_msgs/Quaternion", "float64 x\nfloat64 y\nfloat64 z\nfloat64 w");
const REGION: (&str, &str) = (
    "sensor_msgs/RegionOfInterest",
    "uint32 x_offset\nuint32 y_offset\nuint32 height\nuint32 width\nbool do_rectify",
);
const IMAGE: &str = "Header header\nuint32 height\nuint32 width\nstring encoding
uint8 is_bigendian\nuint32 step\nuint8[] data";
const CAMERA_INFO: &str = "Header header\nuint32 height\nuint32 width\nstring distortion_model
float64[] D\nfloat64[9] K\nfloat64[9] R\nfloat64[12] P\nuint32 binning_x\nuint32 binning_y
RegionOfInterest roi";
const IMU: &str = "Header header
geometry_msgs/Quaternion orientation\nfloat64[9] orientation_covariance
geometry_msgs/Vector3 angular_velocity\nfloat64[9] angular_velocity_covariance
geometry_msgs/Vector3 linear_acceleration\nfloat64[9] linear_acceleration_covariance";
/// The record time of all that describes the camera.
const STATIC: u64 = 1;

#[derive(Clone, Copy)]
pub struct Stream<'a> {
    pub sensor: u32,
    /// Such as `Depth_0` or `Color_0`.
    pub name: &'a str,
    /// Such as `mono16` or `rgb8`.
    pub encoding: &'a str,
    pub width: u32,
    pub height: u32,
    pub fps: u32,
}

impl Stream<'_> {
    fn topic(&self, end: &str) -> String {
        format!("/device_0/sensor_{}/{}/{end}", self.sensor, self.name)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Frame<'a> {
    /// From the start of the recording.
    pub time: u64,
    pub number: u32,
    pub stamp: u64,
    pub pixels: &'a [u8],
    /// The undeclared depth unit of SDK 2.49 and later, which is 0 for colour.
    pub unit: Option<f32>,
}

pub struct RealSense {
    pub bag: Bag,
    connections: BTreeMap<String, u32>,
}

impl RealSense {
    pub fn new(compression: Compression) -> Self {
        let mut this = Self { bag: Bag::new(compression), connections: BTreeMap::new() };
        this.write(
            "/file_version",
            "std_msgs/UInt32",
            "uint32 data",
            STATIC,
            Payload::ros1().u32(4),
        );
        this
    }

    fn write(&mut self, topic: &str, kind: &str, definition: &str, time: u64, message: &Payload) {
        let entry = self.connections.entry(topic.into());
        let connection = *entry.or_insert_with(|| self.bag.topic(topic, kind, definition));
        self.bag.message(connection, time, message);
    }

    fn pair(&mut self, topic: &str, time: u64, key: &str, value: &str) {
        let (kind, definition) = ("diagnostic_msgs/KeyValue", "string key\nstring value");
        self.write(topic, kind, definition, time, Payload::ros1().string(key).string(value));
    }

    /// Such as the device's `Name` or `Serial Number`.
    pub fn info(&mut self, key: &str, value: &str) {
        self.pair("/device_0/info", STATIC, key, value);
    }

    pub fn option(&mut self, sensor: u32, name: &str, value: f32, description: &str) {
        let topic = |end| format!("/device_0/sensor_{sensor}/option/{name}/{end}");
        let (mut number, mut text) = (Payload::ros1(), Payload::ros1());
        self.write(
            &topic("value"),
            "std_msgs/Float32",
            "float32 data",
            STATIC,
            number.u32(value.to_bits()),
        );
        self.write(
            &topic("description"),
            "std_msgs/String",
            "string data",
            STATIC,
            text.string(description),
        );
    }

    /// A stream's rate, its intrinsics (fx, fy, ppx and ppy), and its offset in metres.
    pub fn describe(&mut self, stream: Stream, [fx, fy, ppx, ppy]: [f64; 4], offset: [f64; 3]) {
        let mut info = Payload::ros1();
        info.u32(stream.fps).string(stream.encoding).number(&[1]);
        let fields = "uint32 fps\nstring encoding\nbool is_recommended";
        self.write(&stream.topic("info"), "realsense_msgs/StreamInfo", fields, STATIC, &info);

        let mut camera = Payload::ros1();
        camera
            .u32(0)
            .time(0)
            .string("")
            .u32(stream.height)
            .u32(stream.width)
            .string("Brown Conrady");
        camera.u32(5).f64s(&[0.0; 5]).f64s(&[fx, 0.0, ppx, 0.0, fy, ppy, 0.0, 0.0, 1.0]);
        camera.f64s(&[0.0; 9 + 12]).number(&[0; 6 * 4 + 1]);
        let fields = definition(CAMERA_INFO, &[HEADER, REGION]);
        self.write(
            &stream.topic("info/camera_info"),
            "sensor_msgs/CameraInfo",
            &fields,
            STATIC,
            &camera,
        );

        let mut pose = Payload::ros1();
        pose.f64s(&offset).f64s(&[0.0, 0.0, 0.0, 1.0]);
        let fields = definition("Vector3 translation\nQuaternion rotation", &[VECTOR, QUATERNION]);
        self.write(&stream.topic("tf/0"), "geometry_msgs/Transform", &fields, STATIC, &pose);
    }

    pub fn frame(&mut self, stream: Stream, frame: Frame) {
        let mut image = Payload::ros1();
        image.u32(frame.number).time(frame.stamp).string(if frame.unit.is_some() {
            "1"
        } else {
            "0"
        });
        image.u32(stream.height).u32(stream.width).string(stream.encoding).number(&[0]);
        image.u32(frame.pixels.len() as u32 / stream.height).bytes(frame.pixels);
        if let Some(unit) = frame.unit {
            image.u32(unit.to_bits());
        }
        let fields = definition(IMAGE, &[HEADER]);
        self.write(&stream.topic("image/data"), "sensor_msgs/Image", &fields, frame.time, &image);
    }

    /// For the frame with this record time. The SDK starts with `system_time`, in milliseconds
    /// since 1970, and `timestamp_domain`.
    pub fn metadata(&mut self, stream: Stream, time: u64, pairs: &[(&str, &str)]) {
        for (key, value) in pairs {
            self.pair(&stream.topic("image/metadata"), time, key, value);
        }
    }

    /// A sample of the stream `Gyro_0` or `Accel_0`, on sensor 2.
    pub fn motion(&mut self, stream: &str, time: u64, number: u32, vector: [f64; 3]) {
        let [turn, push] = if stream == "Gyro_0" { [vector, [0.0; 3]] } else { [[0.0; 3], vector] };
        let mut imu = Payload::ros1();
        imu.u32(number).time(time).string("0").f64s(&[0.0; 4 + 9]);
        imu.f64s(&turn).f64s(&[0.0; 9]).f64s(&push).f64s(&[0.0; 9]);
        let fields = definition(IMU, &[HEADER, QUATERNION, VECTOR]);
        self.write(
            &format!("/device_0/sensor_2/{stream}/imu/data"),
            "sensor_msgs/Imu",
            &fields,
            time,
            &imu,
        );
    }
}
