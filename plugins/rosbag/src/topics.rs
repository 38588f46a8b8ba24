//! Sending each message to its topic's table, within a budget of memory, and listing the topics.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use fieldlake_sdk::{Builder, Column, Heading, Output, Problem, Result, Role};

use crate::container::{Channel, Contents, Message, Sink};
use crate::cursor::text;
use crate::mcap::{ATTACHMENTS, FILE_METADATA};
use crate::names::{Names, snake};
use crate::realsense::{self, Camera, Meaning};
use crate::selection::Selection;
use crate::table::{BATCH_BYTES, Flaw, Table};
use crate::unpack::{Unpacker, ZSTD_MAGIC};

const TOPICS: &str = "topics";
const RAW_MESSAGES: &str = "raw_messages";
/// The most bytes of rows held, or set aside for rows, over all generic topics.
const BUDGET: usize = 32 << 20;
/// The most warnings of one kind, since the host fails an input that has too many.
const MAX_WARNINGS: usize = 20;

/// The output, with what has been said to it.
pub struct Tables<'a> {
    pub output: &'a mut Output,
    declared: BTreeSet<&'static str>,
    /// How many of each code.
    warnings: BTreeMap<String, usize>,
}

impl Tables<'_> {
    /// Adds rows to a side table.
    pub fn aside(&mut self, table: &'static str, columns: Vec<Column>) {
        if self.declared.insert(table) {
            self.output.declare(Heading::new(table, Role::Side));
        }
        self.output.emit(table, columns);
    }

    fn warn(&mut self, problem: Problem) {
        let count = self.warnings.entry(problem.code.clone()).or_default();
        *count += 1;
        if *count <= MAX_WARNINGS {
            self.output.warn(problem);
        }
    }
}

enum Route {
    /// `peak` is the most that the table has held since it last gave its memory back.
    Generic {
        table: Table,
        peak: usize,
    },
    RealSense(realsense::Route),
}

/// The channels that share a name and a definition.
struct Topic {
    channel: Rc<Channel>,
    /// Decided when first needed, by which time it is known whether a RealSense wrote the file.
    choice: Option<Choice>,
    /// Made for its first message, with the name of its table.
    route: Option<(Route, String)>,
    messages: i64,
    first: i64,
    last: i64,
}

#[derive(Clone, Copy, PartialEq)]
enum Choice {
    Never,
    InRange,
    Always,
}

impl Topic {
    /// The names that the setting `topics` knows it by.
    fn names(&self, realsense: bool) -> Vec<String> {
        let mut names = vec![self.channel.topic.clone()];
        if let Some(known) = self.known(realsense).filter(|known| !known.is_descriptive()) {
            // Frames and their metadata are chosen together.
            let folder = self.channel.topic.rsplit_once('/').unwrap_or_default().0;
            names.extend([known.stream_name(), format!("{folder}/data")]);
        }
        names
    }

    fn known(&self, realsense: bool) -> Option<realsense::Topic> {
        realsense.then(|| realsense::Topic::of(&self.channel))?
    }

    #[inline]
    fn choice(&mut self, selection: &Selection, realsense: bool) -> Choice {
        if let Some(choice) = self.choice {
            return choice;
        }
        *self.choice.insert(match self.known(realsense) {
            Some(known) if known.is_descriptive() => Choice::Always,
            _ if selection.chooses(&self.names(realsense)) => Choice::InRange,
            _ => Choice::Never,
        })
    }
}

/// Messages that are kept as they were recorded.
struct RawMessages {
    topics: Builder<str>,
    times: Vec<i64>,
    reasons: Builder<str>,
    data: Builder<[u8]>,
    bytes: usize,
    /// For each topic and flaw: how many, and the record time of the first.
    counts: BTreeMap<(String, Flaw), (u64, i64)>,
}

impl RawMessages {
    fn push(&mut self, topic: &str, message: Message, flaw: Flaw, tables: &mut Tables) {
        self.topics.push(topic);
        self.times.push(message.time);
        self.reasons.push(flaw.reason());
        self.data.push(message.data);
        self.counts.entry((topic.into(), flaw)).or_insert((0, message.time)).0 += 1;
        self.bytes += topic.len() + flaw.reason().len() + message.data.len();
        if self.bytes >= BATCH_BYTES {
            self.emit(tables);
        }
    }

    fn emit(&mut self, tables: &mut Tables) {
        if std::mem::take(&mut self.bytes) > 0 {
            let times = Column::new("time_ns", std::mem::take(&mut self.times)).unit("ns").axis();
            tables.aside(
                RAW_MESSAGES,
                vec![self.topics.take(), times, self.reasons.take(), self.data.take()],
            );
        }
    }

    fn finish(mut self, tables: &mut Tables) {
        self.emit(tables);
        for ((topic, flaw), (count, first)) in self.counts {
            let (code, fate) = match flaw {
                Flaw::NotUtf8 => ("not-utf8", "its rows show \u{fffd} there, and the bytes are"),
                _ => ("undecoded-messages", "left out of its table, and kept"),
            };
            let (reason, plural) = (flaw.reason(), if count == 1 { "" } else { "s" });
            let message = format!(
                "{topic:.200}, {count} message{plural}: {reason}; {fate} in `{RAW_MESSAGES}`"
            );
            tables.warn(Problem::new(code, message).at(format!("time_ns {first}")));
        }
    }
}

pub struct Topics<'a> {
    selection: Selection,
    tables: Tables<'a>,
    topics: Vec<Topic>,
    by_id: BTreeMap<u32, usize>,
    by_channel: BTreeMap<Rc<Channel>, usize>,
    names: Names,
    /// `Some` if a RealSense wrote the file.
    camera: Option<Camera>,
    raw: RawMessages,
    unpacker: Unpacker,
    /// The sum of the tables' peaks.
    held: usize,
    /// The first chunk that was lost.
    lost: Option<Problem>,
}

impl<'a> Topics<'a> {
    pub fn new(selection: Selection, output: &'a mut Output) -> Self {
        Self {
            selection,
            tables: Tables { output, declared: BTreeSet::new(), warnings: BTreeMap::new() },
            topics: Vec::new(),
            by_id: BTreeMap::new(),
            by_channel: BTreeMap::new(),
            names: Names::default(),
            camera: None,
            raw: RawMessages {
                topics: Builder::new("topic"),
                times: Vec::new(),
                reasons: Builder::new("reason"),
                data: Builder::new("data"),
                bytes: 0,
                counts: BTreeMap::new(),
            },
            unpacker: Unpacker::default(),
            held: 0,
            lost: None,
        }
    }

    #[cold]
    fn route(&mut self, index: usize) -> (Route, String) {
        let channel = &self.topics[index].channel;
        if let Some(camera) = &mut self.camera
            && let Some(known) = realsense::Topic::of(channel)
            && let Some((route, name)) = camera.route(known, channel, &mut self.names)
        {
            return (Route::RealSense(route), name);
        }
        let (topic, plain) = (&channel.topic, snake(&channel.topic));
        let reserved = [TOPICS, RAW_MESSAGES, ATTACHMENTS, FILE_METADATA].contains(&&*plain)
            || (self.camera.is_some() && realsense::SIDE_TABLES.contains(&&*plain));
        let name = self.names.claim(&match self.names.has(topic) {
            _ if reserved => format!("{topic} topic"),
            true => format!("{topic} {}", channel.schema.name),
            false => topic.clone(),
        });
        let (table, why) = Table::new(channel, self.camera.is_none());
        if let Some(why) = why {
            let message = format!("{topic:.200} is kept as bytes in the column `raw`: {why}");
            self.tables.warn(Problem::new("undecoded-topic", message));
        }
        (Route::Generic { table, peak: 0 }, name)
    }

    /// Emits all generic tables' rows, and frees their memory.
    fn release(&mut self) {
        for (route, name) in self.topics.iter_mut().filter_map(|topic| topic.route.as_mut()) {
            if let Route::Generic { table, peak } = route
                && std::mem::take(peak) > 0
            {
                let (empty, columns) = (table.times.is_empty(), table.take(false));
                if !empty {
                    self.tables.output.emit(name, columns);
                }
            }
        }
        self.held = 0;
    }

    pub fn finish(mut self) -> Result<()> {
        let realsense = self.camera.is_some();
        if realsense && self.selection.has_date() {
            return Err(Problem::new(
                "no-dates",
                "a RealSense recording's record times are not dates",
            )
            .hint("give `start` and `end` in seconds from the start of the recording"));
        }
        let read = |topic: &Topic| topic.messages > 0 && topic.choice != Some(Choice::Always);
        let nothing = !self.topics.iter().any(read);
        if let Some(problem) =
            self.lost.take().filter(|_| self.topics.iter().all(|topic| topic.messages == 0))
        {
            return Err(problem);
        }
        self.release();
        if let Some(camera) = self.camera.take() {
            camera.finish(&mut self.tables);
        }
        self.list(realsense);
        let Self { mut tables, raw, selection, topics, .. } = self;
        raw.finish(&mut tables);
        let names: Vec<String> = topics.iter().flat_map(|topic| topic.names(realsense)).collect();
        for pattern in selection.unmatched(&names) {
            let problem =
                Problem::new("no-such-topic", format!("no topic matches \"{pattern:.200}\""));
            tables.warn(problem.hint("the table `topics` lists those in the file"));
        }
        if nothing && selection.has_times() {
            tables.warn(Problem::new(
                "empty-range",
                "no chosen message lies between `start` and `end`",
            ));
        }
        for (code, count) in tables.warnings.into_iter().filter(|&(_, count)| count > MAX_WARNINGS)
        {
            let message = format!("there are {} more warnings of this kind", count - MAX_WARNINGS);
            tables.output.warn(Problem::new(&code, message));
        }
        Ok(())
    }

    fn list(&mut self, realsense: bool) {
        let mut texts =
            ["topic", "type", "encoding", "destination", "definition"].map(Builder::<str>::new);
        let mut messages = Builder::<i64>::new("messages");
        let [mut first, mut last] =
            ["first_time_ns", "last_time_ns"].map(|name| Builder::<i64>::new(name).unit("ns"));
        let mut binary = Builder::<[u8]>::new("definition_bytes");
        for &index in self.by_channel.values() {
            let topic = &mut self.topics[index];
            let chosen = topic.choice(&self.selection, realsense) != Choice::Never;
            let Channel { topic: name, encoding, schema, .. } = &*topic.channel;
            let (definition, destination) =
                (text(&schema.definition), topic.route.as_ref().map(|(_, name)| name));
            let cells =
                [Some(name), Some(&schema.name), Some(encoding), destination, Some(&definition)];
            texts
                .iter_mut()
                .zip(cells)
                .for_each(|(column, cell)| column.push_option(cell.map(|cell| &**cell)));
            binary.push_option(
                (definition.as_bytes() != schema.definition).then_some(&schema.definition),
            );
            messages.push_option(chosen.then_some(topic.messages));
            first.push_option((topic.messages > 0).then_some(topic.first));
            last.push_option((topic.messages > 0).then_some(topic.last));
        }
        let [topic, kind, encoding, destination, definition] =
            texts.map(|mut column| column.take());
        let [messages, first, last] = [messages, first, last].map(|mut column| column.take());
        let columns = vec![
            topic,
            kind,
            encoding,
            messages,
            first,
            last,
            destination,
            definition,
            binary.take(),
        ];
        self.tables.aside(TOPICS, columns);
    }
}

impl Sink for Topics<'_> {
    fn wants(&mut self, chunk: &Contents) -> bool {
        let (in_range, realsense) = (self.selection.overlaps(&chunk.times), self.camera.is_some());
        let wanted = |id| match self
            .by_id
            .get(id)
            .map(|&index| self.topics[index].choice(&self.selection, realsense))
        {
            Some(Choice::Never) => false,
            Some(Choice::InRange) => in_range,
            Some(Choice::Always) | None => true,
        };
        if chunk.channels.is_empty() {
            in_range || realsense
        } else {
            chunk.channels.iter().any(wanted)
        }
    }

    fn channel(&mut self, id: u32, channel: Channel) {
        if realsense::Topic::of(&channel).is_some_and(|known| known.meaning == Meaning::FileVersion)
        {
            self.camera.get_or_insert_default();
        }
        let index = *self.by_channel.entry(Rc::new(channel)).or_insert_with_key(|channel| {
            let (channel, first, last) = (channel.clone(), i64::MAX, i64::MIN);
            self.topics.push(Topic {
                channel,
                choice: None,
                route: None,
                messages: 0,
                first,
                last,
            });
            self.topics.len() - 1
        });
        self.by_id.insert(id, index);
    }

    fn message(&mut self, message: Message) {
        let in_range = self.selection.times.contains(&message.time);
        let Some(&index) = self.by_id.get(&message.channel) else {
            if in_range {
                let name = format!("channel {}", message.channel);
                self.raw.push(&name, message, Flaw::Unannounced, &mut self.tables);
            }
            return;
        };
        match self.topics[index].choice(&self.selection, self.camera.is_some()) {
            Choice::Always => {}
            Choice::InRange if in_range => {}
            _ => return,
        }
        if self.topics[index].route.is_none() {
            self.topics[index].route = Some(self.route(index));
        }
        let topic = &mut self.topics[index];
        topic.messages += 1;
        (topic.first, topic.last) = (topic.first.min(message.time), topic.last.max(message.time));
        let mut message = message;
        if message.data.starts_with(ZSTD_MAGIC) && topic.channel.encoding == "cdr" {
            message.data = self.unpacker.message(message.data).unwrap_or(message.data);
        }
        let flaw = match (&mut topic.route, &mut self.camera) {
            (Some((Route::Generic { table, peak }, name)), _) => {
                let flaw = table.push(message);
                self.held += table.bytes.saturating_sub(*peak);
                *peak = table.bytes.max(*peak);
                if table.bytes >= BATCH_BYTES {
                    self.tables.output.emit(name, table.take(table.bytes < BUDGET));
                }
                flaw
            }
            (Some((Route::RealSense(route), _)), Some(camera)) => {
                camera.push(route, message, &mut self.tables)
            }
            _ => unreachable!("the topic has a route, and only a camera makes RealSense ones"),
        };
        if let Some(flaw) = flaw {
            self.raw.push(&topic.channel.topic, message, flaw, &mut self.tables);
        }
        if self.held > BUDGET {
            self.release();
        }
    }

    fn aside(&mut self, table: &'static str, columns: Vec<Column>) {
        self.tables.aside(table, columns);
    }

    fn damage(&mut self, problem: Problem) {
        if problem.code == "damaged-chunk" {
            self.lost.get_or_insert_with(|| problem.clone());
        }
        self.tables.warn(problem);
    }
}
