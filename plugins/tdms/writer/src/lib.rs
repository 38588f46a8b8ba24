//! Writes synthetic TDMS segments, for tests and examples. A file is segments laid end to end.

/// Seconds from 1904, where TDMS counts from, to 1970.
const EPOCH: i64 = 2_082_844_800;

/// A value of a channel or a property.
pub trait Sample {
    const CODE: u32;

    /// The value's fields, each little-endian. Text is its bare bytes, as fields of one byte.
    fn fields(&self) -> Vec<Vec<u8>>;
}

macro_rules! numbers {
    ($($type:ty = $code:literal),*) => {$(
        impl Sample for $type {
            const CODE: u32 = $code;

            fn fields(&self) -> Vec<Vec<u8>> {
                vec![self.to_le_bytes().to_vec()]
            }
        }
    )*};
}

numbers!(i8 = 1, i16 = 2, i32 = 3, i64 = 4, u8 = 5, u16 = 6, u32 = 7, u64 = 8, f32 = 9, f64 = 10);

impl Sample for bool {
    const CODE: u32 = 0x21;

    fn fields(&self) -> Vec<Vec<u8>> {
        vec![vec![u8::from(*self)]]
    }
}

const TEXT: u32 = 0x20;

impl Sample for &str {
    const CODE: u32 = TEXT;

    fn fields(&self) -> Vec<Vec<u8>> {
        self.bytes().map(|byte| vec![byte]).collect()
    }
}

/// A value of any type code, field by field.
pub struct Coded<const CODE: u32>(pub Vec<Vec<u8>>);

impl<const C: u32> Sample for Coded<C> {
    const CODE: u32 = C;

    fn fields(&self) -> Vec<Vec<u8>> {
        self.0.clone()
    }
}

/// Nanoseconds since 1970.
#[derive(Clone, Copy)]
pub struct Stamp(pub i64);

impl Sample for Stamp {
    const CODE: u32 = 0x44;

    fn fields(&self) -> Vec<Vec<u8>> {
        let since_1904 = i128::from(self.0) + i128::from(EPOCH) * 1_000_000_000;
        let (seconds, nanos) = (since_1904 / 1_000_000_000, since_1904 % 1_000_000_000);
        vec![((seconds << 64) + (nanos << 64) / 1_000_000_000).to_le_bytes().to_vec()]
    }
}

/// Where a DAQmx channel finds one of its values in a buffer's rows.
pub struct Scaler {
    pub code: u32,
    pub buffer: u32,
    /// In bytes or, for a digital line, in bits.
    pub offset: u32,
    pub id: u32,
}

struct Object {
    path: String,
    index: Vec<u8>,
    properties: Vec<Vec<u8>>,
}

/// One segment. Choose its byte order and number of chunks before adding channels.
pub struct Segment {
    flags: u32,
    chunks: usize,
    objects: Vec<Object>,
    /// For each channel: whether it is text, and its encoded values.
    data: Vec<(bool, Vec<Vec<u8>>)>,
    raw: Vec<u8>,
}

impl Default for Segment {
    fn default() -> Self {
        Self { flags: 0x0E, chunks: 1, objects: Vec::new(), data: Vec::new(), raw: Vec::new() }
    }
}

fn path(names: &[&str]) -> String {
    let path: String =
        names.iter().map(|name| format!("/'{}'", name.replace('\'', "''"))).collect();
    if path.is_empty() { "/".into() } else { path }
}

impl Segment {
    pub fn new() -> Self {
        Self::default()
    }

    fn flag(mut self, flag: u32, on: bool) -> Self {
        self.flags = if on { self.flags | flag } else { self.flags & !flag };
        self
    }

    pub fn big_endian(self, on: bool) -> Self {
        self.flag(0x40, on)
    }

    pub fn interleaved(self, on: bool) -> Self {
        self.flag(0x20, on)
    }

    /// Carries the object list over from the segment before.
    pub fn continued(self) -> Self {
        self.flag(0x04, false)
    }

    /// Leaves out the metadata: the channels must be those of the segment before.
    pub fn without_metadata(self) -> Self {
        self.flag(0x06, false)
    }

    /// Divides each channel's values evenly among so many chunks.
    pub fn chunks(self, chunks: usize) -> Self {
        Self { chunks, ..self }
    }

    fn encode<T: Sample>(&self, value: &T) -> Vec<u8> {
        let mut fields = value.fields();
        if self.flags & 0x40 != 0 {
            fields.iter_mut().for_each(|field| field.reverse());
        }
        fields.concat()
    }

    fn words(&self, words: &[u32]) -> Vec<u8> {
        words.iter().flat_map(|word| self.encode(word)).collect()
    }

    fn counted(&self, bytes: &[u8]) -> Vec<u8> {
        [&self.words(&[bytes.len() as u32]), bytes].concat()
    }

    fn list(mut self, names: &[&str], index: Vec<u8>) -> Self {
        self.objects.push(Object { path: path(names), index, properties: Vec::new() });
        self
    }

    /// The file (no names), a group, or a channel with no data in this segment.
    pub fn object(self, names: &[&str]) -> Self {
        self.list(names, vec![0xFF; 4])
    }

    pub fn channel<T: Sample>(self, group: &str, name: &str, values: &[T]) -> Self {
        let count = values.len() / self.chunks;
        let length = if T::CODE == TEXT { 28 } else { 20 };
        let mut index = [self.words(&[length, T::CODE, 1]), self.encode(&(count as u64))].concat();
        if T::CODE == TEXT {
            let text: usize = values[..count].iter().map(|value| 4 + value.fields().len()).sum();
            index.extend(self.encode(&(text as u64)));
        }
        self.list(&[group, name], index).unlisted(values)
    }

    /// A channel whose index is the one that it last had.
    pub fn same<T: Sample>(self, group: &str, name: &str, values: &[T]) -> Self {
        self.list(&[group, name], vec![0; 4]).unlisted(values)
    }

    /// The values of a channel that is carried over and not mentioned.
    pub fn unlisted<T: Sample>(mut self, values: &[T]) -> Self {
        let values = values.iter().map(|value| self.encode(value)).collect();
        self.data.push((T::CODE == TEXT, values));
        self
    }

    /// A DAQmx channel, whose buffers follow with [`Segment::raw`].
    pub fn daqmx(
        self,
        names: [&str; 2],
        digital: bool,
        count: u64,
        scalers: &[Scaler],
        widths: &[u32],
    ) -> Self {
        let mut index = self.words(&[0x1269 + u32::from(digital), u32::MAX, 1]);
        index.extend(self.encode(&count));
        index.extend(self.words(&[scalers.len() as u32]));
        for scaler in scalers {
            index.extend(self.words(&[scaler.code, scaler.buffer, scaler.offset]));
            index.extend(vec![0; if digital { 1 } else { 4 }]);
            index.extend(self.words(&[scaler.id]));
        }
        index.extend([self.words(&[widths.len() as u32]), self.words(widths)].concat());
        self.list(&names, index)
    }

    pub fn raw(mut self, bytes: &[u8]) -> Self {
        self.raw.extend(bytes);
        self
    }

    /// Sets a property of the object added last.
    pub fn with<T: Sample>(mut self, name: &str, value: T) -> Self {
        let bytes = self.encode(&value);
        let bytes = if T::CODE == TEXT { self.counted(&bytes) } else { bytes };
        let property = [self.counted(name.as_bytes()), self.words(&[T::CODE]), bytes].concat();
        self.objects.last_mut().expect("an object comes first").properties.push(property);
        self
    }

    /// Makes the channel added last a waveform.
    pub fn waveform(self, start: Stamp, increment: f64) -> Self {
        self.with("wf_start_time", start)
            .with("wf_start_offset", 0.0)
            .with("wf_increment", increment)
    }

    fn metadata(&self) -> Vec<u8> {
        let mut bytes = self.words(&[self.objects.len() as u32]);
        for object in &self.objects {
            bytes.extend(self.counted(object.path.as_bytes()));
            bytes.extend(&object.index);
            bytes.extend(self.words(&[object.properties.len() as u32]));
            bytes.extend(object.properties.concat());
        }
        bytes
    }

    fn values(&self) -> Vec<u8> {
        let mut bytes = self.raw.clone();
        if self.flags & 0x20 != 0 && self.data.len() > 1 {
            for row in 0..self.data[0].1.len() {
                self.data.iter().for_each(|(_, values)| bytes.extend(&values[row]));
            }
            return bytes;
        }
        for chunk in 0..self.chunks {
            for (text, values) in &self.data {
                let count = values.len() / self.chunks;
                let values = &values[chunk * count..][..count];
                let mut end = 0;
                for value in values.iter().filter(|_| *text) {
                    end += value.len() as u32;
                    bytes.extend(self.words(&[end]));
                }
                bytes.extend(values.concat());
            }
        }
        bytes
    }

    pub fn bytes(&self) -> Vec<u8> {
        let metadata = if self.flags & 0x02 == 0 { Vec::new() } else { self.metadata() };
        let values = self.values();
        let distances = [metadata.len() + values.len(), metadata.len()];
        let [next, raw] = distances.map(|distance| self.encode(&(distance as u64)));
        let flags = self.flags.to_le_bytes().to_vec();
        [b"TDSm".to_vec(), flags, self.words(&[4713]), next, raw, metadata, values].concat()
    }
}

/// The bytes of a file of these segments.
pub fn file(segments: impl IntoIterator<Item = Segment>) -> Vec<u8> {
    segments.into_iter().flat_map(|segment| segment.bytes()).collect()
}
