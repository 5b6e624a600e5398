"""The error that ends a command."""

from onetime_client import OnetimeError


class CommandError(Exception):
    """Its text is the one line that the person sees, so it names the cause and the remedy."""


EXPLAINED_ERRORS = (CommandError, OnetimeError)
"""The errors whose text is all that the user needs to see."""
