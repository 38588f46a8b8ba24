#!/usr/bin/env python3
"""Time `fieldlake ingest` on large synthetic Xsens files, on one core, and print a Markdown table.

It needs numpy. Inputs are generated into WORK once and kept there; together they take about 1 GB.
Every measured value has noise down to the format's resolution, so none compresses better than a real one.
"""

import multiprocessing
import os
import shutil
import statistics
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ingest import Command, arguments_parser, timed
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
RATE = 100
BLOCK = 10_000


def messages(bus: int, identifier: int, *fields: bytes | Bytes) -> Bytes:
    """An Xbus message for each row of the fields. Plain bytes are the same in all of them."""
    size = sum(len(field) if isinstance(field, bytes) else field.shape[1] for field in fields)
    parts = [bytes([0xFA, bus, identifier, size]), *fields]
    arrays = [np.frombuffer(part, np.uint8)[None] if isinstance(part, bytes) else part for part in parts]
    rows = max(len(array) for array in arrays)
    body = np.hstack([np.broadcast_to(array, (rows, array.shape[1])) for array in arrays])
    checksums = (0xFA - body.sum(axis=1, dtype=np.int64)).astype(np.uint8)
    return np.hstack([body, checksums[:, None]])


def packed(values: NDArray[np.generic], layout: str) -> Bytes:
    return values.astype(layout).view(np.uint8).reshape(len(values), -1)


def configuration(master: int, devices: list[int]) -> bytes:
    head = struct.pack(">IH10x16s64xH", master, 115_200 // RATE, b"2024030211010900", len(devices))
    fields = head + b"".join(struct.pack(">I16x", device) for device in devices)
    extended = bytes([0xFF, 0x0D, 0xFF]) + struct.pack(">H", len(fields)) + fields
    return b"\xfa" + extended + bytes([-sum(extended) % 256])


def swaying(frames: NDArray[np.int64], count: int, noise: float, random: np.random.Generator) -> NDArray[np.float64]:
    waves = np.sin(frames[:, None] / RATE * (3 + np.arange(count)))
    return np.asarray(waves + random.normal(0, noise, waves.shape))


def blocks() -> Iterator[NDArray[np.int64]]:
    for start in range(0, 2**31, BLOCK):
        yield np.arange(start, start + BLOCK)


def awinda(random: np.random.Generator) -> Iterator[bytes]:
    """Eight sensors. One packet in twenty comes up to 400 frames late."""
    devices = [0x00B40001 + index for index in range(8)]
    yield configuration(0x01200001, devices)
    for frames in blocks():
        packets = []
        for bus, device in enumerate(devices, 1):
            velocity = swaying(frames, 3, 0.002, random) + frames[:, None] * [0, 0, 9.81 / RATE]
            fields: list[bytes | Bytes] = [
                b"\xc8\x10\x2e" + struct.pack(">I", device),
                packed(frames, ">u4"),
                packed(swaying(frames, 3, 0.001, random) * 2**29, ">i4"),
                packed((velocity * 2**16 + 2**27) % 2**28 - 2**27, ">i4"),
                packed(swaying(frames, 3, 0.005, random) * 3000, ">i2"),
                packed(random.integers(101_300, 101_320, BLOCK), ">i4"),
                b"\x06\x00\x00\x00\xe0\x40\x01",
                packed(random.integers(-60, -50, BLOCK), "i1"),
            ]
            packets.append(messages(bus, 0x36, *fields))
        late = random.integers(0, 400, (8, BLOCK)) * (random.random((8, BLOCK)) < 0.05)
        yield np.vstack(packets)[np.argsort((frames + late).ravel(), kind="stable")].tobytes()


def mti(random: np.random.Generator) -> Iterator[bytes]:
    yield configuration(0x03800001, [0x03800001])
    for frames in blocks():
        fields: list[bytes | Bytes] = [b"\x10\x20\x02", packed(frames, ">u2")]
        fields += [b"\x10\x60\x04", packed(frames * 10_000 // RATE, ">u4")]
        for identifier, count in (0x2010, 4), (0x4020, 3), (0x8020, 3), (0xC020, 3):
            values = swaying(frames, count, 0.01, random) / 2
            fields += [struct.pack(">HB", identifier, 4 * count), packed(values, ">f4")]
        yield messages(0xFF, 0x36, *fields).tobytes()


def export(random: np.random.Generator) -> Iterator[bytes]:
    names = [f"{name}_{axis}" for name in ("Acc", "Gyr", "Mag") for axis in "XYZ"]
    yield "\t".join([f"// Update Rate: {RATE}Hz\nPacketCounter", *names]).encode() + b"\n"
    line = "%05d" + "\t%.6f" * len(names) + "\n"
    for frames in blocks():
        table = np.column_stack([frames % 2**16, swaying(frames, len(names), 0.01, random)])
        yield (line * BLOCK % tuple(table.ravel())).encode()


@dataclass(frozen=True)
class Case:
    content: Callable[[np.random.Generator], Iterator[bytes]]
    megabytes: int
    chain: tuple[str, ...] = ("mtb",)


CASES = {
    "Awinda log": Case(awinda, 500),
    "MTi log": Case(mti, 200),
    "text export": Case(export, 200),
    "Awinda log, with orientation": Case(awinda, 100, ("mtb", "orientation")),
}


def generate(case: Case, path: Path) -> None:
    draft = path.with_name("draft")
    with draft.open("wb") as file:
        for block in case.content(np.random.default_rng(1)):
            file.write(block)
            if file.tell() >= case.megabytes * 1e6:
                break
    draft.rename(path)


def measure(name: str, fieldlake: Path, plugins: Path | None, work: Path, runs: int) -> None:
    case, lake = CASES[name], work / "lake"
    path = work / f"{case.content.__name__}-{case.megabytes}"
    if not path.exists():
        # A child's peak memory starts at its parent's, so the parent stays small.
        generator = multiprocessing.Process(target=generate, args=(case, path))
        generator.start()
        generator.join()
    chain = ",".join(str(plugins / f"{plugin}.wasm") if plugins else plugin for plugin in case.chain)
    ingest: Command = [fieldlake, "--lake", lake, "--jobs", "1", "ingest", path, "--chain", chain]
    timings = []
    for _ in range(1 + runs):
        timings.append(timed(ingest))
        shutil.rmtree(lake)
    # The first run only compiles the plugins and brings the input into the page cache.
    megabytes, timings = path.stat().st_size / 1e6, timings[1:]
    speeds = sorted(megabytes / timing.wall for timing in timings)
    print(
        f"| {name}, {megabytes:.0f} MB | {statistics.median(speeds):.0f} ({speeds[0]:.0f} to {speeds[-1]:.0f}) "
        f"| {statistics.median(megabytes / timing.processor for timing in timings):.0f} "
        f"| {max(timing.peak_bytes for timing in timings) / 1e6:,.0f} MB |",
        flush=True,
    )


def main() -> None:
    parser = arguments_parser(__doc__, runs=5)
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--plugins", type=Path, help="a folder of .wasm files to use in place of the built-in ones")
    parser.add_argument("--case", choices=CASES, action="append")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    if hasattr(os, "sched_setaffinity"):
        # `--jobs 1` still hashes and writes on threads of their own.
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    print("| Input | MB/s | MB for a second of processor time | Peak memory |")
    print("|---|---|---|---|")
    for name in arguments.case or CASES:
        measure(name, arguments.fieldlake, arguments.plugins, arguments.work, arguments.runs)


if __name__ == "__main__":
    main()
