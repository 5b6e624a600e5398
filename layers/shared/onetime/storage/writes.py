"""Conditional writes as values, so that a store can run one alone or hand it to a transaction.

Expressions are constants in the stores. They name attributes as `#name` and take every value as
`:name`, so users' text never becomes part of one. `#name` is the attribute of that name, unless
the write's `names` gives another.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, field
from functools import cache
from typing import NamedTuple

from onetime.core.components import component
from onetime.storage.items import Item, to_wire

ABSENT = "attribute_not_exists(#pk)"
PRESENT = "attribute_exists(#pk)"

_NAME, _VALUE = re.compile(r"#(\w+)"), re.compile(r":(\w+)")


class Key(NamedTuple):
    pk: str
    sk: str = "-"


@component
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


@component
class Update(Write):
    expression: str
    _: KW_ONLY
    remove: Sequence[str] = ()

    def parameters(self) -> Item:
        removing = " REMOVE " + ", ".join(f"#{name}" for name in self.remove) if self.remove else ""
        expressions = self._expressions(UpdateExpression=self.expression + removing)
        return {"Key": to_wire(self.key._asdict()), **expressions}


@component
class Put(Write):
    item: Mapping[str, object]

    def parameters(self) -> Item:
        return {"Item": to_wire({**self.item, **self.key._asdict()}), **self._expressions()}


@component
class Delete(Write):
    pass


@cache
def _placeholders(text: str) -> tuple[list[str], list[str]]:
    return _NAME.findall(text), _VALUE.findall(text)
