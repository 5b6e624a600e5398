"""Counts what does not move, and names the rows."""

from collections import Counter, defaultdict
from typing import Any

from onetime_tools.output import console, printable

_ROWS_NAMED = 20
PREVIEW_ROWS = 5


class Losses:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._rows: defaultdict[str, list[int]] = defaultdict(list)

    def add(self, what: str, row: int) -> None:
        self._counts[what] += 1
        if self._counts[what] <= _ROWS_NAMED:
            self._rows[what].append(row)

    @property
    def report(self) -> list[dict[str, Any]]:
        return [{"what": w, "count": n, "rows": self._rows[w]} for w, n in self._counts.items()]


def show_source(report: dict[str, Any]) -> None:
    """Print how a file was read."""
    lines = {
        "Read as an export of": report.get("system"),
        "Columns:": ", ".join(report.get("columns", {}).values()),
        "Ignored:": ", ".join(report.get("ignored_columns", [])),
    }
    for title, text in lines.items():
        if text:
            console.print(printable(f"{title} {text}"), style="dim")


def show_losses(report: dict[str, Any]) -> None:
    for title, name in (("Left out", "left_out"), ("Not moved", "lost")):
        for loss in report.get(name, []):
            rows = ", ".join(map(str, loss["rows"])) + ", …" * (loss["count"] > len(loss["rows"]))
            where = f"row {rows}" if loss["count"] == 1 else f"{loss['count']:,} rows: {rows}"
            console.print(f"{title}: {loss['what']} ({where}).", style="yellow")


def show_preview(report: dict[str, Any]) -> None:
    if report.get("preview"):
        console.print("The first rows, as they will be stored:")
    for row in report.get("preview", []):
        facts = ", ".join(f"{name} {value}" for name, value in row.items() if name != "row")
        console.print(printable(f"  {row['row']}: {facts}" if "row" in row else f"  {facts}"))
