import pytest

from onetime_tools.local.app import served_stack
from tests.screens.authenticator import Authenticator
from tests.screens.client import Client
from tests.support.invariants import watched


@pytest.fixture
def served(stack_options):
    """On a stopped clock, so that the waits on a screen do not depend on the machine's speed."""
    with served_stack(**stack_options) as stack, watched(stack) as app:
        yield app


@pytest.fixture
def client(served, page, site):
    return Client(page, site, url=served.stack.url)


@pytest.fixture
def authenticator(page):
    return Authenticator(page)
