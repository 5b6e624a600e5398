"""Builds the OpenAPI file from the template's routes, the handlers' models and events/."""

import importlib
import json
import re
from importlib.metadata import version
from typing import Any, get_type_hints

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode, models_json_schema

from onetime.core.channels import Channel
from onetime.core.errors import Refusal
from onetime.core.models import Model, Request
from onetime.web.dialect import JSON
from onetime.web.endpoint import Endpoint
from onetime_tools import project
from onetime_tools.contributors.openapi import problems
from onetime_tools.contributors.openapi.examples import example_of
from onetime_tools.local.template import WITH_EVERY_FUNCTION, Route, Template

_REFERENCE = "#/components/schemas/{model}"
_KEY_SET = {
    "type": "object",
    "required": ["keys"],
    "properties": {"keys": {"type": "array", "items": {"type": "object"}}},
}


class _WithoutFieldTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def endpoints() -> list[tuple[Route, Endpoint]]:
    return [
        (function.route, importlib.import_module(function.module).handler)
        for function in Template("", WITH_EVERY_FUNCTION).functions.values()
        if function.route
    ]


def document() -> dict[str, Any]:
    # The providers' own documents describe Twilio's dialect and their callbacks.
    described = [(route, endpoint) for route, endpoint in endpoints() if endpoint.dialect is JSON]
    models: list[tuple[Any, JsonSchemaMode]] = []
    for route, endpoint in described:
        models += [(endpoint.request, "validation")] if route.method in ("POST", "PATCH") else []
        models += [(reply, "serialization")] if (reply := _reply_model(endpoint)) else []
    _, definitions = models_json_schema(
        models, ref_template=_REFERENCE, schema_generator=_WithoutFieldTitles
    )
    schemas = definitions["$defs"] | {"Problem": problems.schema()}
    schemas = _spelt_out(schemas, "Channel", {"enum": list(Channel), "type": "string"})
    del schemas["Channel"]

    paths: dict[str, Any] = {}
    for route, endpoint in described:
        paths.setdefault(route.path, {})[route.method.lower()] = _operation(
            route, endpoint, schemas
        )
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Onetime",
            "version": version("onetime"),
            "description": "Codes, links, temporary passwords and redeem codes that work once.",
            "license": {"name": "MIT", "identifier": "MIT"},
        },
        "servers": [{"url": "/", "description": "Use your stack's `Url` output."}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "examples": {code: {"value": problems.example(code)} for code in Refusal},
            "securitySchemes": {
                "admin": {"type": "http", "scheme": "bearer", "description": "An API key."},
                "session": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"},
            },
        },
    }


def _spelt_out(node: Any, name: str, schema: dict[str, Any]) -> Any:
    """Put a schema in place of each reference to it. Generators then name it after its field."""
    if isinstance(node, list):
        return [_spelt_out(entry, name, schema) for entry in node]
    if not isinstance(node, dict):
        return node
    inner = {key: _spelt_out(value, name, schema) for key, value in node.items()}
    if inner.get("$ref") == _REFERENCE.format(model=name):
        del inner["$ref"]
        return schema | inner
    return inner


def _operation(route: Route, endpoint: Endpoint, schemas: dict[str, Any]) -> dict[str, Any]:
    module = importlib.import_module(endpoint.operation.__module__)
    operation: dict[str, Any] = {
        "operationId": endpoint.name,
        "summary": module.__doc__,
        "tags": [module.__name__.split(".")[1]],
        "security": [{scheme: []} for scheme in endpoint.access.schemes],
        "parameters": _parameters(route, endpoint),
        "responses": {
            str(endpoint.status): _success(route, endpoint, schemas),
            **problems.responses([*endpoint.refusals, *problems.ANYWHERE]),
        },
    }
    if scopes := " or ".join(f"`{scope}`" for scope in endpoint.access.scopes):
        operation["description"] = f"A key needs the scope {scopes}."
    if route.method in ("POST", "PATCH"):
        event = json.loads((project.ROOT / "events" / f"{endpoint.name}.json").read_text())
        content = {"schema": _reference(endpoint.request), "example": json.loads(event["body"])}
        operation["requestBody"] = {
            "required": endpoint.request.needs_a_body,
            "content": {"application/json": content},
        }
    return operation


def _parameters(route: Route, endpoint: Endpoint) -> list[dict[str, Any]]:
    text = {"type": "string"}
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": text}
        for name in re.findall(r"\{(\w+)\}", route.path)
    ]
    if route.method == "GET" and endpoint.request is not Request:
        query = endpoint.request.model_json_schema(schema_generator=_WithoutFieldTitles)
        parameters += [
            {
                "name": name,
                "in": "query",
                "required": name in query.get("required", []),
                "schema": schema,
            }
            for name, schema in query["properties"].items()
        ]
    if route.method != "GET":
        key = text | {"minLength": 1, "maxLength": 255}
        parameters.append({"name": "Idempotency-Key", "in": "header", "schema": key})
    return parameters


def _success(route: Route, endpoint: Endpoint, schemas: dict[str, Any]) -> dict[str, Any]:
    if reply := _reply_model(endpoint):
        schema = _reference(reply)
        content = {"application/json": {"schema": schema, "example": example_of(schema, schemas)}}
    elif route.path.endswith(".json"):
        content = {"application/json": {"schema": _KEY_SET}}
    elif route.method == "GET":
        content = {"text/html": {"schema": {"type": "string"}}}
    else:
        return {"description": "Done."}
    return {"description": "Success.", "content": content}


def _reply_model(endpoint: Endpoint) -> type[Model] | None:
    reply = get_type_hints(endpoint.operation)["return"]
    return reply if issubclass(reply, Model) else None


def _reference(model: type[Model]) -> dict[str, str]:
    return {"$ref": _REFERENCE.format(model=model.__name__)}


def render() -> str:
    return json.dumps(document(), indent=1, ensure_ascii=False) + "\n"
