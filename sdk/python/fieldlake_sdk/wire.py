"""Tables to the interface's batches, and back. It can be imported only within a component."""

from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, timedelta
from itertools import accumulate, pairwise
from typing import Any

from wit.imports.fieldlake.plugin_v1 import table as wit  # type: ignore[import-not-found]

from .columns import Column, Table

MICROSECOND = timedelta(microseconds=1)
FIRST_DAY = date(1970, 1, 1).toordinal()
MIDNIGHTS = {"instant": datetime(1970, 1, 1, tzinfo=UTC), "local-time": datetime(1970, 1, 1)}
NAMES = "unknown boolean int8 int16 int32 int64 uint64 float32 float64 text binary date instant local-time"
VARIANTS = {name: getattr(wit, "Values_" + name.title().replace("-", "")) for name in NAMES.split()}
TYPE_NAMES = {variant: name for name, variant in VARIANTS.items()}


def _presence(values: list[Any]) -> bytes | None:
    if None not in values:
        return None
    bits = "".join("0" if value is None else "1" for value in reversed(values))
    return int(bits, 2).to_bytes((len(values) + 7) // 8, "little")


def _whole(kind: str, values: list[Any]) -> Any:
    bits = int(kind.lstrip("uint"))
    low, high = (0, 1 << bits) if kind == "uint64" else (-(1 << bits - 1), 1 << bits - 1)
    numbers = [0 if value is None else value.__index__() for value in values]
    if numbers and not low <= min(numbers) <= max(numbers) < high:
        raise OverflowError(f"a number does not fit {kind}")
    return bytes(number & 0xFF for number in numbers) if bits == 8 else numbers


def _values(kind: str, values: list[Any]) -> Any:
    def each(convert: Callable[[Any], Any], missing: Any) -> list[Any]:
        return [missing if value is None else convert(value) for value in values]

    if kind == "unknown":
        return wit.Values_Unknown()
    if kind in ("text", "binary"):
        items = each(str.encode if kind == "text" else memoryview, b"")
        return VARIANTS[kind](wit.Packed(b"".join(items), list(accumulate(map(len, items)))))
    if kind in MIDNIGHTS:
        return VARIANTS[kind](each(lambda time: (time - MIDNIGHTS[kind]) // MICROSECOND, 0))
    if kind == "date":
        return VARIANTS[kind](each(lambda day: day.toordinal() - FIRST_DAY, 0))
    if kind == "boolean":
        return VARIANTS[kind](each(lambda value: {False: False, True: True}[value], False))
    return VARIANTS[kind](each(float, 0.0) if kind.startswith("float") else _whole(kind, values))


def _send_column(name: str, given: list[Any], rows: slice) -> Any:
    assert isinstance(given, Column) and given.type
    values, levels = given[rows], []
    for _ in range(given.lists):
        levels.append(wit.Level(list(accumulate(len(items or ()) for items in values)), _presence(values)))
        values = [item for items in values for item in items or ()]
    shape = wit.Shape_Lists(levels) if levels else wit.Shape_Scalar()
    try:
        return wit.Column(name, given.unit, shape, _values(given.type, values), _presence(values), given.properties)
    except (TypeError, AttributeError, KeyError) as error:
        raise TypeError(f'column "{name}" is of type {given.type}, and a value is not: {error}') from None


def send(table: dict[str, list[Any]], most: int) -> Iterable[Any]:
    """As one batch at least, of so many rows at most."""
    columns = {name: it if isinstance(it, Column) else Column(it) for name, it in table.items()}
    lengths = {len(column) for column in columns.values()} or {0}
    if len(lengths) > 1:
        raise TypeError(f"a table's columns should be equally long, and have {sorted(lengths)} values")
    [count] = lengths
    for column in columns.values():
        column.settle_type()
    for start in range(0, max(count, 1), most):
        rows = slice(start, start + most)
        yield wit.Batch(min(most, count - start), [_send_column(*column, rows) for column in columns.items()])


def _blank(values: list[Any], present: bytes | None) -> list[Any]:
    if present is None:
        return values
    return [value if present[row >> 3] >> (row & 7) & 1 else None for row, value in enumerate(values)]


def _split(items: Any, ends: list[int]) -> list[Any]:
    return [items[start:end] for start, end in pairwise([0, *ends])]


def _receive_values(kind: str, column: Any) -> list[Any]:
    raw = column.values.value
    values = _blank(_split(raw.bytes, raw.ends) if kind in ("text", "binary") else list(raw), column.present)
    conversions: dict[str, Callable[[Any], Any]] = {
        "text": bytes.decode,
        "int8": lambda byte: (byte + 128) % 256 - 128,
        "date": lambda days: date.fromordinal(FIRST_DAY + days),
    } | dict.fromkeys(MIDNIGHTS, lambda micros: MIDNIGHTS[kind] + micros * MICROSECOND)
    if convert := conversions.get(kind):
        values = [None if value is None else convert(value) for value in values]
    for level in reversed(getattr(column.shape, "value", [])):
        values = _blank(_split(values, level.ends), level.present)
    return values


def receive(batches: Iterable[Any]) -> Table:
    columns: dict[str, Column] = {}
    count = 0
    for batch in batches:
        for sent in batch.columns:
            if sent.name not in columns:
                columns[sent.name] = Column([None] * count, "unknown")
            if (kind := TYPE_NAMES[type(sent.values)]) != "unknown":
                own = columns[sent.name]
                own.type, own.unit, own.properties = kind, sent.unit, sent.properties
                own.lists = len(getattr(sent.shape, "value", []))
                own.extend(_receive_values(kind, sent))
        count += batch.rows
        for own in columns.values():
            own.extend([None] * (count - len(own)))
    return Table(columns)
