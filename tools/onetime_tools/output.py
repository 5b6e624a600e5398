"""Terminal output. Markup is off, because much of what is shown came from users."""

import json
import logging
import sys
from typing import Annotated

import typer
from rich.console import Console

from onetime.core import telemetry

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
errors = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, ensure_ascii=False))


def send_function_logs_to_stderr() -> None:
    handler = telemetry.logger().registered_handler
    if isinstance(handler, logging.StreamHandler):
        handler.setStream(sys.stderr)
