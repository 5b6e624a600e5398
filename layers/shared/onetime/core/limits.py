"""The limits that exist. Each has its numbers under [limits] in policy.toml."""

from enum import StrEnum, auto


class Limit(StrEnum):
    MESSAGES_PER_SOURCE = auto()
    REQUESTS_PER_INBOX = auto()
    SMS_PER_NUMBER_BLOCK = auto()
    RESERVE_MESSAGES_PER_ADDRESS = auto()
    FAILED_LOGINS_PER_DEVICE = auto()
    FAILED_LOGINS_PER_LOGIN_AND_SOURCE = auto()
    FAILED_LOGINS_PER_LOGIN = auto()
    FAILED_LOGINS_PER_SOURCE = auto()
    MISSED_REDEMPTIONS_PER_CALLER = auto()
    MISSED_REDEMPTIONS_PER_SOURCE = auto()
    MISSED_REDEMPTIONS_PER_CAMPAIGN = auto()
    MISSED_REDEMPTIONS_PER_STACK = auto()
    MISSED_LOOKUPS_PER_KEY = auto()
