import json
import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import pytest
from playwright.sync_api import expect

from onetime.core.errors import Refusal
from onetime_tools import project
from onetime_tools.contributors.bench.programs import CLIENT_GENERATOR
from onetime_tools.contributors.openapi.document import document, render
from onetime_tools.local.provision import ADMIN_KEY

USE_THE_CLIENT = """
import sys, httpx
from client import Client
from client.api.codes import check_code, send_code
from client.models import CheckCode, SendCode, SendCodeChannel

with Client(base_url=sys.argv[1]) as api:
    body = SendCode(channel=SendCodeChannel.SMS, to="010-2345-6789")
    sent = send_code.sync(client=api, body=body)
    code = httpx.get(sys.argv[1] + "/_local/messages").json()[0]["code"]
    for typed in ("00000", code):
        body = CheckCode(verification_id=sent.verification_id, code=typed)
        answer = check_code.sync(client=api, body=body)
        print(getattr(answer, "code", None) or answer.to)
"""


def test_the_file_is_current():
    assert project.OPENAPI.read_text(encoding="utf-8") == render(), "Run `make generate`."


def test_every_error_code_belongs_to_an_operation_and_is_on_the_client_page():
    page = (project.ROOT / "docs/clients.md").read_text()
    paths = str(document()["paths"])

    assert [code for code in Refusal if f"`{code}`" not in paths or f"`{code}`" not in page] == []


def test_every_example_fits_its_schema():
    api = document()
    operations = [operation for path in api["paths"].values() for operation in path.values()]
    parts = [p for o in operations for p in (o.get("requestBody", {}), *o["responses"].values())]
    examples = [c for part in parts for c in part.get("content", {}).values() if "example" in c]

    assert len(examples) > 40
    for content in examples:
        schema = {"components": {"schemas": api["components"]["schemas"]}, **content["schema"]}
        jsonschema_rs.validate(json.loads(json.dumps(schema)), content["example"])


def test_it_can_be_browsed_in_the_local_stack(served, page):
    page.goto(f"{served.stack.url}/_local/docs/")

    expect(page.get_by_text("Check a code and get a signed proof.")).to_be_visible()


@pytest.mark.slow
def test_schemathesis_finds_no_5xx_and_no_undocumented_response(served, tmp_path):
    served.campaign()
    kinds = ("status_code", "content_type", "response_schema", "response_headers")
    checks = ",".join(["not_a_server_error", *(f"{kind}_conformance" for kind in kinds)])
    command = [Path(sys.executable).with_name("schemathesis"), "run", project.OPENAPI]
    command += ["--url", served.stack.url, "--header", f"Authorization: Bearer {ADMIN_KEY}"]
    command += ["--seed", "1", "--max-examples", "15", "--checks", checks]
    command += [
        "--phases",
        "examples,coverage,fuzzing",
        "--suppress-health-check",
        "all",
        "--request-timeout",
        "120",
    ]

    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    assert result.returncode == 0, result.stdout[-6000:]


@pytest.mark.slow
def test_a_generated_client_completes_a_verification(served, tmp_path):
    generate = ["generate", "--path", project.OPENAPI, "--meta", "none", "--output-path", "client"]
    subprocess.run([*CLIENT_GENERATOR, *generate], cwd=tmp_path, check=True)

    used = subprocess.check_output(
        [sys.executable, "-c", USE_THE_CLIENT, served.stack.url], cwd=tmp_path, text=True
    )

    assert used.split() == ["WRONG_CODE", "+821023456789"]
