"""Reads and writes a lane's item. Each decision is one conditional write."""

from dataclasses import dataclass
from typing import NamedTuple

from onetime.codes.state import (
    Code,
    CodeInLane,
    CodeLocation,
    Ended,
    Ending,
    Lane,
    LaneState,
    Send,
    generation_key,
    lane_key,
    tallied,
)
from onetime.core.clock import DAY, MINUTE
from onetime.core.errors import UnavailableError
from onetime.core.policy import CodePolicy, CodeRules
from onetime.storage.table import ConditionFailedError, Table, new_marker
from onetime.storage.writes import Put, Update

LEASE_SECONDS = 30
"""Longer than any function that sends can run, so a lease never lapses under a live holder."""

_HOLDS_LEASE = "#lease.#marker = :marker"
_UNUSED = "#code.#last_guess <> #code.#answer"
_GUESS_USED_THE_PREVIOUS = (
    "#previous.#last_guess = :guess AND #previous.#answer_by_address = :guess"
)
_SAME_VERIFICATION = "#code.#nonce = :nonce"
# TTL deletion lags by days, so an expired code can still be in the table.
_UNEXPIRED = "#code.#expires_at > :now"


class NotAllowedError(Exception):
    """The lane's state has refused the write."""


class Sought(NamedTuple):
    """Which code a guess is meant for."""

    location: CodeLocation
    nonce: str | None
    """None for whichever code is current at the location."""
    action: str | None = None
    """The encrypted `Action`. It is compared with the code's only if `states_action` is set."""
    states_action: bool = False


class Slot(NamedTuple):
    """A place in a lane's send window, held under a lease until it is committed or refunded."""

    location: CodeLocation
    send: Send
    state: LaneState
    """The lane as it was before this send."""
    policy: CodeRules

    @property
    def earlier_code(self) -> Code | None:
        return self.state.codes.get(self.location.current)

    @property
    def window(self) -> list[int]:
        """The sends that count once this one has gone."""
        return [self.send.at, *self.state.counted_sends(self.policy, self.send.at)]

    def refunding(self, history: str | None = None) -> Update:
        """Make the write that gives back the slot and the pause, because nothing was sent."""
        return Update(
            self.location.key,
            "SET #sends = :sends, #history = :history REMOVE #lease, #lease_reference",
            when=[_HOLDS_LEASE],
            values={
                "sends": self.state.sends,
                "history": history or self.state.history,
                "marker": self.send.marker,
            },
        )


@dataclass(frozen=True)
class CodeStore:
    table: Table
    policy: CodePolicy

    def read(self, recipient_id: str, lane: Lane) -> LaneState:
        return LaneState.of(self.table.get(lane_key(recipient_id, lane)))

    def taking(self, slot: Slot, reference: str) -> Update:
        """Make the write that counts a send and takes the lease. No code is touched.

        The send was judged on `slot.state`, so the write fails if another send has come since.
        `reference` is stored in case a provider's report arrives before the code is stored.
        """
        send, seen = slot.send, slot.state
        keep_for = slot.policy.life + self.policy.lengthening.memory
        if send.token:  # Keep the item while the token is valid, or its send count would reset.
            keep_for = max(keep_for, self.policy.recipient_token.life)
        return Update(
            slot.location.key,
            "SET #lease = :send, #sends = :sends, #lease_reference = :reference,"
            " #version = :version, #ttl = :ttl",
            when=["#version = :seen" if seen.version else "attribute_not_exists(#version)"],
            values={
                "send": send.model_dump(exclude_none=True),
                "sends": [send.at, *seen.sends],
                "reference": reference,
                "version": new_marker(),
                "seen": seen.version,
                "ttl": send.at + keep_for,
            },
        )

    def commit(self, slot: Slot, code: Code, history: str, *also: Put) -> None:
        """Make `code` the live one, with fresh attempts, and give up the lease.

        Without the lease in the condition, a repeat of this write would reset the attempts again.

        Raises:
            NotAllowedError: The verification that `code` continues has just been used or ended.
        """
        location, before, now, token = slot.location, slot.state, slot.send.at, slot.send.token
        # A used code is kept for as long as its check can be replayed.
        finished = before.finished_codes(location, expired_before=now - self.policy.proof_life)
        leaving = filter(None, map(before.codes.get, [location.previous, *finished]))
        tally = tallied(before.tally, (c.misses for c in leaving), self.policy.lengthening, now)
        removed = {f"finished{number}": name for number, name in enumerate(finished)}
        is_new = "attribute_not_exists(#code) OR #code.#nonce <> :nonce"
        is_open = [*_unused_at(location), "attribute_not_exists(#code.#ended)"]
        write = Update(
            location.key,
            "SET #previous = if_not_exists(#code, :nothing), #code = :code, #sends = :sends,"
            " #tally = :tally, #history = :history, #confirmed_at = :confirmed_at"
            + (", #tokens = :tokens" if token else ""),
            remove=["lease", "lease_reference", *removed],
            when=[_HOLDS_LEASE, *(f"{is_new} OR {clause}" for clause in is_open)],
            names={"code": location.current, "previous": location.previous, **removed},
            values={
                "nothing": None,
                # The stream's filter passes only codes that have a `guessed_at`.
                "code": code.model_dump(exclude_none=True, exclude={"guessed_at"}),
                "sends": slot.window,
                "tally": [misses.model_dump() for misses in tally],
                "history": history,
                "confirmed_at": before.last_confirmed_at(),
                "tokens": token and before.tokens_after_a_send(token),
                "marker": slot.send.marker,
                "nonce": code.nonce,
            },
        )
        # A team's function may give every message one id, and its sends then meet at `also`.
        try:
            if not (also and self.table.transact_unless_contended(write, *also)):
                self.table.update(write)
        except ConditionFailedError as error:
            state = LaneState.of(error.item)
            if state.lease == slot.send:
                raise NotAllowedError from None
            if not any(kept.send == slot.send for kept in state.codes.values()):
                raise UnavailableError("lease_lost") from None

    def record_guess(
        self,
        sought: Sought,
        guess: str,
        *,
        marker: str,
        key: str | None,
        limit: int,
        now: int,
    ) -> LaneState:
        """Count one guess. A right one uses the code up in the same write.

        The guess was judged if, and only if, the returned state has its marker.
        """
        which = [
            _SAME_VERIFICATION if sought.nonce else "attribute_exists(#code.#answer_by_address)"
        ]
        if sought.states_action and sought.action:
            which.append("#code.#send.#action = :action")
        elif sought.states_action:
            which.append("attribute_not_exists(#code.#send.#action)")
        if key and not sought.nonce:  # A retried success is not a guess at a newer code.
            which.append(f"NOT (#previous.#guess_key = :key AND {_GUESS_USED_THE_PREVIOUS})")
        has_attempts = "size(#code.#guesses) < :limit"
        not_counted_yet = "NOT contains(#code.#guesses, :marker)"
        write = Update(
            sought.location.key,
            "SET #code.#guesses = list_append(#code.#guesses, :markers),"
            " #code.#last_guess = :guess, #code.#guessed_at = :now, #code.#guess_key = :key",
            when=[*which, has_attempts, _UNEXPIRED, *_unused_at(sought.location), not_counted_yet],
            names={"code": sought.location.current, "previous": sought.location.previous},
            values={
                "markers": [marker],
                "marker": marker,
                "guess": guess,
                "key": key,
                "nonce": sought.nonce,
                "action": sought.action,
                "limit": limit,
                "now": now,
            },
        )
        return self._attempt(write)

    def record_replay(
        self, location: CodeLocation, attribute: str, used: Code, guess: str, *, limit: int
    ) -> bool:
        """Count a wrong guess at a used code. Returns whether the guess was within the limit.

        A right guess adds nothing but meets the same condition, so racing cannot beat the limit.
        """
        marker = new_marker()
        write = Update(
            location.key,
            "SET #code.#wrong_replays ="
            " list_append(if_not_exists(#code.#wrong_replays, :none), :new)",
            when=[
                _SAME_VERIFICATION,
                "attribute_not_exists(#code.#wrong_replays) OR size(#code.#wrong_replays) < :limit",
                "NOT contains(#code.#wrong_replays, :marker)",
            ],
            names={"code": attribute},
            values={
                "new": [] if used.is_answer(guess) else [marker],
                "none": [],
                "marker": marker,
                "nonce": used.nonce,
                "limit": limit,
            },
        )
        try:
            self.table.update(write)
        except ConditionFailedError as error:
            kept = LaneState.of(error.item).codes.get(attribute)
            if kept is None or kept.nonce != used.nonce:
                raise UnavailableError("code_replaced_meanwhile") from None
            return marker in (kept.wrong_replays or [])
        return True

    def end(self, location: CodeLocation, nonce: str, how: Ending, now: int) -> CodeInLane | None:
        """Close an open verification, or return None if another ending or a right guess won."""
        ended = Ended(how=how, marker=new_marker())
        write = Update(
            location.key,
            "SET #code.#ended = :ended, #code.#expires_at = :long_ago",
            when=[_SAME_VERIFICATION, _UNEXPIRED, *_unused_at(location)],
            names={"code": location.current},
            # Backdate the expiry, so that it also stops a request that read the clock earlier.
            values={
                "ended": ended.model_dump(),
                "long_ago": now - MINUTE,
                "nonce": nonce,
                "now": now,
            },
        )
        state = self._attempt(write)
        return next((CodeInLane(c, state) for c in state.codes.values() if c.ended == ended), None)

    def _attempt(self, write: Update) -> LaneState:
        """Try the write, and return the lane as it then stands, even if the condition failed."""
        try:
            return LaneState.of(self.table.update(write))
        except ConditionFailedError as error:
            return LaneState.of(error.item)


def ending_login_codes(recipient_id: str, now: int) -> Put:
    """Make the write that invalidates earlier login codes' proofs. The item outlives them all."""
    return Put(generation_key(recipient_id), {"version": new_marker(), "ttl": now + 2 * DAY})


def _unused_at(location: CodeLocation) -> list[str]:
    by_address = "#code.#last_guess <> #code.#answer_by_address"
    return [_UNUSED, by_address] if location.lane == "backend" else [_UNUSED]
