"""What has to hold after every test that ran a stack, whatever the test was about."""

import json
import re
from contextlib import contextmanager
from functools import cache

from onetime.delivery.history import unpack
from onetime.delivery.refusals import REFUSED_PREFIX, described
from onetime.support.story import causes
from onetime_tools.contributors.openapi.document import endpoints
from onetime_tools.contributors.openapi.problems import ANYWHERE
from onetime_tools.local.wire import current_invocation
from tests.support import permissions
from tests.support.app import App
from tests.support.faults import aws_error

_endpoints = cache(endpoints)
_denial = aws_error("AccessDeniedException", 403)


@contextmanager
def watched(stack):
    """Make a client for the stack, and check the invariants when the test is done with it."""
    denied = []

    @cache
    def statements(operation, table):  # A restore changes the table, and with it the grants.
        return permissions.statements_of(stack.template, operation)

    def enforce_permissions(call, proceed):
        operation = current_invocation.get().operation
        lacking = [
            (operation, *need)
            for need in permissions.needed_by(call)
            if not permissions.is_granted(
                statements(operation, stack.environment["TABLE_NAME"]), *need
            )
        ]
        denied.extend(lacking)
        return _denial(call, proceed) if lacking else proceed()

    permissions.translated()
    stack.wire.interceptors.append(enforce_permissions)
    app = App(stack)
    yield app
    assert [line for line in app.logged("fault") if line["reason"] == "bug"] == []
    assert denied == [], denied
    items = stack.items()
    assert_nothing_leaked(app, items)
    assert_refusals_are_documented(app)
    assert_stored_reasons_have_sentences(items)


def assert_nothing_leaked(app, items):
    logs = json.dumps([line | {"timestamp": None} for line in app.logs], ensure_ascii=False)
    table = json.dumps([items, app.stack.providers.events], ensure_ascii=False)
    keys = json.dumps([(item["pk"], item["sk"]) for item in items])
    words = set(re.findall(r"[\w-]+", logs + table))
    for secret in filter(None, app.shown_once):
        assert secret not in logs + table
        assert secret.replace("-", "") not in logs + table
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


def assert_stored_reasons_have_sentences(items):
    """Whatever reason of our own a test has caused, the lookup must be able to explain."""
    refused = (described(item) for item in items if item["pk"].startswith(REFUSED_PREFIX))
    reasons = {r["reason"] for r in refused if r["code"] != "CAPTCHA_REQUIRED"}
    attempts = (attempt for item in items for attempt in unpack(item.get("history", "")))
    reasons |= {
        a.reason for a in attempts if a.outcome == "refused" and a.channel and not a.provider
    }
    assert {r for r in reasons if not r.startswith("provider:")} - set(causes.OF_ONETIME) == set()
