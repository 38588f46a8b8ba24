#!/usr/bin/env python3
"""Time `replay` beside the ingest that it repeats, `verify` beside plain SHA-256, and opening a long ledger.

TOOLS and WORK are as for ingest.py.
"""

import hashlib
import os
import shutil
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ingest import CASES, Command, arguments_parser, generate, timed


def hash_all(lake: Path) -> float:
    """Seconds for OpenSSL's SHA-256 of every file, on every core, largest first."""

    def digest(path: Path) -> None:
        with path.open("rb") as file:
            hashlib.file_digest(file, "sha256")

    started = time.perf_counter()
    files = sorted((path for path in lake.rglob("*") if path.is_file()), key=lambda path: -path.stat().st_size)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(digest, files))
    return time.perf_counter() - started


def prove(name: str, fieldlake: Path, inputs: Path, lake: Path, runs: int) -> None:
    turns = []
    for _ in range(1 + runs):
        shutil.rmtree(lake, ignore_errors=True)
        ingest = timed([fieldlake, "--lake", lake, "ingest", inputs]).wall
        # Large files were written past the page cache, so this first reading comes from the disk.
        cold = timed([fieldlake, "--lake", lake, "replay"]).wall
        replay, verify = (timed([fieldlake, "--lake", lake, command]).wall for command in ("replay", "verify"))
        turns.append((ingest, cold, replay, verify, hash_all(lake)))
    shutil.rmtree(lake)
    medians = (f"{statistics.median(times):.2f} s" for times in zip(*turns[1:], strict=True))
    print(f"| {name} | {' | '.join(medians)} |", flush=True)


def open_lakes(fieldlake: Path, work: Path, lengths: list[int]) -> None:
    """Each version adds one small CSV file."""
    lakes = [work / f"versions-{length}" for length in lengths]
    for length, lake in zip(lengths, lakes, strict=True):
        if not lake.exists():
            inputs = work / "sheets"
            inputs.mkdir(parents=True)
            for number in range(length):
                (inputs / f"{number:05}.csv").write_text(f"cow,yield\n{number},{number % 40}.5\n")
            timed([fieldlake, "--lake", lake, "--jobs", "1", "ingest", inputs, "--commit-every", "0"])
            shutil.rmtree(inputs)
    print(f"\n| Command | {' | '.join(f'{length:,} versions' for length in lengths)} |\n|---|---|---|")
    commands: list[Command] = [["tables"], ["sql", "SELECT * FROM tabular LIMIT 1"], ["log", "-n", "1"]]
    for command in commands:
        turns = [[timed([fieldlake, "--lake", lake, *command]).wall for lake in lakes] for _ in range(31)]
        medians = (f"{1000 * statistics.median(times):.1f} ms" for times in zip(*turns, strict=True))
        print(f"| `{command[0]}` | {' | '.join(medians)} |", flush=True)


def main() -> None:
    parser = arguments_parser(__doc__, runs=3)
    parser.add_argument("tools", type=Path, metavar="TOOLS")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--versions", type=int, default=10_000)
    arguments = parser.parse_args()
    print("| Input | `ingest` | `replay`, from disk | `replay` | `verify` | SHA-256 |\n|---|---|---|---|---|---|")
    for name in "3,000 files", "one 1 GB file":
        inputs = generate(CASES[name], arguments.tools, arguments.work)
        prove(name, arguments.fieldlake, inputs, arguments.work / "lake", arguments.runs)
    open_lakes(arguments.fieldlake, arguments.work, [10, arguments.versions])


if __name__ == "__main__":
    main()
