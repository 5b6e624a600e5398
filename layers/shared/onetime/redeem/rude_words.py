"""Finds the generated codes that nobody should have to print on a receipt."""

from sqids.constants import DEFAULT_BLOCKLIST

_NOT_IN_THAT_LIST = """sex nazi kkk wtf fck fuk fuq fux stfu tit piss milf nigga whore homo gay
    coon spic gook paki kunt dik pedo hitler"""
# People read 5H1T and FVCK as words too.
_AS_READ = str.maketrans("01L34578V", "OIIEASTBU")
_WORDS = {w.upper().translate(_AS_READ) for w in [*DEFAULT_BLOCKLIST, *_NOT_IN_THAT_LIST.split()]}
_SHORTEST = min(map(len, _WORDS))


def spells_a_rude_word(code: str) -> bool:
    read = code.translate(_AS_READ)
    return any(
        read[start:end] in _WORDS
        for start in range(len(read))
        for end in range(start + _SHORTEST, len(read) + 1)
    )
