"""API Gateway's part: the template's routes, preflights and error pages."""

import re
import uuid
from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import quote

from werkzeug import Request, Response
from werkzeug.exceptions import MethodNotAllowed, NotFound
from werkzeug.routing import Map, MapAdapter, Rule

from onetime_tools.local.stack import LocalStack
from onetime_tools.local.template import ACCOUNT, Route

CALLS_HEADER = "X-Local-Aws-Calls"


class Gateway:
    def __init__(self, stack: LocalStack) -> None:
        self._stack = stack
        functions = stack.template.functions.values()
        self._routes = _router(tuple((f.operation, route) for f in functions for route in f.routes))

    def __call__(self, request: Request) -> Response:
        if request.method == "OPTIONS":
            methods = self._routes.allowed_methods(request.path)
            return self._preflight(sorted(methods)) if methods else self._no_such_route()
        try:
            (operation, route), parameters = self._routes.match(request.path, request.method)
        except (NotFound, MethodNotAllowed):
            return self._no_such_route()
        result, invocation = self._stack.invoke(operation, _event(request, route, parameters))
        response = Response(result["body"], result["statusCode"], result["headers"])
        response.headers[CALLS_HEADER] = ",".join(call.action for call in invocation.calls)
        return response

    def _preflight(self, methods: list[str]) -> Response:
        headers = {
            "Access-Control-" + re.sub(r"\B(?=[A-Z])", "-", name): value.strip("'")
            for name, value in self._stack.template.api["Cors"].items()
        }
        return Response(headers={"Access-Control-Allow-Methods": ",".join(methods), **headers})

    def _no_such_route(self) -> Response:
        spec = self._stack.template.api["GatewayResponses"]["MISSING_AUTHENTICATION_TOKEN"]
        headers = spec["ResponseParameters"]["Headers"]
        return Response(
            spec["ResponseTemplates"]["application/json"],
            spec["StatusCode"],
            {name: value.strip("'") for name, value in headers.items()},
        )


@cache
def _router(routes: tuple[tuple[str, Route], ...]) -> MapAdapter:
    """Stacks share it, because compiling the rules takes as long as making a stack's resources."""
    rules = [
        Rule(
            re.sub(r"\{(\w+)\}", r"<\1>", route.path),
            methods=[route.method],
            endpoint=(operation, route),
        )
        for operation, route in routes
    ]
    # A REST API ignores a final slash.
    return Map(rules, merge_slashes=False, strict_slashes=False).bind("")


def _event(request: Request, route: Route, parameters: Mapping[str, str]) -> dict[str, Any]:
    return {
        "resource": route.path,
        "path": request.path,
        "httpMethod": request.method,
        "headers": dict(request.headers) or None,
        "queryStringParameters": request.args.to_dict() or None,
        "pathParameters": {name: quote(text) for name, text in parameters.items()} or None,
        "requestContext": {
            "accountId": ACCOUNT,
            "apiId": "local",
            "stage": "live",
            "requestId": str(uuid.uuid4()),
            "identity": {"sourceIp": request.remote_addr},
        },
        "body": request.get_data(as_text=True) or None,
        "isBase64Encoded": False,
    }
