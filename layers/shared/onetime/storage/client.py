"""A DynamoDB client that passes items through as JSON, over the SDK's connections.

For every call, the SDK's own client walks each value against the service's model, works out the
endpoint again and runs a dozen hooks. That would be a quarter of a warm check's CPU. The walk
changes only binary values, which Onetime does not store.
"""

import json
import secrets
import zlib
from functools import cache, partialmethod

from botocore import exceptions
from botocore.awsrequest import AWSResponse

from onetime.core import aws
from onetime.core.signed_posts import SignedPosts
from onetime.storage.items import Item
from onetime.storage.table import pause

_NO_ANSWER = exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.ChecksumError
_PASSING_ERRORS = {
    "ProvisionedThroughputExceededException",
    "ReplicatedWriteConflictException",
    "ThrottlingException",
    "TransactionInProgressException",
}
_FIRST_PAUSE = 3  # Up to 80 ms, and then up to 160.


class DynamoDbClient:
    """Takes the parameters of the SDK's client, and gives its answers and its errors."""

    def __init__(self, posts: SignedPosts) -> None:
        self._posts = posts

    def _call(self, operation: str, **parameters: object) -> Item:
        body = json.dumps(parameters).encode()
        for attempt in range(aws.ATTEMPTS - 1):
            try:
                return self._attempt(operation, body)
            except _NO_ANSWER:
                pass
            except exceptions.ClientError as error:
                if not _may_pass(error):
                    raise
            pause(_FIRST_PAUSE + attempt)
        return self._attempt(operation, body)

    batch_get_item = partialmethod(_call, "BatchGetItem")
    delete_item = partialmethod(_call, "DeleteItem")
    get_item = partialmethod(_call, "GetItem")
    put_item = partialmethod(_call, "PutItem")
    query = partialmethod(_call, "Query")
    scan = partialmethod(_call, "Scan")
    transact_get_items = partialmethod(_call, "TransactGetItems")
    update_item = partialmethod(_call, "UpdateItem")

    def transact_write_items(self, **parameters: object) -> Item:
        """Every attempt has the same token, so DynamoDB applies the transaction once."""
        token = secrets.token_hex(16)
        return self._call("TransactWriteItems", ClientRequestToken=token, **parameters)

    def _attempt(self, operation: str, body: bytes) -> Item:
        response = self._posts.post(operation, body)
        _require_intact(response)
        try:
            answer: Item = json.loads(response.content)
        except ValueError:
            answer = {"__type": str(response.status_code)}  # Something on the way has answered.
        if response.status_code == 200 and "__type" not in answer:
            return answer
        name = answer.get("__type", str(response.status_code)).partition(":")[0].rpartition("#")[2]
        answer["Error"] = {"Code": name}
        answer["ResponseMetadata"] = {"HTTPStatusCode": response.status_code}
        raise exceptions.ClientError(answer, operation)  # type: ignore[arg-type]


def _require_intact(response: AWSResponse) -> None:
    expected, actual = response.headers.get("x-amz-crc32"), str(zlib.crc32(response.content))
    if expected not in (None, actual):
        raise exceptions.ChecksumError(
            checksum_type="crc32", expected_checksum=expected, actual_checksum=actual
        )


def _may_pass(error: exceptions.ClientError) -> bool:
    status = error.response["ResponseMetadata"]["HTTPStatusCode"]
    return status >= 500 or status == 429 or aws.error_name(error) in _PASSING_ERRORS


@cache
def dynamodb_client() -> DynamoDbClient:
    return DynamoDbClient(SignedPosts(aws.new_client("dynamodb")))
