//! The bounds that let readers skip files and row groups. They never hide a row: where a bound
//! might, there is none.

use std::collections::BTreeMap;

use arrow::datatypes::{DataType, Schema};
use chrono::DateTime;
use parquet::file::metadata::{ColumnChunkMetaData, RowGroupMetaData};
use parquet::file::statistics::{Statistics, ValueStatistics};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Only a file's first columns have statistics in the ledger, as is usual for Delta tables.
const COLUMNS: usize = 32;

/// In the form of Delta's statistics.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Stats {
    pub min: BTreeMap<String, Value>,
    pub max: BTreeMap<String, Value>,
    pub nulls: BTreeMap<String, u64>,
}

impl Stats {
    pub(super) fn of(schema: &Schema, row_groups: &[RowGroupMetaData]) -> Self {
        let mut stats = Self::default();
        let scalars =
            schema.fields().iter().enumerate().filter(|(_, field)| !field.data_type().is_nested());
        for (index, field) in scalars.take(COLUMNS) {
            let chunks = row_groups.iter().map(|row_group| row_group.column(index));
            let nulls = |chunk: &ColumnChunkMetaData| chunk.statistics()?.null_count_opt();
            stats.nulls.extend(
                chunks
                    .clone()
                    .map(nulls)
                    .sum::<Option<u64>>()
                    .map(|nulls| (field.name().clone(), nulls)),
            );
            let filled = chunks.filter(|chunk| nulls(chunk) != Some(chunk.num_values() as u64));
            if let Some([min, max]) =
                bounds(field.data_type(), filled.map(ColumnChunkMetaData::statistics))
            {
                stats.min.insert(field.name().clone(), min);
                stats.max.insert(field.name().clone(), max);
            }
        }
        stats
    }
}

fn bounds<'a>(
    data_type: &DataType,
    chunks: impl Iterator<Item = Option<&'a Statistics>>,
) -> Option<[Value; 2]> {
    fn pair<T: Copy + Into<W>, W>(stats: &ValueStatistics<T>) -> Option<[W; 2]> {
        Some([(*stats.min_opt()?).into(), (*stats.max_opt()?).into()])
    }
    let (mut integers, mut floats) = (Vec::<i64>::new(), Vec::<f64>::new());
    for chunk in chunks {
        match chunk? {
            Statistics::Int32(stats) => integers.extend(pair::<_, i64>(stats)?),
            Statistics::Int64(stats) => integers.extend(pair::<_, i64>(stats)?),
            Statistics::Float(stats) => floats.extend(pair::<_, f64>(stats)?),
            Statistics::Double(stats) => floats.extend(pair::<_, f64>(stats)?),
            _ => return None,
        }
    }
    if data_type.is_floating() {
        floats.sort_by(f64::total_cmp);
        let ends = [*floats.first()?, *floats.last()?];
        return ends.iter().all(|end| end.is_finite()).then(|| ends.map(Value::from));
    }
    let [min, max] = [*integers.iter().min()?, *integers.iter().max()?];
    match data_type {
        _ if data_type.is_integer() => Some([min.into(), max.into()]),
        // Delta's times have milliseconds, so these are rounded outwards.
        DataType::Timestamp(_, zone) => {
            let format =
                if zone.is_some() { "%Y-%m-%dT%H:%M:%S%.3fZ" } else { "%Y-%m-%dT%H:%M:%S%.3f" };
            let text = |millis: i64| {
                let time = DateTime::from_timestamp_millis(millis)?;
                (1..=9999)
                    .contains(&chrono::Datelike::year(&time))
                    .then(|| time.format(format).to_string().into())
            };
            Some([text(min.div_euclid(1000))?, text(max.div_euclid(1000) + 1)?])
        }
        _ => None,
    }
}
