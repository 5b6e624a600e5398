"""The DynamoDB table, and optimistic locking on its items. AWS errors become Onetime's own."""

import secrets
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any, Self, TypeVar

from botocore.exceptions import ClientError

from onetime.core import aws
from onetime.core.aws import AWS_ERRORS, Client, error_name
from onetime.core.errors import UnavailableError
from onetime.core.models import Model
from onetime.core.settings import Settings
from onetime.storage.writes import ABSENT, Delete, Item, Key, Put, Update, Write, from_wire, to_wire

_BEFORE_EVERY_SORT_KEY = " "
_KEYS_PER_CALL = 100
_WRITES_PER_TRANSACTION = 100
_CONTENTION_TRIES = 7
_CONTENTION = {"TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded"}
_TRIES_TO_SETTLE = 10
_UNCHANGED = "#version = :seen"

ModelT = TypeVar("ModelT", bound=Model)
T = TypeVar("T")


class ConditionFailedError(Exception):
    """Nothing was written. `found` has each item whose condition failed, as it stood."""

    def __init__(self, found: dict[Key, Item]) -> None:
        super().__init__("A condition did not hold.")
        self.found = found

    @property
    def item(self) -> Item:
        """The first item whose condition failed; empty if it does not exist."""
        return next(iter(self.found.values()))


class ContentionError(UnavailableError):
    """Other writers kept getting in the way. Nothing was written."""

    def __init__(self, reason: str = "table:contention") -> None:
        super().__init__(reason)


def new_marker() -> str:
    """Make a random tag for a write, so that a retry can tell that the first attempt applied."""
    return secrets.token_urlsafe(9)


class Table:
    """Every method raises UnavailableError when DynamoDB gives no verdict."""

    def __init__(self, client: Client, name: str) -> None:
        self._client = client
        self._name = name

    @classmethod
    def build(cls, stack: Settings) -> Self:
        return cls(aws.client("dynamodb"), stack.table_name)

    def get(self, key: Key) -> Item:
        """Read an item with strong consistency. A missing item comes back empty."""
        answer = self._call("get_item", Key=to_wire(key._asdict()), ConsistentRead=True)
        return from_wire(answer.get("Item", {}))

    def get_all(self, keys: Iterable[Key]) -> dict[Key, Item]:
        """Read items with strong consistency, 100 to a call. A missing item comes back empty."""
        found: dict[Key, Item] = {key: {} for key in keys}
        unread, stalls = [to_wire(key._asdict()) for key in found], 0
        while unread:
            asking, unread = unread[:_KEYS_PER_CALL], unread[_KEYS_PER_CALL:]
            wanted = {self._name: {"Keys": asking, "ConsistentRead": True}}
            answer = self._call("batch_get_item", RequestItems=wanted)
            for item in map(from_wire, answer["Responses"].get(self._name, [])):
                found[Key(item["pk"], item["sk"])] = item
            # Under load DynamoDB leaves keys unread, and raises nothing.
            if left_over := answer.get("UnprocessedKeys", {}).get(self._name):
                unread, stalls = unread + left_over["Keys"], stalls + 1
                if stalls == _CONTENTION_TRIES:
                    raise ContentionError
                pause(stalls)
        return found

    def get_together(self, *keys: Key) -> list[Item]:
        """Read items as one snapshot. A batch read could see half of another transaction."""
        reads = [{"Get": {"TableName": self._name, "Key": to_wire(k._asdict())}} for k in keys]
        answer = self._call("transact_get_items", TransactItems=reads)
        return [from_wire(found.get("Item", {})) for found in answer["Responses"]]

    def page(
        self, pk: str, *, after: str | None = None, limit: int = 1000
    ) -> tuple[list[Item], str | None]:
        """Read the items after a sort key, and return the key to resume from if more may follow."""
        answer = self._call(
            "query",
            KeyConditionExpression="pk = :pk AND sk > :after",
            ExpressionAttributeValues=to_wire(
                {":pk": pk, ":after": after or _BEFORE_EVERY_SORT_KEY}
            ),
            Limit=limit,
            ConsistentRead=True,
        )
        last = from_wire(answer.get("LastEvaluatedKey", {}))
        return [from_wire(item) for item in answer["Items"]], last.get("sk")

    def scan(
        self, prefixes: Sequence[str], *, after: Key | None, limit: int
    ) -> tuple[list[Item], Key | None]:
        """Read the next `limit` items, and keep those whose `pk` has one of the prefixes."""
        values = {f":p{number}": prefix for number, prefix in enumerate(prefixes)}
        start: Item = {"ExclusiveStartKey": to_wire(after._asdict())} if after else {}
        answer = self._call(
            "scan",
            FilterExpression=" OR ".join(f"begins_with(pk, {name})" for name in values),
            ExpressionAttributeValues=to_wire(values),
            Limit=limit,
            ConsistentRead=True,
            **start,
        )
        last = from_wire(answer.get("LastEvaluatedKey", {}))
        return [from_wire(item) for item in answer["Items"]], Key(**last) if last else None

    def is_empty(self) -> bool:
        return not self._call("scan", Limit=1, ConsistentRead=True)["Items"]

    def find(self, model: type[ModelT], key: Key) -> ModelT | None:
        item = self.get(key)
        return model.model_validate(item) if item else None

    def query(self, pk: str) -> list[Item]:
        """Read all the items that share a partition key."""
        items, after = self.page(pk)
        while after:
            more, after = self.page(pk, after=after)
            items += more
        return items

    def update(self, write: Update) -> Item:
        """Return the item as the write left it, or raise ConditionFailedError."""
        answer = self._call("update_item", write, ReturnValues="ALL_NEW", **write.parameters())
        return from_wire(answer["Attributes"])

    def put(self, write: Put) -> None:
        self._call("put_item", write, **write.parameters())

    def delete(self, write: Delete) -> None:
        self._call("delete_item", write, **write.parameters())

    def transact(self, *writes: Write, tries: int = _CONTENTION_TRIES) -> None:
        """Make all of the writes, or none and raise ConditionFailedError.

        The SDK gives each transaction a request token, so its own retries apply it once.
        """
        actions = [
            {type(write).__name__: {"TableName": self._name, **write.parameters()}}
            for write in writes
        ]
        self._call("transact_write_items", *writes, tries=tries, TransactItems=actions)

    def transact_unless_contended(self, *writes: Write) -> bool:
        """Like `transact`, but return False if other writers keep getting in the way."""
        try:
            self.transact(*writes, tries=3)
        except ContentionError:
            return False
        return True

    def write_all(self, writes: Sequence[Write]) -> None:
        """Write in transactions of 100. A failure does not undo the transactions before it."""
        for start in range(0, len(writes), _WRITES_PER_TRANSACTION):
            self.transact(*writes[start : start + _WRITES_PER_TRANSACTION])

    def delete_all(self, keys: Iterable[Key]) -> None:
        self.write_all([Delete(key) for key in dict.fromkeys(keys)])

    def _call(
        self, method: str, *writes: Write, tries: int = _CONTENTION_TRIES, **parameters: object
    ) -> Item:
        if not parameters.keys() & {"TransactItems", "RequestItems"}:
            parameters["TableName"] = self._name
        for attempt in range(tries):
            try:
                answer: Item = getattr(self._client, method)(**parameters)
            except AWS_ERRORS as error:
                reasons = _reasons(error)
                if found := {
                    write.key: from_wire(reason.get("Item", {}))
                    for write, reason in zip(writes, reasons, strict=False)
                    if reason["Code"] == "ConditionalCheckFailed"
                }:
                    raise ConditionFailedError(found) from None
                if not any(reason["Code"] in _CONTENTION for reason in reasons):
                    raise UnavailableError(f"table:{error_name(error)}") from error
                # The write lost to a transaction or was throttled, and the SDK does not retry that.
                pause(attempt)
            else:
                return answer
        raise ContentionError


def pause(attempt: int) -> None:
    """Back off for a random time, so that writers that have collided do not collide again."""
    time.sleep(secrets.randbelow(10 << min(attempt, _CONTENTION_TRIES - 1)) / 1000)


def _reasons(error: Exception) -> list[Any]:
    """Say why each write failed, in a transaction's terms even for a single write."""
    if not isinstance(error, ClientError):
        return []
    response: Item = dict(error.response)
    match error_name(error):
        case "ConditionalCheckFailedException":
            return [{"Code": "ConditionalCheckFailed", "Item": response.get("Item", {})}]
        case "TransactionConflictException":
            return [{"Code": "TransactionConflict"}]
    return list(response.get("CancellationReasons", []))


class Document(Model):
    """An item with optimistic locking. Write it in a transaction, which the SDK retries safely."""

    version: str | None = None
    """Changes with every write. None until the document is first stored."""

    def saving(self, key: Key, *, keep_until: int | None = None) -> Put:
        item = self.model_dump(exclude_none=True) | {"version": new_marker()}
        return Put(
            key,
            item | ({"ttl": keep_until} if keep_until else {}),
            when=[_UNCHANGED if self.version else ABSENT],
            values={"seen": self.version},
        )

    def deleting(self, key: Key) -> Delete:
        return Delete(key, when=[_UNCHANGED], values={"seen": self.version})


def until_settled(attempt: Callable[[], T]) -> T:
    """Run a read-then-write attempt again while its condition fails, then raise ContentionError."""
    for _ in range(_TRIES_TO_SETTLE):
        with suppress(ConditionFailedError):
            return attempt()
    raise ContentionError
