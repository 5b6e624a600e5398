"""Installed away from the checkout, the command brings all that it needs."""

import json
import subprocess
import sys

import httpx
import pytest

from onetime_tools import project
from onetime_tools.contributors.bench.programs import UV

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_demo_and_dev_work_when_installed(tmp_path, source):
    def uv(*arguments):
        subprocess.run([UV, "--quiet", *arguments], cwd=tmp_path, check=True)

    requirement = f"git+{project.ROOT.as_uri()}"
    if source == "wheel":
        uv("build", "--out-dir", tmp_path, project.ROOT)  # From the source archive, as pip would.
        (requirement,) = tmp_path.glob("*.whl")
    uv("venv", "--python", sys.executable, "env")
    uv("pip", "install", "--python", "env", requirement)
    onetime = tmp_path / "env/bin/onetime"

    assert list(tmp_path.glob("env/lib/*/site-packages/onetime_tools/contributors")) == []
    assert "Verified." in subprocess.check_output([onetime, "demo"], cwd=tmp_path, text=True)
    with subprocess.Popen(
        [onetime, "dev", "--port", "0", "--json"], cwd=tmp_path, stdout=subprocess.PIPE
    ) as dev:
        try:
            url = json.loads(dev.stdout.readline())["url"]
            pages = ["/", "/_local/playground/main.js", "/verify-email", "/_local/openapi.json"]
            assert [httpx.get(url + page, timeout=60).status_code for page in pages] == [200] * 4
        finally:
            dev.terminate()
