"""Reads a logger's text file: the line `#VOLTS`, then a time and a converter's reading on each line."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, BinaryIO

from fieldlake_sdk import AXIS, Problem, Unit, decoder


@dataclass
class Settings:
    step: Annotated[float, "Volts for each step of the converter."] = 0.001


@dataclass
class Reading:
    """A row for each line: `time` in s, `voltage` in V."""

    time: Annotated[float, Unit("s"), AXIS]
    voltage: Annotated[float, Unit("V")]


@decoder(extensions=["volts"], tables={"": Reading}, recognises=lambda head: head.startswith(b"#VOLTS"))
def decode(file: BinaryIO, settings: Settings) -> Iterator[Reading]:
    if file.readline().strip() != b"#VOLTS":
        raise Problem("no-header", "expected #VOLTS", place="line 1")
    for number, line in enumerate(file, 2):
        try:
            time, steps = map(float, line.split())
        except ValueError:
            raise Problem("bad-line", "expected two numbers", place=f"line {number}") from None
        yield Reading(time, steps * settings.step)
