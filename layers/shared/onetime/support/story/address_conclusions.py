"""Where one address stands now, and what to do next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from onetime.accounts.support import AccountReport
from onetime.accounts.work import ALREADY_SIGNED_UP
from onetime.codes.support import CodeState
from onetime.core.api_keys import Scope
from onetime.core.channels import Channel
from onetime.delivery.support import BlockInForce, RefusedRequests, SentMessage
from onetime.links.state import RESETS, feature_of
from onetime.links.support import LinkReport
from onetime.support.findings import Conclusion, RecipientReport, Tone
from onetime.support.story import causes
from onetime.support.story.address_timeline import TEST_RECIPIENT, kind_of, name_of, outcome_of
from onetime.support.story.next_steps import NextSteps
from onetime.support.story.words import Reader, blocked_messages, counted, duration

_TOO_SOON = ("send_pause", "send_window")
_NOTHING_TO_DO = "If that was them, this step worked, and any trouble lies after it."
_ACCOUNT_REQUESTS = ("sign_up", "resend_link", "invite", "recover_by_email", "recover_by_sms")
_ACCOUNT_PURPOSES = ("log_in", "owner", "add_authenticator")
_FEATURE_OF_REQUEST = dict.fromkeys(_ACCOUNT_REQUESTS, "Accounts") | {"create_link": "Links"}
_REINSTATE_FIRST = "No message can get them in until the account is reinstated."
_NO_ACCOUNT_NOW = "No account has this address now. Look up their login, or have them sign up."
_OVERDUE_AFTER = timedelta(minutes=5)
_ABOUT_NOTICES = (
    "Have them read it: it holds no code or link. A notice follows a change to an account, or a "
    "sign-up with an address that already has one."
)


@dataclass(frozen=True)
class AddressConclusions:
    recipient: RecipientReport
    holders: Sequence[AccountReport]
    """The accounts that have the address."""
    steps: NextSteps

    @property
    def reader(self) -> Reader:
        return self.steps.reader

    def all(self) -> list[Conclusion]:
        return [c.but(about=self.recipient.to) for c in self._in_order()]

    def _in_order(self) -> Iterator[Conclusion]:
        yield from map(self._of_block, self.recipient.blocks)
        if self.recipient.next_due_at:
            yield self._of_queue(self.recipient.next_due_at)
        sent, refused = self._newest_message(), self._refusal_since_newest_message()
        yield from self._of_a_limit(sent, refused)
        if refused and self._adds_something(refused):
            feature = _FEATURE_OF_REQUEST.get(refused.request)
            yield self.reader.unless_off(feature, self._of_refusal(refused))
        if notice := self._answer_to_a_needless_sign_up():
            yield self.reader.unless_off("Accounts", self._of_needless_sign_up(notice))
        if sent:
            if sent is not notice:
                told = self._with_a_step_that_can_work(self._of_message(sent), sent)
                yield self.reader.unless_off(self._feature_of(sent), told)
            yield from self._of_other_codes(sent)
        elif not (self.recipient.refused or self.recipient.waiting):
            yield Conclusion(
                tone="neutral",
                text="No message to this address is on record for the last week.",
                next_step="If they asked for one and the timeline has no reason, check what they "
                "typed. Erased records, and requests that the gateway stopped, are not shown.",
            )

    def _of_a_limit(
        self, sent: SentMessage | None, refused: RefusedRequests | None
    ) -> Iterator[Conclusion]:
        """Name a limit that would refuse the next code, unless a refusal has already shown it."""
        held_back, code = self.recipient.held_back, sent and self._code_in(sent)
        needs_no_code = sent and (sent.kind != "code" or (code and code.confirmed_at))
        if held_back and not needs_no_code and held_back.reason != (refused and refused.reason):
            cause = causes.OF_ONETIME[held_back.reason]
            asker = "backend" if held_back.lane == "backend" else "app"
            text = f"A new code for your {asker} would be refused now: {cause.text}."
            step = cause.next_step(self.steps)
            yield Conclusion(tone="warning", text=text, next_step=step, see=cause.see)

    def _newest_message(self) -> SentMessage | None:
        """Return the newest message. Nobody waits for a notice, so any other kind comes first."""
        awaited = [sent for sent in self.recipient.sends if sent.kind != "notice"]
        return next(reversed(awaited or self.recipient.sends), None)

    def _answer_to_a_needless_sign_up(self) -> SentMessage | None:
        """Find the "already signed up" notice, unless a code, link or password has followed it."""
        for sent in reversed(self.recipient.sends):
            if sent.topic == ALREADY_SIGNED_UP:
                return sent
            if sent.kind != "notice":
                break
        return None

    def _refusal_since_newest_message(self) -> RefusedRequests | None:
        # A provider's refusal is in the sends too, which say more about it.
        own = [r for r in self.recipient.refused if not r.reason.startswith("provider:")]
        sent = self._newest_message()
        since = [refused for refused in own if not sent or refused.at >= sent.at]
        return since[-1] if since else None

    def _adds_something(self, refused: RefusedRequests) -> bool:
        """Hide a refusal that a block's own conclusion covers, or whose wait is over."""
        if refused.reason in _TOO_SOON:
            return self.recipient.resend_in > 0 or not self.recipient.sends
        return refused.reason != "blocked" or not self.recipient.blocks

    def _is_suspended(self) -> bool:
        """Say whether the address's accounts are all suspended. A pending address counts last."""
        owners = [h for h in self.holders if self.recipient.to in (h.email, h.phone)]
        return {holder.status for holder in owners or self.holders} == {"SUSPENDED"}

    def _with_a_step_that_can_work(self, told: Conclusion, sent: SentMessage) -> Conclusion:
        """Replace "ask again" with a better step if the account's state makes asking useless."""
        code, link = self._code_in(sent), self._link_in(sent)
        is_for_an_account = sent.kind == "temporary_password" or (link and link.kind != "team")
        is_for_a_login = code and code.purpose == "log_in"
        if (is_for_an_account and self._is_suspended()) or (
            is_for_a_login and self._is_a_suspended_login()
        ):
            return told.but(next_step=_REINSTATE_FIRST)
        if link is None or link.confirmed_at:
            return told
        if link.kind in (*RESETS, "activation") and not self.holders:
            return told.but(next_step=_NO_ACCOUNT_NOW)
        if link.kind in ("sign_up", "activation") and self._has_an_active_owner():
            return told.but(next_step=self.steps.log_in)
        return told

    def _feature_of(self, sent: SentMessage) -> str | None:
        if link := self._link_in(sent):
            return feature_of(link.kind)
        return "Accounts" if sent.kind == "temporary_password" else None

    def _is_a_suspended_login(self) -> bool:
        """Say whether a suspended account logs in with the address, not merely recovers by it."""
        to = self.recipient.to
        owners = (h for h in self.holders if h.email == to or (h.phone == to and h.phone_login))
        return any(owner.status == "SUSPENDED" for owner in owners)

    def _has_an_active_owner(self) -> bool:
        return any(h.email == self.recipient.to and h.status == "ACTIVE" for h in self.holders)

    def _of_queue(self, due_at: datetime) -> Conclusion:
        text = f"The queue still has {counted(self.recipient.waiting, 'request')} for it."
        if due_at > self.reader.now:
            text += f" The next is due in {self.reader.time_until(due_at)}."
            step = "Look again then. A message waits for its turn, or for a spent budget."
            return _conclusion("neutral", text, step)
        if (late := self.reader.now - due_at) > _OVERDUE_AFTER:
            text += f" The oldest was due {duration(int(late.total_seconds()))} ago."
            step = "Whoever runs the stack should run `onetime doctor`, and check the queue."
            return _conclusion("warning", text, step)
        return _conclusion("neutral", text, "Look again in a minute.")

    def _of_needless_sign_up(self, notice: SentMessage) -> Conclusion:
        text = (
            "A sign-up got the notice “You already have an account” in place of a link. "
            f"It {outcome_of(notice)[1]}."
        )
        if self._is_suspended():
            step = _REINSTATE_FIRST
        else:
            step = self.steps.log_in if self.holders else _NO_ACCOUNT_NOW
        return _conclusion("warning", text, step, notice.at)

    def _of_block(self, block: BlockInForce) -> Conclusion:
        ending = f"ends in {self.reader.time_until(block.until)}" if block.until else "has no end"
        return Conclusion(
            tone="bad",
            text=f"{blocked_messages(block.target)} are blocked. The block {ending}.",
            next_step=self.reader.step(Scope.BLOCKS, "lift the block if it is no longer needed"),
            see="blocks",
        )

    def _of_refusal(self, refused: RefusedRequests) -> Conclusion:
        told = causes.refusal_conclusion(refused, self.steps)
        if refused.request in _ACCOUNT_REQUESTS and self._is_suspended():
            return told.but(next_step=_REINSTATE_FIRST)
        return told

    def _of_message(self, sent: SentMessage) -> Conclusion:
        code, link, steps = self._code_in(sent), self._link_in(sent), self._steps_after(sent)
        if (secret := code or link) and secret.confirmed_at:
            text = f"The newest {sent.kind} was confirmed."
            return _conclusion("good", text, _NOTHING_TO_DO, secret.confirmed_at)
        if sent.outcome in ("refused", "failed"):
            return self._confirmation_since(sent) or self._of_failure(sent, steps)
        if code and (code.state != "live" or code.wrong_guesses):
            return self._of_code(code, steps.again)
        if link and link.expires_at <= self.reader.now:
            text = "The newest link has expired."
            return _conclusion("warning", text, steps.again, link.expires_at)
        if link and not link.works:
            text = (
                "The newest link here has been replaced, or has ended with a change to its account."
            )
            return _conclusion("warning", text, steps.again, sent.at)
        if sent.kind == "temporary_password" and not self._has_a_live_temporary_password():
            text = "The newest temporary password has been used, or has ended."
            return _conclusion("neutral", text, steps.log_in, sent.at)
        return self._of_delivery(sent, code, steps.again)

    def _has_a_live_temporary_password(self) -> bool:
        passwords = (holder.temporary_password for holder in self.holders)
        return any(password and password.state == "live" for password in passwords)

    def _confirmation_since(self, failed: SentMessage) -> Conclusion | None:
        for code in self.recipient.codes if failed.kind == "code" else []:
            if code.confirmed_at and code.confirmed_at >= failed.at:
                text = "The newest code did not get through, but an earlier one was then confirmed."
                return _conclusion("good", text, _NOTHING_TO_DO, code.confirmed_at)
        return None

    def _of_other_codes(self, newest: SentMessage) -> Iterator[Conclusion]:
        """Each lane and purpose has a code of its own, and the person may be holding any."""
        for code in self.recipient.codes:
            if code is self._code_in(newest) or code.expires_at <= self.reader.now:
                continue
            if code.state == "live":
                text = f"An earlier code still works for {self.reader.time_until(code.expires_at)}."
                step = "They can enter it on the screen that asked for it."
                yield _conclusion("neutral", text, step, code.sent_at)
            elif code.state == "attempts_exceeded":
                wrong = counted(code.wrong_guesses, "wrong code")
                text = f"An earlier code, from another request, stopped working after {wrong}."
                step = "If they are on that screen, have them ask for a new code there."
                yield _conclusion("warning", text, step, code.last_guess_at)

    def _of_delivery(self, sent: SentMessage, code: CodeState | None, again: str) -> Conclusion:
        tone, outcome = outcome_of(sent)
        text = f"The newest {name_of(sent)} {outcome}."
        if code:
            text += f" The code expires in {self.reader.time_until(code.expires_at)}."
        if sent.reason == TEST_RECIPIENT:
            step = "Enter the fixed code that the stack's policy lists for it."
        elif sent.kind == "notice":
            step = _ABOUT_NOTICES
        else:
            step = f"{_where_to_look(sent.channel)} {again}"
        return _conclusion(tone, text, step, sent.at)

    def _of_failure(self, sent: SentMessage, steps: NextSteps) -> Conclusion:
        cause, (tone, outcome) = causes.of_failure(sent), outcome_of(sent)
        step = cause.next_step(steps)
        if sent.kind == "notice":
            step = "A notice holds no code or link, so they can go on without it."
        return _conclusion(tone, f"The newest {name_of(sent)} {outcome}.", step, sent.at)

    def _of_code(self, code: CodeState, again: str) -> Conclusion:
        wrong = counted(code.wrong_guesses, "wrong code")
        if code.state == "live":
            text = (
                f"The newest code has {counted(code.attempts_left, 'attempt')} left after {wrong}, "
                f"and expires in {self.reader.time_until(code.expires_at)}."
            )
            step = "Have them use the newest message. Each resend replaces the code before it."
            return _conclusion("warning", text, step, code.last_guess_at)
        if code.state == "approved":
            return _conclusion("good", "Your backend approved the newest code.", _NOTHING_TO_DO)
        if code.state == "canceled":
            return _conclusion("neutral", "Your backend cancelled the newest code.", again)
        if code.attempts_left == 0:
            text = f"The newest code stopped working after {wrong}."
            return _conclusion("bad", text, again, code.last_guess_at)
        when = f"after {wrong}" if code.wrong_guesses else "without being confirmed"
        return _conclusion("warning", f"The newest code expired {when}.", again, code.expires_at)

    def _steps_after(self, sent: SentMessage) -> NextSteps:
        code, link = self._code_in(sent), self._link_in(sent)
        is_for_the_account = (
            sent.kind == "temporary_password"
            or (link is not None and link.kind in (*RESETS, "activation"))
            or (code is not None and code.purpose in _ACCOUNT_PURPOSES and bool(self.holders))
        )
        thing, channel = kind_of(sent), sent.channel
        return replace(
            self.steps, thing=thing, channel=channel, is_for_the_account=is_for_the_account
        )

    def _code_in(self, sent: SentMessage) -> CodeState | None:
        if sent.kind != "code" or sent.outcome == "refused":
            return None
        return next((c for c in reversed(self.recipient.codes) if c.sent_at == sent.at), None)

    def _link_in(self, sent: SentMessage) -> LinkReport | None:
        return next((link for link in self.recipient.links if link.link_id == sent.link_id), None)


def _conclusion(tone: Tone, text: str, next_step: str, at: datetime | None = None) -> Conclusion:
    return Conclusion(tone=tone, text=text, next_step=next_step, at=at)


def _where_to_look(channel: Channel) -> str:
    if channel is Channel.EMAIL:
        return "Have them look in the spam folder."
    if channel is Channel.VOICE:
        return "Have them check that the phone takes calls from unknown numbers."
    if channel is Channel.WHATSAPP:
        return "Have them look in WhatsApp."
    if channel is Channel.ALIMTALK:
        return "Have them look in KakaoTalk, and among their SMS, in case it came as one."
    return "Have them look among filtered messages and unknown senders."
