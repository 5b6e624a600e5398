"""The decorator for an operation whose refusals support should be able to look up."""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from onetime.core.errors import RefusedError, UnavailableError
from onetime.wiring.abuse import refusals

P = ParamSpec("P")
T = TypeVar("T")


def noting_refusals(operation: Callable[P, T]) -> Callable[P, T]:
    name = operation.__module__.rpartition(".")[2]

    @wraps(operation)
    def noting(*arguments: P.args, **named: P.kwargs) -> T:
        try:
            return operation(*arguments, **named)
        except RefusedError as error:
            if not isinstance(error, UnavailableError):  # The table may be what is down.
                refusals().note(name, error.reason, error.code)
            raise

    return noting
