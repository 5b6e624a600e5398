"""`onetime lookup`: what happened to this person's messages?"""

from typing import Annotated, Any

import typer

from onetime_tools.command.connection import StackOption, UrlOption, connect
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, print_facts, print_json, print_table

_COLOURS = {"good": "green", "neutral": "default", "warning": "yellow", "bad": "red"}
_LISTS = {"blocks": "onetime blocks", "campaigns": "onetime redeem list"}
# The timeline tells the rest, and more columns would not fit a terminal.
_COLUMNS = {
    "codes": ("state", "reference", "lane", "purpose", "length", "attempts_left", "expires_at"),
    "links": ("link_id", "kind", "issued_at", "confirmed_at"),
    "sends": ("at", "kind", "channel", "provider", "provider_id", "outcome", "reason"),
}


def lookup(
    to: Annotated[str | None, typer.Argument(help="A phone number or an e-mail address.")] = None,
    login: Annotated[str | None, typer.Option(help="A username or an e-mail address.")] = None,
    redeem_code: Annotated[str | None, typer.Option()] = None,
    subject: Annotated[
        str | None, typer.Option(help="Your own user, for its authenticator and passkeys.")
    ] = None,
    stack: StackOption = None,
    url: UrlOption = None,
    as_json: AsJson = False,
) -> None:
    """Say what happened to an address, an account or a redeem code, and show its exact state."""
    question = {"to": to, "login": login, "redeem_code": redeem_code, "subject": subject}
    if sum(value is not None for value in question.values()) != 1:
        raise CommandError("Give an address, --login, --redeem-code or --subject.")
    with connect(stack, url) as connection:
        findings: Any = connection.api.look_up(**question, explain=True)
    if as_json:
        print_json(findings)
    else:
        _tell(findings["story"])
        _show(findings)


def _tell(story: dict[str, Any]) -> None:
    for conclusion in story["conclusions"]:
        about = f"{conclusion['about']}: " if conclusion["about"] else ""
        console.print(about + conclusion["text"], style=f"bold {_COLOURS[conclusion['tone']]}")
        see = f" See `{_LISTS[conclusion['see']]}`." if conclusion["see"] else ""
        console.print(f"{conclusion['next_step']}{see}\n")
    for happening in story["timeline"]:
        console.print(f"{happening['at']}  {happening['text']}")
    if story["timeline"]:
        console.print()


def _show(findings: dict[str, Any]) -> None:
    redemptions = (findings["redeem_code"] or {}).pop("redemptions", [])
    passkeys = findings["passkeys"] or (findings["account"] or {}).get("passkeys")
    for account in filter(None, [findings["account"], *findings["accounts"]]):
        account["passkeys"] = len(account["passkeys"])
    for part in ("account", "redeem_code", "authenticator"):
        if findings[part]:
            print_facts(findings[part])
    _show_some("Passkeys", passkeys, "id", "name", "created_at", "last_used_at")
    _show_some("Open sessions", findings["sessions"], "id", "device", "last_used_at")
    for account in findings["accounts"]:
        if account != findings["account"]:
            console.print("\nAn account that has this address, and does not log in with it:")
            print_facts(account)
    _show_refused(findings["refused"], "Refused logins and recoveries")
    for redemption in redemptions:
        console.print()
        print_facts({name: value for name, value in redemption.items() if value})
    for recipient in findings["recipients"]:
        _show_recipient(recipient)
    if findings["more_accounts"] or any(r["more_links"] for r in findings["recipients"]):
        console.print("\nThere may be more accounts or links than these.", style="yellow")
    console.print(f"\nSearch the logs for {findings['correlation_id']}", style="dim")


def _show_some(title: str, rows: list[dict[str, Any]] | None, *columns: str) -> None:
    if rows:
        console.print(f"\n{title}")
        print_table([{name: row[name] for name in columns} for row in rows])


def _show_recipient(recipient: dict[str, Any]) -> None:
    console.print(f"\n{recipient['to']}", style="bold")
    print_facts({name: recipient[name] for name in ("resend_in", "signing_up", "waiting")})
    for part, columns in _COLUMNS.items():
        if recipient[part]:
            print_table([{name: row[name] for name in columns} for row in recipient[part]])
    _show_refused(recipient["refused"], "Refused requests")


def _show_refused(refused: list[dict[str, Any]], title: str) -> None:
    if refused:
        console.print(f"\n{title}. One with no error code got a 202, and sent no message.")
        print_table(refused)
