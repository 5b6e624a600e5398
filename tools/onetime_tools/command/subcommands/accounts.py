"""`onetime accounts`: accounts from a list or another system's export, and back into a list."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from onetime_tools.command.connection import (
    StackOption,
    UrlOption,
    connect,
    connect_if_needed,
    now_at,
)
from onetime_tools.command.files.account_export import export_accounts
from onetime_tools.command.files.account_import import AccountImport, Totals
from onetime_tools.command.files.doubts import can_ask
from onetime_tools.command.files.losses import show_losses, show_preview, show_source
from onetime_tools.command.files.sheet import (
    ColumnOption,
    EncodingOption,
    FromOption,
    Sheet,
    SheetOption,
    from_system,
)
from onetime_tools.command.files.staff_columns import STAFF
from onetime_tools.command.files.staff_list import StaffList
from onetime_tools.command.invitations import backlog_of
from onetime_tools.errors import CommandError
from onetime_tools.output import (
    AsJson,
    console,
    counting,
    errors,
    print_facts,
    print_json,
    printable,
    progress,
)

app = typer.Typer(help="Manage accounts.", no_args_is_help=True)

_COUNTED = """suspended unverified pending without_phone without_password hashes authenticators
    lost_authenticator"""
_WITHOUT_FACTORS = "--without-second-factors"


@app.command("import")
def import_accounts(
    file: Annotated[Path, typer.Argument(help="A CSV, JSON or JSON Lines file, or a workbook.")],
    stack: StackOption = None,
    url: UrlOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check, and show.")] = False,
    system: FromOption = None,
    invite: Annotated[
        bool, typer.Option("--invite", help="Mail each address a link, and wait for it.")
    ] = False,
    phone_login: Annotated[
        bool | None, typer.Option(help="Verified numbers are logins. Default: as in their system.")
    ] = None,
    without_second_factors: Annotated[
        bool, typer.Option(_WITHOUT_FACTORS, help="Go on although a second factor cannot move.")
    ] = False,
    recreate: Annotated[
        bool, typer.Option("--recreate", help="Bring back imported accounts that were deleted.")
    ] = False,
    country: Annotated[
        str | None, typer.Option(help="Of national numbers. Default: the stack's first.")
    ] = None,
    column: ColumnOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Create an account for each row. Running it again undoes no later change."""
    layout = from_system(STAFF.with_phone_logins() if phone_login else STAFF, system)
    table = Sheet(file, layout, column or [], encoding, sheet)
    with connect_if_needed(stack, url, dry_run=dry_run) as connection:
        default_country = connection.default_country if connection else None
        country = country.upper() if country else default_country
        now = now_at(connection)
        staff = StaffList(table, country, now, phone_login)
        obstacle = "" if without_second_factors else _losing_factors(staff)
        if obstacle and not dry_run:
            _require_consent(obstacle)
        totals = Totals(AccountImport(None if dry_run else connection, invite, recreate))
        for outcome in progress(totals.importing.run(staff), "Importing", staff.size):
            totals.add(*outcome)
        invited = totals.counts["invited"]
        backlog = backlog_of(invited, connection) if connection and invited else None

    report = {**table.report, **_report(totals, dry_run=dry_run)}
    report |= {"invitations": asdict(backlog)} if backlog else {}
    report |= (
        {"would_stop": f"{obstacle} To go on, add {_WITHOUT_FACTORS}."}
        if obstacle and dry_run
        else {}
    )
    if table.system and table.system.silent_on:
        report["not_in_the_file"] = table.system.silent_on
    (print_json if as_json else _show)(report)
    raise typer.Exit(1 if totals.errors or "would_stop" in report else 0)


@app.command()
def export(
    out: Annotated[
        Path, typer.Option("--out", "-o", dir_okay=False, help="The CSV file to write.")
    ],
    stack: StackOption = None,
    url: UrlOption = None,
    as_json: AsJson = False,
) -> None:
    """Write every account to a file that can be imported. Passwords and factors stay behind."""
    if out.exists():
        raise CommandError(f"{out} exists. Choose another --out.")
    with connect(stack, url) as connection:
        try:
            counts = export_accounts(counting(connection.accounts.list_accounts(), "Exported"), out)
        except OSError as error:
            raise CommandError(f"{out} cannot be written: {error.strerror}.") from None
    (print_json if as_json else print_facts)({"file": str(out), **counts})


def _losing_factors(staff: StaffList) -> str:
    if not staff.losing_a_second_factor:
        return ""
    return (
        f"Rows with a second factor that cannot move: {staff.losing_a_second_factor:,}. "
        "Their password alone, or a recovery, would log in."
    )


def _require_consent(obstacle: str) -> None:
    if not can_ask():
        raise CommandError(
            f"{obstacle} --dry-run names them. "
            f"To go on, add {_WITHOUT_FACTORS}. Nothing was imported."
        )
    errors.print(obstacle, style="yellow")
    if not typer.confirm("Import them without it?", err=True):
        raise CommandError("Nothing was imported.")


def _report(totals: Totals, *, dry_run: bool) -> dict[str, Any]:
    counts = totals.counts
    written = {
        "created": counts["created"],
        "existing": counts["existing"] + counts["phone_added"],
        "phones_added": counts["phone_added"],
        "deleted_since": counts["deleted_since"],
    }
    return {
        **({"valid": counts["valid"], "preview": totals.preview} if dry_run else written),
        **{name: int(counts[name]) for name in _COUNTED.split()},
        "left_out": totals.left_out.report,
        "lost": totals.lost.report,
        "errors": totals.errors,
    }


def _show(report: dict[str, Any]) -> None:
    show_source(report)
    show_preview(report)
    for error in report["errors"]:
        console.print(printable(f"Row {error['row']}: {error['error']}"), style="red")
    if "valid" in report:
        done = f"{report['valid']} valid; nothing was imported"
    else:
        done = f"{report['created']} created, {report['existing']} already there"
    console.print(f"{done}. Rows with errors: {len(report['errors'])}.", style="bold")
    notes = {
        "phones_added": "Numbers added to existing accounts: {}.",
        "suspended": "Listed as suspended: {}.",
        "pending": "Pending until they confirm their e-mail address: {}.",
        "authenticators": "With their authenticator: {}.",
        "without_password": "Rows without a password: {}.",
        "without_phone": "Without a phone: {}. SMS recovery does nothing for them.",
        "existing": "An account that was already there is given no password, and keeps its own.",
        "not_in_the_file": "The file may not show {}. See its recipe in docs/moving.md.",
    }
    if "valid" in report:
        notes["hashes"] = (
            "Password hashes: {}. The policy's accounts.failed_login_ms has to allow for them."
        )
    for name, note in notes.items():
        if report.get(name):
            console.print(note.format(report[name]))
    if "account_id" not in report["columns"]:
        console.print(
            "New accounts get new ids. To keep yours, add --column account_id=HEADING.", style="dim"
        )
    show_losses(report)
    if "invitations" in report:
        console.print(report["invitations"]["advice"], style="yellow")
    if "would_stop" in report:
        console.print(f"The import would stop. {report['would_stop']}", style="red")
