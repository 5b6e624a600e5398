"""The `onetime` command in a process of its own."""

import subprocess
import sys
from pathlib import Path

from onetime_tools import project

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
