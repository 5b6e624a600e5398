"""The `onetime` command."""

import sys

import typer

from onetime_tools.command.subcommands import (
    accounts,
    blocks,
    demo,
    dev,
    doctor,
    invoke,
    keys,
    lookup,
    redeem,
    report,
    webhooks,
)
from onetime_tools.errors import CommandError
from onetime_tools.output import errors

app = typer.Typer(
    help="Develop against Onetime, and operate it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(dev.dev)
app.command()(demo.demo)
app.command()(invoke.invoke)
app.command()(doctor.doctor)
app.command()(lookup.lookup)
app.command()(report.report)
app.command()(blocks.block)
app.command()(blocks.unblock)
app.command()(blocks.blocks)
app.add_typer(accounts.app, name="accounts")
app.add_typer(redeem.app, name="redeem")
app.add_typer(keys.app, name="keys")
app.add_typer(webhooks.app, name="webhooks")


def main() -> None:
    try:
        app()
    except CommandError as error:
        errors.print(str(error), style="red")
        sys.exit(1)
