"""`onetime migrate`: finish bringing the table's items up to this version's stored format."""

import json

from botocore.config import Config

from onetime_tools.command.aws_account import AWS_CONFIG
from onetime_tools.command.connection import Connection, StackOption, connect
from onetime_tools.command.team_file import EnvOption, target_meant
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, errors, print_json

_PATIENT = AWS_CONFIG.merge(Config(read_timeout=120))  # One call works for up to a minute.


def migrate(stack: StackOption = None, env: EnvOption = None, as_json: AsJson = False) -> None:
    """Finish the migration that a deploy began. It is safe to interrupt, and to run again."""
    with connect(stack, None, target_meant(env, stack)) as connection:
        finish_migration(connection)
    if as_json:
        print_json({"migrated": True})
    else:
        console.print("The table is up to date.")


def finish_migration(connection: Connection) -> None:
    functions = connection.session.client("lambda", config=_PATIENT)
    while True:
        answer = functions.invoke(FunctionName=connection.output("MigrateFunction"), Payload=b"{}")
        result = json.load(answer["Payload"])
        if "FunctionError" in answer:
            raise CommandError(
                "The migration broke off; the `fault` line in the stack's logs says why. "
                f"Run `onetime migrate {connection.option}` to go on from there."
            )
        if result["finished"]:
            return
        errors.print("Still migrating the table.")
