"""Whether a redeem code works, and who has used it."""

from collections.abc import Iterator
from datetime import datetime

from onetime.core.api_keys import Scope
from onetime.redeem.support import RedeemCodeReport, RedemptionReport
from onetime.support.findings import Conclusion, Happening, Tone
from onetime.support.story.words import Reader, counted, known

_ANOTHER = "issue another, from a campaign that has room, if they are owed one"
_RELEASED = "A use was released, and given back."
_OBSTACLES = {
    "revoked": ("This code has been revoked.", _ANOTHER),
    "used_up": ("This code has no use left.", _ANOTHER),
    "expired": (
        "This code's campaign has ended.",
        "extend it with `onetime redeem extend` if it should go on",
    ),
    "not_started": ("This code, or its campaign, has not started.", None),
    "paused": ("This code's campaign is paused.", "resume it if the pause is no longer needed"),
}


def conclusion(code: RedeemCodeReport | None, reader: Reader) -> Conclusion:
    if code is None:
        return Conclusion(
            tone="warning",
            text="No such code was issued.",
            next_step="Have them read it out again, character by character.",
        )
    if code.state == "live":
        whose = "the customer or order that it is bound to, and " if code.bound else ""
        return Conclusion(
            tone="good",
            text=f"This code can be redeemed, and has had {counted(code.uses, 'use')}.",
            next_step=f"If it is refused, check {whose}whether they have used this code or "
            "campaign before, or have typed too many wrong codes.",
            see="campaigns",
        )
    text, action = _OBSTACLES[code.state]
    if code.state == "expired" and code.past_its_own_end:
        text, action = "This code has passed an end date of its own.", _ANOTHER
    step = reader.step(Scope.CAMPAIGNS, action) if action else "Have them try once it has started."
    if code.state == "used_up" and any(r.status == "held" for r in code.redemptions):
        step = "A checkout holds a use. It comes back if that hold lapses or is cancelled."
    return Conclusion(tone="bad", text=text, next_step=step, see="campaigns")


def happenings(code: RedeemCodeReport, reader: Reader) -> Iterator[Happening]:
    for redemption in reversed(code.redemptions):
        facts = known(
            subject=redemption.subject,
            order=redemption.order_id,
            redemption=redemption.redemption_id,
        )
        for at, tone, text in _steps_of(redemption, reader):
            yield Happening(at=at, tone=tone, text=text, facts=facts)


def _steps_of(redemption: RedemptionReport, reader: Reader) -> Iterator[tuple[datetime, Tone, str]]:
    at, until = redemption.at, redemption.held_until
    if redemption.committed_at:
        yield at, "neutral", "The code was held for a checkout."
        yield redemption.committed_at, "good", "The checkout was finished, and the code redeemed."
        if redemption.released_at:
            yield redemption.released_at, "neutral", _RELEASED
    elif redemption.status == "granted":
        yield at, "good", f"The code was {'held, and then ' if until else ''}redeemed."
    elif redemption.status == "released":
        yield at, "neutral", f"The code was {'held for a checkout' if until else 'redeemed'}."
        ended = redemption.released_at or at
        lapsed = until is not None and ended >= until
        yield (
            ended,
            "neutral",
            "The hold lapsed, and its use was given back." if lapsed else _RELEASED,
        )
    elif until and until > reader.now:
        left = reader.time_until(until)
        yield at, "warning", f"The code was held for a checkout, which has {left} left to finish."
    else:
        yield at, "neutral", "The code was held for a checkout."
        yield until or at, "neutral", "The hold lapsed, and its use is about to be given back."
