"""What support sees of an address's codes, and how they are erased."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import Literal

from pydantic import Field

from onetime.addresses.address import Address
from onetime.codes.state import LANES, Code, Condition, Ending, Lane, LaneState, lane_key, tallied
from onetime.codes.store import LEASE_SECONDS
from onetime.core.clock import Clock, moment
from onetime.core.errors import UnavailableError
from onetime.core.keys import RootKey
from onetime.core.models import Model
from onetime.core.policy import CodePolicy, CodeRules, LengtheningPolicy
from onetime.storage.table import Table, until_settled
from onetime.storage.writes import Item, Key, Put


class CodeUse(Model):
    sent_at: datetime
    wrong_guesses: int
    last_guess_at: datetime | None = Field(description="Right or wrong.")
    confirmed_at: datetime | None


class CodeState(CodeUse):
    state: Literal[Condition, Ending]
    reference: str
    lane: Lane
    purpose: str
    length: int
    attempts_left: int
    expires_at: datetime


class CodesReport(Model):
    code: CodeState | None = Field(description="The newest of `codes`.")
    codes: list[CodeState] = Field(description="Of every lane, oldest first.")
    replaced_codes: list[CodeUse] = Field(description="The one before each of `codes`.")
    earlier_confirmations: list[datetime] = Field(description="Each lane's last, before those.")
    resend_in: int = Field(description="Until that code's lane can send without a captcha.")


@dataclass(frozen=True)
class CodesSupport:
    table: Table
    policy: CodePolicy
    root: RootKey
    clock: Clock

    def lanes(self, to: Address) -> dict[Lane, LaneState]:
        keys = {lane: lane_key(to.id(self.root), lane) for lane in LANES}
        items = self.table.get_all(keys.values())
        return {lane: LaneState.of(items[key]) for lane, key in keys.items()}

    def report(self, to: Address, lanes: dict[Lane, LaneState]) -> CodesReport:
        rules, now = self.policy.of(to.kind), self.clock.now()
        codes = [
            CodeState(
                **_use_of(code).model_dump(),
                state=code.ended.how if code.ended else code.condition(rules, now),
                reference=code.reference,
                lane=lane,
                purpose=code.purpose,
                length=code.length,
                attempts_left=code.attempts_left(rules),
                expires_at=moment(code.expires_at),
            )
            for lane, state in lanes.items()
            for code in state.current_codes.values()
        ]
        codes.sort(key=lambda code: code.expires_at)
        newest = codes[-1] if codes else None
        newest_lane = lanes[newest.lane if newest else "public"]
        return CodesReport(
            code=newest,
            codes=codes,
            replaced_codes=[
                _use_of(code)
                for state in lanes.values()
                for name, code in state.codes.items()
                if name not in state.current_codes
            ],
            earlier_confirmations=list(filter(None, map(_earlier_confirmation, lanes.values()))),
            resend_in=newest_lane.wait_to_send(rules, now, with_captcha=False),
        )

    def erase(self, to: Address) -> Counter[str]:
        """Take the codes and the history out of each lane, and keep what its limits count."""
        items = self.table.get_all(lane_key(to.id(self.root), lane) for lane in LANES)
        lanes = {key: LaneState.of(item) for key, item in items.items() if item}
        for key in lanes:
            until_settled(partial(self._erase_lane, key, self.policy.of(to.kind)))
        return Counter(codes=sum(len(lane.codes) for lane in lanes.values()))

    def _erase_lane(self, key: Key, rules: CodeRules) -> None:
        if item := self.table.get(key):
            memory = self.policy.lengthening
            self.table.transact(_erasing_lane(item, rules, memory, self.clock.now()))


def _erasing_lane(item: Item, rules: CodeRules, memory: LengtheningPolicy, now: int) -> Put:
    """Make the write that erases a lane. It fails if a guess or a send has come since the read."""
    state = LaneState.of(item)
    # A send that is under way would put the history back.
    if state.lease and state.lease.at + LEASE_SECONDS > now:
        raise UnavailableError("sending", "A code is being sent there. Try again in a moment.")
    tally = tallied(state.tally, (code.misses for code in state.codes.values()), memory, now)
    # A confirmed send has left the window, but the pause after it still has to hold.
    counted = state.counted_sends(rules, now)
    pausing = [at for at in state.sends[:1] if at > now - rules.pause and at not in counted]
    kept = {
        "ttl": item["ttl"],
        "sends": [*pausing, *counted],
        "tally": [misses.model_dump() for misses in tally],
        "tokens": state.sends_without_success(),
        "confirmed_at": state.last_confirmed_at(),
    }
    codes = {f"a{number}": name for number, name in enumerate(state.codes)}
    no_guess_since = [f"#{alias} = :code_{alias}" for alias in codes]
    no_send_since = "#sends = :sends"
    return Put(
        Key(item["pk"], item["sk"]),
        kept,
        when=[no_send_since, *no_guess_since],
        names=codes,
        values={"sends": state.sends} | {f"code_{a}": item[name] for a, name in codes.items()},
    )


def _use_of(code: Code) -> CodeUse:
    last_guess_at = moment(code.guessed_at) if code.guesses else None
    return CodeUse(
        sent_at=moment(code.send.at),
        wrong_guesses=len(code.guesses) - code.used,
        last_guess_at=last_guess_at,
        confirmed_at=last_guess_at if code.used else None,
    )


def _earlier_confirmation(state: LaneState) -> datetime | None:
    """Return the time of the lane's last confirmation, if that code has since been replaced.

    An erased lane keeps the time for its limits, but must not show it. Such a lane has no codes.
    """
    is_of_a_held_code = any(
        c.used and c.guessed_at == state.confirmed_at for c in state.codes.values()
    )
    is_shown = state.confirmed_at and state.codes and not is_of_a_held_code
    return moment(state.confirmed_at) if is_shown else None
