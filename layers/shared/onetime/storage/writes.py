"""Conditional writes as values, so that a store can run one alone or hand it to a transaction.

Expressions are constants in the stores. They name attributes as `#name` and take every value as
`:name`, so users' text never becomes part of one. `#name` is the attribute of that name, unless
the write's `names` gives another.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from typing import Any, NamedTuple

Item = dict[str, Any]

ABSENT = "attribute_not_exists(#pk)"
PRESENT = "attribute_exists(#pk)"

_NAME, _VALUE = re.compile(r"#(\w+)"), re.compile(r":(\w+)")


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


class Key(NamedTuple):
    pk: str
    sk: str = "-"


def key_of(item: Item) -> Key:
    return Key(item["pk"], item["sk"])


@dataclass(frozen=True)
class Write:
    """A write to one item that happens only if every clause of `when` holds."""

    key: Key
    _: KW_ONLY
    when: Sequence[str] = ()
    names: Mapping[str, str] = field(default_factory=dict)
    values: Mapping[str, object] = field(default_factory=dict)

    def parameters(self) -> Item:
        return {"Key": to_wire(self.key._asdict()), **self._expressions()}

    def _expressions(self, **expressions: str) -> Item:
        parameters: Item = {}
        if self.when:
            expressions["ConditionExpression"] = " AND ".join(
                f"({clause})" if " OR " in clause else clause for clause in self.when
            )
            parameters["ReturnValuesOnConditionCheckFailure"] = "ALL_OLD"
        names, values = _placeholders(" ".join(expressions.values()))
        if names:
            parameters["ExpressionAttributeNames"] = {
                f"#{name}": self.names.get(name, name) for name in names
            }
        if values:
            parameters["ExpressionAttributeValues"] = to_wire(
                {f":{name}": self.values[name] for name in values}
            )
        return parameters | expressions


@dataclass(frozen=True)
class Update(Write):
    expression: str
    _: KW_ONLY
    remove: Sequence[str] = ()

    def parameters(self) -> Item:
        removing = " REMOVE " + ", ".join(f"#{name}" for name in self.remove) if self.remove else ""
        expressions = self._expressions(UpdateExpression=self.expression + removing)
        return {"Key": to_wire(self.key._asdict()), **expressions}


@dataclass(frozen=True)
class Put(Write):
    item: Mapping[str, object]

    def parameters(self) -> Item:
        return {"Item": to_wire({**self.item, **self.key._asdict()}), **self._expressions()}


@dataclass(frozen=True)
class Delete(Write):
    pass


@cache
def _placeholders(text: str) -> tuple[list[str], list[str]]:
    return _NAME.findall(text), _VALUE.findall(text)
