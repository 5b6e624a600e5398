"""A DynamoDB client that passes items through as JSON.

The SDK walks each value against the service's model, both ways. That changes only binary values,
which Onetime does not store, and takes a tenth of a warm check.
"""

import json
from contextlib import suppress
from functools import cache

from onetime.core import aws
from onetime.storage.items import Item


@cache
def dynamodb_client() -> aws.Client:
    client = aws.new_client("dynamodb")  # Its own, so that these hooks are never added twice.
    client.meta.events.register_last("before-parameter-build", _take_parameters)
    client.meta.events.register_first("before-call", _write_body)
    client.meta.events.register("before-parse", _read_body)
    aws.rehearse(client, "update_item")
    return client


def _take_parameters(params: Item, context: Item, **_: object) -> None:
    context["body"] = json.dumps(params).encode()  # With the SDK's token, for a transaction.
    # The endpoint's rules read the tables, but only an ARN would change their result. Without
    # the names, every call reuses the result that the rehearsal got.
    left: Item = {"RequestItems": {}} if "RequestItems" in params else {}
    params.clear()
    params.update(left)


def _write_body(params: Item, context: Item, **_: object) -> None:
    params["body"] = context["body"]


def _read_body(response_dict: Item, customized_response_dict: Item, **_: object) -> None:
    if response_dict["status_code"] == 200:
        with suppress(ValueError):  # The SDK has its own way with a damaged answer.
            customized_response_dict.update(json.loads(response_dict["body"]))
            response_dict["body"] = b""
