"""`onetime redeem issue`: have codes made, or add your own."""

from pathlib import Path
from typing import Annotated

import typer

from onetime_tools.command.connection import Connection, StackOption, UrlOption, connect
from onetime_tools.command.files.bindings import BINDINGS
from onetime_tools.command.files.code_export import CodeExport
from onetime_tools.command.files.code_import import CHOSEN_CODES, import_codes
from onetime_tools.command.files.sheet import ColumnOption, EncodingOption, Sheet, SheetOption
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, print_facts, print_json, progress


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
    column: ColumnOption = None,
    sheet: SheetOption = None,
    encoding: EncodingOption = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Issue codes. After an interruption, run the same command within a day."""
    if sum(map(bool, [count, bindings, code, codes])) != 1:
        raise CommandError("Give either --count or --bindings, or your own --code or --codes.")
    if bool(out) == bool(code or codes):
        raise CommandError("Generated codes need --out, a file to go to. Your own need none.")
    path, layout = (codes, CHOSEN_CODES) if codes else (bindings, BINDINGS)
    if (column or sheet) and not path:
        raise CommandError("--column and --sheet describe the file of --bindings or --codes.")
    table = Sheet(path, layout, column or [], encoding, sheet) if path else None
    with connect(stack, url) as connection:
        if out:
            report = _export(connection, campaign, out, table or count or 0)
        else:
            report = import_codes(connection, campaign, table or code or [])
    report = {"campaign": campaign, **report}
    if table:
        report |= {"columns": table.headings, "ignored_columns": table.ignored}
    (print_json if as_json else print_facts)(report)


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
