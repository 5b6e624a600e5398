"""`onetime accounts import`: accounts from a staff list."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from onetime_tools.connection import ApiError, Connection, StackOption, UrlOption, connect
from onetime_tools.output import AsJson, console, print_json, progress
from onetime_tools.spreadsheets import EncodingOption, Sheet
from onetime_tools.staff_list import HEADINGS, read_staff

app = typer.Typer(help="Manage accounts.", no_args_is_help=True)

_AT_A_TIME = 4
_SUCCESSES = ("valid", "created", "existing")
_ROW_FAULTS = {"INVALID_RECIPIENT", "INVALID_REQUEST", "LOGIN_TAKEN", "WEAK_PASSWORD"}


@app.command("import")
def import_accounts(
    file: Annotated[Path, typer.Argument(help="A CSV with username or e-mail, and phone.")],
    stack: StackOption = None,
    url: UrlOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check the file.")] = False,
    invite: Annotated[
        bool, typer.Option("--invite", help="Mail each address a link, and wait for it.")
    ] = False,
    country: Annotated[
        str | None, typer.Option(help="Of national numbers. Default: the stack's first.")
    ] = None,
    encoding: EncodingOption = "utf-8-sig",
    as_json: AsJson = False,
) -> None:
    """Create an account for each row. Running it again skips the accounts that exist."""
    sheet = Sheet(file, encoding, HEADINGS)
    with ExitStack() as cleanup:
        offline = dry_run and not (stack or url)
        connection = None if offline else cleanup.enter_context(connect(stack, url))
        default_country = connection.default_country if connection else None
        staff = read_staff(sheet, country.upper() if country else default_country)
        results = dict.fromkeys(staff.accounts, "valid")
        if connection and not dry_run:
            pool = ThreadPoolExecutor(_AT_A_TIME)
            cleanup.callback(pool.shutdown, cancel_futures=True)
            outcomes = pool.map(partial(_create, connection, invite), staff.accounts.values())
            results = dict(zip(results, progress(outcomes, "Importing", len(results)), strict=True))

    errors = staff.errors | {row: r for row, r in results.items() if r not in _SUCCESSES}
    counts = Counter(result for row, result in results.items() if row not in errors)
    report = {
        "columns": sheet.columns,
        "ignored_columns": sheet.ignored,
        **{name: counts[name] for name in (["valid"] if dry_run else ["created", "existing"])},
        "without_phone": sum(
            "phone" not in a for r, a in staff.accounts.items() if r not in errors
        ),
        "errors": [{"row": row, "error": errors[row]} for row in sorted(errors)],
    }
    if as_json:
        print_json(report)
    else:
        _show(report)
    raise typer.Exit(1 if errors else 0)


def _create(connection: Connection, invite: bool, account: dict[str, str]) -> str:
    """Return one of the successes, or what is wrong with the row."""
    try:
        connection.admin("POST", "/accounts", {**account, "email_verified": not invite})
    except ApiError as error:
        if error.problem["code"] not in _ROW_FAULTS:
            raise
        taken = error.problem.get("taken", {})
        logins = account.keys() & {"username", "email"}
        is_same_account = taken.keys() == logins and len(set(taken.values())) == 1
        if not is_same_account:
            return str(error.problem["detail"])
        existing = connection.admin("GET", f"/accounts/{taken[logins.pop()]}")
        if account.get("phone") not in (None, existing["phone"]):
            return "The account exists with another phone number or none, and was not changed."
        return "existing"
    return "created"


def _show(report: dict[str, Any]) -> None:
    console.print("Columns: " + ", ".join(report["columns"].values()), style="dim")
    if report["ignored_columns"]:
        console.print("Ignored: " + ", ".join(report["ignored_columns"]), style="dim")
    for error in report["errors"]:
        console.print(f"Row {error['row']}: {error['error']}", style="red")
    if "valid" in report:
        done = f"{report['valid']} valid; nothing was imported"
    else:
        done = f"{report['created']} created, {report['existing']} already there"
    console.print(f"{done}. Rows with errors: {len(report['errors'])}.", style="bold")
    if report["without_phone"]:
        count = report["without_phone"]
        console.print(
            f"Without a phone: {count}. SMS recovery does nothing for them.", style="yellow"
        )
