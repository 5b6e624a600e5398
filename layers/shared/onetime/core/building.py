"""Builds the objects that a function needs, each once per process.

A flow or a store is a dataclass whose fields are the objects that it uses, so its definition says
how to build it. A class that needs more, such as a setting or a client, has a class method `build`.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")

_instances: dict[type, Any] = {}


def built(kind: type[T]) -> T:
    """Return the one instance of a class. If building it fails, the next call tries again."""
    if kind not in _instances:
        _instances[kind] = call_with_built(getattr(kind, "build", kind))
    instance: T = _instances[kind]
    return instance


def call_with_built(function: Callable[..., T]) -> T:
    """Call a function with an instance of each parameter's class. Defaults are left as they are."""
    parameters = inspect.signature(function, eval_str=True).parameters.values()
    return function(**{p.name: built(p.annotation) for p in parameters if p.default is p.empty})


def start_afresh(given: Mapping[type, object]) -> None:
    """Forget every instance, as a new process would, and start with the given instances."""
    _instances.clear()
    _instances.update(given)
