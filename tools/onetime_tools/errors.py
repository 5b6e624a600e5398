"""The error that ends a command."""


class CommandError(Exception):
    """Its text is the one line that the person sees, so it names the cause and the remedy."""
