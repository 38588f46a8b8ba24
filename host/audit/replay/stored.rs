//! Digests the rows that the lake's Parquet files hold, as their inputs emitted them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::compute::cast;
use rayon::prelude::*;

use super::jobs::{Holding, Job, Stage};
use super::{Cause, Mismatch, Replay, unreadable};
use crate::lake::derivation::Made;
use crate::lake::files::InputId;
use crate::lake::ordered::{self, Ordered, Stretch};
use crate::lake::{Lake, Table, provenance};
use crate::problem::Problem;
use crate::table::{Column, RowDigest};

#[derive(Default)]
pub struct Stored {
    /// By table and input. `None` where the rows hold something that the input cannot have emitted.
    made: HashMap<(Arc<str>, InputId), Option<Made>>,
    /// Where the rows lie.
    stretches: HashMap<(Arc<str>, InputId), Vec<Stretch>>,
    tables: HashMap<Arc<str>, Arc<Table>>,
    /// The tables with a file that cannot be read.
    unreadable: HashSet<Arc<str>>,
    /// What is wrong with tables as a whole.
    pub faults: Vec<Mismatch>,
}

/// Files that share no input with any others, and so can be read on a thread of their own.
pub struct Share<'a> {
    name: Arc<str>,
    table: Arc<Table>,
    stretches: Vec<Stretch>,
    holdings: Arc<HashMap<InputId, &'a Holding>>,
}

impl Stored {
    pub fn absorb(&mut self, other: Self) {
        self.made.extend(other.made);
        self.unreadable.extend(other.unreadable);
        self.faults.extend(other.faults);
    }

    pub fn made(&self, table: &str, input: InputId) -> Option<Made> {
        *self.made.get(&(table.into(), input))?
    }

    /// Rows that cannot be read are told of once, for their table.
    pub fn is_as_recorded(&self, job: &Job) -> bool {
        job.holdings.iter().all(|holding| {
            match self.made.get(&(holding.table.clone(), job.input())) {
                Some(made) => *made == Some(holding.made),
                None => holding.made.rows == 0 || self.unreadable.contains(&holding.table),
            }
        })
    }

    /// One job's rows in one table, unless they cannot be read.
    pub fn rows(&self, lake: &Lake, name: &Arc<str>, input: InputId) -> Option<Ordered> {
        let table = self.tables.get(name).filter(|_| !self.unreadable.contains(name))?;
        let stretches = self.stretches.get(&(name.clone(), input)).cloned().unwrap_or_default();
        Some(Ordered::over(lake, name, table.clone(), table.definition.arrow_schema(), stretches))
    }

    fn fault(&mut self, table: &Arc<str>, input: Option<InputId>, problem: Problem) {
        self.unreadable.extend(input.is_none().then(|| table.clone()));
        let (step, table, problem) = ("the lake".into(), Some(table.to_string()), Some(problem));
        self.faults.push(Mismatch {
            step,
            input,
            path: None,
            table,
            cause: Cause::StoredRows,
            problem,
            difference: None,
        });
    }
}

/// Finds where the jobs' rows lie. Rows that no input accounts for are faults.
pub fn shares<'a>(stage: &Stage, jobs: &'a [Job], request: &Replay) -> (Vec<Share<'a>>, Stored) {
    let whole = request.inputs.is_empty() && request.sample.is_none() && !stage.trying;
    let mut wanted = BTreeMap::<Arc<str>, HashMap<InputId, &Holding>>::new();
    for job in jobs {
        for holding in &*job.holdings {
            wanted.entry(holding.table.clone()).or_default().insert(job.input(), holding);
        }
    }
    let is_asked = |name: &str| {
        whole && request.table.as_ref().is_none_or(|table| table.eq_ignore_ascii_case(name))
    };
    for (name, table) in
        stage.at.tables.iter().filter(|(name, _)| !provenance::is_table(name) && is_asked(name))
    {
        if !table.definition.derived {
            wanted.entry(name.as_str().into()).or_default();
        }
    }

    let (mut shares, mut stored) = (Vec::<Share>::new(), Stored::default());
    for (name, holdings) in wanted {
        let (table, holdings) = (
            Arc::new(stage.at.tables.get(&*name).cloned().unwrap_or_default()),
            Arc::new(holdings),
        );
        stored.tables.insert(name.clone(), table.clone());
        let files = (0..table.files.len()).into_par_iter();
        let listed: Vec<_> =
            files.map(|file| ordered::stretches(stage.lake, &name, &table, file)).collect();
        let (first_share, mut stray) = (shares.len(), BTreeMap::<InputId, u64>::new());
        let mut share_of = HashMap::<InputId, usize>::new();
        for stretches in listed {
            let mut stretches = stretches.unwrap_or_else(|error| {
                stored.fault(&name, None, unreadable(&error));
                Vec::new()
            });
            for other in stretches.extract_if(.., |stretch| !holdings.contains_key(&stretch.input))
            {
                *stray.entry(other.input).or_default() += other.rows.end - other.rows.start;
            }
            let own = shares.len();
            shares.push(Share {
                name: name.clone(),
                table: table.clone(),
                stretches: Vec::new(),
                holdings: holdings.clone(),
            });
            for stretch in stretches {
                stored
                    .stretches
                    .entry((name.clone(), stretch.input))
                    .or_default()
                    .push(stretch.clone());
                shares[*share_of.entry(stretch.input).or_insert(own)].stretches.push(stretch);
            }
        }
        shares[first_share..].iter_mut().for_each(Share::bring_inputs_together);
        for (input, rows) in stray.into_iter().filter(|_| is_asked(&name)) {
            stored.fault(
                &name,
                Some(input),
                Problem::error(
                    "stray-rows",
                    format!("it has {rows} rows that the record does not"),
                ),
            );
        }
    }
    shares.retain(|share| !share.stretches.is_empty());
    shares.sort_by_key(|share| std::cmp::Reverse(share.table.files[share.stretches[0].file].size));
    (shares, stored)
}

impl Share<'_> {
    fn bring_inputs_together(&mut self) {
        let mut first = HashMap::new();
        for (position, stretch) in self.stretches.iter().enumerate() {
            first.entry(stretch.input).or_insert(position);
        }
        self.stretches.sort_by_key(|stretch| first[&stretch.input]);
    }

    pub fn digests(&self, lake: &Lake) -> Stored {
        let mut stored = Stored::default();
        if let Err(error) = self.read(lake, &mut stored) {
            stored.fault(&self.name, None, unreadable(&error));
        }
        stored
    }

    fn read(&self, lake: &Lake, stored: &mut Stored) -> Result<()> {
        let schema = self.table.definition.arrow_schema();
        let positions: HashMap<&str, usize> =
            schema.fields().iter().map(|field| &**field.name()).zip(0..).collect();
        let mut parts = Ordered::over(
            lake,
            &self.name,
            self.table.clone(),
            schema.clone(),
            self.stretches.clone(),
        );
        let mut next = parts.next_part()?;
        while let Some((input, _)) = next {
            let emitted = &self.holdings[&input].columns;
            let columns: Vec<Column> =
                emitted.iter().map(|emitted| emitted.column.clone()).collect();
            let places: Vec<_> =
                emitted.iter().map(|emitted| positions.get(&*emitted.name).copied()).collect();
            let mut digest = Some(RowDigest::default());
            while let Some((_, rows)) = next.take_if(|(same, _)| *same == input) {
                let arrays = as_emitted(
                    &rows,
                    &columns,
                    &places,
                    usize::from(!self.table.definition.derived),
                );
                digest = digest.zip(arrays).map(|(mut digest, arrays)| {
                    digest.update(rows.num_rows(), &arrays);
                    digest
                });
                next = parts.next_part()?;
            }
            let made =
                digest.map(|digest| Made { rows: digest.rows(), digest: digest.finish(&columns) });
            stored.made.insert((self.name.clone(), input), made);
        }
        Ok(())
    }
}

/// `None` if some stored value has no place in these columns, or does not fit its own. `skip` is
/// how many leading columns are the lake's.
fn as_emitted(
    rows: &RecordBatch,
    columns: &[Column],
    places: &[Option<usize>],
    skip: usize,
) -> Option<Vec<Option<ArrayRef>>> {
    let has_values = |array: &&ArrayRef| array.null_count() < array.len();
    let narrowed = |(column, place): (&Column, &Option<usize>)| {
        let Some(array) = place.map(|place| rows.column(place)).filter(has_values) else {
            return Some(None);
        };
        let narrow = cast(array, &column.kind.arrow()).ok().filter(|_| column.is_typed())?;
        let exact = narrow.data_type() == array.data_type()
            || cast(&narrow, array.data_type()).ok()?.to_data() == array.to_data();
        exact.then_some(Some(narrow))
    };
    let arrays: Vec<_> = columns.iter().zip(places).map(narrowed).collect::<Option<_>>()?;
    (arrays.iter().flatten().count() == rows.columns()[skip..].iter().filter(has_values).count())
        .then_some(arrays)
}
