"""`onetime invoke`: run one function on one event, without Docker."""

import json
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import parse_qsl, urlencode

import httpx
import typer

from onetime_tools.errors import CommandError
from onetime_tools.local.template import WITH_EVERY_FUNCTION, Function, Template
from onetime_tools.output import AsJson, console, print_json, send_function_logs_to_stderr


def invoke(
    function: Annotated[str, typer.Argument(help="Such as SendCode or send_code.")],
    event_file: Annotated[Path, typer.Option("--event", "-e", help="A file from events/.")],
    url: Annotated[
        str | None, typer.Option(help="A running `onetime dev`. Default: a new, empty stack.")
    ] = None,
    fields: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=TEXT", help="Replace a field of the body or the path."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run one function on an event file. Logs go to standard error."""
    from onetime_tools.local.stack import local_stack

    found, event = _function(function), _read_event(event_file, fields or [])
    operation = found.operation
    if bool(found.route) != ("requestContext" in event):
        raise CommandError(
            f"{event_file} is another kind of event. Start from events/{operation}.json."
        )
    if url:
        result = _invoke_at(url, operation, event)
    else:
        with local_stack() as stack:
            send_function_logs_to_stderr()
            result, _ = stack.invoke(operation, event)

    if as_json or not isinstance(result, dict) or "statusCode" not in result:
        print_json(result)
        return
    console.print(result["statusCode"], style="bold")
    if "json" in result["headers"].get("Content-Type", ""):
        print_json(json.loads(result["body"]))
    else:
        print(result["body"])


def _function(name: str) -> Function:
    functions = Template("", WITH_EVERY_FUNCTION).functions.values()
    for function in functions:
        if name in (function.resource, function.operation):
            return function
    known = ", ".join(function.resource for function in functions)
    raise CommandError(f"There is no function {name}. There are: {known}.")


def _read_event(path: Path, fields: list[str]) -> dict[str, Any]:
    try:
        event = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise CommandError(f"{path} cannot be read as JSON: {error}") from None
    if not isinstance(event, dict) or not event.keys() & {
        "requestContext",
        "Records",
        "awslogs",
        "detail",
    }:
        raise CommandError(f"{path} is not a Lambda event. Start from a file in events/.")
    for field in fields:
        _set(event, *field.partition("="))
    return event


def _set(event: dict[str, Any], name: str, equals: str, text: str) -> None:
    if not equals:
        raise CommandError("--set takes NAME=TEXT, such as --set code=012345.")
    if name in (event.get("pathParameters") or {}):
        event["pathParameters"][name] = text
        return
    if "urlencoded" in (event.get("headers") or {}).get("Content-Type", ""):
        event["body"] = urlencode(dict(parse_qsl(event["body"])) | {name: text})
        return
    try:
        body = json.loads(event.get("body") or "{}")
        body[name] = text if isinstance(body.get(name, ""), str) else json.loads(text)
    except (ValueError, AttributeError):
        raise CommandError(f"--set {name}: the body or the new value is not JSON.") from None
    event["body"] = json.dumps(body)


def _invoke_at(url: str, operation: str, event: dict[str, Any]) -> Any:
    try:
        address = f"{url.rstrip('/')}/_local/invoke/{operation}"
        response = httpx.post(address, json=event, timeout=60, trust_env=False)
    except (httpx.TransportError, httpx.InvalidURL):
        raise CommandError(f"No local stack answers at {url}. Start `onetime dev`.") from None
    if not response.is_success:
        raise CommandError("The function failed; the stack's output says where.")
    return response.json()["result"]
