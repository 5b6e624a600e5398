"""`onetime passkeys`: the files that the team's own site serves."""

import re
from typing import Annotated

import typer

from onetime_tools.command.connection import StackOption, UrlOption, connect
from onetime_tools.command.well_known import ANDROID, APPLE, Site, origin_of
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, errors, print_json

app = typer.Typer(help="Set up passkeys for your sites and apps.", no_args_is_help=True)

_PATTERNS = {
    "--android": (r"[A-Za-z]\w*(\.[A-Za-z]\w*)+", "a package name, such as com.example.shop"),
    "--fingerprint": (r"([0-9A-Fa-f]{2}:?){32}", "a certificate's SHA-256, such as 14:6D:E9:…"),
    "--ios": (r"[A-Z0-9]{10}\.[\w.-]+", "a team and a bundle, such as ABCDE12345.com.example.shop"),
}


@app.command()
def files(
    stack: StackOption = None,
    url: UrlOption = None,
    android: Annotated[list[str] | None, typer.Option(help="An Android app's package.")] = None,
    fingerprint: Annotated[
        list[str] | None, typer.Option(help="The SHA-256 of a certificate that signs it.")
    ] = None,
    ios: Annotated[list[str] | None, typer.Option(help="An iOS app, as TEAM.bundle.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the three files for /.well-known/ on the passkeys' domain. Options can be repeated."""
    android, fingerprint, ios = android or [], fingerprint or [], ios or []
    for (option, (pattern, kind)), given in zip(
        _PATTERNS.items(), (android, fingerprint, ios), strict=True
    ):
        if wrong := [value for value in given if not re.fullmatch(pattern, value, re.ASCII)]:
            raise CommandError(f"{option} takes {kind}, not {wrong[0]}.")
    with connect(stack, url) as connection:
        status = connection.api.get_status()
    if not status["passkey_domain"]:
        raise CommandError("Passkeys are off. Deploy with PasskeyDomain first.")
    site = Site(status["passkey_domain"], status["passkey_origins"])

    needed = [*map(origin_of, fingerprint), *([site.own_origin] if ios else [])]
    if lacking := [origin for origin in needed if origin not in site.origins]:
        origins = ",".join([*site.origins, *lacking])
        raise CommandError(f"The stack would refuse these apps. Deploy PasskeyOrigins={origins}")
    if android and not site.fingerprints:
        raise CommandError(
            "PasskeyOrigins has no Android app. Give --fingerprint to see its origin."
        )
    if site.fingerprints and not android:
        raise CommandError("PasskeyOrigins has an Android app. Name its package with --android.")

    contents = site.files(android, ios)
    if as_json:
        print_json(contents)
        return
    for name, content in contents.items():
        console.print(site.url_of(name), style="bold")
        print_json(content)
        if unset := {ANDROID: not android and "--android", APPLE: not ios and "--ios"}.get(name):
            console.print(f"This names no app, so do not serve it. For an app, add {unset}.")
        console.print()
    errors.print(
        "Serve each as application/json, with no redirect. Merge any that the site has.",
        style="dim",
    )
