"""What every Lambda handler shares: building its flows, warming up and logging faults."""

import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from onetime.core import telemetry
from onetime.core.building import built, call_with_built
from onetime.core.models import build_imported_models
from onetime.core.settings import Settings

WarmUp = Callable[..., object]
"""A start-up step that loads a library or a key early. Its arguments come from `built`."""


class WorkerFailedError(Exception):
    """Makes Lambda retry. It stands in for the real error, whose text Lambda would log."""


@dataclass(frozen=True)
class Function:
    operation: Callable[..., Any]
    """The handler's own function, which names the flows it needs as keyword-only parameters."""
    warm_up: Sequence[WarmUp]

    def __post_init__(self) -> None:
        # Start up on import: Lambda's init phase gets a whole CPU core, and a request does not.
        is_deployed = "ROOT_SECRET" in os.environ  # Tools import handlers too, only to read them.
        if is_deployed:
            self.start_up()

    @property
    def name(self) -> str:
        return self.operation.__module__.rpartition(".")[2]

    def flows(self) -> dict[str, object]:
        named = (p for p in self._parameters.values() if p.kind is p.KEYWORD_ONLY)
        return {p.name: built(p.annotation) for p in named}

    def start_up(self) -> None:
        """Build the flows and warm up. A failure is only logged, and each request tries again."""
        with telemetry.scope(operation=self.name, phase="init"):
            try:
                telemetry.logger()
                built(Settings)
                self.flows()
                for step in self.warm_up:
                    call_with_built(step)
                build_imported_models()
            except Exception as error:  # noqa: BLE001 - Lambda would answer with a bare 502.
                telemetry.record_fault(error)

    @cached_property
    def _parameters(self) -> Mapping[str, inspect.Parameter]:
        return inspect.signature(self.operation).parameters


class Background(Function):
    """A handler for any event that is not an HTTP request."""

    def __call__(self, event: dict[str, Any], context: LambdaContext | None) -> Any:
        with telemetry.invocation(self.name, context):
            try:
                return self.operation(event, **self.flows())
            except Exception as error:  # noqa: BLE001
                telemetry.record_fault(error)
        raise WorkerFailedError


def background(*, warm_up: Sequence[WarmUp] = ()) -> Callable[[Callable[..., object]], Background]:
    return lambda operation: Background(operation, warm_up)
