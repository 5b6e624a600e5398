"""How many codes someone has to try who has seen what a team's own codes look like."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from string import ascii_uppercase, digits

from onetime.core.models import Model

_ENOUGH_TO_SHOW_A_PATTERN = 10
_KINDS = (digits, digits + "ABCDEF", ascii_uppercase, digits + ascii_uppercase)


class Pattern(Model):
    """A campaign's chosen codes of one length. A short list's pattern gives its codes away."""

    count: int
    seen: list[str]
    """The characters that have stood in each place."""

    @property
    def possible_codes(self) -> int:
        """GIFT0001 to GIFT9999 are ten thousand, however long they look."""
        if self.count < _ENOUGH_TO_SHOW_A_PATTERN:
            possible: int = _size_of_kind("".join(self.seen)) ** len(self.seen)
            return possible
        return math.prod(_size_of_kind(place) for place in self.seen if len(place) > 1)


def with_codes(patterns: Mapping[int, Pattern], codes: Iterable[str]) -> dict[int, Pattern]:
    """Add codes to the patterns, which are kept by length."""
    by_length = defaultdict(list)
    for code in codes:
        by_length[len(code)].append(code)
    grown = dict(patterns)
    for length, added in by_length.items():
        earlier = patterns.get(length, Pattern(count=0, seen=[""] * length))
        places = zip(earlier.seen, *added, strict=True)
        seen = ["".join(sorted(set("".join(place)))) for place in places]
        grown[length] = Pattern(count=earlier.count + len(added), seen=seen)
    return grown


def _size_of_kind(characters: str) -> int:
    return next(len(kind) for kind in _KINDS if set(characters) <= set(kind))
