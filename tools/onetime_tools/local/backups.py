"""What moto lacks for a restore: a table as it was at an earlier time, and a read-only table."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from unittest import mock

from werkzeug import Request, Response

from onetime.core.clock import Clock, moment
from onetime_tools.local import wire
from onetime_tools.local.emulators import Emulator
from onetime_tools.local.stand_ins import json_response

_WRITES = ("PutItem", "UpdateItem", "DeleteItem", "TransactWriteItems")


@contextmanager
def with_backups(moto: Emulator, clock: Clock) -> Iterator[Emulator]:
    """The stream is the table's history, so its records are dated by the stack's clock."""

    def now() -> datetime:
        return moment(clock.now()).replace(tzinfo=None)

    with mock.patch("moto.dynamodb.models.table.utcnow", now):
        yield _Backups(moto)


@dataclass
class _Backups:
    moto: Emulator
    read_only: set[str] = field(default_factory=set)

    def __call__(self, request: Request) -> Response:
        service, _, operation = request.headers.get("X-Amz-Target", "").partition(".")
        asked = request.get_json(force=True) if service == "DynamoDB_20120810" else {}
        if self.read_only and operation in _WRITES:
            writes = [w for each in asked.get("TransactItems", []) for w in each.values()]
            if any(write["TableName"] in self.read_only for write in writes or [asked]):
                return json_response({"__type": "AccessDeniedException"}, 400)
        if asked and operation == "RestoreTableToPointInTime":
            return self._restore(request, asked)
        if asked and operation in ("PutResourcePolicy", "DeleteResourcePolicy"):
            table = asked["ResourceArn"].rpartition("/")[2]
            policy = asked.get("Policy", "")
            denies = '"Deny"' in policy and "dynamodb:PutItem" in policy
            (self.read_only.add if denies else self.read_only.discard)(table)
        if asked and operation == "DeleteTable":
            self.read_only.discard(asked["TableName"])
        return self.moto(request)

    def _restore(self, request: Request, asked: dict[str, Any]) -> Response:
        """moto copies the table as it is now, so undo each later change in the copy."""
        dynamodb, copy = wire.client("dynamodb"), asked["TargetTableName"]
        source = dynamodb.describe_table(TableName=asked["SourceTableName"])["Table"]
        if asked["RestoreDateTime"] < int(source["CreationDateTime"].timestamp()):
            return json_response({"__type": "InvalidRestoreTimeException"}, 400)
        response = self.moto(request)
        for change in reversed(list(_changes_in(source["LatestStreamArn"]))):
            if change["ApproximateCreationDateTime"].timestamp() <= asked["RestoreDateTime"]:
                break
            if "OldImage" in change:
                dynamodb.put_item(TableName=copy, Item=change["OldImage"])
            else:
                dynamodb.delete_item(TableName=copy, Key=change["Keys"])
        return response


def _changes_in(stream: str) -> Iterator[dict[str, Any]]:
    streams = wire.client("dynamodbstreams")
    (shard,) = streams.describe_stream(StreamArn=stream)["StreamDescription"]["Shards"]
    iterator = streams.get_shard_iterator(
        StreamArn=stream, ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON"
    )["ShardIterator"]
    while (page := streams.get_records(ShardIterator=iterator))["Records"]:
        yield from (record["dynamodb"] for record in page["Records"])
        iterator = page["NextShardIterator"]
