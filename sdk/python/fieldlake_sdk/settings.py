"""A dataclass of settings as JSON Schema, and back from JSON."""

import dataclasses
import json
import types
import typing
from collections.abc import Callable
from typing import Annotated, Any, Literal

TYPES = {bool: "boolean", int: "integer", float: "number", str: "string", types.NoneType: "null"}


def class_of(code: Callable[..., Any]) -> Any:
    """The annotation of the parameter `settings`, if there is one."""
    function = code.__init__ if isinstance(code, type) else code  # type: ignore[misc]
    return typing.get_type_hints(function).get("settings")


def _rules(annotation: Any) -> dict[str, Any]:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        return _rules(arguments[0]) | {"description": " ".join(it for it in arguments[1:] if isinstance(it, str))}
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin is list:
        return {"type": "array", "items": _rules(arguments[0])}
    if origin is dict:
        return {"type": "object", "additionalProperties": _rules(arguments[1])}
    if origin in (types.UnionType, typing.Union):
        options = [_rules(option) for option in arguments]
        plain = all(list(option) == ["type"] for option in options)
        return {"type": [option["type"] for option in options]} if plain else {"anyOf": options}
    if annotation not in TYPES:
        raise TypeError(f"a setting cannot be {annotation}")
    return {"type": TYPES[annotation]}


def schema(settings: Any) -> str:
    properties, required = {}, []
    for field in dataclasses.fields(settings) if settings else ():
        rules = properties[field.name] = _rules(typing.get_type_hints(settings, include_extras=True)[field.name])
        if field.default is not dataclasses.MISSING:
            rules["default"] = field.default
        elif field.default_factory is not dataclasses.MISSING:
            rules["default"] = field.default_factory()
        else:
            required.append(field.name)
    return json.dumps({"type": "object", "properties": properties} | ({"required": required} if required else {}))


def arguments(settings: Any, text: str) -> dict[str, Any]:
    """To call a plugin's code with."""
    return {"settings": settings(**json.loads(text))} if settings else {}
