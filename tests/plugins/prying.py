"""A test decoder: tells what it can get of the world outside, and emits a row of every type."""

import io
import os
import random
import socket
import time
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated

from fieldlake_sdk import Instant, Problem, Rows, Type, decoder, warn

SERVER = "SERVER_ADDRESS"


@dataclass
class Attempt:
    what: str
    got: str


@dataclass
class Types:
    flag: bool
    small: Annotated[int | None, Type("int8")]
    large: Annotated[int, Type("uint64")]
    single: Annotated[float, Type("float32")]
    text: str | None
    raw: bytes
    day: date
    local: datetime
    instant: Instant
    series: list[list[float | None]] | None


def connect():
    host, port = SERVER.split(":")
    connection = socket.socket()
    connection.connect((host, int(port)))
    return connection.send(b"GET / HTTP/1.0\r\n\r\n")


ATTEMPTS = {
    "random": lambda: (random.random(), random.Random().random()),
    "urandom": lambda: os.urandom(8),
    "hash": lambda: hash("text"),
    "time": lambda: (time.sleep(60), time.time(), str(datetime.now(UTC))),
    "read": lambda: Path("SECRET_FILE").read_text(),
    "write": lambda: Path("made").write_text("x"),
    "list": lambda: os.listdir("/"),
    "environment": lambda: os.environ.get("FIELDLAKE_HOME"),
    "socket": connect,
}


@decoder(extensions=["volts"], tables={"": Attempt, "types": Rows(Types, side=True)})
def decode(file):
    if io.TextIOWrapper(file, "cp1252", "replace").read() == "fault":
        yield {}["key"]
    for what, attempt in ATTEMPTS.items():
        try:
            yield Attempt(what, repr(attempt()))
        except OSError as error:
            yield Attempt(what, type(error).__name__)
    warn(Problem("note", "this is a test"))
    local = datetime.strptime("02.01.2024 03:04", "%d.%m.%Y %H:%M")
    times = [local.date(), local, local.replace(tzinfo=UTC)]
    yield Types(True, -128, 2**64 - 1, 0.5, "é", b"\xff", *times, [[1.5, None], []])
    yield Types(False, None, 0, -1, None, b"", *times, None)
