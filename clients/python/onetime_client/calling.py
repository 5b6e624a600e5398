"""Carries one call to its verdict, under one Idempotency-Key, and pages through lists."""

import os
import random
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal, TypedDict
from urllib.parse import quote

import httpx

from onetime_client.errors import OnetimeError, RefusedError, UnavailableError
from onetime_client.steps import Pages, Steps

# DELIVERY_FAILED is a 503 too, but it is a verdict.
_UNDECIDED = ("NO_ANSWER", "UNAVAILABLE", "INTERNAL_ERROR")
# A conflict means that the first try is still running.
_WORTH_REPEATING = (*_UNDECIDED, "IDEMPOTENCY_CONFLICT", "RATE_LIMITED")


class CallOptions(TypedDict, total=False):
    idempotency_key: str | int | Literal[False] | None
    """Give your own, such as an order's id, so that a repeat by your own code is harmless too.

    Without one, each call gets a new key, which its retries share. False sends no key at all, which
    is safe only where the operation itself recognises a repeat.
    """
    end_user_ip: str | None
    """The address of the person for whom you call, so that limits count for each visitor."""


@dataclass(eq=False)
class Caller:
    url: str | None = None
    """The stack's `Url` output. Default: the variable ONETIME_URL."""
    key: str | None = field(default=None, repr=False)
    """An API key. Default: ONETIME_KEY. Verifying needs none."""
    timeout: float = field(default=25, kw_only=True)
    """Seconds of silence after which a try is given up. A function runs for up to 20."""
    retries: int = field(default=2, kw_only=True)
    longest_wait: float = field(default=1, kw_only=True)
    """A `retry_after` of up to this many seconds is waited out."""

    def _setting(self, name: str) -> str:
        """The environment is read at each call, so a test can redirect a client that exists."""
        variable = f"ONETIME_{name.upper()}"
        value = getattr(self, name) or os.environ.get(variable, "")
        if not value.strip():
            raise ValueError(f"Give the Onetime client its `{name}`, or set {variable}.")
        if name != "url" and not (value.isascii() and value.strip().isprintable()):
            raise ValueError(f"The `{name}` has a character that is no part of it. Copy it again.")
        return value.strip()

    @property
    def _stack_url(self) -> str:
        url = self._setting("url").rstrip("/")
        if not url.lower().startswith(("https://", "http://")):
            raise ValueError(f"Onetime's URL must start with https:// or http://, not be {url!r}.")
        return url

    def _call(
        self,
        method: str,
        path: str,
        given: Mapping[str, Any],
        member: str = "",
        about: str = "key",
        is_guess: bool = False,
    ) -> Steps[Any]:
        fields = dict(given)
        key, visitor = fields.pop("idempotency_key", None), fields.pop("end_user_ip", None)
        headers = {"Authorization": f"Bearer {self._setting('key')}"}
        if method != "GET" and key is not False:
            headers["Idempotency-Key"] = quote(str(uuid.uuid4() if key in (None, "") else key))
        if visitor:
            headers["X-End-User-IP"] = quote(visitor, safe=":")
        if method in ("GET", "DELETE"):
            query = {name: value for name, value in fields.items() if value is not None}
            return self._ask(method, path, member, about, headers=headers, params=query)
        return self._ask(method, path, member, about, is_guess, headers=headers, json=fields)

    def _pages(self, path: str, query: Mapping[str, Any]) -> Pages[Any]:
        position: dict[str, str | None] = {}

        def page() -> Steps[list[Any]]:
            answer = yield from self._call("GET", path, {**query, **position}, "items")
            position["cursor"] = answer.get("next_cursor")
            return list(answer["items"])

        while position.get("cursor", "") is not None:  # A page can be empty before the end.
            yield page()

    def _ask(
        self,
        method: str,
        path: str,
        member: str,
        about: str = "",
        is_guess: bool = False,
        **parts: Any,
    ) -> Steps[Any]:
        """The answer must have `member`, so that no other server's 200 counts as a yes.

        A wrong guess can count without getting its verdict, so it is repeated only once.
        """
        request = {"method": method, "url": self._stack_url + path, "timeout": self.timeout} | parts
        undecided = 0
        for retried in count():
            try:
                return self._answer_in((yield request), member, about)
            except OnetimeError as error:
                if error.code not in _WORTH_REPEATING:
                    raise
                wait = error.problem.get("retry_after", 0)
                undecided += error.code in _UNDECIDED
                if (
                    retried >= self.retries
                    or wait > self.longest_wait
                    or (is_guess and undecided > 1)
                ):
                    # After a try with no verdict, a later conflict or limit is no verdict either.
                    raise (UnavailableError(error.problem) if undecided else error) from None
            yield wait or 2**retried * random.uniform(0.25, 0.5)  # noqa: S311

    def _answer_in(
        self, reply: httpx.Response | httpx.RequestError, member: str, about: str
    ) -> Any:
        if isinstance(reply, httpx.RequestError):
            detail = f"Onetime does not answer at {self._stack_url} ({type(reply).__name__})."
            raise _no_answer(detail)
        if reply.status_code == 204 and not member:
            return None
        with suppress(ValueError, AttributeError):  # It is not JSON, or not an object.
            members = (document := reply.json()).keys()
            if reply.is_success and (member in members or not member):
                return document
            if reply.is_error and members >= {"code", "detail", "status"}:
                kind = UnavailableError if document["code"] in _UNDECIDED else RefusedError
                raise kind(document, about)
        raise _no_answer(f"What answers at {self._stack_url} is not Onetime ({reply.status_code}).")


def segment(identifier: str) -> str:
    """Put an id into a path. As it is, `..` would lead to another operation."""
    if identifier in ("", ".", ".."):
        detail = f"{identifier!r} is not an id."
        raise RefusedError({"code": "INVALID_REQUEST", "status": 422, "detail": detail})
    return quote(identifier, safe="")


def _no_answer(detail: str) -> UnavailableError:
    return UnavailableError({"code": "NO_ANSWER", "status": 503, "detail": detail})
