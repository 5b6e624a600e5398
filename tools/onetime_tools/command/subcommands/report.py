"""`onetime report`: how many people got through, and go or stop for a rollout."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Any

import typer

from onetime.core.clock import DAY
from onetime_tools.command import funnel
from onetime_tools.command.connection import Connection, StackOption, UrlOption, connect
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, print_facts, print_json, print_table

_FEW_PEOPLE = 200


def report(
    stack: StackOption = None,
    url: UrlOption = None,
    days: Annotated[int, typer.Option(min=1, max=30, help="UTC days, with today.")] = 7,
    baseline_confirmed: Annotated[
        float | None, typer.Option(min=0, max=100, help="The percentage who confirmed before.")
    ] = None,
    baseline_expired: Annotated[
        float | None, typer.Option(min=0, max=100, help="The percentage who came too late before.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Count messages by day, channel and country. With a baseline, exits with 1 on stop."""
    if (baseline_confirmed is None) != (baseline_expired is None):
        raise CommandError("A baseline needs both --baseline-confirmed and --baseline-expired.")
    with connect(stack, url) as connection:
        if days > int(connection.parameters.get("LogRetentionDays") or days):
            raise CommandError(
                "The logs do not reach that far. Keep --days within LogRetentionDays."
            )
        now = connection.now()
        counts = list(connection.api.get_stats(days=days))
        first_day = now - now % DAY - (days - 1) * DAY
        journeys = funnel.journeys(_log_lines(connection, since=first_day))
    rates = funnel.rates(journeys, now)
    result: dict[str, Any] = {
        "rows": funnel.rows(counts, journeys),
        **(asdict(rates) if rates else {}),
    }
    if baseline_confirmed is not None and baseline_expired is not None:
        if rates is None:
            raise CommandError("No verification has ended in this period, so there is no verdict.")
        reasons = rates.reasons_to_stop(baseline_confirmed, baseline_expired)
        result |= {"verdict": "stop" if reasons else "go", "reasons": reasons}
    (print_json if as_json else _show)(result)
    raise typer.Exit(int(result.get("verdict") == "stop"))


def _log_lines(connection: Connection, since: int) -> Iterator[tuple[int, dict[str, Any]]]:
    steps = " || ".join(f'$.message = "{step}"' for step in funnel.STEPS)
    for event in connection.log_events("LogGroup", since, f"{{ {steps} }}"):
        try:
            line = json.loads(event["message"])
        except ValueError:  # Lambda writes lines of its own to the same group.
            continue
        if isinstance(line, dict):
            yield event["timestamp"] // 1000, line


def _show(result: dict[str, Any]) -> None:
    if not result["rows"]:
        console.print("No code or link was sent in this period.")
        return
    print_table(result["rows"])
    console.print()
    print_facts({n: v for n, v in result.items() if n not in ("rows", "verdict", "reasons")})
    if verdict := result.get("verdict"):
        style = "bold red" if verdict == "stop" else "bold green"
        console.print(f"\n{verdict.upper()}", *result["reasons"], style=style)
        if result["people"] < _FEW_PEOPLE:
            console.print("With so few people, chance alone can move these rates by 5 points.")
