"""A phone number or an e-mail address, apart from any channel that reaches it."""

from dataclasses import dataclass, field
from typing import Self

from onetime.core.channels import AddressKind, Channel
from onetime.core.errors import Refusal, RefusedError
from onetime.core.keys import RootKey

STORED_KINDS = {AddressKind.PHONE: "sms", AddressKind.EMAIL: "email"}
"""How digests and verification ids spell each kind. Stored items depend on this."""

_SAME_AS = {
    "googlemail.com": "gmail.com",
    "mac.com": "icloud.com",
    "me.com": "icloud.com",
    "pm.me": "proton.me",
    "protonmail.ch": "proton.me",
    "protonmail.com": "proton.me",
}
_IGNORED_CHARACTERS = {"gmail.com": ".", "proton.me": ".-_"}


@dataclass(frozen=True)
class Address:
    kind: AddressKind
    value: str = field(repr=False)
    """The normal form: E.164 for a phone number, lower-case ASCII for an e-mail address."""
    country: str = ""
    is_landline: bool = field(default=False, compare=False)

    @classmethod
    def phone(cls, number: str, country: str = "") -> Self:
        return cls(AddressKind.PHONE, number, country)

    @classmethod
    def email(cls, value: str) -> Self:
        return cls(AddressKind.EMAIL, value)

    @classmethod
    def from_stored(cls, stored_kind: str, value: str, country: str) -> Self:
        (kind,) = (kind for kind, spelling in STORED_KINDS.items() if spelling == stored_kind)
        return cls(kind, value, country)

    def takes(self, channel: Channel) -> bool:
        return channel.address_kind is self.kind and (
            channel.reaches_landlines or not self.is_landline
        )

    @property
    def is_phone(self) -> bool:
        return self.kind is AddressKind.PHONE

    @property
    def inbox(self) -> str:
        """The mailbox that this address and its aliases share. Only the flood limit uses it."""
        name, _, domain = self.value.rpartition("@")
        domain = _SAME_AS.get(domain, domain)
        ignored = _IGNORED_CHARACTERS.get(domain, "")
        return "".join(c for c in name.partition("+")[0] if c not in ignored) + "@" + domain

    def id(self, root: RootKey) -> str:
        """Return the digest that stands for this address in keys and logs."""
        return root.digest("recipient", STORED_KINDS[self.kind], self.value)

    def log_fields(self, root: RootKey) -> dict[str, object]:
        return {"country": self.country or None, "to": self.id(root)}


class InvalidRecipientError(RefusedError):
    def __init__(self, detail: str, reason: str, landline: Address | None = None) -> None:
        super().__init__(Refusal.INVALID_RECIPIENT, detail, reason=f"invalid_{reason}")
        self.showing(reason)
        self.landline = landline
        """The number, if all that is wrong with it is that it takes only calls."""
