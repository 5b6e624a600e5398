"""What has to hold after every test that ran a stack, whatever the test was about."""

import json
import re
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cache

from onetime_tools.local.wire import current_invocation
from onetime_tools.openapi.document import endpoints
from onetime_tools.openapi.problems import ANYWHERE
from tests.support.app import App

_endpoints = cache(endpoints)
_IN_TRANSACTIONS = {
    "Put": "dynamodb:PutItem",
    "Update": "dynamodb:UpdateItem",
    "Delete": "dynamodb:DeleteItem",
}
_IAM_NAMES = {"lambda:Invoke": "lambda:InvokeFunction", "sqs:SendMessageBatch": "sqs:SendMessage"}


@contextmanager
def watched(stack):
    """Make a client for the stack, and check the invariants when the test is done with it."""
    needed = set()

    def note_permissions(call, proceed):
        operation = current_invocation.get().operation
        needed.update((operation, *need) for need in permissions_needed(call))
        return proceed()

    stack.wire.interceptors.append(note_permissions)
    app = App(stack)
    yield app
    assert [line for line in app.logged("fault") if line["reason"] == "bug"] == []
    assert [need for need in needed if not is_granted(stack.template, *need)] == []
    assert_nothing_leaked(app)
    assert_refusals_are_documented(app)


def permissions_needed(call):
    """Yield IAM actions, with the secret's name where one is read."""
    if call.action == "dynamodb:TransactWriteItems":
        for action in call.request.get_json(force=True)["TransactItems"]:
            yield _IN_TRANSACTIONS[next(iter(action))], None
    elif call.action == "secretsmanager:GetSecretValue":
        yield call.action, call.request.get_json(force=True)["SecretId"]
    else:
        yield _IAM_NAMES.get(call.action, call.action), None


def is_granted(template, operation, action, secret):
    policies = template.resources("AWS::IAM::ManagedPolicy")
    statements = [
        statement
        for name in template.functions[operation].properties.get("Policies", [])
        for statement in policies[name]["PolicyDocument"]["Statement"]
    ]
    if template.functions[operation].triggers("SQS"):  # SAM grants what polling a queue takes.
        statements.append({"Action": "sqs:ChangeMessageVisibility"})
    return any(
        any(fnmatchcase(action, granted) for granted in _listed(statement["Action"]))
        and (
            secret is None
            or any(
                fnmatchcase(f"{secret}-AbCdEf", arn.partition(":secret:")[2])
                for arn in _listed(statement["Resource"])
            )
        )
        for statement in statements
    )


def assert_nothing_leaked(app):
    logs = json.dumps([line | {"timestamp": None} for line in app.logs], ensure_ascii=False)
    items = app.stack.items()
    table = json.dumps([items, app.stack.providers.events], ensure_ascii=False)
    keys = json.dumps([(item["pk"], item["sk"]) for item in items])
    words = set(re.findall(r"[\w-]+", logs + table))
    for message in app.messages():
        address = message["to"].lstrip("+")
        assert address not in logs
        assert address not in keys
        assert message["code"] not in words
        assert (message["link"] or "").partition("#token=")[2] not in words


def assert_refusals_are_documented(app):
    documented = {e.name: {*e.refusals, *ANYWHERE} for _, e in _endpoints()}
    given = {(line["operation"], line["code"]) for line in app.logs if "code" in line}
    assert [(name, code) for name, code in given if code not in documented[name]] == []


def _listed(value):
    return value if isinstance(value, list) else [value]
