//! Walks through a file's segments, following the object list as each one changes it.

use fieldlake_sdk::{Input, Output, Problem, Result};
use rustc_hash::FxHashMap;

use crate::file::{Channel, File, Group};
use crate::layout::{Layout, Raw};
use crate::metadata::{Data, Fields, Index};

pub const TAG: &[u8] = b"TDSm";
const LEAD_IN: u64 = 28;

const HAS_METADATA: u32 = 0x02;
const NEW_LIST: u32 = 0x04;
const INTERLEAVED: u32 = 0x20;
const BIG_ENDIAN: u32 = 0x40;

/// A segment's metadata is read whole; real files stay below a hundredth of this.
const MAX_METADATA: u64 = 256 << 20;

#[derive(Clone, Copy)]
enum Object {
    File,
    Group(usize),
    Channel(usize),
}

/// What the segments so far have said about a channel's data.
#[derive(Default)]
struct Standing {
    index: Option<Index>,
    listed: bool,
    has_data: bool,
}

#[derive(Default)]
struct Scan {
    file: File,
    objects: FxHashMap<Vec<u8>, Object>,
    groups: FxHashMap<String, usize>,
    standings: Vec<Standing>,
    /// The channels of the current object list, in order.
    list: Vec<usize>,
    layout: Layout,
    /// The flags and metadata applied last: many writers repeat them in each segment.
    applied: (u32, Vec<u8>),
    bad_text: Option<u64>,
    /// Bytes of raw data that are no whole value: where the first lie, and how many there are.
    stray: Option<(u64, u64)>,
}

/// What follows a segment.
enum Next {
    Segment(u64),
    /// Nothing more can be read.
    End(Problem),
}

pub fn scan(input: &mut Input, output: &mut Output) -> Result<File> {
    refuse_other_formats(input.bytes_at(0, 64))?;
    let mut scan = Scan::default();
    let mut offset = 0;
    while offset < input.size() {
        let place = |problem: Problem| match problem.place {
            Some(_) => problem,
            None => problem.at_byte(offset),
        };
        match scan.segment(offset, input).map_err(place)? {
            Next::Segment(next) => offset = next,
            Next::End(problem) if offset == 0 && scan.objects.is_empty() => {
                return Err(place(problem));
            }
            Next::End(problem) => {
                output.warn(place(problem));
                break;
            }
        }
    }
    if let Some(offset) = scan.bad_text {
        output.warn(bad_text(offset));
    }
    if let Some((offset, bytes)) = scan.stray {
        let message = format!("{bytes} bytes of raw data make up no whole value and were left out");
        output.warn(Problem::new("stray-bytes", message).at_byte(offset));
    }
    Ok(scan.file)
}

pub fn bad_text(offset: u64) -> Problem {
    let message = "some text is not UTF-8; \u{FFFD} stands for the bytes that are not";
    Problem::new("not-utf8", message).at_byte(offset)
}

fn refuse_other_formats(head: &[u8]) -> Result<()> {
    let foreign = |message: &str| Problem::new("not-tdms", message).at_byte(0);
    Err(match head {
        _ if head.starts_with(TAG) => return Ok(()),
        [] => Problem::new("empty", "the file is empty").at_byte(0),
        [b'T', b'D', b'S', b'h', ..] => foreign("this is a TDMS index, which holds no values")
            .hint("give the .tdms file that it belongs to"),
        _ if head.starts_with(b"version https://git-lfs") => {
            foreign("this is a Git LFS pointer, not the recording").hint("run `git lfs pull`")
        }
        _ if head.windows(5).any(|five| five == b"<?xml") => {
            foreign("this is XML, not TDMS; NI's .tdm files are another format")
        }
        _ => {
            let found = head[..head.len().min(4)].escape_ascii();
            foreign(&format!(
                "not a TDMS file: expected it to start with \"TDSm\", found \"{found}\""
            ))
        }
    })
}

fn cut_short(detail: String) -> Problem {
    Problem::new("truncated", format!("the recording was cut short: {detail}"))
}

impl Scan {
    fn segment(&mut self, offset: u64, input: &mut Input) -> Result<Next> {
        let left = input.size() - offset;
        let lead_in = input.bytes_at(offset, LEAD_IN as usize);
        if !TAG.starts_with(&lead_in[..lead_in.len().min(4)]) {
            let message = format!("no segment starts here; the last {left} bytes were not read");
            return Ok(Next::End(Problem::new("missing-segment", message)));
        }
        let Some(body) = left.checked_sub(LEAD_IN) else {
            return Ok(Next::End(cut_short(format!(
                "it ends {left} bytes into the lead-in of a segment"
            ))));
        };
        let flags = Fields::new(&lead_in[4..], offset + 4, false).u32()?;
        let big_endian = flags & BIG_ENDIAN != 0;
        let mut fields = Fields::new(&lead_in[8..], offset + 8, big_endian);
        let (version, length, metadata) = (fields.u32()?, fields.u64()?, fields.u64()?);
        if !matches!(version, 4712 | 4713) {
            let message = format!("expected TDMS version 4712 or 4713, found {version}");
            return Err(Problem::new("unknown-version", message));
        }
        if metadata > length {
            let message = format!("a segment of {length} bytes claims {metadata} of metadata");
            return Err(Problem::new("damaged-segment", message));
        }
        if metadata > body {
            return Ok(Next::End(cut_short(format!(
                "it ends in a segment's metadata; {left} bytes are lost"
            ))));
        }
        if metadata > MAX_METADATA {
            let message =
                format!("a segment has {metadata} bytes of metadata; the limit is 256 MiB");
            return Err(Problem::new("metadata-too-large", message));
        }
        let start = offset + LEAD_IN;
        let bytes =
            input.bytes_at(start, if flags & HAS_METADATA == 0 { 0 } else { metadata as usize });
        self.update(flags, bytes, start)?;

        let cut = length > body;
        let size = length.min(body) - metadata;
        let raw = Raw { offset: start + metadata, size, big_endian, cut };
        let stray = self.layout.place(&raw, &mut self.file.channels, input);
        if cut {
            let missing = length - body;
            let values = self.layout.values_in(missing.saturating_add(stray));
            let loss = match length {
                u64::MAX => format!(
                    "was never closed; all its whole values were read, and {stray} bytes left"
                ),
                _ => format!("lacks {missing} of {length} bytes; about {values} values are lost"),
            };
            return Ok(Next::End(
                cut_short(format!("its last segment {loss}")).at_byte(input.size()),
            ));
        }
        if stray > 0 {
            self.stray.get_or_insert((raw.offset + size - stray, 0)).1 += stray;
        }
        Ok(Next::Segment(start + length))
    }

    /// Brings the objects and the layout up to date with a segment's flags and metadata.
    fn update(&mut self, flags: u32, metadata: &[u8], offset: u64) -> Result<()> {
        let (flags_before, metadata_before) = &self.applied;
        let differs = |mask: u32| (flags ^ flags_before) & mask != 0;
        let reordered = differs(INTERLEAVED);
        let news =
            !metadata.is_empty() && (differs(NEW_LIST | BIG_ENDIAN) || metadata != metadata_before);
        if news {
            self.apply(
                Fields::new(metadata, offset, flags & BIG_ENDIAN != 0),
                flags & NEW_LIST != 0,
            )?;
            metadata.clone_into(&mut self.applied.1);
            self.applied.0 = flags;
        }
        if news || reordered {
            self.applied.0 = self.applied.0 & !INTERLEAVED | flags & INTERLEAVED;
            let with_data = self.list.iter().filter(|&&channel| self.standings[channel].has_data);
            let listed: Vec<_> = with_data
                .filter_map(|&channel| Some((channel, self.standings[channel].index.as_ref()?)))
                .collect();
            self.layout = Layout::new(&listed, flags & INTERLEAVED != 0, &mut self.file.channels)?;
        }
        Ok(())
    }

    fn apply(&mut self, mut fields: Fields, new_list: bool) -> Result<()> {
        if new_list {
            self.list.drain(..).for_each(|channel| self.standings[channel].listed = false);
        }
        for _ in 0..fields.u32()? {
            let object = self.object(&mut fields)?;
            let data = fields.data()?;
            let properties = match object {
                Object::Channel(channel) => {
                    self.enlist(channel, data, &fields)?;
                    &mut self.file.channels[channel].properties
                }
                _ if matches!(data, Data::New(_)) => {
                    return Err(fields.damaged("an object that is not a channel has data"));
                }
                Object::Group(group) => &mut self.file.groups[group].properties,
                Object::File => &mut self.file.properties,
            };
            let count = fields.u32()?;
            properties.expect(count);
            for _ in 0..count {
                properties.set(&fields.text()?, fields.property()?);
            }
            if let (Object::Channel(channel), 1..) = (object, count) {
                self.file.channels[channel].note_timing();
            }
        }
        self.bad_text = self.bad_text.or(fields.bad_text);
        Ok(())
    }

    /// The object whose path comes next, made if it is new.
    fn object(&mut self, fields: &mut Fields) -> Result<Object> {
        let path = fields.counted()?;
        if let Some(&known) = self.objects.get(path) {
            return Ok(known);
        }
        let mut names = fields.names(path)?.into_iter();
        // A channel implies its group: some writers list no group objects.
        let group = names.next().map(|name| {
            *self.groups.entry(name.clone()).or_insert_with(|| {
                self.file.groups.push(Group { name, ..Group::default() });
                self.file.groups.len() - 1
            })
        });
        let object = match (group, names.next()) {
            (None, _) => Object::File,
            (Some(group), None) => Object::Group(group),
            (Some(group), Some(name)) => {
                let channel = self.file.channels.len();
                self.file.groups[group].channels.push(channel);
                self.file.channels.push(Channel { name, ..Channel::default() });
                self.standings.push(Standing::default());
                Object::Channel(channel)
            }
        };
        self.objects.insert(path.to_vec(), object);
        Ok(object)
    }

    fn enlist(&mut self, channel: usize, data: Data, fields: &Fields) -> Result<()> {
        let standing = &mut self.standings[channel];
        standing.has_data = !matches!(data, Data::None);
        match data {
            Data::New(index) => standing.index = Some(index),
            Data::AsBefore if standing.index.is_none() => {
                let name = &self.file.channels[channel].name;
                return Err(fields
                    .damaged(format_args!("channel {name:?} reuses an index that it never had")));
            }
            Data::AsBefore | Data::None => {}
        }
        if !std::mem::replace(&mut standing.listed, true) {
            self.list.push(channel);
        }
        Ok(())
    }
}
