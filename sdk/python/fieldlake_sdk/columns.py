"""Tables and their columns, as a plugin's author sees them."""

import dataclasses
import types
import typing
from collections.abc import Iterable
from datetime import date, datetime
from typing import Annotated, Any

# Subclasses come before their bases.
TYPES: dict[type, str] = {
    bool: "boolean",
    int: "int64",
    float: "float64",
    str: "text",
    bytes: "binary",
    datetime: "local-time",
    date: "date",
}


class Problem(Exception):
    """What is wrong with a file, for the person who brought it. `code` is short and stable, as in `bad-line`."""

    def __init__(self, code: str, message: str, place: str | None = None, hint: str | None = None) -> None:
        super().__init__(message)
        self.code, self.message, self.place, self.hint = code, message, place, hint

    @classmethod
    def setting(cls, key: str, message: str) -> "Problem":
        """Raised in the settings' `__post_init__`, it stops a run before any work."""
        return cls("bad-settings", message, place=key)


@dataclasses.dataclass(frozen=True)
class Unit:
    symbol: str


@dataclasses.dataclass(frozen=True)
class Type:
    """One of the interface's types by its name, where Python has none for it: `Annotated[float, Type("float32")]`."""

    name: str


AXIS = ("axis", "true")
"""Marks a column that says where a row is, such as a time or an index, and not what was measured."""

Instant = Annotated[datetime, Type("instant")]
"""A time with a time zone. A plain `datetime` is a local time, and must have none."""


class Column(list[Any]):
    """Values, with `None` where one is missing. With no `type`, the values decide it."""

    def __init__(self, values: Iterable[Any] = (), type: str | None = None, unit: str | None = None) -> None:
        super().__init__(values)
        self.type, self.unit = type, unit
        self.lists = 0
        self.properties: list[tuple[str, str]] = []

    @classmethod
    def annotated(cls, annotation: Any) -> "Column":
        """An empty one, for a field of a dataclass."""
        column = cls()
        while origin := typing.get_origin(annotation):
            annotation, *marks = [it for it in typing.get_args(annotation) if it is not types.NoneType]
            if origin is list:
                column.lists += 1
            elif origin is not Annotated and (marks or origin not in (types.UnionType, typing.Union)):
                raise TypeError(f"a column has one type, which {origin} is not")
            for mark in marks:
                if isinstance(mark, Unit):
                    column.unit = mark.symbol
                elif isinstance(mark, Type):
                    column.type = mark.name
                elif mark == AXIS:
                    column.properties.append(AXIS)
        if not column.type and annotation not in TYPES:
            raise TypeError(f"a column cannot hold {annotation}")
        column.type = column.type or TYPES[annotation]
        return column

    def settle_type(self) -> None:
        if self.type not in (None, "unknown"):
            return
        values, self.lists = [it for it in self if it is not None], 0
        while values and isinstance(values[0], list):
            values, self.lists = [it for items in values for it in items if it is not None], self.lists + 1
        found = {_type_of(value) for value in values} or {"float64" if self.lists else "unknown"}
        if found == {"int64", "float64"}:
            found = {"float64"}
        if len(found) > 1:
            raise TypeError(f"a column has one type, and this one has {sorted(found)}")
        [self.type] = found


def _type_of(value: object) -> str:
    if isinstance(value, datetime) and value.tzinfo:
        return "instant"
    for python, name in TYPES.items():
        if isinstance(value, python):
            return name
    raise TypeError(f"a column cannot hold {type(value)}")


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, name)).lower()


class Table(dict[str, list[Any]]):
    """Columns by name, all equally long. A name is found in any letter case and punctuation, as users know it."""

    def __missing__(self, name: str) -> list[Any]:
        alike = [own for own in self if _letters(own) == _letters(name)]
        if len(alike) != 1:
            raise Problem("no-such-column", f'there is no column "{name}"', hint=f"the columns are {', '.join(self)}")
        return self[alike[0]]

    def numbers(self, name: str) -> list[float | None]:
        """A column that must hold numbers."""
        if not all(value is None or type(value) in (int, float) for value in self[name]):
            raise Problem("wrong-type", f'column "{name}" does not hold numbers')
        return [None if value is None else float(value) for value in self[name]]
