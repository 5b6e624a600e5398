"""`onetime lookup`: what happened to this person's messages?"""

from typing import Annotated, Any

import typer

from onetime_tools.command.connection import StackOption, UrlOption, connect
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, print_facts, print_json, print_table


def lookup(
    to: Annotated[str | None, typer.Argument(help="A phone number or an e-mail address.")] = None,
    login: Annotated[str | None, typer.Option(help="A username or an e-mail address.")] = None,
    redeem_code: Annotated[str | None, typer.Option()] = None,
    subject: Annotated[
        str | None, typer.Option(help="Your own user, for its authenticator.")
    ] = None,
    stack: StackOption = None,
    url: UrlOption = None,
    as_json: AsJson = False,
) -> None:
    """Show the exact state of an address, an account or a redeem code, and what was sent."""
    question = {"to": to, "login": login, "redeem_code": redeem_code, "subject": subject}
    if sum(value is not None for value in question.values()) != 1:
        raise CommandError("Give an address, --login, --redeem-code or --subject.")
    with connect(stack, url) as connection:
        findings = connection.admin("POST", "/lookup", question)
    if as_json:
        print_json(findings)
    else:
        _show(findings, {"account": login, "redeem_code": redeem_code, "authenticator": subject})


def _show(findings: dict[str, Any], asked_for: dict[str, str | None]) -> None:
    redemptions = (findings["redeem_code"] or {}).pop("redemptions", [])
    for part, asked in asked_for.items():
        if findings[part]:
            print_facts(findings[part])
        elif asked:
            console.print(f"There is no such {part.replace('_', ' ')}.", style="yellow")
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


def _show_recipient(recipient: dict[str, Any]) -> None:
    console.print(f"\n{recipient['to']}", style="bold")
    print_facts({name: recipient[name] for name in ("resend_in", "signing_up", "waiting")})
    for rows in filter(None, [recipient["codes"], recipient["links"]]):
        print_table(rows)
    if recipient["sends"]:
        print_table(recipient["sends"])
    else:
        console.print("Nothing was handed to a provider in the last week.", style="yellow")
    _show_refused(recipient["refused"], "Refused requests")


def _show_refused(refused: list[dict[str, Any]], title: str) -> None:
    if refused:
        console.print(f"\n{title}. One without a code got a 202, and no message was due.")
        print_table(refused)
