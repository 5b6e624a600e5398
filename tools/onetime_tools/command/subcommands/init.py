"""`onetime init`: start a team's own configuration."""

from pathlib import Path
from typing import Annotated

import typer

from onetime_tools import project
from onetime_tools.command.team_file import NAME
from onetime_tools.errors import CommandError
from onetime_tools.output import AsJson, console, print_json

_STARTER = """\
# Your Onetime. Keep this file in version control. It holds only what differs from the defaults,
# and never a secret. Try it with `onetime dev`, and deploy it with `onetime deploy --env NAME`.

[parameters]
AppName = "My App"  # The name in messages.
# SmsCountries = "US,CA"               # Where SMS may go. With none, SMS is off.
# EmailSender = "verify@example.com"   # Verified in SES. With none, e-mail is off.
# AllowedOrigins = "https://example.com"
# AlarmEmail = "on-call@example.com"

[policy]  # Limits, routes and texts. For example:
# codes.sms.digits = 8

# Each environment is a stack. It has its own `parameters` and `policy`, over those above.
[env.staging]
stack = "onetime-staging"
# region = "us-east-1"  # Default: your AWS profile's.
# profile = "staging"
# policy.codes.test_recipients = [{ to = "+12025550143", code = "40713958", until = 2030-01-31 }]

[env.production]
stack = "onetime"
"""


def init(
    folder: Annotated[Path, typer.Argument(help="It is made if need be.")] = Path(),
    as_json: AsJson = False,
) -> None:
    """Write an onetime.toml to start from."""
    path = folder / NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if path.exists():
            raise CommandError(f"{path} exists, and was left as it is.")
        path.write_text(_STARTER, encoding="utf-8")
    except OSError as error:
        raise CommandError(f"{path} cannot be written: {error.strerror}.") from None
    if as_json:
        print_json({"file": str(path), "defaults": str(project.POLICY)})
        return
    console.print(f"Wrote {path}. Set SmsCountries or EmailSender in it, and then in its folder:\n")
    console.print("  onetime dev\n  onetime deploy --env staging\n  onetime smoke --env staging\n")
    console.print(f"The policy's settings are explained in {project.POLICY}", style="dim")
