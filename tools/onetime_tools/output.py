"""Terminal output. Markup is off, because much of what is shown came from users."""

import json
import logging
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, TypeVar

import typer
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from onetime.core import telemetry

console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
errors = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
T = TypeVar("T")


def progress(steps: Iterable[T], title: str, total: int) -> Iterable[T]:
    return track(steps, title, total, console=errors, disable=not errors.is_terminal)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2, ensure_ascii=False))


def print_facts(facts: Mapping[str, object]) -> None:
    width = max(map(len, facts), default=0)
    for name, value in facts.items():
        shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        console.print(Text(f"{name:{width}}  ", style="dim"), Text(shown), sep="")


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="dim")
    for name, value in rows[0].items():
        table.add_column(
            name, justify="right" if isinstance(value, int) else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text("" if value is None else str(value)) for value in row.values()))
    console.print(table, soft_wrap=False)


def send_function_logs_to_stderr() -> None:
    handler = telemetry.logger().registered_handler
    if isinstance(handler, logging.StreamHandler):
        handler.setStream(sys.stderr)
