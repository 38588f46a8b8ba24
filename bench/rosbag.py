#!/usr/bin/env python3
"""Time `fieldlake ingest` beside rosbags on synthetic bags, and count the bytes that queries of frames read.

TOOLS and WORK are as for ingest.py. All cases together need about 20 GB. The counts need Linux.
"""

import os
import shutil
import subprocess
import time
from pathlib import Path

from ingest import Case, compare, generate, timed

CASES = {
    "IMU": Case(kind="imu", megabytes=100),
    "camera": Case(kind="camera", megabytes=1000),
    "5 GB camera": Case(kind="camera", megabytes=9000, with_peer=False),
}
FRAMES = "rosbag_device_0_sensor_0_depth_0_image_data"
QUERIES = {
    "every frame's time": f"SELECT time FROM {FRAMES}",
    "one frame": f"SELECT data FROM {FRAMES} WHERE header_seq = 333",
    "every frame": f"SELECT data FROM {FRAMES} WHERE width > 0",
}


def query(name: str, fieldlake: Path, lake: Path) -> None:
    started = time.perf_counter()
    child = subprocess.Popen([fieldlake, "--lake", lake, "sql", QUERIES[name]], stdout=subprocess.DEVNULL)
    # Its counters stay readable until it is reaped.
    os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOWAIT)
    wall, read = time.perf_counter() - started, int(Path(f"/proc/{child.pid}/io").read_text().split()[1])
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        raise SystemExit(f"failed: {QUERIES[name]}")
    print(f"| {name} | {read / 1e6:,.1f} MB | {wall:.2f} s | {usage.ru_maxrss * 1024 / 1e6:,.0f} MB |")


def main() -> None:
    arguments = compare(__doc__, CASES)
    lake, inputs = arguments.work / "lake", generate(CASES["camera"], arguments.tools, arguments.work)
    timed([arguments.fieldlake, "--lake", lake, "ingest", inputs])
    print("\n| Query of the depth frames | Bytes read | Wall time | Peak memory |\n|---|---|---|---|")
    for name in QUERIES:
        query(name, arguments.fieldlake, lake)
    shutil.rmtree(lake)


if __name__ == "__main__":
    main()
