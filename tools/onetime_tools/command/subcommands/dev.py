"""`onetime dev`: the local stack, until it is interrupted."""

import json
import signal
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import phonenumbers
import typer

from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console


def dev(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8080,
    countries: Annotated[
        str, typer.Option(help="Where SMS may go. National numbers use the first.")
    ] = "KR,US",
    captcha: Annotated[
        bool, typer.Option("--captcha", help="Turn the captcha on, with a stand-in for Turnstile.")
    ] = False,
    policy: Annotated[
        Path | None, typer.Option(help="A TOML file whose settings replace those of policy.toml.")
    ] = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="A stack parameter, such as WebhookUrl."),
    ] = None,
    aws_endpoint: Annotated[
        str | None, typer.Option(help="An AWS emulator to use in place of the embedded one.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Serve the API and a playground on 127.0.0.1. Nothing reaches AWS or a real phone."""
    from onetime_tools.local.app import served_stack
    from onetime_tools.local.parameters import read_parameters
    from onetime_tools.local.provision import ADMIN_KEY
    from onetime_tools.local.turnstile import CAPTCHA_ON

    given = read_parameters(assignments or [])
    countries = given.pop("SmsCountries", countries)
    regions = countries.upper().replace(",", " ").split()
    if not regions or not set(regions) <= phonenumbers.SUPPORTED_REGIONS:
        raise CommandError(f"--countries takes two-letter codes such as KR,US, not '{countries}'.")
    parameters = {"SmsCountries": ",".join(regions), **(CAPTCHA_ON if captcha else {}), **given}

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        served_stack(
            port, parameters=parameters, policy=policy, aws_endpoint=aws_endpoint
        ) as stack,
    ):
        if as_json:
            print(json.dumps({"url": stack.url, "admin_key": ADMIN_KEY}), flush=True)
        else:
            _welcome(stack.url, regions[0], ADMIN_KEY)
        threading.Event().wait()


def _welcome(url: str, region: str, admin_key: str) -> None:
    number = phonenumbers.example_number_for_type(region, phonenumbers.PhoneNumberType.MOBILE)
    to = number and phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    body = json.dumps({"channel": "sms", "to": to})
    console.print("\nOnetime is running. Ctrl-C stops it.\n", style="bold")
    console.print(f"  Playground  {url}/", style="green")
    console.print(f"  Admin key   {admin_key}\n")
    console.print(f"  curl {url}/v1/codes -H 'Content-Type: application/json' -d '{body}'")
    console.print(f"  curl {url}/_local/messages\n")
