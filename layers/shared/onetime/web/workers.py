"""The decorators that make functions into Lambda handlers for anything but HTTP."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from onetime.core import telemetry
from onetime.core.errors import UnavailableError
from onetime.core.items import Item

T = TypeVar("T")


class WorkerFailedError(Exception):
    """Makes Lambda retry. It stands in for the real error, whose text Lambda would log."""


def batch(work: Callable[[Sequence[Item]], list[str]]) -> Callable[[Item, object], dict[str, Any]]:
    """`work` takes the records, and returns the ids of those that Lambda should deliver again."""

    def handler(event: Item, context: object) -> dict[str, Any]:
        failed = _run(work, event["Records"])
        return {"batchItemFailures": [{"itemIdentifier": name} for name in failed]}

    return handler


def notification(work: Callable[[Item], None]) -> Callable[[Item, object], None]:
    return lambda event, context: _run(work, event)


def _run(work: Callable[[Any], T], argument: object) -> T:
    with telemetry.scope(operation=work.__module__.rpartition(".")[2]):
        try:
            return work(argument)
        except UnavailableError as error:
            telemetry.record_fault(error, error.reason)
        except Exception as error:  # noqa: BLE001
            telemetry.record_fault(error)
    raise WorkerFailedError
