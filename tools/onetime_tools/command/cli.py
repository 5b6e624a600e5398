"""The `onetime` command."""

import sys

import typer

from onetime_tools.command.subcommands import (
    accounts,
    audit,
    blocks,
    demo,
    deploy,
    dev,
    doctor,
    erase,
    init,
    invoke,
    keys,
    lookup,
    migrate,
    passkeys,
    plan,
    preview,
    redeem,
    report,
    restore,
    smoke,
    surge,
    version,
    webhooks,
)
from onetime_tools.errors import EXPLAINED_ERRORS
from onetime_tools.output import errors

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.callback()(version.options)
app.command()(init.init)
app.command()(plan.plan)
app.command()(dev.dev)
app.command()(preview.preview)
app.command()(demo.demo)
app.command()(invoke.invoke)
app.command()(deploy.deploy)
app.command()(migrate.migrate)
app.command()(restore.restore)
app.command()(doctor.doctor)
app.command()(smoke.smoke)
app.command()(lookup.lookup)
app.command()(erase.erase)
app.command()(report.report)
app.command()(audit.audit)
app.command()(blocks.block)
app.command()(blocks.unblock)
app.command()(blocks.blocks)
app.command()(surge.surge)
app.add_typer(accounts.app, name="accounts")
app.add_typer(redeem.app, name="redeem")
app.add_typer(passkeys.app, name="passkeys")
app.add_typer(keys.app, name="keys")
app.add_typer(webhooks.app, name="webhooks")


def main() -> None:
    try:
        app()
    except EXPLAINED_ERRORS as error:
        errors.print(str(error), style="red")
        sys.exit(1)
