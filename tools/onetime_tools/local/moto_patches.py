"""Every change that the local stack makes to moto. They are written for the pinned 5.2."""

from functools import cache
from typing import Any

from moto.core.parse import BaseJSONParser
from moto.core.serialize import BaseJSONSerializer
from moto.dynamodb.models import DynamoDBBackend
from moto.dynamodb.models.table import Table


@cache
def patch_moto() -> None:
    _judge_transactions_before_applying()
    _handle_only_the_type_that_a_value_has()


def _replace(owner: object, name: str, replacement: object) -> None:
    getattr(owner, name)  # If moto renames it, this fails, where the patch would be ignored.
    setattr(owner, name, replacement)


def _judge_transactions_before_applying() -> None:
    """Make moto's transactions cheap, and keep cancelled ones out of the stream.

    moto applies each action and rolls back from a deep copy of the table, stream and all. Running
    the conditions alone first leaves nothing to roll back, so the copy can go.
    """
    apply = DynamoDBBackend.transact_write_items

    def as_check(action: dict[str, Any]) -> dict[str, Any]:
        (write,) = action.values()
        key = write.get("Key") or {name: write["Item"][name] for name in ("pk", "sk")}
        return {"ConditionCheck": {**write, "Key": key}}

    def transact(self: DynamoDBBackend, transact_items: list[dict[str, Any]]) -> None:
        apply(self, [as_check(action) for action in transact_items])
        apply(self, transact_items)

    _replace(DynamoDBBackend, "transact_write_items", transact)
    Table.__deepcopy__ = lambda self, memo: self  # type: ignore[attr-defined]


def _handle_only_the_type_that_a_value_has() -> None:
    """moto searches each DynamoDB value for all ten types, under a dozen spellings of each.

    This patch is only for speed. Without it the tests take two fifths longer.
    """
    parse: Any = BaseJSONParser._parse_structure
    serialize = BaseJSONSerializer._serialize_type_structure

    def is_plain(value: Any) -> bool:
        is_one_type = isinstance(value, dict) and len(value) == 1
        return is_one_type and isinstance(value.get("S", value.get("N")), str)

    def parse_structure(self: Any, shape: Any, value: Any) -> Any:
        if shape.name == "AttributeValue" and is_plain(value):
            return value
        return parse(self, shape, value)

    def serialize_structure(self: Any, into: Any, value: Any, shape: Any, key: str) -> None:
        if shape.name != "AttributeValue" or not isinstance(value, dict):
            serialize(self, into, value, shape, key)
        elif is_plain(value):
            into[key] = value
        else:
            into[key] = {}
            for kind, content in value.items():
                self._serialize(into[key], content, shape.members[kind], kind)

    _replace(BaseJSONParser, "_parse_structure", parse_structure)
    _replace(BaseJSONSerializer, "_serialize_type_structure", serialize_structure)
