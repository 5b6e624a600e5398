"""Reading lists."""

from onetime.storage.lists import Lists
from onetime.wiring.stack import once, root_key, table


@once
def lists() -> Lists:
    return Lists(table(), root_key())
