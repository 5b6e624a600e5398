"""What each stored reason means, what can be done about it, and refused requests in words."""

from typing import NamedTuple

from onetime.core.api_keys import Scope
from onetime.core.errors import Refusal
from onetime.delivery.support import RefusedRequests, SentMessage
from onetime.support.findings import Conclusion, Happening, Listed
from onetime.support.story.words import Reader, known

_CHECK_IT = "Read the address back to them, and have them ask again with the right one."
_WAIT = "The limit frees itself with time. If that was a while ago, they can ask again now."
RECOVER = (
    "Successful logins are not shown. If they still cannot log in, have them recover the account, "
    "which works even while logins are limited."
)
_DOCTOR = "Whoever runs the stack can find the remedy with `onetime doctor`."
_OTHER_WAY = "Have them try another channel or address, if your app offers one."
_CHECK_THE_LOGIN = "Check the login with them. They may have signed up with another address."
LOG_IN = "Have them log in, or recover the account."
_LOOK_FOR_IT = "Have them use the newest message that they were sent."
_ASK_AGAIN = "Have them ask again."
_IF_IT_REPEATS = "If it repeats, whoever runs the stack should run `onetime doctor`."
_REFILL = "refill the allowance if it is still empty and this is no attack"
_SURGE = "start a surge if the budget is still spent and the traffic is honest"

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
    """The next step, as a sentence. With `scope`, an action that needs a key with that scope."""
    scope: Scope | None = None
    see: Listed | None = None

    def next_step(self, reader: Reader) -> str:
        return reader.step(self.scope, self.step) if self.scope else self.step


_OF_ONETIME = {
    "send_pause": Cause("it came within seconds of the one before", _ASK_AGAIN),
    "send_window": Cause("too many codes had been sent in a short time", _WAIT),
    "mail_pace": Cause("too many mails had been sent in a short time", _WAIT),
    "blocked": Cause("an operator's block covered it", f"That block has ended. {_ASK_AGAIN}"),
    "destination_not_allowed": Cause(
        "this stack did not send to that country, or not on that channel",
        f"{_OTHER_WAY} Whoever runs the stack can add the country or the route.",
    ),
    "range_allowance": Cause(
        "too many codes to neighbouring numbers had gone unconfirmed",
        _REFILL,
        Scope.BLOCKS,
        "blocks",
    ),
    "country_allowance": Cause(
        "too many codes to that country had gone unconfirmed", _REFILL, Scope.BLOCKS, "blocks"
    ),
    "sms_budget": Cause(
        "the budget for messages to phones was spent", _SURGE, Scope.SURGE, "blocks"
    ),
    "email_budget": Cause("the budget for mail was spent", _SURGE, Scope.SURGE, "blocks"),
    "source_allowance": Cause(
        "too many codes that their network had asked for had gone unconfirmed",
        "Have them ask again in ten minutes, or from another network.",
    ),
    "number_repeats": Cause(
        "too many codes to this number had gone unconfirmed",
        _REFILL,
        Scope.BLOCKS,
        "blocks",
    ),
    "messages_per_source": Cause("their network had asked for too many messages", _WAIT),
    "requests_per_inbox": Cause("too many messages had been asked for to this inbox", _WAIT),
    "sms_per_number_block": Cause("too many codes had gone to neighbouring numbers", _WAIT),
    "reserve_messages_per_address": Cause("the address had had its share of a low budget", _WAIT),
    "sending_reserved": Cause(
        "only your backend may ask for messages",
        "Tell your developers that the app has to ask through the backend.",
    ),
    "template_lacks_about": Cause("that channel cannot show what the code is for", _OTHER_WAY),
    "expired": Cause("it had waited too long in the queue", _ASK_AGAIN),
    "wrong_password": Cause("the password was wrong", RECOVER),
    "code_required": Cause(
        "it still needed the authenticator's code",
        "That is a normal step of logging in. They enter the app's code, or a backup code.",
    ),
    "wrong_code": Cause(
        "the authenticator's code was wrong",
        "Have them check the phone's clock, or use a backup code.",
    ),
    "authenticator": Cause(
        "too many of the authenticator's codes had been wrong",
        "Have them wait, or use a backup code.",
    ),
    "no_account": Cause("no account had that login", _CHECK_THE_LOGIN),
    "no_active_account": Cause("no active account had that login", _CHECK_THE_LOGIN),
    "not_active": Cause(
        "the account was suspended", "reinstate it if it still is and should not be", Scope.ACCOUNTS
    ),
    "not_pending": Cause(
        "the account was not waiting for its address to be confirmed",
        f"They need no such link. {LOG_IN}",
    ),
    "wrong_phone": Cause(
        "the number was not the one on the account",
        "Have them ask again with the number on the account, or by e-mail if it has an address.",
    ),
    "number_moved": Cause(
        "the account had not used the number for six months, and another has since verified it",
        "If it is still theirs, check who they are and have your backend set the number again.",
    ),
    "login_replaced": Cause(
        "the account had been moved to another address in the last week",
        "If that was not them, have them recover it with the earlier address, which comes back.",
    ),
    "proof:ended": Cause("the account's sessions were ended after the code was sent", _ASK_AGAIN),
    "no_phone": Cause(
        "the account had no phone number", "Have them recover by e-mail, if it has an address."
    ),
    "no_email": Cause(
        "the account had no e-mail address", "Have them recover by SMS, if your app offers that."
    ),
    "login_taken": Cause("another account had that address", "Have them choose another address."),
    "inbox_has_the_link": Cause("a link that did the same had just been mailed", _LOOK_FOR_IT),
    "inbox_has_the_notice": Cause("they had just been told that they have an account", LOG_IN),
    "password_still_works": Cause(
        "several temporary passwords had been sent, and the newest still worked",
        f"{_LOOK_FOR_IT} If they have lost it, they can ask again after three hours at most.",
    ),
    "phone_has_the_password": Cause("a temporary password had just been sent", _LOOK_FOR_IT),
}
_OF_PROVIDERS = {
    "spend_limit": Cause(
        "the AWS account's monthly spend limit was reached",
        "Whoever runs the stack has to raise that limit. Until then, no such message goes out.",
    ),
    "no_origination_identity": Cause("the provider has no registered sender for it", _DOCTOR),
    "sandbox": Cause("the AWS account was still in the SMS sandbox", _DOCTOR),
    "no_credentials": Cause("the provider's credentials could not be read", _DOCTOR),
    "no_balance": Cause(
        "the provider's balance was empty", "Whoever runs the stack has to top up."
    ),
    "key_limited_by_address": Cause("the provider refuses its key from AWS's addresses", _DOCTOR),
    "template_refused": Cause("Kakao did not accept the channel or the template", _DOCTOR),
    "unsupported_characters": Cause("the provider cannot carry its characters", _OTHER_WAY),
    "no_kakaotalk": Cause("the number is not on KakaoTalk, or blocks the channel", _OTHER_WAY),
    "no_whatsapp": Cause("WhatsApp could not reach the number", _OTHER_WAY),
    "whatsapp_failed": Cause("WhatsApp did not deliver it", f"{_OTHER_WAY} {_IF_IT_REPEATS}"),
    "daily_call_limit": Cause("the number has had its five calls of the day", _OTHER_WAY),
    "daily_quota": Cause("the provider's quota for the day was spent", _DOCTOR),
    "throttled": Cause("the provider was over its rate", f"{_ASK_AGAIN} {_IF_IT_REPEATS}"),
    "out_of_time": Cause("the request ran out of time", _ASK_AGAIN),
    "opted_out": Cause(
        "the number has opted out of these messages",
        f"They have to opt in again with the provider. {_OTHER_WAY}",
    ),
    "blocked": Cause("the carrier blocked it", _OTHER_WAY),
    "blocked_as_spam": Cause("the carrier took it for spam", _OTHER_WAY),
    "invalid": Cause("the carrier does not know the number", _CHECK_IT),
    "unreachable": Cause(
        "the phone could not be reached",
        "Have them check that the phone is on and has a signal, and then ask again.",
    ),
    "no_answer": Cause("nobody answered", "Have them keep the phone at hand, and ask again."),
    "busy": Cause("the line was busy", _ASK_AGAIN),
    "bounce:Permanent:OnAccountSuppressionList": Cause(
        "the address is on SES's suppression list",
        "If the address is right, whoever runs the stack has to take it off that list.",
    ),
}
_BY_PREFIX = {
    "bounce:Permanent": Cause("the mail bounced for good", _CHECK_IT),
    "bounce:": Cause(
        "the mail bounced, though it may have arrived all the same",
        "Have them look for it, check that the mailbox has room, and then ask again.",
    ),
    "failed_logins_": Cause("too many logins had failed", RECOVER),
    "invalid_": Cause("the address could not take that kind of message", _OTHER_WAY),
    "provider:": Cause("no provider took the message", f"{_ASK_AGAIN} {_DOCTOR}"),
}
_CAPTCHA = Cause(
    "it needed a solved captcha",
    "Have them ask again and solve the captcha. If the app shows none, tell your developers.",
)


def of_refusal(refused: RefusedRequests) -> Cause:
    if refused.code == Refusal.CAPTCHA_REQUIRED:
        return _CAPTCHA
    step = "Have them try again. If it repeats, give your developers this reason."
    return _find(refused.reason, _OF_ONETIME, step)


def of_failure(sent: SentMessage) -> Cause:
    """Explain a failed send. `blocked` is an operator's block if we refused, or the carrier's."""
    step = f"{_ASK_AGAIN} {_IF_IT_REPEATS}"
    return _find(sent.reason, _OF_ONETIME if was_kept_back(sent) else _OF_PROVIDERS, step)


def was_kept_back(sent: SentMessage) -> bool:
    return sent.outcome == "refused" and sent.provider is None


def _find(reason: str | None, causes: dict[str, Cause], step_if_unknown: str) -> Cause:
    if reason is None:
        return Cause("no reason was given", step_if_unknown)
    by_prefix = (cause for prefix, cause in _BY_PREFIX.items() if reason.startswith(prefix))
    unknown = Cause(f"the reason given was `{reason}`", step_if_unknown)
    return causes.get(reason) or next(by_prefix, unknown)


def refusal_happening(refused: RefusedRequests, address: str | None = None) -> Happening:
    repeats = f" That happened {refused.count:,} times in the hour." if refused.count > 1 else ""
    return Happening(
        at=refused.at,
        tone="warning",
        text=_sentence(refused) + repeats,
        facts=known(to=address, reason=refused.reason),
    )


def refusal_conclusion(refused: RefusedRequests, reader: Reader) -> Conclusion:
    cause = of_refusal(refused)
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
    return f"{request} {outcome}: {of_refusal(refused).text}."
