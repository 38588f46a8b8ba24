//! From the training table to a data set, with every reason why a table cannot be trained on.

use std::collections::BTreeSet;

use fieldlake_sdk::{Batch, Column, Key, Output, Problem, Result, Shape, Values};
use ndarray::{Array1, Axis};

use crate::classes::Classes;
use crate::features;
use crate::forest::Dataset;
use crate::ranked::Ranked;
use crate::settings::{Settings, check_roles};

pub struct Examples {
    /// The table as it came.
    pub batches: Vec<Batch>,
    /// For each row of the table, whether it is in the data set.
    pub used: Vec<bool>,
    pub dataset: Dataset,
    /// The group of each row of the data set, numbered from 0 with no gaps.
    pub groups: Vec<usize>,
    pub features: Vec<String>,
    pub classes: Classes,
    /// How many rows each class has.
    pub sizes: Vec<usize>,
    /// The classes whose areas are averaged: the positive one, or all.
    pub scored: Vec<usize>,
}

impl Examples {
    pub fn read(settings: &Settings, batches: Vec<Batch>, output: &mut Output) -> Result<Self> {
        let folds = usize::from(settings.folds);
        let total = batches.iter().map(|batch| batch.rows as usize).sum();
        check_enough(total, folds, "")?;

        let header = header(&batches);
        let label = header.require(&settings.label)?;
        let group = settings.group.as_ref().map(|name| header.require(name)).transpose()?;
        let features = match settings.named_features() {
            Some(names) => names
                .iter()
                .map(|name| Ok(header.require(name)?.name.clone()))
                .collect::<Result<_>>()?,
            None => default_features(&header, label, group, output)?,
        };
        check_roles(&label.name, group.map(|group| &*group.name), Some(&features))?;

        let values = features::read(&batches, &features)?;
        let labels = keys(&batches, label)?;
        let groups = group.map(|group| keys(&batches, group)).transpose()?;
        let mut used = features::complete(&values);
        let mut gaps = Vec::new();
        for (column, keys) in [(label, &labels)].into_iter().chain(group.zip(groups.as_ref())) {
            used.iter_mut().zip(keys).for_each(|(used, &key)| *used &= key != Key::Missing);
            gaps.push((&column.name, keys.iter().filter(|&&key| key == Key::Missing).count()));
        }
        for (name, column) in features.iter().zip(values.columns()) {
            gaps.push((name, column.iter().filter(|value| !value.is_finite()).count()));
        }
        let rows = features::chosen(&used);
        let left_out = left_out(total, rows.len(), &gaps);
        let aside = left_out.as_ref().map_or(String::new(), |text| format!("; {text}"));
        check_enough(rows.len(), folds, &aside)?;

        let (distinct, targets) = numbered(&labels, &rows);
        let classes = Classes::new(label, &distinct)?;
        let names = classes.names();
        if let [only] = &names[..] {
            let (rows, label) = (rows.len(), &label.name);
            let message = format!("all {rows} rows have one class, {label} = {only}{aside}");
            return Err(Problem::new("one-class", message)
                .hint("a classifier needs rows of at least two classes"));
        }
        let scored = scored(settings, &names)?;
        let (groups, unit) = match groups.zip(group) {
            Some((keys, group)) => (numbered(&keys, &rows).1, format!("{:?} group", group.name)),
            None => ((0..rows.len()).collect(), "row".into()),
        };
        let pairs: BTreeSet<(usize, usize)> = targets.iter().copied().zip(groups.clone()).collect();
        let spread = tally(pairs.iter().map(|pair| pair.0), names.len());
        if let Some((&count, name)) = spread.iter().zip(&names).min().filter(|min| *min.0 < folds) {
            let (label, found) = (&label.name, counted(count, &unit));
            let message = format!(
                "the class {label} = {name} has {found}, too few to train on: {folds} folds need {folds} of each class{aside}"
            );
            let fewer = if count > 1 { format!("set `folds: {count}`, ") } else { String::new() };
            let hint = format!("{fewer}add data, or merge or drop the class in SQL");
            return Err(Problem::new("rare-class", message).hint(hint));
        }

        if let Some(message) = left_out {
            let hint = "to keep them, fill the gaps in SQL or choose other `features`";
            output.warn(Problem::new("incomplete-rows", message).hint(hint));
        }
        let sizes = tally(targets.iter().copied(), names.len());
        let dataset = Dataset::new(Ranked::new(values.select(Axis(0), &rows)), targets.into())
            .with_weights(Array1::ones(rows.len()));
        Ok(Self { batches, used, dataset, groups, features, classes, sizes, scored })
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn tally(classes: impl Iterator<Item = usize>, count: usize) -> Vec<usize> {
    let mut sizes = vec![0; count];
    classes.for_each(|class| sizes[class] += 1);
    sizes
}

fn check_enough(rows: usize, folds: usize, aside: &str) -> Result<()> {
    let needed = 2 * folds;
    if rows >= needed {
        return Ok(());
    }
    let (found, verb) = (counted(rows, "row"), if rows == 1 { "is" } else { "are" });
    let message = format!(
        "{found} {verb} too few to train on: {folds} folds need at least {needed} rows, {folds} of each class{aside}"
    );
    Err(Problem::new("too-few-rows", message)
        .hint("add labelled rows; a score worth trusting takes dozens of each class"))
}

/// Every column of the table with its type, and no rows.
fn header(batches: &[Batch]) -> Batch {
    let mut columns: Vec<Column> = Vec::new();
    for column in batches.iter().flat_map(|batch| &batch.columns) {
        match columns.iter_mut().find(|known| known.name == column.name) {
            Some(known) if known.values == Values::Unknown => *known = column.take(&[]),
            Some(_) => {}
            None => columns.push(column.take(&[])),
        }
    }
    Batch { rows: 0, columns }
}

fn default_features(
    header: &Batch,
    label: &Column,
    group: Option<&Column>,
    output: &mut Output,
) -> Result<Vec<String>> {
    let suits = |column: &&Column| {
        let has_role = *column == label || Some(*column) == group;
        let measured = !column.name.starts_with('_') && !column.is_axis();
        let typed = column.values != Values::Unknown;
        !has_role && measured && typed && features::numbers(column, 0).is_some()
    };
    let names: Vec<_> =
        header.columns.iter().filter(suits).map(|column| column.name.clone()).collect();
    if names.is_empty() {
        let message = "the table has no column of numbers or booleans to learn from";
        return Err(Problem::new("no-features", message));
    }
    let message = format!("`features` is not set, so the forest learns from {}", names.join(", "));
    let hint = "list the features, leaving out identifiers and whatever the label was made from";
    output.warn(Problem::new("default-features", message).hint(hint));
    Ok(names)
}

/// A column's values over all batches. Blank text is missing.
fn keys<'a>(batches: &'a [Batch], column: &Column) -> Result<Vec<Key<'a>>> {
    if matches!(column.shape, Shape::Lists(_)) {
        let message = format!("{:?} holds lists, not one value for each row", column.name);
        return Err(Problem::new("bad-label", message));
    }
    let mut keys = Vec::new();
    for batch in batches {
        let column = batch.column(&column.name);
        keys.extend((0..batch.rows as usize).map(|row| match column.map(|found| found.key(row)) {
            Some(Key::Bytes(text)) if text.trim_ascii().is_empty() => Key::Missing,
            key => key.unwrap_or(Key::Missing),
        }));
    }
    Ok(keys)
}

/// The different keys of these rows in order, and each row's index among them.
fn numbered<'a>(keys: &[Key<'a>], rows: &[usize]) -> (Vec<Key<'a>>, Vec<usize>) {
    let distinct = Vec::from_iter(rows.iter().map(|&row| keys[row]).collect::<BTreeSet<_>>());
    let index = |&row: &usize| distinct.partition_point(|&key| key < keys[row]);
    let indexes = rows.iter().map(index).collect();
    (distinct, indexes)
}

fn left_out(total: usize, used: usize, gaps: &[(&String, usize)]) -> Option<String> {
    let gaps = gaps.iter().filter(|gap| gap.1 > 0).map(|(name, rows)| format!("{name} in {rows}"));
    let (count, gaps) = (total - used, gaps.collect::<Vec<_>>().join(", "));
    (count > 0).then(|| {
        format!("left out {count} of {total} rows for missing or infinite values ({gaps})")
    })
}

fn scored(settings: &Settings, names: &[String]) -> Result<Vec<usize>> {
    let Some(positive) = settings.positive.as_ref().map(|positive| positive.text()) else {
        return Ok(if names.len() == 2 { vec![1] } else { (0..names.len()).collect() });
    };
    let class = names.iter().position(|name| *name == positive).ok_or_else(|| {
        Problem::setting("positive", format!("no row has {} = {positive}", settings.label))
            .hint(format!("the classes are {}", names.join(", ")))
    })?;
    Ok(vec![class])
}
