"""Takes an address out of what it was copied with: a contact's name, or a link's scheme."""

import re
from urllib.parse import unquote

_NAME_FIRST = re.compile(r"(?P<name>[^<>]*)[<\[](?P<address>[^<>\[\]]+)[>\]] *[;,]?")
_ADDRESS_IN_BRACKETS = re.compile(r"(?P<name>[^()]*)\((?P<address>[^\s()]+@[^\s()]+)\)")
_NAME_LAST = re.compile(r"(?P<address>.*\S) +\((?P<name>[^()0-9]*)\)")
_LINK = re.compile(
    r"(?:mailto|tel|sms|smsto|callto):/*(?P<address>.*?)(?:(?:\?|[&;]body=).*)?", re.IGNORECASE
)
_VCARD_LINE = re.compile(r"(?:item\d+\.)?(?:TEL|EMAIL)(?:;[^:]*)?:(?P<address>.*)", re.IGNORECASE)
_LOCAL_TEL = re.compile(r"(?P<number>[^;+]+);phone-context=(?P<prefix>\+[0-9-]+)")
_ANOTHER_ADDRESS = re.compile(r"@|(?:[0-9]\W*){6}")


def unwrapped(text: str) -> str:
    """Return the one address in the text. Anything else comes back as it is, to be refused."""
    cards = (shape.fullmatch(text) for shape in (_NAME_FIRST, _ADDRESS_IN_BRACKETS, _NAME_LAST))
    if card := next(filter(None, cards), None):
        address, name = _without_scheme(card["address"].strip()), card["name"].strip(" \"'")
        # Mail programs repeat the address as its name. A different one leaves two to choose from.
        is_only_one = name.lower() == address.lower() or not _ANOTHER_ADDRESS.search(name)
        return address if is_only_one else text
    return _without_scheme(text)


def _without_scheme(text: str) -> str:
    if (line := _VCARD_LINE.fullmatch(text)) and not _LINK.fullmatch(text):
        text = line["address"]
    if link := _LINK.fullmatch(text):
        text = unquote(link["address"])
    local = _LOCAL_TEL.fullmatch(text)
    return local["prefix"] + local["number"] if local else text
