"""Takes the codes and the history out of a lane, and keeps what its limits count."""

from onetime.codes.state import LaneState, tallied
from onetime.codes.store import LEASE_SECONDS
from onetime.core.errors import UnavailableError
from onetime.core.policy import CodeRules, LengtheningPolicy
from onetime.storage.items import Item
from onetime.storage.writes import Key, Put


def erasing_lane(item: Item, rules: CodeRules, memory: LengtheningPolicy, now: int) -> Put:
    """Make the write, which fails if a guess or a send has come since the item was read."""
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
