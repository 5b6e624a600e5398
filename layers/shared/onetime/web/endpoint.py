"""The decorator that makes a typed function into a Lambda handler for API Gateway."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from onetime.core import telemetry
from onetime.core.audit import record_key_use
from onetime.core.building import built
from onetime.core.caller import current_public_url
from onetime.core.errors import Refusal, RefusedError
from onetime.core.function import Function, WarmUp
from onetime.core.models import Model, Request
from onetime.core.settings import Settings
from onetime.web import callers
from onetime.web.access import Access
from onetime.web.dialect import CALLBACK, JSON, Dialect, without_invisibles
from onetime.web.http import Event, HttpRequest, HttpResponse, cors_headers, refuse_foreign_pages

_PUBLIC_BODY_KIB, _SERVER_BODY_KIB = 16, 256

Operation = Callable[..., Model | HttpResponse | None]
"""Takes `request` and `caller` if it needs them, any path parameters, and then its flows."""


@dataclass(frozen=True)
class Endpoint(Function):
    """Owns authentication, parsing, logging, the audit record and every error response."""

    access: Access
    status: int
    refusals: Sequence[Refusal]
    """This endpoint's refusals, beyond those common to all. The OpenAPI file lists them."""
    dialect: Dialect

    @property
    def request(self) -> type[Request]:
        """The model of the handler's `request`. A handler without one accepts no fields."""
        named = self._parameters.get("request")
        return named.annotation if named else Request

    def start_up(self) -> None:
        self.request.model_rebuild()
        super().start_up()

    def __call__(self, event: Event, context: LambdaContext | None) -> dict[str, Any]:
        http = HttpRequest(event)
        cors: dict[str, str] = {}
        credential, refusal = "", None
        with (
            telemetry.invocation(self.name, context, request_id=http.context.get("requestId")),
            telemetry.collecting() as logged,
        ):
            try:
                stack = built(Settings)
                cors = cors_headers(http, callers.public_url(http, stack), stack.allowed_origins)
                credential = self.dialect.credential(http)
                response = self._answer(http, credential, cors)
            except RefusedError as error:
                telemetry.record_refusal(error)
                response = self.dialect.render_refusal(refusal := error)
            except Exception as error:  # noqa: BLE001 - Lambda would log text that may quote input.
                telemetry.record_fault(error)
                detail = "The service has a fault, which it has logged. Try again later."
                refusal = RefusedError(Refusal.INTERNAL_ERROR, detail)
                response = self.dialect.render_refusal(refusal)
            if self.access.takes_as_a_key(credential):
                source = callers.source_of(http, built(Settings))
                record_key_use(logged, http.path_parameters, source, refusal)
        return response.to_result(cors)

    def _answer(self, http: HttpRequest, credential: str, cors: dict[str, str]) -> HttpResponse:
        backend = self.access.key_holder(credential)  # First, so that the audit log names the key.
        refuse_foreign_pages(http, cors)
        # The gateway ignores a final slash, so an empty id would delete the whole list.
        if http.method == "DELETE" and http.event["path"].endswith("/"):
            raise RefusedError(Refusal.INVALID_REQUEST, "The path ends in /. Is an id missing?")
        is_from_a_server = self.access.needs_key or self.dialect is CALLBACK
        most = _SERVER_BODY_KIB if is_from_a_server else _PUBLIC_BODY_KIB
        if len(http.body) > most * 1024:
            raise RefusedError(Refusal.TOO_LARGE, f"The body is larger than {most} KiB. Send less.")
        request = self.dialect.parse(self.request, http)
        idempotency_key = self.dialect.idempotency_key(http)
        # Checking a session reads the table, so a malformed request is refused first.
        principal = backend or self.access.principal_without_key(credential)
        caller = callers.identify(http, request, principal, credential, idempotency_key)
        offered = {"request": request, "caller": caller}
        wanted = {name: value for name, value in offered.items() if name in self._parameters}
        in_the_path = without_invisibles(http.path_parameters)
        reached = current_public_url.set(caller.public_url)
        try:
            reply = self.operation(**wanted, **in_the_path, **self.flows())
        finally:
            current_public_url.reset(reached)
        if isinstance(reply, Model):
            headers = {"Content-Type": "application/json"}
            return HttpResponse(self.status, reply.model_dump_json(), headers)
        return reply or HttpResponse(self.status)


def endpoint(
    *,
    access: Access,
    status: int = 200,
    refusals: Sequence[Refusal] = (),
    dialect: Dialect = JSON,
    warm_up: Sequence[WarmUp] = (),
) -> Callable[[Operation], Endpoint]:
    steps = [*access.warm_up, *warm_up]
    return lambda operation: Endpoint(operation, steps, access, status, refusals, dialect)
