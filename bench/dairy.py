#!/usr/bin/env python3
"""Time a herd's daily files through afimilk, validate, tidy and check, beside pandas and Polars.

The files are synthetic. They are generated into WORK once and kept there; ten years take about 600 MB. Each program
stores the extracted and the delivered table as Parquet, and then sums the newest row for each cow and day. The run
fails unless all three agree. It needs numpy, pandas, pyarrow and polars.
"""

import json
import math
import shutil
import statistics
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path

from ingest import Command, Timing, arguments_parser, timed

COWS = 2000
FIRST_DAY = date(2016, 1, 1)
MARKERS = ["", "-", ".", "N/A"]
STATUSES = ["Milk", "Dry"]

# Each measurement's header, its name once extracted, and the factor between the two.
MEASURES = {
    "Yield(gr)": ("yield_kg", 0.001),
    "ProdRate(gr/hr)": ("production_rate_kg_h", 0.001),
    "Fat(%)": ("fat_pct", 1.0),
    "Protein(%)": ("protein_pct", 1.0),
    "Conductivity": ("conductivity", 1.0),
    "Milking_Time(seconds)": ("milking_time_s", 1.0),
    "Activity(steps/hr)": ("activity_steps_h", 1.0),
    "RestTime(min)": ("rest_time_s", 60.0),
    "Weight(gr)": ("weight_kg", 0.001),
}
LABELS = {
    "datesql": "date",
    "Animal_ID": "cow",
    "Group_ID": "group_id",
    "Lactation_Num": "lactation",
    "DIM": "dim",
    "AnimalStatus": "status",
}
HEADER = [*LABELS, *MEASURES]
RANGES = {"milk_kg": (0, 120), "fat_pct": (1, 12), "dim": (0, 999)}
SUMMED = ["milk_kg", "fat_pct", "milking_min", "rest_h", "weight_kg", "conductivity"]

PIPELINE = """\
data: {data}
sources:
  herd:
    files: "*.csv"
    chain:
      - use: {afimilk}
      - use: {validate}
        keep: true
        with:
          fieldsMatch: subset
          minRows: 1000
          fields:
            - {{name: cow, type: string, constraints: {{required: true}}}}
            - {{name: date, type: date, constraints: {{required: true}}}}
            - {{name: group_id, type: string}}
            - {{name: status, type: string}}
            - {{name: lactation, type: integer}}
            - {{name: dim, type: integer}}
{measures}
      - use: {tidy}
        with:
          columns:
            milk_kg: {{from: yield_kg}}
            milking_min: {{from: milking_time_s, to: min}}
            rest_h: {{from: rest_time_s, to: h}}
            conductivity: {{missing: [99.9]}}
          drop_duplicates: true
      - use: {check}
        with:
          rules:
{ranges}
            - {{unique: [cow, date], action: reject}}
            - {{column: status, allowed: [Milk, Dry]}}
            - {{column: milk_kg, max_missing: 0.3, action: stop}}
            - {{column: weight_kg, outliers: 6, action: reject}}
"""

QUERY = f"""\
SELECT count(*) AS rows, {", ".join(f"sum({name}) AS {name}" for name in SUMMED)} FROM herd_daily"""

Totals = dict[str, float]


def write_day(folder: Path, day: int) -> None:
    """All cows, 20 corrections of the day before, 5 repeated rows, and markers and wild values throughout."""
    import numpy as np

    random = np.random.default_rng(day)
    cows = np.concatenate([np.arange(1, COWS + 1), random.choice(COWS, 20, replace=False) + 1])
    count = len(cows)
    today = FIRST_DAY + timedelta(day)
    age = cows * 37 + day
    dry = age % 400 > 340

    def measure(mean: float, spread: float, decimals: int, milked: bool, wild: str = "") -> list[str]:
        values = np.clip(random.normal(mean, spread, count), mean / 3, None) * ~(dry & milked)
        cells = [f"{value:.{decimals}f}" for value in values.tolist()]
        for row in random.choice(count, 12).tolist():
            cells[row] = MARKERS[row % len(MARKERS)]
        for row in random.choice(count, 2).tolist():
            cells[row] = wild or cells[row]
        return cells

    columns = [
        [str(today)] * COWS + [str(today - timedelta(1))] * (count - COWS),
        [f"{cow:06}" for cow in cows.tolist()],
        [str(group) for group in (cows % 12 + 1).tolist()],
        [str(lactation) for lactation in (age // 400 % 5 + 1).tolist()],
        [str(dim) for dim in (age % 400).tolist()],
        [STATUSES[state] for state in dry.tolist()],
        measure(34000, 7000, 0, milked=True, wild="250000"),
        measure(1400, 300, 0, milked=True),
        measure(3.9, 0.5, 2, milked=True, wild="19.50"),
        measure(3.2, 0.3, 2, milked=True),
        measure(9.8, 0.8, 1, milked=True, wild="99.9"),
        measure(900, 150, 0, milked=True),
        measure(160, 40, 0, milked=False),
        measure(660, 90, 0, milked=False),
        measure(650000, 50000, 0, milked=False, wild="1400000"),
    ]
    lines = [",".join(row) for row in zip(*columns, strict=True)]
    lines += [lines[row] for row in random.choice(count, 5).tolist()]
    (folder / f"daily_{today}.csv").write_text("\n".join([",".join(HEADER), *lines, ""]))


def generate(work: Path, days: int) -> Path:
    """A process of its own does it, since a child's peak memory starts from its parent's."""
    folder = work / f"dairy-{days}"
    if not folder.exists():
        draft = work / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        subprocess.run([sys.executable, __file__, "generate", draft, "0", str(days)], check=True)
        draft.rename(folder)
    return folder


def with_pandas(inputs: Path, output: Path) -> Totals:
    """Files are read one by one, and every later step is done on all of them at once."""
    import pandas as pd  # type: ignore[import-untyped]

    types = dict.fromkeys(MEASURES, "float64") | {"Group_ID": "str", "AnimalStatus": "str"}
    files = [pd.read_csv(path, dtype=types, na_values=MARKERS) for path in sorted(inputs.glob("*.csv"))]
    if any(len(file) < 1000 or not set(HEADER) <= set(file.columns) for file in files):
        sys.exit("a file is short of rows or columns")
    rows = pd.concat(files, keys=range(len(files)), names=["file", None]).reset_index("file")
    del files
    rows = rows.reset_index(drop=True).rename(columns=LABELS)
    rows["date"] = pd.to_datetime(rows["date"], format="%Y-%m-%d")
    rows["cow"] = rows["cow"].astype("int64[pyarrow]").astype("string[pyarrow]")
    rows["as_of"] = rows.groupby("file")["date"].transform("max")
    for header, (name, factor) in MEASURES.items():
        values = rows.pop(header)
        rows[name] = values.where(values != 0) * factor
    rows.to_parquet(output / "extracted.parquet")
    if rows["cow"].isna().any() or rows["date"].isna().any():
        sys.exit("a cow or a date is missing")

    rows = rows.rename(columns={"yield_kg": "milk_kg"})
    rows["milking_min"] = rows.pop("milking_time_s") / 60
    rows["rest_h"] = rows.pop("rest_time_s") / 3600
    rows["conductivity"] = rows["conductivity"].where(rows["conductivity"] != 99.9)
    # Only rows that share their key can be equal, and comparing those alone is much quicker.
    shared = rows[rows.duplicated(["file", "cow", "date"], keep=False)]
    rows = rows.drop(shared.index[shared.duplicated()])

    bad = pd.Series(False, index=rows.index)
    for name, (low, high) in RANGES.items():
        bad |= (rows[name] < low) | (rows[name] > high)
    shared = shared[shared.index.isin(rows.index[~bad])]
    bad[shared.index[shared.duplicated(["file", "cow", "date"])]] = True
    print((~rows["status"].isin(STATUSES)).sum(), "unknown statuses")
    if (rows["milk_kg"].isna()[~bad].groupby(rows["file"]).mean() > 0.3).any():
        sys.exit("too many yields are missing")
    weight = rows["weight_kg"].where(~bad)
    distance = (weight - weight.groupby(rows["file"]).transform("median")).abs()
    bad |= distance > 6 * 1.4826 * distance.groupby(rows["file"]).transform("median")
    rows[bad].to_parquet(output / "rejects.parquet")
    rows = rows[~bad]
    rows.to_parquet(output / "delivered.parquet")

    # The files are in the order of `as_of` already.
    newest = rows.drop_duplicates(["cow", "date"], keep="last")
    return {"rows": len(newest)} | {name: float(newest[name].sum()) for name in SUMMED}


def with_polars(inputs: Path, output: Path) -> Totals:
    import polars as pl

    types = [pl.Date, pl.Int64, pl.String, pl.Int32, pl.Int32, pl.String] + [pl.Float64] * len(MEASURES)
    overrides = dict(zip(HEADER, types, strict=True))
    scan = pl.scan_csv(inputs / "*.csv", schema_overrides=overrides, null_values=MARKERS, include_file_paths="file")
    rows = (
        scan.rename(LABELS)
        .with_columns(pl.col("cow").cast(pl.String), pl.col("file").cast(pl.Categorical))
        .with_columns(
            *(
                pl.when(pl.col(header) != 0).then(pl.col(header) * factor).alias(name)
                for header, (name, factor) in MEASURES.items()
            ),
            as_of=pl.col("date").max().over("file"),
        )
        .drop(*MEASURES)
        .collect()
    )
    rows.write_parquet(output / "extracted.parquet")
    if rows["cow"].has_nulls() or rows["date"].has_nulls() or (rows.group_by("file").len()["len"] < 1000).any():
        sys.exit("a cow, a date or many rows are missing")

    rows = (
        rows.rename({"yield_kg": "milk_kg"})
        .with_columns(
            pl.when(pl.col("conductivity") != 99.9).then(pl.col("conductivity")),
            milking_min=pl.col("milking_time_s") / 60,
            rest_h=pl.col("rest_time_s") / 3600,
        )
        .drop("milking_time_s", "rest_time_s")
        .with_row_index()
    )
    key = pl.struct("file", "cow", "date")
    shared = rows.filter(key.is_duplicated())
    copies = shared.filter(~pl.struct(pl.exclude("index")).is_first_distinct())["index"].to_list()

    outside = pl.any_horizontal(~pl.col(name).is_between(*limits) for name, limits in RANGES.items()).fill_null(False)
    repeats = shared.filter(~outside).filter(~key.is_first_distinct())["index"].to_list()
    weight = pl.when(~pl.col("bad")).then(pl.col("weight_kg"))
    distance = pl.col("distance")
    rows = (
        rows.lazy()
        .filter(~pl.col("index").is_in(copies))
        .with_columns(bad=outside | pl.col("index").is_in(repeats))
        .with_columns(distance=(weight - weight.median().over("file")).abs())
        .with_columns(bad=pl.col("bad") | (distance > 6 * 1.4826 * distance.median().over("file")).fill_null(False))
        .drop("distance", "index")
        .collect()
    )
    rows.filter("bad").write_parquet(output / "rejects.parquet")
    rows = rows.filter(~pl.col("bad")).drop("bad")
    print((~rows["status"].is_in(STATUSES)).sum(), "unknown statuses")
    if (rows.group_by("file").agg(pl.col("milk_kg").is_null().mean())["milk_kg"] > 0.3).any():
        sys.exit("too many yields are missing")
    rows.write_parquet(output / "delivered.parquet")

    newest = rows.lazy().unique(["cow", "date"], keep="last")
    return newest.select(pl.len().alias("rows"), pl.col(SUMMED).sum()).collect().row(0, named=True)


PEERS = {"pandas": with_pandas, "Polars": with_polars}


def write_pipeline(folder: Path, data: Path, plugins: Path | None) -> None:
    names = ["afimilk", "validate", "tidy", "check"]
    uses = {name: json.dumps(str(plugins.resolve() / f"{name}.wasm")) if plugins else name for name in names}
    measures = [f"{{name: {name}, type: number}}" for name, _ in MEASURES.values()]
    ranges = [f"{{column: {name}, min: {low}, max: {high}, action: reject}}" for name, (low, high) in RANGES.items()]
    lists = {
        name: "\n".join(f"            - {item}" for item in items)
        for name, items in {"measures": measures, "ranges": ranges}.items()
    }
    (folder / "fieldlake.yaml").write_text(PIPELINE.format(data=json.dumps(str(data.resolve())), **uses, **lists))


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def require_agreement(peer: str, ours: Totals, theirs: Totals) -> None:
    same = ours["rows"] == theirs["rows"] and all(math.isclose(ours[it], theirs[it], rel_tol=1e-9) for it in SUMMED)
    if not same:
        sys.exit(f"fieldlake found {ours}, and {peer} found {theirs}")


def row(program: str, timings: list[Timing], ours: list[Timing] | None = None) -> str:
    walls = sorted(timing.wall for timing in timings)
    ratios = [peer.wall / own.wall for own, peer in zip(ours or [], timings, strict=False)]
    return (
        f"| {program} | {statistics.median(walls):.2f} s ({walls[0]:.2f} to {walls[-1]:.2f}) "
        f"| {statistics.median(timing.processor for timing in timings):.2f} s "
        f"| {max(timing.peak_bytes for timing in timings) / 1e6:,.0f} MB "
        f"| {f'{statistics.median(ratios):.1f}x' if ratios else ''} |"
    )


def main() -> None:
    parser = arguments_parser(__doc__, runs=3)
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--days", type=int, default=3650)
    parser.add_argument(
        "--plugins", type=Path, metavar="FOLDER", help="take NAME.wasm from here, not the built-in ones"
    )
    arguments = parser.parse_args()
    inputs = generate(arguments.work, arguments.days)
    tonight = inputs / f"daily_{FIRST_DAY + timedelta(arguments.days)}.csv"
    tonight.unlink(missing_ok=True)
    output = arguments.work / "output"
    totals = output / "totals.json"
    fieldlake: Command = [arguments.fieldlake, "--lake", output / "lake"]
    query: Command = [*fieldlake, "sql", QUERY, "--format", "json", "--output", totals]
    timings: dict[str, list[Timing]] = {name: [] for name in ["run", "query", "both", "night", *PEERS]}

    # The programs take turns, and the first turn only fills the caches.
    for _ in range(1 + arguments.runs):
        write_pipeline(fresh(output), inputs, arguments.plugins)
        run, asked = timed([*fieldlake, "run", output]), timed(query)
        [ours] = json.loads(totals.read_text())
        subprocess.run([sys.executable, __file__, "generate", inputs, str(arguments.days), "1"], check=True)
        night = timed([*fieldlake, "run", output])
        tonight.unlink()
        timed(query)
        if json.loads(totals.read_text())[0]["rows"] < ours["rows"] + COWS * 0.9:
            sys.exit("the last night's file was not delivered")
        both = Timing(run.wall + asked.wall, run.processor + asked.processor, max(run.peak_bytes, asked.peak_bytes))
        for name, timing in {"run": run, "query": asked, "both": both, "night": night}.items():
            timings[name].append(timing)
        for peer in PEERS:
            timings[peer].append(timed([sys.executable, __file__, peer, inputs, fresh(output)]))
            require_agreement(peer, ours, json.loads(totals.read_text()))
    shutil.rmtree(output)

    timings = {name: turns[1:] for name, turns in timings.items()}
    print(f"{arguments.days:,} synthetic daily files of {COWS:,} cows; all three found {ours['rows']:,} cow-days.\n")
    print("| Program | Wall time | Processor time | Peak memory | Times fieldlake's |")
    print("|---|---|---|---|---|")
    print(row("fieldlake, `run` and the query", timings["both"]))
    print(row("`run` alone", timings["run"]))
    print(row("the query alone", timings["query"]))
    for peer in PEERS:
        print(row(peer, timings[peer], timings["both"]))
    print(row("fieldlake, one more night", timings["night"]))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["generate", folder, first, count]:
            for day in range(int(first), int(first) + int(count)):
                write_day(Path(folder), day)
        case [peer, inputs, output] if peer in PEERS:
            Path(output, "totals.json").write_text(json.dumps(PEERS[peer](Path(inputs), Path(output))))
        case _:
            main()
