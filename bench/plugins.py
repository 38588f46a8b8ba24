#!/usr/bin/env python3
"""Time each built-in decoder in the sandbox, beside the same code compiled for this machine.

The inputs are synthetic, and are generated into WORK once. TOOLS is as for ingest.py. Both sides decode a file that is in
memory, on one thread, and drop the rows. The sandbox's time is what `fieldlake plugin test` reports, so it includes
starting an instance and copying bytes in and rows out.
"""

import ctypes
import json
import os
import shutil
import statistics
import subprocess
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import dairy
import genotypes
import ingest
import mtb

ROOT = Path(__file__).parent.parent
MEGABYTES = 50

Make = Callable[[Path, Path], None]


def large(kind: str) -> Make:
    def make(tools: Path, path: Path) -> None:
        folder = ingest.generate(ingest.Case(kind=kind, megabytes=MEGABYTES), tools, path.parent.parent)
        next(folder.glob("large.*")).rename(path)
        shutil.rmtree(folder)

    return make


def xsens(case: str) -> Make:
    return lambda _, path: mtb.generate(replace(mtb.CASES[case], megabytes=MEGABYTES), path)


def herd(_: Path, path: Path) -> None:
    days = sorted(dairy.generate(path.parent.parent, 340).iterdir())
    texts = [day.read_text().partition("\n") for day in days]
    path.write_text("".join(texts[0][:2]) + "".join(rows for _, _, rows in texts))


def repeated(pattern: str, head_lines: int) -> Make:
    def make(_: Path, path: Path) -> None:
        lines = next(ROOT.glob(pattern)).read_bytes().splitlines(keepends=True)
        rows = b"".join(lines[head_lines:])
        path.write_bytes(b"".join(lines[:head_lines]) + rows * (MEGABYTES * 10**6 // len(rows)))

    return make


CASES: list[tuple[str, str, Make]] = [
    ("tdms", "plate.tdms", large("tdms")),
    ("mtb", "awinda.mtb", xsens("Awinda log")),
    ("mtb", "mti.mtb", xsens("MTi log")),
    ("mtb", "export.txt", xsens("text export")),
    ("rosbag", "imu.bag", large("imu")),
    ("rosbag", "camera.bag", large("camera")),
    ("tabular", "herd.csv", herd),
    ("afimilk", "daily.csv", herd),
    ("dairycomp", "events.csv", repeated("plugins/dairycomp/samples/*events*.csv", 1)),
    ("synoptic", "weather.csv", repeated("plugins/synoptic/samples/*.csv", 8)),
    ("illumina", "long.txt", lambda _, path: genotypes.generate("long", 10_000, 100, path)),
    ("illumina", "matrix.txt", lambda _, path: genotypes.generate("matrix", 10_000, 500, path)),
]


def native(plugin: str, path: Path) -> float:
    stopwatch = ctypes.CDLL(str(ROOT / f"target/plugin/lib{plugin}.so")).stopwatch
    stopwatch.restype = ctypes.c_double
    # The kit too takes the better of two runs.
    return min(float(stopwatch(os.fsencode(path))) for _ in range(2))


def main() -> None:
    parser = ingest.arguments_parser(__doc__, runs=5)
    parser.add_argument("tools", type=Path, metavar="TOOLS")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--only", action="append", metavar="PLUGIN")
    parser.add_argument("--plugins", type=Path, metavar="FOLDER", help="take NAME.wasm from here")
    arguments = parser.parse_args()
    cases = [case for case in CASES if case[0] in (arguments.only or [case[0]])]
    packages = [f"--package={plugin}" for plugin in sorted({case[0] for case in cases})]
    build = ["cargo", "build", "--quiet", "--profile=plugin", "--features=fieldlake-sdk/stopwatch", *packages]
    subprocess.run(build, cwd=ROOT, check=True)

    print("| Decoder | Input | Sandbox | Native | Time in the sandbox | Start |\n|---|---|---|---|---|---|")
    for plugin, name, make in cases:
        path = arguments.work / f"sample-{name}" / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            make(arguments.tools, path)
        component = arguments.plugins / f"{plugin}.wasm" if arguments.plugins else plugin
        test = [arguments.fieldlake, "plugin", "test", component, "--samples", path.parent, "--update", "--mutations=0"]
        turns = []
        for _ in range(arguments.runs):
            verdict = json.loads(subprocess.run([*test, "--json"], stdout=subprocess.PIPE, check=True).stdout)
            turns.append((verdict["usage"][0]["seconds"], native(plugin, path), verdict["start_seconds"]))
        inside, outside, start = (statistics.median(times) for times in zip(*turns, strict=True))
        ratio, size = statistics.median(turn[0] / turn[1] for turn in turns), path.stat().st_size / 1e6
        print(
            f"| `{plugin}` | {name}, {size:.0f} MB | {size / inside:,.0f} MB/s | {size / outside:,.0f} MB/s "
            f"| {ratio:.2f}x | {start * 1e3:.2f} ms |",
            flush=True,
        )


if __name__ == "__main__":
    main()
