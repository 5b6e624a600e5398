"""Carries one call to its verdict, under one Idempotency-Key, and pages through lists."""

import os
import random
import uuid
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypedDict
from urllib.parse import quote

import httpx

from onetime_client.errors import OnetimeError, RefusedError, UnavailableError
from onetime_client.steps import Pages, Steps

# DELIVERY_FAILED is a 503 too, but it is a verdict.
_UNDECIDED = ("NO_ANSWER", "UNAVAILABLE", "INTERNAL_ERROR")
# A conflict means that the first try is still running.
_WORTH_REPEATING = (*_UNDECIDED, "IDEMPOTENCY_CONFLICT", "RATE_LIMITED")


class CallOptions(TypedDict, total=False):
    idempotency_key: str | None
    """Give your own, such as an order's id, so that a repeat by your own code is harmless too.

    The default is a new one for each call, which its retries share. None sends no key.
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
        return value.strip()

    @property
    def _stack_url(self) -> str:
        url = self._setting("url").rstrip("/")
        if not url.lower().startswith(("https://", "http://")):
            raise ValueError(f"Onetime's URL must start with https:// or http://, not be {url!r}.")
        return url

    def _call(
        self, method: str, path: str, given: Mapping[str, Any], about: str = "key"
    ) -> Steps[Any]:
        fields = dict(given)
        key = fields.pop("idempotency_key", None if method == "GET" else str(uuid.uuid4()))
        optional = {"Idempotency-Key": key, "X-End-User-IP": fields.pop("end_user_ip", None)}
        headers = {name: quote(value, safe=":") for name, value in optional.items() if value}
        headers["Authorization"] = f"Bearer {self._setting('key')}"
        if method in ("GET", "DELETE"):
            return self._ask(method, path, about, headers=headers, params=fields)
        is_guess = "code" in fields or "password" in fields
        return self._ask(method, path, about, is_guess=is_guess, headers=headers, json=fields)

    def _pages(self, path: str, query: Mapping[str, Any]) -> Pages[Any]:
        position: dict[str, str | None] = {}

        def page() -> Steps[list[Any]]:
            answer = yield from self._call("GET", path, {**query, **position})
            position["cursor"] = answer.get("next_cursor")
            return list(answer["items"])

        while position.get("cursor", "") is not None:  # A page can be empty before the end.
            yield page()

    def _ask(
        self, method: str, path: str, about: str = "", *, is_guess: bool = False, **parts: Any
    ) -> Steps[Any]:
        request = {
            "method": method,
            "url": self._stack_url + path,
            "timeout": self.timeout,
            **parts,
        }
        silences = 0
        for retried in count():
            try:
                return self._answer_in((yield request), about)
            except OnetimeError as error:
                wait = error.problem.get("retry_after", 0)
                silences += error.code == "NO_ANSWER"
                # A wrong guess whose answer is lost has counted, so retries must not spend more.
                is_spent = retried >= self.retries or (is_guess and silences > 1)
                if is_spent or error.code not in _WORTH_REPEATING or wait > self.longest_wait:
                    raise
            yield wait or 2**retried * random.uniform(0.25, 0.5)  # noqa: S311

    def _answer_in(self, reply: httpx.Response | httpx.RequestError, about: str) -> Any:
        if isinstance(reply, httpx.RequestError):
            detail = f"Onetime does not answer at {self._stack_url} ({type(reply).__name__})."
            raise _no_answer(detail)
        if reply.status_code == 204:
            return None
        with suppress(ValueError):
            document = reply.json()
            if reply.is_success:
                return document
            if isinstance(document, dict) and document.keys() >= {"code", "detail", "status"}:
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
