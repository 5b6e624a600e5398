"""A function builds what it needs at import, and survives it if that fails."""

import json
import os
import subprocess
import sys

import pytest

from onetime_tools import project
from onetime_tools.local.template import WITH_EVERY_FUNCTION, Template
from tests.support.faults import fault, outage

FUNCTIONS = Template("", WITH_EVERY_FUNCTION).functions
IMPORT_THEN_CALL = """
import json, sys
from botocore.client import BaseClient
calls, call = [], BaseClient._make_api_call
BaseClient._make_api_call = lambda *given: calls.append(given[1]) or call(*given)
from onetime_functions.codes.send_code import handler
at_import, modules = len(calls), set(sys.modules)
status = handler(json.load(sys.stdin), None)["statusCode"]
print(json.dumps([status, calls[at_import:], sorted(set(sys.modules) - modules)]))
"""


def send_in_a_new_process(**variables):
    output = subprocess.check_output(
        [sys.executable, "-c", IMPORT_THEN_CALL],
        input=(project.ROOT / "events/send_code.json").read_bytes(),
        env=os.environ | variables,
    )
    *logs, result = map(json.loads, output.splitlines())
    return logs, result


def test_importing_a_handler_leaves_its_first_request_only_the_work(served):
    _, (status, calls, imported) = send_in_a_new_process()

    assert status == 201
    assert "GetSecretValue" not in calls
    assert [name for name in imported if not name.startswith("encodings")] == []


def test_a_handler_whose_keys_cannot_be_read_still_imports_and_answers_503(served):
    logs, (status, _, _) = send_in_a_new_process(ROOT_SECRET="missing")

    assert status == 503
    assert [(line["message"], line.get("phase")) for line in logs] == [
        ("fault", "init"),
        ("fault", None),
    ]


def test_a_function_recovers_from_a_failed_start(app):
    app.stack.cold_start()

    with fault(app, "secretsmanager:", outage):
        assert app.send().outcome == "UNAVAILABLE"

    assert [line.get("phase") for line in app.logged("fault")] == ["init", None]
    assert app.check(app.send()).status == 200


@pytest.mark.parametrize("operation", FUNCTIONS)
def test_starting_up_sends_nothing_and_touches_no_item(app, operation):
    app.stack.cold_start()

    invocation = app.stack.start(operation)

    assert {call.action for call in invocation.calls} <= {"secretsmanager:GetSecretValue"}
    assert app.logs == []


def test_each_line_names_its_function_and_its_invocation(app):
    app.send()
    app.send()

    lines = app.logged("challenge_requested")
    assert {line["function_name"] for line in lines} == {"onetime-local-SendCode"}
    assert len({line["function_request_id"] for line in lines}) == 2


@pytest.mark.parametrize(
    ("module", "is_paused"),
    [("onetime_functions.codes.check_code", True), ("onetime_tools.command.cli", False)],
)
def test_a_handler_pauses_the_collector_and_the_command_does_not(module, is_paused):
    program = f"import gc, {module}; print(gc.get_threshold()[0] > 100_000)"

    assert subprocess.check_output([sys.executable, "-c", program], text=True) == f"{is_paused}\n"
