"""The next steps that a story can name, each worded for how things stand now.

A cause says which step helps, such as asking again. Only this module knows whether that can work
at the moment, and what has to come first.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from onetime.accounts.support import AccountReport
from onetime.core.api_keys import Scope
from onetime.core.channels import Channel
from onetime.core.clock import HOUR
from onetime.delivery.support import SentMessage
from onetime.providers.port import OPTED_OUT
from onetime.support.findings import RecipientReport
from onetime.support.story.words import Reader, channel_name, counted, duration

_ONCE_PROVED = "once they have proved who they are"
_ALLOWANCES = ("range_allowance", "country_allowance", "number_repeats")


@dataclass(frozen=True)
class NextSteps:
    reader: Reader
    account: AccountReport | None
    addresses: Sequence[RecipientReport]
    """All that the lookup has read."""
    about: RecipientReport | None = None
    """The address that the step is about."""
    thing: str = "code"
    """What the person asked for: a code, a link or a temporary password."""
    channel: Channel | None = None
    """The channel of the message that the step is about."""
    is_for_the_account: bool = False
    """The message could only go to the account's own address, so typing another does not help."""

    @property
    def again(self) -> str:
        asking = f"They can ask for a new {self.thing}"
        blocks = self.about.blocks if self.about else []
        other_channels = set(Channel) - {self.channel or (self.about and self.about.channel)}
        if any(block.target not in other_channels for block in blocks):
            return f"{asking} once the block has ended."
        if self.about and not self.about.open_channels:
            return self.other_way
        return f"{asking}{self._when}."

    @property
    def sooner(self) -> str:
        """Name what an operator can do about the limit that holds messages back now, if any."""
        reason = self.about.held_back.reason if self.about and self.about.held_back else ""
        if reason in _ALLOWANCES:
            action = "refill the allowance if this is no attack"
            listed = "It is listed once it has refused a code."
            return f"{self.reader.step(Scope.BLOCKS, action)} {listed}"
        if reason.endswith("_budget"):
            return self.reader.step(Scope.SURGE, "start a surge if the traffic is honest")
        return ""

    @property
    def other_way(self) -> str:
        if self.is_for_the_account:
            return self._recover(without=self.channel)
        channels = self.about.open_channels if self.about else []
        if others := [channel_name(c) for c in channels if c is not self.channel]:
            return f"Have them ask by {' or '.join(others)}{self._when}, if your app offers that."
        return "No other channel reaches this address, so have them use another address."

    @property
    def right_address(self) -> str:
        if self.is_for_the_account:
            return f"The account's address may be wrong. {self._recover(without=self.channel)}"
        return "Read the address back to them, and have them ask again with the right one."

    @property
    def recover(self) -> str:
        return self._recover()

    @property
    def log_in(self) -> str:
        return f"Have them log in. {self.recover_if_stuck}"

    @property
    def recover_if_stuck(self) -> str:
        """A login that has been logged out again leaves no record, so they may have got in."""
        recover = self._recover()
        return f"If they still cannot log in, {recover[0].lower()}{recover[1:]}"

    @property
    def reinstate(self) -> str:
        return self.reader.step(Scope.ACCOUNTS, "reinstate it if it still is and should not be")

    @property
    def app_code(self) -> str:
        app = self.account and self.account.authenticator
        when = f" in {duration(app.wait)}" if app and app.wait else ""
        entering = f"Have them enter a new code from the app{when}."
        if app and app.backup_codes_left:
            left = counted(app.backup_codes_left, "unused backup code")
            return f"{entering} They also have {left}, and one works at once."
        removing = f"remove the app if they have lost it, {_ONCE_PROVED}"
        return f"{entering} {self.reader.step(Scope.ACCOUNTS, removing)}"

    def _recover(self, without: Channel | None = None) -> str:
        if self.account is None:
            return "Check their login with them, and look that up."
        dead = {each.channel for each in self.addresses if self._is_a_dead_end(each)}
        if ways := [channel_name(c) for c in self.account.recovers_by if c not in {without, *dead}]:
            return f"Have them recover the account by {' or '.join(ways)}."
        if any(each.blocks for each in self.addresses):
            return "They can recover the account once the block has ended."
        giving = f"give the account an address that messages reach, {_ONCE_PROVED}"
        return f"{self.reader.step(Scope.ACCOUNTS, giving)} Then they can recover it."

    def _is_a_dead_end(self, address: RecipientReport) -> bool:
        is_the_accounts = self.account and address.to in (self.account.email, self.account.phone)
        return bool(is_the_accounts and address.sends and _will_fail_again(address.sends[-1]))

    @property
    def _when(self) -> str:
        return f" in {duration(wait)}" if (wait := self._wait_to_ask()) > 0 else ""

    def _wait_to_ask(self) -> int:
        if self.thing == "temporary password":
            password = self.account and self.account.temporary_password
            return password.resend_in if password and password.state == "live" else 0
        if self.about is None:
            return 0
        held_back = self.about.held_back
        if self.thing == "code":
            return max(self.about.resend_in, held_back.wait if held_back else 0)
        # A link waits in the queue for a spent budget, so only the inbox's own limits count.
        waits = [held_back.wait] if held_back and held_back.reason == "requests_per_inbox" else []
        mails = (s for s in reversed(self.about.sends) if s.link_id and s.outcome != "refused")
        ages, policy = [(self.reader.now - s.at).total_seconds() for s in mails], self.reader.links
        waits += [policy.pause - int(age) for age in ages[:1]]
        waits += [HOUR - int(age) for age in ages[policy.mails_per_hour - 1 :]]
        return max(waits, default=0)


def _will_fail_again(sent: SentMessage) -> bool:
    return (sent.reason or "").startswith(("bounce:Permanent", "invalid", OPTED_OUT))
