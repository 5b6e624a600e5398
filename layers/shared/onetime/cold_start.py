"""Does a function's start-up work when its handler is imported, which is Lambda's init phase.

A request gets only the function's share of a core. Handlers import this before the rest of
Onetime.
"""

import gc
import os
from collections.abc import Callable
from typing import Protocol, TypeVar

# Start-up makes a few hundred thousand objects that live for good. At the default threshold the
# collector walks them hundreds of times, for a tenth of the cold start.
gc.set_threshold(500_000)
# Looking for plugins would read the metadata of every installed package.
os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")

Step = Callable[[], object]


class Handler(Protocol):
    @property
    def name(self) -> str: ...

    def prepare(self) -> None: ...


HandlerT = TypeVar("HandlerT", bound=Handler)

_steps: dict[str, list[Step]] = {}


def prepares(*steps: Step) -> Callable[[HandlerT], HandlerT]:
    """Run these steps, which build clients, keys and flows, before the handler's first event."""

    def register(handler: HandlerT) -> HandlerT:
        _steps[handler.name] = [handler.prepare, *steps]
        is_deployed = "ROOT_SECRET" in os.environ  # Tools import handlers too, only to read them.
        if is_deployed:
            start_up(handler.name)
        return handler

    return register


def start_up(operation: str) -> None:
    """Never fails. What could not be built is tried again by each request, which may answer 503."""
    from onetime.core import models, telemetry

    with telemetry.scope(operation=operation, phase="init"):
        try:
            telemetry.logger()
            for step in _steps[operation]:
                step()
            models.build_imported_models()
        except Exception as error:  # noqa: BLE001 - Lambda would answer for us, with a bare 502.
            telemetry.record_fault(error)
