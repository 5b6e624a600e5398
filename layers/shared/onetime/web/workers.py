"""The decorator that makes a function into a Lambda handler for anything but HTTP."""

from collections.abc import Callable
from typing import Any

from aws_lambda_powertools.utilities.typing import LambdaContext

from onetime.core import telemetry
from onetime.core.components import component
from onetime.storage.items import Item
from onetime.wiring.stack import settings


class WorkerFailedError(Exception):
    """Makes Lambda retry. It stands in for the real error, whose text Lambda would log."""


@component
class Background:
    work: Callable[[Item], object]

    @property
    def name(self) -> str:
        return self.work.__module__.rpartition(".")[2]

    def prepare(self) -> None:
        settings()

    def __call__(self, event: Item, context: LambdaContext | None) -> Any:
        with telemetry.invocation(self.name, context):
            try:
                return self.work(event)
            except Exception as error:  # noqa: BLE001
                telemetry.record_fault(error)
        raise WorkerFailedError
