"""Admits a request whose message the worker will send, and records any that is refused."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from onetime.abuse.budgets import Spender
from onetime.abuse.send_limits import Ask, SendLimits
from onetime.addresses.address import InvalidRecipientError
from onetime.core import telemetry
from onetime.core.caller import Caller
from onetime.core.channels import Channel
from onetime.core.errors import Refusal, RefusedError, UnavailableError
from onetime.delivery.destinations import Controls, Destinations
from onetime.delivery.refusals import Refusals
from onetime.delivery.shortages import Shortages
from onetime.storage.counters import TRIES_ON_SHARED_ITEMS, Charge, Items, charge, charging
from onetime.storage.table import ConditionFailedError, Table, until_settled

# How many of a source's refusals are stored per window: few once it is at its own limit.
_STORED_AT_ITS_LIMIT, _STORED_OTHERWISE = 10, 100
_COST_THE_SOURCE_NOTHING = (
    Refusal.RATE_LIMITED,
    Refusal.DESTINATION_NOT_ALLOWED,
    Refusal.INVALID_RECIPIENT,
)


@dataclass(frozen=True)
class Admission:
    destinations: Destinations
    limits: SendLimits
    refusals: Refusals
    shortages: Shortages
    table: Table

    def admit(self, request: str, about: Sequence[str], ask: Ask, caller: Caller) -> None:
        """Count the request, or refuse it. Support looks it up by the digests in `about`."""

        def attempt() -> None:
            controls, items = self.destinations.read(self.limits.keys(ask))
            surging = replace(ask, surge=controls.factor(ask.at))
            try:
                self.destinations.require_allowed(ask.channel, ask.to, controls)
                asking = self.limits.asking(surging, items)
                if not caller.is_backend:
                    self.limits.require_captcha_if_low(surging, items)
            except RefusedError as refusal:
                self.turn_away(request, about, refusal, surging, controls, items)
                raise
            if charges := [*asking.at_the_source, *asking.in_the_inbox]:
                self.table.transact(*charging(charges), tries=TRIES_ON_SHARED_ITEMS)

        until_settled(attempt)

    @contextmanager
    def noting_a_landline(self, request: str, caller: Caller) -> Iterator[None]:
        """Record it if the block refuses a landline, whose owner may well ask support why."""
        try:
            yield
        except InvalidRecipientError as refusal:
            if to := refusal.landline:
                now = self.destinations.clock.now()
                ask = Ask(Channel.SMS, to, Spender.PUBLIC, now, source=caller.source)
                with suppress(UnavailableError):  # The refusal is right without the table too.
                    found = self.destinations.read(self.limits.keys(ask))
                    self.turn_away(request, [to.id(self.limits.root)], refusal, ask, *found)
            raise

    def turn_away(
        self,
        request: str,
        about: Sequence[str],
        refusal: RefusedError,
        ask: Ask,
        controls: Controls,
        items: Items,
    ) -> None:
        """Record a refusal and announce any shortage. A source's writes for this are capped."""
        try:
            if not self._count_against_the_source(refusal, ask, items):
                return
        except UnavailableError as outage:  # Still answer with the refusal, not a 503.
            telemetry.record_fault(outage)
            return
        counted_as = (ask.channel, ask.country) if ask.is_code else None
        self.refusals.note(request, about, refusal.reason, refusal.code, counted_as)
        if refusal.code in (Refusal.RATE_LIMITED, Refusal.CAPTCHA_REQUIRED):
            self.shortages.announce(ask, controls, items)

    def _count_against_the_source(self, refusal: RefusedError, ask: Ask, items: Items) -> bool:
        """Count the refusal against its source, and return whether it should be stored."""
        charges, is_at_its_limit = [], self.limits.is_of_a_source(refusal)
        if window := self.limits.source_window(ask):
            # One counter for the whole item, since an IPv6 subscriber can have many windows in it.
            stored = f"refused@{window.ends_at}"
            most = _STORED_AT_ITS_LIMIT if is_at_its_limit else _STORED_OTHERWISE
            if items[window.key].get(stored, 0) >= most:
                return False
            tidying = window.tidying(items, ask.at)
            charges.append(Charge(window.key, stored, window.keep_until, most, also_set=tidying))
        # People who try again when a limit tells them to must not fill their source's window.
        if refusal.code not in _COST_THE_SOURCE_NOTHING:
            with suppress(RefusedError):
                charges += self.limits.asking(ask, items).at_the_source
        try:
            charge(self.table, charges, items)
        except ConditionFailedError:
            return False
        return True
