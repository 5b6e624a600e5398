"""`onetime --version`: this version, and the digest of each policy that it would deploy."""

from typing import Annotated

import typer

from onetime.core.policy import policy_of, read_toml
from onetime.core.settings import VERSION
from onetime_tools import project
from onetime_tools.command.team_file import TeamFile
from onetime_tools.output import console


def print_version(wanted: bool) -> None:
    if not wanted:
        return
    console.print(f"onetime {VERSION}")
    team = TeamFile.find()
    if team is None:
        console.print(f"policy {policy_of(read_toml(project.POLICY)).digest()} (the defaults)")
    for target in team.targets() if team else []:
        console.print(f"policy {target.policy().digest()} ({target.env or target.stack})")
    raise typer.Exit


def options(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=print_version,
            is_eager=True,
            help="Show the version, and the digests of the policies in onetime.toml.",
        ),
    ] = False,
) -> None:
    """Develop against Onetime, and operate it."""
