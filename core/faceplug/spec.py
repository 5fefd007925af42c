"""`name:key=value,key=value` to a component, and back."""

import dataclasses
import json
import re
from collections.abc import Mapping
from typing import Any, TypeVar

from faceplug.components import Component
from faceplug.errors import FaceplugError, unknown

C = TypeVar("C", bound=Component)

# A comma ends a value only in front of the next key, so paths seldom need quotes.
_NEXT_KEY = r",(?=\s*[\w-]+\s*=)"
_SETTING = re.compile(rf'\s*([\w-]+)\s*=\s*("(?:[^"\\]|\\.)*"\s*|.*?)(?:{_NEXT_KEY}|\Z)', re.DOTALL)


def parse_spec(spec: str) -> tuple[str, dict[str, str]]:
    """The name and the settings in a spec."""
    name, _, rest = spec.partition(":")
    settings: dict[str, str] = {}
    while rest.strip():
        if not (match := _SETTING.match(rest)):
            raise FaceplugError(f"Cannot read '{spec}'. Write name or name:key=value,key=value.")
        key, value, rest = _key(match[1]), match[2].strip(), rest[match.end() :]
        if key in settings:
            raise FaceplugError(f"'{spec}' sets {key} twice.")
        try:
            settings[key] = json.loads(value, strict=False) if value[:1] == '"' else value
        except ValueError:
            raise FaceplugError(f"Cannot read the quoted value of {key} in '{spec}'.") from None
    return name.strip(), settings


def build(cls: type[C], settings: Mapping[str, Any]) -> C:
    """A component from settings by key, as text or as values."""
    parameters = cls.parameters()
    keys = {_key(key): key for key in parameters}
    values = {}
    for key, value in settings.items():
        if _key(key) not in keys:
            if isinstance(vars(cls).get(key), int | float):
                raise FaceplugError(f"{cls.name}.{key} needs a type annotation to be a parameter.")
            raise unknown(f"{cls.name} parameter", key, parameters)
        values[keys[_key(key)]] = value
    for key, parameter in parameters.items():
        if parameter.default is dataclasses.MISSING and key not in values:
            raise FaceplugError(f"{cls.name} needs {parameter.admits}: {cls.name}:{key}=...")
    return cls(**values)


def values_of(component: Component) -> dict[str, Any]:
    """A component's parameter values, by key."""
    return {key: getattr(component, key) for key in component.parameters()}


def adjust(component: C, settings: Mapping[str, Any]) -> C:
    """A copy with other values for some parameters."""
    return build(type(component), {**values_of(component), **settings})


def format_spec(component: Component, *, short: bool = False) -> str:
    """The spec that rebuilds a component. The short form leaves defaults out."""
    parameters = component.parameters()
    settings = [
        f"{key}={format_value(value)}"
        for key, value in values_of(component).items()
        if value != parameters[key].default or not (short or value is None)
    ]
    return f"{component.name}:{','.join(settings)}" if settings else component.name


def format_value(value: object) -> str:
    """A parameter's value as a spec writes it."""
    text = str(value)
    if value is None or isinstance(value, bool):
        return text.lower()
    if isinstance(value, float):
        return text.removesuffix(".0")
    plain = text == text.strip() and text[:1] != '"' and not re.search(_NEXT_KEY, text)
    return text if plain else json.dumps(text, ensure_ascii=False)


def _key(text: str) -> str:
    return text.lower().replace("-", "_")
