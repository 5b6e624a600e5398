"""Draws codes at random, by FF1 or from a list. Draws are repeatable, so a batch can resume."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from fastfpe import ff1
from sqids.constants import DEFAULT_BLOCKLIST

from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey
from onetime.redeem.alphabets import CHARACTERS, Alphabet, possible_codes, spell
from onetime.redeem.state import Batch
from onetime.storage.table import ConditionFailedError, Table
from onetime.storage.writes import ABSENT, Key, Put, Update

FF1_TWEAK = b"onetime"
_DRAWS_PER_CODE = 32

_MISSING_FROM_SQIDS = """sex nazi kkk wtf fck fuk fuq fux stfu tit piss milf nigga whore homo gay
    coon spic gook paki kunt dik pedo hitler"""
# People read 5H1T and FVCK as words too.
_AS_READ = str.maketrans("01L34578V", "OIIEASTBU")
_WORDS = {w.upper().translate(_AS_READ) for w in [*DEFAULT_BLOCKLIST, *_MISSING_FROM_SQIDS.split()]}
_SHORTEST = min(map(len, _WORDS))


class Drawing(Protocol):
    def proposals(self, place: int) -> Iterator[str]:
        """Yield codes for a place in the batch. After a collision, the next one is tried."""


@dataclass(frozen=True)
class ChosenCodes:
    codes: Sequence[str]

    def proposals(self, place: int) -> Iterator[str]:
        yield self.codes[place]


@dataclass(frozen=True)
class Generated(ABC):
    alphabet: Alphabet
    length: int
    batch: Batch
    root: RootKey

    def proposals(self, place: int) -> Iterator[str]:
        for attempt in range(_DRAWS_PER_CODE):
            code = self.code(place, attempt)
            if not (self.batch.screened and spells_a_rude_word(code)):
                yield code
        raise space_exhausted()

    @abstractmethod
    def code(self, place: int, attempt: int) -> str: ...


class RandomDrawing(Generated):
    def code(self, place: int, attempt: int) -> str:
        # A code needs at most 83 of these 256 bits, so the modulo bias is too small to measure.
        bits = self.root.mac("redeem-draw", self.batch.seed, str(place), str(attempt))
        return spell(int.from_bytes(bits), self.alphabet, self.length)


@dataclass(frozen=True)
class Ff1Drawing(Generated):
    first_number: int
    table: Table

    def code(self, place: int, attempt: int) -> str:
        number = self._spare_number(place, attempt) if attempt else self.first_number + place
        key = self.root.key(f"redeem-ff1/{self.batch.key_version}")
        plain = spell(number, self.alphabet, self.length)
        return encrypt(key, FF1_TWEAK, CHARACTERS[self.alphabet], plain)

    def _spare_number(self, place: int, attempt: int) -> int:
        """Reserve a sequence number after a collision, or reuse the one an earlier run stored."""
        key = Key(f"spare#{self.batch.nonce}", f"{place}#{attempt}")
        if noted := self.table.get(key):
            return int(noted["number"])
        number = reserve_numbers(self.table, self.alphabet, self.length, self.batch.key_version, 1)
        try:
            note = {"number": number, "ttl": self.batch.readable_until}
            self.table.put(Put(key, note, when=[ABSENT]))
        except ConditionFailedError as error:
            return int(error.item["number"])
        return number


def encrypt(key: bytes, tweak: bytes, characters: str, plain: str) -> str:
    return str(ff1.encrypt(key.hex(), tweak.hex(), characters, plain))


def reserve_numbers(
    table: Table, alphabet: Alphabet, length: int, key_version: int, count: int
) -> int:
    """Return the first of `count` numbers that nobody else gets. A lost answer leaves a gap."""
    write = Update(
        Key(f"sequence#{key_version}#{alphabet}#{length}"),
        "ADD #used :count",
        when=["attribute_not_exists(#used) OR #used <= :last_start"],
        values={
            "count": count,
            "last_start": possible_codes(alphabet, length) - count,
        },
    )
    try:
        return int(table.update(write)["used"]) - count
    except ConditionFailedError:
        raise space_exhausted() from None


def space_exhausted() -> RefusedError:
    detail = "No unused code of this length could be found. Make a campaign with longer codes."
    return RefusedError(Refusal.CODE_SPACE_EXHAUSTED, detail)


def spells_a_rude_word(code: str) -> bool:
    read = code.translate(_AS_READ)
    return any(
        read[start:end] in _WORDS
        for start in range(len(read))
        for end in range(start + _SHORTEST, len(read) + 1)
    )
