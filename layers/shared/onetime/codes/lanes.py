"""A recipient's codes run in three lanes, so that a stranger's requests cannot reach the others'.

Each lane is an item of its own, with its own send window, codes and tally of misses.
"""

from typing import Literal

from onetime.core.components import component
from onetime.storage.writes import Key

Lane = Literal["public", "token", "backend"]
"""Asked for with nothing, with a recipient token, or with an API key."""

LANES: tuple[Lane, ...] = ("public", "token", "backend")


def lane_key(recipient_id: str, lane: Lane) -> Key:
    return Key(f"to#{recipient_id}", "code" if lane == "public" else f"code#{lane}")


@component
class CodeLocation:
    """Where a code is kept. The backend's lane has one for each purpose; the others have one."""

    recipient_id: str
    lane: Lane
    purpose: str

    @property
    def key(self) -> Key:
        return lane_key(self.recipient_id, self.lane)

    @property
    def current(self) -> str:
        """The attribute that holds the newest code."""
        return f"code:{self.purpose}" if self.lane == "backend" else "code"

    @property
    def previous(self) -> str:
        return previous_of(self.current)


def previous_of(current: str) -> str:
    """Name the attribute for the code that was replaced, which never succeeds again."""
    return "previous" + current.removeprefix("code")
