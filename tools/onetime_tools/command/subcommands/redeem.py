"""`onetime redeem`: create campaigns, and run them."""

import json
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any

import typer

from onetime.core.clock import moment
from onetime.redeem import odds
from onetime.redeem.alphabets import DEFAULT_ALPHABET, Alphabet
from onetime.redeem.state import Method
from onetime_tools.command.connection import StackOption, UrlOption, connect
from onetime_tools.command.moments import in_zone, read_expiry, read_moment, zone_named
from onetime_tools.command.subcommands.redeem_issue import issue
from onetime_tools.command.subcommands.redeem_plan import Length, MinGuessOdds, Size, plan
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, print_facts, print_json, print_table

app = typer.Typer(help="Plan, issue and run redeem codes.", no_args_is_help=True)
app.command()(plan)

CampaignArgument = Annotated[str, typer.Argument(help="Its id.")]
Timezone = Annotated[
    str | None, typer.Option(help="Of days and times, such as Asia/Seoul. Default: this machine's.")
]
StartsAt = Annotated[
    str | None, typer.Option(help="The first good day, such as 2030-05-01, or 2030-05-01T09:00.")
]
_EXPIRES_AT = typer.Option(help="The last good day, such as 2030-06-01, or 2030-06-01T18:00.")


@app.command()
def create(
    campaign: CampaignArgument,
    benefit: Annotated[str, typer.Option(help="JSON, such as '{\"percent_off\": 15}'.")],
    expires_at: Annotated[str, _EXPIRES_AT],
    size: Size,
    stack: StackOption = None,
    url: UrlOption = None,
    starts_at: StartsAt = None,
    timezone: Timezone = None,
    bound: Annotated[bool, typer.Option("--bound", help="Each code has an owner.")] = False,
    method: Method = "random",
    length: Length = None,
    alphabet: Alphabet = DEFAULT_ALPHABET,
    max_uses: Annotated[int, typer.Option(help="Per code.")] = 1,
    max_per_subject: Annotated[int | None, typer.Option(help="Across the campaign.")] = None,
    min_guess_odds: MinGuessOdds = odds.DEFAULT_MIN_GUESS_ODDS,
    as_json: AsJson = False,
) -> None:
    """Create a campaign."""
    try:
        parsed_benefit = json.loads(benefit)
        json.dumps(parsed_benefit, allow_nan=False)
    except ValueError as error:
        raise CommandError(f"--benefit is not JSON: {error}.") from None
    body = {
        "id": campaign,
        "benefit": parsed_benefit,
        "starts_at": read_moment("--starts-at", starts_at, timezone).isoformat()
        if starts_at
        else None,
        "expires_at": read_expiry(expires_at, timezone).isoformat(),
        "size": size,
        "bound": bound,
        "method": method,
        "length": length,
        "alphabet": alphabet,
        "max_uses": max_uses,
        "max_per_subject": max_per_subject,
        "min_guess_odds": min_guess_odds,
    }
    with connect(stack, url) as connection:
        _print(connection.redeem_codes.create_campaign(**body), timezone, as_json)


app.command()(issue)


@app.command("list")
def list_campaigns(
    stack: StackOption = None,
    url: UrlOption = None,
    timezone: Timezone = None,
    as_json: AsJson = False,
) -> None:
    """List the campaigns."""
    with connect(stack, url) as connection:
        listed = connection.redeem_codes.list_campaigns()
        campaigns: list[Any] = sorted(listed, key=lambda view: view["id"])
        now = connection.now()
    if as_json:
        print_json(campaigns)
    elif campaigns:
        totals = ("issued", "held", "redeemed", "released")
        print_table(
            [
                {"id": view["id"], "state": _state(view, now)}
                | {name: view[name] for name in totals}
                | {"expires_at": in_zone(view["expires_at"], timezone)}
                for view in campaigns
            ]
        )
    else:
        console.print("There is no campaign. Make one with `onetime redeem create`.")


@app.command()
def show(
    campaign: CampaignArgument,
    stack: StackOption = None,
    url: UrlOption = None,
    timezone: Timezone = None,
    as_json: AsJson = False,
) -> None:
    """Show a campaign's terms and totals."""
    with connect(stack, url) as connection:
        _print(connection.redeem_codes.get_campaign(campaign), timezone, as_json)


@app.command()
def pause(
    campaign: CampaignArgument,
    stack: StackOption = None,
    url: UrlOption = None,
    timezone: Timezone = None,
    as_json: AsJson = False,
) -> None:
    """Stop a campaign's codes from working, until you resume it."""
    _change(campaign, {"paused": True}, stack, url, timezone, as_json)


@app.command()
def resume(
    campaign: CampaignArgument,
    stack: StackOption = None,
    url: UrlOption = None,
    timezone: Timezone = None,
    as_json: AsJson = False,
) -> None:
    """Let a paused campaign's codes work again."""
    _change(campaign, {"paused": False}, stack, url, timezone, as_json)


@app.command()
def extend(
    campaign: CampaignArgument,
    expires_at: Annotated[str | None, _EXPIRES_AT] = None,
    starts_at: StartsAt = None,
    stack: StackOption = None,
    url: UrlOption = None,
    timezone: Timezone = None,
    as_json: AsJson = False,
) -> None:
    """Move a campaign's end or start, for all of its codes."""
    changes = {}
    if expires_at:
        changes["expires_at"] = read_expiry(expires_at, timezone).isoformat()
    if starts_at:
        changes["starts_at"] = read_moment("--starts-at", starts_at, timezone).isoformat()
    if not changes:
        raise CommandError("Give --expires-at, --starts-at or both.")
    _change(campaign, changes, stack, url, timezone, as_json)


@app.command()
def revoke(
    code: Annotated[str, typer.Argument(help="The redeem code.")],
    stack: StackOption = None,
    url: UrlOption = None,
    as_json: AsJson = False,
) -> None:
    """Stop one code from working, for good. Its earlier uses stand."""
    with connect(stack, url) as connection:
        revoked = connection.redeem_codes.revoke_code(code=code)
    (print_json if as_json else print_facts)(revoked)


def _change(
    campaign: str,
    changes: Mapping[str, Any],
    stack: str | None,
    url: str | None,
    timezone: str | None,
    as_json: bool,
) -> None:
    zone_named(timezone)  # So that a mistake in it changes nothing.
    with connect(stack, url) as connection:
        _print(connection.redeem_codes.update_campaign(campaign, **changes), timezone, as_json)


def _print(view: Mapping[str, Any], timezone: str | None, as_json: bool) -> None:
    if as_json:
        print_json(view)
        return
    moments = {n: in_zone(view[n], timezone) for n in ("starts_at", "expires_at") if view[n]}
    print_facts({**view, **moments})
    console.print(f"\nCodes stop working at {moments['expires_at']}.", style="bold")


def _state(view: Mapping[str, Any], now: int) -> str:
    if datetime.fromisoformat(view["expires_at"]) <= moment(now):
        return "expired"
    if view["paused"]:
        return "paused"
    is_early = view["starts_at"] and moment(now) < datetime.fromisoformat(view["starts_at"])
    return "scheduled" if is_early else "live"
