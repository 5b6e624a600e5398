"""`onetime accounts`: accounts from a staff list, and back into one."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from onetime_tools.command.connection import ApiError, Connection, StackOption, UrlOption, connect
from onetime_tools.command.files.account_export import export_accounts
from onetime_tools.command.files.sheet import ColumnOption, EncodingOption, Sheet, SheetOption
from onetime_tools.command.files.staff_columns import STAFF
from onetime_tools.command.files.staff_list import Person, read_staff
from onetime_tools.command.invitations import backlog_of
from onetime_tools.errors import CommandError
from onetime_tools.output import (
    AsJson,
    console,
    counting,
    print_facts,
    print_json,
    printable,
    progress,
)

app = typer.Typer(help="Manage accounts.", no_args_is_help=True)

_AT_A_TIME = 4
_PASSWORDS = ("password", "password_hash")
_EXISTING = ("existing", "phone_added")
_SUCCESSES = ("valid", "created", *_EXISTING)
_ROW_FAULTS = {"INVALID_RECIPIENT", "INVALID_REQUEST", "LOGIN_TAKEN", "WEAK_PASSWORD"}


@app.command("import")
def import_accounts(
    file: Annotated[Path, typer.Argument(help="A CSV file or workbook with username or e-mail.")],
    stack: StackOption = None,
    url: UrlOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check the file.")] = False,
    invite: Annotated[
        bool, typer.Option("--invite", help="Mail each address a link, and wait for it.")
    ] = False,
    country: Annotated[
        str | None, typer.Option(help="Of national numbers. Default: the stack's first.")
    ] = None,
    column: ColumnOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Create an account for each row. Running it again adds missing accounts and numbers."""
    table = Sheet(file, STAFF, column or [], encoding, sheet)
    with ExitStack() as cleanup:
        offline = dry_run and not (stack or url)
        connection = None if offline else cleanup.enter_context(connect(stack, url))
        default_country = connection.default_country if connection else None
        staff = read_staff(table, country.upper() if country else default_country)
        results = dict.fromkeys(staff.people, "valid")
        if connection and not dry_run:
            pool = ThreadPoolExecutor(_AT_A_TIME)
            cleanup.callback(pool.shutdown, cancel_futures=True)
            outcomes = pool.map(partial(_import, connection, invite), staff.people.values())
            results = dict(zip(results, progress(outcomes, "Importing", len(results)), strict=True))
        new = [staff.people[row] for row, r in results.items() if r in ("valid", "created")]
        invited = sum("email" in p.details and not p.suspended for p in new) if invite else 0
        backlog = backlog_of(invited, connection) if connection and invited else None

    errors = staff.errors | {row: r for row, r in results.items() if r not in _SUCCESSES}
    counts = Counter(results.values())
    good = [person for row, person in staff.people.items() if row not in errors]
    written = {
        "created": counts["created"],
        "existing": sum(counts[result] for result in _EXISTING),
        "phones_added": counts["phone_added"],
    }
    report = {
        "columns": table.headings,
        "ignored_columns": table.ignored,
        **({"valid": counts["valid"]} if dry_run else written),
        "suspended": sum(person.suspended for person in good),
        "unverified": sum(person.unverified for person in good),
        "without_phone": sum("phone" not in p.details for p in good),
        "without_password": sum(p.details.keys().isdisjoint(_PASSWORDS) for p in good),
        "lost_authenticator": sum(person.had_authenticator for person in good),
        **({"invitations": asdict(backlog)} if backlog else {}),
        "errors": [{"row": row, "error": errors[row]} for row in sorted(errors)],
    }
    if as_json:
        print_json(report)
    else:
        _show(report)
        if backlog:
            console.print(backlog.advice, style="yellow")
    raise typer.Exit(1 if errors else 0)


@app.command()
def export(
    out: Annotated[
        Path, typer.Option("--out", "-o", dir_okay=False, help="The CSV file to write.")
    ],
    stack: StackOption = None,
    url: UrlOption = None,
    as_json: AsJson = False,
) -> None:
    """Write every account to a file that can be imported. Passwords and authenticators stay."""
    if out.exists():
        raise CommandError(f"{out} exists. Choose another --out.")
    with connect(stack, url) as connection:
        try:
            counts = export_accounts(counting(connection.admin_list("/accounts"), "Exported"), out)
        except OSError as error:
            raise CommandError(f"{out} cannot be written: {error.strerror}.") from None
    (print_json if as_json else print_facts)({"file": str(out), **counts})


def _import(connection: Connection, invite: bool, person: Person) -> str:
    """Return one of the successes, or what is wrong with the row."""
    body = {**person.details, "email_verified": not (invite or person.unverified)}
    body |= {"phone_login": True} if person.phone_login else {}
    body |= {"locale": person.locale} if person.locale else {}
    if person.suspended:
        body["status"] = "SUSPENDED"
    elif person.unverified and not invite:
        body["status"] = "PENDING_EMAIL_VERIFICATION"  # Saying so keeps the link from being mailed.
    try:
        connection.admin("POST", "/accounts", body)
    except ApiError as error:
        if error.problem["code"] not in _ROW_FAULTS:
            raise
        taken = error.problem.get("taken", {})
        owners = set(taken.values())
        if taken.keys() == person.logins.keys() and len(owners) == 1:
            return _complete(connection, f"/accounts/{owners.pop()}", person)
        return str(error.problem["detail"])
    return "created"


def _complete(connection: Connection, path: str, person: Person) -> str:
    """Give an existing account its missing number. Anything else may have changed on purpose."""
    account, phone = connection.admin("GET", path), person.details.get("phone")
    if person.suspended and account["status"] != "SUSPENDED":
        return f"The account exists and is not suspended. To suspend it, PATCH /v1/admin{path}."
    if phone in (None, account["phone"]):
        return "existing"
    if account["phone"]:
        return "The account exists with another phone number, and was not changed."
    connection.admin("PATCH", path, {"phone": phone, "notify": False})
    return "phone_added"


def _show(report: dict[str, Any]) -> None:
    console.print(printable("Columns: " + ", ".join(report["columns"].values())), style="dim")
    if report["ignored_columns"]:
        console.print(printable("Ignored: " + ", ".join(report["ignored_columns"])), style="dim")
    for error in report["errors"]:
        console.print(f"Row {error['row']}: {error['error']}", style="red")
    if "valid" in report:
        done = f"{report['valid']} valid; nothing was imported"
    else:
        done = f"{report['created']} created, {report['existing']} already there"
    console.print(f"{done}. Rows with errors: {len(report['errors'])}.", style="bold")
    if report.get("phones_added"):
        console.print(f"Numbers added to existing accounts: {report['phones_added']}.")
    if report["suspended"] or report["unverified"]:
        console.print(
            f"Listed as suspended: {report['suspended']}. As unverified: {report['unverified']}."
        )
    if report["without_password"]:
        console.print(f"Rows without a password: {report['without_password']}.")
    if lost := report["lost_authenticator"]:
        console.print(
            f"Rows that had an authenticator: {lost}. New accounts have none.", style="yellow"
        )
    if report.get("existing"):
        console.print("An account that was already there is given no password, and keeps its own.")
    if report["without_phone"]:
        count = report["without_phone"]
        console.print(
            f"Without a phone: {count}. SMS recovery does nothing for them.", style="yellow"
        )
