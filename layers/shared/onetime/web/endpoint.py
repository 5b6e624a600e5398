"""The decorator that makes a typed function into a Lambda handler for API Gateway."""

from collections.abc import Callable, Sequence
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from onetime.core import telemetry
from onetime.core.components import component
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Model, Request
from onetime.web import callers
from onetime.web.access import Access
from onetime.web.dialect import JSON, Dialect
from onetime.web.http import Event, HttpRequest, HttpResponse
from onetime.web.origins import cors_headers
from onetime.web.parsing import without_invisibles
from onetime.wiring.stack import settings

_PUBLIC_BODY_KIB, _BACKEND_BODY_KIB = 16, 256

Operation = Callable[..., Model | HttpResponse | None]
"""Takes the request, the caller and any path parameters by name."""


@component
class Endpoint:
    """Owns authentication, parsing, the logging scope and every error response."""

    operation: Operation
    request: type[Request]
    access: Access
    status: int
    refusals: Sequence[Refusal]
    """Its own, beyond those that any operation can give. The OpenAPI file lists them."""
    dialect: Dialect

    @property
    def name(self) -> str:
        return self.operation.__module__.rpartition(".")[2]

    def prepare(self) -> None:
        """Do what the first request would otherwise have to."""
        settings()
        self.request.model_rebuild()
        for step in self.access.prepare:
            step()

    def __call__(self, event: Event, context: LambdaContext | None) -> dict[str, Any]:
        http = HttpRequest.from_event(event)
        cors: dict[str, str] = {}
        with telemetry.invocation(self.name, context, request_id=http.context.get("requestId")):
            try:
                cors = cors_headers(http, callers.public_url(http), settings().allowed_origins)
                response = self._answer(http)
            except RefusedError as error:
                telemetry.record_refusal(error)
                response = self.dialect.render_refusal(error)
            except Exception as error:  # noqa: BLE001 - Lambda would log its text, input and all.
                telemetry.record_fault(error)
                detail = "The service has a fault, which it has logged. Try again later."
                response = self.dialect.render_refusal(RefusedError(Refusal.INTERNAL_ERROR, detail))
        return response.to_result(cors)

    def _answer(self, http: HttpRequest) -> HttpResponse:
        credential = self.dialect.credential(http)
        backend = self.access.key_holder(credential)
        most = _BACKEND_BODY_KIB if self.access.needs_key else _PUBLIC_BODY_KIB
        if len(http.body) > most * 1024:
            raise RefusedError(Refusal.TOO_LARGE, f"The body is larger than {most} KiB. Send less.")
        request = self.dialect.parse(self.request, http)
        idempotency_key = self.dialect.idempotency_key(http)
        # Checking a session reads the table, so a malformed request is refused first.
        principal = backend or self.access.principal_without_key(credential)
        caller = callers.identify(http, request, principal, credential, idempotency_key)
        reply = self.operation(request, caller, **without_invisibles(http.path_parameters))
        if isinstance(reply, Model):
            headers = {"Content-Type": "application/json"}
            return HttpResponse(self.status, reply.model_dump_json(), headers)
        return reply or HttpResponse(self.status)


def endpoint(
    request: type[Request] = Request,
    *,
    access: Access,
    status: int = 200,
    refusals: Sequence[Refusal] = (),
    dialect: Dialect = JSON,
) -> Callable[[Operation], Endpoint]:
    return lambda operation: Endpoint(operation, request, access, status, refusals, dialect)
