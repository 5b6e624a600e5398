"""`onetime block`, `unblock` and `blocks`: stop messages now, with no deploy."""

from typing import Annotated, Any

import typer

from onetime.core.channels import AddressKind, Channel
from onetime.core.clock import DAY
from onetime.support.blocking import normal_target
from onetime_client import RefusedError
from onetime_tools.command.capacity_checks import spent_budgets_and_surge
from onetime_tools.command.connection import Connection, StackOption, UrlOption, connect
from onetime_tools.command.moments import read_duration
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, print_json, print_table

Target = Annotated[
    str,
    typer.Argument(
        help="A channel, country, number prefix or mail domain: sms, BR, +5511, @example.com"
    ),
]

_LIFTABLE = ("block", "allowance")


def block(
    target: Target,
    duration: Annotated[
        str | None,
        typer.Option("--for", help="Such as 30m, 2h or 7d. Default: until it is lifted."),
    ] = None,
    stack: StackOption = None,
    url: UrlOption = None,
    as_json: AsJson = False,
) -> None:
    """Stop every message to a target at once, queued ones too."""
    seconds = None if duration is None else read_duration(duration, 365 * DAY, "a year")
    with connect(stack, url) as connection:
        made = connection.api.create_block(target=_normal(target), seconds=seconds)
        others = [] if as_json else _other_phone_channels(connection, made["target"])
    if as_json:
        print_json(made)
    else:
        until = (
            f"until {made['until']}"
            if made["until"]
            else f"until `onetime unblock {made['target']}`"
        )
        by_or_to = "by" if made["target"] in list(Channel) else "to"
        console.print(f"Nothing is sent {by_or_to} {made['target']} {until}.")
        if others:
            console.print(f"This does not stop {' or '.join(others)}, which can reach phones too.")


def unblock(
    target: Target, stack: StackOption = None, url: UrlOption = None, as_json: AsJson = False
) -> None:
    """Lift a target's block, and refill its allowances if they are empty."""
    target = _normal(target)
    with connect(stack, url) as connection:
        entries = [e for e in connection.api.list_blocks() if e["target"] in (target, "all")]
        found = [entry for entry in entries if entry["kind"] in _LIFTABLE]
        notes = _about_budgets(entries, connection)
        if not found:
            nothing = f"{target} has no block and no empty allowance."
            raise CommandError(" ".join([nothing, *(notes or ["See `onetime blocks`."])]))
        for entry in found:
            connection.api.lift_block(entry["id"])
    if as_json:
        print_json(found)
        return
    for entry in found:
        done = (
            "Lifted the block on"
            if entry["kind"] == "block"
            else f"Refilled the {entry['lane']} allowance of"
        )
        console.print(f"{done} {target}.")
    for note in notes:
        console.print(note, style="yellow")


def blocks(stack: StackOption = None, url: UrlOption = None, as_json: AsJson = False) -> None:
    """List the blocks, the allowances that are empty, the budgets that are spent, and a surge."""
    with connect(stack, url) as connection:
        entries: list[Any] = list(connection.api.list_blocks())
    if as_json:
        print_json(entries)
        return
    if liftable := [entry for entry in entries if entry["kind"] in _LIFTABLE]:
        columns = ("target", "kind", "lane", "since", "until")
        print_table([{name: entry[name] for name in columns} for entry in liftable])
    elif not any(entry["kind"] == "budget" for entry in entries):
        console.print("Nothing is blocked, no allowance is empty and no budget is spent.")
    for note in _about_budgets(entries, connection):
        console.print(note, style="yellow")


def _about_budgets(entries: list[Any], connection: Connection) -> list[str]:
    findings = spent_budgets_and_surge(entries, connection.option)
    return [f"{finding.problem} {finding.remedy}" for finding in findings]


def _other_phone_channels(connection: Connection, target: str) -> list[str]:
    """Pumping moves to them when one is blocked."""
    if target not in [c for c in Channel if c.address_kind is AddressKind.PHONE]:
        return []
    try:
        routes = connection.api.get_status()["routes"]
    except RefusedError:
        # The block stands. A key with only the `blocks` scope cannot see the routes.
        return []
    routed = {route["channel"] for route in routes if route["country"]}
    blocked = {e["target"] for e in connection.api.list_blocks() if e["kind"] == "block"}
    return sorted(routed - blocked)


def _normal(target: str) -> str:
    try:
        return normal_target(target)
    except ValueError as error:
        raise CommandError(f"{target} cannot be blocked: {error}.") from None
