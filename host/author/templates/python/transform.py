"""Adds a column of forces to a table of readings."""

from dataclasses import dataclass
from typing import Annotated

from fieldlake_sdk import Column, Table, transform


@dataclass
class Settings:
    column: Annotated[str, "The column of readings."] = "reading"
    gain: Annotated[float, "Newtons for a reading of 1."] = 2.5


@transform(tables={"TABLE": "Each table that it takes, with `force` in N."})
def calibrate(table: Table, settings: Settings) -> Table:
    forces = [None if reading is None else reading * settings.gain for reading in table.numbers(settings.column)]
    table["force"] = Column(forces, "float64", unit="N")
    return table
