"""How redeem codes are spelt, and how they are read as people type them."""

import re
import unicodedata
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from onetime.core.typed_text import without_separators

Alphabet = Literal["base36", "unambiguous"]

CHARACTERS: dict[Alphabet, str] = {
    "base36": "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ",
    "unambiguous": "0123456789ABCDEFGHJKMNPQRSTVWXYZ",  # Crockford's: no I, L, O or U.
}
DEFAULT_ALPHABET: Alphabet = "unambiguous"
LENGTHS = range(6, 17)
CHOSEN_LENGTHS = range(4, 33)
SYMBOLS = "_%&+!"
# Turkish capitals keep the dot of an i, and Greek ones drop their accent.
_LOST_WITH_THE_CASE = re.compile("(?<=I)\u0307|(?<=[\u0391-\u03a9\u0308])\u0301")


def possible_codes(alphabet: Alphabet, length: int) -> int:
    count: int = len(CHARACTERS[alphabet]) ** length
    return count


def spell(number: int, alphabet: Alphabet, length: int) -> str:
    """Write the number's last `length` digits in the alphabet."""
    characters, code = CHARACTERS[alphabet], ""
    for _ in range(length):
        number, digit = divmod(number, len(characters))
        code = characters[digit] + code
    return code


def normal_code(typed: str) -> str:
    """Normalise a typed code. Only ASCII is put in capitals, so that ß never matches an SS."""
    code = without_separators(typed)
    kinds = {unicodedata.category(character)[0] for character in code if character not in SYMBOLS}
    if not (kinds and kinds <= set("LMN")):  # Marks are the vowels of scripts such as Thai.
        raise ValueError(f"a code has only letters, digits and {' '.join(SYMBOLS)}")
    return code.upper() if code.isascii() else code


def in_capitals(code: str) -> str:
    """Give every case of a code one spelling, which is the one that is stored."""
    capitals = unicodedata.normalize("NFD", code.casefold().upper())
    return unicodedata.normalize("NFC", _LOST_WITH_THE_CASE.sub("", capitals))


def chosen_code(typed: str) -> str:
    code = in_capitals(normal_code(typed))
    if len(code) not in CHOSEN_LENGTHS:
        raise ValueError(f"a code has {CHOSEN_LENGTHS[0]} to {CHOSEN_LENGTHS[-1]} characters")
    return code


TypedCode = Annotated[
    str,
    Field(max_length=64, description="As typed: case, spaces and hyphens are ignored."),
    AfterValidator(normal_code),
]
ChosenCode = Annotated[str, Field(max_length=64), AfterValidator(chosen_code)]
