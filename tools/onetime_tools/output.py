"""Terminal output. Much of it came from users, so markup is off and escapes are spelt out."""

import json
import logging
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Any, TypeVar

import typer
from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

from onetime.core import telemetry

# Control characters, the marks that break or reorder a line, and what UTF-8 cannot encode.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_WIDEST = 10_000


def printable(text: str) -> str:
    """Return one line, in which whatever a terminal would obey is spelt out."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


class _Console(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        lines = "\n".join(map(printable, text.split("\n")))
        encodable = lines.encode(self.encoding, "backslashreplace").decode(self.encoding)
        return super().render_str(encodable, **options)


console = _Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
errors = _Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)

AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
T = TypeVar("T")


def progress(steps: Iterable[T], title: str, total: int) -> Iterable[T]:
    return track(steps, title, total, console=errors, disable=not errors.is_terminal)


def counting(items: Iterable[T], title: str) -> Iterator[T]:
    """Show progress where the total is not known: in one line on a terminal, and else in a few."""
    with errors.status(title) as line:
        for number, item in enumerate(items, 1):
            if errors.is_terminal and number % 100 == 0:
                line.update(f"{title} {number:,}")
            elif number == 1000 or number % 10_000 == 0:
                errors.print(f"{title} {number:,}", style="dim")
            yield item


def print_json(document: object) -> None:
    is_unicode = console.encoding.startswith("utf")
    for line in json.dumps(document, indent=2, ensure_ascii=not is_unicode).split("\n"):
        print(_UNSAFE.sub(lambda found: json.dumps(found[0])[1:-1], line))


def print_facts(facts: Mapping[str, object]) -> None:
    width = max(map(len, facts), default=0)
    for name, value in facts.items():
        shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        console.print(Text(printable(f"{name:{width}}  "), "dim"), printable(shown), sep="")


def print_table(rows: Sequence[Mapping[str, object]]) -> None:
    is_wide = len(rows[0]) > 8  # Narrower gaps keep it within 80 columns.
    table = Table(box=None, pad_edge=False, collapse_padding=is_wide, header_style="dim")
    for name in rows[0]:
        has_numbers = any(isinstance(row[name], int) for row in rows)
        table.add_column(name, justify="right" if has_numbers else "left", overflow="fold")
    for row in rows:
        table.add_row(*("" if value is None else printable(str(value)) for value in row.values()))
    if not console.is_terminal:  # In a file or a pipe, a folded id could not be searched for.
        table.width = console.measure(table, options=console.options.update_width(_WIDEST)).maximum
    console.print(table, soft_wrap=False, crop=False)


def send_function_logs_to_stderr() -> None:
    handler = telemetry.logger().registered_handler
    if isinstance(handler, logging.StreamHandler):
        handler.setStream(sys.stderr)
