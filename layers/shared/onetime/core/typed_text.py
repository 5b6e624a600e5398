"""Cleans typed and pasted text of invisible characters, separators and look-alikes."""

import re
import unicodedata

# Unicode files these under marks, letters and symbols, yet nothing is drawn for them: variation
# selectors, the grapheme joiner, Hangul and Khmer fillers, and the empty Braille cell.
_BLANKS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\U000e0100-\U000e01ef]"
)
_LOOK_ALIKES = str.maketrans("OIL", "011")


def visible(text: str) -> str:
    """Drop the characters that cannot be seen, which come along when text is copied."""
    return text if text.isascii() else _BLANKS.sub("", _without_format_characters(text))


def fold(text: str) -> str:
    """Fold full-width forms and every script's digits to ASCII, and drop what cannot be seen."""
    return fold_keeping_blanks(visible(text))


def fold_keeping_blanks(text: str) -> str:
    """Like `fold`, but keep variation selectors and fillers, as stored format 1's usernames do."""
    # NFKC alone leaves digits such as the Arabic-Indic ones.
    folded = _without_format_characters(unicodedata.normalize("NFKC", text))
    return "".join(str(unicodedata.decimal(character, character)) for character in folded).strip()


def without_separators(text: str) -> str:
    """Fold a code, and drop the spaces and dashes that it was grouped with."""
    return "".join(
        character
        for character in fold(text)
        if not character.isspace() and unicodedata.category(character) != "Pd" and character != "−"
    )


def without_look_alikes(code: str) -> str:
    """Read O as zero, and I and L as one, for a code from an alphabet without those letters."""
    return code.translate(_LOOK_ALIKES)


def _without_format_characters(text: str) -> str:
    """Drop direction marks and the like, which contact lists and right-to-left keyboards add."""
    return "".join(character for character in text if unicodedata.category(character) != "Cf")
