"""The decorator that makes a typed function into a Lambda handler for API Gateway."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from onetime import wiring
from onetime.core import telemetry
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.core.models import Model, Request
from onetime.core.telemetry import Metric
from onetime.web import callers
from onetime.web.http import Event, HttpRequest, HttpResponse
from onetime.web.origins import cors_headers
from onetime.web.parsing import ADMIN_BODY_LIMIT, PUBLIC_BODY_LIMIT, parse, without_invisibles
from onetime.web.problems import problem

Operation = Callable[..., Model | HttpResponse | None]
"""Takes the request, the caller and any path parameters by name."""


@dataclass(frozen=True)
class Endpoint:
    """Owns authentication, parsing, the logging scope and every error response."""

    operation: Operation
    request: type[Request]
    status: int
    admin: bool
    refusals: Sequence[Refusal]
    """Its own, beyond those that any operation can give. The OpenAPI file lists them."""

    @property
    def name(self) -> str:
        return self.operation.__module__.rpartition(".")[2]

    def __call__(self, event: Event, context: object) -> dict[str, Any]:
        http = HttpRequest.from_event(event)
        cors: dict[str, str] = {}
        with telemetry.scope(operation=self.name, request_id=http.context.get("requestId")):
            try:
                allowed = wiring.settings().allowed_origins
                cors = cors_headers(http, callers.public_url(http), allowed)
                response = self._answer(http)
            except RefusedError as error:
                _record(error)
                response = problem(error)
            except Exception as error:  # noqa: BLE001 - Lambda would log its text, input and all.
                telemetry.record_fault(error)
                detail = "The service has a fault, which it has logged. Try again later."
                response = problem(RefusedError(Refusal.INTERNAL_ERROR, detail))
        return response.to_result(cors)

    def _answer(self, http: HttpRequest) -> HttpResponse:
        backend = callers.is_backend(http, required=self.admin)
        request = parse(self.request, http, ADMIN_BODY_LIMIT if self.admin else PUBLIC_BODY_LIMIT)
        caller = callers.identify(http, request, backend=backend)
        reply = self.operation(request, caller, **without_invisibles(http.path_parameters))
        if isinstance(reply, Model):
            headers = {"Content-Type": "application/json"}
            return HttpResponse(self.status, reply.model_dump_json(), headers)
        return reply or HttpResponse(self.status)


def endpoint(
    request: type[Request] = Request,
    *,
    status: int = 200,
    admin: bool = False,
    refusals: Sequence[Refusal] = (),
) -> Callable[[Operation], Endpoint]:
    return lambda operation: Endpoint(operation, request, status, admin, refusals)


def _record(error: RefusedError) -> None:
    if isinstance(error, UnavailableError):
        telemetry.record_fault(error, error.reason)
    else:
        step = "challenge_expired" if error.reason == "expired" else "challenge_rejected"
        telemetry.record(step, {Metric.REJECTED: 1}, code=error.code, reason=error.reason)
