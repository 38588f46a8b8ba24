//! The tables that the model emits.

use fieldlake_sdk::{Batch, Column, Output, same_name};
use ndarray::{ArrayView2, s};

use crate::classes::{Classes, column};
use crate::examples::Examples;
use crate::forest::likeliest;
use crate::grid::{Cell, Score, Summary};

fn each<T, V>(name: &str, rows: &[T], value: impl Fn(&T) -> V) -> Column
where
    Vec<V>: Into<fieldlake_sdk::Values>,
{
    Column::new(name, rows.iter().map(value).collect::<Vec<V>>())
}

fn floats<T>(name: &str, rows: &[T], value: impl Fn(&T) -> Option<f64>) -> Column {
    column::<f64>(name, rows.iter().map(value))
}

pub fn scores(scores: &[Score], best: &Cell, output: &mut Output) {
    let columns = [
        each("trees", scores, |score| score.trees as i64).axis(),
        each("seed", scores, |score| i64::from(score.seed)).axis(),
        each("auroc", scores, |score| score.pooled.roc),
        each("auprc", scores, |score| score.pooled.precision),
        floats("auroc_by_fold", scores, |score| Some(score.by_fold?.roc)),
        floats("auprc_by_fold", scores, |score| Some(score.by_fold?.precision)),
        each("accuracy", scores, |score| score.accuracy),
        column::<f32>("mcc", scores.iter().map(|score| score.mcc)),
        each("refitted", scores, |score| (score.trees, score.seed) == (best.trees, best.seed)),
    ];
    output.emit("scores", columns);
}

pub fn summary(rows: &[Summary], best: &Cell, output: &mut Output) {
    let columns = [
        each("trees", rows, |row| row.trees as i64).axis(),
        each("seeds", rows, |row| row.seeds as i64),
        each("auroc_mean", rows, |row| row.auroc.mean),
        floats("auroc_sd", rows, |row| row.auroc.sd),
        each("auprc_mean", rows, |row| row.auprc.mean),
        floats("auprc_sd", rows, |row| row.auprc.sd),
        each("best", rows, |row| row.trees == best.trees),
    ];
    output.emit("summary", columns);
}

pub fn importances(features: &[String], importances: Vec<f64>, output: &mut Output) {
    let names = column::<str>("feature", features.iter().map(|name| Some(&**name)));
    output.emit("importances", [names, Column::new("importance", importances)]);
}

pub fn classes(Examples { classes, sizes, scored, .. }: &Examples, output: &mut Output) {
    let all = Vec::from_iter(0..sizes.len());
    let columns = [
        classes.column("class", all.iter().copied().map(Some)),
        each("examples", sizes, |&size| size as i64),
        each("positive", &all, |&class| *scored == [class]),
        column::<str>("probability_column", classes.headers().iter().map(|name| Some(&**name))),
    ];
    output.emit("classes", columns);
}

/// A cell's out-of-fold predictions and curves.
pub fn cell(cell: &Cell, examples: &Examples, output: &mut Output) {
    let trees = Column::constant::<i64>("trees", cell.trees as i64).axis();
    let seed = Column::constant::<i64>("seed", cell.seed.into()).axis();
    let mut fold_of = vec![0; cell.probabilities.nrows()];
    for (rows, fold) in cell.folds.iter().zip(1..) {
        rows.iter().for_each(|&row| fold_of[row] = fold);
    }

    let (mut rest, mut start) = (&examples.used[..], 0);
    for batch in &examples.batches {
        let used;
        (used, rest) = rest.split_at(batch.rows as usize);
        let end = start + used.iter().filter(|&&used| used).count();
        let folds = column::<i64>("fold", spread(used).map(|row| Some(fold_of[start + row?])));
        let mut added = vec![trees.clone(), seed.clone(), folds];
        let probabilities = cell.probabilities.slice(s![start..end, ..]);
        added.extend(verdicts(&examples.classes, probabilities, used));
        output.emit_batch("out_of_fold", beside(batch.clone(), added));
        start = end;
    }

    for &class in &examples.scored {
        let curve = cell.curve(examples, class, 0..fold_of.len());
        let points = &curve.points[..];
        let rate = |count: u32, total: u32| f64::from(count) / f64::from(total);
        let finite = |value: f64| value.is_finite().then_some(value);
        let columns = [
            trees.clone(),
            seed.clone(),
            examples.classes.column("class", points.iter().map(|_| Some(class))),
            floats("threshold", points, |point| finite(point.threshold)),
            each("false_positive_rate", points, |at| rate(at.false_positives, curve.negatives)),
            each("true_positive_rate", points, |at| rate(at.true_positives, curve.positives)),
            floats("precision", points, |point| finite(point.precision())),
        ];
        output.emit("curves", columns);
    }
}

/// For each row, its index among those that are used.
fn spread(used: &[bool]) -> impl Iterator<Item = Option<usize>> {
    let mut indexes = 0..;
    used.iter().map(move |&used| if used { indexes.next() } else { None })
}

/// The predicted class and each class's probability. `probabilities` has only the used rows.
pub fn verdicts(classes: &Classes, probabilities: ArrayView2<f64>, used: &[bool]) -> Vec<Column> {
    let predicted = spread(used).map(|row| Some(likeliest(probabilities.row(row?))));
    let mut columns = vec![classes.column("predicted", predicted)];
    for (header, values) in classes.headers().iter().zip(probabilities.columns()) {
        columns.push(column::<f64>(header, spread(used).map(|row| Some(values[row?]))));
    }
    columns
}

/// The rows' own columns and then the model's, whose names mean the same in every table: an own
/// column that has one of them gives way.
pub fn beside(mut batch: Batch, added: Vec<Column>) -> Batch {
    let has = |columns: &[Column], name: &str| columns.iter().any(|own| same_name(&own.name, name));
    for index in 0..batch.columns.len() {
        let mut name = batch.columns[index].name.clone();
        if has(&added, &name) {
            while has(&batch.columns, &name) {
                name.insert_str(0, "own_");
            }
            batch.columns[index].name = name;
        }
    }
    batch.columns.extend(added);
    batch
}
