"""The guides that use the local stack, followed as they are written."""

import os
import sys

import pytest

from onetime_tools import project
from onetime_tools.contributors.bench.programs import running
from onetime_tools.local.server import listen
from tests.support.guides import blocks_of, script_of

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["verify-a-phone", "protect-a-backend", "answer-a-support-ticket"])
def test_a_guide_prints_what_it_says(served, tmp_path, name):
    clone, (reserved, backend) = tmp_path / "clone", listen()
    reserved.close()
    clone.mkdir()
    (clone / ".venv").symlink_to(sys.prefix)
    (clone / "clients").symlink_to(project.ROOT / "clients")
    script = script_of(name).replace("http://127.0.0.1:8080", served.stack.url)
    script = f"cd {clone}; exec > ../output 2>&1\n{script.replace('5050', backend.split(':')[2])}"
    variables = {name: os.environ[name] for name in ("PATH", "HOME")}

    with running(["bash", "-eo", "pipefail", "-c", script], variables) as shell:
        status = shell.wait(timeout=600)

    output = (tmp_path / "output").read_text()
    assert status == 0, output
    for line in "".join(text for kind, text in blocks_of(name) if kind == "text").splitlines():
        _, found, output = output.partition(line)
        assert found, line
