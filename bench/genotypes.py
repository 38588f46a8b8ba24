#!/usr/bin/env python3
"""Time `fieldlake ingest` on synthetic Illumina FinalReports, as a matrix and in the long form.

Both hold the same calls. They are generated into WORK once and kept there; at full size they need about 5 GB.
"""

import json
import random
import shutil
import statistics
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from ingest import Command, arguments_parser, timed

# A call is a byte: its number of B alleles, or 3 for a no-call.
CALLS = [b"AA", b"AB", b"BB", b"--"]
TOP = [b"A\tA", b"A\tG", b"G\tG", b"-\t-"]
AB = [b"A\tA", b"A\tB", b"B\tB", b"-\t-"]
SNP_NAMES = ["ARS-BFGL-NGS-{}", "BovineHD{:010}", "Hapmap{}-BTA", "BTB-{:08}"]


def snp_names(snps: int) -> list[bytes]:
    chance = random.Random(1)
    return [chance.choice(SNP_NAMES).format(number).encode() for number in chance.sample(range(10**7), snps)]


def sample_ids(animals: int) -> list[bytes]:
    return [b"HO840%012d" % (3_200_000_000 + 37 * animal) for animal in range(animals)]


def calls_of(snp: int, animals: int) -> bytes:
    """In Hardy-Weinberg proportions, with about 1% of no-calls."""
    chance = random.Random(snp)
    b = chance.uniform(0.05, 0.95)
    shares = chance.choices(range(3), [(1 - b) ** 2, 2 * b * (1 - b), b**2], k=253)
    return chance.randbytes(animals).translate(bytes([*shares, 3, 3, 3]))


def matrix(snps: int, animals: int) -> Iterator[bytes]:
    yield b"\t" + b"\t".join(sample_ids(animals)) + b"\r\n"
    for snp, name in enumerate(snp_names(snps)):
        yield name + b"\t" + b"\t".join([CALLS[call] for call in calls_of(snp, animals)]) + b"\r\n"


def long(snps: int, animals: int) -> Iterator[bytes]:
    """Sample by sample, as GenomeStudio writes it. Most of a GC score belongs to the SNP and its cluster."""
    yield b"SNP Name\tSample ID\tAllele1 - Top\tAllele2 - Top\tAllele1 - AB\tAllele2 - AB\tGC Score\r\n"
    chance = random.Random(2)

    def ending(call: int) -> bytes:
        score = 0.0 if call == 3 else chance.uniform(0.4, 0.98)
        return b"\t%s\t%s\t%.4f\r\n" % (TOP[call], AB[call], score)

    names = [name + b"\t" for name in snp_names(snps)]
    endings = [[ending(call) for call in range(4)] for _ in range(snps)]
    calls = b"".join(calls_of(snp, animals) for snp in range(snps))
    for animal, sample in enumerate(sample_ids(animals)):
        rows = zip(names, endings, calls[animal::animals], strict=True)
        yield b"".join([name + sample + ends[call] for name, ends, call in rows])


FORMS = {"matrix": matrix, "long": long}


def generate(form: str, snps: int, animals: int, path: Path) -> None:
    header = f"[Header]\nContent\t\tsynthetic.bpm\nNum SNPs\t{snps}\nNum Samples\t{animals}\n[Data]\n"
    draft = path.with_suffix(".draft")
    with draft.open("wb") as file:
        file.write(header.replace("\n", "\r\n").encode())
        file.writelines(FORMS[form](snps, animals))
    draft.rename(path)


def main() -> None:
    parser = arguments_parser(__doc__, runs=3)
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--snps", type=int, default=50_000)
    parser.add_argument("--animals", type=int, default=2_000)
    parser.add_argument("--plugin", default="illumina", help="a name, or the path of a component")
    arguments = parser.parse_args()
    snps, animals, lake = arguments.snps, arguments.animals, arguments.work / "lake"
    arguments.work.mkdir(parents=True, exist_ok=True)
    fieldlake: Command = [arguments.fieldlake, "--lake", lake]
    dosage = sum(calls.count(1) + 2 * calls.count(2) for calls in (calls_of(snp, animals) for snp in range(snps)))

    print("| Form | File | Wall time | Processor time | Calls a second | Peak memory | Parquet |")
    print("|---|---|---|---|---|---|---|")
    for form in FORMS:
        path = arguments.work / f"{form}-{snps}x{animals}.txt"
        if not path.exists():
            # A child's peak memory counts what its parent held, so the parent must stay small.
            with ProcessPoolExecutor(1) as apart:
                apart.submit(generate, form, snps, animals, path).result()
        timings = []
        for _ in range(1 + arguments.runs):
            shutil.rmtree(lake, ignore_errors=True)
            timings.append(timed([*fieldlake, "ingest", path, "--chain", arguments.plugin, "--as", "genotypes"]))
        # The first turn only brings the file into the page cache, and compiles the plugin.
        del timings[0]
        query = "SELECT count(*) AS calls, sum(b_dosage) AS dosage FROM genotypes"
        found = json.loads(subprocess.check_output([*fieldlake, "sql", query, "--format", "json"]))
        if found != [{"calls": snps * animals, "dosage": dosage}]:
            sys.exit(f"the {form} form gave {found}, not a dosage of {dosage}")
        wall = statistics.median(timing.wall for timing in timings)
        print(
            f"| {form} | {path.stat().st_size / 1e6:,.0f} MB | {wall:.2f} s "
            f"| {statistics.median(timing.processor for timing in timings):.2f} s "
            f"| {snps * animals / wall / 1e6:.1f} million "
            f"| {max(timing.peak_bytes for timing in timings) / 1e6:,.0f} MB "
            f"| {sum(file.stat().st_size for file in lake.rglob('*.parquet')) / 1e6:,.0f} MB |",
            flush=True,
        )
    shutil.rmtree(lake)


if __name__ == "__main__":
    main()
