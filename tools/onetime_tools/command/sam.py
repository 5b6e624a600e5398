"""Builds and deploys the installed package with SAM, from a scratch folder."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import tomli_w
from uv import find_uv_bin

from onetime_tools import project
from onetime_tools.command.team_file import Target
from onetime_tools.errors import CommandError

_PROJECT_FILES = """template.yaml pyproject.toml uv.lock functions/package/README.md
    layers/shared/Makefile layers/shared/policy.toml layers/shared/trim_sdk.py"""


def missing_programs() -> list[str]:
    """Say what has to be installed first."""
    missing = []
    if not shutil.which("sam"):
        missing.append("The SAM CLI is not on the PATH. Install it: uv tool install aws-sam-cli.")
    if not shutil.which("make"):
        missing.append("make is not on the PATH. Install it; on Windows, work in WSL.")
    if not _lambdas_python():
        missing.append("The build needs Python 3.13. Install it: uv python install 3.13.")
    return missing


@dataclass(frozen=True)
class Sam:
    folder: Path
    target: Target

    def build(self) -> None:
        for name in _PROJECT_FILES.split():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(project.ROOT / name, self.folder / name)
        for place in ("layers/shared/onetime", "functions/onetime_functions"):
            # Imported only here, since the handlers' package pauses the garbage collector.
            (package,) = import_module(Path(place).name).__path__
            shutil.copytree(
                package, self.folder / place, ignore=shutil.ignore_patterns("__pycache__")
            )
        overlay = self.folder / "overlay.toml"
        overlay.write_text(tomli_w.dumps(self.target.overlay), encoding="utf-8")
        variables = {
            "PATH": f"{os.environ['PATH']}{os.pathsep}{_lambdas_python()}",
            "POLICY_OVERLAY": str(overlay),
            "PYTHON_WITH_ONETIME": shlex.quote(sys.executable),
            "UV": find_uv_bin(),
        }
        built = subprocess.run(  # noqa: S603
            [str(shutil.which("sam")), "build"],
            cwd=self.folder,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if built.returncode:
            raise CommandError(f"{built.stdout}\n`sam build` failed. The stack has not changed.")

    def deploy(self, parameters: Mapping[str, str], region: str) -> None:
        """A parameter that is not named keeps its value. SAM's own progress goes to stderr."""
        # In a file that only this user can read, since other users can see a command's arguments.
        options = {
            "stack_name": self.target.stack,
            "region": region,
            **({"profile": self.target.profile} if self.target.profile else {}),
            "parameter_overrides": [f"{n}={_quoted(value)}" for n, value in parameters.items()],
            "capabilities": "CAPABILITY_IAM",
            "resolve_s3": True,
            "s3_prefix": self.target.stack,
            "fail_on_empty_changeset": False,
        }
        config = tomli_w.dumps({"version": 0.1, "default": {"deploy": {"parameters": options}}})
        (self.folder / "samconfig.toml").write_text(config, encoding="utf-8")
        command = [str(shutil.which("sam")), "deploy"]
        if subprocess.run(command, cwd=self.folder, stdout=sys.stderr).returncode:  # noqa: S603
            raise CommandError("`sam deploy` failed, for the reason above.")


def _lambdas_python() -> Path | None:
    """Return the folder of a Python 3.13, which SAM looks for on the PATH."""
    command = [find_uv_bin(), "python", "find", "--no-project", "3.13"]
    found = subprocess.run(command, capture_output=True, text=True)  # noqa: S603
    return None if found.returncode else Path(found.stdout.strip()).parent


def _quoted(value: str) -> str:
    """Without quotes, SAM cuts a value at its first space."""
    return '"' + value.replace('"', '\\"') + '"'
