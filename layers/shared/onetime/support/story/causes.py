"""What each stored reason means, what can be done about it, and refused requests in words."""

from dataclasses import replace
from typing import NamedTuple

from onetime.core.channels import Channel
from onetime.core.errors import Refusal
from onetime.delivery.support import RefusedRequests, SentMessage
from onetime.support.findings import Conclusion, Happening, Listed
from onetime.support.story.next_steps import NextSteps
from onetime.support.story.words import known

_AGAIN, _OTHER_WAY, _RECOVER = "{next.again}", "{next.other_way}", "{next.recover}"
_AGAIN_OR_SOONER = "{next.again} {next.sooner}"
_CHECK_THE_LOGIN = "Check the login with them. They may have signed up with another address."
_LOOK_FOR_IT = "Have them use the newest message that they were sent."
_OTHER_NETWORK = "Have them ask again from another network, or later."
_DOCTOR = "Whoever runs the stack can find the remedy with `onetime doctor`."
_IF_IT_REPEATS = "If it repeats, whoever runs the stack should run `onetime doctor`."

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


class Cause(NamedTuple):
    text: str
    """The end of a sentence, to follow a colon."""
    step: str
    """What to do. `{next.name}` stands for that property of `NextSteps`."""
    see: Listed | None = None

    def next_step(self, steps: NextSteps) -> str:
        return self.step.format(next=steps).strip()


def _of_a_shortage(text: str) -> Cause:
    return Cause(text, _AGAIN_OR_SOONER, "blocks")


_FAILED_LOGINS = Cause("too many logins had failed", "{next.recover_if_stuck}")
_OVERTAKEN = Cause("the link had ended before its mail could go", _AGAIN)

OF_ONETIME = {
    "send_pause": Cause("it came within seconds of the one before", _AGAIN),
    "send_window": Cause("too many codes had been sent in a short time", _AGAIN),
    "captcha_down": Cause("it needed a captcha, and the captcha's service was down", _AGAIN),
    "mail_pace": Cause("too many mails had been sent in a short time", _AGAIN),
    "blocked": Cause("an operator's block covered it", _AGAIN),
    "destination_not_allowed": Cause(
        "this stack did not send to that country, or not on that channel",
        f"{_OTHER_WAY} Whoever runs the stack can add the country or the route.",
    ),
    "invalid_phone_landline": Cause("the number is a landline, which takes only calls", _OTHER_WAY),
    "range_allowance": _of_a_shortage("too many codes to neighbouring numbers went unconfirmed"),
    "country_allowance": _of_a_shortage("too many codes to that country went unconfirmed"),
    "number_repeats": _of_a_shortage("too many codes to this number went unconfirmed"),
    "sms_budget": _of_a_shortage("the budget for messages to phones ran out"),
    "email_budget": _of_a_shortage("the budget for mail ran out"),
    "reserve_messages_per_address": _of_a_shortage("the address had had its share of a low budget"),
    "source_allowance": Cause("too many codes from their network went unconfirmed", _OTHER_NETWORK),
    "messages_per_source": Cause("their network had asked for too many messages", _OTHER_NETWORK),
    "requests_per_inbox": Cause("too many messages to this inbox were asked for", _AGAIN),
    "sms_per_number_block": Cause("too many codes went to neighbouring numbers", _AGAIN),
    "sending_reserved": Cause(
        "only your backend may ask for messages",
        "Tell your developers that the app has to ask through the backend.",
    ),
    "template_lacks_about": Cause("that channel cannot show what the code is for", _OTHER_WAY),
    "expired": Cause("it had waited too long in the queue", _AGAIN),
    "wrong_password": Cause("the password was wrong", "{next.recover_if_stuck}"),
    "failed_logins_per_device": _FAILED_LOGINS,
    "failed_logins_per_login": _FAILED_LOGINS,
    "failed_logins_per_login_and_source": _FAILED_LOGINS,
    "failed_logins_per_source": _FAILED_LOGINS,
    "code_required": Cause("it still needed the authenticator's code", "{next.app_code}"),
    "wrong_code": Cause(
        "the authenticator's code was wrong", "Have them check the phone's clock. {next.app_code}"
    ),
    "already_used": Cause("the app's code, or the backup code, had been used", "{next.app_code}"),
    "authenticator": Cause("too many of the app's codes had been wrong", "{next.app_code}"),
    "no_account": Cause("no account had that login", _CHECK_THE_LOGIN),
    "no_active_account": Cause("no active account had that login", _CHECK_THE_LOGIN),
    "sign_up_closed": Cause("no account had that login, and sign-up is closed", _CHECK_THE_LOGIN),
    "not_active": Cause("the account was suspended", "{next.reinstate}"),
    "not_pending": Cause(
        "the account was not waiting for its address to be confirmed",
        "They need no such link. {next.log_in}",
    ),
    "wrong_phone": Cause(
        "the number was not the one on the account",
        f"{_RECOVER} An SMS needs the account's number.",
    ),
    "number_moved": Cause(
        "the account had not used the number for six months, and another has since verified it",
        "If it is still theirs, check who they are and have your backend set the number again.",
    ),
    "login_replaced": Cause(
        "the account had been moved to another address in the last week",
        "Have them log in with the new one. If they did not move it, have them recover it with the "
        "earlier address, which comes back. It also comes back if your backend secures the "
        "account.",
    ),
    "proof:ended": Cause("the account's sessions were ended after the code was sent", _AGAIN),
    "proof:used": Cause("its code had already been used for a login", _AGAIN),
    "no_phone": Cause("the account had no phone number", _RECOVER),
    "no_email": Cause("the account had no e-mail address", _RECOVER),
    "login_taken": Cause("another account had that address", "Have them choose another address."),
    "change_withdrawn": Cause("the change had been withdrawn or replaced", _AGAIN),
    "account_changed": Cause("the account changed before the mail could go", _AGAIN),
    "link_gone": _OVERTAKEN,
    "link_expired": _OVERTAKEN,
    "link_superseded": Cause("a newer link had replaced it", _LOOK_FOR_IT),
    "link_confirmed": Cause("the link had already been confirmed", "They need no other mail."),
    "inbox_has_the_link": Cause("a link that did the same had just been mailed", _LOOK_FOR_IT),
    "inbox_has_the_notice": Cause(
        "they had just been told that they have an account", "{next.log_in}"
    ),
    "password_still_works": Cause(
        "several temporary passwords had been sent, and the newest still worked",
        f"{_LOOK_FOR_IT} {_AGAIN}",
    ),
    "phone_has_the_password": Cause("a temporary password had just been sent", _LOOK_FOR_IT),
}
OF_PROVIDERS = {
    "spend_limit": Cause(
        "the AWS account's monthly spend limit was reached",
        "Whoever runs the stack has to raise that limit. Until then, no such message goes out.",
    ),
    "max_price": Cause("it cost more than the AWS account allows for one SMS", _DOCTOR),
    "no_origination_identity": Cause("the provider has no registered sender for it", _DOCTOR),
    "sandbox": Cause("the AWS account was still in the SMS sandbox", _DOCTOR),
    "no_credentials": Cause("the provider's credentials could not be read", _DOCTOR),
    "no_balance": Cause(
        "the provider's balance was empty", "Whoever runs the stack has to top up."
    ),
    "key_limited_by_address": Cause("the provider refuses its key from AWS's addresses", _DOCTOR),
    "template_refused": Cause("Kakao did not accept the channel or the template", _DOCTOR),
    "not_a_korean_number": Cause("the provider reaches only Korean numbers", _OTHER_WAY),
    "unsupported_characters": Cause("the provider cannot carry its characters", _OTHER_WAY),
    "no_kakaotalk": Cause("the number is not on KakaoTalk, or blocks the channel", _OTHER_WAY),
    "no_whatsapp": Cause("WhatsApp could not reach the number", _OTHER_WAY),
    "whatsapp_failed": Cause("WhatsApp did not deliver it", f"{_OTHER_WAY} {_IF_IT_REPEATS}"),
    "daily_call_limit": Cause("the number has had its five calls of the day", _OTHER_WAY),
    "daily_quota": Cause("the provider's quota for the day was spent", _DOCTOR),
    "throttled": Cause("the provider was over its rate", f"{_AGAIN} {_IF_IT_REPEATS}"),
    "out_of_time": Cause("the request ran out of time", _AGAIN),
    "opted_out": Cause(
        "the number has opted out of these messages",
        f"{_OTHER_WAY} They can also opt in again with the provider.",
    ),
    "blocked": Cause("the carrier blocked it", _OTHER_WAY),
    "blocked_as_spam": Cause("the carrier took it for spam", _OTHER_WAY),
    "invalid": Cause("the carrier does not know the number", "{next.right_address}"),
    "unreachable": Cause(
        "the phone could not be reached",
        f"Have them check that the phone is on and has a signal. {_AGAIN}",
    ),
    "no_answer": Cause("nobody answered", f"Have them keep the phone at hand. {_AGAIN}"),
    "busy": Cause("the line was busy", _AGAIN),
    "bounce:Permanent:OnAccountSuppressionList": Cause(
        "the address is on SES's suppression list",
        "If the address is right, whoever runs the stack has to take it off that list.",
    ),
    "bounce:Permanent": Cause("the mail bounced for good", "{next.right_address}"),
    "bounce": Cause(
        "the mail bounced, though it may have arrived all the same",
        f"Have them look for it, and check that the mailbox has room. {_AGAIN}",
    ),
}
"""A reason such as `bounce:Permanent:General` takes the longest of its beginnings that is here."""

# Providers have hundreds of reasons of their own. The timeline's facts show such a reason as it is.
_OF_THE_PROVIDER = Cause("the provider did not get it through", f"{_AGAIN} {_IF_IT_REPEATS}")
_OF_AN_EARLIER_VERSION = Cause("one of the service's rules stopped it", _AGAIN)
_CAPTCHA = Cause(
    "it needed a solved captcha",
    "Have them ask again and solve the captcha. If the app shows none, tell your developers.",
)


def of_refusal(refused: RefusedRequests) -> Cause:
    if refused.code == Refusal.CAPTCHA_REQUIRED:
        return _CAPTCHA
    if refused.reason.startswith("provider:"):
        return _OF_THE_PROVIDER
    return OF_ONETIME.get(refused.reason, _OF_AN_EARLIER_VERSION)


def of_failure(sent: SentMessage) -> Cause:
    """Explain a failed send. `blocked` is an operator's block if we refused, or the carrier's."""
    if sent.outcome == "refused" and sent.provider is None and sent.reason in OF_ONETIME:
        return OF_ONETIME[sent.reason]
    parts = (sent.reason or "").split(":")
    beginnings = (":".join(parts[:length]) for length in range(len(parts), 0, -1))
    return next(filter(None, map(OF_PROVIDERS.get, beginnings)), _OF_THE_PROVIDER)


def refusal_happening(refused: RefusedRequests, address: str | None = None) -> Happening:
    repeats = f" That happened {refused.count:,} times in the hour." if refused.count > 1 else ""
    return Happening(
        at=refused.at,
        tone="warning",
        text=_sentence(refused) + repeats,
        facts=known(to=address, reason=refused.reason),
    )


def refusal_conclusion(refused: RefusedRequests, steps: NextSteps) -> Conclusion:
    cause, is_by_sms = of_refusal(refused), refused.request == "recover_by_sms"
    is_a_code = refused.request in ("send_code", "start_verification", "log_in")
    steps = replace(
        steps,
        thing="code" if is_a_code else "temporary password" if is_by_sms else "link",
        channel=Channel.SMS if is_by_sms else refused.channel,
        is_for_the_account=refused.request.startswith("recover"),
    )
    return Conclusion(
        tone="warning",
        text=_sentence(refused),
        next_step=cause.next_step(steps),
        at=refused.at,
        see=cause.see,
    )


def _sentence(refused: RefusedRequests) -> str:
    request = _REQUESTS.get(refused.request, "A request")
    outcome = "was refused" if refused.code else "led to no message"
    return f"{request} {outcome}: {of_refusal(refused).text}."
