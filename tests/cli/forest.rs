//! The random forest in a pipeline, and beside scikit-learn. `FIELDLAKE_PYTHON` names an
//! interpreter that has `tests/requirements.txt` installed.

use std::process::Command;

use crate::site::{Ran, Site};

const PIPELINE: &str = "
sources:
  birds: {files: birds.csv, chain: [{use: tabular}]}
  chicks: {files: chicks.csv, chain: [{use: tabular}]}
models:
  m:
    use: rf-classifier
    train: birds
    predict: chicks
    with: {label: gait, features: [force, steps], trees: [3, 10], seeds: [1, 2], folds: 5}
";

/// Synthetic birds. Every other one is lame, with less force and more steps.
fn flock(count: usize) -> Site {
    let site = Site::new();
    let bird = |bird: usize| match bird % 2 {
        0 => format!("{bird},{},{},sound\n", 200 + bird, 10 + bird % 3),
        _ => format!("{bird},{},{},lame\n", 100 + bird, 20 + bird % 3),
    };
    let rows: String = (0..count).map(bird).collect();
    site.write("birds.csv", format!("bird,force,steps,gait\n{rows}"));
    site.write("chicks.csv", "chick,steps,force\n1,21,110\n2,11,210\n3,11,\n");
    site.pipeline(PIPELINE);
    site
}

#[test]
fn a_pipeline_scores_the_grid_and_predicts_another_table() {
    let site = flock(20);
    site.run(&["run"]).exits(0).says("get no prediction");
    assert_eq!(
        site.sql("SELECT trees, seed FROM m_scores WHERE auroc = 1 AND auprc = 1 ORDER BY 1, 2"),
        "3,1 | 3,2 | 10,1 | 10,2"
    );
    assert_eq!(site.sql("SELECT trees, seeds FROM m_summary WHERE best"), "10,2");
    assert_eq!(
        site.sql(
            "SELECT fold, count(bird) FROM m_out_of_fold WHERE predicted = gait GROUP BY 1 ORDER BY 1"
        ),
        "1,4 | 2,4 | 3,4 | 4,4 | 5,4"
    );
    assert_eq!(
        site.sql("SELECT chick, predicted, probability_lame > 0.9 FROM m_predictions ORDER BY 1"),
        "1,lame,true | 2,sound,false | 3,,"
    );
}

#[test]
fn three_birds_are_delivered_and_are_too_few_to_train_on() {
    let site = flock(3);
    site.run(&["run"]).exits(1).says("3 rows are too few to train on").says("at least 10 rows");
    assert_eq!(site.sql("SELECT count(*) FROM birds"), "3");
}

#[test]
fn mistaken_settings_are_refused_before_any_work() {
    for (old, new, expected) in [
        ("[3, 10]", "[3, 0]", "minimum of 1"),
        ("folds: 5", "folds: 1", "minimum of 2"),
        ("[force, steps]", "[force, gait]", "is the label"),
    ] {
        let site = flock(20);
        site.edit(old, new);
        site.run(&["run"]).exits(2).says(expected);
    }
}

fn compare(cases: &[&str]) {
    let site = Site::new();
    let mut python =
        Command::new(std::env::var_os("FIELDLAKE_PYTHON").expect("FIELDLAKE_PYTHON is set"));
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compare_forest.py"));
    python.arg(env!("CARGO_BIN_EXE_fieldlake")).arg(&site.root).args(cases);
    let ran = Ran::from(python.env("FIELDLAKE_CACHE", Site::cache()).output().unwrap()).exits(0);
    assert_eq!(ran.out.matches("agrees").count(), cases.len());
}

#[test]
#[ignore = "needs Python"]
fn scores_agree_with_scikit_learn_on_its_data_sets() {
    compare(&["breast_cancer", "iris", "wine", "digits"]);
}

#[test]
#[ignore = "needs Python"]
fn scores_agree_with_scikit_learn_for_a_named_class_and_limited_trees() {
    compare(&["malignant", "eights"]);
}
