"""Check rf-classifier against scikit-learn, on the public data sets that scikit-learn ships.

Usage: compare_forest.py FIELDLAKE FOLDER CASE...

Every metric and curve must equal scikit-learn's on fieldlake's own out-of-fold predictions. On the
same folds, the mean AUROC over the seeds must be within 0.01 of scikit-learn's forest.
"""

import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose
from sklearn import datasets, metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import PredefinedSplit, cross_val_predict

SEEDS = [1, 2, 3]

# A few trees give many tied probabilities. Forests are compared at the last, where chance is small.
TREES = [3, 100]

CASES = {
    "breast_cancer": (datasets.load_breast_cancer, {}),
    "iris": (datasets.load_iris, {}),
    "wine": (datasets.load_wine, {}),
    "digits": (datasets.load_digits, {}),
    "malignant": (datasets.load_breast_cancer, {"positive": 0, "max_depth": 2, "min_samples_leaf": 5}),
    "eights": (datasets.load_digits, {"positive": 8, "max_depth": 5, "max_features": "log2"}),
}


def train(fieldlake, folder, x, y, settings):
    """Runs a pipeline, and returns a function that gives a query's columns."""
    features = [f"x{index}" for index in range(x.shape[1])]
    folder.mkdir(parents=True)
    with open(folder / "data.csv", "w", newline="") as file:
        rows = ([row, int(y[row]), *x[row].tolist()] for row in range(len(y)))
        csv.writer(file).writerows([["id", "y", *features], *rows])
    settings = {"label": "y", "features": features, "trees": TREES, "seeds": SEEDS, "report": "all", **settings}
    pipeline = {
        "sources": {"data": {"files": "data.csv", "chain": [{"use": "tabular"}]}},
        "models": {"m": {"use": "rf-classifier", "train": "data", "predict": "data", "with": settings}},
    }
    (folder / "fieldlake.yaml").write_text(json.dumps(pipeline))
    command = [fieldlake, "--lake", folder / "lake"]
    subprocess.run([*command, "run", folder], check=True, stdout=subprocess.DEVNULL)

    def sql(query):
        rows = json.loads(subprocess.check_output([*command, "sql", query, "--format", "json"]))
        names = {name for row in rows for name in row}
        return {name: np.array([row.get(name) for row in rows], dtype=float) for name in names}

    return sql


def where(table, **values):
    chosen = np.all([table[name] == value for name, value in values.items()], axis=0)
    return {name: column[chosen] for name, column in table.items()}


def probabilities(table, y):
    return np.column_stack([table[f"probability_{label}"] for label in np.unique(y)])


def areas(y, predicted, positive):
    if positive is None:
        return metrics.roc_auc_score(y, predicted, multi_class="ovr"), metrics.average_precision_score(y, predicted)
    truth, score = y == positive, predicted[:, positive]
    return metrics.roc_auc_score(truth, score), metrics.average_precision_score(truth, score)


def equal(found, expected, tolerance=1e-12):
    assert_allclose(np.ravel(found), np.ravel(expected), rtol=0, atol=tolerance, equal_nan=False)


def check_cell(y, positive, score, held_out, curves):
    predicted = probabilities(held_out, y)
    equal(held_out["y"], y)
    equal(held_out["predicted"], predicted.argmax(axis=1))
    equal([score["auroc"], score["auprc"]], areas(y, predicted, positive))
    folds = [held_out["fold"] == fold for fold in range(1, 6)]
    by_fold = np.mean([areas(y[rows], predicted[rows], positive) for rows in folds], axis=0)
    equal([score["auroc_by_fold"], score["auprc_by_fold"]], by_fold)
    # These two are float32.
    equal(score["accuracy"], metrics.accuracy_score(y, held_out["predicted"]), 1e-6)
    equal(score["mcc"], metrics.matthews_corrcoef(y, held_out["predicted"]), 1e-6)
    for label in np.unique(y) if positive is None else [positive]:
        curve = where(curves, **{"class": label})
        fpr, tpr, thresholds = metrics.roc_curve(y == label, predicted[:, label], drop_intermediate=False)
        equal([curve["false_positive_rate"], curve["true_positive_rate"]], [fpr, tpr])
        equal(curve["threshold"][1:], thresholds[1:])
        equal(curve["precision"][1:], metrics.precision_recall_curve(y == label, predicted[:, label])[0][-2::-1])


def compare(fieldlake, folder, case):
    load, settings = CASES[case]
    x, y = load(return_X_y=True)
    positive = settings.get("positive", 1 if y.max() == 1 else None)
    sql = train(fieldlake, folder / case, x, y, settings)
    scores, summary = sql("SELECT * FROM m_scores"), sql("SELECT * FROM m_summary")
    columns = ", ".join(f"probability_{label}" for label in np.unique(y))
    held_out = sql(f"SELECT trees, seed, fold, y, predicted, {columns} FROM m_out_of_fold ORDER BY id")
    curves = sql("SELECT * FROM m_curves ORDER BY threshold DESC NULLS FIRST")
    for trees in TREES:
        for seed in SEEDS:
            check_cell(y, positive, *(where(table, trees=trees, seed=seed) for table in (scores, held_out, curves)))
        for area in "auroc", "auprc":
            values, row = where(scores, trees=trees)[area], where(summary, trees=trees)
            equal([row[f"{area}_mean"], row[f"{area}_sd"]], [values.mean(), values.std(ddof=1)])

    shape = {key: value for key, value in settings.items() if key != "positive"}
    peer = []
    for seed in SEEDS:
        folds = PredefinedSplit(where(held_out, trees=TREES[-1], seed=seed)["fold"])
        forest = RandomForestClassifier(TREES[-1], random_state=seed, **shape)
        peer.append(areas(y, cross_val_predict(forest, x, y, cv=folds, method="predict_proba"), positive)[0])
    ours, theirs = where(summary, trees=TREES[-1])["auroc_mean"].item(), np.mean(peer)
    equal(ours, theirs, 0.01)

    # The refitted forests differ by chance alone.
    forest = RandomForestClassifier(TREES[-1], random_state=1, **shape).fit(x, y)
    predicted = probabilities(sql(f"SELECT {columns} FROM m_predictions ORDER BY id"), y)
    distance = np.abs(predicted - forest.predict_proba(x)).mean()
    assert distance < 0.02, distance
    importances = sql("SELECT importance FROM m_importances ORDER BY CAST(substr(feature, 2) AS INT)")["importance"]
    equal(importances.sum(), 1)
    likeness = np.corrcoef(importances, forest.feature_importances_)[0, 1]
    assert likeness > 0.8, likeness
    print(f"{case} agrees: AUROC {ours:.4f} and {theirs:.4f}, importances correlate {likeness:.2f}", flush=True)


if __name__ == "__main__":
    for name in sys.argv[3:]:
        compare(sys.argv[1], Path(sys.argv[2]), name)
