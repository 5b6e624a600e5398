"""Refused requests, in words."""

from onetime.support.findings import Conclusion, Happening, RefusedRequests
from onetime.support.story import causes
from onetime.support.story.words import Reader, known

_REQUESTS = {
    "send_code": "A request for a code",
    "start_verification": "A request for a code",
    "create_link": "A request for a link",
    "resend_link": "A request to resend a link",
    "sign_up": "A sign-up",
    "invite": "An invitation",
    "change_email": "A change of address",
    "log_in": "A login",
    "recover_by_email": "A recovery by e-mail",
    "recover_by_sms": "A recovery by SMS",
}


def happening(refused: RefusedRequests, address: str | None = None) -> Happening:
    repeats = f" That happened {refused.count:,} times in the hour." if refused.count > 1 else ""
    return Happening(
        at=refused.at,
        tone="warning",
        text=_sentence(refused) + repeats,
        facts=known(to=address, reason=refused.reason),
    )


def conclusion(refused: RefusedRequests, reader: Reader) -> Conclusion:
    cause = causes.of_refusal(refused)
    return Conclusion(
        tone="warning",
        text=_sentence(refused),
        next_step=cause.next_step(reader),
        at=refused.at,
        see=cause.see,
    )


def _sentence(refused: RefusedRequests) -> str:
    request = _REQUESTS.get(refused.request, "A request")
    outcome = "was refused" if refused.code else "led to no message"
    return f"{request} {outcome}: {causes.of_refusal(refused).text}."
