//! Encodes a column of numbers, dates or times as a Parquet column chunk.
//!
//! Nearly every value in a lake is one of these, and the `parquet` crate's general encoder would be
//! the largest cost of an ingest. That crate does lists, and all of the framing.
//!
//! Converter readings take few distinct values, so a column starts with a dictionary and gives it
//! up if that fills or saves nothing. Integers that move in small steps, such as clocks and counters, store their
//! differences instead.

use anyhow::Result;
use arrow::array::{Array, NullBufferBuilder};
use arrow::buffer::NullBuffer;
use arrow::datatypes::DataType;
use parquet::basic::{Encoding, Type};
use parquet::column::page::CompressedPage;
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescPtr;

use super::compress::compress;
use super::compression;
use super::dictionary::Dictionary;
use super::packing::{self, Differences};
use super::pages::{self, Closed, PAGE_ROWS};

/// Values are taken this many at a time.
const BATCH: usize = 4096;
/// Between small inputs, plugins push a dictionary out of the processor's cache. So their values
/// wait until there are so many to look up.
const GATHERED: usize = 28_000;
/// A dictionary has this many values to show its use; by then a 16-bit converter repeats itself.
const TRIAL: usize = 1 << 15;
/// A dictionary that fills with fewer rows than this for each value saves too little for its time.
const LEAST_USES: usize = 3;
/// The first values of a column of integers are sampled: if their steps vary by less than this,
/// no dictionary would do much better than differences.
const SMALL_STEPS: u64 = 1 << 12;

/// The values of the open page. All are held as 64 bits: integers widened, floats as they are.
enum Values {
    Indexes(Vec<u32>),
    Differences(Differences),
    Plain(Vec<u8>),
}

pub struct Numbers {
    column: ColumnDescPtr,
    dictionary: Dictionary,
    /// How many values it has stood for.
    indexed: usize,
    values: Values,
    /// The values that follow those.
    gathered: Vec<i64>,
    present: NullBufferBuilder,
    pages: Vec<CompressedPage>,
    rows: u64,
    nulls: u64,
    /// The least and the greatest value, by [`Numbers::rank`].
    bounds: Option<(i64, i64)>,
}

impl Numbers {
    pub fn can_encode(data_type: &DataType) -> bool {
        data_type.is_signed_integer()
            || data_type.is_floating()
            || matches!(data_type, DataType::Date32 | DataType::Timestamp(..))
    }

    pub fn new(column: ColumnDescPtr) -> Self {
        let (values, present) = (Values::Indexes(Vec::new()), NullBufferBuilder::new(0));
        Self {
            column,
            dictionary: Dictionary::default(),
            indexed: 0,
            values,
            gathered: Vec::new(),
            present,
            pages: Vec::new(),
            rows: 0,
            nulls: 0,
            bounds: None,
        }
    }

    /// For the next row group of a column whose dictionary was just of no use.
    pub fn skip_dictionary(&mut self) {
        self.values = self.without_dictionary();
    }

    pub fn found_dictionary_useless(&self) -> bool {
        matches!(self.values, Values::Plain(_))
            && self.indexed <= LEAST_USES * self.dictionary.values.len()
    }

    fn is_float(&self) -> bool {
        matches!(self.column.physical_type(), Type::FLOAT | Type::DOUBLE)
    }

    fn is_narrow(&self) -> bool {
        matches!(self.column.physical_type(), Type::FLOAT | Type::INT32)
    }

    /// Maps the bits of floats to integers in the same order, with NaN at both ends, and back.
    fn rank(&self) -> impl Fn(i64) -> i64 + use<> {
        let flipped = match self.column.physical_type() {
            Type::FLOAT => i32::MAX.into(),
            Type::DOUBLE => i64::MAX,
            _ => 0,
        };
        move |bits| bits ^ ((bits >> 63) & flipped)
    }

    pub fn memory(&self) -> usize {
        let open = match &self.values {
            Values::Indexes(indexes) => 4 * indexes.capacity(),
            Values::Differences(differences) => differences.memory(),
            Values::Plain(bytes) => bytes.capacity(),
        };
        open + 8 * self.gathered.capacity()
            + self.dictionary.memory()
            + self.pages.iter().map(CompressedPage::compressed_size).sum::<usize>()
    }

    pub fn write(&mut self, array: &dyn Array) -> Result<()> {
        let data = array.to_data();
        let width = data.data_type().primitive_width().expect("numbers have a width");
        let mut widened = Vec::new();
        for start in (0..data.len()).step_by(BATCH) {
            let rows = start..data.len().min(start + BATCH);
            let nulls = data.nulls().map(|nulls| nulls.slice(start, rows.len()));
            let batch = match (width, nulls.as_ref()) {
                (8, None) => &data.buffer(0)[rows.clone()],
                (8, nulls) => widen::<i64>(&data.buffer(0)[rows.clone()], nulls, &mut widened),
                (4, nulls) => widen::<i32>(&data.buffer(0)[rows.clone()], nulls, &mut widened),
                (2, nulls) => widen::<i16>(&data.buffer(0)[rows.clone()], nulls, &mut widened),
                (_, nulls) => widen::<i8>(&data.buffer(0)[rows.clone()], nulls, &mut widened),
            };
            match &nulls {
                Some(nulls) => self.present.append_buffer(nulls),
                None => self.present.append_n_non_nulls(rows.len()),
            }
            self.rows += rows.len() as u64;
            self.nulls += (rows.len() - batch.len()) as u64;
            if self.bounds.is_none()
                && self.gathered.is_empty()
                && self.pages.is_empty()
                && !self.is_float()
                && !batch.is_empty()
            {
                self.choose_encoding(batch, width <= 2);
            }
            let gathering = data.len() < BATCH && matches!(self.values, Values::Indexes(_));
            if gathering || !self.gathered.is_empty() {
                self.gathered.extend_from_slice(batch);
                if gathering && self.gathered.len() < GATHERED && self.present.len() < PAGE_ROWS {
                    continue;
                }
                self.add_gathered();
            } else {
                self.add(batch);
            }
            self.drop_useless_dictionary(TRIAL);
            let full = matches!(self.values, Values::Indexes(_)) && self.dictionary.is_full();
            if full || self.present.len() >= PAGE_ROWS {
                self.end_page()?;
            }
            if full {
                self.values = self.without_dictionary();
            }
        }
        Ok(())
    }

    fn add_gathered(&mut self) {
        let mut gathered = std::mem::take(&mut self.gathered);
        self.add(&gathered);
        gathered.clear();
        self.gathered = gathered;
    }

    fn without_dictionary(&self) -> Values {
        if self.is_float() {
            Values::Plain(Vec::new())
        } else {
            Values::Differences(Differences::new(self.is_narrow()))
        }
    }

    /// Starts the first page again if it has so many values and hardly any came twice.
    fn drop_useless_dictionary(&mut self, least: usize) {
        let Values::Indexes(indexes) = &self.values else { return };
        if self.pages.is_empty()
            && indexes.len() >= least
            && 50 * self.dictionary.values.len() > 49 * indexes.len()
        {
            let values: Vec<i64> =
                indexes.iter().map(|&index| self.dictionary.values[index as usize]).collect();
            (self.values, self.dictionary) = (self.without_dictionary(), Dictionary::default());
            self.add(&values);
        }
    }

    /// Before the first values of a column of integers.
    fn choose_encoding(&mut self, batch: &[i64], at_most_16_bits: bool) {
        let steps = batch.windows(2).map(|pair| pair[1].wrapping_sub(pair[0]));
        if at_most_16_bits
            || steps.clone().max().unwrap_or(0).abs_diff(steps.min().unwrap_or(0)) < SMALL_STEPS
        {
            self.values = self.without_dictionary();
        }
    }

    fn add(&mut self, batch: &[i64]) {
        let (narrow, rank, known) = (self.is_narrow(), self.rank(), self.dictionary.values.len());
        let unseen = match &mut self.values {
            Values::Indexes(indexes) => {
                self.dictionary.look_up(batch, indexes);
                &self.dictionary.values[known..]
            }
            Values::Differences(differences) => {
                differences.add(batch);
                batch
            }
            Values::Plain(bytes) => {
                packing::plain(batch, narrow, bytes);
                batch
            }
        };
        if let Some(&first) = unseen.first() {
            let start = self.bounds.unwrap_or((rank(first), rank(first)));
            self.bounds = Some(
                unseen
                    .iter()
                    .map(|&bits| rank(bits))
                    .fold(start, |(min, max), rank| (min.min(rank), max.max(rank))),
            );
        }
    }

    fn end_page(&mut self) -> Result<()> {
        let rows = self.present.len();
        if rows == 0 {
            return Ok(());
        }
        let mut page = Vec::new();
        packing::definition_levels(rows, self.present.finish().as_ref(), &mut page);
        let encoding = match &mut self.values {
            Values::Indexes(indexes) => {
                packing::indexes(indexes, self.dictionary.values.len(), &mut page);
                self.indexed += indexes.len();
                indexes.clear();
                Encoding::RLE_DICTIONARY
            }
            Values::Differences(differences) => {
                differences.finish(&mut page);
                Encoding::DELTA_BINARY_PACKED
            }
            Values::Plain(bytes) => {
                page.append(bytes);
                Encoding::PLAIN
            }
        };
        self.pages.push(pages::data(compress(&page)?, page.len(), rows, encoding));
        Ok(())
    }

    /// Parquet's bounds leave NaN out, while SQL engines sort it above every number and prune on
    /// them. So a chunk that holds one has no bounds.
    fn statistics(&self) -> Statistics {
        let rank = self.rank();
        let [min, max] =
            [self.bounds.map(|(min, _)| rank(min)), self.bounds.map(|(_, max)| rank(max))];
        macro_rules! floats {
            ($type:ty) => {{
                let [min, max] =
                    [min, max].map(|bits| bits.map(|bits| <$type>::from_bits(bits as _)));
                let bounded =
                    !min.is_some_and(<$type>::is_nan) && !max.is_some_and(<$type>::is_nan);
                // Readers differ on whether the two zeros are equal, so a bound covers both.
                let min = min.filter(|_| bounded).map(|min| if min == 0.0 { -0.0 } else { min });
                let max = max.filter(|_| bounded).map(|max| max + 0.0);
                ValueStatistics::new(min, max, None, Some(self.nulls), false)
                    .with_nan_count(bounded.then_some(0))
                    .into()
            }};
        }
        match self.column.physical_type() {
            Type::FLOAT => floats!(f32),
            Type::DOUBLE => floats!(f64),
            Type::INT32 => Statistics::int32(
                min.map(|min| min as i32),
                max.map(|max| max as i32),
                None,
                Some(self.nulls),
                false,
            ),
            _ => Statistics::int64(min, max, None, Some(self.nulls), false),
        }
    }

    pub fn close(mut self) -> Result<Closed> {
        self.add_gathered();
        self.drop_useless_dictionary(1);
        self.end_page()?;
        let mut plain = Vec::new();
        packing::plain(&self.dictionary.values, self.is_narrow(), &mut plain);
        pages::put_dictionary_first(&mut self.pages, &plain, self.dictionary.values.len())?;
        let statistics = self.statistics();
        pages::close(self.column, self.pages, compression(), self.rows, statistics)
    }
}

/// The values that are present, as 64 bits each.
fn widen<'a, T: Copy + Into<i64>>(
    values: &[T],
    nulls: Option<&NullBuffer>,
    into: &'a mut Vec<i64>,
) -> &'a [i64] {
    into.clear();
    let Some(nulls) = nulls else {
        into.extend(values.iter().map(|&value| value.into()));
        return into;
    };
    into.resize(values.len(), 0);
    let mut count = 0;
    for (values, mut bits) in values.chunks(64).zip(nulls.inner().bit_chunks().iter_padded()) {
        for &value in values {
            into[count] = value.into();
            (count, bits) = (count + (bits & 1) as usize, bits >> 1);
        }
    }
    &into[..count]
}
