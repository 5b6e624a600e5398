"""`onetime redeem issue`: have codes made, or add your own."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

from onetime_tools.command.connection import (
    Connection,
    StackOption,
    UrlOption,
    connect_if_needed,
    now_at,
)
from onetime_tools.command.files.bindings import BINDINGS, read_bindings
from onetime_tools.command.files.code_export import CodeExport, require_room
from onetime_tools.command.files.code_import import check_codes, import_codes, typed_codes
from onetime_tools.command.files.code_list import CHOSEN_CODES, CodeList
from onetime_tools.command.files.losses import PREVIEW_ROWS, show_losses, show_preview, show_source
from onetime_tools.command.files.sheet import (
    ColumnOption,
    EncodingOption,
    FromOption,
    Sheet,
    SheetOption,
    from_system,
)
from onetime_tools.command.moments import zone_named
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, print_facts, print_json, progress

_IN_SENTENCES = ("system", "columns", "ignored_columns", "left_out", "lost", "preview")


def issue(
    campaign: Annotated[str, typer.Argument(help="Its id.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", "-o", dir_okay=False, help="The CSV file for generated codes."),
    ] = None,
    count: Annotated[int | None, typer.Option(min=1, help="For an unbound campaign.")] = None,
    bindings: Annotated[
        Path | None, typer.Option(help="For a bound one: a file with subject, order_id or both.")
    ] = None,
    code: Annotated[
        list[str] | None, typer.Option(help="For a chosen one, such as WELCOME10. Repeatable.")
    ] = None,
    codes: Annotated[
        Path | None, typer.Option(help="For a chosen one: a file with code, and any bindings.")
    ] = None,
    stack: StackOption = None,
    url: UrlOption = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only check, and show.")] = False,
    system: FromOption = None,
    timezone: Annotated[
        str | None, typer.Option(help="Of the dates in --codes. Default: this machine's.")
    ] = None,
    column: ColumnOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Issue codes. After an interruption, run the same command within a day."""
    if sum(map(bool, [count, bindings, code, codes])) != 1:
        raise CommandError("Give either --count or --bindings, or your own --code or --codes.")
    if bool(out) == bool(code or codes) and (out or not dry_run):
        raise CommandError("Generated codes need --out, a file to go to. Your own need none.")
    if (system or timezone) and not codes:
        raise CommandError("--from and --timezone describe the file of --codes.")
    path, layout = (codes, from_system(CHOSEN_CODES, system)) if codes else (bindings, BINDINGS)
    if (column or sheet) and not path:
        raise CommandError("--column and --sheet describe the file of --bindings or --codes.")
    table = Sheet(path, layout, column or [], encoding, sheet) if path else None
    with connect_if_needed(stack, url, dry_run=dry_run) as connection:
        if code or codes:
            now = now_at(connection)
            own = CodeList(table, now, zone_named(timezone)) if table else typed_codes(code or [])
            if connection and not dry_run:
                report = import_codes(connection, campaign, own)
            else:
                report = check_codes(connection, campaign, own)
        elif connection and out and not dry_run:
            report = _export(connection, campaign, out, table or count or 0)
        else:
            report = _check_order(connection, campaign, table, count or 0)
    report = {"campaign": campaign, **report, **(table.report if table else {})}
    (print_json if as_json else _show)(report)


def _check_order(
    connection: Connection | None, campaign: str, bindings: Sheet | None, count: int
) -> dict[str, Any]:
    total = sum(1 for _ in read_bindings(bindings)) if bindings else count
    if connection:
        require_room(connection, campaign, total, bound=bindings is not None)
    first = list(islice(read_bindings(bindings), PREVIEW_ROWS)) if bindings else []
    return {"valid": total, "preview": first}


def _show(report: dict[str, Any]) -> None:
    show_source(report)
    show_preview(report)
    print_facts({name: value for name, value in report.items() if name not in _IN_SENTENCES})
    show_losses(report)
    if report.get("had_already"):
        console.print("A code that was there already keeps the limits that it was issued with.")
    if "valid" in report and report.get("closed"):
        console.print("Any that is left out and that an earlier run has issued will be revoked.")
    if "valid" in report:
        console.print("No code was issued.", style="bold")


def _export(
    connection: Connection, campaign: str, out: Path, wanted: int | Sheet
) -> dict[str, object]:
    try:
        export = CodeExport(connection, campaign, out, wanted)
        for _ in progress(export.run(), "Issuing", export.batches):
            pass
    except OSError as error:
        raise CommandError(f"{out} cannot be written: {error.strerror}.") from None
    return {"issued": export.total, "file": str(out)}
