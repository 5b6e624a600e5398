"""The two clients. They have the same methods, and differ in how they wait."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Self

import httpx

from onetime_client.api import Operations
from onetime_client.steps import Pages, Step, Steps, T
from onetime_client.verifying import Verifier

# A proxy that is set in the environment could not reach a local stack.
_DIRECT = {"all://127.0.0.1": None, "all://localhost": None}
_certificates = cache(httpx.create_ssl_context)


@dataclass(eq=False, kw_only=True)
class Onetime(Verifier, Operations):
    """For plain code. Make one and keep it; threads can share it."""

    http: httpx.Client = field(default_factory=lambda: httpx.Client(mounts=_DIRECT), repr=False)

    def close(self) -> None:
        self.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, steps: Steps[T]) -> T:
        try:
            step = next(steps)
            while True:
                step = steps.send(self._take(step))
        except StopIteration as finished:
            result: T = finished.value
            return result

    def _take(self, step: Step) -> object:
        if not isinstance(step, dict):
            time.sleep(step)
            return None
        try:
            return self.http.request(**step)
        except httpx.RequestError as error:
            return error

    def _items(self, pages: Pages[T]) -> Iterator[T]:
        for page in pages:
            yield from self._run(page)


@dataclass(eq=False, kw_only=True)
class AsyncOnetime(Verifier, Operations):
    """For asyncio. Await each call, and go through a list with `async for`."""

    http: httpx.AsyncClient | None = field(default=None, repr=False)
    _pools: dict[object, tuple[httpx.AsyncClient, AsyncGenerator[object, None]]] = field(
        default_factory=dict, init=False, repr=False
    )

    async def close(self) -> None:
        """The end of the event loop does this too."""
        if self.http:
            await self.http.aclose()
        elif pool := self._pools.get(asyncio.get_running_loop()):
            await pool[1].aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _connections(self) -> httpx.AsyncClient:
        """A connection belongs to one event loop, and tests often start a loop for each request."""
        loop = asyncio.get_running_loop()
        if not self.http and loop not in self._pools:
            keeper = self._keep_a_pool(loop)
            self._pools[loop] = await anext(keeper), keeper
        return self.http or self._pools[loop][0]

    async def _keep_a_pool(self, loop: object) -> AsyncGenerator[httpx.AsyncClient, None]:
        """It is a generator because a loop closes those before it ends."""
        try:
            async with httpx.AsyncClient(mounts=_DIRECT, verify=_certificates()) as http:
                yield http
        finally:
            del self._pools[loop]

    async def _run(self, steps: Steps[T]) -> T:
        try:
            step = next(steps)
            while True:
                step = steps.send(await self._take(step))
        except StopIteration as finished:
            result: T = finished.value
            return result

    async def _take(self, step: Step) -> object:
        if not isinstance(step, dict):
            await asyncio.sleep(step)
            return None
        try:
            return await (await self._connections()).request(**step)
        except httpx.RequestError as error:
            return error

    async def _items(self, pages: Pages[T]) -> AsyncIterator[T]:
        for page in pages:
            for item in await self._run(page):
                yield item
