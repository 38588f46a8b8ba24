//! The fields of one segment's metadata: paths, raw data indexes and properties.

use std::borrow::Cow;

use fieldlake_sdk::{Problem, Result};

use crate::kind::{Kind, Timestamp, extended_from_le_bytes, little};
use crate::property::Property;

const NO_DATA: u32 = u32::MAX;
const SAME_INDEX: u32 = 0;
const DAQMX_SCALERS: u32 = 0x1269;
/// NI documents 0x1369 and writes 0x126A.
const DAQMX_LINES: [u32; 2] = [0x126A, 0x1369];

/// What an object has in a segment.
pub enum Data {
    None,
    AsBefore,
    New(Index),
}

/// What a channel has in each chunk.
#[derive(Clone, PartialEq)]
pub enum Index {
    Plain { kind: Kind, count: u64, bytes: u64 },
    Daqmx { count: u64, scalers: Vec<Scaler>, widths: Vec<u32> },
}

#[derive(Clone, PartialEq)]
pub struct Scaler {
    pub kind: Kind,
    pub buffer: usize,
    /// Bytes from the start of the buffer's row.
    pub offset: u32,
    pub id: u32,
}

pub struct Fields<'a> {
    rest: &'a [u8],
    /// Where the metadata ends in the file.
    end: u64,
    big_endian: bool,
    /// Where the first text that is not UTF-8 lay.
    pub bad_text: Option<u64>,
}

impl<'a> Fields<'a> {
    pub fn new(bytes: &'a [u8], offset: u64, big_endian: bool) -> Self {
        Self { rest: bytes, end: offset + bytes.len() as u64, big_endian, bad_text: None }
    }

    fn position(&self) -> u64 {
        self.end - self.rest.len() as u64
    }

    #[cold]
    pub fn damaged(&self, what: impl std::fmt::Display) -> Problem {
        Problem::new("damaged-metadata", format!("the metadata is damaged: {what}"))
            .at_byte(self.position())
    }

    #[inline(always)]
    fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..length).ok_or_else(|| self.too_short(length))
    }

    #[cold]
    #[inline(never)]
    fn too_short(&self, length: usize) -> Problem {
        self.damaged(format_args!(
            "a field needs {length} bytes and only {} are left",
            self.rest.len()
        ))
    }

    #[inline(always)]
    fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(little(self.take(N)?.try_into().expect("N bytes were taken"), self.big_endian))
    }

    #[inline(always)]
    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    /// Bytes that follow their length.
    pub fn counted(&mut self) -> Result<&'a [u8]> {
        let length = self.u32()?;
        self.take(length as usize)
    }

    pub fn text(&mut self) -> Result<Cow<'a, str>> {
        let bytes = self.counted()?;
        Ok(self.decode(bytes))
    }

    fn decode(&mut self, bytes: &'a [u8]) -> Cow<'a, str> {
        str::from_utf8(bytes).map(Cow::Borrowed).unwrap_or_else(|_| {
            self.bad_text.get_or_insert(self.position() - bytes.len() as u64);
            String::from_utf8_lossy(bytes)
        })
    }

    /// The names in the path just read: none for the file, a group's, or a group's and a channel's.
    pub fn names(&mut self, path: &'a [u8]) -> Result<Vec<String>> {
        let path = self.decode(path);
        let names = split_path(&path).filter(|names| names.len() <= 2);
        names.ok_or_else(|| self.damaged(format_args!("{path:.80} is not the path of an object")))
    }

    pub fn data(&mut self) -> Result<Data> {
        let header = self.u32()?;
        match header {
            NO_DATA => return Ok(Data::None),
            SAME_INDEX => return Ok(Data::AsBefore),
            // Any other header is a length, which some writers get wrong.
            _ => {}
        }
        let (code, dimension, count) = (self.u32()?, self.u32()?, self.u64()?);
        if dimension != 1 {
            return Err(self.damaged(format_args!("a channel has {dimension} dimensions, not 1")));
        }
        if header == DAQMX_SCALERS || DAQMX_LINES.contains(&header) {
            return self.daqmx(count, header != DAQMX_SCALERS).map(Data::New);
        }
        if code == 0 {
            return Ok(Data::None);
        }
        let kind = Kind::from_code(code).ok_or_else(|| self.unknown_type(code))?;
        let least = count.checked_mul(kind.width());
        let bytes = if kind == Kind::Text { Some(self.u64()?) } else { least };
        match (least, bytes) {
            (Some(least), Some(bytes)) if least <= bytes => {
                Ok(Data::New(Index::Plain { kind, count, bytes }))
            }
            _ => Err(self.damaged(format_args!("{count} values do not fit in their chunk"))),
        }
    }

    fn daqmx(&mut self, count: u64, lines: bool) -> Result<Index> {
        let mut scalers = Vec::new();
        for _ in 0..self.u32()? {
            let (code, buffer, offset) = (self.u32()?, self.u32()? as usize, self.u32()?);
            let kind = Kind::from_scaler_code(code).ok_or_else(|| self.unknown_type(code))?;
            let _format_bitmap = self.take(if lines { 1 } else { 4 })?;
            let (kind, offset) =
                if lines { (Kind::Line((offset % 8) as u8), offset / 8) } else { (kind, offset) };
            scalers.push(Scaler { kind, buffer, offset, id: self.u32()? });
        }
        let widths = (0..self.u32()?).map(|_| self.u32()).collect::<Result<Vec<_>>>()?;
        for scaler in &scalers {
            let end = u64::from(scaler.offset) + scaler.kind.width();
            if widths.get(scaler.buffer).is_none_or(|&width| end > width.into()) {
                return Err(self.damaged("a DAQmx scaler lies outside its buffer"));
            }
        }
        Ok(Index::Daqmx { count, scalers, widths })
    }

    fn unknown_type(&self, code: u32) -> Problem {
        self.damaged(format_args!("{code:#x} is not a type of value"))
    }

    pub fn property(&mut self) -> Result<Property> {
        let code = self.u32()?;
        if code == 0 {
            return Ok(Property::Void);
        }
        let kind = Kind::from_code(code).ok_or_else(|| self.unknown_type(code))?;
        macro_rules! read {
            ($type:ty) => {
                <$type>::from_le_bytes(self.array()?).into()
            };
        }
        Ok(match kind {
            Kind::I8 => Property::Integer(kind, read!(i8)),
            Kind::I16 => Property::Integer(kind, read!(i16)),
            Kind::I32 => Property::Integer(kind, read!(i32)),
            Kind::I64 => Property::Integer(kind, read!(i64)),
            Kind::U8 | Kind::Line(_) => Property::Integer(kind, read!(u8)),
            Kind::U16 => Property::Integer(kind, read!(u16)),
            Kind::U32 => Property::Integer(kind, read!(u32)),
            Kind::U64 => Property::Integer(kind, read!(u64)),
            Kind::F32 => Property::Float(kind, read!(f32)),
            Kind::F64 => Property::Float(kind, read!(f64)),
            Kind::Extended => Property::Float(kind, extended_from_le_bytes(self.array()?)),
            Kind::Complex32 => Property::Complex(kind, read!(f32), read!(f32)),
            Kind::Complex64 => Property::Complex(kind, read!(f64), read!(f64)),
            Kind::Boolean => Property::Boolean(self.array()? != [0]),
            Kind::Timestamp => Property::Timestamp(read!(Timestamp)),
            Kind::Text => Property::Text(self.text()?.into_owned()),
        })
    }
}

/// Names are quoted, so a slash in one is an ordinary character; a quote in one is doubled.
fn split_path(path: &str) -> Option<Vec<String>> {
    let mut names = Vec::new();
    let mut rest = if path == "/" { "" } else { path };
    while !rest.is_empty() {
        rest = rest.strip_prefix("/'")?;
        let mut name = String::new();
        loop {
            let (part, after) = rest.split_once('\'')?;
            name += part;
            rest = after;
            let Some(after_doubled) = rest.strip_prefix('\'') else { break };
            name.push('\'');
            rest = after_doubled;
        }
        names.push(name);
    }
    Some(names)
}
