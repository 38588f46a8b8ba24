#!/usr/bin/env python3
"""Time `fieldlake ingest` beside npTDMS on synthetic recordings, and print Markdown tables.

TOOLS is the folder with make_flock.py, make_large.py and peer_tdms.py; run this with an
interpreter that has their requirements. Inputs are generated into WORK once and kept there.
All cases together need about 25 GB.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Case:
    """Either so many force-plate files, or one file of so many megabytes, of a kind that make_large.py knows."""

    files: int = 1
    megabytes: int = 0
    with_peer: bool = True
    kind: str = "tdms"

    def peer(self, tools: Path, inputs: Path, converted: Path) -> tuple[str, Command]:
        if self.kind == "tdms":
            return "npTDMS", [sys.executable, tools / "peer_tdms.py", "parquet", inputs, converted]
        return "rosbags", [sys.executable, tools / "peer_rosbag.py", inputs / "large.bag", converted]


CASES = {
    "3,000 files": Case(files=3000),
    "30,000 files": Case(files=30000, with_peer=False),
    "one 1 GB file": Case(megabytes=1000),
    "one 5 GB file": Case(megabytes=5000, with_peer=False),
}


@dataclass(frozen=True)
class Timing:
    wall: float
    processor: float
    peak_bytes: int


def timed(command: Command) -> Timing:
    os.sync()
    with tempfile.TemporaryFile("w+") as messages:
        started = time.perf_counter()
        child = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=messages)
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.perf_counter() - started
        if status != 0:
            messages.seek(0)
            sys.exit(f"{messages.read()}failed: {command}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Timing(wall, usage.ru_utime + usage.ru_stime, peak)


def generate(case: Case, tools: Path, work: Path) -> Path:
    folder = work / f"{case.kind}-{case.files}x{case.megabytes}"
    if not folder.exists():
        draft = work / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(parents=True)
        name = "large.tdms" if case.kind == "tdms" else "large.bag"
        large: Command = [tools / "make_large.py", case.kind, draft / name, str(case.megabytes)]
        flock: Command = [tools / "make_flock.py", draft, str(case.files)]
        subprocess.run([sys.executable, *(large if case.megabytes else flock)], check=True)
        draft.rename(folder)
    return folder


def row(case: str, program: str, timings: list[Timing], output: Path, again: str) -> str:
    walls = sorted(timing.wall for timing in timings)
    cores = statistics.median(timing.processor / timing.wall for timing in timings)
    sizes = [path.stat().st_size for path in output.rglob("*.parquet")]
    return (
        f"| {case} | {program} | {statistics.median(walls):.2f} s ({walls[0]:.2f} to {walls[-1]:.2f}) | {cores:.2f} "
        f"| {max(timing.peak_bytes for timing in timings) / 1e6:,.0f} MB "
        f"| {sum(sizes) / 1e6:,.0f} MB in {len(sizes):,} | {again} |"
    )


def measure(name: str, case: Case, fieldlake: Path, tools: Path, work: Path, runs: int) -> None:
    """The two programs take turns, so that both meet the same state of the machine."""
    lake, converted = work / "lake", work / "converted"
    inputs = generate(case, tools, work)
    ingest: Command = [fieldlake, "--lake", lake, "ingest", inputs]
    peer_name, peer_command = case.peer(tools, inputs, converted)
    ours, again, theirs = [], [], []
    for _ in range(1 + runs):
        shutil.rmtree(lake, ignore_errors=True)
        ours.append(timed(ingest))
        again.append(timed(ingest).wall)
        if case.with_peer:
            shutil.rmtree(converted, ignore_errors=True)
            theirs.append(timed(peer_command))
    # The first turn only brings the inputs into the page cache.
    print(row(name, "fieldlake", ours[1:], lake, f"{statistics.median(again[1:]):.2f} s"), flush=True)
    if case.with_peer:
        ratio = statistics.median(peer.wall / own.wall for own, peer in zip(ours[1:], theirs[1:], strict=True))
        print(row("", f"{peer_name}, {ratio:.1f}x the time", theirs[1:], converted, ""), flush=True)
    for output in lake, converted:
        shutil.rmtree(output, ignore_errors=True)


def arguments_parser(description: str | None, runs: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--fieldlake", type=Path, default=Path(__file__).parent.parent / "target/release/fieldlake")
    parser.add_argument("--runs", type=int, default=runs)
    return parser


def compare(description: str | None, cases: dict[str, Case]) -> argparse.Namespace:
    parser = arguments_parser(description, runs=5)
    parser.add_argument("tools", type=Path, metavar="TOOLS")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--case", choices=cases, action="append")
    arguments = parser.parse_args()
    print("| Input | Program | Wall time | Cores busy | Peak memory | Parquet files | Run again |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.case or cases:
        measure(name, cases[name], arguments.fieldlake, arguments.tools, arguments.work, arguments.runs)
    return arguments


if __name__ == "__main__":
    compare(__doc__, CASES)
