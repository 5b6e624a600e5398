"""The recipient's item. Each method is one conditional write, and that write is the decision."""

from dataclasses import dataclass

from onetime.codes.state import Code, RecipientState, Send
from onetime.core.errors import UnavailableError
from onetime.core.policy import ChannelPolicy, CodePolicy
from onetime.core.table import ConditionFailedError, Table
from onetime.core.writes import Key, Update

LEASE_SECONDS = 30
"""Longer than any function that sends can run, so a lease never lapses under a live holder."""

_HOLDS_LEASE = "#lease.#marker = :marker"
_UNUSED = "#code.#last_guess <> #code.#answer"


class NotAllowedError(Exception):
    """The write was refused. `state` is the item that refused it."""

    def __init__(self, state: RecipientState) -> None:
        super().__init__("The recipient's state does not allow this.")
        self.state = state


@dataclass(frozen=True)
class Slot:
    """A place in the recipient's send window, held under a lease until it is settled."""

    key: Key
    send: Send
    state: RecipientState
    policy: ChannelPolicy

    def refunding(self, history: str | None = None) -> Update:
        """Make the write that gives back the slot and the pause, because nothing was sent."""
        return self.settling(self.state.sends[1:], history)

    def settling(self, sends: list[int], history: str | None = None) -> Update:
        return Update(
            self.key,
            "SET #sends = :sends, #history = :history REMOVE #lease",
            when=[_HOLDS_LEASE],
            values={
                "sends": sends,
                "history": history or self.state.history,
                "marker": self.send.marker,
            },
        )


@dataclass(frozen=True)
class CodeStore:
    table: Table
    policy: CodePolicy

    def read(self, recipient_id: str) -> RecipientState:
        return RecipientState.model_validate(self.table.get(_key(recipient_id)))

    def take_slot(self, recipient_id: str, send: Send, policy: ChannelPolicy, limit: int) -> Slot:
        """Count a send and take the lease. The current code is not touched.

        Raises:
            NotAllowedError: It is too soon, another send is under way, or this one is a repeat.
        """
        no_other_send = "attribute_not_exists(#lease) OR #lease.#at <= :lease_start"
        paused = "attribute_not_exists(#sends[0]) OR #sends[0] <= :pause_start"
        oldest = f"#sends[{limit - 1}]"
        window_has_room = f"attribute_not_exists({oldest}) OR {oldest} <= :window_start"
        not_a_repeat = "NOT (#code.#send.#key = :key AND #code.#expires_at > :now)"
        write = Update(
            _key(recipient_id),
            "SET #lease = :send, #sends = list_append(:new, if_not_exists(#sends, :none)),"
            " #ttl = :ttl",
            when=[no_other_send, paused, window_has_room, *([not_a_repeat] if send.key else [])],
            values={
                "send": send.model_dump(exclude_none=True),
                "new": [send.at],
                "none": [],
                "ttl": send.at + policy.life + self.policy.lengthening.memory,
                "lease_start": send.at - LEASE_SECONDS,
                "pause_start": send.at - policy.pause,
                "window_start": send.at - policy.window,
                "key": send.key,
                "now": send.at,
            },
        )
        state, written = self._attempt(write)
        if not written and state.lease != send:
            raise NotAllowedError(state)
        return Slot(write.key, send, state, policy)

    def commit(self, slot: Slot, code: Code, history: str) -> RecipientState:
        """Make `code` the live one, with fresh attempts, and give up the lease.

        Without the lease in the condition, a repeat of this write would reset the attempts again.

        Raises:
            NotAllowedError: The verification that `code` continues has just been completed.
        """
        still_open = f"attribute_not_exists(#code) OR #code.#nonce <> :nonce OR {_UNUSED}"
        now = slot.send.at
        tally = slot.state.tally_with_previous(self.policy.lengthening, now)
        write = Update(
            slot.key,
            "SET #previous = if_not_exists(#code, :nothing), #code = :code, #sends = :sends,"
            " #tally = :tally, #history = :history REMOVE #lease",
            when=[_HOLDS_LEASE, still_open],
            values={
                "nothing": None,
                # The stream's filter passes only codes that have a `guessed_at`.
                "code": code.model_dump(exclude_none=True, exclude={"guessed_at"}),
                "sends": slot.state.sends_in_window(slot.policy, now),
                "tally": [misses.model_dump() for misses in tally],
                "history": history,
                "marker": slot.send.marker,
                "nonce": code.nonce,
            },
        )
        state, written = self._attempt(write)
        if written or any(kept and kept.send == slot.send for kept in (state.code, state.previous)):
            return state
        if state.lease == slot.send:
            raise NotAllowedError(state)
        raise UnavailableError("lease_lost")

    def release(self, slot: Slot) -> None:
        """Keep the slot and give up the lease, after a message that was not a code."""
        sends = slot.state.sends_in_window(slot.policy, slot.send.at)
        self._attempt(slot.settling(sends))

    def refund(self, slot: Slot, history: str | None = None) -> None:
        self._attempt(slot.refunding(history))

    def record_guess(
        self,
        recipient_id: str,
        nonce: str,
        guess: str,
        *,
        marker: str,
        key: str | None,
        limit: int,
        now: int,
    ) -> RecipientState:
        """Count one guess. A right one uses the code up in the same write.

        The guess was judged if, and only if, the returned state has its marker.
        """
        same_verification = "#code.#nonce = :nonce"
        has_attempts = "size(#code.#guesses) < :limit"
        # TTL deletion lags by days, so an expired code can still be in the table.
        unexpired = "#code.#expires_at > :now"
        not_counted_yet = "NOT contains(#code.#guesses, :marker)"
        write = Update(
            _key(recipient_id),
            "SET #code.#guesses = list_append(#code.#guesses, :markers),"
            " #code.#last_guess = :guess, #code.#guessed_at = :now, #code.#guess_key = :key",
            when=[same_verification, has_attempts, unexpired, _UNUSED, not_counted_yet],
            values={
                "markers": [marker],
                "marker": marker,
                "guess": guess,
                "key": key,
                "nonce": nonce,
                "limit": limit,
                "now": now,
            },
        )
        return self._attempt(write)[0]

    def _attempt(self, write: Update) -> tuple[RecipientState, bool]:
        try:
            return RecipientState.model_validate(self.table.update(write)), True
        except ConditionFailedError as error:
            return RecipientState.model_validate(error.item), False


def _key(recipient_id: str) -> Key:
    return Key(f"to#{recipient_id}", "code")
