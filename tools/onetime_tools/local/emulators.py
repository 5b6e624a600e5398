"""What stands in for AWS: moto in this process, or an emulator at a URL."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import httpx
from werkzeug import Request, Response

from onetime_tools.errors import CommandError

Emulator = Callable[[Request], Response]


class EmbeddedMoto:
    """A fresh, empty AWS."""

    def __init__(self) -> None:
        from moto.moto_api._internal.models import moto_api_backend

        self._app = _moto_app()
        moto_api_backend.reset()
        # moto's conditional writes are not atomic. The lock covers single calls only, so that a
        # race between two calls still shows.
        self._lock = threading.Lock()
        self._applied_transactions: set[str] = set()

    def __call__(self, request: Request) -> Response:
        body = request.get_data()
        is_transaction = request.headers.get("X-Amz-Target", "").endswith(".TransactWriteItems")
        token = is_transaction and request.get_json(force=True).get("ClientRequestToken")
        copy = Request.from_values(
            path=request.full_path, method=request.method, headers=list(request.headers), data=body
        )
        with self._lock:
            if token in self._applied_transactions:  # moto ignores the token; DynamoDB does not.
                return Response("{}", content_type="application/x-amz-json-1.0")
            response = Response.from_app(self._app, copy.environ, buffered=True)
            if token and response.status_code == 200:
                self._applied_transactions.add(token)
        return response


class RemoteEmulator:
    def __init__(self, url: str) -> None:
        host = urlsplit(url).hostname or ""
        if not host or host.endswith((".amazonaws.com", ".amazonaws.com.cn", ".api.aws")):
            raise CommandError(f"{url} is not an emulator's URL, such as http://127.0.0.1:4566.")
        self._client = httpx.Client(base_url=url, timeout=30, trust_env=False)

    def __call__(self, request: Request) -> Response:
        headers = {name: value for name, value in request.headers if name != "Host"}
        try:
            answer = self._client.request(
                request.method, request.full_path, headers=headers, content=request.get_data()
            )
        except httpx.TransportError:
            return Response(status=503)
        kept = [(name, value) for name, value in answer.headers.items() if "amz" in name]
        content_type = answer.headers.get("content-type")
        return Response(answer.content, answer.status_code, kept, content_type=content_type)

    def close(self) -> None:
        self._client.close()


@cache
def _moto_app() -> Any:
    from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app

    _judge_transactions_before_applying()
    return DomainDispatcherApplication(create_backend_app)


def _judge_transactions_before_applying() -> None:
    """Make moto's transactions cheap, and keep cancelled ones out of the stream.

    moto applies each action and rolls back from a deep copy of the table, stream and all. Running
    the conditions alone first leaves nothing to roll back, so the copy can go.
    """
    from moto.dynamodb.models import DynamoDBBackend
    from moto.dynamodb.models.table import Table

    apply = DynamoDBBackend.transact_write_items

    def as_check(action: dict[str, Any]) -> dict[str, Any]:
        (write,) = action.values()
        key = write.get("Key") or {name: write["Item"][name] for name in ("pk", "sk")}
        return {"ConditionCheck": {**write, "Key": key}}

    def transact(self: DynamoDBBackend, transact_items: list[dict[str, Any]]) -> None:
        apply(self, [as_check(action) for action in transact_items])
        apply(self, transact_items)

    DynamoDBBackend.transact_write_items = transact  # type: ignore[method-assign]
    Table.__deepcopy__ = lambda self, memo: self  # type: ignore[attr-defined]
