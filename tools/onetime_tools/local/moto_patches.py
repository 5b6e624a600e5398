"""Every change that the local stack makes to moto. They are written for the pinned 5.2.

All but the first three are only for speed. Without them, `make test` takes over two minutes.
"""

from collections import deque
from collections.abc import Callable
from copy import deepcopy
from functools import cache, lru_cache
from typing import Any

from moto import backends
from moto.core import responses
from moto.core.parse import BaseJSONParser
from moto.core.serialize import BaseJSONSerializer
from moto.dynamodb.comparisons import ConditionExpressionParser
from moto.dynamodb.models import DynamoDBBackend
from moto.dynamodb.models.table import Table
from moto.dynamodb.parsing import ast_nodes, validators
from moto.dynamodb.parsing.expressions import UpdateExpressionParser  # type: ignore[attr-defined]
from moto.secretsmanager.models import SecretsManagerBackend


@cache
def patch_moto() -> None:
    _judge_transactions_before_applying()
    _let_a_stream_be_turned_on_again()
    _follow_a_secrets_current_version()
    _handle_only_the_type_that_a_value_has()
    _read_each_expression_once()
    _copy_and_walk_updates_plainly()
    _look_up_services_and_actions_once()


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


def _follow_a_secrets_current_version() -> None:
    """When AWSCURRENT is moved, moto's next write leaves that label on two versions."""
    move = SecretsManagerBackend.update_secret_version_stage

    def move_and_follow(self: SecretsManagerBackend, **request: Any) -> tuple[str, str]:
        answer = move(self, **request)
        if request["version_stage"] == "AWSCURRENT":
            secret: Any = self.secrets[request["secret_id"]]
            secret.default_version_id = request["move_to_version_id"]
        return answer

    _replace(SecretsManagerBackend, "update_secret_version_stage", move_and_follow)


def _let_a_stream_be_turned_on_again() -> None:
    """moto keeps parts of a stream that was turned off, and takes it for one that is on."""
    set_stream = Table.set_stream_specification

    def set_and_forget(self: Table, streams: dict[str, Any] | None) -> None:
        self.latest_stream_label = self.stream_shard = None
        set_stream(self, streams)

    _replace(Table, "set_stream_specification", set_and_forget)


def _handle_only_the_type_that_a_value_has() -> None:
    """moto searches each DynamoDB value for all ten types, under a dozen spellings of each."""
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


def _read_each_expression_once() -> None:
    """moto reads an expression two to four times in a call, and the functions use few of them.

    Only what follows from the text is kept, so names and values are still checked in each call.
    moto copies an update's tree before it fills those in, and never changes a condition's tokens.
    """
    split = ConditionExpressionParser._lex_condition_expression

    @lru_cache(maxsize=4096)
    def tokens_of(condition: str) -> deque[Any]:
        return split(ConditionExpressionParser(condition, None, None))

    _replace(
        ConditionExpressionParser,
        "_lex_condition_expression",
        lambda self: tokens_of(self.condition_expression).copy(),
    )
    _replace(UpdateExpressionParser, "make", lru_cache(maxsize=4096)(UpdateExpressionParser.make))


def _copy_and_walk_updates_plainly() -> None:
    """moto copies an update's tree and walks it eleven times, which is half of the call's cost.

    These do the same without `deepcopy` and without `isinstance` on abstract classes.
    """
    is_node: Callable[[type], bool] = cache(lambda kind: issubclass(kind, vars(ast_nodes)["Node"]))
    is_among: Callable[[type, Any], bool] = cache(issubclass)

    def copy_tree(node: Any, parent: Any = None) -> Any:
        if not is_node(type(node)):
            return deepcopy(node)
        twin = object.__new__(type(node))
        vars(twin).update(vars(node), parent=parent)
        if node.children is not None:
            twin.children = [copy_tree(child, twin) for child in node.children]
        return twin

    def traverse(self: Any, root: Any) -> Any:
        wanted = self.nodes_to_be_processed()

        def visit(node: Any, place: int) -> Any:
            parent = node.parent
            for child_place, child in enumerate(node.children or ()):
                self.pre_processing_of_child(node, child_place)
                if is_node(type(child)):
                    visit(child, child_place)
            if is_among(type(node), wanted):
                node = self.process(node)
                node.parent = parent
                if parent:
                    parent.children[place] = node
            return node

        return visit(root, -1) if is_node(type(root)) else root

    _replace(validators, "deepcopy", copy_tree)
    _replace(vars(ast_nodes)["DepthFirstTraverser"], "traverse", traverse)


def _look_up_services_and_actions_once() -> None:
    """For each call, moto lists its own folder on disk, and the methods of the service's class."""
    services = list(backends.list_of_moto_modules())
    _replace(backends, "list_of_moto_modules", lambda: services)
    for name in ("method_names_from_class", "camelcase_to_underscores"):
        _replace(responses, name, cache(getattr(responses, name)))
