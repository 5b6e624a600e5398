"""The `onetime` command, in this process or in one of its own."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from typer.testing import CliRunner

from onetime_tools import project
from onetime_tools.command import cli
from onetime_tools.errors import EXPLAINED_ERRORS

ONETIME = str(Path(sys.executable).with_name("onetime"))


def run(*arguments, **options):
    return subprocess.run(
        [ONETIME, *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=project.ROOT,
        timeout=600,
        **options,
    )


@dataclass
class Result:
    status: int
    output: str

    @property
    def json(self):
        return json.loads(self.output)


def onetime(*arguments):
    result = CliRunner().invoke(cli.app, list(map(str, arguments)))
    if isinstance(result.exception, EXPLAINED_ERRORS):
        return Result(1, str(result.exception))
    if not isinstance(result.exception, SystemExit | None):
        raise result.exception
    return Result(result.exit_code, result.stdout)
