import pytest

from onetime_tools.local.app import served_stack
from tests.support.invariants import watched


@pytest.fixture
def served(stack_options):
    """On a stopped clock, so that the waits on a screen do not depend on the machine's speed."""
    with served_stack(**stack_options) as stack, watched(stack) as app:
        yield app
