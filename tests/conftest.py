import os
import sys
import time
from types import SimpleNamespace

import botocore.endpoint
import pytest
from flask import Flask

from onetime.storage import table
from onetime_client import client
from onetime_tools import project
from onetime_tools.local.app import served_stack
from onetime_tools.local.server import listen, serving
from onetime_tools.local.stack import STACK_NAME, local_stack
from tests.support.app import StoppedClock
from tests.support.browser import launched_browser, open_page
from tests.support.hashing import hash_cheaply
from tests.support.invariants import watched
from tests.support.receiver import receiving
from tests.support.shortcuts import take_shortcuts

os.environ.update(
    AWS_ACCESS_KEY_ID="test",
    AWS_SECRET_ACCESS_KEY="test",
    AWS_EC2_METADATA_DISABLED="true",
    POWERTOOLS_SERVICE_NAME=STACK_NAME,
    SAM_CLI_TELEMETRY="0",
)
os.environ.pop("AWS_PROFILE", None)
# Containers often set this. Each process that a test starts would then compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Browser tests are skipped where there is no Chromium, so no quick run may depend on them."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("slow")


@pytest.fixture(autouse=True, scope="session")
def _shortcuts():
    with pytest.MonkeyPatch.context() as monkeypatch:
        take_shortcuts(monkeypatch)
        yield


@pytest.fixture
def full_cost_hashing():
    """Ask for this to have passwords hashed at the cost that is deployed."""


@pytest.fixture(autouse=True)
def _cheap_hashing(request, monkeypatch):
    # In a race, the time that a hash takes is when the other requests get between two calls.
    is_race = request.node.get_closest_marker("race")
    if not is_race and "full_cost_hashing" not in request.fixturenames:
        hash_cheaply(monkeypatch)


@pytest.fixture(autouse=True)
def _no_waiting_between_retries(monkeypatch):
    for module in (botocore.endpoint, table, client):
        monkeypatch.setattr(module, "time", SimpleNamespace(sleep=lambda _: None, time=time.time))


@pytest.fixture
def stack_options(request, tmp_path):
    """Gather the `stack` marks of a test, its class and its module; the nearest wins."""
    options = {"parameters": {}, "clock": StoppedClock()}
    for mark in reversed(list(request.node.iter_markers("stack"))):
        options["parameters"] |= mark.kwargs
        if mark.args:
            options["policy"] = tmp_path / "policy.toml"
            options["policy"].write_text(mark.args[0], encoding="utf-8")
    return options


@pytest.fixture
def app(stack_options):
    """The real handlers on an empty stack, with a clock that moves only when told to."""
    with local_stack(**stack_options) as stack, watched(stack) as app:
        yield app


@pytest.fixture
def served(stack_options):
    """Like `app`, and also listening at `served.stack.url`, on the real clock."""
    with served_stack(**stack_options | {"clock": None}) as stack, watched(stack) as app:
        yield app


@pytest.fixture(scope="module")
def browser():
    with launched_browser() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """A page in headless Chromium."""
    with open_page(browser) as page:
        yield page


@pytest.fixture(scope="module")
def site():
    """A team's own site, which serves its copy of the JavaScript client."""
    files = Flask("site", static_folder=project.CLIENT, static_url_path="")
    files.add_url_rule("/", "page", lambda: "<!doctype html><title>Shop</title>")
    listener, url = listen()
    with serving(files, listener, threads=4):
        yield url


@pytest.fixture
def receiver():
    """A server on loopback that takes webhooks."""
    with receiving() as receiver:
        yield receiver
