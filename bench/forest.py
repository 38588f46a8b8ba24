#!/usr/bin/env python3
"""Time the gait study's grid beside scikit-learn on synthetic birds, and print a Markdown table.

fieldlake's time is a whole `fieldlake run --jobs 1` into a new lake: starting, reading the CSV file,
cross-validating, scoring, refitting and storing. scikit-learn's is its calls of `fit` alone, on one core.
"""

import json
import resource
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ingest import arguments_parser
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier  # type: ignore[import-untyped]
from sklearn.model_selection import StratifiedKFold  # type: ignore[import-untyped]

FEATURES = ["peak_force", "time_on_plate", "steps"]
TREES = [3, 10, 25, 40]
SEEDS = [1, 2, 3, 4, 5]
FOLDS = 5


@dataclass(frozen=True)
class Case:
    rows: int
    max_depth: int | None


CASES = {
    "84 rows, depth 5": Case(84, 5),
    "30,000 rows, depth 5": Case(30000, 5),
    "30,000 rows, any depth": Case(30000, None),
}


@dataclass(frozen=True)
class Timing:
    wall: float
    processor: float


def birds(rows: int) -> NDArray[np.float64]:
    """The features and then the label. The classes overlap, so trees grow deep."""
    random = np.random.default_rng(1)
    lame = random.random(rows) < 0.4
    force, seconds = random.normal(210 - 15 * lame, 20), random.lognormal(0.5 + 0.3 * lame, 0.4)
    return np.column_stack([force, seconds, random.poisson(12 + 2 * lame), lame])


def write_pipeline(folder: Path, table: NDArray[np.float64], case: Case) -> None:
    np.savetxt(folder / "birds.csv", table, "%.17g", ",", header=",".join([*FEATURES, "lame"]), comments="")
    grid = {"trees": TREES, "seeds": SEEDS, "folds": FOLDS, "max_depth": case.max_depth}
    model = {"use": "rf-classifier", "train": "birds", "with": {"label": "lame", "features": FEATURES, **grid}}
    source = {"files": "birds.csv", "chain": [{"use": "tabular"}]}
    (folder / "fieldlake.yaml").write_text(json.dumps({"sources": {"birds": source}, "models": {"gait": model}}))


def time_fieldlake(fieldlake: Path, folder: Path) -> Timing:
    def processor() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    with tempfile.TemporaryDirectory(dir=folder.parent) as lake:
        command: list[str | Path] = [fieldlake, "--lake", lake, "run", folder, "--jobs", "1"]
        wall, used = time.perf_counter(), processor()
        subprocess.run(command, check=True, capture_output=True)
        return Timing(time.perf_counter() - wall, processor() - used)


def time_peer(table: NDArray[np.float64], case: Case) -> Timing:
    x, y = table[:, :-1], table[:, -1]
    wall = processor = 0.0
    for seed in SEEDS:
        for rows, _ in StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(x, y):
            training = x[rows], y[rows]
            for trees in TREES:
                forest = RandomForestClassifier(trees, max_depth=case.max_depth, random_state=seed, n_jobs=1)
                started, used = time.perf_counter(), time.process_time()
                forest.fit(*training)
                wall += time.perf_counter() - started
                processor += time.process_time() - used
    return Timing(wall, processor)


def measure(name: str, fieldlake: Path, runs: int) -> None:
    """The two programs take turns, so that both meet the same state of the machine."""
    case = CASES[name]
    table = birds(case.rows)
    with tempfile.TemporaryDirectory() as work:
        folder = Path(work) / "pipeline"
        folder.mkdir()
        write_pipeline(folder, table, case)
        # The first run compiles the plugins into the cache.
        time_fieldlake(fieldlake, folder)
        turns = [(time_fieldlake(fieldlake, folder), time_peer(table, case)) for _ in range(runs)]
    cells = [name]
    for clock in "wall", "processor":
        ours, theirs = (statistics.median(getattr(turn[side], clock) for turn in turns) for side in (0, 1))
        cells += [f"{ours:.3f} s", f"{theirs:.2f} s, {theirs / ours:.1f}x"]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = arguments_parser(__doc__, runs=3)
    parser.add_argument("--case", choices=CASES, action="append")
    arguments = parser.parse_args()
    print("| Table | fieldlake, wall time | scikit-learn | fieldlake, processor time | scikit-learn |")
    print("|---|---|---|---|---|")
    for name in arguments.case or CASES:
        measure(name, arguments.fieldlake, arguments.runs)


if __name__ == "__main__":
    main()
