//! The plugin as a whole, on synthetic tables.

use fastrand::Rng;
use fieldlake_sdk::testing::{Recording, model};
use fieldlake_sdk::{Batch, Column, Date, Problem, Value};

use crate::Classifier;
use crate::classes::column;

/// `y` is true in every third row, `signal` is higher there by `gap`, and `noise` tells nothing.
fn flock(rows: usize, gap: f64) -> Batch {
    let mut random = Rng::with_seed(5);
    let labels: Vec<bool> = (0..rows).map(|row| row % 3 == 0).collect();
    let signal: Vec<f64> = labels.iter().map(|&y| random.f64() + f64::from(y) * gap).collect();
    Batch::new([
        Column::new("bird", Vec::from_iter(0..rows as i64)),
        Column::new("signal", signal),
        Column::new("noise", (0..rows).map(|_| random.f64()).collect::<Vec<_>>()),
        Column::new("y", labels),
    ])
}

fn with(mut batch: Batch, column: Column) -> Batch {
    batch.columns.retain(|old| old.name != column.name);
    batch.columns.push(column);
    batch
}

fn texts(name: &str, cycle: &[&str], rows: usize) -> Column {
    column::<str>(name, cycle.iter().cycle().take(rows).map(|&text| Some(text)))
}

fn rows(batch: &Batch, rows: &[usize]) -> Batch {
    Batch::new(batch.columns.iter().map(|column| column.take(rows)))
}

/// `more` adds to, or replaces, the usual settings.
fn settings(more: &str) -> String {
    let usual = [r#""label": "y""#, r#""features": ["signal", "noise"]"#, r#""trees": 10"#];
    let kept = usual.into_iter().filter(|pair| !more.contains(pair.split(' ').next().unwrap()));
    let pairs: Vec<&str> = kept.chain([more]).filter(|pair| !pair.is_empty()).collect();
    format!("{{{}}}", pairs.join(", "))
}

fn run(table: &Batch, more: &str) -> [Recording; 2] {
    model::<Classifier>(vec![table.clone()], table.clone(), &settings(more)).unwrap()
}

fn refusal(table: &Batch, more: &str) -> Problem {
    model::<Classifier>(vec![table.clone()], table.clone(), &settings(more)).unwrap_err()
}

fn all<'a, T: Value + ?Sized>(from: &'a Recording, table: &str, name: &str) -> Vec<T::Item<'a>> {
    from.column::<T>(table, name).into_iter().map(Option::unwrap).collect()
}

#[test]
fn classes_that_lie_apart_are_learned_from_the_feature_that_parts_them() {
    let [trained, predicted] = run(&flock(60, 2.0), r#""max_features": "all""#);
    assert_eq!(all::<f64>(&trained, "scores", "auroc"), [1.0]);
    assert_eq!(all::<f64>(&trained, "scores", "auprc"), [1.0]);
    assert_eq!(all::<f32>(&trained, "scores", "accuracy"), [1.0]);
    assert_eq!(all::<f64>(&trained, "importances", "importance"), [1.0, 0.0]);
    assert_eq!(trained.column::<f64>("summary", "auroc_sd"), [None]);
    for (recording, table) in [(&trained, "out_of_fold"), (&predicted, "predictions")] {
        assert_eq!(all::<bool>(recording, table, "predicted"), all::<bool>(recording, table, "y"));
        assert_eq!(all::<i64>(recording, table, "bird"), Vec::from_iter(0..60));
    }
    assert!(trained.warnings.is_empty() && predicted.warnings.is_empty());
}

#[test]
fn noise_scores_as_chance_though_the_forest_has_it_by_heart() {
    let [trained, predicted] = run(&flock(300, 0.0), "");
    assert!((all::<f64>(&trained, "scores", "auroc")[0] - 0.5).abs() < 0.1);
    let [found, truth] =
        ["predicted", "y"].map(|name| all::<bool>(&predicted, "predictions", name));
    assert!(found.iter().zip(truth).filter(|(found, truth)| *found == truth).count() > 270);
}

#[test]
fn a_group_keeps_an_animal_from_being_scored_on_its_own_rows() {
    let walks = rows(&flock(90, 0.0), &Vec::from_iter((0..360).map(|row| row % 90)));
    let auroc = |trained: &Recording| all::<f64>(trained, "scores", "auroc")[0];
    assert!(auroc(&run(&walks, "")[0]) > 0.95);
    let [trained, _] = run(&walks, r#""group": "bird""#);
    assert!(auroc(&trained) < 0.7);
    let folds = all::<i64>(&trained, "out_of_fold", "fold");
    assert!(folds.chunks(90).all(|walk| walk == &folds[..90]));
}

#[test]
fn a_cell_is_the_same_alone_as_in_a_grid_and_the_best_mean_is_refitted() {
    let table = flock(45, 0.4);
    let [grid, predicted] = run(&table, r#""trees": [10, 1, 4], "seeds": [7, 2]"#);
    assert_eq!(all::<i64>(&grid, "scores", "trees"), [1, 1, 4, 4, 10, 10]);
    let scores = all::<f64>(&grid, "scores", "auroc");
    let [alone, _] = run(&table, r#""trees": 4, "seeds": 2"#);
    assert_eq!(all::<f64>(&alone, "scores", "auroc"), [scores[3]]);

    let means = all::<f64>(&grid, "summary", "auroc_mean");
    let sd = all::<f64>(&grid, "summary", "auroc_sd")[1];
    assert_eq!(means[1], (scores[2] + scores[3]) / 2.0);
    assert!(sd > 0.0 && (sd - (scores[2] - scores[3]).abs() / 2f64.sqrt()).abs() < 1e-12);
    let best = all::<bool>(&grid, "summary", "best").iter().position(|&best| best).unwrap();
    assert!(means.iter().all(|&mean| mean <= means[best]));
    let [alone, expected] = run(&table, &format!(r#""trees": {}, "seeds": 7"#, [1, 4, 10][best]));
    assert_eq!(predicted.batches, expected.batches);
    assert_eq!(grid.batches[..2], alone.batches[..2]);
}

#[test]
fn results_do_not_depend_on_batches() {
    let table = flock(40, 0.5);
    let cut = [0..0, 0..7, 7..8, 8..40].map(|range| rows(&table, &Vec::from_iter(range)));
    let [parts, predicted] = model::<Classifier>(cut.into(), table.clone(), &settings("")).unwrap();
    let [whole, expected] = run(&table, "");
    let held_out = |trained| all::<f64>(trained, "out_of_fold", "probability_true");
    assert_eq!(held_out(&parts), held_out(&whole));
    assert_eq!(predicted.batches, expected.batches);
}

#[test]
fn labels_of_every_kind_give_the_same_forest() {
    let table = flock(30, 0.5);
    let expected = all::<f64>(&run(&table, "")[1], "predictions", "probability_true");
    for (label, header) in [
        (Column::new("y", [1i8, -1, -1].repeat(10)), "probability_1"),
        (Column::new("y", [-1.0, -2.0, -2.0].repeat(10)), "probability_minus_1"),
        (texts("y", &["Very lame", "Fine", "Fine"], 30), "probability_very_lame"),
        (texts("y", &["A-", "A+", "A+"], 30), "probability_a_2"),
    ] {
        let [_, predicted] = run(&with(table.clone(), label), "");
        assert_eq!(all::<f64>(&predicted, "predictions", header), expected);
    }
}

#[test]
fn many_classes_score_as_the_mean_of_each_as_positive() {
    let table = with(flock(45, 0.5), Column::new("y", [1, 2, 3].repeat(15)));
    let auprc = |more| all::<f64>(&run(&table, more)[0], "scores", "auprc")[0];
    let each = [r#""positive": 1"#, r#""positive": 2.0"#, r#""positive": "3""#].map(auprc);
    assert!(each[0] > each[1]);
    assert_eq!(auprc(""), each.iter().sum::<f64>() / 3.0);
    assert_eq!(refusal(&table, r#""positive": 4"#).hint.unwrap(), "the classes are 1, 2, 3");
}

#[test]
fn incomplete_rows_are_listed_and_neither_learned_from_nor_predicted() {
    let clean = flock(30, 0.5);
    let padded = rows(&clean, &Vec::from_iter([0, 0, 0].into_iter().chain(0..30)));
    let mut signal = padded.column("signal").unwrap().numbers(33).unwrap().into_owned();
    signal[..2].copy_from_slice(&[f64::NAN, f64::INFINITY]);
    let labels = (0..33).map(|row| (row != 2).then_some(row % 3 == 0));
    let table = with(with(padded, Column::new("signal", signal)), column::<bool>("y", labels));
    let ([trained, predicted], [expected, _]) = (run(&table, ""), run(&clean, ""));
    assert_eq!(
        trained.warnings[0].message,
        "left out 3 of 33 rows for missing or infinite values (y in 1, signal in 2)"
    );
    let held_out = |from: &Recording| from.column::<f64>("out_of_fold", "probability_true");
    assert_eq!(held_out(&trained), [vec![None; 3], held_out(&expected)].concat());
    let verdicts = predicted.column::<bool>("predictions", "predicted");
    assert_eq!(verdicts[..4], [None, None, verdicts[3], Some(verdicts[2].unwrap())]);
    assert_eq!(predicted.warnings.len(), 1);
}

#[test]
fn a_table_that_cannot_be_trained_on_says_why() {
    let table = flock(30, 0.5);
    let changed = |column| with(table.clone(), column);
    let dates = |name| column::<Date>(name, (0..30).map(|day| Some(Date(day % 2))));
    let pens = changed(Column::new("pen", [1, 2, 3, 4, 4].repeat(6)));
    for (table, more, expected) in [
        (flock(3, 1.0), "", "3 rows are too few to train on: 5 folds need at least 10 rows"),
        (flock(1, 1.0), "", "1 row is too few"),
        (flock(12, 1.0), "", "the class y = true has 4 rows, too few to train on"),
        (pens, r#""group": "pen""#, r#"y = false has 4 "pen" groups"#),
        (changed(texts("y", &["a", " "], 30)), "", "all 15 rows have one class, y = a; left out"),
        (changed(Column::new("noise", vec![f64::NAN; 30])), "", "(noise in 30)"),
        (changed(Column::new("y", [0.5, 1.0].repeat(15))), "", "0.5, which is no whole number"),
        (changed(dates("y")), "", "must hold booleans, whole numbers or text"),
        (changed(dates("noise")), "", "holds dates or times"),
        (changed(texts("noise", &["1,5"], 30)), "", r#"the feature "noise" holds text"#),
        (changed(Column::new("y", vec![1; 30]).lists((1..=30).collect())), "", "holds lists"),
        (flock(300, 1.0), r#""label": "bird""#, "has 300 classes"),
        (table.clone(), r#""features": "sginal""#, r#"there is no column "sginal""#),
        (table.clone(), r#""features": "Y""#, "is the label"),
    ] {
        let message = refusal(&table, more).message;
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn settings_are_checked_before_any_rows() {
    let problem = |more| model::<Classifier>(vec![], flock(0, 0.0), &settings(more)).unwrap_err();
    for (more, key) in [
        (r#""folds": 1"#, "folds"),
        (r#""trees": []"#, "trees"),
        (r#""seeds": [1, 1]"#, "seeds"),
        (r#""features": ["a", "y"]"#, "features"),
        (r#""features": "_input""#, "features"),
        (r#""group": "y""#, "group"),
        (r#""max_features": 3"#, "max_features"),
    ] {
        assert_eq!(problem(more).place.unwrap(), key);
    }
    assert_eq!(problem("").code, "too-few-rows");
}

#[test]
fn default_features_are_the_measured_numbers_and_booleans() {
    let mut table = flock(30, 0.5);
    table.columns.extend([
        Column::new("_input", vec![1i64; 30]),
        Column::new("sample", vec![1i64; 30]).axis(),
        Column::new("male", vec![true; 30]),
        texts("note", &["a"], 30),
    ]);
    let [trained, _] = run(&table, r#""features": null, "group": "bird""#);
    assert_eq!(all::<str>(&trained, "importances", "feature"), ["signal", "noise", "male"]);
    assert_eq!(trained.warnings[0].code, "default-features");
}

#[test]
fn an_own_column_gives_way_to_the_models() {
    let mut table = flock(30, 0.5);
    table.columns.extend(["fold", "own_fold", "predicted"].map(|name| texts(name, &[name], 30)));
    let [trained, predicted] = run(&table, "");
    assert_eq!(all::<str>(&trained, "out_of_fold", "own_own_fold")[0], "fold");
    assert_eq!(
        predicted.columns("predictions")[4..].join(" "),
        "fold own_fold own_predicted predicted probability_false probability_true"
    );
}

#[test]
fn predicting_needs_the_features_in_any_order_and_nothing_else() {
    let table = flock(30, 0.5);
    let predict = |new| model::<Classifier>(vec![table.clone()], new, &settings(""));
    let only = |names: &[&str]| Batch::new(names.iter().map(|n| table.column(n).unwrap().clone()));
    let found = |new| all::<f64>(&predict(new).unwrap()[1], "predictions", "probability_true");
    assert_eq!(found(only(&["noise", "signal"])), found(table.clone()));
    assert_eq!(found(flock(0, 0.0)), [0.0; 0]);
    assert_eq!(predict(only(&["noise"])).unwrap_err().code, "no-such-column");
}
