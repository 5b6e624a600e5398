"""What `onetime doctor` finds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    level: Literal["error", "warning"]
    problem: str
    remedy: str


Findings = Iterator[Finding]
