"""`onetime init`: start a team's own configuration."""

import os
import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from onetime_tools import project
from onetime_tools.command.capacity import Traffic
from onetime_tools.command.subcommands.plan import (
    CODES_PER_DAY,
    PEAK_PER_MINUTE,
    CountryOption,
    Plan,
    PriceOption,
    read_traffic,
)
from onetime_tools.command.team_file import NAME, TeamFile
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, print_json

_STARTER = """\
# Your Onetime. Keep this file in version control. It holds only what differs from the defaults,
# and never a secret. Try it with `onetime dev`, and deploy it with `onetime deploy --env NAME`.

[parameters]
AppName = "My App"  # The name in messages.
# SmsCountries = "US,CA"               # Where SMS may go. With none, SMS is off.
# EmailSender = "verify@example.com"   # Verified in SES. With none, e-mail is off.
# AllowedOrigins = "https://example.com"
# AlarmEmail = "on-call@example.com"
# Accounts = "off"                     # Likewise Links, RedeemCodes and TwilioVerify.
SIZE

[policy]  # Limits, routes, texts and brands. For example:
# codes.sms.digits = 8
# brands.default.color = "#0f766e"  # With a `logo` too. See them with `onetime preview`.

# Each environment is a stack. It has its own `parameters` and `policy`, over those above.
[env.staging]
stack = "onetime-staging"
# region = "us-east-1"  # Default: your AWS profile's.
# profile = "staging"
# policy.codes.test_recipients = [{ to = "+12025550143", code = "40713958", until = 2030-01-31 }]

[env.production]
stack = "onetime"
"""
_UNSIZED = "# The defaults suit a small app. `onetime plan` gives the lines for your traffic."


def init(
    folder: Annotated[Path, typer.Argument(help="It is made if need be.")] = Path(),
    codes_per_day: Annotated[int | None, CODES_PER_DAY] = None,
    peak_per_minute: Annotated[int | None, PEAK_PER_MINUTE] = None,
    country: CountryOption = None,
    sms_price: PriceOption = None,
    as_json: AsJson = False,
) -> None:
    """Write an onetime.toml to start from, sized for your traffic if you give it."""
    path = folder / NAME
    if os.path.lexists(path):
        raise CommandError(f"{path} exists, and was left as it is.")
    if sys.stdin.isatty() and not as_json:
        codes_per_day, peak_per_minute = _ask(codes_per_day, peak_per_minute)
    made, size = None, _UNSIZED
    if codes_per_day is not None and peak_per_minute is not None:
        traffic = read_traffic(codes_per_day, peak_per_minute, country)
        made = Plan.of(traffic, sms_price, TeamFile().target(None))
        size = _settings(traffic, made)
    elif (codes_per_day, peak_per_minute, country or None, sms_price) != (None,) * 4:
        raise CommandError("Sizing takes both --codes-per-day and --peak-per-minute.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path.write_text(_STARTER.replace("SIZE", size), encoding="utf-8")
    except OSError as error:
        raise CommandError(f"{path} cannot be written: {error.strerror}.") from None
    if as_json:
        print_json(
            {"file": str(path), "defaults": str(project.POLICY), **(made.as_json() if made else {})}
        )
        return
    if made:
        made.show()
    console.print(f"Wrote {path}. Set SmsCountries or EmailSender in it, and then in its folder:\n")
    console.print("  onetime dev\n  onetime deploy --env staging\n  onetime smoke --env staging\n")
    console.print(f"The policy's settings are explained in {project.POLICY}", style="dim")


def _ask(codes_per_day: int | None, peak_per_minute: int | None) -> tuple[int | None, int | None]:
    if codes_per_day is None:
        codes_per_day = _number("How many people ask for a code on your busiest day?")
    if codes_per_day is not None and peak_per_minute is None:
        peak_per_minute = _number("How many of them in its busiest minute?")
        if peak_per_minute is None:
            console.print("The defaults stay. `onetime plan` sizes the stack when you know both.")
            return None, None
    return codes_per_day, peak_per_minute


def _number(question: str) -> int | None:
    while True:
        typed = typer.prompt(f"{question} (Enter skips)", default="", show_default=False).strip()
        if not typed:
            return None
        if re.fullmatch(r"[0-9]{1,12}|[0-9]{1,3}(,[0-9]{3}){1,3}", typed):
            return int(typed.replace(",", ""))
        console.print("Give a whole number, such as 30000.")


def _settings(traffic: Traffic, made: Plan) -> str:
    lines = [f"{name} = {value}" for name, value in made.parameters.items()]
    return "\n".join([f"# From `{traffic.command}`:", *lines])
