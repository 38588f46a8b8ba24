//! Turns a receipt into one version. The outcome depends on the inputs' path order, never on what
//! the threads did.

mod admit;
mod edits;
mod settle;
mod views;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::known::Known;
use super::receipt::{Finding, Receipt};
use super::recipe::{Recipe, keep_plugins};
use super::summary::Fate;
use crate::lake::files::InputId;
use crate::lake::ledger::Record;
use crate::lake::provenance::{Input, Output, Step};
use crate::lake::{Lake, Snapshot};
use crate::table::Role;
use admit::Admission;
pub use edits::Edits;
use settle::Settlement;

/// Files that were only touched are hashed again on each run, until a version records their new
/// times. That alone is worth a version once there are this many bytes of them.
const RESTAMP_BYTES: u64 = 256 << 20;

/// A lake's newest version, as a writer holds it.
#[derive(Default)]
pub struct Head {
    pub snapshot: Snapshot,
    pub known: Known,
}

impl Head {
    pub fn load(lake: &Lake) -> Result<Self> {
        Self::at(lake, lake.head()?)
    }

    /// Writes nothing.
    pub fn at(lake: &Lake, snapshot: Snapshot) -> Result<Self> {
        Ok(Self { known: lake.inputs(&snapshot)?.into_iter().collect(), snapshot })
    }
}

/// What a commit did.
#[derive(Default)]
pub struct Committed {
    /// For each outcome; `None` where the lake had changed under it, so that it must be redone.
    pub fates: Vec<Option<Fate>>,
    /// Rows delivered to each table.
    pub added: BTreeMap<String, u64>,
    /// The data rows of replaced inputs, and of the inputs that replaced them.
    pub replaced_rows: [u64; 2],
    pub notes: Vec<String>,
    /// Whether this run made a version.
    pub made_version: bool,
    /// Whether any input lost its rows to newer bytes.
    pub displaced: bool,
    /// Whether any table gained or lost a key.
    pub keyed: bool,
    /// Whether another writer got in first.
    pub raced: bool,
}

/// Moves `head` on. With `more_to_replace`, a clash may be with rows that are about to leave, so
/// nothing is committed and the answer is `None`: try again with more in the receipt.
pub fn commit(
    command: &str,
    lake: &Lake,
    head: &mut Head,
    recipes: &[&Recipe],
    receipt: &Receipt,
    more_to_replace: bool,
) -> Result<Option<Committed>> {
    // What the workers went by, once the head has moved on from it.
    let mut basis: Option<Head> = None;
    loop {
        let unmoved = |recipe: &&&Recipe| {
            let [now, then] = [&*head, basis.as_ref().unwrap_or(head)]
                .map(|head| head.snapshot.sources.get(&*recipe.name));
            now == then || now == Some(&recipe.source)
        };
        let recipes: Vec<&Recipe> = recipes.iter().filter(unmoved).copied().collect();
        let mut draft =
            Draft::new(lake, head, basis.as_ref().map(|basis| &basis.known), &recipes, receipt)?;
        if more_to_replace && draft.clashed {
            return Ok(None);
        }
        let mut edits = Edits::new(lake, &head.snapshot);
        let record = draft.record(lake, &mut edits, head, &recipes, receipt)?;
        let record = record.map(|record| Record { command: command.into(), ..record });
        let new_files = edits.finish()?;
        let mut committed = Committed { raced: basis.is_some(), ..draft.report(receipt) };
        let mut kept = HashSet::new();
        if let Some(record) = record {
            committed.keyed = !record.steps.is_empty();
            kept.extend(record.new_files().map(|(table, file)| file.path(table)));
            if !lake.commit_inputs(&mut head.snapshot, record, draft.raw)? {
                new_files.iter().for_each(|path| lake.store.discard(path));
                let overtaken = std::mem::replace(head, Head::load(lake)?);
                basis.get_or_insert(overtaken);
                continue;
            }
            committed.made_version = true;
        }
        head.known = draft.settlement.known;
        let written = receipt.files.iter().map(|written| written.file.path(&written.table));
        written.filter(|path| !kept.contains(path)).for_each(|path| lake.store.discard(&path));
        return Ok(Some(committed));
    }
}

/// A version that is decided, and not yet written.
struct Draft {
    settlement: Settlement,
    admission: Admission,
    /// What the lake's inputs hold; read only if some are leaving.
    holdings: HashMap<InputId, Vec<Output>>,
    clashed: bool,
    /// The raw files that its record needs.
    raw: Vec<String>,
}

impl Draft {
    /// An input that clashes fails, so the rows that it would have replaced stay, and those may
    /// clash with others: this goes round until no more are refused.
    fn new(
        lake: &Lake,
        head: &Head,
        basis: Option<&Known>,
        recipes: &[&Recipe],
        receipt: &Receipt,
    ) -> Result<Self> {
        let (mut refused, mut holdings) = (HashMap::new(), HashMap::new());
        loop {
            let mut settlement = Settlement::new(head, basis, recipes, &receipt.outcomes, &refused);
            if holdings.is_empty() && !settlement.leaving.is_empty() {
                holdings = lake.outputs(&head.snapshot)?;
            }
            let mut admission = Admission::new(head, &settlement, &holdings, &receipt.outcomes)?;
            if admission.clashes.is_empty() {
                admission
                    .warnings
                    .drain(..)
                    .for_each(|(input, warning)| settlement.warn(input, warning));
                let clashed = !refused.is_empty();
                return Ok(Self { settlement, admission, holdings, clashed, raw: Vec::new() });
            }
            refused.extend(admission.clashes);
        }
    }

    /// Writes the files that the version needs. `None` if it would change nothing that matters.
    fn record(
        &mut self,
        lake: &Lake,
        edits: &mut Edits,
        head: &Head,
        recipes: &[&Recipe],
        receipt: &Receipt,
    ) -> Result<Option<Record>> {
        let version = head.snapshot.version + 1;
        let rows = self.settlement.changed_rows(&head.known);
        let restamped = |row: &&Input| head.known.get(row.id).is_some() && row.version != version;
        let restamped_bytes: u64 = rows.iter().filter(restamped).map(|row| row.stamp.size).sum();
        let in_use = |recipe: &&&Recipe| match head.snapshot.sources.get(&*recipe.name) {
            Some(recorded) => *recorded != recipe.source,
            None => recipe.is_awaited() || rows.iter().any(|row| row.source == recipe.name),
        };
        let changed_recipes: Vec<&Recipe> = recipes.iter().filter(in_use).copied().collect();
        if changed_recipes.is_empty()
            && restamped_bytes < RESTAMP_BYTES
            && rows.iter().all(|row| restamped(&row))
        {
            return Ok(None);
        }

        let Settlement { leaving, removed, .. } = &self.settlement;
        let ran: HashSet<InputId> =
            rows.iter().map(|row| row.id).filter(|id| self.settlement.ran.contains(id)).collect();
        let mut steps = Vec::new();
        for row in rows.iter().filter(|row| ran.contains(&row.id)) {
            let chain = recipes
                .iter()
                .filter(|recipe| recipe.name == row.source)
                .flat_map(|recipe| &recipe.source.chain);
            steps.extend(chain.zip(1..).map(|(step, position)| Step {
                input: row.id,
                position,
                step,
            }));
        }
        let superseded = |ids: &mut dyn Iterator<Item = InputId>| -> HashSet<InputId> {
            ids.filter(|&id| head.known.get(id).is_some()).chain(removed.iter().copied()).collect()
        };
        edits.provenance(&superseded(&mut rows.iter().map(|row| row.id)), &rows)?;
        edits.provenance(&superseded(&mut ran.iter().copied()), &steps)?;
        edits.provenance(leaving, &self.admission.outputs)?;
        edits.data(&self.admission, &self.settlement, &receipt.files)?;

        let raw: BTreeSet<&str> =
            rows.iter().filter(|row| !row.raw.is_nowhere()).map(|row| &*row.raw.file).collect();
        self.raw = raw.into_iter().map(Into::into).collect();
        let mut changes = edits.changes()?;
        views::reorder(head, &rows, &mut changes);
        let mut record = head.snapshot.next_record("", changes);
        views::follow(&head.snapshot, &mut record);
        for recipe in changed_recipes {
            keep_plugins(lake, &head.snapshot, recipe.chain.steps())?;
            record.sources.insert(recipe.name.to_string(), recipe.source.clone());
        }
        for fate in self.settlement.fates.iter().flatten() {
            *record.inputs.entry(fate.to_string()).or_default() += 1;
        }
        Ok(Some(record))
    }

    fn report(&mut self, receipt: &Receipt) -> Committed {
        let is_data = |output: &&Output| {
            self.admission.router.get(&output.table).is_some_and(|table| table.role == Role::Data)
        };
        let gone = self.settlement.replaced.iter().filter_map(|id| self.holdings.get(id)).flatten();
        let mut committed =
            Committed { displaced: !self.settlement.replaced.is_empty(), ..Committed::default() };
        committed.replaced_rows[0] = gone.filter(is_data).map(|output| output.rows).sum();
        let mut replacers = HashSet::new();
        for (outcome, fate) in receipt.outcomes.iter().zip(&self.settlement.fates) {
            if let (Finding::Ran(arrival, _), Some(Fate::Replaced)) = (&outcome.result, fate) {
                replacers.insert(arrival.id);
            }
        }
        for output in &self.admission.outputs {
            *committed.added.entry(output.table.to_string()).or_default() += output.rows;
            committed.replaced_rows[1] +=
                if replacers.contains(&output.input) && is_data(&output) { output.rows } else { 0 };
        }
        Committed {
            fates: self.settlement.fates.clone(),
            notes: std::mem::take(&mut self.admission.notes),
            ..committed
        }
    }
}
