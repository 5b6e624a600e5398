"""The routes under /_local with which a developer bends the stack."""

from collections.abc import Iterable
from typing import Any, Literal

import pyotp
from flask import Blueprint, Response, jsonify, request
from pydantic import Field, ValidationError

from onetime.core.building import built
from onetime.core.errors import Refusal, RefusedError
from onetime.core.models import Request
from onetime.delivery.destinations import Routes
from onetime.web.problems import problem
from onetime_tools.local.inspection import faults_of
from onetime_tools.local.providers import Fault
from onetime_tools.local.resetting import Resetter
from onetime_tools.local.stack import LocalStack
from onetime_tools.local.switches import Feature, features, turn_on


class Advance(Request):
    advance: int = Field(ge=0, le=10**9)


class Faults(Request):
    sms: Fault = "ok"
    voice: Fault = "ok"
    whatsapp: Fault = "ok"
    alimtalk: Fault = "ok"
    email: Fault = "ok"
    providers: dict[str, Fault] = {}
    captcha: Literal["ok", "refuse", "timeout"] = "ok"


class Solve(Request):
    action: str
    hostname: str = "127.0.0.1"


class TurnOn(Request):
    feature: Feature


class SwitchTable(Request):
    name: str
    stream: str


class Scanned(Request):
    secret: str = Field(pattern=r"^([A-Z2-7]{8})+$")


def controls(stack: LocalStack, resetter: Resetter) -> Blueprint:
    routes = Blueprint("controls", __name__, url_prefix="/_local")

    @routes.post("/reset")
    def reset() -> dict[str, int]:
        resetter.reset()
        return {"now": stack.clock.now()}

    @routes.post("/features")
    def feature() -> Response:
        turn_on(stack, TurnOn.model_validate_json(request.get_data()).feature)
        return jsonify(features())

    @routes.post("/authenticator")
    def authenticator() -> dict[str, str]:
        app = pyotp.TOTP(Scanned.model_validate_json(request.get_data()).secret)
        return {"code": app.at(stack.clock.now())}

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
        return faults_of(stack)

    @routes.post("/captcha")
    def captcha() -> dict[str, str]:
        solve = Solve.model_validate_json(request.get_data())
        return {"token": stack.turnstile.solve(solve.action, solve.hostname)}

    @routes.post("/switch-table")
    def switch_table() -> dict[str, str]:
        stack.switch_table(**SwitchTable.model_validate_json(request.get_data()).model_dump())
        return stack.template.outputs()

    @routes.post("/invoke/<operation>")
    def invoke(operation: str) -> dict[str, Any]:
        return {"result": stack.invoke(operation, request.get_json(force=True))[0]}

    routes.register_error_handler(ValidationError, _invalid)
    routes.register_error_handler(RefusedError, _refused)
    return routes


def _require_routed(providers: Iterable[str]) -> None:
    known = built(Routes).by_name.keys()
    if unknown := set(providers) - known:
        detail = f"No route has the provider {min(unknown)}. They have: {', '.join(sorted(known))}."
        raise RefusedError(Refusal.INVALID_REQUEST, detail)


def _invalid(error: ValidationError) -> Response:
    faults = (f"{'.'.join(map(str, e['loc'])) or 'body'}: {e['msg']}." for e in error.errors())
    return _refused(RefusedError(Refusal.INVALID_REQUEST, " ".join(faults)))


def _refused(error: RefusedError) -> Response:
    answer = problem(error)
    return Response(answer.body, answer.status, answer.headers)
