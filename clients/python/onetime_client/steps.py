"""Lets one piece of code serve both plain and async callers.

An operation is a generator that does no I/O. It yields a request and is sent what came of it, or
it yields the seconds to pause. `Onetime` and `AsyncOnetime` differ only in how they take a step.
"""

from collections.abc import AsyncIterator, Callable, Coroutine, Generator, Iterator
from functools import wraps
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, overload

P = ParamSpec("P")
T = TypeVar("T")

Step = dict[str, Any] | float
"""The arguments of an httpx request, or a pause."""
Steps = Generator[Step, Any, T]
Pages = Iterator[Steps[list[T]]]
"""The steps that fetch each page of a list."""


class Plain(Protocol):
    def _run(self, steps: Steps[T]) -> T: ...


class Async(Protocol):
    async def _run(self, steps: Steps[T]) -> T: ...


class Operation(Generic[P, T]):
    """Makes a method that returns its steps' result, or a coroutine on an async client."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        self._steps = steps

    @overload
    def __get__(self, client: Plain, owner: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, client: Async, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        steps = self._steps.__get__(client or owner)  # `help` and mocks ask the class.
        return wraps(steps)(lambda *ids, **fields: client._run(steps(*ids, **fields)))


class Listing(Generic[P, T]):
    """Makes a method that iterates over the items of every page, with `for` or `async for`."""

    def __init__(self, pages: Callable[Concatenate[Any, P], Pages[T]]) -> None:
        self._pages = pages

    @overload
    def __get__(self, client: Plain, owner: type) -> Callable[P, Iterator[T]]: ...
    @overload
    def __get__(self, client: Async, owner: type) -> Callable[P, AsyncIterator[T]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        pages = self._pages.__get__(client or owner)
        return wraps(pages)(lambda *ids, **query: client._items(pages(*ids, **query)))
