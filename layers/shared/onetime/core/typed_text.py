"""Text as people type and paste it."""

import unicodedata


def fold(text: str) -> str:
    """Fold full-width forms and every script's digits to ASCII, and drop invisible marks.

    Contact lists and right-to-left keyboards wrap numbers in direction marks. NFKC alone leaves
    those, and digits such as the Arabic-Indic ones.
    """
    return "".join(
        str(unicodedata.decimal(character, character))
        for character in unicodedata.normalize("NFKC", text)
        if unicodedata.category(character) != "Cf"
    ).strip()


def without_separators(text: str) -> str:
    """Fold a code, and drop the spaces and dashes that it was grouped with."""
    return "".join(
        character
        for character in fold(text)
        if not character.isspace() and unicodedata.category(character) != "Pd" and character != "−"
    )
