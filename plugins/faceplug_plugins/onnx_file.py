"""The inputs and outputs that an ONNX file declares, which OpenCV does not tell.

The file is a protocol buffer, and the numbers below are those of its fields in onnx.proto.
"""

from collections.abc import Iterator
from dataclasses import dataclass

_GRAPH = 7
_INITIALIZER, _INPUT, _OUTPUT = 5, 11, 12
_INITIALIZER_NAME, _EXTERNAL_DATA = 8, 13
_NAME, _ELEMENT, _DIMENSION, _SIZE = 1, (2, 1, 1), (2, 1, 2, 1), 1
_FLOAT = 1


@dataclass(frozen=True)
class Port:
    """An input or an output."""

    name: str
    shape: tuple[int | None, ...]
    """None where the network takes any size."""
    is_float: bool


@dataclass(frozen=True)
class Interface:
    """What a network takes and gives."""

    inputs: list[Port]
    outputs: list[Port]
    self_contained: bool
    """No weights lie in other files."""


def read_interface(content: bytes) -> Interface:
    """Raise ValueError unless the bytes are an ONNX model."""
    [graph] = _find(memoryview(content), _GRAPH)
    weights = {_text(name) for name in _find(graph, _INITIALIZER, _INITIALIZER_NAME)}
    inputs, outputs = ([*map(_port, _find(graph, side))] for side in (_INPUT, _OUTPUT))
    external = _find(graph, _INITIALIZER, _EXTERNAL_DATA)
    # Old files list their weights among the inputs.
    return Interface([port for port in inputs if port.name not in weights], outputs, not external)


def _port(message: memoryview) -> Port:
    [name] = _find(message, _NAME)
    sizes = (sum(map(_number, _find(axis, _SIZE))) for axis in _find(message, *_DIMENSION))
    shape = tuple(size if 0 < size < 2**63 else None for size in sizes)  # -1 also means any
    return Port(_text(name), shape, [*map(_number, _find(message, *_ELEMENT))] == [_FLOAT])


def _find(message: memoryview, field: int, *deeper: int) -> list[memoryview]:
    """The bytes of every value at a path of field numbers."""
    values = [value for number, value in _fields(message) if number == field]
    return [found for value in values for found in _find(value, *deeper)] if deeper else values


def _fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    while message:
        key, message = _split_number(message)
        number, wire_type = divmod(_number(key), 8)
        if wire_type == 0:
            length = len(_split_number(message)[0])
        elif wire_type == 2:
            prefix, message = _split_number(message)
            length = _number(prefix)
        elif wire_type in (1, 5):
            length = 8 if wire_type == 1 else 4
        else:
            raise ValueError("unknown wire type")
        if length > len(message):
            raise ValueError("cut short")
        yield number, message[:length]
        message = message[length:]


def _split_number(message: memoryview) -> tuple[memoryview, memoryview]:
    """A leading number and the rest. All bytes of a number but its last have the top bit set."""
    for length, byte in enumerate(message[:10], start=1):
        if byte < 0x80:
            return message[:length], message[length:]
    raise ValueError("cut short")


def _number(digits: memoryview) -> int:
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(digits[:10]))


def _text(value: memoryview) -> str:
    return str(value, "utf-8")
