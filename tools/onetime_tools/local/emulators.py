"""What stands in for AWS: moto in this process, or an emulator at a URL."""

import io
import threading
from collections.abc import Callable
from functools import cache
from pkgutil import resolve_name
from typing import Any
from urllib.parse import urlsplit

import httpx
from werkzeug import Request, Response

from onetime_tools.errors import CommandError

Emulator = Callable[[Request], Response]

# These get nearly all calls, so they skip moto's web server, which costs more than most calls do.
_BUSY_SERVICES = {
    "AmazonSQS": "moto.sqs.responses:SQSResponse",
    "AWSEvents": "moto.events.responses:EventsHandler",
    "DynamoDB_20120810": "moto.dynamodb.responses:DynamoHandler",
    "DynamoDBStreams_20120810": "moto.dynamodbstreams.responses:DynamoDBStreamsHandler",
    "secretsmanager": "moto.secretsmanager.responses:SecretsManagerResponse",
}


class EmbeddedMoto:
    """A fresh, empty AWS."""

    def __init__(self) -> None:
        from moto.moto_api._internal.models import moto_api_backend

        from onetime_tools.local.moto_patches import patch_moto

        patch_moto()
        moto_api_backend.reset()
        # moto's conditional writes are not atomic. The lock covers single calls only, so that a
        # race between two calls still shows.
        self._lock = threading.Lock()
        self._applied_transactions: set[str] = set()

    def __call__(self, request: Request) -> Response:
        is_transaction = request.headers.get("X-Amz-Target", "").endswith(".TransactWriteItems")
        token = is_transaction and request.get_json(force=True).get("ClientRequestToken")
        with self._lock:
            if token in self._applied_transactions:  # moto ignores the token; DynamoDB does not.
                return Response("{}", content_type="application/x-amz-json-1.0")
            response = _ask_moto(request)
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

    return DomainDispatcherApplication(create_backend_app)


def _ask_moto(request: Request) -> Response:
    from moto.core.request import Request as MotoRequest

    environ = request.environ | {"wsgi.input": io.BytesIO(request.get_data())}
    service = request.headers.get("X-Amz-Target", "").partition(".")[0]
    if service not in _BUSY_SERVICES:
        return Response.from_app(_moto_app(), environ, buffered=True)
    status, headers, body = _handler_of(service).dispatch(MotoRequest(environ))
    return Response(body, status, headers)


@cache
def _handler_of(service: str) -> Any:
    return resolve_name(_BUSY_SERVICES[service])
