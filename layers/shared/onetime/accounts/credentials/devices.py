"""Recognises the owner's devices and networks, whose failed logins get their own rate limit."""

import hmac
from collections.abc import Iterable
from dataclasses import dataclass

from onetime.accounts.account import Account, Recovered
from onetime.core.caller import Caller
from onetime.core.clock import DAY, Clock
from onetime.core.keys import RootKey

_SOURCE_TRUSTED_FOR = DAY


@dataclass(frozen=True)
class Devices:
    """A device token is the device's name, the account's epoch, and a digest that ties them to it.

    The name is a random id, followed by a seal for each login that the account had at the time.
    """

    root: RootKey
    clock: Clock

    def new_name(self, account: Account, device_id: str) -> str:
        seals = (self._seal(device_id, login) for login in sorted(account.logins))
        return "~".join([device_id, *seals])

    def token(self, account: Account, name: str) -> str:
        return self._token(account.id, name, str(account.epoch))

    def current_name(self, tokens: Iterable[str], account: Account) -> str | None:
        """Name the device, if it has got in since the last password change or suspension."""
        names = ((token.partition(".")[0], token) for token in tokens)
        return next((n for n, token in names if _same(token, self.token(account, n))), None)

    def once_had_access(self, token: str, login: str, account: Account | None) -> bool:
        """Say whether the device has ever got in under this login.

        The token's seals are checked without the account. So a former intruder cannot learn from
        the rate limits whether the account still exists, or which new address it has.
        """
        name, epoch, *_ = *token.split("."), ""
        device_id, *seals = name.split("~")
        if seals:
            return any(_same(seal, self._seal(device_id, login)) for seal in seals)
        # A token of stored format 1 has no seals.
        if account is None or (account.email_changes and login != account.username):
            return False
        return _same(token, self._token(account.id, name, epoch))

    def recovered_by(self, account: Account, caller: Caller, asked_from: str | None) -> Account:
        """Trust the sources that asked for and finished a recovery, which often differ."""
        until = self.clock.now() + _SOURCE_TRUSTED_FOR
        source = source_id(caller, self.root)
        return account.but(recovered=Recovered(source=source, asked_from=asked_from, until=until))

    def has_just_recovered(self, account: Account, caller: Caller) -> bool:
        """Say whether the caller is at a just-recovered owner's source, or names no source."""
        recovered, source = account.recovered, source_id(caller, self.root)
        if recovered is None or recovered.until <= self.clock.now():
            return False
        return source is None or source in (recovered.source, recovered.asked_from)

    def _token(self, account_id: str, name: str, epoch: str) -> str:
        return f"{name}.{epoch}.{self.root.digest('device', account_id, name, epoch)}"

    def _seal(self, device_id: str, login: str) -> str:
        return self.root.digest("device-login", device_id, login, size=12)


def source_id(caller: Caller, root: RootKey) -> str | None:
    return caller.source and root.digest("source", caller.source)


def _same(presented: str, expected: str) -> bool:
    return hmac.compare_digest(presented.encode(), expected.encode())
