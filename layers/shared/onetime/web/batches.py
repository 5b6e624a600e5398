"""The decorator that makes a function into a Lambda handler for a stream or a queue."""

from collections.abc import Callable, Sequence
from typing import Any

from onetime.core import telemetry
from onetime.core.items import Item
from onetime.web.http import Event


def batch(work: Callable[[Sequence[Item]], list[str]]) -> Callable[[Event, object], dict[str, Any]]:
    """`work` takes the records, and returns the ids of those that Lambda should deliver again."""

    def handler(event: Event, context: object) -> dict[str, Any]:
        with telemetry.scope(operation=work.__module__.rpartition(".")[2]):
            failed = work(event["Records"])
        return {"batchItemFailures": [{"itemIdentifier": name} for name in failed]}

    return handler
