"""Write a fieldlake plugin in ordinary Python: decorate one function or class in `plugin.py`.

The decorators give back what they are given, so any Python can call it, debug it and test it. A second parameter named
`settings` gets the user's settings, as the dataclass that it is annotated with.

Licensed under the MIT licence or the Apache License 2.0, at your option.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from .columns import AXIS, Column, Instant, Problem, Table, Type, Unit

__all__ = [
    "AXIS",
    "Column",
    "Instant",
    "Problem",
    "Rows",
    "Table",
    "Type",
    "Unit",
    "decoder",
    "model",
    "transform",
    "warn",
]

Code = TypeVar("Code", bound=Callable[..., Any])


@dataclass
class Rows:
    """A decoder's table, where its dataclass does not say all."""

    of: type
    side: bool = False
    """Whether it goes straight to the lake, past any transforms."""
    key: Sequence[str] = ()
    """The columns by which a row of a later file takes the place of an earlier one."""
    newest_by: str | None = None


@dataclass
class Plugin:
    kind: str
    code: Callable[..., Any]
    about_tables: Mapping[str, str]
    tables: Mapping[str, Rows] = field(default_factory=dict)
    extensions: Sequence[str] = ()
    recognises: Callable[[bytes], bool] | None = None


declared: list[Plugin] = []
warnings: list[Problem] = []


def warn(problem: Problem) -> None:
    """Tells the user, and is recorded with the input, which is still delivered."""
    warnings.append(problem)


def _declare(kind: str, about_tables: Mapping[str, str], **rest: Any) -> Callable[[Code], Code]:
    def keep(code: Code) -> Code:
        declared.append(Plugin(kind, code, about_tables, **rest))
        return code

    return keep


def decoder(
    *,
    extensions: Sequence[str],
    tables: Mapping[str, type | Rows],
    recognises: Callable[[bytes], bool] | None = None,
) -> Callable[[Code], Code]:
    """For a function that takes a binary file and yields rows, each an instance of one of the dataclasses in `tables`.

    A dataclass's docstring describes its table. `recognises` says whether a file's first bytes are surely of this
    format; without that, only the extension counts.
    """
    rows = {name: table if isinstance(table, Rows) else Rows(table) for name, table in tables.items()}
    if len({table.of for table in rows.values()}) < len(rows):
        raise TypeError("each table needs a dataclass of its own")
    about = {name: table.of.__doc__ or "" for name, table in rows.items()}
    return _declare("decoder", about, tables=rows, extensions=extensions, recognises=recognises)


def transform(*, tables: Mapping[str, str]) -> Callable[[Code], Code]:
    """For a function that takes each whole table of an input, and gives the one that takes its place.

    `tables` describes what it gives, for `fieldlake plugin info`.
    """
    return _declare("transform", tables)


def model(*, tables: Mapping[str, str]) -> Callable[[Code], Code]:
    """For a class that is made from a table, and has `evaluate()`, which gives tables by name, and `predict(table)`."""
    return _declare("model", tables)
