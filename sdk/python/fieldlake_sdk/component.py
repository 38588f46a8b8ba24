"""Makes the plugin in `plugin.py` a component's exports. `fieldlake plugin build` calls `export`.

A component has no files, so it has only the modules that were imported by the end of that.
"""

import csv
import dataclasses
import encodings
import importlib
import io
import linecache
import os
import pickle
import struct
import sys
import traceback
import typing
from collections.abc import Callable
from typing import Any

from componentize_py_types import Err  # type: ignore[import-not-found]
from wit.imports.fieldlake import plugin_v1 as host  # type: ignore[import-not-found]

from . import Column, Plugin, Problem, declared, settings, warnings, wire

wit = importlib.import_module("wit")

BATCH_ROWS = 16_384
READ_BYTES = 1 << 20

# What parsing a damaged file raises. Any other exception is the plugin's fault.
BAD_INPUT = (ValueError, EOFError, OverflowError, csv.Error, struct.error)

# The standard library imports these when they are first needed.
CODECS = "ascii latin_1 utf_8_sig utf_16 utf_16_le utf_16_be utf_32 cp437 cp850 cp1250 cp1251 cp1252 iso8859_15"
LATE_IMPORTS = ["_strptime", "ast", "copyreg", "unicodedata", *(f"{encodings.__name__}.{it}" for it in CODECS.split())]


def _problem(problem: Problem) -> Any:
    return host.types.Problem(problem.code, problem.message, problem.place, problem.hint)


def _guarded(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        try:
            return method(*arguments)
        except Problem as problem:
            failure = problem
        except BAD_INPUT as error:
            frames = [it for it in traceback.extract_tb(error.__traceback__) if "fieldlake_sdk" not in it.filename]
            where = f" ({os.path.basename(frames[0].filename)}, line {frames[0].lineno})" if frames else ""
            failure = Problem("bad-input", f"{error}{where}")
        except BaseException as error:  # noqa: BLE001 - it is told, and then the instance ends
            frames = [it for it in traceback.extract_tb(error.__traceback__) if "fieldlake_sdk" not in it.filename]
            lines = ["Traceback (most recent call last):\n", *traceback.format_list(frames[-8:])]
            host.output.log("".join([*lines, f"{type(error).__name__}: {error!s:.500}"]))
            os.abort()
        finally:
            while warnings:
                host.output.warn(_problem(warnings.pop(0)))
        raise Err(_problem(failure))

    return call


def _emit(name: str, table: dict[str, list[Any]]) -> None:
    for batch in wire.send(table, BATCH_ROWS):
        host.output.emit(name, batch)


class _Input(io.RawIOBase):
    def __init__(self) -> None:
        self.name, self.size, self.position = host.input.name(), int(host.input.size()), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        piece = host.input.read(min(self.position, self.size), min(len(buffer), READ_BYTES))
        buffer[: len(piece)] = piece
        self.position += len(piece)
        return len(piece)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + [0, self.position, self.size][whence]
        if position < 0:
            raise ValueError("the file is shorter than it should be")
        self.position = position
        return position


class _Exports:
    plugin: Plugin
    about: dict[str, str]
    settings_class: Any
    schema: str

    def describe(self) -> Any:
        about = [self.about[key] for key in ("name", "version", "description", "license")]
        tables = [(f"table.{name}", text) for name, text in self.plugin.about_tables.items()]
        return host.types.Descriptor(*about, self.schema, list(self.plugin.extensions), False, tables)


class _Decoder(_Exports):
    def probe(self, name: str, head: bytes) -> Any:
        if self.plugin.recognises and self.plugin.recognises(head):
            return wit.Confidence.CERTAIN
        listed = name.lower().endswith(tuple(f".{it}" for it in self.plugin.extensions))
        return wit.Confidence.POSSIBLE if listed else wit.Confidence.NO

    @_guarded
    def decode(self, json: str) -> None:
        arguments = settings.arguments(self.settings_class, json)
        waiting: dict[type, tuple[str, list[Any]]] = {rows.of: (name, []) for name, rows in self.plugin.tables.items()}
        for name, rows in self.plugin.tables.items():
            role = host.table.Role.SIDE if rows.side else host.table.Role.DATA
            host.output.declare(host.table.Heading(name, role, list(rows.key), rows.newest_by, []))

        def flush(kind: type) -> None:
            (name, rows), table = waiting[kind], _empty_table(kind)
            for field, column in table.items():
                column.extend(getattr(row, field) for row in rows)
            _emit(name, table)
            rows.clear()

        for row in self.plugin.code(io.BufferedReader(_Input(), 1 << 16), **arguments):
            if type(row) not in waiting:
                raise TypeError(f"the decoder gave a {type(row).__name__}, which is not among its tables")
            same = waiting[type(row)][1]
            same.append(row)
            if len(same) == BATCH_ROWS:
                flush(type(row))
        for kind in waiting:
            flush(kind)


def _empty_table(kind: type) -> dict[str, list[Any]]:
    hints = typing.get_type_hints(kind, include_extras=True)
    return {field.name: Column.annotated(hints[field.name]) for field in dataclasses.fields(kind)}


class _Transform(_Exports):
    # Each call has an object of its own, and each input a fresh copy of the class.
    arguments: typing.ClassVar[dict[str, Any]] = {}
    waiting: typing.ClassVar[dict[str, tuple[Any, list[Any]]]] = {}

    @_guarded
    def start(self, json: str, _state: bytes | None) -> None:
        self.arguments.update(settings.arguments(self.settings_class, json))

    def begin(self, _input: str, heading: Any) -> None:
        self.waiting[heading.name] = (heading, [])

    def push(self, table: str, rows: Any) -> None:
        self.waiting[table][1].append(rows)

    @_guarded
    def finish(self) -> None:
        for name, (heading, batches) in self.waiting.items():
            if batches:
                given = wire.receive(batches)
                batches.clear()
                table = self.plugin.code(given, **self.arguments)
                host.output.declare(heading)
                _emit(name, table)

    def save(self) -> bytes:
        return b""


class _Model(_Exports):
    fitted: typing.ClassVar[Any] = None

    @_guarded
    def train(self, json: str, batches: list[Any]) -> bytes:
        arguments = settings.arguments(self.settings_class, json)
        fitted = self.plugin.code(wire.receive(batches), **arguments)
        for name, table in fitted.evaluate().items():
            _emit(name, table)
        return pickle.dumps(fitted)

    @_guarded
    def load(self, fitted: bytes) -> None:
        _Model.fitted = pickle.loads(fitted)

    @_guarded
    def predict(self, batch: Any) -> None:
        _emit("", _Model.fitted.predict(wire.receive([batch])))


def export(kind: str, about: dict[str, str]) -> None:
    imports = ["output", "table", "types", *(["input"] if kind == "decoder" else [])]
    for name in [*LATE_IMPORTS, *(f"{host.__name__}.{it}" for it in imports), "plugin"]:
        importlib.import_module(name)
    if [plugin.kind for plugin in declared] != [kind]:
        raise TypeError(f"pyproject.toml says that this is a {kind}, so plugin.py needs exactly one @{kind}")
    [plugin] = declared
    for rows in plugin.tables.values():
        _empty_table(rows.of)
    # So that a traceback can quote it.
    source = str(sys.modules["plugin"].__file__)
    linecache.cache[source] = (0, None, linecache.getlines(source), source)
    _Exports.plugin, _Exports.about = plugin, about
    _Exports.settings_class = settings.class_of(plugin.code)
    _Exports.schema = settings.schema(_Exports.settings_class)
    wit.guest({"decoder": _Decoder, "transform": _Transform, "model": _Model}[kind])
