import pytest
from flask import Flask

from onetime_tools import project
from onetime_tools.local.app import served_stack
from onetime_tools.local.server import listen, serving
from tests.screens.client import Client
from tests.support.invariants import watched


@pytest.fixture
def served(stack_options):
    """On a stopped clock, so that the waits on a screen do not depend on the machine's speed."""
    with served_stack(**stack_options) as stack, watched(stack) as app:
        yield app


@pytest.fixture(scope="module")
def site():
    """A team's own site, which serves its copy of the client."""
    files = Flask("site", static_folder=project.CLIENT, static_url_path="")
    files.add_url_rule("/", "page", lambda: "<!doctype html><title>Shop</title>")
    listener, url = listen()
    with serving(files, listener, threads=4):
        yield url


@pytest.fixture
def client(served, page, site):
    return Client(page, site, url=served.stack.url)
