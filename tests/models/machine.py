"""The base of the state machines, each of which sets the real service against a small model."""

from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.stateful import RuleBasedStateMachine, run_state_machine_as_test

from onetime_tools.local.stack import local_stack
from tests.support.app import StoppedClock
from tests.support.invariants import watched


class Machine(RuleBasedStateMachine):
    policy = None

    def __init__(self):
        super().__init__()
        self._cleanup = ExitStack()
        stack = self._cleanup.enter_context(local_stack(clock=StoppedClock(), policy=self.policy))
        self.app = self._cleanup.enter_context(watched(stack))

    @property
    def now(self):
        return self.app.stack.clock.now()

    def teardown(self):
        self._cleanup.close()

    @classmethod
    def run(cls, examples, policy=None):
        machine = type(cls.__name__, (cls,), {"policy": policy})
        seeded = settings(
            max_examples=examples,
            stateful_step_count=30,
            derandomize=True,
            database=None,
            deadline=None,
            suppress_health_check=list(HealthCheck),
        )
        run_state_machine_as_test(machine, settings=seeded)


QUICK_AND_THOROUGH = [3, pytest.param(25, marks=pytest.mark.slow)]
