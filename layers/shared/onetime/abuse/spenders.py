"""Whose share of a budget a message spends."""

from enum import Enum, auto


class Spender(Enum):
    """Whose message it is. That decides whether it may use the reserve, a budget's last fifth."""

    PUBLIC = auto()
    """Anyone could have asked for it, to any address. It may not use the reserve."""
    OWNER = auto()
    """Its address is on an account or has a recipient token. It may, a few times a day."""
    BACKEND = auto()
