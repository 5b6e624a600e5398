"""`onetime surge`: serve more people for some hours, with no deploy."""

from typing import Annotated

import typer

from onetime.core.clock import DAY
from onetime_tools.command.capacity import MOST_FACTOR
from onetime_tools.command.connection import StackOption, UrlOption, connect
from onetime_tools.command.moments import read_duration
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, print_json


def surge(
    factor: Annotated[
        int | None, typer.Argument(help=f"How many times as many, from 2 to {MOST_FACTOR}.")
    ] = None,
    duration: Annotated[
        str | None, typer.Option("--for", help="Such as 30m or 2h, and at most a day.")
    ] = None,
    end: Annotated[bool, typer.Option("--end", help="End the surge now.")] = False,
    stack: StackOption = None,
    url: UrlOption = None,
    as_json: AsJson = False,
) -> None:
    """Multiply the budgets and allowances for a while. A new surge replaces the last."""
    if end and factor is None and duration is None:
        with connect(stack, url) as connection:
            connection.api.end_surge()
        if as_json:
            print_json({"ended": True})
        else:
            console.print("No surge is in force now. The stack's own budgets apply.")
        return
    if end or factor is None or duration is None:
        raise CommandError(
            "Start a surge with `onetime surge 3 --for 2h`, or end it with `onetime surge --end`."
        )
    if not 2 <= factor <= MOST_FACTOR:
        raise CommandError(f"A surge's factor is from 2 to {MOST_FACTOR}, not {factor}.")
    seconds = read_duration(duration, DAY, "a day")
    with connect(stack, url) as connection:
        made = connection.api.start_surge(factor=factor, seconds=seconds)
    if as_json:
        print_json(made)
        return
    console.print(
        f"Until {made['until']}, the budgets and allowances are {factor} times as large, "
        "and so is the most that messages can cost."
    )
    console.print("The gateway's throttles and your providers' quotas stay as they are.")
