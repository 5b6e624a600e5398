"""The routes under /_local, with which a developer looks inside the stack and bends it."""

from collections.abc import Iterable
from typing import Any, Literal

from flask import Blueprint, Response, request
from pydantic import Field, ValidationError

from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Request
from onetime.delivery.routes import Routes
from onetime.outbox.webhooks import receivers_secret
from onetime.web.problems import problem
from onetime.wiring.addresses import addresses
from onetime.wiring.stack import api_keys, policy, secret, settings
from onetime_tools.local.providers import Fault
from onetime_tools.local.stack import LocalStack
from onetime_tools.local.template import REGION


class Advance(Request):
    advance: int = Field(ge=0, le=10**9)


class Faults(Request):
    sms: Fault = "ok"
    voice: Fault = "ok"
    whatsapp: Fault = "ok"
    email: Fault = "ok"
    providers: dict[str, Fault] = {}
    captcha: Literal["ok", "refuse", "timeout"] = "ok"


class Solve(Request):
    action: str
    hostname: str = "127.0.0.1"


def controls(stack: LocalStack) -> Blueprint:
    routes = Blueprint("controls", __name__, url_prefix="/_local")

    @routes.get("/config")
    def config() -> dict[str, Any]:
        return {
            "admin_key": api_keys().admin.current(),
            "webhook_secret": receivers_secret(secret(settings().webhook_secret).current()),
            "issuer": stack.url,
            "stack": stack.template.stack_name,
            "region": REGION,
            "parameters": stack.template.parameters,
            "outputs": stack.template.outputs(),
            "app_name": settings().app_name,
            "countries": settings().sms_countries,
            "captcha": bool(settings().turnstile_site_key),
            "now": stack.clock.now(),
            "faults": _faults_of(stack),
            "provider_url": settings().twilio_url,
        }

    @routes.get("/env")
    def variables_for_sam_local() -> dict[str, Any]:
        endpoint = request.args.get("endpoint", stack.url)
        return {"Parameters": {**stack.environment, "AWS_ENDPOINT_URL": endpoint}}

    @routes.get("/messages")
    def messages() -> list[dict[str, Any]]:
        to = request.args.get("to") and _address(request.args["to"])
        return [message for message in stack.providers.inbox if not to or message["to"] == to]

    @routes.get("/events")
    def events() -> list[dict[str, Any]]:
        return stack.providers.events

    @routes.post("/drain")
    def drain() -> dict[str, int]:
        stack.sources.drain()
        return {"waiting": stack.queue_timing.count_waiting()}

    @routes.post("/clock")
    def clock() -> dict[str, int]:
        stack.clock.advance(Advance.model_validate_json(request.get_data()).advance)
        stack.warm_up()
        return {"now": stack.clock.now()}

    @routes.post("/faults")
    def faults() -> dict[str, Any]:
        changes = Faults.model_validate_json(request.get_data())
        _require_routed(changes.providers)
        stack.providers.faults.update(changes.model_dump(exclude_unset=True, exclude={"providers"}))
        stack.providers.faults_by_name.update(changes.providers)
        return _faults_of(stack)

    @routes.post("/captcha")
    def captcha() -> dict[str, str]:
        solve = Solve.model_validate_json(request.get_data())
        return {"token": stack.turnstile.solve(solve.action, solve.hostname)}

    @routes.post("/invoke/<operation>")
    def invoke(operation: str) -> dict[str, Any]:
        return {"result": stack.invoke(operation, request.get_json(force=True))[0]}

    routes.add_url_rule("/table", view_func=stack.items)
    routes.register_error_handler(ValidationError, _invalid)
    routes.register_error_handler(RefusedError, _refused)
    return routes


def _faults_of(stack: LocalStack) -> dict[str, Any]:
    return {**stack.providers.faults, "providers": stack.providers.faults_by_name}


def _require_routed(providers: Iterable[str]) -> None:
    routed = Routes.of(policy(), settings()).by_channel.values()
    known = {route.name for chains in routed for chain in chains.values() for route in chain}
    if unknown := set(providers) - known:
        detail = f"No route has the provider {min(unknown)}. They have: {', '.join(sorted(known))}."
        raise RefusedError(Refusal.INVALID_REQUEST, detail)


def _address(typed: str) -> str:
    # An unescaped + in a query string arrives as a space.
    typed = typed.strip().replace(" ", "+") if "@" in typed else typed
    typed = "+" + typed[1:] if typed.startswith(" ") else typed
    try:
        return addresses().either(typed).value
    except RefusedError:
        return typed


def _invalid(error: ValidationError) -> Response:
    faults = (f"{'.'.join(map(str, e['loc'])) or 'body'}: {e['msg']}." for e in error.errors())
    return _refused(RefusedError(Refusal.INVALID_REQUEST, " ".join(faults)))


def _refused(error: RefusedError) -> Response:
    answer = problem(error)
    return Response(answer.body, answer.status, answer.headers)
