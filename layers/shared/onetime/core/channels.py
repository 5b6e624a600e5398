"""The channels that a message can take, each with its wording, budget and providers."""

from enum import StrEnum, auto
from typing import Self


class AddressKind(StrEnum):
    PHONE = auto()
    EMAIL = auto()


class Wording(StrEnum):
    """The form that a channel's messages take. Texts are named after it, as in `code_sms`."""

    SMS = auto()
    CALL = auto()
    MAIL = auto()


class Budget(StrEnum):
    """The budget that a channel spends from."""

    # These values are parts of stored keys.
    PHONE = "sms"
    MAIL = "email"


class Channel(StrEnum):
    """How a message reaches its address."""

    # Each provider is a module of `onetime.providers`.
    SMS = (
        "sms",
        AddressKind.PHONE,
        Wording.SMS,
        Budget.PHONE,
        ("sns", "end_user_messaging", "twilio", "solapi", "function"),
    )
    VOICE = (
        "voice",
        AddressKind.PHONE,
        Wording.CALL,
        Budget.PHONE,
        ("end_user_messaging", "function"),
    )
    WHATSAPP = "whatsapp", AddressKind.PHONE, Wording.SMS, Budget.PHONE, ("whatsapp", "function")
    ALIMTALK = "alimtalk", AddressKind.PHONE, Wording.SMS, Budget.PHONE, ("solapi", "function")
    EMAIL = "email", AddressKind.EMAIL, Wording.MAIL, Budget.MAIL, ("ses", "function")

    address_kind: AddressKind
    wording: Wording
    budget: Budget
    providers: tuple[str, ...]

    def __new__(
        cls,
        name: str,
        address_kind: AddressKind,
        wording: Wording,
        budget: Budget,
        providers: tuple[str, ...],
    ) -> Self:
        channel = str.__new__(cls, name)
        channel._value_ = name
        channel.address_kind = address_kind
        channel.wording = wording
        channel.budget = budget
        channel.providers = providers
        return channel

    @property
    def reaches_landlines(self) -> bool:
        return self.wording is Wording.CALL

    @classmethod
    def default_for(cls, kind: AddressKind) -> Self:
        """Return the channel to use when the request names none, as for a notice."""
        return next(channel for channel in cls if channel.address_kind is kind)
