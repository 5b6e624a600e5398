"""Files that hold codes or people's addresses, which only their owner may read."""

import os


def for_its_owner_only(path: str, flags: int) -> int:
    """Give this to `open` as its `opener`."""
    return os.open(path, flags, 0o600)
