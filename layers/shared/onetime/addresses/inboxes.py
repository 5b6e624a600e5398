"""Which addresses end in one inbox. They stay distinct, except for the limit on flooding it."""

_SAME_AS = {
    "googlemail.com": "gmail.com",
    "mac.com": "icloud.com",
    "me.com": "icloud.com",
    "pm.me": "proton.me",
    "protonmail.ch": "proton.me",
    "protonmail.com": "proton.me",
}
_IGNORED_CHARACTERS = {"gmail.com": ".", "proton.me": ".-_"}


def inbox_of(address: str) -> str:
    name, _, domain = address.rpartition("@")
    domain = _SAME_AS.get(domain, domain)
    ignored = _IGNORED_CHARACTERS.get(domain, "")
    return "".join(c for c in name.partition("+")[0] if c not in ignored) + "@" + domain
