"""What `onetime doctor` finds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Self


@dataclass(frozen=True)
class Finding:
    level: Literal["error", "warning"]
    problem: str
    remedy: str

    def about(self, subject: str) -> Self:
        return replace(self, problem=f"{subject}: {self.problem}")


Findings = Iterator[Finding]
