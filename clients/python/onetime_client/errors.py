"""The three ways in which a call can fail, and what to tell a person about each."""

import json
from functools import cache
from importlib.resources import files
from math import ceil
from typing import Any


class OnetimeError(Exception):
    """Its text is for developers. `sentence` gives one for the person who is waiting."""

    def __init__(self, problem: dict[str, Any], about: str | None = None) -> None:
        super().__init__(problem, about)
        self.problem = problem
        """The whole problem document, with members such as `attempts_left` and `retry_after`."""
        self.code: str = problem["code"]
        self.status: int = problem["status"]
        self._about = about

    def __str__(self) -> str:
        return f"{self.code}: {self.problem['detail']}"

    def sentence(self, locale: str = "en") -> str:
        """Say what happened and what to do next, in Korean for `ko` and otherwise in English."""
        words = _words()["ko" if locale.lower()[:3] in ("ko", "ko-", "ko_", "ko,") else "en"]
        problem = self.problem
        wait = problem.get("retry_after", problem.get("resend_in"))
        cases = [
            problem.get("attempts_left") == 0 and ("must_wait" if wait else "last_try"),
            problem.get("held") and "held",
            problem.get("reason"),
            self._about,
            wait == 0 and "no_wait",
        ]
        names = [*(f"{self.code} {case}" for case in cases), self.code, "fault"]
        chosen = [
            next(name for name in names if name in words),
            problem.get("reason") == "backup_code_works" and "backup_code",
            problem.get("other_channels") and "other_channel",
        ]
        return " ".join(words[name] for name in chosen if name).format(
            wait=_duration(wait or 0, words),
            left=problem.get("attempts_left"),
            min=problem.get("min_length"),
        )


class RefusedError(OnetimeError):
    """The stack has said no. Switch on `code`."""


class UnverifiedError(OnetimeError):
    """A proof, a session's token or a webhook is forged, expired or meant for something else."""


class UnavailableError(OnetimeError):
    """No verdict came, even after retries. The call may still have taken effect."""


@cache
def _words() -> dict[str, dict[str, str]]:
    words: dict[str, dict[str, str]] = json.loads((files(__package__) / "words.json").read_bytes())
    return words


def _duration(seconds: int, words: dict[str, str]) -> str:
    """Round up, so that whoever waits this long is not refused again."""
    units = [("day", 86400, 2), ("hour", 3600, 2), ("minute", 60, 1), ("second", 1, 0)]
    unit, size = next((unit, size) for unit, size, fewest in units if seconds >= size * fewest)
    count = ceil(seconds / size)
    return words[unit if count == 1 else f"{unit}s"].format(n=count)
