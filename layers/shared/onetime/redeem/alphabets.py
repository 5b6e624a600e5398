"""How redeem codes are spelt, and how they are read as people type them."""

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
    code = without_separators(typed)
    # Checked before upper(), which would turn ß into SS.
    if not (code.isascii() and code.isalnum()):
        raise ValueError("a code has only the letters A to Z and digits")
    return code.upper()


def chosen_code(typed: str) -> str:
    code = normal_code(typed)
    if len(code) not in CHOSEN_LENGTHS:
        raise ValueError(
            f"a code has {CHOSEN_LENGTHS[0]} to {CHOSEN_LENGTHS[-1]} letters and digits"
        )
    return code


TypedCode = Annotated[
    str,
    Field(max_length=64, description="As typed: case, spaces and hyphens are ignored."),
    AfterValidator(normal_code),
]
ChosenCode = Annotated[str, Field(max_length=64), AfterValidator(chosen_code)]
