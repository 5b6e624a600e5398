"""DynamoDB's typed JSON, for the plain values that Onetime stores.

boto3's serialiser would turn every integer into a Decimal and pull boto3 into each cold start.
"""

from collections.abc import Mapping
from typing import Any

Item = dict[str, Any]


def to_wire(item: Mapping[str, object]) -> Item:
    return {name: _encode(value) for name, value in item.items()}


def from_wire(item: Mapping[str, Any]) -> Item:
    return {name: _decode(value) for name, value in item.items()}


def _encode(value: object) -> Item:
    match value:
        case str():
            return {"S": value}
        case bool():
            return {"BOOL": value}
        case int():
            return {"N": str(value)}
        case None:
            return {"NULL": True}
        case list() | tuple():
            return {"L": [_encode(entry) for entry in value]}
        case dict():
            return {"M": to_wire(value)}
    raise TypeError(f"A {type(value).__name__} cannot be stored.")


def _decode(typed: Mapping[str, Any]) -> Any:
    ((kind, value),) = typed.items()
    match kind:
        case "N":
            return int(value)
        case "NULL":
            return None
        case "L":
            return [_decode(entry) for entry in value]
        case "M":
            return from_wire(value)
    return value
